"""Each meaning check: cases that it flags, and near misses."""

import pytest

from tests.lint.documents import MISTAKES, PERCENT, datadog, grafana, jobspec, monitor, panel, rules, widget

TICKS, RESERVED = "nomad_client_allocs_cpu_total_ticks", "nomad_client_allocs_cpu_allocated"
DD_TICKS, DD_RESERVED = "nomad.client.allocs.cpu.total_ticks", "nomad.client.allocs.cpu.allocated"
USED_CAPACITY = 'queue_metrics_used_capacity{queue="root.a"}'
DD_PENDING = "max:yarn.metrics.containers_pending{*}"
OUR_AGENTS = "allocgauge.yarn.queue.vcores.allocated"
BUSY = "hadoop_nodemanager_nodecpuutilization"
PENDING = 'queue_metrics_apps_pending{user=""}'
MEMORY, KILLS = "nomad_client_allocs_memory_", "nomad_client_allocs_oom_killed"
USAGE_SHARE = f"{MEMORY}usage / {MEMORY}allocated"
THROTTLED, DD_THROTTLED = "nomad_client_allocs_cpu_throttled_time", "sum:nomad.client.allocs.cpu.throttled_periods{*}"


def graph(unit):
    return {"type": "graph", "yaxes": [{"format": unit}]}


def summed(path, by=""):
    return f"sum by ({by}) ({jmx('AllocatedMB', path)})"


def of_paths(condition):
    return f'sum(queue_metrics_allocated_mb{{user="", queue{condition}}})'


def shown(*queries, **more):
    return grafana(panel(*queries, **more))


def jmx(name, path='q1="a", q2=""'):
    return f'Hadoop_ResourceManager_{name}{{name="QueueMetrics", q0="root", {path}, user=""}}'


def headroom(path, guard=""):
    return f"{jmx('AllocatedMB', path)} / ({jmx('AllocatedMB', path)} + ({jmx('AvailableMB', path)}{guard}))"


ROOT = headroom('q1=""')
CASES = {
    "nomad-total-percent": [
        (shown(PERCENT, title="CPU"), shown(PERCENT, title="CPU, % of one core")),
        (shown(PERCENT, "up"), shown(PERCENT, f"100 * sum({TICKS}) / sum({RESERVED})")),
        (shown(f"{PERCENT} / 100", unit="percentunit"), shown(f"{PERCENT} / 100", unit="short")),
        (shown(f"{PERCENT} / count({TICKS})", title="All cores"), shown(f"sum({TICKS}) / {PERCENT}")),
        (rules(f"{PERCENT} > 80"), rules("count(nomad_client_allocs_cpu_total_percent) > 80")),
        (shown("nomad_node_a_client_allocs_cpu_total_percent"), shown("nomad_client_host_cpu_total_percent")),
    ],
    "nomad-rate-of-gauge": [
        (shown(f"sum(increase({TICKS}[1h]))"), shown(f"sum(increase({TICKS}_count[1h]))")),
        (shown("irate(nomad_client_allocs_memory_rss[5m])"), shown("deriv(nomad_client_allocs_memory_rss[5m])")),
        (monitor(f"per_second(sum:{DD_TICKS}{{*}})"), monitor(f"sum:{DD_TICKS}{{*}}")),
    ],
    "nomad-mixed-units": [
        (
            shown("100 * sum(nomad_client_allocs_memory_rss) / sum(nomad_client_allocated_memory)"),
            shown("100 * sum(nomad_client_allocs_memory_rss) / sum(nomad_client_allocated_memory) / 1024 / 1024"),
        ),
        (
            shown("nomad_client_host_memory_total - nomad_client_allocated_memory"),
            shown("nomad_client_host_memory_total - nomad_client_allocated_memory * 2 ^ 20"),
        ),
        (
            datadog(widget("query1 / query2", f"sum:{DD_TICKS}{{*}}", "sum:nomad.client.allocs.memory.allocated{*}")),
            datadog(widget("query1 / query2", f"sum:{DD_TICKS}{{*}}", f"sum:{DD_RESERVED}{{*}}")),
        ),
    ],
    "nomad-mean-of-ratios": [
        (shown(f"sum(100 * {TICKS} / {RESERVED}) / count({TICKS})"), shown(f"avg({TICKS}) / avg({RESERVED})")),
        (shown(f"avg by (task) ({TICKS} / {RESERVED})"), shown(f"avg by (alloc_id, task) ({TICKS} / {RESERVED})")),
    ],
    "nomad-merged-namespaces": [
        (shown(f"sum by (job) ({TICKS})"), shown(f"sum by (job, namespace) ({TICKS})")),
        (shown(f'sum by (job) ({TICKS}{{namespace=~".*"}})'), shown(f"sum by (job, alloc_id) ({TICKS})")),
        (monitor(f"sum:{DD_TICKS}{{*}} by {{job}}"), monitor(f"sum:{DD_TICKS}{{namespace:shop}} by {{job}}")),
    ],
    "nomad-cache-as-use": [
        (shown(USAGE_SHARE), shown(USAGE_SHARE, title="Memory with cache")),
        (shown(f"{MEMORY}usage", f"{MEMORY}allocated"), shown(f"{MEMORY}usage", f"{MEMORY}rss", f"{MEMORY}allocated")),
        (shown(USAGE_SHARE, "up"), shown(USAGE_SHARE, f"{MEMORY}rss / {MEMORY}allocated")),
        (rules(f"{MEMORY}usage > 0.9 * {MEMORY}allocated"), rules(f"{MEMORY}usage > 1e9")),
        (
            shown(f"({MEMORY}rss + {MEMORY}cache) / {MEMORY}allocated"),
            shown(f"({MEMORY}usage - {MEMORY}cache) / {MEMORY}allocated"),
        ),
    ],
    "nomad-wrong-unit": [
        (shown(TICKS, unit="timeticks"), shown(TICKS, unit="rotmhz")),
        (shown(TICKS, unit="hertz"), shown(f"{TICKS} * 1e6", unit="hertz")),
        (shown(TICKS, unit="percent"), shown(f"100 * {TICKS} / 2400", unit="percent")),
        (shown(f"{MEMORY}rss", unit="decbits"), shown(f"{MEMORY}rss * 0.8", unit="decbytes")),
        (shown(f"{MEMORY}rss / 2^20", unit="bytes"), shown(f"{MEMORY}rss / $__interval_ms", unit="mbytes")),
        (shown(f"100 * {TICKS} / {RESERVED}", unit="percentunit"), shown(f"{TICKS} / {RESERVED}", unit="percentunit")),
        (shown(TICKS, unit="s"), shown(TICKS, unit="s", transformations=[{"id": "calculateField"}])),
        (
            shown(TICKS, unit="s"),
            shown(TICKS, fieldConfig={"overrides": [{"properties": [{"id": "unit", "value": "s"}]}]}),
        ),
        (shown(TICKS, **graph("s")), shown(TICKS, **graph("s"), seriesOverrides=[{"yaxis": 2}])),
        (shown(TICKS, **graph("percent")), shown(TICKS, **graph("percent"), percentage=True)),
    ],
    "nomad-running-total": [
        (shown(THROTTLED), shown(THROTTLED, title="Total time throttled")),
        (rules(f"{THROTTLED} > 0"), rules(f"{THROTTLED} - {THROTTLED} offset 5m > 0")),
        (monitor(DD_THROTTLED), monitor(f"diff({DD_THROTTLED})")),
    ],
    "nomad-expiring-counter": [
        (
            rules(f"rate({KILLS}_total[5m]) > 0"),
            rules(f"increase({KILLS}[5m]) > 0 or {KILLS} unless {KILLS} offset 5m"),
        ),
        (shown(f"changes({KILLS}[1h])"), monitor("per_minute(sum:nomad.client.allocs.oom_killed{*}.as_count())")),
    ],
    "yarn-pending-as-capacity": [
        (
            shown(f"{jmx('PendingMB')} + {jmx('GuaranteedMB')}"),
            shown(f"{jmx('PendingMB')} + {jmx('AllocatedMB')} - {jmx('GuaranteedMB')}"),
        ),
        (shown(f"{jmx('AvailableMB')} + {jmx('PendingMB')}"), shown(f"{jmx('AvailableMB')} - {jmx('PendingMB')}")),
    ],
    "yarn-drifting-totals": [
        (monitor("max:yarn.metrics.total_mb{*}"), monitor("max:yarn.metrics.available_mb{*}")),
        (
            datadog(widget("query1", "max:yarn.metrics.allocated_mb{*}", title="Memory usage")),
            datadog(widget("query1", "max:yarn.metrics.allocated_mb{*}", title="Allocated")),
        ),
    ],
    "yarn-wrong-unit": [
        (shown(jmx("AllocatedMB"), unit="bytes"), shown(jmx("AllocatedMB"), unit="decmbytes")),
        (shown(jmx("AllocatedVCores"), unit="mbytes"), shown(jmx("AllocatedVCores"), unit="short")),
        (
            shown(USED_CAPACITY, title="Used capacity", unit="percent"),
            shown(USED_CAPACITY, title="Used capacity", unit="percentunit"),
        ),
    ],
    "yarn-used-capacity": [
        (shown(jmx("AbsoluteUsedCapacity"), title="CPU"), shown(jmx("AbsoluteUsedCapacity"), title="Share")),
        (shown(USED_CAPACITY, title="Memory used capacity"), shown(USED_CAPACITY, title="Used capacity")),
        (shown(USED_CAPACITY), shown(USED_CAPACITY, f"{jmx('AllocatedVCores')} / {jmx('GuaranteedVCores')}")),
        (shown(f"{jmx('UsedCapacity')} * {jmx('GuaranteedVCores')}"), shown(jmx("GuaranteedVCores"))),
        (monitor("max:yarn.queue.used_capacity{*} by {queue_name}"), monitor("max:yarn.queue.capacity{*}")),
    ],
    "yarn-available-as-headroom": [(shown(headroom('q1="a"')), shown(headroom('q1="a"', guard=" > 0")))],
    "yarn-double-counting": [
        (shown(f"sum({PENDING} * on (queue) up)"), shown(f"sum({PENDING} * on (queue) queue:is_a_leaf)")),
        (shown(summed('q1="a"')), shown(summed('q1="a", q2=""'))),
        (shown(summed('q2=""')), shown(summed('q2=""', by="q1"))),
        (shown(summed('q2!=""', by="q1, q2")), shown(summed('q2!="", q3=""', by="q1"))),
        (shown(of_paths('=~"root.eng.*"')), shown(of_paths('=~"root[.]eng[.][^.]+"'))),
        (shown(of_paths(r'=~"root\\..+"')), shown(of_paths('=~"root.a|root.b"'))),
        (monitor(f"sum:{OUR_AGENTS}{{*}}"), monitor(f"sum:{OUR_AGENTS}{{*}} by {{queue}}")),
        (shown('sum(queue_metrics_pending_mb{queue="root"})'), shown('max(queue_metrics_pending_mb{queue="root"})')),
        (shown('sum(hadoop_resourcemanager_appsrunning{q1="", user=""})'), shown(f"sum({jmx('AppsRunning')})")),
        (
            monitor("sum:yarn.queue.resources_used.vcores{*}"),
            monitor("sum:yarn.queue.resources_used.vcores{queue_name:*}"),
        ),
    ],
    "yarn-root-as-cluster": [
        (shown(ROOT), shown(ROOT, title="Default partition")),
        (
            monitor("max:yarn.metrics.allocated_mb{*} / max:yarn.metrics.total_mb{*}"),
            monitor("max:yarn.metrics.allocated_mb{*} / sum:yarn.node.used_memory_mb{*}"),
        ),
    ],
    "yarn-clamped-negative": [
        (shown(f"{jmx('AllocatedMB')} > 0"), rules(f"{jmx('AllocatedMB')} > 0")),
        (shown(f"{jmx('PendingMB')} >= 0"), shown(f"{jmx('PendingMB')} > 0")),
        (
            monitor(f"clamp_max(clamp_min(2 * {DD_PENDING}, 0), 1)"),
            monitor(f"clamp_max(clamp_min(1e6 * {DD_PENDING}, 0), 1)"),
        ),
        (shown(f"abs({jmx('PendingContainers')})"), shown(f"clamp_min({jmx('PendingContainers')}, 1)")),
        (monitor("clamp_min(max:yarn.metrics.allocated_mb{*}, 0)"), monitor("min:yarn.metrics.allocated_mb{*}", "< 0")),
    ],
    "yarn-busy-cores": [
        (shown(BUSY, unit="percentunit"), shown(BUSY, unit="short")),
        (rules(f"{BUSY} > 0.8"), rules(f"{BUSY} > 12")),
        (shown(f"100 * {BUSY}"), shown(f"100 * {BUSY} / 16", unit="percent")),
    ],
    "yarn-mixed-units": [
        (
            shown(f"{jmx('AllocatedVCores')} / {jmx('GuaranteedMB')}"),
            shown(f"{jmx('AllocatedMB')} / {jmx('AllocatedVCores')}"),
        ),
    ],
}


@pytest.mark.parametrize("mistake", MISTAKES.values(), ids=MISTAKES)
def test_the_documented_examples_hold(mistake, ids):
    def example(query):
        if mistake.language == "datadog":
            return datadog(widget("query1", query))
        return shown(query, title=mistake.caption, unit=mistake.unit)

    assert mistake.id in ids(example(mistake.wrong))
    assert ids(example(mistake.near_miss)) == []


@pytest.mark.parametrize(("check", "wrong", "near_miss"), [(key, *pair) for key in CASES for pair in CASES[key]])
def test_flags_its_case_and_not_the_near_miss(check, wrong, near_miss, ids):
    assert ids(wrong) == [check]
    assert ids(near_miss) == []


@pytest.mark.parametrize("query", ["avg_cpu", "taskgroup_max_cpu/front/web", f"{PERCENT} / 100"])
def test_a_share_of_one_core_is_never_a_scaling_target(query, ids):
    assert ids(jobspec(query), "web.nomad") == ["nomad-total-percent"]


@pytest.mark.parametrize("query", ["avg_cpu-allocated", "avg_memory", "percentage-allocated_cpu"])
def test_the_autoscalers_other_shorthands_pass(query, ids):
    assert ids(jobspec(query), "web.nomad") == []
