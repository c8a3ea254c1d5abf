"""A formula is a tree that still awaits its grouping and filters. Its parts are rolled up first and divided last."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

from allocgauge.expr import units
from allocgauge.expr.facts import if_clusters_guessed
from allocgauge.expr.match import Exclusion, Filter, Match
from allocgauge.expr.nodes import Aggregate, Dims, Excluding, Expr, InAnyCluster, Joined, Reducer, Restrict, Union
from allocgauge.expr.units import Unit


@dataclass(frozen=True)
class Scope:
    """The grouping and the filters that a query asks of a formula."""

    by: Dims = frozenset()
    where: tuple[Filter, ...] = ()
    without: tuple[Exclusion, ...] = ()

    @property
    def dims(self) -> Dims:
        return self.by | {condition.dim for condition in self.where}

    @property
    def kept_apart(self) -> Dims:
        """The dimensions whose values are never added up: the scope groups by them, or fixes them to one value."""
        matches = (condition for condition in self.where if isinstance(condition, Match))
        return self.by | {match.dim for match in matches if match.lists_all and len(match.values) == 1}

    def roll_up(self, part: Expr, reducer: Reducer = "sum") -> Expr:
        """Filters the part and aggregates it to the scope's grouping, as far as the part has those dimensions."""
        filters = tuple(condition for condition in self.where if condition.dim in part.dims)
        without = tuple(exclusion for exclusion in self.without if all(match.dim in part.dims for match in exclusion))
        filtered = Excluding(part, filters, without) if without else part.where(*filters)
        return Aggregate(reducer, filtered, self.by & part.dims, final=True)


def percent(used: Expr, of: Expr) -> Expr:
    """Absent, not NaN or Inf, where there is nothing to divide by."""
    return (used / (of > 0)).to(Unit.PERCENT)


@dataclass(frozen=True)
class Ratio:
    """`used` as a percentage of `of`. A sum takes only the members that both sides have.

    That check is left out along the dimensions `together_along`, where no member can be on one side alone.
    """

    used: Expr
    of: Expr
    together_along: Dims = frozenset()

    @classmethod
    def together(cls, used: Expr, of: Expr) -> Self:
        """A ratio with no pairing of its sides: they are always published together, or the formula has paired them."""
        return cls(used, of, together_along=used.dims)

    def __post_init__(self) -> None:
        units.common(self.used.unit, self.of.unit)

    @property
    def dims(self) -> Dims:
        return self.used.dims & self.of.dims

    def build(self, scope: Scope) -> Expr:
        return percent(*self.parts(scope))

    def parts(self, scope: Scope) -> tuple[Expr, Expr]:
        used, of = self.used, self.of
        if across := self.dims - self.together_along - scope.kept_apart:
            used, of = Restrict("and", used, of, across=across), Restrict("and", of, used, across=across)
        return scope.roll_up(used), scope.roll_up(of)


@dataclass(frozen=True)
class Total:
    of: Expr
    reducer: Reducer = "sum"

    @property
    def dims(self) -> Dims:
        return self.of.dims

    def build(self, scope: Scope) -> Expr:
        return scope.roll_up(self.of, self.reducer)


@dataclass(frozen=True)
class Computed:
    """Any other arithmetic over rolled-up parts."""

    dims: Dims
    build: Callable[[Scope], Expr]


@dataclass(frozen=True, kw_only=True)
class _Joining(Scope):
    place: Expr

    def roll_up(self, part: Expr, reducer: Reducer = "sum") -> Expr:
        # A series can have a guessed cluster label that its match in `place` lacks. They are then joined without
        # those labels, if only one series of `place` matches.
        anywhere = InAnyCluster("max", self.place)
        unique = anywhere.only(anywhere.reduce("count", part.dims & self.place.dims).equals(1))
        return super().roll_up(Union(Joined(part, self.place), if_clusters_guessed(Joined(part, unique))), reducer)


@dataclass(frozen=True)
class Located:
    """A formula that also has the dimensions of `place`. Only a query that names one of them pays for the join."""

    formula: Ratio | Total | Computed
    place: Expr

    @property
    def dims(self) -> Dims:
        return self.formula.dims | self.place.dims

    def build(self, scope: Scope) -> Expr:
        if scope.dims <= self.formula.dims:
            return self.formula.build(scope)
        return self.formula.build(_Joining(scope.by, scope.where, scope.without, place=self.place))


Formula = Ratio | Total | Computed | Located


def unlocated(formula: Formula) -> Ratio | Total | Computed:
    return formula.formula if isinstance(formula, Located) else formula
