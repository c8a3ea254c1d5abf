"""The rules of docs/explanation/sizing.md on plain numbers. Every expected figure is worked out by hand."""

import numpy as np
import pytest

from allocgauge.packs.nomad.history import rule
from allocgauge.packs.yarn.history.shares import need, shares
from tests.support.packs import DEFAULTS, changed

READINGS_A_DAY = 288
SETTINGS = DEFAULTS.nomad.advice
PARTITION = np.array([50, 200])  # vcores, and GiB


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


def test_a_queue_needs_the_resource_that_it_wants_most_at_each_moment():
    vcores, gib = [30, 5, np.nan], [20, 80, 40]  # 60%, 10% and unknown; 10%, 40% and 20%
    assert [need(readings(vcores, gib), PARTITION, percent) for percent in (50, 100)] == pytest.approx([0.4, 0.6])


def test_demand_counts_only_up_to_the_size_of_the_partition():
    assert need(readings([5], [2000]), PARTITION, 95) == 1


def test_the_mean_is_the_floor_for_a_queue_that_is_seldom_busy():
    """It wants half of the partition for 4% of the time, so its 95th percentile is 0."""
    gib = [100] * 4 + [0] * 96 + [np.nan] * 20
    assert need(readings(np.multiply(gib, 0), gib), PARTITION, 95) == pytest.approx(0.02)


def test_a_queue_without_readings_has_no_known_need():
    assert np.isnan(need(readings([np.nan], [np.nan]), PARTITION, 95))


@pytest.mark.parametrize(
    ("needs", "expected"),
    [
        ([8, 4, 0], [63.3, 31.7, 5]),
        ([0.3], [100]),
        ([1, 1, 1], [33.4, 33.3, 33.3]),
        ([1, 2, 4], [14.3, 28.6, 57.1]),
        ([1004, 8996], [10, 90]),  # the spare tenth goes to the largest remainder
        ([949, 51, 0], [90, 5, 5]),  # 5.1% falls to 4.8% once the idle queue has its 5%
        ([1] + [0] * 9, [55] + [5] * 9),
        ([1] + [0] * 19, [52.5] + [2.5] * 19),  # half of an even share
    ],
)
def test_siblings_share_by_need_above_a_floor(needs, expected):
    assert shares(readings(*needs)).tolist() == expected
