"""Amounts, nodes' own use and tasks' places, against the numbers on the recorded page."""

import pytest

from tests.probe.pipelines import dropping
from tests.support.packs import configured, promql, recording_rules
from tests.support.scrapes import nomad_scrape

STEADY = nomad_scrape("steady")
MIB = 2**20


def gauge(name, **where):
    return [
        value for labels, value in STEADY if {"__name__": f"nomad_client_{name}", **where}.items() <= labels.items()
    ]


def test_used_and_reserved_leave_finished_tasks_out(prometheus):
    played = prometheus.replay([STEADY])
    for signal, name in {
        "cpu.used": "cpu_total_ticks",
        "cpu.reserved": "cpu_allocated",
        "memory.used": "memory_rss",
        "memory.reserved": "memory_allocated",
    }.items():
        live = [value for task in ("app", "proxy") for value in gauge(f"allocs_{name}", exported_job="web", task=task)]
        assert played.value(promql(f"nomad.{signal}", job="web")) == pytest.approx(sum(live))
    assert played.value(promql("nomad.tasks.running", job="web")) == 5
    assert len(gauge("allocs_cpu_allocated", exported_job="web")) == 7
    assert played.value(promql("nomad.memory.limit", job="oversub")) == 256 * MIB


def test_a_nodes_own_use_and_its_sum_of_limits(prometheus):
    played, [total], [available] = (
        prometheus.replay([STEADY]),
        gauge("host_memory_total"),
        gauge("host_memory_available"),
    )
    assert played.value(promql("nomad.node.cpu.used")) == (28 + 100) / 2
    assert played.value(promql("nomad.node.memory.used")) == pytest.approx(100 * (total - available) / total)
    assert played.value(promql("nomad.node.memory.limits")) == pytest.approx(100 * 1088 * MIB / total)


@pytest.mark.parametrize("recorded", [False, True])
def test_tasks_by_pool_and_datacenter(prometheus, recorded):
    def moved(labels):
        return labels | ({"node_pool": "gpu", "datacenter": "dc2", "node_id": "b"} if "node_id" in labels else {})

    burner = dropping("nomad_nomad_.*", nomad_scrape("burner", instance="node-b:4646"))
    alone = prometheus.replay([burner])
    played = prometheus.replay(
        [STEADY + [(moved(labels), value) for labels, value in burner]], rules=recording_rules("nomad")
    )
    config = configured(recording_rules=recorded)
    for signal in "nomad.cpu.of_reservation", "nomad.tasks.running":
        found = played.by(promql(signal, config, ["pool", "datacenter"]), "node_pool", "datacenter")
        assert found.keys() == {("default", "dc1"), ("gpu", "dc2")}
        assert found["gpu", "dc2"] == played.value(promql(signal, config, pool="gpu")) == alone.value(promql(signal))
