"""`allocgauge why` on recorded replies. The lab stages each cause, and makes the change that is named."""

import json

import pytest

from tests.support.yarn_exporter import FakeResourceManager
from tests.support.yarn_recordings import REPLIES, WAITING, load, recorded
from tests.support.yarn_replies import (
    NODE,
    NOTHING,
    app,
    capacity,
    capacity_root,
    files_for,
    leaf,
    node,
    request,
    resource,
    usage,
    user,
)

P, ID = "yarn.scheduler.capacity.", "application_1798685855417_00"
MIXED = load("mixed-causes", REPLIES)[0].files
FLEXIBLE = {"creationMethod": "dynamicFlexible"}


@pytest.fixture(scope="module")
def manager():
    with FakeResourceManager({}) as server:
        yield server


@pytest.fixture
def why(cli, manager):
    def run(files, *arguments):
        manager.files = files
        return cli("why", "--resourcemanager", "http://127.0.0.1:1", "--resourcemanager", manager.url, *arguments)

    return run


@pytest.fixture
def found(why):
    def run(files, *arguments, table="applications"):
        done = why(files, *arguments, "--format", "json")
        assert done.code == 0, done.err
        return json.loads(done.out)[table]

    return run


def picked(rows, *keys):
    return [tuple(row[key].removeprefix(P) if isinstance(row[key], str) else row[key] for key in keys) for row in rows]


def test_each_cause_on_a_real_cluster_longest_wait_first(found):
    template = "root.users.auto-queue-creation-v2.leaf-template.user-limit-factor"
    keys = "user", "queue", "partition", "waited_seconds", "limit", "wanted", "allowed", "property", "value"
    assert picked(found(MIXED), *keys) == [
        ("dave", "root.ml", "ssd", 115, "no_nodes", 1, 0, None, None),
        ("ops", "root.ops", "", 114, "application_count", 2, 1, "root.ops.max-parallel-apps", "1"),
        ("hive", "root.hive.batch", "", 113, "locality", 1, 0, None, None),
        ("hive2", "root.hive.bi", "", 112, "am_not_registered", None, None, None, None),
        *[("bob", "root.users.bob", "", 112, "user_limit", 1024 + 4096, 4096, template, "-1")] * 2,
        ("mia", "root.ml", "gpu", 103, "too_large", 16384, 8192, "yarn.nodemanager.resource.memory-mb", "8192"),
        ("intern", "root.adhoc", "", None, "user_limit", 6144, 4096, "root.adhoc.user-settings.intern.weight", "0.25"),
    ]


def test_the_text_has_the_numbers_the_property_and_what_else_is_amiss(why):
    text = " ".join(why(MIXED).out.split())
    for words in (
        "user intern, queue root.adhoc, the default partition; has waited at most 1.9 minutes for 5 containers",
        "intern holds 6,144 MB in the queue, past a limit of 4,096 MB. The user's weight of 0.25",
        f"{P}root.ops.max-parallel-apps (now 1, in capacity-scheduler.xml)",
        f"{ID}11 of eve, in root.etl, had a request refused",
        "root.legacy [draining]",
    ):
        assert words in text


@pytest.mark.parametrize("name", recorded(WAITING))
def test_every_release_and_scheduler_gets_its_own_property(found, name):
    named = {
        "root.masters": ("root.masters.maximum-am-resource-percent", "maxAMShare"),
        "root.users": ("root.users.user-limit-factor", None),
        "root.team.capped": ("root.team.maximum-capacity", "maxResources"),
        "root.counted": (None if name == "3.1.1-capacity" else "root.counted.max-parallel-apps", "maxRunningApps"),
    }
    expected = {(queue, both[name.endswith("fair")]) for queue, both in named.items() if both[name.endswith("fair")]}
    rows = found(load(name, WAITING)[0].files)
    assert {pair for pair in picked(rows, "queue", "property") if pair[0] != "root.big"} == expected
    without_numbers = [row["queue"] for row in rows if not (row["wanted"] and row["wanted"] > row["allowed"])]
    assert without_numbers == ["root.counted"] * (name == "3.3.6-capacity")


@pytest.mark.parametrize(
    ("subject", "users"),
    [("root.hive", ["hive", "hive2"]), ("BI", ["hive2"]), ("root.etl", []), (f"{ID}12", ["intern"])],
)
def test_one_application_or_one_queue_with_those_below_it(found, subject, users):
    assert [row["user"] for row in found(MIXED, subject)] == users
    assert found(MIXED, subject, table="queues") == []


def test_a_queues_name_is_matched_whole_and_must_be_unique(why, found):
    parent = {"queueName": "ab", "queues": {"queue": [leaf()]}}
    files = files_for(capacity_root(leaf(), parent), apps=[app(request(), queue="root.ab.a")])
    assert (found(files, "root.a"), len(found(files, "ab.a"))) == ([], 1)
    assert "give one of root.a, root.ab.a" in why(files, "a").err


def test_the_parent_that_runs_too_many_is_named(found):
    parent = {"queueName": "p", "maxParallelApps": 1}
    parent["queues"] = {"queue": [leaf(numApplications=2, numActiveApplications=1, maxParallelApps=5)]}
    listed = [app(queue="root.p.a"), app(request(), queue="root.p.a", state="ACCEPTED")]
    assert picked(found(files_for(capacity_root(parent), apps=listed)), "property") == [("root.p.max-parallel-apps",)]


@pytest.mark.parametrize(("factor", "named"), [(1, "user-settings.alice.weight"), (-1, "user-limit-factor")])
def test_a_weight_limits_a_users_masters_only_with_a_factor(found, factor, named):
    queue = leaf(users=[user("alice", NOTHING, NODE, userWeight=0.5)], userLimitFactor=factor)
    held = app(request(), state="ACCEPTED", diagnostics="User's AM resource limit exceeded")
    assert picked(found(files_for(capacity_root(queue), apps=[held])), "property") == [(f"root.a.{named}",)]


def test_an_application_that_runs_has_its_name_user_and_queue(found):
    [row] = found(MIXED, f"{ID}05")
    assert picked([row], "name", "user", "queue", "limit") == [("job-of-mia", "mia", "root.ml", None)]


def test_an_application_that_was_rejected_has_its_diagnostics(why):
    failed = {"app": app(state="FAILED", diagnostics="Queue root.legacy is STOPPED.")}
    done = why(MIXED | {f"rest/{ID}99.json": json.dumps(failed)}, f"{ID}99")
    assert "It is FAILED. YARN says: Queue root.legacy is STOPPED." in done.out


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        (["root.adhok"], "did you mean 'root.adhoc'?"),
        (["root.hiv"], "did you mean 'root.hive'?"),
        ([f"{ID}99"], f"{ID}99 is not among the applications"),
    ],
)
def test_bad_arguments(why, arguments, says):
    done = why(MIXED, *arguments)
    assert (done.code, says in done.err) == (2, True)


@pytest.mark.parametrize(
    ("fields", "rejects"),
    [
        ({"state": "STOPPED"}, [("stopped", "root.a.state", "STOPPED")]),
        ({"maxApplications": 2}, [("maximum_applications", "root.a.maximum-applications", "2")]),
        (
            {"maxApplications": 8, "maxApplicationsPerUser": 2},
            [("maximum_applications", "root.a.maximum-applications", "8")],
        ),
        ({"maxApplications": 3, "maxApplicationsPerUser": 3}, []),
        ({"maxApplications": 2, "isAutoCreatedLeafQueue": True}, []),
    ],
)
def test_queues_that_reject_work(found, fields, rejects):
    files = files_for(capacity_root(leaf(numApplications=2, numActiveApplications=2, **fields)), apps=[app(), app()])
    assert picked(found(files, table="queues"), "limit", "property", "value") == rejects


@pytest.mark.parametrize(
    ("of_parent", "of_leaf", "at"),
    [
        ({}, {"isAutoCreatedLeafQueue": True}, "root.p.leaf-queue-template"),
        (FLEXIBLE, FLEXIBLE, "root.*.auto-queue-creation-v2.leaf-template"),
    ],
)
def test_an_absolute_maximum_in_a_template(found, of_parent, of_leaf, at):
    absolute = capacity(maximum=(1, 4)) | {"configuredMaxResource": resource((1, 4))}
    parent = {"queueName": "p", "queues": {"queue": [leaf(capacities=[absolute], **of_leaf)]}, **of_parent}
    rows = found(files_for(capacity_root(parent), apps=[app(request((2, 4)), queue="root.p.a")]))
    assert picked(rows, "property", "value", "resource") == [
        (f"{at}.maximum-capacity", "[memory=4096,vcores=1]", "vcores")
    ]


@pytest.mark.parametrize(
    ("waiter_holds", "disabled", "named"),
    [
        (NOTHING, (True, True), "yarn.resourcemanager.scheduler.monitor.enable"),
        (NOTHING, (False, True), "root.b.disable_preemption"),
        (NOTHING, (True, False), None),
        ((8, 32), (True, True), None),
    ],
)
def test_preemption_is_advised_only_where_it_would_help(found, waiter_holds, disabled, named):
    borrower = leaf(
        usage(used=(8, 32)), name="b", capacities=[capacity(guaranteed=(4, 16))], preemptionDisabled=disabled[1]
    )
    root = capacity_root(leaf(usage(used=waiter_holds), preemptionDisabled=disabled[0]), borrower)
    rows = found(files_for(root, [node(used=NODE, free=NOTHING)], [app(request())]))
    assert picked(rows, "limit", "property") == [("partition_full", named)]


def test_preemption_is_not_advised_if_all_that_is_borrowed_would_not_make_room(found):
    """The one node has 22 GiB free for a request of 30, and one queue borrows 1."""
    [row] = found(load("3.4.2-capacity", WAITING)[0].files, "root.big")
    assert picked([row], "limit", "wanted", "allowed", "property") == [("partition_full", 30720, 22528, None)]


def test_a_user_below_the_factor_is_held_by_the_division_among_users(found):
    queue = leaf(users=[user("alice", (3, 12), (2, 8))], userLimit=25)
    rows = found(files_for(capacity_root(queue), apps=[app(request())]))
    assert picked(rows, "property", "value") == [("root.a.minimum-user-limit-percent", "25")]


def test_a_login_that_sees_only_its_own_applications_gets_those_and_a_caution(why):
    own = [each for each in json.loads(MIXED["rest/apps.json"])["apps"]["app"] if each["user"] == "intern"]
    files = MIXED | {"rest/apps.json": json.dumps({"apps": {"app": own}})}
    done = why(files, "--format", "json")
    answer = json.loads(done.out)
    assert (answer["complete"], len(answer["applications"]), "yarn.admin.acl" in done.err) == (False, 1, True)
    assert why(files, "root.ops").out == "No application that this login may see waits in root.ops.\n"
    assert why(files, "root.adhoc").err == ""


def test_applications_that_cannot_be_listed_are_a_failure(why):
    done = why({path: text for path, text in MIXED.items() if "apps" not in path})
    assert (done.code, done.out, "/ws/v1/cluster/apps: HTTP 404" in done.err) == (3, "", True)


def test_names_cannot_drive_the_terminal(why):
    odd = "\x1b[2J\n"
    queue = leaf(users=[user(odd, (3, 12), (2, 8), userWeight=0.5)])
    done = why(files_for(capacity_root(queue), apps=[app(request(), name=odd, user=odd)]))
    assert ("\x1b" in done.out, done.out.count(r"\x1b[2J\n")) == (False, 4)
