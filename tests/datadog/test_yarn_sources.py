"""What must hold through each of YARN's three ways into Datadog."""

import re

import pytest
from pytest import approx

from tests.support.datadog import START, keyed
from tests.support.datadog.pack import datadog, firing, monitors
from tests.support.datadog.stock_check import sent_for
from tests.support.datadog.yarn import (
    LONG_ENOUGH,
    OPENMETRICS,
    QUICK,
    exported_to_datadog,
    from_agents,
    openmetrics,
    recorded,
    sent_by,
    stock,
    unusual,
)
from tests.support.packs import configured
from tests.support.yarn_recordings import WAITING, load

ACCOUNTS = {"agent-check": stock, "openmetrics": openmetrics}
CONFIGS = {
    source: configured(alerts=QUICK, yarn={"datadog": {"source": source, "group_by_env": False}})
    for source in (*ACCOUNTS, "rest")
}
MONITORS = {source: monitors("yarn", config) for source, config in CONFIGS.items()}


def fired(account, source):
    return [name for name, monitor in MONITORS[source].items() if firing(account, monitor, "queue", "queue_name")]


@pytest.mark.parametrize("source", ACCOUNTS)
@pytest.mark.parametrize("name", unusual())
def test_gpus_opportunistic_containers_and_draining_nodes_page_nobody(source, name):
    assert fired(ACCOUNTS[source](name, seconds=LONG_ENOUGH), source) == []


@pytest.mark.parametrize(
    ("name", "signal", "right", "withheld_by"),
    [
        ("gpu-light", "vcores.used", 1, []),
        ("gpu-light", "memory.of_guarantee", 6.25, ["agent-check"]),
        ("gpu-light", "dominant.of_guarantee", 50, list(ACCOUNTS)),
        ("opportunistic", "memory.of_guarantee", 25, []),
        ("opportunistic", "dominant.of_guarantee", 50, ["agent-check"]),
        ("all-decommissioning", "memory.of_guarantee", 400, []),
    ],
)
def test_their_queues_figures_are_right_or_withheld(name, signal, right, withheld_by):
    for source, account in ACCOUNTS.items():
        ours = account(name).value(datadog(f"yarn.queue.{signal}", CONFIGS[source], queue="root.a"))
        assert ours == (None if source in withheld_by else approx(right, abs=0.1)), source


def test_an_application_without_a_container_starves_while_one_is_pending():
    sent = sent_for(unusual()["opportunistic"]).replace("containers_pending:0", "containers_pending:1")
    assert fired(from_agents({"rm1": sent}, seconds=LONG_ENOUGH), "agent-check") == ["YarnQueueStarved"]


def test_gpus_beside_labelled_nodes_are_no_drift():
    labelled = "".join(
        f"yarn.node.{metric}:{value}|g|#node_id:labelled,yarn_cluster:lab\n"
        for metric, value in (("used_virtual_cores", 0), ("available_virtual_cores", 16))
    )
    account = from_agents({"rm1": sent_for(unusual()["gpu-light"]) + labelled}, seconds=LONG_ENOUGH)
    assert fired(account, "agent-check") == []


def test_opportunistic_containers_open_no_gap_between_root_and_the_nodes():
    assert openmetrics("opportunistic").value(datadog("yarn.trust.nodes_gap", OPENMETRICS)) == 0


def test_a_queue_that_waits_is_judged_by_its_gpus_if_they_lead():
    sent = sent_by(recorded()["gpu-light"])
    sent["rm1"] = re.sub(r"(containers.pending:)0(?=\|g\|#queue:root.a\n)", r"\g<1>1", sent["rm1"])
    shares = from_agents(sent).monitor(MONITORS["openmetrics"]["YarnQueueStarved"]["query"])
    # The cluster has room, so the monitor maps shares from 0 to 80 onto 52 to 80.
    assert keyed(shares, "queue")["root.a"] == approx(52 + 50 * (80 - 52) / 80)


def test_every_monitor_resolves_when_its_data_ends():
    [moment] = load("3.4.2-capacity", WAITING)
    account = exported_to_datadog(moment.exported, seconds=LONG_ENOUGH)
    before = {name: account.status(monitor) for name, monitor in MONITORS["rest"].items()}
    alerting = {name for name, states in before.items() if any(state != "OK" for _, state in states)}
    assert alerting >= {"YarnQueueStarved", "YarnQueueGuaranteeUsedUp", "YarnApplicationsWaiting"}
    for name in alerting:
        assert {state for _, state in account.status(MONITORS["rest"][name], START + 4000, before[name])} == {"OK"}
