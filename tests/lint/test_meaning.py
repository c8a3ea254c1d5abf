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
        (shown('sum(hadoop_resourcemanager_pendingmb{q1="", user=""})'), shown(f"sum({jmx('PendingMB')})")),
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
    def ids_in(query):
        if mistake.in_a_policy:
            return ids(jobspec(query), "web.nomad")
        on_datadog = mistake.language == "datadog"
        board = (
            datadog(widget("query1", query)) if on_datadog else shown(query, title=mistake.caption, unit=mistake.unit)
        )
        return ids(board, notices=not mistake.fails)

    assert mistake.id in ids_in(mistake.wrong)
    assert ids_in(mistake.near_miss) == []


@pytest.mark.parametrize(("check", "wrong", "near_miss"), [(key, *pair) for key in CASES for pair in CASES[key]])
def test_flags_its_case_and_not_the_near_miss(check, wrong, near_miss, ids):
    assert ids(wrong) == [check]
    assert ids(near_miss) == []


@pytest.mark.parametrize("query", ["avg_cpu", "taskgroup_max_cpu/front/web", f"{PERCENT} / 100"])
def test_a_share_of_one_core_is_never_a_scaling_target(query, ids):
    assert ids(jobspec(query), "web.nomad") == ["nomad-total-percent"]


FREE, TAKEN = "nomad_client_unallocated_cpu", "nomad_client_allocated_cpu"
ELIGIBLE = '{node_scheduling_eligibility="eligible"}'
DD_FREE, DD_TAKEN = "sum:nomad.client.unallocated.cpu", "sum:nomad.client.allocated.cpu"
DD_ELIGIBLE = "{node_scheduling_eligibility:eligible}"


@pytest.mark.parametrize(
    ("wrong", "near_miss"),
    [
        (f"sum({TAKEN}{ELIGIBLE}) / (sum({TAKEN}{ELIGIBLE}) + sum({FREE}))", f"sum({TAKEN}{ELIGIBLE} + {FREE})"),
        (f'sum({FREE}{{node_status="ready"}})', f'sum({FREE}{{node_scheduling_eligibility!="ineligible"}})'),
        (f'sum({FREE}{{node_scheduling_eligibility=~".+"}})', f"sum({FREE} and on (node_id) {TAKEN}{ELIGIBLE})"),
        (f"max({FREE})", f"max(sum by (node_id) ({FREE}) and on (node_id) node:takes_work)"),
        (f"avg({TAKEN})", f"sum({TAKEN})"),
        (f"sum({TAKEN}) / count(nomad_client_uptime)", f"sum({TAKEN}) / count(nomad_client_uptime{ELIGIBLE})"),
        ("100 - avg(nomad_client_host_cpu_idle)", f"100 - avg(nomad_client_host_cpu_idle{ELIGIBLE})"),
        ("sum(nomad_client_host_memory_available)", "sum(nomad_client_host_memory_used)"),
        (f"{DD_TAKEN}{DD_ELIGIBLE} + {DD_FREE}{{*}}", f"{DD_TAKEN}{{*}} + {DD_FREE}{DD_ELIGIBLE}"),
        (f"{DD_FREE}{{a:b OR a:c}}", f"{DD_FREE}{{(a:b OR a:c) AND NOT node_scheduling_eligibility:ineligible}}"),
    ],
)
def test_a_policy_must_not_count_nodes_that_take_no_work(wrong, near_miss, findings, ids):
    [finding] = findings(jobspec(wrong), "pool.hcl")
    assert finding.check.id == "nomad-ineligible-nodes"
    assert finding.fix.query and ids(jobspec(finding.fix.query), "pool.hcl") == []
    assert ids(jobspec(near_miss), "pool.hcl") == ids(rules(wrong)) == []


@pytest.mark.parametrize(
    "name",
    [
        *("queue_metrics_apps_killed", "queue_metrics_unmanaged_apps_failed", "queue_metrics_running_60"),
        *("queue_metrics_aggregate_containers_allocated", "queue_metrics_aggregate_vcore_seconds_preempted"),
        *("queue_metrics_allocated_resource_yarn_io_gpu", "queue_metrics_fair_share_mb"),
        *("Hadoop_ResourceManager_AppsSubmitted_total", "Hadoop_ResourceManager_running_0"),
        *("Hadoop_ResourceManager_PendingResource_yarn_io_gpu", "Hadoop_ResourceManager_GuaranteedAbsoluteCapacity"),
        *("hadoop_resourcemanager_activeapplications", "hadoop_resourcemanager_absoluteusedcapacity"),
    ],
)
def test_whatever_a_parent_queue_repeats_must_not_be_summed(name, ids):
    assert ids(shown(f"sum({name})")) == ["yarn-double-counting"]


@pytest.mark.parametrize(
    "query",
    [
        "sum(queue_metrics_active_users)",
        'sum(rate(queue_metrics_apps_failed{queue="root"}[5m]))',
        "sum:yarn.queue.num_containers{*}",
        "sum:yarn.metrics.apps_failed{*}",
        'sum(queue_metrics_guaranteed_mb{queue="root"})',
        'sum(hadoop_resourcemanager_appsrunning{q1="", user=""})',
        'rate(queue_metrics_aggregate_containers_allocated{queue="root.a"}[5m])',
    ],
)
def test_what_is_counted_once_passes(query, ids):
    assert ids(rules(query)) == []


@pytest.mark.parametrize("query", ["avg_cpu-allocated", "avg_memory", "percentage-allocated_cpu"])
def test_the_autoscalers_other_shorthands_pass(query, ids):
    assert ids(jobspec(query), "web.nomad") == []
