"""When tasks and nodes lived, from the times of their samples.

Reading every sample would cost too much. So each series' hourly counts are set against its measured spacing, to find
the hours that are whole: it lived throughout, and no gap can be too long to bridge. Every other hour is read raw.
The spacing only picks which hours those are. It scales nothing.
"""

from collections.abc import Iterator, Sequence
from itertools import compress

import numpy as np

from allocgauge.backends.history.spans import MARGIN
from allocgauge.backends.prometheus.history.raw import RawReader, Readings
from allocgauge.backends.prometheus.history.series import Copy, ThingSeries, most_possible
from allocgauge.expr import Metric
from allocgauge.kit.history.archive import FINEST, HOUR, Period
from allocgauge.kit.history.grid import Grid, Subject, Truths, Values, anywhere, ratio
from allocgauge.kit.history.lifetimes import Lifetimes, Things
from allocgauge.kit.history.stretches import LONGEST_BRIDGED, Stretch, where_true

_SLACK = 60  # by how many seconds an hour's count times its spacing can be off, since scrapes are not quite punctual


def _is_whole(counts: Values, spacing: Values) -> Truths:
    """`counts` has three rows: each copy's samples in the hour before, in the hour itself, and in the hour after.

    The hour is whole if it lacks so few that, with those that either neighbour lacks, they make no long gap. If it
    lacks none, one such neighbour will do. That neighbour shows that the spacing is still right.
    """
    missing = HOUR - counts * spacing
    fits = (missing >= -spacing - _SLACK) & (missing <= LONGEST_BRIDGED - _SLACK)
    before, after = fits[1] & fits[::2] & (missing[1] + missing[::2] <= LONGEST_BRIDGED - _SLACK)
    return np.asarray(before & after | (before | after) & (missing[1] < spacing))


class ScrapedLifetimes:
    """One slice, in blocks: its hours, or if it is only part of an hour, the slice itself."""

    def __init__(self, series: ThingSeries, clock: Metric, things: Things, period: Period, unit: int) -> None:
        self._series, self._clock, self._things = series, clock, things
        self._period, self._unit = period, unit
        self._block = HOUR if unit == HOUR else period.seconds
        self._copies, self._counts = self._count(clock)
        self._keys = list(dict.fromkeys(copy.thing for copy in self._copies))
        self._raw = RawReader(series, things, self._keys)
        self._rows = self._raw.rows_of(self._copies)
        self._dying = {counter: self._has_samples(counter) for counter in things.dead_while if self._keys}
        self._is_whole = np.zeros(self._counts[:, 1:-1].shape, dtype=bool)  # for each copy and block
        self._is_raw = self._of_any_copy(self._is_whole)  # for each thing and block
        self._clock_means = np.full((*self._is_raw.shape, self._block // unit), np.nan)  # in the raw blocks
        self._deaths_by_block: dict[int, Values] = {}

    def lifetimes(self, bucket: int) -> Lifetimes:
        store, has_data = self._series.store, anywhere(self._counts > 0, axis=0)
        store.note_arrival(self._clock, self._period, has_data[1:-1])
        if self._unit == HOUR:
            store.refuse_if_downsampled(self._clock, self._period, ~(has_data[:-2] | has_data[1:-1]))
        count = len(self._keys)
        seconds = np.zeros((*self._is_raw.shape, self._block // bucket))
        has_reading, died = seconds > 0, np.zeros(count, dtype=bool)
        reported: list[list[Stretch]] = [[] for _ in self._keys]
        for block, raw in self._raw_blocks():
            during, rows = self._during(block), raw.spans.rows
            seconds[:, block] = raw.spans.integral(raw.is_alive, count, during, bucket)
            self._clock_means[:, block] = raw.means(count, during, self._unit)
            inside = (raw.times > during.start) & (raw.times <= during.end)
            # A dead task's gauges repeat its last reading, which no scrape may have had while it lived.
            is_news = inside & (raw.is_alive | np.roll(raw.is_alive, 1) & raw.spans.follows_in_row)
            has_reading[rows[is_news], block, np.ceil((raw.times[is_news] - during.start) / bucket).astype(int) - 1] = 1
            died[rows[inside & ~raw.is_alive]] = True
            for row, stretch in raw.spans.within(during).stretches():
                reported[row].append(stretch)
        # Sparse hours between dense ones lost their scrapes. Those that the period starts or ends with were thinned.
        is_at_an_end = self._period.start < store.period.start + HOUR or not self._series.spacing_of_scraper
        if is_at_an_end and (until := self._series.coarse_until.get(self._clock)):
            raise store.too_coarse(until)
        whole = self._of_any_copy(self._is_whole)
        seconds[whole], has_reading[whole] = bucket, True
        for row, stretch in where_true(whole, self._period.start, self._block):
            reported[row].append(stretch)
        counts = np.repeat(self._counts[:, 1:-1], self._block // self._unit, axis=1)
        named = Grid.merged(self._things.dims, (copy.names for copy in self._copies), counts, np.add)
        shape = count, self._period.seconds // bucket
        return Lifetimes(
            self._keys, seconds.reshape(shape), has_reading.reshape(shape), died, reported, named, self._mean
        )

    def _raw_blocks(self) -> Iterator[tuple[int, Readings]]:
        """Marks what is whole and what is raw, newest first. Each raw block shows the spacing for the one before."""
        copies, known = self._copies, self._series.spacing_of_copy[self._clock]
        coarse_until = self._series.coarse_until
        place_of, scrapers = {copy: place for place, copy in enumerate(copies)}, [copy.scraper for copy in copies]
        one_for_each_origin = [*{(copy.thing, copy.origin): copy for copy in copies}.values()]
        has_rivals = np.bincount(self._raw.rows_of(one_for_each_origin), minlength=len(self._keys)) > 1
        spacing = np.array([known.get(copy, np.nan) for copy in copies])
        # A copy that is new starts with its scraper's spacing, unless it must be read raw to be compared.
        for place in np.flatnonzero(np.isnan(spacing) & ~has_rivals[self._rows]).tolist():
            spacing[place] = self._series.spacing_of_scraper.get(copies[place].scraper, np.nan)
        for block in reversed(range(self._is_raw.shape[1])):
            before, within, after = counts = self._counts[:, block : block + 3].T
            whole = _is_whole(counts, spacing) & (self._unit == HOUR)
            # Copies from different targets are compared when they are read raw.
            is_raw = ~self._of_any_copy(whole) | has_rivals & self._of_any_copy((within > 0) & ~whole)
            for dying in self._dying.values():
                is_raw |= dying[:, block + 1]
            self._is_whole[:, block] = whole & ~is_raw[self._rows]
            # A first sample stands for some time before it, which can lie in the block before.
            self._is_raw[:, block] = is_raw & self._of_any_copy(within + after > 0)
            if whole.any():
                coarse_until.pop(self._clock, None)
            if self._is_raw[:, block].any():
                self._series.spacing_of_scraper.update(
                    compress(zip(scrapers, spacing.tolist(), strict=True), whole.tolist())
                )
                raw = self._raw.read(self._clock, self._is_raw[:, block], self._during(block), self._deaths(block))
                if raw.spacings:
                    coarse_until.pop(self._clock, None)
                elif self._unit == HOUR and not whole.any() and np.any(before * within * after):
                    coarse_until.setdefault(self._clock, self._during(block).end)
                for copy in raw.spacings.keys() & place_of.keys():
                    spacing[place_of[copy]] = raw.spacings[copy]
                yield block, raw
        self._series.spacing_of_copy[self._clock] = dict(zip(copies, spacing.tolist(), strict=True))

    def _mean(self, gauge: Metric, needed: Sequence[Subject] | None) -> Values:
        means = self._clock_means.copy() if gauge is self._clock else np.full_like(self._clock_means, np.nan)
        is_raw = self._is_raw & (gauge is not self._clock)
        if self._is_whole.any():
            hourly, is_doubtful = self._hourly_means(gauge, needed)
            means[:, :, 0] = np.where(self._is_raw, means[:, :, 0], hourly)
            is_raw |= is_doubtful
        if needed is not None:
            wanted = set(needed)
            is_raw[[key not in wanted for key in self._keys]] = False
        for block in np.flatnonzero(is_raw.any(axis=0)).tolist():
            during, which = self._during(block), is_raw[:, block]
            raw = self._raw.read(gauge, which, during, self._deaths(block))
            means[which, block] = raw.means(len(self._keys), during, self._unit)[which]
        means = means.reshape(len(self._keys), self._period.seconds // self._unit)
        if needed is None:
            self._series.store.note_arrival(gauge, self._period, anywhere(np.isfinite(means), axis=0))
        return means

    def _hourly_means(self, gauge: Metric, needed: Sequence[Subject] | None) -> tuple[Values, Truths]:
        """Each thing's mean in its whole hours, and the hours among those that must be read raw after all."""
        if gauge in self._things.steady:  # reading only the ends of each hour costs the server a third as much
            wider = Period(self._period.start - HOUR, self._period.end)
            copies, ends = self._series.rolled_up(gauge, "last", self._things, wider, HOUR, needed)
            found = np.where(np.isnan(ends[:, :-1]) | (ends[:, :-1] == ends[:, 1:]), ends[:, 1:], np.inf)
        else:
            copies, found = self._series.rolled_up(gauge, "avg", self._things, self._period, HOUR, needed)
        whole, rows = self._of_any_copy(self._is_whole), self._raw.rows_of(copies)
        place_of = {copy: place for place, copy in enumerate(self._copies)}
        places = np.array([place_of.get(copy, -1) for copy in copies], dtype=np.intp)[:, None]
        # A copy that the clock lacks, as when a label differs between the two metrics, goes by its thing.
        counts = np.where(places >= 0, self._counts[places[:, 0], 1:-1], HOUR // FINEST)
        is_used = np.where(places >= 0, self._is_whole[places[:, 0]], whole[rows]) & (rows >= 0)[:, None]
        # An hour whose samples add up to more than is possible may hold an impossible one.
        is_doubtful = (found < 0) | (found * counts.clip(1) > most_possible(gauge))
        is_sound = is_used & ~is_doubtful & ~np.isnan(found)
        sums, numbers, doubts = np.zeros((3, *whole.shape))
        for total, values in (sums, np.where(is_sound, found, 0)), (numbers, is_sound), (doubts, is_used & is_doubtful):
            np.add.at(total, rows, values.astype(float))
        return ratio(sums, numbers), doubts > 0

    def _during(self, block: int) -> Period:
        return Period(self._period.start + block * self._block, self._period.start + (block + 1) * self._block)

    def _count(self, metric: Metric) -> tuple[list[Copy], Values]:
        """Each copy's samples in the block before the slice, in each of its blocks, and in the block after it."""
        if self._unit == HOUR:
            copies, counts = self._series.rolled_up(metric, "count", self._things, self._period.padded(HOUR), HOUR)
            return copies, np.nan_to_num(counts)
        wider = Period(self._period.start - MARGIN, min(self._period.end + MARGIN, int(self._series.store.api.at)))
        copies, counts = self._series.rolled_up(metric, "count", self._things, wider, wider.seconds)
        return copies, np.repeat(counts, 3, axis=1)

    def _has_samples(self, counter: Metric) -> Truths:
        copies, counts = self._count(counter)
        return Grid.merged((), (copy.thing for copy in copies), counts, np.fmax).rows(self._keys) > 0

    def _of_any_copy(self, holds: Truths) -> Truths:
        result = np.zeros((len(self._keys), *holds.shape[1:]), dtype=bool)
        np.logical_or.at(result, self._rows, holds)
        return result

    def _deaths(self, block: int) -> Values:
        if block not in self._deaths_by_block:
            dying = {counter: anywhere(has[:, block : block + 3]) for counter, has in self._dying.items()}
            self._deaths_by_block[block] = self._raw.deaths(dying, self._during(block))
        return self._deaths_by_block[block]
