"""Advice for every task, in the order in which to act on it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from math import isnan, nan

import numpy as np

from allocgauge.kit.history.archive import Question
from allocgauge.kit.history.grid import Values
from allocgauge.packs.nomad.history import groups
from allocgauge.packs.nomad.history.advice import Size, TaskAdvice, advice_for
from allocgauge.packs.nomad.history.backtest import TaskBacktest
from allocgauge.packs.nomad.history.fleet import Fleet
from allocgauge.packs.nomad.history.jobspecs.changes import SizeChange
from allocgauge.packs.nomad.history.look_back import look_back
from allocgauge.packs.nomad.history.memory_advice import may_be_lowered
from allocgauge.packs.nomad.history.savings import Savings
from allocgauge.packs.nomad.settings import NomadConfig
from allocgauge.tables.table import ResultTable, Row, UsageChart, figure, numbers
from allocgauge.tables.text import shown

_COLUMNS = numbers("", "now", "median", "p95", "peak", "advised", "over all allocations")


def advise(question: Question[NomadConfig]) -> list[ResultTable]:
    fleet, settings = Fleet(question.archive, question.teams), question.config.nomad.advice
    if not any(history.is_asked_about for history in fleet.histories):
        return []
    with_max = "memory-max" in question.switches and question.config.nomad.memory_oversubscription
    lowerable = [
        history for history in fleet.histories if may_be_lowered(history.memory, settings, history.gets_max(with_max))
    ]
    look_back(question.archive, lowerable)
    everyone = [advice_for(history, settings, with_max) for history in fleet.histories]
    of_group, nodes = defaultdict(list), fleet.pools.nodes()
    for advice in everyone:
        of_group[advice.history.task[:-1]].append(advice)
    for group in of_group.values():
        groups.keep_placeable(group, nodes)
        groups.allow_for_scaling(group, question.config.autoscale)
    advices = [advice for advice in everyone if advice.history.is_asked_about]
    backtest = TaskBacktest(advices, settings, with_max, question.archive.period)
    return [
        Savings(question, advices).table(fleet.pools, backtest.warnings, _on_oversubscription(question, everyone)),
        ResultTable(
            key="nomad",
            title="Nomad: tasks at risk, then the largest changes",
            columns=_COLUMNS,
            rows=[_row(advice) for advice in _in_order(advices)],
        ),
        *([] if question.files is None else [_files_table(question.files, everyone)]),
        backtest.table(),
    ]


def _on_oversubscription(question: Question[NomadConfig], advices: Sequence[TaskAdvice]) -> list[str]:
    """Nomad reports a `memory_max` only where oversubscription is on."""
    switched_on = {advice.history.task.cluster for advice in advices if not isnan(advice.memory_max.now)}
    plain = [advice for advice in advices if advice.history.is_asked_about and isnan(advice.memory_max.now)]
    is_asked, is_allowed = "memory-max" in question.switches, question.config.nomad.memory_oversubscription
    if not is_allowed:
        return ["--memory-max is not followed, since nomad.memory_oversubscription is false."] * is_asked
    if any(advice.memory_max.is_worthwhile and advice.history.task.cluster not in switched_on for advice in plain):
        return ["Switch memory oversubscription on first. Without it Nomad ignores memory_max, and kills at memory."]
    if not is_asked and any(advice.memory.advised and advice.history.task.cluster in switched_on for advice in plain):
        return ["Memory oversubscription is on, so try --memory-max: it frees more memory, and lowers no limit."]
    return []


def _files_table(files: Mapping[str, str], advices: Sequence[TaskAdvice]) -> ResultTable:
    """`advices` covers every task, since one without advice, or another team's, can run from the same file."""
    from allocgauge.packs.nomad.history.jobspecs.table import files_table  # the parser of HCL is slow to load

    return files_table(files, [*map(_change, advices)])


def _change(advice: TaskAdvice) -> SizeChange:
    running = {key: round(size.now) for key, size in advice.sizes.items() if not isnan(size.now)}
    advised = {key: size.advised for key, size in advice.sizes.items() if size.advised and size.is_worthwhile}
    return SizeChange(advice.history.task, running, advised, advice.history.allocations, advice.history.is_asked_about)


def _in_order(advices: Sequence[TaskAdvice]) -> list[TaskAdvice]:
    """Tasks at risk, then the largest changes. CPU and memory count by their share of all that the fleet reserves."""
    sizes = [np.array([advice.cpu.now, advice.memory.now]) * advice.history.allocations for advice in advices]
    effects = [advice.effect * advice.history.allocations for advice in advices]
    weights = (np.abs(effects) / np.fmax(np.nansum(sizes, axis=0), 1)).sum(axis=1)
    keys = [
        (not advice.at_risk, not advice.is_worthwhile, not advice.is_given, -weight, advice.history.task)
        for advice, weight in zip(advices, weights, strict=True)
    ]
    return [advices[place] for place in sorted(range(len(advices)), key=keys.__getitem__)]


def _spread(use: Values, peak: float = nan) -> tuple[float, float, float]:
    """The median, the 95th percentile and the peak. `peak` is of raw samples, which can be above any in `use`."""
    if np.isnan(use).all():
        return nan, nan, nan
    median, high, highest = np.percentile(use[~np.isnan(use)], (50, 95, 100), method="inverted_cdf")
    return median, high, np.fmax(highest, peak)


def _row(advice: TaskAdvice) -> Row:
    history, allocations = advice.history, advice.history.allocations
    cpu = _spread(history.cpu, np.fmax.reduce([run.cpu_peak for run in history.runs]))
    memory = _spread(history.memory.use)

    def figures(name: str, unit: str, size: Size, spread: tuple[float, ...]) -> dict[str, float | None]:
        values = size.now, *spread, size.change * allocations
        keys = (f"{name}_{word}_{unit}" for word in ("reserved", "median", "p95", "peak", "change"))
        return {f"{name}_{unit}": size.advised, **dict(zip(keys, map(figure, values), strict=True))}

    def cells(title: str, size: Size, spread: tuple[float, ...], with_change: bool = True) -> list[str]:
        change = shown(size.change * allocations, signed=True) if with_change else ""
        if size.advised is not None and not size.is_worthwhile:
            change = "by hand" if size.is_left_to_user else "under 10%" if abs(size.change) > 0 else "no change"
        return [title, *map(shown, (size.now, *spread, size.advised)), change]

    lines = [cells("cpu MHz", advice.cpu, cpu), cells("memory MiB", advice.memory, memory)]
    if advice.memory_max.advised or not isnan(advice.memory_max.now):
        lines.append(cells("memory_max", advice.memory_max, (nan,) * 3, with_change=False))
    verdict = "change" if advice.is_worthwhile else "not worth a deployment" if advice.is_given else "no advice"
    verdict = "change by hand" if any(size.is_left_to_user for size in advice.sizes.values()) else verdict
    explanation = " ".join(advice.reasons)
    record = {
        **history.task._asdict(),
        "allocations": figure(allocations),
        **figures("cpu", "mhz", advice.cpu, cpu),
        **figures("memory", "mib", advice.memory, memory),
        "memory_max_mib": advice.memory_max.advised,
        "memory_max_reserved_mib": figure(advice.memory_max.now),
        "at_risk": bool(advice.at_risk),
        "worth_a_deployment": advice.is_worthwhile,
        "coverage_percent": figure(history.coverage),
        "reason": explanation,
    }
    counted = f"{shown(allocations)} allocation{'' if allocations == 1 else 's'}"
    counted += "" if isinstance(allocations, int) else " on average"
    return Row(
        record=record,
        name=f"{'/'.join(filter(None, history.task))}, {counted}",
        cells=lines,
        verdict=("at risk" if verdict == "change" else f"at risk, {verdict}") if advice.at_risk else verdict,
        urgent=advice.at_risk,
        explanation=explanation,
        charts=partial(_charts, advice),
    )


def _charts(advice: TaskAdvice) -> list[UsageChart]:
    def sizes(size: Size) -> dict[str, float | None]:
        return {"now": figure(size.now), "advised": size.advised}

    limit = {"advised max": advice.memory_max.advised}
    return [
        UsageChart("CPU, MHz", advice.history.cpu, sizes(advice.cpu)),
        UsageChart("Memory, MiB", advice.history.memory.use, sizes(advice.memory) | limit),
    ]
