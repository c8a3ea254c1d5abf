"""A query that was found in a document, and what a pack declares can be wrong with it."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal

from allocgauge.model.lint.shape import Filter, Node, Series

Language = Literal["prometheus", "datadog"]
Settings = Mapping[str, str]  # the keys of a pack's config for one backend that give the spelling found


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
    unit: str = ""
    beside: tuple[Node, ...] = ()  # the other queries of its panel
    scales: bool = False  # an autoscaler acts on it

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
    signal: str  # the figure that someone who reads it is most likely after

    def names(self, series: Series) -> bool:
        return _fits(self.pattern, series.name)


@cache
def _fits(pattern: str, name: str) -> bool:
    return re.fullmatch(pattern, re.sub("[._]", "", name.lower())) is not None


@dataclass(frozen=True)
class Gauges:
    members: tuple[Gauge, ...]

    def __or__(self, other: "Gauges") -> "Gauges":
        return Gauges(self.members + other.members)

    def of(self, node: Node) -> Gauge | None:
        if not isinstance(node, Series):
            return None
        return next((gauge for gauge in self.members if gauge.names(node)), None)

    def signal_for(self, series: Series) -> str:
        return next(gauge.signal for gauge in self.members if gauge.names(series))

    def among(self, nodes: Iterable[Node]) -> list[Series]:
        return [node for node in nodes if isinstance(node, Series) and self.of(node)]

    def playing(self, *roles: str) -> "Gauges":
        return Gauges(tuple(gauge for gauge in self.members if gauge.role in roles))


@dataclass(frozen=True, kw_only=True)
class Mistake(Check):
    find: Callable[[Query], Iterable[Series]]  # the series at fault, if any
    wrong: str
    near_miss: str
    caption: str = ""  # the title under which both examples are shown, where it matters
    # The corrected query is a signal's, unless a small edit of the user's own will do.
    edit: Callable[[Query, Series], str | None] = lambda query, series: None
    also_by: tuple[str, ...] = ()  # dimensions to add to the user's grouping


@dataclass(frozen=True, kw_only=True)
class Intent:
    """What a faulty query was after, and how to say that in the terms of `allocgauge query`."""

    signal: str
    settings: Settings
    filters: tuple[Filter, ...]
    dimensions: Mapping[str, str]  # by label
    partial: frozenset[str] = frozenset()  # labels that only some of the signal's series have
    implied: frozenset[str] = frozenset()  # labels that the signal sees to by itself
    note: str = ""


@dataclass(frozen=True, kw_only=True)
class Knowledge:
    """All that lint knows of one pack."""

    mentions: str  # a pattern that a file, and a query, must match in lower case to be of interest
    mistakes: tuple[Mistake, ...]
    intent: Callable[[Query, Series, Settings], Intent]  # also given the file's `spelling`
    spelling: Callable[[Sequence[Query]], Settings] = lambda queries: {}  # what a file's queries together give away
    # From a config with its own `names` to the settings of the exporter that is most like them.
    usual: Callable[[Any], Settings] = lambda config: {}
