"""`usage` and `advise` on queues that hold GPUs."""

import csv
from pathlib import Path

import pytest
from pytest import approx

from tests.probe.pipelines import dropping
from tests.support.history import HOUR, daily
from tests.support.queue_history import TIMES, queues_into_datadog, queues_into_prometheus
from tests.support.yarn_gpus import GPU, moments
from tests.support.yarn_recordings import kind_of

CONFIG = """
scrape_interval: 5m
nomad: {enabled: false}
yarn:
  prometheus: {exporter: rest}
  datadog: {source: rest}
  prices: {memory_gib_hour: 2, resource_hour: {yarn.io/gpu: 10, yarn.io/fpga: 1}}
"""
NIGHTLY = daily(0, 4, 0, 6 * HOUR)(TIMES)
# Guaranteed, used and pending, of 20. Over two days, root.prod.ml holds 4 x 12 GPU-hours, and root.adhoc 1 x 48.
GPUS = {
    "root": (20, NIGHTLY + 1, 0),
    "root.prod": (10, NIGHTLY, 0),
    "root.prod.etl": (5, 0, 0),
    "root.prod.ml": (5, NIGHTLY, 0),
    "root.adhoc": (4, 1, 0),
    "root.idle": (6, 0, 0),
}


@pytest.fixture(params=["prometheus", "datadog"])
def store(request, prometheus, datadog):
    def stored(gpus):
        if request.param == "prometheus":
            return queues_into_prometheus(prometheus, gpus=gpus)
        datadog(account := queues_into_datadog(gpus=gpus))
        return "--datadog", "--at", account.end, "--since", "2d"

    return stored


def test_gpu_hours_are_counted_and_priced(store, answer):
    options = *store(GPUS), "--no-compare"
    found = answer("usage", *options, config=CONFIG)
    rows = {row["queue"]: row for row in found["yarn"]}
    hours = {"root.prod.ml": 48, "root.adhoc": 48, "root.prod.etl": 0, "root.idle": 0}
    assert {queue: row[f"{GPU}_hours"] for queue, row in rows.items()} == hours
    ml = rows["root.prod.ml"]
    assert (ml[f"{GPU}_guaranteed_hours"], ml[f"{GPU}_of_guarantee_percent"]) == (5 * 48, 20)
    assert (ml[f"{GPU}_cost"], ml["cost"]) == (480, 480 + 2 * 15 * 48)
    [whole] = found["yarn_capacity"]
    parts = [whole[f"{GPU}_{part}_hours"] for part in ("capacity", "listed", "unlisted", "unallocated")]
    assert parts == [960, 96, 0, 864]
    assert whole["idle_cost"] + sum(row["cost"] for row in rows.values()) == 2 * 4800 + 10 * 960
    users = answer("usage", *options, "--by", "user", config=CONFIG)["yarn"]
    assert {row["user"]: row[f"{GPU}_hours"] for row in users} == {"alice": 48, "bob": 48}


@pytest.mark.matrix
def test_every_format_has_them_at_their_partitions_price_and_notes_a_price_that_is_not_used(prometheus, cli):
    options = *queues_into_prometheus(prometheus, partition="a100", gpus=GPUS), "--no-compare"
    config = CONFIG.replace("prices: {", "prices: {partitions: {a100: {resource_hour: {yarn.io/gpu: 30}}}, ")
    text = " ".join(cli("usage", *options, "--html", "bill.html", config=config).out.split())
    assert "yarn.io/gpu-hours on a100 48 240 20% 48 30 1,440.00" in text
    assert "Nothing is charged for yarn.io/fpga: " in text
    assert "yarn.io/gpu-hours on a100" in Path("bill.html").read_text()
    rows = csv.DictReader(cli("usage", *options, "--format", "csv", config=config).out.splitlines())
    assert {row["queue"]: float(row[f"{GPU}_cost"]) for row in rows if row["queue"]}["root.adhoc"] == 1440


@pytest.mark.matrix
def test_a_resource_that_no_node_has_changes_nothing(store, answer):
    with_none, without = (answer("usage", *store(gpus), config=CONFIG) for gpus in (dict.fromkeys(GPUS, (0, 0, 0)), {}))
    assert (with_none["yarn"], with_none["yarn_capacity"]) == (without["yarn"], without["yarn_capacity"])


def test_a_queue_keeps_the_share_that_its_gpus_need(store, answer):
    """Without GPUs, root.idle gives a third of its 30%. Holding 2.25 of 20, it must keep twice that share."""
    gpus = GPUS | {"root": (20, NIGHTLY + 3.25, 0), "root.idle": (6, 2.25, 0)}
    rows = {row["queue"]: row for row in answer("advise", *store(gpus), config=CONFIG)["yarn"]}
    assert (rows["root.idle"]["share_percent"], rows["root.prod"]["share_percent"]) == (22.5, 57.5)
    assert f"must keep 22.5%. That counts its demand for {GPU}." in rows["root.idle"]["reason"]


@pytest.fixture
def gauges(prometheus, answer):
    """Runs a command on 8 minutes of a real cluster, in which root.ml holds 3 of 8 GPUs and 3 of 32 vcores."""

    def run(command, cluster, resources, dropped="$^"):
        light, origin = moments(cluster)["light"], prometheus.reserve(HOUR)
        prometheus.replay([dropping(dropped, light.scrape("jmx"))] * 9, 60, end=origin + 480)
        settings = {"exporter": "jmx", "resources": resources, "kind": kind_of([light])}
        config = f"nomad: {{enabled: false}}\nyarn: {{advice: {{min_history: 5m}}, prometheus: {settings}}}"
        options = "--prometheus", prometheus.url, "--at", origin + 480, "--since", "8m"
        return {(row["queue"], row["partition"]): row for row in answer(command, *options, config=config)["yarn"]}

    return run


@pytest.mark.parametrize(("cluster", "partition"), [("labelled", "gpu"), ("fair", ""), ("absolute", "")])
@pytest.mark.matrix_except("labelled-gpu")
def test_the_gauges_give_gpu_hours(gauges, cluster, partition):
    assert gauges("usage", cluster, [GPU])["root.ml", partition][f"{GPU}_hours"] == approx(3 * 8 / 60)


@pytest.mark.parametrize(
    ("cluster", "partition", "resources", "dropped", "words"),
    [
        ("relative", "", [], ".*gpu", "must keep 50%"),
        ("labelled", "gpu", [], "$^", "root.ml has held GPUs"),
        ("labelled", "gpu", [GPU], "$^", "must keep 50%"),
    ],
)
@pytest.mark.matrix_except("relative-*")
def test_from_the_gauges_it_keeps_its_share_whether_or_not_gpus_are_listed(
    gauges, cluster, partition, resources, dropped, words
):
    """By its vcores alone it would keep 19%."""
    assert words in gauges("advise", cluster, resources, dropped)["root.ml", partition]["reason"]
