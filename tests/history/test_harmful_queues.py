"""YARN's advice on the simulated histories that invite harm."""

from collections import defaultdict

import numpy as np
from pytest import approx

from tests.support.datadog import Account
from tests.support.simulation.harmful_queues import APPLICATIONS, HISTORIES, WEEK, queue_series

CONFIG = "nomad: {enabled: false}\nyarn: {prometheus: {exporter: rest}, datadog: {source: rest}}\n"
STEP, ORIGIN = 300, 1_600_041_600
STARTS = np.arange(0, WEEK, STEP)


def advice(answer, *options):
    rows = defaultdict(dict)
    for row in answer("advise", *options, "--since", "7d", config=CONFIG)["yarn"]:
        rows[row["partition"]][row["queue"].removeprefix("root.")] = row
    return rows


def shares(rows):
    return {name: row["share_percent"] for name, row in rows.items()}


def assert_spark_stops_at_its_maximum(rows):
    assert shares(rows) == {"spark": 20, "nightly": 40, "web": 40}
    assert rows["spark"]["vcores_demand_peak"] == 300


def test_no_job_gets_less_and_a_family_changes_whole_or_not_at_all(prometheus, answer):
    origin = prometheus.reserve(WEEK)
    prometheus.write(
        {
            (("__name__", series.name), ("instance", "exporter"), *series.labels.items()): np.column_stack(
                [origin + STARTS + STEP, series.readings(STARTS)]
            )
            for partition in HISTORIES
            for series in queue_series(partition)
        }
    )
    rows = advice(answer, "--prometheus", prometheus.url, "--at", origin + WEEK)
    for partition, queues in HISTORIES.items():
        marked = {name: row["share_percent"] for name, row in rows[partition].items() if row["worth_a_change"]}
        assert not marked or (marked.keys() == queues.keys() and sum(marked.values()) == 100)
        for name, share in marked.items():
            queue = queues[name]
            assert (queue.gets(share)(STARTS) >= queue.gets(queue.capacity)(STARTS)).all()
    assert_spark_stops_at_its_maximum(rows["spark"])
    assert shares(rows["uneven"]) == {"small": 9, "large": 91}
    assert {*shares(rows["taken"]).values(), *shares(rows["turned"]).values()} == {None}
    assert "too little to spare" in rows["taken"]["busy"]["reason"]
    # The first days leave `late` 60 less the 22.5 that `idle` cannot give: 37.5 of the 60 that it then asks for.
    assert "new shares guaranteed 62.5% of the later demand, and today's 100%" in rows["turned"]["early"]["reason"]


def test_datadog_gives_the_same(datadog, answer):
    account = Account()
    for series in queue_series("spark"):
        points = zip((ORIGIN + STARTS).tolist(), series.readings(STARTS).tolist(), strict=True)
        account.store(f"allocgauge.{series.name}", [":".join(pair) for pair in series.labels.items()], STEP, points)
    datadog(account)
    assert_spark_stops_at_its_maximum(advice(answer, "--datadog", "--at", ORIGIN + WEEK)["spark"])


def test_an_application_is_ranked_by_gib_hours_and_its_ended_containers_do_not_count(prometheus, answer):
    """The short-lived containers of the first are the larger allocation, and the second wastes more in all."""
    scrapes = [[series for run in APPLICATIONS for series in run.scrape(at)] for at in range(1, 1500, 30)]
    end = prometheus.replay([[], *scrapes], 30).end
    config = "nomad: {enabled: false}"
    rows = answer("advise", "--prometheus", prometheus.url, "--at", end, "--since", "25m", config=config)
    keys = "application", "memory_allocated_mib", "memory_peak_percent", "memory_unused_gib_hours"
    assert [tuple(row[key] for key in keys) for row in rows["yarn_applications"]] == [
        ("application_1700000000000_0002", 4096, 12.5, approx(APPLICATIONS[1].unused_gib_hours, rel=0.01)),
        ("application_1700000000000_0001", 10_240, 25, approx(APPLICATIONS[0].unused_gib_hours, rel=0.01)),
    ]
