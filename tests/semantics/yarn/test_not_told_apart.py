"""Made-up cases that docs/explanation/yarn.md lists as beyond the telemetry. `-k not_told_apart` finds more."""

from tests.semantics.yarn.telemetry import about, as_old_release, changed, jmx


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
