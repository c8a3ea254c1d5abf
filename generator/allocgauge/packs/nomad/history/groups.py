"""What new sizes do to a task group: whether it still fits on a node, and how a scaling policy would answer."""

from collections.abc import Iterable, Mapping

import numpy as np

from allocgauge.kit.history.grid import Values, percentile
from allocgauge.packs.nomad.history.advice import TaskAdvice
from allocgauge.packs.nomad.history.pools import PoolKey
from allocgauge.packs.nomad.settings import AutoscaleEntry
from allocgauge.tables.text import shown

_UNITS = {"cpu": "MHz", "memory": "MiB"}
_TITLES = {"cpu": "CPU", "memory": "memory"}


def keep_placeable(group: list[TaskAdvice], nodes: Mapping[PoolKey, Values]) -> None:
    """Withdraws each rise after which no node of the group's pool could hold one of its allocations."""
    for advice in group:
        history = advice.history
        if (sizes := nodes.get(PoolKey(history.task.cluster, history.newest.pool))) is None:
            continue
        # A task that has ended, such as a prestart task, does not run beside the others.
        together = [other for other in group if bool(other.history.running) == bool(history.running)]
        for (key, unit), largest in zip(_UNITS.items(), sizes.max(axis=0), strict=True):
            size, whole = advice.sizes[key], np.nansum([other.sizes[key].after for other in together])
            if size.after > size.now and whole > largest:
                size.advised, advice.at_risk = None, True
                advice.reasons.append(
                    f"Its group would need {shown(whole)} {unit}, and the pool's largest node has {shown(largest)}, "
                    f"so there is no advice on {_TITLES[key]}."
                )


def allow_for_scaling(group: list[TaskAdvice], entries: Iterable[AutoscaleEntry]) -> None:
    """Says how the advice would move the group's count. A size that a known policy goes by is left to the user."""
    left = []
    for advice in group:
        task = advice.history.task
        if not (entry := next((entry for entry in entries if _scales(entry, advice)), None)):
            advice.reasons += _hints_of_a_policy(advice)
            continue
        measured = [member for member in group if entry.task in (None, member.history.task.task)]
        for key, target in ("cpu", entry.cpu), ("memory", entry.memory):
            sizes = [member.sizes[key] for member in measured]
            now, after = sum(size.now for size in sizes), sum(size.after for size in sizes)
            if target and advice.sizes[key].is_worthwhile and after > 0:
                # A task that is short of memory is killed, which is worse than a count that moves.
                is_left = key == "cpu" or advice.memory.change < 0
                advice.reasons.append(
                    f"The scaling policy of {task.group} holds {_TITLES[key]} at {shown(target)}% of the reservation. "
                    f"Where it sets the count, the advised sizes mean {shown(now / after)} times as many allocations, "
                    f"and as much reserved as now. A target of {shown(target * now / after)}% keeps today's count."
                )
                if is_left:
                    left.append(advice.sizes[key])
                    advice.reasons.append("Change the two together, by hand.")
    for size in left:
        size.is_left_to_user = True


def _hints_of_a_policy(advice: TaskAdvice) -> list[str]:
    history = advice.history
    if not advice.is_worthwhile or history.is_batch:
        return []
    counts = np.round(np.sum([history.counts(pool) for pool in history.pools], axis=0))
    counts = counts[counts > 0]
    if not len(counts) or (fewest := percentile(counts, 10)) == (most := percentile(counts, 90)):
        return []
    return [
        f"Its count moved between {fewest:.0f} and {most:.0f}. If a scaling policy holds it at a share of "
        "its reservation, half the size means twice the count: change the policy's target with it."
    ]


def _scales(entry: AutoscaleEntry, advice: TaskAdvice) -> bool:
    """Whether the entry's scaling policy goes by the use of the advised task."""
    task = advice.history.task
    # Datadog has names in lower case, and a cluster after its `env`.
    named = (entry.namespace or "default", entry.job_name or entry.job, entry.group, entry.task or task.task)
    same = [str(name).lower() for name in named] == [name.lower() for name in task[1:]]
    return same and (not entry.cluster or entry.cluster.lower() in task.cluster.lower().split("/"))
