"""A correction keeps every filter of the original, or is not offered."""

import random

import pytest

from tests.lint.documents import datadog, grafana, panel, widget
from tests.support.nomad import task
from tests.support.scrapes import yarn_scrape

PROD, TEST = {"job": "yarn-prod", "env": "prod"}, {"job": "yarn-test", "env": "test"}


@pytest.fixture(scope="module")
def two_clusters(prometheus):
    """In each, root.a has a guarantee. The first uses 11 of its 5 vcores, and the second is idle."""
    tasks = [
        (labels | {"env": env}, value)
        for env, used in (("prod", 1100), ("test", 0))
        for labels, value in task(alloc=env, used=used, reserved=500)
    ]
    idle = [
        (labels | {"instance": f"test-{labels['instance']}"}, value)
        for labels, value in yarn_scrape("labels-idle", **TEST)
    ]
    return prometheus.replay([yarn_scrape("over-guarantee", **PROD) + idle + tasks] * 8)


@pytest.fixture
def fix(findings):
    return lambda query: findings(grafana(panel(query, title="Vcores"), variables=["v"]))[0].fix


def headroom(first, second="", third=""):
    def gauge(name, more):
        return f'queue_metrics_{name}_v_cores{{queue="root.a", user="", {more}}}'

    return f"100 * {gauge('allocated', first)} / ({gauge('allocated', second)} + {gauge('available', third)})"


@pytest.mark.parametrize(
    "query",
    [
        headroom(*['job="yarn-prod"'] * 3),
        headroom("", "", 'job!~".*-test"'),
        headroom('instance=~"$v"', 'job=~"yarn-.*"'),
        '100 * max by (job) (queue_metrics_used_capacity{queue="root.a", env!="test"})',
        '100 * max by (instance) (queue_metrics_used_capacity{queue="root.a", hostname="vm", job="yarn-prod"})',
    ],
)
@pytest.mark.matrix_except("query0", "query1")
def test_the_second_cluster_stays_out(query, fix, two_clusters):
    assert two_clusters.value(fix(query).query.replace("$v", "rm1")) == pytest.approx(220)


def test_clusters_that_a_filter_lets_through_stay_apart(fix, two_clusters):
    assert two_clusters.by(fix(headroom('job=~"yarn-.*"')).query, "job") == {
        "yarn-prod": pytest.approx(220),
        "yarn-test": 0,
    }


@pytest.mark.parametrize("seed", range(30))
@pytest.mark.matrix_except("0")
def test_any_filters_on_any_operand_leave_the_clusters_that_they_left(seed, fix, two_clusters):
    """Prometheus says which clusters the original reads. The correction must give the figure of just those."""
    chance = random.Random(seed)

    def filters(labels):
        label = chance.choice(list(labels))
        op, value = chance.choice(["=", "!=", "=~", "!~"]), chance.choice(labels[label])
        pattern = chance.choice([value, f"{value}|none", f".*{value[-2:]}"]) if "~" in op else value
        return chance.choice(["", f'{label}{op}"{pattern}"'])

    of_yarn = {"job": ["yarn-prod", "yarn-test"], "instance": ["rm1", "test-rm1"]}
    of_nomad = {"env": ["prod", "test"], "alloc_id": ["prod", "test"], "exported_job": ["web"], "task": ["app"]}
    cpu = "nomad_client_allocs_cpu_"
    for query in (
        headroom(*(filters(of_yarn) for _ in range(2)), 'job=~"yarn-.+"'),
        f"{cpu}total_percent{{{filters(of_nomad)}}} / {cpu}allocated{{{filters(of_nomad)}}}",
    ):
        right = sorted(220 * (labels["env"] == "prod") for labels, _ in two_clusters.query(query))
        assert sorted(value for _, value in two_clusters.query(fix(query).query)) == pytest.approx(right), query


@pytest.mark.parametrize(
    ("query", "named"),
    [
        ('queue_metrics_used_capacity{queue="root.a", user!="bob"}', 'user!="bob"'),
        ('queue_metrics_used_capacity{queue=~"root.a.*", queue=~".*b"}', 'queue=~".*b"'),
        ('Hadoop_ResourceManager_UsedCapacity{q1!="a"}', 'q1!="a"'),
        ('Hadoop_ResourceManager_UsedCapacity{q2=""}', 'q2=""'),
        ('Hadoop_ResourceManager_UsedCapacity{q3="", q1!=""}', 'q3=""'),
        ('Hadoop_ResourceManager_UsedCapacity{q1="a", name!="QueueMetrics"}', 'name!="QueueMetrics"'),
        ('sum(nomad_client_allocs_cpu_total_percent) / count(nomad_client_allocs_cpu_total_percent{a="b"})', "lost"),
        ('queue_metrics_guaranteed_mb + queue_metrics_pending_mb{job="yarn-prod"}', "lost"),
    ],
)
def test_where_a_filter_cannot_be_kept_no_query_is_offered(query, named, fix):
    refusal = fix(query)
    assert refusal.query == "" and named in refusal.notes[0]


@pytest.mark.parametrize(
    ("scope", "kept"),
    [
        *((scope, True) for scope in ("host:rm1", "!env:test", "job:yarn-*", "$v")),
        *((scope, False) for scope in ("queue_name:a*", "!queue_name:a", "queue_name:$v.value", "a:b OR a:c")),
    ],
)
def test_a_datadog_scope_is_on_every_metric_or_no_query_is_offered(scope, kept, findings):
    query = f"max:yarn.queue.used_capacity{{{scope}}} by {{queue_name}}"
    corrected = findings(datadog(widget("query1", query, title="Vcores"), variables=["v"]))[0].fix.query
    assert bool(corrected) == kept and corrected.count(scope) == corrected.count(":yarn.")
