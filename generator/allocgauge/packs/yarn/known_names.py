"""YARN's metrics and labels as other people's queries spell them."""

import re

from allocgauge.model.lint import patterns
from allocgauge.model.lint.checks import Gauge, Gauges, Intent, Query, Settings
from allocgauge.model.lint.shape import Aggregate, Filter, Series, walk
from allocgauge.packs.yarn.settings import YarnConfig

# Wide enough for the names that copied jmx_exporter rules give, and for those on Datadog.
_QUEUE = "(?:[a-z]*(?:queue|resourcemanager)[a-z]*?|yarnmetrics)"
_NODE = "[a-z]*nodemanager[a-z]*?"
_CONTAINER = r"(?:[a-z]*nodemanager|containerresource.*|yarncontainer)"
_NODE_CPU, _CONTAINER_CPU = "yarn.node.cpu.of_allocation", "yarn.container.cpu.of_allocation"
_DOMINANT = "yarn.queue.dominant.of_guarantee"


def _per_resource(role: str, stem: str, figure: str = "of_guarantee") -> tuple[Gauge, Gauge]:
    return (
        Gauge(f"{_QUEUE}({stem}(mb|memory)|memory{stem})", "memory", "MB", role, f"yarn.queue.memory.{figure}"),
        Gauge(f"{_QUEUE}({stem}(v|virtual)cores|vcores{stem})", "cpu", "vcores", role, f"yarn.queue.vcores.{figure}"),
    )


def _containers(role: str, signal: str) -> Gauge:
    return Gauge(f"{_QUEUE}({role}containers|containers{role})", "containers", "containers", role, signal)


AMOUNTS = Gauges((
    *_per_resource("allocated", "allocated"),
    *_per_resource("pending", "pending", "pending"),
    *_per_resource("reserved", "reserved"),
    *_per_resource("available", "available"),
    *_per_resource("used", "resourcesused"),
    *_per_resource("size", "(guaranteed|steadyfairshare|total)"),
    *_per_resource("size", "max(capacity|share)", "of_maximum"),
    _containers("allocated", _DOMINANT),
    _containers("reserved", _DOMINANT),
    _containers("pending", "yarn.queue.containers.pending"),
))  # fmt: skip
APPLICATIONS = Gauges((Gauge(f"{_QUEUE}apps(running|pending)", "apps", "apps", "apps", _DOMINANT),))
USED_CAPACITY = Gauges((Gauge(f"{_QUEUE}usedcapacity", "both", "share", "share", _DOMINANT),))
NODES = Gauges((
    Gauge(f"{_NODE}(node|container)cpuutilization", "cpu", "vcores", "busy", _NODE_CPU),
    Gauge(f"{_NODE}(allocated|available)vcores", "cpu", "vcores", "node", "yarn.node.vcores.allocated"),
    Gauge(f"{_NODE}(allocated|available)gb", "memory", "GB", "node", "yarn.node.memory.allocated"),
    Gauge(f"{_CONTAINER}millivcoreusage(avg|i?max)millivcores", "cpu", "millivcores", "measured", _CONTAINER_CPU),
    Gauge(f"{_CONTAINER}pcpuusagepercent(avg|i?max)percents", "cpu", "percent of a core", "measured", _CONTAINER_CPU),
    Gauge(f"{_CONTAINER}vcorelimit", "cpu", "vcores", "limit", _CONTAINER_CPU),
))  # fmt: skip
ALL = AMOUNTS | APPLICATIONS | USED_CAPACITY | NODES

RESOURCE_WORDS = {"vcores": r"\b(v? ?cpus?|v? ?cores?)\b", "memory": r"\b(mem|memory|ram|[mg]i?b)\b"}
_PATH = (*(f"q{depth}" for depth in range(1, 6)), "child_queue")  # the steps below root
_STOCK_LEVELS = ("queue_name", "sub_queue_name")
_QUEUE_LABELS = ("queue", "q0", *_PATH, *_STOCK_LEVELS)
_OUR_AGENT = "allocgauge.yarn."
_DAEMON_LABELS = frozenset({"job", "instance", "hostname", "host"})


def _exporter(series: Series) -> str | None:
    if re.match("(partition_)?queue_metrics_|node_manager_metrics_|container_resource_", series.name):
        return "builtin"
    if re.fullmatch("hadoop_(resource|node)manager_[a-z]+", series.name, re.IGNORECASE):
        return "jmx-lowercase" if series.name.islower() else "jmx"
    return None


def is_partitioned(series: Series) -> bool:
    family = f"{series.name} {series.value_of('name')}".lower()
    return "partition" in family or family.startswith(_OUR_AGENT) or bool(series.value_of("partition"))


def is_root(series: Series) -> bool:
    childless = series.has("q1", "") or series.has("child_queue", "")
    return childless or series.has("queue", "root") or series.name.startswith("yarn.metrics.")


def repeats(series: Series, above: tuple[Aggregate, ...]) -> list[str]:
    """The matchers that a queue's series lacks for these aggregations to count each amount once."""
    if series.name.startswith("yarn.queue."):
        one_level = any(each.label in _STOCK_LEVELS for each in series.filters)
        return ["queue_name:*"] if patterns.summed_over(_STOCK_LEVELS, above) and not one_level else []
    if series.name.startswith(_OUR_AGENT):
        one_level = any(each.label == "queue" for each in series.filters)
        return ["queue:root"] if patterns.summed_over(["queue"], above) and not one_level else []
    if not (exporter := _exporter(series)):
        return []
    once = {"queue": "root"} if exporter == "builtin" else {"name": "QueueMetrics", "q1": ""}
    narrowed = {each.label for each in series.filters if each.value not in (".*", "root.*")}
    if any("queue" in each.labels and not each.without for each in above):
        narrowed.add("q1")  # the steps of the path have been joined
    return [
        f'{label}="{value}"'
        for label, value in (once | {"user": ""}).items()
        if label not in narrowed and patterns.summed_over([label], above)
    ]


def intent(query: Query, series: Series, usual: Settings) -> Intent:
    signal = ALL.signal_for(series)
    named = [resource for resource, words in RESOURCE_WORDS.items() if query.says(words)]
    if signal == _DOMINANT and len(named) == 1:
        signal = f"yarn.queue.{named[0]}.of_guarantee"
    whole = signal.startswith("yarn.queue.") and (is_root(series) or _sums_every_queue(query, series))
    if query.language == "datadog":
        settings = {"source": "openmetrics" if series.name.startswith(_OUR_AGENT) else "agent-check"}
    else:
        settings = {"exporter": exporter} if (exporter := _exporter(series)) else {}
    return Intent(
        signal=_for_cluster(signal) if whole else signal,
        settings=settings,
        filters=_joined_path(series.filters),
        dimensions=dict.fromkeys(_QUEUE_LABELS, "queue") | {"partition": "partition", "instance": "node"},
        partial=frozenset() if NODES.of(series) else _DAEMON_LABELS,
        implied=frozenset({"name", "user", "context", *(_QUEUE_LABELS if whole else ())}),
        note="" if settings else "This metric's name is from no exporter that allocgauge reads.",
    )


def _sums_every_queue(query: Query, series: Series) -> bool:
    aggregates = [node for node in walk(query.tree) if isinstance(node, Aggregate)]
    grouped = any(each.keeps(label) for each in aggregates for label in _QUEUE_LABELS)
    return any(each.op == "sum" for each in aggregates) and not grouped and not series.selects(*_QUEUE_LABELS)


def _for_cluster(signal: str) -> str:
    _, _, resource, figure = signal.split(".")
    if resource == "containers":
        return "yarn.cluster.containers.pending"
    return f"yarn.cluster.{resource.replace('dominant', 'memory')}.{'demanded' if figure == 'pending' else 'allocated'}"


def _joined_path(filters: tuple[Filter, ...]) -> tuple[Filter, ...]:
    """jmx_exporter splits a queue's path over labels. The signals take it whole."""
    steps = [each for label in _PATH for each in filters if each.label == label and each.selects and each.value]
    rest = tuple(each for each in filters if each.label not in ("q0", *_PATH))
    if not steps:
        return rest
    if all(each.op == "=" for each in steps):
        op, path = "=", ".".join(["root", *(each.value for each in steps)])
    else:
        op, path = "=~", "[.]".join(["root", *(f"({each.value})" for each in steps)])
    return (*rest, Filter("queue", op, path, ", ".join(each.text for each in steps)))


def usual(config: YarnConfig) -> Settings:
    """A renamed source is checked as the exporter that lays a queue's path out in the same way."""
    steps = config.yarn.prometheus.names.labels.get("queue")
    return (
        {"exporter": "jmx" if len(steps) > 1 else "builtin"} if steps and config.yarn.prometheus.names.metrics else {}
    )
