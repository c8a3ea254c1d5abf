"""Between which guarantees each queue may move, or why a family of siblings must stay as it is."""

from collections.abc import Callable, Mapping
from math import inf, isnan
from typing import NamedTuple

import numpy as np

from allocgauge.kit.history.grid import Values, total
from allocgauge.kit.settings.advice import LEAST_COVERAGE
from allocgauge.packs.yarn.facts import CapacityMode
from allocgauge.packs.yarn.history.queues import QueueHistories, QueueKey
from allocgauge.packs.yarn.history.shares import kept, need
from allocgauge.packs.yarn.resources import GPU
from allocgauge.packs.yarn.settings import YarnAdvice
from allocgauge.tables.text import lasting, shown

_CONTAINER = np.array([1, 2048])  # vcores and MiB: what MapReduce's and Spark's defaults are rounded up to
_TOLERANCE = 0.0005  # by which the Capacity Scheduler lets siblings miss 100%
_UNADVISED_MODES: Mapping[str, str] = {
    CapacityMode.ABSOLUTE: "The capacities below {} are absolute resources, and the advice is in shares.",
    CapacityMode.AUTO_CREATED: "{} creates queues automatically, and their capacities come from its template.",
    CapacityMode.FAIR: "The queues below {} are the Fair Scheduler's, and the advice is for the Capacity Scheduler.",
}


class QueueBounds(NamedTuple):
    """Shares of the partition. The floor and the maximum hold for the queues below too, at today's shares."""

    now: float
    floor: float
    need: float
    maximum: float
    demand: Values


def bounds_of(
    queues: QueueHistories,
    settings: YarnAdvice,
    pinned: Mapping[QueueKey, float],
    part: Callable[[Values], Values] = lambda readings: readings,
) -> dict[QueueKey, QueueBounds]:
    """For every queue below root. `part` picks the part of the history to go by, for a back-test."""
    bounds: dict[QueueKey, QueueBounds] = {}
    for queue in (child for children in reversed(queues.families.values()) for child in children):
        now, maximum = queues.limits.share(queue), queues.limits.maximum_share(queue)
        below = [bounds[child] for child in queues.families.get(queue, ())]
        demand = (
            total(np.stack([each.demand for each in below], axis=1)) if below else part(queues.capped_demand[queue])
        )
        # Where the maximum is not known, only what the queue has held is sure to be within it.
        needed = min(need(demand, settings.percentile), queues.summaries[queue].granted if isnan(maximum) else maximum)
        peaks = (part(timeline[queue]) for timeline in (queues.peak_demand, queues.peak_of_masters))
        floor = kept(now, *(np.fmax.reduce(readings, initial=np.nan) for readings in peaks))
        if (part(queues.waiting[queue]) == 1).any() or (below and refusal(queues, queue, settings)):
            floor = now
        maximum = inf if isnan(maximum) else maximum
        for child in (child for child in below if child.now):
            floor = max(floor, now * min(child.floor / child.now, 1))
            maximum = min(maximum, now * max(child.maximum / child.now, 1))
        container = np.fmax(*(_CONTAINER / queues.limits.guarantee[queue.root]))
        bounds[queue] = QueueBounds(now, max(floor, container, pinned.get(queue, 0)), needed, maximum, demand)
    return bounds


def refusal(queues: QueueHistories, parent: QueueKey, settings: YarnAdvice) -> str:
    """Why a parent's children get no advice, or "". Their shares add up to 100, so all are advised or none is."""
    limits, children = queues.limits, queues.families[parent]
    size, above = limits.guarantee[parent.root], limits.guarantee[parent][-1]
    if isnan(size[-1]):
        return "The size of the partition is not known. allocgauge doctor says why."
    for child in children:
        summary, mode = queues.summaries[child], limits.mode(child)
        # At each level YARN rounds vcores down. A larger difference is a share of vcores that is set apart.
        if not mode and abs(limits.guarantee[child][0] - limits.share(child) * size[0]) > child.queue.count(".") + 0.1:
            mode = CapacityMode.ABSOLUTE
        if mode not in ("", CapacityMode.PERCENTAGE, CapacityMode.WEIGHT):
            return _UNADVISED_MODES.get(mode, "The capacities below {} are of several kinds.").format(parent.queue)
        if summary.holds_unread_gpus:
            return f"{child.queue} has held GPUs, which a cut could take away. List {GPU} in yarn.prometheus.resources."
        if (length := summary.last - summary.first) < settings.min_history:
            needed = lasting(settings.min_history)
            return f"Too little history: {child.queue} has {lasting(length)}, and it takes {needed}."
        if summary.coverage < LEAST_COVERAGE:
            return f"{child.queue} has data for only {int(summary.coverage)}% of the time; it takes {LEAST_COVERAGE}%."
    if isnan(above):
        return f"{parent.queue} has no guarantee to share, or it is withheld."
    together = np.nansum([limits.guarantee[child][-1] for child in children])
    if abs(together - above) > _TOLERANCE * above + len(children):
        return (
            f"The known guarantees below {parent.queue} add up to {shown(100 * together / above, '%')} of it. "
            "A queue's figures are missing or withheld, or the capacities are not shares."
        )
    return ""
