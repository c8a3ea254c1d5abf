"""From use to a size. docs/explanation/sizing.md states the rule, and how it did on public traces."""

import math

import numpy as np

from allocgauge.kit.history.archive import DAY, FIVE_MINUTES
from allocgauge.kit.history.grid import Values, percentile
from allocgauge.packs.nomad.settings import NomadAdvice

HALF_LIFE = 3 * DAY
# Room grows with the square root of use, since small tasks vary more for their size than large ones.
CPU_ROOM, MEMORY_ROOM = 2.5, 10
LEAST_CPU, LEAST_MEMORY = 30, 10  # MHz and MiB; 10 MiB is Nomad's own minimum
BUMP = 1.2  # after an OOM kill, the new limit is at least this many times the limit that failed


def recent_cpu(use: Values, settings: NomadAdvice) -> float:
    """A high percentile of CPU use, in which a reading counts half for every HALF_LIFE of its age."""
    ages = np.arange(len(use))[::-1] * FIVE_MINUTES
    return percentile(use, settings.cpu_percentile, weights=0.5 ** (ages / HALF_LIFE))


def cpu(use: Values, settings: NomadAdvice) -> int:
    usual = max(recent_cpu(use, settings), 0)
    return max(LEAST_CPU, 10 * math.ceil((usual + settings.headroom * CPU_ROOM * math.sqrt(usual)) / 10))


def memory(use: Values, settings: NomadAdvice) -> int:
    peak = float(np.nanmax(use))
    return max(LEAST_MEMORY, math.ceil(peak + settings.headroom * MEMORY_ROOM * math.sqrt(peak)))


def memory_with_max(use: Values, settings: NomadAdvice) -> tuple[int, int]:
    """The sizes for `memory` and `memory_max`."""
    limit = math.ceil((1 + settings.headroom) * float(np.nanmax(use)))
    return max(LEAST_MEMORY, math.ceil(percentile(use, 95))), max(limit, memory(use, settings))
