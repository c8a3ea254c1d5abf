"""The grouping and filters that a signal is built with."""

from collections.abc import Iterable

from allocgauge.expr import Exclusion, Filter, Match, Scope, equal
from allocgauge.model.signals import Signal


def scope_of(
    signal: Signal, by: Iterable[str] = (), where: Iterable[Filter] = (), without: Iterable[Exclusion] = ()
) -> Scope:
    """Dimensions that the signal lacks are passed over. One that must not be summed over gets its default."""
    grouping = frozenset(by) & signal.formula.dims
    filters = [one for one in where if one.dim in signal.formula.dims]
    named = grouping | {one.dim for one in filters if isinstance(one, Match) and one.lists_all}
    defaults = {dim: value for dim, value in signal.defaults.items() if dim not in named}
    return Scope(grouping, (*(one for one in filters if one.dim not in defaults), *equal(**defaults)), tuple(without))
