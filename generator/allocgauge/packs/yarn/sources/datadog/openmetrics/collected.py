"""What our Agent configs collect, and the configs themselves.

A Datadog formula is absent wherever one of its operands is, and has no fallback. So gauges that only one scheduler has,
or that come in one family for the default partition and another for the rest, are collected under one name.
"""

from dataclasses import dataclass

from allocgauge.expr import Dims, Metric, Unit
from allocgauge.packs.yarn import facts
from allocgauge.packs.yarn.facts import CLUSTER, CONTAINER, NODE

QUEUE = CLUSTER | {"queue", "partition"}
NAMESPACE = "allocgauge.yarn"
_MOST_SERIES = 100_000  # the Agent's own caps, 2,000 and 350, would drop series in silence

# For each metric, the names on /prom or the JMX attribute from which it is collected.
_SOURCES: dict[Metric, tuple[str, ...]] = {}


def _collect(name: str, unit: Unit, dims: Dims, *sources: str) -> Metric:
    metric = Metric(name, unit, dims, name.partition(".")[0])
    _SOURCES[metric] = sources
    return metric


def _of_default_partition(name: str, unit: Unit, *attributes: str) -> Metric:
    return _collect(f"queue.{name}", unit, QUEUE, *(f"queue_metrics_{attribute}" for attribute in attributes))


def _of_every_partition(name: str, unit: Unit, attribute: str) -> Metric:
    return _collect(f"queue.{name}", unit, QUEUE, f"queue_metrics_{attribute}", f"partition_queue_metrics_{attribute}")


@dataclass(frozen=True, eq=False)
class CollectedResource(facts.Resource):
    """The metrics of one resource. All are a queue's, except the cluster's `capability` and a node's two."""

    allocated: Metric
    reserved: Metric
    available: Metric
    pending: Metric
    maximum: Metric
    am_used: Metric
    am_limit: Metric
    capability: Metric
    node_allocated: Metric
    node_available: Metric


def _resource(name: str, unit: Unit, suffix: str, of_cluster: str, of_node: str, node_unit: Unit) -> CollectedResource:
    allocated, reserved, available, pending = (
        _of_every_partition(f"{name}.{figure}", unit, f"{figure}_{suffix}")
        for figure in ("allocated", "reserved", "available", "pending")
    )
    maximum = _of_default_partition(f"{name}.maximum", unit, f"max_capacity_{suffix}", f"max_share_{suffix}")
    am = "am" if unit == Unit.MIB else f"am.{name}"
    am_used = _of_default_partition(f"{am}.used", unit, f"used_am_resource_{suffix}", f"am_resource_usage_{suffix}")
    am_limit = _of_default_partition(f"{am}.limit", unit, f"am_resource_limit_{suffix}", f"max_am_share_{suffix}")
    capability = _collect(f"cluster.{name}", unit, CLUSTER, f"cluster_metrics_capability_{of_cluster}")
    node_allocated, node_available = (
        _collect(f"node.{name}.{figure}", node_unit, NODE, f"node_manager_metrics_{figure}_{of_node}")
        for figure in ("allocated", "available")
    )
    of_queue = allocated, reserved, available, pending, maximum, am_used, am_limit
    return CollectedResource(name, unit, *of_queue, capability, node_allocated, node_available)


VCORES = _resource("vcores", Unit.VCORES, "v_cores", "virtual_cores", "v_cores", Unit.VCORES)
MEMORY = _resource("memory", Unit.MIB, "mb", "mb", "gb", Unit.GIB)

GUARANTEED_VCORES = _of_default_partition(
    "vcores.guaranteed", Unit.VCORES, "guaranteed_v_cores", "steady_fair_share_v_cores"
)
# A queue's share of memory is this over root's value. The Capacity Scheduler gives a fraction, the Fair Scheduler MB.
MEMORY_SHARE = _of_default_partition(
    "memory.share", Unit.FRACTION, "guaranteed_absolute_capacity", "steady_fair_share_mb"
)
# Collected only for root: the default partition's memory, rounded down to the minimum allocation.
ROOT_MEMORY = _of_default_partition("root_memory", Unit.MIB, "guaranteed_mb", "fair_share_mb")
# Collected only for root's children. The Fair Scheduler's value is never used, but keeps the operand from being absent.
TOP_LEVEL_SHARE = _of_default_partition("top_level_share", Unit.FRACTION, "guaranteed_capacity", "min_share_mb")
USED_CAPACITY = _of_default_partition("used_capacity", Unit.FRACTION, "used_capacity")
APPS_RUNNING = _of_default_partition("apps.running", Unit.COUNT, "apps_running")
APPS_PENDING = _of_default_partition("apps.pending", Unit.COUNT, "apps_pending")
PENDING_CONTAINERS = _of_every_partition("containers.pending", Unit.COUNT, "pending_containers")
ACTIVE_NODES = _collect("cluster.active_nodes", Unit.COUNT, CLUSTER, "cluster_metrics_num_active_n_ms")
# A NodeManager counts opportunistic containers as allocated, and no queue does.
NODE_OPPORTUNISTIC = _collect(
    "node.vcores.opportunistic", Unit.VCORES, NODE, "node_manager_metrics_allocated_opportunistic_v_cores"
)
NODE_CPU = _collect("node.cpu.used", Unit.VCORES, NODE, "node_manager_metrics_container_cpu_utilization")


@dataclass(frozen=True)
class ContainerMetrics:
    """A container's allocation of one resource, and its use."""

    limit: Metric
    mean: Metric
    peak: Metric
    lowest: Metric  # the lowest of the samples in the mean


def _container_metrics(
    name: str, limit: str, limit_unit: Unit, statistic: str, suffix: str, unit: Unit
) -> ContainerMetrics:
    def attribute(figure: str, unit: Unit, source: str) -> Metric:
        return _collect(f"container.{name}.{figure}", unit, CONTAINER, source)

    return ContainerMetrics(
        limit=attribute("allocated", limit_unit, limit),
        mean=attribute("mean", unit, f"{statistic}Avg{suffix}"),
        peak=attribute("peak", unit, f"{statistic}Max{suffix}"),
        lowest=attribute("lowest", unit, f"{statistic}IMin{suffix}"),
    )


OF_CONTAINERS = {
    VCORES: _container_metrics("cpu", "vCoreLimit", Unit.VCORES, "MilliVcoreUsage", "MilliVcores", Unit.MILLIVCORES),
    MEMORY: _container_metrics("memory", "pMemLimitMBs", Unit.MIB, "PMemUsageMBs", "MBs", Unit.MIB),
}

NAMES = {metric: f"{NAMESPACE}.{metric.name}" for metric in _SOURCES}
OF_EVERY_PARTITION = {metric for metric, sources in _SOURCES.items() if sources[-1].startswith("partition_")}


def _openmetrics_config(port: int, *families: str, **options: object) -> object:
    names = [
        {raw: {"name": metric.name, "type": "gauge"}}
        for metric, sources in _SOURCES.items()
        if metric.family in families
        for raw in sources
    ]
    instance = {
        "openmetrics_endpoint": f"http://localhost:{port}/prom",
        "namespace": NAMESPACE,
        "metrics": names,
        "include_labels": ["queue", "partition"],
        "tag_by_endpoint": False,
        "max_returned_metrics": _MOST_SERIES,
    }
    return {"init_config": {}, "instances": [instance | options]}


def _other_queues_filter(metric: Metric, queue: str) -> str:
    """A pattern that drops the metric's lines from /prom, unless their queue matches the pattern `queue`."""
    return rf'^({"|".join(_SOURCES[metric])})\{{(?!.*queue="{queue}")'


def _jmx_config() -> object:
    attributes = {
        sources[0]: {"alias": NAMES[metric], "metric_type": "gauge"}
        for metric, sources in _SOURCES.items()
        if metric.family == "container"
    }
    beans = {
        "domain": "Hadoop",
        "bean_regex": [r"Hadoop:.*name=ContainerResource_(container_(?:e\d+_)?(\d+_\d+)_\d+_\d+).*"],
        "tags": {"container": "$1", "application": "application_$2"},
        "exclude_tags": ["name", "service", "jmx_domain"],
        "attribute": attributes,
    }
    instance = {
        "name": "nodemanager",
        "host": "localhost",
        "port": 8043,
        "refresh_beans": 15,  # each new container is a new bean
        "max_returned_metrics": _MOST_SERIES,
        "collect_default_jvm_metrics": False,
        "conf": [{"include": beans}],
    }
    return {"init_config": {"is_jmx": True}, "instances": [instance]}


AGENT_CONFIGS = {
    "collectors/datadog/resourcemanager/openmetrics.d/yarn-resourcemanager.yaml": _openmetrics_config(
        8088,
        "queue",
        "cluster",
        # YARN repeats every total for each user, for the default partition, and for a partition with no queue.
        exclude_metrics_by_labels={"user": True, "partition": ["^$"]},
        raw_line_filters=[
            r"^partition_queue_metrics_\w+\{(?!.*queue=)",
            _other_queues_filter(ROOT_MEMORY, "root"),
            _other_queues_filter(TOP_LEVEL_SHARE, r'root\.[^."]+'),
        ],
    ),
    "collectors/datadog/nodemanager/openmetrics.d/yarn-nodemanager.yaml": _openmetrics_config(8042, "node"),
    "collectors/datadog/nodemanager/jmx.d/yarn-containers.yaml": _jmx_config(),
}
