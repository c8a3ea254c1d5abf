"""The queries in emitted policies, sent as the Autoscaler's Prometheus plugin sends them."""

import pytest
from pytest import approx

from tests.support.nomad import (
    PLAIN_CPU,
    as_the_plugin_reads,
    autoscaler_files,
    blocked,
    hcl_setting,
    labelled,
    node,
    recorded_scrape,
    task,
)
from tests.support.packs import configured, recording_rules

GROUP = {"job": "web", "group": "main", "max": 10}
POOL = {"pool": "default", "plugin": {"name": "aws-asg"}, "max": 10}
EVERY_KIND = [GROUP | {"cpu": 80}, GROUP | {"memory": 80}, POOL | {"cpu": 80}, POOL | {"memory": 80}]
WINDOW = 30


def policy(entry, **settings):
    [text] = autoscaler_files(configured(autoscale=[entry], **settings), "prometheus/policies").values()
    return text


def read(replay, text, at=None):
    assert hcl_setting(text, "query_window") == f"{WINDOW}s"
    end = replay.end if at is None else replay.start + at
    return as_the_plugin_reads(replay.server, hcl_setting(text, "query"), WINDOW, end)


@pytest.mark.parametrize("interval", [15, 60])
@pytest.mark.parametrize(("entry", "right"), list(zip(EVERY_KIND, [300, 25, 130, 40], strict=True)))
def test_one_unbroken_series_through_a_missed_scrape(prometheus, entry, right, interval):
    group = task(used=2000, rss=20) + task(alloc="a2", used=1000, rss=30)
    others = task("api", "a3") + task(alloc="a4", labels={"namespace": "team-b"}) + task(name="init", complete=1)
    scrape = group + others + node(cpu=8000, memory=4000) + node("gpu-1", node_pool="gpu") + blocked(cpu=5000)
    replay = prometheus.replay([scrape] * 8 + [[], scrape], interval)
    assert len(replay.query("nomad_client_allocs_cpu_total_ticks / nomad_client_allocs_cpu_allocated")) > 1
    assert read(replay, policy(entry)) == approx([right] * (WINDOW + 1))


@pytest.mark.parametrize("entry", EVERY_KIND)
def test_missing_data_is_no_data_and_never_zero(prometheus, entry):
    replay = prometheus.replay([task() + node()] * 4 + [[]] * 8, 30)
    assert all(read(replay, policy(entry), at=150))
    assert read(replay, policy(entry)) == []


@pytest.mark.parametrize("entry", EVERY_KIND)
def test_nothing_to_divide_by_is_no_data(prometheus, entry):
    empty_node = [(labels, 0) for labels, _ in node()]
    assert read(prometheus.replay([task(reserved=0, memory=0) + empty_node + blocked(1, 1)] * 4), policy(entry)) == []


def test_a_pool_falls_back_on_its_reservations_where_blocked_work_names_no_pool(prometheus):
    """As before Nomad 1.10.4."""
    replay = prometheus.replay([node(cpu=9900) + blocked(cpu=5000, node_pool="")] * 6, 30)
    assert read(replay, policy(POOL | {"cpu": 80}))[-1] == 99


@pytest.mark.parametrize(("interval", "told"), [(5, 5), (15, 15), (60, 60), (5, 30), (15, 30), (30, 30), (60, 30)])
def test_one_absurd_reading_from_a_stopping_task_reaches_no_point(prometheus, interval, told):
    """The target-value strategy reads only the last point, and any point may be the last."""
    others = [series for index in range(3) for series in task(alloc=f"a{index}")]
    calm = 420 // interval
    ended = [others + task(alloc="old", used=10_000, complete=1)] * (60 // interval)
    scrapes = [others + task(alloc="old")] * calm + [others + task(alloc="old", used=10_000)] + ended + [others] * calm
    replay = prometheus.replay(scrapes, interval)
    assert replay.value(PLAIN_CPU.format(""), at=420) == 515
    query = hcl_setting(policy(GROUP | {"cpu": 80}, scrape_interval=f"{told}s"), "query")
    values = as_the_plugin_reads(prometheus, query, 420, replay.end - 60)
    assert values == approx([20] * 421)


def test_a_lasting_rise_shows_within_three_scrapes(prometheus):
    replay = prometheus.replay([task(used=250)] * 8 + [task(used=1500)] * 4, 30)
    assert read(replay, policy(GROUP | {"cpu": 80}), at=240 + 65)[-1] == 300


def test_by_the_end_of_the_cooldown_the_query_has_forgotten_the_old_count(prometheus):
    text = policy(GROUP | {"cpu": 80})
    four = [series for index in range(4) for series in task(alloc=f"a{index}", used=375)]
    replay = prometheus.replay([task(alloc="a0", used=1500)] * 10 + [four] * 10, 30)
    assert hcl_setting(text, "cooldown") == "3m"
    assert read(replay, text, at=270 + 180)[-1] == 75


def test_a_pool_waits_for_its_new_nodes_to_boot():
    assert hcl_setting(policy(POOL | {"cpu": 80}), "cooldown") == "10m"
    assert hcl_setting(policy(POOL | {"cpu": 80, "cooldown": "2m"}), "cooldown") == "2m"


def test_a_job_is_measured_by_its_name_and_scaled_by_its_id(prometheus):
    text = policy(GROUP | {"job": "named-id", "job_name": "Pretty Name, v2", "memory": 80})
    assert hcl_setting(text, "Job") == "named-id"
    assert read(prometheus.replay([task("Pretty Name, v2")] * 4, 30), text)[-1] == 10


def test_one_task_can_stand_for_its_group(prometheus):
    replay = prometheus.replay([task(used=1500) + task(name="proxy", used=0)] * 4, 30)
    assert read(replay, policy(GROUP | {"cpu": 80}))[-1] == 150
    assert read(replay, policy(GROUP | {"cpu": 80, "task": "app"}))[-1] == 300


def test_a_policy_reads_its_own_cluster_and_one_replica(prometheus):
    east, west = labelled(task(used=1500), region="east"), labelled(task(alloc="a2"), region="west")
    replay = prometheus.replay([labelled(east, replica="0") + labelled(east + west, replica="1")] * 4, 30)
    nomad = {"prometheus": {"cluster_label": "region", "replica_label": "replica"}}
    assert read(replay, policy(GROUP | {"cpu": 80, "cluster": "east"}, nomad=nomad))[-1] == 300


def test_a_policy_can_read_the_recording_rules(prometheus):
    replay = prometheus.replay([task(used=1500)] * 3, 30, rules=recording_rules("nomad"))
    assert read(replay, policy(GROUP | {"cpu": 80}, recording_rules=True))[-1] == 300


def test_the_fill_in_block_works_once_filled_in(prometheus):
    text = autoscaler_files(configured(), "prometheus/blocks")["fill-in.hcl"]
    for placeholder, name in {"your_namespace": "default", "your_job": "web", "your_group": "frontend"}.items():
        text = text.replace(placeholder, name)
    assert read(prometheus.replay([recorded_scrape("steady")] * 4, 30), text)[-1] == approx(36.7, abs=0.06)
