"""Every check's correction is run: where the original is right it must agree, and in the trap it must be right.

The right figures are those that the schedulers' own APIs gave when the captures were made, or plain arithmetic.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import pytest

from tests.lint.documents import MISTAKES, datadog, grafana, jobspec, panel, widget
from tests.support.datadog import Account
from tests.support.datadog.yarn import stock
from tests.support.nomad import node, task
from tests.support.nomad_api import MIB
from tests.support.processes import FIXTURES
from tests.support.scrapes import nomad_scrape, yarn_scrape

TASK, NODE = "nomad_client_allocs_", "nomad_client_"
TICKS, RESERVED, PERCENT = (f"{TASK}cpu_{name}" for name in ("total_ticks", "allocated", "total_percent"))
CAPACITY = f"({NODE}allocated_cpu + {NODE}unallocated_cpu)"


def sized(name, size, cpu, **labels):
    changed = {f"{NODE}unallocated_cpu": size - cpu}
    return [(own, changed.get(own["__name__"], value)) for own, value in node(name, cpu=cpu, **labels)]


def host(cache):
    values = {"total": 100, "free": 70 - cache, "available": 70}
    return [({"__name__": f"{NODE}host_memory_{name}"}, value) for name, value in values.items()]


def manager(name, vcores, busy, gb=4):
    values = {"allocated_v_cores": vcores, "container_cpu_utilization": busy, "allocated_gb": gb}
    return [({"__name__": f"node_manager_metrics_{key}", "instance": name}, value) for key, value in values.items()]


def events(name, *counts):
    """A scrape every 15 s for 10 minutes, of which the last have these counts."""
    padded = [None] * (40 - len(counts)) + list(counts)
    return [node(uptime=15 * at) + task(**({name: count} if count else {})) for at, count in enumerate(padded)]


MADE_UP = {
    # A reservation of one whole core makes total_percent the share of the reservation.
    "whole cores": lambda: [task(used=1500, reserved=3750) + task(alloc="a2", used=750, reserved=3750)] * 3,
    "unequal tasks": lambda: [task(used=1900, reserved=1000) + task(name="proxy", used=5, reserved=50)] * 3,
    "a stopped task": lambda: [task(used=100, reserved=500) + task(alloc="a2", used=900, reserved=500, complete=1)] * 3,
    "equal nodes": lambda: [sized("a", 1000, 200) + sized("b", 1000, 600)],
    "unequal nodes": lambda: [sized("a", 1000, 900) + sized("b", 9000, 900)],
    "an ineligible node": lambda: [
        sized("a", 1000, 900) + sized("b", 1000, 0, node_scheduling_eligibility="ineligible")
    ],
    "no cache": lambda: [
        task(rss=10, memory_usage=10 * MIB, memory_cache=0, memory_max_allocated=200 * MIB) + host(cache=0)
    ],
    "cache": lambda: [task(rss=10, memory_usage=90 * MIB, memory_max_allocated=200 * MIB) + host(cache=65)],
    "one node": lambda: [task(rss=250) + node(memory=1000)],
    "never throttled": lambda: [task(cpu_throttled_time=0)] * 21,
    "once throttled": lambda: [task(cpu_throttled_time=9e9)] * 21,
    "one kill": lambda: events("oom_killed", 1, 1, 1, 1, None, None),
    "three restarts": lambda: events("restart", 1, 1, 2, 2, 3, 3, 3, 3),
    "one failure": lambda: events("failed", 2, 2, 2, 2),
    "equal managers": lambda: [manager("a", 1, 0.5) + manager("b", 1, 0.3)],
    "unequal managers": lambda: [manager("a", 1, 1) + manager("b", 9, 1, gb=-2)],
}


@pytest.fixture(scope="module")
def run(prometheus):
    """The one value of a query on a made-up scene, a capture such as `yarn/labels/jmx`, or `datadog/` and a capture."""

    @cache
    def source(scene):
        match scene.split("/"):
            case ["datadog", "yarn", name]:
                return stock(name)
            case ["datadog", "nomad", name]:
                return Account().dogstatsd((FIXTURES / "nomad" / name / "dogstatsd.txt").read_text())
            case ["nomad", name]:
                return prometheus.replay([nomad_scrape(name)] * 3)
            case ["yarn", *names]:
                return prometheus.replay([yarn_scrape(*names)] * 8)
        return prometheus.replay(MADE_UP[scene]())

    return lambda query, scene: sorted(value for _, value in source(scene).query(query))


def in_a_policy(query):
    return jobspec(query), "policy.hcl"


def beside_the_reservation(query):
    return grafana(panel(query, f"{TASK}memory_allocated")), "board.json"


@dataclass
class Case:
    check: str
    wrong: str
    healthy: str | None  # None where the original is right nowhere
    trap: str
    right: float | list[float]
    title: str = ""
    unit: str = ""
    wrap: Callable | None = None

    def document(self, query):
        if self.wrap:
            return self.wrap(query)
        if self.trap.startswith("datadog/"):
            return datadog(widget("query1", query, title=self.title)), "board.json"
        return grafana(panel(query, title=self.title, unit=self.unit)), "board.json"


def builtin(name, queue="root"):
    return f'queue_metrics_{name}{{queue="{queue}", user=""}}'


def jmx(name, path='q1=""'):
    return f'Hadoop_ResourceManager_{name}{{name="QueueMetrics", user="", {path}}}'


def of_size(name, queue="root", resource="v_cores"):
    return f"{builtin(f'{name}_{resource}', queue)} / {size(queue, resource)}"


def size(queue="root", resource="v_cores"):
    return f"({builtin(f'allocated_{resource}', queue)} + {builtin(f'available_{resource}', queue)})"


BURNER, PAGECACHE = '{exported_job="burner-exec"}', '{exported_job="pagecache"}'
NESTED, LABELS = "yarn/nested", "yarn/labels"
DD_TOTAL, DD_ALLOCATED, DD_FREE = (
    f"max:yarn.metrics.{name}_virtual_cores{{*}}" for name in ("total", "allocated", "available")
)
CASES = [
    Case("nomad-total-percent", f"avg({PERCENT})", "whole cores", "unequal tasks", 100 * 1905 / 1050),
    Case("nomad-total-percent", f"max({PERCENT})", "whole cores", "unequal tasks", 190),
    Case("nomad-total-percent", f"min by (task_group) ({PERCENT})", "whole cores", "unequal tasks", 10),
    Case("nomad-total-percent", PERCENT, "whole cores", "unequal tasks", [10, 190]),
    Case("nomad-total-percent", f"{PERCENT} > 30", "whole cores", "unequal tasks", 190),
    Case("nomad-total-percent", f"100 - max({PERCENT})", "whole cores", "unequal tasks", -90),
    Case("nomad-total-percent", f"topk(1, {PERCENT}) / 100", "whole cores", "unequal tasks", 1.9, unit="percentunit"),
    Case(
        "nomad-total-percent", f"sum({PERCENT}) / count({PERCENT})", "whole cores", "unequal tasks", 100 * 1905 / 1050
    ),
    Case("nomad-total-percent", f"avg(avg_over_time({PERCENT}{BURNER}[5m]))", None, "nomad/burner", 299.1),
    Case(
        "nomad-total-percent",
        "avg:nomad.client.allocs.cpu.total_percent{job:burner-exec}",
        None,
        "datadog/nomad/burner",
        299.1,
    ),
    Case("nomad-rate-of-gauge", f"sum(rate({TICKS}{BURNER}[5m]))", None, "nomad/burner", 2243),
    Case("nomad-rate-of-gauge", f"100 * irate({TICKS}{BURNER}[5m]) / {RESERVED}", None, "nomad/burner", 299.1),
    Case("nomad-mixed-units", f"{PERCENT}{BURNER} / {RESERVED}{BURNER}", None, "nomad/burner", 299.1),
    Case(
        "nomad-mixed-units", f"{PERCENT}{BURNER} / {RESERVED}{BURNER}", None, "nomad/burner", 2.991, unit="percentunit"
    ),
    Case("nomad-mixed-units", f"100 * sum({TASK}memory_rss) / sum({NODE}allocated_memory)", None, "one node", 25),
    Case("nomad-mean-of-ratios", f"avg({TICKS} / {RESERVED})", "whole cores", "unequal tasks", 1905 / 1050),
    Case("nomad-mean-of-ratios", f"avg(1 - {TICKS} / {RESERVED})", "whole cores", "unequal tasks", 1 - 1905 / 1050),
    Case(
        "nomad-mean-of-ratios",
        f"avg without (task, alloc_id) (100 * {TICKS} / {RESERVED})",
        "whole cores",
        "unequal tasks",
        100 * 1905 / 1050,
    ),
    Case("nomad-mean-of-ratios", f"avg({NODE}unallocated_cpu / {CAPACITY})", "equal nodes", "unequal nodes", 0.82),
    Case(
        "nomad-mean-of-ratios",
        f"avg(100 * {NODE}allocated_cpu / {CAPACITY})",
        "equal nodes",
        "an ineligible node",
        90,
        wrap=in_a_policy,
    ),
    Case(
        "nomad-mean-of-ratios",
        f"sum({NODE}unallocated_cpu * 100 / {CAPACITY}) / count({NODE}allocated_cpu)",
        "equal nodes",
        "an ineligible node",
        10,
        wrap=in_a_policy,
    ),
    Case(
        "nomad-merged-namespaces",
        f'sum by (exported_job) ({TICKS}{{exported_job="web"}}) / on (exported_job) sum by (exported_job) ({RESERVED})',
        "unequal tasks",
        "nomad/lab-two-namespaces",
        [0, 1708.35 / 200],
    ),
    Case(
        "nomad-cache-as-use",
        f"100 * {TASK}memory_usage{PAGECACHE} / {TASK}memory_allocated{PAGECACHE}",
        None,
        "nomad/steady",
        7.9,
    ),
    Case("nomad-cache-as-use", f"{TASK}memory_usage / {TASK}memory_max_allocated", "no cache", "cache", 10 / 200),
    Case("nomad-cache-as-use", f"sum({TASK}memory_allocated - {TASK}memory_usage)", "no cache", "cache", 90 * MIB),
    Case("nomad-cache-as-use", f"{NODE}host_memory_total - {NODE}host_memory_free", "no cache", "cache", 30),
    Case("nomad-cache-as-use", f"max({TASK}memory_usage)", "no cache", "cache", 10 * MIB, wrap=beside_the_reservation),
    Case("nomad-cache-as-use", f"1 - {NODE}host_memory_free / {NODE}host_memory_total", "no cache", "cache", 0.3),
    Case(
        "nomad-mean-of-ratios",
        f'avg({NODE}allocated_cpu{{node_pool="default"}} / {CAPACITY})',
        "equal nodes",
        "an ineligible node",
        0.9,
        wrap=in_a_policy,
    ),
    Case(
        "nomad-ineligible-nodes",
        f"100 * sum({NODE}allocated_cpu) / sum({CAPACITY})",
        "equal nodes",
        "an ineligible node",
        90,
        wrap=in_a_policy,
    ),
    Case(
        "nomad-ineligible-nodes",
        f"avg({NODE}unallocated_cpu)",
        "equal nodes",
        "an ineligible node",
        100,
        wrap=in_a_policy,
    ),
    Case("nomad-stopped-tasks", f"100 * sum({TICKS}) / sum({RESERVED})", "unequal tasks", "a stopped task", 20),
    Case("yarn-double-counting", "sum(hadoop_resourcemanager_appssubmitted)", None, "yarn/nested/jmx-lowercase", 4),
    Case(
        "yarn-double-counting",
        'sum by (q1) (Hadoop_ResourceManager_AppsSubmitted{q1="eng"})',
        None,
        "yarn/nested/jmx",
        3,
    ),
    Case(
        "yarn-double-counting",
        "sum:yarn.queue.num_applications{*}",
        "datadog/yarn/over-guarantee",
        "datadog/yarn/nested",
        4,
    ),
    Case("yarn-counter-with-users", 'sum(queue_metrics_apps_submitted{queue="root"})', None, NESTED, 4),
    Case("nomad-free-as-capacity", f"100 * {NODE}allocated_cpu / {NODE}unallocated_cpu", None, "equal nodes", [20, 60]),
    Case("nomad-wrong-unit", f"{NODE}allocated_memory", None, "one node", 1000 * MIB, unit="bytes"),
    Case("nomad-wrong-unit", f"{TASK}memory_rss / {TASK}memory_allocated", None, "one node", 250, unit="percent"),
    Case("nomad-running-total", f"sum({TASK}cpu_throttled_time)", "never throttled", "once throttled", 0),
    Case("nomad-expiring-counter", f"increase({TASK}oom_killed[10m]) > 0", "whole cores", "one kill", 1),
    Case("nomad-expiring-counter", f"sum(rate({TASK}restart[5m]))", "whole cores", "three restarts", 3 / 300),
    Case("nomad-expiring-counter", f"sum(increase({TASK}failed[5m]))", "whole cores", "one failure", 1),
    Case(
        "yarn-used-capacity",
        builtin("used_capacity", "root.a"),
        "yarn/labels-idle",
        "yarn/over-guarantee",
        2.2,
        title="Vcores",
    ),
    Case(
        "yarn-used-capacity",
        f"100 * {builtin('used_capacity', 'root.a')}",
        "yarn/memory-only",
        "yarn/over-guarantee",
        28.1,
        title="Memory",
    ),
    Case(
        "yarn-used-capacity",
        'max(queue_metrics_used_capacity{queue=~"root.a|root.b"})',
        "yarn/memory-only",
        "yarn/over-guarantee",
        2.2,
    ),
    Case(
        "yarn-used-capacity",
        "max:yarn.queue.used_capacity{queue_name:a}",
        "datadog/yarn/memory-only",
        "datadog/yarn/over-guarantee",
        28.1,
        title="Memory",
    ),
    Case(
        "yarn-available-as-headroom", of_size("allocated", "root.b"), "yarn/negative-hidden", "yarn/over-guarantee", 0.6
    ),
    Case(
        "yarn-available-as-headroom",
        f"100 * {of_size('allocated', 'root.a')}",
        "yarn/labels-idle",
        "yarn/over-guarantee",
        220,
    ),
    Case(
        "yarn-available-as-headroom",
        of_size("available", "root.a", "mb"),
        "yarn/labels-idle",
        "yarn/over-guarantee",
        1 - 0.281,
    ),
    Case(
        "yarn-available-as-headroom",
        f"100 * {builtin('allocated_v_cores', 'root.eng.etl')} / {builtin('available_v_cores', 'root.eng.etl')}",
        None,
        NESTED,
        50,
    ),
    Case("yarn-double-counting", "sum(queue_metrics_allocated_v_cores)", "yarn/labels-idle", NESTED, 26),
    Case(
        "yarn-double-counting",
        'sum(queue_metrics_allocated_v_cores{queue!="root", user=""})',
        "yarn/over-guarantee",
        NESTED,
        26,
    ),
    Case("yarn-double-counting", "sum(Hadoop_ResourceManager_AllocatedVCores)", None, "yarn/nested/jmx", 26),
    Case(
        "yarn-double-counting",
        "sum by (q1) (" + jmx("AllocatedVCores", 'q1!=""') + ")",
        "yarn/over-guarantee/jmx",
        "yarn/nested/jmx",
        [10, 16],
    ),
    Case(
        "yarn-double-counting",
        "sum:yarn.queue.resources_used.vcores{*}",
        "datadog/yarn/over-guarantee",
        "datadog/yarn/nested",
        26,
    ),
    Case("yarn-root-as-cluster", f"100 * {of_size('allocated')}", NESTED, LABELS, 62.5),
    Case("yarn-root-as-cluster", of_size("available"), NESTED, LABELS, 9 / 24),
    Case("yarn-root-as-cluster", builtin("allocated_v_cores"), NESTED, LABELS, 15, title="Cluster vcores"),
    Case("yarn-root-as-cluster", size(), NESTED, LABELS, 24, title="Cluster size"),
    Case(
        "yarn-root-as-cluster",
        f"max({jmx('AvailableVCores')})",
        "yarn/nested/jmx",
        "yarn/labels/jmx",
        9,
        title="Cluster vcores free",
    ),
    Case(
        "yarn-root-as-cluster",
        f"max({jmx('AvailableMB')})",
        "yarn/reserved/jmx",
        "yarn/labels/jmx",
        0.75 * 49152,
        title="Cluster memory free",
    ),
    Case(
        "yarn-root-as-cluster",
        f"max({jmx('PendingMB')})",
        "yarn/reserved/jmx",
        "yarn/phantom-pending/jmx",
        0,
        title="Cluster memory waiting",
    ),
    Case(
        "yarn-root-as-cluster", f"100 * {DD_ALLOCATED} / {DD_TOTAL}", "datadog/yarn/nested", "datadog/yarn/labels", 62.5
    ),
    Case("yarn-root-as-cluster", f"{DD_FREE} / {DD_TOTAL}", "datadog/yarn/nested", "datadog/yarn/labels", 9 / 24),
    Case(
        "yarn-double-counting",
        'sum(queue_metrics_allocated_v_cores{queue=~"root.a|root.eng|root.eng.etl", user=""})',
        "yarn/over-guarantee",
        NESTED,
        10,
    ),
    Case("yarn-clamped-negative", f"clamp_min({builtin('allocated_v_cores')}, 0)", NESTED, "yarn/negative-idle", -2),
    Case(
        "yarn-clamped-negative", "node_manager_metrics_allocated_gb > 0", "equal managers", "unequal managers", [-2, 4]
    ),
    Case(
        "yarn-busy-cores",
        "100 * node_manager_metrics_container_cpu_utilization",
        "equal managers",
        "unequal managers",
        [100 / 9, 100],
    ),
    Case("yarn-rate-of-gauge", f"rate({builtin('allocated_v_cores', 'root.a')}[5m])", None, "yarn/over-guarantee", 11),
    Case(
        "yarn-mixed-units",
        "max(Hadoop_NodeManager_PCpuUsagePercentAvgPercents / Hadoop_NodeManager_vCoreLimit)",
        None,
        "yarn/containers/jmx",
        400,
    ),
    Case(
        "yarn-mixed-units",
        f"100 * sum(node_manager_metrics_allocated_gb) / max({builtin('allocated_mb')})",
        None,
        NESTED,
        100,
    ),
    Case(
        "yarn-mean-of-ratios",
        "avg(node_manager_metrics_container_cpu_utilization / node_manager_metrics_allocated_v_cores)",
        "equal managers",
        "unequal managers",
        2 / 10,
    ),
    Case("yarn-pending-as-capacity", f"{size()} + {builtin('pending_v_cores')}", LABELS, NESTED, 32),
    Case("yarn-drifting-totals", DD_TOTAL, "datadog/yarn/nested", "datadog/yarn/negative-hidden", 16),
    Case(
        "yarn-drifting-totals",
        DD_ALLOCATED,
        "datadog/yarn/nested",
        "datadog/yarn/negative-hidden",
        5,
        title="CPU utilisation",
    ),
    Case("yarn-wrong-unit", "node_manager_metrics_allocated_gb", None, "equal managers", [4096, 4096], unit="mbytes"),
]


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case.check}: {case.wrong[:70]}")
def test_the_correction_means_the_same_and_escapes_the_trap(case, findings, run):
    corrected = next(
        finding for finding in findings(*case.document(case.wrong), notices=True) if finding.check.id == case.check
    ).fix.query
    assert findings(*case.document(corrected), notices=not MISTAKES[case.check].fails) == []
    if case.healthy:
        assert run(corrected, case.healthy) == pytest.approx(run(case.wrong, case.healthy), rel=0.005)
    right = pytest.approx(case.right if isinstance(case.right, list) else [case.right], rel=0.006)
    assert run(corrected, case.trap) == right
    assert run(case.wrong, case.trap) != right


def test_every_check_has_a_case():
    assert {case.check for case in CASES} == set(MISTAKES)


@pytest.mark.parametrize(
    ("query", "title", "signal"),
    [
        (f"sum({PERCENT}) / 8", "CPU", "nomad.cpu.of_reservation"),
        (f"sum({PERCENT}) / sum(machine_cores)", "CPU", "nomad.cpu.of_reservation"),
        (f"{PERCENT} offset 1d", "CPU", "nomad.cpu.of_reservation"),
        (f"avg by (a, b) ({PERCENT})", "CPU", "nomad.cpu.of_reservation"),
        (f"avg(max_over_time({PERCENT}[1h]))", "CPU", "nomad.cpu.of_reservation"),
        (f"rate({TASK}memory_rss[5m])", "Memory growth", "nomad.memory.used"),
        (f"{TASK}memory_max_usage / {TASK}memory_allocated", "Peak", "nomad.memory.of_limit"),
        (f"increase({TASK}restart[$__range])", "Restarts", "nomad.task.restarts"),
        ("100 * node_manager_metrics_node_cpu_utilization", "CPU", "yarn.node.cpu.of_allocation"),
        (builtin("absolute_used_capacity", "root.a"), "Memory", "yarn.queue.memory.of_guarantee"),
        ('queue_metrics_used_capacity{queue="root.a", user="ann"}', "Memory", "yarn.queue.memory.of_guarantee"),
        ('avg(queue_metrics_used_capacity{queue!="root.a"})', "Memory", "yarn.queue.memory.of_guarantee"),
    ],
)
def test_where_the_meaning_is_unclear_signals_are_named_and_no_query_is_offered(query, title, signal, findings):
    fix = findings(grafana(panel(query, title=title)))[0].fix
    assert fix.query == "" and signal in fix.notes[0]
