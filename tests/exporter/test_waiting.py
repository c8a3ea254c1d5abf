"""Why work waits, on real clusters where each queue was made to meet one limit, and who uses what."""

import json
import re

import pytest

from allocgauge.packs.yarn.signals.waiting import BY_LIMIT
from tests.support.datadog.yarn import capture
from tests.support.packs import configured, promql
from tests.support.yarn_exporter import page_from, values
from tests.support.yarn_limits import limits_met
from tests.support.yarn_recordings import CONTENTION, WAITING, Moment, load, recorded

MORE_CONTAINERS = {("root.team.capped", "maximum_capacity"): 4}  # its running application waits for three
SEEN_IN_GAUGES = {"root.masters", "root.team.capped", "root.big"}


def figures(prometheus, moment, exporter):
    played, config = (
        prometheus.replay([moment.scrape(exporter)]),
        configured(yarn={"prometheus": {"exporter": exporter}}),
    )
    return lambda signal, *by: played.by(promql(signal, config, by), *by)


@pytest.mark.parametrize("name", recorded(WAITING))
def test_the_exporter_names_each_limit(name, prometheus):
    by, causes = figures(prometheus, load(name, WAITING)[0], "rest"), limits_met(name)
    expected = dict.fromkeys(causes.items(), 1)
    assert by("yarn.queue.waiting.applications", "queue", "limit") == expected
    assert by("yarn.queue.waiting.containers", "queue", "limit") == expected | MORE_CONTAINERS
    assert by("yarn.queue.applications.pending", "queue")["root"] == len(causes)


@pytest.mark.parametrize("name", recorded(WAITING))
def test_the_gauges_name_those_that_they_can_and_no_wrong_one(name, prometheus):
    found = figures(prometheus, load(name, WAITING)[0], "jmx")("yarn.queue.waiting.applications", "queue", "limit")
    # The maximum is a parent's. Only a Capacity queue's gauge inherits it, and Hadoop 3.1 lacks that.
    seen = SEEN_IN_GAUGES - ({"root.team.capped"} if name == "3.1.1-capacity" or name.endswith("fair") else set())
    assert found == {(queue, limit if queue in seen else "other"): 1 for queue, limit in limits_met(name).items()}


def test_the_schedulers_own_counts_serve_where_the_applications_cannot_be_read(prometheus):
    files = {path: text for path, text in load("3.4.2-capacity", WAITING)[0].files.items() if path != "rest/apps.json"}
    by = figures(prometheus, Moment("no applications", files), "rest")
    assert (
        by("yarn.queue.waiting.containers", "queue", "limit")
        == dict.fromkeys(limits_met("3.4.2-capacity").items(), 1) | MORE_CONTAINERS
    )


@pytest.mark.parametrize("exporter", ["rest", "builtin", "jmx"])
@pytest.mark.parametrize(
    ("name", "waits"),
    [
        ("nested", {("root.sci.etl", "maximum_capacity"): 2}),
        ("reserved", {("root.a", "partition_full"): 1}),
        ("over-guarantee", {}),
    ],
)
def test_containers_of_running_applications(name, waits, exporter, prometheus):
    assert figures(prometheus, capture(name), exporter)("yarn.queue.waiting.containers", "queue", "limit") == waits


def contended(name):
    return next(moment for moment in load("capacity", CONTENTION) if moment.name == name)


@pytest.mark.parametrize("exporter", ["builtin", "jmx"])
@pytest.mark.parametrize(
    ("name", "waits"),
    [
        ("asks-for-nothing", {}),
        ("larger-than-a-node", {("root.b", "small", "other"): 1}),
        ("larger-than-the-partition", {("root.b", "small", "other"): 1}),
        ("no-nodes", {("root.b", "empty", "no_nodes"): 1}),
        ("user-limit", {("root.c", "", "other"): 2}),
        ("starved", {("root.b", "", "partition_full"): 2}),
        ("starved-under-a-label", {("root.b", "small", "partition_full"): 1}),
    ],
)
@pytest.mark.matrix_except("*-builtin")
def test_the_gauges_name_only_what_they_show_and_count_no_running_application(name, waits, exporter, prometheus):
    moment = contended(name)
    assert {app["state"] for app in moment.rest("apps")["apps"]["app"]} <= {"RUNNING", "KILLED"}
    by = figures(prometheus, moment, exporter)
    assert by("yarn.queue.waiting.containers", *BY_LIMIT) == waits
    assert by("yarn.queue.waiting.applications", *BY_LIMIT) == dict.fromkeys(waits, 0)
    assert not any(by("yarn.queue.applications.pending", "queue").values())


def edited(moment, queue, partition=None, **gauges):
    """The moment with other values in some of one queue's gauges, as jmx_exporter gives them."""
    page = moment.files["jmx/rm1.prom"]
    bean = f'PartitionQueueMetrics",partition="{partition}' if partition else "QueueMetrics"
    steps = "".join(f',q{level}="{step}"' for level, step in enumerate(queue.split(".")))
    for gauge, value in gauges.items():
        page, count = re.subn(rf'(_{gauge}\{{name="{bean}"{steps}\}}) .*', rf"\1 {value}", page)
        assert count == 1, gauge
    return Moment(moment.name, moment.files | {"jmx/rm1.prom": page})


def test_the_gauges_place_an_application_only_if_its_queue_waits_in_one_partition(prometheus):
    def applications(moment):
        return figures(prometheus, moment, "jmx")("yarn.queue.waiting.applications", *BY_LIMIT)

    managed = edited(contended("starved-under-a-label"), "root.b", UnmanagedAppsPending=0)
    assert applications(managed) == {("root.b", "small", "partition_full"): 1}
    in_two = edited(managed, "root.b", PendingContainers=1, PendingMB=1024, PendingVCores=1)
    assert applications(in_two) == {("root.b", "small", "partition_full"): 0, ("root.b", "", "other"): 1}


@pytest.mark.parametrize(
    ("gauges", "limit"),
    [
        pytest.param({"PendingMB": 4096}, "am_share", id="the next master is too large"),
        pytest.param({"PendingMB": 512}, "other", id="it fits, although one of the mean size would not"),
        pytest.param({"PendingMB": 4096, "PendingContainers": 4}, "other", id="its size is not known"),
        pytest.param({"UsedAMResourceMB": 5120}, "other", id="it has passed the limit"),
    ],
)
def test_the_gauges_do_not_guess_the_size_of_an_application_master(gauges, limit, prometheus):
    roomier = {"AMResourceLimitMB": 1536, "AMResourceLimitVCores": 8} | gauges
    by = figures(prometheus, edited(load("3.4.2-capacity", WAITING)[0], "root.masters", **roomier), "jmx")
    assert ("root.masters", limit) in by("yarn.queue.waiting.applications", "queue", "limit")


def test_the_longest_wait_is_that_of_the_oldest_accepted_application(prometheus):
    moment = load("3.4.2-capacity", WAITING)[0]
    accepted = (app for app in moment.rest("apps")["apps"]["app"] if app["state"] == "ACCEPTED")
    waits = {app["queue"]: app["elapsedTime"] / 1000 for app in accepted}
    assert figures(prometheus, moment, "rest")("yarn.queue.waiting.longest", "queue") == waits


@pytest.mark.parametrize("exporter", ["rest", "jmx"])
def test_a_phantom_does_not_wait(exporter, prometheus):
    assert figures(prometheus, capture("phantom-pending"), exporter)("yarn.queue.waiting.containers", "queue") == {}


@pytest.mark.parametrize(
    ("name", "exporter"), [("nested", "rest"), *(("fair", exporter) for exporter in ("rest", "builtin", "jmx"))]
)
def test_use_by_user_is_the_sum_of_their_applications(name, exporter, prometheus):
    by, applications = figures(prometheus, capture(name), exporter), capture(name).rest("apps")["apps"]["app"]
    for resource, key in ("vcores", "allocatedVCores"), ("memory", "allocatedMB"):
        held = {
            application["user"]: sum(app[key] for app in applications if app["user"] == application["user"])
            for application in applications
        }
        assert by(f"yarn.user.{resource}.used", "user") == held


@pytest.mark.parametrize(("seconds", "waits"), [(5, {}), (90, {("root.big", "other"): 1})])
def test_an_application_that_meets_no_limit_waits_only_once_it_is_late(seconds, waits):
    files = load("3.4.2-capacity", WAITING)[0].files
    reply = json.loads(files["rest/apps.json"])
    [big] = (app for app in reply["apps"]["app"] if app["queue"] == "root.big")
    big["elapsedTime"], big["resourceRequests"][0]["capability"]["memory"] = seconds * 1000, 1024
    page = page_from(files | {"rest/apps.json": json.dumps(reply)})
    assert values(page, "yarn_queue_waiting_applications", "queue", "limit", queue="root.big") == waits
    assert values(page, "yarn_queue_pending_applications", "queue")["root.big"] == 1
