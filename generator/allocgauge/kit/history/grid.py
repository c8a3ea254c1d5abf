"""Readings over time, with a row for each subject. NaN is "no data", and never counts as 0."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Values = NDArray[np.float64]
Truths = NDArray[np.bool_]
Subject = tuple[str, ...]  # a value for each dimension; "" where the series lacks that dimension


@dataclass(frozen=True)
class Grid:
    dims: tuple[str, ...]
    subjects: Sequence[Subject]
    values: Values

    @classmethod
    def merged(cls, dims: tuple[str, ...], subjects: Iterable[Subject], values: Values, how: np.ufunc) -> "Grid":
        """Rows with the same subject become one, by `np.add` or `np.fmax`."""
        numbers: dict[Subject, int] = {}
        rows = np.array([numbers.setdefault(subject, len(numbers)) for subject in subjects], dtype=int)
        if len(numbers) == len(rows):
            return cls(dims, list(numbers), values)
        order = np.argsort(rows, kind="stable")
        firsts, values = np.searchsorted(rows[order], range(len(numbers))), values[order]
        largest = np.fmax.reduceat(values, firsts)
        if how is np.fmax:
            return cls(dims, list(numbers), largest)
        sums = how.reduceat(np.nan_to_num(values), firsts)
        return cls(dims, list(numbers), np.where(np.isnan(largest), np.nan, sums))

    def keys(self, dims: Iterable[str]) -> list[Subject]:
        """Each row's values for some of the dimensions."""
        places = [self.dims.index(dim) for dim in dims]
        return [tuple([subject[place] for place in places]) for subject in self.subjects]

    def by(self, dims: tuple[str, ...], how: np.ufunc) -> "Grid":
        return Grid.merged(dims, self.keys(dims), self.values, how)

    def rows(self, subjects: Iterable[Subject]) -> Values:
        """The rows of these subjects, in this order. A subject that the grid lacks gets a row of NaN."""
        numbers = {subject: number for number, subject in enumerate(self.subjects)}
        padded = np.vstack([self.values, np.full(self.values.shape[1], np.nan)])
        return padded[[numbers.get(subject, -1) for subject in subjects]]

    def or_else(self, other: "Grid") -> "Grid":
        """The rows of both grids. This one's cells hold wherever they have data."""
        subjects = list(dict.fromkeys((*self.subjects, *other.subjects)))
        own = self.rows(subjects)
        return Grid(self.dims, subjects, np.where(np.isnan(own), other.rows(subjects), own))


def mean_by(grid: Grid, dims: tuple[str, ...]) -> Grid:
    """The mean of the rows that agree in these dimensions, and have data."""
    sums = grid.by(dims, np.add)
    counts = Grid(grid.dims, grid.subjects, np.isfinite(grid.values) * 1.0).by(dims, np.add)
    return Grid(dims, sums.subjects, ratio(sums.values, counts.values))


def total(values: Values) -> Values:
    """Each row's sum, or NaN if it has no data."""
    return np.where(np.isnan(values).all(axis=-1), np.nan, np.nansum(values, axis=-1))


def largest(values: Values) -> Values:
    """Each row's largest value, or NaN if it has no data."""
    peaks: Values = np.fmax.reduce(values, axis=-1)
    return peaks


def latest(values: Values) -> Values:
    """Each row's last value, or NaN if it has no data."""
    return values[np.arange(len(values)), last_column(~np.isnan(values))]


def carried(values: Values) -> Values:
    """Each cell without data takes the last value before it in its row."""
    last = np.maximum.accumulate(np.where(np.isnan(values), 0, np.arange(values.shape[1])), axis=1)
    return np.take_along_axis(values, last, axis=1)


def ratio(part: Values, whole: Values) -> Values:
    """NaN where there is nothing to divide by."""
    return part / np.where(whole > 0, whole, np.nan)


def anywhere(holds: Truths, axis: int = 1) -> Truths:
    return np.asarray(holds.any(axis=axis))


def last_column(holds: Truths) -> NDArray[np.intp]:
    """For each row, the index of the last column that is true."""
    columns: NDArray[np.intp] = holds.shape[1] - 1 - holds[:, ::-1].argmax(axis=1)
    return columns


def percentile(values: Values, percent: float, weights: Values | None = None) -> float:
    """The lowest value that `percent` of the values do not exceed. At least one value must not be NaN."""
    known = ~np.isnan(values)
    weights = None if weights is None else weights[known]
    return float(np.percentile(values[known], percent, weights=weights, method="inverted_cdf"))
