"""The sizes that one task should have, or why there are none."""

import math
from dataclasses import dataclass, field
from math import isnan

import numpy as np

from allocgauge.expr.wildcards import covers
from allocgauge.kit.history.archive import DAY, FIVE_MINUTES
from allocgauge.kit.history.grid import Values
from allocgauge.kit.settings.advice import LEAST_COVERAGE, WORTHWHILE
from allocgauge.packs.nomad.history import rule
from allocgauge.packs.nomad.history.tasks import TaskHistory, TaskRun
from allocgauge.packs.nomad.settings import NomadAdvice
from allocgauge.tables.text import lasting, shown

LEAST_READINGS = 6
_NEAR_LIMIT = 0.9
_ROUND_MHZ = 50  # people type multiples of this


@dataclass
class Size:
    now: float
    advised: int | None = None

    @property
    def change(self) -> float:
        return math.nan if self.advised is None else self.advised - self.now

    @property
    def is_worthwhile(self) -> bool:
        return self.advised is not None and not abs(self.change) < WORTHWHILE * self.now

    def keep_from_shrinking(self, least: float = 0) -> None:
        """Raises the advised size, if there is one, to the present size and to `least`."""
        if self.advised is not None:
            self.advised = math.ceil(np.nanmax([self.advised, self.now, least]))


@dataclass
class TaskAdvice:
    history: TaskHistory
    cpu: Size
    memory: Size
    memory_max: Size
    reasons: list[str] = field(default_factory=list)
    at_risk: bool = False

    @property
    def sizes(self) -> dict[str, Size]:
        """The sizes, by their keys in a jobspec."""
        return {"cpu": self.cpu, "memory": self.memory, "memory_max": self.memory_max}

    @property
    def is_given(self) -> bool:
        return any(size.advised is not None for size in self.sizes.values())

    @property
    def is_worthwhile(self) -> bool:
        return any(size.is_worthwhile for size in self.sizes.values())


def span(use: Values) -> int:
    """Seconds from the first reading to the last."""
    known = np.flatnonzero(~np.isnan(use))
    return int(known[-1] - known[0] + 1) * FIVE_MINUTES if len(known) else 0


def is_enough(use: Values, settings: NomadAdvice) -> bool:
    least = min(LEAST_READINGS, max(1, settings.min_history // FIVE_MINUTES))
    return span(use) >= settings.min_history and bool(np.count_nonzero(~np.isnan(use)) >= least)


def advice_for(history: TaskHistory, settings: NomadAdvice, with_max: bool) -> TaskAdvice:
    newest = history.newest
    advice = TaskAdvice(history, Size(newest.cpu), Size(newest.memory), Size(newest.memory_max))
    kills = [run for run in history.runs if run.killed]
    if refusal := _refusal(history, settings):
        advice.reasons += [refusal, *(["It was OOM-killed."] if kills else [])]
        advice.at_risk = bool(kills)
        return advice
    _size_memory(advice, settings, with_max or not isnan(newest.memory_max))
    if kills:
        _after_kills(advice, kills)
    _size_cpu(advice, settings)
    if span(history.cpu) < 7 * DAY:
        advice.reasons.append(f"Its history is {lasting(span(history.cpu))} long, and may lack a weekly peak.")
    if history.idle_for > DAY:
        advice.reasons.append(f"It last ran {lasting(history.idle_for)} before the period's end.")
    return advice


def _refusal(history: TaskHistory, settings: NomadAdvice) -> str:
    """Why the task gets no advice, or "" if it does."""
    newest = history.newest
    if history.coverage < LEAST_COVERAGE:
        return f"There is data for only {int(history.coverage)}% of the time that it ran; it takes {LEAST_COVERAGE}%."
    if span(history.cpu) < settings.min_history:
        return f"Too little history: {lasting(span(history.cpu))}, where it takes {lasting(settings.min_history)}."
    if not is_enough(history.cpu, settings):
        return f"Too little history: it has run in fewer than {LEAST_READINGS} spells of five minutes."
    if any(covers(pattern, history.task.job) for pattern in settings.pinned):
        return "Its cores are pinned, by nomad.advice.pinned."
    if (cores := _whole_cores(newest)) and newest.cpu % _ROUND_MHZ:
        return f"Its cores are pinned: it reserves exactly {cores} of its node's, at {newest.cpu / cores:.0f} MHz each."
    return ""


def _whole_cores(run: TaskRun) -> int:
    """How many whole cores the run's reservation equals, or 0.

    No metric says that a task sets `cores`, but its reservation is then a multiple of one core's speed.
    """
    if isnan(cores := run.cpu / run.core):
        return 0
    return round(cores) if abs(run.cpu - round(cores) * run.core) <= round(cores) else 0


def _size_cpu(advice: TaskAdvice, settings: NomadAdvice) -> None:
    history, size = advice.history, advice.cpu
    size.advised, usual = rule.cpu(history.cpu, settings), rule.recent_cpu(history.cpu, settings)
    reason = f"Lately its CPU has been within {shown(usual)} MHz for {settings.cpu_percentile:g}% of the time"
    if history.was_throttled:
        size.keep_from_shrinking()
        reason += ", but it was throttled, so it wanted more and is not advised down"
    elif usual > size.now:
        reason += ", which is more than it reserves"
    advice.reasons.append(f"{reason}.")
    advice.at_risk |= history.was_throttled or (usual > size.now and size.is_worthwhile)
    if (cores := _whole_cores(history.newest)) and size.is_worthwhile:
        advice.reasons.append(f"Its reservation is the same as cores = {cores}; if it sets that, leave its CPU alone.")


def _size_memory(advice: TaskAdvice, settings: NomadAdvice, with_max: bool) -> None:
    use, limit = advice.history.memory, advice.history.newest.limit
    known, expected = (np.count_nonzero(~np.isnan(values)) for values in (use, advice.history.cpu))
    if not (use > 0).any() or known * advice.history.coverage < LEAST_COVERAGE * expected:
        advice.reasons.append("It reports no memory use for too much of the time, so there is no advice on memory.")
        return
    peak = float(np.nanmax(use))
    if with_max:
        advice.memory.advised, advice.memory_max.advised = rule.memory_with_max(use, settings)
    else:
        advice.memory.advised = rule.memory(use, settings)
    of_limit = f", {shown(100 * peak / limit)}% of its limit" if limit > 0 else ""
    advice.reasons.append(f"Its memory peaked at {shown(peak)} MiB{of_limit}.")
    advice.at_risk |= peak >= _NEAR_LIMIT * limit


def _after_kills(advice: TaskAdvice, kills: list[TaskRun]) -> None:
    """Raises the memory limit of a task that was OOM-killed.

    The bump starts from the lowest limit that failed. So following the advice, or a second kill, adds no second bump.
    """
    limits = sorted({run.limit for run in kills if run.limit > 0})
    hard = advice.memory if advice.memory_max.advised is None else advice.memory_max
    advice.memory.keep_from_shrinking()
    hard.keep_from_shrinking(max(rule.BUMP * limits[0], limits[-1]) if limits else 0)
    reason = "It was OOM-killed" + (f" at a limit of {shown(limits[0])} MiB" if limits else "")
    if len(limits) > 1:
        reason += f" and at {shown(limits[-1])} MiB too, which may be a leak that no size will cure"
    advice.reasons.insert(0, f"{reason}; its memory is not advised down.")
    advice.at_risk |= not limits or advice.history.newest.limit <= limits[-1]
