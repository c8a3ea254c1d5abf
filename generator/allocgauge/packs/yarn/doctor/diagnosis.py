"""What to detect in YARN's telemetry, and what can be wrong with it."""

from dataclasses import replace

from allocgauge.expr import Expr, Metric, Scope, either
from allocgauge.model.diagnosis import Cause, Choice, DatadogChoice, Diagnosis, State, Together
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
    USE_REST,
)
from allocgauge.packs.yarn.doctor.comparisons import COMPARISONS
from allocgauge.packs.yarn.signals import trust
from allocgauge.packs.yarn.sources.datadog import estimate_custom_metrics
from allocgauge.packs.yarn.sources.gauges import metrics as m
from allocgauge.packs.yarn.sources.gauges.drift import DRIFTED
from allocgauge.packs.yarn.sources.gauges.kinds import DECLARATIONS
from allocgauge.packs.yarn.sources.gauges.metrics import MEMORY, RESOURCES, VCORES
from allocgauge.packs.yarn.sources.gauges.resourcemanagers import ACTIVE, FROZEN, NODE_COUNT, SEEM_ACTIVE
from allocgauge.packs.yarn.sources.gauges.shapes import at_root
from allocgauge.packs.yarn.sources.rest import diagnosis as rest
from allocgauge.packs.yarn.sources.rest import metrics as exported
from allocgauge.packs.yarn.sources.rest.source import LACKING

_OUR_EXPORTER = (
    "Scrape Hadoop's own /prom (3.3.2 and later, with hadoop.prometheus.endpoint.enabled), "
    "or run jmx_exporter with collectors/yarn/jmx_exporter.yaml."
)


def _of_each(*names: str) -> tuple[Metric, ...]:
    return tuple(getattr(resource, name) for resource in RESOURCES for name in names)


def _totals(*totals: m.Totals) -> tuple[Metric, ...]:
    return tuple(metric for one in totals for metric in (one.allocated, one.reserved, one.pending, one.available))


def _any(signal: Signal) -> Expr:
    return signal.formula.build(Scope(facts.CLUSTER)) > 0


_OF_ROOT = at_root(MEMORY.default.allocated.unless(DRIFTED) > 0).only(ACTIVE)
_OF_LEAVES = MEMORY.default.allocated.only(facts.LEAVES).reduce("sum", facts.RM)
_OF_QUEUES = (*_totals(VCORES.default, MEMORY.default), m.ACTIVE_NODES)
_OF_APPLICATIONS = (m.CONTAINERS, m.PENDING_CONTAINERS, m.APPS_RUNNING, m.APPS_PENDING, m.ACTIVE_USERS)
_OF_PARTITIONS = _totals(VCORES.partitioned, MEMORY.partitioned)
_OF_NODES = _of_each("node_allocated", "node_available")
_OF_CONTAINERS = tuple(metric for metric in m.ALL if "container" in metric.dims)

_FINDINGS = (
    Cause(
        "no-resourcemanager",
        State.FAULT,
        "NodeManagers report, but no ResourceManager's root queue does.",
        "Scrape every ResourceManager through the same exporter as the nodes, with no rule that changes its labels.",
        seen=(VCORES.node_allocated,),
        unseen=(MEMORY.default.allocated,),
        affects=_OF_QUEUES,
    ),
    Cause(
        "one-queue",
        State.FAULT,
        "Only one queue arrives. Some exporters' rules keep only root, and before Hadoop 3.3.2 /prom shows only one.",
        "Run jmx_exporter with collectors/yarn/jmx_exporter.yaml.",
        seen=(MEMORY.default.allocated.reduce("count", facts.RM).equals(1).unless(MEMORY.steady_share),),
        affects=_OF_QUEUES,
    ),
    Cause(
        "missing-queues",
        State.FAULT,
        "Queues are missing: root uses far more than those that arrive. Some exporters drop deep or hyphenated queues.",
        f"{_OUR_EXPORTER} {OR_REST}",
        seen=(_OF_LEAVES / _OF_ROOT < 0.8,),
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
        adds=FOR_EACH_NODE._replace(among=NODE_COUNT - VCORES.node_allocated.reduce("count", facts.CLUSTER)),
    ),
    Cause(
        "drift",
        State.NOTE,
        "YARN's running totals have drifted. The figures are repaired where they can be, and withheld elsewhere.",
        f"{trust.RESTART} {OR_REST}",
        seen=(_any(trust.NEGATIVE_TOTALS) | _any(trust.DRIFTED_QUEUES),),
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
        USE_REST,
        seen=(_any(trust.OTHER_RESOURCE),),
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
        seen=(_any(trust.NEGATIVE_NODES),),
    ),
    Cause(
        "phantom-pending",
        State.NOTE,
        "A queue with no application has containers pending in YARN's totals. The figures leave them out.",
        trust.RESTART,
        seen=(_any(trust.PHANTOM_PENDING),),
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
        seen=(_any(trust.WITHHELD_QUEUES),),
    ),
)

_OF_REST = Diagnosis(
    setup=rest.SETUP,
    targets=(exported.UP,),
    leader=exported.UP > 0,
    own_labels=(),
    together=rest.TOGETHER,
    causes=rest.CAUSES,
    comparisons=tuple(replace(one, usual=()) for one in COMPARISONS if one.signal.id not in LACKING),
    custom_metrics=estimate_custom_metrics,
)

DIAGNOSIS = Diagnosis(
    setup=_OUR_EXPORTER,
    targets=(m.ACTIVE_NODES, VCORES.node_allocated),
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
        Together((*_OF_QUEUES, *_OF_APPLICATIONS)),
        Together((m.USED_CAPACITY, m.USED_FRACTION), (MEMORY.guaranteed,)),
        Together((MEMORY.am_used, MEMORY.am_limit)),
        Together(
            (*_of_each("guaranteed", "max_capacity"), m.GUARANTEED_FRACTION, m.MAX_FRACTION),
            (m.USED_CAPACITY.only(MEMORY.capability),),
        ),
        Together(_of_each("steady_share", "max_share")),
        Together((MEMORY.fair_am_used, MEMORY.fair_am_limit)),
        Together((*_OF_PARTITIONS, m.PARTITION_CONTAINERS, m.PARTITION_PENDING_CONTAINERS)),
        Together(_of_each("capability")),
        Together(_OF_NODES, (m.NODE_CPU,)),
        Together(_OF_CONTAINERS),
    ),
    causes=(*_FINDINGS, *ABSENCES),
    feeds=(*rest.FEEDS, *FEEDS),
    comparisons=COMPARISONS,
    datadog_source=DatadogChoice(
        "source", "allocgauge export, our Agent configs, or the stock check", ("rest", "openmetrics", "agent-check")
    ),
    of_source={"rest": _OF_REST},
    custom_metrics=estimate_custom_metrics,
)
