"""What the commands print for people. These snapshots only catch changes, and `make golden` refreshes them."""

import os
import re
from operator import itemgetter
from pathlib import Path

import pytest

from tests.support.datadog import Account
from tests.support.fake_datadog import FakeDatadog
from tests.support.history import DAY, HOUR, Node, Run, daily, into_prometheus
from tests.support.processes import FIXTURES
from tests.support.queue_history import queues_into_prometheus
from tests.support.scrapes import nomad_scrape, yarn_scrape

SNAPSHOTS = Path(__file__).with_name("text")
PRICED = """
scrape_interval: 5m
teams: {shop: {match: {namespace: default}}, data: {match: {queue: root.prod}}}
nomad: {prices: {cpu_ghz_hour: 0.01, memory_gib_hour: 0.005}}
yarn: {prometheus: {exporter: rest}, prices: {memory_gib_hour: 2}}
"""
TASKS = [
    Run("web", every=300, cpu=daily(200, 450, 12 * HOUR, 2 * HOUR), memory=300),
    Run("hungry", every=300, cpu=1500, memory=980, tags={"namespace": "batch"}),
    Run("new", every=300, start=2 * DAY - 3 * HOUR),
    Node("node-a", every=300, reserves=(3000, 3000)),
]


def assert_as_before(name, outcome):
    text = re.sub(r"\d{4}-\d\d-\d\dT[\d:]+Z", "TIME", f"{outcome.err}{outcome.out}exit {outcome.code}\n")
    snapshot = SNAPSHOTS / f"{name}.txt"
    if os.environ.get("ALLOCGAUGE_REFRESH_SNAPSHOTS"):
        snapshot.write_text(text, encoding="utf-8")
    assert text == snapshot.read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def live(prometheus):
    replay = prometheus.replay([nomad_scrape("steady") + yarn_scrape("ha")] * 3)
    return "--prometheus", prometheus.url, "--at", replay.end


@pytest.mark.parametrize(
    "command",
    [["doctor"], ["report"], ["query", "nomad.cpu.of_reservation", "--by", "namespace,job"]],
    ids=itemgetter(0),
)
def test_on_prometheus(cli, live, command):
    assert_as_before(command[0], cli(*command, *live))


@pytest.mark.parametrize("command", ["doctor", "report"])
def test_on_datadog(cli, monkeypatch, command):
    account = Account().dogstatsd((FIXTURES / "nomad/burner/dogstatsd.txt").read_text(), env="prod")

    with FakeDatadog() as server:
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        server.serve_metrics(account)
        config = "yarn: {enabled: false}\nbackends: {prometheus: false}"
        assert_as_before(f"{command}-datadog", cli(command, "--datadog", "--at", account.end, config=config))


@pytest.mark.parametrize("command", ["advise", "usage"])
def test_history(cli, prometheus, command):
    assert_as_before(f"{command}-nomad", cli(command, *into_prometheus(prometheus, TASKS, 2 * DAY), config=PRICED))
    assert_as_before(f"{command}-yarn", cli(command, *queues_into_prometheus(prometheus), config=PRICED))
