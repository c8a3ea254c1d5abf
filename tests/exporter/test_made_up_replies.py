"""The exporter on small replies in YARN's format. Amounts are (vcores, GiB)."""

import pytest

from tests.support.yarn_exporter import values
from tests.support.yarn_replies import (
    ACTIVATED,
    GIB,
    NODE,
    NOTHING,
    amount,
    app,
    capacity,
    capacity_root,
    fair_root,
    leaf,
    node,
    of_leaf,
    page_for,
    request,
    resource,
    usage,
    user,
    waiting,
)


def test_nodes_are_added_up_by_partition():
    nodes = [
        node("n1", used=(2, 8), free=(14, 56), usedVirtualCoresOpport=3, usedMemoryOpportGB=5),
        node("n2", "DECOMMISSIONING", used=(1, 4), free=NOTHING),
        node("n3", "LOST", nodeLabels=["gpu"]),
        node("n4", nodeLabels=["gpu"], used=(4, 4), free=(4, 4)),
    ]
    page = page_for(capacity_root(leaf()), nodes)
    assert amount(page, "partition_capacity", partition="(default)") == (17, 68)
    assert amount(page, "partition_allocated", partition="(default)") == (3, 12)
    assert amount(page, "partition_capacity", partition="gpu") == (8, 8)
    assert amount(page, "partition_pending", partition="gpu") == NOTHING
    assert values(page, "yarn_partition_nodes", "state", partition="gpu") == {"running": 1, "lost": 1, "unhealthy": 0}
    assert amount(page, "node_allocated", nodemanager="n1") == (5, 13)
    assert amount(page, "node_allocated", nodemanager="n2") == (1, 4)
    assert amount(page, "node_capacity", nodemanager="n3") is None


def test_other_resources_are_added_up_too():
    def with_gpus(name, count):
        gpus = {"resourceInformation": [{"name": "yarn.io/gpu", "value": count}]}
        return node(name, availableResource=resource(NODE) | {"resourceInformations": gpus})

    page = page_for(capacity_root(leaf()), [with_gpus("n1", 4), with_gpus("n2", 2), node("n3")])
    assert values(page, "yarn_cluster_capacity_resources", resource="yarn.io/gpu") == {(): 6}


def test_the_fair_scheduler_ignores_node_labels():
    page = page_for(fair_root(), [node(nodeLabels=["gpu"])])
    assert values(page, "yarn_partition_nodes", "partition", state="running") == {"(default)": 1}
    assert values(page, "yarn_exporter_calculator_known") == {(): 1}


def test_a_cluster_whose_nodes_are_all_lost_is_not_active():
    assert values(page_for(capacity_root(leaf()), [node(state="LOST")]), "yarn_cluster_active") == {(): 0}


def test_a_node_without_a_cpu_reading_has_no_gauge_of_it():
    readings = {"busy": {"containersCPUUsage": 2.5}, "idle": {"containersCPUUsage": 0}, "empty": {}, "none": None}
    readings["unread"] = {"containersCPUUsage": -1}
    page = page_for(capacity_root(leaf()), [node(name, resourceUtilization=cpu) for name, cpu in readings.items()])
    assert values(page, "yarn_node_busy_vcores", "nodemanager") == {"busy": 2.5, "idle": 0}


def test_a_parent_is_the_sum_of_its_children():
    first = leaf(usage(used=(1, 2), reserved=(3, 4), pending=(5, 6)), pendingContainers=5)
    second = leaf(usage(used=(2, 2), reserved=(1, 1), pending=(2, 2)), name="b", pendingContainers=2)
    page = page_for(capacity_root(first, second))
    sums = {name: amount(page, f"queue_{name}", queue="root") for name in ("used", "reserved", "pending")}
    assert sums == {"used": (3, 4), "reserved": (4, 5), "pending": (7, 8)}
    assert values(page, "yarn_queue_pending_containers", "queue") == {"root": 7, "root.a": 5, "root.b": 2}
    assert values(page, "yarn_cluster_pending_containers") == {(): 7}


def test_a_queue_shows_in_a_partition_that_it_cannot_access_only_while_it_borrows_there():
    page = page_for(capacity_root(leaf(usage("spot", used=(1, 4)), usage("gpu"))))
    used = values(page, "yarn_queue_used_resources", "partition", queue="root.a", resource="vcores")
    assert used == {"(default)": 0, "spot": 1}
    assert amount(page, "queue_used", queue="root", partition="spot") == (1, 4)


@pytest.mark.parametrize(
    ("guaranteed", "used", "dominant", "used_up"),
    [
        ((8, 32), (7, 16), {"vcores": 7}, 0),
        ((8, 32), (8, 16), {"vcores": 8}, 1),
        ((8, 32), (1, 48), {"memory": 48 * GIB}, 1),
        ((8, 32), (2, 8), {"memory": 8 * GIB}, 0),  # a tie
        ((1, 32), (1, 8), {"vcores": 1}, 1),
        (NOTHING, NOTHING, {}, 0),
        (NOTHING, (1, 1), {}, 1),
    ],
)
def test_a_guarantee_is_used_up_when_its_dominant_resource_is(guaranteed, used, dominant, used_up):
    page = page_for(capacity_root(leaf(usage(used=used), capacities=[capacity(guaranteed=guaranteed)])))
    assert values(page, "yarn_queue_dominant_used_resources", "resource", queue="root.a") == dominant
    assert of_leaf(page, "guarantee_used_up") == used_up


@pytest.mark.parametrize(("limit", "shown"), [(0, 0), (50, 50), (2**31 - 2, 2**31 - 2), (2**31 - 1, None)])
def test_javas_largest_int_is_no_limit_on_applications(limit, shown):
    page = page_for(capacity_root(leaf(maxApplications=limit, maxParallelApps=limit)))
    assert of_leaf(page, "maximum_applications") == of_leaf(page, "maximum_running_applications") == shown
    assert of_leaf(page_for(fair_root(maxApps=limit)), "maximum_running_applications") == shown


def test_a_users_limit_is_shown_once_the_scheduler_has_worked_it_out():
    page = page_for(capacity_root(leaf(users=[user("alice", (1, 2), (4, 16)), user("bob", NOTHING, NOTHING)])))
    assert [amount(page, "user_limit", user=name) for name in ("alice", "bob")] == [(4, 16), None]


def test_an_application_that_holds_nothing_reports_minus_one():
    page = page_for(fair_root(), apps=[app(allocatedMB=-1, allocatedVCores=-1), app(), app(state="KILLED", user="bob")])
    assert [amount(page, "user_used", user=name) for name in ("alice", "bob")] == [NOTHING, None]


@pytest.mark.parametrize(
    ("guaranteed", "am_limit", "root_vcores", "known", "vcores"),
    [
        ((8, 32), (2, 8), 1, 1, 8),
        ((8, 32), (1, 8), None, 1, None),  # a quarter of the guarantee would be 2 vcores
        ((40, 32), (1, 9), None, 1, None),
        ((7, 32), (1, 8), None, 0, 7),
        ((8, 32), (1, 7), None, 0, 8),  # the limit is from before the guarantee grew
        ((7, 32), (1, 8), 1, 1, None),
        ((7, 32), (1, 8), 2, 1, 7),
        ((7, 32), (1, 8), 0, 0, 7),
    ],
)
def test_the_calculator_shows_in_the_limit_on_masters_or_else_in_jmx(guaranteed, am_limit, root_vcores, known, vcores):
    queue = leaf(usage(amLimit=am_limit), capacities=[capacity(guaranteed=guaranteed, am_percent=25)])
    page = page_for(capacity_root(queue), root_vcores=root_vcores)
    assert values(page, "yarn_exporter_calculator_known") == {(): known}
    assert amount(page, "queue_guaranteed", queue="root.a") == (vcores, 32)


@pytest.mark.parametrize(
    ("pending", "counted", "requests", "containers"),
    [
        ((3, 12), 9, [request(containers=3), request(containers=3, on="n1"), request(containers=3, on="/rack")], 3),
        ((3, 12), 9, [request(containers=0), request(containers=-1), request(partition="gpu")], 9),
        ((1, 4), 1, [], 1),
        (NOTHING, 9, [], 0),
        ((3, 12), 0, [], None),
        ((3, 12), -200, [], None),
    ],
)
def test_pending_containers_come_from_requests_before_the_schedulers_count(pending, counted, requests, containers):
    page = page_for(capacity_root(leaf(usage(pending=pending), pendingContainers=counted)), apps=[app(*requests)])
    assert of_leaf(page, "pending_containers", partition="(default)") == containers
    assert values(page, "yarn_cluster_pending_containers").get(()) == containers


def test_the_schedulers_count_of_containers_is_only_for_the_default_partition():
    queue = leaf(usage("gpu", pending=(1, 4)), capacities=[capacity(), capacity("gpu")], pendingContainers=2)
    page = page_for(capacity_root(queue), apps=[app(request())])
    assert values(page, "yarn_queue_pending_containers", "partition", queue="root.a") == {"(default)": 1}


def test_one_hidden_application_hides_all_of_its_queue():
    hidden = {"user": "bob", "queue": "root.a", "state": "RUNNING"}
    for apps, known, containers in ([app(request())], 1, 1), ([app(request()), hidden], 0, 0):
        page = page_for(capacity_root(leaf()), apps=apps)
        assert values(page, "yarn_exporter_applications_known") == {(): known}
        assert of_leaf(page, "pending_containers") == containers


@pytest.mark.parametrize(
    ("demand", "maximum", "pending", "waits"),
    [
        ((6, 24), NODE, (2, 8), {"other": 2}),
        ((3, 12), NODE, NOTHING, {}),  # the demand has not caught up with the use
        ((6, 24), (0, 64), (2, 8), {"maximum_capacity": 2}),
        ((4, 24), (4, 64), None, {"maximum_capacity": 2}),
        ((6, 24), (1, 64), None, {"maximum_capacity": 2}),
        ((6, 24), (6, 64), None, {"other": 2}),
    ],
)
def test_without_applications_fair_pending_is_demand_less_use_unless_it_was_cut_off(demand, maximum, pending, waits):
    page = page_for(fair_root(used=(4, 16), demand=demand, maximum=maximum, pendingContainers=2), apps=None)
    assert amount(page, "queue_pending", queue="root.a") == amount(page, "cluster_pending") == pending
    assert waiting(page, "containers") == waits


@pytest.mark.parametrize("most_vcores", [4, 3, 2])
def test_a_fair_queue_at_or_past_its_maximum_waits_for_that_maximum(most_vcores):
    root = fair_root(used=(4, 16), demand=(most_vcores, 64), maximum=(most_vcores, 64), pendingContainers=2)
    assert waiting(page_for(root, apps=None), "containers") == {"maximum_capacity": 2}


def test_with_applications_fair_pending_is_what_they_ask_for():
    page = page_for(fair_root(), apps=[app(request((2, 5), 3)), app(request((1, 1)))])
    assert amount(page, "queue_pending", queue="root.a") == (7, 16)


@pytest.mark.parametrize(
    ("size", "alice_holds", "limit"),
    [
        ((1, 17), NOTHING, "maximum_capacity"),  # room on a node would not help
        ((4, 12), NOTHING, "maximum_capacity"),
        ((3, 12), (3, 8), "user_limit"),
        ((1, 12), (1, 9), "user_limit"),
        ((3, 12), (2, 8), "partition_full"),  # a user at the limit may take one more
        ((2, 8), (2, 8), "other"),
    ],
)
def test_a_container_waits_for_the_first_limit_that_it_meets(size, alice_holds, limit):
    """The running node has (2, 8) free, and the queue may take (3, 12) more. Bob is past his limit."""
    users = [user("alice", alice_holds, (2, 8)), user("bob", (3, 9), (2, 8))]
    queue = leaf(usage(used=(7, 28)), capacities=[capacity(maximum=(10, 40))], users=users)
    nodes = [node(used=(14, 56), free=(2, 8)), node("n2", "DECOMMISSIONING"), node("n3", "UNHEALTHY")]
    page = page_for(capacity_root(queue), nodes, [app(request(size, 2), request(size, 3))])
    assert (waiting(page, "containers"), waiting(page, "applications")) == ({limit: 5}, {})


def test_a_container_waits_in_the_partition_that_it_asks_for():
    queue = leaf(capacities=[capacity(), capacity("gpu")])
    page = page_for(
        capacity_root(queue),
        [node(nodeLabels=["gpu"], used=NODE, free=NOTHING)],
        [app(request(containers=2, partition="gpu"))],
    )
    assert values(page, "yarn_queue_waiting_containers", "partition", "limit") == {("gpu", "partition_full"): 2}
    assert of_leaf(page, "pending_containers", partition="gpu") == 2


def test_the_fair_scheduler_needs_a_node_with_enough_vcores():
    page = page_for(fair_root(), [node(used=(15, 0), free=(1, 64))], [app(request((2, 4)))])
    assert waiting(page, "containers") == {"partition_full": 1}


def test_vcores_hold_nothing_back_under_the_default_calculator():
    page = page_for(capacity_root(leaf()), [node(free=(-3, 16))], [app(request((20, 4)))], root_vcores=1)
    assert waiting(page, "containers") == {"other": 1}


@pytest.mark.parametrize(("containers", "limit"), [(2, "partition_full"), (3, "other"), (8, "other")])
def test_containers_that_no_application_shows_are_taken_at_their_mean_size(containers, limit):
    queue = leaf(usage(pending=(13, 26)), pendingContainers=containers)
    assert waiting(page_for(capacity_root(queue), [node(used=(12, 48), free=(4, 16))]), "containers") == {
        limit: containers
    }


def test_the_schedulers_counts_explain_applications_whose_diagnostics_do_not():
    """Of 10 applications, 2 run, 1 is activated, 2 are at the limit on masters, and 5 at the limit on their count."""
    counts = {"numApplications": 10, "numActiveApplications": 3, "numPendingApplications": 2}
    listed = [
        app(request(), state="ACCEPTED", diagnostics=ACTIVATED),
        app(request(), state="ACCEPTED", diagnostics="User's AM resource limit exceeded"),
        *[app(state="ACCEPTED")] * 5,
        *[app(diagnostics="Queue's AM resource limit exceeded")] * 2,  # they run now
        app(unmanagedApplication=True),  # it reads RUNNING although it has not been activated
    ]
    page = page_for(capacity_root(leaf(**counts)), [node(used=NODE, free=NOTHING)], listed)
    assert (of_leaf(page, "running_applications"), of_leaf(page, "pending_applications")) == (2, 8)
    expected = {"partition_full": 1, "user_limit": 1, "am_share": 1, "application_count": 5}
    assert waiting(page, "applications") == expected
    assert waiting(page_for(capacity_root(leaf(**counts)), apps=None), "applications") == {
        "am_share": 2,
        "application_count": 5,
    }


def test_the_fair_scheduler_counts_running_and_pending_applications_itself():
    page = page_for(fair_root(numActiveApps=3, numPendingApps=2))
    assert (of_leaf(page, "running_applications"), of_leaf(page, "pending_applications")) == (3, 2)


def test_counts_that_lag_behind_each_other_give_no_negative_figure():
    queue = leaf(numApplications=1, numActiveApplications=1, numPendingApplications=2)
    page = page_for(capacity_root(queue), apps=[app(state="ACCEPTED")] * 3)
    assert (of_leaf(page, "running_applications"), of_leaf(page, "pending_applications")) == (0, 2)
    assert waiting(page, "applications") == {"am_share": 3}


def test_a_new_application_waits_in_its_first_minute_only_if_it_meets_a_limit():
    def starting(milliseconds, *sizes):
        return app(*map(request, sizes), state="ACCEPTED", diagnostics=ACTIVATED, elapsedTime=milliseconds)

    small, huge = (1, 4), (99, 4)
    listed = [
        starting(0, small),
        starting(59_999, small),
        starting(60_000, small),
        starting(0, huge, small),
        starting(90_000),
    ]
    assert waiting(page_for(capacity_root(leaf()), apps=listed), "applications") == {"other": 2, "too_large": 1}


def test_a_queue_is_allocated_what_it_uses_less_what_the_capacity_scheduler_reserves():
    leaves = leaf(usage(used=(5, 20), reserved=(2, 8))), leaf(usage(used=(1, 4), reserved=(2, 8)), name="b")
    page = page_for(capacity_root(*leaves))
    allocated = [amount(page, "queue_allocated", queue=queue) for queue in ("root.a", "root.b", "root")]
    assert allocated == [(3, 12), NOTHING, (3, 12)]
    page = page_for(fair_root(used=(5, 20), reservedResources=resource((2, 8))))
    assert [amount(page, "queue_allocated", queue=queue) for queue in ("root.a", "root")] == [(5, 20)] * 2


def test_a_reservation_is_left_out_of_its_own_users_figure_and_does_not_hold_its_own_application_back():
    users = [user("alice", (5, 20), (4, 16)), user("bob", (4, 16), (4, 16))]
    root = capacity_root(leaf(usage(used=(9, 36), reserved=(2, 8), pending=(1, 4)), users=users))
    page = page_for(root, apps=[app(request(), reservedMB=8192, reservedVCores=2), app(user="bob", reservedMB=-1)])
    assert [amount(page, "user_used", user=name) for name in ("alice", "bob")] == [(3, 12), (4, 16)]
    assert waiting(page, "containers") == {"other": 1}
    page = page_for(root, apps=[app(reservedMB=8192, reservedVCores=2), app(request())])
    assert waiting(page, "containers") == {"user_limit": 1}


def test_a_queues_only_user_has_its_reservations_even_if_no_application_can_be_seen():
    root = capacity_root(leaf(usage(used=(5, 20), reserved=(2, 8)), users=[user("alice", (5, 20), NODE)]))
    assert amount(page_for(root, apps=None), "user_used") == (3, 12)


def test_a_users_reservation_is_left_out_once_and_in_a_partition_that_has_one():
    reserved = {"": NOTHING, "gpu": (2, 8), "ssd": (2, 8)}
    usages = [usage(partition, used=(9, 36), reserved=held) for partition, held in reserved.items()]
    alice = user("alice", NOTHING, NODE)
    alice["resources"]["resourceUsagesByPartition"] = [usage(partition, used=(3, 12)) for partition in reserved]
    page = page_for(capacity_root(leaf(*usages, users=[alice])), apps=[app(reservedMB=8192, reservedVCores=2)])
    held = [amount(page, "user_used", partition=partition) for partition in ("(default)", "gpu", "ssd")]
    assert held == [(3, 12), (1, 4), (3, 12)]
