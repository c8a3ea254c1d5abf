import numpy as np
import pytest
from pytest import approx

from tests.support.history import DAY, HOUR, MINUTE, Node, Run, into_prometheus
from tests.support.packs import promql

KEYS = "cpu_reserved_mhz_hours", "cpu_used_mhz_hours", "memory_reserved_gib_hours", "memory_used_gib_hours"


def run(job, **more):
    return Run(job, **{"memory": 512, "reserves": (1000, 1024)} | more)


def hours(row):
    return tuple(row[key] for key in KEYS)


def test_rows_add_up_to_capacity_and_costs_to_its_price(stored, answer):
    runs = [Node("node-a", reserves=(2500, 3072)), run("under"), run("over", cpu=1500)]
    config = "yarn: {enabled: false}\nnomad: {prices: {cpu_ghz_hour: 2, memory_gib_hour: 0.5}}"
    found = answer("usage", *stored(runs, 10 * HOUR), config=config)
    over, under = found["nomad"]
    assert (hours(over), hours(under)) == ((10_000, 15_000, 10, 5), (10_000, 1000, 10, 5))
    assert (over["cpu_unused_mhz_hours"], over["cpu_beyond_mhz_hours"], under["cpu_unused_mhz_hours"]) == (
        0,
        5000,
        9000,
    )
    assert (over["cost"], under["cost"]) == (15 * 2 + 5, 10 * 2 + 5)
    [whole] = found["nomad_capacity"]
    parts = [whole[f"cpu_{part}_mhz_hours"] for part in ("capacity", "reserved", "taskless", "unreserved")]
    assert parts == [100_000, 20_000, 5000, 75_000]
    assert whole["idle_cost"] + over["cost"] + under["cost"] == 100 * 2 + 100 * 0.5


def test_efficiency_is_a_ratio_of_sums_where_a_mean_of_the_ratio_misleads(prometheus, jobs):
    runs = [
        run("web", end=5 * HOUR, cpu=400, reserves=(100, 1024)),
        run("web", start=5 * HOUR, cpu=400, reserves=(900, 1024)),
    ]
    options = into_prometheus(prometheus, runs, 10 * HOUR)
    [(_, naive)] = prometheus.query(f"avg_over_time(({promql('nomad.cpu.of_reservation')})[10h:1m])", options[3])
    assert naive == approx(222, abs=1)
    assert jobs("usage", *options)["web"]["cpu_efficiency_percent"] == 80


def test_two_replicas_with_a_usual_label_are_billed_once_and_fill_each_others_gaps(prometheus, jobs):
    gaps = {"a": (2 * HOUR, 4 * HOUR), "b": (6 * HOUR, 8 * HOUR)}
    runs = [run("web", tags={"prometheus_replica": replica}, gaps=[gap]) for replica, gap in gaps.items()]
    assert hours(jobs("usage", *into_prometheus(prometheus, runs, 10 * HOUR))["web"]) == (10_000, 1000, 10, 5)


@pytest.mark.parametrize("config", ["", "nomad: {prometheus: {replica_label: replica}}"])
def test_replicas_that_scrape_at_different_moments_are_billed_once(prometheus, jobs, config):
    runs = [
        run(job, end=end, early=early, tags={"replica": replica, "host": job})
        for job, end in (("web", None), ("brief", HOUR // 4))
        for replica, early in (("a", 0), ("b", 7))
    ]
    found = jobs("usage", *into_prometheus(prometheus, runs, 2 * HOUR), config=config)
    assert {job: hours(row)[:2] for job, row in found.items()} == {"web": (2000, 200), "brief": (250, 25)}


def test_memory_that_includes_the_page_cache_is_no_use(prometheus, jobs):
    runs = [
        run("podman", more={"memory.usage": 512}),
        run("old-cgroup-v2", more={"memory.rss": None, "memory.usage": 512, "memory.cache": 0}),
        run("without-cache", more={"memory.usage": 600}),
    ]
    found = jobs("usage", *into_prometheus(prometheus, runs, 2 * HOUR))
    assert {job: hours(row)[2:] for job, row in found.items()} == {
        "podman": (2, None),
        "old-cgroup-v2": (2, None),
        "without-cache": (2, 1),
    }


def test_short_runs_count_for_as_long_as_they_lived(stored, jobs):
    """Prometheus has each for another minute, at its last and highest value."""
    runs = [
        run(f"batch/dispatch-{at}", start=at, end=at + 2 * MINUTE, every=30, tags={"parent_id": "batch"}, cpu=rising)
        for at in range(7 * MINUTE, 5 * HOUR, 13 * MINUTE)
        for rising in [lambda times, at=at: 10 * (times - at)]
    ]
    lived = len(runs) * 2 / 60
    assert hours(jobs("usage", *stored(runs, 6 * HOUR))["batch"]) == approx(
        (1000 * lived, 750 * lived, lived, lived / 2)
    )


def test_the_scrape_interval_is_measured_for_each_target_and_time(prometheus, jobs):
    runs = [
        run("fast", every=15),
        run("slow", every=300, tags={"host": "node-b"}),
        run("changed", every=15, gaps=[(6 * HOUR, DAY)], tags={"host": "node-c"}),
        run("changed", every=60, gaps=[(0, 6 * HOUR)], tags={"host": "node-c"}),
    ]
    found = jobs("usage", *into_prometheus(prometheus, runs, 12 * HOUR))
    assert {job: hours(row) for job, row in found.items()} == dict.fromkeys(found, approx((12_000, 1200, 12, 6)))


def test_a_gap_is_told_and_neither_filled_nor_read_as_idle(stored, answer):
    found = answer("usage", *stored([run("web", gaps=[(130 * MINUTE, 280 * MINUTE)])], 10 * HOUR))
    [row] = found["nomad"]
    assert (hours(row), row["coverage_percent"], row["cpu_efficiency_percent"]) == ((7500, 750, 7.5, 3.75), 75, 10)
    [gap] = found["gaps"]
    assert (gap["subject"], gap["start"][11:], gap["end"][11:], gap["seconds"]) == ("", "02:10:00Z", "04:40:00Z", 9000)
    assert any("75% of the period. Gaps are left out of the sums. The longest is 2.5" in n for n in found["notes"])


def test_a_reservation_without_a_reading_of_use_is_not_unused(prometheus, jobs):
    row = jobs("usage", *into_prometheus(prometheus, [run("web", memory=None)], 2 * HOUR))["web"]
    assert [row[f"memory_{part}_gib_hours"] for part in ("reserved", "used", "unused")] == [2, None, None]
    assert (row["coverage_percent"], row["memory_coverage_percent"]) == (100, 0)


@pytest.mark.parametrize("since", [7 * MINUTE + 30, 3 * HOUR + 17 * MINUTE])
def test_a_period_need_not_start_or_end_on_the_hour(stored, jobs, since):
    *source, end, _, _ = stored([run("web", every=30, cpu=lambda times: times)], 6 * HOUR)
    early = 23 * MINUTE + 30
    times = np.arange(6 * HOUR - early, 6 * HOUR - early - since, -30)
    row = jobs("usage", *source, end - early, "--since", f"{since}s")["web"]
    assert row["cpu_used_mhz_hours"] == approx(times.sum() * 30 / HOUR)


def test_teams_come_from_the_config_and_then_from_the_label(stored, answer):
    runs = [run("api", tags={"namespace": "pay-eu"}), run("db", tags={"namespace": "pay-us"})]
    runs += [run("web", tags={"team": "shop"}), run("stray")]
    config = "yarn: {enabled: false}\nteams: {payments: {match: {namespace: Pay-*, job: [api, db]}}}"
    rows = answer("usage", *stored(runs, HOUR), "--by", "team", config=config)["nomad"]
    assert {row["team"]: row["cpu_reserved_mhz_hours"] for row in rows} == {"payments": 2000, "shop": 1000, "": 1000}
    rows = answer(
        "usage",
        *stored(runs, HOUR),
        "--by",
        "team",
        config="yarn: {enabled: false}\nteams: {all: {match: {team: '*'}}}",
    )["nomad"]
    assert [(row["team"], row["cpu_reserved_mhz_hours"]) for row in rows] == [("all", 4000)]


def test_other_names_several_clusters_and_both_replicas(prometheus, answer):
    runs = [
        run("web", tags={"dc": cluster, "replica": replica, "host": f"{cluster}-1"})
        for cluster in ("east", "west")
        for replica in "ab"
    ]
    config = "recording_rules: true\nnomad: {prometheus: {cluster_label: dc, replica_label: replica}}"
    rows = answer("usage", *into_prometheus(prometheus, runs, 2 * HOUR), "--by", "cluster", config=config)["nomad"]
    assert {row["cluster"]: hours(row) for row in rows} == dict.fromkeys(("east", "west"), (2000, 200, 2, 1))
