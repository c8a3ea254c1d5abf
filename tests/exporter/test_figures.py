"""The exporter's page through a real Prometheus and the model of Datadog, against the oracle. No rule is loaded."""

import json
import subprocess
from functools import cache

import pytest

from allocgauge.backends.datadog.queries import DatadogQueries
from tests.support.datadog.yarn import CAPTURES, REST, capture, exported_to_datadog
from tests.support.packs import ONE_CLUSTER, configured, find_signal, promql, recording_rules
from tests.support.processes import tool
from tests.support.yarn_exporter import page_from, values
from tests.support.yarn_recordings import WAITING, load, recorded
from tests.support.yarn_verdicts import RIGHT, SIGNALS, figure_of, judge, replay

CONFIG = configured(yarn={"prometheus": {"exporter": "rest"}})
AFTER_INIT = configured(yarn={"prometheus": {"exporter": "rest", **ONE_CLUSTER}})


@cache
def every_cluster():
    return {name: load(name) for name in recorded()} | {name: [capture(name)] for name in CAPTURES}


def not_right(verdicts):
    return [str(verdict) for verdict in verdicts if verdict.outcome != RIGHT]


def test_no_figure_is_wrong_or_withheld_in_prometheus(prometheus):
    verdicts = [verdict for verdict in replay(prometheus, every_cluster(), "rest") if not verdict.recorded]
    assert len(verdicts) > 10_000
    assert not_right(verdicts) == []


def test_there_is_no_rule_to_load():
    assert recording_rules("yarn", CONFIG) == []


@cache
def datadog_query(signal_id):
    pack, signal = find_signal(signal_id)
    queries = DatadogQueries(pack, REST)
    return queries.query(signal, [*SIGNALS[signal_id], *queries.variant(signal).needs]).inline


def on_datadog(moment):
    account, ours = exported_to_datadog(moment.exported), {}
    for signal_id in SIGNALS:
        for tags, value in account.query(datadog_query(signal_id)):
            figure = figure_of(signal_id, tags | {"partition": tags.get("partition", "").removeprefix("_default")})
            ours[figure] = max(value, ours.get(figure, value))  # ApplicationMasters have a figure for each resource
    return ours


def test_no_figure_is_wrong_or_withheld_on_datadog():
    for name, moments in every_cluster().items():
        assert not_right(judge(name, moments[-1], "rest", False, on_datadog(moments[-1]))) == []


@pytest.mark.parametrize("signal", [signal for signal in SIGNALS if signal.startswith("yarn.queue.")])
def test_one_queues_figure_is_short(signal):
    assert len(promql(signal, AFTER_INIT, queue="root.engineering.etl")) <= (600 if "dominant" in signal else 300)


def test_naming_the_dominant_resource_is_short_too():
    query = promql("yarn.queue.dominant.of_guarantee", AFTER_INIT, ["resource"], queue="root.engineering.etl")
    assert len(query) <= 600


def test_the_empty_partition_is_the_default_one(prometheus):
    played = prometheus.replay([capture("labels").scrape("rest")])
    figure = "yarn.partition.vcores.allocated"
    assert played.value(promql(figure, CONFIG, partition="")) == played.value(promql(figure, CONFIG)) == 100
    assert played.by(promql(figure, CONFIG, ["partition"]), "partition") == {"(default)": 100, "gpu": 37.5, "spot": 50}


@pytest.mark.parametrize("name", [name for name in recorded(WAITING) if name.endswith("capacity")])
def test_gpus_can_be_the_dominant_resource(name, prometheus):
    """root.ml has a quarter of 10 GPUs, which YARN cuts to 2, and holds 3. In vcores and memory it is at 12.5%."""
    played = prometheus.replay([load(name, WAITING)[0].scrape("rest")])
    query = promql("yarn.queue.dominant.of_guarantee", CONFIG, ["resource"], queue="root.ml")
    assert played.by(query, "resource") == {"yarn.io/gpu": pytest.approx(150)}


def test_promtool_accepts_the_page_and_every_label_has_a_value():
    for page in (capture("labels").exported, *(load(name, WAITING)[0].exported for name in recorded(WAITING))):
        checked = subprocess.run([tool("promtool"), "check", "metrics"], input=page, text=True, capture_output=True)
        assert (checked.returncode, checked.stdout + checked.stderr) == (0, "")
        assert '=""' not in page


def with_reply(name, path, change):
    files = capture(name).files
    reply = json.loads(files[f"rest/{path}.json"])
    change(reply)
    return files | {f"rest/{path}.json": json.dumps(reply)}


def test_lost_and_unhealthy_nodes_are_counted_and_offer_nothing():
    def add(reply):
        node = reply["nodes"]["node"][0]
        reply["nodes"]["node"] += [node | {"id": f"n{at}:1", "state": state} for at, state in enumerate(states)]

    states = ["LOST", "UNHEALTHY", "LOST"]
    page = page_from(with_reply("over-guarantee", "nodes", add))
    assert values(page, "yarn_cluster_nodes", "state") == {"running": 2, "lost": 2, "unhealthy": 1}
    assert values(page, "yarn_cluster_capacity_resources", "resource") == {"vcores": 16, "memory": 32 * 2**30}


def test_an_unknown_calculator_is_flagged_and_vcores_are_published():
    def shrink(reply):
        for queue in reply["scheduler"]["schedulerInfo"]["queues"]["queue"]:
            queue["capacities"]["queueCapacitiesByPartition"][0]["maxAMLimitPercentage"] = 10

    files = with_reply("memory-only", "scheduler", shrink)
    with_jmx, without = page_from(files), page_from({path: text for path, text in files.items() if "rest/" in path})
    for page, known, resources in (with_jmx, 1, {"memory"}), (without, 0, {"memory", "vcores"}):
        assert values(page, "yarn_exporter_calculator_known") == {(): known}
        assert values(page, "yarn_queue_guaranteed_resources", "resource", queue="root.a").keys() == resources


def test_names_stay_text():
    odd = 'a"} 1\n# \\ {{x}} é'

    def rename(reply):
        queue = next(
            queue for queue in reply["scheduler"]["schedulerInfo"]["queues"]["queue"] if queue["queueName"] == "a"
        )
        queue["queueName"] = queue["users"]["user"][0]["username"] = odd

    page = page_from(with_reply("over-guarantee", "scheduler", rename))
    assert values(page, "yarn_user_used_resources", "user", "queue", resource="vcores")[odd, f"root.{odd}"] == 11
