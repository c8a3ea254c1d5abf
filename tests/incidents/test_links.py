"""The link on each Nomad incident's page opens on a screen that shows its cause."""

import re
from functools import cache
from urllib.parse import parse_qsl, quote, urlsplit

import pytest

from allocgauge.backends.prometheus.queries import PrometheusQueries
from allocgauge.documents import Kind
from allocgauge.model.boards import Stat
from allocgauge.packs.nomad.pack import NOMAD
from allocgauge.packs.nomad.signals import down, events
from tests.incidents.catalogue import INCIDENTS
from tests.incidents.telemetry import PROMETHEUS
from tests.support import grafana
from tests.support.alerts import rules_for
from tests.support.boards import Opened
from tests.support.nomad import node, task
from tests.support.packs import configured, documents

CONFIG = configured(yarn={"enabled": False}, backends={"datadog": False})
ALERTS = {alert.name: alert for alert in NOMAD.alerts}
# Where a board shows an alert's cause as another signal than the alert's own.
SHOWN_AS = {
    events.CRASH_LOOP.id: events.RESTARTS.id,
    down.GROUPS_DOWN.id: down.FAILED.id,
    down.LAST_RUN_FAILED.id: down.FAILED.id,
    down.GROUPS_LOST.id: down.LOST.id,
}
INTERVAL = 30


@pytest.fixture(scope="module")
def replayed(prometheus):
    @cache
    def replay(telemetry, minutes, records):
        rules = [rule for name in records for rule in rules_for(name, CONFIG) if "record" in rule]
        return prometheus.replay(telemetry.scrapes(INTERVAL, minutes), INTERVAL, rules)

    return replay


def follow_link(replay, name, at, place):
    """The labels of the page that is sent at that time, and the board that its link opens."""
    wanted = PrometheusQueries(NOMAD, CONFIG).dialect.labels(place)
    labels, url = next(
        (labels, rule["annotations"]["dashboard_url"])
        for rule in rules_for(name, CONFIG)
        if "alert" in rule
        for labels, _ in replay.query(rule["expr"], at)
        if all(labels.get(label) == place[dim] for dim, label in wanted.items())
    )
    link = urlsplit(
        re.sub(r'\{\{ or \$labels\.(\w+) "" \| urlquery \}\}', lambda var: quote(labels.get(var[1], "")), url)
    )
    given = dict(parse_qsl(link.query, keep_blank_values=True))
    board = documents(Kind.GRAFANA_DASHBOARD, CONFIG)[link.path.removeprefix("/d/")].body
    hours = int(re.fullmatch(r"now-(\d+)h", given.get("from", board["time"]["from"]))[1])
    chosen = {key.removeprefix("var-"): value for key, value in given.items() if key.startswith("var-")}
    return labels, Opened(board, replay.server, int(replay.start + at), hours * 3600, chosen)


def assert_shows_cause(replay, name, at, place):
    """A table or a chart of the first screen has the alert's figure for the page's subject. A stat names nothing."""
    alert, (page, opened) = ALERTS[name], follow_link(replay, name, at, place)
    for variable, value in opened.chosen.items():
        assert not value or value in opened.options(variable), f"the board does not offer this {variable}"
    declared = {panel.title: panel for panel in NOMAD.board(alert.board).panels if not isinstance(panel, Stat)}
    targets = [
        target
        for panel in opened.first_screen()
        if panel["type"] != "stat"
        for figure, target in zip(declared[grafana.plain_title(panel)].figures, panel["targets"], strict=False)
        if figure.signal.id == SHOWN_AS.get(alert.signal.id, alert.signal.id)
    ]
    assert targets, f"nothing on the first screen of {alert.board} shows {alert.signal.id}"
    assert any(
        value > 0 and all(page[label] == labels[label] for label in page.keys() & labels.keys())
        for target in targets
        for labels, value in opened.series(target)
    )


@pytest.mark.parametrize(
    "incident",
    # Where the config's `kind` is untrue, it is the boards that are wrong.
    [one for one in INCIDENTS if one.alert in ALERTS and PROMETHEUS in one.happens.sources and not one.kind],
    ids=lambda incident: incident.monitor,
)
def test_from_the_first_minute_of_a_page_to_the_last(replayed, incident):
    longest = max(one.minutes for one in INCIDENTS if one.happens == incident.happens)
    has_records = any("record" in rule for rule in rules_for(incident.alert, CONFIG))
    replay = replayed(incident.happens, longest, (incident.alert,) * has_records)
    for minute in (incident.pages[0], incident.minutes):
        assert_shows_cause(replay, incident.alert, minute * 60, incident.place)


@pytest.mark.parametrize("alert", ["NomadTaskRestarting", "NomadAllocationsFailing"])
def test_a_task_that_never_had_gauges_and_last_failed_over_an_hour_ago(prometheus, alert):
    counters = [
        (labels, value)
        for alloc in "abc"
        for labels, value in task(alloc=alloc, restart=2, failed=2)
        if labels["__name__"].endswith(("restart", "failed"))
    ]
    # The counters last for a minute, between two of the moments at which a variable looks.
    replay = prometheus.replay([node()] * 2 + [node() + counters] * 2 + [node()] * 132, INTERVAL)
    assert_shows_cause(replay, alert, 67 * 60, {"job": "web"})
