"""The time that samples stand for. Sums over a period are made of this, and never of a count of samples."""

from dataclasses import dataclass, replace

import numpy as np

from allocgauge.backends.history.replies import Rows
from allocgauge.kit.history.archive import FIVE_MINUTES, Period
from allocgauge.kit.history.grid import Truths, Values
from allocgauge.kit.history.stretches import Stretch, is_bridged

LONGEST_SPACING = FIVE_MINUTES + 1  # samples that are further apart have a gap between them
MARGIN = 2 * FIVE_MINUTES + 10  # a sample that lies further from a period has no bearing on it


def spacings(rows: Rows, times: Values, count: int) -> Values:
    """The median time between the samples of each row, or NaN if no two are near. Samples are in order by row."""
    gaps = np.diff(times)
    near = (np.diff(rows) == 0) & (gaps > 0) & (gaps <= LONGEST_SPACING)
    rows, gaps = rows[1:][near], gaps[near]
    sizes = np.bincount(rows, minlength=count)
    in_order = np.append(gaps[np.lexsort((gaps, rows))], np.nan)
    return np.where(sizes > 0, in_order[np.cumsum(sizes) - sizes + sizes // 2], np.nan)


@dataclass(frozen=True)
class Spans:
    """Spans of time that each belong to a row. They are in order by row, and then by time."""

    rows: Rows
    since: Values
    until: Values

    @property
    def follows_in_row(self) -> Truths:
        return np.asarray(np.diff(self.rows, prepend=-1) == 0)

    def bridged(self) -> "Spans":
        """Each span starts where the one before it ends, unless a long gap lies between them."""
        before = np.roll(self.until, 1)
        return replace(self, since=np.where(self.follows_in_row & is_bridged(self.since - before), before, self.since))

    def within(self, period: Period) -> "Spans":
        return Spans(self.rows, self.since.clip(period.start, period.end), self.until.clip(period.start, period.end))

    def integral(self, values: Values | Truths | float, count: int, period: Period, bucket: int) -> Values:
        """For each of `count` rows and each bucket, the sum of each span's value times its seconds in that bucket."""
        inside = self.within(period)
        since, until = inside.since - period.start, inside.until - period.start
        columns = period.seconds // bucket
        first = (since // bucket).astype(int)
        sums = np.zeros(count * columns)
        # A span is short, so it reaches into only a few buckets.
        for further in range(int((np.ceil(until / bucket) - first).max(initial=0))):
            column = first + further
            seconds = (np.minimum(until, (column + 1) * bucket) - np.maximum(since, column * bucket)).clip(0)
            sums += np.bincount(self.rows * columns + column.clip(max=columns - 1), seconds * values, len(sums))
        return sums.reshape(count, columns)

    def stretches(self) -> list[tuple[int, Stretch]]:
        """Each run of spans that touch, with its row."""
        starts = ~self.follows_in_row | (self.since > np.roll(self.until, 1))
        rows, since, until = self.rows[starts], self.since[starts], self.until[np.roll(starts, -1)]
        runs = zip(rows.tolist(), since.tolist(), until.tolist(), strict=True)
        return [(row, (start, end)) for row, start, end in runs if end > start]
