"""Dashboards, apart from any vendor. Charts and tables always keep clusters apart."""

from collections.abc import Container, Iterator, Mapping
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import Literal

from allocgauge.expr import Formula, Match, Metric
from allocgauge.model.signals import Signal


@dataclass(frozen=True)
class Levels:
    """A figure turns orange past the warning, and red past the critical level."""

    warning: float | None = None
    critical: float | None = None
    below: bool = False


# For counts of things that should not happen at all.
FAULT, SYMPTOM = Levels(critical=0), Levels(warning=0)


class Role(Enum):
    """What a figure stands for. Each role has the same colour and kind of line on every chart."""

    USED = auto()
    RESERVED = auto()
    DEMANDED = auto()
    LIMIT = auto()
    USUAL = auto()  # the misleading figure, for comparison


@dataclass(frozen=True)
class Figure:
    """A signal as one panel shows it."""

    signal: Signal
    name: str  # short enough for a column's header
    levels: Levels | None = None  # by default, the thresholds of the signal's alert
    role: Role = Role.USED
    # Which value of the board's time range to show. A stat or a table shows it only for what still exists.
    at: Literal["latest", "highest", "lowest"] = "latest"
    in_promql: Formula | None = None  # in place of the signal's formula and `at`, where PromQL can say it more exactly
    means: str = ""  # the definition of `in_promql`, if it is not that of the signal
    words: Mapping[int, str] = field(default_factory=dict)  # for the values of a flag

    @property
    def counts_faults(self) -> bool:
        return self.levels in (FAULT, SYMPTOM)


def _as_figure(shown: Figure | Signal) -> Figure:
    return shown if isinstance(shown, Figure) else Figure(shown, shown.title)


@dataclass(frozen=True)
class Stat:
    title: str
    shows: Figure | Signal
    # Group by these dimensions first, then count the groups past the figure's level, or with none add up those above 0.
    each: tuple[str, ...] = ()
    zero_while: Signal | None = None  # for a figure that is absent when all is well: show 0 while this is above 0
    opens: str | None = None  # the key of the board that it links to
    empty: str = "No data"  # shown when there is no value
    gives_way: bool = False  # Grafana leaves it out of a row that has too many panels for their titles to fit

    @property
    def figures(self) -> tuple[Figure, ...]:
        return (_as_figure(self.shows),)


@dataclass(frozen=True)
class _Grouped:
    title: str
    shows: tuple[Figure | Signal, ...]
    by: tuple[str, ...] = ()
    where: tuple[Match, ...] = ()
    empty: str = "No telemetry for this choice and time."
    height: int = 6  # in a table's rows. The first screen has room for stats, and for two panels of 6 or three of 3

    @property
    def figures(self) -> tuple[Figure, ...]:
        return tuple(map(_as_figure, self.shows))


@dataclass(frozen=True)
class Lines:
    """A named subset of a chart's lines or a table's rows: the ones for which `signal` has a series."""

    name: str
    signal: Signal


@dataclass(frozen=True)
class Chart(_Grouped):
    """A time series of figures that share a unit. With `by`, it draws the lines with the highest peaks."""

    legend: str = ""  # with a `{dimension}` for each part of a line's name. By default, all of `by`
    unranked: Lines | None = None  # what it draws instead of the highest lines, if its query is too long to rank


@dataclass(frozen=True)
class Table(_Grouped):
    """The first figure orders the rows."""

    # List the top rows by each of the first `top_by` figures. With 0, list every row in which something is wrong.
    top_by: int = 1
    opens: tuple[str, ...] = ()  # the keys of the boards that a row links to
    unranked: Lines | None = None  # what it lists instead of the top rows, if a query is too long to rank

    @property
    def leading(self) -> tuple[Figure, ...]:
        return self.figures[: self.top_by or None]


@dataclass(frozen=True)
class Teams(Table):
    """Amounts, added up for the team that owns each value of `by`."""


@dataclass(frozen=True)
class Note:
    title: str
    markdown: str
    about: Signal | None = None  # the note is left out for a source that lacks this signal
    figures = ()


Panel = Stat | Chart | Table | Note
Rows = tuple[tuple[Panel, ...], ...]


@dataclass(frozen=True)
class BoardSection:
    title: str
    rows: Rows
    collapsed: bool = False
    costly: bool = False  # Grafana starts it collapsed, unless there are recording rules to make it cheap


@dataclass(frozen=True)
class Alias:
    """A second name for each value of `dim`, such as a node's host. It is the dimension `name` of the metric."""

    dim: str
    name: str
    metric: Metric  # always above 0


@dataclass(frozen=True)
class Board:
    key: str
    title: str
    description: str
    variables: tuple[str, ...]  # dimensions, the widest first; `cluster` is always added
    values_from: tuple[Metric, ...]  # a variable's values come from the first that the source has with its dimension
    rows: Rows  # the first screen
    sections: tuple[BoardSection, ...] = ()
    more_values_from: tuple[Metric, ...] = ()  # and also from each of these that has its dimension
    alias: Alias | None = None  # its tables show this beside the dimension, where the source has it

    @property
    def all_rows(self) -> Rows:
        return (*self.rows, *(row for section in self.sections for row in section.rows))

    @property
    def panels(self) -> Iterator[Panel]:
        return (panel for row in self.all_rows for panel in row)

    @property
    def signal_ids(self) -> set[str]:
        return {figure.signal.id for panel in self.panels for figure in panel.figures}


def without(panel: Panel, lacking: Container[str]) -> Panel | None:
    """The panel without the signals whose ids are in `lacking`, or None if nothing is left to show.

    A table needs at least one of the figures that pick its rows.
    """
    kept = tuple(figure for figure in panel.figures if figure.signal.id not in lacking)
    match panel:
        case Note(about=signal):
            return None if signal and signal.id in lacking else panel
        case Stat():
            return panel if kept else None
        case Table():
            leading = sum(figure in kept for figure in panel.leading)
            return replace(panel, shows=kept, top_by=min(panel.top_by, leading)) if leading else None
        case Chart():
            return replace(panel, shows=kept) if kept else None
