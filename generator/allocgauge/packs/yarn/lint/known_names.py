"""YARN's metrics and labels as other people's queries spell them."""

import re
from dataclasses import replace

from allocgauge.kit.lint.checks import Gauge, Gauges, Intent, Query, Settings
from allocgauge.kit.lint.shape import VARIABLE, Filter, MetricSelector
from allocgauge.kit.settings.names import MetricNames

# Wide enough for the names that copied jmx_exporter rules give, and for those on Datadog.
_ANY_OF_A_QUEUE = "(?:[a-z]*(?:queue|resourcemanager)[a-z]*?|yarnmetrics)"
_QUEUE = f"(?!.*aggregate){_ANY_OF_A_QUEUE}"  # AggregateContainersAllocated is a counter, not an amount
_NODE = "[a-z]*nodemanager[a-z]*?"
_CONTAINER = r"(?:[a-z]*nodemanager|containerresource.*|yarncontainer)"
_NODE_CPU = ("yarn.node.cpu.of_allocation",)
_CONTAINER_CPU = ("yarn.container.cpu.of_allocation", "yarn.container.cpu.peak")
_OF_A_CORE = "percent of a core"
_DOMINANT = ("yarn.queue.dominant.of_guarantee",)
_SHARES = (*_DOMINANT, "yarn.queue.vcores.of_guarantee", "yarn.queue.memory.of_guarantee")


def _per_resource(role: str, stem: str, *figures: str, term: str = "") -> tuple[Gauge, Gauge]:
    memory, vcores = (
        tuple(f"yarn.queue.{resource}.{figure}" for figure in figures) for resource in ("memory", "vcores")
    )
    return (
        Gauge(f"{_QUEUE}({stem}(mb|memory)|memory{stem})", "memory", "MB", role, memory, term),
        Gauge(f"{_QUEUE}({stem}(v|virtual)cores|vcores{stem})", "vcores", "vcores", role, vcores, term),
    )


def _containers(role: str, signals: tuple[str, ...]) -> Gauge:
    return Gauge(f"{_QUEUE}({role}containers|containers{role})", "containers", "containers", role, signals)


def _of_nodes(resource: str, suffix: str, unit: str) -> list[Gauge]:
    signals = (f"yarn.node.{resource}.allocated",)
    return [
        Gauge(f"{_NODE}{term}{suffix}", resource, unit, "node", signals, term) for term in ("allocated", "available")
    ]


AMOUNTS = Gauges((
    *_per_resource("allocated", "allocated", "of_guarantee", "used"),
    *_per_resource("pending", "pending", "pending"),
    *_per_resource("reserved", "reserved", "used"),
    *_per_resource("available", "available", "of_guarantee", "of_maximum"),
    *_per_resource("used", "resourcesused", "of_guarantee", "used"),
    *_per_resource("size", "total", "guarantee", term="total"),
    *_per_resource("size", "(guaranteed|steadyfairshare)", "of_guarantee", "guarantee", term="guarantee"),
    *_per_resource("size", "max(capacity|share)", "of_maximum", term="maximum"),
    _containers("allocated", _DOMINANT),
    _containers("reserved", _DOMINANT),
    _containers("pending", ("yarn.queue.containers.pending",)),
))  # fmt: skip
# What else a parent queue repeats. Only leaves publish active users, masters' resources and Datadog's other counts.
COUNTS = Gauges((
    Gauge(f"{_QUEUE}apps(running|pending)", "apps", "apps", "apps", _DOMINANT),
    Gauge(rf"{_QUEUE}(activeapplications|running\d+)|yarnqueuenumapplications", "apps", "apps", "apps", _DOMINANT),
    Gauge(f"{_QUEUE}apps(submitted|completed|killed|failed)(total)?", "apps", "events", "apps", _DOMINANT),
    Gauge(f"{_ANY_OF_A_QUEUE}aggregate[a-z]*(allocated|released|preempted)[a-z]*", "any", "events", "count", _DOMINANT),
    Gauge(f"{_QUEUE}(allocated|pending|reserved|available)resource[a-z]+", "other", "other", "other", _DOMINANT),
    Gauge(f"{_QUEUE}(fairshare(mb|vcores)|(guaranteed|(?<=queue))absolutecapacity)", "any", "other", "due", _DOMINANT),
))  # fmt: skip
# Datadog's stock check reads REST, where these are in percent.
USED_CAPACITY = Gauges((
    Gauge("yarnqueueabsoluteusedcapacity", "both", "percent", "share", _SHARES, "absolute share"),
    Gauge("yarnqueue(root)?usedcapacity", "both", "percent", "share", _SHARES),
    Gauge(f"{_QUEUE}absoluteusedcapacity", "both", "fraction", "share", _SHARES, "absolute share"),
    Gauge(f"{_QUEUE}usedcapacity", "both", "fraction", "share", _SHARES),
))  # fmt: skip
NODES = Gauges((
    Gauge(f"{_NODE}containercpuutilization", "vcores", "vcores", "busy", _NODE_CPU),
    Gauge(f"{_NODE}nodecpuutilization", "vcores", "vcores", "busy", _NODE_CPU, "machine"),
    *_of_nodes("vcores", "vcores", "vcores"),
    *_of_nodes("memory", "gb", "GB"),
    Gauge(f"{_CONTAINER}millivcoreusageavgmillivcores", "vcores", "millivcores", "measured", _CONTAINER_CPU, "mean"),
    Gauge(f"{_CONTAINER}millivcoreusagei?maxmillivcores", "vcores", "millivcores", "measured", _CONTAINER_CPU),
    Gauge(f"{_CONTAINER}pcpuusagepercentavgpercents", "vcores", _OF_A_CORE, "measured", _CONTAINER_CPU, "mean"),
    Gauge(f"{_CONTAINER}pcpuusagepercenti?maxpercents", "vcores", _OF_A_CORE, "measured", _CONTAINER_CPU),
    Gauge(f"{_CONTAINER}vcorelimit", "vcores", "vcores", "limit", _CONTAINER_CPU),
))  # fmt: skip
ALL = AMOUNTS | COUNTS | USED_CAPACITY | NODES

RESOURCE_WORDS = {"vcores": r"\b(v? ?cpus?|v? ?cores?)\b", "memory": r"\b(mem|memory|ram|[mg]i?b)\b"}
PATH = (*(f"q{depth}" for depth in range(1, 6)), "child_queue")  # the steps below root
STOCK_LEVELS = ("queue_name", "sub_queue_name")
_QUEUE_LABELS = ("queue", "q0", *PATH, *STOCK_LEVELS)
_ANY_NAME = (("!=", ""), ("=~", ".+"))
OUR_AGENT = "allocgauge.yarn."
_DIMENSIONS = {**dict.fromkeys(_QUEUE_LABELS, "queue"), **{label: label for label in ("partition", "user", "name")}}
# The values of these labels that pick the bean which a signal reads anyway.
_OWN_BEAN = {
    "context": "yarn|container",
    "name": r"(Partition)?QueueMetrics|NodeManagerMetrics|ContainerResource_?\.[*+]",
    "q0": "root",
}


def exporter_of(series: MetricSelector) -> str | None:
    """The `exporter` setting that gives this metric's name, or None if none does."""
    if re.match("(partition_)?queue_metrics_|node_manager_metrics_|container_resource_", series.name):
        return "builtin"
    if re.fullmatch(
        r"hadoop_(resource|node)manager_[a-z]+(_total|_\d+|(?<=resource)_\w+)?", series.name, re.IGNORECASE
    ):
        return "jmx-lowercase" if series.name.islower() else "jmx"
    return None


def is_partitioned(series: MetricSelector) -> bool:
    family = f"{series.name} {series.value_of('name')}".lower()
    return "partition" in family or family.startswith(OUR_AGENT) or bool(series.value_of("partition"))


def is_root(series: MetricSelector) -> bool:
    childless = series.has("q1", "") or series.has("child_queue", "")
    return childless or series.has("queue", "root") or series.name.startswith(("yarn.metrics.", "yarn.queue.root."))


def intent(query: Query, series: MetricSelector, file_settings: Settings) -> Intent:
    if query.language == "datadog":
        settings = {"source": "openmetrics" if series.name.startswith(OUR_AGENT) else "agent-check"}
    else:
        settings = {"exporter": exporter} if (exporter := exporter_of(series)) else {}
    signals, gauge = ALL.signals_for(series), NODES.of(series)
    if of_root := is_root(series):
        signals = tuple(dict.fromkeys(map(_for_cluster, signals)))
    of_nodes = ("node",) if gauge and gauge.role in ("busy", "node") else ("container",)
    of_queues = ("partition",) * is_partitioned(series) + ("queue",) * (not of_root)
    filters = tuple(matcher for matcher in series.filters if not _is_implied(matcher, of_root))
    return Intent(
        signals=signals,
        settings=settings,
        filters=tuple(map(_from_root, _joined_path(filters))),
        dimensions=_DIMENSIONS | ({"instance": "node"} if gauge else {}),
        members=of_nodes if gauge else of_queues,
        described_by=("node",) if gauge else (),
        partial=frozenset({"context", "q0", *PATH, *STOCK_LEVELS}),
        implied=frozenset({"context", *_implied_beans(series), *(_QUEUE_LABELS if of_root else ())}),
        note="" if settings else "This metric's name is from no exporter that allocgauge reads.",
    )


def _implied_beans(series: MetricSelector) -> list[str]:
    """The labels that the signals filter by themselves, unless the query is of one user or one container."""
    one_container = (series.value_of("name") or "").startswith("ContainerResource_container")
    return ["name"] * (not one_container) + ["user"] * (not series.value_of("user"))


def is_empty(matcher: Filter) -> bool:
    return (matcher.op, matcher.value) in (("=", ""), ("=~", ""), ("=~", "^$"), ("!~", ".+"))


def _is_implied(matcher: Filter, of_root: bool) -> bool:
    """Whether the signal selects as this filter does by itself."""
    if is_empty(matcher):
        return matcher.label == "user" or (of_root and matcher.label in PATH)
    if (matcher.op, matcher.value) == ("=~", ".*"):
        return matcher.label in ("user", *_OWN_BEAN, *PATH)
    own = "root" if of_root and matcher.label == "queue" else _OWN_BEAN.get(matcher.label)
    return bool(own and matcher.selects and re.fullmatch(own, matcher.value))


def _for_cluster(signal: str) -> str:
    _, _, resource, figure = signal.split(".")
    if resource == "containers":
        return "yarn.cluster.containers.pending"
    return f"yarn.cluster.{resource.replace('dominant', 'memory')}.{'demanded' if figure == 'pending' else 'allocated'}"


def _from_root(matcher: Filter) -> Filter:
    """Turns the stock check's `queue_name:a` into the path `root.a`. The name alone might also match a grandchild."""
    is_a_child = (matcher.label, matcher.op) == ("queue_name", "=") and not VARIABLE.search(matcher.value)
    if matcher.label in STOCK_LEVELS and matcher.value == "*" and matcher.op == "=~":
        return replace(matcher, label="queue")
    return replace(matcher, label="queue", value=f"root.{matcher.value}") if is_a_child else matcher


def _joined_path(filters: tuple[Filter, ...]) -> tuple[Filter, ...]:
    """Joins jmx_exporter's filters on the steps of a path into one: `q1="a", q2="b"` becomes `queue="root.a.b"`.

    A filter that has no equivalent on the whole path, such as one that excludes a name, stays as it is.
    """
    on_path = [matcher for matcher in filters if matcher.label in PATH]
    named = {matcher.label: matcher for matcher in on_path if matcher.selects and not is_empty(matcher)}
    present = [*named.values(), *(matcher for matcher in on_path if (matcher.op, matcher.value) in _ANY_NAME)]
    if not present:
        return filters
    deepest = max(PATH.index(matcher.label) for matcher in present)
    ends = [matcher for matcher in on_path if is_empty(matcher) and PATH.index(matcher.label) > deepest]
    if ends and min(PATH.index(matcher.label) for matcher in ends) > deepest + 1:
        return filters  # it selects several levels, but not all
    steps = [named.get(label) for label in (PATH[-1:] if PATH[deepest] == "child_queue" else PATH[: deepest + 1])]
    if all(step and step.op == "=" for step in steps):
        op, path = "=", ".".join(["root", *(step.value for step in steps if step)])
    else:
        op, path = "=~", "[.]".join(["root", *(f"({step.value})" if step else "[^.]+" for step in steps)])
        if not (steps[-1] or ends):
            path += "([.].+)?"
    rest = (matcher for matcher in filters if matcher not in (*present, *ends))
    return (*rest, Filter("queue", op, path, ", ".join(matcher.text for matcher in on_path)))


def closest_exporter(names: MetricNames) -> Settings:
    """A renamed source is checked as the exporter that lays a queue's path out in the same way."""
    steps = names.labels.get("queue")
    return {"exporter": "jmx" if len(steps) > 1 else "builtin"} if steps and names.metrics else {}
