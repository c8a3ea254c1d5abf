"""Reads a period, and keeps what advice needs to know about every task and pool."""

from functools import partial
from math import inf, isnan, nan

import numpy as np

from allocgauge.kit.history.archive import FIVE_MINUTES, Archive, Slice
from allocgauge.kit.history.grid import Grid, Subject, Values, anywhere, largest, last_column, latest
from allocgauge.kit.history.owners import Owners
from allocgauge.packs.nomad import metrics as m
from allocgauge.packs.nomad.history.allocations import MIB, Allocations, Task, memory_in_use
from allocgauge.packs.nomad.history.ownership import Nodes, Shares, shares_of_tasks
from allocgauge.packs.nomad.history.pools import Pools
from allocgauge.packs.nomad.history.tasks import Kill, TaskHistory, TaskRun, TaskTimelines, UnderLimit


class Fleet:
    def __init__(self, archive: Archive, teams: Owners) -> None:
        self._period, self._teams = archive.period, teams
        self._timelines, self.pools = TaskTimelines(self._period), Pools(self._period)
        self._histories: dict[Task, TaskHistory] = {}
        self._runs: dict[tuple[Task, Subject], TaskRun] = {}
        self._sized: set[Task] = set()
        last_pools: dict[Subject, str] = {}
        for part in archive.slices():
            nodes, allocations = Nodes(part, last_pools), Allocations(part, FIVE_MINUTES)
            self.pools.add(part, nodes)
            if allocations.keys:
                histories, runs = self._add_runs(allocations, shares_of_tasks(allocations, nodes, teams))
                peaks = self._add_use(allocations, histories, runs)
                self._add_throttling(allocations, runs)
                self._add_cpu_sizes(allocations, histories, runs)
                self._add_limits_and_kills(allocations, histories, runs, peaks)
        for (task, _), run in self._runs.items():
            if run.alive:
                self._histories[task].runs.append(run)
        self.histories = [history for history in self._histories.values() if history.runs]

    def _add_runs(self, allocations: Allocations, shares: Shares) -> tuple[list[TaskHistory], list[TaskRun]]:
        """The task and the run of each allocation."""
        found, in_pools = {}, []
        for row, names in zip(shares.rows, shares.names, strict=True):
            task = Task(*(names[dim] for dim in Task._fields))
            if task not in self._histories:
                self._histories[task] = TaskHistory(task, self._timelines)
            if (key := (task, allocations.keys[row])) not in self._runs:
                self._runs[key] = TaskRun(alloc=names["alloc"] or names["node"], pool=names["pool"])
            history = self._histories[task]
            found[row] = history, self._runs[key]
            history.is_batch |= bool(names["parent"])
            history.is_asked_about |= self._teams.shows(names)
            history.pools.add(names["pool"])
            in_pools.append((*task, names["pool"]))
        counts = shares.of(allocations.alive / allocations.part.bucket(FIVE_MINUTES))
        self._timelines.counts.add(Grid.merged((), in_pools, counts, np.add), allocations.part.period)
        rows = range(len(found))
        allocations.extend(runs := [found[row][1] for row in rows])
        return [found[row][0] for row in rows], runs

    def _add_use(self, allocations: Allocations, histories: list[TaskHistory], runs: list[TaskRun]) -> Values:
        """Adds the readings of CPU and memory, and returns the peak MiB of each run in the slice."""
        part, bucket = allocations.part, allocations.part.bucket(FIVE_MINUTES)
        cpu = allocations.read(m.CPU_TICKS, "avg", bucket)
        rss, cache = allocations.read(m.RSS, "max", bucket), allocations.read(m.CACHE, "max")
        usage, less_cache = (partial(allocations.read, of, "max", bucket) for of in (m.USAGE, m.USAGE - m.CACHE))
        memory = memory_in_use(rss, cache, usage, less_cache) / MIB
        for row in np.flatnonzero(anywhere(memory > 0) & ~anywhere(rss > 0)):
            histories[row].lacks_rss = True
        cpu[~allocations.has_reading] = memory[~allocations.has_reading] = np.nan
        # A frozen value cannot raise a peak, but it skews a mean.
        # So the mean of the bucket in which a run died is kept only if the run has no other bucket in the slice.
        skewed = np.flatnonzero(allocations.died & (allocations.has_reading.sum(axis=1) > 1))
        cpu[skewed, last_column(allocations.has_reading[skewed])] = np.nan
        # The last of the shortest buckets may be one that not every node was scraped in.
        seen = ~np.isnan(np.fmax(cpu, memory))
        ends = np.ceil((part.period.start + (last_column(seen) + 1) * bucket) / FIVE_MINUTES) * FIVE_MINUTES
        ends = np.where(seen.any(axis=1), np.fmin(ends, self._period.end // FIVE_MINUTES * FIVE_MINUTES), -inf)
        # A process cannot have 0 bytes, so Nomad failed to measure a task that reads 0 throughout a bucket.
        is_blank = (memory == 0) & ~(cpu > 0)
        cpu[is_blank] = memory[is_blank] = np.nan
        blanks = (allocations.measured * is_blank).sum(axis=1)
        for run, end, died, blank in zip(runs, ends.tolist(), allocations.died.tolist(), blanks.tolist(), strict=True):
            run.last_seen, run.died, run.blank = max(run.last_seen, end), run.died or died, run.blank + blank
        tasks, timelines = [history.task for history in histories], self._timelines
        for timeline, values in (timelines.cpu, cpu), (timelines.memory, memory), (timelines.cache, cache / MIB):
            timeline.add(Grid.merged(Task._fields, tasks, values, np.fmax), part.period)
        return largest(memory)

    def _add_throttling(self, allocations: Allocations, runs: list[TaskRun]) -> None:
        """A running total is highest at the end of each hour, which costs less to read, unless its run ends sooner."""
        throttled = allocations.read(m.THROTTLED_TIME, "last")
        needed = np.isnan(throttled[:, -1]) | allocations.died
        throttled = np.fmax(throttled, allocations.read(m.THROTTLED_TIME, "max", needed=needed))
        for run, least, most in zip(runs, (-largest(-throttled)).tolist(), largest(throttled).tolist(), strict=True):
            if not isnan(most):
                run.least_throttled, run.most_throttled = min(run.least_throttled, least), max(run.most_throttled, most)

    def _add_cpu_sizes(self, allocations: Allocations, histories: list[TaskHistory], runs: list[TaskRun]) -> None:
        """Reads a task's reservation from the newest slice that has it."""
        highest = allocations.read(m.CPU_TICKS, "max")
        has_reading = allocations.has_hourly_reading
        peaks = largest(np.where(has_reading, highest, np.nan))
        for run, peak in zip(runs, np.fmax(peaks, [run.cpu_peak for run in runs]).tolist(), strict=True):
            run.cpu_peak = peak
        is_unsized = [history.task not in self._sized for history in histories]
        needed = np.array([isnan(run.cpu) and run.alive > 0 for run in runs]) & is_unsized
        reserved = latest(allocations.read(m.CPU_ALLOCATED, "max", needed=needed))
        # `total_percent` is the same reading as `total_ticks`, as a share of one core.
        percent = allocations.read(m.CPU_TOTAL_PERCENT, "max", needed=needed)
        share = largest(np.where(has_reading, percent, np.nan)) / 100
        for row in np.flatnonzero(needed):
            runs[row].cpu, runs[row].core = reserved[row], peaks[row] / share[row] if share[row] > 0 else nan
            if not isnan(reserved[row]) and allocations.part.period.start <= self._period.end - FIVE_MINUTES:
                self._sized.add(histories[row].task)

    def _add_limits_and_kills(
        self, allocations: Allocations, histories: list[TaskHistory], runs: list[TaskRun], peaks: Values
    ) -> None:
        """A new size makes a new allocation, so a run's limit is read once, and again only if its use belies it."""
        part, known = allocations.part, np.array([run.limit for run in runs])
        is_killed = allocations.read(m.OOM_KILLED, "max") > 0
        needed = np.isnan(known) | (peaks > known) | anywhere(is_killed)
        reserved, most = (allocations.read(of, "max", needed=needed) / MIB for of in (m.MEMORY_ALLOCATED, m.MEMORY_MAX))
        # Nomad adds a task's `secrets` to its `memory_max`, even to one that is not set or is -1.
        most[most < reserved] = nan
        for run, *sizes in zip(runs, latest(reserved).tolist(), latest(most).tolist(), strict=True):
            if isnan(run.memory):
                run.memory, run.memory_max = sizes
        limits = np.where(np.isnan(most), reserved, most)
        limits = np.where(np.isnan(limits), np.array([run.limit for run in runs])[:, None], limits)
        for row, hour in np.argwhere(is_killed).tolist():
            histories[row].kills.append(Kill(_end_of(part, hour), limits[row, hour]))
        limits[~allocations.has_hourly_reading] = nan
        highest = largest(limits)
        hours = last_column(limits == highest[:, None]).tolist()
        for history, run, limit, hour, peak in zip(histories, runs, highest.tolist(), hours, peaks, strict=True):
            if not isnan(limit):
                so_far, until = history.limits.get(limit, UnderLimit()), min(_end_of(part, hour), run.last_seen)
                history.limits[limit] = UnderLimit(max(so_far.until, until), max(so_far.peak, peak))


def _end_of(part: Slice, column: int) -> int:
    return part.period.start + (column + 1) * part.bucket()
