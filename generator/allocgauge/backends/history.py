"""What differs between Prometheus and Datadog when they are asked about the past."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from allocgauge.errors import RemoteError
from allocgauge.expr import Expr
from allocgauge.kit.history.archive import Period, Rollup
from allocgauge.kit.history.grid import Grid
from allocgauge.model.signals import Signal

# What a series is about, by dimension, and its pairs of a time and a value as the server wrote them.
RawSeries = tuple[Mapping[str, str], Any]


class HistoryReader(ABC):
    """One pack's past telemetry. Each period starts and ends on a multiple of the bucket, as both backends want."""

    scrape_seconds: int  # the usual time between two samples; it divides five minutes
    figure_seconds: int  # the step at which signals are read
    tick_seconds: int  # the time between two samples is a multiple of it
    finest_seconds: int  # the shortest bucket that it gives over an hour
    lowercases_names = False

    @abstractmethod
    def cautions(self) -> list[str]:
        """A sentence for each reason why the figures that have been read may be off."""

    @abstractmethod
    def samples(self, of: Expr, rollup: Rollup, by: tuple[str, ...], period: Period, bucket: int, step: int) -> Grid:
        """The samples of a metric, rolled up in each bucket. A formula has none, so it is evaluated every `step` s."""

    def scrapes(self, of: Expr, by: tuple[str, ...], period: Period) -> Grid:
        """The count of samples in each of the finest buckets, from one replica if there are several."""
        return self.samples(of, "count", by, period, self.finest_seconds, self.finest_seconds)

    @abstractmethod
    def figures(self, signal: Signal, by: tuple[str, ...], period: Period, bucket: int) -> Grid: ...


def grid_of(
    by: tuple[str, ...], series: Sequence[RawSeries], times: range, adding: bool = False, unit: int = 1
) -> Grid:
    """The series as a grid with a column for each of `times`. The server's times are in 1/`unit` of a second.

    Series that differ only in a label that is no dimension become one row: their sum if `adding`, or else their peak.
    """
    values = np.full((len(series), len(times)), np.nan)
    for row, (_, points) in zip(values, series, strict=True):
        try:
            at, found = np.array(points, dtype=float).reshape(-1, 2).T
        except (ValueError, TypeError):
            raise RemoteError("The server's reply holds something other than times and numbers.") from None
        columns = np.round((at / unit - times.start) / times.step).astype(int)
        kept = (columns >= 0) & (columns < len(times)) & np.isfinite(found)
        row[columns[kept]] = found[kept]
    subjects = (tuple(subject.get(dim, "") for dim in by) for subject, _ in series)
    return Grid.merged(by, subjects, values, np.add if adding else np.fmax)
