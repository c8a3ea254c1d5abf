"""YARN's telemetry, under Hadoop's own attribute names."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, cached_property

from allocgauge.expr import Expr, Given, Metric, Unit
from allocgauge.packs.yarn import facts
from allocgauge.packs.yarn.facts import CONTAINER, NODE, PARTITION_QUEUE, QUEUE, RM, NodeState

# The dimensions of each family of gauges. A family is one of Hadoop's beans, or a subset of its series.
FAMILIES = {
    "ClusterMetrics": RM,
    "RpcDetailedActivity": RM,
    "QueueMetrics": QUEUE,  # resources of the default partition only, but applications of all
    "TopLevelQueueMetrics": QUEUE,  # the same beans, for root's children
    "BelowRootQueueMetrics": QUEUE,  # and for every queue but root
    "PartitionQueueMetrics": PARTITION_QUEUE,
    "UserQueueMetrics": QUEUE | {"user"},  # the User families exist only if user metrics are turned on
    "UserPartitionQueueMetrics": PARTITION_QUEUE | {"user"},
    "NodeManagerMetrics": NODE,
    "ContainerResource": CONTAINER,
}
ALL: list[Metric] = []  # `_metric` adds each gauge that it declares


def bean(metric: Metric) -> str:
    """The name of the bean that holds the metric: QueueMetrics for the family TopLevelQueueMetrics."""
    return re.sub("^(TopLevel|BelowRoot|User)", "", metric.family)


def key_of(metric: Metric) -> str:
    """The metric's key under `names` in the config, such as `QueueMetrics.AllocatedMB`."""
    return f"{bean(metric)}.{metric.name}"


def _metric(family: str, attribute: str, unit: Unit = Unit.COUNT) -> Metric:
    ALL.append(Metric(attribute, unit, FAMILIES[family], family))
    return ALL[-1]


@dataclass(frozen=True, eq=False)
class Totals:
    """A queue's amounts of one resource. All but `available` are running totals, which can drift."""

    allocated: Metric
    reserved: Metric
    pending: Metric
    available: Metric

    @cached_property
    def held(self) -> Expr:
        """What the Capacity Scheduler counts as use."""
        return self.allocated + self.reserved


@dataclass(frozen=True, eq=False)
class QueueGauges(facts.Resource):
    """The gauges that every resource has, GPUs and the like included."""

    default: Totals  # from QueueMetrics: the default partition only
    partitioned: Totals  # from PartitionQueueMetrics: each partition
    guaranteed: Metric
    max_capacity: Metric
    user_allocated: Metric
    user_allocated_in_partition: Metric

    @property
    def metrics(self) -> tuple[Metric, ...]:
        both = self.default, self.partitioned
        totals = (gauge for each in both for gauge in (each.allocated, each.reserved, each.pending, each.available))
        return *totals, self.guaranteed, self.max_capacity, self.user_allocated, self.user_allocated_in_partition


@dataclass(frozen=True, eq=False)
class ResourceGauges(QueueGauges):
    """The gauges of queues, clusters and nodes for one resource, so that a formula can serve vcores and memory."""

    am_used: Metric
    am_limit: Metric
    steady_share: Metric
    max_share: Metric
    fair_am_used: Metric
    fair_am_limit: Metric
    capability: Metric
    node_allocated: Metric
    node_available: Metric
    node_opportunistic: Metric  # the part of `node_allocated` that no queue counts
    given: Given  # the entries of `yarn.guarantees` that name no cluster
    given_in_cluster: Given  # the entries that name a cluster


_TOTALS = "Allocated", "Reserved", "Pending", "Available"


def _resource_gauges(
    name: str, unit: Unit, suffix: str, cluster_suffix: str, node_suffix: str, node_unit: Unit
) -> ResourceGauges:
    def of_queue(attribute: str, family: str = "QueueMetrics") -> Metric:
        return _metric(family, attribute + suffix, unit)

    return ResourceGauges(
        name,
        unit,
        default=Totals(*map(of_queue, _TOTALS)),
        partitioned=Totals(*(of_queue(total, "PartitionQueueMetrics") for total in _TOTALS)),
        guaranteed=of_queue("Guaranteed"),
        max_capacity=of_queue("MaxCapacity"),
        am_used=of_queue("UsedAMResource"),
        am_limit=of_queue("AMResourceLimit"),
        steady_share=of_queue("SteadyFairShare"),
        max_share=of_queue("MaxShare"),
        fair_am_used=of_queue("AmResourceUsage"),
        fair_am_limit=of_queue("MaxAMShare"),
        user_allocated=of_queue("Allocated", "UserQueueMetrics"),
        user_allocated_in_partition=of_queue("Allocated", "UserPartitionQueueMetrics"),
        capability=_metric("ClusterMetrics", f"Capability{cluster_suffix}", unit),
        node_allocated=_metric("NodeManagerMetrics", f"Allocated{node_suffix}", node_unit),
        node_available=_metric("NodeManagerMetrics", f"Available{node_suffix}", node_unit),
        node_opportunistic=_metric("NodeManagerMetrics", f"AllocatedOpportunistic{node_suffix}", node_unit),
        given=Given(name, unit, PARTITION_QUEUE - RM),
        given_in_cluster=Given(name, unit, PARTITION_QUEUE - {"rm"}),
    )


VCORES = _resource_gauges("vcores", Unit.VCORES, "VCores", "VirtualCores", "VCores", Unit.VCORES)
MEMORY = _resource_gauges("memory", Unit.MIB, "MB", "MB", "GB", Unit.GIB)
RESOURCES = (VCORES, MEMORY)


@cache
def other_resource(name: str) -> QueueGauges:
    """The gauges of a resource in the config's `resources`. Every exporter writes `yarn.io/gpu` as `yarn_io_gpu`."""

    def gauge(attribute: str, family: str = "QueueMetrics") -> Metric:
        return Metric(re.sub("[^a-zA-Z0-9]+", "_", f"{attribute}.{name}"), Unit.STACKED, FAMILIES[family], family)

    return QueueGauges(
        name,
        Unit.STACKED,  # it has a unit of its own, which no gauge names
        default=Totals(*(gauge(f"{total}Resource") for total in _TOTALS)),
        partitioned=Totals(*(gauge(f"{total}Resource", "PartitionQueueMetrics") for total in _TOTALS)),
        guaranteed=gauge("GuaranteedCapacity"),
        max_capacity=gauge("MaxCapacity"),
        user_allocated=gauge("AllocatedResource", "UserQueueMetrics"),
        user_allocated_in_partition=gauge("AllocatedResource", "UserPartitionQueueMetrics"),
    )


def with_resources(names: Iterable[str]) -> list[Metric]:
    """Every gauge that is read under a config that has these `resources`."""
    return [*ALL, *(metric for name in names for metric in other_resource(name).metrics)]


# No query reads it, and its name is a pattern. The collectors keep it, so that `init` and `doctor` find any resource.
ANY_RESOURCE = Metric("AllocatedResource_.+", Unit.COUNT, frozenset(), "QueueMetrics")

# The memory gauges are rounded down to yarn.scheduler.minimum-allocation-mb, which no gauge holds.
USUAL_MINIMUM_ALLOCATION = 1024
LARGEST_MINIMUM_ALLOCATION = 8192

ACTIVE_NODES = _metric("ClusterMetrics", "NumActiveNMs")
DRAINING_NODES = _metric("ClusterMetrics", "NumDecommissioningNMs")
UNHEALTHY_NODES = _metric("ClusterMetrics", "NumUnhealthyNMs")
LOST_NODES = _metric("ClusterMetrics", "NumLostNMs")
NODES = {
    NodeState.RUNNING: ACTIVE_NODES,
    NodeState.UNHEALTHY: UNHEALTHY_NODES,
    NodeState.DECOMMISSIONING: DRAINING_NODES,
    NodeState.DECOMMISSIONED: _metric("ClusterMetrics", "NumDecommissionedNMs"),
    NodeState.SHUTDOWN: _metric("ClusterMetrics", "NumShutdownNMs"),
    NodeState.LOST: LOST_NODES,
}

REFRESHES = _metric("RpcDetailedActivity", "RefreshQueuesNumOps")  # absent until the first `yarn rmadmin`
# The NodeManagers' heartbeats show whether a /prom page is frozen. No other exporter needs this, so it is not in ALL.
HEARTBEAT_BYTES = Metric("ReceivedBytes", Unit.BYTES, RM, "Rpc")

USED_CAPACITY = _metric("QueueMetrics", "UsedCapacity", Unit.FRACTION)
USED_FRACTION = _metric("QueueMetrics", "AbsoluteUsedCapacity", Unit.FRACTION)
GUARANTEED_FRACTION = _metric("QueueMetrics", "GuaranteedAbsoluteCapacity", Unit.FRACTION)
FRACTION_BELOW_ROOT = _metric("BelowRootQueueMetrics", "GuaranteedAbsoluteCapacity", Unit.FRACTION)
MAX_FRACTION = _metric("QueueMetrics", "MaxAbsoluteCapacity", Unit.FRACTION)
TOP_LEVEL_FRACTION = _metric("TopLevelQueueMetrics", "GuaranteedCapacity", Unit.FRACTION)
FRACTION_OF_PARENT = _metric("BelowRootQueueMetrics", "GuaranteedCapacity", Unit.FRACTION)  # 0 for a weight

CONTAINERS = _metric("QueueMetrics", "AllocatedContainers")
PENDING_CONTAINERS = _metric("QueueMetrics", "PendingContainers")
PARTITION_CONTAINERS = _metric("PartitionQueueMetrics", "AllocatedContainers")
PARTITION_PENDING_CONTAINERS = _metric("PartitionQueueMetrics", "PendingContainers")
GPUS = _metric("QueueMetrics", "AllocatedResource_yarn_io_gpu")
AVAILABLE_GPUS = _metric("QueueMetrics", "AvailableResource_yarn_io_gpu")
PARTITION_GPUS = _metric("PartitionQueueMetrics", "AllocatedResource_yarn_io_gpu")
APPS_RUNNING = _metric("QueueMetrics", "AppsRunning")
APPS_PENDING = _metric("QueueMetrics", "AppsPending")
UNMANAGED_APPS_PENDING = _metric("QueueMetrics", "UnmanagedAppsPending")  # old releases lack it
PREEMPTED_CONTAINERS = _metric("QueueMetrics", "AggregateContainersPreempted")
PREEMPTED_SECONDS = {
    VCORES: _metric("QueueMetrics", "AggregateVcoreSecondsPreempted", Unit.VCORES),
    MEMORY: _metric("QueueMetrics", "AggregateMemoryMBSecondsPreempted", Unit.MIB),
}
COUNTERS = (REFRESHES, PREEMPTED_CONTAINERS, *PREEMPTED_SECONDS.values())
ACTIVE_USERS = _metric("QueueMetrics", "ActiveUsers")

NODE_CPU = _metric("NodeManagerMetrics", "ContainerCpuUtilization", Unit.VCORES)


@dataclass(frozen=True, eq=False)
class ContainerGauges:
    """A container's statistics for one resource."""

    name: str
    limit: Metric
    mean: Metric  # of the samples since the last snapshot, whoever took it
    new_samples: Metric
    lowest: Metric  # over the container's life
    highest: Metric


def _container_gauges(name: str, limit: Metric, statistic: str, suffix: str, unit: Unit) -> ContainerGauges:
    mean, lowest, highest = (
        _metric("ContainerResource", statistic + summary + suffix, unit) for summary in ("Avg", "Min", "Max")
    )
    return ContainerGauges(name, limit, mean, _metric("ContainerResource", f"{statistic}INumUsage"), lowest, highest)


CONTAINER_CPU = _container_gauges(
    "cpu", _metric("ContainerResource", "vCoreLimit", Unit.VCORES), "MilliVcoreUsage", "MilliVcores", Unit.MILLIVCORES
)
CONTAINER_MEMORY = _container_gauges(
    "memory", _metric("ContainerResource", "pMemLimitMBs", Unit.MIB), "PMemUsageMBs", "MBs", Unit.MIB
)
FINISH_TIME = _metric("ContainerResource", "FinishTime")
CORE_PERCENT = _metric("ContainerResource", "PCpuUsagePercentAvgPercents", Unit.CORE_PERCENT)  # for comparison only
