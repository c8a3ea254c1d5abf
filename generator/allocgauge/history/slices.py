"""A period, cut into slices whose replies stay small. Each query is for the whole fleet."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

from allocgauge.backends.history.reader import HistoryReader
from allocgauge.expr import Expr, Metric
from allocgauge.kit.history.archive import FINEST, FIVE_MINUTES, HOUR, Period, Reads, Rollup, Steps
from allocgauge.kit.history.grid import Grid, Subject
from allocgauge.kit.history.lifetimes import Lifetimes, Things

_GROWTH = 4


class SlicedArchive:
    """A period in slices. Each slice is as long as the replies so far allow."""

    def __init__(self, reader: HistoryReader, period: Period, reads: Reads, advance: Callable[[int], None]) -> None:
        self.period, self._reader, self._reads, self._advance = period, reader, reads, advance
        self._first_plan = self._plan(period, HOUR)

    def slices(self) -> Iterator["TimeSlice"]:
        plan, planned_for = self._first_plan, self._longest
        while plan:
            yield (part := plan.pop(0))
            self._advance(part.period.seconds)
            if plan and self._longest != planned_for:
                rest = Period(self.period.start, part.period.start)
                plan, planned_for = self._plan(rest, min(plan[0].period.seconds, self._longest)), self._longest

    def slices_before(self) -> Iterator["TimeSlice"]:
        """They are made of whole hours, so the first overlaps the period by less than one."""
        earliest = (self.period.end - self._reads.look_back) // HOUR * HOUR
        end = math.ceil(self.period.start / HOUR) * HOUR
        while end > earliest and self._reads.look_back > self.period.seconds:
            yield TimeSlice(self._reader, Period(start := max(earliest, end - self._longest), end), HOUR)
            end = start

    @property
    def _longest(self) -> int:
        return max(1, int(self._reader.pace.longest) // HOUR) * HOUR

    def _plan(self, period: Period, first: int) -> list["TimeSlice"]:
        """The slices, newest first. They start short, since the size of the fleet is not known yet."""
        plan, length = [], max(HOUR, first)
        for part, unit in reversed([*_aligned(period, (HOUR, FIVE_MINUTES, FINEST))]):
            end = part.end
            while end > part.start:
                plan.append(TimeSlice(self._reader, Period(max(part.start, end - length), end), unit))
                end -= length
                if unit == HOUR:
                    length = min(length * _GROWTH, self._longest)
        earlier = sum(self._reads.per_slice_before for _ in self.slices_before())
        self._reader.expect(len(plan) * self._reads.per_slice + earlier)
        return plan


def _aligned(period: Period, units: tuple[int, ...]) -> Iterator[tuple[Period, int]]:
    """Parts of the period, in order, each made of whole units. The largest unit takes as much as it can."""
    if period.seconds <= 0:
        return iter(())
    unit, *smaller = units
    start, end = math.ceil(period.start / unit) * unit, period.end // unit * unit
    if start >= end:
        return _aligned(period, tuple(smaller))
    before, after = (_aligned(rest, tuple(smaller)) for rest in (Period(period.start, start), Period(end, period.end)))
    return chain(before, [(Period(start, end), unit)], after)


@dataclass(frozen=True)
class TimeSlice:
    _reader: HistoryReader
    period: Period
    _unit: int

    def bucket(self, wanted: int = HOUR) -> int:
        return min(wanted, self._unit)

    def lifetimes(self, clock: Metric, things: Things, bucket: int = HOUR) -> Lifetimes:
        return self._reader.lifetimes(clock, things, self.period, self.bucket(bucket), self._unit)

    def samples(
        self, of: Expr, rollup: Rollup, things: Things, bucket: int = HOUR, needed: Sequence[Subject] | None = None
    ) -> Grid:
        return self._reader.samples(of, rollup, things, self.period, self.bucket(bucket), needed)

    def steps(self, clock: Expr) -> Iterator[Steps]:
        return self._reader.steps(clock, self.period, self.bucket(FIVE_MINUTES))
