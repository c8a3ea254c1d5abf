"""YARN's untidy history, as the exporter publishes it. Amounts are vcores, each with a GiB."""

import numpy as np
import pytest
from pytest import approx

from tests.support.datadog import Account
from tests.support.history import DAY, HOUR, MINUTE

CONFIG = "nomad: {enabled: false}\nyarn: {prometheus: {exporter: rest}, datadog: {source: rest}}\n"
ORIGIN = 1_600_041_600


def exporter(queues, name="exporter", every=60, early=0, seen=lambda times: times > 0, length=DAY, **labels):
    """`queues` maps a path to its use, or to amounts by gauge. An amount is a number or a function of time."""
    times = np.arange(every, length + 1, every) - early
    times = times[seen(times)]
    for queue, gauges in queues.items():
        gauges = gauges if isinstance(gauges, dict) else {"used": gauges}
        for gauge, amount in ({"pending": 0, "guaranteed": 100 if queue == "root" else None} | gauges).items():
            values = np.broadcast_to(amount(times) if callable(amount) else amount, times.shape).astype(float)
            for resource, unit in ("vcores", 1), ("memory", 2**30):
                own = {"instance": name, "queue": queue, "partition": "(default)", "resource": resource} | labels
                known = ~np.isnan(values)
                if known.any():
                    yield f"yarn_queue_{gauge}_resources", own, times[known], values[known] * unit, every


@pytest.fixture
def in_prometheus(prometheus):
    """There are no staleness markers, as after a backfill."""

    def store(*series, length=DAY):
        origin = prometheus.reserve(length)
        prometheus.write(
            {
                tuple(sorted((labels | {"__name__": name}).items())): np.column_stack([origin + times, values])
                for name, labels, times, values, _ in series
            }
        )
        return "--prometheus", prometheus.url, "--at", origin + length, "--since", f"{length}s"

    return store


@pytest.fixture(params=["prometheus", "datadog"])
def store(request, in_prometheus, datadog):
    def in_datadog(*series, length=DAY):
        account = Account()
        for name, labels, times, values, every in series:
            tags = [f"{'host' if key == 'instance' else key}:{value}" for key, value in labels.items()]
            points = zip((ORIGIN + times - every).tolist(), values.tolist(), strict=True)
            account.store(f"allocgauge.{name}", tags, every, points)
        datadog(account)
        return "--datadog", "--at", ORIGIN + length, "--since", f"{length}s"

    return in_prometheus if request.param == "prometheus" else in_datadog


def vcore_hours(found):
    return {row["queue"]: row["vcore_hours"] for row in found["yarn"]}


def until(end, before, after=np.nan):
    return lambda times: np.where(times <= end, before, after)


def test_two_exporters_that_overlap_count_once(store, answer):
    queues = {"root": 40, "root.a": 40}
    first = exporter(queues, "first", seen=lambda times: times <= 22 * HOUR)
    second = exporter(queues, "second", early=7, seen=lambda times: times > 2 * HOUR)
    found = answer("usage", *store(*first, *second), config=CONFIG)
    [whole] = found["yarn_capacity"]
    assert (vcore_hours(found), whole["vcore_capacity_hours"], whole["coverage_percent"]) == (
        {"root.a": 960},
        2400,
        100,
    )


def test_one_exporter_under_two_scrape_jobs_counts_once(in_prometheus, answer):
    series = (found for job in "ab" for found in exporter({"root": 40, "root.a": 40}, job=job, length=2 * HOUR))
    assert vcore_hours(answer("usage", *in_prometheus(*series, length=2 * HOUR), config=CONFIG)) == {"root.a": 80}


@pytest.mark.parametrize("command", ["usage", "advise"])
def test_two_clusters_that_nothing_tells_apart_are_refused(store, cli, command):
    """They differ for only two hours of the day."""
    busy = until(22 * HOUR, 40, 10)
    east, west = exporter({"root": 40, "root.a": 40}, "east"), exporter({"root": busy, "root.a": busy}, "west")
    outcome = cli(command, *store(*east, *west), config=CONFIG)
    assert (outcome.code, outcome.out) == (2, "")
    assert ".cluster_label" in outcome.err and "east" in outcome.err and "west" in outcome.err


def test_clusters_with_a_usual_label_are_added_up(store, answer):
    series = (found for env in "ab" for found in exporter({"root": 40, "root.a": 40}, env=env, length=2 * HOUR))
    found = answer("usage", *store(*series, length=2 * HOUR), config=CONFIG)
    assert (vcore_hours(found), len(found["yarn_capacity"])) == ({"root.a": 160}, 2)


def test_a_queue_is_billed_while_it_is_a_leaf(store, answer):
    """The child of `b` is removed, and its gauges stay at 0."""
    queues = {
        "root": 50,
        "root.a": 40,
        "root.a.new": until(18 * HOUR, np.nan, 40),
        "root.b": 10,
        "root.b.old": until(6 * HOUR, 10, 0),
    }
    found = answer("usage", *store(*exporter(queues)), config=CONFIG)
    assert vcore_hours(found) == {"root.a": 720, "root.a.new": 240, "root.b": 180, "root.b.old": 60}


def test_a_parent_is_not_billed_for_a_child_whose_figure_is_missing(store, answer):
    child = {"used": until(18 * HOUR, 40), "guaranteed": 50}
    found = answer("usage", *store(*exporter({"root": 40, "root.a": 40, "root.a.only": child})), config=CONFIG)
    assert vcore_hours(found) == {"root.a.only": 720}
    assert [(gap["subject"], gap["seconds"]) for gap in found["gaps"]] == [("a queue below root.a", 6 * HOUR)]


def test_a_reservation_is_neither_billed_nor_asked_for_twice(in_prometheus, answer):
    gauges = {"used": 22, "reserved": 20, "pending": 20}
    options = in_prometheus(*exporter({"root": gauges, "root.a": gauges}))
    assert vcore_hours(answer("usage", *options, config=CONFIG)) == {"root.a": 48}
    assert answer("advise", *options, config=CONFIG)["yarn"][0]["vcores_demand_peak"] == 22


def test_where_reservations_cannot_be_told_the_bill_says_so(store, answer):
    for gauges, is_said in ({"used": 9, "allocated": 2}, False), ({"used": 2}, True):
        options = store(*exporter({"root": gauges, "root.a": gauges}, length=HOUR), length=HOUR)
        found = answer("usage", *options, config=CONFIG)
        assert vcore_hours(found) == {"root.a": 2}
        assert any("only reserved" in note for note in found["notes"]) == (is_said and "--datadog" in options)


def test_an_outage_is_not_carried_and_a_short_one_is_bridged(in_prometheus, answer):
    def seen(times):
        return ~((times > HOUR) & (times <= 65 * MINUTE) | (times > 2 * HOUR) & (times <= 126 * MINUTE))

    series = exporter({"root": 60, "root.a": 60}, seen=seen, length=4 * HOUR)
    found = answer("usage", *in_prometheus(*series, length=4 * HOUR), config=CONFIG)
    assert (vcore_hours(found), found["yarn_capacity"][0]["coverage_percent"]) == ({"root.a": 234}, 97.5)
    assert [(gap["start"][11:16], gap["end"][11:16]) for gap in found["gaps"]] == [("02:00", "02:06")]


def test_samples_an_hour_apart_are_refused(in_prometheus, cli):
    outcome = cli("usage", *in_prometheus(*exporter({"root": 60, "root.a": 60}, every=HOUR)), config=CONFIG)
    assert (outcome.code, outcome.out) == (3, "") and "only downsampled data" in outcome.err


def test_users_pay_only_while_they_hold_something_and_no_more_than_was_granted(in_prometheus, answer):
    """Ann is away for 3 minutes in each 10. An older exporter shows Bob's reservation, and YARN has Eve below 0."""
    held = {
        ("root.a", "ann"): lambda times: np.where(times % 600 < 180, np.nan, 10),
        ("root.b", "bob"): 25,
        ("root.b", "eve"): -1,
    }
    users = [
        ("yarn_user_used_resources", *rest)
        for (queue, user), amount in held.items()
        for name, *rest in exporter({queue: amount}, user=user, length=HOUR)
        if "used" in name
    ]
    options = in_prometheus(*exporter({"root": 15, "root.a": 10, "root.b": 5}, length=HOUR), *users, length=HOUR)
    rows = answer("usage", *options, "--by", "user", config=CONFIG)["yarn"]
    assert {row["user"]: row["vcore_hours"] for row in rows} == {"ann": 7, "bob": 5}


def test_a_queue_that_is_removed_is_not_billed_for_five_minutes_more(in_prometheus, answer):
    series = exporter({"root": until(HOUR, 60, 0), "root.a": until(HOUR, 60)}, length=2 * HOUR)
    assert vcore_hours(answer("usage", *in_prometheus(*series, length=2 * HOUR), config=CONFIG)) == {"root.a": 60}


@pytest.mark.parametrize("interval", ["5m", "1s"])
def test_the_configs_scrape_interval_changes_no_bill_and_hides_no_peak(in_prometheus, answer, interval):
    """The peak is in the last scrape before a restart, which the next follows by 4 s."""
    restart = HOUR + 37

    def use(times):
        return np.where(times == restart, 90, 10)

    before = exporter({"root": use, "root.a": use}, every=15, early=8, seen=lambda t: t <= restart, length=2 * HOUR)
    after = exporter({"root": 10, "root.a": 10}, every=15, early=4, seen=lambda t: t > restart, length=2 * HOUR)
    joined = [
        (*old[:2], np.append(old[2], new[2]), np.append(old[3], new[3]), 15)
        for old, new in zip(before, after, strict=True)
    ]
    options, config = in_prometheus(*joined, length=2 * HOUR), f"{CONFIG}scrape_interval: {interval}"
    assert vcore_hours(answer("usage", *options, config=config)) == {"root.a": approx(20, abs=80 * 15 / HOUR)}
    assert answer("advise", *options, config=config)["yarn"][0]["vcores_demand_peak"] == 90
