"""YARN's figures from the stock check's real output."""

import re
from collections import Counter

import pytest
from pytest import approx

from allocgauge.packs.yarn.sources.datadog.stock_check.metrics import NAMES
from tests.support import yarn_recordings
from tests.support.datadog import START, keyed
from tests.support.datadog.pack import dashboard, datadog, firing, monitors, shown, widgets
from tests.support.datadog.stock_check import sent_for
from tests.support.datadog.yarn import LONG_ENOUGH, QUICK, capture, from_agents, stock
from tests.support.packs import configured, promql
from tests.support.processes import FIXTURES
from tests.support.scrapes import yarn_scrape

VCORES, MEMORY, DOMINANT = (f"yarn.queue.{resource}.of_guarantee" for resource in ("vcores", "memory", "dominant"))
KEYS = ("queue_name", "sub_queue_name")
LARGEST = ("Queues", "query_table", "Largest queues (top 20)")
MONITORS = monitors("yarn", configured(alerts=QUICK))
REAL = sorted(path.parent.name for path in FIXTURES.glob("yarn/*/datadog-agent-check.txt"))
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
        ("over-guarantee", VCORES, {"queue": "root.a"}, None),
        ("over-guarantee", MEMORY, {"queue": "root.a"}, 28.1),
        ("over-guarantee", MEMORY, {"queue": "a"}, 28.1),
        ("over-guarantee", DOMINANT, {"queue": "root.a"}, None),
        ("over-guarantee", "yarn.queue.vcores.of_maximum", {"queue": "root.a"}, 68.75),
        ("absolute", VCORES, {"queue": "root.b"}, None),
        ("absolute", MEMORY, {"queue": "root.b"}, None),
        ("memory-only", VCORES, {}, None),
        ("memory-only", DOMINANT, {"queue": "root.b"}, 125),
        ("reserved", MEMORY, {"queue": "root.a"}, 56.25),
        ("reserved", MEMORY, {}, 90.6),
        ("labels", MEMORY, {"queue": "root.b"}, 50),
        ("labels", "yarn.cluster.vcores.allocated", {}, 62.5),
        ("negative-hidden", "yarn.cluster.vcores.allocated", {}, 31.25),
        ("phantom-pending", MEMORY, {"queue": "root.a"}, None),  # this release's total takes in labelled nodes
        ("nested", MEMORY, {"queue": "root.sci"}, 25),
        ("nested", MEMORY, {"queue": "root.eng.adhoc"}, 6.25),
        ("fair", VCORES, {"queue": "root.a"}, None),
    ],
)
@pytest.mark.parametrize("agents", [["rm1"], ["rm1", "rm2"]])
def test_known_answers_with_an_agent_on_one_resourcemanager_or_each(name, signal, where, shows, agents):
    assert stock(name, agents).value(datadog(signal, **where)) == approx(shows, abs=0.1)


def test_a_drifted_total_withholds_the_figure_that_it_would_spoil():
    account = stock("negative-hidden")
    used, share = (
        f"sum:yarn.queue.{metric}{{queue_name:a}}" for metric in ("resources_used.vcores", "absolute_capacity")
    )
    assert account.value(f"10000 * {used} / ({share} * sum:yarn.metrics.total_virtual_cores{{*}})") == approx(
        71.4, 0.01
    )
    assert account.value(datadog(MEMORY, queue="root.a")) is None


@pytest.mark.parametrize("name", REAL)
def test_the_model_of_the_check_sends_what_the_real_one_did(name):
    real = (FIXTURES / "yarn" / name / "datadog-agent-check.txt").read_text().splitlines()
    modelled = from_agents({"rm1": sent_for(capture(name))}, seconds=0).metrics
    sent = from_agents({"rm1": "\n".join(real)}, seconds=0).metrics
    assert modelled.keys() >= sent.keys() & set(NAMES.values())
    if name != "nested":  # its file is sorted, which changes the namesake that is kept
        assert modelled == {metric: sent[metric] for metric in modelled}


def lab_moments():
    """[(name, Moment, {its tag: the queue's path})] of every recording of the Capacity Scheduler."""
    moments = {name: capture(name) for name in REAL}
    moments |= {
        f"{name}/{moment.name}": moment for name in yarn_recordings.recorded() for moment in yarn_recordings.load(name)
    }
    for name, moment in moments.items():
        queues = (known.queue.split(".") for known in moment.truth)
        paths = {(KEYS[len(path) - 2], path[-1].lower()): ".".join(path) for path in queues if len(path) in (2, 3)}
        if "<allocations>" not in moment.conf:
            yield name, moment, paths


def by_path(result, paths):
    return {paths[pair]: value for tags, value in result for pair in tags.items() if pair[0] in KEYS}


@pytest.mark.matrix
def test_no_share_of_a_recorded_cluster_is_over_two_percent_off():
    amounts = ("of_guarantee", "of_maximum", "used", "guarantee")
    signals = [DOMINANT, *(f"yarn.queue.{resource}.{name}" for resource in ("vcores", "memory") for name in amounts)]
    queries = {signal: (datadog(signal, by=["queue"]), datadog(signal)) for signal in signals}
    right, wrong = Counter(), set()
    for name, moment, paths in lab_moments():
        account = from_agents({"rm1": sent_for(moment)}, seconds=0)
        for signal, (of_queues, of_root) in queries.items():
            for path, ours in (by_path(account.query(of_queues), paths) | {"root": account.value(of_root)}).items():
                truth = moment.truth.get((signal, path, ""))
                if truth and ours == approx(truth.value, rel=0.02, abs=0.1):
                    right[signal] += 1
                elif ours is not None:
                    wrong.add((name, signal.rpartition(".")[2]))
    # That release counts labelled nodes in its total, which shows only once something runs.
    assert wrong == {("3.1.1-dominant/idle", "guarantee")}
    assert min(right[signal] for signal in signals) > 70
    assert right[MEMORY] > 450


def test_no_recorded_queue_that_has_used_up_its_guarantee_pages_as_starved_and_a_starved_one_does():
    outcomes = Counter()
    for _, moment, paths in lab_moments():
        waiting = re.sub(r"num_pending_applications:\d+", "num_pending_applications:1", sent_for(moment))
        account = from_agents({"rm1": waiting}, seconds=0)
        for level in ("", "-sub-queues"):
            for path, value in by_path(account.monitor(MONITORS[f"YarnQueueStarved{level}"]["query"]), paths).items():
                share = moment.truth[DOMINANT, path, ""].value
                can_tell = "[memory=" not in moment.conf or share == 0
                if share >= 100 or (share < 79 and can_tell):
                    outcomes[share < 79, value < 80] += 1
    assert outcomes.keys() == {(True, True), (False, False)}


def test_only_the_recorded_clusters_that_have_drifted_say_so():
    query, drifted = datadog("yarn.trust.drifted_queues"), set()
    for name, moment, _ in lab_moments():
        totals = moment.rest("metrics")["clusterMetrics"]
        held = moment.truth["yarn.queue.memory.used", "root", ""].value
        ours = from_agents({"rm1": sent_for(moment)}, seconds=0).value(query)
        assert ours == (totals["allocatedMB"] + totals["reservedMB"] != held), name
        drifted.add(ours)
    assert drifted == {0, 1}


@pytest.mark.parametrize(("vcores", "share"), [(155, approx(100 * 11 / 51, rel=0.02)), (150, None)])
def test_the_share_of_vcores_is_shown_from_a_guarantee_of_51(vcores, share):
    larger = {"metrics.total_virtual_cores": vcores, "queue.absolute_used_capacity": 100 * 3072 / 32768}
    assert edited("over-guarantee", larger).value(datadog(VCORES, queue="root.a")) == share


@pytest.mark.parametrize("settings", [{}, {"group_by_env": True}])
def test_no_monitor_is_longer_than_1450_characters(settings):
    lengths = {
        name: len(monitor["query"])
        for name, monitor in monitors("yarn", configured(yarn={"datadog": settings})).items()
    }
    assert {name: length for name, length in lengths.items() if length > 1450} == {}


@pytest.mark.parametrize("name", REAL)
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
    eng, sci = (
        account.value(datadog("yarn.queue.vcores.used", queue=f"root.{parent}.etl")) for parent in ("eng", "sci")
    )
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
    first, bound = err.splitlines()
    assert first.startswith("allocgauge.yaml:5: yarn.guarantees[0].queue: warning: Datadog's stock check cannot tell")
    assert (code, "1 more like it, at yarn.guarantees[1].queue" in first) == (0, True)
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
    assert account.query(datadog(MEMORY, by=["cluster", "queue"])) == []
    rows = shown(account, dashboard("yarn"), LARGEST, env="prod")["Memory, of guarantee"]
    assert keyed(rows, "queue_name")["a"] == approx(28.1, abs=0.1)


def test_absolute_capacities_have_no_share_until_the_guarantee_is_given(cli):
    account = stock("absolute", ["rm1", "rm2"])
    arguments = ("query", VCORES, "--backend", "datadog", "--where", "queue=root.a")
    _, out, err = cli(*arguments)
    assert (account.value(out), "absolute capacities" in err) == (None, True)
    _, out, err = cli(*arguments, config="yarn: {guarantees: [{queue: root.a, vcores: 10}]}")
    assert (account.value(out), err) == (100, "")
    assert account.by(datadog(DOMINANT, GIVEN, ["queue"]), "queue_name") == {"a": 100}


def test_a_given_guarantee_makes_220():
    config = configured(yarn={"guarantees": [{"queue": "root.a", "vcores": 5}]})
    assert stock("over-guarantee").value(datadog(VCORES, config, queue="root.a")) == approx(220)


def test_a_guarantee_for_one_cluster_leaves_the_others_alone():
    given = [{"queue": "root.a", "vcores": 5, "cluster": "east"}]
    config = configured(yarn={"guarantees": given, "datadog": {"cluster_label": "site"}})
    account = stock("over-guarantee", account=stock("over-guarantee", site="east"), site="west")
    figures = account.by(datadog(VCORES, config, ["cluster"], queue="root.a"), "site")
    assert figures == approx({"east": 220})


def test_a_given_guarantee_reaches_the_board():
    account, board = stock("absolute"), dashboard("yarn", GIVEN)
    assert list(keyed(shown(account, board, LARGEST)["Vcores, of guarantee"], "queue_name")) == []
    [apart] = [key for key in widgets(board) if key[2] == "Largest queues: listed apart"]
    lines = {alias: value for alias, [(_, value)] in shown(account, board, apart).items()}
    assert (lines["Vcores, of guarantee (root.a)"], lines["Memory, of guarantee (root.a)"]) == (100, 4)


def test_a_given_guarantee_reaches_the_monitors():
    account = edited("absolute", {"queue.num_pending_applications": 1}, seconds=LONG_ENOUGH)

    def fired(found):
        return sorted(
            name.partition("-")[0] for name in found if "YarnQ" in name and firing(account, found[name], *KEYS)
        )

    assert fired(MONITORS) == []
    assert fired(monitors("yarn", GIVEN)) == ["YarnQueueGuaranteeUsedUp"]


@pytest.mark.parametrize(("seconds", "fired"), [(30, {}), (LONG_ENOUGH, {("a", ""): "Warn"})])
def test_a_moment_of_waiting_is_not_starvation(seconds, fired):
    account = stock("memory-only", seconds=LONG_ENOUGH)
    start = START + 150 * (seconds < LONG_ENOUGH)
    edited("memory-only", {"queue.num_pending_applications": 1}, account=account, start=start, seconds=seconds)
    assert firing(account, MONITORS["YarnQueueStarved"], *KEYS) == fired


# A queue with 1.9 vcores, which YARN rounds down to the one that it holds.
ONE_OF_ONE = {
    "queue.resources_used.vcores": 1,
    "metrics.total_virtual_cores": 5.7,
    "queue.num_pending_applications": 1,
    "queue.used_capacity": 52.6,
    "queue.absolute_used_capacity": 17.5,
    "queue.absolute_max_capacity": 33.33,
    "queue.am_resource_limit.vcores": 2,
    "metrics.allocated_virtual_cores": 1,
}


@pytest.mark.parametrize(
    ("name", "changes", "fired"),
    [
        ("over-guarantee", {}, []),
        ("labels", {}, []),
        ("over-guarantee", ONE_OF_ONE, ["YarnQueueAtMaximum", "YarnQueueGuaranteeUsedUp"]),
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
    assert sorted(name for name in MONITORS if firing(account, MONITORS[name], *KEYS)) == fired


@pytest.mark.parametrize(("name", "gap"), [("over-guarantee", 0), ("negative-hidden", -12.5), ("labels", -66.7)])
def test_the_trust_widget_shows_totals_that_disagree_with_the_nodes(name, gap):
    board = dashboard("yarn")
    [chart] = [key for key in widgets(board) if "on no node" in key[2]]
    [[(_, value)]] = shown(stock(name, ["rm1", "rm2"]), board, chart).values()
    assert value == approx(gap, abs=0.1)


def test_where_a_share_is_withheld_the_table_has_the_amount_and_the_way_to_the_figure():
    board = dashboard("yarn")
    table = shown(stock("over-guarantee"), board, LARGEST)
    assert (table["Vcores, of guarantee"], keyed(table["Vcores used"], "queue_name")["a"]) == ([], 11)
    assert re.search("below 51 vcores.*`yarn.guarantees`", widgets(board)[LARGEST]["description"])
    waiting = edited("absolute", {"queue.num_pending_applications": 1})
    table = shown(waiting, board, ("Queues", "query_table", "Queues with work waiting"))
    assert (table["Of guarantee"], keyed(table["Vcores used"], "queue_name")) == ([], {"a": 10})


def test_application_masters_are_held_to_their_limit_in_vcores_unless_only_memory_is_scheduled():
    made_up = {"queue.used_am_resource.vcores": 1, "queue.am_resource_limit.vcores": 1}
    made_up |= {"queue.used_am_resource.memory": 1024, "queue.am_resource_limit.memory": 4096}
    query = datadog("yarn.queue.am.of_limit", queue="root.a")
    assert [edited(name, made_up).value(query) for name in ("over-guarantee", "memory-only")] == [100, 25]
