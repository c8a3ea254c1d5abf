"""The generated rules in the real vmalert and VictoriaMetrics, against what Prometheus makes of them.

In vmalert, a rule sees an earlier rule's record only at the next evaluation, so a chain takes minutes to settle. Here
vmalert reads the records that Prometheus made, and writes its own to a second server. One evaluation then shows that
every rule gives Prometheus's result from Prometheus's inputs.
"""

import math
import socket
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
import yaml
from pytest import approx

from allocgauge.documents import Kind
from tests.incidents.telemetry import Exported, NomadLab, YarnLab
from tests.support.nomad import labelled
from tests.support.packs import configured, documents, rules_in
from tests.support.pages import alerting, pages_now
from tests.support.processes import ROOT, free_port, running, tool, wait_for
from tests.support.prometheus import Server, serve
from tests.support.scrapes import nomad_scrape

RECORDS = '{__name__=~".+:.+"}'
MINUTES_AHEAD = 20


def dry_run(file):
    return subprocess.run([tool("vmalert"), "-dryRun", f"-rule={file}"], capture_output=True, text=True)


@pytest.mark.parametrize(("config", "count"), [(None, 4), ("every-form.yaml", 4), ("rest.yaml", 1)])
def test_it_loads_every_rule_file(cli, config, count):
    assert cli("generate", config=config and (ROOT / ".ci" / config).read_text()).code == 0
    files = [*Path().glob("monitors/prometheus/*"), *Path().glob("queries/recording-rules/*")]
    assert len(files) == count
    for done in map(dry_run, files):
        assert done.returncode == 0, done.stderr


def test_it_would_refuse_a_broken_template(cli):
    assert cli("generate", config="yarn: {enabled: false}").code == 0
    file = Path("monitors/prometheus/nomad-alerts.yaml")
    file.write_text(file.read_text().replace("| query", "| quarry"))
    done = dry_run(file)
    assert done.returncode != 0 and "quarry" in done.stderr


def hold(server, scrape, minutes_back):
    """The same scrape every 15 s, and far into the future, so that no result depends on the moment of asking."""
    times = int(time.time()) + np.arange(-60 * minutes_back, 60 * MINUTES_AHEAD, 15)
    values = by_labels(scrape)
    server.write({labels: np.column_stack([times, np.full(len(times), value)]) for labels, value in values.items()})


def in_prometheus(folder, config, scrape):
    """The records and the alerts. The samples are stored before the rules start, so that no rule sees only some."""
    with serve(folder) as server:
        hold(server, scrape, 75)
    with alerting(folder, config) as server:
        pages_now(server)  # a rule that reads its own record needs a second evaluation
        return pages_now(server), server.query(RECORDS)


@contextmanager
def vmalert(rule_file, source, sink):
    """Gives the state of the rules, once each has been evaluated."""
    port = free_port()
    command = [tool("vmalert"), f"-rule={rule_file}", f"-httpListenAddr=127.0.0.1:{port}", "-disableAlertgroupLabel"]
    command += [f"-datasource.url={source.url}", f"-remoteWrite.url={sink.url}", "-remoteWrite.flushInterval=500ms"]
    command += [f"-notifier.url={sink.url}"]  # vmalert insists on one, and only logs that this one takes no alerts

    def evaluated():
        socket.create_connection(("127.0.0.1", port)).close()
        rules = [rule for group in Server(f"http://127.0.0.1:{port}").get("rules")["groups"] for rule in group["rules"]]
        return not any(rule["lastEvaluation"].startswith("0001") for rule in rules) and rules

    with running(command, rule_file.with_name("vmalert.log")):
        rules = wait_for("evaluation of every rule", evaluated, every=0.5)
        assert [rule["lastError"] for rule in rules if rule["health"] != "ok"] == []
        yield rules


def alerts_of(rules):
    return [alert for rule in rules for alert in rule.get("alerts") or ()]


def by_labels(series):
    return {tuple(sorted(labels.items())): value for labels, value in series}


def texts(alerts):
    """The lines of each annotation, in no order: a query gives members of equal size in any order."""
    return by_labels(
        (alert["labels"], {name: sorted(text.splitlines()) for name, text in alert["annotations"].items()})
        for alert in alerts
    )


def clusters(**scrapes):
    return [series for name, scrape in scrapes.items() for series in labelled(scrape, cluster=name)]


def nomad():
    return clusters(east=NomadLab("incidents").scrape(300), west=labelled(nomad_scrape("docker"), team="search"))


def yarn(kind):
    names = {"a": "nested", "b": "random-14/heavy", "c": "capacity/user-limit"}
    return clusters(**{cluster: kind(name).scrape(0) for cluster, name in names.items()})


TEAMS = {"payments": {"match": {"job": "hot", "queue": "root.sci.*"}}, "search": {"match": {"team": "search"}}}
CASES = {
    "defaults": ({}, YarnLab),
    "records and teams": ({"recording_rules": True, "teams": TEAMS}, YarnLab),
    "exporter": ({"yarn": {"prometheus": {"exporter": "rest"}}}, Exported),
}


@pytest.mark.parametrize(("settings", "kind"), CASES.values(), ids=CASES)
def test_it_gives_the_records_and_the_pages_that_prometheus_gives(tmp_path, settings, kind):
    scrape = [series for series in nomad() + yarn(kind) if not math.isnan(series[1])]  # VictoriaMetrics stores no NaN
    pages, records = in_prometheus(tmp_path / "prometheus", configured(**settings), scrape)
    firing = {page["labels"]["alertname"] for page in pages}
    assert firing >= {"NomadCpuOverReservation", "NomadMemoryNearLimit", "YarnQueueAtMaximum", "YarnPartitionFull"}

    victoria = tool("victoria-metrics")
    with serve(tmp_path / "source", binary=victoria) as source, serve(tmp_path / "sink", binary=victoria) as sink:
        hold(source, scrape, 75)
        hold(source, records, 0)
        wait_for("stored samples", lambda: len(source.query('{__name__!=""}')) == len(scrape + records), every=0.5)
        with vmalert(tmp_path / "prometheus/rules.yaml", source, sink) as rules:
            written = sum(rule["lastSamples"] for rule in rules if rule["type"] == "recording")
            wait_for("stored records", lambda: len(sink.query(RECORDS)) >= written, every=0.5)
        assert by_labels(sink.query(RECORDS)) == approx(by_labels(records))
    assert texts(alerts_of(rules)) == texts(pages)


def test_every_alert_fires_for_a_series_that_lacks_its_labels(tmp_path):
    """The default partition has no label, for one. An error in a template would fail the whole rule."""
    files = documents(Kind.PROMETHEUS_RULES, configured(teams=TEAMS)).values()
    alerts = [rule for file in files for rule in rules_in(file) if "alert" in rule]
    always = [rule | {"expr": f"vector({number})"} for number, rule in enumerate(alerts)]
    rule_file = tmp_path / "rules.yaml"
    rule_file.write_text(yaml.safe_dump({"groups": [{"name": "all", "interval": "1s", "rules": always}]}))
    with serve(tmp_path, binary=tool("victoria-metrics")) as server, vmalert(rule_file, server, server) as rules:
        assert len(alerts_of(rules)) == len(alerts) > 30
