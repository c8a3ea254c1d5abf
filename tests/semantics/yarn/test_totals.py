"""Drift, gauges caught mid-update, and telemetry that repeats itself. States are made up by changing a real scrape."""

import pytest

from tests.semantics.yarn.telemetry import WITHHELD, Figures, about, changed, jmx
from tests.support.packs import configured, promql
from tests.support.scrapes import yarn_scrape


def with_phantoms(scrape, queues, vcores, mb):
    """Containers whose release the totals of these queues missed."""
    for queue, (has_vcores, has_mb) in queues.items():
        scrape = changed(scrape, queue, AllocatedVCores=has_vcores + vcores, AllocatedMB=has_mb + mb)
    return scrape


def test_totals_that_read_too_high_are_repaired(replay):
    queues = {"root": (26, 17408), "root.eng": (10, 13312), "root.eng.etl": (8, 12288)}
    figures = replay(with_phantoms(jmx("nested"), queues, 3, 4096))
    assert figures.of_guarantee("root.eng.etl") == about(50, 37.5)
    assert figures.both("cluster.*.allocated") == figures.both("partition.*.allocated") == about(81.25, 26.6)
    assert figures.one("trust.drifted_queues") == 3
    assert figures.one("trust.nodes_gap") == 100 * 3 / 32


def test_withheld_a_drifted_queue_with_no_room(replay):
    figures = replay(with_phantoms(jmx("over-guarantee"), {"root": (14, 18432), "root.a": (11, 3072)}, 2, 2048))
    assert figures.of_guarantee("root.a") == (WITHHELD, WITHHELD)
    assert figures.one("queue.guarantee_used_up", queue="root.a") == 1
    assert figures.of_guarantee("root.b") == about(60, 140.6)


def test_the_default_calculator_allows_a_repair_even_with_no_room(replay):
    figures = replay(with_phantoms(jmx("memory-only"), {"root": (7, 26624), "root.b": (2, 16384)}, 1, 4096))
    assert figures.of_guarantee("root.b") == about(None, 125)
    assert figures.one("cluster.memory.allocated") == 81.25


def test_one_small_container_of_drift_is_noticed(replay):
    scrape = with_phantoms(jmx("memory-only"), {"root": (7, 26624), "root.b": (2, 16384)}, 1, 128)
    figures = replay(scrape)
    assert figures.one("trust.drifted_queues") == 2
    assert figures.of_guarantee("root.b") == about(None, 125)  # the totals say 126


def test_a_cluster_with_labels_is_repaired_too(replay):
    figures = replay(with_phantoms(jmx("labels"), {"root": (8, 4096), "root.b": (8, 4096)}, 2, 2048))
    assert figures.both("cluster.*.allocated") == about(62.5, 25)


def test_the_only_label_is_repaired_from_the_clusters_size(replay):
    scrape = [(labels, value) for labels, value in jmx("labels") if labels.get("partition") != "spot"]
    scrape = changed(scrape, CapabilityVirtualCores=16, CapabilityMB=32768)
    scrape = changed(scrape, "root", "gpu", AllocatedVCores=-2, AllocatedMB=-4096, AllocatedContainers=-2)
    assert replay(scrape).both("partition.*.allocated", partition="gpu") == about(37.5, 37.5)


def test_not_told_apart_a_node_moved_between_two_labels_while_its_containers_run(replay):
    """One of root.a's containers is now in spot, so it has 2 of 6 vcores in gpu. Only Available has noticed."""
    figures = replay(changed(jmx("labels"), "root.a", "gpu", AvailableVCores=4))
    assert figures.one("queue.vcores.of_guarantee", queue="root.a", partition="gpu") == about(100 * 3 / 7)


def test_a_full_partition_stays_in_view_while_reservations_overshoot_it(replay):
    full = {"AllocatedVCores": 15, "ReservedVCores": 4, "PendingVCores": 4, "AvailableVCores": 0, "AvailableMB": 0}
    figures = replay(changed(jmx("reserved"), "root", AbsoluteUsedCapacity=19 / 16, **full))
    for scope in ("cluster", "partition"):
        assert [figures.one(f"{scope}.vcores.{name}") for name in ("allocated", "demanded")] == [93.75, 118.75]


def test_a_scrape_between_two_updates_gives_the_state_before_or_after(replay):
    """root.eng.etl, with 8 of 16 vcores, is granted 2 more."""
    booked = {"AllocatedVCores": 10, "AllocatedMB": 13312}
    computed = {"AvailableVCores": 6, "AvailableMB": 19456, "AbsoluteUsedCapacity": 10 / 32}
    figures = replay(*(changed(jmx("nested"), "root.eng.etl", **half) for half in (booked, computed)))
    assert [figures.one("queue.vcores.of_guarantee", at, queue="root.eng.etl") for at in (0, 15)] == [50, 62.5]


def test_phantom_demand_in_a_nested_leaf_is_taken_from_the_cluster(replay):
    scrape = changed(jmx("nested"), "root.eng.adhoc.small", PendingVCores=4, AppsRunning=0)
    scrape = changed(changed(scrape, "root.eng.adhoc", PendingVCores=4, AppsRunning=0), "root", PendingVCores=12)
    assert replay(scrape).one("cluster.vcores.demanded") == 100 * (26 + 8) / 32


def test_two_clusters_stay_apart_and_add_up(replay):
    figures = replay(jmx("ha", dc="east") + jmx("absolute", dc="west"), cluster_label="dc")
    assert figures.by("queue.memory.of_guarantee", "cluster", queue="root.a") == about({"east": 28.1, "west": 4})
    assert figures.one("queue.memory.of_guarantee", queue="root.a") == about(100 * (3072 + 2048) / (10921 + 51200))
    assert figures.one("cluster.vcores.allocated") == about(100 * (11 + 19) / (16 + 100))
    # West's guarantee is withheld, so its use is left out of the sum as well.
    assert figures.one("queue.vcores.of_guarantee", queue="root.a") == about(220)


def test_a_frozen_page_gives_way_to_a_live_one(prometheus):
    """After a failover, rm1's /prom goes on showing it as active."""

    def scrape(step):
        frozen = yarn_scrape("over-guarantee")
        heartbeats = {"__name__": "rpc_received_bytes", "servername": "ResourceTrackerService", "instance": "rm2"}
        live = [
            (labels | {"instance": "rm2"}, value) for labels, value in yarn_scrape("ha") if labels["instance"] == "rm1"
        ]
        return [*frozen, *live, (heartbeats, 100.0 * step)]

    figures = Figures.of(prometheus, [scrape(step) for step in range(3)], "builtin", with_rules=False)
    assert figures.one("queue.vcores.used") == 11
    assert figures.one("trust.active_resourcemanagers") == 1


@pytest.mark.parametrize(("scraped_every", "configured_as"), [(60, "30s"), (40, "15s"), (5, "30s"), (30, "30s")])
def test_a_frozen_page_is_left_out_at_every_point_whatever_the_scrape_interval(
    prometheus, scraped_every, configured_as
):
    """The frozen page has root.a at 37.5%. The live one is renewed every 10 s, as Hadoop's is."""
    page = [(labels, value) for labels, value in yarn_scrape("ha") if labels["instance"] == "rm1"]

    def serving(instance, series, received):
        heartbeats = ({"__name__": "rpc_received_bytes", "servername": "ResourceTrackerService"}, received)
        return [(labels | {"instance": instance}, value) for labels, value in (*series, heartbeats)]

    read = ("queue_metrics", "cluster_metrics")
    page = [series for series in page if series[0]["__name__"].startswith(read)]
    stale = [series for series in yarn_scrape("reserved") if series[0]["__name__"].startswith(read)]
    times = range(0, 361, scraped_every)
    played = prometheus.replay(
        [serving("rm1", stale, 7) + serving("rm2", page, at // 10) for at in times], scraped_every
    )
    query = promql("yarn.queue.vcores.of_guarantee", configured(scrape_interval=configured_as), queue="root.a")
    [(_, points)] = prometheus.query_range(query, played.start + 120, played.end, 15)
    assert [value for _, value in points] == pytest.approx([220] * 17)


def test_with_only_a_standby_everything_is_withheld(replay):
    figures = replay([(labels, value) for labels, value in jmx("ha") if labels["instance"] != "rm1"])
    assert figures.one("trust.active_resourcemanagers") == 0
    assert figures.both("cluster.*.allocated") == figures.both("queue.*.used") == (WITHHELD, WITHHELD)
