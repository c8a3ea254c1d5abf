import pytest
from pytest import approx

from tests.semantics.yarn.telemetry import jmx
from tests.support.datadog.yarn import START, capture, exported_to_datadog, openmetrics, stock
from tests.support.history import DAY, HOUR
from tests.support.packs import configured, recording_rules
from tests.support.queue_history import TIMES, always, queues_into_datadog, queues_into_prometheus
from tests.support.scrapes import yarn_scrape
from tests.support.yarn_exporter import page_from, values

CONFIG = """
scrape_interval: 5m
nomad: {enabled: false}
teams: {data: {match: {queue: root.prod}}}
yarn: {prometheus: {exporter: rest}, datadog: {source: rest}, prices: {memory_gib_hour: 2}}
"""


@pytest.fixture(params=["prometheus", "datadog"])
def store(request, prometheus, datadog):
    def stored(kept=always):
        if request.param == "prometheus":
            return queues_into_prometheus(prometheus, kept)
        datadog(account := queues_into_datadog(kept))
        return "--datadog", "--at", account.end, "--since", "2d"

    return stored


def test_shares_follow_demand_and_the_starved_queue_comes_first(store, answer):
    found = answer("advise", *store(), config=CONFIG)
    rows = {row["queue"]: row for row in found["yarn"]}
    # The idle queue gives the 10 that root.prod lacks. Below that, root.prod.ml uses over half of its share.
    assert {queue: row["share_percent"] for queue, row in rows.items()} == {
        "root.prod": 60,
        "root.adhoc": 20,
        "root.idle": 20,
        "root.prod.etl": None,
        "root.prod.ml": None,
    }
    etl = rows["root.prod.etl"]
    assert (etl["share_now_percent"], etl["memory_demand_p95_mib"], etl["vcores_guarantee"]) == (50, 45 * 1024, 6.25)
    assert list(rows)[:2] == ["root.prod", "root.prod.etl"]
    assert (etl["waited_below_guarantee_seconds"], rows["root.adhoc"]["waited_below_guarantee_seconds"]) == (
        12 * HOUR,
        0,
    )
    guaranteed = [100 * (of_etl + 15 + 20) / 80 for of_etl in (25, 30)]
    assert [row["demand_guaranteed_percent"] for row in found["yarn_backtest"]] == guaranteed


@pytest.mark.parametrize("store", ["datadog"], indirect=True)  # test_queue_advice.py has Prometheus
def test_a_queue_with_gaps_leaves_its_siblings_without_advice(store, answer):
    options = store(lambda labels: (labels["queue"] != "root.prod.ml") | (abs(TIMES - DAY) > 6 * HOUR))
    rows = {row["queue"]: row for row in answer("advise", *options, config=CONFIG)["yarn"]}
    assert {queue for queue, row in rows.items() if row["share_percent"] is None} == {"root.prod.etl", "root.prod.ml"}
    assert "root.prod.ml has data for only 74%" in rows["root.prod.etl"]["reason"]
    assert rows["root.prod.ml"]["memory_demand_median_mib"] == 15 * 1024


@pytest.mark.parametrize(
    ("by", "expected"),
    [
        ("queue", {"root.prod.etl": 1860, "root.adhoc": 960, "root.prod.ml": 720, "root.idle": 0}),
        ("team", {"data": 2580, "": 960}),
        ("user", {"alice": 2580, "bob": 960}),
        ("partition", {"": 3540}),
    ],
)
def test_no_parent_is_counted_twice(store, answer, by, expected):
    found = answer("usage", *store(), "--by", by, config=CONFIG)
    assert {row[by]: row["memory_gib_hours"] for row in found["yarn"]} == expected
    assert {row[by]: row["vcore_hours"] * 4 for row in found["yarn"]} == expected
    [whole] = found["yarn_capacity"]
    parts = [whole[f"memory_{part}_gib_hours"] for part in ("capacity", "listed", "unlisted", "unallocated")]
    assert parts == [4800, 3540, 0, 1260]
    assert whole["idle_cost"] + sum(row["cost"] for row in found["yarn"]) == 2 * 4800


def test_the_gauges_serve_from_before_the_recording_rules_were_loaded(prometheus, answer):
    scrapes, origin = [jmx("labels")] * 4, prometheus.reserve(HOUR)
    yarn = {"prometheus": {"exporter": "jmx"}}
    prometheus.replay(scrapes * 3, 30, end=origin + 360)
    prometheus.replay(scrapes, 30, recording_rules("yarn", configured(yarn=yarn)), end=origin + 480)
    options = "--prometheus", prometheus.url, "--at", origin + 480, "--since", "8m", "--by", "partition"
    rows = answer("usage", *options, config=f"recording_rules: true\nyarn: {yarn}")["yarn"]
    root = capture("labels").rest("scheduler")["scheduler"]["schedulerInfo"]
    usage = [queue["resources"]["resourceUsagesByPartition"] for queue in root["queues"]["queue"]]
    held = {}
    for one in (one for queue in usage for one in queue):
        held[one["partitionName"]] = held.get(one["partitionName"], 0) + one["used"]["vCores"] * 8 / 60
    assert len(held) > 1
    assert {row["partition"]: row["vcore_hours"] for row in rows} == approx(held)


def test_the_exporter_says_how_capacities_are_configured():
    """The last cluster's release does not say."""
    expected = {"ha": ["percentage"], "nested": ["weight"], "absolute": ["absolute"], "phantom-pending": []}
    for name, modes in expected.items():
        assert [*values(page_from(capture(name).files), "yarn_queue_capacity_mode", "capacity_mode")] == modes


@pytest.mark.parametrize(
    ("source", "name", "words"),
    [
        ("jmx", "fair", "Fair Scheduler's"),
        ("rest", "fair", "Fair Scheduler's"),
        ("openmetrics", "nested", "maximum is"),
    ],
)
def test_a_real_clusters_scheduler_and_maxima_are_read(prometheus, datadog, answer, source, name, words):
    if source == "jmx":
        options = "--prometheus", prometheus.url, "--at", prometheus.replay([jmx(name)] * 21, 30).end
        settings = "prometheus: {exporter: jmx}"
    else:
        is_rest = source == "rest"
        datadog(
            exported_to_datadog(page_from(capture(name).files), seconds=600)
            if is_rest
            else openmetrics(name, seconds=600)
        )
        options, settings = ("--datadog", "--at", START + 600), f"datadog: {{source: {source}}}"
    config = f"nomad: {{enabled: false}}\nyarn: {{{settings}, advice: {{min_history: 1m}}}}"
    rows = answer("advise", *options, "--since", "10m", config=config)["yarn"]
    assert rows and all(words in row["reason"] and "not known" not in row["reason"] for row in rows)


@pytest.mark.matrix
def test_a_resourcemanager_under_two_names_counts_once_and_two_clusters_are_refused(prometheus, answer, cli):
    def beside_a_copy_of(name):
        """The copy is scraped for the middle 20 minutes of 40."""
        first = jmx("nested")
        copy = [(labels | {"instance": f"copy-of-{labels['instance']}"}, value) for labels, value in jmx(name)]
        end = prometheus.replay([first] * 20 + [first + copy] * 40 + [first] * 21, 30).end
        return "usage", "--prometheus", prometheus.url, "--at", end, "--since", "40m"

    config = "nomad: {enabled: false}\nyarn: {prometheus: {exporter: jmx}}"
    found = answer(*beside_a_copy_of("nested"), config=config)
    assert sorted(row["vcore_hours"] for row in found["yarn"] if row["vcore_hours"]) == approx([4 / 3, 16 / 3, 32 / 3])
    assert found["yarn_capacity"][0]["coverage_percent"] == 100
    outcome = cli(*beside_a_copy_of("labels"))
    assert outcome.code == 2 and "yarn.prometheus.cluster_label" in outcome.err


def test_the_gauges_are_not_carried_through_prometheuss_own_downtime(prometheus, answer):
    origin = prometheus.reserve(HOUR)
    for end in 600, 1800:
        prometheus.replay([jmx("nested")] * 20, 30, end=origin + end)
    options = "--prometheus", prometheus.url, "--at", origin + 1800, "--since", "30m"
    found = answer("usage", *options, config="yarn: {prometheus: {exporter: jmx}}")
    assert (found["yarn_total"][0]["vcore_hours"], found["gaps"][0]["seconds"]) == (approx(26 / 3), 600)


def test_the_frozen_page_of_a_resourcemanager_that_stood_down_is_not_billed(prometheus, cli):
    heartbeats = {"__name__": "rpc_received_bytes", "servername": "ResourceTrackerService", "instance": "rm1"}
    page = [series for series in yarn_scrape("ha") if series[0]["__name__"].startswith(("queue_", "cluster_"))]
    end = prometheus.replay([[*page, (heartbeats, 7)]] * 40, 30).end
    outcome = cli("usage", "--prometheus", prometheus.url, "--at", end, "--since", "10m")
    assert (outcome.code, outcome.out) == (1, "")


def test_a_peak_between_two_evaluations_of_the_rules_is_seen(prometheus, answer):
    origin, calm = prometheus.reserve(HOUR), jmx("nested")
    busy = [(labels, 70 if labels["__name__"].endswith("PendingVCores") else value) for labels, value in calm]
    yarn = {"prometheus": {"exporter": "jmx"}}
    prometheus.replay([calm] * 2, 15, recording_rules("yarn", configured(yarn=yarn)), end=origin + 15)
    prometheus.replay([calm, busy, calm, calm], 15, end=origin + 75)
    options = "--prometheus", prometheus.url, "--at", origin + 80, "--since", "70s"
    rows = answer("advise", *options, config=f"scrape_interval: 2m\nrecording_rules: true\nyarn: {yarn}")["yarn"]
    assert max(row["vcores_demand_peak"] for row in rows) > 70


def test_the_stock_check_bills_each_container_once_and_to_the_team_of_its_queue(datadog, answer):
    """An Agent runs on each ResourceManager."""
    datadog(stock("nested", agents=("rm1", "rm2"), seconds=HOUR))
    config = "nomad: {enabled: false}\nteams: {data: {match: {queue: root.eng}}}"
    found = answer("usage", "--datadog", "--at", START + HOUR, "--since", "1h", "--by", "team,queue", config=config)
    queues = capture("nested").rest("scheduler")["scheduler"]["schedulerInfo"]["queues"]["queue"]
    held = {queue["queueName"]: queue["resourcesUsed"]["vCores"] for queue in queues}
    rows = {(row["team"], row["queue"]): row["vcore_hours"] for row in found["yarn"]}
    assert rows == {("data", "root.eng"): held["eng"], ("", "root.sci"): held["sci"]}
    assert any("stands for all below it" in note for note in found["notes"])
