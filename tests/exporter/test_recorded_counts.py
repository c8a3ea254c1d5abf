"""The exporter's gauges against the same figures in fields of YARN's recorded replies that it does not read."""

from collections import Counter

import pytest

from tests.support.datadog.yarn import capture
from tests.support.yarn_exporter import values
from tests.support.yarn_recordings import NODE_STATES, WAITING, load

MIB = 2**20


def memory(page, name, *labels):
    return {key: value / MIB for key, value in values(page, name, *labels, resource="memory").items()}


def test_a_decommissioning_node_is_as_large_as_the_containers_that_it_still_runs():
    [moment] = load("all-decommissioning", NODE_STATES)
    page, nodes = moment.exported, moment.rest("nodes")["nodes"]["node"]
    held = {node["id"]: node["usedMemoryMB"] for node in nodes}
    assert values(page, "yarn_cluster_nodes", "state")["decommissioning"] == len(held) == 2
    assert values(page, "yarn_cluster_active") == {(): 1}
    for gauge in "capacity", "allocated":
        assert memory(page, f"yarn_node_{gauge}_resources", "nodemanager") == held
        assert memory(page, f"yarn_partition_{gauge}_resources", "partition") == {"(default)": sum(held.values())}
        assert memory(page, f"yarn_cluster_{gauge}_resources") == {(): sum(held.values())}


@pytest.mark.parametrize("name", ["nested", "labels", "fair"])
def test_each_node_has_its_size_and_its_use(name):
    moment = capture(name)
    page, nodes = moment.exported, moment.rest("nodes")["nodes"]["node"]
    sizes = {node["id"]: node["usedMemoryMB"] + node["availMemoryMB"] for node in nodes}
    assert memory(page, "yarn_node_capacity_resources", "nodemanager") == sizes
    used = {node["id"]: node["usedVirtualCores"] for node in nodes}
    assert values(page, "yarn_node_allocated_resources", "nodemanager", resource="vcores") == used


@pytest.mark.parametrize("name", ["3.4.2-capacity", "3.4.2-fair"])
def test_applications_are_counted_in_their_queue_and_in_every_queue_above(name):
    moment = load(name, WAITING)[0]
    for gauge, state in ("running", "RUNNING"), ("pending", "ACCEPTED"):
        paths = [app["queue"].split(".") for app in moment.rest("apps")["apps"]["app"] if app["state"] == state]
        expected = Counter(".".join(path[: depth + 1]) for path in paths for depth in range(len(path)))
        assert expected["root"] > 1
        assert +Counter(values(moment.exported, f"yarn_queue_{gauge}_applications", "queue")) == expected
