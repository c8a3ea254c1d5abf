"""A server's series as arrays."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from allocgauge.errors import RemoteError
from allocgauge.kit.history.grid import Values

Points = Any  # one series' pairs of a time and a value, as the server wrote them
Rows = NDArray[np.intp]
NOT_POINTS = "The server's reply holds something other than times and numbers."


def flattened(series: Sequence[Points]) -> tuple[Rows, Values, Values]:
    """For each point, the number of its series, its time and its value."""
    try:
        rows = np.repeat(np.arange(len(series)), [len(points) for points in series])
        times, values = np.fromiter(chain.from_iterable(chain.from_iterable(series)), float).reshape(len(rows), 2).T
    except (ValueError, TypeError):
        raise RemoteError(NOT_POINTS) from None
    return rows, times, values


def matrix(series: Sequence[Points], times: range, unit: int = 1) -> Values:
    """A row for each series, and a column for each of `times`. The server's times are in 1/`unit` of a second.

    A cell with no point is NaN. A point that is not a finite number becomes infinity, so that it can be told from none.
    """
    rows, at, values = flattened(series)
    columns = np.round((at / unit - times.start) / times.step).astype(int)
    kept = (columns >= 0) & (columns < len(times))
    result = np.full((len(series), len(times)), np.nan)
    result[rows[kept], columns[kept]] = np.where(np.isfinite(values), values, np.inf)[kept]
    return result


def finite(values: Values) -> Values:
    return np.where(np.isfinite(values), values, np.nan)
