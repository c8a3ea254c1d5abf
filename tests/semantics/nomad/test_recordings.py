"""Real pages, replayed, against what Nomad's API said at that moment."""

import pytest
from pytest import approx

from tests.support.nomad import PLAIN_CPU, labelled, our_figures, recorded_scrape
from tests.support.nomad_api import AS_FLOAT32, ApiView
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
    return {name: prometheus.replay([recorded_scrape(name)]) for name in ("burner", "redeploy", "steady")}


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


@pytest.mark.parametrize(
    ("fixture", "of_reservation", "of_limit"),
    [
        ("made-up-docker-rss", 100 * (192 + 48) / (256 + 128), 100 * (192 + 48) / (512 + 128)),
        ("made-up-docker-no-rss", None, None),
    ],
)
def test_docker_on_cgroup_v2(prometheus, fixture, of_reservation, of_limit):
    replay = prometheus.replay([recorded_scrape(fixture)])
    assert replay.value(promql(CPU)) == 100 * (1500 + 100) / (500 + 300)
    assert replay.value(promql(MEMORY)) == approx(of_reservation)
    assert replay.value(promql("nomad.memory.of_limit")) == approx(of_limit)
    assert replay.value(promql("nomad.memory.usage.of_reservation")) == approx(100 * (320 + 64) / (256 + 128))


def test_a_docker_task_without_rss_leaves_both_sides(prometheus):
    replay = prometheus.replay([recorded_scrape("made-up-docker-rss") + recorded_scrape("made-up-docker-no-rss")[1:]])
    assert (
        replay.value("100 * sum(nomad_client_allocs_memory_rss) / sum(nomad_client_allocs_memory_allocated)") == 31.25
    )
    assert replay.value(promql(MEMORY)) == approx(100 * (192 + 48) / (256 + 128))
