"""Nomad's boards, against what its API said at the same moment."""

from collections import defaultdict

import pytest
from pytest import approx

from tests.support import nomad_timelines
from tests.support.nomad import blocked, labelled, node, queued, recorded_scrape, task
from tests.support.nomad_api import AS_FLOAT32, JOB, MIB, ApiView
from tests.support.nomad_room import waiting
from tests.support.scrapes import scrape

BY_JOB = ("Namespace", "Job")
each_form = pytest.mark.parametrize("recorded", [False, True], ids=["inline", "recorded"])


def right(view, signal, by=JOB):
    return {key: value for (name, dims, key), value in view.figures().items() if (name, dims) == (signal, by)}


def live(view):
    return [live_task for live_task in view.tasks if live_task["cpu_used_mhz"] is not None]


def by_task(view):
    kinds = defaultdict(list)
    for live_task in live(view):
        kinds[live_task["namespace"], live_task["parent_id"] or live_task["job_id"], live_task["task"]].append(
            live_task
        )
    return kinds


def wasted(view, reserved, used, scale=1):
    """For each job, what its allocations reserve above the busiest allocation of the same task."""
    found = defaultdict(float)
    for (namespace, job, _), own in by_task(view).items():
        peak = max(live_task[used] for live_task in own)
        found[namespace, job] += sum(max(live_task[reserved] * scale - peak, 0) for live_task in own)
    return {job: amount for job, amount in found.items() if amount}


@each_form
@pytest.mark.parametrize("name", ["lab-two-namespaces", "lab-memory-max", "lab-child-runs", "lab-redeploy"])
def test_the_figures_of_jobs_and_tasks(replayed, name, recorded):
    view, board = ApiView.recorded(name), replayed("nomad", [recorded_scrape(name)] * 4, recording_rules=recorded)
    fleet = board("fleet")
    for title, column, signal in (
        ("Most CPU, of reservation", "CPU used", "cpu.of_reservation"),
        ("Most memory, of reservation", "Memory used", "memory.of_reservation"),
        ("Nearest to their memory limit", "Of limit", "memory.of_limit"),
    ):
        assert fleet.column(title, column, *BY_JOB) == approx(right(view, f"nomad.{signal}"), **AS_FLOAT32), title
    for title, figures in (
        ("Most CPU wasted", wasted(view, "cpu_reserved_mhz", "cpu_used_mhz")),
        ("Most memory wasted", wasted(view, "memory_reserved_mb", "rss_bytes", scale=MIB)),
    ):
        assert fleet.column(title, "Unused", *BY_JOB) == approx(figures, **AS_FLOAT32), title
    for title, signal in ("CPU used, of reservation", "cpu"), ("Memory used, of reservation", "memory"):
        drawn = {tuple(name.split("/")): line["last"]["value"] for name, line in fleet.lines(title).items()}
        assert drawn == approx(right(view, f"nomad.{signal}.of_reservation"), **AS_FLOAT32)
    assert fleet.stat("CPU, of reserved")["text"] == f"{right(view, 'nomad.cpu.of_reservation', ())[()]:.1f}%"

    tasks = live(view)
    assert {name: line["last"]["value"] for name, line in fleet.lines("Memory").items()} == approx(
        {
            "Used": sum(live_task["rss_bytes"] for live_task in tasks),
            "Reserved": sum(live_task["memory_reserved_mb"] for live_task in tasks) * MIB,
            "Limit": sum(max(live_task["memory_reserved_mb"], live_task["memory_max_mb"]) for live_task in tasks) * MIB,
        },
        **AS_FLOAT32,
    )
    by_id = {
        (alloc[:8], name): value
        for (alloc, name), value in right(view, "nomad.memory.of_limit", ("alloc", "task")).items()
    }
    of_limit = board("allocation").column("Nearest to their memory limit", "Memory of limit", "Alloc", "Task")
    assert of_limit == approx(by_id, **AS_FLOAT32)

    kinds, job = by_task(view), board("job")
    cpu, memory = (
        job.rows(f"{name} of each task, and of one allocation", *BY_JOB, "Task") for name in ("CPU", "Memory")
    )
    assert cpu.keys() == memory.keys() == kinds.keys()
    for key, own in kinds.items():
        sizes = cpu[key] | memory[key]
        for column, field in ("cpu", "cpu_reserved_mhz"), ("CPU peak", "cpu_used_mhz"), ("Memory peak", "rss_bytes"):
            assert sizes[column]["value"] == approx(max(live_task[field] for live_task in own), **AS_FLOAT32)
        assert sizes["memory"]["text"] == f"{max(live_task['memory_reserved_mb'] for live_task in own)}.0 MiB"


@pytest.mark.parametrize("name", ["lab-blocked-work", "lab-ineligible-node"])
def test_the_figures_of_nodes_and_pools(replayed, name):
    view, nodes = ApiView.recorded(name), replayed("nomad", [recorded_scrape(name)] * 4)("nodes")
    for title, resource in ("CPU", "cpu"), ("Memory", "memory"):
        by_node = {node: value for (node,), value in right(view, f"nomad.node.{resource}.reserved", ("node",)).items()}
        assert nodes.column("Most reserved", title, "Node") == approx(by_node, **AS_FLOAT32)
        drawn = {name: line["last"]["value"] for name, line in nodes.lines(f"{title} of each whole pool").items()}
        pool = {
            f"default {measure}": right(view, f"nomad.pool.{resource}.{measure}", ())[()]
            for measure in ("reserved", "demanded")
        }
        assert drawn == approx(pool, **AS_FLOAT32)


def test_every_event_of_the_time_range_is_listed_and_coloured(replayed):
    timeline = nomad_timelines.load("incidents")
    scrapes = [scrape(page, job="nomad", instance="node-a") for page in timeline.pages[::3]]
    board = replayed("nomad", scrapes, interval=15)
    fleet = board("fleet")
    assert fleet.column("Jobs in trouble", "Restarts", "Job") == timeline.restarts[-1]
    assert fleet.column("Jobs in trouble", "Failed", "Job") == timeline.failures[-1]
    # It was killed in the first minutes of 38, so the signal's own 15 minutes no longer hold it.
    assert fleet.column("Jobs in trouble", "OOM kills", "Job", of="colour") == {"killed": "red"}
    chart = board("job").lines("Kills and restarts in the last 15 minutes")
    assert chart["shop/killed/main/app kills"]["points"][-1][0] < chart["shop/often/main/app restarts"]["points"][-1][0]
    assert fleet.rows("Jobs in trouble", "Job").keys() == {*timeline.restarts[-1], *timeline.failures[-1], "waiting"}
    assert fleet.stat("Restarts")["value"] == sum(timeline.restarts[-1].values())
    assert [fleet.stat(title)["colour"] for title in ("OOM kills", "Restarts")] == ["red", "orange"]
    assert fleet.column("Nearest to their memory limit", "Of limit", "Job", of="colour")["full"] == "red"


@each_form
def test_waste_goes_by_the_peak_and_is_not_cancelled_by_over_use(replayed, recorded):
    def jobs(nightly):
        return [
            *task("nightly", "a", used=nightly, reserved=4000),
            *task("idle", "b", used=100, reserved=1000),
            *task("greedy", "c", used=3000, reserved=500),
        ]

    scrapes = [jobs(100) + task("gone", "d", used=0, reserved=9000)] * 3 + [jobs(3800)] + [jobs(100)] * 6
    fleet = replayed("nomad", scrapes, recording_rules=recorded)("fleet")
    # At this instant, nightly would lead with 3,900 MHz, and the fleet's difference would be 2,300.
    assert list(fleet.column("Most CPU wasted", "Unused", "Job", of="text").items()) == [
        ("idle", "900.0 MHz"),
        ("nightly", "200.0 MHz"),
    ]
    assert fleet.column("Most CPU wasted", "Peak use", "Job") == {"idle": 10, "nightly": 95}
    assert fleet.stat("CPU unused at each task's peak")["text"] == "1.1 GHz"


def test_clusters_that_the_config_does_not_name_are_shown_apart_and_replicas_once(replayed):
    prod = labelled(node(cpu=9900) + task(used=1000, restart=1), env="prod", region="eu")
    unlabelled = node(cpu=1000) + task(alloc="a2") + queued(3)
    both = [series for replica in "ab" for series in labelled(prod + unlabelled, replica=replica)]
    board = replayed("nomad", [both] * 3)
    nodes, fleet = board("nodes"), board("fleet")
    assert sorted(stat["value"] for stat in nodes.panel("stat", "CPU reserved")["stats"]) == [10, 99]
    assert nodes.lines("CPU of each whole pool")["default reserved prod eu"]["last"]["value"] == 99
    assert nodes.column("Most reserved", "CPU", "Env", "Region") == {("prod", "eu"): 99, ("-", "-"): 10}
    assert fleet.column("Jobs in trouble", "Restarts", "Env") == {"prod": 1}
    assert fleet.column("Jobs in trouble", "Not placed", "Env") == {"-": 3}
    assert fleet.stat("Not placed")["value"] == 3


def test_the_worst_row_of_each_resource_is_shown_and_the_cut_is_announced(replayed):
    hot = [series for n in range(5) for series in task(f"hot{n}", f"h{n}", used=400 + n, rss=1 + n)]
    board = replayed("nomad", [hot + task("full", "f", used=1, rss=99)] * 3, top=2)
    job = board("job")
    assert list(job.rows("CPU of each task, and of one allocation", "Job")) == ["hot4", "hot3"]
    assert list(job.rows("Memory of each task, and of one allocation", "Job")) == ["full", "hot4"]
    assert list(job.rows("Allocations", "Job")) == ["full", "hot4", "hot3"]
    assert job.panel("table", "Allocations")["title"].endswith("(top 2 by memory of limit and by CPU used)")


def test_choosing_a_node_keeps_a_pools_two_lines_comparable(replayed):
    series = [*node("full", cpu=9000), *node("empty", cpu=1000), *node("other", node_pool="gpu"), *blocked(cpu=2000)]
    nodes = replayed("nomad", [series] * 3)("nodes", pool="default", node="full")
    drawn = {name: line["last"]["value"] for name, line in nodes.lines("CPU of each whole pool").items()}
    assert drawn == {"default reserved": 50, "default demanded": 60}
    assert nodes.column("Most reserved", "CPU", "Node") == {"full": 90}


def test_the_room_of_a_pool_and_of_each_node_with_its_host(replayed):
    hosts = node("a:4646", 9000, 5000, host="alpha") + node("b:4646", 5000, 8000, host="beta")
    unmeasured = node("c:4646", 7000, 6500, host="gamma") + node("no-host:4646", 10_000, 0, 1, 0, node_pool="gpu")
    nodes = replayed("nomad", [hosts + unmeasured + labelled(task(), instance="a:4646")] * 3)("nodes")
    pool = nodes.rows("Room in each pool", "Pool")["default"]
    assert [pool[name]["value"] for name in ("CPU free", "Memory free")] == [9000, 10_500]
    assert [pool[name]["text"] for name in ("Largest fit: CPU", "Largest fit: memory")] == ["5.0 GHz", "4.9 GiB"]
    assert (pool["Without largest node"]["text"], pool["Without largest node"]["colour"]) == ("105.0%", "orange")
    assert nodes.column("Most room", "Memory free", "Node", "Host") == {
        ("a:4646", "alpha"): 5000,
        ("b:4646", "beta"): 2000,
        ("c:4646", "gamma"): 3500,
        ("no-host:4646", "-"): 10_000,
    }
    missing = nodes.rows("Nodes that have vanished, or send no task metrics", "Host")
    assert (missing.keys(), list(missing["beta"])) == ({"beta", "gamma"}, ["Pool", "Node", "Host", "Task metrics"])
    assert list(nodes.rows("By node", "Node", "Host")) == [("a:4646", "alpha")]


def test_the_board_of_a_job_that_waits_has_no_empty_panel(replayed):
    series = node(cpu=9500) + waiting("web", 3, cpu=600) + waiting("other", 1, memory=20_000) + queued(0, "placed")
    board = replayed("nomad", [series] * 3)
    assert list(board("waiting").rows("What waiting jobs ask for", "Job")) == ["web", "other"]
    web = board("waiting", namespace="default", job="web")
    assert not [panel["title"] for panel in web.panels if "empty" in panel]
    assert web.column("What waiting jobs ask for", "CPU of each", "Job", of="text") == {"web": "600.0 MHz"}
    assert web.column("Room in each pool", "Largest fit: CPU", "Pool", of="text") == {"default": "500.0 MHz"}


@pytest.mark.parametrize(("wanted", "shown"), [(2000, ("0", "green")), (6000, ("1", "orange"))])
def test_a_pool_is_short_once_its_demand_passes_its_size(replayed, wanted, shown):
    stat = replayed("nomad", [node(cpu=5000) + blocked(cpu=wanted)] * 3)("nodes").stat("Pools short of CPU")
    assert (stat["text"], stat["colour"]) == shown


@each_form
def test_the_job_variable_has_parents_and_jobs_that_were_never_placed(replayed, recorded):
    view = ApiView.recorded("lab-child-runs")
    scrapes = [recorded_scrape("lab-child-runs") + queued(2, "unplaced", namespace="new")] * 3
    board = replayed("nomad", scrapes, recording_rules=recorded)
    assert board("job").variables["job"] == sorted(
        {live_task["parent_id"] or live_task["job_id"] for live_task in view.tasks} | {"unplaced"}
    )
    assert board("job", namespace="new").variables["job"] == ["unplaced"]
    assert board("job", job="unplaced").stat("Not placed")["text"] == "2"


def test_links_carry_whole_ids_and_odd_names(replayed):
    alloc, name = "fc8c72fe-4a49-b58a-503e-a9706c642752", "a.b (v2)"
    settings = {"nomad": {"ui": "https://nomad.example/"}}
    board = replayed("nomad", [task(name, alloc) + task("other", "x")] * 3, **settings)
    row = board("job").rows("Allocations", "Job")[name]
    down, own_ui = row["Alloc"]["links"]
    assert row["Alloc"]["text"] == "fc8c72fe"
    assert down.startswith(
        f"/d/allocgauge-nomad-allocation?var-namespace=default&var-job={name}&var-node=node-a&var-alloc={alloc}&"
    )
    assert own_ui == f"https://nomad.example/ui/allocations/{alloc}"
    assert row["Job"]["links"] == ["https://nomad.example/ui/jobs/a.b%20(v2)@default"]
    assert list(board("allocation", job=name, alloc=alloc).lines("CPU used, of reservation")) == [
        f"{name}/app fc8c72fe"
    ]


@each_form
def test_use_by_team_follows_the_config_and_then_the_label(replayed, recorded):
    series = [
        *task("ledger", "a", reserved=1, labels={"namespace": "search"}),
        *task("api", "b", reserved=20, labels={"namespace": "pay-eu"}),
        *task("index", "c", reserved=300, labels={"namespace": "search", "team": "core"}),
        *task("cron", "d", reserved=500, labels={"team": "core"}),
        *task("stray", "e", reserved=700),
    ]
    teams = {
        "search": {"match": {"namespace": "search"}},
        "payments": {"match": {"namespace": "pay-*", "job": "ledger"}},
    }
    board = replayed("nomad", [series] * 3, teams=teams, recording_rules=recorded)
    fleet = board("fleet")
    assert fleet.variables["team"] == ["(no team)", "core", "payments", "search"]
    assert board("fleet", team="payments").column("Use by team", "CPU reserved", "Team") == {"payments": 21}
    assert fleet.column("Use by team", "CPU reserved", "Team") == {
        "(no team)": 700,
        "core": 500,
        "search": 300,
        "payments": 21,
    }


def test_colours_follow_the_alerts_as_the_config_tunes_them(replayed):
    series = [series for rss in (50, 75, 92) for series in task(f"at{rss}", str(rss), rss=rss)]

    def colours(**settings):
        fleet = replayed("nomad", [series] * 3, **settings)("fleet")
        return list(fleet.column("Nearest to their memory limit", "Of limit", "Job", of="colour").values())

    assert colours() == ["orange", "blue", "blue"]
    tuned = {"NomadMemoryNearLimit": {"thresholds": {"warning": 70, "critical": 80}}}
    assert colours(alerts=tuned) == ["red", "orange", "blue"]
