"""Guarantees in states that no capture holds. Each is made up, by changing a real scrape as YARN would."""

import pytest

from tests.semantics.yarn.absolute import BUSY, IDLE, OVERDRAWN, with_fractions_that_add_up
from tests.semantics.yarn.telemetry import WITHHELD, about, as_old_release, changed, gauge, jmx, without


def test_withheld_an_overdrawn_absolute_queue(replay):
    assert replay(OVERDRAWN).of_guarantee("root.a") == (WITHHELD, WITHHELD)


def test_an_absolute_queue_gives_itself_away_where_the_fractions_do_not(replay):
    assert replay(with_fractions_that_add_up(BUSY)).of_guarantee("root.a") == about(WITHHELD, 4)


def test_a_sibling_with_room_gives_it_away_too(replay):
    assert replay(with_fractions_that_add_up(OVERDRAWN)).of_guarantee("root.a") == (WITHHELD, WITHHELD)


def test_not_told_apart_absolute_queues_that_are_all_overdrawn_and_whose_fractions_add_up(replay, recorded):
    no_room = changed(OVERDRAWN, "root.b", AvailableVCores=0, AvailableMB=0)
    figures = replay(*map(with_fractions_that_add_up, (IDLE, no_room)))
    assert figures.of_guarantee("root.a") == about(50 if recorded else 10, 120)


def test_the_floor_of_a_32_bit_fraction_is_yarns_own(replay):
    """70% of 10 vcores is 6."""
    scrape = changed(jmx("over-guarantee"), "root", GuaranteedVCores=10)
    scrape = changed(scrape, "root.a", GuaranteedVCores=6, GuaranteedAbsoluteCapacity=0.7, AbsoluteUsedCapacity=1.1)
    assert replay(scrape).one("queue.vcores.of_guarantee", queue="root.a") == about(100 * 11 / 6)


@pytest.mark.parametrize("labelled", [False, True])
def test_memory_that_is_no_multiple_of_the_minimum_allocation(replay, labelled):
    size = 32768 + 1000
    scrape = changed(jmx("over-guarantee"), CapabilityMB=size + 16384 * labelled)
    scrape = changed(scrape, "root", AvailableMB=size - 18432)
    scrape = changed(scrape, "root.b", AbsoluteUsedCapacity=15360 / size)
    figures = replay(scrape)
    assert figures.one("queue.memory.of_guarantee", queue="root.b") == about(100 * 15360 / (size * 0.3333))
    assert figures.one("trust.drifted_queues") == 0


def test_a_queue_with_no_capacity_has_no_percentage(replay):
    nothing = {"GuaranteedVCores": 0, "GuaranteedMB": 0, "GuaranteedAbsoluteCapacity": 0, "UsedCapacity": 11}
    figures = replay(changed(jmx("over-guarantee"), "root.a", **nothing))
    assert figures.of_guarantee("root.a") == (None, None)
    assert figures.both("queue.*.used", queue="root.a") == (11, 3072)
    assert figures.one("queue.dominant.of_guarantee", queue="root.a") is None


def test_small_containers_do_not_pass_for_the_default_calculator(replay):
    """root.b is out of vcores in spot. In the default partition it runs four containers of one vcore."""
    small = {"AllocatedVCores": 4, "AllocatedMB": 12288, "AbsoluteUsedCapacity": 0.75, "AMResourceLimitVCores": 1}
    figures = replay(changed(jmx("labels"), "root.b", **small))
    assert figures.one("queue.dominant.of_guarantee", queue="root.b", partition="spot") is WITHHELD


def test_fair_policies_that_share_only_memory(replay):
    figures = replay(changed(jmx("fair"), "root.a", SteadyFairShareVCores=0))
    assert figures.of_guarantee("root.a") == about(None, 37.5)
    assert figures.one("queue.dominant.of_guarantee", queue="root.a") == about(37.5)


def test_fair_limits_on_old_releases_and_reservations(replay):
    scrape = changed(
        jmx("fair"), "root.b", MaxShareMB=2**31 - 1, ReservedMB=4096, AmResourceUsageMB=1024, MaxAMShareMB=4096
    )
    figures = replay(as_old_release(scrape))
    assert figures.both("queue.*.of_maximum", queue="root.b") == about(12.5, 25)
    assert figures.by("queue.am.of_limit", "queue") == {"root.b": 25}


def test_application_masters_are_held_to_their_limit_in_both_resources(replay):
    """root.eng.etl may have 4 vcores and 7168 MB for them."""
    in_memory = changed(jmx("nested"), "root.eng.etl", UsedAMResourceVCores=1, UsedAMResourceMB=4096)
    in_vcores = changed(in_memory, "root.eng.etl", UsedAMResourceVCores=4)
    figures = replay(in_memory, in_vcores)
    assert [figures.one("queue.am.of_limit", at, queue="root.eng.etl") for at in (0, 15)] == about(57.1, 100)


def test_the_default_calculator_holds_application_masters_to_memory_alone(replay):
    scrape = changed(jmx("memory-only"), "root.a", UsedAMResourceVCores=3, UsedAMResourceMB=512, AMResourceLimitMB=2048)
    assert gauge(scrape, "AMResourceLimitVCores", "root.a") == 1
    assert replay(scrape).one("queue.am.of_limit", queue="root.a") == 25


@pytest.mark.parametrize("recorded", [True])
class TestRemembering:
    def vcores(self, figures, queue="root.a", partition=""):
        return figures.one("queue.vcores.of_guarantee", queue=queue, partition=partition)

    def test_it_lasts_and_outlives_a_failed_scrape(self, replay):
        assert self.vcores(replay(IDLE, BUSY, [], BUSY, BUSY)) == 100

    def test_it_is_forgotten_when_the_partition_grows(self, replay):
        grown = changed(changed(BUSY, "root", GuaranteedVCores=200), "root.a", AbsoluteUsedCapacity=0.05)
        figures = replay(IDLE, BUSY, grown)
        assert figures.one("queue.vcores.used", queue="root.a") == 10
        assert self.vcores(figures) is WITHHELD

    def test_it_is_forgotten_when_a_labelled_partition_grows(self, replay):
        grown = changed(jmx("labels"), "root", "spot", AvailableVCores=5)
        assert self.vcores(replay(jmx("labels-idle"), grown), "root.b", "spot") is WITHHELD

    def test_it_is_forgotten_at_a_refresh(self, replay):
        counter = {"__name__": "Hadoop_ResourceManager_RefreshQueuesNumOps", "instance": "rm1"}
        figures = replay(IDLE, [*BUSY, (counter, 0)], [*BUSY, (counter, 1)])
        assert [figures.one("queue.vcores.of_guarantee", at, queue="root.a") for at in (15, 30)] == [100, WITHHELD]

    def test_it_is_forgotten_when_the_queues_fraction_changes(self, replay):
        assert self.vcores(replay(IDLE, changed(BUSY, "root.a", GuaranteedAbsoluteCapacity=0.6))) is WITHHELD

    def test_it_is_forgotten_when_a_siblings_guarantee_changes(self, replay):
        refreshed = changed(jmx("labels"), "root.a", "spot", AvailableVCores=6)
        assert self.vcores(replay(jmx("labels-idle"), refreshed), "root.b", "spot") is WITHHELD

    def test_not_told_apart_a_change_through_the_api_that_no_queue_with_room_shows(self, replay):
        """Whatever root.b is now promised, up to the 4 vcores that it holds, the telemetry is the same."""
        no_room = changed(jmx("labels"), "root.a", "spot", AvailableVCores=0, AvailableMB=0)
        assert self.vcores(replay(jmx("labels-idle"), no_room), "root.b", "spot") == 100

    def test_it_is_forgotten_when_the_queue_runs_out_below_it(self, replay):
        shrunk = changed(jmx("labels"), "root.a", "gpu", AvailableVCores=0)
        assert self.vcores(replay(jmx("labels-idle"), shrunk), "root.a", "gpu") is WITHHELD


class TestGiven:
    def test_it_fills_in_for_one_queue_in_one_partition(self, replay):
        figures = replay(jmx("labels"), guarantees=[{"queue": "root.b", "partition": "spot", "vcores": 4}])
        assert figures.of_guarantee("root.b", "spot") == about(100, 25)
        assert figures.of_guarantee("root.b") == about(200, 50)

    def test_a_standby_does_not_double_it(self, replay):
        figures = replay(jmx("ha"), guarantees=[{"queue": "root.a", "vcores": 10, "memory_mb": 3072}])
        assert figures.of_guarantee("root.a") == about(110, 100)

    def test_one_for_a_cluster_comes_before_one_for_all(self, replay):
        given = [{"queue": "root.a", "vcores": 10}, {"queue": "root.a", "cluster": "west", "vcores": 20}]
        figures = replay(jmx("absolute", dc="east") + jmx("absolute", dc="west"), cluster_label="dc", guarantees=given)
        assert figures.by("queue.vcores.of_guarantee", "cluster", queue="root.a") == {"east": 100, "west": 50}

    @pytest.mark.parametrize(
        ("entries", "cause"),
        [
            ("{queue: etl, vcores: 1}", "full path"),
            ("{queue: root.a}", "vcores, memory_mb or both"),
            ("{queue: root.a, vcores: 0}", "greater than 0"),
            ("{queue: root.a, vcores: 1, cluster: east}", "cluster_label"),
            ("{queue: root.a, vcores: 1}, {queue: root.a, memory_mb: 1}", "already has"),
        ],
    )
    def test_a_bad_one_is_refused(self, cli, entries, cause):
        outcome = cli("query", "yarn.queue.vcores.of_guarantee", config=f"yarn:\n  guarantees: [{entries}]\n")
        assert (outcome.code, outcome.out) == (2, "")
        assert "allocgauge.yaml:2" in outcome.err
        assert cause in outcome.err


class TestOldReleases:
    def test_memory_under_the_default_calculator(self, replay):
        figures = replay(as_old_release(jmx("memory-only")))
        assert figures.of_guarantee("root.a") == about(None, 52.1)
        assert figures.of_guarantee("root.b") == about(None, 125)
        assert figures.one("queue.dominant.of_guarantee", queue="root.b") == about(125)
        assert figures.both("cluster.*.allocated") == about(43.75, 81.25)

    def test_withheld_only_what_an_overdrawn_queue_hides(self, replay):
        nested, over = (replay(as_old_release(jmx(name))) for name in ("nested", "over-guarantee"))
        assert nested.of_guarantee("root.eng.etl") == about(50, 37.5)
        assert over.of_guarantee("root.a") == (WITHHELD, WITHHELD)
        assert over.of_guarantee("root.b") == about(WITHHELD, 140.6)

    def test_the_cluster_comes_from_all_its_nodes_or_not_at_all(self, replay):
        old = as_old_release(jmx("labels"))
        figures = replay(old, without(old, "nm3"), changed(old, instance="nm2", AllocatedVCores=-12))
        assert [figures.one("cluster.vcores.allocated", at) for at in (0, 15, 30)] == [62.5, WITHHELD, WITHHELD]
