"""A query that was found in a document, and what a pack declares can be wrong with it."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal

from allocgauge.kit.lint.shape import Filter, MetricSelector, Node

Language = Literal["prometheus", "datadog"]
Settings = Mapping[str, str]  # the keys of a pack's config for one backend that give the spelling found
_LONGEST_NAME = 300  # a pattern may take quadratic time


@dataclass(frozen=True, kw_only=True)
class Check:
    id: str
    summary: str
    consequence: str
    remedy: str


@dataclass(frozen=True, kw_only=True)
class Query:
    text: str
    line: int
    place: str
    language: Language
    tree: Node
    caption: str = ""  # what a reader is told that it shows: its title and legend, or its alert's name
    unit: str = ""  # of its panel
    unit_is_certain: bool = False  # no override or transformation stands between the query and that unit
    beside: tuple[Node, ...] = ()  # the other queries of its panel
    drawn: bool = False  # a panel or widget shows it
    scales: bool = False  # an autoscaler acts on it
    in_unknown_document: bool = False  # it was found in a document of no known kind, and may be no query at all
    prefix: str = ""  # what stands before the tree in its text: a Datadog monitor's window

    def says(self, pattern: str) -> bool:
        words = re.sub(r"(?<=[a-z])(?=[A-Z])|[_:]|\{\{[^{}]*\}\}|\$\w+", " ", self.caption)
        return re.search(pattern, words, re.IGNORECASE) is not None


@dataclass(frozen=True)
class Gauge:
    """A metric under all its names: `pattern` matches them in lower case, with dots and underscores left out."""

    pattern: str
    resource: str
    unit: str
    role: str
    signals: tuple[str, ...]  # the figures that someone who reads it may be after, the likeliest first
    term: str = ""  # its name in the form of a figure, where its role says too little

    def names(self, series: MetricSelector) -> bool:
        return _fits(self.pattern, series.name)


@cache
def _fits(pattern: str, name: str) -> bool:
    return len(name) <= _LONGEST_NAME and re.fullmatch(pattern, re.sub("[._]", "", name.lower())) is not None


@dataclass(frozen=True)
class Gauges:
    members: tuple[Gauge, ...]

    def __or__(self, other: "Gauges") -> "Gauges":
        return Gauges(self.members + other.members)

    def of(self, node: Node) -> Gauge | None:
        if not isinstance(node, MetricSelector):
            return None
        return next((gauge for gauge in self.members if gauge.names(node)), None)

    def signals_for(self, series: MetricSelector) -> tuple[str, ...]:
        return next(gauge.signals for gauge in self.members if gauge.names(series))

    def among(self, nodes: Iterable[Node]) -> list[MetricSelector]:
        return [node for node in nodes if isinstance(node, MetricSelector) and self.of(node)]

    def playing(self, *roles: str) -> "Gauges":
        return Gauges(tuple(gauge for gauge in self.members if gauge.role in roles or gauge.term in roles))


@dataclass(frozen=True, kw_only=True)
class Mistake(Check):
    find: Callable[[Query], Iterable[MetricSelector]]  # the series at fault, if any
    wrong: str
    near_miss: str
    caption: str = ""  # the title under which both examples are shown, where it matters
    unit: str = ""  # and their panel's unit
    language: Language = "prometheus"
    # The query's tree without this mistake at this series, or None where it is unclear what the query meant.
    correct: Callable[[Query, MetricSelector], Node | None] = lambda query, series: None
    detail: Callable[[Query, MetricSelector], str] = lambda query, series: ""


@dataclass(frozen=True, kw_only=True)
class Intent:
    """How to say what a query selects in the terms of `allocgauge query`."""

    signals: tuple[str, ...]  # to name where no query is offered
    settings: Settings
    filters: tuple[Filter, ...]
    dimensions: Mapping[str, str]  # by label
    members: tuple[str, ...] = ()  # dimensions that tell one of its series from the next
    described_by: tuple[str, ...] = ()  # further dimensions that each of those has
    partial: frozenset[str] = frozenset()  # labels that only some of the signal's series have
    implied: frozenset[str] = frozenset()  # labels that the signal sees to by itself
    note: str = ""


@dataclass(frozen=True, kw_only=True)
class Knowledge:
    """All that lint knows of one pack."""

    mentions: str  # a pattern that a file, and a query, must match in lower case to be of interest
    metrics: str  # a pattern for its metrics' names, by which a query is noticed in a place that no reader knows
    mistakes: tuple[Mistake, ...]
    intent: Callable[[Query, MetricSelector, Settings], Intent]  # also given the file's `spelling`
    spelling: Callable[[Sequence[Query]], Settings] = lambda queries: {}  # what a file's queries together give away
    # From a config with its own `names` to the settings of the exporter that is most like them.
    usual: Callable[[Any], Settings] = lambda config: {}
