"""Each pool's nodes and what was reserved on them, and the fewest nodes that could hold it."""

import math
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from allocgauge.kit.history.archive import FIVE_MINUTES, HOUR, Period, Slice
from allocgauge.kit.history.grid import Grid, Subject, Values
from allocgauge.kit.history.timeline import Timeline
from allocgauge.packs.nomad.history.ownership import NODES, Nodes
from allocgauge.packs.nomad.history.tasks import RECENT
from allocgauge.packs.nomad.signals.nodes import CPU, MEMORY

_RESOURCES = CPU, MEMORY


class PoolKey(NamedTuple):
    cluster: str
    pool: str


class Pools:
    """Arrays of amounts have a column for MHz, and one for MiB."""

    def __init__(self, period: Period) -> None:
        self._recently = period.end - RECENT
        self._reserved = [Timeline(period, peaks=True, bucket=HOUR) for _ in _RESOURCES]
        self._nodes: dict[Subject, tuple[PoolKey, Values]] = {}

    def add(self, part: Slice, nodes: Nodes) -> None:
        if not (keys := nodes.lifetimes.keys):
            return
        shares, pools = nodes.shares, [PoolKey(names["cluster"], names["pool"]) for names in nodes.shares.names]
        bucket = part.bucket(FIVE_MINUTES)
        reserved = [part.samples(resource.allocated, "avg", NODES, bucket).rows(keys) for resource in _RESOURCES]
        for timeline, values in zip(self._reserved, reserved, strict=True):
            timeline.add(Grid.merged(PoolKey._fields, pools, shares.of(values), np.add), part.period)
        if part.period.end > self._recently:
            free = [part.samples(resource.free, "avg", NODES, bucket).rows(keys) for resource in _RESOURCES]
            # A node is exported twice for a minute after its status changes, which can only raise this sum.
            sizes = np.fmin.reduce(np.add(reserved, free), axis=2).T.round()
            for row, pool, weight in zip(shares.rows, pools, shares.weights[:, -1], strict=True):
                is_there = any(end > self._recently for _, end in nodes.lifetimes.reported[row])
                if is_there and weight and (sizes[row] > 0).all():
                    self._nodes.setdefault(keys[row], (pool, sizes[row]))

    def nodes(self) -> dict[PoolKey, Values]:
        """The size of each node that reported at the period's end."""
        sizes = defaultdict(list)
        for pool, size in self._nodes.values():
            sizes[pool].append(size)
        return {pool: np.array(sizes[pool]) for pool in sorted(sizes)}

    def reserved(self, pool: PoolKey) -> Values:
        """The most that was reserved on the pool's nodes in each hour."""
        return np.column_stack([timeline[pool] for timeline in self._reserved])


def fewest_nodes(nodes: Values, totals: Values, allocations: Values, lost: int = 0) -> int:
    """The nodes that it takes at least to hold the totals and the allocations, after the `lost` largest have failed."""
    return lost + max(_fewest(*of_resource, lost) for of_resource in zip(nodes.T, totals, allocations.T, strict=True))


def _fewest(nodes: Values, total: float, allocations: Values, lost: int) -> int:
    """The largest nodes are filled first, and any that are added are like the largest."""
    largest, held = nodes.max(), np.append(0, np.cumsum(np.sort(nodes)[::-1][lost:]))
    by_total = int((held[:-1] < total).sum()) + max(0, math.ceil((total - held[-1]) / largest))
    # A node holds only so many allocations of some size or more, however much room that leaves on it.
    sizes = np.sort(allocations[allocations > 0])[::-1]
    by_size = np.ceil(np.arange(1, len(sizes) + 1) / np.fmax(largest // sizes, 1))
    return max(by_total, int(by_size.max(initial=0)))
