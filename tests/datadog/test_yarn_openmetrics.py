"""YARN's figures from what the real OpenMetrics check and JMXFetch sent under our Agent configs."""

import re
from collections import Counter

import pytest
from pytest import approx

from allocgauge.backends.datadog.queries import DatadogQueries
from allocgauge.model.signals import Exact
from allocgauge.packs.yarn.pack import YARN
from tests.support.datadog import START
from tests.support.datadog.pack import datadog, firing, monitors
from tests.support.datadog.yarn import (
    CAPTURES,
    CONTAINERS,
    LONG_ENOUGH,
    OPENMETRICS,
    QUICK,
    from_agents,
    openmetrics,
    recorded,
    sent_by,
    unusual,
)
from tests.support.packs import configured, promql
from tests.support.processes import FIXTURES
from tests.support.scrapes import scrape, yarn_scrape
from tests.support.yarn_verdicts import SIGNALS, figure_of

VCORES, MEMORY, DOMINANT = (f"yarn.queue.{resource}.of_guarantee" for resource in ("vcores", "memory", "dominant"))
CONTAINER_CPU = "yarn.container.cpu.of_allocation"
WITH_PROM = [name for name in CAPTURES if name not in ("phantom-pending", *unusual())]  # the first has no /prom
QUERIES = DatadogQueries(YARN, OPENMETRICS)
EXACT = [
    signal for signal in YARN.signals if isinstance(QUERIES.variant(signal), Exact) and "container" not in signal.per
]
MONITORS = monitors("yarn", configured(yarn={"datadog": {"source": "openmetrics"}}, alerts=QUICK))
JMX = (CONTAINERS / "jmx.txt").read_text()


def figure(account, signal, config=OPENMETRICS, **where):
    return account.value(datadog(signal, config, **where))


@pytest.mark.parametrize(
    ("name", "where", "vcores", "memory"),
    [
        ("over-guarantee", {"queue": "root.a"}, 220, 28.1),
        ("over-guarantee", {"queue": "root.b"}, 60, 140.6),
        ("ha", {"queue": "root.a"}, 220, 28.1),
        ("absolute", {"queue": "root.a"}, None, 4),
        ("absolute", {"queue": "root.b"}, 10, 60),
        ("memory-only", {"queue": "root.b"}, None, 125),
        ("nested", {"queue": "root.eng.adhoc.small"}, 25, 6.25),
        ("nested", {"queue": "root.sci.etl"}, 200, 25),
        ("reserved", {"queue": "root.a"}, 37.5, 56.25),
        ("fair", {"queue": "root.a"}, 225, 37.5),
        ("labels", {"queue": "root.a", "partition": "gpu"}, 50, 50),
        ("labels", {"queue": "root.b"}, 200, 50),
        ("negative-hidden", {"queue": "root.a"}, None, None),
    ],
)
def test_known_answers(name, where, vcores, memory):
    account = openmetrics(name)
    assert [figure(account, signal, **where) for signal in (VCORES, MEMORY)] == approx([vcores, memory], abs=0.1)


def test_a_given_guarantee_brings_back_a_withheld_figure():
    given = [{"queue": "root.a", "vcores": 10}, {"queue": "root.b", "partition": "spot", "vcores": 4}]
    config = configured(yarn={"datadog": {"source": "openmetrics"}, "guarantees": given})
    assert [figure(openmetrics("absolute"), signal, config, queue="root.a") for signal in (VCORES, DOMINANT)] == [
        100,
        100,
    ]
    figures = openmetrics("labels").by(datadog(VCORES, config, ["partition"], queue="root.b"), "partition")
    assert figures == {"": 200, "spot": 100, "gpu": 0}


@pytest.mark.parametrize("name", WITH_PROM)
@pytest.mark.matrix_except("absolute", "fair", "labels", "negative-hidden")
def test_each_exact_signal_agrees_with_prometheus(prometheus, name):
    account, replay = openmetrics(name), prometheus.replay([yarn_scrape(name)] * 2)
    for signal in EXACT:
        by = [dim for dim in signal.per if dim != "node"]
        theirs = {frozenset(got.items()): value for got, value in replay.query(promql(signal.id, by=by))}
        ours = {frozenset(got.items()): value for got, value in account.query(datadog(signal.id, OPENMETRICS, by))}
        both = ours.keys() & theirs.keys()
        slack = 1 if signal.id == "yarn.queue.memory.guarantee" else 0.1
        assert {key: ours[key] for key in both} == approx({key: theirs[key] for key in both}, abs=slack), signal.id
        if not name.startswith("negative"):
            missing = {dict(key).get("queue") for key in theirs.keys() - both}
            assert missing <= ({"root"} if signal.id.endswith("of_maximum") else set()), signal.id


def why_withheld(name, moment, asked):
    absolute = "[memory=" in moment.conf
    ratios = [moment.truth.get(asked._replace(signal=signal)) for signal in (VCORES, MEMORY)]
    used_up = any(ratio and ratio.used >= ratio.of for ratio in ratios) or not all(ratios)
    return any(
        [
            re.match(r"negative|label-moves/(?!idle|before)|failover/(?!idle|before)", name),
            asked.signal.endswith("guarantee") and used_up and (absolute or asked.partition),
            asked.signal.endswith("of_maximum") and (absolute or asked.partition),
            asked.signal.endswith("of_limit") and asked.partition,
            asked.signal.startswith("yarn.partition.vcores") and not moment.schedules_vcores,
            # Reservations past a partition's size hide it.
            re.search(r"memory.reserved:[1-9]", "".join(sent_by(moment).values()))
            and asked.signal.endswith(("allocated", "demanded", "guarantee")),
        ]
    )


@pytest.fixture(scope="module")
def verdicts():
    """[(recording, its moment, figure, ours, REST's)], for all that REST settles."""
    queries = {signal: datadog(signal, OPENMETRICS, dims) for signal, dims in SIGNALS.items()}
    found, left_out = [], unusual()
    for name, moment in recorded().items():
        if name in left_out:
            continue
        account = openmetrics(name, seconds=0)
        ours = {
            figure_of(signal, tags): value for signal, text in queries.items() for tags, value in account.query(text)
        }
        settled = [asked for asked in {*ours, *moment.truth} if moment.truth.get(asked, True)]
        found += [(name, moment, asked, ours.get(asked), moment.truth.get(asked)) for asked in settled]
    return found


@pytest.mark.matrix
def test_no_figure_of_a_recorded_cluster_is_wrong_outside_the_declared_cases(verdicts):
    wrong = set()
    for name, moment, asked, ours, right in verdicts:
        if ours is None or (right and right.admits(ours)):
            continue
        if asked.signal != "yarn.queue.memory.of_maximum" or not 0 < right.of - 100 * right.used / ours < 1024:
            top_level = re.findall(r"top_level_share:(.*?)\|", sent_by(moment)["rm1"])
            wrong.add((name, "[memory=" in moment.conf and sum(map(float, top_level)) == approx(1, abs=0.001)))
    assert [name for name, absolute_adding_up_to_one in wrong if not absolute_adding_up_to_one] == []
    assert Counter(ours is None for *_, ours, _ in verdicts)[False] > 10_000


@pytest.mark.matrix
def test_a_figure_is_withheld_only_for_a_declared_reason(verdicts):
    withheld = [(name, moment, asked) for name, moment, asked, ours, _ in verdicts if ours is None]
    assert [(name, asked) for name, moment, asked in withheld if not why_withheld(name, moment, asked)] == []


def test_a_bucket_in_which_a_queue_ran_out_still_has_the_right_guarantee():
    account = openmetrics("labels", account=openmetrics("labels-idle", seconds=135), start=START + 150, seconds=135)
    [(_, [(_, mean)])] = account.timeseries(
        datadog(VCORES, OPENMETRICS, queue="root.b"), account.end - 86400, account.end
    )
    assert mean == 100


def test_two_clusters_never_mix():
    account = openmetrics("nested", account=openmetrics("over-guarantee", env="prod"), env="test")
    assert account.query(datadog(MEMORY, OPENMETRICS, ["cluster", "queue"])) == []
    assert account.by(datadog(VCORES, OPENMETRICS, ["cluster"], queue="root.a"), "env") == approx({"prod": 220})
    assert figure(account, MEMORY, cluster="test", queue="root.sci.etl") == 25


@pytest.mark.parametrize("name", ["cpu.of_allocation", "cpu.peak", "memory.of_allocation", "memory.peak"])
@pytest.mark.parametrize("by", ["container", "application"])
def test_container_figures_agree_with_prometheus(prometheus, name, by):
    signal, config = f"yarn.container.{name}", configured(yarn={"prometheus": {"exporter": "jmx"}})
    replay = prometheus.replay([scrape((CONTAINERS / "nm1.prom").read_text(), job="yarn", instance="nm1")] * 2)
    theirs = replay.by(promql(signal, config, [by]), by)
    assert len(theirs) > 1
    assert from_agents({"nm1": JMX}).by(datadog(signal, OPENMETRICS, [by]), by) == approx(theirs, abs=0.1)


def test_a_false_zero_is_no_reading():
    true = figure(from_agents({"nm1": JMX}), CONTAINER_CPU)
    # As a real NodeManager published it.
    page = (FIXTURES / "yarn/containers/jmx-lowercase/nm1.prom").read_text()
    mean, lowest = (
        re.search(rf"usage{statistic}millivcores.*000001\S* (\S+)", page)[1] for statistic in ("avg", "imin")
    )
    false_zero = re.sub(
        r"cpu\.lowest:[^|]*", f"cpu.lowest:{lowest}", re.sub(r"cpu\.mean:[^|]*", f"cpu.mean:{mean}", JMX)
    )
    account = from_agents({"nm1": false_zero}, from_agents({"nm1": JMX}, seconds=135), start=START + 150, seconds=135)
    assert figure(account, CONTAINER_CPU) is None
    [(_, [(_, mean)])] = account.timeseries(datadog(CONTAINER_CPU, OPENMETRICS), account.end - 86400, account.end)
    assert mean == approx(true)


def waiting(name, queue):
    """The recording, with made-up containers pending in one queue and in root."""
    sent = sent_by(recorded()[name])
    for drifted in (queue, "root"):
        sent["rm1"] = sent["rm1"].replace(
            f"containers.pending:0|g|#queue:{drifted}\n", f"containers.pending:2|g|#queue:{drifted}\n"
        )
    return sent


@pytest.mark.parametrize(
    ("name", "queue", "fired"),
    [
        ("ha", None, {}),
        ("ha", "root.b", {"YarnQueueStarved": ["root.b"]}),
        ("absolute", "root.a", {"YarnQueueGuaranteeUsedUp": ["root.a"]}),
        ("fair", "root.b", {"YarnQueueStarved-fair-scheduler": ["root.b"]}),
        ("fair", "root.a", {"YarnQueueGuaranteeUsedUp": ["root.a"]}),
        (
            "labels",
            "root.b",
            {"YarnQueueAtMaximum": ["root.b"], "YarnQueueGuaranteeUsedUp": ["root.b"], "YarnPartitionFull": [""]},
        ),
        ("labels-idle", "root", {"YarnPhantomPending": [""]}),
        ("negative-idle", None, {"YarnNegativeTotals": [""], "YarnTotalsDrifted": [""]}),
        ("negative-hidden", None, {"YarnTotalsDrifted": [""]}),
        ("failover/back", None, {"YarnTotalsDrifted": [""]}),
    ],
)
def test_which_monitors_fire(name, queue, fired):
    sent = waiting(name, queue) if queue else sent_by(recorded()[name])
    account = from_agents({host: text for host, text in sent.items() if host.startswith("rm")}, seconds=LONG_ENOUGH)
    found = {monitor_name: list(firing(account, monitor, "queue")) for monitor_name, monitor in MONITORS.items()}
    assert {monitor_name: groups for monitor_name, groups in found.items() if groups} == fired


def test_a_container_far_over_its_allocation_fires():
    account = from_agents({"nm1": re.sub(r"cpu\.mean:[1-9][^|]*", "cpu.mean:4000", JMX)}, seconds=LONG_ENOUGH)
    assert list(firing(account, MONITORS["YarnContainerOverAllocation"], "application").values()) == ["Alert"]


def test_the_counts_of_custom_metrics_that_the_docs_give():
    def counts(text):
        """By the tags of what they describe."""
        return Counter(line.partition("|#")[2] for line in text.splitlines())

    of_manager = counts(sent_by(recorded()["labels"])["rm1"])
    of_nested = counts(sent_by(recorded()["nested"])["rm1"])
    assert of_nested["queue:root.eng.etl"] == 20
    assert (of_manager["queue:root.a"], of_manager["queue:root"], of_manager[""]) == (21, 21, 3)
    assert of_manager["partition:gpu,queue:root.a"] == 9
    assert not [tags for tags in of_nested if "user" in tags or tags.startswith("partition")]
    assert list(counts(sent_by(recorded()["containers"])["nm1"]).values()) == [6]
    assert set(counts(JMX).values()) == {8}
