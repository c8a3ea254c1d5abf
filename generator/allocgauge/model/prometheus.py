"""How one exporter, as one Prometheus scrapes it, spells a pack's metrics and dimensions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from allocgauge.expr import Expr, Fact, Given, Metric, Named, Trait, Unit, walk
from allocgauge.model.signals import Unavailable


class Matcher(NamedTuple):
    label: str
    op: str  # one of = != =~ !~
    value: str


@dataclass(frozen=True)
class Series:
    name: str
    matchers: tuple[Matcher, ...] = ()
    pattern: bool = False  # `name` is a regular expression
    steps: tuple[str, ...] = ()  # if it splits a `Dotted` path over other labels: those, which are copied to its parts
    besides: "Series | None" = None  # another name or selector, under which the rest of the metric's series arrive

    @property
    def forms(self) -> tuple["Series", ...]:
        return (self, *self.besides.forms) if self.besides else (self,)


@dataclass(frozen=True)
class Label:
    name: str
    for_empty: str = ""  # the value that stands for the empty one


@dataclass(frozen=True)
class Folded:
    """The label `name`, unless a series has the label `parent`: children are then counted under their parent.

    A child's name is its parent's, followed by `suffix`.
    """

    name: str
    parent: str
    suffix: str  # a regular expression
    apart_by: str  # a dimension in which no two children agree


@dataclass(frozen=True)
class Dotted:
    """A dotted path that the exporter splits over several labels."""

    name: str
    parts: tuple[str, ...]


@dataclass(frozen=True)
class Extracted:
    """A value inside another label."""

    name: str
    source: str
    pattern: str
    replacement: str = "$1"


@dataclass(frozen=True)
class Host(Extracted):
    """The host in an address, without its domain or port: `node1` for `node1.example.com:8042`. An IP stays whole."""

    pattern: str = r"([0-9]+(?:[.][0-9]+){3}|\[.+\]|[^.:]+)(?:[.:].*)?"


Spelling = Label | Folded | Dotted | Extracted


def carriers(spelling: Spelling) -> tuple[str, ...]:
    """The labels of the raw series that hold the dimension's value."""
    match spelling:
        case Label(name):
            return (name,)
        case Folded(name, parent):
            return name, parent
        case Dotted(_, parts):
            return parts
        case Extracted(_, source):
            return (source,)


class Claim(NamedTuple):
    """In each cluster for which `seen` has data, a source gives these facts in place of those that give way to it."""

    seen: Expr
    facts: frozenset[Fact]


@dataclass(frozen=True)
class PrometheusSource:
    names: Mapping[Metric, Series | None]  # None: what the metric reports cannot happen here, so guards on it fall away
    labels: Mapping[str, Spelling]  # by dimension; the config supplies `cluster`
    given: Mapping[Given, Sequence[tuple[Mapping[str, str], float]]] = field(default_factory=dict)
    facts: Mapping[Fact, Expr] = field(default_factory=dict)  # the formula of each; one not here has no series
    declared: Mapping[Trait, bool] = field(default_factory=dict)  # what the config says of the clusters
    naming_labels: tuple[str, ...] = ()  # labels that hold a part of a metric's name, and so are ignored in a match
    stand_ins: Mapping[Metric, Expr] = field(default_factory=dict)  # for metrics that the exporter leaves out
    id: str = ""  # for the steps of an alert that suit only this source
    units: Mapping[Unit, Unit] = field(default_factory=dict)  # from a fact's unit to the unit that it has here
    lacking: Mapping[str, Unavailable] = field(default_factory=dict)  # by id, the signals that it can never give
    # For a source whose inline queries are too long to group by every usual label of a cluster or a replica.
    # Its queries count the clusters and replicas of this metric instead, and give nothing if there are several.
    counts_clusters: Metric | None = None
    claim: Claim | None = None
    gives_way_to: tuple[str, ...] = ()  # the ids of other sources. Of two with the same id, the later gives way

    @cached_property
    def works_facts_out(self) -> bool:
        """Whether some fact has a formula that is long enough to have a recording rule."""
        return any(isinstance(node, Named) for node in walk(self.facts.values()))
