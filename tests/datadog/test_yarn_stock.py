"""YARN's figures from the stock check's real output."""

import re

import pytest
from pytest import approx

from tests.support.datadog import START, keyed
from tests.support.datadog.pack import dashboard, datadog, firing, monitors, shown, widgets
from tests.support.datadog.yarn import CAPTURES, LONG_ENOUGH, QUICK, capture, from_agents, stock
from tests.support.packs import configured, promql
from tests.support.processes import FIXTURES
from tests.support.scrapes import yarn_scrape

VCORES, MEMORY, DOMINANT = (f"yarn.queue.{one}.of_guarantee" for one in ("vcores", "memory", "dominant"))
KEYS = ("queue_name", "sub_queue_name")
LARGEST = ("Queues", "query_table", "Largest queues (top 20)")
MONITORS = monitors("yarn", configured(alerts=QUICK))
# Where the stated conditions of the bounds hold. `nested` has its own test.
PROPORTIONAL = ["over-guarantee", "ha", "reserved", "labels", "labels-idle", "containers", "memory-only"]
GIVEN = configured(
    alerts=QUICK,
    yarn={"guarantees": [{"queue": "root.a", "vcores": 10, "memory_mb": 51200}, {"queue": "root.x.y.z", "vcores": 1}]},
)


def edited(name, changes, **options):
    """A capture with some values of root.a, or of the cluster, made up."""
    lines = (FIXTURES / "yarn" / name / "datadog-agent-check.txt").read_text().splitlines()
    for metric, value in changes.items():
        [index] = [i for i, line in enumerate(lines) if re.match(rf"yarn.{metric}:(?!.*queue_name:[^a])", line)]
        lines[index] = f"yarn.{metric}:{value}|{lines[index].partition('|')[2]}"
    return from_agents({"rm1": "\n".join(lines)}, **options)


@pytest.mark.parametrize(
    ("name", "signal", "where", "shows"),
    [
        ("over-guarantee", VCORES, {"queue": "root.a"}, 206.3),
        ("over-guarantee", VCORES, {"queue": "a"}, 206.3),
        ("over-guarantee", MEMORY, {"queue": "root.a"}, 28.1),
        ("over-guarantee", DOMINANT, {"queue": "root.a"}, 206.3),
        ("reserved", MEMORY, {"queue": "root.a"}, 56.25),
        ("reserved", MEMORY, {}, 90.6),
        ("labels", VCORES, {"queue": "root.b"}, 200),
        ("labels", "yarn.cluster.vcores.allocated", {}, 62.5),
        ("negative-hidden", "yarn.cluster.vcores.allocated", {}, 31.25),
        ("negative-hidden", DOMINANT, {"queue": "root.a"}, 62.5),
        ("phantom-pending", DOMINANT, {"queue": "root.a"}, 125),
        ("phantom-pending", MEMORY, {"queue": "root.a"}, None),  # this release's total takes in labelled nodes
        ("nested", VCORES, {"queue": "root.sci"}, 200),
        ("nested", VCORES, {"queue": "root.eng.adhoc"}, 25),
        ("fair", VCORES, {"queue": "root.a"}, None),
    ],
)
@pytest.mark.parametrize("agents", [["rm1"], ["rm1", "rm2"]])
def test_known_answers_with_an_agent_on_one_resourcemanager_or_each(name, signal, where, shows, agents):
    assert stock(name, agents).value(datadog(signal, **where)) == approx(shows, abs=0.1)


def test_a_drifted_total_withholds_the_figure_that_it_would_spoil():
    account = stock("negative-hidden")
    used, share = (f"sum:yarn.queue.{one}{{queue_name:a}}" for one in ("resources_used.vcores", "absolute_capacity"))
    assert account.value(f"10000 * {used} / ({share} * sum:yarn.metrics.total_virtual_cores{{*}})") == approx(
        71.4, 0.01
    )
    assert account.value(datadog(VCORES, queue="root.a")) is None


@pytest.mark.parametrize("name", PROPORTIONAL)
def test_each_queue_figure_is_within_its_bound(name):
    account, truth = stock(name, ["rm1", "rm2"]), capture(name).truth
    figures = {it: right for it, right in truth.items() if it.queue.count(".") == 1 and not it.partition}
    signals = ("of_guarantee", "of_maximum", "used", "guarantee", "of_limit")
    checked = {it: right for it, right in figures.items() if it.signal.endswith(signals)}
    assert len(checked) > 8
    for it, right in checked.items():
        ours = account.value(datadog(it.signal, queue=it.queue))
        if it.signal == "yarn.queue.vcores.guarantee":
            assert -0.001 < ours - right.value < 1, it
        elif ".of_" in it.signal and it.signal.split(".")[2] in ("vcores", "dominant"):
            vcores = truth.get(it._replace(signal=it.signal.replace("dominant", "vcores")), right).of
            assert right.value * (1 - 1 / vcores) - 0.1 <= ours <= right.value + 0.1, it
        else:
            assert right.admits(ours), it


@pytest.mark.parametrize("name", CAPTURES)
def test_cluster_figures_agree_with_prometheus(prometheus, name):
    replay = prometheus.replay([yarn_scrape(name, "jmx")] * 2)
    config = configured(yarn={"prometheus": {"exporter": "jmx"}})
    for resource in ("vcores", "memory"):
        for signal in (f"yarn.cluster.{resource}.allocated", f"yarn.usual.root_{resource}"):
            theirs = replay.value(promql(signal, config))
            assert theirs is not None
            assert stock(name, ["rm1", "rm2"]).value(datadog(signal)) == approx(theirs, abs=0.1), signal


def test_both_levels_are_listed_and_no_parent_is_added_to_its_children():
    used = stock("nested").by(datadog("yarn.queue.vcores.used", by=["queue"]), *KEYS)
    assert used.keys() == {("eng", ""), ("sci", ""), ("", "adhoc"), ("", "etl")}
    assert (used["eng", ""], used["", "adhoc"]) == (10, 2)


def test_of_two_queues_with_one_name_only_one_is_seen():
    account = stock("nested")
    eng, sci = (account.value(datadog("yarn.queue.vcores.used", queue=f"root.{one}.etl")) for one in ("eng", "sci"))
    assert eng == sci
    assert eng in (8, 16)


SAME_LEAF = """\
backends: {prometheus: false}
nomad: {enabled: false}
yarn:
  guarantees:
    - {queue: root.eng.etl, vcores: 16, memory_mb: 32768}
    - {queue: root.sci.etl, vcores: 8, memory_mb: 16384}
"""


@pytest.mark.parametrize("other", ["etl", "ETL"])
def test_guarantees_that_the_check_cannot_tell_apart_get_a_warning_and_no_exact_figure(cli, other):
    arguments = ("query", VCORES, "--backend", "datadog", "--where", "queue=root.eng.etl")
    code, out, err = cli(*arguments, config=SAME_LEAF.replace("sci.etl", f"sci.{other}"))
    first, second, bound = err.splitlines()
    assert first.startswith("allocgauge.yaml:5: yarn.guarantees[0].queue: warning: Datadog's stock check cannot tell")
    assert (code, f"'root.sci.{other}' from 'root.eng.etl'" in second) == (0, True)
    assert (out.strip(), bound.startswith("approximate")) == (datadog(VCORES, queue="root.eng.etl"), True)


@pytest.mark.parametrize(
    "config",
    [
        SAME_LEAF + "  datadog: {source: openmetrics}",
        SAME_LEAF.replace("prometheus", "datadog"),
        SAME_LEAF.replace("root.sci.etl", "root.etl"),
        SAME_LEAF.replace("vcores: 16", "cluster: a, vcores: 16").replace("vcores: 8", "cluster: b, vcores: 8")
        + "  datadog: {cluster_label: site}",
    ],
)
def test_guarantees_that_can_be_told_apart_get_none(cli, config):
    assert cli("query", "yarn.cluster.vcores.allocated", config=config)[::2] == (0, "")


def test_a_deeper_queue_is_refused_and_its_override_makes_no_monitor(cli):
    code, out, err = cli("query", VCORES, "--backend", "datadog", "--where", "queue=root.eng.adhoc.small")
    assert (code, out) == (2, "")
    assert "does not report the queue root.eng.adhoc.small" in err
    overrides = [{"queue": "root.eng.adhoc.small", "thresholds": {"critical": 10}}]
    assert monitors("yarn", configured(alerts={"YarnQueueStarved": {"overrides": overrides}})) == monitors("yarn")


def test_clusters_of_different_sizes_never_lend_each_other_a_total():
    account = stock("nested", account=stock("over-guarantee", env="prod"), env="test")
    assert account.query(datadog(VCORES, by=["cluster", "queue"])) == []
    assert account.by(datadog(DOMINANT, by=["cluster"], queue="a"), "env") == approx({"prod": 206.3}, abs=0.1)
    board = dashboard("yarn")
    rows = shown(account, board, LARGEST, env="prod")["Vcores, of guarantee"]
    assert keyed(rows, "queue_name")["a"] == approx(206.3, abs=0.1)


def test_absolute_capacities_mislead_until_the_guarantee_is_given(cli):
    account = stock("absolute", ["rm1", "rm2"])
    arguments = ("query", VCORES, "--backend", "datadog", "--where", "queue=root.a")
    _, out, err = cli(*arguments)
    assert (account.value(out), "absolute capacities" in err) == (approx(20), True)
    _, out, err = cli(*arguments, config="yarn: {guarantees: [{queue: root.a, vcores: 10}]}")
    assert (account.value(out), err) == (100, "")
    assert account.by(datadog(DOMINANT, GIVEN, ["queue"]), "queue_name") == approx({"a": 100, "b": 33.3}, abs=0.1)


def test_a_given_guarantee_makes_220_of_206():
    config = configured(yarn={"guarantees": [{"queue": "root.a", "vcores": 5}]})
    assert stock("over-guarantee").value(datadog(VCORES, config, queue="root.a")) == approx(220)


def test_a_guarantee_for_one_cluster_leaves_the_others_alone():
    given = [{"queue": "root.a", "vcores": 5, "cluster": "east"}]
    config = configured(yarn={"guarantees": given, "datadog": {"cluster_label": "site"}})
    account = stock("over-guarantee", account=stock("over-guarantee", site="east"), site="west")
    figures = account.by(datadog(VCORES, config, ["cluster"], queue="root.a"), "site")
    assert figures == approx({"east": 220, "west": 206.3}, abs=0.1)


def test_a_given_guarantee_reaches_the_board():
    account, board = stock("absolute"), dashboard("yarn", GIVEN)
    assert list(keyed(shown(account, board, LARGEST)["Vcores, of guarantee"], "queue_name")) == ["b"]
    [apart] = [key for key in widgets(board) if key[2] == "Largest queues: listed apart"]
    lines = {alias: value for alias, [(_, value)] in shown(account, board, apart).items()}
    assert (lines["Vcores, of guarantee (root.a)"], lines["Memory, of guarantee (root.a)"]) == (100, 4)


def test_a_given_guarantee_reaches_the_monitors():
    account = edited("absolute", {"queue.num_pending_applications": 1}, seconds=LONG_ENOUGH)

    def fired(found):
        return sorted(
            name.partition("-")[0] for name in found if "YarnQ" in name and firing(account, found[name], *KEYS)
        )

    assert fired(MONITORS) == ["YarnQueueStarved"]
    assert fired(monitors("yarn", GIVEN)) == ["YarnQueueGuaranteeUsedUp"]


def test_a_moment_of_waiting_is_not_starvation():
    account = stock("absolute", seconds=LONG_ENOUGH)
    edited("absolute", {"queue.num_pending_applications": 1}, account=account, start=START + 150, seconds=30)
    assert firing(account, MONITORS["YarnQueueStarved"], *KEYS) == {}


@pytest.mark.parametrize(
    ("name", "changes", "fired"),
    [
        ("over-guarantee", {}, []),
        ("labels", {}, []),
        ("negative-idle", {}, ["YarnNegativeTotals", "YarnTotalsDrifted"]),
        ("negative-hidden", {}, ["YarnTotalsDrifted"]),
        ("labels", {"metrics.containers_pending": 3}, ["YarnPartitionFull"]),
        ("labels-idle", {"metrics.containers_pending": 4}, ["YarnPhantomPending"]),
        ("labels-idle", {"metrics.active_nodes": 0}, ["YarnNoActiveResourceManager"]),
        (
            "over-guarantee",
            {"queue.absolute_max_capacity": 70, "queue.num_pending_applications": 1},
            ["YarnQueueAtMaximum", "YarnQueueGuaranteeUsedUp"],
        ),
    ],
)
def test_which_monitors_fire(name, changes, fired):
    account = edited(name, changes, seconds=LONG_ENOUGH)
    assert sorted(one for one in MONITORS if firing(account, MONITORS[one], *KEYS)) == fired


@pytest.mark.parametrize(("name", "gap"), [("over-guarantee", 0), ("negative-hidden", -12.5), ("labels", -66.7)])
def test_the_trust_widget_shows_totals_that_disagree_with_the_nodes(name, gap):
    board = dashboard("yarn")
    [chart] = [key for key in widgets(board) if "on no node" in key[2]]
    [[(_, value)]] = shown(stock(name, ["rm1", "rm2"]), board, chart).values()
    assert value == approx(gap, abs=0.1)


def test_the_widget_says_how_far_off_it_can_be():
    assert "less than one part in" in widgets(dashboard("yarn"))[LARGEST]["description"]


def test_application_masters_are_held_to_their_limit_in_vcores_unless_only_memory_is_scheduled():
    made_up = {"queue.used_am_resource.vcores": 1, "queue.am_resource_limit.vcores": 1}
    made_up |= {"queue.used_am_resource.memory": 1024, "queue.am_resource_limit.memory": 4096}
    query = datadog("yarn.queue.am.of_limit", queue="root.a")
    assert [edited(name, made_up).value(query) for name in ("over-guarantee", "memory-only")] == [100, 25]
