"""Dashboards, apart from any vendor. Charts and tables always keep clusters apart, and show the top N."""

from dataclasses import dataclass

from allocgauge.expr import Match, Metric
from allocgauge.model.signals import Signal


@dataclass(frozen=True)
class Stat:
    title: str
    signal: Signal
    fault: bool = False  # anything but 0 is bad news

    @property
    def signals(self) -> tuple[Signal, ...]:
        return (self.signal,)


@dataclass(frozen=True)
class Chart:
    title: str
    signals: tuple[Signal, ...]  # of one unit
    by: tuple[str, ...] = ()
    where: tuple[Match, ...] = ()


@dataclass(frozen=True)
class Table:
    title: str
    signals: tuple[Signal, ...]  # the first one picks and orders the rows
    by: tuple[str, ...]
    where: tuple[Match, ...] = ()
    opens: str | None = None  # the key of the board that a row links to


@dataclass(frozen=True)
class Note:
    title: str
    markdown: str
    signals = ()


Panel = Stat | Chart | Table | Note


@dataclass(frozen=True)
class Board:
    key: str
    title: str
    description: str
    variables: tuple[str, ...]  # dimensions; `cluster` is always added
    values_from: tuple[Metric, ...]  # a variable offers the values in the first of these that has its dimension
    rows: tuple[tuple[Panel, ...], ...]
