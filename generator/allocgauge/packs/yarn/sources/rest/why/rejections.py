"""Queues that turn new applications away. Those never wait: they fail as they are submitted."""

from collections import Counter
from collections.abc import Iterator

from allocgauge.packs.yarn.sources.rest.exporter.cluster import LeafQueue
from allocgauge.packs.yarn.sources.rest.why.explanation import Excess, Explanation
from allocgauge.packs.yarn.sources.rest.why.properties import Lineage, of_capacity_queue

_FULL = "maximum_applications"


def rejections(lineage: Lineage) -> Iterator[tuple[str, Explanation]]:
    """Yields each limit for which the queue rejects applications. The Fair Scheduler rejects none."""
    queue = lineage[-1]
    if not (settings := queue.settings):
        return
    if settings.state != "RUNNING":
        text = f"It is {settings.state}, and takes no new application. Set it to RUNNING, and any stopped parent too."
        # A queue that is set to STOPPED drains until its last application ends.
        yield settings.state.lower(), Explanation(text, None, of_capacity_queue(lineage, "state", "STOPPED"))
    # The scheduler does not hold a queue from the older kind of template to these limits.
    if not isinstance(queue, LeafQueue) or settings.is_auto_created_leaf_queue:
        return
    changed = of_capacity_queue(lineage, "maximum-applications", settings.max_applications)
    if queue.submitted >= (most := settings.max_applications):
        text = f"It may hold {most:,}, running or not. Raise that limit."
        yield _FULL, Explanation(text, Excess("applications", queue.submitted + 1, most), changed)
        return
    for name, count in Counter(application.user for application in queue.applications).items():
        if count >= (most := settings.max_applications_per_user):
            text = (
                f"One user may have {most:,} in it, and {name} has {count:,}. Raise the queue's limit, which sets it."
            )
            yield _FULL, Explanation(text, Excess("applications", count + 1, most), changed)
