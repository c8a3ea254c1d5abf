"""What each of an alert's monitors watches.

A monitor does not see a series that lacks any tag of its grouping, and has one formula for all its groups. So an alert
has a monitor for each set of tags that its series can have, and for each formula.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import product
from typing import NamedTuple

from allocgauge.alerting.selections import Selection
from allocgauge.dialects.datadog import NothingMatches
from allocgauge.expr import Match, Unit
from allocgauge.expr.switches import Cases
from allocgauge.model.alerts import Alert
from allocgauge.model.names import slug
from allocgauge.model.signals import Approximate, Exact, Unavailable
from allocgauge.queries.datadog import DatadogQueries


class Watched(NamedTuple):
    case: str  # a slug, since a monitor's name is a template
    query: str
    keys: list[str]  # of the query's grouping
    notified: Mapping[str, list[str]]  # by dimension, those of the keys for which people get an alert of their own
    implied: list[str]  # in words, the parts of the place that no tag gives
    bound: str
    counts_events: bool


def watched(
    queries: DatadogQueries, alert: Alert, dims: tuple[str, ...], selection: Selection, neutral: float
) -> Iterator[Watched]:
    """Nothing, if the source lacks the signal or never reports what the filters ask for."""
    variant = queries.variant(alert.signal)
    if isinstance(variant, Unavailable):
        return
    variants: dict[str, Exact | Approximate] = {"": variant}
    if remainder := queries.source.remainders.get(alert.signal.id):
        variants.update([remainder])
    named = set()
    for name, one in variants.items():
        by = [dim for dim in dict.fromkeys((*dims, *one.needs)) if dim in one.formula.dims]
        divided = [dim for dim in by if queries.source.tags[dim].monitored]
        for subsets in product(*(queries.source.tags[dim].monitored for dim in divided)):
            chosen = dict(zip(divided, subsets, strict=True))
            dialect = replace(queries.dialect, neutral=neutral, grouping={dim: chosen[dim].keys for dim in chosen})
            # The empty value stands for a series without the tag.
            filters = [Match(dim, ("",), negate=bool(chosen[dim].keys)) for dim in chosen if chosen[dim].name]
            tree = queries.tree(alert.signal, by, (*selection.where, *filters), selection.without, one)
            whole = tree if isinstance(tree, Cases) else Cases({"": tree})
            for case, figure in whole.cases.items():
                try:
                    query = dialect.compile(figure).inline
                except NothingMatches:
                    continue
                # The first monitor for a formula has the plain name.
                words = [name or case, *(subset.name for subset in subsets if (name or case) in named)]
                named.add(name or case)
                yield Watched(
                    case=slug(*label) if (label := " ".join(words).split()) else "",
                    query=query,
                    keys=dialect.keys(by),
                    notified={dim: dialect.keys([dim]) for dim in by if dim in dims},
                    implied=[subset.name for subset in subsets if subset.name and not subset.keys],
                    bound=one.bound if isinstance(one, Approximate) and case not in whole.exact else "",
                    counts_events=figure.unit == Unit.EVENTS,
                )
