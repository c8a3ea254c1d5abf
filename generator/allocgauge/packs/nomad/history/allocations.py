"""The allocations that report in one slice of time, and for how long each was alive and measured."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from allocgauge.expr import Expr, Metric
from allocgauge.kit.history.archive import HOUR, Rollup, Slice
from allocgauge.kit.history.grid import Grid, Subject, Truths, Values, anywhere
from allocgauge.kit.history.lifetimes import Lifetimes, Things
from allocgauge.kit.history.stretches import Stretch, gaps_between, joined, length
from allocgauge.packs.nomad import metrics as m

MIB = 2**20


class Task(NamedTuple):
    cluster: str
    namespace: str
    job: str
    group: str
    task: str


class Allocation(NamedTuple):
    """One task in one allocation."""

    cluster: str
    namespace: str
    job: str
    group: str
    task: str
    parent: str
    team: str
    alloc: str
    node: str


_SIZES = m.CPU_ALLOCATED, m.MEMORY_ALLOCATED
# A dead task's gauges repeat their last value for as long as its `complete` or `failed` counter lasts.
TASKS = Things(Allocation._fields, id="alloc", parts=("task",), dead_while=(m.COMPLETE, m.FAILED), steady=_SIZES)


@dataclass
class Life:
    """An allocation ran from its first sample to its last, so any time between them without data is a gap."""

    reported: list[Stretch] = field(default_factory=list)
    alive: float = 0  # seconds in which it reported, and was not dead
    measured: float = 0  # seconds in which its use was reported too

    @property
    def start(self) -> float:
        return self.reported[0][0]

    @property
    def gaps(self) -> list[Stretch]:
        return gaps_between(self.reported)

    @property
    def ran(self) -> float:
        return self.alive + length(self.gaps)


class Allocations:
    """Every array has a row for each of `keys`, and a column for each bucket."""

    def __init__(self, part: Slice, bucket: int = HOUR) -> None:
        self.part = part
        self._clocks = use, sizes = [
            part.lifetimes(clock, TASKS, bucket) for clock in (m.CPU_TICKS, m.MEMORY_ALLOCATED)
        ]
        self.keys = list(dict.fromkeys((*use.keys, *sizes.keys)))
        self.measured = np.nan_to_num(self._rows(use, use.seconds))
        self.alive = np.fmax(self._rows(sizes, sizes.seconds), self.measured)
        self.has_reading = self._rows(use, use.has_reading) > 0
        self.died = np.fmax(*(self._rows(clock, clock.died[:, None]) for clock in self._clocks))[:, 0] > 0
        names = (*use.named.subjects, *sizes.named.subjects)
        self.named = Grid.merged(TASKS.dims, names, np.vstack([use.named.values, sizes.named.values]), np.fmax)

    @property
    def has_hourly_reading(self) -> Truths:
        """`has_reading`, with the columns of the reads that are made by the hour."""
        return anywhere(self.has_reading.reshape(*self._nothing().shape, -1), axis=2)

    def _rows(self, clock: Lifetimes, values: Values | Truths) -> Values:
        return Grid(TASKS.dims, clock.keys, values.astype(float)).rows(self.keys)

    def _needed(self, needed: Truths | None) -> list[Subject] | None:
        return None if needed is None else [self.keys[row] for row in np.flatnonzero(needed)]

    def _nothing(self, bucket: int = HOUR) -> Values:
        return np.full((len(self.keys), self.part.period.seconds // self.part.bucket(bucket)), np.nan)

    def mean(self, gauge: Metric, needed: Truths | None = None) -> Values:
        """Over the time alive in each hour. If only some rows are `needed`, the rest may be NaN."""
        if needed is not None and not needed.any():
            return self._nothing()
        use, sizes = self._clocks
        clock = sizes if gauge in _SIZES else use
        return self._rows(clock, clock.mean(gauge, self._needed(needed)))

    def read(self, of: Expr, rollup: Rollup, bucket: int = HOUR, needed: Truths | None = None) -> Values:
        """A rollup of the samples, those of a dead task included."""
        if needed is not None and not needed.any():
            return self._nothing(bucket)
        return self.part.samples(of, rollup, TASKS, bucket, self._needed(needed)).rows(self.keys)

    def extend(self, lives: Sequence[Life]) -> None:
        """Adds this slice to the lives, which are given in the order of `keys`."""
        reported = [dict(zip(clock.keys, clock.reported, strict=True)) for clock in self._clocks]
        sums = self.alive.sum(axis=1).tolist(), self.measured.sum(axis=1).tolist()
        for key, life, alive, measured in zip(self.keys, lives, *sums, strict=True):
            life.reported = joined([*life.reported, *(found for clock in reported for found in clock.get(key, ()))])
            life.alive += alive
            life.measured += measured


def memory_in_use(
    rss: Values, cache: Values, usage: Callable[[Truths], Values], usage_less_cache: Callable[[Truths], Values]
) -> Values:
    """Bytes in use: rss, or else usage less cache. The two functions read the rows that need them.

    It is NaN where a driver sends its usage as rss, and no cache, as podman does. A cache that is always 0 was not
    measured.
    """
    suspect = anywhere(rss > 0) & ~anywhere(cache >= 0)
    is_usage = suspect & ~anywhere((rss > 0) & ~np.isclose(rss, usage(suspect), rtol=1e-9))
    lacking = ~anywhere(rss > 0) & anywhere(cache > 0)
    return np.where(lacking[:, None], usage_less_cache(lacking), np.where(is_usage[:, None], np.nan, rss))
