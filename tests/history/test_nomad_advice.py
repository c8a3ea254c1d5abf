"""Sizes are worked out from the rule in docs/explanation/sizing.md: 400 MHz gives 450, and 400 MiB 1,856."""

import numpy as np
import pytest

from allocgauge.backends.prometheus.api import PrometheusApi
from tests.support.history import DAY, HOUR, MINUTE, Run, daily, into_prometheus
from tests.support.packs import promql

LENGTH = 2 * DAY


@pytest.fixture
def prometheus(empty_prometheus):
    """`advise` looks back for weeks, where a shared server would have another test's tasks."""
    return empty_prometheus


def steady(job, **more):
    return Run(job, **{"cpu": 400, "memory": 400, "reserves": (1000, 4096), "every": 120} | more)


def sizes(row):
    return row["cpu_mhz"], row["memory_mib"], row["memory_max_mib"]


def test_sizes_their_effect_and_their_order(stored, jobs):
    found = jobs(
        "advise",
        *stored(
            [
                steady("small", more={"memory.max_allocated": 5}),  # it has `secrets = 5`, and no memory_max
                *(steady("large", tags={"alloc_id": name}) for name in "abc"),
                steady("tight", reserves=(200, 4096)),
                steady("right", reserves=(470, 1900)),
                steady("elastic", reserves=(450, 200), more={"memory.max_allocated": 2000}),
                steady("young", start=LENGTH - 3 * HOUR),
                steady("patchy", gaps=[(10 * HOUR, 22 * HOUR)]),
                steady("gap", gaps=[(10 * HOUR, 18 * HOUR)]),
            ],
            LENGTH,
        ),
    )
    assert list(found) == ["tight", "large", "gap", "small", "elastic", "right", "patchy", "young"]
    assert {sizes(found[job]) for job in ("small", "large", "tight", "right", "gap")} == {(450, 1856, None)}
    assert sizes(found["elastic"]) == (450, 416, 2000)
    assert sizes(found["young"]) == sizes(found["patchy"]) == (None, None, None)
    assert "Too little history: 3 hours" in found["young"]["reason"]
    assert found["patchy"]["coverage_percent"] == pytest.approx(75, abs=0.3)
    assert "% of the time that it ran" in found["patchy"]["reason"]
    assert found["gap"]["cpu_median_mhz"] == 400
    assert (found["large"]["cpu_change_mhz"], found["large"]["memory_change_mib"]) == (-1650, -6720)
    assert [job for job, row in found.items() if row["at_risk"]] == ["tight"]
    assert not found["right"]["worth_a_deployment"]


def test_a_nightly_peak_of_one_sample_is_seen_where_the_board_and_krr_miss_it(prometheus, jobs):
    spike = daily(100, 950, 2 * HOUR + 15, 15)
    options = into_prometheus(prometheus, [Run("nightly", memory=spike, every=15)], LENGTH)
    [(_, unused)] = prometheus.query(promql("nomad.memory.unused"), options[3])
    [(_, krr)] = prometheus.query("max_over_time(max(nomad_client_allocs_memory_rss)[2d:75s])", options[3])
    assert (unused / 2**20, krr / 2**20) == (900, 100)
    row = jobs("advise", *options)["nightly"]
    assert (row["memory_peak_mib"], row["memory_mib"], row["at_risk"]) == (950, 1280, True)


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
    assert {job: sizes(row) for job, row in found.items()} == dict.fromkeys(("web", "report"), (450, 1856, None))
    assert (found["web"]["cpu_reserved_mhz"], found["web"]["allocations"]) == (1000, 1)
    assert found["report"]["allocations"] == pytest.approx(4 / 240, abs=0.001)


def test_an_allocation_that_is_dead_but_still_exported_is_left_out(prometheus, jobs):
    always = {"complete": np.arange(120, LENGTH + 1, 120)}
    runs = [steady("web"), steady("web", cpu=9000, memory=990, tags={"alloc_id": "dead"}, events=always)]
    row = jobs("advise", *into_prometheus(prometheus, runs, LENGTH))["web"]
    assert (sizes(row), row["allocations"], row["cpu_peak_mhz"]) == ((450, 1856, None), 1, 400)


def test_kills_and_throttling_never_lead_down_and_a_bump_does_not_feed_on_itself(stored, jobs):
    kills = {"oom_killed": [HOUR, 5 * HOUR, 9 * HOUR]}
    runs = [
        steady("killed", events=kills),
        steady("elastic", reserves=(450, 500), more={"memory.max_allocated": 1000}, events=kills),
        steady("bumped", end=DAY, events=kills),
        steady("bumped", start=DAY, reserves=(1000, 5120)),
        steady("leaking", end=DAY, events=kills),
        steady("leaking", start=DAY, reserves=(1000, 5120), events={"oom_killed": [DAY + HOUR]}),
        steady("unsized", more={"memory.allocated": None}, events=kills),
        steady("throttled", more={"cpu.throttled_time": lambda times: times * 1e6}),
        steady("briefly", end=DAY + HOUR // 2, more={"cpu.throttled_time": lambda times: (times - DAY).clip(0)}),
        steady("briefly", start=DAY + HOUR // 2),
        steady("long-ago", more={"cpu.throttled_time": 5e9}),
    ]
    found = jobs("advise", *stored(runs, LENGTH))
    assert {job: (*sizes(row), row["at_risk"]) for job, row in found.items()} == {
        "killed": (450, 5120, None, True),
        "elastic": (450, 500, 1216, True),
        "bumped": (450, 5120, None, False),
        "leaking": (450, None, None, True),
        "unsized": (450, None, None, True),
        **dict.fromkeys(("throttled", "briefly"), (1000, 1856, None, True)),
        "long-ago": (450, 1856, None, False),
    }
    assert "leak" in found["leaking"]["reason"]


def test_the_last_35_days_hold_memory_up(stored, jobs, monkeypatch):
    # Once its data is in blocks, a server lists for the period no counter that lived only before it.
    names_during = PrometheusApi.names_during
    monkeypatch.setattr(
        PrometheusApi, "names_during", lambda *asked: [name for name in names_during(*asked) if "oom" not in name]
    )

    def peak(days_ago):
        return lambda times: np.where(abs(times - (36 - days_ago) * DAY) < HOUR, 900, 400)

    def runs(job, days_ago, **more):
        """Only the hours around the peak are stored, and the period."""
        start = round((36 - days_ago) * DAY) - 2 * HOUR
        return steady(job, start=start, end=start + 4 * HOUR, **more), steady(job, start=34 * DAY)

    history = [
        *runs("within", 34.9, memory=peak(34.9)),
        *runs("beyond", 35.1, memory=peak(35.1)),
        *runs("killed", 20, events={"oom_killed": [16 * DAY]}),
        steady("report/old", start=DAY * 9, end=DAY * 9 + HOUR, memory=900, tags={"parent_id": "report"}),
        steady("report/new", start=34 * DAY, tags={"parent_id": "report"}),
    ]
    *options, _ = stored(history, 36 * DAY)
    found = {job: row["memory_mib"] for job, row in jobs("advise", *options, "2d").items()}
    assert found == {"within": 3072, "beyond": 1856, "killed": 4096, "report": 3072}


def test_earlier_history_is_read_only_for_memory_that_could_be_lowered(prometheus, jobs, monkeypatch):
    asked, points = [], PrometheusApi.points
    monkeypatch.setattr(PrometheusApi, "points", lambda *query: asked.append(query[1:3]) or points(*query))
    runs = [
        steady(group, reserves=(450, mib), tags={"task_group": group}, more={"memory.max_allocated": most})
        for group, mib, most in (("roomy", 4096, None), ("snug", 1024, None), ("elastic", 1024, 2048))
    ]
    jobs("advise", *(options := into_prometheus(prometheus, runs, DAY)))
    earlier = {query for query, start in asked if start < options[3] - 2 * DAY}
    assert earlier and all('task_group=~"elastic|roomy"' in query for query in earlier)


def test_an_earlier_kill_holds_up_a_reservation_that_equals_its_memory_max(prometheus, jobs):
    run = steady("web", reserves=(450, 1024), more={"memory.max_allocated": 1024}, events={"oom_killed": [HOUR]})
    *options, _ = into_prometheus(prometheus, [run], LENGTH)
    assert jobs("advise", *options, "1d")["web"]["memory_mib"] == 1024


def test_a_driver_without_rss_is_looked_back_on_by_its_usage(prometheus, jobs):
    usage = {"memory.usage": lambda times: np.where(times < HOUR, 900, 401), "memory.cache": 1}
    *options, _ = into_prometheus(prometheus, [steady("exec2", memory=None, more=usage)], LENGTH)
    assert jobs("advise", *options, "1d")["exec2"]["memory_mib"] == 3072


def test_a_limit_that_falls_within_one_allocation_is_seen_too(stored, jobs):
    def until_the_fix(before, after):
        return lambda times: np.where(times <= 12 * HOUR, before, after)

    run = steady("web", memory=until_the_fix(3000, 400), reserves=(450, until_the_fix(4096, 1024)))
    row = jobs("advise", *stored([run], LENGTH))["web"]
    assert (row["memory_mib"], row["at_risk"]) == (1024, False)


def test_pinned_cores(stored, jobs):
    def on_cores_of(speed, job, reserved):
        return steady(job, reserves=(reserved, 4096), more={"cpu.total_percent": 100 * 400 / speed})

    runs = [on_cores_of(2245, "pinned", 4490), on_cores_of(2245, "free", 4500), on_cores_of(2500, "either", 2500)]
    config = "yarn: {enabled: false}\nnomad: {advice: {pinned: db-*}}"
    found = jobs("advise", *stored([*runs, steady("db-1")], LENGTH), config=config)
    assert {job: row["cpu_mhz"] for job, row in found.items()} == {
        "pinned": None,
        "db-1": None,
        "free": 450,
        "either": 450,
    }
    assert (found["pinned"]["memory_mib"], found["db-1"]["memory_mib"]) == (1856, None)
    assert "exactly 2 of its node's" in found["pinned"]["reason"]
    assert "cores = 1" in found["either"]["reason"]


def test_passing_page_cache_is_not_use_and_no_memory_reading_is_not_idle(prometheus, jobs):
    cache = daily(1, 500, HOUR + 2 * MINUTE, HOUR)
    runs = [
        steady("exec2", memory=None, more={"memory.usage": lambda times: 400 + cache(times), "memory.cache": cache}),
        steady("docker", more={"memory.usage": 990}),
        steady("blind", memory=None),
        steady("blind-and-idle", memory=None, cpu=0),
        steady("idle", cpu=0),
        steady("blank-lately", **dict.fromkeys(("cpu", "memory"), lambda times: 400 * (times <= 37 * HOUR))),
        steady("old-cgroup-v2", memory=None, more={"memory.usage": 990, "memory.cache": 0}),
    ]
    found = jobs("advise", *into_prometheus(prometheus, runs, LENGTH))
    assert {job: sizes(row)[:2] for job, row in found.items()} == {
        "exec2": (450, 1856),
        "docker": (450, 1856),
        "idle": (30, 1856),
        **dict.fromkeys(("blind", "old-cgroup-v2"), (450, None)),
        **dict.fromkeys(("blind-and-idle", "blank-lately"), (None, None)),
    }


def test_risk_is_a_setting_and_memory_max_comes_on_request(prometheus, jobs):
    options = into_prometheus(prometheus, [steady("web", cpu=daily(400, 900, HOUR, HOUR))], LENGTH)
    assert sizes(jobs("advise", *options, "--memory-max")["web"]) == (450, 416, 4096)
    careful = "nomad: {advice: {cpu_percentile: 99, headroom: 2}}"
    assert sizes(jobs("advise", *options, config=careful)["web"]) == (1050, 3200, None)
    refused = "nomad: {memory_oversubscription: false}"
    assert sizes(jobs("advise", *options, "--memory-max", config=refused)["web"]) == (450, 1856, None)


@pytest.mark.parametrize(("has_max", "is_asked", "words"), [(1, 0, "try --memory-max"), (0, 1, "Switch memory")])
def test_oversubscription_is_suggested_where_it_is_on_and_asked_for_where_it_is_not(
    prometheus, answer, has_max, is_asked, words
):
    def says(has_max, is_asked):
        runs = [steady("web"), steady("other", more={"memory.max_allocated": 8192 if has_max else None})]
        options = into_prometheus(prometheus, runs, DAY)
        return words in " ".join(answer("advise", *options, *["--memory-max"] * is_asked)["notes"])

    assert says(has_max, is_asked) and not says(1 - has_max, is_asked) and not says(has_max, 1 - is_asked)


def test_memory_max_is_not_added_where_it_would_equal_memory_and_is_never_below_it(prometheus, jobs):
    runs = [
        steady("db", reserves=(450, 4096), more={"memory.cache": 3600}),
        steady("full", memory=32_000, more={"memory.cache": 2000, "memory.max_allocated": 32_768}),
    ]
    found = jobs("advise", *into_prometheus(prometheus, runs, LENGTH), "--memory-max")
    assert (sizes(found["db"]), found["db"]["worth_a_deployment"]) == ((450, 4096, 4096), False)
    # Its limit would rise by under a tenth, so it stays.
    assert sizes(found["full"]) == (450, 32_768, 33_792)


def test_a_group_that_scales_is_told_what_happens_to_its_policy(prometheus, jobs):
    runs = [steady("known", reserves=(900, 1856)), steady("unknown"), steady("unknown", start=DAY), steady("fixed")]
    config = "autoscale: [{job: known, group: main, cpu: 40, max: 9}]"
    found = jobs("advise", *into_prometheus(prometheus, runs, LENGTH), config=config)
    assert "2 times as many allocations" in found["known"]["reason"]
    assert "target of 80%" in found["known"]["reason"]
    assert (found["known"]["cpu_mhz"], found["known"]["worth_a_deployment"]) == (450, False)
    assert "between 1 and 2" in found["unknown"]["reason"]
    assert "policy" not in found["fixed"]["reason"]


def test_the_back_test_judges_on_what_the_rule_did_not_see_and_warns_first(prometheus, answer):
    def later(before, after):
        return lambda times: np.where(times > 2.5 * DAY, after, before)

    runs = [
        steady("a", cpu=later(400, 500), memory=later(400, 1856)),
        steady("b", memory=later(400, 1857)),
        steady("killed-later", events={"oom_killed": [2.5 * DAY]}),
        steady("killed-twice", events={"oom_killed": [DAY, 2.5 * DAY]}),  # its first kill has the advice raise it
    ]
    found = answer("advise", *into_prometheus(prometheus, runs, 3 * DAY))
    assert [list(row.values()) for row in found["nomad_backtest"]] == [
        ["today", 4, 4000, 0, 4 * 4096, 2, 0],
        ["allocgauge", 4, 1800, 12.5, 3 * 1856 + 5120, 2, 1],
    ]
    [warning] = (note for note in found["notes"] if "nomad.advice.headroom" in note)
    assert "1 of 4 tasks (25%)" in warning
    # A period that begins long before the history does is split in the same place.
    prometheus.reserve(35 * DAY)
    *options, _ = into_prometheus(prometheus, runs, 3 * DAY)
    assert answer("advise", *options, "14d")["nomad_backtest"] == found["nomad_backtest"]
    assert "headroom" not in str(answer("advise", *options, "14d", config="nomad: {advice: {headroom: 1.1}}")["notes"])
