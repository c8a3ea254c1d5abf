import re

import pytest

from allocgauge.api import load_config
from allocgauge.build import build
from allocgauge.documents import Kind
from tests.probe.pipelines import keeping, renaming
from tests.semantics.yarn.kinds import OF_CAPTURE
from tests.support.doctor import findings
from tests.support.packs import DEFAULTS, recording_rules
from tests.support.scrapes import nomad_scrape, yarn_scrape

WITH_PROMQL = Kind.GRAFANA_DASHBOARD, Kind.PROMETHEUS_RULES


@pytest.fixture
def init(cli, on):
    def run(*scrapes, **options):
        outcome = cli("init", *on(*scrapes, **options))
        assert outcome.code == 0, outcome.err
        return load_config()

    return run


@pytest.mark.parametrize(("honor_labels", "job_label"), [(False, "exported_job"), (True, "job")])
def test_finds_the_job_label_and_turns_the_other_system_off(init, honor_labels, job_label):
    config = init(nomad_scrape("burner", honor_labels))
    assert (config.nomad.enabled, config.yarn.enabled) == (True, False)
    assert config.nomad.prometheus.job_label == job_label
    assert (config.nomad.prometheus.cluster_label, config.nomad.prometheus.replica_label) == ("none", "none")


def test_finds_the_job_label_on_the_server_while_no_task_runs(init):
    idle = keeping("nomad_(nomad_.*|client_allocated_cpu)", nomad_scrape("burner", honor_labels=True))
    assert init(idle).nomad.prometheus.job_label == "job"


@pytest.mark.parametrize("exporter", ["builtin", "jmx", "jmx-lowercase"])
def test_finds_the_exporter(init, exporter):
    config = init(yarn_scrape("ha", exporter))
    assert (config.nomad.enabled, config.yarn.enabled) == (False, True)
    assert config.yarn.prometheus.exporter == exporter
    assert (config.yarn.prometheus.cluster_label, config.yarn.prometheus.replica_label) == ("none", "none")


@pytest.mark.parametrize("name", OF_CAPTURE)
@pytest.mark.matrix_except("labels", "fair")
def test_finds_the_kind_of_cluster(init, name):
    found = init(yarn_scrape(name, "jmx")).yarn.prometheus.kind.model_dump(exclude_none=True)
    # An old release does not show its labels, nor its calculator while every container has one vcore.
    assert found == ({"scheduler": "capacity", "release": "old"} if name == "phantom-pending" else OF_CAPTURE[name])


def test_declares_only_what_holds_for_every_cluster(init):
    config = init([*yarn_scrape("absolute", cluster="a"), *yarn_scrape("labels", cluster="b")])
    assert config.yarn.prometheus.declarations == {
        "scheduler": "capacity",
        "calculator": "dominant",
        "release": "current",
    }


def test_declares_nothing_from_metrics_that_a_keep_list_has_thinned(init):
    scrape = [series for series in yarn_scrape("over-guarantee") if "guaranteed" not in series[0]["__name__"]]
    assert init(scrape).yarn.prometheus.declarations == {}


@pytest.mark.parametrize(("loaded", "turned_on"), [((), False), (["yarn"], False), (["nomad", "yarn"], True)])
def test_turns_the_recording_rules_on_only_if_all_are_loaded(cli, on, loaded, turned_on):
    rules = [rule for pack in loaded for rule in recording_rules(pack)]
    outcome = cli("init", *on(nomad_scrape("burner") + yarn_scrape("ha"), rules=rules))
    assert load_config().recording_rules == turned_on
    assert ("Recommended: load queries/recording-rules" in outcome.out) != turned_on


def test_finds_each_systems_cluster_and_replica_labels(init):
    nomad = [
        series
        for replica in "ab"
        for series in nomad_scrape("burner", cluster="east", prometheus_replica=replica, env="prod")
    ]
    config = init([*nomad, *yarn_scrape("fair", hadoop_cluster="etl"), *yarn_scrape("ha", hadoop_cluster="ml")])
    assert (config.nomad.prometheus.cluster_label, config.nomad.prometheus.replica_label) == (
        "cluster",
        "prometheus_replica",
    )
    assert (config.yarn.prometheus.cluster_label, config.yarn.prometheus.replica_label) == ("hadoop_cluster", "none")


def test_a_label_of_any_name_is_the_cluster_if_it_gives_each_leader_its_own_targets(init):
    second = renaming("^", "b-", yarn_scrape("ha", job="yarn-b"), "instance")
    assert init([*yarn_scrape("fair", job="yarn-a"), *second]).yarn.prometheus.cluster_label == "job"


def test_clusters_that_no_single_label_tells_apart_are_left_to_the_usual_labels(init):
    places = ("prod", "eu"), ("prod", "us"), ("staging", "eu")
    scrape = [
        series
        for env, region in places
        for series in nomad_scrape("burner", env=env, region=region, instance=f"{env}-{region}")
    ]
    found = init(scrape).nomad.prometheus
    assert (found.cluster_label, found.replica_label) == (None, "none")


def test_what_it_writes_for_one_cluster_leaves_the_usual_labels_out_of_every_query(init):
    config = init(nomad_scrape("burner", env="prod") + yarn_scrape("ha", env="prod"))
    texts = [document.text() for document in build(config) if document.kind in WITH_PROMQL]
    assert len(texts) > 10
    assert not any("prometheus_replica" in text or "environment" in text for text in texts)


def test_a_label_that_divides_one_cluster_is_not(init):
    by_role = [(labels | {"job": labels["instance"][:2]}, value) for labels, value in yarn_scrape("ha")]
    assert init(by_role).yarn.prometheus.cluster_label == "none"


@pytest.mark.parametrize(("interval", "written"), [(1, 15), (60, 60), (120, 120)])
def test_measures_the_scrape_interval_across_a_failed_scrape(init, interval, written):
    scrape = keeping("nomad_client_.*", nomad_scrape("burner"))
    assert init(scrape, scrape, [], scrape, scrape, interval=interval).scrape_interval == written


def test_without_usable_telemetry_it_says_why_and_writes_nothing(cli, on, tmp_path):
    outcome = cli("init", *on(renaming("^nomad_", "nomad_node_a_", nomad_scrape("burner"))))
    assert outcome.code == 1
    assert findings(outcome) == {"node-name-in-names": "FAULT", "no-telemetry": "FAULT"}
    assert list(tmp_path.iterdir()) == []


def test_without_a_server_it_writes_the_defaults_and_every_commented_key_is_real(cli, tmp_path):
    assert cli("init").code == 0
    assert load_config().model_dump() == DEFAULTS.model_dump()
    assert not any(pack.is_mentioned(load_config()) for pack in DEFAULTS.packs)
    path = tmp_path / "allocgauge.yaml"
    path.write_text(re.sub(r"(?m)^( *)# (\w+: )", r"\1\2", path.read_text()))
    assert load_config().yarn.prometheus.selector == 'env="prod"'


def test_overwrites_nothing_unasked(cli, tmp_path):
    outcome = cli("init", config="top: 5\n")
    assert (outcome.code, load_config().top) == (2, 5)
    assert "--force" in outcome.err
    assert cli("init", "-c", "other.yaml").code == 0
    assert cli("init", "--force").code == 0
    assert (tmp_path / "allocgauge.yaml").read_text() == (tmp_path / "other.yaml").read_text()


def test_a_folder_that_does_not_exist_is_named(cli):
    outcome = cli("init", "-c", "nowhere/allocgauge.yaml")
    assert (outcome.code, outcome.err) == (2, "nowhere/allocgauge.yaml: No such file or directory\n")


def test_turns_off_the_backend_that_it_was_not_asked_about_in_one_line(cli, on, tmp_path):
    outcome = cli(
        "init", *on(nomad_scrape("burner") + yarn_scrape("ha")), "--force", config="backends: {datadog: true}"
    )
    assert "turned off in the line `backends: {datadog: false}`" in outcome.out
    assert [document.path for document in build(load_config()) if "datadog" in document.path] == []
    path = tmp_path / "allocgauge.yaml"
    path.write_text(path.read_text().replace("backends: {datadog: false}", "backends: {datadog: true}"))
    assert all(pack.uses(load_config(), "datadog") for pack in DEFAULTS.packs)


@pytest.mark.parametrize("command", ["doctor", "report", "push", "plan", "advise", "usage"])
def test_a_command_names_the_line_that_turns_its_backend_off(cli, datadog, command):
    outcome = cli(command, "--datadog", config="backends: {datadog: false}")
    assert (outcome.code, datadog.requests) == (2, [])
    assert "`backends: {datadog: false}`, change false to true" in outcome.err


def test_a_command_names_the_keys_that_turn_every_pack_off(cli, datadog):
    outcome = cli("doctor", "--datadog", config="{nomad: {datadog: {enabled: false}}, yarn: {enabled: false}}")
    assert "set nomad.datadog.enabled or yarn.enabled to true" in outcome.err


def test_a_query_for_a_backend_that_is_off_is_still_printed(cli):
    outcome = cli("query", "nomad.cpu.used", config="backends: {prometheus: false}")
    assert (outcome.code, "nomad_client_allocs_cpu_total_ticks" in outcome.out) == (0, True)
