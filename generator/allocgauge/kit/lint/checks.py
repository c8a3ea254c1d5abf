"""A query that was found in a document, and what a pack declares can be wrong with it."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Literal

from allocgauge.kit.lint.shape import Filter, MetricSelector, Node
from allocgauge.kit.settings.names import MetricNames

Language = Literal["prometheus", "datadog"]
Settings = Mapping[str, str]  # config keys, in a pack's section for one backend, that match a query's names
_LONGEST_NAME = 300  # a pattern may take quadratic time


@dataclass(frozen=True, kw_only=True)
class Check:
    id: str
    summary: str
    consequence: str
    remedy: str
    fails: bool = True  # if not, it gives a notice, which leaves the exit status as it is


@dataclass(frozen=True, kw_only=True)
class Query:
    text: str
    line: int
    place: str
    language: Language
    tree: Node
    caption: str = ""  # what readers are told that it shows: its title and legend, or its alert's name
    unit: str = ""  # of its panel
    unit_is_certain: bool = False  # no override or transformation stands between the query and that unit
    beside: tuple[Node, ...] = ()  # all the queries of its panel
    drawn: bool = False  # a panel or widget shows it
    scales: bool = False  # an autoscaler acts on it
    in_unknown_document: bool = False  # it was found in a document of no known kind, and may be no query at all
    prefix: str = ""  # what stands before the tree in its text: a Datadog monitor's window

    def says(self, pattern: str) -> bool:
        """Whether the caption matches, with CamelCase and snake_case split into words, and variables left out."""
        words = re.sub(r"(?<=[a-z])(?=[A-Z])|[_:]|\{\{[^{}]*\}\}|\$\w+", " ", self.caption)
        return re.search(pattern, words, re.IGNORECASE) is not None


@dataclass(frozen=True)
class Gauge:
    """A metric, under any exporter's name for it.

    `pattern` matches the name in lower case, without dots and underscores: `cpuused` fits `cpu.used` and `CpuUsed`.
    """

    pattern: str
    resource: str
    unit: str
    role: str  # what it measures, such as "used" or "allocated"
    signals: tuple[str, ...]  # the ids of the signals that a query of it may be meant to show, the likeliest first
    term: str = ""  # its name in a `ParsedFigure.form`, if `role` is not specific enough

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
        """The gauges whose role or term is one of these."""
        return Gauges(tuple(gauge for gauge in self.members if gauge.role in roles or gauge.term in roles))


@dataclass(frozen=True, kw_only=True)
class Mistake(Check):
    find: Callable[[Query], Iterable[MetricSelector]]  # the series at fault, if any
    wrong: str  # an example that is flagged
    near_miss: str  # a similar example that is not
    caption: str = ""  # the title under which both examples are shown, where it matters
    unit: str = ""  # the unit of their panel, where it matters
    in_a_policy: bool = False  # both examples are a scaling policy's
    language: Language = "prometheus"
    # Returns the query's tree with the mistake at this series corrected, or None if it is unclear what the query meant.
    correct: Callable[[Query, MetricSelector], Node | None] = lambda query, series: None
    detail: Callable[[Query, MetricSelector], str] = lambda query, series: ""


@dataclass(frozen=True, kw_only=True)
class Intent:
    """What a faulty query selects, in the terms of `allocgauge query`, so that a signal can take its place."""

    signals: tuple[str, ...]  # the ids to suggest if no corrected query is offered
    settings: Settings
    filters: tuple[Filter, ...]  # the query's, but for those that the signal applies by itself
    dimensions: Mapping[str, str]  # from a label to its dimension
    members: tuple[str, ...] = ()  # the dimensions that identify one of the metric's series
    described_by: tuple[str, ...] = ()  # further dimensions of each such series, which a correction keeps
    partial: frozenset[str] = frozenset()  # labels that only some of the signal's series have, so no filter can be kept
    # Labels that have one value in the signal, so that grouping by them changes nothing.
    implied: frozenset[str] = frozenset()
    note: str = ""


@dataclass(frozen=True, kw_only=True)
class Knowledge:
    """All that lint knows of one pack."""

    mentions: str  # a pattern that a file, and a query, must match in lower case to be of interest
    metrics: str  # a pattern for the start of its metrics' names, which finds queries that no reader knows of
    # A pattern that finds its metrics in other tools' files, if `metrics` would find too much or too little.
    names: str = ""
    mistakes: tuple[Mistake, ...]
    intent: Callable[[Query, MetricSelector, Settings], Intent]  # the settings are those that `spelling` returned
    # Infers settings, such as the name of a label, from all the queries of one file.
    spelling: Callable[[Sequence[Query]], Settings] = lambda queries: {}
    # For a source with its own `names`: the settings of the standard exporter whose labels are most like them.
    closest_exporter: Callable[[MetricNames], Settings] = lambda names: {}
    hcl_suffixes: tuple[str, ...] = ()  # of the scheduler's own files, where they are HCL but do not end in `.hcl`
