"""YARN's rule of docs/explanation/sizing.md on plain numbers."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from allocgauge.packs.yarn.history.shares import shares


@pytest.mark.parametrize(
    ("now", "floors", "needs", "expected"),
    [
        ([20, 80], [20, 20], [30, 5], [30, 70]),  # only what is needed moves
        ([20, 80], [20, 70], [99, 5], [30, 70]),
        ([10, 10, 80], [10, 10, 50], [100, 20, 0], [30, 20, 50]),  # asking for everything takes nothing from the other
        ([20, 40, 40], [20, 35, 10], [40, 0, 0], [40, 35, 25]),
        ([100 / 3] * 3, [100 / 3, 100 / 3, 10], [50, 0, 0], [50, 33.34, 16.66]),  # 33.33% of 12 vcores would be 3
        ([20, 30, 50], [20, 40, 10], [30, 0, 0], [30, 40, 30]),  # a floor above today's share
        ([50, 50], [50, 60], [90, 0], [50, 50]),
    ],
)
def test_the_short_gain_what_the_others_can_spare(now, floors, needs, expected):
    assert shares(*np.array([now, floors, needs], dtype=float)).tolist() == expected


@given(st.lists(st.tuples(st.integers(1, 100), st.floats(0.1, 1), st.floats(0, 100)), min_size=1, max_size=40))
def test_siblings_add_up_to_100_between_their_floors_and_their_needs(queues):
    weights, kept, needs = np.array(queues, dtype=float).T
    now = 100 * weights / weights.sum()
    found = shares(now, now * kept, needs)
    assert found.sum() == pytest.approx(100, abs=1e-9)
    assert (found >= now * kept - 0.0002).all() and (found <= np.maximum(now + 0.01, needs + 0.0002)).all()
