"""How the advice would have done on this fleet, beside today's sizes."""

from collections.abc import Sequence

import numpy as np

from allocgauge.kit.history.archive import Period
from allocgauge.kit.history.backtest import Split
from allocgauge.kit.history.grid import Values
from allocgauge.packs.nomad.history.advice import TaskAdvice, advice_for
from allocgauge.packs.nomad.settings import NomadAdvice
from allocgauge.tables.table import Record, ResultTable, Row, figure, numbers
from allocgauge.tables.text import shown

_RULES = {"today": "today's sizes", "allocgauge": "this advice"}
_MOST_NEWLY_OVER = 2  # percent of the tasks


class TaskBacktest:
    def __init__(self, advices: Sequence[TaskAdvice], settings: NomadAdvice, with_max: bool, period: Period) -> None:
        self._settings, self._with_max = settings, with_max
        self._split = Split(period, (advice.history.cpu for advice in advices))
        trials = [trial for advice in advices if (trial := self._trial(advice)) is not None]
        self._tasks, self._sums = len(trials), np.nansum(trials, axis=0) if trials else np.zeros((0, 5))

    def _trial(self, advice: TaskAdvice) -> Values | None:
        """One task's results, or None if it cannot be judged.

        Today's sizes and the advised ones each have a row: the MHz reserved, the share of time above them, the MiB
        reserved, 1 if memory ran out, and 1 if it would not have with today's sizes.
        """
        history, memory = advice.history, advice.history.memory
        cpu, later_cpu = self._split(history.cpu)
        later_cpu, later_memory = later_cpu[~np.isnan(later_cpu)], memory.present_use[len(cpu) :]
        if not (advice.is_given and len(later_cpu) and (later_memory > 0).any() and memory.limit > 0):
            return None
        if not (then := advice_for(history, self._settings, self._with_max, len(cpu))).is_given:
            return None
        mhz, mib, most = (np.array([size.now, size.after]) for size in then.sizes.values())
        limits = np.where(np.isnan(most), mib, most)
        # No gauge need show the moment of a kill. The task needed more than the limit at which it was killed.
        kills = set(memory.kills) - set(memory.first(len(cpu)).kills)
        failed = max((kill.limit for kill in kills if kill.limit <= memory.limit), default=0)
        is_over = (np.nanmax(later_memory) > limits) | (failed >= limits)
        above = (later_cpu > mhz[:, None]).mean(axis=1)
        count = history.allocations
        return np.stack([mhz * count, above, mib * count, is_over, is_over & ~is_over[0]], axis=1)

    @property
    def warnings(self) -> list[str]:
        newly_over = self._sums[-1, -1] if self._tasks else 0
        if 100 * newly_over <= _MOST_NEWLY_OVER * self._tasks:
            return []
        return [
            f"Warning: in a back-test on this history, the advice would have newly put {newly_over:.0f} of "
            f"{self._tasks} tasks ({shown(100 * newly_over / self._tasks, '%')}) past their memory limit, where "
            f"at most {_MOST_NEWLY_OVER}% is expected. Before you lower any memory, raise nomad.advice.headroom from "
            f"{self._settings.headroom:g} until this warning goes."
        ]

    def table(self) -> ResultTable:
        rows, tasks = [], self._tasks
        for (key, name), (mhz, above, mib, over, newly_over) in zip(_RULES.items(), self._sums, strict=False):
            record: Record = {
                "rule": key,
                "tasks": tasks,
                "cpu_reserved_mhz": figure(mhz),
                "cpu_time_above_percent": figure(100 * above / tasks),
                "memory_reserved_mib": figure(mib),
                "tasks_over_memory": int(over),
                "tasks_newly_over_memory": int(newly_over),
            }
            cells = shown(mhz), shown(100 * above / tasks, "%"), shown(mib), f"{over:.0f} of {tasks}"
            rows.append(Row(record=record, name=name, cells=[(*cells, f"{newly_over:.0f}")]))
        note = (
            f"{self._split.method}, which the rule had not seen. A task is over its limit if a reading passes it, or "
            "if it was killed at that limit or a higher one. This is the fleet's risk: it proves no one task safe."
        )
        return ResultTable(
            key="nomad_backtest",
            title="Nomad: the rule, tried on this history",
            columns=numbers("MHz reserved", "time above them", "MiB reserved", "tasks over their limit", "newly so"),
            rows=rows,
            notes=[note if tasks else "No task has enough history to be advised from one part and judged on another."],
            is_method=True,
        )
