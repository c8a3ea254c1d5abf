"""What the incident suite leaves out, in Prometheus's own rule engine."""

import re

import pytest

from allocgauge.documents import Kind
from tests.semantics.yarn.telemetry import Figures, changed, jmx
from tests.support import yarn_recordings
from tests.support.alerts import assert_firing
from tests.support.packs import configured, documents, rules_in

WAITING = {"PendingContainers": 4, "ActiveUsers": 1}
HEALTHY = jmx("over-guarantee")


def check(alert, scrapes, expected, recording_rules=False):
    """Scrapes are a minute apart, and `expected` is by minute."""
    config = configured(
        scrape_interval="1m",
        recording_rules=recording_rules,
        nomad={"enabled": False},
        backends={"datadog": False},
        yarn={"prometheus": {"exporter": "jmx"}},
    )
    assert_firing(alert, scrapes, {minute * 60: firing for minute, firing in expected.items()}, 60, config)


def test_it_reads_the_records_too():
    firing = [{"queue": "root.a", "severity": "warning"}]
    check("YarnQueueStarved", [jmx("reserved")] * 16, {14: [], 15: firing}, recording_rules=True)


def test_an_alert_resolves_when_the_work_stops_waiting():
    firing = [{"queue": "root.sci"}, {"queue": "root.sci.etl"}]
    check("YarnQueueAtMaximum", [jmx("nested")] * 31 + [HEALTHY] * 6, {30: firing, 36: []})


@pytest.mark.parametrize("exporter", ["builtin", "jmx"])
@pytest.mark.parametrize("cluster", ["random-03", "random-07", "random-11", "random-23"])
@pytest.mark.matrix_except("random-03-builtin", "random-07-jmx")
def test_the_fair_schedulers_waiting_leaves_are_judged_and_their_parents_are_not(prometheus, cluster, exporter):
    [moment] = (moment for moment in yarn_recordings.load(cluster) if moment.name == "heavy")
    in_rest = {figure.queue for figure in moment.truth}
    leaves = {queue for queue in in_rest if not any(other.startswith(f"{queue}.") for other in in_rest)}
    figures = Figures.of(prometheus, moment.scrapes(exporter, 3), exporter)
    waiting = {queue for queue, count in figures.by("queue.containers.pending", "queue").items() if count}
    assert waiting > waiting & leaves > set()
    for reading in map(figures.reading, (False, True)):
        assert reading.by("queue.waiting.of_guarantee", "queue").keys() == waiting & leaves
        assert {
            queue for queue in waiting if reading.one("queue.waiting.of_guarantee", queue=queue) is not None
        } == waiting & leaves


def test_a_queue_whose_figure_is_withheld_is_not_called_starved():
    """It is out of vcores, and at 4% of its memory."""
    check("YarnQueueStarved", [changed(jmx("absolute"), "root.a", **WAITING)] * 17, {16: []})


def test_gauges_that_are_often_caught_mid_update_are_not_called_drifted():
    mid_update = changed(HEALTHY, "root.a", AllocatedVCores=12)
    check("YarnTotalsDrifted", [mid_update, mid_update, HEALTHY] * 12, {34: []})


def rule_files(**keys):
    files = documents(Kind.PROMETHEUS_RULES, configured(nomad={"enabled": False}, backends={"datadog": False}, **keys))
    return rules_in(files["yarn-alerts"]), rules_in(files["yarn-records"])


def names_recorded(rules):
    return [rule["record"] for rule in rules if "record" in rule]


def test_the_alerts_file_needs_no_other_and_collides_with_none():
    alerts, records = rule_files()
    assert set(names_recorded(alerts)).isdisjoint(names_recorded(records))
    for index, rule in enumerate(alerts):
        texts = rule["expr"] + rule.get("annotations", {}).get("description", "")
        assert set(re.findall(r"\b\w+(?::\w+){2,}", texts)) <= set(names_recorded(alerts[:index]))


def test_with_the_recording_rules_on_it_works_out_no_fact_a_second_time():
    alerts, _ = rule_files(recording_rules=True)
    assert [name for name in names_recorded(alerts) if not name.endswith(":figure")] == []


def test_no_alert_that_judges_a_figure_reads_a_gauge_itself():
    alerts, _ = rule_files()
    reading = {rule["alert"] for rule in alerts if "alert" in rule and "_metrics_" in rule["expr"]}
    assert reading == {"YarnTelemetryMissing"}
