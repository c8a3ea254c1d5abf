"""Real clusters, with the right answers from their REST API, and beside each the usual formula going wrong."""

import pytest

from tests.semantics.yarn.telemetry import WITHHELD, about, gauge, jmx
from tests.support.scrapes import yarn_scrape

BUSY, IDLE = "container_1798203083077_0001_01_000001", "container_1798203083077_0001_01_000002"


def naive(name, queue, used, *of):
    return 100 * gauge(jmx(name), used, queue) / sum(gauge(jmx(name), attribute, queue) for attribute in of)


def test_a_queue_over_its_guarantee(capture):
    figures = capture("over-guarantee")
    assert figures.of_guarantee("root.a") == about(220, 28.1)
    assert figures.of_guarantee("root.b") == about(60, 140.6)
    assert figures.one("queue.used_capacity", queue="root.a") == about(206.3)
    assert naive("over-guarantee", "root.a", "AllocatedMB", "GuaranteedMB") == about(30)
    assert naive("over-guarantee", "root.a", "AllocatedMB", "AllocatedMB", "AvailableMB") == 100


def test_the_dominant_resource_is_named(capture):
    figures = capture("over-guarantee")
    assert figures.one("queue.dominant.of_guarantee", queue="root.a") == about(220)
    named = figures.by("queue.dominant.of_guarantee", "queue", "resource")
    assert [named["root.a", "vcores"], named["root.b", "memory"], len(named)] == about(220, 140.6, 4)
    assert figures.one("queue.dominant.of_guarantee", queue="root.a", resource="memory") is None


def test_a_standby_changes_nothing(capture):
    figures = capture("ha")
    assert figures.of_guarantee("root.a") == about(220, 28.1)
    assert figures.both("cluster.*.allocated") == about(68.75, 9.375)
    assert figures.one("trust.active_resourcemanagers") == 1
    usual = [
        value for labels, value in jmx("ha") if labels["__name__"].endswith("_UsedCapacity") and labels.get("q1") == "a"
    ]
    assert 100 * sum(usual) / len(usual) == about(206.3 / 2)


def test_absolute_capacities(capture):
    figures = capture("absolute")
    assert figures.of_guarantee("root.b") == about(10, 60)
    assert figures.one("queue.memory.of_guarantee", queue="root.a") == about(4)
    assert figures.by("queue.used_capacity", "queue") == about({"root": 32, "root.a": 20, "root.b": 33.3})
    assert naive("absolute", "root.a", "AllocatedVCores", "GuaranteedVCores") == 20


def test_withheld_an_absolute_queue_that_is_out_of_vcores(capture):
    figures = capture("absolute")
    assert figures.one("queue.vcores.of_guarantee", queue="root.a") is WITHHELD
    assert figures.one("queue.dominant.of_guarantee", queue="root.a") is WITHHELD
    assert figures.by("queue.guarantee_used_up", "queue") == {"root": 0, "root.a": 1, "root.b": 0}
    assert figures.by("trust.withheld_queues", "queue") == {"root": 0, "root.a": 1, "root.b": 0}


def test_withheld_the_maximum_of_an_absolute_queue(capture):
    assert capture("absolute").by("queue.vcores.of_maximum", "queue") == about({"root": 19})


def test_the_rules_remember_an_absolute_guarantee(capture, recorded):
    figures = capture("absolute-idle", "absolute")
    assert figures.of_guarantee("root.a") == about(100 if recorded else WITHHELD, 4)
    assert figures.one("trust.withheld_queues") == (0 if recorded else 1)


def test_the_default_calculator_has_no_vcore_figure(capture):
    figures = capture("memory-only")
    assert figures.of_guarantee("root.a") == about(None, 52.1)
    assert figures.of_guarantee("root.b") == about(None, 125)
    assert figures.both("queue.*.of_maximum", queue="root.b") == about(None, 50)
    assert figures.by("queue.dominant.of_guarantee", "resource", queue="root.b") == about({"memory": 125})
    assert naive("memory-only", "root.a", "AllocatedVCores", "GuaranteedVCores") == 500


def test_nested_queues_with_weights_and_user_beans(capture):
    figures = capture("nested")
    assert figures.of_guarantee("root.eng.etl") == about(50, 37.5)
    assert figures.of_guarantee("root.eng.adhoc.small") == about(25, 6.25)
    assert figures.of_guarantee("root.sci.etl") == about(200, 25)
    assert figures.both("queue.*.of_maximum", queue="root.sci.etl") == about(100, 12.5)
    assert figures.both("queue.*.pending", queue="root.sci.etl") == (8, 2048)
    assert figures.both("cluster.*.demanded") == about(100 * (26 + 8) / 32, 100 * (17408 + 2048) / 65536)
    assert figures.one("queue.vcores.used") == 26
    name = "Hadoop_ResourceManager_AllocatedVCores"
    assert sum(value for labels, value in jmx("nested") if labels["__name__"] == name) == 346


def test_reservations_count_as_use_and_once_as_demand(capture):
    figures = capture("reserved")
    assert figures.of_guarantee("root.a") == about(37.5, 56.25)
    assert figures.both("cluster.*.allocated") == about(100 * 3 / 16, 100 * 21504 / 32768)
    assert figures.both("cluster.*.demanded") == about(100 * 5 / 16, 100 * 29696 / 32768)
    assert naive("reserved", "root.a", "AllocatedMB", "GuaranteedMB") == 6.25


def test_the_fair_scheduler(capture):
    figures = capture("fair")
    assert figures.of_guarantee("root.a") == about(225, 37.5)
    assert figures.both("queue.*.of_maximum", queue="root.a") == about(75, 12.5)
    assert figures.both("queue.*.of_maximum", queue="root.b") == about(12.5, 25)
    assert figures.both("cluster.*.allocated") == figures.both("partition.*.allocated") == about(68.75, 34.4)
    assert figures.by("queue.guarantee_used_up", "queue") == {"root": 0, "root.a": 1, "root.b": 0, "root.default": 0}
    assert naive("fair", "root.a", "AllocatedVCores", "AllocatedVCores", "AvailableVCores") == 100


def test_labelled_nodes_count(capture):
    figures = capture("labels")
    assert figures.both("cluster.*.allocated") == about(62.5, 25)
    assert figures.both("usual.root_*") == about(100, 25)
    assert figures.by("partition.vcores.allocated", "partition") == about({"": 100, "gpu": 37.5, "spot": 50})
    assert figures.of_guarantee("root.a", "gpu") == about(50, 50)
    assert figures.of_guarantee("root.b") == about(200, 50)
    assert figures.one("queue.used_capacity", queue="root.a") == 0


def test_withheld_a_used_up_guarantee_under_a_label(capture):
    figures = capture("labels")
    assert figures.of_guarantee("root.b", "spot") == about(WITHHELD, 25)
    assert figures.one("queue.guarantee_used_up", queue="root.b", partition="spot") == 1


def test_withheld_a_maximum_under_a_label(capture):
    assert capture("labels").by("queue.vcores.of_maximum", "queue", partition="gpu") == about({"root": 37.5})


def test_the_rules_remember_a_guarantee_under_a_label(capture, recorded):
    assert capture("labels-idle", "labels").of_guarantee("root.b", "spot") == about(100 if recorded else WITHHELD, 25)


def test_negative_totals_on_an_empty_cluster(capture):
    figures = capture("negative-idle")
    assert figures.both("cluster.*.allocated") == figures.of_guarantee("root.a") == (0, 0)
    assert figures.one("trust.negative_totals") == 2
    assert gauge(jmx("negative-idle"), "AllocatedVCores", "root") == -2


def test_hidden_drift_is_found_and_repaired(capture):
    figures = capture("negative-hidden")
    assert figures.both("cluster.*.allocated") == figures.both("partition.*.allocated") == about(31.25, 31.25)
    assert figures.of_guarantee("root.a") == about(62.5, 62.5)
    assert figures.by("trust.drifted_queues", "queue") == {"root": 1, "root.a": 1, "root.b": 0}
    assert figures.one("trust.negative_totals") == 0
    assert naive("negative-hidden", "root", "AllocatedVCores", "GuaranteedVCores") == 18.75
    assert naive("negative-hidden", "root.a", "AllocatedVCores", "GuaranteedVCores") == 37.5


def test_withheld_the_phantom_that_a_moved_label_leaves(capture):
    figures = capture("negative-hidden")
    assert figures.both("queue.*.used", queue="root.a", partition="gpu") == (WITHHELD, WITHHELD)
    assert figures.both("partition.*.allocated", partition="gpu") == (WITHHELD, WITHHELD)


@pytest.mark.parametrize("exporter", ["jmx", "jmx-lowercase"])  # 3.2.0 has no /prom
class TestHadoop320:
    def test_phantom_demand_is_left_out(self, capture):
        figures = capture("phantom-pending")
        assert figures.one("cluster.containers.pending") == 0
        assert figures.by("queue.containers.pending", "queue") == {"root": 0, "root.a": 0, "root.b": 0}
        assert figures.both("cluster.*.demanded") == figures.both("cluster.*.allocated") == about(31.25, 31.25)
        assert figures.by("trust.phantom_pending", "queue") == {"root": 0, "root.a": 0, "root.b": 1}
        assert gauge(jmx("phantom-pending"), "PendingContainers", "root") == 4

    def test_withheld_vcores_where_available_takes_in_labelled_nodes(self, capture):
        figures = capture("phantom-pending")
        assert figures.of_guarantee("root.a") == about(WITHHELD, 125)
        assert figures.one("queue.guarantee_used_up", queue="root.a") == 1
        assert naive("phantom-pending", "root.a", "AllocatedMB", "AllocatedMB", "AvailableMB") == about(55.6)


def test_measured_cpu(capture, exporter):
    figures = capture("containers")
    assert figures.by("node.cpu.of_allocation", "node") == pytest.approx({"nm1": 80}, abs=2)
    assert figures.by("container.cpu.peak", "container") == pytest.approx({BUSY: 400, IDLE: 0}, abs=2)
    # That page caught a snapshot with no new sample, in which the busy container reads 0.
    expected = {IDLE: 0} if exporter == "jmx-lowercase" else {BUSY: 400, IDLE: 0}
    assert figures.by("container.cpu.of_allocation", "container") == pytest.approx(expected, abs=2)
    assert [value for labels, value in yarn_scrape("containers", "jmx") if "PercentAvg" in labels["__name__"]] == [
        99,
        0,
    ]


@pytest.mark.parametrize(
    "name", ["over-guarantee", "absolute", "memory-only", "nested", "reserved", "fair", "labels", "ha"]
)
@pytest.mark.matrix_except("*-labels*", "*-fair*", "*-ha*", "*-reserved*")
def test_no_trust_signal_fires_on_a_sound_cluster(capture, name):
    figures = capture(name)
    assert [figures.one(f"trust.{fault}") for fault in ("negative_totals", "phantom_pending", "nodes_gap")] == [0, 0, 0]
    assert figures.one("trust.drifted_queues") == (None if name == "fair" else 0)
