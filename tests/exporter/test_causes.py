"""Waits that room on the nodes would not end, and how long a queue's applications have waited."""

import pytest

from tests.support.yarn_exporter import values
from tests.support.yarn_recordings import REPLIES, load
from tests.support.yarn_replies import (
    ACTIVATED,
    NODE,
    NOTHING,
    app,
    capacity,
    capacity_root,
    fair_root,
    leaf,
    node,
    of_leaf,
    page_for,
    request,
    usage,
    user,
    waiting,
)

LAUNCHED = "AM container is launched, waiting for AM container to Register with RM"
FULL = {"used": NODE, "free": NOTHING}


def test_each_stuck_application_of_a_real_cluster_is_counted_once():
    page = load("mixed-causes", REPLIES)[0].exported
    assert values(page, "yarn_queue_waiting_applications", "queue", "partition", "limit") == {
        ("root.ml", "ssd", "no_nodes"): 1,
        ("root.ml", "gpu", "too_large"): 1,
        ("root.hive.batch", "(default)", "locality"): 1,
        ("root.hive.bi", "(default)", "am_not_registered"): 1,
        ("root.ops", "(default)", "application_count"): 1,
        ("root.users.bob", "(default)", "user_limit"): 2,
        ("root.adhoc", "(default)", "user_limit"): 0,  # it runs, and wants more
    }
    assert "application_1" not in page


@pytest.mark.parametrize(
    ("nodes", "limit"),
    [
        ([node(state="LOST"), node("n2", nodeLabels=["gpu"])], "no_nodes"),
        ([node(free=(1, 64)), node("n2", free=(16, 4)), node("n3", "DECOMMISSIONING")], "too_large"),
        ([node(free=(1, 64)), node("n2", used=(1, 4), free=(1, 4))], "partition_full"),
    ],
)
def test_a_request_that_no_node_has_room_for(nodes, limit):
    page = page_for(capacity_root(leaf()), nodes, [app(request((2, 8)))])
    assert waiting(page, "containers") == {limit: 1}
    assert waiting(page, "applications") == ({} if limit == "partition_full" else {limit: 1})


def test_an_application_is_counted_under_the_worst_limit_of_its_requests():
    page = page_for(capacity_root(leaf()), apps=[app(request(), request((99, 4)))])
    assert waiting(page, "applications") == {"too_large": 1}


def test_a_cause_that_no_setting_cures_comes_before_the_limit_in_the_diagnostics():
    held = app(request(partition="gpu"), state="ACCEPTED", diagnostics="Queue's AM resource limit exceeded")
    assert waiting(page_for(capacity_root(leaf()), apps=[held]), "applications") == {"no_nodes": 1}


@pytest.mark.parametrize(
    ("exclusive", "state", "limit"),
    [("false", "RUNNING", "partition_full"), ("true", "RUNNING", "no_nodes"), ("false", "ACCEPTED", "no_nodes")],
)
def test_a_non_exclusive_label_lends_its_nodes_to_any_container_but_a_master(exclusive, state, limit):
    """As on EMR, where every core node has such a label."""
    listed, labels = [app(request(), state=state, diagnostics=ACTIVATED)], {"name": "CORE", "exclusivity": exclusive}
    page = page_for(capacity_root(leaf()), [node(nodeLabels=["CORE"], **FULL)], listed, labels=labels)
    assert waiting(page, "containers") == {limit: 1}


def test_the_fair_scheduler_ignores_a_requests_label():
    assert waiting(page_for(fair_root(), apps=[app(request(partition="gpu"))]), "containers") == {"other": 1}


@pytest.mark.parametrize(
    ("place", "other", "limit"),
    [
        *((place, {}, "locality") for place in ("h1", "h1:8041", "/r1", "gone")),
        *((place, FULL, "partition_full") for place in ("h1", "h1:8041", "/r1")),
        ("gone", FULL, "locality"),
        ("/r2", {}, "other"),
    ],
)
def test_strict_locality_binds_unless_every_node_is_full_anyway(place, other, limit):
    strict = app(request(on=place), request(relaxLocality=False), request(on="h2", priority=2))
    nodes = [node("h1:8041", rack="/r1", **FULL), node("h2:8041", rack="/r2", **other)]
    assert waiting(page_for(capacity_root(leaf()), nodes, [strict]), "containers") == {limit: 1}


def test_a_maximum_that_is_the_whole_partition_is_no_limit_of_the_queues():
    page = page_for(capacity_root(leaf(usage(used=NODE))), [node(**FULL)], [app(request())])
    assert waiting(page, "containers") == {"partition_full": 1}


def test_an_applications_reservation_does_not_put_its_queue_at_the_maximum():
    queue = leaf(usage(used=(4, 16), reserved=(4, 16)), capacities=[capacity(maximum=(6, 24))])
    page = page_for(capacity_root(queue), [node(**FULL)], [app(request((4, 16)), reservedMB=16384, reservedVCores=4)])
    assert waiting(page, "containers") == {"partition_full": 1}


@pytest.mark.parametrize(("held", "limit"), [((3, 4), "other"), ((3, 32), "user_limit"), ((2, 32), "other")])
def test_a_user_is_past_the_limit_by_the_dominant_share_and_in_a_tie_by_the_next(held, limit):
    queue = leaf(usage(used=held), users=[user("alice", held, (2, 32))])
    assert waiting(page_for(capacity_root(queue), apps=[app(request())]), "containers") == {limit: 1}


@pytest.mark.parametrize(("launched_after", "counted"), [(540_000, {"am_not_registered": 1}), (541_000, {})])
def test_a_master_has_a_minute_from_its_launch_to_register(launched_after, counted):
    starting = app(state="ACCEPTED", diagnostics=LAUNCHED, launchTime=1 + launched_after)
    assert waiting(page_for(capacity_root(leaf()), apps=[starting]), "applications") == counted


def test_the_longest_wait_is_of_applications_that_have_never_run():
    def accepted(minutes, **fields):
        return app(request(), state="ACCEPTED", elapsedTime=minutes * 60_000, **fields)

    second_log = "http://h1:8042/node/containerlogs/container_e07_1_0001_02_000001/alice"
    listed = [
        accepted(3),
        accepted(7),
        accepted(5),
        accepted(900, launchTime=2),  # it waits for its second ApplicationMaster
        accepted(900, launchTime=2, diagnostics=LAUNCHED, amContainerLogs=second_log),
        app(request((99, 4)), elapsedTime=10**9),
        app(request((99, 4)), elapsedTime=10**9, unmanagedApplication=True, memorySeconds=1),
    ]
    assert of_leaf(page_for(capacity_root(leaf()), apps=listed), "longest_wait_seconds") == 7 * 60
