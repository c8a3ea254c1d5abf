"""init, doctor and report where `allocgauge export` runs, and where it should."""

import re

import pytest

from allocgauge.api import load_config
from tests.support.datadog.yarn import capture, exported_to_datadog, recorded, sent_by, sent_from
from tests.support.doctor import findings, signals_in, verdicts
from tests.support.scrapes import scrape, yarn_scrape
from tests.support.yarn_exporter import page_from
from tests.support.yarn_recordings import WAITING, load

CONFIG = "nomad: {enabled: false}\nyarn: {prometheus: {exporter: rest}, datadog: {source: rest}}"
GAUGES = "nomad: {enabled: false}\nyarn: {prometheus: {exporter: %s}}"


def test_init_prefers_the_exporter_and_doctor_then_passes(cli, on):
    resourcemanager = [series for series in yarn_scrape("labels") if series[0]["instance"] == "rm1"]
    options = on(resourcemanager + capture("labels").scrape("rest"))
    assert cli("init", *options).code == 0
    assert load_config("allocgauge.yaml").yarn.prometheus.exporter == "rest"
    outcome = cli("doctor", *options)
    assert (outcome.code, findings(outcome), signals_in("withheld", outcome)) == (0, {}, set())
    assert verdicts(outcome)["yarn.container.cpu.of_allocation"] == "off"


def test_init_and_doctor_on_datadog(cli, ask):
    account = exported_to_datadog(load("3.4.2-capacity", WAITING)[0].exported, seconds=120)
    assert ask("init", account, config=None).code == 0
    assert load_config("allocgauge.yaml").yarn.datadog.source == "rest"
    outcome = ask("doctor", account, config=None)
    assert outcome.code == 0, outcome.out
    assert verdicts(outcome)["yarn.queue.waiting.applications"] == "ok"
    assert "approximate" not in outcome.out


@pytest.mark.parametrize(("name", "exporter"), [("labels", "builtin"), ("absolute", "jmx"), ("phantom-pending", "jmx")])
@pytest.mark.matrix_except("labels-*")
def test_doctor_recommends_it_where_the_gauges_withhold_a_figure(cli, on, name, exporter):
    outcome = cli("doctor", *on(yarn_scrape(name, exporter)), config=GAUGES % exporter)
    assert re.search(r"Fix: The REST API has it: .*exporter: rest", outcome.out)


def test_doctor_says_once_why_the_page_has_no_figures(cli, on):
    outcome = cli("doctor", *on(scrape(page_from({}), job="yarn", instance="exporter")), config=CONFIG)
    assert (outcome.code, findings(outcome)) == (1, {"nonsense": "FAULT"})


def test_doctor_says_when_the_exporter_cannot_see_the_applications(cli, on):
    page = page_from({path: text for path, text in capture("nested").files.items() if "apps" not in path})
    outcome = cli("doctor", *on(scrape(page, job="yarn", instance="exporter")), config=CONFIG)
    assert (outcome.code, findings(outcome)) == (1, {"applications": "FAULT"})
    assert verdicts(outcome)["yarn.queue.memory.of_guarantee"] == "ok"


@pytest.mark.parametrize("name", ["nested", "labels", "fair"])
def test_doctor_estimates_the_custom_metrics_to_within_a_third(cli, on, name):
    outcome = cli("doctor", *on(capture(name).scrape("rest")), config=CONFIG)
    estimates = re.search(r"agent-check none, openmetrics about (\d+), rest about (\d+)", outcome.out).groups()
    sent = "".join(sent_by(recorded()[name]).values()), sent_from(capture(name).exported)
    assert list(map(int, estimates)) == pytest.approx([text.count("\n") for text in sent], rel=1 / 3)


def test_report_gives_the_figure_and_its_parts_in_yarns_units(cli, on):
    outcome = cli("report", *on(capture("over-guarantee").scrape("rest")), "--format", "json", config=CONFIG)
    assert outcome.code == 0
    assert '"right": 220' in outcome.out and "10921" in outcome.out


def _of_the_previous_release():
    lines = capture("reserved").exported.splitlines(keepends=True)
    return "".join(line for line in lines if "yarn_queue_allocated_resources" not in line)


def test_an_exporter_without_the_gauge_of_allocations_is_no_fault(cli, on):
    outcome = cli("doctor", *on(scrape(_of_the_previous_release(), job="yarn", instance="exporter")), config=CONFIG)
    assert (outcome.code, findings(outcome), verdicts(outcome)["yarn.queue.memory.allocated"]) == (0, {}, "ok")


def test_on_datadog_doctor_says_to_upgrade_such_an_exporter(ask):
    outcome = ask("doctor", exported_to_datadog(_of_the_previous_release(), seconds=120), config=CONFIG)
    assert (outcome.code, verdicts(outcome)["yarn.queue.memory.allocated"]) == (0, "off"), outcome.out
    assert "Upgrade allocgauge export" in outcome.out
