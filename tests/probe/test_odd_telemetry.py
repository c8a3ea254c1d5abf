"""Set-ups that gave wrong figures, or none. Each is judged after `init` alone."""

import json
from pathlib import Path

import pytest

from allocgauge.api import load_config
from tests.probe.pipelines import case, dropping, on_localhost, relabelling, renaming
from tests.support.doctor import findings, verdicts
from tests.support.scrapes import nomad_scrape, scrape, yarn_scrape


@pytest.fixture
def after_init(cli, on, figures):
    """Gives a function for a signal's figures, and one that runs doctor."""

    def run(*scrapes):
        options = on(*scrapes)
        outcome = cli("init", *options)
        assert outcome.code == 0, outcome.err
        config = load_config()
        return lambda *asked: figures(config, options, *asked), lambda: cli("doctor", *options)

    return run


def test_a_suffix_on_the_counters(after_init):
    figure, doctor = after_init(case("counter-suffix"))
    assert figure("nomad.cpu.of_reservation") == {(): pytest.approx(20)}
    assert figure("nomad.task.oom_kills") == {(): 1}
    assert doctor().code == 0


def test_doctor_names_the_suffix_for_a_config_that_lacks_it(cli, on):
    outcome = cli("doctor", *on(case("counter-suffix")), config="yarn: {enabled: false}")
    assert (outcome.code, findings(outcome)["names"]) == (1, "FAULT")
    assert 'nomad.prometheus.names: {"counter_suffix": "_total"}' in outcome.out
    assert verdicts(outcome)["nomad.task.oom_kills"] == "FAULT"


def test_nomad_agents_that_scrape_localhost(after_init):
    figure, doctor = after_init(case("same-instance-nomad", "localhost:4646"))
    assert figure("nomad.node.cpu.reserved", "node") == {("a",): 97.5, ("b",): 2.5}
    assert figure("nomad.telemetry.unmeasured_nodes", "node") == {("b",): 1}
    outcome = doctor()
    assert (outcome.code, findings(outcome)["unmeasured-nodes"]) == (1, "FAULT")
    assert "That adds about 16 series" in outcome.out


def test_doctor_names_the_node_label_for_a_config_that_merges_the_nodes(cli, on):
    outcome = cli("doctor", *on(case("same-instance-nomad", "localhost:4646")), config="yarn: {enabled: false}")
    assert findings(outcome) == {"node-label": "FAULT"}
    assert "nomad.prometheus.node_label: host" in outcome.out


@pytest.mark.parametrize("label", ["host", "box"])
def test_yarn_agents_that_scrape_localhost_are_not_taken_for_replicas(after_init, label):
    figure, doctor = after_init(on_localhost(yarn_scrape("ha", "jmx"), label))
    assert load_config().yarn.prometheus.replica_label == "none"
    assert figure("yarn.node.vcores.allocated", "node").keys() == {("nm1",), ("nm2",)}
    assert figure("yarn.queue.vcores.of_guarantee", "queue")["root.a",] == pytest.approx(220)
    assert doctor().code == 0


def test_memory_without_rss_leaves_the_cache_out(after_init):
    figure, _ = after_init(case("usage-with-cache"))
    assert figure("nomad.memory.of_limit") == {(): pytest.approx(23.4, abs=0.05)}


def test_a_nodemanagers_negative_total_is_flagged_and_spares_the_cluster(after_init):
    figure, doctor = after_init(case("nodemanager-negative"))
    assert figure("yarn.cluster.vcores.allocated") == figure("yarn.cluster.memory.allocated") == {(): 25}
    assert figure("yarn.trust.negative_nodes", "node") == {("node-1:1",): 1, ("node-2:1",): 0}
    assert findings(doctor())["negative-nodes"] == "note"


def test_an_attribute_in_a_label_gives_what_it_can_and_doctor_lists_the_rest(after_init):
    figure, doctor = after_init(case("renamed-not-recognised"))
    assert figure("yarn.queue.vcores.used") == {(): 8}
    outcome = doctor()
    assert (outcome.code, "no-telemetry" in findings(outcome)) == (1, False)
    assert "NumActiveNMs" in outcome.out and 'vcore_count{status="Pending"}' in outcome.out


BURNER = nomad_scrape("burner")
COUNTERS = "(nomad_client_allocs_running)"


@pytest.mark.parametrize(
    ("series", "key", "readings"),
    [
        (
            BURNER + [series for series in renaming(COUNTERS, r"\1_total", BURNER) if series not in BURNER],
            "names.counter_suffix",
            ["''", "'_total'"],
        ),
        (
            [
                (labels | {"service": "a", "app": "b"} if "alloc_id" in labels else labels, value)
                for labels, value in relabelling({"exported_job": "service"}, BURNER)
            ],
            "job_label",
            ["'app'", "'service'"],
        ),
        (
            [series for prefix in "ab" for series in renaming("^", f"{prefix}_", yarn_scrape("ha"))],
            "names.prefix",
            ["'a_'", "'b_'"],
        ),
    ],
    ids=["suffix", "label", "prefix"],
)
def test_where_two_readings_are_possible_init_names_both_and_picks_neither(cli, on, series, key, readings):
    outcome = cli("init", *on(series))
    assert outcome.code == 1
    assert f"{key}, to {' or '.join(readings)}." in Path("allocgauge.yaml").read_text()
    assert f"{key.rpartition('.')[2]}: " not in outcome.out
    assert f"Set {key} there" in outcome.out


def test_a_task_that_waits_to_restart_is_not_blamed_on_a_keep_list(cli, on):
    live = dropping("nomad_client_allocs_(complete|failed)", nomad_scrape("burner"))
    task = next(labels for labels, _ in live if labels["__name__"].endswith("allocs_cpu_total_ticks"))
    crashed = [(labels | {"alloc_id": "crashed"}, value) for labels, value in live if "alloc_id" in labels]
    restart = [(task | {"__name__": "nomad_client_allocs_restart", "alloc_id": "crashed"}, 1)]
    for counters, expected in (restart, {}), ([], {"dead-tasks": "FAULT"}):
        outcome = cli("doctor", *on(live + crashed + counters, live, live), config="yarn: {enabled: false}")
        assert findings(outcome) == expected


def test_a_client_that_publishes_nothing_is_not_healthy_but_a_follower_is(cli, on):
    def agent(*names):
        return scrape("".join(f"{name} 1\n" for name in names), job="nomad", instance="other:4646")

    idle, follower = (
        agent("nomad_runtime_num_goroutines"),
        agent("nomad_runtime_num_goroutines", "nomad_raft_appliedIndex"),
    )
    assert cli("doctor", *on(BURNER + follower), config="yarn: {enabled: false}").code == 0
    outcome = cli("doctor", *on(BURNER + idle))
    assert (outcome.code, findings(outcome)) == (1, {"unread-targets": "FAULT"})
    assert "other:4646" in outcome.out


def test_an_exporter_that_nothing_can_read_is_named_and_not_called_absent(cli, on):
    page = scrape("yarn_memory_allocated 8192\nyarn_nodes_active 2\n", job="yarn", instance="exporter:9113")
    outcome = cli("doctor", *on(page), config="nomad: {enabled: false}")
    assert (outcome.code, findings(outcome)) == (1, {"unread-targets": "FAULT"})
    assert "exporter:9113" in outcome.out and "yarn_memory_allocated" in outcome.out


def test_a_single_rename_by_hand(cli, on, figures):
    options = on(renaming("nomad_client_allocs_cpu_allocated", "mhz_held", BURNER))
    config = {"yarn": {"enabled": False}}
    assert "nomad_client_allocs_cpu_allocated" in cli("doctor", *options, config=json.dumps(config)).out
    config["nomad"] = {"prometheus": {"names": {"metrics": {"client.allocs.cpu.allocated": "mhz_held"}}}}
    assert cli("doctor", *options, config=json.dumps(config)).code == 0
    assert figures(load_config(), options, "nomad.cpu.of_reservation", "job")["burner-exec",] == pytest.approx(
        299.1, abs=0.1
    )
    assert cli("generate").code == 0
    assert "mhz_held" in Path("collectors/nomad/keep.yaml").read_text()


@pytest.mark.parametrize(
    ("names", "says"),
    [
        ({"metrics": {"QueueMetrics.AlocatedMB": "x"}}, "did you mean 'QueueMetrics.AllocatedMB'?"),
        ({"metrics": {"QueueMetrics.*": "x"}}, "a * must be in both"),
        ({"metrics": {"QueueMetrics.*": "x_*} or vector(1) or y{"}}, "a metric's name, and perhaps matchers"),
        ({"metrics": {"QueueMetrics.*": 'x_*{a="b"} or y{c="d"}'}}, "only label matchers"),
        ({"labels": {"queues": "q"}}, "did you mean 'queue'?"),
        ({"labels": {"node": ["a", "b"]}}, "expected one label"),
        ({"prefix": "otel."}, "the start of a metric's name"),
    ],
)
def test_a_mistake_in_names_is_placed_and_explained(cli, names, says):
    outcome = cli("generate", config=json.dumps({"yarn": {"prometheus": {"names": names}}}))
    assert outcome.code == 2
    assert "allocgauge.yaml:1: yarn.prometheus.names." in outcome.err and says in outcome.err
