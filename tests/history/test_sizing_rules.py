"""The rules of docs/explanation/sizing.md on plain numbers. Every expected figure is worked out by hand."""

import numpy as np
import pytest

from allocgauge.packs.nomad.history import rule
from tests.support.packs import DEFAULTS, changed

READINGS_A_DAY = 288
SETTINGS = DEFAULTS.nomad.advice


def readings(*values):
    return np.array(values, dtype=float)


@pytest.mark.parametrize(("days_ago", "mhz"), [(12.8, 1700), (13, 450)])
def test_a_reading_counts_half_for_every_three_days_of_age(days_ago, mhz):
    """In a history of 30 days, use fell from 1,600 MHz to 400.

    What is older than d days has (2^(-d/3) - 2^-10) / (1 - 2^-10) of the weight: 5.1% at 12.8 days, and 4.9% at 13.
    """
    use = np.full(30 * READINGS_A_DAY, 1600.0)
    use[-round(days_ago * READINGS_A_DAY) :] = 400
    assert rule.cpu(use, SETTINGS) == mhz


@pytest.mark.parametrize(
    ("use", "headroom", "mhz"),
    [
        (400, 1, 450),
        (401, 1, 460),  # 451.1, rounded up
        (10_000, 1, 10_250),
        (400, 3, 550),
        (400, 0, 400),
        (0, 1, 30),
        (0, 10, 30),
        (-5, 1, 30),
    ],
)
def test_cpu_is_use_plus_two_and_a_half_square_roots(use, headroom, mhz):
    assert rule.cpu(readings(use, np.nan), changed(SETTINGS, headroom=headroom)) == mhz


@pytest.mark.parametrize(
    ("peak", "headroom", "mib"), [(400, 1, 600), (401, 1, 602), (400, 3, 1000), (400, 0, 400), (0.25, 1, 10)]
)
def test_memory_is_the_peak_plus_ten_square_roots(peak, headroom, mib):
    assert rule.memory(readings(0, peak, np.nan), changed(SETTINGS, headroom=headroom)) == mib


@pytest.mark.parametrize(
    ("use", "headroom", "sizes"),
    [
        (range(4, 401, 4), 1, (380, 800)),  # the 95th of 100 readings, and twice the peak
        ([400], 3, (400, 1600)),
        ([4], 1, (10, 24)),  # Nomad's minimum, and 4 + 10 √4, which is more than twice the peak
    ],
)
def test_with_memory_max_the_reservation_is_the_95th_percentile(use, headroom, sizes):
    assert rule.memory_with_max(readings(*use), changed(SETTINGS, headroom=headroom)) == sizes
