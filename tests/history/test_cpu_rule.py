"""The rule for CPU of docs/explanation/sizing.md on plain numbers. Every expected figure is worked out by hand."""

import numpy as np
import pytest

from allocgauge.packs.nomad.history import rule
from tests.support.packs import DEFAULTS, changed

READINGS_A_DAY = 288
SETTINGS = DEFAULTS.nomad.advice


@pytest.mark.parametrize(("days_ago", "mhz"), [(12.8, 1700), (13, 450)])
def test_a_reading_counts_half_for_every_three_days_of_age(days_ago, mhz):
    """In a history of 30 days, use fell from 1,600 MHz to 400.

    What is older than d days has (2^(-d/3) - 2^-10) / (1 - 2^-10) of the weight: 5.1% at 12.8 days, and 4.9% at 13.
    """
    use = np.full(30 * READINGS_A_DAY, 1600.0)
    use[-round(days_ago * READINGS_A_DAY) :] = 400
    assert rule.cpu(rule.recent_cpu(use, SETTINGS), SETTINGS) == mhz


@pytest.mark.parametrize(
    ("use", "headroom", "mhz"),
    [
        (400, 1, 450),
        (401, 1, 500),  # 451.1, rounded up
        (100, 1, 130),
        (10_000, 1, 10_300),
        (400, 3, 550),
        (400, 0, 400),
        (0, 1, 30),
        (0, 10, 30),
        (-5, 1, 30),
    ],
)
def test_cpu_is_use_plus_two_and_a_half_square_roots(use, headroom, mhz):
    assert rule.cpu(rule.recent_cpu(np.array([use, np.nan]), SETTINGS), changed(SETTINGS, headroom=headroom)) == mhz
