"""What the REST API hides, forgets or garbles, and servers that only resemble a ResourceManager."""

import json

import pytest

from tests.support.yarn_exporter import FakeResourceManager, page_from, values
from tests.support.yarn_recordings import REPLIES, WAITING, load
from tests.support.yarn_replies import (
    ACTIVATED,
    NODE,
    NOTHING,
    amount,
    app,
    capacity,
    capacity_root,
    fair_root,
    files_for,
    leaf,
    node,
    of_leaf,
    page_for,
    request,
    usage,
    user,
    waiting,
)


def known(page):
    return values(page, "yarn_exporter_applications_known")[()]


@pytest.mark.parametrize("name", ["3.4.2-capacity", "3.4.2-fair"])
@pytest.mark.parametrize("caller", ["bob", "nobody"])
def test_a_list_that_is_filtered_by_user_leaves_each_figure_right_or_absent(name, caller):
    moment = load(name, WAITING)[0]
    own = [each for each in moment.rest("apps")["apps"]["app"] if each["user"] == caller]
    page = page_from(moment.files | {"rest/apps.json": json.dumps({"apps": {"app": own} if own else None})})
    assert (known(moment.exported), known(page)) == (1, 0)
    for gauge, labels in {
        "queue_pending_resources": ("queue", "resource"),
        "queue_pending_containers": ("queue",),
        "queue_pending_applications": ("queue",),
        "queue_running_applications": ("queue",),
        "queue_longest_wait_seconds": ("queue",),
        "user_used_resources": ("queue", "user", "resource"),
    }.items():
        assert (
            values(page, f"yarn_{gauge}", *labels).items() <= values(moment.exported, f"yarn_{gauge}", *labels).items()
        )
    assert 0 not in values(page, "yarn_queue_waiting_applications", "queue", "limit").values()
    assert values(page, "yarn_queue_waiting_containers", "queue")["root.big"] == 1


def test_a_queue_that_hides_some_applications_is_judged_by_the_schedulers_counts():
    root = fair_root(demand=(5, 20), numActiveApps=2, pendingContainers=5)
    page = page_for(root, apps=[app(request(), allocatedMB=1024)])
    assert (of_leaf(page, "pending_containers"), waiting(page, "containers")) == (5, {"other": 5})
    assert amount(page, "user_used") is None


def test_a_failing_list_of_applications_is_logged(cli, caplog):
    with FakeResourceManager(files_for(fair_root(), apps=None)) as manager:
        assert cli("export", "--once", "--resourcemanager", manager.url).code == 0
    assert f"The applications cannot be listed: {manager.url}/ws/v1/cluster/apps: HTTP 404" in caplog.text


@pytest.mark.parametrize(("ended", "is_known"), [(0, 0), (1, 0), (2, 1)])
def test_applications_that_have_just_ended_are_not_taken_for_hidden_ones(ended, is_known):
    listed = [app(), *[app(state="FINISHED")] * ended, app(state="KILLED", queue="root.b")]
    assert known(page_for(fair_root(numActiveApps=3), apps=listed)) == is_known


def test_an_application_that_names_only_its_leaf_is_counted_in_one_queue():
    def parent(name, child):
        return {"queueName": name, "queues": {"queue": [child]}}

    counts = {"numApplications": 1, "numActiveApplications": 1}
    leaves = [leaf(users=[user(name, NOTHING, NODE)], **counts) for name in ("alice", "bob")]
    root = capacity_root(parent("x", leaves[0]), parent("y", leaves[1]), parent("z", leaf()))
    page = page_for(root, apps=[app(request(), queue="a"), app(queue="a", user="bob")])
    assert values(page, "yarn_queue_waiting_containers", "queue") == {"root.x.a": 1}


def test_a_user_whose_entry_reads_zero_holds_what_the_applications_do():
    moment = load("user-reads-zero", REPLIES)[0]
    held = {}
    for each in moment.rest("apps")["apps"]["app"]:
        held[each["user"]] = held.get(each["user"], 0) + each["allocatedMB"] * 2**20
    found = values(moment.exported, "yarn_user_used_resources", "user", "queue", "partition", resource="memory")
    assert held["ops"] == 2**30
    assert {name: sum(value for key, value in found.items() if key[0] == name) for name in held} == held


@pytest.mark.parametrize(
    ("entries", "apps", "held"),
    [
        ({"alice": (-1, -4), "bob": (2, 8)}, [app(allocatedMB=12288, allocatedVCores=3)], [(3, 12), (2, 8)]),
        ({"bob": (2, 8)}, [app(allocatedMB=99999, allocatedVCores=99)], [(3, 12), (2, 8)]),  # it has grown since
        ({"alice": (-1, -4), "bob": (5, 20)}, None, [NOTHING, (5, 20)]),
        ({"alice": NOTHING}, None, [(5, 20), None]),
        ({"alice": NOTHING, "bob": (2, 8)}, None, [None, (2, 8)]),
    ],
)
def test_the_use_that_no_users_entry_has(entries, apps, held):
    users = [user(name, used, NODE) for name, used in entries.items()]
    page = page_for(capacity_root(leaf(usage(used=(5, 20)), users=users)), apps=apps)
    assert [amount(page, "user_used", user=name) for name in ("alice", "bob")] == held


@pytest.mark.parametrize(("factor", "weight", "limit"), [(1, 1, "user_limit"), (2, 1, "other"), (2, 0.5, "user_limit")])
def test_a_users_limit_from_another_partition_does_not_count(factor, weight, limit):
    """Alice holds 9 vcores where the queue is guaranteed 8. The limit in her entry is the other partition's."""
    alice = user("alice", (9, 36), (1, 4) if limit == "other" else NODE, userWeight=weight)
    queue = leaf(usage(used=(9, 36)), capacities=[capacity(), capacity("gpu")], users=[alice], userLimitFactor=factor)
    assert waiting(page_for(capacity_root(queue), apps=[app(request())]), "containers") == {limit: 1}


def test_a_request_with_a_placement_constraint_counts():
    apart = request(containers=2, placementConstraint="notin,node,hbase")
    del apart["resourceName"]
    page = page_for(capacity_root(leaf()), apps=[app(apart), app(request())])
    assert (known(page), waiting(page, "containers")) == (1, {"locality": 2, "other": 1})


@pytest.mark.parametrize("odd", [rb"\ud83d", rb"\ude00 \\ud83d \ud83d\ude00", b"\xff", b"\x01\n"])
@pytest.mark.parametrize("field", ["name", "user", "diagnostics"])
def test_an_odd_character_hides_no_application(odd, field):
    files = files_for(fair_root(), apps=[app(request(), **{field: "ODD"}), app(request())])
    page = page_from(files | {"rest/apps.json": files["rest/apps.json"].encode().replace(b"ODD", odd)})
    assert (known(page), of_leaf(page, "pending_containers")) == (1, 2)


@pytest.mark.parametrize("written", ["NaN", '"NaN"', "Infinity", '"Infinity"'])
def test_a_limit_that_is_not_a_number_costs_no_figure(written):
    queue = leaf(
        usage(used=(1, 4), amLimit=(1, 8)),
        capacities=[capacity(am_percent="ODD"), capacity("gpu")],
        users=[user("alice", (1, 4), NODE, userWeight="ODD")],
        userLimitFactor="ODD",
    )
    files = files_for(capacity_root(queue), apps=[app(request(), state="ACCEPTED", diagnostics=ACTIVATED)])
    page = page_from(files | {"rest/scheduler.json": files["rest/scheduler.json"].replace(' "ODD"', written)})
    assert (amount(page, "queue_used", queue="root.a", partition="(default)"), known(page)) == ((1, 4), 1)


def older_than(name):
    """Replies of Hadoop 2 in which something else is the first thing to be missing."""
    lacking = {"id": "n1", "state": "RUNNING", "availMemoryMB": 1024}
    fair = fair_root()
    del fair["rootQueue"]["reservedResources"]
    return {
        "fair": files_for(fair),
        "fair-nodes": files_for(fair_root(), [lacking]),
        "no-capacities": files_for({"type": "capacityScheduler"}, [node()]),
    }[name]


@pytest.mark.parametrize(
    ("files", "reason", "says"),
    [
        (load("router", REPLIES)[0].files, "federation", "a federation's Router. Give the ResourceManagers of one"),
        (load("hadoop2-rest", REPLIES)[0].files, "too_old", "Hadoop 2"),
        *((older_than(name), "too_old", "jmx_exporter") for name in ("fair", "fair-nodes", "no-capacities")),
    ],
)
def test_hadoop_2_and_a_router_are_named(cli, files, reason, says):
    with FakeResourceManager(files) as manager:
        done = cli("why", "--resourcemanager", manager.url)
    assert (done.code, says in done.err) == (3, True)
    assert {name for name, is_it in values(page_from(files), "yarn_exporter_failure", "reason").items() if is_it} == {
        reason
    }
