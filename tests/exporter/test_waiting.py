"""Why work waits, on real clusters where each queue was made to meet one limit, and who uses what."""

import json

import pytest

from tests.support.datadog.yarn import capture
from tests.support.packs import configured, promql
from tests.support.yarn_exporter import page_from, values
from tests.support.yarn_limits import limits_met
from tests.support.yarn_recordings import WAITING, Moment, load, recorded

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
