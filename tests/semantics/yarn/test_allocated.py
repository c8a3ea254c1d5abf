"""What queues and users were granted. The right amounts are those that their applications report."""

import json
from collections import Counter

import pytest

from allocgauge.backends.prometheus.queries import dialect_of, each_dialect
from allocgauge.model.signals import Unavailable
from allocgauge.packs.yarn import facts
from allocgauge.packs.yarn.pack import YARN
from tests.semantics.yarn.telemetry import WITHHELD, Figures, changed, jmx
from tests.support.datadog.pack import datadog
from tests.support.datadog.yarn import OPENMETRICS, REST, exported_to_datadog, openmetrics
from tests.support.datadog.yarn import capture as moment_of
from tests.support.packs import configured, promql
from tests.support.processes import FIXTURES
from tests.support.yarn_recordings import EXPORTERS, Moment

MIB = 2**20
# A real cluster, in which root.hive.batch holds nothing but a reservation of 20 GiB.
RESERVATION = Moment(
    "reservation",
    {f"rest/{path.name}": path.read_text() for path in (FIXTURES / "yarn-reservation/rest").iterdir()},
)


def fair_with_a_reservation():
    """Made up: the capture `fair`, with 2 GiB reserved for root.a."""
    moment = moment_of("fair")
    reply = moment.rest("scheduler")
    queues = reply["scheduler"]["schedulerInfo"]["rootQueue"]["childQueues"]["queue"]
    next(queue for queue in queues if queue["queueName"] == "root.a")["reservedResources"] = {
        "memory": 2048,
        "vCores": 1,
    }
    return Moment("fair", moment.files | {"rest/scheduler.json": json.dumps(reply)})


MOMENTS = {"reservation": RESERVATION, "reserved": moment_of("reserved"), "fair": fair_with_a_reservation()}


def granted(moment, by, key="allocatedMB"):
    sums = Counter()
    for application in moment.rest("apps")["apps"]["app"]:
        steps = application[by].split(".")
        for depth in range(len(steps)):
            sums[".".join(steps[: depth + 1])] += application[key]
    return dict(+sums)


def above_zero(figures):
    assert min(figures.values()) >= 0
    return {name: value for name, value in figures.items() if value}


def exported(moment, *kept, **labels):
    """A scrape of an exporter that has no gauge of allocations. With `kept`, of only those gauges of a queue."""
    names = [f"yarn_queue_{name}_resources" for name in kept]
    return [
        (got, value)
        for got, value in moment.scrape("rest", **labels)
        if (got["__name__"] in names if kept else got["__name__"] != "yarn_queue_allocated_resources")
    ]


def from_rest(prometheus, scrape):
    return Figures.of(prometheus, [scrape], "rest", with_rules=False)


@pytest.mark.parametrize("name", ["reserved", "fair"])
def test_the_gauges_leave_reservations_out(capture, name):
    for resource, key in ("memory", "allocatedMB"), ("vcores", "allocatedVCores"):
        for signal, by in (f"queue.{resource}.allocated", "queue"), (f"user.{resource}.used", "user"):
            if (name, by) != ("reserved", "user"):  # that cluster has no user metrics
                assert above_zero(capture(name).by(signal, by)) == granted(moment_of(name), by, key)


@pytest.mark.parametrize("name", ["labels", "ha", "negative-hidden", "negative-idle"])
def test_without_reservations_it_is_the_use_and_is_withheld_with_it(capture, name):
    used, allocated = (
        capture(name).by(f"queue.memory.{signal}", "queue", "partition") for signal in ("used", "allocated")
    )
    assert allocated == used != {}


@pytest.mark.parametrize("kind", [None, {"scheduler": "fair"}])
def test_the_fair_schedulers_use_has_no_reservations_to_leave_out(replay, kind):
    figures = replay(changed(jmx("fair"), "root.a", ReservedMB=2048, ReservedVCores=1), kind=kind)
    assert figures.both("queue.*.allocated", queue="root.a") == (9, 3072)


def test_a_reserved_total_above_the_repaired_use_leaves_zero(replay):
    figures = replay(changed(jmx("memory-only"), "root.a", ReservedMB=999_424))
    assert figures.one("queue.memory.used", queue="root.a") > 0
    assert figures.one("queue.memory.allocated", queue="root.a") == 0


def test_it_is_withheld_with_the_use_while_something_is_reserved(replay):
    figures = replay(changed(jmx("reserved"), NumActiveNMs=0, CapabilityMB=0))
    assert [figures.one(f"queue.memory.{name}", queue="root.a") for name in ("used", "allocated")] == [WITHHELD] * 2


@pytest.mark.parametrize("flavour", EXPORTERS)
def test_the_inline_query_is_within_victoriametrics_limit(flavour):
    config = configured(yarn={"prometheus": {"exporter": flavour, "cluster_label": "site", "replica_label": "replica"}})
    assert len(promql("yarn.queue.memory.allocated", config, ("cluster", "rm", "queue", "partition"))) < 13_000


@pytest.mark.parametrize("name", MOMENTS)
@pytest.mark.parametrize("release", ["this", "previous"])
def test_the_exporter_leaves_reservations_out(prometheus, name, release):
    moment = MOMENTS[name]
    figures = from_rest(prometheus, moment.scrape("rest") if release == "this" else exported(moment))
    for resource, key in ("memory", "allocatedMB"), ("vcores", "allocatedVCores"):
        found = figures.by(f"queue.{resource}.allocated", "queue")
        assert above_zero(found) == granted(moment, "queue", key)
        assert found.keys() == figures.by(f"queue.{resource}.used", "queue").keys()


@pytest.mark.parametrize("name", MOMENTS)
def test_the_exporter_leaves_them_out_of_a_users_figure(prometheus, name):
    held = from_rest(prometheus, MOMENTS[name].scrape("rest")).by("user.memory.used", "user")
    held.pop("ops", None)  # the scheduler's own entry for this user, who has no application, has drifted below 0
    assert above_zero(held) == granted(MOMENTS[name], "user")


@pytest.mark.parametrize(
    ("kept", "right"), [(["used", "reserved", "guaranteed"], 1024), (["used"], 9216), (["allocated", "used"], 1024)]
)
def test_with_few_of_the_exporters_gauges(prometheus, kept, right):
    figures = from_rest(prometheus, exported(MOMENTS["reserved"], *kept))
    assert figures.one("queue.memory.allocated", queue="root.a") == right


def test_an_older_exporters_reservation_above_the_use_leaves_zero(prometheus):
    scrape = exported(MOMENTS["reserved"], "used", "reserved")
    doubled = [(got, value * 2 if "reserved" in got["__name__"] else value) for got, value in scrape]
    assert from_rest(prometheus, doubled).one("queue.memory.allocated", queue="root.a") == 0


@pytest.mark.parametrize(
    ("name", "nodes_off_by", "dropped", "right"),
    [("reserved", 8192, "", 1024), ("reserved", 1024, "maximum_applications", 1024), ("fair", -512, "", 3072)],
)
def test_an_older_exporters_scheduler_is_known_although_nodes_were_read_later(
    prometheus, name, nodes_off_by, dropped, right
):
    scrape = [
        (got, value + nodes_off_by * MIB * (got["__name__"] == "yarn_partition_allocated_resources"))
        for got, value in exported(MOMENTS[name])
        if got["__name__"] != f"yarn_queue_{dropped}"
    ]
    assert from_rest(prometheus, scrape).one("queue.memory.allocated", queue="root.a") == right


def test_several_sources_agree_on_the_unit_and_each_cluster_has_its_own_scheduler(prometheus):
    sources = [{"exporter": "rest"}, {"exporter": "builtin"}]
    config = configured(yarn={"prometheus": {"cluster_label": "cluster", "sources": sources}})
    reserved = MOMENTS["reserved"]
    scrape = [
        *reserved.scrape("builtin", cluster="gauges"),
        *reserved.scrape("rest", cluster="new"),
        *exported(reserved, cluster="old"),
        *exported(MOMENTS["fair"], cluster="fair"),
    ]
    query = promql("yarn.queue.memory.allocated", config, ("cluster", "rm"), queue="root.a")
    assert prometheus.replay([scrape]).by(query, "cluster") == {"gauges": 1024, "new": 1024, "old": 1024, "fair": 3072}
    assert all(dialect._lower(facts.SCRAPES, ()).selectors for dialect in each_dialect(YARN, config))


@pytest.mark.parametrize("flavour", [*EXPORTERS, "rest"])
@pytest.mark.parametrize("labels", [{}, {"cluster_label": "cluster", "replica_label": "replica"}])
def test_scrapes_are_seen_in_bare_series_of_root(prometheus, flavour, labels):
    config = configured(recording_rules=True, yarn={"prometheus": {"exporter": flavour, **labels}})
    [selector] = dialect_of(YARN, config)._lower(facts.SCRAPES, ()).selectors
    found = prometheus.replay([MOMENTS["reserved"].scrape(flavour)]).query(f"count_over_time({selector.text}[1m])")
    assert {got.get("queue") or (got["q0"] + got.get("q1", "")) for got, _ in found} == {"root"}


@pytest.mark.parametrize("name", MOMENTS)
def test_on_datadog_from_the_exporter(name):
    account = exported_to_datadog(MOMENTS[name].exported)
    for queue, right in granted(MOMENTS[name], "queue").items():
        assert account.value(datadog("yarn.queue.memory.allocated", REST, queue=queue)) == right


def test_on_datadog_from_our_agent_configs():
    def figures(account):
        names = "allocated", "used"
        return [account.value(datadog(f"yarn.queue.memory.{name}", OPENMETRICS, queue="root.a")) for name in names]

    assert figures(openmetrics("reserved")) == [1024, 9216]
    assert figures(openmetrics("fair")) == [3072, 3072]
    assert figures(openmetrics("negative-hidden")) == [WITHHELD, WITHHELD]


def test_the_stock_check_cannot_leave_reservations_out():
    source = YARN.datadog(configured(yarn={"datadog": {"source": "agent-check"}}))
    variant = source.variants["yarn.queue.memory.allocated"]
    assert isinstance(variant, Unavailable) and "reservations" in variant.text


@pytest.mark.parametrize(("source", "tag"), [("rest", "host"), ("agent-check", "host"), ("openmetrics", "")])
def test_agents_that_each_report_a_whole_cluster_differ_in_their_host(source, tag):
    assert YARN.datadog(configured(yarn={"datadog": {"source": source}})).target_tag == tag
