"""Each queue's demand and guarantee over a period."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from math import inf, nan
from typing import NamedTuple

import numpy as np

from allocgauge.kit.history.archive import FINEST, FIVE_MINUTES, Period, Steps
from allocgauge.kit.history.grid import Grid, Truths, Values, anywhere, largest, last_column, latest, ratio
from allocgauge.kit.history.timeline import Timeline
from allocgauge.model.signals import Signal
from allocgauge.packs.yarn.facts import MEMORY, RESOURCES, VCORES, Resource
from allocgauge.packs.yarn.signals import for_advice
from allocgauge.packs.yarn.signals import queues as signals

ROOT = "root"
_WITHIN_GUARANTEE = 0.999  # a share that YARN has rounded counts as reached
_LEAST_MIB_OF_AN_AM_VCORE = 1024  # the default minimum allocation; this bound saves reading ApplicationMasters' vcores
_NOTICEABLY = 1.1  # YARN's figure must be this far above the demand, since its rounding can put it a little above
_LEAST_BUCKETS = 30  # a short period gets shorter buckets, so that a back-test can divide it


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


_BY_RESOURCE = (*QueueKey._fields, "resource")


@dataclass
class QueueSummary:
    """One queue over the whole period. Times are in seconds, and the arrays have a value for each resource."""

    peak: Values  # of its demand
    granted: float = 0  # the largest share of the partition's memory that it held
    first: float = inf
    last: float = -inf
    measured: float = 0
    other_resources: set[str] = field(default_factory=set)  # those that it held or asked for
    holds_unread_gpus: bool = False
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


def of_resource(grid: Grid, name: str) -> Grid:
    """One resource's rows of a grid whose last dimension is the resource, without that dimension."""
    rows = [row for row, subject in enumerate(grid.subjects) if subject[-1] == name]
    return Grid(grid.dims[:-1], [grid.subjects[row][:-1] for row in rows], grid.values[rows])


def other_resources(steps: Steps) -> Iterator[tuple[str, Grid, Grid]]:
    """Each resource besides vcores and memory of which there is any, with the queues' allocations and guarantees."""
    use_stands_in = granted(steps, MEMORY) is signals.USED[MEMORY]
    of_all = steps.figures(for_advice.OTHERS_USED if use_stands_in else for_advice.OTHERS_ALLOCATED, _BY_RESOURCE)
    for name in sorted({subject[-1] for subject in of_all.subjects}):
        allocated = of_resource(of_all, name)
        guarantee = of_resource(steps.figures(for_advice.OTHERS_GUARANTEE, _BY_RESOURCE), name)
        if (allocated.values > 0).any() or (guarantee.values > 0).any():
            yield name, allocated, guarantee


class QueueLimits:
    """Each queue's latest settings. Only the guarantee of memory is read for the whole period."""

    def __init__(self) -> None:
        self.guarantee: dict[QueueKey, Values] = defaultdict(lambda: np.full(len(RESOURCES), nan))
        self.maximum: dict[QueueKey, float] = {}  # in MiB, for the queues in their partition's newest data
        self.modes: dict[tuple[str, str], str] = {}  # by cluster and queue

    def read(self, part: Steps, queues: list[QueueKey]) -> Values:
        """The guarantees at each step of a part that is older than those before. Vcores move with the memory."""
        memory = part.figures(signals.GUARANTEE[MEMORY], QueueKey._fields).rows(queues)
        newest = [queue for queue in queues if queue.root not in self.maximum]
        if newest:
            maximum = latest(part.figures(for_advice.MAXIMUM, QueueKey._fields).rows(newest))
            self.maximum |= dict(zip(newest, maximum, strict=True))
            modes = part.figures(for_advice.CAPACITY_MODE, ("cluster", "queue", "capacity_mode"))
            for row in np.argsort(-last_column(np.isfinite(modes.values))):
                cluster, path, mode = modes.subjects[row]
                self.modes.setdefault((cluster, path), mode)
        found = np.stack([np.full(len(queues), nan), latest(memory)], axis=1)
        firsts = [row for row in np.flatnonzero(found[:, -1] > 0) if np.isnan(self.guarantee[queues[row]][-1])]
        if any(queues[row] in self.maximum for row in firsts):
            found[:, 0] = latest(part.figures(signals.GUARANTEE[VCORES], QueueKey._fields).rows(queues))
        self.guarantee |= {queues[row]: found[row] for row in firsts}
        now = np.array([self.guarantee[queue] for queue in queues]).T[..., None]
        return now * ratio(memory, now[-1])

    def mode(self, queue: QueueKey) -> str:
        return self.modes.get((queue.cluster, queue.queue), "")

    def share(self, queue: QueueKey) -> float:
        """The queue's guarantee, as a share of the partition's memory. It is 0 if there is none."""
        return float(np.nan_to_num(self.guarantee[queue][-1] / self.guarantee[queue.root][-1]))

    def maximum_share(self, queue: QueueKey) -> float:
        """Its maximum likewise, or NaN if that is not known. YARN has rounded it down to a whole MiB."""
        return float((self.maximum.get(queue, nan) + 0.9) / self.guarantee[queue.root][-1])


class QueueHistories:
    def __init__(self, period: Period) -> None:
        self.period, self.limits = period, QueueLimits()
        self.demand = {resource: Timeline(self.period) for resource in RESOURCES}
        self.summaries: dict[QueueKey, QueueSummary] = defaultdict(lambda: QueueSummary(np.full(len(RESOURCES), nan)))
        self._size_today: dict[tuple[QueueKey, str], float] = {}  # by a partition's root, and another resource
        bucket = max(FINEST, min(FIVE_MINUTES, period.seconds // _LEAST_BUCKETS))
        # The first three are shares of the partition, in the resource of which the queue takes the most.
        self.capped_demand = Timeline(period, bucket=bucket)
        self.peak_demand = Timeline(period, peaks=True, bucket=bucket)
        self.peak_of_masters = Timeline(period, peaks=True, bucket=bucket)
        self.waiting = Timeline(period, bucket=bucket)  # the share of the time that a container waited with room left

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
        pending = np.stack([part.figures(each, QueueKey._fields).rows(queues) for each in signals.PENDING.values()])
        demand, guarantee = used + pending, self.limits.read(part, queues)
        for resource, values in zip(RESOURCES, demand, strict=True):
            self.demand[resource].add(Grid(QueueKey._fields, queues, values), part.period)
        step, known = part.step, anywhere(~np.isnan(demand), axis=0)
        of_others, used_up = self._add_other_resources(part, queues)
        has_room = (guarantee > 0).any(axis=0) & ~(used >= guarantee * _WITHIN_GUARANTEE).any(axis=0) & ~used_up
        waited = ((pending > 0).any(axis=0) & has_room & known).sum(axis=1) * step
        firsts, lasts = (part.period.start + column * step for column in (known.argmax(axis=1), last_column(known) + 1))
        highest = (part.highest((use, signals.PENDING[resource]), QueueKey._fields) for resource, use in of_use.items())
        peaks = np.array([largest(grid.rows(queues)) for grid in highest]).T
        size = self._size(queues, guarantee)
        # YARN's own figure shows a resource that is not read, if it has the largest share of the default partition.
        own = part.figures(signals.USED_CAPACITY, QueueKey._fields).rows(queues) / 100 * ratio(guarantee[-1], size[-1])
        unread_gpus = anywhere(part.figures(for_advice.GPUS_UNREAD, QueueKey._fields).rows(queues) > 0)
        self._add_shares(part, queues, demand, size, of_others, own)
        # Datadog gives means, in which less than one vcore is a container that was pending for a moment.
        self.waiting.add(Grid(QueueKey._fields, queues, ((pending[0] >= 1) & has_room) * 1.0), part.period)
        most_granted = largest(used[-1] / size[-1])
        for row in np.flatnonzero(known.any(axis=1)):
            summary = self.summaries[queues[row]]
            summary.peak = np.fmax(summary.peak, peaks[row])
            summary.granted = np.fmax(summary.granted, most_granted[row])
            summary.first, summary.last = min(summary.first, firsts[row]), max(summary.last, lasts[row])
            summary.measured += known[row].sum() * step
            summary.waited += waited[row]
            summary.holds_unread_gpus |= bool(unread_gpus[row])

    def _add_other_resources(self, part: Steps, queues: list[QueueKey]) -> tuple[Values, Truths]:
        """Each queue's largest demand as a share of its partition, and the steps at which a guarantee is used up."""
        wanted = np.zeros((len(queues), part.period.seconds // part.step))
        used_up = wanted > 0
        for name, allocated, guarantee in other_resources(part):
            held, then = allocated.rows(queues), guarantee.rows(queue.root for queue in queues)
            pending = of_resource(part.figures(for_advice.OTHERS_PENDING, _BY_RESOURCE), name).rows(queues)
            demand, sizes = held + np.nan_to_num(pending), zip(queues, latest(then), strict=True)
            size = np.fmin(then, [[self._size_today.setdefault((queue.root, name), last)] for queue, last in sizes])
            # Where the size is not known, a queue that holds any counts as needing the whole partition.
            wanted = np.fmax(wanted, np.where(size > 0, ratio(demand, size), held > 0))
            used_up |= (held > 0) & (held >= guarantee.rows(queues))
            for row in np.flatnonzero(anywhere(demand > 0)):
                self.summaries[queues[row]].other_resources.add(name)
        return wanted, used_up

    def _size(self, queues: list[QueueKey], guarantee: Values) -> Values:
        """Each queue's partition at each step, or today if it is smaller now. A share must serve on both."""
        roots = [queue.root for queue in queues]
        then = np.stack([Grid(QueueKey._fields, queues, values).rows(roots) for values in guarantee])
        size: Values = np.fmin(then, np.array([self.limits.guarantee[root] for root in roots]).T[..., None])
        return size

    def _add_shares(
        self, part: Steps, queues: list[QueueKey], demand: Values, size: Values, of_others: Values, by_yarn: Values
    ) -> None:
        memory = part.highest([for_advice.AM_USED], QueueKey._fields).rows(queues)
        masters = np.stack([memory / _LEAST_MIB_OF_AN_AM_VCORE, memory])
        wanted, of_masters = (np.fmax(*ratio(amounts, size)) for amounts in (demand, masters))
        wanted = np.maximum(wanted, of_others)
        peak = np.where(by_yarn > _NOTICEABLY * wanted, by_yarn, wanted)
        capped = np.minimum(wanted, np.fmin([[self.limits.maximum_share(queue)] for queue in queues], 1))
        timelines = self.capped_demand, self.peak_demand, self.peak_of_masters
        for timeline, values in zip(timelines, (capped, peak, of_masters), strict=True):
            timeline.add(Grid(QueueKey._fields, queues, values), part.period)

    def demand_of(self, queue: QueueKey) -> Values:
        """Allocated plus pending, with a row for each resource, and a mean for every five minutes."""
        return np.stack([self.demand[resource][queue] for resource in RESOURCES])

    @cached_property
    def families(self) -> dict[QueueKey, list[QueueKey]]:
        """Each parent's children, parents first. A queue that has been removed is left out."""
        children: dict[QueueKey, list[QueueKey]] = {}
        for queue, summary in sorted(self.summaries.items()):
            parent = self.summaries.get(queue.parent)
            gone = parent and parent.last - summary.last > (parent.last - parent.first) / 20 + 600
            # Every queue reports on every label, even one that it may not use.
            takes_part = (self.limits.guarantee[queue] > 0).any() or summary.peak.any()
            if queue.queue != ROOT and takes_part and not gone:
                children.setdefault(queue.parent, []).append(queue)
        return children
