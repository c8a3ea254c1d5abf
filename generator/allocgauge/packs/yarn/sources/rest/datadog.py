"""The exporter as a source for Datadog, and the Agent config that collects it."""

from dataclasses import replace

from allocgauge.expr import Computed, Expr, Fact, Match, Metric, Picked, Ratio, Total, Unit, units
from allocgauge.kit.datadog.cases import Case
from allocgauge.kit.datadog.readings import FactKey, Reading, summed
from allocgauge.kit.settings.datadog import cluster_tag
from allocgauge.model.datadog import DatadogSource, Tag, Watch
from allocgauge.model.signals import Exact, Variant
from allocgauge.packs.yarn import facts
from allocgauge.packs.yarn.facts import MEMORY, RESOURCES, NodeState, Resource
from allocgauge.packs.yarn.resources import IS_OTHER, others
from allocgauge.packs.yarn.settings import YarnSettings
from allocgauge.packs.yarn.signals import clusters, for_advice, queues
from allocgauge.packs.yarn.sources.datadog.cases import BELOW_ROOT
from allocgauge.packs.yarn.sources.datadog.outages import NodeCounts
from allocgauge.packs.yarn.sources.datadog.readings import FILL, variants
from allocgauge.packs.yarn.sources.rest import datadog_waiting
from allocgauge.packs.yarn.sources.rest import metrics as m
from allocgauge.packs.yarn.sources.rest.deployment import address_to_scrape
from allocgauge.packs.yarn.sources.rest.source import LACKING, METRICS

_NAMESPACE = "allocgauge"
_MOST_SERIES = 1_000_000  # the Agent's own cap, 2,000, would drop series in silence
# Datadog bills each series as a custom metric, so only the gauges that a query reads are collected.
COLLECTED = (*dict.fromkeys(METRICS.values()), m.DOMINANT_USED, m.DOMINANT_GUARANTEED)


def _of_resource(gauge: Metric, resource: Resource) -> Reading:
    """The exporter gives memory in bytes. An amount is converted to MiB, and in a ratio the unit cancels out."""

    def build(case: Case) -> Expr:
        amount = case.scope.roll_up(
            Picked(gauge, "resource", resource.name, Unit.BYTES if resource is MEMORY else resource.unit)
        )
        return amount / units.factor(Unit.MIB, Unit.BYTES) if resource is MEMORY and not case.in_ratio else amount

    return Reading(build, gauge.dims - {"rm", "resource"})


def _readings(fact: Fact, gauge: Metric) -> dict[FactKey, Reading]:
    if fact.unit == Unit.STACKED:
        return {(fact, resource.name): _of_resource(gauge, resource) for resource in RESOURCES}
    return {fact: replace(summed(gauge), dims=fact.dims - {"rm"})}


def _exact(formula: Ratio | Total, *needs: str, gaps: str = "") -> Exact:
    return Exact(Computed(formula.dims - {"rm"}, formula.build), needs, gaps)


def _while_waiting(waiting: Expr, variant: Exact) -> Exact:
    return datadog_waiting.only_while(lambda scope: scope.roll_up(waiting) > 0, variant)


_EACH_RESOURCE = "Datadog cannot take the largest of several groups, so each resource has a figure."


def _each_resource(used: Expr, of: Expr) -> Exact:
    return _exact(Ratio.together(used, of), "resource", gaps=_EACH_RESOURCE)


def _watches(variant: Exact) -> tuple[Watch, ...]:
    """Vcores and memory often run out together, and page once. Any other resource gets a page that names it."""

    def narrowed(match: Match) -> Exact:
        build = variant.formula.build
        formula = Computed(variant.formula.dims, lambda scope: build(replace(scope, where=(*scope.where, match))))
        return replace(variant, formula=formula)

    built_in = narrowed(replace(IS_OTHER, negate=False))
    return Watch(built_in), Watch(narrowed(IS_OTHER), "other resources", notified_by=("resource",))


_FULL_WHILE_WAITING = {
    queues.WAITING_OF_MAXIMUM.id: _while_waiting(
        m.PENDING, _each_resource(m.USED.where(BELOW_ROOT), m.MAXIMUM.where(BELOW_ROOT))
    ),
    clusters.PARTITION_WAITING.id: _while_waiting(
        m.PARTITION_PENDING, _each_resource(m.PARTITION_ALLOCATED, m.PARTITION_CAPACITY)
    ),
}
_DOMINANT = _exact(Ratio.together(m.DOMINANT_USED, m.DOMINANT_GUARANTEED), *queues.QUEUE)
# The same figure for the signals of waiting work, which cannot be grouped by resource.
_QUEUE_SHARE = replace(_DOMINANT, formula=Computed(_DOMINANT.formula.dims - {"resource"}, _DOMINANT.formula.build))
_USED_UP = _exact(Total(m.USED_UP, "max"))
_OWN_FORMULAS: dict[str, Variant] = {
    **datadog_waiting.VARIANTS,
    queues.DOMINANT.id: _DOMINANT,
    queues.USED_UP.id: _USED_UP,
    queues.AM_OF_LIMIT.id: _each_resource(m.AM_USED, m.AM_LIMIT),
    queues.RESOURCES_OF_GUARANTEE.id: _each_resource(m.USED, m.GUARANTEED),
    **dict.fromkeys(
        (clusters.RESOURCES_ALLOCATED.id, clusters.FULLEST.id), _each_resource(m.CLUSTER_ALLOCATED, m.CLUSTER_CAPACITY)
    ),
    queues.OTHERS_OF_GUARANTEE.id: _each_resource(others(m.USED), others(m.GUARANTEED)),
    clusters.OTHERS_OF_PARTITION.id: _each_resource(others(m.PARTITION_ALLOCATED), others(m.PARTITION_CAPACITY)),
    queues.WAITING_OF_GUARANTEE.id: _while_waiting(m.WAITING_CONTAINERS, _QUEUE_SHARE),
    queues.WAITING_USED_UP.id: _while_waiting(m.WAITING_CONTAINERS, _USED_UP),
    **_FULL_WHILE_WAITING,
    for_advice.OTHERS_ALLOCATED.id: _exact(Total(others(m.ALLOCATED))),
    for_advice.OTHERS_USED.id: _exact(Total(others(m.USED))),
    for_advice.OTHERS_PENDING.id: _exact(Total(others(m.PENDING))),
    for_advice.OTHERS_GUARANTEE.id: _exact(Total(others(m.GUARANTEED))),
    for_advice.OTHERS_OF_USERS.id: _exact(Total(others(m.USER_USED))),
}
_NODE_COUNTS = NodeCounts(
    running=m.CLUSTER_NODES.where(state=NodeState.RUNNING),
    unhealthy=m.CLUSTER_NODES.where(state=NodeState.UNHEALTHY),
    lost=m.CLUSTER_NODES.where(state=NodeState.LOST),
    in_any_state=m.CLUSTER_NODES,
)
_READ_AS_FACTS = METRICS.keys() - {facts.CEILING, facts.GUARANTEE_USED_UP, facts.NODES}
_READINGS = {key: reading for fact in _READ_AS_FACTS for key, reading in _readings(fact, METRICS[fact]).items()}


def source(settings: YarnSettings) -> DatadogSource:
    instance = {
        "openmetrics_endpoint": f"http://{address_to_scrape(settings.export)}/metrics",
        "namespace": _NAMESPACE,
        "metrics": [gauge.name for gauge in COLLECTED],
        "tag_by_endpoint": False,
        "max_returned_metrics": _MOST_SERIES,
    }
    return DatadogSource(
        id="rest",
        title="allocgauge export",
        names={gauge: f"{_NAMESPACE}.{gauge.name}" for gauge in COLLECTED},
        tags={
            **{dim: Tag((dim,)) for dim in ("queue", "resource", "limit", "user", "capacity_mode", "state", "outage")},
            "partition": Tag(("partition",), for_empty=m.DEFAULT_PARTITION),
            "cluster": cluster_tag(settings.datadog),
            "node": Tag((m.NODE_LABEL,)),
        },
        variants={**variants(_READINGS), **_OWN_FORMULAS, **_NODE_COUNTS.variants, **LACKING},
        watches=_NODE_COUNTS.watches
        | {queues.WAITING_OF_GUARANTEE.id: datadog_waiting.starved(_QUEUE_SHARE)}
        | {name: _watches(variant) for name, variant in _FULL_WHILE_WAITING.items()},
        # A table cannot show the largest of the other resources, so the dominant share says why a guarantee is used up.
        amounts={queues.USED_UP.id: (queues.DOMINANT,)},
        scope="The default partition has the tag `partition:_default`.",
        target_tag="host",
        # One check sends a cluster's series together, and a figure that it leaves out must not be filled in.
        fill=".fill(null)",
        sparse=dict.fromkeys((m.WAITING_APPLICATIONS, m.WAITING_CONTAINERS, m.NODE_OUT_OF_SERVICE), FILL),
        agent_configs={
            "collectors/datadog/exporter/openmetrics.d/yarn-rest.yaml": {"init_config": {}, "instances": [instance]}
        },
    )
