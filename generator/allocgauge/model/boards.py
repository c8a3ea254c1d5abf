"""Dashboards, apart from any vendor. Charts and tables always keep clusters apart, and show the top N."""

from collections.abc import Container
from dataclasses import dataclass, replace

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
    about: Signal | None = None  # a source that lacks it has no use for the note
    signals = ()


Panel = Stat | Chart | Table | Note


@dataclass(frozen=True)
class Board:
    key: str
    title: str
    description: str
    variables: tuple[str, ...]  # dimensions; `cluster` is always added
    values_from: tuple[Metric, ...]  # a variable lists the first of these that has its dimension and is in the source
    rows: tuple[tuple[Panel, ...], ...]

    def without(self, lacking: Container[str]) -> "Board":
        """As a source shows it that lacks the signals with these ids."""
        rows = (tuple(filter(None, (_without(panel, lacking) for panel in row))) for row in self.rows)
        return replace(self, rows=tuple(filter(None, rows)))


def _without(panel: Panel, lacking: Container[str]) -> Panel | None:
    match panel:
        case Note(about=signal) | Stat(signal=signal):
            return None if signal and signal.id in lacking else panel
        case Chart() | Table():
            signals = tuple(one for one in panel.signals if one.id not in lacking)
            return replace(panel, signals=signals) if signals else None
