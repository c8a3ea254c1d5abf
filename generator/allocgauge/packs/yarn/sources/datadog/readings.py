"""What YARN's Datadog sources share in reading facts, and in building the signals from them."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import TypeVar

from allocgauge.expr import Computed, Expr, Extreme, Fact, Number, Scope, Unit
from allocgauge.expr.switches import Holds
from allocgauge.kit.datadog.readings import FactKey, Reading, build_variants
from allocgauge.model.signals import Unavailable, Variant
from allocgauge.packs.yarn import facts
from allocgauge.packs.yarn.signals import SIGNALS, clusters, for_advice, outages, preemption, queues, trust, waiting

# The Agent runs a check every 15 s, at a different moment on each host. This bridges one missed run.
FILL = ".fill(last, 30)"
ANY_APPLICATION = "Phantom demand counts for as long as the cluster has any application."
_ONLY_FROM_REST = (
    *(waiting.APPLICATIONS, waiting.CONTAINERS, waiting.LONGEST_WAIT, *waiting.USER_USED.values()),
    *(outages.OUT_OF_SERVICE, outages.IN_STATE, outages.OF_PARTITION_IN_STATE),
    *(queues.RESOURCES_OF_GUARANTEE, clusters.RESOURCES_ALLOCATED, *preemption.SIGNALS),
)
_USE_REST = Unavailable("Only `allocgauge export` brings it to Datadog.", "Set `yarn.datadog.source: rest`.")
# By signal id, what neither the stock check nor our Agent configs can give.
LACKING = {
    **{signal.id: _USE_REST for signal in _ONLY_FROM_REST},
    trust.CONTRADICTED_KIND.id: Unavailable("Only the queries for Prometheus follow a declared kind."),
}

_ResourceT = TypeVar("_ResourceT", bound=facts.Resource)


def for_each(
    readings_of: Callable[[_ResourceT], Mapping[Fact, Reading]], *resources: _ResourceT
) -> dict[FactKey, Reading]:
    """The readings of all these resources in one table, keyed by the fact and the resource's name."""
    return {(fact, resource.name): reading for resource in resources for fact, reading in readings_of(resource).items()}


def am_used(used: Expr, schedules_vcores: Expr) -> Expr:
    """What ApplicationMasters use, with their vcores counted as 0 unless the scheduler goes by vcores.

    The default calculator reports a limit in vcores, and ignores it. The ratio of vcores must then be 0, not absent,
    or the larger of the two resources' ratios would be absent too.
    """
    return used * Holds(schedules_vcores) if used.unit == Unit.VCORES else used


def am_limit(limit: Expr) -> Expr:
    """The limit on ApplicationMasters. In vcores it is at least 1, so that the ratio of vcores is never absent."""
    return Extreme("max", limit, Number(1)) if limit.unit == Unit.VCORES else limit


def _larger_share_of_am_limit(scope: Scope) -> Expr:
    """Datadog can take the larger of two formulas, but not of two groups, as the signal's own formula does."""
    shares = (queues.ratio(resource.of(facts.AM_USED), resource.of(facts.AM_LIMIT)) for resource in facts.RESOURCES)
    return Extreme("max", *(share.build(scope) for share in shares))


_AM_OF_LIMIT = replace(queues.AM_OF_LIMIT, formula=Computed(facts.PARTITION_QUEUE, _larger_share_of_am_limit))


def variants(readings: Mapping[FactKey, Reading]) -> dict[str, Variant]:
    """By signal id, the Datadog formula of each of YARN's signals whose facts all have a reading."""
    signals = (_AM_OF_LIMIT if signal is queues.AM_OF_LIMIT else signal for signal in SIGNALS)
    # Each reading of a guarantee withholds by itself what it cannot confirm, so nothing is left to filter out.
    return build_variants((*signals, *for_advice.OF_QUEUES), readings, ignored={facts.UNVERIFIED_GUARANTEES})
