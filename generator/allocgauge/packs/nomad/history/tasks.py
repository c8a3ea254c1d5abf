"""Each task's history, followed across its deployments and batch runs."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import partial
from math import inf, isnan, nan

import numpy as np

from allocgauge.kit.history.archive import FIVE_MINUTES, HOUR, Archive, Period
from allocgauge.kit.history.grid import Grid, Subject, Values, anywhere, largest, last_column, latest
from allocgauge.kit.history.owners import Owners
from allocgauge.kit.history.timeline import Timeline
from allocgauge.packs.nomad import metrics as m
from allocgauge.packs.nomad.history.allocations import MIB, Allocations, Life, Task, memory_in_use
from allocgauge.packs.nomad.history.ownership import Nodes, Shares, shares_of_tasks

_RECENT = 900  # a task with a reading this near the period's end is running


@dataclass
class TaskRun(Life):
    """One allocation of a task. Sizes are in MHz and MiB, and NaN if they are not known."""

    last_seen: float = -inf
    died: bool = False
    cpu: float = nan
    memory: float = nan
    memory_max: float = nan
    core: float = nan  # the speed of one of its node's cores
    cpu_peak: float = nan
    killed: bool = False
    least_throttled: float = inf  # the lowest and highest readings of its throttled time, a running total
    most_throttled: float = 0

    @property
    def limit(self) -> float:
        return self.memory if isnan(self.memory_max) else self.memory_max


@dataclass(frozen=True)
class TaskHistory:
    """`cpu` and `memory` have a value for every five minutes: the mean and the peak of the busiest allocation."""

    task: Task
    runs: list[TaskRun]
    is_batch: bool
    is_asked_about: bool  # it ran for the team that `--team` names, or none is named
    _fleet: "Fleet" = field(repr=False)

    @property
    def cpu(self) -> Values:
        return self._fleet.cpu[self.task]

    @property
    def memory(self) -> Values:
        return self._fleet.memory[self.task]

    @property
    def counts(self) -> Values:
        """How many allocations ran, on average, in each hour."""
        return self._fleet.counts[self.task]

    @property
    def newest(self) -> TaskRun:
        """The run that has the task's present sizes. In the middle of a deployment, it is of the new version."""
        known = [run for run in self.runs if not isnan(run.memory)] or self.runs
        return max(known, key=lambda run: (run.last_seen, not run.died, run.start))

    @property
    def idle_for(self) -> float:
        """Seconds from the task's last reading to the end of the period."""
        return self._fleet.period.end - max(run.last_seen for run in self.runs)

    @property
    def allocations(self) -> float:
        """How many allocations ran at the period's end. For batch work or a stopped task, the period's mean."""
        last = max(run.last_seen for run in self.runs)
        running = sum(run.last_seen == last and not run.died for run in self.runs)
        if running and self.idle_for <= _RECENT and not self.is_batch:
            return running
        return sum(run.ran for run in self.runs) / self._fleet.period.seconds

    @property
    def coverage(self) -> float:
        """The percentage of the task's running time for which its use is known."""
        return 100 * sum(run.measured for run in self.runs) / sum(run.ran for run in self.runs)

    @property
    def was_throttled(self) -> bool:
        def before_period(run: TaskRun) -> float:
            return run.least_throttled if run.start <= self._fleet.period.start + HOUR else 0

        return any(run.most_throttled > before_period(run) for run in self.runs)


class Fleet:
    """Reads the whole period, and keeps what advice needs to know about every task."""

    def __init__(self, archive: Archive, teams: Owners) -> None:
        self.period: Period = archive.period
        self.cpu, self.memory = Timeline(self.period), Timeline(self.period, peaks=True)
        self.counts = Timeline(self.period, bucket=HOUR)
        self._runs: dict[Task, dict[Subject, TaskRun]] = defaultdict(lambda: defaultdict(TaskRun))
        self._sized: set[Task] = set()
        self._batch: set[Task] = set()
        self._asked_about: set[Task] = set()
        last_pools: dict[Subject, str] = {}
        for part in archive.slices():
            nodes, allocations = Nodes(part, last_pools), Allocations(part, FIVE_MINUTES)
            if allocations.keys:
                tasks = self._tasks(shares_of_tasks(allocations, nodes, teams), teams)
                runs = [self._runs[task][key] for task, key in zip(tasks, allocations.keys, strict=True)]
                allocations.extend(runs)
                self._add_use(allocations, tasks, runs)
                self._add_kills_and_throttling(allocations, runs)
                self._add_sizes(allocations, tasks, runs)

    @property
    def histories(self) -> list[TaskHistory]:
        return [
            TaskHistory(task, lived, task in self._batch, task in self._asked_about, self)
            for task, runs in self._runs.items()
            if (lived := [run for run in runs.values() if run.alive])
        ]

    def _tasks(self, shares: Shares, teams: Owners) -> list[Task]:
        """The task of each allocation."""
        tasks = {}
        for row, names in zip(shares.rows, shares.names, strict=True):
            tasks[row] = task = Task(*(names[dim] for dim in Task._fields))
            if names["parent"]:
                self._batch.add(task)
            if teams.shows(names):
                self._asked_about.add(task)
        return [tasks[row] for row in range(len(tasks))]

    def _add_use(self, allocations: Allocations, tasks: list[Task], runs: list[TaskRun]) -> None:
        part, bucket = allocations.part, allocations.part.bucket(FIVE_MINUTES)
        cpu = allocations.read(m.CPU_TICKS, "avg", bucket)
        memory = memory_in_use(
            allocations.read(m.RSS, "max", bucket),
            allocations.read(m.CACHE, "max"),
            partial(allocations.read, m.USAGE, "max", bucket),
            partial(allocations.read, m.USAGE - m.CACHE, "max", bucket),
        )
        cpu[~allocations.has_reading] = memory[~allocations.has_reading] = np.nan
        # A frozen value cannot raise a peak, but it skews a mean.
        # So the mean of the bucket in which a run died is kept only if the run has no other bucket in the slice.
        skewed = np.flatnonzero(allocations.died & (allocations.has_reading.sum(axis=1) > 1))
        cpu[skewed, last_column(allocations.has_reading[skewed])] = np.nan
        self.cpu.add(Grid.merged(Task._fields, tasks, cpu, np.fmax), part.period)
        self.memory.add(Grid.merged(Task._fields, tasks, memory / MIB, np.fmax), part.period)
        self.counts.add(Grid.merged(Task._fields, tasks, allocations.alive / bucket, np.add), part.period)
        # The last of the shortest buckets may be one that not every node was scraped in.
        seen = ~np.isnan(np.fmax(cpu, memory))
        ends = -(-(part.period.start + (last_column(seen) + 1) * bucket) // FIVE_MINUTES) * FIVE_MINUTES
        ends = np.where(seen.any(axis=1), np.fmin(ends, self.period.end // FIVE_MINUTES * FIVE_MINUTES), -inf)
        for run, end, frozen in zip(runs, ends.tolist(), allocations.died.tolist(), strict=True):
            run.last_seen, run.died = max(run.last_seen, end), run.died or frozen

    def _add_kills_and_throttling(self, allocations: Allocations, runs: list[TaskRun]) -> None:
        kills = anywhere(allocations.read(m.OOM_KILLED, "max") > 0)
        throttled = allocations.read(m.THROTTLED_TIME, "max")
        for run, killed, least, most in zip(runs, kills, -largest(-throttled), largest(throttled), strict=True):
            run.killed |= bool(killed)
            if not isnan(most):
                run.least_throttled, run.most_throttled = min(run.least_throttled, least), max(run.most_throttled, most)

    def _add_sizes(self, allocations: Allocations, tasks: list[Task], runs: list[TaskRun]) -> None:
        """Reads a task's sizes from the newest slice that has them, and the sizes of every run that was killed."""
        highest = allocations.read(m.CPU_TICKS, "max")
        has_reading = allocations.has_reading.reshape(*highest.shape, -1).any(axis=2)
        peaks = largest(np.where(has_reading, highest, np.nan))
        for run, peak in zip(runs, peaks, strict=True):
            run.cpu_peak = np.fmax(run.cpu_peak, peak)
        needed = np.array(
            [
                isnan(run.memory) and run.alive > 0 and (run.killed or task not in self._sized)
                for task, run in zip(tasks, runs, strict=True)
            ]
        )
        cpu, memory, memory_max = (
            latest(allocations.read(metric, "max", needed=needed))
            for metric in (m.CPU_ALLOCATED, m.MEMORY_ALLOCATED, m.MEMORY_MAX)
        )
        # `total_percent` is the same reading as `total_ticks`, as a share of one core.
        percent = allocations.read(m.CPU_TOTAL_PERCENT, "max", needed=needed)
        share = largest(np.where(has_reading, percent, np.nan)) / 100
        for row in np.flatnonzero(needed):
            run = runs[row]
            run.cpu, run.memory, run.memory_max = cpu[row], memory[row] / MIB, memory_max[row] / MIB
            run.core = peaks[row] / share[row] if share[row] > 0 else nan
            if not isnan(run.memory) and allocations.part.period.start <= self.period.end - FIVE_MINUTES:
                self._sized.add(tasks[row])
