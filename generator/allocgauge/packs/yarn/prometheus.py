"""How each exporter spells YARN's metrics: Hadoop's own /prom, and jmx_exporter without rules."""

import re
from collections import defaultdict

from allocgauge.expr import Expr, Given, Metric
from allocgauge.model.prometheus import Dotted, Extracted, Label, Matcher, PrometheusSource, Series, Spelling
from allocgauge.packs.yarn import metrics as m
from allocgauge.packs.yarn.books import ABSOLUTE, IGNORES_VCORES
from allocgauge.packs.yarn.settings import YarnConfig, YarnSettings

# jmx_exporter gives each step of a queue's path a label. Queues deeper than this are left out, not merged.
JMX_LEVELS = 7

_WORD_BOUNDARY = re.compile(r"(?<=[^A-Z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
# Every change is repeated in a bean for the user, and in a partition's total, which has no queue.
_NO_USER = Matcher("user", "=", "")
_BUILTIN_MATCHERS = {
    "QueueMetrics": (_NO_USER,),
    "TopLevelQueueMetrics": (_NO_USER, Matcher("queue", "=~", "root[.][^.]+")),
    "PartitionQueueMetrics": (_NO_USER, Matcher("queue", "!=", "")),
}
_JMX_QUEUE = (_NO_USER, Matcher(f"q{JMX_LEVELS}", "=", ""))
_JMX_MATCHERS = {
    "QueueMetrics": (Matcher("name", "=", "QueueMetrics"), *_JMX_QUEUE),
    "TopLevelQueueMetrics": (_NO_USER, Matcher("q1", "!=", ""), Matcher("q2", "=", "")),
    "PartitionQueueMetrics": (Matcher("name", "=", "PartitionQueueMetrics"), Matcher("q0", "=", "root"), *_JMX_QUEUE),
}


def bean(metric: Metric) -> str:
    return metric.family.removeprefix("TopLevel")


def daemon(metric: Metric) -> str:
    return "NodeManager" if "node" in metric.dims else "ResourceManager"


def builtin_name(metric: Metric) -> str:
    """Each container makes metric names of its own, so for those this is a regular expression."""
    names = bean(metric).replace("DetailedActivity", "detailed"), metric.name
    record, attribute = (_WORD_BOUNDARY.sub("_", name).lower() for name in names)
    return f"{record}_.+_{attribute}" if "container" in metric.dims else f"{record}_{attribute}"


def _series(metric: Metric, exporter: str) -> Series:
    if exporter == "builtin":
        return Series(builtin_name(metric), _BUILTIN_MATCHERS.get(metric.family, ()), "container" in metric.dims)
    name = f"Hadoop_{daemon(metric)}_{metric.name}"
    return Series(name.lower() if exporter == "jmx-lowercase" else name, _JMX_MATCHERS.get(metric.family, ()))


def _labels(exporter: str) -> dict[str, Spelling]:
    builtin = exporter == "builtin"
    label, prefix = ("containerresource", "") if builtin else ("name", "ContainerResource_")
    return {
        "rm": Label("instance"),
        "node": Label("instance"),
        "queue": Label("queue") if builtin else Dotted("queue", tuple(f"q{level}" for level in range(JMX_LEVELS))),
        "container": Extracted("container", label, f"{prefix}(.+)"),
        # After a ResourceManager's restart, ids also hold its epoch.
        "application": Extracted(
            "application", label, f"{prefix}container_(e[0-9]+_)?([0-9]+_[0-9]+)_.+", "application_$2"
        ),
    }


def _given(settings: YarnSettings) -> dict[Given, list[tuple[dict[str, str], float]]]:
    given: dict[Given, list[tuple[dict[str, str], float]]] = defaultdict(list)
    for one in settings.guarantees:
        where = {"queue": one.queue, "partition": one.partition}
        for resource, amount in ((m.VCORES, one.vcores), (m.MEMORY, one.memory_mb)):
            if amount and not one.cluster:
                given[resource.given].append((where, amount))
            elif amount and one.cluster and settings.prometheus.cluster_label:
                given[resource.given_in_cluster].append((where | {"cluster": one.cluster}, amount))
    return given


def _settled(capacities: str) -> dict[Expr, Expr | None]:
    if capacities == "detect":
        return {}
    every_capacity_scheduler = m.GUARANTEED_FRACTION.where(queue="root").reduce("count", m.RM)
    return {ABSOLUTE.of: every_capacity_scheduler.unless(IGNORES_VCORES) if capacities == "absolute" else None}


def source(config: YarnConfig) -> PrometheusSource:
    exporter = config.yarn.prometheus.exporter
    heartbeats = Series(builtin_name(m.HEARTBEAT_BYTES), (Matcher("servername", "=", "ResourceTrackerService"),))
    names: dict[Metric, Series | None] = {metric: _series(metric, exporter) for metric in m.ALL}
    names[m.HEARTBEAT_BYTES] = heartbeats if exporter == "builtin" else None
    return PrometheusSource(names, _labels(exporter), _given(config.yarn), _settled(config.yarn.prometheus.capacities))
