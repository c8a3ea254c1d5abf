"""The grouping and filters that a signal is built with."""

from collections.abc import Iterable

from allocgauge.expr import Exclusion, Filter, Match, Scope, equal
from allocgauge.model.signals import Signal


def scope_of(
    signal: Signal, by: Iterable[str] = (), where: Iterable[Filter] = (), without: Iterable[Exclusion] = ()
) -> Scope:
    """Ignores dimensions that the signal lacks. A dimension that must not be summed over is fixed at its default."""
    grouping = frozenset(by) & signal.formula.dims
    filters = [condition for condition in where if condition.dim in signal.formula.dims]
    named = grouping | {condition.dim for condition in filters if isinstance(condition, Match) and condition.lists_all}
    defaults = {dim: value for dim, value in signal.defaults.items() if dim not in named}
    return Scope(
        grouping,
        (*(condition for condition in filters if condition.dim not in defaults), *equal(**defaults)),
        tuple(without),
    )
