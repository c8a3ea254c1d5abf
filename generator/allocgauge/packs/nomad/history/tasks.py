"""One task's history, followed across its deployments and batch runs."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import inf, isnan, nan
from typing import NamedTuple

import numpy as np

from allocgauge.kit.history.archive import FIVE_MINUTES, HOUR, Period
from allocgauge.kit.history.grid import Values, percentile
from allocgauge.kit.history.stretches import gaps_between, joined
from allocgauge.kit.history.timeline import Timeline
from allocgauge.packs.nomad.history.allocations import Life, Task

RECENT = 900  # a task or a node with a reading this near the period's end is running
_SHORTEST_ABSENCE = 3 * HOUR
_CACHE_PERCENTILE = 90  # cache that is held for less of the time, as by a nightly backup, is not missed


@dataclass
class TaskRun(Life):
    """One allocation of a task. Sizes are in MHz and MiB, and NaN if they are not known."""

    alloc: str = ""
    pool: str = ""
    last_seen: float = -inf
    died: bool = False
    blank: float = 0  # seconds in which it read 0 MHz and 0 bytes
    cpu: float = nan
    memory: float = nan
    memory_max: float = nan
    core: float = nan  # the speed of one of its node's cores
    cpu_peak: float = nan
    least_throttled: float = inf  # the lowest and highest readings of its throttled time, a running total
    most_throttled: float = 0

    @property
    def limit(self) -> float:
        return self.memory if isnan(self.memory_max) else self.memory_max


class Kill(NamedTuple):
    at: float
    limit: float  # NaN if it is not known


class UnderLimit(NamedTuple):
    """A task's time under one memory limit."""

    until: float = -inf
    peak: float = 0


@dataclass(frozen=True)
class MemoryHistory:
    """Amounts are in MiB. `use` has the peak of the busiest allocation for every five minutes from `start`."""

    start: float
    use: Values
    cache: float
    reserved: float
    limit: float
    limits: Mapping[float, UnderLimit]  # all that it has run under, today's included
    kills: list[Kill]
    peak_before: float  # before the period, or 0
    was_killed_before: bool
    is_batch: bool

    @property
    def higher_limits(self) -> list[float]:
        return [limit for limit in self.limits if limit > self.limit]

    @cached_property
    def present_use(self) -> Values:
        """The use since the limit was last lowered. Before that, it may have been another version of the task."""
        lowered_at = max((self.limits[limit].until for limit in self.higher_limits), default=-inf)
        return np.where(self.start + np.arange(len(self.use)) * FIVE_MINUTES < lowered_at, nan, self.use)

    def first(self, readings: int) -> "MemoryHistory":
        """What was known after so many readings."""
        end = self.start + readings * FIVE_MINUTES
        return replace(self, use=self.use[:readings], kills=[kill for kill in self.kills if kill.at <= end])


class TaskTimelines:
    """The readings of all tasks, each of the busiest allocation. A task's own arrays are made only when needed."""

    def __init__(self, period: Period) -> None:
        self.period = period
        self.cpu, self.memory = Timeline(period), Timeline(period, peaks=True)
        self.cache = Timeline(period, peaks=True, bucket=HOUR)
        self.counts = Timeline(period, peaks=True, bucket=HOUR)  # of allocations, by task and pool


@dataclass
class TaskHistory:
    task: Task
    _timelines: TaskTimelines = field(repr=False)
    runs: list[TaskRun] = field(default_factory=list)
    pools: set[str] = field(default_factory=set)
    limits: dict[float, UnderLimit] = field(default_factory=dict)
    kills: list[Kill] = field(default_factory=list)
    peak_before: float = 0
    was_killed_before: bool = False
    lacks_rss: bool = False  # its use is known only from its usage and its cache
    is_batch: bool = False
    is_asked_about: bool = False  # it ran for the team that `--team` names, or none is named

    @property
    def cpu(self) -> Values:
        """The mean MHz in every five minutes."""
        return self._timelines.cpu[self.task]

    @property
    def memory(self) -> MemoryHistory:
        cache = self._timelines.cache[self.task]
        return MemoryHistory(
            start=self._timelines.memory.origin,
            use=self._timelines.memory[self.task],
            cache=percentile(cache, _CACHE_PERCENTILE) if (cache > 0).any() else 0,
            reserved=self.newest.memory,
            limit=self.newest.limit,
            limits=self.limits,
            kills=self.kills,
            peak_before=self.peak_before,
            was_killed_before=self.was_killed_before,
            is_batch=self.is_batch,
        )

    def gets_max(self, is_asked: bool) -> bool:
        """Whether it is advised with a `memory_max`: that was asked for, or it has one."""
        return is_asked or not isnan(self.newest.memory_max)

    def counts(self, pool: str) -> Values:
        """The most allocations that ran in the pool in each hour."""
        return np.nan_to_num(self._timelines.counts[*self.task, pool])

    @cached_property
    def newest(self) -> TaskRun:
        """The run that has the task's present sizes. In the middle of a deployment, it is of the new version."""
        known = [run for run in self.runs if not isnan(run.memory)] or self.runs
        return max(known, key=lambda run: (run.last_seen, not run.died, run.start))

    @cached_property
    def idle_for(self) -> float:
        """Seconds from the task's last reading to the end of the period."""
        return self._timelines.period.end - max(max(run.last_seen, run.reported[-1][1]) for run in self.runs)

    @property
    def is_gone(self) -> bool:
        """Whether it has been away for half as long again as ever before. A weekly job is not gone after six days."""
        pauses = gaps_between(joined([stretch for run in self.runs for stretch in run.reported]))
        return self.idle_for > max([_SHORTEST_ABSENCE, *(1.5 * (end - start) for start, end in pauses)])

    @cached_property
    def running(self) -> list[TaskRun]:
        """The runs that lived at the period's end."""
        last = max(run.last_seen for run in self.runs)
        return [run for run in self.runs if run.last_seen == last and not run.died and self.idle_for <= RECENT]

    @cached_property
    def allocations(self) -> float:
        """How many allocations ran at the period's end. For batch work or a stopped task, the period's mean."""
        if self.running and not self.is_batch:
            return len(self.running)
        return sum(run.ran for run in self.runs) / self._timelines.period.seconds

    @property
    def coverage(self) -> float:
        """The percentage of the task's running time for which its use is known."""
        return 100 * sum(run.measured - run.blank for run in self.runs) / sum(run.ran for run in self.runs)

    @property
    def was_throttled(self) -> bool:
        def before_period(run: TaskRun) -> float:
            return run.least_throttled if run.start <= self._timelines.period.start + HOUR else 0

        return any(run.most_throttled > before_period(run) for run in self.runs)
