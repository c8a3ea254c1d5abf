"""init, doctor and report on a made-up account: real collectors' output, behind the tests' model of Datadog."""

import json
import re
from pathlib import Path

import pytest

from allocgauge.api import load_config
from allocgauge.backends.datadog.api import DatadogApi
from allocgauge.backends.datadog.doctor import survey
from allocgauge.backends.datadog.telemetry import DatadogTelemetry
from allocgauge.build import build
from tests.support.datadog import START, Account
from tests.support.datadog.yarn import from_agents, openmetrics, stock
from tests.support.doctor import findings, verdicts
from tests.support.fake_datadog import API_KEY, errors
from tests.support.packs import DEFAULTS, PACKS, changed, pack_named
from tests.support.processes import FIXTURES
from tests.support.scrapes import nomad_scrape

NOMAD_ONLY = "yarn: {enabled: false}\nbackends: {prometheus: false}\n"
YARN_ONLY = "nomad: {enabled: false}\nbackends: {prometheus: false}\n"
OPENMETRICS = YARN_ONLY + "yarn: {datadog: {source: openmetrics}}"


def nomad(name, without="$^"):
    lines = (FIXTURES / "nomad" / name / "dogstatsd.txt").read_text().splitlines()
    return Account().dogstatsd("\n".join(line for line in lines if not re.search(without, line)), env="prod")


def test_doctor_runs_every_emitted_query_and_validates_every_monitor_and_changes_nothing(cli, ask, datadog):
    config = NOMAD_ONLY + "autoscale: [{job: web, group: frontend, cpu: 70, max: 5}]"
    outcome = ask("doctor", nomad("steady"), config=config)
    assert (outcome.code, datadog.writes) == (0, []), outcome.out
    states = verdicts(outcome)
    assert (states["nomad.cpu.of_reservation"], states["nomad.task.restarts"]) == ("ok", "quiet")

    assert cli("generate").code == 0
    asked = [request.query["query"] for request in datadog.requests if request.method == "GET"]
    assert len(asked) == len(set(asked))
    assert {file.read_text().strip() for file in Path("queries/datadog").glob("*.txt")} <= set(asked)
    assert any("moving_rollup" in query and "task_group:frontend" in query for query in asked)
    in_widgets = set(re.findall(r'"query": "([^{]+)\{[^}]*\}(.*)"', Path("dashboards/datadog/nomad.json").read_text()))
    assert len(in_widgets) > 20
    assert in_widgets <= {
        found
        for query in asked
        for found in re.findall(r"(\w+:[\w.]+)\{[^}]*\}((?: by \{.*?\})?(?:\.\w+\(.*?\))*)", query)
    }
    validated = [request.body for request in datadog.requests if request.path.endswith("/validate")]
    monitors = [json.loads(file.read_text()) for file in Path("monitors/datadog").glob("*.json")]
    assert sorted(validated, key=json.dumps) == sorted(monitors, key=json.dumps)


def test_doctor_shows_what_datadog_refuses_and_where_it_is(ask, datadog):
    def refuse(request, answer):
        if request.path.endswith("/validate") and "oom_killed" in request.body["query"]:
            return errors(400, f"no such monitor for {API_KEY}")
        return errors(400, "unknown function") if "per_second" in request.query.get("query", "") else answer()

    datadog.intercept = refuse
    outcome = ask("doctor", nomad("burner"))
    assert (outcome.code, verdicts(outcome)["nomad.cpu.throttled"]) == (1, "FAULT")
    assert re.search(r"FAULT +dashboards/datadog/nomad.json: .+unknown function; it was: .*per_second", outcome.out)
    assert re.search(
        r"FAULT +monitors/datadog/\S+ +Datadog refused the monitor: no such monitor for \*\*\*", outcome.out
    )


def test_doctor_names_the_setting_when_task_metrics_do_not_arrive(ask):
    outcome = ask("doctor", nomad("burner", without=r"\.allocs\."))
    assert (outcome.code, findings(outcome)["allocation-metrics"]) == (1, "FAULT")
    assert all(setting in outcome.out for setting in ("publish_allocation_metrics", "prefix_filter"))
    assert verdicts(outcome)["nomad.node.cpu.reserved"] == "ok"


@pytest.mark.parametrize(("capture", "state"), [("over-guarantee", "ok"), ("fair", "withheld")])
def test_doctor_passes_on_the_stock_check_and_excuses_the_other_system(ask, capture, state):
    outcome = ask("doctor", stock(capture), config="backends: {prometheus: false}")
    assert (outcome.code, findings(outcome)["no-telemetry"]) == (0, "note"), outcome.out
    assert verdicts(outcome)["yarn.queue.memory.of_guarantee"] == state
    assert "yarn.datadog.source: rest" in outcome.out


@pytest.mark.parametrize(("capture", "noted"), [("absolute", True), ("nested", False)])
def test_doctor_names_a_cluster_whose_shares_do_not_add_up(ask, capture, noted):
    outcome = ask("doctor", stock(capture), config=YARN_ONLY)
    assert (outcome.code, "shares-do-not-add-up" in findings(outcome)) == (0, noted), outcome.out


def test_doctor_names_the_agent_config_when_the_source_is_another(ask):
    outcome = ask("doctor", stock("ha"), config=OPENMETRICS)
    assert (outcome.code, findings(outcome)) == (1, {"no-telemetry": "FAULT"})
    assert "collectors/datadog/resourcemanager" in outcome.out


def test_wrong_keys_are_a_remote_failure_and_no_finding(ask, monkeypatch):
    monkeypatch.setenv("DD_APP_KEY", "wrong")
    outcome = ask("doctor", nomad("burner"))
    assert (outcome.code, outcome.out) == (3, "")


def test_report_on_dogstatsd(ask):
    rows = json.loads(ask("report", nomad("lab-burner"), "--format", "json").out)["rows"]
    assert (rows[0]["subject"], rows[0]["of"]) == ({"cluster": "prod", "namespace": "default", "job": "burner"}, 750)
    # The lab's cores have 10,000 MHz.
    assert rows[0]["right"] == pytest.approx(rows[0]["usual"] * 10_000 / 750, rel=1e-4)


def test_report_on_the_stock_check_gives_the_bound_with_the_figure(ask):
    text = ask("report", stock("over-guarantee", env="prod"), config=YARN_ONLY).out
    assert re.search(
        r"Memory, of guarantee +prod/lab / a +3072 of 1092\d(\.\d)? MiB = 28.1%; YARN shows 206.3%", text
    ), text
    assert "Approximate: " in text
    rows = json.loads(ask("report", stock("over-guarantee"), "--format", "json", config=YARN_ONLY).out)["rows"]
    [vcores] = [
        row for row in rows if row["signal"] == "yarn.queue.vcores.of_guarantee" and row["subject"].get("queue") == "a"
    ]
    assert vcores["right"] is None
    assert re.match(r"Vcores used: 11 vcores\. .*below 51 vcores.*`yarn.guarantees`", vcores["note"])


def test_both_commands_on_our_agent_configs(ask):
    account = openmetrics("over-guarantee")
    outcome = ask("doctor", account, config=OPENMETRICS)
    assert (outcome.code, findings(outcome)) == (0, {"container-metrics": "off"}), outcome.out
    assert verdicts(outcome)["yarn.queue.vcores.of_guarantee"] == "ok"
    assert "11 of 5 vcores = 220%; YARN shows 206.3%" in ask("report", account, config=OPENMETRICS).out


def in_environments(**tags_by_place):
    """The same recording from several Agents."""
    account = Account()
    for place, tags in tags_by_place.items():
        text = (FIXTURES / "nomad/steady/dogstatsd.txt").read_text()
        account.dogstatsd(re.sub(r"host:[^,\n]+", f"host:{place}", text), **tags)
    return account


TWO_ENVIRONMENTS = in_environments(a={"env": "prod"}, b={"env": "test"})
BY_ENV = NOMAD_ONLY + "nomad: {datadog: {group_by_env: true}}"


def monitors_in(outcome):
    """{monitor: (state, the number of groups that it judges)}"""
    found = re.findall(r"^  (\w+) +([A-Z][\w-]+) +judges (\d+) group", outcome.out, re.M)
    return {name: (state, int(count)) for state, name, count in found}


def test_doctor_counts_each_monitors_groups(cli, ask):
    outcome = ask("doctor", in_environments(a={}))
    assert cli("generate").code == outcome.code == 0
    judged = monitors_in(outcome)
    assert judged.keys() == {file.stem for file in Path("monitors/datadog").iterdir()}
    sent = (FIXTURES / "nomad/steady/dogstatsd.txt").read_text()
    groups = set(re.findall(r"cpu\.allocated:.*#job:([^,]+),.*task_group:([^,]+),.*namespace:([^,]+)", sent))
    jobs = {(job.partition("/")[0], *rest) for job, *rest in groups}
    of_jobs, of_runs = (judged[f"NomadCpuOverReservation{name}"] for name in ("", "-batch-runs"))
    assert (of_jobs[0], of_runs[0], of_jobs[1] + of_runs[1]) == ("ok", "ok", len(jobs))
    assert (judged["NomadPoolCpuFull"], judged["NomadPoolCpuFull-nodes-without-a-pool"]) == (("ok", 1), ("quiet", 0))
    assert judged["NomadTaskOomKilled"] == ("quiet", 0)


@pytest.mark.parametrize(("setting", "tag"), [("group_by_env: true", "env"), ("cluster_label: site", "site")])
def test_doctor_faults_on_a_monitor_that_sees_none_of_the_telemetry(ask, setting, tag):
    outcome = ask("doctor", in_environments(a={}), config=f"{NOMAD_ONLY}nomad: {{datadog: {{{setting}}}}}")
    assert (outcome.code, monitors_in(outcome)["NomadCpuOverReservation"]) == (1, ("FAULT", 0))
    assert f"Some series lack the tag {tag}." in outcome.out


def test_doctor_faults_on_a_monitor_that_sees_only_some_of_it(ask):
    outcome = ask("doctor", in_environments(a={}, b={"env": "prod"}), config=BY_ENV)
    assert (outcome.code, monitors_in(outcome)["NomadPoolCpuFull"]) == (1, ("FAULT", 1))


def nomad_without_runs():
    lines = (FIXTURES / "nomad/steady/dogstatsd.txt").read_text().splitlines()
    return Account().dogstatsd("\n".join(line for line in lines if "parent_id" not in line))


def test_doctor_faults_on_a_monitor_that_a_patch_has_blinded(ask):
    Path("p.jsonnet").write_text(
        "{ datadogMonitors+: { nomadallocationsqueued+: { query: std.strReplace(super.query, '!env', 'x') } } }"
    )
    outcome = ask("doctor", nomad_without_runs(), config=NOMAD_ONLY + "delivery: {patch: p.jsonnet}")
    assert (outcome.code, monitors_in(outcome)["NomadAllocationsQueued"]) == (1, ("FAULT", 0))


def test_doctor_faults_on_an_expected_cluster_that_datadog_could_never_miss(ask):
    config = NOMAD_ONLY + "nomad: {datadog: {expected_clusters: [prod, prdo]}}"
    judged = monitors_in(ask("doctor", in_environments(a={"env": "prod"}), config=config))
    states = [judged[f"NomadTelemetryMissing{name}"][0] for name in ("", "-cluster-prod", "-cluster-prdo")]
    assert states == ["quiet", "ok", "FAULT"]


def test_doctor_faults_when_environments_or_clusters_would_merge(ask):
    outcome = ask("doctor", TWO_ENVIRONMENTS, config=NOMAD_ONLY + "nomad: {datadog: {group_by_env: false}}")
    assert (outcome.code, findings(outcome)) == (1, {"environments": "FAULT"})
    assert "prod, test" in outcome.out
    assert "Take out nomad.datadog.group_by_env: false" in outcome.out
    sites = in_environments(a={"env": "prod", "cluster": "a"}, b={"env": "prod", "cluster": "b"})
    assert findings(ask("doctor", sites, config=NOMAD_ONLY)) == {"clusters": "FAULT"}


@pytest.mark.parametrize(
    ("account", "states"),
    [
        (lambda: TWO_ENVIRONMENTS, [("quiet", 0), ("ok", 2)]),
        (lambda: in_environments(a={}), [("ok", 1), ("quiet", 0)]),
    ],
)
def test_the_half_of_a_pair_that_judges_nothing_is_no_fault(ask, account, states):
    outcome = ask("doctor", account(), config=NOMAD_ONLY)
    assert (outcome.code, findings(outcome)) == (0, {}), outcome.out
    for alert in ("NomadPoolCpuFull", "NomadTelemetryMissing"):
        assert [monitors_in(outcome)[alert + half] for half in ("", "-by-env")] == states


def test_doctor_names_the_jobs_whose_rss_takes_in_the_page_cache(ask):
    account = nomad("burner")
    for metric in ("rss", "usage"):
        account.submit(f"nomad.client.allocs.memory.{metric}", ["job:podman-db", "env:prod"], account.end, 1000)
    outcome = ask("doctor", account, config=NOMAD_ONLY)
    assert (findings(outcome), "job podman-db." in outcome.out) == ({"rss-is-usage": "note"}, True)


@pytest.mark.parametrize("setting", ["group_by_env: true", "selector: 'env:prod'", "cluster_label: site"])
def test_doctor_passes_once_environments_are_apart(ask, setting):
    account = in_environments(a={"env": "prod", "site": "a"}, b={"env": "test", "site": "b"})
    outcome = ask("doctor", account, config=f"{NOMAD_ONLY}nomad: {{datadog: {{{setting}}}}}")
    assert outcome.code == 0, outcome.out


def every_minute():
    """As with collection_interval = "60s"."""
    account = Account()
    for minute in range(6):
        account.dogstatsd((FIXTURES / "nomad/steady/dogstatsd.txt").read_text(), at=START + 60 * minute)
    return account


@pytest.mark.parametrize(
    ("account", "pack", "settings"),
    [
        (lambda: in_environments(a={}), "nomad", {}),
        (lambda: TWO_ENVIRONMENTS, "nomad", {"group_by_env": True}),
        (lambda: in_environments(a={"cluster": "a"}, b={"cluster": "b"}), "nomad", {"cluster_label": "cluster"}),
        (every_minute, "nomad", {"short_lived": "bridged"}),
        (lambda: stock("over-guarantee"), "yarn", {}),
        (lambda: openmetrics("ha", env="prod"), "yarn", {"source": "openmetrics", "group_by_env": True}),
        (lambda: openmetrics("ha", account=stock("ha")), "yarn", {"source": "openmetrics"}),
    ],
)
@pytest.mark.matrix_except("*-settings0", "*-settings4")
def test_init_writes_a_config_that_doctor_passes(ask, account, pack, settings):
    outcome = ask("init", account(), config=None)
    assert (outcome.code, outcome.err) == (0, "")
    assert outcome.out.endswith("then allocgauge doctor --datadog\n")
    config = load_config()
    assert [enabled.name for enabled in PACKS if enabled.uses(config, "datadog")] == [pack]
    assert getattr(config, pack).datadog == changed(
        getattr(DEFAULTS, pack).datadog, **{"group_by_env": False} | settings
    )
    assert f"group_by_env {'true' if 'group_by_env' in settings else 'false'}" in outcome.out
    assert ask("doctor", account(), config=None).code == 0
    assert [
        file.path for file in build(config) if re.search("grafana|prometheus|alertmanager|rules|keep", file.path)
    ] == []


def test_doctor_faults_on_sparse_points_that_nothing_bridges(ask):
    assert findings(ask("doctor", every_minute())) == {"sparse-points": "FAULT"}


def test_init_keeps_the_pairs_if_only_some_agents_have_an_env(ask):
    outcome = ask("init", in_environments(a={}, b={"env": "prod"}), config=None)
    assert (outcome.code, outcome.err, load_config().nomad.datadog.group_by_env) == (0, "", None)


def test_init_writes_nothing_for_an_empty_account(ask, tmp_path):
    outcome = ask("init", Account().submit("other", [], START, 1), config=None)
    assert (outcome.code, list(tmp_path.iterdir())) == (1, [])
    assert "datadog_address" in outcome.err


def test_init_can_look_at_both_backends(ask, prometheus):
    replay = prometheus.replay([nomad_scrape("burner", honor_labels=True)] * 2)
    account = stock("ha", start=replay.end - 30)
    assert ask("init", account, "--prometheus", prometheus.url, config=None).code == 0
    config = load_config()
    assert [(pack.uses(config, "prometheus"), pack.uses(config, "datadog")) for pack in PACKS] == [
        (True, False),
        (False, True),
    ]
    assert config.nomad.prometheus.job_label == "job"
    assert config.backends == DEFAULTS.backends


@pytest.mark.parametrize(("seconds", "ago"), [(120, 0), (120, 110), (420, 400)])
@pytest.mark.matrix_except("120-110")
def test_doctor_names_a_collection_interval_that_nothing_can_bridge(ask, seconds, ago):
    account = Account()
    for step in range(4):
        account.dogstatsd((FIXTURES / "nomad/lab-burner/dogstatsd.txt").read_text(), at=START + seconds * step)
    account.submit("other", [], account.end + ago, 1)
    outcome = ask("doctor", account, config=NOMAD_ONLY + "nomad: {datadog: {short_lived: bridged}}")
    assert (outcome.code, findings(outcome)) == (1, {"collection-interval": "FAULT"})


def symptoms(datadog, account, name):
    datadog.serve_metrics(account)
    return {
        cause.id: cause
        for cause in survey.findings(DatadogTelemetry(pack_named(name), DEFAULTS, DatadogApi(at=account.end)))
    }


def test_doctor_names_the_jobs_that_have_long_read_zero(datadog):
    account = Account()
    for at in range(0, 200, 10):
        account.submit("nomad.client.allocs.memory.rss", ["job:billing"], START + at, 0)
        account.submit("nomad.client.allocs.memory.rss", ["job:web"], START + at, 1000 * (at > 10))
    account.submit("nomad.client.allocs.memory.rss", ["job:new"], account.end, 0)
    assert symptoms(datadog, account, "nomad")["zero-readings"].says.endswith("Seen in job billing.")


@pytest.mark.parametrize(
    ("queues", "agents", "noted"), [(100, "a", True), (99, "a", False), (100, "ab", True), (60, "ab", False)]
)
def test_doctor_notices_that_the_stock_check_has_stopped(datadog, queues, agents, noted):
    tags = [f"{'sub_' * bool(n % 10)}queue_name:q{n}" for n in range(queues)]
    lines = [f"yarn.queue.absolute_max_capacity:{1 + n}|g|#{tag},yarn_cluster:big" for n, tag in enumerate(tags)]
    sent = "\n".join([*lines, "yarn.queue.root.capacity:100|g|#queue_name:root,yarn_cluster:big"])
    found = symptoms(datadog, from_agents(dict.fromkeys(agents, sent), stock("nested")), "yarn")
    assert list(found) == ["queue-limit"] * noted
    assert all(cause.says.endswith("cluster big.") and "queue_blacklist" in cause.fix for cause in found.values())
