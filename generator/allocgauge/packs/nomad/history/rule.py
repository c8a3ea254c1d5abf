"""From use to a size. docs/explanation/sizing.md states the rule, and how it did on public traces."""

import math

import numpy as np

from allocgauge.kit.history.archive import DAY, FIVE_MINUTES
from allocgauge.kit.history.grid import Values, percentile
from allocgauge.packs.nomad.settings import NomadAdvice

HALF_LIFE = 3 * DAY
# Room grows with the square root of use, since small tasks vary more for their size than large ones.
CPU_ROOM, MEMORY_ROOM = 2.5, 10
LEAST_CPU, LEAST_MEMORY = 30, 10  # the second is Nomad's own minimum
BUMP = 1.2  # of the limit at which a task was killed


def recent_cpu(use: Values, settings: NomadAdvice) -> float:
    ages = np.arange(len(use))[::-1] * FIVE_MINUTES
    return percentile(use, settings.cpu_percentile, weights=0.5 ** (ages / HALF_LIFE))


def cpu(use: Values, settings: NomadAdvice) -> int:
    usual = max(recent_cpu(use, settings), 0)
    return max(LEAST_CPU, 10 * math.ceil((usual + settings.headroom * CPU_ROOM * math.sqrt(usual)) / 10))


def memory(use: Values, settings: NomadAdvice) -> int:
    peak = float(np.nanmax(use))
    return max(LEAST_MEMORY, math.ceil(peak + settings.headroom * MEMORY_ROOM * math.sqrt(peak)))


def memory_with_max(use: Values, settings: NomadAdvice) -> tuple[int, int]:
    limit = math.ceil((1 + settings.headroom) * float(np.nanmax(use)))
    return max(LEAST_MEMORY, math.ceil(percentile(use, 95))), max(limit, memory(use, settings))
