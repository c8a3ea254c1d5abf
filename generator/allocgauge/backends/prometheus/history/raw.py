"""Raw samples of tasks and nodes, as spans of time. A sample stands for the time since the one before it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from allocgauge.backends.history.copies import LEAST_COMPARED, described, really_differ, two_clusters
from allocgauge.backends.history.replies import Rows
from allocgauge.backends.history.spans import MARGIN, Spans, spacings
from allocgauge.backends.prometheus.history.series import Copy, Samples, ThingSeries
from allocgauge.expr import Metric
from allocgauge.kit.history.archive import FIVE_MINUTES, Period
from allocgauge.kit.history.grid import Subject, Truths, Values, ratio
from allocgauge.kit.history.lifetimes import Things

_ROW = 100_000  # more seconds than one reading covers, so that a row and a time make one number to sort by


@dataclass(frozen=True)
class Readings:
    """The samples of all copies together, in order by thing and time."""

    spans: Spans
    times: Values
    values: Values
    is_alive: Truths
    spacings: Mapping[Copy, float]  # of the copies that had two samples near each other

    def means(self, count: int, period: Period, bucket: int) -> Values:
        """For each of `count` things and each bucket, the mean over the time alive."""
        sums = self.spans.integral(np.where(self.is_alive, self.values, 0), count, period, bucket)
        return ratio(sums, self.spans.integral(self.is_alive, count, period, bucket))


class RawReader:
    """Reads some of a slice's things, which are picked by a truth for each of `keys`."""

    def __init__(self, series: ThingSeries, things: Things, keys: Sequence[Subject]) -> None:
        self._series, self._things, self._keys = series, things, keys
        self._row_of = {key: row for row, key in enumerate(keys)}

    def rows_of(self, copies: Sequence[Copy]) -> Rows:
        """The row of each copy's thing, or -1."""
        return np.array([self._row_of.get(copy.thing, -1) for copy in copies], dtype=np.intp)

    def deaths(self, dying: Mapping[Metric, Truths], during: Period) -> Values:
        """Each scrape in which a thing was dead, as a number to sort by. `dying` has the things with each counter."""
        read, padded = self._series.raw_events, during.padded(MARGIN)
        found = (read(counter, self._things, padded, self._keys_of(which)) for counter, which in dying.items())
        moments = (_moments(self.rows_of(samples.copies)[samples.rows], samples.times, during) for samples in found)
        return np.sort(np.hstack([-np.inf, *moments]))

    def read(self, metric: Metric, which: Truths, during: Period, deaths: Values) -> Readings:
        samples = self._series.raw(metric, self._things, during.padded(MARGIN), self._keys_of(which))
        of_scraper = self._series.spacing_of_scraper
        self._refuse_two_clusters(metric, samples)
        found = spacings(samples.rows, samples.times, len(samples.copies)).tolist()
        measured = {copy: seconds for copy, seconds in zip(samples.copies, found, strict=True) if seconds > 0}
        of_scraper |= {copy.scraper: seconds for copy, seconds in measured.items()}
        # A lone sample stands for as long as the others from its scraper do.
        usual = np.median([*of_scraper.values()] or [0]) if len(measured) < len(found) else 0
        spacing = np.array([measured.get(copy) or of_scraper.get(copy.scraper, usual) for copy in samples.copies])

        rows = self.rows_of(samples.copies)[samples.rows]
        order = np.lexsort((samples.times, rows))
        rows, copies, times = rows[order], samples.rows[order], samples.times[order]
        moments = _moments(rows, times, during)
        since_dead = moments - deaths[np.searchsorted(deaths, moments, side="right") - 1]
        spans = _spans(rows, copies, times, spacing[copies], self._series.store.api.at)
        return Readings(spans, times, samples.values[order], since_dead > np.fmax(spacing[copies] - 1, 0.5), measured)

    def _keys_of(self, which: Truths) -> frozenset[Subject]:
        return frozenset(self._keys[row] for row in np.flatnonzero(which).tolist())

    def _refuse_two_clusters(self, metric: Metric, samples: Samples) -> None:
        places: dict[Subject, dict[object, int]] = defaultdict(dict)
        for place, copy in enumerate(samples.copies):
            places[copy.thing][copy.origin] = place
        bounds = np.searchsorted(samples.rows, range(len(samples.copies) + 1))
        for pair in (pair for of_thing in places.values() for pair in combinations(of_thing.values(), 2)):
            first, second = (slice(bounds[place], bounds[place + 1]) for place in pair)
            times, other_times = samples.times[first], samples.times[second]
            if min(len(times), len(other_times)) < LEAST_COMPARED:
                continue
            # Only the time in which both were scraped is compared: one may have taken over from the other.
            shared, other_shared = _is_between(times, other_times), _is_between(other_times, times)
            if (
                min(shared.sum(), other_shared.sum()) >= LEAST_COMPARED
                and np.ptp(times[shared]) >= FIVE_MINUTES
                and really_differ(samples.values[first][shared], samples.values[second][other_shared])
            ):
                copy, other = (samples.copies[place] for place in pair)
                origins = described(copy.origin - other.origin), described(other.origin - copy.origin)
                raise two_clusters(self._series.store.section, metric.name, copy.names, origins, times[shared][0])


def _moments(rows: Rows, times: Values, during: Period) -> Values:
    return rows * _ROW + (times - during.start)


def _is_between(times: Values, others: Values) -> Truths:
    """Whether each time lies between two of the others that have no long gap between them."""
    padded, after = np.hstack([-np.inf, others, np.inf]), np.searchsorted(others, times)
    return np.asarray(padded[after + 1] - padded[after] <= 2 * np.median(np.diff(others)) + 1)


def _spans(rows: Rows, copies: Rows, times: Values, spacing: Values, now: float) -> Spans:
    """The first sample of a life, or after a long gap, stands for the time since the scrape before was due.

    The last one also stands for the time until `now`, if no other was due by then.
    """
    since, is_last = times - spacing, np.diff(rows, append=-1) != 0
    # Where the next sample is another replica's, that replica's previous scrape may be the nearer one.
    of_next = np.roll(since, -1)
    since = np.where(~is_last & (np.roll(copies, -1) != copies) & (of_next < times), np.fmax(since, of_next), since)
    return Spans(rows, since, np.where(is_last & (times + spacing >= int(now)), now, times)).bridged()
