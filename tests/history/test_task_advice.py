"""Nomad's advice at the edges of its rule. Unless a case says otherwise, 400 MHz gives 450 and 400 MiB 1,856."""

import json

import numpy as np
import pytest

from tests.support.history import DAY, HOUR, MINUTE, Run, into_prometheus

LENGTH, STEP = 2 * DAY, 5 * MINUTE


@pytest.fixture
def prometheus(empty_prometheus):
    """`advise` looks back for weeks, where a shared server would have another test's tasks."""
    return empty_prometheus


def steady(job, **more):
    return Run(job, **{"cpu": 400, "memory": 400, "reserves": (1000, 4096), "every": STEP} | more)


@pytest.fixture
def advise(prometheus, answer):
    """Gives the rows by job, or by another of their keys."""

    def run(*runs, by="job", length=LENGTH, **keys):
        config = json.dumps({"scrape_interval": "5m", "yarn": {"enabled": False}, **keys})
        rows = answer("advise", *into_prometheus(prometheus, runs, length), config=config)["nomad"]
        return {row[by]: row for row in rows}

    return run


def column(rows, *keys):
    return {name: row[keys[0]] if len(keys) == 1 else tuple(row[key] for key in keys) for name, row in rows.items()}


def saying(rows, words):
    return {name for name, row in rows.items() if words in row["reason"]}


def test_a_change_is_worth_a_deployment_from_a_tenth_of_the_size(advise):
    rows = advise(
        steady("tenth", reserves=(500, 600)),
        steady("less", reserves=(499, 600)),
        steady("up", reserves=(409, 600)),
        steady("up-less", reserves=(410, 600)),
    )
    assert column(rows, "worth_a_deployment") == {"tenth": True, "less": False, "up": True, "up-less": False}


def test_a_task_is_at_risk_near_its_limit_or_well_over_its_reservation(advise):
    rows = advise(
        steady("near", memory=450, reserves=(1000, 500)),
        steady("not-near", memory=449, reserves=(1000, 500)),
        steady("elastic", reserves=(1000, 200), more={"memory.max_allocated": 1600}),
        steady("over", reserves=(399, 1000)),
        steady("at", reserves=(400, 1000)),
        steady("barely-over", cpu=10_000, reserves=(9900, 1000)),  # 10,250 MHz is not worth a deployment
        steady("twice", memory=450, reserves=(200, 500)),
        steady("young-and-killed", start=LENGTH - 2 * HOUR, events={"oom_killed": [LENGTH - HOUR]}),
        steady("young", start=LENGTH - 2 * HOUR),
    )
    assert {job for job, row in rows.items() if row["at_risk"]} == {"near", "over", "twice", "young-and-killed"}
    assert saying(rows, "more than it reserves") == {"over", "barely-over", "twice"}
    assert saying(rows, "OOM-killed") == {"young-and-killed"}
    assert "400 MiB, 25% of its limit" in rows["elastic"]["reason"]


def test_advice_takes_a_day_of_history_six_readings_and_data_for_four_fifths_of_the_time(advise):
    def batch(job, runs):
        for start in range(HOUR, HOUR + runs * 8 * HOUR, 8 * HOUR):
            yield steady(f"{job}/periodic-{start}", start=start, end=start + STEP, tags={"parent_id": job})

    def memory_for(share):
        return lambda times: np.where(times > (1 - share) * LENGTH, 400, np.nan)

    rows = advise(
        steady("day", start=DAY),
        steady("young", start=DAY + STEP),
        steady("covered", start=8 * HOUR, gaps=[(DAY, DAY + 8 * HOUR)]),
        steady("patchy", start=8 * HOUR, gaps=[(DAY, DAY + 8 * HOUR + STEP)]),
        *batch("six", 6),
        *batch("five", 5),
        steady("most-memory", memory=memory_for(0.805)),
        steady("some-memory", memory=memory_for(0.795)),
        steady("zero-memory", memory=0),
    )
    assert column(rows, "cpu_mhz", "memory_mib") == {
        **dict.fromkeys(("day", "covered", "six", "most-memory"), (450, 1856)),
        **dict.fromkeys(("young", "patchy", "five"), (None, None)),
        **dict.fromkeys(("some-memory", "zero-memory"), (450, None)),
    }


def test_a_short_min_history_takes_fewer_readings(advise):
    runs = steady("three", start=HOUR - 3 * STEP), steady("two", start=HOUR - 3 * STEP, end=HOUR - STEP)
    rows = advise(*runs, length=HOUR, nomad={"advice": {"min_history": "15m"}})
    assert column(rows, "cpu_mhz") == {"three": 450, "two": None}


def test_the_back_test_leaves_out_a_task_that_had_too_little_history_by_then(prometheus, answer):
    """The rule sees the first 32 hours, in which the younger task has run for only 12."""
    options = into_prometheus(prometheus, [steady("old"), steady("younger", start=20 * HOUR)], LENGTH)
    rows = answer("advise", *options, config="scrape_interval: 5m\nyarn: {enabled: false}")["nomad_backtest"]
    assert {row["tasks"] for row in rows} == {1}


def test_history_under_a_week_is_flagged_and_a_long_absence_means_gone(advise):
    def every_other_day(job, last):
        for start in range(last, 0, -2 * DAY):
            yield steady(f"{job}/{start}", start=start - HOUR, end=start, tags={"parent_id": job})

    rows = advise(
        steady("week", start=DAY),
        steady("short", start=DAY + STEP),
        steady("stopped", end=8 * DAY - 4 * HOUR),
        steady("paused", end=8 * DAY - 3 * HOUR),
        *every_other_day("due", last=5 * DAY + 2 * HOUR),  # it pauses for 47 hours, and has been away for 70
        *every_other_day("overdue", last=5 * DAY + HOUR),
        length=8 * DAY,
    )
    assert saying(rows, "weekly peak") == {"short", "due"}
    assert saying(rows, "gone") == {job for job, row in rows.items() if not row["cpu_mhz"]} == {"stopped", "overdue"}


def test_pinned_cores_may_be_off_by_one_mhz_each(advise):
    def reserving(mhz):
        return steady(str(mhz), cpu=561, reserves=(mhz, 1000), more={"cpu.total_percent": 25})  # of 2,244 MHz

    rows = advise(*map(reserving, (6728, 6729, 6732, 6733, 6735, 6736)))
    assert saying(rows, "cores") == saying(rows, "exactly 3 of its node's") == {"6729", "6732", "6733", "6735"}
    assert "at 2244 MHz each" in rows["6732"]["reason"]


def test_a_scaling_policy_is_judged_on_the_tasks_that_it_measures(advise):
    def group(job):
        sizes = {"app": (1500, 1856), "proxy": (900, 5568), "logs": (480, 1856)}  # 480 MHz is not worth changing
        for task, reserves in sizes.items():
            yield steady(job, reserves=reserves, tags={"task": task, "namespace": job, "task_group": "main"})

    def policy(job, **keys):
        return {"job": job, "namespace": job, "group": "main", "max": 9, **keys}

    whole = advise(*group("a"), by="task", autoscale=[policy("a", cpu=46, memory=30)])
    # CPU goes from 2,880 MHz to 1,380, and memory from 9,280 MiB to 5,568.
    assert saying(whole, "2.09 times as many") == saying(whole, "target of 96%") == {"app", "proxy"}
    assert saying(whole, "1.67 times as many") == saying(whole, "target of 50%") == {"proxy"}
    assert column(whole, "worth_a_deployment") == {"app": False, "proxy": False, "logs": False}
    single = advise(*group("a"), by="task", autoscale=[policy("a", cpu=40, task="proxy")])
    assert saying(single, "scaling policy") == saying(single, "target of 80%") == {"proxy"}


def test_a_scaling_policy_applies_only_to_the_group_that_it_names(advise):
    common = {"cluster": "East", "group": "main", "cpu": 50, "max": 9}
    policies = {
        "plain": {},
        "named": {"job": "id-17", "job_name": "Named"},
        "west": {"cluster": "west"},
        "other-group": {"group": "cache"},
        "other-namespace": {"namespace": "prod"},
    }
    rows = advise(
        *(steady(job, tags={"site": "east"}) for job in policies),
        nomad={"prometheus": {"cluster_label": "site"}},
        autoscale=[common | {"job": job} | keys for job, keys in policies.items()],
    )
    assert saying(rows, "scaling policy of main") == {"plain", "named"}


def test_a_count_that_moves_for_a_tenth_of_the_time_hints_at_a_policy(advise):
    def second_allocation_for(job, hours, **more):
        return steady(job, **more), steady(job, start=(100 - hours) * HOUR, **more)

    rows = advise(
        *second_allocation_for("often-two", 11),
        *second_allocation_for("seldom-two", 10),
        *second_allocation_for("often-one", 90),
        *second_allocation_for("seldom-one", 91),
        *second_allocation_for("right-sized", 50, reserves=(450, 600)),
        steady("new", start=50 * HOUR),
        length=100 * HOUR,
    )
    assert saying(rows, "count moved") == saying(rows, "between 1 and 2") == {"often-two", "often-one"}


def test_a_task_that_is_short_of_memory_is_raised_whatever_its_policy(advise):
    policy = {"job": "web", "group": "main", "memory": 80, "max": 9}
    rows = advise(steady("web", memory=900, reserves=(450, 1000)), autoscale=[policy])
    assert column(rows, "memory_mib", "worth_a_deployment") == {"web": (1216, True)}
