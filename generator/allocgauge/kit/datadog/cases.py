"""Datadog cannot give each group a constant or a formula of its own, so such groups get separate queries."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from allocgauge.expr import Expr, Match, Scope, Unit, conjunction
from allocgauge.expr.switches import Amount, Cases


@dataclass(frozen=True)
class Case:
    """The groups that one query covers, and what their formula may rely on."""

    scope: Scope  # its filters pick the groups
    name: str = ""  # unique among a figure's cases, and empty for the usual one
    kind: str = ""  # set by a source that has different formulas for different kinds of group
    constants: Mapping[Unit, float] = field(default_factory=dict)  # the amounts that the config gives for these groups
    in_ratio: bool = False  # the facts are divided by each other, not shown as amounts

    def given(self, unit: Unit) -> Expr | None:
        """The config's amount in this unit, if it gives one."""
        value = self.constants.get(unit)
        return Amount(value, unit) if value else None

    def within(self, match: Match, name: str = "") -> Self:
        """This case, narrowed by one more filter, and with `name` added to its name."""
        scope = replace(self.scope, where=(*self.scope.where, match))
        return replace(self, scope=scope, name=f"{self.name} {name}".strip())


# Splits the groups of a scope into cases that do not overlap.
Split = Callable[[Scope], Iterator[Case]]


def single_case(scope: Scope) -> Iterator[Case]:
    yield Case(scope)


def whole_cluster(scope: Scope) -> Scope:
    """The scope in which to read a figure of the whole cluster, inside a formula for a part of the cluster.

    Datadog joins only equal groupings, or an ungrouped operand. So the figure is ungrouped unless the formula groups by
    the cluster alone.
    """
    by = scope.by if scope.by <= {"cluster"} else frozenset()
    return Scope(by, tuple(match for match in scope.where if match.dim == "cluster"))


def build_cases(cases: Iterator[Case], build: Callable[[Case], Expr], exact_given: Sequence[Unit] = ()) -> Expr:
    """Builds a tree for each case that the query's filters do not rule out, or for the first if they rule out all.

    A case is marked as exact if the config gives it an amount in every unit of `exact_given`.
    """
    all_cases = list(cases)
    possible = [case for case in all_cases if conjunction(case.scope.where) is not None] or all_cases[:1]
    exact = frozenset(case.name for case in possible if exact_given and all(map(case.given, exact_given)))
    trees = {case.name: build(case) for case in possible}
    return trees[""] if list(trees) == [""] else Cases(trees, exact)
