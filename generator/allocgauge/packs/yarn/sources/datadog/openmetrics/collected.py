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

# By metric: the names on /prom, or the JMX attribute, that it is collected from.
_SOURCES: dict[Metric, tuple[str, ...]] = {}


def _collect(name: str, unit: Unit, dims: Dims, *sources: str) -> Metric:
    metric = Metric(name, unit, dims, name.partition(".")[0])
    _SOURCES[metric] = sources
    return metric


def _queue(name: str, unit: Unit, *attributes: str) -> Metric:
    return _collect(f"queue.{name}", unit, QUEUE, *(f"queue_metrics_{one}" for one in attributes))


def _total(name: str, unit: Unit, attribute: str) -> Metric:
    return _collect(f"queue.{name}", unit, QUEUE, f"queue_metrics_{attribute}", f"partition_queue_metrics_{attribute}")


@dataclass(frozen=True, eq=False)
class Resource(facts.Resource):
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


def _resource(name: str, unit: Unit, suffix: str, of_cluster: str, of_node: str, node_unit: Unit) -> Resource:
    allocated, reserved, available, pending = (
        _total(f"{name}.{one}", unit, f"{one}_{suffix}") for one in ("allocated", "reserved", "available", "pending")
    )
    maximum = _queue(f"{name}.maximum", unit, f"max_capacity_{suffix}", f"max_share_{suffix}")
    am = "am" if unit == Unit.MIB else f"am.{name}"
    am_used = _queue(f"{am}.used", unit, f"used_am_resource_{suffix}", f"am_resource_usage_{suffix}")
    am_limit = _queue(f"{am}.limit", unit, f"am_resource_limit_{suffix}", f"max_am_share_{suffix}")
    capability = _collect(f"cluster.{name}", unit, CLUSTER, f"cluster_metrics_capability_{of_cluster}")
    node_allocated, node_available = (
        _collect(f"node.{name}.{one}", node_unit, NODE, f"node_manager_metrics_{one}_{of_node}")
        for one in ("allocated", "available")
    )
    of_queue = allocated, reserved, available, pending, maximum, am_used, am_limit
    return Resource(name, unit, *of_queue, capability, node_allocated, node_available)


VCORES = _resource("vcores", Unit.VCORES, "v_cores", "virtual_cores", "v_cores", Unit.VCORES)
MEMORY = _resource("memory", Unit.MIB, "mb", "mb", "gb", Unit.GIB)

GUARANTEED_VCORES = _queue("vcores.guaranteed", Unit.VCORES, "guaranteed_v_cores", "steady_fair_share_v_cores")
# To be read against root's. It is a fraction under the Capacity Scheduler, and MB under the Fair Scheduler.
MEMORY_SHARE = _queue("memory.share", Unit.FRACTION, "guaranteed_absolute_capacity", "steady_fair_share_mb")
# Of root only: the default partition's memory, rounded down to the minimum allocation.
ROOT_MEMORY = _queue("root_memory", Unit.MIB, "guaranteed_mb", "fair_share_mb")
# Of root's children only. The Fair Scheduler's gauge is never read: it keeps the operand from being absent.
TOP_LEVEL_SHARE = _queue("top_level_share", Unit.FRACTION, "guaranteed_capacity", "min_share_mb")
USED_CAPACITY = _queue("used_capacity", Unit.FRACTION, "used_capacity")
APPS_RUNNING = _queue("apps.running", Unit.COUNT, "apps_running")
APPS_PENDING = _queue("apps.pending", Unit.COUNT, "apps_pending")
PENDING_CONTAINERS = _total("containers.pending", Unit.COUNT, "pending_containers")
ACTIVE_NODES = _collect("cluster.active_nodes", Unit.COUNT, CLUSTER, "cluster_metrics_num_active_n_ms")
# A NodeManager counts these as allocated, and no queue does.
NODE_OPPORTUNISTIC = _collect(
    "node.vcores.opportunistic", Unit.VCORES, NODE, "node_manager_metrics_allocated_opportunistic_v_cores"
)
NODE_CPU = _collect("node.cpu.used", Unit.VCORES, NODE, "node_manager_metrics_container_cpu_utilization")


@dataclass(frozen=True)
class Usage:
    limit: Metric
    mean: Metric
    peak: Metric
    lowest: Metric  # of the samples in the mean


def _usage(name: str, limit: str, limit_unit: Unit, statistic: str, suffix: str, unit: Unit) -> Usage:
    def attribute(figure: str, unit: Unit, source: str) -> Metric:
        return _collect(f"container.{name}.{figure}", unit, CONTAINER, source)

    return Usage(
        limit=attribute("allocated", limit_unit, limit),
        mean=attribute("mean", unit, f"{statistic}Avg{suffix}"),
        peak=attribute("peak", unit, f"{statistic}Max{suffix}"),
        lowest=attribute("lowest", unit, f"{statistic}IMin{suffix}"),
    )


USAGES = {
    VCORES: _usage("cpu", "vCoreLimit", Unit.VCORES, "MilliVcoreUsage", "MilliVcores", Unit.MILLIVCORES),
    MEMORY: _usage("memory", "pMemLimitMBs", Unit.MIB, "PMemUsageMBs", "MBs", Unit.MIB),
}

NAMES = {metric: f"{NAMESPACE}.{metric.name}" for metric in _SOURCES}
OF_EVERY_PARTITION = {metric for metric, sources in _SOURCES.items() if sources[-1].startswith("partition_")}


def _openmetrics(port: int, *families: str, **options: object) -> object:
    names = [
        {raw: {"name": one.name, "type": "gauge"}}
        for one, sources in _SOURCES.items()
        if one.family in families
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


def _only_for(metric: Metric, queue: str) -> str:
    return rf'^({"|".join(_SOURCES[metric])})\{{(?!.*queue="{queue}")'


def _containers() -> object:
    attributes = {
        sources[0]: {"alias": NAMES[one], "metric_type": "gauge"}
        for one, sources in _SOURCES.items()
        if one.family == "container"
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
    "collectors/datadog/resourcemanager/openmetrics.d/yarn-resourcemanager.yaml": _openmetrics(
        8088,
        "queue",
        "cluster",
        # YARN repeats every total for each user, for the default partition, and for a partition with no queue.
        exclude_metrics_by_labels={"user": True, "partition": ["^$"]},
        raw_line_filters=[
            r"^partition_queue_metrics_\w+\{(?!.*queue=)",
            _only_for(ROOT_MEMORY, "root"),
            _only_for(TOP_LEVEL_SHARE, r'root\.[^."]+'),
        ],
    ),
    "collectors/datadog/nodemanager/openmetrics.d/yarn-nodemanager.yaml": _openmetrics(8042, "node"),
    "collectors/datadog/nodemanager/jmx.d/yarn-containers.yaml": _containers(),
}
