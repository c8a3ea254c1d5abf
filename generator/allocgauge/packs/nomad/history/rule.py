"""From use to a size. docs/explanation/sizing.md states the rule, and how it did on public traces."""

import math

import numpy as np

from allocgauge.kit.history.archive import DAY, FIVE_MINUTES
from allocgauge.kit.history.grid import Values, percentile
from allocgauge.packs.nomad.settings import NomadAdvice

HALF_LIFE = 3 * DAY
LEAST_READINGS = 6
LEAST_CPU = 30  # MHz
# Room grows with the square root of use, since small tasks vary more for their size than large ones.
# A memory limit that is lowered keeps far more room than one that is raised is given: only lowering can cause a kill.
CPU_ROOM, ROOM_WHEN_RAISED, ROOM_WHEN_LOWERED = 2.5, 10, 70
# Sizes are rounded up as people write them: below each amount, to a multiple of its step.
_MHZ_STEPS = {200: 10, 2000: 50, math.inf: 100}
_MIB_STEPS = {256: 16, 512: 32, 2048: 64, 4096: 128, math.inf: 256}


def span(use: Values) -> int:
    """Seconds from the first reading to the last."""
    known = np.flatnonzero(~np.isnan(use))
    return int(known[-1] - known[0] + 1) * FIVE_MINUTES if len(known) else 0


def is_enough(use: Values, settings: NomadAdvice) -> bool:
    least = min(LEAST_READINGS, max(1, settings.min_history // FIVE_MINUTES))
    return span(use) >= settings.min_history and bool(np.count_nonzero(~np.isnan(use)) >= least)


def recent_cpu(use: Values, settings: NomadAdvice) -> float:
    """A high percentile of CPU use, in which a reading counts half for every HALF_LIFE of its age."""
    ages = np.arange(len(use))[::-1] * FIVE_MINUTES
    return max(0, percentile(use, settings.cpu_percentile, weights=np.exp2(-ages / HALF_LIFE)))


def cpu(usual: float, settings: NomadAdvice) -> int:
    return max(LEAST_CPU, _rounded_up(usual + settings.headroom * CPU_ROOM * math.sqrt(usual), _MHZ_STEPS))


def memory(peak: float, room: float, settings: NomadAdvice) -> int:
    return round_mib(peak + settings.headroom * room * math.sqrt(peak))


def round_mib(amount: float) -> int:
    return _rounded_up(amount, _MIB_STEPS)


def _rounded_up(amount: float, steps: dict[float, int]) -> int:
    step = next(step for below, step in steps.items() if amount < below)
    return step * max(1, math.ceil(amount / step))
