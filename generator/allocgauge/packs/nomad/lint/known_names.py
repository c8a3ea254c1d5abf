"""Nomad's metrics and labels as other people's queries spell them."""

import re
from collections.abc import Sequence

from allocgauge.kit.lint import patterns
from allocgauge.kit.lint.checks import Gauge, Gauges, Intent, Query, Settings
from allocgauge.kit.lint.shape import MetricSelector
from allocgauge.packs.nomad.metrics import LABELS

# With use_node_name, the node's name stands between "nomad" and "client".
_CLIENT = r"nomad\w*client"
_TASK = f"{_CLIENT}allocs"
_CPU = ("nomad.cpu.of_reservation", "nomad.cpu.used")
_MEMORY = ("nomad.memory.of_reservation", "nomad.memory.of_limit", "nomad.memory.used")
_HOST = ("nomad.node.memory.used", "nomad.node.memory.reserved")
_OF_ANY_NODE = ("nomad.node.cpu.reserved", "nomad.node.memory.reserved")  # ineligible ones too, so not for a policy
_THROTTLED = ("nomad.cpu.throttled",)


def _of_nodes(resource: str, unit: str) -> list[Gauge]:
    signals = (f"nomad.node.{resource}.reserved", f"nomad.pool.{resource}.reserved")
    return [
        Gauge(f"{_CLIENT}{term}{resource}", resource, unit, "reserved on node", signals, term)
        for term in ("allocated", "unallocated")
    ]


def _counter(name: str, term: str, signal: str) -> Gauge:
    return Gauge(f"{_TASK}{name}(total|sum)?", "events", "events", "events", (signal,), term)


SHORTHAND = Gauge("(taskgroup)?(avg|sum|min|max)cpu(/.*)?", "cpu", "percent of a core", "used", _CPU, "percent")
TASKS = Gauges((
    Gauge(f"{_TASK}cputotalpercent", "cpu", "percent of a core", "used", _CPU, "percent"),
    Gauge(f"{_TASK}cpu(user|system)", "cpu", "percent of a core", "used", _CPU, "part"),
    Gauge(f"{_TASK}cputotalticks", "cpu", "MHz", "used", _CPU, "ticks"),
    Gauge(f"{_TASK}cpuallocated", "cpu", "MHz", "reserved", _CPU),
    *(Gauge(f"{_TASK}memory{term}", "memory", "bytes", "used", _MEMORY, term)
      for term in ("rss", "usage", "cache", "maxusage")),
    Gauge(f"{_TASK}memoryallocated", "memory", "bytes", "reserved", _MEMORY),
    Gauge(f"{_TASK}memorymaxallocated", "memory", "bytes", "reserved", ("nomad.memory.of_limit",), "limit"),
))  # fmt: skip
NODES = Gauges((
    *_of_nodes("cpu", "MHz"),
    *_of_nodes("memory", "MiB"),
    Gauge(f"{_CLIENT}allocatedmaxmemory", "memory", "MiB", "reserved on node", ("nomad.node.memory.limits",), "limits"),
    *(Gauge(f"{_CLIENT}hostmemory{term}", "memory", "bytes", "host", _HOST, f"host {term}")
      for term in ("total", "used", "available", "free")),
))  # fmt: skip
LEVELS = TASKS | NODES | Gauges((SHORTHAND,))
RUNNING_TOTALS = Gauges((
    Gauge(f"{_TASK}cputhrottledtime", "cpu", "ns", "throttled", _THROTTLED),
    Gauge(f"{_TASK}cputhrottledperiods", "cpu", "periods", "throttled", _THROTTLED),
))  # fmt: skip
EVENTS = Gauges((
    _counter("oomkilled", "kills", "nomad.task.oom_kills"),
    _counter("restart", "restarts", "nomad.task.restarts"),
    _counter("failed", "failures", "nomad.task.failed_allocations"),
    _counter("(running|complete)", "others", "nomad.tasks.running"),
))  # fmt: skip
_POOL = ("nomad.pool.cpu.reserved", "nomad.pool.memory.reserved")
EVERY_NODE = NODES | Gauges((
    Gauge(f"{_CLIENT}(unallocateddisk|hostcpuidle)", "other", "other", "room", _POOL),
    Gauge(f"{_CLIENT}(uptime|allocateddisk|allocationsrunning|hostcpu[a-z]+)", "other", "other", "other", _POOL),
))  # fmt: skip
_ALL = LEVELS | RUNNING_TOTALS | EVENTS | EVERY_NODE

# A title that says that the cache is included, or that has the id of the signal which includes it.
WITH_CACHE = r"cache|\.usage\.of reservation"
_IN_A_POLICY = "Check the policy's `source`, and paste the query as a heredoc; `autoscale:` writes a whole policy."
_DIMENSIONS = {label: dim for dim, label in LABELS.items() if dim not in ("parent", "run")}  # no signal has those


def intent(query: Query, series: MetricSelector, file_settings: Settings) -> Intent:
    settings = dict(job_label([query]) or file_settings) if query.language == "prometheus" else {}
    if SHORTHAND.names(series):
        dimensions = {dim: dim for dim in ("namespace", "job", "group")}
    elif query.language == "datadog":
        dimensions = _DIMENSIONS | {"job": "job", "host": "node"}
    else:
        dimensions = _DIMENSIONS | {settings.get("job_label", "exported_job"): "job"}
        if node_label := re.search(r"\b(instance|host)\b", query.text):
            settings["node_label"] = node_label[0]
            dimensions[node_label[0]] = "node"
    of_nodes = NODES.of(series)
    return Intent(
        signals=tuple(signal for signal in _ALL.signals_for(series) if not (query.scales and signal in _OF_ANY_NODE)),
        settings=settings,
        filters=series.filters,
        dimensions=dimensions,
        members=("node_id",) if of_nodes else ("alloc", "task"),
        described_by=("node", "datacenter", "pool", "class") if of_nodes else ("namespace", "job", "group", "node"),
        note=_IN_A_POLICY if query.scales else "",
    )


def job_label_in(query: Query) -> str:
    return "exported_job" if "exported_job" in query.text else "job"


def job_label(queries: Sequence[Query]) -> Settings:
    """The `job_label` setting that these queries imply, if they imply one.

    `job` holds Nomad's job only under honor_labels. Otherwise it holds the scrape job, usually named with "nomad".
    """
    if any("exported_job" in query.text for query in queries):
        return {"job_label": "exported_job"}
    for query in (query for query in queries if query.language == "prometheus"):
        for series, above in patterns.aggregations(query.tree):
            name = series.value_of("job") or "nomad"
            grouped = any("job" in step.labels and not step.without for step in above)
            if (TASKS | EVENTS).of(series) and (grouped or not ("nomad" in name.lower() or "$" in name)):
                return {"job_label": "job"}
    return {}
