import re

import pytest
import yaml

from allocgauge.model.diagnosis import State
from allocgauge.packs.nomad.doctor import absences
from allocgauge.packs.nomad.signals import down, room
from tests.probe.pipelines import dropping, keeping, renaming
from tests.support.doctor import findings, signals_in, verdicts
from tests.support.packs import recording_rules
from tests.support.processes import FIXTURES
from tests.support.scrapes import nomad_scrape
from tests.support.scrapes import scrape as scraped

NOMAD_ONLY = "yarn: {enabled: false}"
BURNER = nomad_scrape("burner")
ENDINGS = "nomad_client_allocs_(complete|failed)"


def node(name, scrape=BURNER):
    """Another client of the same cluster."""
    return renaming("^", name, renaming(".+", name, dropping("nomad_nomad_.*", scrape), "instance"), "node_id")


def test_a_healthy_cluster_passes_with_no_config(cli, on):
    outcome = cli("doctor", *on(nomad_scrape("steady")))
    assert outcome.code == 0
    quiet = {"nomad.task.oom_kills", "nomad.task.restarts", "nomad.telemetry.unmeasured_nodes"}
    quiet |= {"nomad.task.crash_loop", "nomad.task.failed_allocations", "nomad.periodic.last_run_failed"}
    quiet |= {signal.id for signal in (*room.AFTER_A_LOSS, room.MEMORY_ASKED, room.MEMORY_ASKED_EACH)}
    assert signals_in("quiet", outcome) == quiet
    assert signals_in("ok", outcome) == verdicts(outcome).keys() - quiet
    assert findings(outcome) == {"no-telemetry": "note"}


@pytest.mark.parametrize(("scrape", "config"), [(BURNER, "yarn: {enabled: true}"), ([], "")])
def test_a_missing_system_is_a_fault_if_the_config_names_it_or_there_is_no_other(cli, on, scrape, config):
    outcome = cli("doctor", *on(scrape), config=config)
    assert (outcome.code, findings(outcome)) == (1, {"no-telemetry": "FAULT"})


def test_a_cluster_with_no_job_is_quiet(cli, on):
    nodes = dropping("nomad_(client_allocs|nomad)_.*", BURNER)
    idle = [(labels, 0 if "allocations" in labels["__name__"] else value) for labels, value in nodes]
    outcome = cli("doctor", *on(idle), config=NOMAD_ONLY)
    assert (outcome.code, findings(outcome)) == (0, {})
    assert {"nomad.cpu.of_reservation", "nomad.allocations.queued"} <= signals_in("quiet", outcome)


def test_what_a_driver_or_an_unscraped_server_cannot_give_is_no_fault(cli, on):
    outcome = cli("doctor", *on(dropping("nomad_nomad_.*|.*memory_usage", BURNER)), config=NOMAD_ONLY)
    assert outcome.code == 0
    assert signals_in("withheld", outcome) == {"nomad.memory.usage.of_reservation"}
    assert signals_in("off", outcome) == {
        "nomad.allocations.queued",
        *(signal.id for signal in (*room.ASKED, *down.OF_GROUPS)),
    }


def test_0_2_0s_keep_list_drops_what_the_alerts_on_work_that_is_down_read(cli, on):
    [rule] = yaml.safe_load((FIXTURES / "released/0.2.0-nomad/keep.yaml").read_text())["metric_relabel_configs"]
    outcome = cli("doctor", *on(keeping(rule["regex"], BURNER)), config=NOMAD_ONLY)
    assert findings(outcome) == {"job-summaries": "off"}
    assert all(word in outcome.out for word in ("NomadGroupDown", "job_summary_failed", "collectors/nomad/keep.yaml"))


def test_without_the_count_of_completions_a_stop_could_page_so_that_is_a_fault(cli, on):
    outcome = cli("doctor", *on(dropping(".*summary_complete", BURNER)), config=NOMAD_ONLY)
    assert (findings(outcome), verdicts(outcome)["nomad.groups.down"]) == ({"keep-list": "FAULT"}, "FAULT")


def test_a_fault_names_the_setting_and_spares_the_signals_that_it_does_not_touch(cli, on):
    outcome = cli("doctor", *on(dropping("nomad_client_allocs_.*", BURNER)), config=NOMAD_ONLY)
    assert (outcome.code, findings(outcome)) == (1, {"allocation-metrics": "FAULT"})
    assert "publish_allocation_metrics = true" in outcome.out
    assert verdicts(outcome)["nomad.cpu.of_reservation"] == "FAULT"
    assert verdicts(outcome)["nomad.node.cpu.reserved"] == "ok"


def test_a_figure_that_has_data_is_still_marked_if_a_fault_spoils_it(cli, on):
    outcome = cli("doctor", *on(dropping(ENDINGS, nomad_scrape("redeploy"))), config=NOMAD_ONLY)
    assert (outcome.code, findings(outcome)) == (1, {"dead-tasks": "FAULT"})
    assert verdicts(outcome)["nomad.cpu.of_reservation"] == "FAULT"


def test_labels_that_no_longer_match_are_a_fault_although_no_cause_is_known(cli, on):
    relabelled = [
        (labels | {"unit": "mhz"} if "unallocated" in labels["__name__"] else labels, value) for labels, value in BURNER
    ]
    outcome = cli("doctor", *on(relabelled), config=NOMAD_ONLY)
    assert outcome.code == 1
    assert verdicts(outcome)["nomad.node.cpu.reserved"] == "FAULT"


# id, scrape, settings, words that the finding must hold
FAULTS = [
    ("job-label", nomad_scrape("burner", honor_labels=True), {}, "nomad.prometheus.job_label: job"),
    ("job-label", BURNER, {"job_label": "job"}, "nomad.prometheus.job_label: exported_job"),
    ("selector", BURNER, {"selector": 'env="prod"'}, "nomad.prometheus.selector"),
    (
        "selector",
        nomad_scrape("burner", True),
        {"job_label": "job", "selector": 'job="nomad"'},
        "allocs_cpu_total_ticks",
    ),
    (
        "node-name-in-names",
        BURNER + node("b", renaming("^nomad_c", "nomad_b_c", BURNER)),
        {},
        "nomad_b_client_allocated_cpu",
    ),
    ("node-metrics", dropping("nomad_client_(uptime|host_.*)", BURNER), {}, "publish_node_metrics = true"),
    ("unmeasured-nodes", BURNER + node("b", dropping(".*_allocs_.*", BURNER)), {}, "publish_allocation_metrics"),
    ("node-label", BURNER, {"node_label": "hostname"}, "nomad.prometheus.node_label"),
    (
        "namespace-label",
        nomad_scrape("burner", namespace="monitoring"),
        {},
        "names.labels.namespace: exported_namespace",
    ),
    ("keep-list", dropping(".*allocs_(cpu|memory)_allocated", BURNER), {}, "nomad_client_allocs_memory_allocated"),
    ("task-memory", dropping(".*memory_(rss|usage)", BURNER), {}, "collectors/nomad/keep.yaml"),
    ("clusters", nomad_scrape("burner", env="a") + nomad_scrape("steady", env="b"), {}, "cluster_label: env"),
    ("clusters", BURNER + nomad_scrape("steady", instance="other:4646"), {}, "node-a:4646, other:4646"),
    ("clusters", nomad_scrape("burner", cluster="a"), {"cluster_label": "site"}, "cluster_label: cluster"),
    ("replicas", nomad_scrape("burner", prom="a") + nomad_scrape("burner", prom="b"), {}, "replica_label: prom"),
    (
        "clusters",
        nomad_scrape("burner", env="a") + nomad_scrape("steady", env="b"),
        {"cluster_label": "none"},
        "summed as one",
    ),
    (
        "replicas",
        nomad_scrape("burner", replica="a") + nomad_scrape("burner", replica="b"),
        {"replica_label": "none"},
        "replica_label: replica",
    ),
    (
        "replicas",
        nomad_scrape("burner", replica="shard-0") + node("b", nomad_scrape("burner", replica="shard-1")),
        {},
        "count those of only one value",
    ),
    ("replicas", BURNER + nomad_scrape("burner", job="again"), {}, "Scrape each target once"),
]


@pytest.mark.parametrize(("name", "scrape", "settings", "words"), FAULTS, ids=[case[0] for case in FAULTS])
def test_each_fault_is_the_only_finding(on, found, name, scrape, settings, words):
    [finding] = found("nomad", on(scrape), settings).values()
    assert (finding.id, finding.state) == (name, State.FAULT)
    assert words in f"{finding.says} {finding.fix}"


IN_TWO_ENVIRONMENTS = nomad_scrape("burner", env="a") + node("b", nomad_scrape("burner", env="b"))


def test_nodes_of_one_leader_in_two_environments_are_a_note(on, found):
    [finding] = found("nomad", on(IN_TWO_ENVIRONMENTS)).values()
    assert (finding.id, finding.state) == ("clusters", State.NOTE)
    assert "or to none" in finding.fix


NEAR_MISSES = {
    "honor_labels, as configured": (nomad_scrape("burner", True), {"job_label": "job"}),
    "two nodes, one leader": (BURNER + node("b"), {}),
    "nodes of one cluster in two environments": (
        IN_TWO_ENVIRONMENTS,
        {"cluster_label": "none"},
    ),
    "replicas with a usual label": (nomad_scrape("burner", replica="a") + nomad_scrape("burner", replica="b"), {}),
    "no host label": (renaming(".+", "", BURNER, "host"), {}),
    "one cluster with a label": (nomad_scrape("burner", cluster="a"), {}),
    "no task has ended": (dropping(ENDINGS, BURNER), {}),
    "ended tasks with their counters": (nomad_scrape("redeploy"), {}),
    "clusters and replicas, as configured": (
        [
            series
            for name in "ab"
            for replica in "12"
            for series in nomad_scrape("burner", cluster=name, replica=replica)
        ],
        {"cluster_label": "cluster", "replica_label": "replica"},
    ),
}


@pytest.mark.parametrize("case", NEAR_MISSES)
def test_near_misses_are_left_alone(on, found, case):
    scrape, settings = NEAR_MISSES[case]
    assert found("nomad", on(scrape), settings) == {}


def test_a_keep_list_that_let_dead_tasks_in_is_noticed_after_they_have_gone(on, found):
    ended = nomad_scrape("redeploy")
    dead = {labels["alloc_id"] for labels, _ in keeping(ENDINGS, ended)}
    later = [(labels, value) for labels, value in dropping(ENDINGS, ended) if labels.get("alloc_id") not in dead]
    assert list(found("nomad", on(dropping(ENDINGS, ended), later, later))) == ["dead-tasks"]
    assert found("nomad", on(ended, later, later)) == {}


def test_memory_that_is_only_known_with_its_cache_is_withheld_and_says_so(cli, on):
    page = (FIXTURES / "telemetry/rss-is-usage/page0.prom").read_text()
    outcome = cli("doctor", *on(scraped(page, job="nomad", instance="a:4646")), config="yarn: {enabled: false}")
    assert findings(outcome)["rss-is-usage"] == "note"
    assert re.search(r"withheld +nomad.memory.of_limit +The tasks report their memory only with the page", outcome.out)
    assert verdicts(outcome)["nomad.memory.usage.of_reservation"] == "ok"


def test_memory_without_rss_or_cache_is_a_note(on, found):
    assert found("nomad", on(dropping(".*memory_(rss|cache)", BURNER)))["no-rss"].state == State.NOTE
    assert found("nomad", on(dropping(".*memory_rss", BURNER))) == {}


@pytest.mark.parametrize(("seconds", "state"), [(30, None), (60, State.NOTE), (120, State.FAULT)])
def test_a_scrape_interval_longer_than_the_configured_one(on, found, seconds, state):
    options = on(BURNER, interval=seconds)
    assert [finding.state for finding in found("nomad", options).values()] == [state] * bool(state)
    assert found("nomad", options, scrape_interval=f"{seconds}s") == {}


@pytest.mark.parametrize("loaded", [0, 3, None], ids=["none", "some", "all"])
def test_recording_rules_that_are_not_loaded(on, found, loaded):
    rules = recording_rules("nomad")
    finding = found("nomad", on(BURNER, rules=rules[:loaded]), recording_rules=True).get("recording-rules")
    named = [rule for rule in rules if finding and rule["record"] in finding.says]
    assert named == ([] if loaded is None else rules[loaded:][:6])  # a longer list ends in "and 1 more"


def test_on_a_large_fleet_a_few_nodes_show_that_a_figure_has_data_and_a_rare_one_is_still_found(cli, on):
    small = keeping("nomad_client_(un)?alloc.*|nomad_client_uptime", BURNER)
    fleet = [series for number in range(101) for series in node(f"n{number}", small)]
    restart = [(labels | {"__name__": "nomad_client_allocs_restart"}, 1) for labels, _ in keeping(".*_rss", fleet)[:1]]
    outcome = cli("doctor", *on(fleet + restart), config=NOMAD_ONLY)
    assert re.search(r"ok +nomad.cpu.of_reservation +on the busiest nodes", outcome.out)
    assert verdicts(outcome)["nomad.task.restarts"] == "ok"


def test_the_series_that_advice_counts_on_are_about_those_of_a_real_agent():
    steady = [labels for labels, _ in nomad_scrape("steady") if "_hook_" not in labels["__name__"]]
    of_tasks = [(labels["alloc_id"], labels["task"]) for labels in steady if "alloc_id" in labels]
    assert len(of_tasks) / len(set(of_tasks)) == pytest.approx(absences.SERIES_OF_A_TASK, rel=0.1)
    assert sum("node_id" in labels for labels in steady) == pytest.approx(absences.SERIES_OF_A_NODE, rel=0.2)
