"""Signals at even steps. A subject that several targets or replicas show has a row for each, and then becomes one."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from allocgauge.backends.history.copies import really_differ, two_clusters
from allocgauge.kit.history.archive import Period
from allocgauge.kit.history.grid import Grid, Truths, Values, carried, mean_by
from allocgauge.kit.history.stretches import LONGEST_BRIDGED, is_bridged
from allocgauge.model.signals import Signal

COPY = ("origin", "replica")  # the last dimensions of a grid of copies


class EvenSteps(ABC):
    """`padded` reaches far enough beyond the period to hold both ends of any gap that is bridged."""

    def __init__(self, period: Period, step: int, now: float, section: str, compared: int) -> None:
        """Two targets are compared over `compared` steps at a time. `section` is the config's, for a message."""
        self.period, self.step, self._section, self._compared = period, step, section, compared
        margin = LONGEST_BRIDGED + step
        self.padded = Period(period.start - margin, max(period.end, min(period.end + margin, int(now) // step * step)))
        self.inside = slice(margin // step, (margin + period.seconds) // step)
        self._read: dict[tuple[Signal, tuple[str, ...]], tuple[Grid, Truths]] = {}

    @abstractmethod
    def copies(self, signal: Signal, by: tuple[str, ...]) -> tuple[Grid, Truths]:
        """The signal over `padded`, by (*by, *COPY), and for each cell whether its target is known to have data."""

    def figures(self, signal: Signal, by: tuple[str, ...], absent_is_zero: bool = False) -> Grid:
        copies, scraped = self._checked(signal, by)
        if absent_is_zero:
            copies = replace(copies, values=np.where(scraped, np.nan_to_num(copies.values), copies.values))
        merged = mean_by(copies, by)
        return replace(merged, values=_bridged(merged.values, self.step)[:, self.inside])

    def highest(self, signals: Sequence[Signal], by: tuple[str, ...]) -> Grid:
        first, *others = (self._checked(signal, by)[0] for signal in signals)
        values = sum((other.rows(first.subjects) for other in others), first.values)
        return replace(first, values=values[:, self.inside]).by(by, np.fmax)

    def _checked(self, signal: Signal, by: tuple[str, ...]) -> tuple[Grid, Truths]:
        if (signal, by) not in self._read:
            grid, _ = self._read[signal, by] = self.copies(signal, by)
            self._refuse_two_clusters(signal, grid.by((*by, "origin"), np.fmax))
        return self._read[signal, by]

    def _refuse_two_clusters(self, signal: Signal, grid: Grid) -> None:
        origins: dict[tuple[str, ...], dict[str, Values]] = defaultdict(dict)
        for (*names, origin), values in zip(grid.subjects, grid.values, strict=True):
            origins[tuple(names)][origin] = values
        for subject, shown in origins.items():
            for (origin, values), (other, other_values) in combinations(shown.items(), 2):
                shared = np.flatnonzero(np.isfinite(values + other_values))
                blocks = shared[: len(shared) // self._compared * self._compared].reshape(-1, self._compared)
                if (differ := really_differ(values[blocks], other_values[blocks])).any():
                    at = self.padded.start + self.step * int(blocks[differ.argmax(), 0])
                    raise two_clusters(self._section, signal.title, subject, (origin, other), at)


def _bridged(values: Values, step: int) -> Values:
    """The last value before a short gap is repeated through it."""
    known, columns = ~np.isnan(values), np.arange(values.shape[1], dtype=float)
    before = np.maximum.accumulate(np.where(known, columns, -np.inf), axis=1)
    after = np.minimum.accumulate(np.where(known, columns, np.inf)[:, ::-1], axis=1)[:, ::-1]
    return np.where(is_bridged((after - before - 1) * step), carried(values), np.nan)
