"""YARN's `Diagnosis`: the faults and notes that `doctor` looks for, and the figures that `report` compares.

`DIAGNOSIS` is about Hadoop's gauges. A source that reads `allocgauge export` gets `_REST_DIAGNOSIS` instead,
and the NodeManagers beside it `_NODEMANAGERS_DIAGNOSIS`.
"""

from dataclasses import replace

from allocgauge.expr import Computed, Expr, Metric, Ratio, Scope, Total, Unit, either
from allocgauge.model.diagnosis import Cause, Choice, Comparison, DatadogChoice, Diagnosis, State, Together, Usual
from allocgauge.model.signals import Signal
from allocgauge.packs.yarn import facts
from allocgauge.packs.yarn.doctor import discovery
from allocgauge.packs.yarn.doctor.absences import (
    ABSENCES,
    FEEDS,
    FOR_EACH_NODE,
    FOR_EACH_QUEUE,
    OR_REST,
    OTHER_RESOURCE_LEADS,
    READ_THE_RESOURCE,
    USE_REST,
)
from allocgauge.packs.yarn.signals import clusters, nodes, queues, trust
from allocgauge.packs.yarn.sources.datadog import estimate_custom_metrics
from allocgauge.packs.yarn.sources.gauges import metrics as m
from allocgauge.packs.yarn.sources.gauges.drift import DRIFTED
from allocgauge.packs.yarn.sources.gauges.kinds import DECLARATIONS
from allocgauge.packs.yarn.sources.gauges.metrics import MEMORY, RESOURCES, VCORES, ResourceGauges
from allocgauge.packs.yarn.sources.gauges.nodemanagers import latest
from allocgauge.packs.yarn.sources.gauges.resourcemanagers import ACTIVE, FROZEN, NODE_COUNT, SEEM_ACTIVE
from allocgauge.packs.yarn.sources.gauges.shapes import at_root, default_partition, every_partition
from allocgauge.packs.yarn.sources.rest import diagnosis as rest
from allocgauge.packs.yarn.sources.rest import metrics as exported
from allocgauge.packs.yarn.sources.rest.source import LACKING

_DAEMON_DIMS = ("node", "rm")
_SETUP = (
    "Scrape Hadoop's own /prom (3.3.2 and later, with hadoop.prometheus.endpoint.enabled), "
    "or run jmx_exporter with collectors/yarn/jmx_exporter.yaml."
)


def _of_each_resource(*names: str) -> tuple[Metric, ...]:
    return tuple(getattr(resource, name) for resource in RESOURCES for name in names)


def _totals(*resources: m.Totals) -> tuple[Metric, ...]:
    return tuple(
        metric
        for totals in resources
        for metric in (totals.allocated, totals.reserved, totals.pending, totals.available)
    )


def _above_zero(signal: Signal) -> Expr:
    """Has a series for each cluster in which the signal is above 0."""
    return signal.formula.build(Scope(facts.CLUSTER)) > 0


_ALLOCATED_AT_ROOT = at_root(MEMORY.default.allocated.unless(DRIFTED) > 0).only(ACTIVE)
_ALLOCATED_IN_LEAVES = MEMORY.default.allocated.only(facts.LEAVES).reduce("sum", facts.RM)
_QUEUE_GAUGES = (*_totals(VCORES.default, MEMORY.default), m.ACTIVE_NODES)
_APPLICATION_GAUGES = (m.CONTAINERS, m.PENDING_CONTAINERS, m.APPS_RUNNING, m.APPS_PENDING, m.ACTIVE_USERS)
_PARTITION_GAUGES = _totals(VCORES.partitioned, MEMORY.partitioned)
_NODE_GAUGES = _of_each_resource("node_allocated", "node_available")
_CONTAINER_GAUGES = tuple(metric for metric in m.ALL if "container" in metric.dims)

_FINDINGS = (
    Cause(
        "no-resourcemanager",
        State.FAULT,
        "NodeManagers report, but no ResourceManager's root queue does.",
        "Scrape every ResourceManager through the same exporter as the nodes, with no rule that changes its labels.",
        seen=(VCORES.node_allocated,),
        unseen=(MEMORY.default.allocated,),
        affects=_QUEUE_GAUGES,
    ),
    Cause(
        "one-queue",
        State.FAULT,
        "Only one queue arrives. Some exporters' rules keep only root, and before Hadoop 3.3.2 /prom shows only one.",
        "Run jmx_exporter with collectors/yarn/jmx_exporter.yaml.",
        seen=(MEMORY.default.allocated.reduce("count", facts.RM).equals(1).unless(MEMORY.steady_share),),
        affects=_QUEUE_GAUGES,
    ),
    Cause(
        "missing-queues",
        State.FAULT,
        "Queues are missing: root uses far more than those that arrive. Some exporters drop deep or hyphenated queues.",
        f"{_SETUP} {OR_REST}",
        seen=(_ALLOCATED_IN_LEAVES / _ALLOCATED_AT_ROOT < 0.8,),
        affects=(m.APPS_PENDING,),
    ),
    Cause(
        "no-active-resourcemanager",
        State.FAULT,
        "A cluster has no active ResourceManager with a node. A standby's zeros, and a frozen /prom, are left out.",
        "Scrape both ResourceManagers of an HA pair. If you already do, check that NodeManagers are running.",
        seen=(m.ACTIVE_NODES.reduce("count", facts.CLUSTER).unless(SEEM_ACTIVE),),
        affects=(m.ACTIVE_NODES,),
    ),
    Cause(
        "frozen-page",
        State.NOTE,
        "A ResourceManager's /prom has been frozen since a failover, so it is left out.",
        "Restart that ResourceManager while it is on standby, or scrape jmx_exporter, which does not freeze.",
        seen=(FROZEN,),
    ),
    Cause(
        "unscraped-nodes",
        State.NOTE,
        "Fewer NodeManagers report than are active, so figures of nodes and containers leave some out.",
        "Scrape every NodeManager, through the same exporter.",
        seen=(VCORES.node_allocated.reduce("count", facts.CLUSTER) < NODE_COUNT,),
        adds=FOR_EACH_NODE._replace(number=NODE_COUNT - VCORES.node_allocated.reduce("count", facts.CLUSTER)),
    ),
    Cause(
        "drift",
        State.NOTE,
        "YARN's running totals have drifted. The figures are repaired where they can be, and withheld elsewhere.",
        f"{trust.RESTART} {OR_REST}",
        seen=(_above_zero(trust.NEGATIVE_TOTALS) | _above_zero(trust.DRIFTED_QUEUES),),
    ),
    Cause(
        "draining",
        State.NOTE,
        "Every node is draining, so no container can start, and the cluster is only as large as what still runs.",
        "If that is not meant, take nodes off the exclude list, and run `yarn rmadmin -refreshNodes`.",
        seen=(m.ACTIVE_NODES.equals(0).only(SEEM_ACTIVE),),
    ),
    Cause(
        "other-resources",
        State.NOTE,
        f"{OTHER_RESOURCE_LEADS} Those queues have no dominant share, and are not judged to be starved.",
        READ_THE_RESOURCE,
        seen=(_above_zero(trust.OTHER_RESOURCE),),
        adds=FOR_EACH_QUEUE,
    ),
    Cause(
        "am-vcores",
        State.NOTE,
        "The limit on ApplicationMasters arrives only for memory, so their figure misses a limit on vcores.",
        "Let through every name in collectors/yarn/keep.yaml, which adds 2 series for each queue.",
        seen=(either(MEMORY.am_limit, MEMORY.fair_am_limit),),
        unseen=(VCORES.am_limit, VCORES.fair_am_limit),
    ),
    Cause(
        "negative-nodes",
        State.NOTE,
        "A NodeManager's running totals have drifted below 0, so that node's figures are withheld.",
        "Restart the one that `allocgauge query yarn.trust.negative_nodes --by node` finds.",
        seen=(_above_zero(trust.NEGATIVE_NODES),),
    ),
    Cause(
        "phantom-pending",
        State.NOTE,
        "A queue with no application has containers pending in YARN's totals. The figures leave them out.",
        trust.RESTART,
        seen=(_above_zero(trust.PHANTOM_PENDING),),
    ),
    Cause(
        "unknown-maximums",
        State.NOTE,
        "No gauge gives some queues' maximum, as in a labelled partition, so their percentage of it is withheld.",
        USE_REST,
        seen=(facts.MEMORY.of(facts.GUARANTEED).unless(facts.MEMORY.of(facts.MAXIMUM)),),
        adds=FOR_EACH_QUEUE,
    ),
    Cause(
        "unknown-guarantees",
        State.NOTE,
        "Some queues have used up their guarantee, and YARN's gauges no longer show it. Their percentage is withheld.",
        f"Load the recording rules and set recording_rules: true, or give the guarantee in yarn.guarantees. {OR_REST}",
        seen=(_above_zero(trust.WITHHELD_QUEUES),),
    ),
)


def _allocated_over(resource: ResourceGauges, gauge: Expr) -> Ratio:
    """A queue's Allocated over another of its gauges, in the default partition."""
    return Ratio.together(
        default_partition(resource.default.allocated.only(ACTIVE)), default_partition(gauge.only(ACTIVE))
    )


def _allocated_over_total(resource: ResourceGauges) -> Ratio:
    """Allocated / (Allocated + Available), the usual figure where YARN publishes no UsedCapacity.

    That is so under the Fair Scheduler, and in labelled partitions.
    """
    default, partitioned = resource.default, resource.partitioned
    allocated = every_partition(default.allocated.unless(m.USED_CAPACITY), partitioned.allocated).only(ACTIVE)
    return Ratio.together(allocated, allocated + every_partition(default.available, partitioned.available))


def _compare_of_guarantee(resource: facts.Resource, gauges: ResourceGauges) -> Comparison:
    gauge = gauges.guaranteed
    usual = (
        Usual("YARN shows"),
        Usual("Allocated / (Allocated + Available) gives", _allocated_over_total(gauges)),
        Usual(f"Allocated / {gauge.name} gives", _allocated_over(gauges, gauge), always=False),
    )
    return Comparison(queues.OF_GUARANTEE[resource], queues.QUEUE, usual)


def _compare_of_maximum(resource: facts.Resource, gauges: ResourceGauges) -> Comparison:
    usual = (
        Usual(f"Allocated / {gauge.name} gives", _allocated_over(gauges, gauge))
        for gauge in (gauges.max_capacity, gauges.max_share)
    )
    return Comparison(queues.OF_MAXIMUM[resource], queues.QUEUE, tuple(usual))


def _core_percent(scope: Scope) -> Expr:
    return scope.roll_up(latest(m.CORE_PERCENT).reduce("max", facts.CONTAINER))


_PENDING_AT_ROOT = Total(at_root(m.PENDING_CONTAINERS).only(ACTIVE))

# Where GPUs are a queue's dominant resource, YARN's own figure is about them. Ours is withheld, and `report` says why.
_LED_BY_ANOTHER = Total(facts.USED_CAPACITY.to(Unit.PERCENT).only(facts.OTHER_RESOURCE_LEADS > 0), "max")

_COMPARISONS = (
    *map(_compare_of_guarantee, facts.RESOURCES, m.RESOURCES),
    Comparison(queues.DOMINANT, queues.QUEUE, (Usual("YARN shows", _LED_BY_ANOTHER),), only_beside_usual=True),
    *map(_compare_of_maximum, facts.RESOURCES, m.RESOURCES),
    *(Comparison(clusters.ALLOCATED[resource], (), (Usual("the root queue shows"),)) for resource in facts.RESOURCES),
    Comparison(clusters.PENDING_CONTAINERS, (), (Usual("the root queue shows", _PENDING_AT_ROOT, always=False),)),
    Comparison(
        nodes.OF_ALLOCATION[facts.VCORES],
        ("container",),
        (Usual("PCpuUsagePercent shows", Computed(facts.CONTAINER, _core_percent)),),
    ),
    Comparison(nodes.NODE_CPU, ("node",), ()),
)

_REST_DIAGNOSIS = Diagnosis(
    setup=rest.SETUP,
    targets=(exported.UP,),
    daemon_dims=_DAEMON_DIMS,
    leader=exported.UP > 0,
    own_labels=(),
    together=rest.TOGETHER,
    causes=rest.CAUSES,
    comparisons=tuple(
        replace(comparison, usual=()) for comparison in _COMPARISONS if comparison.signal.id not in LACKING
    ),
    needs_records=False,
    custom_metrics=estimate_custom_metrics,
)
_NODEMANAGERS_DIAGNOSIS = Diagnosis(
    setup=_SETUP,
    targets=(VCORES.node_allocated,),
    leader=VCORES.node_allocated.reduce("count", facts.CLUSTER),
    own_labels=("context", "name"),
    together=(Together(_of_each_resource("node_allocated"), _CONTAINER_GAUGES[:1]), Together(_CONTAINER_GAUGES)),
    # Only a ResourceManager's gauges count the containers, so the cost of a fix is not known here.
    causes=tuple(replace(cause, adds=None) for cause in ABSENCES if {*cause.affects} & {*nodes.OF_CONTAINERS}),
    comparisons=tuple(comparison for comparison in _COMPARISONS if comparison.signal in nodes.OF_CONTAINERS),
    is_companion=True,
    needs_records=False,
)

DIAGNOSIS = Diagnosis(
    setup=_SETUP,
    targets=(m.ACTIVE_NODES, VCORES.node_allocated),
    daemon_dims=_DAEMON_DIMS,
    leader=SEEM_ACTIVE,
    own_labels=("clustermetrics", "context", "name"),
    choices=(
        Choice(
            "exporter", "builtin for Hadoop's /prom; jmx or jmx-lowercase for jmx_exporter; rest for allocgauge export"
        ),
    ),
    survey=discovery.survey,
    declarations=DECLARATIONS,
    together=(
        Together((*_QUEUE_GAUGES, *_APPLICATION_GAUGES)),
        Together((m.USED_CAPACITY, m.USED_FRACTION), (MEMORY.guaranteed,)),
        Together((MEMORY.am_used, MEMORY.am_limit)),
        Together(
            (*_of_each_resource("guaranteed", "max_capacity"), m.GUARANTEED_FRACTION, m.MAX_FRACTION),
            (m.USED_CAPACITY.only(MEMORY.capability),),
        ),
        Together(_of_each_resource("steady_share", "max_share")),
        Together((MEMORY.fair_am_used, MEMORY.fair_am_limit)),
        Together((*_PARTITION_GAUGES, m.PARTITION_CONTAINERS, m.PARTITION_PENDING_CONTAINERS)),
        Together(_of_each_resource("capability")),
        Together(_NODE_GAUGES, (m.NODE_CPU,)),
        Together(_CONTAINER_GAUGES),
    ),
    causes=(*_FINDINGS, *ABSENCES),
    feeds=(*rest.FEEDS, *FEEDS),
    comparisons=_COMPARISONS,
    datadog_source=DatadogChoice(
        "source", "allocgauge export, our Agent configs, or the stock check", ("rest", "openmetrics", "agent-check")
    ),
    of_source={"rest": _REST_DIAGNOSIS, "nodemanagers": _NODEMANAGERS_DIAGNOSIS},
    custom_metrics=estimate_custom_metrics,
)
