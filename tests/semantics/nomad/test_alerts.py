"""Each alert in promtool, on both sides of its threshold and of its duration. Those on work that is down are apart."""

from typing import NamedTuple

import pytest

from allocgauge.documents import Kind
from allocgauge.packs.nomad.alerts import ALERTS, down, failures
from tests.support import alerts
from tests.support.nomad import labelled, node, queued, task, task_under, without_yarn
from tests.support.nomad_api import MIB
from tests.support.packs import DEFAULTS, configured, documents, rules_in


class Case(NamedTuple):
    healthy: list  # only just
    faulty: list
    minutes: int
    severities: tuple
    kind: tuple = ()  # what the config declares, as pairs


def failed(count):
    return [series for index in range(count) for series in task(alloc=f"a{index}", failed=2)]


CASES = {
    "NomadCpuOverReservation": Case(task(used=600), task(used=1500), 15, ("warning", "info")),
    "NomadMemoryNearLimit": Case(task(rss=90), task(rss=96), 5, ("critical", "info")),
    "NomadTaskOomKilled": Case(task(), task(oom_killed=1), 1, ("warning",)),
    "NomadTaskRestarting": Case(task(restart=1), task(restart=3), 5, ("warning",)),
    "NomadAllocationsFailing": Case(failed(2), failed(3), 5, ("critical",)),
    "NomadAllocationsQueued": Case(queued(0), queued(1), 15, ("critical",)),
    "NomadPoolCpuFull": Case(node(cpu=9000), node(cpu=9800), 15, ("critical", "warning")),
    "NomadPoolMemoryFull": Case(node(memory=9000), node(memory=9800), 15, ("critical", "warning")),
    "NomadPoolCannotLoseNode": Case(node(cpu=9000) + node("b"), node(cpu=9001) + node("b"), 15, ("info",)),
    "NomadTelemetryMissing": Case(node(), [], 10, ("critical",)),
    "NomadTaskTelemetryMissing": Case(node() + task(), node(), 15, ("warning",)),
    "NomadKindContradicted": Case(
        node() + task_under("docker"), node() + task_under("exec2"), 5, ("warning",), (("exec2", False),)
    ),
}
BRIDGE = 120  # seconds for which an alert outlasts its data
WEB = [{"exported_job": "web", "severity": severity} for severity in ("warning", "info")]


def assert_firing(*arguments, config=DEFAULTS):
    alerts.assert_firing(*arguments, config=without_yarn(config))


def lasting(minutes, scrape, interval=30):
    return [scrape] * (minutes * 60 // interval)


@pytest.mark.parametrize("interval", [15, 60])
@pytest.mark.parametrize(
    "name", [alert.name for alert in ALERTS if alert not in (*down.ALERTS, failures.PERIODIC_FAILED)]
)
def test_fires_only_after_its_duration_even_if_a_scrape_is_missed(name, interval):
    case = CASES[name]
    healthy, faulty = lasting(20, case.healthy, interval), lasting(case.minutes + 4, case.faulty, interval)
    faulty[2] = []
    # Missing data must first outlast the bridge over failed scrapes.
    due = (20 + case.minutes) * 60 + (0 if case.faulty else BRIDGE - 30)
    firing = [{"severity": severity} for severity in case.severities]
    config = configured(nomad={"prometheus": {"kind": dict(case.kind)}}) if case.kind else DEFAULTS
    assert_firing(name, healthy + faulty, {19 * 60: [], due - 60: [], due + 60: firing}, interval, config=config)


@pytest.mark.parametrize(
    ("settings", "severity"),
    [({}, "info"), ({"thresholds": {"warning": 90}}, "warning"), ({"severity": "info"}, "none")],
)
def test_between_the_thresholds_memory_pages_only_if_the_config_asks_for_the_warning(settings, severity):
    config = configured(alerts={"NomadMemoryNearLimit": settings | {"overrides": [{"job": "web", "duration": "4m"}]}})
    assert_firing("NomadMemoryNearLimit", lasting(7, task(rss=92)), {360: [{"severity": severity}]}, config=config)


def test_a_task_over_its_reservation_but_far_from_memory_max_is_healthy():
    assert_firing("NomadMemoryNearLimit", lasting(7, task(rss=235, memory_max_allocated=400 * 2**20)), {360: []})


def test_a_dip_restarts_the_clock():
    scrapes = lasting(10, task(used=1500)) + lasting(1, task()) + lasting(17, task(used=1500))
    assert_firing("NomadCpuOverReservation", scrapes, {25 * 60: [], 27 * 60: WEB})


@pytest.mark.parametrize("recording_rules", [False, True])
def test_a_finished_jobs_alert_resolves(recording_rules):
    scrapes = lasting(16, task(used=1500)) + lasting(1, task(used=1500, complete=1)) + lasting(3, node())
    expected = {15 * 60 + 30: WEB, 16 * 60 + BRIDGE: []}
    assert_firing("NomadCpuOverReservation", scrapes, expected, config=configured(recording_rules=recording_rules))


def test_an_oom_alert_outlasts_the_task_and_then_resolves():
    scrapes = lasting(1, node() + task(oom_killed=1, failed=1)) + lasting(19, node())
    assert_firing("NomadTaskOomKilled", scrapes, {14 * 60: [{"task": "app"}], 18 * 60: []})


def test_a_crash_loop_fires_under_the_default_restart_policy_but_a_rolling_restart_does_not():
    looping = task("looping", restart=2, failed=1)
    rolled = [series for index in range(5) for series in task("rolled", f"b{index}", restart=1)]
    scrapes = lasting(1, node() + looping + rolled) + lasting(6, node())
    assert_firing("NomadTaskRestarting", scrapes, {6 * 60: [{"exported_job": "looping"}]})


def test_short_runs_of_one_periodic_job_share_a_clock():
    runs = [task(f"web/periodic-{run}", f"a{run}", used=1500, labels={"parent_id": "web"}) for run in range(4)]
    assert_firing("NomadCpuOverReservation", [scrape for run in runs for scrape in lasting(5, run)], {16 * 60: WEB})


def test_a_draining_node_does_not_hide_a_full_pool():
    scrape = node(cpu=9500) + node("node-b", cpu=0, node_scheduling_eligibility="ineligible")
    assert_firing("NomadPoolCpuFull", lasting(17, scrape), {16 * 60: [{"node_pool": "default"}]})


EAST, WEST, LAB = (labelled(node(f"node-{name}"), region=name) for name in ("east", "west", "lab"))
HOUR = 3600


def assert_missed(scrapes, expected, **settings):
    """`expected` has, by hour, the clusters that are missed. Scrapes are five minutes apart."""
    config = configured(scrape_interval="5m", nomad={"prometheus": {"cluster_label": "region", **settings}})
    firing = {hour * HOUR: [{"region": name} for name in names] for hour, names in expected.items()}
    assert_firing("NomadTelemetryMissing", scrapes, firing, 300, config=config)


def test_one_silent_cluster_is_missed_while_another_reports():
    config = configured(nomad={"prometheus": {"cluster_label": "region"}})
    scrapes = lasting(2, EAST + WEST) + lasting(15, EAST)
    assert_firing("NomadTelemetryMissing", scrapes, {12 * 60: [], 15 * 60: [{"region": "west"}]}, config=config)


def test_a_silent_cluster_is_missed_for_a_day():
    assert_missed([EAST + WEST] + [EAST] * 26 * 12, {1: ["west"], 23: ["west"], 25: []})


def test_when_all_are_silent_each_is_named_once_and_the_alert_outlasts_their_names():
    assert_missed([EAST + WEST] + [[]] * 26 * 12, {1: ["east", "west"], 25: [""]})


def test_an_expected_cluster_is_missed_until_it_is_back_even_if_it_never_came():
    scrapes = [EAST + WEST + LAB] + [EAST] * 50 * 12 + [EAST + WEST] * 24
    expected = {1: ["lab", "north", "west"], 49: ["north", "west"], 51: ["north"]}
    assert_missed(scrapes, expected, expected_clusters=["east", "west", "north"])


def test_of_clusters_that_come_and_go_only_the_expected_are_missed():
    scrapes = [WEST + LAB] + [[]] * 24
    assert_missed(scrapes, {1: ["west"]}, transient_clusters=True, expected_clusters="west")
    for settings in ({}, {"cluster_label": "region"}):
        config = configured(nomad={"prometheus": {"transient_clusters": True, **settings}})
        rules = rules_in(documents(Kind.PROMETHEUS_RULES, without_yarn(config))["nomad-alerts"])
        assert "NomadTelemetryMissing" not in [rule.get("alert") for rule in rules]


def test_an_expected_clusters_name_stays_text():
    name = 'a"b\\ $1 {{ x }}'
    assert_missed([EAST] * 24, {1: [name]}, expected_clusters=[name])


def test_a_keep_list_that_drops_reservations_is_reported():
    kept = [(labels, value) for labels, value in task() if "allocated" not in labels["__name__"]]
    assert_firing("NomadTaskTelemetryMissing", lasting(17, node() + kept), {16 * 60: [{"severity": "warning"}]})


def test_a_node_name_in_the_gauges_names_is_reported():
    """As with both disable_hostname and use_node_name."""
    renamed = [(own | {"__name__": own["__name__"].replace("_", "_node_a_", 1)}, value) for own, value in node()]
    config = configured(nomad={"enabled": True})
    assert_firing("NomadTelemetryMissing", lasting(12, renamed), {11 * 60: [{"severity": "critical"}]}, config=config)


def test_memory_that_includes_the_page_cache_pages_no_one():
    podman, old_cgroup_v2 = task(rss=98, memory_usage=98 * MIB), task(name="b", rss=0, memory_usage=98 * MIB)
    scrapes = lasting(7, podman + old_cgroup_v2 + task(name="full", rss=98))
    expected = [{"task": "full", "severity": severity} for severity in ("critical", "info")]
    assert_firing("NomadMemoryNearLimit", scrapes, {360: expected})


def test_a_task_that_has_lived_past_its_reservation_does_not_page_just_below_it_either():
    def tasks(mib):
        return task(rss=mib) + task(name="limited", rss=2 * min(mib, 98), memory_max_allocated=200 * MIB)

    expected = [{"task": "limited", "severity": severity} for severity in ("critical", "info")]
    assert_firing(
        "NomadMemoryNearLimit", lasting(7, tasks(150)) + lasting(10, tasks(98)), {360: expected, 960: expected}
    )


def test_a_full_pool_of_old_clients_that_send_no_status_pages():
    old = node(cpu=9800, node_status="", node_scheduling_eligibility="")
    assert_firing("NomadPoolCpuFull", lasting(17, old), {960: [{"severity": "critical"}, {"severity": "warning"}]})
