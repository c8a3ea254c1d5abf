"""A formula is a tree that still awaits its grouping and filters. Its parts are rolled up first and divided last."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

from allocgauge.expr import units
from allocgauge.expr.match import Filter, Match
from allocgauge.expr.nodes import Aggregate, Dims, Expr, Reducer, Restrict
from allocgauge.expr.units import Unit


@dataclass(frozen=True)
class Scope:
    by: Dims = frozenset()
    where: tuple[Filter, ...] = ()

    @property
    def dims(self) -> Dims:
        return self.by | {one.dim for one in self.where}

    def sums_over(self, dims: Dims) -> Dims:
        fixed = {one.dim for one in self.where if isinstance(one, Match) and len(one.values) == 1 and not one.negate}
        return dims - self.by - fixed

    def roll_up(self, part: Expr, reducer: Reducer = "sum") -> Expr:
        filtered = part.where(*(one for one in self.where if one.dim in part.dims))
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
        """For sides that are always published together, or that the formula has already paired."""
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
        if across := scope.sums_over(self.dims - self.together_along):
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


Formula = Ratio | Total | Computed
