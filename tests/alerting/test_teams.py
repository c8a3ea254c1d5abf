"""Who is told: by Prometheus's rule engine, and by the model of Datadog."""

import re

import pytest
import yaml

from tests.support.alerts import assert_firing
from tests.support.datadog import START, Account
from tests.support.datadog.pack import firing, monitors
from tests.support.nomad import labelled, node, task
from tests.support.packs import configured
from tests.support.processes import FIXTURES

ALERT = "NomadMemoryNearLimit"
TEAMS = {
    "payments": {
        "match": {"namespace": ["pay", "pay-*"], "pool": "secure"},
        "labels": {"route": "payments"},
        "notify": ["@slack-payments"],
    },
    "search": {"match": {"team": "finders"}, "notify": ["@slack-search"]},
}
SETTINGS = {
    "duration": "0",
    "thresholds": {"warning": "off"},
    "labels": {"route": "platform"},
    "notify": ["@slack-platform"],
    "overrides": [
        {"job": "ledger", "thresholds": {"critical": 80}},
        {"job": "audit", "labels": {"route": "legal"}, "notify": ["@legal"]},
    ],
}
# {job: (its labels, its memory of the limit)}
JOBS = {
    "web": ({"namespace": "default"}, 99),
    "cards": ({"namespace": "pay-eu"}, 99),
    "calm": ({"namespace": "pay"}, 85),
    "ledger": ({"namespace": "pay"}, 85),
    "audit": ({"namespace": "pay"}, 99),
    "index": ({"namespace": "default", "team": "finders"}, 99),
}
# {job: (team, route, handle)}
TOLD = {
    "web": ("", "platform", "@slack-platform"),
    "cards": ("payments", "payments", "@slack-payments"),
    "ledger": ("payments", "payments", "@slack-payments"),
    "audit": ("payments", "legal", "@legal"),
    "index": ("search", "platform", "@slack-search"),
}


def tasks(jobs):
    return [series for job, (labels, rss) in jobs.items() for series in task(job, alloc=job, rss=rss, labels=labels)]


def case(name, **settings):
    keys = yaml.safe_load((FIXTURES / f"config/{name}.yaml").read_text())
    keys["alerts"][ALERT] |= {"duration": "0", **settings}
    return configured(**keys)


@pytest.mark.parametrize("recorded", [False, True])
def test_a_team_s_alerts_have_its_labels(recorded):
    config = configured(teams=TEAMS, alerts={ALERT: SETTINGS}, recording_rules=recorded)
    expected = [{"exported_job": job, "team": team, "route": route} for job, (team, route, _) in TOLD.items()]
    assert_firing(ALERT, [tasks(JOBS)] * 4, {90: expected}, config=config)


def test_a_team_s_monitors_have_its_tags_and_handles():
    account = Account()
    for job, (labels, rss) in JOBS.items():
        own = labels | {"job": job, "task_group": "main", "task": "app", "alloc_id": job, "host": "node-a"}
        for metric, value in (("rss", rss), ("usage", rss), ("allocated", 100)):
            account.submit(f"nomad.client.allocs.memory.{metric}", [f"{k}:{v}" for k, v in own.items()], START, value)
    told = []
    for name, monitor in monitors("nomad", configured(teams=TEAMS, alerts={ALERT: SETTINGS})).items():
        if name.startswith(ALERT):
            monitor["options"]["new_group_delay"] = 0
            tags = dict(tag.split(":", 1) for tag in monitor["tags"])
            route = (tags.get("team", ""), tags["route"], *re.findall(r"@\S+", monitor["message"]))
            told += [(job, route) for job in firing(account, monitor, "job", at=START + 60)]
    assert sorted(told) == sorted(TOLD.items())


def test_a_team_gets_the_alerts_of_its_pool_and_not_of_pools_where_its_jobs_run():
    config = configured(teams=TEAMS, alerts={"NomadPoolCpuFull": {"duration": "0", "thresholds": {"warning": "off"}}})
    fleet = [*node("node-a", cpu=9900), *node("node-b", cpu=9900, node_pool="secure"), *tasks(JOBS)]
    expected = [{"node_pool": "default", "team": ""}, {"node_pool": "secure", "team": "payments"}]
    assert_firing("NomadPoolCpuFull", [fleet] * 4, {90: expected}, config=config)


def test_a_job_s_own_threshold_keeps_the_route_of_its_team_s_override():
    fleet = tasks({"ledger": ({"team": "payments"}, 94.5), "cards": ({"team": "payments"}, 94.5), "web": ({}, 99)})
    expected = [{"exported_job": "ledger", "route": "payments"}, {"exported_job": "web", "route": "platform"}]
    config = case("job-steals-route")
    assert_firing(ALERT, [fleet] * 4, {90: expected}, config=config, among={"severity": "critical"})


def test_a_pattern_applies():
    fleet = tasks(dict.fromkeys(("batch-1", "batch-", "batch", "my-batch-1"), ({}, 99)))
    expected = [{"exported_job": "batch"}, {"exported_job": "my-batch-1"}]
    assert_firing(ALERT, [fleet] * 4, {90: expected}, config=case("glob"), among={"severity": "critical"})


MISSING = "NomadTelemetryMissing"
BY_CLUSTER = {
    "duration": "0",
    "overrides": [{"cluster": "lab-*", "enabled": False}, {"cluster": "east", "labels": {"route": "east"}}],
}
CLUSTERS = ["east", "west", "lab-1"]


@pytest.mark.parametrize("expected_clusters", [[], CLUSTERS])
def test_a_silent_cluster_has_its_override(expected_clusters):
    source = {"cluster_label": "site", "expected_clusters": expected_clusters}
    config = configured(nomad={"prometheus": source}, alerts={MISSING: BY_CLUSTER})
    every = [series for site in (*CLUSTERS, "alive") for series in labelled(node(), site=site)]
    scrapes = [every] * 3 + [labelled(node(), site="alive")] * 7
    silent = [{"site": "east", "route": "east"}, {"site": "west", "route": ""}]
    assert_firing(MISSING, scrapes, {60: [], 270: silent}, config=config)


@pytest.mark.parametrize("expected_clusters", [[], CLUSTERS])
def test_a_silent_cluster_has_its_override_on_datadog(expected_clusters):
    source = {"cluster_label": "site", "expected_clusters": expected_clusters}
    config = configured(nomad={"datadog": source}, alerts={MISSING: BY_CLUSTER})
    page = (FIXTURES / "nomad/steady/dogstatsd.txt").read_text()
    routes = []
    for site in CLUSTERS:
        account = Account().dogstatsd(page, at=START, site=site)
        for name, monitor in monitors("nomad", config).items():
            if name.startswith(MISSING):
                after = account.status(monitor, START + 900, before=account.status(monitor, START + 60))
                routes += [(site, "route:east" in monitor["tags"]) for _, state in after if state == "No Data"]
    assert routes == [("east", True), ("west", False)]
