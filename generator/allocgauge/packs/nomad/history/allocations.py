"""The allocations that report in one slice of time, and for how long each was alive and measured."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from allocgauge.expr import Expr, Match
from allocgauge.kit.history.archive import HOUR, Rollup, Slice
from allocgauge.kit.history.grid import Grid, Truths, Values, anywhere
from allocgauge.packs.nomad import metrics as m
from allocgauge.packs.nomad.signals.tasks import live

MIB = 2**20
_ONE_RUN = ("cluster", "alloc", "task")
_IDS_PER_QUERY = 60  # the allocations that one query can name, since some servers keep a query under 16 kB
_MOST_QUERIES = 5  # if naming the allocations would take more queries, one query reads every allocation
_MEMORY_WITHOUT_RSS = live(m.USAGE - m.CACHE)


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

    @property
    def owner(self) -> Task:
        """The task whose history this belongs to. Runs of a periodic or parameterized job count under their parent."""
        return Task(self.cluster, self.namespace, self.parent or self.job, self.group, self.task)


@dataclass
class Life:
    """An allocation ran from its first sample to its last, so any time between them without data is a gap."""

    # Within its first and last hour, the samples are taken to lie at the inner edge.
    start: float = np.inf
    end: float = -np.inf
    alive: float = 0  # seconds in which it reported, and was not dead
    measured: float = 0  # seconds in which its use was reported too

    @property
    def ran(self) -> float:
        return max(self.alive, self.end - self.start)


class Allocations:
    """Every array has a row for each member, and a column for each hour unless another bucket is asked for."""

    def __init__(self, part: Slice) -> None:
        self.part = part
        counts = [part.samples(metric, "count", Allocation._fields) for metric in (m.CPU_TICKS, m.MEMORY_ALLOCATED)]
        self.members = [Allocation(*subject) for subject in dict.fromkeys((*counts[0].subjects, *counts[1].subjects))]
        self.measurements, reports = (np.nan_to_num(grid.rows(self.members)) for grid in counts)
        reports = np.fmax(reports, self.measurements)
        metric = m.MEMORY_ALLOCATED if counts[1].subjects else m.CPU_TICKS
        self.spacing = part.spacing(metric, Grid(Allocation._fields, self.members, reports), m.ONE_NODE)
        # A dead task's gauges repeat their last value for as long as its `complete` or `failed` counter lasts.
        self.frozen = np.fmin(self.deaths(), reports)
        self.died = anywhere(self.frozen > 0)
        self.alive = (reports - self.frozen) * self.spacing
        self.measured = np.fmax(self.measurements - self.frozen, 0) * self.spacing

    def read(self, of: Expr, rollup: Rollup, bucket: int = HOUR, needed: Truths | None = None) -> Values:
        """The members' samples. If only a few members are `needed`, queries name them, and the rest may be NaN."""
        ids = [*{member.alloc: 0 for row, member in enumerate(self.members) if needed is None or needed[row]}]
        queries = [
            of.where(Match("alloc", tuple(ids[at : at + _IDS_PER_QUERY]))) for at in range(0, len(ids), _IDS_PER_QUERY)
        ]
        if ids and (needed is None or len(queries) > _MOST_QUERIES or not all(ids)):
            queries = [of]
        values = np.full((len(self.members), self.part.period.seconds // self.part.bucket(bucket)), np.nan)
        for query in queries:
            values = np.fmax(values, self.part.samples(query, rollup, Allocation._fields, bucket).rows(self.members))
        return values

    def events(self, counter: Expr, rollup: Rollup, bucket: int = HOUR) -> Values:
        """A counter's samples, matched to members by allocation and task alone. No data counts as 0."""
        runs = [(member.cluster, member.alloc, member.task) for member in self.members]
        if not runs:
            return self.read(counter, rollup, bucket)
        return np.nan_to_num(self.part.samples(counter, rollup, _ONE_RUN, bucket).rows(runs))

    def deaths(self, bucket: int = HOUR) -> Values:
        """The number of samples in which each member was already dead."""
        return np.fmax(self.events(m.COMPLETE, "count", bucket), self.events(m.FAILED, "count", bucket))

    @cached_property
    def _cache(self) -> Values:
        return self.read(m.CACHE, "max")

    def rss(self, rollup: Rollup, bucket: int = HOUR) -> Values:
        """Resident memory in bytes. It is NaN where a driver sends its usage as rss, and no cache, as podman does."""
        rss = self.read(m.RSS, rollup, bucket)
        suspect = anywhere(rss > 0) & ~anywhere(self._cache >= 0)
        differs = (rss > 0) & (rss != self.read(m.USAGE, rollup, bucket, suspect))
        return np.where((suspect & ~anywhere(differs))[:, None], np.nan, rss)

    def memory_without_rss(self, rss: Values, rollup: Rollup, bucket: int = HOUR) -> Values:
        """Usage less cache in bytes, where a driver reports no rss. A cache that is always 0 was not measured."""
        lacking = ~anywhere(rss > 0) & anywhere(self._cache > 0)
        return np.where(lacking[:, None], self.read(_MEMORY_WITHOUT_RSS, rollup, bucket, lacking), np.nan)

    def extend(self, lives: Sequence[Life]) -> None:
        """Adds this slice to the members' lives, which are given in the members' order."""
        alive, bucket = self.alive, self.part.bucket()
        edges = self.part.period.start + bucket * np.arange(alive.shape[1])
        starts = np.where(alive > 0, edges + bucket - alive, np.inf).min(axis=1)
        ends = np.where(alive > 0, edges + alive, -np.inf).max(axis=1)
        sums = alive.sum(axis=1), self.measured.sum(axis=1)
        for life, start, end, seconds, measured in zip(
            lives, *(array.tolist() for array in (starts, ends, *sums)), strict=True
        ):
            life.start, life.end = min(life.start, start), max(life.end, end)
            life.alive += seconds
            life.measured += measured
