"""Work lost to preemption, on real clusters, against what YARN books to the application that lost it."""

import json

import pytest

from tests.support.datadog import START
from tests.support.datadog.pack import datadog
from tests.support.datadog.yarn import REST, exported_to_datadog
from tests.support.packs import configured, promql
from tests.support.yarn_exporter import page_from, values
from tests.support.yarn_recordings import CONTENTION, load

FIGURES = "containers", "memory", "vcores"


def before_and_after(scheduler):
    moments = {moment.name: moment for moment in load(scheduler, CONTENTION)}
    return moments["borrowed"], moments["preempted"]


def lost_in(moment, scheduler):
    """By figure, what each queue lost within the hour."""
    [app] = (app for app in moment.rest("apps")["apps"]["app"] if app["numNonAMContainerPreempted"])
    lost = {"containers": app["numNonAMContainerPreempted"]}
    if scheduler == "capacity":
        lost |= {"memory": app["preemptedMemorySeconds"] / 3600, "vcores": app["preemptedVcoreSeconds"] / 3600}
    # YARN cuts the seconds to whole ones for each container, and Prometheus extrapolates to the edges of the hour.
    return {name: pytest.approx({"root": amount, "root.a": amount}, rel=0.1) for name, amount in lost.items()}


def above_zero(by_figure):
    return {name: {queue: lost for queue, lost in found.items() if lost} for name, found in by_figure.items() if found}


@pytest.mark.parametrize("exporter", ["rest", "builtin", "jmx", "jmx-lowercase"])
@pytest.mark.parametrize("scheduler", ["capacity", "fair"])
@pytest.mark.matrix_except("*-rest", "*-builtin")
def test_prometheus_keeps_it_through_a_restart(prometheus, scheduler, exporter):
    before, after = before_and_after(scheduler)
    calm = [before.scrape(exporter)] * 8
    played = prometheus.replay([*calm, after.scrape(exporter), *calm], 240)
    config = configured(yarn={"prometheus": {"exporter": exporter}})
    found = {name: played.by(promql(f"yarn.queue.{name}.preempted", config, ["queue"]), "queue") for name in FIGURES}
    assert above_zero(found) == lost_in(after, scheduler)


def test_datadog_compares_with_an_hour_ago():
    before, after = before_and_after("capacity")
    account = exported_to_datadog(before.exported, seconds=300)
    exported_to_datadog(after.exported, account=account, start=START + 3600, seconds=300)
    queries = {name: datadog(f"yarn.queue.{name}.preempted", REST, ["queue"]) for name in FIGURES}
    found = {name: account.by(query, "queue", at=START + 3840) for name, query in queries.items()}
    assert above_zero(found) == lost_in(after, "capacity")


@pytest.mark.parametrize(
    "reply", [None, "<html>", '{"beans": [{"name": 1}]}', '{"beans": [{"name": "x,name=QueueMetrics,q0=root"}]}']
)
def test_without_a_usable_reply_from_jmx_only_these_figures_are_left_out(reply):
    page = page_from(before_and_after("capacity")[1].files | {"rest/AggregateContainersPreempted.json": reply})
    assert "yarn_exporter_up 1" in page
    assert "preempted" not in page


def test_a_users_bean_is_not_its_queues():
    files, path = before_and_after("capacity")[1].files, "rest/AggregateContainersPreempted.json"
    beans = sorted(json.loads(files[path])["beans"], key=lambda bean: "user=" in bean["name"])
    assert "user=" in beans[-1]["name"]
    page = page_from(files | {path: json.dumps({"beans": beans})})
    assert values(page, "yarn_queue_preempted_containers", "queue") == {
        "root": 2,
        "root.a": 2,
        "root.b": 0,
        "root.c": 0,
    }
