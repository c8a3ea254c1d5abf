"""Each kind of untidy history that has given a wrong bill. A task reserves 1,000 MHz and 1 GiB, and uses 100 MHz."""

import numpy as np
import pytest
from pytest import approx

from tests.support.history import DAY, HOUR, MINUTE, Node, Run, into_datadog, into_prometheus

NOMAD = "yarn: {enabled: false}\n"


def run(job="web", **more):
    return Run(job, **{"memory": 512, "reserves": (1000, 1024), "every": 30} | more)


def reserved(rows):
    return {name: row["cpu_reserved_mhz_hours"] for name, row in rows.items()}


def gaps(found):
    return [(gap["subject"], gap["start"][11:16], gap["end"][11:16]) for gap in found.get("gaps", [])]


def test_replicas_seven_seconds_apart_give_a_bill_and_advice(prometheus, jobs):
    runs = [run(early=early, tags={"ha": replica}) for replica, early in (("a", 0), ("b", 7))]
    options, config = into_prometheus(prometheus, runs, DAY), "nomad: {prometheus: {replica_label: ha}}"
    assert reserved(jobs("usage", *options, config=config)) == {"web": 24_000}
    assert jobs("advise", *options, config=config)["web"]["cpu_mhz"] == 130


@pytest.mark.parametrize("label", ["rack", "env"])
def test_a_target_that_gains_a_label_stays_what_it_was(prometheus, answer, label):
    change = 10 * HOUR + 20 * MINUTE
    runs = [
        kind(name, every=30, **more)
        for kind, name in ((Run, "web"), (Node, "node-a"))
        for more in ({"gaps": [(change, DAY)]}, {"gaps": [(0, change)], "early": 18, "tags": {label: "x"}})
    ]
    options = into_prometheus(prometheus, runs, DAY)
    found = answer("usage", *options)
    [row], [whole] = found["nomad"], found["nomad_capacity"]
    assert (row["cpu_reserved_mhz_hours"], whole["cpu_capacity_mhz_hours"]) == (24_000, 240_000)
    assert (row["coverage_percent"], whole["coverage_percent"], gaps(found)) == (100, 100, [])
    assert len(answer("advise", *options)["nomad"]) == 1


def test_a_slow_node_among_fast_ones_that_lose_scrapes(prometheus, jobs):
    lost = [(at, at + 15) for at in np.random.default_rng(1).integers(1, 6 * HOUR // 15, (3, 20)).ravel() * 15]
    runs = [run(f"fast-{n}", every=15, gaps=lost[n::3], tags={"host": f"fast-{n}"}) for n in range(3)]
    found = jobs("usage", *into_prometheus(prometheus, [*runs, run("slow", every=60)], 6 * HOUR))
    assert reserved(found) == dict.fromkeys(("fast-0", "fast-1", "fast-2", "slow"), approx(6000))


def test_a_gap_of_five_minutes_is_bridged_and_a_longer_one_is_named(stored, answer):
    """The gaps lie within an hour, across two, and in every hour."""
    holes = {
        "five": [(70 * MINUTE, 75 * MINUTE), (178 * MINUTE, 183 * MINUTE)],
        "inside": [(130 * MINUTE, 136 * MINUTE)],
        "across": [(237 * MINUTE, 243 * MINUTE)],
        "hourly": [(at + 20 * MINUTE, at + 30 * MINUTE) for at in range(0, 6 * HOUR, HOUR)],
    }
    found = answer("usage", *stored([run(job, gaps=spans) for job, spans in holes.items()], 6 * HOUR))
    rows = {row["job"]: row for row in found["nomad"]}
    assert reserved(rows) == approx({"five": 6000, "inside": 5900, "across": 5900, "hourly": 5000})
    assert (rows["five"]["coverage_percent"], rows["hourly"]["coverage_percent"]) == (100, approx(83.333))
    assert gaps(found) == [
        ("default/across", "03:57", "04:03"),
        *(("default/hourly", f"0{hour}:20", f"0{hour}:30") for hour in range(6)),
        ("default/inside", "02:10", "02:16"),
    ]


def test_an_hour_that_has_the_usual_count_at_another_interval_is_not_whole(prometheus, jobs):
    runs = [run(every=30, gaps=[(150 * MINUTE, DAY)]), run(every=60, gaps=[(0, 4 * HOUR)])]
    assert reserved(jobs("usage", *into_prometheus(prometheus, runs, 8 * HOUR))) == {"web": 2500 + 4000}


def test_a_first_sample_stands_for_the_time_since_any_replica_scraped(prometheus, jobs):
    """The scrapes of `alone` are 10 s past the minute, so its first one stands for some of the hour before."""
    alone = run("alone", every=60, early=50, start=2 * HOUR, end=3 * HOUR)
    pair = [run(start=HOUR, end=90 * MINUTE, early=early, tags={"replica": str(early)}) for early in (0, 7)]
    assert reserved(jobs("usage", *into_prometheus(prometheus, [alone, *pair], 5 * HOUR))) == {
        "alone": 1000,
        "web": 500,
    }


def test_a_reservation_that_changes_in_place_counts_for_as_long_as_it_held(prometheus, jobs):
    resized = run(reserves=(lambda times: np.where(times <= 2 * HOUR + 900, 1000, 3000), 1024))
    assert reserved(jobs("usage", *into_prometheus(prometheus, [resized], 6 * HOUR))) == {"web": 2250 + 3 * 3750}


def test_metrics_of_one_task_may_differ_in_a_label(prometheus, jobs):
    size = run(cpu=None, memory=None, more={"memory.allocated": None}, tags={"kind": "size"})
    options = into_prometheus(prometheus, [run(more={"cpu.allocated": None}), size], 6 * HOUR)
    assert reserved(jobs("usage", *options)) == {"web": 6000}


def test_a_last_reading_that_was_scraped_only_after_the_death_is_a_peak(prometheus, jobs):
    death = 2 * HOUR + 30
    killed = run(
        memory=lambda times: np.where(times < death, 100, 900), gaps=[(death, DAY)], events={"failed": [death]}
    )
    assert jobs("advise", *into_prometheus(prometheus, [killed], 4 * HOUR))["web"]["memory_peak_mib"] == 900


def test_a_node_that_was_gone_before_its_cluster_got_a_label_is_in_that_cluster(prometheus, answer):
    runs = [Node("gone", end=HOUR), Node("stays", end=2 * HOUR), Node("stays", start=2 * HOUR + 60, tags={"env": "x"})]
    found = answer("usage", *into_prometheus(prometheus, runs, 4 * HOUR))
    assert [row["cluster"] for row in found["nomad_capacity"]] == ["x"]


def test_a_copy_without_the_team_label_leaves_the_task_to_its_team(prometheus, answer):
    runs = [run(tags={"team": "shop", "via": "a"}), run(every=60, tags={"via": "b"})]
    runs += [Node("node-a", tags={"via": via}) for via in "ab"]
    found = answer("usage", *into_prometheus(prometheus, runs, 3 * HOUR), "--by", "team")
    assert {row["team"]: row["cpu_reserved_mhz_hours"] for row in found["nomad"]} == {"shop": 3000}
    assert not any("count them twice" in note for note in found["notes"])


def test_a_nodes_outage_is_named_once_for_all_its_tasks(stored, answer):
    away = {"gaps": [(HOUR, 2 * HOUR)], "tags": {"host": "node-b"}}
    runs = [run(), run("db", **away), run("api", **away), Node("node-a"), Node("node-b", gaps=away["gaps"])]
    found = answer("usage", *stored(runs, 4 * HOUR))
    assert gaps(found) == [("node node-b", "01:00", "02:00")]
    assert {row["job"]: row["coverage_percent"] for row in found["nomad"]} == {"web": 100, "db": 75, "api": 75}


@pytest.mark.parametrize("sample", [np.inf, 1.8e13, -5e6])
def test_one_impossible_sample_costs_no_hour_and_hides_no_peak(prometheus, jobs, sample):
    def cpu(times):
        return np.select([times == 3 * HOUR + 600, times == 3 * HOUR + 570], [sample, 700], 100)

    options = into_prometheus(prometheus, [run(cpu=cpu)], 8 * HOUR)
    assert jobs("usage", *options)["web"]["cpu_used_mhz_hours"] == approx(800 + 600 * 30 / HOUR)
    row = jobs("advise", *options)["web"]
    assert (row["cpu_peak_mhz"], row["cpu_p95_mhz"]) == (700, 100)


def test_a_target_scraped_twice_counts_once_though_its_readings_are_noisy(prometheus, answer):
    noise = np.random.default_rng(2)
    runs = [
        kind(name, every=30, early=early, cpu=lambda times: noise.uniform(0, 200, len(times)), tags=tags)
        for kind, name, ids in ((Run, "web", {}), (Node, "node-a", {"node_id": "n1"}))
        for early, tags in ((0, ids | {"host": "10.0.0.1"}), (11, ids | {"host": "node-a"}))
    ]
    found = answer("usage", *into_prometheus(prometheus, runs, 6 * HOUR))
    [row], [whole] = found["nomad"], found["nomad_capacity"]
    assert (row["cpu_reserved_mhz_hours"], row["cpu_used_mhz_hours"]) == (approx(6000), approx(600, rel=0.05))
    assert whole["cpu_capacity_mhz_hours"] == approx(60_000)


@pytest.mark.parametrize("differs", [{"cpu": 300}, {"reserves": (2000, 1024)}])
def test_two_targets_that_disagree_are_refused_until_they_are_told_apart(prometheus, cli, jobs, differs):
    early = {"gaps": [(3 * HOUR, DAY)], "tags": {"dc": "west"}}
    options = into_prometheus(prometheus, [run(tags={"dc": "east"}), run(**early, **differs)], 8 * HOUR)
    outcome = cli("usage", *options, config=NOMAD)
    assert (outcome.code, outcome.out) == (2, "")
    assert "nomad.prometheus.cluster_label" in outcome.err and "dc='west'" in outcome.err
    named = jobs("usage", *options, config="nomad: {prometheus: {cluster_label: dc}}")
    assert named["web"]["memory_reserved_gib_hours"] == 11


def test_a_target_that_takes_over_may_show_other_values(prometheus, jobs):
    change = 2 * HOUR + 30 * MINUTE
    runs = [run(gaps=[(change, DAY)], tags={"dc": "old"}), run(gaps=[(0, change)], cpu=500, tags={"dc": "new"})]
    assert jobs("usage", *into_prometheus(prometheus, runs, 5 * HOUR))["web"]["cpu_used_mhz_hours"] == 250 + 1250


def test_clusters_with_a_usual_label_are_kept_apart_and_a_jobs_meta_makes_none(prometheus, answer):
    runs = [
        kind(name, tags={"region": region, "host": "localhost"} | meta)
        for region in ("eu", "us")
        for kind, name, meta in ((Node, "node", {}), (Run, "web", {"env": "prod"}))
    ]
    found = answer("usage", *into_prometheus(prometheus, runs, 2 * HOUR))
    shown = {row["cluster"]: row["cpu_reserved_mhz_hours"] for row in found["nomad_capacity"]}
    assert shown == {"eu": 2000, "us": 2000}


def test_a_lone_sample_stands_for_one_scrape_of_its_own_node(prometheus, jobs):
    runs = [
        run(f"{host}{suffix}", every=every, tags={"host": host}, **more)
        for host, every in (("fast", 15), ("slow", 120))
        for suffix, more in (("", {}), ("-brief", {"start": 2 * HOUR + 600, "end": 2 * HOUR + 600 + every}))
    ]
    found = reserved(jobs("usage", *into_prometheus(prometheus, runs, 5 * HOUR)))
    assert (found["fast-brief"], found["slow-brief"]) == approx((1000 * 15 / HOUR, 1000 * 120 / HOUR))


@pytest.mark.parametrize("thinned_until", [DAY, 12 * HOUR])
def test_samples_an_hour_apart_are_refused(prometheus, cli, thinned_until):
    thinned = run(gaps=[(start, start + HOUR - 30) for start in range(0, thinned_until, HOUR)])
    outcome = cli("usage", *into_prometheus(prometheus, [thinned], DAY), config=NOMAD)
    assert (outcome.code, outcome.out) == (3, "")
    assert "only downsampled data" in outcome.err


def test_hours_that_lost_most_of_their_scrapes_are_gaps_and_no_refusal(prometheus, answer):
    lost = [(start, start + 570) for start in range(10 * HOUR, 15 * HOUR, 600)]
    [row] = answer("usage", *into_prometheus(prometheus, [run(gaps=lost)], DAY))["nomad"]
    # Each of the 30 scrapes that got through stands for its own 30 seconds.
    assert row["cpu_reserved_mhz_hours"] == approx(1000 * (19 + 30 * 30 / HOUR))


def test_a_fault_in_the_middle_of_the_period_is_told_with_its_time(prometheus, answer):
    without_rss = run(gaps=[(0, 5 * HOUR), (7 * HOUR, DAY)], memory=None, tags={"pipeline": "broken"})
    runs = [run(gaps=[(5 * HOUR, 7 * HOUR)]), without_rss]
    *source, end, _, _ = into_prometheus(prometheus, runs, DAY)
    for at, since in (end, "1d"), (end + DAY // 2, "36h"):
        [caution] = (note for note in answer("usage", *source, at, "--since", since)["notes"] if "memory_rss" in note)
        assert "T06:30:00Z" in caution.partition("Seen at")[2]


def test_a_metric_that_is_dropped_is_a_caution_only_for_the_command_that_reads_it(prometheus, answer):
    options = into_prometheus(prometheus, [run(), Node("node-a")], HOUR)
    told = {name: "throttled_time" in " ".join(answer(name, *options)["notes"]) for name in ("advise", "usage")}
    assert told == {"advise": True, "usage": False}


def test_use_without_a_reservation_is_charged_and_said(prometheus, answer):
    found = answer("usage", *into_prometheus(prometheus, [run(more={"cpu.allocated": None})], 2 * HOUR))
    assert found["nomad"][0]["cpu_charged_mhz_hours"] == 200
    assert any("0.2 GHz-hours while their reservations were not reported" in note for note in found["notes"])


@pytest.fixture
def by_team_on_datadog(datadog, answer):
    def read(runs, host_tags, config=NOMAD):
        account = into_datadog(runs, 2 * HOUR)
        for name, series in account.metrics.items():
            account.metrics[name] = {tags | host_tags: points for tags, points in series.items()}
        datadog(account)
        found = answer("usage", "--datadog", "--at", account.end, "--since", "2h", "--by", "team", config=config)
        return {row["team"]: row["cpu_reserved_mhz_hours"] for row in found["nomad"]}

    return read


@pytest.mark.parametrize(
    ("others", "config", "expected"),
    [
        ([Node("node-a")], "", {"shop": 2000}),
        ([run("db", tags={"team": "data"})], "", {"shop": 2000, "data": 2000}),
        ([], "teams: {shop: {match: {job: other}}}", {"shop": 2000}),
        ([], "", {"infra+shop": 2000}),
    ],
    ids=["node", "neighbour", "config", "unknown"],
)
def test_a_hosts_team_tag_beside_nomads_bills_once(by_team_on_datadog, others, config, expected):
    assert by_team_on_datadog([run(tags={"team": "shop"}), *others], {"team:infra"}, NOMAD + config) == expected


def test_a_host_with_two_env_tags_bills_once(by_team_on_datadog):
    assert by_team_on_datadog([run()], {"env:prod", "env:production"}) == {"": 2000}
