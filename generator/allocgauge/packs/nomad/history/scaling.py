"""What a new size does to a group that scales horizontally."""

from collections.abc import Iterable, Iterator

import numpy as np

from allocgauge.kit.history.grid import percentile
from allocgauge.packs.nomad.history.advice import TaskAdvice
from allocgauge.packs.nomad.settings import AutoscaleEntry
from allocgauge.tables.text import shown


def consequences(advice: TaskAdvice, group: list[TaskAdvice], entries: Iterable[AutoscaleEntry]) -> Iterator[str]:
    """Sentences on how the advice would move the group's count. `group` has the advice for each of its tasks."""
    task = advice.history.task
    entry = next((entry for entry in entries if _scales(entry, advice)), None)
    if entry:
        measured = [member for member in group if entry.task in (None, member.history.task.task)]
        for key, title, target in ("cpu", "CPU", entry.cpu), ("memory", "memory", entry.memory):
            sizes = [member.sizes[key] for member in measured]
            now = sum(size.now for size in sizes)
            after = now + sum(size.change for size in sizes if size.is_worthwhile)
            if target and advice.sizes[key].is_worthwhile and after > 0:
                yield (
                    f"The scaling policy of {task.group} holds {title} at {shown(target)}% of the reservation. "
                    f"Where it sets the count, the advised sizes mean {shown(now / after)} times as many allocations, "
                    f"and as much reserved as now. A target of {shown(target * now / after)}% keeps today's count."
                )
    elif advice.is_worthwhile and not advice.history.is_batch:
        counts = np.round(advice.history.counts)
        counts[counts == 0] = np.nan
        if (counts > 0).any() and (fewest := percentile(counts, 10)) < (most := percentile(counts, 90)):
            yield (
                f"Its count moved between {fewest:.0f} and {most:.0f}. If a scaling policy holds it at a share of "
                "its reservation, half the size means twice the count: change the policy's target with it."
            )


def _scales(entry: AutoscaleEntry, advice: TaskAdvice) -> bool:
    """Whether the entry's scaling policy goes by the use of the advised task."""
    task = advice.history.task
    # Datadog has names in lower case, and a cluster after its `env`.
    named = (entry.namespace or "default", entry.job_name or entry.job, entry.group, entry.task or task.task)
    same = [str(name).lower() for name in named] == [name.lower() for name in task[1:]]
    return same and (not entry.cluster or entry.cluster.lower() in task.cluster.lower().split("/"))
