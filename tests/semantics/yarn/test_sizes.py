"""How long YARN's queries are, in bytes with whitespace collapsed."""

import re

import pytest

from allocgauge.backends.prometheus.promql.layout import laid_out
from allocgauge.documents import Kind
from tests.semantics.yarn.kinds import ABSOLUTE, FAIR, LABELS, MEMORY_ONLY, OLD, RELATIVE
from tests.support import grafana
from tests.support.packs import ONE_CLUSTER, configured, documents, promql
from tests.support.scrapes import yarn_scrape

KINDS = {"relative": RELATIVE, "absolute": ABSOLUTE, "default calculator": MEMORY_ONLY, "fair": FAIR, "old": OLD}


def query(resource, exporter, kind, recorded=False, partition=""):
    config = configured(yarn={"prometheus": {"exporter": exporter, "kind": kind} | ONE_CLUSTER})
    return promql(f"yarn.queue.{resource}.of_guarantee", config, (), recorded, queue="root.a", partition=partition)


def size(text):
    return len(" ".join(laid_out(text).split()))


@pytest.mark.parametrize("kind", KINDS)
def test_one_queues_share_of_one_resource(exporter, kind):
    for resource, limit in ("vcores", 2500), ("memory", 2600):
        assert size(query(resource, exporter, KINDS[kind])) <= limit
        assert size(query(resource, exporter, KINDS[kind], recorded=True)) <= 300
        for partition in ("", "gpu") if kind != "fair" else ():
            assert size(query(resource, exporter, KINDS[kind] | LABELS, partition=partition)) <= 3700


@pytest.mark.parametrize("kind", KINDS)
def test_it_reads_only_that_queue_and_root(kind):
    def others(keys):
        selectors = re.findall(r"queue_metrics\w+\{[^}]*\}", query("memory", "builtin", keys))
        return [selector for selector in selectors if not re.search(r'queue="root(\.a)?"', selector)]

    assert others({})
    assert others(KINDS[kind]) == []


def test_every_panel_of_the_default_pack_is_within_victoriametrics_limit():
    boards = documents(Kind.GRAFANA_DASHBOARD).values()
    sizes = {
        (panel["title"], target["refId"]): len(target["expr"])
        for board in boards
        for panel, target in grafana.panel_queries(board.body)
    }
    assert len(sizes) > 80
    assert {panel: size for panel, size in sizes.items() if size > 16 * 1024} == {}


@pytest.mark.matrix_except("builtin")
def test_a_table_too_long_to_filter_each_selector_still_shows_the_chosen_queue_alone(prometheus, exporter):
    config = configured(yarn={"prometheus": {"exporter": exporter}})
    board = documents(Kind.GRAFANA_DASHBOARD, config)["allocgauge-yarn-queue"].body
    played = prometheus.replay([yarn_scrape("nested", exporter)])
    columns = [target["expr"] for _, target in grafana.panel_queries(board) if "chosen_queue" in target["expr"]]
    narrowed = 0
    for column in columns:
        rows = played.query(grafana.interpolate(column))
        assert not any("chosen_queue" in labels for labels, _ in rows)
        for queue in {labels.get("queue") for labels, _ in rows} - {None}:
            own = [row for row in rows if row[0]["queue"] == queue]
            chosen = played.query(grafana.interpolate(column, queue=queue))
            assert sorted(map(str, chosen)) == sorted(map(str, own))
            narrowed += len(own) < len(rows)
    assert narrowed
