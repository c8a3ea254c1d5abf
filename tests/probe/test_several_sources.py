"""Several clusters through several exporters, in one Prometheus and one config."""

import json
import re
from pathlib import Path

import pytest

from allocgauge.api import load_config
from allocgauge.documents import Kind
from tests.probe.pipelines import COUNTERS, dropping, relabelling, renaming
from tests.support import grafana
from tests.support.datadog.yarn import capture
from tests.support.doctor import findings, verdicts
from tests.support.packs import configured, documents, promql, recording_rules, rules_in
from tests.support.scrapes import nomad_scrape, yarn_scrape
from tests.support.yarn_rest import Figure

CLUSTERS = {
    "over-guarantee": "builtin",
    "labels": "builtin",
    "nested": "jmx",
    "fair": "jmx",
    "ha": "jmx-lowercase",
    "memory-only": "jmx-lowercase",
    "absolute": "rest",
    "reserved": "rest",
}
YARN_ONLY = "nomad: {enabled: false}\n"


def every_cluster():
    series = []
    for name, exporter in CLUSTERS.items():
        own = capture(name).scrape(exporter, cluster=name)
        series += relabelling({"cluster": "hadoop_cluster"}, own) if exporter == "jmx" else own
    return series


def assert_right(figure):
    for signal in "yarn.queue.memory.of_guarantee", "yarn.queue.memory.used":
        found = figure(signal, "cluster", "queue")
        assert {cluster for cluster, _ in found} == CLUSTERS.keys()
        assert all(capture(name).truth[Figure(signal, queue)].admits(value) for (name, queue), value in found.items())
    sides = [capture(name).truth[Figure("yarn.cluster.memory.allocated")] for name in CLUSTERS]
    whole = 100 * sum(side.used for side in sides) / sum(side.of for side in sides)
    assert figure("yarn.cluster.memory.allocated") == {(): pytest.approx(whole, abs=0.01)}


@pytest.mark.matrix
def test_init_finds_them_all_and_the_figures_are_right_inline_and_recorded(cli, on, figures):
    options = on(every_cluster())
    outcome = cli("init", *options)
    assert (outcome.code, outcome.err) == (0, "")
    assert "Recommended: load queries/recording-rules" in outcome.out
    config = load_config()
    assert len(config.yarn.prometheus.sources) == 4
    assert_right(lambda *asked: figures(config, options, *asked))

    checked = cli("doctor", *options)
    assert checked.code == 0, checked.out
    assert len(re.findall(r"ok +cluster \S+ +\d+ read", checked.out)) == len(CLUSTERS)

    with_rules = on(every_cluster(), rules=recording_rules("yarn", config))
    assert_right(lambda *asked: figures(config.model_copy(update={"recording_rules": True}), with_rules, *asked))


@pytest.mark.matrix
def test_one_set_of_boards_and_alerts_runs_on_all_of_them(cli, on, prometheus):
    options = on(every_cluster())
    assert cli("init", *options).code == 0
    config = load_config()
    boards = documents(Kind.GRAFANA_DASHBOARD, config)
    assert boards.keys() == {key for key in documents(Kind.GRAFANA_DASHBOARD) if "yarn" in key}
    seen = set()
    for panel, target in grafana.panel_queries(boards["allocgauge-yarn-queue"].body):
        found = prometheus.query(grafana.interpolate(target["expr"]), options[3])
        seen |= {labels["cluster"] for labels, _ in found if panel["type"] != "stat"}
    assert seen == CLUSTERS.keys()

    rules = rules_in(documents(Kind.PROMETHEUS_RULES, config)["yarn-alerts"])
    played = prometheus.replay([every_cluster()], rules=[rule for rule in rules if "record" in rule])
    [at_maximum] = (rule["expr"] for rule in rules if rule.get("alert") == "YarnQueueAtMaximum")
    assert ("nested", "root.sci.etl") in played.by(at_maximum, "cluster", "queue")
    assert cli("generate").code == cli("lint", "dashboards", "monitors").code == 0
    assert all(name in Path("collectors/yarn/keep.yaml").read_text() for name in ("Hadoop_Res", "yarn_queue_used"))


def test_doctor_is_not_healthy_while_some_clusters_are_invisible(cli, on):
    outcome = cli("doctor", *on(every_cluster()), config=YARN_ONLY + "yarn: {prometheus: {cluster_label: cluster}}")
    assert (outcome.code, findings(outcome)["exporter"]) == (1, "FAULT")
    unread = set(re.findall(r"FAULT +cluster (\S+) +\d+ not read", outcome.out))
    assert unread == {name for name, exporter in CLUSTERS.items() if exporter != "builtin"}
    assert '"exporter": "jmx-lowercase"' in outcome.out


def test_doctor_judges_each_cluster_and_tells_one_cause_once_and_first(cli, on):
    thinned = dropping(".*_reserved_mb", yarn_scrape("nested", cluster="b") + yarn_scrape("ha", cluster="c"))
    config = YARN_ONLY + "yarn: {prometheus: {cluster_label: cluster}}"
    outcome = cli("doctor", *on(yarn_scrape("ha", cluster="a") + thinned), config=config)
    assert outcome.out.startswith("  FAULT     YARN: keep-list\n            In cluster ")
    assert "cluster a" not in outcome.out.partition("\n\n")[0]
    assert verdicts(outcome)["yarn.queue.memory.used"] == "FAULT"
    assert outcome.out.count("FAULT") <= 3


@pytest.mark.matrix
def test_a_cluster_that_comes_through_two_exporters_is_read_once(cli, on, figures):
    twice = yarn_scrape("ha", cluster="a") + yarn_scrape("ha", "jmx", cluster="a", job="jmx")
    options = on(twice + yarn_scrape("nested", "jmx", cluster="b", job="jmx") + yarn_scrape("fair", cluster="c"))
    assert cli("init", *options).code == 0
    assert figures(load_config(), options, "yarn.queue.vcores.used", "cluster", "queue")["a", "root.a"] == 11
    assert cli("doctor", *options).code == 0

    both = {"cluster_label": "cluster", "sources": [{"exporter": "builtin"}, {"exporter": "jmx"}]}
    outcome = cli("doctor", *options, config=YARN_ONLY + f"yarn: {json.dumps({'prometheus': both})}")
    assert (outcome.code, findings(outcome)["sources"]) == (1, "FAULT")


def test_what_a_selector_leaves_out_is_named_and_not_called_healthy(cli, on):
    series = yarn_scrape("ha", cluster="a", env="prod") + yarn_scrape("fair", cluster="b", env="test")
    outcome = cli("doctor", *on(series), config=YARN_ONLY + "yarn: {prometheus: {selector: 'env=\"prod\"'}}")
    assert (outcome.code, findings(outcome)["left-out"]) == (0, "note")
    assert "Healthy" not in outcome.out


def test_two_nomad_clusters_behind_different_collectors(cli, on, figures):
    plain = nomad_scrape("burner", cluster="a")
    suffixed = renaming(COUNTERS, r"\1_total", nomad_scrape("redeploy", True, cluster="b"))
    options = on(plain + suffixed)
    assert cli("init", *options).code == 0
    found = figures(load_config(), options, "nomad.cpu.of_reservation", "cluster", "job")
    for cluster, name in ("a", "burner"), ("b", "redeploy"):
        alone = figures(configured(), on(nomad_scrape(name)), "nomad.cpu.of_reservation", "job")
        assert {key[1:]: value for key, value in found.items() if key[0] == cluster} == pytest.approx(alone)
    assert cli("doctor", *options).code == 0


def test_two_installations_keep_their_records_apart(prometheus):
    default = configured(recording_rules=True)
    named = configured(name="etl", recording_rules=True, yarn={"prometheus": {"selector": 'job="yarn"'}})
    rules = [rule for config in (default, named) for rule in recording_rules("yarn", config)]
    played = prometheus.replay([yarn_scrape("over-guarantee")] * 2, rules=rules)
    for config in default, named:
        assert played.value(promql("yarn.queue.vcores.used", config, queue="root.a")) == 11
        assert played.value(promql("yarn.queue.vcores.of_guarantee", config, queue="root.a")) == pytest.approx(220)
