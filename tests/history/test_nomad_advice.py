"""Sizes are worked out from the rule in docs/explanation/sizing.md: 400 MHz gives 450, and 400 MiB gives 600."""

import numpy as np
import pytest

from tests.support.history import DAY, HOUR, MINUTE, Run, daily, into_prometheus
from tests.support.packs import promql

LENGTH = 2 * DAY


def steady(job, **more):
    return Run(job, **{"cpu": 400, "memory": 400, "every": 120} | more)


def sizes(row):
    return row["cpu_mhz"], row["memory_mib"], row["memory_max_mib"]


def test_sizes_their_effect_and_their_order(stored, jobs):
    found = jobs(
        "advise",
        *stored(
            [
                steady("small"),
                *(steady("large", tags={"alloc_id": name}) for name in "abc"),
                steady("tight", reserves=(200, 1000)),
                steady("right", reserves=(470, 630)),
                steady("elastic", reserves=(450, 200), more={"memory.max_allocated": 2000}),
                steady("young", start=LENGTH - 3 * HOUR),
                steady("patchy", gaps=[(10 * HOUR, 22 * HOUR)]),
                steady("gap", gaps=[(10 * HOUR, 18 * HOUR)]),
            ],
            LENGTH,
        ),
    )
    assert list(found) == ["tight", "large", "gap", "small", "elastic", "right", "patchy", "young"]
    assert {sizes(found[job]) for job in ("small", "large", "tight", "right", "gap")} == {(450, 600, None)}
    assert sizes(found["elastic"]) == (450, 400, 800)
    assert sizes(found["young"]) == sizes(found["patchy"]) == (None, None, None)
    assert "Too little history: 3 hours" in found["young"]["reason"]
    assert found["patchy"]["coverage_percent"] == pytest.approx(75, abs=0.3)
    assert "% of the time that it ran" in found["patchy"]["reason"]
    assert found["gap"]["cpu_median_mhz"] == 400
    assert (found["large"]["cpu_change_mhz"], found["large"]["memory_change_mib"]) == (-1650, -1200)
    assert found["large"]["resources"] == "resources {\n  cpu    = 450\n  memory = 600\n}"
    assert [job for job, row in found.items() if row["at_risk"]] == ["tight"]
    assert (found["right"]["worth_a_deployment"], found["right"]["resources"]) == (False, None)


def test_a_nightly_peak_of_one_sample_is_seen_where_the_board_and_krr_miss_it(prometheus, jobs):
    spike = daily(100, 950, 2 * HOUR + 15, 15)
    options = into_prometheus(prometheus, [Run("nightly", memory=spike, every=15)], LENGTH)
    [(_, unused)] = prometheus.query(promql("nomad.memory.unused"), options[3])
    [(_, krr)] = prometheus.query("max_over_time(max(nomad_client_allocs_memory_rss)[2d:75s])", options[3])
    assert (unused / 2**20, krr / 2**20) == (900, 100)
    row = jobs("advise", *options)["nightly"]
    assert (row["memory_peak_mib"], row["memory_mib"], row["at_risk"]) == (950, 1259, True)


def test_history_follows_deployments_and_batch_runs(stored, jobs):
    runs = [
        steady("web", end=LENGTH - HOUR, memory=daily(100, 400, HOUR, HOUR), reserves=(3000, 3000)),
        steady("web", start=LENGTH - HOUR - 4 * MINUTE, memory=100),
        *(
            steady(f"report/periodic-{at}", start=at, end=at + 4 * MINUTE, tags={"parent_id": "report"})
            for at in range(0, LENGTH, 4 * HOUR)
        ),
    ]
    found = jobs("advise", *stored(runs, LENGTH))
    assert {job: sizes(row) for job, row in found.items()} == dict.fromkeys(("web", "report"), (450, 600, None))
    assert (found["web"]["cpu_reserved_mhz"], found["web"]["allocations"]) == (1000, 1)
    assert found["report"]["allocations"] == pytest.approx(4 / 240, abs=0.001)


def test_an_allocation_that_is_dead_but_still_exported_is_left_out(prometheus, jobs):
    always = {"complete": np.arange(120, LENGTH + 1, 120)}
    runs = [steady("web"), steady("web", cpu=9000, memory=990, tags={"alloc_id": "dead"}, events=always)]
    row = jobs("advise", *into_prometheus(prometheus, runs, LENGTH))["web"]
    assert (sizes(row), row["allocations"], row["cpu_peak_mhz"]) == ((450, 600, None), 1, 400)


def test_kills_and_throttling_never_lead_down_and_a_bump_does_not_feed_on_itself(stored, jobs):
    kills = {"oom_killed": [HOUR, 5 * HOUR, 9 * HOUR]}
    runs = [
        steady("killed", events=kills),
        steady("bumped", end=DAY, events=kills),
        steady("bumped", start=DAY, reserves=(1000, 1200)),
        steady("leaking", end=DAY, events=kills),
        steady("leaking", start=DAY, reserves=(1000, 1200), events={"oom_killed": [DAY + HOUR]}),
        steady("throttled", more={"cpu.throttled_time": lambda times: times * 1e6}),
        steady("long-ago", more={"cpu.throttled_time": 5e9}),
    ]
    found = jobs("advise", *stored(runs, LENGTH))
    assert {job: (*sizes(row)[:2], row["at_risk"]) for job, row in found.items()} == {
        "killed": (450, 1200, True),
        "bumped": (450, 1200, False),
        "leaking": (450, 1200, True),
        "throttled": (1000, 600, True),
        "long-ago": (450, 600, False),
    }
    assert "leak" in found["leaking"]["reason"]


def test_pinned_cores(stored, jobs):
    def on_cores_of(speed, job, reserved):
        return steady(job, reserves=(reserved, 1000), more={"cpu.total_percent": 100 * 400 / speed})

    runs = [on_cores_of(2245, "pinned", 4490), on_cores_of(2245, "free", 4500), on_cores_of(2500, "either", 2500)]
    config = "yarn: {enabled: false}\nnomad: {advice: {pinned: db-*}}"
    found = jobs("advise", *stored([*runs, steady("db-1")], LENGTH), config=config)
    assert {job: row["cpu_mhz"] for job, row in found.items()} == {
        "pinned": None,
        "db-1": None,
        "free": 450,
        "either": 450,
    }
    assert "exactly 2 of its node's" in found["pinned"]["reason"]
    assert "cores = 1" in found["either"]["reason"]


def test_page_cache_is_not_use_and_no_memory_reading_is_not_idle(prometheus, jobs):
    cache = daily(5, 500, HOUR + 2 * MINUTE, HOUR)
    runs = [
        steady("exec2", memory=None, more={"memory.usage": lambda times: 400 + cache(times), "memory.cache": cache}),
        steady("docker", more={"memory.usage": 990}),
        steady("blind", memory=None),
        steady("old-cgroup-v2", memory=None, more={"memory.usage": 990, "memory.cache": 0}),
    ]
    found = jobs("advise", *into_prometheus(prometheus, runs, LENGTH))
    advised = {job: row["memory_mib"] for job, row in found.items()}
    assert advised == {"exec2": 600, "docker": 600, "blind": None, "old-cgroup-v2": None}
    assert "memory = 1000" in found["blind"]["resources"]


def test_risk_is_a_setting_and_memory_max_comes_on_request(prometheus, jobs):
    options = into_prometheus(prometheus, [steady("web", cpu=daily(400, 900, HOUR, HOUR))], LENGTH)
    assert sizes(jobs("advise", *options, "--memory-max")["web"]) == (450, 400, 800)
    careful = "nomad: {advice: {cpu_percentile: 99, headroom: 2}}"
    assert sizes(jobs("advise", *options, config=careful)["web"]) == (1050, 800, None)


def test_a_group_that_scales_is_told_what_happens_to_its_policy(prometheus, jobs):
    runs = [steady("known", reserves=(900, 600)), steady("unknown"), steady("unknown", start=DAY), steady("fixed")]
    config = "autoscale: [{job: known, group: main, cpu: 40, max: 9}]"
    found = jobs("advise", *into_prometheus(prometheus, runs, LENGTH), config=config)
    assert "2 times as many allocations" in found["known"]["reason"]
    assert "target of 80%" in found["known"]["reason"]
    assert "between 1 and 2" in found["unknown"]["reason"]
    assert "policy" not in found["fixed"]["reason"]


def test_the_back_test_judges_on_what_the_rules_did_not_see(prometheus, answer):
    def later(before, after):
        return lambda times: np.where(times > 2.5 * DAY, after, before)

    runs = [steady("a", cpu=later(400, 440), memory=later(400, 500)), steady("b", memory=later(400, 700))]
    rows = answer("advise", *into_prometheus(prometheus, runs, 3 * DAY))["nomad_backtest"]
    assert [list(row.values()) for row in rows] == [
        ["today", 2, 2000, 0, 2000, 0],
        ["krr", 2, 800, 25, 920, 2],
        ["allocgauge", 2, 900, 0, 1200, 1],
    ]
    # A period that begins long before the history does is split in the same place.
    prometheus.reserve(11 * DAY)
    *options, _, _ = into_prometheus(prometheus, runs, 3 * DAY)
    assert answer("advise", *options, "--since", "14d")["nomad_backtest"] == rows
