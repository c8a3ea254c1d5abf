"""Each queue's demand and guarantee over a period."""

from collections import defaultdict
from dataclasses import dataclass
from math import inf, nan
from typing import NamedTuple

import numpy as np

from allocgauge.kit.history.archive import Period, Steps
from allocgauge.kit.history.grid import Grid, Values, anywhere, largest, last_column, latest
from allocgauge.kit.history.timeline import Timeline
from allocgauge.model.signals import Signal
from allocgauge.packs.yarn.facts import RESOURCES, Resource
from allocgauge.packs.yarn.signals import queues as signals

ROOT = "root"
_WITHIN_GUARANTEE = 0.999  # a share that YARN has rounded counts as reached


class QueueKey(NamedTuple):
    """A queue on one partition of one cluster."""

    cluster: str
    partition: str
    queue: str

    @property
    def parent(self) -> "QueueKey":
        return self._replace(queue=self.queue.rpartition(".")[0])

    @property
    def root(self) -> "QueueKey":
        return self._replace(queue=ROOT)


@dataclass
class QueueSummary:
    """One queue over the whole period. Times are in seconds, and the arrays have a value for each resource."""

    peak: Values  # of its demand
    guarantee: Values  # the latest
    first: float = inf
    last: float = -inf
    measured: float = 0
    waited: float = 0  # with containers pending, and below its guarantee in every resource

    @property
    def coverage(self) -> float:
        return 100 * self.measured / (self.last - self.first)


def granted(steps: Steps, resource: Resource) -> Signal:
    """The signal of what queues were granted. Where Datadog lacks it, the use stands in, which counts reservations."""

    def steps_with_data(signal: Signal) -> int:
        return int(np.isfinite(steps.figures(signal, QueueKey._fields).values).any(axis=0).sum())

    allocated, used = signals.ALLOCATED[resource], signals.USED[resource]
    covered = steps_with_data(allocated)
    return used if covered < steps.period.seconds // steps.step and steps_with_data(used) > covered else allocated


class QueueHistories:
    def __init__(self, period: Period) -> None:
        self.period = period
        self.demand = {resource: Timeline(self.period) for resource in RESOURCES}
        self.summaries: dict[QueueKey, QueueSummary] = defaultdict(
            lambda: QueueSummary(*np.full((2, len(RESOURCES)), nan))
        )

    def add(self, part: Steps) -> None:
        """A reserved container is pending, so it must not count as used too."""
        of_use = {resource: granted(part, resource) for resource in RESOURCES}
        grids = [part.figures(signal, QueueKey._fields) for signal in of_use.values()]
        queues = [
            QueueKey(*subject) for subject in dict.fromkeys(subject for grid in grids for subject in grid.subjects)
        ]
        if not queues:
            return
        used = np.stack([grid.rows(queues) for grid in grids])
        pending, guarantee = (
            np.stack([part.figures(signal[resource], QueueKey._fields).rows(queues) for resource in RESOURCES])
            for signal in (signals.PENDING, signals.GUARANTEE)
        )
        demand = used + pending
        for resource, values in zip(RESOURCES, demand, strict=True):
            self.demand[resource].add(Grid(QueueKey._fields, queues, values), part.period)
        step, known = part.step, anywhere(~np.isnan(demand), axis=0)
        has_room = (guarantee > 0).any(axis=0) & ~(used >= guarantee * _WITHIN_GUARANTEE).any(axis=0)
        waited = ((pending > 0).any(axis=0) & has_room & known).sum(axis=1) * step
        firsts, lasts = (part.period.start + column * step for column in (known.argmax(axis=1), last_column(known) + 1))
        highest = (part.highest((use, signals.PENDING[resource]), QueueKey._fields) for resource, use in of_use.items())
        peaks = np.array([largest(grid.rows(queues)) for grid in highest]).T
        guarantees = np.array([latest(values) for values in guarantee]).T
        for row in np.flatnonzero(known.any(axis=1)):
            summary = self.summaries[queues[row]]
            summary.peak = np.fmax(summary.peak, peaks[row])
            summary.guarantee = np.where(np.isnan(summary.guarantee), guarantees[row], summary.guarantee)
            summary.first, summary.last = min(summary.first, firsts[row]), max(summary.last, lasts[row])
            summary.measured += known[row].sum() * step
            summary.waited += waited[row]

    def demand_of(self, queue: QueueKey) -> Values:
        """Allocated plus pending, with a row for each resource, and a mean for every five minutes."""
        return np.stack([self.demand[resource][queue] for resource in RESOURCES])

    @property
    def families(self) -> dict[QueueKey, list[QueueKey]]:
        """Each parent's children, parents first. A queue that has been removed is left out."""
        children = defaultdict(list)
        for queue, summary in sorted(self.summaries.items()):
            parent = self.summaries.get(queue.parent)
            gone = parent and parent.last - summary.last > (parent.last - parent.first) / 20 + 600
            if queue.queue != ROOT and not gone:
                children[queue.parent].append(queue)
        return children
