"""What each of an alert's monitors watches.

A monitor does not see a series that lacks any tag of its grouping, and has one formula for all its groups. So an alert
has a monitor for each set of tags that its series can have, and for each formula.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import product
from typing import NamedTuple

from allocgauge.alerting.instances import AlertInstance
from allocgauge.backends.datadog.dialect import NothingMatches
from allocgauge.backends.datadog.queries import DatadogQueries
from allocgauge.backends.datadog.text import Term
from allocgauge.expr import Expr, Extreme, Match, Number, Restrict, Unit
from allocgauge.expr.switches import Cases, Holds
from allocgauge.kit.slugs import slug
from allocgauge.model.datadog import Subset, Watch
from allocgauge.model.signals import Approximate, Exact, Unavailable

_PAST_RECOVERY = 1.04  # times a threshold: just outside the margin within which a monitor stays triggered


class Watched(NamedTuple):
    case: str  # a slug, since a monitor's name is a template
    formula: Term
    keys: list[str]  # the tags that the query groups by
    notified: Mapping[str, list[str]]  # by dimension, those of the keys for which people get an alert of their own
    implied: list[str]  # in words, the parts of the place that no tag gives
    bound: str
    watch: Watch
    event_minutes: int | None  # the window, if it counts events


def watched(queries: DatadogQueries, instance: AlertInstance, dims: tuple[str, ...], neutral: float) -> list[Watched]:
    """What each monitor watches. There is none if the source lacks the signal, or the series that are selected."""
    alert = instance.alert
    variant = queries.variant(alert.signal)
    if isinstance(variant, Unavailable):
        return []
    watches = queries.source.watches.get(alert.signal.id, (Watch(variant),))
    found: list[Watched] = []
    for environments in queries.source.tags["cluster"].monitored if "cluster" in dims else (Subset(()),):
        # If only series with an env can match, as for an override of one, their monitor has the plain name.
        qualifier = environments.name if found else ""
        for watch in watches:
            for figure in _of_watch(queries, instance, dims, neutral, watch, environments):
                words = f"{figure.case} {qualifier}".split()
                found.append(figure._replace(case=slug(*words) if words else ""))
    return found


def _critical_only_if(condition: Expr, figure: Expr, instance: AlertInstance) -> Expr:
    """A monitor has one figure for both thresholds. Unless the condition holds, that is drawn towards the warning.

    It then stays on its side of the warning threshold, and even 0 ends up short of the critical one.
    """
    assert isinstance(figure, Restrict)
    if (warning := instance.warning) is None:
        return figure.left.only(figure.right.only(condition))
    lowest = min(instance.critical * _PAST_RECOVERY, (instance.critical + warning) / 2)
    weight = Extreme("max", Holds(condition), Number(round(1 - lowest / warning, 6) if warning > 0 else 1))
    return ((figure.left - warning) * weight + warning).only(figure.right)


def _of_watch(
    queries: DatadogQueries,
    instance: AlertInstance,
    dims: tuple[str, ...],
    neutral: float,
    watch: Watch,
    environments: Subset,
) -> Iterator[Watched]:
    alert, selection, variant, source = instance.alert, instance.selection, watch.variant, queries.source
    by = [dim for dim in dict.fromkeys((*dims, *variant.needs)) if dim in variant.formula.dims]
    divided = [dim for dim in by if dim != "cluster" and source.tags[dim].monitored]
    divided = [dim for dim in divided if source.tags[dim].finer not in dims]
    named = set()
    for subsets in product(*(source.tags[dim].monitored for dim in divided)):
        chosen = dict(zip(divided, subsets, strict=True))
        dialect = replace(
            queries.dialect,
            selector=(*queries.dialect.selector, *(tag for part in (environments, *subsets) for tag in part.selector)),
            neutral=neutral,
            grouping={"cluster": environments.keys} | {dim: subset.keys for dim, subset in chosen.items()},
        )
        # The empty value stands for a series without the tag.
        by_keys = {dim: subset for dim, subset in chosen.items() if subset.name and not subset.selector}
        filters = [Match(dim, ("",), negate=bool(subset.keys)) for dim, subset in by_keys.items()]
        build = partial(queries.tree, alert.signal, by, (*selection.where, *filters), selection.without)
        whole = Cases.of(build(variant))
        minutes = max((subset.event_minutes for subset in subsets), default=0)
        for case, figure in whole.cases.items():
            condition = watch.critical_if and build(Exact(watch.critical_if))
            judged = _critical_only_if(condition, figure, instance) if condition else figure
            try:
                [formula] = dialect.compile(judged).cases.values()
            except NothingMatches:
                continue
            # The first monitor for a formula has the plain name.
            words = [watch.name or case, *(subset.name for subset in subsets if case in named)]
            named.add(case)
            counts_events = figure.unit == Unit.EVENTS
            yield Watched(
                case=" ".join(words),
                formula=formula,
                keys=dialect.keys(by),
                notified={dim: dialect.keys([dim]) for dim in by if dim in (*dims, *watch.notified_by)},
                implied=[subset.name for subset in subsets if subset.name and not subset.keys],
                bound=variant.bound if isinstance(variant, Approximate) and case not in whole.exact else "",
                watch=watch,
                event_minutes=(minutes or source.event_minutes.get(alert.signal.id, 0)) if counts_events else None,
            )
