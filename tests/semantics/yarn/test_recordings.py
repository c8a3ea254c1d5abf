"""The lab's recordings of real clusters, replayed against what their REST API said."""

from collections import Counter, defaultdict

import pytest

from tests.support.packs import promql
from tests.support.yarn_limits import unexplained
from tests.support.yarn_recordings import kind_of, load, recorded
from tests.support.yarn_rest import Figure
from tests.support.yarn_verdicts import RIGHT, WITHHELD, config_for, replay, replay_declared

RANDOM = [name for name in recorded() if name.startswith("random-")]
# Long enough for the queries to see that a page has stopped changing.
FAILOVER_SCRAPES = 6


def recordings(names):
    return {name: load(name) for name in names}


def find(verdicts, moment, *figure, recorded):
    [verdict] = [
        verdict
        for verdict in verdicts
        if (verdict.moment.name, verdict.figure, verdict.recorded) == (moment, Figure(*figure), recorded)
    ]
    return verdict


# jmx-lowercase differs from jmx only in its names, so each replay takes one of the two.
@pytest.mark.parametrize("exporter", ["builtin", "jmx"])
@pytest.mark.matrix_except("builtin")
def test_no_figure_of_a_random_cluster_is_wrong(empty_prometheus, exporter):
    verdicts = replay(empty_prometheus, recordings(RANDOM), exporter)

    assert unexplained(verdicts) == []
    counts = Counter((verdict.outcome, verdict.recorded) for verdict in verdicts)
    assert len(RANDOM) >= 20
    assert counts[WITHHELD, True] < counts[WITHHELD, False] < counts[RIGHT, False] / 5


@pytest.mark.parametrize("exporter", ["builtin", "jmx-lowercase"])
@pytest.mark.matrix_except("jmx-lowercase")
def test_each_release_and_each_change_to_a_cluster(empty_prometheus, exporter):
    names = set(recorded()) - {*RANDOM, "failover"}
    assert unexplained(replay(empty_prometheus, recordings(names), exporter)) == []


@pytest.mark.parametrize("exporter", ["builtin", "jmx"])
@pytest.mark.matrix
def test_a_failover_neither_doubles_nor_loses_a_figure(empty_prometheus, exporter):
    verdicts = replay(empty_prometheus, recordings(["failover"]), exporter, FAILOVER_SCRAPES)

    assert unexplained(verdicts) == []
    assert find(verdicts, "more-load", "yarn.queue.vcores.used", "root", recorded=False).ours == 7


@pytest.mark.parametrize(("exporter", "names"), [("builtin", RANDOM), ("jmx", set(recorded()) - {*RANDOM, "failover"})])
@pytest.mark.matrix
def test_no_figure_is_wrong_with_the_kind_declared(empty_prometheus, exporter, names):
    assert unexplained(replay_declared(empty_prometheus, recordings(names), exporter)) == []


@pytest.mark.matrix
def test_no_recorded_moment_contradicts_its_clusters_kind(empty_prometheus):
    by_kind = defaultdict(list)
    for name, moments in recordings(recorded()).items():
        for moment in moments:
            read = [
                series
                for series in moment.scrape("jmx", cluster=f"{name}/{moment.name}")
                if "_ResourceManager_" in series[0]["__name__"]
            ]
            by_kind[tuple(kind_of(moments).items())] += read
    for kind, scrape in by_kind.items():
        query = promql("yarn.trust.contradicted_kind", config_for("jmx", kind=kind), ["cluster"])
        assert set(empty_prometheus.replay([scrape]).by(query, "cluster").values()) == {0}, kind


def test_prom_goes_on_serving_a_resourcemanager_that_stood_down(empty_prometheus):
    more_load = next(moment for moment in load("failover") if moment.name == "more-load")
    played = empty_prometheus.replay([more_load.scrape("builtin")])

    assert played.by("cluster_metrics_num_active_n_ms", "instance") == {"rm1": 1, "rm2": 1}
    assert played.by('queue_metrics_allocated_v_cores{queue="root"}', "instance") == {"rm1": 6, "rm2": 7}


def test_a_remembered_guarantee_is_forgotten_when_a_node_joins_its_partition(empty_prometheus):
    verdicts = replay(empty_prometheus, recordings(["node-joins"]), "builtin")
    figure = "yarn.queue.vcores.of_guarantee", "root.a", "gpu"

    assert find(verdicts, "before", *figure, recorded=False).ours is None
    assert find(verdicts, "before", *figure, recorded=True).ours == pytest.approx(150)
    assert find(verdicts, "labelled-node", *figure, recorded=True).ours is None


def test_a_remembered_guarantee_is_forgotten_when_the_queues_are_refreshed(empty_prometheus):
    verdicts = replay(empty_prometheus, recordings(["queue-refresh"]), "builtin")
    figure = "yarn.queue.vcores.of_guarantee", "root.a", "gpu"

    ours = [find(verdicts, moment, *figure, recorded=True).ours for moment in ("before", "shrunk", "grown")]
    assert ours == pytest.approx([150, None, 100 * 6 / 7])


def test_an_old_release_still_gives_memory_under_the_default_calculator(empty_prometheus):
    verdicts = replay(empty_prometheus, recordings(["3.1.1-default"]), "jmx")

    memory = find(verdicts, "loaded", "yarn.queue.memory.of_guarantee", "root.b", recorded=False)
    assert memory.ours == pytest.approx(100 * 5120 / 8192)


@pytest.mark.parametrize("signal", ["negative_totals", "drifted_queues", "phantom_pending"])
def test_a_trust_signal_is_quiet_in_every_sound_cluster(empty_prometheus, signal):
    scrape = [series for name in RANDOM for series in load(name)[-1].scrape("builtin", cluster=name)]
    query = promql(f"yarn.trust.{signal}", config_for("builtin"), ["cluster"])

    assert set(empty_prometheus.replay([scrape]).by(query, "cluster").values()) == {0}
