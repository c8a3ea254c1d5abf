"""Nomad's Datadog queries, on the datagrams that real Nomad sent."""

import re

import pytest
from pytest import approx

from tests.support.datadog import START, Account, keyed, normalise
from tests.support.datadog.monitors import message, notifications
from tests.support.datadog.pack import dashboard, datadog, firing, monitors, shown
from tests.support.nomad import autoscaler_files, hcl_setting, recorded_scrape
from tests.support.nomad_api import JOB, MIB, ApiView
from tests.support.packs import configured, promql
from tests.support.processes import FIXTURES

RECORDINGS = sorted(path.parent.name for path in FIXTURES.glob("nomad/*/dogstatsd.txt"))
CPU, MEMORY, LIMIT = (f"nomad.{name}" for name in ("cpu.of_reservation", "memory.of_reservation", "memory.of_limit"))
MONITORS = monitors("nomad")
UNUSED = "nomad.cpu.unused"


def datagrams(name):
    return (FIXTURES / "nomad" / name / "dogstatsd.txt").read_text()


def at_the_scrape(name):
    """The account, and the allocations whose CPU sample on the page is in no datagram.

    The datagrams span a few of Nomad's samples. The Agent keeps the last, so the one that was scraped goes last.
    """
    page = {(got["__name__"], got.get("alloc_id"), round(value, 1)) for got, value in recorded_scrape(name)}

    def sample(line):
        metric, value = re.match(r"\S+ ([^|]*):([^|]*)", line).groups()
        alloc = re.search(r"alloc_id:([^,]*)", line)
        return metric.replace(".", "_"), alloc and alloc[1], round(float(value), 1)

    lines = sorted(datagrams(name).splitlines(), key=lambda line: sample(line) in page)
    ticks = [sample(line) for line in lines if "cpu.total_ticks:" in line and "allocs" in line]
    missed = {tick[1] for tick in ticks} - {tick[1] for tick in ticks if tick in page}
    return Account().dogstatsd("\n".join(lines), at=START), missed


def run(account, seconds, start=0, env="", job="web", alloc="a1", every=10, **gauges):
    """A made-up task. `cpu__allocated=500` is its cpu.allocated."""
    tags = ["namespace:default", f"job:{job}", "task_group:main", f"alloc_id:{alloc}", "task:app", "host:n1"]
    for at in range(START + start, START + start + seconds + 1, every):
        for name, value in gauges.items():
            metric = f"nomad.client.allocs.{name.replace('__', '.')}"
            account.submit(metric, tags + [f"env:{env}"] * bool(env), at, value)
    return account


def cpu(used, reserved=500):
    return {"cpu__total_ticks": used, "cpu__allocated": reserved}


@pytest.mark.parametrize("name", RECORDINGS)
def test_figures_agree_with_prometheus(prometheus, name):
    account, missed = at_the_scrape(name)
    replay = prometheus.replay([recorded_scrape(name)] * 2)
    assert len(missed) <= 1
    for signal, within in {CPU: 0.1, "nomad.cpu.unused": 0.1, MEMORY: 0.1, "nomad.memory.unused": MIB / 8}.items():
        scraped = replay.by(promql(signal, by=["alloc", "task"]), "alloc_id", "task")
        theirs = {(alloc, normalise(task)): value for (alloc, task), value in scraped.items()}
        ours = account.by(datadog(signal, by=["alloc", "task"]), "alloc_id", "task")
        assert ours.keys() == theirs.keys()
        same = [key for key in ours if key[0] not in missed]
        assert [ours[key] for key in same] == approx([theirs[key] for key in same], abs=within)
    of_nodes = [f"nomad.{kind}.{resource}.reserved" for kind in ("node", "pool") for resource in ("cpu", "memory")]
    for signal in (*of_nodes, "nomad.telemetry.nodes", MEMORY, *[CPU] * (not missed)):
        assert account.value(datadog(signal)) == approx(replay.value(promql(signal)), abs=0.1), signal


@pytest.mark.parametrize(
    ("name", "signal", "where", "right"),
    [
        ("burner", CPU, {"job": "burner-exec"}, 299.1),
        ("redeploy", CPU, {"job": "roll"}, 22.5),
        ("steady", CPU, {"job": "web", "namespace": "default"}, 36.7),
        ("steady", CPU, {"job": "web", "namespace": "team-b"}, 80.8),
        ("steady", MEMORY, {"job": "oversub"}, 234.4),
        ("steady", LIMIT, {"job": "oversub"}, 58.6),
        ("steady", LIMIT, {}, None),
        ("steady", MEMORY, {"job": "pagecache"}, 7.9),
        ("steady", "nomad.memory.usage.of_reservation", {"job": "pagecache"}, 38.9),
    ],
)
def test_known_answers(name, signal, where, right):
    assert at_the_scrape(name)[0].value(datadog(signal, **where)) == approx(right, abs=0.1)


def test_a_job_name_is_matched_as_nomad_and_the_agent_mangle_it():
    account = Account().dogstatsd(datagrams("steady"), at=START)
    query = datadog(MEMORY, by=["job"], job="Pretty Name, v2")
    assert list(account.by(query, "job")) == ["pretty_name"]


@pytest.mark.parametrize(
    ("name", "signal"),
    [
        ("lab-oom-and-restarts", "nomad.task.oom_kills"),
        ("lab-oom-and-restarts", "nomad.task.restarts"),
        ("lab-blocked-work", "nomad.allocations.queued"),
    ],
)
def test_counts_agree_with_the_api(name, signal):
    right = {
        key: value for (signal_id, _, key), value in ApiView.recorded(name).figures().items() if signal_id == signal
    }
    ours = Account().dogstatsd(datagrams(name), at=START).by(datadog(signal, by=JOB), *JOB)
    assert right
    assert {key: value for key, value in ours.items() if value} == right


def test_throttling_is_the_rate_of_its_running_total_and_a_restart_is_no_reading():
    account = Account()
    for start, seconds in ((0, 100), (10, 104), (20, 0)):
        run(account, 0, start, cpu__throttled_time=seconds * 1e9)
    query = datadog("nomad.cpu.throttled", by=["alloc", "task"])
    assert account.timeseries(query, START, START + 20)[0][1] == [(START + 10, approx(40))]


def test_runs_fold_into_their_parent(prometheus):
    account, _ = at_the_scrape("lab-child-runs")
    theirs = prometheus.replay([recorded_scrape("lab-child-runs")] * 2).by(promql(CPU, by=["job"]), "exported_job")
    table = shown(
        account, dashboard("nomad"), ("Periodic and dispatched jobs", "timeseries", "CPU used, of reservation")
    )
    assert keyed(table["CPU used, of reservation"], "parent_id") == approx(theirs, abs=0.1)
    assert {job: account.value(datadog(CPU, job=job)) for job in theirs} == approx(theirs, abs=0.1)


def test_an_ended_task_leaves_the_sum_at_once():
    account = run(run(Account(), 60, alloc="old", **cpu(1500)), 60, start=70, alloc="new", **cpu(100))
    assert account.value(datadog(CPU)) == 20
    assert account.value(datadog(CPU).replace(".fill(null)", "")) == 160


def with_a_node(account, seconds):
    for at in range(START, START + seconds + 1, 10):
        account.submit("nomad.client.uptime", ["host:n1"], at, 1000)
    return account


def one_after_another(seconds):
    """Tasks of 30 s, each of which uses all of its 500 MHz."""
    account = with_a_node(Account(), seconds)
    for start in range(0, seconds, 30):
        run(account, 20, start=start, job="batch", alloc=f"batch{start}", **cpu(500), memory__allocated=64)
    return account


@pytest.mark.parametrize("policy", ["no-fill", "weighted"])
@pytest.mark.parametrize(
    ("signal", "where", "right"),
    [
        (CPU, {}, 60),
        ("nomad.cpu.reserved", {}, 1000),
        ("nomad.cpu.reserved", {"job": "batch"}, 500),
        ("nomad.cpu.used", {}, 600),
        (UNUSED, {}, 400),
    ],
)
def test_short_tasks_count_for_as_long_as_they_lived_when_zoomed_out(policy, signal, where, right):
    account = run(one_after_another(290), 290, **cpu(100))
    query = datadog(signal, configured(nomad={"datadog": {"short_lived": policy}}), **where)
    assert account.timeseries(query, account.end - 86400, account.end) == [({}, [(START, approx(right))])]


def test_so_they_do_in_a_cluster_that_runs_nothing_else():
    account = one_after_another(290)
    for signal, right in (("nomad.tasks.running", 1), ("nomad.memory.reserved", 64)):
        assert account.timeseries(datadog(signal), account.end - 86400, account.end) == [({}, [(START, right)])]


def test_a_table_does_not_divide_an_ended_jobs_last_bucket_by_the_present_one():
    account = with_a_node(run(Account(), 290, **cpu(100)), 600)
    table = shown(account, dashboard("nomad"), ("Fleet", "query_table", "Use by namespace"), seconds=86400)
    assert table["CPU reserved"] == [({"namespace": "default"}, 500)]


def test_bridging_joins_nodes_that_report_at_different_times():
    account = run(run(Account(), 120, every=60, **cpu(100)), 60, start=30, every=60, alloc="a2", **cpu(500))
    assert account.value(datadog(CPU, configured(nomad={"datadog": {"short_lived": "bridged"}}))) == 60
    assert account.value(datadog(CPU)) == 20


def test_a_zero_reservation_gives_no_figure():
    assert run(Account(), 60, **cpu(100, reserved=0)).query(datadog(CPU)) == []


def test_the_autoscalers_query_gives_one_series():
    config = configured(autoscale=[{"job": "web", "group": "main", "cpu": 80, "min": 1, "max": 4}])
    [policy] = autoscaler_files(config, "datadog/policies").values()
    account = run(run(Account(), 600, **cpu(1500)), 600, job="other", alloc="a2", **cpu(10))
    assert (hcl_setting(policy, "query_window"), hcl_setting(policy, "query_window_offset")) == ("5m", "1m")
    [series] = account.api_query(hcl_setting(policy, "query"), account.end - 360, account.end - 60)["series"]
    assert {value for _, value in series["pointlist"]} == {300}
    assert account.api_query(hcl_setting(policy, "query"), account.end + 300, account.end + 600)["series"] == []


def test_the_autoscaler_gets_no_value_for_a_job_in_two_environments():
    def values(account, **settings):
        entry = {"job": "web", "group": "main", "cpu": 80, "max": 4}
        [policy] = autoscaler_files(
            configured(autoscale=[entry], nomad={"datadog": settings}), "datadog/policies"
        ).values()
        return [value for _, value in account.query(hcl_setting(policy, "query"))]

    account = run(run(Account(), 600, env="prod", **cpu(1500)), 600, env="test", job="other", **cpu(100))
    assert values(account) == [300]
    run(account, 600, env="test", **cpu(100))
    assert (values(account), values(account, group_by_env=True), values(account, selector="env:prod")) == (
        [],
        [],
        [300],
    )


def test_environments_stay_apart_on_a_dashboard():
    account = Account()
    for env, used in (("prod", 1500), ("test", 100), ("", 700)):
        run(account, 1200, env=env, **cpu(used))
    for widget in (("timeseries", "CPU used, of reservation"), ("toplist", "CPU, of reserved")):
        [lines] = shown(account, dashboard("nomad"), ("Fleet", *widget)).values()
        assert keyed(lines, "env") == {"prod": 300, "test": 20, "": 140}
        [lines] = shown(account, dashboard("nomad"), ("Fleet", *widget), env="test").values()
        assert keyed(lines, "env") == {"test": 20}
    board = dashboard("nomad", configured(nomad={"datadog": {"selector": "env:prod"}}))
    assert shown(account, board, ("Fleet", "query_value", "CPU, of reserved")) == {"CPU used": [({}, 300)]}


def test_a_chart_draws_only_the_highest_lines():
    account = Account()
    for number in range(1, 9):
        run(account, 60, job=f"job{number}", alloc=f"a{number}", **cpu(100 * number))
    run(account, 0, start=20, job="job1", alloc="a1", **cpu(5000))
    board = dashboard("nomad", configured(top=5))
    [lines] = shown(account, board, ("Fleet", "timeseries", "CPU used, of reservation")).values()
    assert keyed(lines, "job").keys() == {"job1", "job5", "job6", "job7", "job8"}


def in_runs(sends, minutes):
    """A periodic job, with a run in each of these minutes. `sends` gets the run's tags and its start."""
    account = Account()
    for minute in minutes:
        run_of = ["parent_id:report", f"job:report/periodic-{minute}", f"alloc_id:a{minute}"]
        sends(account, [*run_of, "task_group:main", "task:app", "namespace:default"], START + int(minute * 60))
    return account


def counting(metric, count):
    return lambda account, tags, at: account.submit(f"nomad.client.allocs.{metric}", tags, at, count, count=True)


def lasting(seconds, gauges):
    def send(account, tags, start):
        for at in range(start, start + seconds, 10):
            for metric, value in gauges.items():
                account.submit(f"nomad.{metric}", tags, at, value)

    return send


def pages(account, alert, found=MONITORS):
    of_alert = {name: monitor for name, monitor in found.items() if name.startswith(alert)}
    return [
        (name, tags.get("parent_id"))
        for name, monitor in of_alert.items()
        for tags in notifications(monitor, account.status(monitor, START + 3600))
    ]


ALL_HOUR = [2.5 * number for number in range(24)]
HOT = {"client.allocs.cpu.total_ticks": 1500, "client.allocs.cpu.allocated": 500}


@pytest.mark.parametrize(
    ("alert", "sends", "near_miss"),
    [
        ("NomadAllocationsFailing", counting("failed", 2), [10, 30, 50, 55]),
        ("NomadTaskOomKilled", counting("oom_killed", 1), [30]),
        ("NomadTaskRestarting", counting("restart", 2), [30]),
        ("NomadCpuOverReservation", lasting(150, HOT), [55, 57.5]),
        ("NomadAllocationsQueued", lasting(1800, {"nomad.job_summary.queued": 1}), [55]),
    ],
)
def test_the_runs_of_a_periodic_job_page_once_under_its_name(alert, sends, near_miss):
    assert pages(in_runs(sends, ALL_HOUR), alert) == [(f"{alert}-batch-runs", "report")]
    assert pages(in_runs(sends, near_miss), alert) == []


def test_an_override_of_a_job_takes_its_runs():
    overrides = [{"job": "report", "severity": "info"}]
    found = monitors("nomad", configured(alerts={"NomadAllocationsFailing": {"overrides": overrides}}))
    told = pages(in_runs(counting("failed", 2), ALL_HOUR), "NomadAllocationsFailing", found)
    assert told == [("NomadAllocationsFailing-job-report-batch-runs", "report")]


def test_one_absurd_reading_does_not_reach_the_autoscaler():
    config = configured(autoscale=[{"job": "web", "group": "main", "cpu": 80, "max": 8}])
    [policy] = autoscaler_files(config, "datadog/policies").values()
    account = Account()
    for alloc in ("a1", "a2", "a3"):
        run(account, 600, alloc=alloc, **cpu(100))
    run(run(account, 390, alloc="stopping", **cpu(100)), 0, start=400, alloc="stopping", **cpu(10_000))

    def highest(query):
        return max(value for _, points in account.timeseries(query, START + 300, START + 600) for _, value in points)

    assert highest(f"moving_rollup({datadog(CPU)}, 120, 'avg')") > 60
    assert highest(hcl_setting(policy, "query")) == approx(20)


def test_a_crash_loop_is_one_alert_through_an_hour_long_back_off():
    account = Account()
    for number, minute in enumerate((0, 1, 3, 6, 11, 20, 37, 70, 131)):
        tags = ["job:web", "task_group:main", "task:app", "namespace:default", f"alloc_id:a{number}"]
        for metric, second, count in (("restart", 0, 1), ("restart", 20, 1), ("failed", 40, 2)):
            account.submit(f"nomad.client.allocs.{metric}", tags, START + minute * 60 + second, count, count=True)
    for name in ("NomadTaskRestarting", "NomadAllocationsFailing"):
        states, told = [], {}
        for minute in range(5, 210, 5):
            states = account.status(MONITORS[name], START + minute * 60, states)
            told[minute] = len(notifications(MONITORS[name], states))
        assert told == {minute: int(minute <= 200) for minute in told}


def test_a_silent_cluster_is_missed_for_a_day_and_an_expected_one_until_it_is_back():
    account = Account()
    for name in ("east", "west", "lab"):
        account.submit("nomad.client.uptime", [f"site:{name}"], START, 1000)

    def missed(hours, **settings):
        found = monitors("nomad", configured(nomad={"datadog": {"cluster_label": "site", **settings}}))
        watching = {name: monitor for name, monitor in found.items() if name.startswith("NomadTelemetryMissing")}
        return sorted(
            re.search(r"no data for \w+ (\w+)", message(monitor, tags))[1]
            for monitor in watching.values()
            for states in [account.status(monitor, START + hours * 3600, account.status(monitor, START + 60))]
            for tags in notifications(monitor, states)
        )

    assert (missed(23), missed(25)) == (["east", "lab", "west"], [])
    expected = {"expected_clusters": ["east", "west"]}
    assert (missed(23, **expected), missed(100, **expected)) == (["east", "lab", "west"], ["east", "west"])
    assert missed(1, transient_clusters=True, **expected) == ["east", "west"]
    assert missed(1, transient_clusters=True) == []
    assert missed(1, transient_clusters=True, expected_clusters=["east", "East"]) == ["east"]


def test_a_monitor_waits_out_its_duration_and_resolves_when_the_job_ends():
    account, monitor = run(Account(), 1200, **cpu(1500)), MONITORS["NomadCpuOverReservation"]
    assert [firing(account, monitor, "job", at=START + after) for after in (900, 960)] == [{}, {"web": "Alert"}]
    before = account.status(monitor)
    assert [state for _, state in account.status(monitor, START + 2400, before)] == ["OK"]


@pytest.mark.parametrize(
    ("rss", "limit", "fires"),
    [(98, None, ["-of-reservation"]), (50, None, []), (234, 400, []), (390, 400, [""])],
)
def test_the_memory_monitors_cover_tasks_with_and_without_memory_max(rss, limit, fires):
    gauges = {"memory__rss": rss, "memory__allocated": 100} | ({"memory__max_allocated": limit} if limit else {})
    account = run(Account(), 600, **gauges)
    both = ("", "-of-reservation")
    assert [suffix for suffix in both if firing(account, MONITORS[f"NomadMemoryNearLimit{suffix}"], "job")] == fires


@pytest.mark.parametrize(
    ("settings", "severity", "priority"), [({}, "warning", 3), ({"memory_oversubscription": False}, "critical", 2)]
)
def test_a_task_near_its_reservation_is_critical_only_if_that_is_known_to_be_its_limit(settings, severity, priority):
    found = monitors("nomad", configured(nomad=settings))
    monitor = found["NomadMemoryNearLimit-of-reservation"]
    account = run(Account(), 600, memory__rss=96, memory__allocated=100, memory__max_allocated=400)
    assert firing(account, monitor, "job") == {"web": "Alert"}
    assert (monitor["priority"], f"severity:{severity}" in monitor["tags"]) == (priority, True)
    assert ("cannot tell whether the reservation is the task's limit" in monitor["message"]) == (not settings)
    assert found["NomadMemoryNearLimit"]["priority"] == 2


def test_passing_through_the_reservation_fires_nothing():
    account = Account()
    for start, seconds, rss in ((0, 400, 200), (410, 0, 98), (420, 200, 200)):
        run(account, seconds, start, memory__rss=rss, memory__allocated=100, memory__max_allocated=400)
    assert firing(account, MONITORS["NomadMemoryNearLimit-of-reservation"], "job") == {}


def test_a_real_oom_kill_fires_and_silence_is_reported():
    account = Account().dogstatsd(datagrams("lab-oom-and-restarts"), at=START)
    assert list(firing(account, MONITORS["NomadTaskOomKilled"], "job", at=START + 60).values()) == ["Alert"]
    before = account.status(MONITORS["NomadTelemetryMissing"], START + 60)
    assert before == [({}, "OK")]
    assert account.status(MONITORS["NomadTelemetryMissing"], START + 720, before) == [({}, "No Data")]


def test_only_the_override_fires_for_its_job():
    overrides = [{"job": "web", "thresholds": {"critical": 250, "warning": 240}}]
    found = monitors("nomad", configured(alerts={"NomadCpuOverReservation": {"overrides": overrides}}))
    account = run(run(Account(), 1200, **cpu(1225)), 1200, job="db", alloc="a2", **cpu(1225))
    assert firing(account, found["NomadCpuOverReservation"], "job") == {"db": "Alert"}
    assert firing(account, found["NomadCpuOverReservation-job-web"], "job") == {"web": "Warn"}
