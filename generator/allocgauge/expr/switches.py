"""Nodes for Datadog, which has no fallback between series: a choice is made by arithmetic, or by separate queries.

A condition is a comparison, or several joined by `only` (and) and `AnyOf` (or).
"""

from collections.abc import Mapping
from dataclasses import dataclass

from allocgauge.expr.nodes import Call, Dims, Expr, Number
from allocgauge.expr.units import Unit


@dataclass(frozen=True, eq=False)
class Amount(Number):
    """A constant that has a unit."""

    measured_in: Unit

    def infer(self) -> tuple[Unit, Dims]:
        return self.measured_in, frozenset()


@dataclass(frozen=True, eq=False)
class Neutral(Expr):
    """In a monitor, a percentage on the safe side of its thresholds."""

    def infer(self) -> tuple[Unit, Dims]:
        return Unit.PERCENT, frozenset()


@dataclass(frozen=True, eq=False)
class Holds(Expr):
    """1 where the condition holds, and 0 where it does not."""

    condition: Expr

    def infer(self) -> tuple[Unit, Dims]:
        return Unit.COUNT, self.condition.dims


@dataclass(frozen=True, eq=False)
class AnyOf(Expr):
    left: Expr
    right: Expr

    def infer(self) -> tuple[Unit, Dims]:
        return Unit.COUNT, self.left.dims | self.right.dims


@dataclass(frozen=True, eq=False)
class Cases(Expr):
    """A figure whose formula differs between groups. The cases do not overlap, and the usual one has no name."""

    cases: Mapping[str, Expr]
    exact: frozenset[str] = frozenset()  # the cases to which an approximate signal's bound does not apply

    @staticmethod
    def of(tree: Expr) -> "Cases":
        """A figure with one formula for all groups has only the usual case."""
        return tree if isinstance(tree, Cases) else Cases({"": tree})

    def infer(self) -> tuple[Unit, Dims]:
        first = next(iter(self.cases.values()))
        return first.unit, first.dims


def choose(condition: Expr, then: Expr, otherwise: Expr) -> Expr:
    """`then` where the condition holds, or else `otherwise`. It is absent where either is, even the one not chosen."""
    return then * Holds(condition) + otherwise * (Number(1) - Holds(condition))


def near(left: Expr, right: Expr | float, within: float) -> Expr:
    return Call("abs", left - right) <= within
