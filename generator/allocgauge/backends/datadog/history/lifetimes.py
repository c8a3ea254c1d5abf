"""When tasks and nodes lived, from the number of their samples in each bucket.

A bucket between two others counts in full, unless a gap is too long to bridge. So the measured spacing of the samples
only places a start, an end or a long gap within its bucket.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from allocgauge.backends.datadog.history.rollups import Rollups, by_thing
from allocgauge.backends.history.spans import Spans, spacings
from allocgauge.expr import Metric
from allocgauge.kit.history.archive import FINEST, FIVE_MINUTES, HOUR, Period
from allocgauge.kit.history.grid import Grid, Subject, Values, carried, last_column
from allocgauge.kit.history.lifetimes import Lifetimes, Things
from allocgauge.kit.history.stretches import Stretch

_MARGIN = 2 * FIVE_MINUTES
_LONGEST_FINE = 1800  # over more, the API widens buckets of 10 s
_FLUSH = 10  # the seconds between the Agent's flushes of DogStatsD


class CountedLifetimes:
    def __init__(self, rollups: Rollups) -> None:
        self._rollups = rollups
        self._spacing_of_target: dict[str, float] = {}

    def lifetimes(self, clock: Metric, things: Things, period: Period, bucket: int, unit: int) -> Lifetimes:
        fine, padded = min(unit, FIVE_MINUTES), period.padded(_MARGIN)
        named = self._rollups.of_things(clock, "count", things, padded, fine)
        named = replace(named, values=np.nan_to_num(named.values))
        spacing = Grid(named.dims, named.subjects, self._spacings(clock, things, named, padded)[:, None])
        counts = by_thing(named, things)
        spans = _spans(counts.values, by_thing(spacing, things).values[:, 0], padded.start, fine)
        seconds = spans.integral(1, len(counts.subjects), period, bucket)
        reported: list[list[Stretch]] = [[] for _ in counts.subjects]
        for row, stretch in spans.within(period).stretches():
            reported[row].append(stretch)

        def mean(gauge: Metric, needed: Sequence[Subject] | None) -> Values:
            """A short bucket can lie between two samples, and then has the value of the earlier."""
            early = 0 if unit == HOUR else _MARGIN
            found = self._rollups.of_things(gauge, "avg", things, Period(period.start - early, period.end), unit)
            means = by_thing(found, things).rows(counts.subjects)
            return carried(means)[:, early // unit :] if early else means

        inside = named.values[:, _MARGIN // fine : -_MARGIN // fine]
        named = replace(named, values=inside.reshape(len(inside), period.seconds // unit, unit // fine).sum(axis=2))
        # Nothing freezes over DogStatsD: a dead task just stops being sent.
        return Lifetimes(counts.subjects, seconds, seconds > 0, np.zeros(len(seconds), bool), reported, named, mean)

    def _spacings(self, clock: Metric, things: Things, counts: Grid, during: Period) -> Values:
        """The seconds between each row's samples. One call times all the targets that report in some half an hour."""
        known, targets = self._spacing_of_target, [target for (target,) in counts.keys([things.target])]
        if targets:
            row = counts.values[[next((row for row, target in enumerate(targets) if target not in known), 0)]]
            end = during.start + (int(last_column(row == row.max())[0]) + 1) * (during.seconds // row.size)
            fine = self._rollups.of_things(clock, "count", things, Period(end - _LONGEST_FINE, end), FINEST)
            rows, columns = np.nonzero(fine.values > 0)
            measured = spacings(rows, columns.astype(float) * FINEST, len(fine.subjects)).tolist()
            found = (pair for pair in zip(measured, fine.keys([things.target]), strict=True) if pair[0] > 0)
            known |= {target: seconds for seconds, (target,) in sorted(found, reverse=True)}
        usual = np.median([*known.values()] or [_FLUSH])
        return np.array([known.get(target, usual) for target in targets], dtype=float)


def _spans(counts: Values, spacing: Values, start: int, bucket: int) -> Spans:
    """The samples of a bucket that is not full are taken to lie towards its fuller neighbour."""
    rows, columns = np.nonzero(counts)
    padded, spacing = np.pad(counts, ((0, 0), (1, 1))), spacing[rows]
    seconds = np.minimum(counts[rows, columns] * spacing, np.maximum(bucket, spacing))
    lies_early = (padded[rows, columns] > padded[rows, columns + 2]) | (spacing > bucket)
    since: Values = start + columns.astype(float) * bucket + np.where(lies_early, 0, bucket - seconds)
    return Spans(rows, since, since + seconds).bridged()
