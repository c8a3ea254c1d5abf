"""Amounts that change in steps, and the series that publish them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

MINUTE, HOUR = 60, 3600
MIB, GIB = 2**20, 2**30


class Steps:
    """Each value holds from its time until the next. Before the first time, the amount is 0."""

    def __init__(self, changes=()):
        self.times, self.values = np.array([(-HOUR, 0), *sorted(dict(changes).items())], dtype=float).T

    @classmethod
    def constant(cls, value, start, end):
        return cls({start: value, end: 0})

    @classmethod
    def drawn(cls, draw, lasting, start, end):
        """Values from `draw()`, each for `lasting()` seconds."""
        changes = {end: 0}
        while start < end:
            changes[start] = draw()
            start += lasting()
        return cls(changes)

    def __call__(self, at):
        return self.values[np.searchsorted(self.times, at, side="right") - 1]

    def __add__(self, other):
        times = np.union1d(self.times, other.times)[1:]
        return Steps(zip(times, self(times) + other(times), strict=True))

    def __mul__(self, factor):
        return Steps(zip(self.times[1:], self.values[1:] * factor, strict=True))

    def integral(self, start, end):
        return float(self.values @ np.diff(np.clip([*self.times, end], start, end)))

    def stretches(self):
        """(start, end) of each time for which the amount is not 0."""
        return self.times[1:][np.diff(self.values > 0)].reshape(-1, 2)


def total(amounts):
    return sum(amounts, Steps())


@dataclass(eq=False)
class Series:
    """It is published from `start` until `end`, and then for `frozen` seconds more with its last reading."""

    name: str
    labels: dict
    start: float
    end: float
    value: Callable
    frozen: int = 0

    def readings(self, times):
        return self.value(np.minimum(times, self.end - 0.001))


class Target(NamedTuple):
    job: str
    instance: str
    start: float
    end: float
    series: list
