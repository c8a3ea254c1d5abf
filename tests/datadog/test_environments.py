"""With no word on environments, each monitor is a pair, and exactly one of the two judges each series."""

import pytest

from tests.support.datadog import START, Account
from tests.support.datadog.monitors import notifications
from tests.support.datadog.pack import monitors
from tests.support.packs import configured

NODE = ["node_pool:default", "node_status:ready", "node_scheduling_eligibility:eligible"]
PAIRS = monitors("nomad")


def pools(reserved, seconds=1200, account=None):
    """By environment, the percentage of a pool that is reserved. The empty name is an Agent without the tag."""
    account = account or Account()
    for env, percent in reserved.items():
        tags = [*NODE, f"host:of-{env}", *[f"env:{env}"] * bool(env)]
        for at in range(START, START + seconds + 1, 60):
            for metric, value in (("allocated.cpu", percent), ("unallocated.cpu", 100 - percent), ("uptime", 1)):
                account.submit(f"nomad.client.{metric}", tags, at, value)
    return account


def pages(account, found=PAIRS):
    """{monitor: the environments that it tells of}, after all of them have once been evaluated."""
    told = {
        name: notifications(monitor, account.status(monitor, START + 1200, account.status(monitor, START + 120)))
        for name, monitor in found.items()
    }
    return {name: [tags.get("env") for tags in groups] for name, groups in told.items() if groups}


@pytest.mark.parametrize(
    ("reserved", "told"),
    [
        ({"prod": 99, "staging": 10}, {"NomadPoolCpuFull-by-env": ["prod"]}),
        ({"": 99}, {"NomadPoolCpuFull": [None]}),
        ({"": 99, "staging": 10}, {"NomadPoolCpuFull": [None]}),
        ({"": 10, "prod": 99}, {"NomadPoolCpuFull-by-env": ["prod"]}),
    ],
)
def test_a_full_pool_pages_once(reserved, told):
    assert pages(pools(reserved), PAIRS | monitors("yarn")) == told


@pytest.mark.parametrize(
    ("silent", "others", "told"),
    [
        ("prod", {"staging": 10}, {"NomadTelemetryMissing-by-env": ["prod"]}),
        ("prod", {}, {"NomadTelemetryMissing-by-env": ["prod"]}),
        ("", {"staging": 10}, {"NomadTelemetryMissing": [None]}),
        ("", {}, {"NomadTelemetryMissing": [None]}),
    ],
)
def test_a_silent_environment_pages_once(silent, others, told):
    assert pages(pools(others, account=pools({silent: 10}, seconds=120))) == told


def test_an_expected_environment_has_one_monitor():
    found = monitors("nomad", configured(nomad={"datadog": {"expected_clusters": ["prod"]}}))
    account = pools({"staging": 10}, account=pools({"prod": 10}, seconds=120))
    assert pages(account, found) == {"NomadTelemetryMissing-cluster-prod": [None]}


def test_an_override_of_an_environment_keeps_its_key_and_has_no_twin():
    overrides = [{"cluster": "prod", "thresholds": {"critical": 60, "warning": 50}}]
    found = monitors("nomad", configured(alerts={"NomadPoolCpuFull": {"overrides": overrides}}))
    assert not [name for name in found if "cluster-prod" in name and name.endswith("by-env")]
    assert pages(pools({"prod": 99, "staging": 70, "lab": 99, "": 99}), found) == {
        "NomadPoolCpuFull-cluster-prod": ["prod"],
        "NomadPoolCpuFull-by-env": ["lab"],
        "NomadPoolCpuFull": [None],
    }


def test_a_team_is_told_by_both_of_its_pair():
    found = monitors("nomad", configured(teams={"shop": {"match": {"namespace": "shop"}, "notify": ["@shop"]}}))
    of_team = {name for name, monitor in found.items() if "@shop" in monitor["message"]}
    twins = {name for name in of_team if not name.endswith("-by-env")}
    assert twins
    assert of_team == twins | {f"{name}-by-env" for name in twins}


@pytest.mark.parametrize(
    ("settings", "told"),
    [
        ({"group_by_env": True}, ["prod"]),
        ({"selector": "env:*"}, ["prod"]),
        ({"cluster_label": "env"}, ["prod"]),
        ({"selector": "!env:*"}, [None]),
        ({"group_by_env": False}, [None]),
    ],
)
def test_a_config_that_says_which_it_is_gets_one_monitor_each(settings, told):
    found = monitors("nomad", configured(nomad={"datadog": settings}))
    assert found.keys() == {name.removesuffix("-by-env") for name in PAIRS}
    assert pages(pools({"prod": 99, "": 99}), found) == {"NomadPoolCpuFull": told}
