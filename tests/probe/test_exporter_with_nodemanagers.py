"""One cluster whose queues come from `allocgauge export`, and whose containers come from its NodeManagers' gauges."""

import json
import re
from pathlib import Path

import pytest
import yaml

from allocgauge.api import load_config
from allocgauge.documents import Kind
from tests.probe.pipelines import dropping, relabelling, renaming
from tests.support.boards import Opened
from tests.support.datadog.yarn import capture
from tests.support.doctor import findings, signals_in
from tests.support.packs import ONE_CLUSTER, configured, documents, pack_named, promql, recording_rules, rules_in
from tests.support.scrapes import scrape, yarn_scrape

YARN = pack_named("yarn")
CONTAINERS = capture("containers")
BUSY, IDLE = (f"container_1798203083077_0001_01_00000{number}" for number in (1, 2))
APPLICATION = "application_1798203083077_0001"
OF_CONTAINERS = {signal.id for signal in YARN.signals if "container" in signal.formula.dims}
COMBINED = {"exporter": "rest", "nodemanagers": {"exporter": "builtin"}}
BOTH = {"sources": [{"exporter": "rest"}, {"exporter": "builtin"}]}


def exported(node="node1.example.com:45454", **labels):
    page = CONTAINERS.exported.replace("localhost:19041", node)
    return scrape(page, **{"job": "yarn-rest", "instance": "exporter:9488"} | labels)


def gauges(exporter="builtin", node="node1:8042", resourcemanager=True, **labels):
    names = {"nm1": node} | ({"rm1": "rm1:8088"} if resourcemanager else {})
    series = yarn_scrape("containers", exporter, **labels)
    return [(got | {"instance": names[got["instance"]]}, value) for got, value in series if got["instance"] in names]


def config_of(section, **more):
    return configured(yarn={"prometheus": section}, nomad={"enabled": False}, **more)


def text_of(section):
    return json.dumps({"nomad": {"enabled": False}, "yarn": {"prometheus": section}})


def every_figure(played, config, signals):
    """Each signal's values, over everything and in its usual grouping."""
    return {
        (signal.id, by): pytest.approx(sorted(value for _, value in played.query(promql(signal.id, config, by))))
        for signal in signals
        for by in {(), signal.per}
    }


@pytest.mark.parametrize("recorded", [False, True], ids=["inline", "recorded"])
@pytest.mark.parametrize(
    ("section", "labels"),
    [
        pytest.param(COMBINED | ONE_CLUSTER, {}, id="combined"),
        pytest.param(BOTH | ONE_CLUSTER, {}, id="both"),
        pytest.param(COMBINED, {"cluster": "a"}, id="combined_guessed"),
        pytest.param(BOTH, {"cluster": "a"}, id="both_guessed"),
        pytest.param(BOTH | {"cluster_label": "cluster"}, {"cluster": "a"}, id="both_named"),
        pytest.param(
            {"sources": [{"exporter": "builtin"}, COMBINED, COMBINED | {"names": {"prefix": "x_"}}]},
            {},
            id="three_readers",
        ),
    ],
)
@pytest.mark.matrix_except("combined-inline", "both-inline")
def test_each_figure_is_that_of_one_source_alone(prometheus, section, labels, recorded):
    config = config_of(section, recording_rules=recorded)
    rules = recording_rules("yarn", config) if recorded else ()
    played = prometheus.replay([exported(**labels) + gauges(**labels)] * 2, rules=rules)
    of_rest = [signal for signal in YARN.signals if signal.id not in YARN.prometheus(config_of(COMBINED)).lacking]
    of_gauges = [signal for signal in YARN.signals if signal.id in OF_CONTAINERS]
    for exporter, signals in ("rest", of_rest), ("builtin", of_gauges):
        alone = config_of({"exporter": exporter} | ONE_CLUSTER)
        right = {key: values.expected for key, values in every_figure(played, alone, signals).items()}
        assert right == every_figure(played, config, signals)
    # The two containers hold 1 GiB each, and 1 and 4 vcores, of a node's 8.
    assert played.value(promql("yarn.queue.memory.used", config, queue="root")) == 2048
    assert played.value(promql("yarn.node.vcores.allocated", config)) == 62.5
    assert 2000 < played.value(promql("yarn.container.memory.unused", config)) < 2048


@pytest.mark.parametrize(
    ("section", "of_exporter", "of_gauges", "vcores"),
    [
        ({"cluster_label": "cluster"}, {"cluster": "a"}, {"cluster": "b"}, 10),
        ({}, {"env": "a"}, {"env": "b"}, 10),
        (ONE_CLUSTER, {"job": "a"}, {"job": "b"}, 5),
        ({}, {"job": "a"}, {"job": "b"}, 5),
        ({"cluster_label": "cluster"}, {"dc": "a", "cluster": "c"}, {"dc": "b", "cluster": "c"}, 10),
        ({"cluster_label": "cluster"}, {"job": "a", "cluster": "c"}, {"job": "b", "cluster": "c"}, 5),
        ({}, {"job": "a", "cluster": "c"}, {"job": "b", "cluster": "c"}, 5),
    ],
)
def test_clusters_that_labels_or_selectors_tell_apart_both_count(prometheus, section, of_exporter, of_gauges, vcores):
    sources = [
        {"exporter": name, "selector": ",".join(f'{key}="{labels[key]}"' for key in labels.keys() & {"job", "dc"})}
        for name, labels in (("rest", of_exporter), ("builtin", of_gauges))
    ]
    played = prometheus.replay([exported(**of_exporter) + gauges(**of_gauges)])
    query = promql("yarn.queue.vcores.used", config_of(section | {"sources": sources}), queue="root")
    assert sum(value for _, value in played.query(query)) == vcores


def test_the_gauges_take_over_while_the_exporter_reads_nothing(prometheus):
    failing = scrape("yarn_exporter_up 0\nyarn_cluster_active 0\n", job="yarn-rest", instance="exporter:9488")
    of_gauges = relabelling({"cluster": "hadoop"}, gauges(cluster="a"))
    sources = [{"exporter": "rest"}, {"exporter": "builtin", "cluster_label": "hadoop"}]
    config = config_of({"cluster_label": "cluster", "sources": sources})
    for page in exported(cluster="a"), [(got | {"cluster": "a"}, value) for got, value in failing]:
        played = prometheus.replay([page + of_gauges])
        assert played.value(promql("yarn.queue.vcores.used", config, queue="root")) == 5
        assert played.value(promql("yarn.trust.active_resourcemanagers", config)) == 1


@pytest.mark.parametrize("recorded", [False, True])
@pytest.mark.parametrize(("first", "second"), [("node1", "node10"), ("10.0.0.1", "10.0.0.10")])
@pytest.mark.matrix_except("node1-node10-False")
def test_picking_a_node_fills_the_whole_nodes_board(prometheus, first, second, recorded):
    config = config_of(COMBINED | ONE_CLUSTER, recording_rules=recorded)
    domain = "" if first[0].isdigit() else ".example.com"
    other = [series for series in exported(f"{second}{domain}:1") if "nodemanager" in series[0]]
    other += gauges(node=f"{second}:8042", resourcemanager=False)
    series = exported(f"{first}{domain}:45454") + gauges(node=f"{first}:8042") + other
    played = prometheus.replay([series] * 2, rules=recording_rules("yarn", config) if recorded else ())
    board = documents(Kind.GRAFANA_DASHBOARD, config)["allocgauge-yarn-nodes"].body
    assert sorted(Opened(board, prometheus, played.end).options("node")) == [first, second]
    opened = Opened(board, prometheus, played.end, chosen={"node": first})
    assert opened.column("Most allocated", 0, "node") == {first: 62.5}
    assert opened.column("Most wasteful containers", 0, "container", "node").keys() == {(BUSY, first), (IDLE, first)}
    assert opened.options("application") == [APPLICATION]


@pytest.mark.parametrize("section", [COMBINED, BOTH], ids=["combined", "both"])
@pytest.mark.matrix
def test_a_greedy_container_pages_once_and_replay_report_and_usage_count_once(cli, on, prometheus, section):
    alone = [series for series in exported() + gauges() if IDLE not in str(series[0].values())]
    options, config = on(*[alone] * 241), text_of(section)
    firings = json.loads(cli("replay", *options, "--since", "1h", "--format", "json", config=config).out)["firings"]
    [firing] = (firing for firing in firings if firing["alert"] == "YarnContainerOverAllocation")
    assert firing["labels"]["application"] == APPLICATION

    rules = rules_in(documents(Kind.PROMETHEUS_RULES, config_of(section))["yarn-alerts"])
    played = prometheus.replay([alone] * 2, rules=[rule for rule in rules if "record" in rule])
    expr = next(rule["expr"] for rule in rules if rule.get("alert") == "YarnContainerOverAllocation")
    assert played.by(expr, "application").keys() == {APPLICATION}

    def output(command, section, *more):
        outcome = cli(command, *options, *more, "--format", "json", config=text_of(section))
        assert (outcome.code, outcome.err) == (0, "")
        return json.loads(outcome.out)

    hour = "--since", "1h"
    assert output("usage", section, *hour) == output("usage", {"exporter": "rest"}, *hour)
    [application] = output("advise", section, *hour)["yarn_applications"]
    assert (application["application"], application["memory_allocated_mib"]) == (APPLICATION, 1024)
    rows = output("report", section)["rows"]
    rights = {(row["signal"], *row["subject"].values()): row["right"] for row in rows}
    assert rights["yarn.container.cpu.of_allocation", BUSY] > 300
    assert rights["yarn.cluster.vcores.allocated",] == 62.5
    assert [row["signal"] for row in rows].count("yarn.node.cpu.of_allocation") == 1


@pytest.mark.matrix
@pytest.mark.parametrize(("env", "vcore_hours"), [("a", 5), ("b", 5 + 14)])
def test_usage_bills_the_gauges_only_if_a_guessed_label_makes_them_another_cluster(cli, on, env, vcore_hours):
    options = on(*[exported(env="a") + yarn_scrape("over-guarantee", env=env)] * 61, interval=60)
    bill = cli("usage", *options, "--since", "1h", "--format", "csv", config=text_of(BOTH)).out
    assert f"yarn_total,,,{vcore_hours:.1f}," in bill


@pytest.mark.parametrize(
    ("series", "nodemanagers"),
    [
        pytest.param(gauges(resourcemanager=False), {"exporter": "builtin"}, id="builtin"),
        pytest.param(gauges("jmx"), {"exporter": "jmx"}, id="jmx"),
        pytest.param(gauges("jmx-lowercase", resourcemanager=False), {"exporter": "jmx-lowercase"}, id="lower"),
        pytest.param(
            renaming("(.*_.*)", r"otel_\1", gauges(resourcemanager=False)),
            {"exporter": "builtin", "names": {"prefix": "otel_"}},
            id="renamed",
        ),
        pytest.param(
            [(got | {"hostname": "node1"}, value) for got, value in gauges(node="10.0.0.1:8042")],
            {"exporter": "builtin", "names": {"labels": {"node": "hostname"}}},
            id="by_address",
        ),
    ],
)
@pytest.mark.matrix_except("builtin")
def test_init_finds_it_and_doctor_is_then_healthy(cli, on, series, nodemanagers):
    options = on(exported() + series)
    outcome = cli("init", *options)
    written = Path("allocgauge.yaml").read_text()
    assert (outcome.code, outcome.err) == (0, "")
    assert "recommended" not in (outcome.out + written).lower()
    section = yaml.safe_load(written)["yarn"]["prometheus"]
    assert section == {"exporter": "rest", "nodemanagers": nodemanagers} | ONE_CLUSTER
    checked = cli("doctor", *options)
    assert (findings(checked), checked.out.splitlines()[-1][:8]) == ({}, "Healthy:"), checked.out
    assert {"yarn.container.cpu.of_allocation", "yarn.container.memory.peak"} <= signals_in("ok", checked)


@pytest.mark.matrix
def test_init_with_clusters_that_are_each_read_another_way(cli, on, figures):
    series = [
        *(*exported(cluster="a"), *gauges(cluster="a")),
        *(*exported(cluster="b"), *relabelling({"cluster": "hadoop_cluster"}, gauges("jmx", cluster="b"))),
        *exported(cluster="c"),
        *gauges(cluster="d"),
        *(*exported(cluster="e"), *gauges(cluster="e", resourcemanager=False)),
    ]
    options = on(series)
    assert (outcome := cli("init", *options)).code == 0, outcome.err
    config = load_config()
    used = figures(config, options, "yarn.queue.vcores.used", "cluster", "queue")
    assert {cluster: value for (cluster, queue), value in used.items() if queue == "root"} == dict.fromkeys("abcde", 5)
    unused = figures(config, options, "yarn.container.memory.unused", "cluster", "node")
    assert unused == {(cluster, "node1"): pytest.approx(2044, abs=4) for cluster in "abde"}
    checked = cli("doctor", *options)
    assert checked.out.splitlines()[-1].startswith("Healthy"), checked.out


@pytest.mark.parametrize("resourcemanager", [False, True])
@pytest.mark.matrix_except("True")
def test_doctor_says_what_to_add_and_then_has_nothing_to_say(on, found, resourcemanager):
    options = on(exported() + gauges("jmx", resourcemanager=resourcemanager))
    section = {"exporter": "rest", "selector": 'job="yarn-rest"'}
    note = found("yarn", options, section)["nodemanagers"]
    setting = re.fullmatch(r"Set yarn\.prometheus\.nodemanagers: (.*)\.", note.fix)[1]
    assert note.state.value == "note"
    assert found("yarn", options, section | {"nodemanagers": json.loads(setting)}) == {}


@pytest.mark.parametrize(
    ("series", "section", "expected"),
    [
        pytest.param(gauges(), BOTH, {"nodemanagers"}, id="both"),
        pytest.param(gauges("jmx", "10.0.0.1:9406"), COMBINED | {"nodemanagers": {"exporter": "jmx"}}, {"node-names"}),
        pytest.param(
            gauges(), COMBINED | {"selector": 'job="yarn-rest"'}, {"selector", "silent-source", "nodemanagers"}
        ),
        pytest.param(dropping(".*_v_core_limit", gauges()), COMBINED, {"keep-list"}),
    ],
)
@pytest.mark.matrix
def test_what_doctor_finds(on, found, series, section, expected):
    assert found("yarn", on(exported() + series), section).keys() - {"left-out"} == {*expected}


def test_the_collectors_files_suit_it(cli):
    nodemanagers = {"exporter": "jmx-lowercase", "selector": 'job="nodes"'}
    section = {"exporter": "rest", "selector": 'job="rest"', "cluster_label": "cluster", "nodemanagers": nodemanagers}
    assert cli("generate", config=text_of(section)).code == 0
    keep, jobs, agent = (
        yaml.safe_load(Path(f"collectors/yarn/{name}.yaml").read_text()) for name in ("keep", "scrape", "jmx_exporter")
    )
    names = keep["metric_relabel_configs"][0]["regex"].split("|")
    assert {"yarn_queue_used_resources", "hadoop_nodemanager_vcorelimit", "hadoop_nodemanager_allocatedgb"} < {*names}
    assert not any("resourcemanager" in name for name in names)
    assert [(job["job_name"], job["static_configs"][0]["labels"]) for job in jobs["scrape_configs"]] == [
        ("rest", {"cluster": "yarn"}),
        ("yarn-nodemanagers", {"job": "nodes", "cluster": "yarn"}),
    ]
    assert agent["lowercaseOutputName"]


@pytest.mark.parametrize(
    ("section", "key"),
    [
        ({"nodemanagers": {"exporter": "jmx"}}, "yarn.prometheus.nodemanagers"),
        (BOTH | {"nodemanagers": {}}, "yarn.prometheus.nodemanagers"),
        ({"sources": [{"exporter": "rest"}, {"nodemanagers": {}}]}, "yarn.prometheus.sources[1].nodemanagers"),
    ],
)
def test_the_key_needs_the_exporter(cli, section, key):
    outcome = cli("generate", config=text_of(section))
    assert outcome.code == 2
    assert f"{key}: needs exporter: rest" in outcome.err
