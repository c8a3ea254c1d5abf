"""Teams that own namespaces do not each repeat the jobs that other teams own."""

import json

from tests.support.alerts import rules_for
from tests.support.nomad import task
from tests.support.packs import configured

ALERT = "NomadCpuOverReservation"


def rules(count):
    teams = {
        f"t{n}": {"match": {"job": [f"job-{n}-{at}" for at in range(5)], "namespace": f"space-{n}"}}
        for n in range(count)
    }
    alerts = {ALERT: {"thresholds": {"critical": 1, "warning": "off"}}}
    return rules_for(ALERT, configured(teams=teams, alerts=alerts, backends={"datadog": False}))


def test_the_rules_grow_no_faster_than_the_teams():
    assert json.dumps(rules(20)).count("job-7-0") == json.dumps(rules(40)).count("job-7-0") == 2


def test_a_job_s_team_still_wins_over_its_namespace_s(prometheus):
    owners = {("space-1", "job-2-0"): "t2", ("space-1", "web"): "t1", ("dev", "job-3-4"): "t3", ("dev", "cron"): ""}
    scrape = [series for space, job in owners for series in task(job, alloc=job, labels={"namespace": space})]
    written = rules(20)
    replay = prometheus.replay([scrape] * 2, rules=[rule for rule in written if "record" in rule])
    fired = [
        ((labels["namespace"], labels["exported_job"]), rule["labels"].get("team", ""))
        for rule in written
        if "alert" in rule
        for labels, _ in replay.query(rule["expr"])
    ]
    assert sorted(fired) == sorted(owners.items())
