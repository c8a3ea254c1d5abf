"""Real pages, replayed, against what Nomad's API said at that moment."""

import pytest
from pytest import approx

from tests.support.nomad import PLAIN_CPU, labelled, our_figures, recorded_scrape
from tests.support.nomad_api import AS_FLOAT32, MIB, ApiView
from tests.support.packs import configured, promql, recording_rules
from tests.support.processes import FIXTURES

SCENES = sorted(folder.name for folder in (FIXTURES / "nomad").glob("lab-*"))
CPU, MEMORY = "nomad.cpu.of_reservation", "nomad.memory.of_reservation"


def assert_matches_api(replay, scene, **settings):
    right = ApiView.recorded(scene).figures()
    assert our_figures(replay.query, right, configured(**settings)) == approx(right, **AS_FLOAT32)


@pytest.mark.parametrize("scene", SCENES)
class TestEveryFigureMatchesTheApi:
    def test_by_default(self, prometheus, scene):
        assert_matches_api(prometheus.replay([recorded_scrape(scene)] * 3), scene)

    def test_with_honor_labels(self, prometheus, scene):
        replay = prometheus.replay([recorded_scrape(scene, honor_labels=True)] * 3)
        assert_matches_api(replay, scene, nomad={"prometheus": {"job_label": "job"}})

    def test_without_the_host_label(self, prometheus, scene):
        assert_matches_api(prometheus.replay([labelled(recorded_scrape(scene), host="")] * 3), scene)

    def test_through_recording_rules(self, prometheus, scene):
        replay = prometheus.replay([recorded_scrape(scene)], rules=recording_rules("nomad"))
        assert_matches_api(replay, scene, recording_rules=True)

    def test_through_an_ha_pair(self, prometheus, scene):
        both = recorded_scrape(scene, replica="0") + recorded_scrape(scene, replica="1")
        assert_matches_api(prometheus.replay([both] * 3), scene, nomad={"prometheus": {"replica_label": "replica"}})

    def test_beside_another_cluster_that_the_selector_leaves_out(self, prometheus, scene):
        both = recorded_scrape(scene, env="prod") + recorded_scrape("lab-oom-and-restarts", env="test")
        assert_matches_api(prometheus.replay([both] * 3), scene, nomad={"prometheus": {"selector": 'env="prod"'}})

    @pytest.mark.parametrize("interval", [15, 60])
    def test_after_a_missed_scrape(self, prometheus, scene, interval):
        page = recorded_scrape(scene)
        assert_matches_api(prometheus.replay([page, page, page, [], page, page], interval), scene)


@pytest.fixture(scope="module")
def captures(prometheus):
    return {name: prometheus.replay([recorded_scrape(name)]) for name in ("burner", "redeploy", "steady", "docker")}


def of_job(job, namespace="default"):
    return f'{{exported_job="{job}", namespace="{namespace}"}}'


@pytest.mark.parametrize(
    ("capture", "namespace", "job", "signal", "right"),
    [
        ("burner", "default", "burner-exec", CPU, 299.1),
        ("redeploy", "default", "roll", CPU, 22.5),
        ("steady", "default", "web", CPU, 36.7),
        ("steady", "team-b", "web", CPU, 80.8),
        ("steady", "default", "pinned", CPU, 8.8),
        ("steady", "default", "oversub", MEMORY, 234.4),
        ("steady", "default", "oversub", "nomad.memory.of_limit", 58.6),
        ("steady", "default", "pagecache", MEMORY, 7.9),
        ("docker", "default", "cache", MEMORY, 32.1),
        ("docker", "default", "hard", MEMORY, 32.9),
    ],
)
def test_our_figure(captures, capture, namespace, job, signal, right):
    assert captures[capture].value(promql(signal, namespace=namespace, job=job)) == approx(right, abs=0.06)


@pytest.mark.parametrize(
    ("capture", "query", "misleading"),
    [
        ("burner", "nomad_client_allocs_cpu_total_percent" + of_job("burner-exec"), 99.9),
        ("redeploy", PLAIN_CPU.format(of_job("roll")), 109.4),
        ("steady", PLAIN_CPU.format(of_job("web")), 33.5),
        ("steady", promql("nomad.memory.usage.of_reservation", job="pagecache"), 38.9),
    ],
    ids=["total_percent", "dead allocation", "finished prestart task", "page cache"],
)
def test_the_usual_figure(captures, capture, query, misleading):
    assert captures[capture].value(query) == approx(misleading, abs=0.06)


def test_a_node_exported_as_initializing_and_ready_counts_once(captures):
    reserved, free = "sum(nomad_client_allocated_cpu)", "sum(nomad_client_unallocated_cpu)"
    assert captures["burner"].value(f"100 * {reserved} / ({reserved} + {free})") == approx(8.9, abs=0.06)
    assert captures["burner"].value(promql("nomad.node.cpu.reserved")) == approx(17.8, abs=0.06)


def test_a_node_just_made_ineligible_leaves_its_pool_at_once(prometheus):
    replay = prometheus.replay([recorded_scrape("lab-ineligible-node")])
    eligible = '{node_status="ready", node_scheduling_eligibility="eligible"}'
    assert replay.value(f"sum(nomad_client_allocated_cpu{eligible})") == 1000
    assert replay.value(promql("nomad.pool.cpu.reserved")) == 0


def test_blocked_work_counts_once_however_many_datacenters_could_take_it(prometheus):
    replay, view = prometheus.replay([recorded_scrape("lab-blocked-work")]), ApiView.recorded("lab-blocked-work")
    wanted, room = sum(row["cpu_mhz"] for row in view.blocked), sum(row["cpu_capacity_mhz"] for row in view.nodes)
    assert replay.value("sum(nomad_nomad_blocked_evals_cpu)") == 2 * wanted
    assert replay.value(promql("nomad.pool.cpu.demanded", pool="default")) == approx(100 * (1000 + wanted) / room)


def test_a_parent_job_selects_its_runs(prometheus):
    replay = prometheus.replay([recorded_scrape("lab-child-runs")])
    right = ApiView.recorded("lab-child-runs").figures()
    for job in ("nightly", "encode"):
        assert replay.value(PLAIN_CPU.format(of_job(job))) is None
        assert replay.value(promql(CPU, job=job)) == approx(right[CPU, ("namespace", "job"), ("default", job)])


def docker_on_cgroup_v2(has_rss):
    """The real page is from cgroup v1. These are derived from it, by Nomad's source: on cgroup v2 there is no
    max_usage, and before 1.10.1 there is no rss either, and the cache is 0."""
    lacking = ("memory_max_usage",) if has_rss else ("memory_max_usage", "memory_rss")
    return [
        (labels, 0 if labels["__name__"].endswith("memory_cache") and not has_rss else value)
        for labels, value in recorded_scrape("docker")
        if not labels["__name__"].endswith(lacking)
    ]


# Read off the page, for the jobs `cache` and `hard`, in MHz and bytes. The job `oom` is dead, and must not count.
DOCKER_CPU, DOCKER_RSS, DOCKER_USAGE = 0.1206 + 102.7097, 43_036_672 + 22_069_248, 84_316_160 + 23_166_976
DOCKER_RESERVED, DOCKER_LIMIT = (128 + 64) * MIB, (256 + 64) * MIB


@pytest.mark.parametrize(
    ("scrape", "has_rss"),
    [(recorded_scrape("docker"), True), (docker_on_cgroup_v2(True), True), (docker_on_cgroup_v2(False), False)],
    ids=["cgroup v1", "cgroup v2", "cgroup v2 without rss"],
)
def test_docker(prometheus, scrape, has_rss):
    replay = prometheus.replay([scrape])
    assert replay.value(promql(CPU)) == approx(100 * DOCKER_CPU / 200, **AS_FLOAT32)
    assert replay.value(PLAIN_CPU.format("")) == approx(100 * DOCKER_CPU / 300, **AS_FLOAT32)
    assert replay.value(promql("nomad.memory.usage.of_reservation")) == approx(100 * DOCKER_USAGE / DOCKER_RESERVED)
    for signal, whole in (MEMORY, DOCKER_RESERVED), ("nomad.memory.of_limit", DOCKER_LIMIT):
        assert replay.value(promql(signal)) == (approx(100 * DOCKER_RSS / whole) if has_rss else None)
    assert replay.value(promql("nomad.task.oom_kills", job="oom")) == 4


def test_a_docker_task_without_rss_leaves_both_sides(prometheus):
    older = [
        (labels | {"instance": "node-b", "alloc_id": "b" + labels["alloc_id"]}, value)
        for labels, value in docker_on_cgroup_v2(has_rss=False)
        if "alloc_id" in labels
    ]
    replay = prometheus.replay([recorded_scrape("docker") + older])
    plain = "100 * sum(nomad_client_allocs_memory_rss{0}) / sum(nomad_client_allocs_memory_allocated{0})"
    assert replay.value(plain.format(of_job("cache"))) == approx(32.1 / 2, abs=0.06)
    assert replay.value(promql(MEMORY)) == approx(100 * DOCKER_RSS / DOCKER_RESERVED)
