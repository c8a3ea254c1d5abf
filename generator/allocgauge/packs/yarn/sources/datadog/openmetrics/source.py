"""The facts of clusters, nodes and containers from our Agent configs, and the source as a whole."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from allocgauge.expr import Computed, Expr, Fact, Match, Metric, Number, Scope
from allocgauge.expr.switches import Amount, AnyOf, Holds
from allocgauge.kit.datadog.cases import Case
from allocgauge.kit.datadog.readings import FactKey, Reading, by_scope, summed
from allocgauge.kit.settings.datadog import cluster_tag
from allocgauge.model.datadog import DatadogSource, Subset, Tag
from allocgauge.model.signals import Approximate, Unavailable, Variant
from allocgauge.packs.yarn import facts
from allocgauge.packs.yarn.facts import CLUSTER, CONTAINER
from allocgauge.packs.yarn.settings import YarnSettings
from allocgauge.packs.yarn.signals import outages
from allocgauge.packs.yarn.signals.queues import WAITING_OF_GUARANTEE
from allocgauge.packs.yarn.sources.datadog import starved
from allocgauge.packs.yarn.sources.datadog.cases import by_partition
from allocgauge.packs.yarn.sources.datadog.openmetrics import collected as m
from allocgauge.packs.yarn.sources.datadog.openmetrics import queues
from allocgauge.packs.yarn.sources.datadog.openmetrics.collected import (
    MEMORY,
    VCORES,
    CollectedResource,
    ContainerMetrics,
)
from allocgauge.packs.yarn.sources.datadog.openmetrics.queues import DRIFT, PHANTOM, UNGUARDED, QueueFigures
from allocgauge.packs.yarn.sources.datadog.openmetrics.root_queue import RootFigures, not_overshot
from allocgauge.packs.yarn.sources.datadog.readings import ANY_APPLICATION, FILL, LACKING, for_each, variants

_PARTITION = CLUSTER | {"partition"}
_ROOT = Match("queue", ("root",))
_LARGEST_FLOAT32 = 3.4028234663852886e38


def _at_root(gauge: Expr, scope: Scope) -> Expr:
    """Root's gauge, summed over every partition. The errors that a moved node label causes cancel out in that sum."""
    return scope.roll_up(gauge.where(_ROOT))


def _applications(scope: Scope) -> Expr:
    return _at_root(m.APPS_RUNNING + m.APPS_PENDING, scope)


def _real_demand(pending: Metric, scope: Scope) -> Expr:
    """What is pending, or 0 while the cluster has no application that could be asking for it."""
    return (_at_root(pending, scope) >= 0) * Holds(_applications(scope) > 0)


def _partition_size(resource: CollectedResource, root: QueueFigures) -> Expr:
    available = root.sum(resource.available)
    size = (root.used(resource) + available).only(not_overshot(root.sum(resource.reserved), available))
    return root.if_scheduled(resource, size.only(root.root.totals_hold))


def _full_while_waiting(scope: Scope) -> Expr:
    root = QueueFigures(Case(scope).within(_ROOT))
    return queues.fullness(root).only(root.waits)


def _negative(scope: Scope) -> Expr:
    memory, vcores, reserved, pending = (
        scope.roll_up(gauge, "min") < 0
        for gauge in (MEMORY.allocated, VCORES.allocated, MEMORY.reserved, m.PENDING_CONTAINERS)
    )
    return Holds(AnyOf(AnyOf(memory, vcores), AnyOf(reserved, pending)))


def _vcores_of_nodes(scope: Scope) -> Expr:
    size = scope.roll_up(VCORES.node_allocated + VCORES.node_available)
    return size.only(size >= scope.roll_up(VCORES.capability)).only(RootFigures(scope).is_single)


def _active(scope: Scope) -> Expr:
    """The number of active ResourceManagers: 0, 1, or 2 for more than one.

    A standby has no active nodes and no size. The size counts too, since a node that drains is in it but not active.
    """
    total, most = scope.roll_up(m.ACTIVE_NODES), scope.roll_up(m.ACTIVE_NODES, "max")
    return Holds(AnyOf(most > 0, scope.roll_up(MEMORY.capability, "max") > 0)) + Holds(total > most)


def _measured(usage: ContainerMetrics, scope: Scope) -> Expr:
    """The containers' allocation, scaled down to the share of their readings that hold a sample.

    A reading with no new sample has a false mean of 0, and the largest float as its lowest sample. So the mean of the
    lowest samples, divided by that float, is the share of such readings, over time and over containers alike.
    """
    lowest = scope.roll_up(usage.lowest) / scope.roll_up(usage.lowest, "count")
    return scope.roll_up(usage.limit) * (Number(1) - lowest / Amount(_LARGEST_FLOAT32, lowest.unit))


def _of_resource(resource: CollectedResource) -> dict[Fact, Reading]:
    def of_partition(build: Callable[[QueueFigures], Expr], bound: str = "", gaps: str = "") -> Reading:
        return Reading(lambda case: build(QueueFigures(case.within(_ROOT))), _PARTITION, bound, gaps, by_partition)

    usage = m.OF_CONTAINERS[resource]
    unsampled = "Exact for one container. Over several, one whose reading holds no sample counts as the others' mean."
    return {
        facts.CLUSTER_SIZE: by_scope(
            lambda scope: scope.roll_up(resource.capability).only(RootFigures(scope).is_single), CLUSTER
        ),
        facts.CLUSTER_ALLOCATED: by_scope(lambda scope: _at_root(resource.allocated, scope) >= 0, CLUSTER),
        facts.CLUSTER_PENDING: by_scope(partial(_real_demand, resource.pending), CLUSTER, ANY_APPLICATION),
        facts.PARTITION_SIZE: of_partition(
            partial(_partition_size, resource), gaps=f"{DRIFT} So is a full one with reservations."
        ),
        facts.PARTITION_ALLOCATED: of_partition(lambda root: root.sum(resource.allocated)),
        facts.PARTITION_PENDING: of_partition(lambda root: root.sum(resource.pending) >= 0, PHANTOM),
        facts.ROOT_ALLOCATED: by_scope(
            lambda scope: RootFigures(scope).sum(resource.allocated).only(RootFigures(scope).is_single), CLUSTER
        ),
        facts.ROOT_AVAILABLE: by_scope(lambda scope: RootFigures(scope).sum(resource.available), CLUSTER),
        facts.NODE_SIZE: summed(resource.node_allocated + resource.node_available),
        facts.NODE_ALLOCATED: summed(resource.node_allocated),
        facts.CONTAINER_MEAN: by_scope(lambda scope: (scope.roll_up(usage.mean) >= 0).to(resource.unit), CONTAINER),
        facts.CONTAINER_MEASURED: by_scope(partial(_measured, usage), CONTAINER, unsampled),
        facts.CONTAINER_PEAK: summed(
            usage.peak.to(resource.unit), "Exact from a container's first sample, and 0 before it."
        ),
        facts.CONTAINER_ALLOCATED: summed(usage.limit),
    }


def _unused_at_peak(scope: Scope) -> Expr:
    return scope.roll_up(m.OF_CONTAINERS[MEMORY].limit) - scope.roll_up(m.OF_CONTAINERS[MEMORY].peak)


_READINGS: dict[FactKey, Reading] = {
    **for_each(_of_resource, VCORES, MEMORY),
    facts.CLUSTER_PENDING_CONTAINERS: by_scope(partial(_real_demand, m.PENDING_CONTAINERS), CLUSTER, ANY_APPLICATION),
    facts.PENDING_APPLICATIONS: replace(
        summed(m.APPS_PENDING),
        dims=CLUSTER | {"queue"},
        gaps="An unmanaged application counts until its first container.",
    ),
    facts.NODE_CPU_USED: summed(m.NODE_CPU),
    facts.VCORES_ON_NO_NODE: by_scope(
        lambda scope: _at_root(VCORES.allocated, scope) - scope.roll_up(VCORES.node_allocated - m.NODE_OPPORTUNISTIC),
        CLUSTER,
    ),
    facts.VCORES_OF_NODES: by_scope(_vcores_of_nodes, CLUSTER),
    facts.ACTIVE: by_scope(
        _active, CLUSTER, "A former active one counts until it is restarted, since its /prom stays as it was."
    ),
    facts.NEGATIVE_TOTALS: by_scope(
        _negative, m.QUEUE, "Over several queues it is 1 if any has the fault, not their number."
    ),
    facts.NEGATIVE_NODES: by_scope(
        lambda scope: Holds(scope.roll_up(VCORES.node_allocated, "min") < 0),
        facts.NODE,
        "It goes by vcores. Over several nodes it is 1 if any has the fault, not their number.",
    ),
    facts.DRIFTED: by_scope(
        lambda scope: Holds(Holds(RootFigures(scope).totals_hold) < 1),
        CLUSTER,
        "1 if the default partition has drifted by 1024 MB or more, or a former active ResourceManager is frozen.",
    ),
    facts.PHANTOM_PENDING: by_scope(
        lambda scope: Holds((_at_root(m.PENDING_CONTAINERS, scope) > 0).only(_applications(scope) <= 0)),
        CLUSTER,
        "1 if the cluster has containers pending and no application at all.",
    ),
}
_ENDED = Unavailable(
    "The JMX check finds a bean too late for the 10 s in which an ended container reports.",
    "Set `yarn.nodemanager.container-metrics.period-ms`, and running ones report.",
)
_OWN_VARIANTS: dict[str, Variant] = {
    **dict.fromkeys(
        (signal.id for signal in outages.SIGNALS),
        Unavailable("The Agent configs do not collect it.", "Set `yarn.datadog.source: rest`, or `agent-check`."),
    ),
    **LACKING,
    "yarn.partition.waiting.allocated": Approximate(
        Computed(_PARTITION, _full_while_waiting), f"High by what is reserved. {UNGUARDED}"
    ),
    "yarn.container.ended.cpu.of_allocation": _ENDED,
    "yarn.container.ended.memory.of_allocation": _ENDED,
    "yarn.container.memory.unused": Approximate(
        Computed(CONTAINER, _unused_at_peak), "A container counts as idle until its first sample."
    ),
    "yarn.trust.withheld_queues": Unavailable("Datadog cannot count what is absent."),
    "yarn.trust.other_resource": Unavailable("Only the queries for Prometheus look for other resources."),
    "yarn.trust.sentinel_readings": Unavailable("It would cost one more custom metric for every container."),
}


def source(settings: YarnSettings) -> DatadogSource:
    of_queues = queues.own_formulas(settings.guarantees)
    return DatadogSource(
        id="openmetrics",
        title="the generated Agent configs",
        names=m.NAMES,
        tags={
            **{dim: Tag((dim,)) for dim in ("queue", "application", "container")},
            "partition": Tag(
                ("partition",),
                monitored=(Subset((), "default partition"), Subset(("partition",), "labelled partitions")),
            ),
            "cluster": cluster_tag(settings.datadog),
            "node": Tag(("host",)),
        },
        variants=variants(_READINGS | queues.readings(settings.guarantees)) | of_queues | _OWN_VARIANTS,
        watches={WAITING_OF_GUARANTEE.id: (starved.from_openmetrics(of_queues[WAITING_OF_GUARANTEE.id]),)},
        otherwise=Unavailable("The Agent configs do not collect it."),
        caveats={
            **dict.fromkeys(
                ("cluster", "queue"),
                "Shares and pending work are approximate: select one cluster, and check in YARN's UI before you act "
                "on a queue with absolute capacities or node labels.",
            ),
            "nodes": "Containers' figures are approximate: one that has just started reads too low.",
            "trust": "These counts are approximate: 1 means that the fault is there, in any number of queues or nodes.",
        },
        scope=(
            "Queue and partition figures need one cluster selected. They and the cluster's are withheld until a "
            "ResourceManager that has gone on standby is restarted. "
            "The default partition has no `partition` tag, and so is listed as N/A."
        ),
        fill=FILL,
        agent_configs=m.AGENT_CONFIGS,
    )
