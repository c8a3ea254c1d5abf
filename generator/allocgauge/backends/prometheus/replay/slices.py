"""One query at every evaluation of a period, in slices that suit both the server and our memory."""

import math
import re
from collections.abc import Callable, Iterator
from time import monotonic
from typing import NamedTuple, TypeVar

import numpy as np

from allocgauge.backends.base import QueryFailed
from allocgauge.backends.history.pace import MOST_POINTS, Pace
from allocgauge.backends.history.replies import flattened
from allocgauge.backends.prometheus.api import PrometheusApi
from allocgauge.kit.history.archive import DAY, HOUR, Period
from allocgauge.kit.history.grid import Values
from allocgauge.kit.history.stretches import Stretch
from allocgauge.model.discovery import Labels

_MOST_STEPS = 10_000  # Prometheus refuses a range query of more than 11,000
_QUICK_SECONDS = 3  # a slice grows while the server answers within this time
_GROWTH = 3
# VictoriaMetrics would move the steps to suit its cache.
_OPTIONS = {"nocache": "1"}

Advance = Callable[[float], None]  # it is told the share of a query that is done
_FoundT = TypeVar("_FoundT")


class Evaluated(NamedTuple):
    """One series in one slice. The slice's first evaluation is at its start, and its last is a step before its end."""

    labels: Labels
    times: Values
    values: Values
    part: Period


def evaluate(
    api: PrometheusApi,
    query: str,
    period: Period,
    step: int,
    digest: Callable[[Evaluated], Iterator[_FoundT]],
    advance: Advance,
) -> Iterator[_FoundT]:
    """What `digest` makes of each series in each slice. The period starts and ends on a multiple of the step."""

    def ask(part: Period) -> list[_FoundT]:
        steps = part.seconds // step
        # `topk` bounds the reply, however many series appear at once. A reply that reaches the bound may lack some.
        most = MOST_POINTS // steps
        found = api.points(f"topk({most}, {query})", part.start, part.end - step, step if steps > 1 else 1, _OPTIONS)
        series = [Evaluated(labels, *flattened([points])[1:], part) for labels, points in found]
        if len(series) >= most and np.unique(np.hstack([s.times for s in series]), return_counts=True)[1].max() >= most:
            raise QueryFailed(f"too many series are past the threshold at once: {most:,} or more")
        return [item for evaluated in series for item in digest(evaluated)]

    # Each slice reads the query's look-back again, so one that looks back a day starts with slices of a day.
    pace, start, length = Pace(_MOST_STEPS * step), period.start, DAY if re.search(r"\[\d+[dw]", query) else 2 * HOUR
    while start < period.end:
        length = max(1, int(min(length, pace.longest)) // step) * step
        part, asked_at = Period(start, min(start + length, period.end)), monotonic()
        yield from pace.read(ask, part, step)
        advance((part.end - period.start) / period.seconds)
        start, length = part.end, length * (_GROWTH if monotonic() - asked_at < _QUICK_SECONDS else 1)


def runs(times: Values, step: int) -> list[Stretch]:
    """Each run of evaluations with none missing, from its first to the first that is missing."""
    starts, ends = np.diff(times, prepend=-np.inf) > step, np.diff(times, append=np.inf) > step
    return list(zip(times[starts].tolist(), (times[ends] + step).tolist(), strict=True))


def aligned(start: float, end: float, step: int) -> Period:
    """The evaluations from `start` to `end`, both included. Each is at a multiple of the step, as in a subquery."""
    return Period(math.ceil(start / step) * step, int(end // step + 1) * step)
