"""`usage` and `advise` through Thanos: its deduplication, its downsampling, and its query frontend."""

import json

import numpy as np
import pytest
import yaml
from pytest import approx

from allocgauge.backends.prometheus.api import PrometheusApi
from allocgauge.kit.history.archive import moment
from tests.history.test_simulated_fleet import BY, assert_billed, wrong_peaks
from tests.lab.thanos.servers import FIVE_MINUTES, HOURLY, ORIGIN, RAW, Bucket, frontend
from tests.support import queue_history
from tests.support.history import DAY, HOUR, Node, Run, daily, into_prometheus
from tests.support.simulation.fleet import Fleet
from tests.support.simulation.nomad import CPU
from tests.support.simulation.scraping import store

BOUNDARY, LENGTH = 2 * DAY, 4 * DAY  # each replica has a block before the boundary, and one after it
OUTAGE = 10 * HOUR, 16 * HOUR  # of both replicas
REPLICAS = {"a": (0, (55 * HOUR, 58 * HOUR)), "b": (7, (70 * HOUR + 100, 72 * HOUR + 900))}  # how early, and an outage
CONFIGS = {
    "nomad": "yarn: {enabled: false}",
    "yarn": "nomad: {enabled: false}\nyarn: {prometheus: {exporter: rest}}",
}
# Over two days. The task uses 100 MHz, and 900 for a minute of each day.
BILLS = {
    "nomad": ("job", "web", {"cpu_reserved_mhz_hours": 48_000, "cpu_used_mhz_hours": 4800 + 2 * 800 / 60}),
    "yarn": ("queue", "root.prod.etl", {"memory_gib_hours": 1860, "vcore_hours": 465}),
}


@pytest.fixture(scope="module")
def bucket(tmp_path_factory):
    bucket = Bucket(tmp_path_factory.mktemp("history"))
    for replica, (early, outage) in REPLICAS.items():
        scraped = {"every": 30, "early": early, "gaps": (OUTAGE, outage), "tags": {"replica": replica}}
        task = Run("web", cpu=daily(100, 900, 9 * HOUR + 120, 60), **scraped)
        into_prometheus(bucket, [task, Node("node-a", **scraped)], LENGTH)
        times = task.times(LENGTH)
        for name, labels, values in queue_history.gauges():
            labels |= {"__name__": name, "instance": "exporter", "replica": replica}
            readings = values[(times - 1) // queue_history.STEP % len(values)]
            bucket.write({tuple(sorted(labels.items())): np.column_stack([ORIGIN + times, readings])})
    bucket.upload(0, BOUNDARY)
    bucket.upload(BOUNDARY, LENGTH + 1)
    bucket.downsample()
    assert {resolution for resolution, _ in bucket.blocks().values()} == {RAW, FIVE_MINUTES, HOURLY}
    return bucket


@pytest.fixture(scope="module", params=["query", "frontend"])
def thanos(request, bucket, tmp_path_factory):
    """It has every block."""
    folder = tmp_path_factory.mktemp("thanos")
    with bucket.queried(folder) as query, frontend(folder, query) as in_front:
        yield in_front if request.param == "frontend" else query


@pytest.fixture
def ask(cli):
    def run(command, server, start, end, config, *more):
        period = "--at", ORIGIN + end, "--since", f"{end - start}s"
        return cli(command, "--prometheus", server.url, *period, "--format", "json", *more, config=config)

    return run


def answer(outcome):
    assert outcome.code == 0, outcome.err
    return json.loads(outcome.out)


def assert_two_days_are_billed(outcome, pack):
    found, (by, name, bill) = answer(outcome), BILLS[pack]
    [row] = (row for row in found[pack] if row[by] == name)
    assert {key: row[key] for key in bill} == approx(bill, rel=0.001)
    assert not found.get("gaps")


@pytest.mark.parametrize("pack", CONFIGS)
def test_two_replicas_are_billed_once_and_fill_each_others_outages(ask, thanos, pack):
    assert_two_days_are_billed(ask("usage", thanos, BOUNDARY, LENGTH, CONFIGS[pack]), pack)


def test_advice_has_the_peaks_that_downsampling_would_flatten(ask, thanos):
    [task] = answer(ask("advise", thanos, BOUNDARY, LENGTH, CONFIGS["nomad"]))["nomad"]
    assert task["cpu_peak_mhz"] == 900
    queues = {row["queue"]: row for row in answer(ask("advise", thanos, BOUNDARY, LENGTH, CONFIGS["yarn"]))["yarn"]}
    etl = queues["root.prod.etl"]
    assert (etl["memory_demand_peak_mib"], queues["root.prod"]["share_percent"]) == (45 * 1024, 60)


@pytest.mark.parametrize("pack", CONFIGS)
def test_an_outage_of_both_replicas_is_a_gap_and_not_downsampling(ask, thanos, pack):
    [gap] = answer(ask("usage", thanos, 0, BOUNDARY, CONFIGS[pack]))["gaps"]
    assert gap["seconds"] == approx(OUTAGE[1] - OUTAGE[0], abs=60)


# The frontend drops a resolution of 0s, so that every hour is read sample by sample. Its figures are tested above.
@pytest.mark.parametrize("thanos", ["query"], indirect=True)
def test_steps_of_an_hour_are_worked_out_from_raw_samples(thanos):
    api, counted = PrometheusApi(thanos.url), "count_over_time(nomad_client_allocated_cpu[1h])"
    found = api.points(counted, ORIGIN + 50 * HOUR, ORIGIN + 52 * HOUR, HOUR, {})
    assert min(float(count) for _, points in found for _, count in points) >= HOUR / 30


RETENTIONS = {  # until when there are no raw blocks, and the finest ones that are left there
    "older-5m": (BOUNDARY, FIVE_MINUTES),
    "older-1h": (BOUNDARY, HOURLY),
    "all-5m": (LENGTH + 1, FIVE_MINUTES),
}


@pytest.fixture(scope="module", params=RETENTIONS)
def expired(request, bucket, tmp_path_factory):
    until, finest = RETENTIONS[request.param]
    with bucket.queried(tmp_path_factory.mktemp("thanos"), lambda kind, end: kind >= finest or end > until) as query:
        yield query


@pytest.mark.parametrize("command", ["usage", "advise"])
@pytest.mark.parametrize("pack", CONFIGS)
def test_downsampled_hours_are_refused(ask, expired, pack, command):
    outcome = ask(command, expired, DAY, LENGTH, CONFIGS[pack])
    assert (outcome.code, outcome.out) == (3, "")
    assert "only downsampled data" in outcome.err


@pytest.mark.parametrize("expired", ["older-5m", "older-1h"], indirect=True)
@pytest.mark.parametrize("pack", CONFIGS)
class TestRawBlocksAfterDownsampledOnes:
    def test_their_time_is_billed(self, ask, expired, pack):
        assert_two_days_are_billed(ask("usage", expired, BOUNDARY, LENGTH, CONFIGS[pack]), pack)

    def test_the_refusal_says_when_they_start(self, ask, expired, pack):
        assert moment(ORIGIN + BOUNDARY) in ask("usage", expired, DAY, LENGTH, CONFIGS[pack]).err


@pytest.fixture(scope="module", params=[0, 1], ids="seed{}".format)
def simulated(request, tmp_path_factory):
    fleet = Fleet(request.param)
    bucket = Bucket(tmp_path_factory.mktemp("history"), fleet.habits.replica_label)
    store(bucket, fleet.samples, ORIGIN)
    bucket.upload(0, fleet.length + HOUR)
    with bucket.queried(tmp_path_factory.mktemp("thanos")) as query:
        yield fleet, query


@pytest.mark.parametrize("pack", CONFIGS)
def test_a_simulated_fleet_with_replicas_is_billed_truly(ask, simulated, pack):
    (fleet, query), by = simulated, BY[pack]
    found = answer(ask("usage", query, *fleet.period, yaml.safe_dump(fleet.config(pack)), "--by", ",".join(by)))
    assert_billed(found[pack], by, fleet.task_hours(*by) if pack == "nomad" else fleet.queue_hours(*by))


def test_a_peak_is_the_highest_sample_of_either_replica(ask, simulated):
    fleet, query = simulated
    rows = answer(ask("advise", query, *fleet.period, yaml.safe_dump(fleet.config("nomad"))))["nomad"]
    found, (allowed, _) = {(row["job"], row["task"]): row["cpu_peak_mhz"] for row in rows}, fleet.task_peaks(CPU)
    assert not wrong_peaks(found, allowed, {*found, *allowed})
