"""Peaks of memory and OOM kills from before the period, as far as the server has them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from allocgauge.expr import Metric
from allocgauge.kit.history.archive import Archive, Slice
from allocgauge.kit.history.grid import largest
from allocgauge.packs.nomad import metrics as m
from allocgauge.packs.nomad.history.allocations import MIB, TASKS, Task
from allocgauge.packs.nomad.history.tasks import TaskHistory

DAYS_LOOKED_BACK = 35  # enough to take in a monthly peak
# Earlier allocations are not known, and each batch run has a job name of its own, so queries name their groups.
_GROUPS = replace(TASKS, dims=(*Task._fields, "parent", "node"), id="group", parts=(*Task._fields, "parent"))


def look_back(archive: Archive, histories: Sequence[TaskHistory]) -> None:
    """Fills in `peak_before` and `was_killed_before`."""
    tasks = {history.task: history for history in histories}
    # A reading of usage counts page cache too, which errs on the safe side.
    by_usage = {task: history for task, history in tasks.items() if history.lacks_rss}
    for part in archive.slices_before():
        for history, peak in (*_highest(part, m.RSS, tasks), *_highest(part, m.USAGE, by_usage)):
            history.peak_before = max(history.peak_before, peak / MIB)
        for history, _ in _highest(part, m.OOM_KILLED, tasks):
            history.was_killed_before = True


def _highest(part: Slice, metric: Metric, tasks: Mapping[Task, TaskHistory]) -> Iterator[tuple[TaskHistory, float]]:
    """The tasks that had a reading above 0, each with its highest."""
    if not tasks:
        return
    grid = part.samples(metric, "max", _GROUPS, needed=[(*task, "", "") for task in tasks])
    for (*names, parent), value in zip(grid.keys(_GROUPS.parts), largest(grid.values).tolist(), strict=True):
        task = Task(*names)
        if value > 0 and (history := tasks.get(task._replace(job=parent or task.job))):
            yield history, value
