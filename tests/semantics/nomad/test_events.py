"""Counting restarts and failures: on the lab's timeline against Nomad's API, and on made-up counters for longer."""

import pytest

from tests.incidents.telemetry import NomadLab
from tests.support import nomad_timelines
from tests.support.alerts import assert_firing
from tests.support.nomad import labelled, node, task, without_yarn
from tests.support.packs import configured, promql

RESTARTS, FAILED = "nomad.task.restarts", "nomad.task.failed_allocations"
NAIVE = "sum(increase(nomad_client_allocs_restart[15m]))"
LIFETIME = 60
# (the real interval, the one in the config)
INTERVALS = [(5, 5), (15, 15), (60, 60), (5, 30), (15, 30), (60, 30)]


def told(seconds, **prometheus):
    return without_yarn(configured(scrape_interval=f"{seconds}s", nomad={"prometheus": prometheus}))


def counter(events, at):
    """What Nomad shows at a time: the events since the counter last expired, or 0 while it is absent."""
    value, last = 0, None
    for time in (time for time in events if time <= at):
        value, last = 1 + (value if last is not None and time - last < LIFETIME else 0), time
    return value if last is not None and at - last < LIFETIME else 0


def restarting(events, seconds, interval, offset=0):
    values = (counter(events, at - offset) for at in range(0, seconds + 1, interval))
    return [node() + (task(restart=value) if value else task()) for value in values]


@pytest.mark.parametrize(("interval", "config"), INTERVALS)
def test_the_labs_restarts_and_failures_are_those_of_the_api(prometheus, interval, config):
    api = nomad_timelines.load("incidents")
    replay = prometheus.replay(NomadLab("incidents").scrapes(interval, 14), interval)
    last = 14 * 60 // nomad_timelines.PAGE_SECONDS
    ours = replay.by(promql(RESTARTS, told(config), ["job"]), "exported_job")
    right = dict(api.restarts[last])
    # Its counter is gone for 20 s in 80, which only closer scrapes are sure to see.
    if interval > 15:
        assert 0 < ours.pop("seldom") <= right.pop("seldom")
    assert ours == right
    assert replay.by(promql(FAILED, told(config), ["job"]), "exported_job") == api.failures[last]
    assert replay.value(NAIVE) < 0.9 * sum(api.restarts[last].values())


@pytest.mark.parametrize(("interval", "config"), INTERVALS)
@pytest.mark.parametrize("missed", [1, 4, 9])
def test_a_gap_in_the_scrapes_repeats_no_restart(prometheus, interval, config, missed):
    scrapes = restarting(range(10, 10 + 46 * 17, 17), 840, interval)
    start = 240 // interval
    scrapes[start : start + missed] = [[]] * missed
    assert prometheus.replay(scrapes, interval).value(promql(RESTARTS, told(config))) == 46


def test_a_counter_that_is_older_than_the_window_counts_only_its_growth(prometheus):
    scrapes = restarting(range(5, 1800, 20), 1800, 30)
    scrapes[40:44] = [[]] * 4
    replay = prometheus.replay(scrapes, 30)
    assert replay.value(promql(RESTARTS), at=1800 - 15) == 15 * 3


def test_a_counter_that_had_expired_before_a_gap_is_a_new_one_after_it(prometheus):
    scrapes = restarting([10, 310], 420, 15)
    scrapes[18:22] = [[]] * 4
    assert prometheus.replay(scrapes, 15).value(promql(RESTARTS)) == 2


@pytest.mark.parametrize(("interval", "period"), [(15, 75), (5, 66), (5, 75)])
def test_a_counter_that_expires_between_two_steps_of_the_query_is_counted_again(prometheus, interval, period):
    replay = prometheus.replay(restarting(range(1, 12 * period, period), 870, interval), interval)
    assert replay.value(promql(RESTARTS)) == 12
    assert not replay.value(NAIVE) or prometheus.victoria


def test_each_replica_of_an_ha_pair_counts_for_itself(prometheus):
    """One is a scrape behind the other, so at every moment one of them shows the counter."""
    events = range(1, 900, 90)
    pair = zip(restarting(events, 870, 30), restarting(events, 870, 30, offset=30), strict=True)
    replay = prometheus.replay(
        [labelled(first, replica="a") + labelled(other, replica="b") for first, other in pair], 30
    )
    assert replay.value("min_over_time(count(nomad_client_allocs_restart)[14m:30s])") == 1
    assert replay.value(promql(RESTARTS, told(30, replica_label="replica"))) == 10


def crash_loop(minutes, lasts_from=None, **labels):
    """Nomad's default policies: two restarts and a failure, then a wait that doubles from 30 s up to an hour."""
    starts, wait = [0], 30
    while starts[-1] < minutes * 60:
        starts.append(starts[-1] + 40 + wait)
        wait = min(2 * wait, 3600)
    recovery = next((start for start in starts if lasts_from is not None and start >= lasts_from * 60), None)

    def scrape(at):
        series = node()
        for start in (start for start in starts if start <= at and start <= (recovery or start)):
            counts = {"restart": counter([start + 2, start + 20], at), "failed": 2 * counter([start + 40], at)}
            if start == recovery or at < start + 40 + LIFETIME:
                shown = {name: value for name, value in counts.items() if value and start != recovery}
                series += task(alloc=f"a{start}", labels=labels, **shown)
        return series

    return [scrape(at) for at in range(0, minutes * 60 + 1, 60)]


LOOP_ALERTS = pytest.mark.parametrize("alert", ["NomadTaskRestarting", "NomadAllocationsFailing"])
ONE_TASK = [{"exported_job": "web", "task": "app"}]


def by_minute(*spans):
    return {minute * 60: firing for minutes, firing in spans for minute in minutes}


@LOOP_ALERTS
def test_a_crash_loop_is_one_alert_through_hour_long_back_offs(alert):
    assert_firing(alert, crash_loop(330), by_minute((range(10, 331, 2), ONE_TASK)), 60, told(60))


@LOOP_ALERTS
def test_it_resolves_once_an_allocation_has_lasted_a_quarter_of_an_hour(alert):
    """The allocation that starts in minute 36 stays up."""
    expected = by_minute((range(10, 51), ONE_TASK), (range(56, 120), []))
    assert_firing(alert, crash_loop(120, lasts_from=30), expected, 60, told(60))


@LOOP_ALERTS
def test_a_periodic_jobs_failed_runs_do_not_hold_it(alert):
    scrapes = crash_loop(6, parent_id="web") + [node()] * 30
    assert_firing(alert, scrapes, by_minute(([12], ONE_TASK), ([30], [])), 60, told(60))


@LOOP_ALERTS
def test_the_labs_mended_job_stops_paging(alert):
    expected = by_minute(([10, 17], [{"task": "app"}]), (range(24, 39), []))
    scrapes = NomadLab("incidents").scrapes(15, 38)
    assert_firing(alert, scrapes, expected, 15, told(30), among={"exported_job": "mended"}, evaluated_every=60)
