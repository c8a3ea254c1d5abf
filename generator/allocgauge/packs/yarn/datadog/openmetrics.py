"""Our own Agent configs: the OpenMetrics check on each daemon's /prom, and JMX for containers."""

from collections.abc import Callable
from functools import partial

from allocgauge.expr import Computed, Expr, Match, Metric, Number, Ratio, Scope, percent
from allocgauge.expr.switches import Amount, AnyOf, Holds
from allocgauge.model.datadog import DatadogSource, Subset, Tag, cluster_tag
from allocgauge.model.signals import Approximate, Exact, Unavailable, Variant
from allocgauge.packs.yarn.datadog import collected as m
from allocgauge.packs.yarn.datadog import openmetrics_queues
from allocgauge.packs.yarn.datadog.books import Cluster, Queue, not_overshot
from allocgauge.packs.yarn.datadog.cases import FILL, Case, by_partition, figure
from allocgauge.packs.yarn.datadog.collected import MEMORY, VCORES, Resource, Usage
from allocgauge.packs.yarn.datadog.openmetrics_queues import DRIFT, PHANTOM, UNGUARDED, of_books, of_one_cluster, waits
from allocgauge.packs.yarn.metrics import CLUSTER, CONTAINER
from allocgauge.packs.yarn.settings import YarnSettings

_PARTITION = CLUSTER | {"partition"}
_ROOT = Match("queue", ("root",))
_LARGEST_FLOAT32 = 3.4028234663852886e38
_ANY_QUEUE = "Over several queues it is 1 if any has the fault, not their number."


def _at_root(metric: Metric, scope: Scope) -> Expr:
    """Over every partition, in which sum the errors of a moved label cancel out."""
    return scope.roll_up(metric.where(_ROOT))


def _applications(scope: Scope) -> Expr:
    return scope.roll_up(m.APPS_RUNNING + m.APPS_PENDING)


def _real_demand(pending: Metric, scope: Scope) -> Expr:
    return (_at_root(pending, scope) >= 0) * Holds(_applications(Case(scope).within(_ROOT).scope) > 0)


def _of_cluster(resource: Resource, demanded: bool, scope: Scope) -> Expr:
    allocated = _at_root(resource.allocated, scope) >= 0
    wanted = allocated + _real_demand(resource.pending, scope) if demanded else allocated
    return percent(wanted, scope.roll_up(resource.capability)).only(Cluster(scope).is_one)


def _of_partition(resource: Resource, demanded: bool, case: Case) -> Expr:
    root = Queue(case.within(_ROOT))
    allocated, available = root.sum(resource.allocated), root.sum(resource.available)
    wanted = allocated + (root.sum(resource.pending) >= 0) if demanded else allocated
    holds = not_overshot(root.sum(resource.reserved), available).only(root.cluster.sound)
    scheduled = holds.only(root.cluster.counts_vcores) if resource is VCORES else holds
    return percent(wanted, root.used(resource) + available).only(scheduled)


def _full_while_waiting(scope: Scope) -> Expr:
    root = Queue(Case(scope).within(_ROOT))
    return of_books(root).only(waits(root))


def _negative(scope: Scope) -> Expr:
    memory, vcores, reserved, pending = (
        scope.roll_up(one, "min") < 0
        for one in (MEMORY.allocated, VCORES.allocated, MEMORY.reserved, m.PENDING_CONTAINERS)
    )
    return Holds(AnyOf(AnyOf(memory, vcores), AnyOf(reserved, pending)))


def _phantom(scope: Scope) -> Expr:
    root = Case(scope).within(_ROOT).scope
    return Holds((root.roll_up(m.PENDING_CONTAINERS) > 0).only(_applications(root) <= 0))


def _nodes_gap(scope: Scope) -> Expr:
    size = scope.roll_up(VCORES.node_allocated + VCORES.node_available)
    gap = percent(_at_root(VCORES.allocated, scope) - scope.roll_up(VCORES.node_allocated), size)
    return gap.only((size >= scope.roll_up(VCORES.capability)).only(Cluster(scope).is_one))


def _active(scope: Scope) -> Expr:
    total, most = scope.roll_up(m.ACTIVE_NODES), scope.roll_up(m.ACTIVE_NODES, "max")
    return Holds(most > 0) + Holds(total > most)


def _of_allocation(usage: Usage, scope: Scope) -> Expr:
    """A reading with no new sample is a false 0, so the allocation counts only as far as it was sampled.

    Such a reading's lowest sample is the largest float. So the mean of those gives their share, in time and in space.
    """
    lowest = scope.roll_up(usage.lowest) / scope.roll_up(usage.lowest, "count")
    sampled = Number(1) - lowest / Amount(_LARGEST_FLOAT32, lowest.unit)
    return percent((scope.roll_up(usage.mean) >= 0).to(usage.limit.unit), scope.roll_up(usage.limit) * sampled)


def _variants() -> dict[str, Variant]:
    of_cluster = partial(Computed, CLUSTER)

    def of_partition(build: Callable[[Case], Expr]) -> Computed:
        return Computed(_PARTITION, lambda scope: figure(by_partition(scope), build))

    phantom = "Phantom demand counts for as long as the cluster has any application."
    found: dict[str, Variant] = {
        "yarn.cluster.containers.pending": Approximate(
            of_cluster(partial(_real_demand, m.PENDING_CONTAINERS)), phantom
        ),
        "yarn.partition.waiting.allocated": Approximate(
            Computed(_PARTITION, _full_while_waiting), f"High by what is reserved. {UNGUARDED}"
        ),
        "yarn.node.cpu.of_allocation": Exact(Ratio.together(m.NODE_CPU, VCORES.node_allocated)),
        "yarn.trust.negative_totals": Approximate(Computed(m.QUEUE, _negative), _ANY_QUEUE),
        "yarn.trust.drifted_queues": Approximate(
            of_cluster(lambda scope: Holds(Holds(Cluster(scope).sound) < 1)),
            "1 if the default partition has drifted by 1024 MB or more, or a former active ResourceManager is frozen.",
        ),
        "yarn.trust.phantom_pending": Approximate(
            of_cluster(_phantom), "1 if the cluster has containers pending and no application at all."
        ),
        "yarn.trust.nodes_gap": Exact(of_cluster(_nodes_gap)),
        "yarn.trust.active_resourcemanagers": Approximate(
            of_cluster(_active), "A former active one counts until it is restarted, since its /prom stays as it was."
        ),
        "yarn.trust.withheld_queues": Unavailable("Datadog cannot count what is absent."),
        "yarn.trust.sentinel_readings": Unavailable("It would cost one more custom metric for every container."),
    }
    for one in (VCORES, MEMORY):
        root = one.allocated.where(queue="root", partition=""), one.available.where(queue="root", partition="")
        found |= {
            f"yarn.cluster.{one.name}.allocated": Exact(of_cluster(partial(_of_cluster, one, False))),
            f"yarn.cluster.{one.name}.demanded": Approximate(of_cluster(partial(_of_cluster, one, True)), phantom),
            f"yarn.partition.{one.name}.allocated": Exact(
                of_partition(partial(_of_partition, one, False)), gaps=f"{DRIFT} So is a full one with reservations."
            ),
            f"yarn.partition.{one.name}.demanded": Approximate(
                of_partition(partial(_of_partition, one, True)), f"{PHANTOM} {DRIFT}"
            ),
            f"yarn.node.{one.name}.allocated": Exact(
                Ratio.together(one.node_allocated, one.node_allocated + one.node_available)
            ),
            f"yarn.usual.root_{one.name}": of_one_cluster(of_cluster(Ratio.together(root[0], root[0] + root[1]).build)),
        }
    for usage in m.USAGES:
        found |= {
            f"yarn.container.{usage.name}.of_allocation": Approximate(
                Computed(CONTAINER, partial(_of_allocation, usage)),
                "Exact for one container. Over several, one whose reading holds no sample counts as the others' mean.",
            ),
            f"yarn.container.{usage.name}.peak": Approximate(
                Ratio.together(usage.peak.to(usage.limit.unit), usage.limit),
                "Exact from a container's first sample, and 0 before it.",
            ),
            f"yarn.container.ended.{usage.name}.of_allocation": Unavailable(
                "The JMX check finds a bean too late for the 10 s in which an ended container reports.",
                "Set `yarn.nodemanager.container-metrics.period-ms`, and running ones report.",
            ),
        }
    return found


def source(settings: YarnSettings) -> DatadogSource:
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
            "cluster": cluster_tag(settings.datadog.cluster_label, settings.datadog.monitors_by_env),
            "node": Tag(("host",)),
        },
        variants=_variants() | openmetrics_queues.variants(settings.guarantees),
        otherwise=Unavailable("The Agent configs do not collect it."),
        scope=(
            "Queue and partition figures need one cluster selected. They and the cluster's are withheld until a "
            "ResourceManager that has gone on standby is restarted. "
            "The default partition has no `partition` tag, and so is listed as N/A."
        ),
        fill=FILL,
        agent_configs=m.AGENT_CONFIGS,
    )
