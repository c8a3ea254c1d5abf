"""What documents and compiled queries say that they hold, against what a search of their text finds."""

import json
import re
from dataclasses import replace

import pytest

from allocgauge.backends.datadog.doctor.patched import with_patched_queries
from allocgauge.backends.prometheus.queries import PrometheusQueries
from allocgauge.build import build
from allocgauge.documents import Kind, of_kind
from tests.support.packs import PACKS, configured

SOURCES = [{"selector": 'dc="a"', "exporter": "rest"}, {"selector": 'dc="b"', "exporter": "jmx"}]


@pytest.mark.parametrize(
    "section", [{}, {"replica_label": "rep"}, {"cluster_label": "dc", "sources": SOURCES}], ids=str
)
@pytest.mark.parametrize("pack", PACKS, ids=lambda pack: pack.name)
def test_a_query_knows_each_record_that_it_reads(pack, section):
    config = configured(recording_rules=True, yarn={"prometheus": section})
    queries, seen = PrometheusQueries(pack, config), set()
    for signal in pack.signals:
        for by in (), ("cluster", *signal.per):
            tree = queries.tree(signal, by)
            in_text = set(re.findall(r"\b[a-z_]+:\w+:\w+", queries.dialect.compile(tree)))
            assert queries.dialect.records_read_by(tree) == in_text, signal.id
            seen |= in_text
    assert len(seen) > 5


@pytest.fixture(scope="module", params=["agent-check", "openmetrics"])
def datadog_documents(request):
    autoscale = [{"job": "web", "group": "main", "cpu": 70, "memory": 80, "max": 5}]
    yarn = {"datadog": {"source": request.param}}
    return build(configured(backends={"prometheus": False}, autoscale=autoscale, yarn=yarn))


def test_dashboards_and_monitors_carry_the_queries_of_their_bodies(datadog_documents):
    documents = of_kind(datadog_documents, Kind.DATADOG_DASHBOARD, Kind.DATADOG_MONITOR)
    assert len(documents) > 20
    for document in documents:
        assert document.queries
        assert document.queries == with_patched_queries(replace(document, queries=(), is_patched=True)).queries


def test_a_scaling_policy_carries_the_query_of_each_check(datadog_documents):
    [policy] = (document for document in datadog_documents if "/policies/" in document.path)
    in_text = [json.loads(quoted) for quoted in re.findall(r'^ *query += (".*")$', policy.body, re.MULTILINE)]
    assert [query.text for query in policy.queries] == in_text
    assert len(in_text) == 2
