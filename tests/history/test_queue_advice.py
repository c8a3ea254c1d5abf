"""YARN's advice at the edges of its rule. Each case is a partition of 100 vcores and 100 GiB, watched for two days."""

import numpy as np
import pytest

from tests.support.history import DAY, HOUR, MINUTE, daily

LENGTH, STEP = 2 * DAY, 5 * MINUTE
TIMES = np.arange(STEP, LENGTH + 1, STEP)  # a reading stands for the five minutes before it
CONFIG = "scrape_interval: 5m\nnomad: {enabled: false}\nyarn: {prometheus: {exporter: rest}}"


def queue(guaranteed=50, used=0, pending=0, seen=True):
    """An amount is a number or a value for each of TIMES, or a tuple of two such: vcores and GiB."""
    amounts = {"guaranteed": guaranteed, "used": used, "pending": pending}
    return {
        (name, resource): np.where(np.broadcast_to(seen, TIMES.shape), np.multiply(values, unit), np.nan)
        for name, amount in amounts.items()
        for resource, unit, values in zip(
            ("vcores", "memory"), (1, 2**30), amount if isinstance(amount, tuple) else (amount, amount), strict=True
        )
        if values is not None
    }


def partition(root=100, **queues):
    return {"root": queue(root)} | {f"root.{name.replace('_', '.')}": series for name, series in queues.items()}


@pytest.fixture
def advise(prometheus, answer):
    """Takes partitions by name, and gives {partition: {queue's path below root: its row}}."""

    def run(**partitions):
        origin, series = prometheus.reserve(LENGTH), {}
        for label, queues in partitions.items():
            for path, gauges in queues.items():
                for (name, resource), values in gauges.items():
                    labels = {"instance": "exporter", "partition": label, "queue": path, "resource": resource}
                    key = ("__name__", f"yarn_queue_{name}_resources"), *labels.items()
                    series[key] = np.column_stack([origin + TIMES, values])
        prometheus.write(series)
        options = "--prometheus", prometheus.url, "--at", origin + LENGTH, "--since", "2d"
        rows = {label: {} for label in partitions}
        for row in answer("advise", *options, config=CONFIG)["yarn"]:
            rows[row["partition"]][row["queue"].removeprefix("root.")] = row
        return rows

    return run


def column(rows, key="share_percent"):
    return {path: row[key] for path, row in rows.items()}


def test_shares_follow_the_most_wanted_resource_capped_at_the_partition_and_at_least_the_mean(advise):
    rows = advise(
        dominant=partition(a=queue((30, 40.5), used=(60, 10)), b=queue((70, 59.5), used=(5, 20))),
        greedy=partition(a=queue(used=50, pending=950), b=queue(used=25)),
        nightly=partition(a=queue(used=daily(0, 96, 2 * HOUR, HOUR)(TIMES)), b=queue(used=12)),
        alone=partition(a=queue(100, used=10)),
    )
    assert column(rows["dominant"]) == {"a": 75, "b": 25}  # 60 to 20
    assert column(rows["greedy"]) == {"a": 80, "b": 20}  # 100 to 25
    assert column(rows["nightly"]) == {"a": 25, "b": 75}  # 96 / 24 to 12
    assert column(rows["dominant"], "share_now_percent") == {"a": 40.5, "b": 59.5}  # by memory
    assert "needs 60% of the partition, and its siblings 20%." in rows["dominant"]["a"]["reason"]
    assert "needs 10% of the partition." in rows["alone"]["a"]["reason"]
    assert column(rows["greedy"], "vcores_demand_peak") == {"a": 1000, "b": 25}


def test_a_change_is_worth_making_from_a_tenth_of_the_latest_share(advise):
    rows = advise(
        tenth=partition(a=queue(used=55), b=queue(used=45)),
        less=partition(a=queue(used=54.75), b=queue(used=45.25)),
        new=partition(a=queue(None, used=20), b=queue(100, used=30)),
        resized=partition(a=queue(np.where(TIMES > LENGTH - HOUR, 40, 10), used=20), b=queue(60, used=30)),
    )
    assert {label: column(queues, "worth_a_change") for label, queues in rows.items()} == {
        "tenth": {"a": True, "b": True},
        "less": {"a": False, "b": False},
        "new": {"a": True, "b": True},
        "resized": {"a": False, "b": False},
    }


def test_advice_takes_a_day_of_history_and_data_for_four_fifths_of_it(advise):
    def beside_a_steady_queue(seen):
        return partition(a=queue(used=30, seen=seen), b=queue(used=10))

    def last_40_hours(gap):
        return (TIMES > 8 * HOUR) & ((TIMES <= DAY) | (TIMES > DAY + gap))

    rows = advise(
        day=beside_a_steady_queue(TIMES > DAY),
        young=beside_a_steady_queue(TIMES > DAY + STEP),
        covered=beside_a_steady_queue(last_40_hours(gap=8 * HOUR)),
        patchy=beside_a_steady_queue(last_40_hours(gap=8 * HOUR + STEP)),
        idle=partition(a=queue(), b=queue()),
        sizeless=partition(root=None, a=queue(used=30), b=queue(used=10)),
    )
    assert column(rows["day"]) == column(rows["covered"]) == {"a": 75, "b": 25}
    assert column(rows["covered"], "coverage_percent") == {"a": 80, "b": 100}
    reasons = {"young": "Too little", "patchy": "only 79%", "idle": "asked for anything", "sizeless": "not known"}
    for label, words in reasons.items():
        assert column(rows[label]) == {"a": None, "b": None}
        assert words in rows[label]["b"]["reason"] and not rows[label]["b"]["worth_a_change"]


def test_a_queue_that_was_removed_or_may_not_use_the_partition_gets_no_share(advise):
    """A queue counts as removed once it has been silent for a twentieth of its parent's history and ten minutes."""

    def silent_for(seconds):
        return partition(a=queue(used=30, seen=TIMES <= LENGTH - seconds), b=queue(used=10))

    rows = advise(
        late=silent_for(2 * HOUR + 30 * MINUTE),
        removed=silent_for(2 * HOUR + 35 * MINUTE),
        barred=partition(a=queue(None), zero=queue(0), b=queue(99, used=10), small=queue((1, None))),
    )
    assert column(rows["late"]) == {"a": 75, "b": 25}
    assert column(rows["removed"]) == {"b": 100}
    assert column(rows["barred"]) == {"b": 95, "small": 5}


def test_a_queue_waits_only_while_it_is_below_its_guarantee_in_every_resource(advise):
    pending = daily(0, 1, 2 * HOUR, 3 * HOUR)(TIMES)
    queues = partition(
        below=queue(used=49.9, pending=(pending, 0)),
        small=queue((1, None), pending=pending),
        rounded=queue(used=49.96, pending=pending),
        full=queue(used=(60, 10), pending=pending),
        unguaranteed=queue(0, pending=pending),
        content=queue(used=10),
    )
    waited = column(advise(default=queues)["default"], "waited_below_guarantee_seconds")
    assert waited == {"below": 6 * HOUR, "small": 6 * HOUR, "rounded": 0, "full": 0, "unguaranteed": 0, "content": 0}


def test_queues_are_ordered_by_how_far_their_guarantee_moves_with_their_parents(advise):
    """The parent goes from 20 GiB to 80. Its children keep 75% and 25% of it, so they gain 45 and 15."""
    queues = partition(
        p=queue(20, used=16),
        p_a=queue(5, used=4),
        p_b=queue(15, used=12),
        q=queue(60, used=2),
        r=queue(20, used=2),
    )
    assert list(advise(default=queues)["default"]) == ["p", "q", "p.b", "p.a", "r"]
