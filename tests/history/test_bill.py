"""Money. Each node has 10 GHz and 10 GiB, and each history is ten hours long."""

import csv
import io
import re

import pytest
from pytest import approx

from tests.support.history import DAY, HOUR, Node, Run, into_prometheus
from tests.support.queue_history import queues_into_prometheus

CONFIG = """
currency: EUR
yarn: {enabled: false}
teams:
  ml: {match: {pool: gpu}}
  shop: {match: {job: web}}
nomad:
  prices: {cpu_ghz_hour: 2, memory_gib_hour: 0.5, pools: {gpu: {cpu_ghz_hour: 10}}}
"""


def task(job, node, **more):
    return Run(job, **{"memory": 512, "reserves": (1000, 1024), "tags": {"host": node}} | more)


FLEET = [
    Node("plain", reserves=(2000, 2048), tags={"node_pool": "default"}),
    Node("fast", reserves=(2000, 2048), tags={"node_pool": "gpu"}),
    task("web", "plain", cpu=1500),  # 15 GHz-hours at 2, and 10 GiB-hours at 0.5
    task("stray", "plain"),  # 25
    task("train", "fast", tags={"host": "fast", "team": "label"}),  # 10 GHz-hours at 10, and 5 for memory
    task("web", "fast", tags={"host": "fast", "alloc_id": "on-gpu"}),  # 105, and a job's claim comes before a pool's
]


def by_team(found, key):
    return {row["team"]: row[key] for row in found["bill"]}


def test_pools_have_owners_and_prices(stored, answer):
    found = answer("usage", *stored(FLEET, 10 * HOUR), "--by", "pool", config=CONFIG)
    assert by_team(found, "total") == {"shop": 140, "ml": 105, "": 25}
    assert {row["pool"]: row["cost"] for row in found["nomad"]} == {"gpu": 210, "default": 60}
    [total], [whole] = found["bill_total"], found["nomad_capacity"]
    assert (total["total"], total["currency"], found["nomad_total"][0]["cost"]) == (270, "EUR", 270)
    assert total["total"] + whole["idle_cost"] == 100 * (2 + 0.5) + 100 * (10 + 0.5)


def test_idle_cost_is_shared_within_each_price_and_an_unused_pool_by_all(prometheus, answer):
    options = into_prometheus(prometheus, FLEET, 10 * HOUR)
    found = answer("usage", *options, "--share-idle", config=CONFIG)
    expected = {"shop": 250 * 35 / 60 + 1050 / 2, "ml": 1050 / 2, "": 250 * 25 / 60}
    assert by_team(found, "total") == approx(expected)
    assert sum(row["cost"] + row["idle_share"] for row in found["nomad"]) == approx(1300)
    found = answer("usage", *into_prometheus(prometheus, FLEET[:4], 10 * HOUR), "--share-idle", config=CONFIG)
    assert by_team(found, "total") == approx({"shop": 1300 * 35 / 60, "": 1300 * 25 / 60})


def test_a_node_that_changes_pool_takes_its_tasks_along(prometheus, answer):
    moved = 3 * HOUR + 1800
    runs = [
        Node("n", gaps=[(moved, DAY)], tags={"node_pool": "default", "node_id": "1"}),
        Node("n", gaps=[(0, moved)], tags={"node_pool": "gpu", "node_id": "1"}),
        task("db", "n"),
    ]
    found = answer("usage", *into_prometheus(prometheus, runs, 10 * HOUR), "--by", "pool", config=CONFIG)
    assert {row["pool"]: row["cpu_reserved_mhz_hours"] for row in found["nomad"]} == {"default": 3500, "gpu": 6500}


def test_a_task_stays_in_its_pool_while_its_nodes_own_metrics_are_missing(prometheus, answer):
    runs = [Node("n", gaps=[(0, 8 * HOUR)], tags={"node_pool": "gpu"}), task("db", "n")]
    assert by_team(answer("usage", *into_prometheus(prometheus, runs, 10 * HOUR), config=CONFIG), "total") == {
        "ml": 105
    }


def test_use_beyond_the_capacity_earns_no_refund(prometheus, answer):
    options = into_prometheus(prometheus, [Node("n"), task("web", "n", cpu=20_000)], 10 * HOUR)
    assert by_team(answer("usage", *options, "--share-idle", config=CONFIG), "idle_share") == {"shop": 0}


def test_a_pool_is_not_guessed_where_nodes_share_a_name(prometheus, answer):
    runs = [*(Node("n", tags={"node_pool": pool, "node_id": pool}) for pool in ("default", "gpu")), task("db", "n")]
    found = answer("usage", *into_prometheus(prometheus, runs, 10 * HOUR), "--by", "pool", config=CONFIG)
    assert [row["pool"] for row in found["nomad"]] == [""]
    assert any("The pool is not known for 10 hours" in note for note in found["notes"])


def test_a_price_for_a_pool_that_is_not_there_is_pointed_out(prometheus, answer):
    found = answer("usage", *into_prometheus(prometheus, FLEET, HOUR), config=CONFIG.replace("{gpu:", "{gpus:"))
    assert any("No pool in the period is called gpus" in note for note in found["notes"])


def test_every_line_multiplies_out_and_adds_up(prometheus, cli):
    runs = [*FLEET, task("odd", "plain", cpu=1234.5, reserves=(333, 777))]
    text = cli("usage", *into_prometheus(prometheus, runs, 10 * HOUR), config=CONFIG).out
    table = text.partition("Nomad, by")[2].partition("Nomad has data")[0].replace(",", "")
    lines = [[float(cell) for cell in line.split()[-3:]] for line in table.splitlines() if "-hours" in line]
    assert len(lines) == 14 and "cost EUR" in table
    assert [cost for *_, cost in lines] == [approx(charged * price, abs=0.006) for charged, price, _ in lines]
    *totals, whole = map(float, re.findall(r"total +([\d.]+)", table))
    assert sum(totals) == approx(whole, abs=0.02) and whole == approx(270 + 24.69 + 3.79, abs=0.01)


def test_the_change_is_given_only_against_a_period_with_as_much_data(stored, answer):
    runs = [*FLEET[:3], task("train", "fast", end=10 * HOUR), task("new", "plain", start=10 * HOUR)]
    *source, _ = stored(runs, 20 * HOUR)
    found = answer("usage", *source, "10h", config=CONFIG)
    assert by_team(found, "change") == {"shop": 0, "": 25, "ml": -105}
    assert by_team(found, "change_percent") == {"shop": 0, "": None, "ml": -100}
    assert (found["bill_total"][0]["previous_total"], found["bill_total"][0]["change"]) == (140, -80)
    for options in ["10h", "--no-compare"], ["12h"]:
        found = answer("usage", *source, *options, config=CONFIG)
        assert set(by_team(found, "change").values()) == {None}
    assert "is not compared. Nomad has data for 66.7% of" in " ".join(found["notes"])


@pytest.mark.parametrize("command", ["usage", "advise"])
def test_a_teams_page_shows_nothing_of_the_others(prometheus, cli, tmp_path, command):
    options = into_prometheus(prometheus, [*FLEET, task("stray", "plain", gaps=[(HOUR, 2 * HOUR)], start=1)], 10 * HOUR)
    outcome = cli(command, *options, "--team", "ml", "--html", "page.html", "--format", "csv", config=CONFIG)
    rows, page = [*csv.DictReader(io.StringIO(outcome.out))], (tmp_path / "page.html").read_text()
    assert [row["job"] for row in rows if row["table"] == "nomad"] == ["train"]
    assert "for ml</h1>" in page and not re.search("web|stray|shop|capacity", page + outcome.out)
    outcome = cli(command, *options, "--team", "shpo")
    assert (outcome.code, outcome.out) == (2, "") and "did you mean 'shop'" in outcome.err


def test_a_team_pays_the_same_share_of_idle_on_its_own_page(prometheus, answer):
    found = answer(
        "usage", *into_prometheus(prometheus, FLEET, 10 * HOUR), "--team", "ml", "--share-idle", config=CONFIG
    )
    assert by_team(found, "total") == {"ml": 525}


def test_a_team_with_queues_and_a_partition_with_a_price(prometheus, answer):
    config = """
    nomad: {enabled: false}
    teams: {data: {match: {queue: root.prod}}}
    yarn: {prometheus: {exporter: rest}, prices: {memory_gib_hour: 2, partitions: {gpu: {vcore_hour: 8}}}}
    """
    options = queues_into_prometheus(prometheus, partition="gpu")
    assert by_team(answer("usage", *options, config=config), "total") == {
        "data": 2 * 2580 + 8 * 645,
        "": 2 * 960 + 8 * 240,
    }
    advised = answer("advise", *options, "--team", "data", config=config)["yarn"]
    assert {row["queue"] for row in advised} == {"root.prod", "root.prod.etl", "root.prod.ml"}
