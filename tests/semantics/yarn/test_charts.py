"""A chart draws the lines with the highest figures. If its query is too long for that, it draws every leaf queue."""

import pytest

from allocgauge.backends.prometheus.queries import PrometheusQueries
from allocgauge.documents import Kind
from allocgauge.model.boards import Chart
from allocgauge.packs.yarn.signals.waiting import LONGEST_WAIT
from tests.semantics.yarn.kinds import OF_CAPTURE
from tests.support import grafana
from tests.support.packs import configured, documents, pack_named, recording_rules
from tests.support.scrapes import yarn_scrape

YARN = pack_named("yarn")
CHARTS = [
    (board, panel)
    for board in YARN.boards
    for panel in board.panels
    if isinstance(panel, Chart) and panel.by and len(panel.figures) == 1
    if panel.figures[0].signal is not LONGEST_WAIT  # only the exporter has it
]


def lines(prometheus, capture, exporter, declared, recorded, top):
    """For each chart: (its signal, whether it ranks, what it draws, the signal's own figures), by labels."""
    keys = {"exporter": exporter, "kind": OF_CAPTURE.get(capture) if declared else None}
    backends = {"nomad": {"enabled": False}, "backends": {"datadog": False}}
    config = configured(top=top, recording_rules=recorded, yarn={"prometheus": keys}, **backends)
    played = prometheus.replay(
        [yarn_scrape(capture, exporter)], 30, recording_rules("yarn", config) if recorded else ()
    )
    boards, queries = documents(Kind.GRAFANA_DASHBOARD, config), PrometheusQueries(YARN, config)

    def result(query):
        return {frozenset(labels.items()): value for labels, value in played.query(query)}

    for board, chart in (pair for pair in CHARTS if queries.has(pair[1].figures[0].signal)):
        drawn = grafana.panel_queries(boards[f"allocgauge-yarn-{board.key}"].body)
        [(title, target)] = (
            (panel["title"], target)
            for panel, target in drawn
            if (panel["type"], grafana.plain_title(panel)) == ("timeseries", chart.title)
        )
        [figure] = chart.figures
        own = {
            labels: value
            for labels, value in result(queries.query(figure.signal, chart.by)).items()
            if value or not figure.counts_faults
        }
        yield figure.signal.id, "(top " in title, result(grafana.interpolate(target["expr"])), own


def of_leaves(figures):
    queues = {dict(labels)["queue"] for labels in figures}
    parents = {queue.rpartition(".")[0] for queue in queues} | {"root"}
    return {labels: value for labels, value in figures.items() if dict(labels)["queue"] not in parents}


FORMS = {"undeclared": (False, False), "declared": (True, False), "recorded": (True, True)}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    ("capture", "exporter"),
    [
        ("labels", "builtin"),
        ("absolute", "builtin"),
        ("memory-only", "builtin"),
        ("fair", "jmx"),
        ("phantom-pending", "jmx"),
        ("containers", "jmx"),
    ],
)
@pytest.mark.matrix_except("labels-builtin-*", "fair-jmx-undeclared", "containers-jmx-declared")
def test_with_room_for_all_every_figure_has_its_line(prometheus, capture, exporter, form):
    found = list(lines(prometheus, capture, exporter, *FORMS[form], top=100))
    assert any(own for *_, own in found)
    for signal, ranks, drawn, own in found:
        assert drawn == (own if ranks else of_leaves(own)), signal


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    ("capture", "exporter", "top"), [("nested", "jmx", 2), ("reserved", "builtin", 2), ("absolute", "builtin", 1)]
)
@pytest.mark.matrix_except("nested-*")
def test_the_lines_are_those_with_the_highest_figures(prometheus, capture, exporter, top, form):
    cut_down = set()
    for signal, ranks, drawn, own in lines(prometheus, capture, exporter, *FORMS[form], top=top):
        if not ranks:
            assert drawn == of_leaves(own), signal
            continue
        assert drawn.items() <= own.items(), signal
        assert sorted(drawn.values()) == sorted(own.values())[-top:], signal
        cut_down |= {signal} if len(own) > top else set()
    assert form == "undeclared" or "yarn.queue.vcores.of_guarantee" in cut_down
