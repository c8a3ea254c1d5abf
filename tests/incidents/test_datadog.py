"""Each incident and its near miss in the model of Datadog, on Agents with and without an `env` tag."""

import re
from dataclasses import replace
from functools import cache

import pytest

from allocgauge.backends.datadog.queries import DatadogQueries
from tests.incidents.catalogue import INCIDENTS
from tests.incidents.telemetry import DOGSTATSD, OPENMETRICS, REST, STOCK_CHECK
from tests.support.datadog import START, Account
from tests.support.datadog.monitors import grouping, message, notifications
from tests.support.datadog.pack import monitors
from tests.support.packs import configured, pack_named

PACK_OF = {DOGSTATSD: pack_named("nomad"), **dict.fromkeys((STOCK_CHECK, OPENMETRICS, REST), pack_named("yarn"))}
CASES = [
    pytest.param(incident, source, id=f"{incident.monitor}-{source}")
    for incident in INCIDENTS
    for source in incident.happens.sources
    if source in PACK_OF and incident.alert != "NomadTaskTelemetryMissing"  # Datadog cannot express it
]


def config_for(source, by_env=False):
    chosen = {"source": source} if source != DOGSTATSD else {}
    return configured(**{PACK_OF[source].name: {"datadog": {"group_by_env": by_env, **chosen}}})


@cache
def monitors_of(source, by_env=False):
    return monitors(PACK_OF[source].name, config_for(source, by_env))


@pytest.mark.parametrize("source", PACK_OF)
def test_every_monitor_has_an_incident(source):
    # Those of batch runs have theirs in tests/datadog/test_nomad.py.
    names = {name for name in monitors_of(source) if not name.endswith("-batch-runs")}
    assert {case.values[0].monitor for case in CASES if case.values[1] == source} == names


def watch(account, incident, source, by_env, until):
    """{minute: [(monitor, tags, state)]} of what the alert's monitors tell people."""
    minutes = sorted({1, incident.quiet_at, *incident.pages[::3], incident.minutes, until})
    told = {minute: [] for minute in minutes if minute <= until}
    for name, monitor in monitors_of(source, by_env).items():
        states = []
        for minute in told if name.partition("-")[0] == incident.alert else ():
            states = account.status(monitor, START + minute * 60, states)
            for tags in notifications(monitor, states):
                [state, *_] = (state for own, state in states if tags.items() <= own.items() and state != "OK")
                told[minute].append((name, tags, state))
    return told


def assert_pages_once(told, incident, source, **agent_tags):
    tags_by_dimension = DatadogQueries(PACK_OF[source], config_for(source)).source.tags

    def is_there(tags):
        for dim, value in incident.place.items():
            tag = tags_by_dimension[dim]
            wanted = tag.matches(value) if tag.matches else {tag.keys[0]: value.replace("(default)", "_default")}
            if not any(tags.get(key, "") == own for key, own in wanted.items()):
                return False
        return True

    state = "No Data" if incident.alert.endswith("TelemetryMissing") else incident.on_datadog
    for minute, pages in told.items():
        assert all(agent_tags.items() <= tags.items() for _, tags, _ in pages), (minute, pages)
        there = [(name, now) for name, tags, now in pages if is_there(tags)]
        if minute == incident.quiet_at or minute in incident.pages:
            assert there == ([(incident.monitor, state)] if minute in incident.pages else []), (minute, pages)


@pytest.mark.parametrize("agent_tags", [{}, {"env": "prod"}], ids=["no env", "env"])
@pytest.mark.parametrize(("incident", "source"), CASES)
@pytest.mark.matrix_except("*-no env", "NomadCpu*", "YarnQueueStarved-*")
def test_the_default_monitor_pages_once_and_not_for_the_near_miss(incident, source, agent_tags):
    incident = replace(incident, monitor=incident.monitor + "-by-env" * bool(agent_tags))

    def account_of(telemetry, minutes):
        account = Account()
        # A monitor's bucket size is not documented, so the two runs take different ones.
        account.monitor_bucket = 60 if agent_tags else 0
        if not grouping(monitors_of(source, None)[incident.monitor]):
            # Only a new group is made to wait. A monitor without any needs earlier, calm points in its window.
            incident.near_miss.send(account, 2, START - 135, **agent_tags)
        return telemetry.send(account, minutes, **agent_tags)

    minutes = 20 if source == DOGSTATSD else incident.minutes
    account, near_miss = account_of(incident.happens, incident.minutes), account_of(incident.near_miss, minutes)
    assert_pages_once(watch(account, incident, source, None, incident.minutes), incident, source, **agent_tags)
    assert not any(watch(near_miss, incident, source, None, minutes).values())


@pytest.mark.parametrize(("incident", "source"), CASES)
@pytest.mark.matrix_except("*-dogstatsd*", "YarnQueueStarved-*", "YarnTelemetry*")
def test_by_default_only_the_environment_with_the_incident_pages(incident, source):
    incident = replace(incident, monitor=f"{incident.monitor}-by-env")
    if incident.alert == "YarnQueueStarved" and source != REST:  # it cannot tell which environment has the room
        incident = replace(incident, on_datadog="Warn", near_miss=replace(incident.near_miss, made_up={}))
    account = incident.happens.send(Account(), incident.minutes, env="prod")
    incident.near_miss.send(account, incident.minutes, env="test")
    told = watch(account, incident, source, None, incident.minutes)
    assert_pages_once(told, incident, source, env="prod")

    tags = next(tags for name, tags, _ in told[incident.minutes] if name == incident.monitor)
    page = message(monitors_of(source, None)[incident.monitor], tags)
    assert "{" not in page
    assert all(f"{key} {value}" in page for key, value in tags.items())
    assert all("-namespace=shop" in command for command in re.findall(r"`nomad (?:alloc|job) .*?`", page))


# What each source lacks, and so what its messages must not send people to.
NOT_IN_DATADOG = ["prometheus", "recording rule", "scrape", "exporter", "keep-list", "grafana", "repaired"]
NOT_THERE = {
    DOGSTATSD: NOT_IN_DATADOG,
    OPENMETRICS: [*NOT_IN_DATADOG, "`yarn` check"],
    REST: [*(word for word in NOT_IN_DATADOG if word != "exporter"), "`yarn` check", "/prom", "yarn.guarantees"],
    STOCK_CHECK: [*NOT_IN_DATADOG, "/prom", "fair", "demanded", "partition's label", "nodes and containers"],
}


@pytest.mark.parametrize("source", PACK_OF)
def test_a_message_mentions_only_what_its_source_has(source):
    messages = {name: monitor["message"].lower() for name, monitor in monitors_of(source).items()}
    assert [(name, word) for name, text in messages.items() for word in NOT_THERE[source] if word in text] == []
