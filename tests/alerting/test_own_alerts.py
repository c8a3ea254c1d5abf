"""The config's own alerts, and its own annotations."""

import re

import pytest

from allocgauge.backends.datadog.queries import DatadogQueries
from allocgauge.build import build
from allocgauge.documents import Kind
from allocgauge.model.signals import Unavailable
from tests.support.alerts import assert_firing
from tests.support.datadog import START, Account
from tests.support.datadog.monitors import message
from tests.support.datadog.pack import firing, monitors
from tests.support.datadog.yarn import capture
from tests.support.nomad import task
from tests.support.packs import PACKS, configured, documents, rules_in
from tests.support.pages import pages_for

IDLE = {
    "signal": "nomad.cpu.of_reservation",
    "by": ["namespace", "job"],
    "when": "below",
    "thresholds": {"critical": 5, "warning": 20},
    "duration": "2m",
}
USED_OF_500_MHZ = {"idle": 10, "quiet": 50, "busy": 400}
TEXT = "Ask @here about {{ $value }}, {{#is_alert}} and {job}"


def test_an_own_alert_fires_in_prometheus():
    fleet = [series for job, used in USED_OF_500_MHZ.items() for series in task(job, alloc=job, used=used)]
    expected = [
        {"exported_job": "idle", "severity": "warning"},
        {"exported_job": "idle", "severity": "info"},
        {"exported_job": "quiet", "severity": "info"},
    ]
    assert_firing("Idle", [fleet] * 8, {90: [], 150: expected}, config=configured(alerts={"Idle": IDLE}))


def test_an_own_alert_on_a_figure_that_root_lacks_judges_each_queue(prometheus):
    settings = {"signal": "yarn.queue.waiting.of_maximum", "by": [], "thresholds": {"critical": 50}}
    config = configured(alerts={"Near": settings}, yarn={"prometheus": {"exporter": "rest"}})
    rules = (rule for document in documents(Kind.PROMETHEUS_RULES, config).values() for rule in rules_in(document))
    [rule] = (rule for rule in rules if rule.get("alert") == "Near")
    assert "root.sci.etl" in prometheus.replay([capture("nested").scrape("rest")]).by(rule["expr"], "queue")


def test_an_own_alert_fires_on_datadog():
    account = Account()
    for at in range(START, START + 600, 10):
        for job, used in USED_OF_500_MHZ.items():
            for metric, value in (("total_ticks", used), ("allocated", 500)):
                account.submit(f"nomad.client.allocs.cpu.{metric}", ["namespace:default", f"job:{job}"], at, value)
    monitor = monitors("nomad", configured(alerts={"Idle": IDLE}))["Idle"]
    assert firing(account, monitor, "job") == {"idle": "Alert", "quiet": "Warn"}


@pytest.mark.parametrize("source", ["agent-check", "openmetrics"])
@pytest.mark.matrix_except("agent-check")
def test_any_signal_can_have_an_alert(prometheus, source):
    signals = {signal.id.replace(".", "_"): (pack, signal) for pack in PACKS for signal in pack.signals}
    alerts = {name: {"signal": signal.id, "thresholds": {"critical": 50}} for name, (_, signal) in signals.items()}
    config = configured(alerts=alerts, yarn={"datadog": {"source": source}})
    built = build(config)

    rules = {
        rule.get("alert"): rule["expr"]
        for document in built
        if document.kind == Kind.PROMETHEUS_RULES
        for rule in rules_in(document)
    }
    empty = prometheus.replay([task()], 30)
    only_exported = {"yarn_node_out_of_service", "yarn_partition_nodes_in_state", "yarn_queue_waiting_longest"}
    for name in signals.keys() - only_exported:
        empty.query(rules[name])  # raises if Prometheus refuses it

    made = {
        document.path.split("/")[-1].removesuffix(".json"): document.body
        for document in built
        if document.kind == Kind.DATADOG_MONITOR
    }
    for monitor in made.values():
        assert Account().status(monitor, START) == []
    on_datadog = {
        name
        for name, (pack, signal) in signals.items()
        if not isinstance(DatadogQueries(pack, config).variant(signal), Unavailable)
    }
    assert {key.split("-")[0] for key in made} & signals.keys() == on_datadog


def test_an_alert_on_a_signal_that_the_exporter_lacks_gets_a_warning(cli):
    config = "backends: {datadog: false}\nalerts: {Out: {signal: yarn.node.out_of_service, thresholds: {critical: 0}}}"
    outcome = cli("query", "nomad.tasks.running", config=config)
    assert "alerts.Out.signal: warning: there is no Prometheus rule for it." in outcome.err


def annotated():
    settings = {
        "duration": "0",
        "annotations": {"owner": TEXT, "summary": TEXT, "runbook_url": "https://wiki.example/memory"},
        "overrides": [{"job": "ledger", "annotations": {"owner": "Payments"}}],
    }
    return configured(yarn={"enabled": False}, alerts={"NomadMemoryNearLimit": settings})


def test_annotations_reach_the_page_as_text(tmp_path):
    fleet = [*task("web", rss=99), *task("ledger", alloc="a2", rss=99)]
    pages = [page for page in pages_for(tmp_path, annotated(), [fleet] * 5) if "owner" in page["annotations"]]
    said = {(page["labels"]["exported_job"], *map(page["annotations"].get, ("owner", "summary"))) for page in pages}
    assert said == {("web", TEXT, TEXT), ("ledger", "Payments", TEXT)}
    assert {page["annotations"]["runbook_url"] for page in pages} == {"https://wiki.example/memory"}


def test_annotations_reach_the_monitor_as_text():
    monitor = documents(Kind.DATADOG_MONITOR, annotated())["nomadmemorynearlimit"].body
    sent = message(monitor, dict.fromkeys(re.findall(r"\{\{(\w+)\.name", monitor["message"]), "x"))
    assert "https://wiki.example/memory" in sent
    assert "[Runbook]" not in sent
    for text in (sent, monitor["name"]):
        assert TEXT in text.replace("\N{ZERO WIDTH SPACE}", "")
        assert "{{" not in text
        assert "@here" not in text
