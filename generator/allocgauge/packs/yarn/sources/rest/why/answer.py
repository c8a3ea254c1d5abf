"""Picks the applications and queues that the user asks about, and makes the tables."""

import re
from collections.abc import Iterable, Iterator, Sequence

from allocgauge.errors import NoReply, Reason, UsageError, nearest
from allocgauge.model.exporter import Endpoint
from allocgauge.packs.yarn.sources.rest.exporter.cluster import Cluster, LeafQueue
from allocgauge.packs.yarn.sources.rest.exporter.resourcemanager import ResourceManager, read_active
from allocgauge.packs.yarn.sources.rest.why import rows
from allocgauge.packs.yarn.sources.rest.why.causes import Causes
from allocgauge.packs.yarn.sources.rest.why.rejections import rejections
from allocgauge.tables.table import Result

_APPLICATION_ID = re.compile(r"application_[0-9]+_[0-9]+")
_REFUSED = "Invalid resource request"


def why(endpoints: Sequence[Endpoint], deadline: float, subject: str | None) -> Result:
    manager, cluster = read_active(endpoints, deadline)
    subject = (subject or "").strip() or "root"
    if _APPLICATION_ID.fullmatch(subject):
        return _of_application(subject, manager, cluster)
    if cluster.unlisted:
        raise NoReply(cluster.blind_spot, Reason.NONSENSE)
    path = _queue_path(subject, cluster)
    lineages = [(*above, queue) for queue, above in cluster.root.walk() if f"{queue.path}.".startswith(f"{path}.")]
    leaves = [(leaf, above) for *above, leaf in lineages if isinstance(leaf, LeafQueue)]
    waiting = Causes(cluster).rows(leaves)
    hidden = any(leaf.hides_applications for leaf, _ in leaves)
    none_waits = f"No application {'that this login may see ' * hidden}waits in {path}."
    return Result(
        tables=[
            rows.applications(waiting, "" if waiting else none_waits, [*_refused_requests(leaf for leaf, _ in leaves)]),
            rows.queues([rows.of_queue(each[-1], *found) for each in lineages for found in rejections(each)]),
        ],
        cautions=[cluster.blind_spot] if hidden else [],
        json_fields={"complete": not hidden},
    )


def _queue_path(subject: str, cluster: Cluster) -> str:
    """The end of a queue's path will do, if no other has it. Datadog's messages have the path in lower case."""
    paths = [queue.path for queue, _ in cluster.root.walk()]
    named = (
        [subject]
        if subject in paths
        else [path for path in paths if f".{path}".lower().endswith(f".{subject}".lower())]
    )
    if len(named) > 1:
        raise UsageError(f"{subject!r} names several queues; give one of {', '.join(named)}")
    if not named:
        raise UsageError(f"{subject!r} is neither an application's ID nor a queue; {nearest(subject, paths)}")
    return named[0]


def _of_application(name: str, manager: ResourceManager, cluster: Cluster) -> Result:
    for leaf, above in cluster.leaves():
        for application in leaf.applications:
            if application.id == name:
                waiting = [row for row in Causes(cluster).rows([(leaf, above)]) if row.record["application"] == name]
                is_starting = application.accepted or application.asks
                state = "is starting" if is_starting else "is running, and waits for nothing"
                row = rows.not_waiting(
                    name, application.name, application.user, leaf.path, state, application.diagnostics
                )
                return Result(tables=[rows.applications(waiting or [row]), rows.queues([])])
    if cluster.unlisted:
        raise NoReply(cluster.blind_spot, Reason.NONSENSE)
    try:
        other = manager.application(name)
    except NoReply as failure:
        raise UsageError(f"{name} is not among the applications. {cluster.blind_spot or failure}") from None
    state = f"is {other.state}" if other.started_time else f"is {other.state}, but this login may not view it"
    row = rows.not_waiting(name, other.name or "", other.user, other.queue, state, other.diagnostics or "")
    return Result(tables=[rows.applications([row]), rows.queues([])])


def _refused_requests(leaves: Iterable[LeafQueue]) -> Iterator[str]:
    """Such an application may look as if it waits, but its request is not in the scheduler."""
    for leaf in leaves:
        for application in leaf.applications:
            if application.diagnostics.startswith(_REFUSED) and not application.asks:
                yield (
                    f"{application.id} of {application.user}, in {leaf.path}, had a request refused, and asks for "
                    f"nothing now. {rows.as_yarn_says(application.diagnostics)}"
                )
