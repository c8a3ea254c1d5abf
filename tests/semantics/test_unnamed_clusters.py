"""Several clusters and replicas in one Prometheus, under a config that names no label for them."""

import pytest
from pytest import approx

from allocgauge.documents import Kind
from tests.incidents.telemetry import Exported
from tests.support import grafana
from tests.support.alerts import assert_firing
from tests.support.nomad import (
    as_the_plugin_reads,
    autoscaler_files,
    hcl_setting,
    labelled,
    node,
    queued,
    recorded_scrape,
    task,
    twice,
)
from tests.support.packs import DEFAULTS, configured, documents, promql, recording_rules
from tests.support.scrapes import yarn_scrape

CLUSTER_LABELS, REPLICA_LABELS = ["cluster", "env", "environment", "region"], ["replica", "prometheus_replica"]
VCORES = "yarn.queue.vcores.of_guarantee"


def lasting(minutes, scrape):
    return [scrape] * (2 * minutes + 1)


def board_queries(pack, config=DEFAULTS):
    boards = (board for key, board in documents(Kind.GRAFANA_DASHBOARD, config).items() if f"-{pack}-" in key)
    return [
        (panel, grafana.interpolate(target["expr"]))
        for board in boards
        for panel, target in grafana.panel_queries(board.body)
    ]


@pytest.mark.parametrize("label", CLUSTER_LABELS)
def test_a_full_pool_pages_beside_an_empty_one_of_the_same_name(prometheus, label):
    both = node(cpu=9900, **{label: "prod"}) + node(cpu=1000, **{label: "staging"})
    replay = prometheus.replay([both])
    assert replay.by(promql("nomad.pool.cpu.reserved", by=["pool"]), label) == {"prod": 99, "staging": 10}
    firing = [{label: "prod", "severity": severity} for severity in ("critical", "warning")]
    assert_firing("NomadPoolCpuFull", lasting(16, both), {960: firing})


def test_none_says_that_the_labels_are_of_one_cluster(prometheus):
    config = configured(nomad={"prometheus": {"cluster_label": "None", "replica_label": "none"}})
    query = promql("nomad.pool.cpu.reserved", config, ["pool"])
    replay = prometheus.replay([node("a", cpu=9900, region="x", replica="1") + node("b", region="y", replica="2")])
    assert replay.query(query) == [({"node_pool": "default"}, approx(54.5))]
    assert "replica" not in query


def test_a_label_that_the_config_gives_another_meaning_is_not_guessed_at(prometheus):
    config = configured(nomad={"prometheus": {"team_label": "env"}})
    replay = prometheus.replay([task(labels={"env": "pay"}) + task(alloc="a2", labels={"env": "search"})])
    assert replay.value(promql("nomad.cpu.reserved", config)) == 1000


class TestSilence:
    PROD, STAGING = node(env="prod"), node(env="staging")

    def test_a_silent_cluster_pages_while_another_reports(self):
        scrapes = lasting(6, self.PROD + self.STAGING) + lasting(15, self.STAGING)
        assert_firing("NomadTelemetryMissing", scrapes, {15 * 60: [], 20 * 60: [{"env": "prod"}]})

    def test_a_cluster_that_gains_or_changes_a_label_is_not_silent_until_it_is(self):
        scrapes = lasting(6, node()) + lasting(12, self.STAGING) + lasting(20, self.PROD) + lasting(14, [])
        quiet = {minute * 60: [] for minute in range(0, 50, 2)}
        assert_firing("NomadTelemetryMissing", scrapes, quiet | {52 * 60: [{"env": "prod"}]})

    def test_one_replica_is_enough(self):
        scrapes = lasting(6, twice(self.PROD)) + lasting(15, labelled(self.PROD, replica="b"))
        assert_firing("NomadTelemetryMissing", scrapes, {20 * 60: []})

    @pytest.mark.parametrize(
        ("settings", "missed"),
        [({}, False), ({"yarn": {"prometheus": None}}, False), ({"yarn": {"enabled": True}}, True)],
    )
    def test_a_scheduler_that_was_never_seen_is_missed_only_if_the_config_mentions_it(self, settings, missed):
        firing = [{"severity": "critical"}] * missed
        assert_firing("YarnTelemetryMissing", lasting(12, node()), {720: firing}, config=configured(**settings))

    def test_one_that_the_config_does_not_mention_is_missed_for_a_day(self):
        config, hour = configured(scrape_interval="5m"), 3600
        expected = {hour: [{"severity": "critical"}], 23 * hour: [{"severity": "critical"}], 25 * hour: []}
        assert_firing("NomadTelemetryMissing", [node()] + [[]] * 26 * 12, expected, 300, config)


class TestLabelsFromAJobsMeta:
    META = {"env": "prod"}

    def test_its_node_counts_as_measured(self):
        assert_firing("NomadTaskTelemetryMissing", lasting(16, node() + task(labels=self.META)), {960: []})

    def test_a_node_of_the_same_name_in_another_cluster_does_not(self):
        scrape = labelled(node() + task(), env="staging") + node(env="prod")
        assert_firing("NomadTaskTelemetryMissing", lasting(16, scrape), {960: [{"env": "prod"}]})

    @pytest.mark.parametrize("interval", [15, 60])
    def test_its_restarts_add_up_over_expiries(self, prometheus, interval):
        counts = [count for count in (0, 1, 3, 0, 1, 0, 0, 2, 0) for _ in range(60 // interval)]
        scrapes = [node() + task(labels=self.META, **({"restart": count} if count else {})) for count in counts]
        assert prometheus.replay(scrapes, interval).by(promql("nomad.task.restarts"), "env") == {"prod": 6}

    def test_its_tasks_find_their_pool(self, prometheus):
        in_staging = labelled(node("node-b", node_pool="gpu") + task(labels={"instance": "node-b"}), region="x")
        same_name = labelled(node("node-b", node_pool="arm") + task(labels={"instance": "node-b"}), region="y")
        replay = prometheus.replay([node() + task(labels=self.META) + in_staging + same_name])
        assert replay.by(promql("nomad.cpu.reserved", by=["pool"]), "env", "region", "node_pool") == {
            ("prod", "", "default"): 500,
            ("", "x", "gpu"): 500,
            ("", "y", "arm"): 500,
        }


@pytest.mark.parametrize("label", REPLICA_LABELS)
def test_two_replicas_do_not_make_two_failures_four(label):
    def failures(count):
        return twice([series for alloc in range(count) for series in task(alloc=f"a{alloc}", failed=1)], label)

    assert_firing("NomadAllocationsFailing", lasting(6, failures(2)), {360: []})
    assert_firing("NomadAllocationsFailing", lasting(6, failures(3)), {360: [{"severity": "critical", label: ""}]})


def test_the_replica_that_has_missed_a_node_gives_way(prometheus):
    full, empty = node("full", cpu=9900), node("empty")
    replay = prometheus.replay([labelled(full + empty, replica="a") + labelled(full, replica="b")])
    assert replay.value(promql("nomad.pool.cpu.reserved")) == approx(54.5)


def test_a_total_over_named_clusters_counts_each_ones_replicas_once(prometheus):
    config = configured(nomad={"prometheus": {"cluster_label": "site"}})
    scrape = [
        series for site in "xy" for number in "01" for series in labelled(task(), site=site, replica=site + number)
    ]
    assert prometheus.replay([scrape]).value(promql("nomad.cpu.reserved", config)) == 1000


BOARDS = {
    "nomad": ({}, False, lambda: recorded_scrape("steady") + queued(2) + task(restart=2, failed=1)),
    "nomad, recorded": ({}, True, lambda: recorded_scrape("steady")),
    "yarn, recorded": ({}, True, lambda: yarn_scrape("labels")),
    "yarn, exporter": ({"exporter": "rest"}, False, lambda: Exported("labels").scrape(0)),
}


@pytest.mark.parametrize("case", BOARDS)
@pytest.mark.matrix
def test_every_panel_shows_for_two_replicas_what_it_shows_for_one(prometheus, case):
    pack, (settings, recorded, scrape) = case.partition(",")[0], BOARDS[case]
    config = configured(recording_rules=recorded, **{pack: {"prometheus": settings}})
    rules, scrape = recording_rules(pack, config) if recorded else (), labelled(scrape(), env="prod")
    single, two = (prometheus.replay([series] * 2, 30, rules) for series in (scrape, twice(scrape)))

    def shown(replay, query):
        # The rows that tie for the last place in a table can differ.
        return sorted(round(value, 6) for _, value in replay.query(query))

    queries = board_queries(pack, config)
    assert sum(bool(single.query(query)) for _, query in queries) > len(queries) / 3
    for panel, query in queries:
        assert shown(two, query) == shown(single, query), panel["title"]


class TestYarnsGauges:
    ONE = yarn_scrape("over-guarantee")
    SEVERAL = {
        "clusters": labelled(ONE, env="prod") + labelled(yarn_scrape("labels"), env="staging"),
        "replicas": twice(ONE, "prometheus_replica"),
    }

    def test_the_labels_of_one_cluster_change_nothing(self, prometheus):
        replay = prometheus.replay([labelled(self.ONE, env="prod", region="eu", replica="a")])
        assert replay.value(promql(VCORES, queue="root.a")) == approx(220)

    @pytest.mark.parametrize("several", SEVERAL)
    def test_every_inline_panel_shows_nothing_and_names_the_setting(self, prometheus, several):
        replay = prometheus.replay([self.SEVERAL[several]] * 2)
        for panel, query in board_queries("yarn"):
            assert replay.query(query) == [], panel["title"]
            assert "set cluster_label" in panel["fieldConfig"]["defaults"]["noValue"]
            assert "set cluster_label and replica_label in yarn.prometheus" in panel["description"]

    def test_with_named_clusters_only_replicas_empty_them(self, prometheus):
        query = promql(VCORES, configured(yarn={"prometheus": {"cluster_label": "env"}}), ["cluster"], queue="root.a")
        assert prometheus.replay([self.SEVERAL["clusters"]]).by(query, "env")["prod"] == approx(220)
        assert prometheus.replay([twice(self.SEVERAL["clusters"])]).query(query) == []

    def test_the_records_keep_them_apart(self, prometheus):
        replay = prometheus.replay([twice(self.SEVERAL["clusters"])], rules=recording_rules("yarn"))
        assert replay.by(promql(VCORES, recorded=True, queue="root.a"), "env")["prod"] == approx(220)


def test_an_autoscaler_gets_one_series_or_none(prometheus):
    config = configured(autoscale=[{"job": "web", "group": "main", "cpu": 80, "max": 4}])
    [policy] = autoscaler_files(config, "prometheus/policies").values()
    assert "set nomad.prometheus.cluster_label" in policy

    def reads(*scrapes):
        return set(
            as_the_plugin_reads(prometheus, hcl_setting(policy, "query"), 30, prometheus.replay(scrapes, 30).end)
        )

    prod, staging = task(used=400, labels={"env": "prod"}), task(alloc="a2", used=50, labels={"env": "staging"})
    assert reads(*[twice(prod + task("other", "a3", labels={"env": "staging"}))] * 6) == {80}
    assert reads(*[prod + staging] * 6) == set()
    assert reads(*[prod + staging] * 4, staging, prod + staging) == set()
