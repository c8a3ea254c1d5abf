"""How the rule would have done on this fleet, beside today's reservations and KRR's rule."""

from collections.abc import Sequence

import numpy as np

from allocgauge.kit.history.archive import Period
from allocgauge.kit.history.backtest import Split
from allocgauge.kit.history.grid import Values, percentile
from allocgauge.packs.nomad.history import rule
from allocgauge.packs.nomad.history.advice import TaskAdvice, is_enough
from allocgauge.packs.nomad.settings import NomadAdvice
from allocgauge.tables.table import Record, ResultTable, Row, figure, numbers
from allocgauge.tables.text import shown

_RULES = {"today": "today's reservations", "krr": "KRR's rule", "allocgauge": "this advice"}
_KRR_LEAST_CPU = 25  # 10 millicores of a usual core


def krr_cpu(use: Values) -> float:
    return max(percentile(use, 95), _KRR_LEAST_CPU)


def krr_memory(use: Values) -> float:
    return max(1.15 * float(np.nanmax(use)), 100)


def _trial(advice: TaskAdvice, settings: NomadAdvice, split: Split) -> Values | None:
    """One task's results, or None if it cannot be judged.

    Each rule has a row: the MHz reserved, the share of time above them, the MiB reserved, and 1 if memory ran out.
    """
    history = advice.history
    (cpu, later_cpu), (memory, later_memory) = split(history.cpu), split(history.memory)
    can_advise = advice.memory.advised and is_enough(cpu, settings) and (memory > 0).any()
    if not (can_advise and (later_memory > 0).any() and (later_cpu >= 0).any() and history.newest.cpu > 0):
        return None
    ours = rule.memory_with_max(memory, settings) if advice.memory_max.advised else [rule.memory(memory, settings)] * 2
    mhz = np.array([history.newest.cpu, krr_cpu(cpu), rule.cpu(cpu, settings)])
    mib, limits = np.array([(history.newest.memory, history.newest.limit), [krr_memory(memory)] * 2, ours]).T
    above = (later_cpu[~np.isnan(later_cpu)] > mhz[:, None]).mean(axis=1)
    allocations = history.allocations
    return np.stack([mhz * allocations, above, mib * allocations, np.nanmax(later_memory) > limits], axis=1)


def table(advices: Sequence[TaskAdvice], settings: NomadAdvice, period: Period) -> ResultTable:
    split = Split(period, (advice.history.cpu for advice in advices))
    trials = [trial for advice in advices if (trial := _trial(advice, settings, split)) is not None]
    rows, tasks = [], len(trials)
    for (key, name), (mhz, above, mib, over) in zip(
        _RULES.items(), np.nansum(trials, axis=0) if trials else (), strict=False
    ):
        record: Record = {
            "rule": key,
            "tasks": tasks,
            "cpu_reserved_mhz": figure(mhz),
            "cpu_time_above_percent": figure(100 * above / tasks),
            "memory_reserved_mib": figure(mib),
            "tasks_over_memory": int(over),
        }
        cells = shown(mhz), shown(100 * above / tasks, "%"), shown(mib), f"{over:.0f} of {tasks}"
        rows.append(Row(record=record, name=name, cells=[cells]))
    note = (
        f"{split.method}, which the rules had not seen. This is the fleet's risk: no one task's memory is "
        "proven safe by it. Use cannot pass a limit that is in force, which flatters today's reservations."
    )
    return ResultTable(
        key="nomad_backtest",
        title="Nomad: the rule, tried on this history",
        columns=numbers("MHz reserved", "time above them", "MiB reserved", "tasks over their limit"),
        rows=rows,
        notes=[note if trials else "No task has enough history to be advised from one part and judged on another."],
    )
