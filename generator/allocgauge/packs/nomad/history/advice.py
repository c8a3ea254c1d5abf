"""The sizes that one task should have, or why there are none."""

from dataclasses import dataclass, field
from math import isnan, nan

import numpy as np

from allocgauge.expr.wildcards import covers
from allocgauge.kit.history.archive import DAY
from allocgauge.kit.history.grid import Values
from allocgauge.kit.settings.advice import LEAST_COVERAGE, WORTHWHILE
from allocgauge.packs.nomad.history import rule
from allocgauge.packs.nomad.history.memory_advice import memory_advice
from allocgauge.packs.nomad.history.tasks import MemoryHistory, TaskHistory, TaskRun
from allocgauge.packs.nomad.settings import NomadAdvice
from allocgauge.tables.text import lasting, shown

_ROUND_MHZ = 50  # people type multiples of this


@dataclass
class Size:
    now: float
    advised: int | None = None
    is_left_to_user: bool = False  # changing it alone would do harm, so no diff or saving has it
    is_implied: bool = False  # it is not set, and Nomad would take the advised size without being told

    @property
    def change(self) -> float:
        return nan if self.advised is None else self.advised - self.now

    @property
    def is_worthwhile(self) -> bool:
        if self.advised is None or self.is_left_to_user or self.is_implied:
            return False
        return not abs(self.change) < WORTHWHILE * self.now

    @property
    def after(self) -> float:
        """The size of someone who makes the changes that are worth making."""
        return self.advised if self.advised and self.is_worthwhile else self.now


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

    @property
    def effect(self) -> Values:
        """The MHz and MiB that the changes worth making add to one allocation."""
        return np.nan_to_num([size.after - size.now for size in (self.cpu, self.memory)])


def advice_for(history: TaskHistory, settings: NomadAdvice, with_max: bool, readings: int | None = None) -> TaskAdvice:
    """With `readings`, it goes by only that many from the period's start, for a back-test."""
    newest, cpu, memory = history.newest, history.cpu[:readings], history.memory
    memory = memory if readings is None else memory.first(readings)
    advice = TaskAdvice(history, Size(newest.cpu), Size(newest.memory), Size(newest.memory_max))
    if refusal := _refusal(history, cpu, memory, settings):
        advice.reasons += [refusal, *(["It was OOM-killed."] if memory.kills else [])]
        advice.at_risk = bool(memory.kills)
        return advice
    _size_memory(advice, memory, cpu, settings, history.gets_max(with_max))
    _size_cpu(advice, cpu, settings)
    if rule.span(cpu) < 7 * DAY:
        advice.reasons.append(f"Its history is {lasting(rule.span(cpu))} long, and may lack a weekly peak.")
    return advice


def _refusal(history: TaskHistory, cpu: Values, memory: MemoryHistory, settings: NomadAdvice) -> str:
    """Why the task gets no advice, or "" if it does."""
    if any(covers(pattern, history.task.job) for pattern in settings.pinned):
        return "Its sizes are pinned, by nomad.advice.pinned."
    if history.is_gone:
        return f"It seems to be gone: it last ran {lasting(history.idle_for)} before the period's end."
    if history.coverage < LEAST_COVERAGE:
        if any(run.blank for run in history.runs):
            return (
                f"Nomad measured it for only {int(history.coverage)}% of the time that it ran; it takes "
                f"{LEAST_COVERAGE}%. It has read 0 MHz and 0 bytes, which no process can."
            )
        return f"There is data for only {int(history.coverage)}% of the time that it ran; it takes {LEAST_COVERAGE}%."
    if rule.span(cpu) < settings.min_history:
        return f"Too little history: {lasting(rule.span(cpu))}, where it takes {lasting(settings.min_history)}."
    if not rule.is_enough(cpu, settings):
        return f"Too little history: it has run in fewer than {rule.LEAST_READINGS} spells of five minutes."
    if not (cpu > 0).any() and not (memory.use > 0).any():
        return "It has read 0 MHz throughout, and its memory use is not known, so Nomad may have failed to measure it."
    return ""


def _size_memory(advice: TaskAdvice, memory: MemoryHistory, cpu: Values, settings: NomadAdvice, with_max: bool) -> None:
    known, expected = (np.count_nonzero(~np.isnan(values)) for values in (memory.use, cpu))
    if not (memory.use > 0).any() or known * advice.history.coverage < LEAST_COVERAGE * expected:
        advice.reasons.append(
            "For too much of the time its memory use is not reported, or only with page cache counted in, so there is "
            "no advice on memory." + " It was OOM-killed." * bool(memory.kills)
        )
        advice.at_risk = bool(memory.kills)
        return
    found = memory_advice(memory, settings, with_max)
    advice.memory.advised, advice.reasons, advice.at_risk = found.reserved, found.reasons, found.at_risk
    if with_max:
        most = advice.memory_max
        most.advised, most.is_implied = found.limit, isnan(most.now) and found.limit == advice.memory.after
        # The limit stays if it would rise by under a tenth, and Nomad refuses a reservation above the limit.
        if advice.memory.after > most.after:
            advice.memory.advised = round(most.after)


def _size_cpu(advice: TaskAdvice, use: Values, settings: NomadAdvice) -> None:
    history, size, cores = advice.history, advice.cpu, _whole_cores(advice.history.newest)
    if cores and size.now % _ROUND_MHZ:
        advice.reasons.append(
            f"Its cores are pinned: it reserves exactly {cores} of its node's, at {size.now / cores:.0f} MHz each."
        )
        return
    usual = rule.recent_cpu(use, settings)
    size.advised = rule.cpu(usual, settings)
    reason = f"Lately its CPU has been within {shown(usual)} MHz for {settings.cpu_percentile:g}% of the time"
    if history.was_throttled:
        size.advised = round(np.fmax(size.advised, size.now))
        reason += ", but it was throttled, so it wanted more and is not advised down"
    elif usual > size.now:
        reason += ", which is more than it reserves"
    advice.reasons.append(f"{reason}.")
    advice.at_risk |= history.was_throttled or (usual > size.now and size.is_worthwhile)
    if cores and size.is_worthwhile:
        advice.reasons.append(f"Its reservation is the same as cores = {cores}; if it sets that, leave its CPU alone.")


def _whole_cores(run: TaskRun) -> int:
    """How many whole cores the run's reservation equals, or 0.

    No metric says that a task sets `cores`, but its reservation is then a multiple of one core's speed.
    """
    if isnan(cores := run.cpu / run.core):
        return 0
    return round(cores) if abs(run.cpu - round(cores) * run.core) <= round(cores) else 0
