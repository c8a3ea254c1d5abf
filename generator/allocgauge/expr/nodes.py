"""The expression tree. Each node infers its unit and dimensions when it is built, and refuses nonsense then.

Operands that share a dimension agree on it, so a filter on a node also applies to everything that it reads.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import timedelta
from functools import reduce
from typing import Literal

from allocgauge.expr import units
from allocgauge.expr.match import Exclusion, Filter, Match, equal
from allocgauge.expr.units import ExpressionError, Unit

Dims = frozenset[str]
Reducer = Literal["sum", "max", "min", "count"]
TimeReducer = Literal[
    "last", "avg", "median", "max", "min", "sum", "count", "rate", "irate", "deriv", "delta", "idelta", "increase"
]


class Expr:
    """Nodes compare by identity. The operators mean what they do in PromQL: `>` filters and `|` falls back."""

    unit: Unit
    dims: Dims

    def infer(self) -> tuple[Unit, Dims]:
        raise NotImplementedError

    def __post_init__(self) -> None:
        vars(self)["unit"], vars(self)["dims"] = self.infer()  # nodes are frozen

    def __repr__(self) -> str:
        """Leaves out the operands. Nodes are shared, so a whole tree can be gigabytes of text."""
        return f"<{type(self).__name__} in {self.unit.name} by {sorted(self.dims)}>"

    def __add__(self, other: Expr | float) -> Expr:
        return Arithmetic("+", self, _node(other))

    def __sub__(self, other: Expr | float) -> Expr:
        return Arithmetic("-", self, _node(other))

    def __mul__(self, other: Expr | float) -> Expr:
        return Arithmetic("*", self, _node(other))

    def __truediv__(self, other: Expr | float) -> Expr:
        return Arithmetic("/", self, _node(other))

    def __gt__(self, other: Expr | float) -> Expr:
        return Keep(">", self, _node(other))

    def __ge__(self, other: Expr | float) -> Expr:
        return Keep(">=", self, _node(other))

    def __lt__(self, other: Expr | float) -> Expr:
        return Keep("<", self, _node(other))

    def __le__(self, other: Expr | float) -> Expr:
        return Keep("<=", self, _node(other))

    def equals(self, other: Expr | float) -> Expr:
        return Keep("==", self, _node(other))

    def __or__(self, other: Expr) -> Expr:
        return Fallback(self, other)

    def only(self, other: Expr, on: Iterable[str] | None = None) -> Expr:
        return Restrict("and", self, other, None if on is None else frozenset(on))

    def unless(self, other: Expr, on: Iterable[str] | None = None) -> Expr:
        return Restrict("unless", self, other, None if on is None else frozenset(on))

    def where(self, *filters: Filter, **values: str) -> Expr:
        return Where(self, (*filters, *equal(**values)))

    def where_not(self, **values: str) -> Expr:
        return Where(self, tuple(Match(dim, (value,), negate=True) for dim, value in values.items()))

    def reduce(self, reducer: Reducer, by: Iterable[str]) -> Expr:
        return Aggregate(reducer, self, frozenset(by))

    def to(self, unit: Unit) -> Expr:
        return Convert(self, unit)


def _node(value: Expr | float) -> Expr:
    return value if isinstance(value, Expr) else Number(value)


def _require(dims: Dims, of: Expr) -> None:
    if missing := dims - of.dims:
        raise ExpressionError(f"no dimension {sorted(missing)} among {sorted(of.dims)}")


def _require_same(left: Expr, right: Expr) -> None:
    _require(left.dims, right)
    _require(right.dims, left)


@dataclass(frozen=True, eq=False)
class Leaf(Expr):
    name: str
    measured_in: Unit
    labelled_by: Dims

    def infer(self) -> tuple[Unit, Dims]:
        return self.measured_in, self.labelled_by


@dataclass(frozen=True, eq=False)
class Metric(Leaf):
    """Raw telemetry. Each source has a table of its names for these. Metrics of one family carry the same labels."""

    family: str


class Given(Leaf):
    """Values from the user's config."""


@dataclass(frozen=True, eq=False, repr=False)
class Number(Expr):
    value: float

    def infer(self) -> tuple[Unit, Dims]:
        return Unit.NUMBER, frozenset()


@dataclass(frozen=True, eq=False, repr=False)
class Arithmetic(Expr):
    op: Literal["+", "-", "*", "/"]
    left: Expr
    right: Expr

    def infer(self) -> tuple[Unit, Dims]:
        narrow, wide = sorted((self.left, self.right), key=lambda side: len(side.dims))
        _require(narrow.dims, wide)
        rule = {"*": units.product, "/": units.quotient}.get(self.op, units.common)
        return rule(self.left.unit, self.right.unit), wide.dims


@dataclass(frozen=True, eq=False, repr=False)
class Convert(Expr):
    of: Expr
    target: Unit

    def infer(self) -> tuple[Unit, Dims]:
        units.factor(self.of.unit, self.target)
        return self.target, self.of.dims


@dataclass(frozen=True, eq=False, repr=False)
class Call(Expr):
    function: Literal["abs", "floor", "round", "timestamp"]
    of: Expr

    def infer(self) -> tuple[Unit, Dims]:
        return Unit.SECONDS if self.function == "timestamp" else self.of.unit, self.of.dims


@dataclass(frozen=True, eq=False, repr=False)
class Keep(Expr):
    """The values of `left` for which the comparison holds."""

    op: Literal[">", ">=", "<", "<=", "==", "!="]
    left: Expr
    right: Expr

    def infer(self) -> tuple[Unit, Dims]:
        _require(self.right.dims, self.left)
        return units.common(self.left.unit, self.right.unit), self.left.dims


@dataclass(frozen=True, eq=False, repr=False)
class Restrict(Expr):
    """The series of `left` that have (or lack) a partner in `right`, matched on `on` or on all that they share.

    With `across`, the restriction matters only to a sum over those dimensions, and is dropped if a source has none.
    """

    op: Literal["and", "unless"]
    left: Expr
    right: Expr
    on: Dims | None = None
    across: Dims | None = None

    def infer(self) -> tuple[Unit, Dims]:
        for side in (self.left, self.right):
            _require(self.on or frozenset(), side)
        return self.left.unit, self.left.dims


@dataclass(frozen=True, eq=False, repr=False)
class Fallback(Expr):
    left: Expr
    right: Expr

    def infer(self) -> tuple[Unit, Dims]:
        _require_same(self.left, self.right)
        return units.common(self.left.unit, self.right.unit), self.left.dims


class Either(Fallback):
    """A union in which only the presence of the right side matters, so that the units need not agree."""

    def infer(self) -> tuple[Unit, Dims]:
        _require_same(self.left, self.right)
        return self.left.unit, self.left.dims


class Union(Fallback):
    """Two sides that never have a series in common, so that none need be matched."""


def either(*conditions: Expr) -> Expr:
    return reduce(Either, conditions)


@dataclass(frozen=True, eq=False, repr=False)
class Extreme(Expr):
    """The larger or the smaller of two. Where one is absent, PromQL gives the other, and Datadog nothing."""

    which: Literal["max", "min"]
    left: Expr
    right: Expr

    def infer(self) -> tuple[Unit, Dims]:
        return units.common(self.left.unit, self.right.unit), self.left.dims | self.right.dims


@dataclass(frozen=True, eq=False, repr=False)
class Where(Expr):
    of: Expr
    filters: tuple[Filter, ...]

    def infer(self) -> tuple[Unit, Dims]:
        _require(frozenset(condition.dim for condition in self.filters), self.of)
        return self.of.unit, self.of.dims


@dataclass(frozen=True, eq=False, repr=False)
class Excluding(Where):
    """A `Where` that also leaves out each series that meets one of the exclusions."""

    exclusions: tuple[Exclusion, ...]

    def infer(self) -> tuple[Unit, Dims]:
        _require(frozenset(match.dim for exclusion in self.exclusions for match in exclusion), self.of)
        return super().infer()


@dataclass(frozen=True, eq=False, repr=False)
class Aggregate(Expr):
    """`final` marks a signal's roll-up, above which dimensions have the labels that people read, not the source's."""

    reducer: Reducer
    of: Expr
    by: Dims
    final: bool = False

    def infer(self) -> tuple[Unit, Dims]:
        _require(self.by, self.of)
        return Unit.COUNT if self.reducer == "count" else self.of.unit, self.by


@dataclass(frozen=True, eq=False, repr=False)
class Top(Expr):
    """The `count` largest series, for each value of the dimensions `per`."""

    count: int
    of: Expr
    per: Dims = frozenset()

    def infer(self) -> tuple[Unit, Dims]:
        _require(self.per, self.of)
        return self.of.unit, self.of.dims


# A plain number counts scrapes, and so follows the configured interval. A timedelta is for a scheduler's own timing.
# The names are Grafana's, for a board's time range and the step between its points.
Span = int | timedelta | Literal["$__range", "$__interval"]


@dataclass(frozen=True, eq=False, repr=False)
class OverTime(Expr):
    """`step` is how often `of` is evaluated, unless it is a bare metric or record."""

    reducer: TimeReducer
    of: Expr
    window: Span
    offset: Span = 0
    step: Span = 1

    def infer(self) -> tuple[Unit, Dims]:
        if self.reducer in ("rate", "irate", "deriv"):
            return units.per_second(self.of.unit), self.of.dims
        return Unit.COUNT if self.reducer == "count" else self.of.unit, self.of.dims


@dataclass(frozen=True, eq=False, repr=False)
class Earlier(Expr):
    """`of` as it stood a while ago."""

    of: Expr
    ago: Span

    def infer(self) -> tuple[Unit, Dims]:
        return self.of.unit, self.of.dims


@dataclass(frozen=True, eq=False, repr=False)
class InEachReplica(Expr):
    """Evaluates `of` in each replica of an HA pair, and takes the largest. For a part to which gaps in data matter."""

    of: Expr

    def infer(self) -> tuple[Unit, Dims]:
        return self.of.unit, self.of.dims


@dataclass(frozen=True, eq=False, repr=False)
class InAnyCluster(Expr):
    """`of` without the labels that are only guessed to name its cluster, so that it matches series that differ in them.

    The metrics of one cluster may carry different such labels. `reducer` picks among the series that become alike.
    """

    reducer: Literal["min", "max"]
    of: Expr

    def infer(self) -> tuple[Unit, Dims]:
        return self.of.unit, self.of.dims


@dataclass(frozen=True, eq=False, repr=False)
class Childless(Expr):
    """The series of `of` whose `dim`, a dotted path, has no other series below it."""

    of: Expr
    dim: str

    def infer(self) -> tuple[Unit, Dims]:
        _require(frozenset({self.dim}), self.of)
        return self.of.unit, self.of.dims


@dataclass(frozen=True, eq=False, repr=False)
class Tagged(Expr):
    """`of`, with one more dimension that has a fixed value."""

    of: Expr
    dim: str
    value: str

    def infer(self) -> tuple[Unit, Dims]:
        return self.of.unit, self.of.dims | {self.dim}


class Stacked(Tagged):
    """A `Tagged` for a dimension whose values differ in unit, as resources do. One formula can then serve them all."""

    def infer(self) -> tuple[Unit, Dims]:
        return Unit.STACKED, self.of.dims | {self.dim}


@dataclass(frozen=True, eq=False, repr=False)
class Picked(Expr):
    """The series with one value of a dimension, without that dimension. It undoes `Stacked`, and restores the unit."""

    of: Expr
    dim: str
    value: str
    measured_in: Unit

    def infer(self) -> tuple[Unit, Dims]:
        _require(frozenset({self.dim}), self.of)
        return self.measured_in, self.of.dims - {self.dim}


@dataclass(frozen=True, eq=False, repr=False)
class Named(Expr):
    """A part that becomes a recording rule. Each is a constant of its pack: two with one name are refused.

    With `summed_to`, the rule keeps only those dimensions, and a query that needs others computes the part inline.
    """

    name: str
    of: Expr
    about: str = ""  # for the comment above its rule
    summed_to: Dims | None = None

    def infer(self) -> tuple[Unit, Dims]:
        _require(self.summed_to or frozenset(), self.of)
        return self.of.unit, self.of.dims


class Logged(Named):
    """A part that is read over a long time. Alerts read it from a record even without the recording rules."""


@dataclass(frozen=True, eq=False, repr=False)
class Remembered(Named):
    """A part whose rule repeats its last value while it is absent, as long as `while_` holds. Empty without rules."""

    while_: Expr = field(kw_only=True)


@dataclass(frozen=True, eq=False, repr=False)
class Joined(Expr):
    """`of`, with the further dimensions of the one series in `place` that it matches. Every value of `place` is 1."""

    of: Expr
    place: Expr

    def infer(self) -> tuple[Unit, Dims]:
        return self.of.unit, self.of.dims | self.place.dims
