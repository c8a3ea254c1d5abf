"""YARN's rule of docs/explanation/sizing.md on plain numbers. Every expected figure is worked out by hand."""

import numpy as np
import pytest

from allocgauge.packs.yarn.history.shares import need, shares

PARTITION = np.array([50, 200])  # vcores, and GiB


def readings(*values):
    return np.array(values, dtype=float)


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
