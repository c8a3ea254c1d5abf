"""doctor names each override, team and autoscale entry that matches no live series."""

import re

import pytest

from tests.support.datadog import Account
from tests.support.datadog.yarn import openmetrics, stock
from tests.support.nomad import labelled, task
from tests.support.processes import FIXTURES
from tests.support.scrapes import nomad_scrape, yarn_scrape

NOMAD = """
yarn: {enabled: false}
teams:
  shop: {match: {job: [web, wbe, "idl*", nightly], namespace: "pay-*"}}
alerts:
  NomadTaskOomKilled:
    overrides:
      - {job: web, task: proxy, enabled: false}
      - {job: burner, task: proxy, enabled: false}
      - {namespace: "*", enabled: false}
autoscale:
  - {job: web, group: frontend, cpu: 70, max: 4}
"""
YARN = """
nomad: {enabled: false}
teams:
  data: {match: {queue: [root.eng, root.scy]}}
alerts:
  YarnQueueStarved:
    overrides:
      - {queue: root.eng.adhoc, partition: "", enabled: false}
      - {partition: gpu, enabled: false}
"""


def unmatched(outcome):
    """{(state, key, detail)}"""
    return set(re.findall(r"^  (\w+) +((?:teams|alerts|autoscale)[.\[]\S+) +(.*)", outcome.out, re.M))


def test_typos(cli, on):
    scrape = labelled(nomad_scrape("steady") + task("api", labels={"team": "payments"}), cluster="east")
    config = (FIXTURES / "config/typos.yaml").read_text()
    outcome = cli("doctor", *on(scrape), config=config)
    override = "alerts.NomadMemoryNearLimit.overrides"
    assert outcome.code == 1
    assert unmatched(outcome) == {
        ("FAULT", f"{override}[0].team", "'paymnts' matches no series: none has the label owner"),
        ("note", f"{override}[1].namespace", "'pr-*' matches no series"),
        ("FAULT", "autoscale[0].namespace", "'search' matches no series"),
        ("FAULT", "autoscale[0].job", "'apii' matches no series; did you mean 'api'?"),
        ("FAULT", "autoscale[0].group", "'nope' matches no series"),
    }
    outcome = cli("doctor", *on(scrape), config=config.replace("owner", "team"))
    assert ("note", f"{override}[0].team", "'paymnts' matches no series; did you mean 'payments'?") in unmatched(
        outcome
    )


@pytest.mark.parametrize("backend", ["prometheus", "datadog"])
def test_nomad_names_that_match_nothing_now_are_notes(cli, on, ask, backend):
    if backend == "prometheus":
        run = task("nightly/periodic-17", labels={"parent_id": "nightly"})
        outcome = cli("doctor", *on(nomad_scrape("steady") + run), config=NOMAD)
    else:
        sent = (FIXTURES / "nomad/steady/dogstatsd.txt").read_text()
        run = "job:nightly/periodic-17,parent_id:nightly,"
        outcome = ask("doctor", Account().dogstatsd(sent.replace("job:forker,", run)), config=NOMAD)
    assert outcome.code == 0, outcome.out
    assert unmatched(outcome) == {
        ("note", "teams.shop.match.job", "'wbe' matches no series; did you mean 'web'?"),
        ("note", "teams.shop.match.namespace", "'pay-*' matches no series"),
        ("note", "alerts.NomadTaskOomKilled.overrides[1]", "no series has this job and task together"),
    }
    assert "3 of 6 match live series" in outcome.out


@pytest.mark.parametrize("source", ["builtin", "jmx", "openmetrics", "stock"])
@pytest.mark.matrix_except("jmx", "stock")
def test_queues_and_partitions(cli, on, ask, source):
    if source in ("builtin", "jmx"):
        config = f"{YARN}yarn: {{prometheus: {{exporter: {source}}}}}"
        outcome = cli("doctor", *on(yarn_scrape("nested", source)), config=config)
    elif source == "stock":
        outcome = ask("doctor", stock("nested"), config=YARN)
    else:
        outcome = ask("doctor", openmetrics("nested"), config=YARN + "yarn: {datadog: {source: openmetrics}}")
    assert {(state, key, detail.split()[0]) for state, key, detail in unmatched(outcome)} == {
        ("note", "teams.data.match.queue", "'root.scy'"),
        ("note", "alerts.YarnQueueStarved.overrides[1].partition", "'gpu'"),
    }
