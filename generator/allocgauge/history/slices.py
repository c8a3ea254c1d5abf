"""A period, cut into slices whose replies stay small. Each query is for the whole fleet."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from allocgauge.backends.base import QueryFailed
from allocgauge.backends.history import HistoryReader
from allocgauge.expr import Expr, Metric
from allocgauge.history.spacing import Spacings
from allocgauge.kit.history.archive import DAY, FIVE_MINUTES, HOUR, Period, Rollup
from allocgauge.kit.history.grid import Grid, Values
from allocgauge.model.signals import Signal

MOST_POINTS = 400_000  # in one reply. Each point takes about 250 bytes while the reply is read
MOST_SAMPLES = 25_000_000  # half of Prometheus's default limit
_GROWTH = 4


class SlicedArchive:
    """A period in slices. Each slice is as long as the sizes of the replies so far allow."""

    def __init__(self, backend: HistoryReader, period: Period, advance: Callable[[int], None]) -> None:
        self.backend, self.spacings, self._advance = backend, Spacings(backend), advance
        step = backend.scrape_seconds
        self.period = Period(period.start // step * step, period.end // step * step)
        self._longest: float = DAY  # over more, Datadog would widen buckets of five minutes

    def slices(self) -> Iterator["TimeSlice"]:
        length = HOUR
        for part, unit in reversed([*_aligned(self.period, (HOUR, FIVE_MINUTES, self.backend.scrape_seconds))]):
            end = part.end
            while end > part.start:
                period = Period(max(part.start, end - length), end)
                yield TimeSlice(self, period, unit)
                self._advance(period.seconds)
                end = period.start
                if unit == HOUR:
                    length = max(1, int(min(length * _GROWTH, self._longest)) // HOUR) * HOUR

    def read(self, ask: Callable[[Period], Grid], period: Period, bucket: int) -> Grid:
        try:
            grid = ask(period)
        except QueryFailed as error:
            if period.seconds == bucket or not any(word in str(error) for word in ("samples", "limit", "exceed")):
                raise
            middle = period.start + period.seconds // bucket // 2 * bucket
            self._longest = min(self._longest, middle - period.start)
            halves = [self.read(ask, Period(*ends), bucket) for ends in ((period.start, middle), (middle, period.end))]
            subjects = list(dict.fromkeys(subject for half in halves for subject in half.subjects))
            return Grid(halves[0].dims, subjects, np.hstack([half.rows(subjects) for half in halves]))
        if grid.subjects and period.seconds >= HOUR:
            per_series = min(MOST_POINTS * bucket, MOST_SAMPLES * self.spacings.shortest)
            self._longest = min(self._longest, per_series / len(grid.subjects))
        return grid


def _aligned(period: Period, units: tuple[int, ...]) -> Iterator[tuple[Period, int]]:
    """Parts of the period, in order, each made of whole units. The largest unit takes as much as it can."""
    if period.seconds <= 0:
        return
    unit, *smaller = units
    start, end = -(-period.start // unit) * unit, period.end // unit * unit
    if start >= end:
        yield from _aligned(period, tuple(smaller))
        return
    yield from _aligned(Period(period.start, start), tuple(smaller))
    yield Period(start, end), unit
    yield from _aligned(Period(end, period.end), tuple(smaller))


@dataclass(frozen=True)
class TimeSlice:
    _archive: SlicedArchive
    period: Period
    _unit: int

    def bucket(self, wanted: int = HOUR) -> int:
        return min(wanted, self._unit)

    def samples(self, of: Expr, rollup: Rollup, by: tuple[str, ...], bucket: int = HOUR) -> Grid:
        archive, bucket = self._archive, self.bucket(bucket)
        step = archive.spacings.shortest
        return archive.read(
            lambda part: archive.backend.samples(of, rollup, by, part, bucket, step), self.period, bucket
        )

    def spacing(self, metric: Metric, counts: Grid, target: tuple[str, ...]) -> Values:
        return self._archive.spacings.of(metric, counts, target, self.period)

    def figures(self, signal: Signal, by: tuple[str, ...]) -> Grid:
        backend = self._archive.backend
        bucket = self.bucket(backend.figure_seconds)
        return self._archive.read(lambda part: backend.figures(signal, by, part, bucket), self.period, bucket)
