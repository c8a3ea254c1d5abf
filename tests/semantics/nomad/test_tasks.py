"""Task figures on made-up telemetry, with the usual formula failing beside each."""

import pytest
from pytest import approx

from tests.support.nomad import PLAIN_CPU, labelled, node, queued, recorded_scrape, task
from tests.support.nomad_api import MIB
from tests.support.packs import configured, promql, recording_rules

CPU, MEMORY, LIMIT = "nomad.cpu.of_reservation", "nomad.memory.of_reservation", "nomad.memory.of_limit"
PLAIN = PLAIN_CPU.format("")


def test_1500_of_500_mhz_is_300_percent(prometheus):
    replay = prometheus.replay([task(used=1500, reserved=500)])
    assert replay.value("nomad_client_allocs_cpu_total_percent") == 40
    assert replay.value(promql(CPU)) == 300
    assert replay.value(promql("nomad.cpu.unused")) == -1000


def test_unequal_tasks_weigh_by_their_reservations(prometheus):
    replay = prometheus.replay([task(used=200, reserved=2000) + task(name="proxy", used=100, reserved=50)])
    assert replay.value("avg(100 * nomad_client_allocs_cpu_total_ticks / nomad_client_allocs_cpu_allocated)") == 105
    assert replay.value(promql(CPU)) == approx(100 * 300 / 2050)


@pytest.mark.parametrize("end", ["complete", "failed"])
def test_a_dead_task_leaves_both_sides(prometheus, end):
    dead = task(alloc="a0", used=2000, rss=90, **{end: 1})
    replay = prometheus.replay([task() + dead, dead])
    assert replay.value(PLAIN, at=0) == 210
    assert [replay.value(promql(signal), at=0) for signal in (CPU, MEMORY, LIMIT)] == [20, 10, 10]
    assert replay.value(PLAIN) == 400
    assert [replay.value(promql(signal)) for signal in (CPU, MEMORY, LIMIT, "nomad.cpu.unused")] == [None] * 4


def test_a_task_lives_on_after_its_running_counter_expires(prometheus):
    replay = prometheus.replay([task(running=1), task()])
    assert replay.value("nomad_client_allocs_cpu_total_ticks and nomad_client_allocs_running") is None
    assert replay.value(promql(CPU)) == 20


def test_the_collection_interval_does_not_matter(prometheus):
    """total_ticks_count grows by one sample for each collection, here every 10 s."""
    replay = prometheus.replay([task(used=1500, cpu_total_ticks_count=1500 * (9 + step)) for step in range(7)], 10)
    assert replay.value("rate(nomad_client_allocs_cpu_total_ticks_count[1m])") == approx(150)
    assert replay.value(promql(CPU)) == 300


def test_without_reservations_there_is_no_figure(prometheus):
    """As under Grafana Cloud's keep-list."""
    kept = [(labels, value) for labels, value in task() if "allocated" not in labels["__name__"]]
    replay = prometheus.replay([kept])
    assert [replay.value(promql(signal)) for signal in (CPU, MEMORY, LIMIT, "nomad.cpu.unused")] == [None] * 4


DRIVERS = [
    *task("raw", "a1", rss=30),
    *task("cached", "a2", rss=10, memory_usage=90 * MIB),
    *task("no-cache-yet", "a3", rss=20, memory_usage=20 * MIB, memory_cache=0),
    *task("exec2", "a4", rss=0, memory_usage=70 * MIB, memory_cache=30 * MIB),
    *task("old-cgroup-v2", "a5", rss=0, memory_usage=98 * MIB, memory_cache=0),
    *task("podman", "a6", rss=99, memory_usage=99 * MIB),
]


@pytest.mark.parametrize("recorded", [False, True])
def test_memory_is_never_a_reading_that_includes_the_cache(prometheus, recorded):
    replay = prometheus.replay([DRIVERS], rules=recording_rules("nomad") if recorded else ())
    usage = replay.by(promql("nomad.memory.usage.of_reservation", by=["job"]), "exported_job")
    assert usage == {"cached": 90, "no-cache-yet": 20, "exec2": 70, "old-cgroup-v2": 98, "podman": 99}
    for signal in (MEMORY, LIMIT):
        by_job = replay.by(promql(signal, by=["job"], recorded=recorded), "exported_job")
        assert by_job == {"raw": 30, "cached": 10, "no-cache-yet": 20, "exec2": 40}
        assert replay.value(promql(signal, recorded=recorded)) == (30 + 10 + 20 + 40) / 4
    assert replay.value(promql("nomad.memory.unused", recorded=recorded)) == 300 * MIB


def test_a_task_past_its_reservation_has_no_share_of_a_limit_that_nomad_does_not_report(prometheus):
    unlimited, over_its_maximum = task(rss=150), task(name="b", rss=210, memory_max_allocated=200 * MIB)
    replay = prometheus.replay([unlimited + over_its_maximum + task(name="c", rss=30)])
    assert replay.by(promql(LIMIT, by=["alloc", "task"]), "task") == {"b": 105, "c": 30}
    assert replay.value(promql(LIMIT)) == 100 * (210 + 30) / (200 + 100)
    assert replay.value(promql(MEMORY, task="app")) == 150


def test_each_task_brings_its_own_limit(prometheus):
    replay = prometheus.replay([task(rss=150, memory_max_allocated=300 * MIB) + task(name="proxy", rss=50)])
    by_max = "100 * sum(nomad_client_allocs_memory_rss) / sum(nomad_client_allocs_memory_max_allocated)"
    assert replay.value(by_max) == approx(66.67, abs=0.01)
    assert (replay.value(promql(MEMORY)), replay.value(promql(LIMIT))) == (100, 50)


def test_equal_names_in_two_clusters_never_merge(prometheus):
    config = configured(nomad={"prometheus": {"cluster_label": "region"}})
    east, west = (
        labelled(task(used=1000) + queued(1), region="east"),
        labelled(task(alloc="a2") + queued(2), region="west"),
    )
    replay = prometheus.replay([east + west])
    assert replay.value(PLAIN) == 110
    assert replay.by(promql(CPU, config, ["cluster", "job"]), "region") == {"east": 200, "west": 20}
    assert replay.by(promql("nomad.allocations.queued", config, ["cluster"]), "region") == {"east": 1, "west": 2}
    assert replay.value(promql(CPU, config, cluster="east", job="web")) == 200


def test_a_death_that_only_one_replica_has_seen_counts(prometheus):
    config = configured(nomad={"prometheus": {"replica_label": "replica"}})
    early = labelled(task() + task(alloc="a0", used=2000), replica="0")
    late = labelled(task() + task(alloc="a0", used=2000, complete=1), replica="1")
    replay = prometheus.replay([early + late])
    assert replay.value("sum(nomad_client_allocs_cpu_allocated)") == 2000
    assert replay.value(promql("nomad.cpu.unused", config)) == 400


def test_a_parent_job_does_not_select_a_longer_name(prometheus):
    run = task("report/periodic-1700000000", labels={"parent_id": "report"})
    replay = prometheus.replay([run + task("report-2", "a2", used=500) + task("report/x", "a3", used=500)])
    assert replay.value(promql(CPU, job="report")) == 20


def test_with_child_jobs_apart_each_run_is_a_job_and_nothing_is_relabelled(prometheus):
    run = task("report/periodic-1700000000", labels={"parent_id": "report"})
    replay = prometheus.replay([run + task("web", "a2", used=500)])
    apart = promql(CPU, configured(nomad={"prometheus": {"child_jobs": "apart"}}), ["job"])
    assert "label_replace" not in apart
    assert replay.by(apart, "exported_job") == {"report/periodic-1700000000": 20, "web": 100}
    assert replay.by(promql(CPU, by=["job"]), "exported_job") == {"report": 20, "web": 100}


def test_task_metrics_go_by_job_name_and_queued_allocations_by_id(prometheus):
    replay = prometheus.replay([recorded_scrape("steady")])
    assert "Pretty Name, v2" in replay.by(promql(CPU, by=["job"]), "exported_job")
    assert "named-id" in replay.by(promql("nomad.allocations.queued", by=["job"]), "exported_job")


def test_a_former_leaders_summary_is_not_added(prometheus):
    replay = prometheus.replay([queued(3, instance="old-leader") + queued(3, instance="new-leader")])
    assert replay.value("sum(nomad_nomad_job_summary_queued)") == 6
    assert replay.value(promql("nomad.allocations.queued")) == 3


@pytest.mark.parametrize("interval", [15, 60])
class TestAtEitherScrapeInterval:
    def test_throttling_is_a_share_of_time(self, prometheus, interval):
        scrapes = [task(cpu_throttled_time=(3600 + step * interval) * 0.25e9) for step in range(30)]
        scrapes[-3] = []
        assert prometheus.replay(scrapes, interval).value(promql("nomad.cpu.throttled")) == approx(25)

    def test_a_young_task_is_judged_by_the_time_that_it_ran(self, prometheus, interval):
        def throttled(second):
            return (second // 30 * 24 + min(second % 30, 24)) * 1e9

        scrapes = [task(cpu_throttled_time=throttled(second)) for second in range(0, 361, interval)]
        replay = prometheus.replay(scrapes, interval)
        assert [replay.value(promql("nomad.cpu.throttled"), at) for at in (60, 120)] == approx([80, 80])
        assert replay.value(promql("nomad.cpu.throttled"), 360) == approx(80, abs=1.5)  # the window may cut a burst

    @pytest.mark.parametrize("age", [30, 6])
    def test_a_restarted_task_throttles_from_zero_again(self, prometheus, interval, age):
        scrapes = [task(cpu_throttled_time=(step % (age - 2) + 1) * interval * 0.25e9) for step in range(age)]
        assert prometheus.replay(scrapes, interval).value(promql("nomad.cpu.throttled")) == approx(25)

    def test_a_single_oom_kill_is_counted_after_its_counter_expires(self, prometheus, interval):
        quiet, minute = node() + task(), 60 // interval
        replay = prometheus.replay([quiet] * minute + [node() + task(oom_killed=1)] * minute + [quiet] * 5, interval)
        if not prometheus.victoria:  # whose increase() does count a new series from 0
            assert not replay.value("sum(increase(nomad_client_allocs_oom_killed[15m]))")
        assert replay.value(promql("nomad.task.oom_kills")) == 1

    def test_restarts_add_up_over_expiries(self, prometheus, interval):
        counts = [count for count in (0, 1, 3, 0, 1, 0, 0, 2, 0) for _ in range(60 // interval)]
        replay = prometheus.replay([node() + (task(restart=n) if n else task()) for n in counts], interval)
        assert replay.value(promql("nomad.task.restarts")) == 6

    def test_a_missed_scrape_repeats_no_event(self, prometheus, interval):
        for missed in (3, 4):  # on and off the steps of the query
            scrapes = [node() + task()] + [node() + task(restart=2)] * 8
            scrapes[missed] = []
            assert prometheus.replay(scrapes, interval).value(promql("nomad.task.restarts")) == 2

    def test_events_leave_the_window(self, prometheus, interval):
        scrapes = [node() + task(restart=1)] * 2 + [node() + task()] * (1020 // interval)
        replay = prometheus.replay(scrapes, interval)
        assert [replay.value(promql("nomad.task.restarts"), at) for at in (840, 1020)] == [1, None]
