"""Stretches of time, in Unix seconds, and the gaps between them."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

import numpy as np

from allocgauge.kit.history.grid import Truths

Stretch = tuple[float, float]

LONGEST_BRIDGED = 300  # a gap in the data that is longer is left out of every sum
_BRIDGED = LONGEST_BRIDGED + 1  # a scrape can be a little late


def is_bridged(gap: float | np.ndarray) -> np.ndarray:
    return np.less_equal(gap, _BRIDGED)


def joined(stretches: Iterable[Stretch], bridging: bool = True) -> list[Stretch]:
    """The stretches in order, as one wherever they touch, or with `bridging`, the gap between them is short."""
    result: list[Stretch] = []
    for since, until in sorted(stretches):
        if result and since - result[-1][1] <= (_BRIDGED if bridging else 0):
            result[-1] = result[-1][0], max(result[-1][1], until)
        else:
            result.append((since, until))
    return result


def gaps_between(stretches: Sequence[Stretch]) -> list[Stretch]:
    """The stretches must be in order, and must not overlap."""
    return [(until, since) for (_, until), (since, _) in pairwise(stretches)]


def length(stretches: Iterable[Stretch]) -> float:
    return sum(until - since for since, until in stretches)


def where_true(holds: Truths, start: int, step: int) -> Iterator[tuple[int, Stretch]]:
    """The stretches that true columns cover, each with its row."""
    rows, columns = np.nonzero(np.diff(holds, axis=1, prepend=False, append=False))
    edges = (start + step * columns).tolist()
    return zip(rows[::2].tolist(), zip(edges[::2], edges[1::2], strict=True), strict=True)
