"""What the scrapers saw of a target, and so how nearly an amount can be known."""

from dataclasses import dataclass

import numpy as np

from tests.support.simulation.steps import HOUR, MINUTE

BRIDGED = 5 * MINUTE


@dataclass(frozen=True)
class Hours:
    """A true amount times hours, and how much of that the timing of the scrapes leaves in doubt."""

    true: float = 0
    doubt: float = 0

    def __add__(self, other):
        return Hours(self.true + other.true, self.doubt + other.doubt)

    @property
    def tolerance(self):
        return 0.01 * self.true + self.doubt


class Sight:
    """When any of these loops got an answer."""

    def __init__(self, loops, period):
        self._loops, self._period = [loop for loop in loops if loop.answered.any()], period
        self.times = np.sort(np.concatenate([loop.times[loop.answered] for loop in self._loops]))
        self._holes = np.column_stack([self.times[:-1], self.times[1:]])
        self._long = self._holes[np.diff(self.times) > BRIDGED]
        self.gaps = _within(self._long, period)
        self.stretches = _within(np.array([self.times[0], *self._long.flat, self.times[-1]]).reshape(-1, 2), period)

    @property
    def is_clear(self):
        """No hole is near five minutes long, and no long one is near an edge of the period."""
        lengths = np.diff(self.times)
        near_an_edge = any(abs(at - edge) < 8 * MINUTE for at in self._long.flat for edge in self._period)
        return not near_an_edge and not ((lengths > 4 * MINUTE) & (lengths < 7 * MINUTE)).any()

    def interval(self, at):
        """That of the slowest loop that was running within a minute of then."""
        running = (loop for loop in self._loops if loop.times[0] - MINUTE <= at <= loop.times[-1] + MINUTE)
        return max((loop.interval for loop in running), default=MINUTE)

    def _hole(self, at):
        """The time between the answers before and after, if it is bridged."""
        before, after = self._holes[min(np.searchsorted(self.times[1:], at), len(self._holes) - 1)]
        return after - before if before < at < after <= before + BRIDGED else 0

    def doubt(self, at):
        """By how many seconds a reader may misplace that moment."""
        return max(self.interval(at), self._hole(at))

    def hours(self, amount):
        """Adds an amount up over the period, less the gaps.

        A scrape's worth is in doubt at each end of a task or a stretch, and for each spike. Any change during a bridged
        outage could have come at any moment of it. The other changes get no allowance, since their errors cancel.
        """
        true = doubt = 0
        times, before, after = amount.times[1:], amount.values[:-1], amount.values[1:]
        spikes = (np.diff(times, append=np.inf) < MINUTE) & (after > before)
        for start, end in self.stretches:
            true += amount.integral(start, end)
            doubt += sum(amount(at) * self.doubt(at) for at in (start, end) if amount(at))
            for index in np.flatnonzero((times > start - MINUTE) & (times < end + MINUTE) & (before != after)):
                at = times[index]
                if not before[index] or not after[index] or spikes[index] or self._hole(at) > 1.5 * self.interval(at):
                    doubt += abs(after[index] - before[index]) * self.doubt(at)
        return Hours(true / HOUR, float(doubt) / HOUR)


def _within(spans, period):
    return [(start, end) for start, end in np.clip(spans, *period).tolist() if start < end]
