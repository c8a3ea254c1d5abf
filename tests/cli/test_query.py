import json

import pytest

from tests.support.datadog.syntax import expand
from tests.support.datadog.yarn import openmetrics
from tests.support.grafana import interpolate
from tests.support.nomad import node, task
from tests.support.packs import PACKS
from tests.support.scrapes import nomad_scrape, yarn_scrape

CPU = "nomad.cpu.of_reservation"


def test_the_printed_query_runs_as_it_is(cli, prometheus):
    code, out, err = cli("query", CPU, "--where", "job=burner-exec")
    assert (code, err, out.count("\n")) == (0, "", 1)
    assert prometheus.replay([nomad_scrape("burner")]).value(out) == pytest.approx(299.1, abs=0.05)


@pytest.mark.parametrize("exporter", ["builtin", "jmx", "jmx-lowercase"])
def test_a_queue_figure_is_of_root_unless_a_queue_is_named(cli, prometheus, exporter):
    replay = prometheus.replay([yarn_scrape("over-guarantee", exporter)] * 5)
    config = f"yarn: {{prometheus: {{exporter: {exporter}}}}}"

    def figure(*options):
        return cli("query", "yarn.queue.vcores.of_guarantee", *options, config=config).out

    assert replay.value(figure()) == pytest.approx(100 * 14 / 16)
    assert replay.value(figure("--where", "queue=root.a", "--where", "partition=")) == pytest.approx(220)
    assert replay.by(figure("--by", "queue"), "queue")["root.b"] == pytest.approx(60)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["nomad.cpu.of_reservaton"], f"did you mean '{CPU}'"),
        ([CPU, "--by", "jobs"], "did you mean 'job'"),
        ([CPU, "--where", "job"], "DIM=VALUE"),
        ([CPU, "--where", "job=a", "--where", "job=b"], "two values"),
        ([CPU, "--match", "jobs=a*"], "did you mean 'job'"),
        ([CPU, "--variable", 'job=a"b'], "a variable's name"),
        ([CPU, "--variable", "job", "--prometheus", "http://127.0.0.1:1"], "only a dashboard"),
        ([CPU, "--at", "0"], "give --prometheus"),
        ([CPU, "--match", "job=a*b", "--backend", "datadog"], "no tag to match"),
        ([CPU, "--by", "cluster"], "nomad.prometheus.cluster_label"),
        ([CPU, "--backend", "datadog", "--recorded"], "no recording rules"),
        ([CPU, "--backend", "datadog", "--pretty"], "lays out PromQL"),
        ([CPU, "--backend", "influx"], "prometheus"),
        (["nomad.telemetry.unmeasured_nodes", "--backend", "datadog"], "on Datadog"),
    ],
)
def test_a_bad_request_is_a_usage_error(cli, arguments, words):
    code, out, err = cli("query", *arguments)
    assert (code, out) == (2, "")
    assert words in err


def test_signals_lists_each_id_first_on_its_line(cli):
    listed = [line.split()[0] for line in cli("signals").out.splitlines()]
    assert listed == [signal.id for pack in PACKS for signal in pack.signals]
    assert len(set(listed)) == len(listed)


def test_signals_as_json_are_enough_to_ask_for_a_query(cli):
    listed = {signal["id"]: signal for signal in json.loads(cli("signals", "--format", "json").out)}
    assert list(listed) == [signal.id for pack in PACKS for signal in pack.signals]
    assert (listed[CPU]["unit"], listed[CPU]["usually_by"]) == ("percent", ["namespace", "job"])
    assert cli("query", CPU, "--by", ",".join(set(listed[CPU]["dimensions"]) - {"cluster"})).code == 0


FLEET = [
    *task("batch-1", "a1", used=100),
    *task("batch-2/periodic-17", "a2", used=300, labels={"parent_id": "batch-2"}),
    *task("batch.x", "a3", used=500),
    *task("batch-*", "a4", used=50),
]


@pytest.mark.parametrize(
    ("options", "figure", "warning"),
    [
        (["--match", "job=batch-*"], 100 * 450 / 1500, ""),
        (["--match", "job=*.x", "--match", "job=batch-1"], 100 * 600 / 1000, ""),
        (["--match", "job=*"], 100 * 950 / 2000, ""),
        (["--match", "job=batch.*"], 100, ""),
        (["--where", "job=batch-*"], 10, "--match"),
        (["--where", "job=batch-1|batch.x"], None, "--match"),
        (["--where", "job=$job"], None, "--variable job"),
    ],
)
def test_match_takes_wildcards_and_where_stays_literal(cli, prometheus, options, figure, warning):
    _, out, err = cli("query", CPU, *options)
    assert prometheus.replay([FLEET]).value(out) == pytest.approx(figure)
    assert warning in err if warning else not err


@pytest.mark.parametrize("exporter", ["builtin", "jmx"])
def test_several_queues_are_never_summed(cli, prometheus, exporter):
    replay = prometheus.replay([yarn_scrape("nested", exporter)] * 5)

    def used(*options, **chosen):
        config = f"yarn: {{prometheus: {{exporter: {exporter}}}}}"
        return replay.by(
            interpolate(cli("query", "yarn.queue.vcores.used", *options, config=config).out, **chosen), "queue"
        )

    assert used("--match", "queue=root.eng*") == {
        "root.eng": 10,
        "root.eng.etl": 8,
        "root.eng.adhoc": 2,
        "root.eng.adhoc.small": 2,
    }
    assert used("--variable", "queue", queue="root.eng.etl") == {"root.eng.etl": 8}
    assert used("--variable", "queue=q", q="root.eng") == {"root.eng": 10}


def test_patterns_and_variables_on_datadog(cli):
    def used(*options):
        config = "yarn: {datadog: {source: openmetrics}}"
        return cli("query", "yarn.queue.vcores.used", "--backend", "datadog", *options, config=config).out

    account, board = openmetrics("nested"), {"template_variables": [{"name": "q", "prefix": "queue"}]}
    assert account.by(used("--match", "queue=root.eng.*"), "queue") == {
        "root.eng.etl": 8,
        "root.eng.adhoc": 2,
        "root.eng.adhoc.small": 2,
    }
    assert account.by(expand(used("--variable", "queue=q"), board, {"q": "root.eng"}), "queue") == {"root.eng": 10}


def test_it_runs_the_query_and_shows_the_result(cli, prometheus):
    server = "--prometheus", prometheus.url, "--at", prometheus.replay([FLEET]).end
    assert cli("query", CPU, *server) == (0, "47.5%\n", "")
    assert cli("query", CPU, "--by", "job", "--match", "job=*1", "--match", "job=*2", *server).out.splitlines() == [
        "job      CPU used, of reservation",
        "batch-2  60%",
        "batch-1  20%",
    ]
    code, out, err = cli("query", CPU, "--where", "job=none", *server)
    assert (code, out, err.startswith("No data")) == (1, "", True)


@pytest.mark.parametrize(
    ("options", "config", "noted"),
    [
        (["--by", "queue"], "", True),
        (["--match", "queue=root.*"], "", True),
        (["--by", "queue,partition"], "", False),
        (["--by", "queue", "--where", "partition=gpu"], "", False),
        (["--by", "queue"], "yarn: {prometheus: {kind: {node_labels: false}}}", False),
    ],
)
def test_a_query_by_queue_says_that_it_leaves_out_labelled_nodes(cli, options, config, noted):
    code, _, err = cli("query", "yarn.queue.memory.used", *options, config=config)
    assert (code, err.startswith("note: this reads only the default partition")) == (0, noted)


def test_a_result_names_clusters_only_if_there_are_several(cli, prometheus):
    def result(scrape):
        at = prometheus.replay([scrape]).end
        return cli("query", "nomad.pool.cpu.reserved", "--prometheus", prometheus.url, "--at", at).out.split("\n")[:-1]

    prod, staging = node(cpu=9900, env="prod", region="eu"), node(cpu=1000, env="staging")
    assert result(prod) == ["99%"]
    assert [line.split() for line in result(prod + staging)[1:]] == [["prod/eu", "99%"], ["staging", "10%"]]


def test_an_empty_result_for_yarns_gauges_names_the_setting(cli, prometheus):
    at = prometheus.replay([yarn_scrape("fair", env="a") + yarn_scrape("fair", env="b")]).end
    outcome = cli("query", "yarn.cluster.vcores.allocated", "--prometheus", prometheus.url, "--at", at)
    assert (outcome.code, outcome.out) == (1, "")
    assert "set cluster_label and replica_label in yarn.prometheus" in outcome.err


def test_what_that_note_is_about(cli, prometheus):
    replay = prometheus.replay([yarn_scrape("labels")])
    by_queue, by_both = (cli("query", "yarn.queue.memory.used", "--by", by).out for by in ("queue", "queue,partition"))
    assert replay.by(by_queue, "queue")["root.a"] == 0
    assert replay.by(by_both, "queue", "partition")["root.a", "gpu"] == 6144


def test_pretty_gives_the_same_figure_over_short_lines_under_a_comment(cli, prometheus):
    code, out, err = cli("query", "yarn.queue.dominant.of_guarantee", "--where", "queue=root.a", "--pretty")
    assert (code, err) == (0, "")
    assert out.startswith("# Dominant resource, of guarantee (percent): the largest of")
    assert "\n# Generated by allocgauge.\n" in out
    assert max(len(line.strip()) for line in out.splitlines()) <= 100
    assert prometheus.replay([yarn_scrape("over-guarantee")]).value(out) == pytest.approx(220)
