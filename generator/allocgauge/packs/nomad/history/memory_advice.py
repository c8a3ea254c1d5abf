"""The memory that one task should have, or why there is no advice on it."""

from dataclasses import dataclass, field
from math import isnan

import numpy as np

from allocgauge.kit.history.grid import percentile
from allocgauge.kit.settings.advice import WORTHWHILE
from allocgauge.packs.nomad.history import rule, trends
from allocgauge.packs.nomad.history.look_back import DAYS_LOOKED_BACK
from allocgauge.packs.nomad.history.tasks import MemoryHistory
from allocgauge.packs.nomad.settings import NomadAdvice
from allocgauge.tables.text import shown

_DAYS_OF_GROWTH = 30
_NEAR_LIMIT, _FAR_PAST_LIMIT = 0.9, 2
_BUMP = 1.2  # after an OOM kill, the new limit is at least this many times the limit that failed


@dataclass
class MemoryAdvice:
    """Sizes are in MiB, and None where there is no advice. Without `memory_max`, the limit is the reservation."""

    reserved: int | None = None
    limit: int | None = None
    reasons: list[str] = field(default_factory=list)
    at_risk: bool = False


def may_be_lowered(history: MemoryHistory, settings: NomadAdvice, with_max: bool) -> bool:
    """Whether the advice or its back-test could lower the memory. Only then is earlier history worth reading."""
    if not (history.use > 0).any():
        return False
    usual = float(np.nanmedian(history.use))
    return (usual if with_max else rule.memory(usual, rule.ROOM_WHEN_LOWERED, settings)) < history.reserved


def memory_advice(history: MemoryHistory, settings: NomadAdvice, with_max: bool) -> MemoryAdvice:
    # A kill at a higher limit than today's came before someone lowered that limit on purpose.
    failed = sorted({kill.limit for kill in history.kills if kill.limit <= history.limit})
    advice = MemoryAdvice(at_risk=history.limit in failed or any(isnan(kill.limit) for kill in history.kills))
    if history.kills:
        limits = sorted({kill.limit for kill in history.kills if not isnan(kill.limit)})
        listed = " and ".join(f"{shown(limit)} MiB" for limit in limits)
        advice.reasons.append(f"It was OOM-killed at a limit of {listed}." if limits else "It was OOM-killed.")
    if doubt := _doubt_of_readings(history, settings):
        advice.reasons.append(f"{doubt}, so there is no advice on memory.")
        return advice

    peak = float(np.nanmax(history.present_use))
    subject = "Its memory"
    if history.higher_limits:
        subject = f"Since its limit was lowered from {shown(max(history.higher_limits))} MiB, its memory"
    advice.reasons.append(f"{subject} peaked at {shown(peak)} MiB, {shown(100 * peak / history.limit)}% of its limit.")
    advice.at_risk |= peak >= _NEAR_LIMIT * history.limit
    if sign := _sign_of_leak(history, failed):
        advice.reasons.append(
            f"{sign} That looks like a leak, which no size will cure, so there is no advice on memory."
        )
        return advice

    # Growth that went on past the lowering of a limit can be too young to show by itself.
    uses = history.present_use, *([history.use] if history.higher_limits else [])
    growth = _DAYS_OF_GROWTH * max(map(trends.daily_growth, uses))
    if growth < WORTHWHILE * peak:
        growth = 0
    else:
        advice.reasons.append(
            f"It grows by {shown(growth / _DAYS_OF_GROWTH)} MiB a day, so it needs {shown(growth)} MiB for "
            f"{_DAYS_OF_GROWTH} days more. If that is a leak, no size will cure it."
        )
    advice.limit = max(round(history.limit), _least_limit(history, peak + growth, failed, settings))
    advice.at_risk |= peak + growth >= history.limit
    was_killed = bool(history.kills) or history.was_killed_before
    if with_max:
        usual = rule.round_mib(percentile(history.present_use, 95) + growth + history.cache)
        advice.reserved = min(advice.limit, max(usual, round(history.reserved)) if was_killed else usual)
    else:
        if not was_killed and advice.limit <= history.limit:
            held = max(float(np.nanmax(history.use)), history.peak_before) + growth + history.cache
            advice.limit = min(advice.limit, rule.memory(held, rule.ROOM_WHEN_LOWERED, settings))
        advice.reserved = advice.limit
    advice.reasons += _what_holds_it_up(history, peak, with_max)
    return advice


def _doubt_of_readings(history: MemoryHistory, settings: NomadAdvice) -> str:
    """Why the readings do not show what the task needs, or ""."""
    use, limit = history.present_use, history.limit
    if not limit > 0:
        return "Its reservation of memory is not reported"
    if not rule.is_enough(use, settings) or not (use > 0).any():
        if history.higher_limits:
            return f"It has not run for long since its limit was lowered from {shown(max(history.higher_limits))} MiB"
        return "It has reported its memory use for too short a time"
    if (peak := np.nanmax(use)) > _FAR_PAST_LIMIT * limit and peak > _FAR_PAST_LIMIT * np.nanmedian(use):
        return f"Its memory has read {shown(peak)} MiB, far past its limit. That is false, or the limit is not enforced"
    filled = sorted(size for size, under in history.limits.items() if under.peak >= _NEAR_LIMIT * size)
    if limit in filled[1:] and not history.kills:
        return (
            f"Its memory filled a limit of {shown(filled[0])} MiB, and then one of {shown(limit)} MiB, with no kill. "
            "The reading may count page cache, which would fill any limit"
        )
    return ""


def _sign_of_leak(history: MemoryHistory, failed: list[float]) -> str:
    """Each run of a batch job climbs and ends, so for such a job only kills are a sign."""
    if len(failed) > 1:
        return "A higher limit did not end the kills."
    if not history.is_batch and (count := trends.climbs_and_falls(history.present_use)):
        return f"It climbed steadily and then fell at once, {'once' if count == 1 else f'{count} times'}."
    return ""


def _least_limit(history: MemoryHistory, needed: float, failed: list[float], settings: NomadAdvice) -> int:
    """What the limit must be raised to, or 0. The bump starts from the limit that failed, so it is made only once."""
    after_kill = rule.round_mib(_BUMP * failed[0]) if failed and _BUMP * failed[0] > history.limit else 0
    is_near = needed >= _NEAR_LIMIT * history.limit
    return max(after_kill, rule.memory(needed, rule.ROOM_WHEN_RAISED, settings) if is_near else 0)


def _what_holds_it_up(history: MemoryHistory, peak: float, with_max: bool) -> list[str]:
    """A sentence for each thing besides its peak that keeps the size from going lower."""
    reasons = []
    if history.kills or history.was_killed_before:
        kill = "a kill" if history.kills else f"an OOM kill in the last {DAYS_LOOKED_BACK} days"
        reasons.append(f"After {kill}, its memory is not advised down.")
    elif not with_max and (earlier := max(np.nanmax(history.use), history.peak_before)) > (1 + WORTHWHILE) * peak:
        reasons.append(f"Before that it peaked at {shown(earlier)} MiB, and no room for that is taken away.")
    if history.cache > WORTHWHILE * peak:
        reasons.append(f"It also holds {shown(history.cache)} MiB of page cache, and no room for that is taken away.")
    return reasons
