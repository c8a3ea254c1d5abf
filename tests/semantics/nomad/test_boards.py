"""The Fleet board's teams and tasks, and the hosts on the Nodes board."""

import pytest

from allocgauge.documents import Kind
from tests.support import grafana
from tests.support.boards import Opened
from tests.support.nomad import labelled, node, queued, task, twice
from tests.support.packs import configured, documents, recording_rules

JOBS = [
    *task("ledger", "a", reserved=1, restart=1, labels={"namespace": "search"}),
    *task("api", "b", reserved=20, labels={"namespace": "pay-eu"}),
    *task("index", "c", reserved=300, labels={"namespace": "search", "team": "core"}),
    *task("cron", "d", reserved=500, labels={"team": "core"}),
    *task("stray", "e", reserved=700),
    *queued(2, "cron"),
    *queued(3, "never-placed", namespace="pay-eu"),
]
TEAMS = {"search": {"match": {"namespace": "search"}}, "payments": {"match": {"namespace": "pay-*", "job": "ledger"}}}
TWO_SOURCES = {"sources": [{"selector": 'job="nomad"'}, {"selector": 'job="other"'}]}


def opener(prometheus, key, scrapes, names=None, **settings):
    off = {"yarn": {"enabled": False}, "backends": {"datadog": False}}
    config = configured(nomad={"prometheus": names or {}}, **off, **settings)
    replay = prometheus.replay(scrapes, 30, recording_rules("nomad", config) if config.recording_rules else ())
    board = documents(Kind.GRAFANA_DASHBOARD, config)[f"allocgauge-nomad-{key}"].body
    return lambda **chosen: Opened(board, prometheus, replay.end, chosen=chosen)


def of_team(fleet):
    """The MHz that each job reserves, and the allocations not placed, in the table and in all."""
    reserved = fleet.column("Most CPU, of reservation", 1, "exported_job")
    [chart] = fleet.series(fleet.panel("CPU", "timeseries")["targets"][1])
    assert chart[1] == sum(reserved.values())
    return reserved, fleet.column("Jobs in trouble", 3, "exported_job"), fleet.stat("Not placed")


EVERYTHING = {"ledger": 1, "api": 20, "index": 300, "cron": 500, "stray": 700}, {"cron": 2, "never-placed": 3}, [5]


def test_teams_from_labels_narrow_job_summaries_too(prometheus):
    fleet = opener(prometheus, "fleet", [twice(JOBS)] * 3)
    assert fleet().options("team") == ["core"]
    assert of_team(fleet()) == EVERYTHING
    assert of_team(fleet(team="core")) == ({"index": 300, "cron": 500}, {"cron": 2}, [2])


def test_with_no_team_at_all_the_board_shows_everything(prometheus):
    fleet = opener(prometheus, "fleet", [labelled(JOBS, team="")] * 3)()
    assert (fleet.options("team"), of_team(fleet)) == ([], EVERYTHING)


@pytest.mark.parametrize(
    "settings", [{}, {"recording_rules": True}, {"names": TWO_SOURCES}], ids=["inline", "recorded", "two sources"]
)
@pytest.mark.matrix_except("inline")
def test_a_team_of_the_config_owns_what_it_would_get_the_alerts_of(prometheus, settings):
    fleet = opener(prometheus, "fleet", [JOBS] * 3, teams=TEAMS, **settings)
    assert fleet().options("team") == ["(no team)", "core", "payments", "search"]
    assert of_team(fleet()) == EVERYTHING
    assert of_team(fleet(team="payments")) == ({"ledger": 1, "api": 20}, {"never-placed": 3}, [3])
    assert of_team(fleet(team="core")) == ({"cron": 500}, {"cron": 2}, [2])
    assert of_team(fleet(team="(no team)"))[:2] == ({"stray": 700}, {})
    assert [fleet(team=team).stat("Restarts") for team in ("payments", "search")] == [[1], [0]]
    payments = fleet(team="payments")
    for panel, target in grafana.panel_queries(payments.board):
        jobs = {labels.get("exported_job") for labels, _ in payments.series(target)}
        assert jobs <= {"ledger", "api", "never-placed", None}, panel["title"]


@pytest.mark.matrix
def test_however_many_teams_there_are_no_query_is_too_long_for_victoria_metrics():
    for count in (18, 30):
        teams = {f"team-{n}": {"match": {"namespace": f"space-{n}"}} for n in range(count)}
        config = configured(teams=teams, yarn={"enabled": False}, backends={"datadog": False})
        boards = [document.body for document in documents(Kind.GRAFANA_DASHBOARD, config).values()]
        assert max(len(target["expr"]) for board in boards for _, target in grafana.panel_queries(board)) < 16 * 1024
        assert ("space-0" in boards[0]["templating"]["list"][-1]["query"]) == (count == 18)


def test_a_starved_sidecar_tops_a_table_of_the_first_screen(prometheus):
    web = task(used=100, reserved=4000) + task(name="proxy", used=400, reserved=50)
    fleet = opener(prometheus, "fleet", [web + task("busy", "b", used=450)], top=1)()
    title = "Tasks with the most CPU, of reservation"
    assert fleet.column("Most CPU, of reservation", 0, "exported_job") == {"busy": 90}
    assert fleet.column(title, 0, "exported_job", "task") == {("web", "proxy"): 800}
    assert fleet.panel(title) in fleet.first_screen()


def test_a_node_has_its_present_host_beside_it_or_none(prometheus):
    before = node("a:4646", uptime=9000, host="replaced")
    now = node("a:4646", cpu=3000, uptime=5, host="alpha") + node("b:4646")
    without_uptime = [series for series in node("c:4646") if series[0]["__name__"] != "nomad_client_uptime"]
    nodes = opener(prometheus, "nodes", [before, twice(now + without_uptime)])()
    assert nodes.column("Most room", 0, "instance") == {"a:4646": 7000, "b:4646": 9000, "c:4646": 9000}
    assert nodes.column("Most room", -1, "instance", "host").keys() == {("a:4646", "alpha"), ("b:4646", "")}
    for table in (panel for panel in grafana.panels(nodes.board) if panel["type"] == "table"):
        order = table["transformations"][1]["options"]["indexByName"]
        assert order.get("host") == (order["instance"] + 1 if "instance" in order else None), table["title"]


def test_a_host_that_is_the_node_label_has_one_column(prometheus):
    nodes = opener(prometheus, "nodes", [node(host="alpha")], {"node_label": "host"})()
    assert nodes.column("Most room", 0, "host") == {"alpha": 9000}
    matched = [override["matcher"]["options"] for override in nodes.panel("Most room")["fieldConfig"]["overrides"]]
    assert matched.count("host") == 1


def test_recording_rules_open_the_costly_rows():
    def collapsed(recorded):
        config = configured(recording_rules=recorded, yarn={"enabled": False}, backends={"datadog": False})
        panels = documents(Kind.GRAFANA_DASHBOARD, config)["allocgauge-nomad-job"].body["panels"]
        return {panel["title"] for panel in panels if panel.get("collapsed")}

    assert collapsed(False) - collapsed(True) == {"Use over time", "Each task over time"}
