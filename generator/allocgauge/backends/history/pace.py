"""How much time one query may cover, so that the server finishes it, and how soon the next may follow."""

import logging
import math
from collections.abc import Callable
from time import sleep
from typing import TypeVar

from allocgauge.backends.base import QueryFailed
from allocgauge.kit.history.archive import HOUR, Period
from allocgauge.remote.http import ATTEMPTS, RateLimited, TooSlow, back_off

MOST_POINTS = 400_000  # in one reply. Each point takes about 250 bytes while the reply is read
_NEARLY = 0.75  # after a period has proved too long, any that is at least this share of it is halved at once
_FIRST_PATIENCE = 500
_LONGEST_WAIT, _MOST_WAITS = HOUR, 10  # for a rate limit, before one call
# Servers say in these words that a query was too much for them.
_TOO_MUCH = ("samples", "limit", "exceed", "too many", "memory", "timeout", "timed out", "deadline")

_SeriesT = TypeVar("_SeriesT")

log = logging.getLogger(__name__)


class Pace:
    def __init__(self, longest: int) -> None:
        self.calls = self.expected = 0  # the calls made so far, and the most that the user was told to expect
        self._fitting: float = longest
        self._too_long = math.inf  # the shortest period that the server has given up on
        # The server may only have been busy, so `_too_long` is forgotten after `_patience` reads, which then doubles.
        self._reads_to_go, self._patience = 0, _FIRST_PATIENCE

    @property
    def longest(self) -> float:
        """The most seconds that a slice should cover."""
        return min(self._fitting, self._too_long / 2)

    def read(self, ask: Callable[[Period], list[_SeriesT]], period: Period, bucket: int) -> list[_SeriesT]:
        """The reply for the period. If the server cannot give it at once, each series comes in several pieces."""
        self._reads_to_go -= 1
        if self._reads_to_go == 0:
            self._too_long, self._patience = math.inf, 2 * self._patience
        if (buckets := period.seconds // bucket) < 2:
            return self._call(ask, period, ATTEMPTS)
        half = buckets // 2 * bucket
        if period.seconds < _NEARLY * self._too_long:
            try:
                return self._call(ask, period, 1)
            except (TooSlow, QueryFailed) as error:
                if isinstance(error, QueryFailed) and not any(word in str(error).lower() for word in _TOO_MUCH):
                    raise
                self._too_long, self._reads_to_go = period.seconds, self._patience
        halves = Period(period.start, period.start + half), Period(period.start + half, period.end)
        return [series for part in halves for series in self.read(ask, part, bucket)]

    def fit(self, series: int, period: Period, bucket: int) -> None:
        """Keeps later replies that have as many series, and the same bucket, under MOST_POINTS."""
        if series and period.seconds >= HOUR:
            self._fitting = min(self._fitting, MOST_POINTS * bucket / series)

    def _call(self, ask: Callable[[Period], list[_SeriesT]], period: Period, attempts: int) -> list[_SeriesT]:
        """Waits out a rate limit. A query that cannot be halved gets several `attempts`, as the server may be busy."""
        timeouts = waits = 0
        while True:
            try:
                found = ask(period)
            except TooSlow:
                if (timeouts := timeouts + 1) == attempts:
                    raise
                back_off(timeouts)
            except RateLimited as refusal:
                if refusal.wait > _LONGEST_WAIT or (waits := waits + 1) > _MOST_WAITS:
                    raise
                seconds, of_all = refusal.wait or 2**waits, f" of at most {self.expected}" if self.expected else ""
                log.warning("The rate limit is reached after %d%s calls; waiting %d s", self.calls, of_all, seconds)
                sleep(seconds)
            else:
                self.calls += 1
                return found
