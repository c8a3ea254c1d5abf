"""Each task's history, followed across its deployments and batch runs."""

from collections import defaultdict
from dataclasses import dataclass, field
from math import inf, isnan, nan

import numpy as np

from allocgauge.kit.history.archive import FIVE_MINUTES, HOUR, Archive, Period
from allocgauge.kit.history.grid import Grid, Values, anywhere, largest, last_column, latest
from allocgauge.kit.history.timeline import Timeline
from allocgauge.packs.nomad import metrics as m
from allocgauge.packs.nomad.history.allocations import MIB, Allocation, Allocations, Life, Task, extend

_RECENT = 900  # a task with a reading this near the period's end is running


@dataclass
class Run(Life):
    """One allocation of a task. MHz and MiB; NaN is not known."""

    last_seen: float = -inf
    died: bool = False
    cpu: float = nan
    memory: float = nan
    memory_max: float = nan
    core: float = nan  # the speed of one of its node's cores
    cpu_peak: float = nan
    killed: bool = False
    least_throttled: float = inf  # of its running total
    most_throttled: float = 0

    @property
    def limit(self) -> float:
        return self.memory if isnan(self.memory_max) else self.memory_max


@dataclass(frozen=True)
class History:
    """`cpu` and `memory` have a value for every five minutes: the mean and the peak of the busiest allocation."""

    task: Task
    runs: list[Run]
    is_batch: bool
    _of: "Fleet" = field(repr=False)

    @property
    def cpu(self) -> Values:
        return self._of.cpu[self.task]

    @property
    def memory(self) -> Values:
        return self._of.memory[self.task]

    @property
    def counts(self) -> Values:
        """How many allocations ran, on average, in each hour."""
        return self._of.counts[self.task]

    @property
    def newest(self) -> Run:
        """In the middle of a deployment, it is one of the new version."""
        known = [one for one in self.runs if not isnan(one.memory)] or self.runs
        return max(known, key=lambda one: (one.last_seen, not one.died, one.start))

    @property
    def idle_for(self) -> float:
        """Seconds from its last reading to the end of the period."""
        return self._of.period.end - max(one.last_seen for one in self.runs)

    @property
    def allocations(self) -> float:
        """Those running at the end. For batch work, and a task that has stopped, the mean over the period."""
        last = max(one.last_seen for one in self.runs)
        running = sum(one.last_seen == last and not one.died for one in self.runs)
        if running and self.idle_for <= _RECENT and not self.is_batch:
            return running
        return sum(one.ran for one in self.runs) / self._of.period.seconds

    @property
    def coverage(self) -> float:
        """The percentage of the time that it ran for which its use is known."""
        return 100 * sum(one.measured for one in self.runs) / sum(one.ran for one in self.runs)

    @property
    def was_throttled(self) -> bool:
        def before_period(run: Run) -> float:
            return run.least_throttled if run.start <= self._of.period.start + HOUR else 0

        return any(one.most_throttled > before_period(one) for one in self.runs)


class Fleet:
    def __init__(self, archive: Archive) -> None:
        self.period: Period = archive.period
        self.cpu, self.memory = Timeline(self.period), Timeline(self.period, peaks=True)
        self.counts = Timeline(self.period, bucket=HOUR)
        self._runs: dict[Task, dict[Allocation, Run]] = defaultdict(dict)
        self._sized: set[Task] = set()
        for part in archive.slices():
            if (found := Allocations(part)).members:
                runs = [self._runs[one.of].setdefault(one._replace(team=""), Run()) for one in found.members]
                extend(runs, found)
                self._add_use(found, runs)
                self._add_trouble(found, runs)
                self._add_sizes(found, runs)

    @property
    def histories(self) -> list[History]:
        lived = ((task, {key: one for key, one in runs.items() if one.alive}) for task, runs in self._runs.items())
        return [History(task, [*runs.values()], any(one.parent for one in runs), self) for task, runs in lived if runs]

    def _add_use(self, found: Allocations, runs: list[Run]) -> None:
        part, bucket = found.part, found.part.bucket(FIVE_MINUTES)
        cpu, memory = found.read(m.CPU_TICKS, "avg", bucket), found.rss("max", bucket)
        without_rss = found.memory_without_rss(memory, "max", bucket)
        memory = np.where(np.isnan(without_rss), memory, without_rss)
        if found.died.any():
            deaths = found.deaths(bucket)
            dead = deaths > 0
            # A frozen value cannot raise a peak, but it skews a mean. That is kept only for a run with no other.
            throughout = dead & np.repeat(found.alive == 0, part.bucket() // bucket, axis=1)
            throughout |= deaths * largest(found.spacing)[:, None] >= bucket
            throughout[:, 1:] |= dead[:, 1:] & dead[:, :-1]
            has_other = (~dead & ~np.isnan(cpu)).any(axis=1, keepdims=True)
            cpu[throughout | dead & has_other] = memory[throughout] = np.nan
        tasks = [one.of for one in found.members]
        self.cpu.add(Grid.merged(Task._fields, tasks, cpu, np.fmax), part.period)
        self.memory.add(Grid.merged(Task._fields, tasks, memory / MIB, np.fmax), part.period)
        self.counts.add(Grid.merged(Task._fields, tasks, found.alive / part.bucket(), np.add), part.period)
        # The last of the shortest buckets may be one that not every node was scraped in.
        seen = ~np.isnan(np.fmax(cpu, memory))
        ends = -(-(part.period.start + (last_column(seen) + 1) * bucket) // FIVE_MINUTES) * FIVE_MINUTES
        ends = np.where(seen.any(axis=1), np.fmin(ends, self.period.end // FIVE_MINUTES * FIVE_MINUTES), -inf)
        for run, end, frozen in zip(runs, ends.tolist(), found.died.tolist(), strict=True):
            run.last_seen, run.died = max(run.last_seen, end), run.died or frozen

    def _add_trouble(self, found: Allocations, runs: list[Run]) -> None:
        kills = anywhere(found.events(m.OOM_KILLED, "max") > 0)
        throttled = found.read(m.THROTTLED_TIME, "max")
        for run, killed, least, most in zip(runs, kills, -largest(-throttled), largest(throttled), strict=True):
            run.killed |= bool(killed)
            if not isnan(most):
                run.least_throttled, run.most_throttled = min(run.least_throttled, least), max(run.most_throttled, most)

    def _add_sizes(self, found: Allocations, runs: list[Run]) -> None:
        """Slices come newest first, so a task's present size is in the first that has it. A kill's size counts too."""
        peaks = largest(np.where(found.alive > 0, found.read(m.CPU_TICKS, "max"), np.nan))
        for run, peak in zip(runs, peaks, strict=True):
            run.cpu_peak = np.fmax(run.cpu_peak, peak)
        needed = np.array(
            [
                isnan(run.memory) and run.alive > 0 and (run.killed or one.of not in self._sized)
                for one, run in zip(found.members, runs, strict=True)
            ]
        )
        cpu, memory, memory_max = (
            latest(found.read(metric, "max", needed=needed))
            for metric in (m.CPU_ALLOCATED, m.MEMORY_ALLOCATED, m.MEMORY_MAX)
        )
        # `total_percent` is the same reading as `total_ticks`, as a share of one core.
        share = largest(np.where(found.alive > 0, found.read(m.CPU_TOTAL_PERCENT, "max", needed=needed), np.nan)) / 100
        for row in np.flatnonzero(needed):
            run = runs[row]
            run.cpu, run.memory, run.memory_max = cpu[row], memory[row] / MIB, memory_max[row] / MIB
            run.core = peaks[row] / share[row] if share[row] > 0 else nan
            if not isnan(run.memory) and found.part.period.start <= self.period.end - FIVE_MINUTES:
                self._sized.add(found.members[row].of)
