import json
import re

import pytest
import yaml

from allocgauge.model.diagnosis import State
from tests.probe.pipelines import dropping, from_instances, keeping
from tests.semantics.yarn.kinds import OF_CAPTURE, RELATIVE
from tests.support.datadog.yarn import capture as replies
from tests.support.datadog.yarn import from_agents
from tests.support.doctor import findings, signals_in, verdicts
from tests.support.packs import configured, recording_rules
from tests.support.processes import FIXTURES
from tests.support.scrapes import yarn_scrape
from tests.support.yarn_exporter import as_the_agent_sends
from tests.support.yarn_recordings import NODE_STATES, WITH_GPUS, load

HA = yarn_scrape("ha")
FAULT, NOTE = State.FAULT, State.NOTE

# The captures lack the counters of preemption, as a page does behind the keep-list of 0.2.0.
NOT_CAPTURED = {"user-metrics": "off", "preemption-counters": "off"}


@pytest.fixture
def doctor(cli, on):
    def run(scrape, exporter="builtin"):
        return cli(
            "doctor", *on(scrape), config=f"nomad: {{enabled: false}}\nyarn: {{prometheus: {{exporter: {exporter}}}}}"
        )

    return run


def test_a_cluster_with_default_settings_passes_and_is_told_what_is_off(doctor):
    outcome = doctor(yarn_scrape("memory-only"))
    assert (outcome.code, findings(outcome)) == (0, {"container-metrics": "off"} | NOT_CAPTURED)
    assert "yarn.nodemanager.container-metrics.period-ms" in outcome.out
    states = verdicts(outcome)
    assert states["yarn.queue.memory.of_guarantee"] == states["yarn.trust.drifted_queues"] == "ok"
    assert states["yarn.queue.vcores.of_guarantee"] == "withheld"
    assert states["yarn.queue.waiting.of_guarantee"] == "quiet"
    assert states["yarn.container.cpu.of_allocation"] == "off"


@pytest.mark.parametrize(
    ("capture", "exporter", "signal", "state"),
    [
        ("containers", "jmx-lowercase", "yarn.container.cpu.of_allocation", "ok"),
        ("labels-idle", "builtin", "yarn.container.cpu.of_allocation", "quiet"),
        ("fair", "builtin", "yarn.queue.used_capacity", "withheld"),
        ("phantom-pending", "jmx", "yarn.queue.memory.of_maximum", "withheld"),
    ],
)
@pytest.mark.matrix_except("fair-*")
def test_other_healthy_clusters_pass(doctor, capture, exporter, signal, state):
    outcome = doctor(yarn_scrape(capture, exporter), exporter)
    assert outcome.code == 0, outcome.out
    assert verdicts(outcome)[signal] == state


def test_scraping_only_the_resourcemanagers_is_no_fault(doctor):
    outcome = doctor(from_instances("rm.", HA))
    assert (outcome.code, findings(outcome)) == (0, {"nodemanagers": "off"} | NOT_CAPTURED)
    assert "yarn.node.cpu.of_allocation" in signals_in("off", outcome)


ONE_QUEUE = [(labels, value) for labels, value in HA if labels.get("queue", "root.b") == "root.b"]
# id, state, scrape, exporter, words that the finding must hold
FINDINGS = [
    ("exporter", FAULT, yarn_scrape("ha", "jmx"), "builtin", "yarn.prometheus.exporter: jmx."),
    ("exporter", FAULT, yarn_scrape("ha", "jmx-lowercase"), "jmx", "yarn.prometheus.exporter: jmx-lowercase"),
    ("exporter", NOTE, HA + replies("ha").scrape("rest"), "builtin", "yarn.prometheus.exporter: rest"),
    ("no-resourcemanager", FAULT, from_instances("nm.", HA), "builtin", "Scrape every ResourceManager"),
    ("no-active-resourcemanager", FAULT, from_instances("rm2|nm.", HA), "builtin", "standby"),
    ("one-queue", FAULT, ONE_QUEUE, "builtin", "3.3.2"),
    ("keep-list", FAULT, dropping("queue_metrics_reserved_mb", HA), "builtin", "queue_metrics_reserved_mb"),
    ("keep-list", FAULT, dropping(".*_(guaranteed|max)_.*", HA), "builtin", "queue_metrics_guaranteed_mb"),
    ("unscraped-nodes", NOTE, from_instances("rm.|nm1", HA), "builtin", "every NodeManager"),
    ("drift", NOTE, yarn_scrape("negative-idle"), "builtin", "restart"),
    ("drift", NOTE, yarn_scrape("negative-hidden"), "builtin", "restart"),
    ("phantom-pending", NOTE, yarn_scrape("phantom-pending", "jmx"), "jmx", "restart"),
    ("unknown-guarantees", NOTE, yarn_scrape("absolute"), "builtin", "yarn.guarantees"),
    (
        "clusters",
        FAULT,
        yarn_scrape("ha", cluster_id="a") + yarn_scrape("fair", cluster_id="b"),
        "builtin",
        "cluster_id",
    ),
    ("replicas", FAULT, yarn_scrape("ha", replica="a") + yarn_scrape("ha", replica="b"), "builtin", "replica_label"),
]


@pytest.mark.parametrize(("name", "state", "scrape", "exporter", "words"), FINDINGS, ids=[case[0] for case in FINDINGS])
def test_each_finding_is_the_only_one(on, found, name, state, scrape, exporter, words):
    by_id = found("yarn", on(scrape), {"exporter": exporter})
    by_id.pop("unknown-maximums", None)  # it holds for any cluster that is old, labelled or absolute
    assert {finding.id: finding.state for finding in by_id.values()} == {name: state}
    assert words in f"{by_id[name].says} {by_id[name].fix}"


@pytest.mark.parametrize(("capture", "exporter"), [("ha", "builtin"), ("nested", "jmx-lowercase"), ("reserved", "jmx")])
def test_a_standby_deep_queues_and_reservations_are_left_alone(on, found, capture, exporter):
    assert found("yarn", on(yarn_scrape(capture, exporter)), {"exporter": exporter}) == {}


def test_capacities_that_are_wrongly_called_relative_are_a_fault(on, found):
    assert found("yarn", on(HA), {"kind": {"capacities": "relative"}}) == {}
    assert found("yarn", on(yarn_scrape("absolute")), {"kind": {"capacities": "relative"}})["capacities"].state == FAULT


@pytest.mark.parametrize(
    ("capture", "key", "fix"),
    [
        ("fair", "scheduler", "scheduler: fair"),
        ("memory-only", "calculator", "calculator: default"),
        ("labels", "node-labels", "node_labels: true"),
    ],
)
def test_a_cluster_that_is_no_longer_what_was_declared_is_a_fault_with_the_new_value(on, found, capture, key, fix):
    [(name, finding)] = found("yarn", on(yarn_scrape(capture)), {"kind": RELATIVE}).items()
    assert (name, finding.state, "rm1" in finding.says) == (key, FAULT, True)
    assert finding.fix == f"Set yarn.prometheus.kind.{fix}, and generate again."


def test_of_two_clusters_only_the_one_that_differs_is_named(on, found):
    both = yarn_scrape("ha", dc="a") + [
        (labels | {"instance": f"b-{labels['instance']}"}, value) for labels, value in yarn_scrape("absolute", dc="b")
    ]
    finding = found("yarn", on(both), {"kind": RELATIVE, "cluster_label": "dc"})["capacities"]
    assert "the metrics of b-rm1 contradict" in finding.says
    assert finding.fix.startswith("Remove yarn.prometheus.kind.capacities")


@pytest.mark.parametrize("capture", ["absolute", "memory-only", "fair", "phantom-pending"])
@pytest.mark.matrix_except("absolute")
def test_doctor_explains_each_figure_that_a_declared_kind_lacks(cli, on, capture):
    config = json.dumps(
        {"nomad": {"enabled": False}, "yarn": {"prometheus": {"exporter": "jmx", "kind": OF_CAPTURE[capture]}}}
    )
    outcome = cli("doctor", *on(yarn_scrape(capture, "jmx")), config=config)
    assert outcome.code == 0, outcome.out


def test_a_selector_may_pick_one_of_two_clusters_with_different_schedulers(on, found):
    both = yarn_scrape("ha", env="a") + yarn_scrape("fair", env="b")
    assert found("yarn", on(both), {"selector": 'env="a"'}).keys() == {"left-out"}


def test_a_page_that_froze_at_a_failover_is_a_note_and_not_a_second_cluster(on, found):
    whole = yarn_scrape("over-guarantee")
    frozen = [(labels | {"instance": "rm2"}, value) for labels, value in from_instances("rm1", whole)]
    scrapes = [
        frozen + [(labels, value + step * (labels["__name__"] == "rpc_received_bytes")) for labels, value in whole]
        for step in range(3)
    ]
    assert list(found("yarn", on(*scrapes))) == ["frozen-page"]


def test_records_that_have_nothing_to_record_are_not_missed(on, found):
    assert list(found("yarn", on(HA), recording_rules=True)) == ["recording-rules"]
    rules = recording_rules("yarn", configured(recording_rules=True))
    assert found("yarn", on(HA, HA, rules=rules), recording_rules=True) == {}


def test_a_queue_that_gpus_lead_is_named_as_that_and_not_as_drift(on, found):
    light = load("gpus-relative", WITH_GPUS)[1].scrape("builtin")
    unrecorded = [series for series in HA if series[0]["__name__"] == "queue_metrics_active_users"]
    assert found("yarn", on(dropping(".*_gpu", light) + unrecorded), {}).keys() == {"other-resources"}


def test_a_cluster_whose_nodes_all_drain_is_no_fault(doctor):
    [draining] = load("all-decommissioning", NODE_STATES)
    outcome = doctor(draining.scrape("builtin"))
    assert (outcome.code, findings(outcome)["draining"]) == (0, "note")


def test_the_report_says_why_such_a_queue_has_no_dominant_share(cli, on):
    light = load("gpus-relative", WITH_GPUS)[1].scrape("builtin")
    report = cli("report", *on(light), config="nomad: {enabled: false}").out
    assert "GPUs, or another resource" in report
    assert [line for line in report.splitlines() if "Dominant" in line and "root.etl" in line] == []


def of_0_2_0(name):
    return yaml.safe_load((FIXTURES / "released/0.2.0-yarn" / name).read_text())


def through_0_2_0s_collector(exporter):
    if exporter == "builtin":
        return keeping(of_0_2_0("keep.yaml")["metric_relabel_configs"][0]["regex"], HA)
    attributes = (re.search(r"<>\((.*)\):", rule["pattern"])[1] for rule in of_0_2_0("jmx_exporter.yaml")["rules"])
    return keeping(rf"Hadoop_\w+Manager_({'|'.join(attributes)})", yarn_scrape("ha", "jmx"))


@pytest.mark.parametrize(("exporter", "file"), [("builtin", "keep.yaml"), ("jmx", "jmx_exporter.yaml")])
@pytest.mark.matrix_except("builtin-*")
def test_0_2_0s_collectors_drop_the_counts_of_lost_and_unhealthy_nodes(doctor, exporter, file):
    outcome = doctor(through_0_2_0s_collector(exporter), exporter)
    assert findings(outcome)["node-states"] == verdicts(outcome)["yarn.cluster.nodes.lost"] == "off"
    said = " ".join(outcome.out.split())
    assert re.search(rf"YarnNodesLost and YarnNodesUnhealthy cannot fire\. .* Fix: .* install .*{file}", said)


@pytest.mark.matrix
def test_so_does_its_agent_config_for_the_exporter(ask):
    sent = as_the_agent_sends(replies("ha").exported, of_0_2_0("yarn-rest.yaml"))
    config = "nomad: {enabled: false}\nbackends: {prometheus: false}\nyarn: {datadog: {source: rest}}"
    outcome = ask("doctor", from_agents({"exporter": sent}), config=config)
    assert (outcome.code, findings(outcome)["node-states"]) == (1, "FAULT")
    assert "collectors/datadog/exporter/" in outcome.out


@pytest.mark.parametrize(("moment", "state"), [("lost", "off"), ("healthy", "quiet")])
@pytest.mark.matrix
def test_an_older_exporter_counts_the_nodes_but_does_not_name_them(doctor, moment, state):
    [page] = (found.scrape("rest") for found in load("outages", NODE_STATES) if found.name == moment)
    states = verdicts(doctor(dropping("yarn_node_out_of_service", page), "rest"))
    assert (states["yarn.cluster.nodes.lost"], states["yarn.node.out_of_service"]) == ("ok", state)
