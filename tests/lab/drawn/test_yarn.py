"""YARN's boards, against the ResourceManager's REST API at the same moment."""

import json
from copy import deepcopy

import pytest
from pytest import approx

from benchmarks import fleet, yarn_fleet
from tests.support import yarn_recordings
from tests.support.packs import ONE_CLUSTER
from tests.support.processes import FIXTURES
from tests.support.scrapes import yarn_scrape
from tests.support.yarn_limits import limits_met
from tests.support.yarn_rest import Figure, truth

COLUMNS = {
    "Memory used": "memory.used",
    "Memory, of guarantee": "memory.of_guarantee",
    "Vcores, of guarantee": "vcores.of_guarantee",
}
CHARTS = {
    f"{resource}, of {limit}": f"{resource.lower()}.of_{limit}"
    for resource in ("Vcores", "Memory")
    for limit in ("guarantee", "maximum")
}


def rest(capture, name):
    return json.loads((FIXTURES / "yarn" / capture / "rest" / f"{name}.json").read_text())


def queue_rows(board, title):
    rows = board.rows(title, "Queue", "Partition").items()
    return {(queue, partition.replace("(default)", "")): row for (queue, partition), row in rows}


@pytest.mark.parametrize(("exporter", "recorded"), [("builtin", False), ("jmx", True), ("rest", False)])
@pytest.mark.parametrize("name", ["random-04", "random-07", "random-13"])
def test_the_figures_of_queues_and_of_the_cluster(replayed, name, exporter, recorded):
    moment = next(moment for moment in yarn_recordings.load(name) if moment.name == "heavy")
    settings = {"yarn": {"prometheus": {"exporter": exporter}}, "teams": {"all": {"match": {"queue": "root"}}}}
    board = replayed("yarn", moment.scrapes(exporter, 4), top=100, recording_rules=recorded, **settings)
    queues, cluster = board("queue"), board("cluster")
    paths = {figure.queue for figure in moment.truth} - {""}
    leaves = {path for path in paths if not any(other.startswith(f"{path}.") for other in paths)}
    leaf_rows, parent_rows = queue_rows(queues, "Largest queues"), queue_rows(queues, "Largest parent queues")
    assert {queue for queue, _ in leaf_rows} == leaves
    assert {queue for queue, _ in parent_rows} == paths - leaves
    checked = 0
    for place, row in (leaf_rows | parent_rows).items():
        for column, signal in COLUMNS.items():
            if (value := row[column]["value"]) is not None:
                assert moment.truth[Figure(f"yarn.queue.{signal}", *place)].admits(value), (place, column)
                checked += 1
    assert checked > 2 * len(paths)
    for title, signal in CHARTS.items():
        assert queues.lines(title)
        for legend, line in queues.lines(title).items():
            place = legend.replace(" (default)", "").split()
            assert moment.truth[Figure(f"yarn.queue.{signal}", *place)].admits(line["last"]["value"]), legend
    for title, column, signal in (
        ("Dominant resource", "Of guarantee", "dominant.of_guarantee"),
        ("Nearest to their ApplicationMaster limit", "Of limit", "am.of_limit"),
    ):
        largest = {}
        for (queue, partition, _), value in queues.column(title, column, "Queue", "Partition", "Resource").items():
            place = queue, partition.replace("(default)", "")
            largest[place] = max(value, largest.get(place, 0))
        assert bool(largest) == any(figure.signal.endswith(signal) for figure in moment.truth)
        assert all(
            moment.truth[Figure(f"yarn.queue.{signal}", *place)].admits(value) for place, value in largest.items()
        )
    for resource in "Vcores", "Memory":
        allocated, demanded = (
            moment.truth[Figure(f"yarn.cluster.{resource.lower()}.{measure}")] for measure in ("allocated", "demanded")
        )
        lines = cluster.lines(f"{resource} allocated")
        assert allocated.admits(cluster.stat(f"{resource} allocated")["value"])
        assert allocated.admits(lines["Allocated"]["last"]["value"])
        assert not demanded or demanded.admits(lines["With pending"]["last"]["value"])
    # A parent and its children would count the same memory twice.
    held = sum(
        amount.value for figure, amount in moment.truth.items() if figure[:2] == ("yarn.queue.memory.used", "root")
    )
    assert cluster.column("Use by team", "Memory used", "Team", of="text") == {"all": f"{held / 1024:.1f} GiB"}


def test_a_figure_of_the_default_partition_stays_out_of_the_others(replayed):
    def without_row_label(board):
        board = deepcopy(board)
        table = next(panel for panel in board["panels"] if panel["title"].startswith("Largest queues"))
        for target in table["targets"]:
            target["expr"] = f'label_replace({target["expr"]}, "row", "", "", "")'
        return board

    board = replayed("yarn", [yarn_scrape("labels")] * 4)

    def labelled(seen):
        cells = seen.column("Largest queues", "YARN's own figure", "Queue", "Partition")
        assert cells["root.b", "(default)"] == 200
        return {place for place in cells if place[1] != "(default)"}

    assert labelled(board("queue")) == set()
    assert labelled(board("queue", without_row_label))
    right = truth(rest("labels", "scheduler"), rest("labels", "nodes"), True)
    for place, row in queue_rows(board("queue"), "Largest queues").items():
        assert right[Figure("yarn.queue.memory.used", *place)].admits(row["Memory used"]["value"])


@pytest.mark.parametrize("is_declared", [True, False])
def test_among_150_queues_the_largest_are_leaves(replayed, is_declared):
    series = list(yarn_fleet.generate(150, nodemanagers=False))
    scrapes = [fleet.scrape_of(series, scrape) for scrape in range(4)]
    declared = {"kind": yarn_fleet.kind(), **ONE_CLUSTER} if is_declared else {}
    rows = replayed("yarn", scrapes, yarn={"prometheus": declared})("queue").rows(
        "Largest queues", "Queue", "Partition"
    )
    assert len(rows) == 20 if is_declared else len(rows) > 100
    assert all(".queue" in queue for queue, _ in rows)


def test_why_work_waits_in_words_and_the_starved_first(replayed):
    [moment] = yarn_recordings.load("3.4.2-capacity", yarn_recordings.WAITING)
    cluster = replayed("yarn", moment.scrapes("rest", 4), yarn={"prometheus": {"exporter": "rest"}})("cluster")
    limits = cluster.column("Why work waits", "Limit", "Queue", of="text")
    assert limits.keys() == limits_met("3.4.2-capacity").keys()
    assert (limits["root.big"], limits["root.users"]) == ("Partition is full", "User limit")
    shares = {queue: moment.truth[Figure("yarn.queue.dominant.of_guarantee", queue)].value for queue in limits}
    shown = cluster.column("Queues with work waiting", "Of guarantee", "Queue")
    assert shown == approx(shares)
    assert list(shown.values()) == sorted(shown.values())
    colours = cluster.column("Queues with work waiting", "Of guarantee", "Queue", of="colour")
    assert {queue for queue, colour in colours.items() if colour == "red"} == {
        queue for queue in shares if shares[queue] < 50
    }
    assert colours["root.users"] == "blue"  # it borrows
    assert cluster.stat("Starved queues")["value"] == sum(share < 80 for share in shares.values())
    accepted = [app for app in moment.rest("apps")["apps"]["app"] if app["state"] == "ACCEPTED"]
    assert cluster.stat("Apps waiting")["value"] == len(accepted)


def test_a_fault_is_a_red_word_and_healthy_queues_are_not_listed(replayed):
    faulty = replayed("yarn", [yarn_scrape("negative-idle")] * 4)("trust")
    rows = faulty.rows("Queues with a negative total", "Queue", "Partition")
    assert {(row["Totals"]["text"], row["Totals"]["colour"]) for row in rows.values()} == {("Negative", "red")}
    assert (faulty.stat("Negative totals")["value"], faulty.stat("Negative totals")["colour"]) == (len(rows), "red")
    healthy = replayed("yarn", [yarn_scrape("nested")] * 4)("trust")
    assert healthy.panel("table", "Queues with a negative total")["empty"].startswith("None was reported.")
    assert (healthy.stat("Negative totals")["text"], healthy.stat("Negative totals")["colour"]) == ("0", "green")


def test_containers_keep_the_part_of_their_id_that_differs_and_the_idle_one_wastes_most(replayed):
    nodes = replayed("yarn", [yarn_scrape("containers")] * 6, yarn={"ui": "http://rm.example:8088"})("nodes")
    [app] = rest("containers", "apps")["apps"]["app"]
    busiest, wasteful = (
        nodes.rows(title, "Container")
        for title in ("Busiest containers, of their allocation", "Most wasteful containers")
    )
    assert list(busiest) == ["01_000001", "01_000002"] == list(wasteful)[::-1]
    # Both run a shell, of a few MiB.
    assert sum(row["Unused at peak"]["value"] for row in wasteful.values()) == approx(app["allocatedMB"], abs=10)
    assert busiest["01_000001"]["Application"]["links"][-1] == f"http://rm.example:8088/cluster/app/{app['id']}"
