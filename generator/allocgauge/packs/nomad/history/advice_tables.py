"""Advice for every task, in the order in which to act on it."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from math import isnan, nan

import numpy as np

from allocgauge.kit.history.archive import Question
from allocgauge.kit.history.grid import Values, percentile
from allocgauge.packs.nomad.history import backtest, scaling
from allocgauge.packs.nomad.history.advice import Size, TaskAdvice, advice_for
from allocgauge.packs.nomad.history.tasks import Fleet
from allocgauge.packs.nomad.jobspecs.changes import SizeChange
from allocgauge.packs.nomad.jobspecs.table import files_table
from allocgauge.packs.nomad.settings import NomadConfig
from allocgauge.tables.table import ResultTable, Row, UsageChart, figure, numbers
from allocgauge.tables.text import shown

_COLUMNS = numbers("", "now", "median", "p95", "peak", "advised", "over all allocations")


def advise(question: Question[NomadConfig]) -> list[ResultTable]:
    settings, with_max = question.config.nomad.advice, "memory-max" in question.switches
    advices = [advice_for(history, settings, with_max) for history in Fleet(question.archive, question.teams).histories]
    groups = defaultdict(list)
    for advice in advices:
        groups[advice.history.task[:-1]].append(advice)
    for group in groups.values():
        for advice in group:
            advice.reasons += scaling.consequences(advice, group, question.config.autoscale)
    files = [] if question.files is None else [files_table(question.files, [*map(_change, advices)])]
    if not (advices := [advice for advice in advices if advice.history.is_asked_about]):
        return []
    tasks = ResultTable(
        key="nomad",
        title="Nomad: tasks at risk, then the largest changes",
        columns=_COLUMNS,
        rows=[_row(advice) for advice in _in_order(advices)],
        notes=_summary(advices),
    )
    return [backtest.table(advices, settings, question.archive.period), tasks, *files]


def _change(advice: TaskAdvice) -> SizeChange:
    running = {key: round(size.now) for key, size in advice.sizes.items() if not isnan(size.now)}
    advised = {key: size.advised for key, size in advice.sizes.items() if size.advised and size.is_worthwhile}
    return SizeChange(advice.history.task, running, advised, advice.history.allocations, advice.history.is_asked_about)


def _effects(advices: Sequence[TaskAdvice]) -> Values:
    """For each task, the MHz and MiB that the changes worth making would add."""
    changes = [[size.change * size.is_worthwhile for size in (advice.cpu, advice.memory)] for advice in advices]
    return np.nan_to_num(np.multiply(changes, [[advice.history.allocations] for advice in advices], dtype=float))


def _in_order(advices: Sequence[TaskAdvice]) -> list[TaskAdvice]:
    """Tasks at risk, then the largest changes. CPU and memory count by their share of all that the fleet reserves."""
    sizes = [np.array([advice.cpu.now, advice.memory.now]) * advice.history.allocations for advice in advices]
    weights = (np.abs(_effects(advices)) / np.fmax(np.nansum(sizes, axis=0), 1)).sum(axis=1)
    keys = [
        (not advice.at_risk, not advice.is_worthwhile, not advice.is_given, -weight, advice.history.task)
        for advice, weight in zip(advices, weights, strict=True)
    ]
    return [advices[place] for place in sorted(range(len(advices)), key=keys.__getitem__)]


def _summary(advices: Sequence[TaskAdvice]) -> list[str]:
    effects = _effects(advices)
    (freed_cpu, freed_memory), (added_cpu, added_memory) = -effects.clip(max=0).sum(axis=0), effects.clip(0).sum(axis=0)
    notes = [
        f"Tasks: {len(advices)}. At risk: {sum(advice.at_risk for advice in advices)}. "
        f"Worth a deployment: {sum(advice.is_worthwhile for advice in advices)}. "
        f"Without advice: {sum(not advice.is_given for advice in advices)}. "
        f"The changes free {shown(freed_cpu)} MHz and {shown(freed_memory)} MiB, "
        f"and add {shown(added_cpu)} MHz and {shown(added_memory)} MiB."
    ]
    if any(advice.memory_max.advised and isnan(advice.memory_max.now) for advice in advices):
        notes.append(
            "Switch memory oversubscription on first. Without it Nomad ignores memory_max, and kills at memory."
        )
    return notes


def _spread(use: Values, peak: float = nan) -> tuple[float, float, float]:
    """The median, the 95th percentile and the peak. `peak` is of raw samples, which can be above any in `use`."""
    if np.isnan(use).all():
        return nan, nan, nan
    return percentile(use, 50), percentile(use, 95), float(np.fmax(np.nanmax(use), peak))


def _row(advice: TaskAdvice) -> Row:
    history, allocations = advice.history, advice.history.allocations
    cpu = _spread(history.cpu, np.fmax.reduce([run.cpu_peak for run in history.runs]))
    memory, block = _spread(history.memory), _resources_block(advice)

    def figures(name: str, unit: str, size: Size, spread: tuple[float, ...]) -> dict[str, float | None]:
        values = size.now, *spread, size.change * allocations
        keys = (f"{name}_{word}_{unit}" for word in ("reserved", "median", "p95", "peak", "change"))
        return {f"{name}_{unit}": size.advised, **dict(zip(keys, map(figure, values), strict=True))}

    def cells(title: str, size: Size, spread: tuple[float, ...], with_change: bool = True) -> list[str]:
        change = shown(size.change * allocations, signed=True) if with_change else ""
        change = "under 10%" if size.advised is not None and not size.is_worthwhile else change
        return [title, *map(shown, (size.now, *spread, size.advised)), change]

    lines = [cells("cpu MHz", advice.cpu, cpu), cells("memory MiB", advice.memory, memory)]
    if advice.memory_max.advised or not isnan(advice.memory_max.now):
        lines.append(cells("memory_max", advice.memory_max, (nan,) * 3, with_change=False))
    verdict = "change" if advice.is_worthwhile else "not worth a deployment" if advice.is_given else "no advice"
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
        "resources": block or None,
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
        snippet=block,
        charts=partial(_charts, advice),
    )


def _resources_block(advice: TaskAdvice) -> str:
    """A `resources` block to paste. It repeats unchanged sizes, since a size left out would get Nomad's default."""
    if not advice.is_worthwhile:
        return ""
    sizes = {key: (size.is_worthwhile and size.advised) or size.now for key, size in advice.sizes.items()}
    sizes = {key: value for key, value in sizes.items() if not isnan(value)}
    if "memory_max" in sizes:
        sizes["memory_max"] = max(sizes["memory_max"], sizes.get("memory", 0))
    width = max(map(len, sizes))
    return "\n".join(["resources {", *(f"  {key:{width}} = {value:.0f}" for key, value in sizes.items()), "}"])


def _charts(advice: TaskAdvice) -> list[UsageChart]:
    def sizes(size: Size) -> dict[str, float | None]:
        return {"now": figure(size.now), "advised": size.advised}

    limit = {"advised max": advice.memory_max.advised}
    return [
        UsageChart("CPU, MHz", advice.history.cpu, sizes(advice.cpu)),
        UsageChart("Memory, MiB", advice.history.memory, sizes(advice.memory) | limit),
    ]
