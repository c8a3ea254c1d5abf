"""Made-up cases that docs/explanation/yarn.md lists as beyond the telemetry. `-k not_told_apart` finds more."""

from tests.semantics.yarn.telemetry import Figures, about, as_old_release, changed, jmx
from tests.support.scrapes import yarn_scrape


def test_both_resourcemanagers_count_just_after_a_failover_under_prom(prometheus):
    page = [(labels, value) for labels, value in yarn_scrape("ha") if labels["instance"] == "rm1"]

    def serving(instance, received):
        heartbeats = ({"__name__": "rpc_received_bytes", "servername": "ResourceTrackerService"}, received)
        return [(labels | {"instance": instance}, value) for labels, value in (*page, heartbeats)]

    before = [serving("rm1", step) for step in range(4)]
    after = [serving("rm1", 4) + serving("rm2", step) for step in range(4)]
    figures = Figures.of(prometheus, before + after, "builtin", with_rules=False)
    assert [figures.one("queue.vcores.used", at, queue="root.a") for at in (45, 75, 105)] == [11, 22, 11]
    assert figures.one("queue.vcores.of_guarantee", 75, queue="root.a") == about(220)


def test_a_drifted_default_partition_that_is_no_multiple_of_the_minimum_allocation(replay):
    """18432 of 33768 MB are allocated. With labelled nodes beside them, only the rounded gauge gives the size."""
    scrape = changed(jmx("over-guarantee"), CapabilityMB=33768 + 16384)
    scrape = changed(scrape, "root", AvailableMB=33768 - 18432, AllocatedMB=18432 - 4096, AllocatedVCores=12)
    assert replay(scrape).one("partition.memory.allocated") == about(100 * (18432 - 1000) / 32768)


def test_an_old_release_with_labels_counts_memory_in_whole_gib(replay):
    """A container of 512 MB on an empty labelled node counts as 1024."""
    old = as_old_release(jmx("labels-idle"))
    one_container = changed(old, instance="nm2", AllocatedGB=1, AvailableGB=15, AllocatedVCores=1, AvailableVCores=7)
    assert replay(one_container).one("cluster.memory.allocated") == about(100 * 1024 / 49152)


def test_a_fair_maximum_in_percent_stays_as_it_was_loaded(replay):
    """The cluster has doubled. Had root.a's 12 vcores been set as 75%, it would now hold 9 of 24."""
    doubled = changed(jmx("fair"), "root", SteadyFairShareVCores=32, SteadyFairShareMB=65536)
    assert replay(doubled).one("queue.vcores.of_maximum", queue="root.a") == about(100 * 9 / 12)
