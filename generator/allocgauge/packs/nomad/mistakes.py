"""How Nomad's telemetry is misread."""

import re
from collections.abc import Iterator, Sequence
from functools import partial

from allocgauge.model.lint import patterns
from allocgauge.model.lint.checks import Gauge, Gauges, Intent, Knowledge, Mistake, Query, Settings
from allocgauge.model.lint.shape import Series

_CPU, _MEMORY = "nomad.cpu.of_reservation", "nomad.memory.of_reservation"
_NODE_CPU, _NODE_MEMORY = "nomad.node.cpu.reserved", "nomad.node.memory.reserved"
# With use_node_name, the node's name stands between "nomad" and "client".
_CLIENT = r"nomad\w*client"

_TOTAL_PERCENT = Gauge(f"{_CLIENT}allocscputotalpercent", "cpu", "percent of a core", "used", _CPU)
_SHORTHAND = Gauge("(taskgroup)?(avg|sum|min|max)cpu(/.*)?", "cpu", "percent of a core", "used", _CPU)
_TASKS = Gauges((
    _TOTAL_PERCENT,
    Gauge(f"{_CLIENT}allocscpuallocated", "cpu", "MHz", "reserved", _CPU),
    Gauge(f"{_CLIENT}allocscpu(user|system)", "cpu", "percent of a core", "used", _CPU),
    Gauge(f"{_CLIENT}allocscputotalticks", "cpu", "MHz", "used", _CPU),
    Gauge(f"{_CLIENT}allocsmemory(rss|usage|cache|maxusage)", "memory", "bytes", "used", _MEMORY),
    Gauge(f"{_CLIENT}allocsmemoryallocated", "memory", "bytes", "reserved", _MEMORY),
    Gauge(f"{_CLIENT}allocsmemorymaxallocated", "memory", "bytes", "reserved", "nomad.memory.of_limit"),
))  # fmt: skip
_NODES = Gauges((
    Gauge(f"{_CLIENT}(un)?allocatedcpu", "cpu", "MHz", "reserved on node", _NODE_CPU),
    Gauge(f"{_CLIENT}(un)?allocated(max)?memory", "memory", "MiB", "reserved on node", _NODE_MEMORY),
    Gauge(f"{_CLIENT}hostmemory(total|used|available|free)", "memory", "bytes", "host", _NODE_MEMORY),
))  # fmt: skip
_ALL = _TASKS | _NODES | Gauges((_SHORTHAND,))

_IN_A_POLICY = "Check the policy's `source`, and paste the query as a heredoc; `autoscale:` writes a whole policy."
_DIMENSIONS = {
    **{dim: dim for dim in ("namespace", "task", "datacenter", "node_id")},
    "task_group": "group",
    "alloc_id": "alloc",
    "node_pool": "pool",
    "node_class": "class",
}


def _total_percent(query: Query) -> list[Series]:
    found = patterns.read_in(Gauges((_TOTAL_PERCENT, _SHORTHAND)), query.tree)
    if not found or query.scales:
        return found
    in_cores = any(each.constant == 0.01 for each in patterns.products(query.tree)) and "percent" not in query.unit
    # In a ratio it is a matter of units; beside one, a comparison.
    with_ratio = patterns.divides_by(_TASKS, query.tree) or patterns.beside_a_ratio(_TASKS, query)
    return [] if in_cores or with_ratio or query.says(r"\b(one|a|1|per|single)[ -]core\b") else found


def _mean_of_ratios(query: Query) -> Iterator[Series]:
    yield from patterns.mean_of_ratios(_TASKS, (("alloc_id", "task"),), query)
    yield from patterns.mean_of_ratios(_NODES, (("node_id",), ("instance",), ("host",)), query)


def _merged_namespaces(query: Query) -> Iterator[Series]:
    for series, above in patterns.aggregations(query.tree):
        if _TASKS.of(series) and above and not series.selects("namespace", "alloc_id"):
            job = "exported_job" if "exported_job" in query.text else "job"
            if all(each.keeps(job) for each in above) and not all(
                each.keeps("namespace") or each.keeps("alloc_id") for each in above
            ):
                yield series


def _by_namespace_too(query: Query, series: Series) -> str | None:
    if re.search(r"\b(on|without)\s*\(", query.text):
        return None
    return re.sub(r"(\bby\s*[({])(?![^)}]*\bnamespace\b)", r"\1namespace, ", query.text.strip())


def _intent(query: Query, series: Series, usual: Settings) -> Intent:
    settings = dict(_job_label([query]) or usual) if query.language == "prometheus" else {}
    if _SHORTHAND.names(series):
        dimensions = {dim: dim for dim in ("namespace", "job", "group")}
    elif query.language == "datadog":
        dimensions = _DIMENSIONS | {"job": "job", "host": "node"}
    else:
        dimensions = _DIMENSIONS | {settings.get("job_label", "exported_job"): "job"}
        if node_label := re.search(r"\b(instance|host)\b", query.text):
            settings["node_label"] = node_label[0]
            dimensions[node_label[0]] = "node"
    return Intent(
        signal=_ALL.signal_for(series),
        settings=settings,
        filters=series.filters,
        dimensions=dimensions,
        note=_IN_A_POLICY if query.scales else "",
    )


def _job_label(queries: Sequence[Query]) -> Settings:
    """`job` is Nomad's only under honor_labels. Otherwise it is the scrape's, usually with "nomad" in its name."""
    if any("exported_job" in query.text for query in queries):
        return {"job_label": "exported_job"}
    for query in (each for each in queries if each.language == "prometheus"):
        for series, above in patterns.aggregations(query.tree):
            name = series.value_of("job") or "nomad"
            grouped = any("job" in each.labels and not each.without for each in above)
            if _TASKS.of(series) and (grouped or not ("nomad" in name.lower() or "$" in name)):
                return {"job_label": "job"}
    return {}


KNOWLEDGE = Knowledge(
    mentions=r"nomad|\bscaling\b",
    intent=_intent,
    spelling=_job_label,
    mistakes=(
        Mistake(
            id="nomad-total-percent",
            summary="`total_percent`, or the Autoscaler's `avg_cpu`, is taken for utilisation.",
            consequence="It is a percentage of one core, whatever was reserved: a task at 1500 of its 500 MHz can "
            "read 40, so a target of 80 never scales it and an alert never fires.",
            remedy="Divide the MHz used by the MHz reserved.",
            find=_total_percent,
            wrong='avg(nomad_client_allocs_cpu_total_percent{exported_job="web"})',
            near_miss='sum(nomad_client_allocs_cpu_total_percent{exported_job="web"}) / 100',
        ),
        Mistake(
            id="nomad-rate-of-gauge",
            summary="A function for counters is applied to a gauge.",
            consequence="`total_ticks` is already MHz, and memory is a level. Steady load reads 0, and every dip is "
            "taken for a counter's reset and reads as a burst.",
            remedy="Read the gauge as it is.",
            find=partial(patterns.rate_of_gauge, _ALL),
            wrong="rate(nomad_client_allocs_cpu_total_ticks[5m])",
            near_miss="rate(nomad_client_allocs_cpu_throttled_time[5m])",
        ),
        Mistake(
            id="nomad-mixed-units",
            summary="Amounts in different units are divided, added or compared.",
            consequence="`total_percent` is percent and `cpu.allocated` is MHz; a task's and a host's memory are in "
            "bytes and a node's reservations in MiB. The result is off by a core's speed, or a million times.",
            remedy="Use one unit on both sides.",
            find=partial(patterns.mixed_units, _ALL),
            wrong="nomad_client_allocs_cpu_total_percent / nomad_client_allocs_cpu_allocated",
            near_miss="nomad_client_allocated_memory * 1024 * 1024 / nomad_client_host_memory_total",
        ),
        Mistake(
            id="nomad-mean-of-ratios",
            summary="Ratios are averaged or added up.",
            consequence="Small tasks and nodes count for as much as large ones: a sidecar at 5 of 50 MHz beside a "
            "server at 1900 of 1000 reads 100 for 181.",
            remedy="Sum each side, and divide last.",
            find=_mean_of_ratios,
            wrong="avg(nomad_client_allocs_cpu_total_ticks / nomad_client_allocs_cpu_allocated)",
            near_miss="max(nomad_client_allocs_cpu_total_ticks / nomad_client_allocs_cpu_allocated)",
        ),
        Mistake(
            id="nomad-merged-namespaces",
            summary="Tasks are grouped by job, and not by namespace.",
            consequence="Jobs with one name in two namespaces become one series, and the idle one hides the busy one.",
            remedy="Group by namespace too, or select one.",
            find=_merged_namespaces,
            edit=_by_namespace_too,
            also_by=("namespace",),
            wrong="sum by (exported_job) (nomad_client_allocs_memory_rss)",
            near_miss='sum by (exported_job) (nomad_client_allocs_memory_rss{namespace="default"})',
        ),
    ),
)
