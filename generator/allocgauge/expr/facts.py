"""Amounts that each source works out in its own way, and formulas that depend on what the config declares."""

from dataclasses import dataclass

from allocgauge.expr.nodes import Dims, Expr, Leaf
from allocgauge.expr.units import Unit


class Fact(Leaf):
    """A plain amount, such as the memory in use. Signals are made of facts, and each source says how to get them."""


@dataclass(frozen=True, eq=False)
class Trait:
    """A property that a whole cluster has or lacks. If the config does not declare which, the query checks."""

    seen_in: Expr | None = None  # has a series for each cluster that has the trait


# These traits are never unknown, since the dialect sets them.
FOR_BOARDS = Trait()  # the query is a dashboard's
RECORDED = Trait()  # the query may read recording rules
CLUSTERS_GUESSED = Trait()  # the config names no cluster label, so the query keeps the usual ones apart


@dataclass(frozen=True, eq=False)
class Switch(Expr):
    """Picks a formula by whether the config declares the trait true, false or not at all. None gives no series."""

    trait: Trait
    yes: Expr | None
    no: Expr | None
    unknown: Expr | None = None

    def infer(self) -> tuple[Unit, Dims]:
        first = next(filter(None, (self.unknown, self.no, self.yes)))
        return first.unit, first.dims

    def given(self, declared: bool | None) -> Expr | None:
        return {True: self.yes, False: self.no, None: self.unknown}[declared]


def under(trait: Trait, figure: Expr) -> Expr:
    """The figure, in the clusters that have the trait."""
    assert trait.seen_in
    return Switch(trait, yes=figure, no=None, unknown=figure.only(trait.seen_in))


def except_under(trait: Trait, figure: Expr) -> Expr:
    """The figure, in the clusters that lack the trait."""
    assert trait.seen_in
    return Switch(trait, yes=None, no=figure, unknown=figure.unless(trait.seen_in))


def if_possible(trait: Trait, figure: Expr) -> Expr:
    """Like `under`, with no check in the query: only clusters that have the trait publish what the figure reads."""
    return Switch(trait, yes=figure, no=None, unknown=figure)


def if_clusters_guessed(figure: Expr) -> Expr:
    return Switch(CLUSTERS_GUESSED, yes=figure, no=None)


def ruled_out_by(trait: Trait, figure: Expr) -> Expr:
    """Like `except_under`, with no check in the query: the figure goes only if the config declares the trait."""
    return Switch(trait, yes=None, no=figure, unknown=figure)
