"""What differs between Prometheus and Datadog when they are asked about the past."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np

from allocgauge.errors import RemoteError
from allocgauge.expr import Expr
from allocgauge.kit.history.archive import Period, Rollup
from allocgauge.kit.history.grid import Grid, Subject
from allocgauge.model.signals import Signal


class HistoryReader(ABC):
    """One pack's telemetry. Each period starts and ends on a multiple of the bucket, as both backends want."""

    scrape_seconds: int  # the usual time between two samples; it divides five minutes
    figure_seconds: int  # the step at which signals are read
    tick_seconds: int  # the time between two samples is a multiple of it
    finest_seconds: int  # the shortest bucket that it gives over an hour

    @abstractmethod
    def cautions(self) -> list[str]:
        """About the figures that were read."""

    @abstractmethod
    def samples(self, of: Expr, rollup: Rollup, by: tuple[str, ...], period: Period, bucket: int, step: int) -> Grid:
        """A formula is worked out every `step` seconds."""

    def scrapes(self, of: Expr, by: tuple[str, ...], period: Period) -> Grid:
        """The count of samples in each of the finest buckets, as one sender took them."""
        return self.samples(of, "count", by, period, self.finest_seconds, self.finest_seconds)

    @abstractmethod
    def figures(self, signal: Signal, by: tuple[str, ...], period: Period, bucket: int) -> Grid: ...


def grid_of(
    by: tuple[str, ...], series: Sequence[tuple[Subject, Any]], times: range, adding: bool = False, unit: int = 1
) -> Grid:
    """Each series has pairs of a time, in `unit` parts of a second, and a value. `times` are those of the columns.

    A subject has several series if a label that is no dimension has changed.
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
    return Grid.merged(by, (subject for subject, _ in series), values, np.add if adding else np.fmax)
