"""Amounts that each source works out in its own way, and formulas that depend on what the config declares."""

from dataclasses import dataclass

from allocgauge.expr.nodes import Dims, Expr, Leaf
from allocgauge.expr.units import Unit


class Fact(Leaf):
    """A plain amount, such as a queue's guarantee. Signals are made of facts, and a source says how to get each."""


@dataclass(frozen=True, eq=False)
class Trait:
    """Something that holds for a whole cluster or not. Unless the config declares which, a query can look."""

    seen_in: Expr | None = None  # has a series for each cluster in which it holds


# The dialect always knows these two.
RECORDED = Trait()  # the query may read recording rules
CLUSTERS_GUESSED = Trait()  # the config names no cluster label, so the query keeps the usual ones apart


@dataclass(frozen=True, eq=False)
class Switch(Expr):
    """One formula for each thing that the config can say of a trait. None is a figure with no series."""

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
    assert trait.seen_in
    return Switch(trait, yes=None, no=figure, unknown=figure.unless(trait.seen_in))


def if_possible(trait: Trait, figure: Expr) -> Expr:
    """As `under`, for a figure that needs no check, because only such clusters publish what it reads."""
    return Switch(trait, yes=figure, no=None, unknown=figure)


def if_clusters_guessed(figure: Expr) -> Expr:
    return Switch(CLUSTERS_GUESSED, yes=figure, no=None)


def ruled_out_by(trait: Trait, figure: Expr) -> Expr:
    """As `except_under`, with no check."""
    return Switch(trait, yes=None, no=figure, unknown=figure)
