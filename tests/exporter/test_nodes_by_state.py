"""Nodes by state, against the ResourceManager's own list of a real cluster's nodes."""

from collections import Counter

import pytest

from tests.support.datadog.pack import datadog
from tests.support.datadog.yarn import REST, exported_to_datadog
from tests.support.packs import configured, promql
from tests.support.yarn_recordings import CONTENTION, NODE_STATES, load

[DRAINING], LABELLED = load("all-decommissioning", NODE_STATES), load("capacity", CONTENTION)[0]


def present(counts):
    return {key: count for key, count in counts.items() if count}


@pytest.mark.parametrize("source", ["rest", "jmx", "datadog"])
def test_of_the_cluster(prometheus, source):
    signal = "yarn.cluster.nodes.in_state"
    if source == "datadog":
        found = exported_to_datadog(DRAINING.exported).by(datadog(signal, REST, ["state"]), "state")
    else:
        query = promql(signal, configured(yarn={"prometheus": {"exporter": source}}), ["state"])
        found = prometheus.replay([DRAINING.scrape(source)]).by(query, "state")
    assert present(found) == Counter(node["state"].lower() for node in DRAINING.rest("nodes")["nodes"]["node"])


def test_of_each_partition(prometheus):
    signal, by = "yarn.partition.nodes.in_state", ("partition", "state")
    query = promql(signal, configured(yarn={"prometheus": {"exporter": "rest"}}), by)
    found = prometheus.replay([LABELLED.scrape("rest")]).by(query, *by)
    assert present(found) == {("(default)", "running"): 1, ("small", "running"): 2}
    found = exported_to_datadog(LABELLED.exported).by(datadog(signal, REST, by), *by)
    assert present(found) == {("_default", "running"): 1, ("small", "running"): 2}
