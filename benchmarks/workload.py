"""Every query that a pack emits, as Grafana, the rule engine and the Autoscaler would send it."""

import json
import re

from allocgauge.backends.prometheus.queries import PrometheusQueries
from allocgauge.build import build
from allocgauge.documents import Kind
from benchmarks.fleet import INTERVAL
from benchmarks.meter import Query
from tests.support import grafana
from tests.support.packs import documents, pack_named, rules_in

CHART_SPAN = 3600  # Grafana asks for a point for each scrape, since a panel is wider than that in pixels
RECORDS, ALERTS = "recording rules", "alerts"


def groups(config, chosen):
    """{title: queries}. A board is narrowed to `chosen`, and left out if it lacks those variables."""
    found = {}
    for document in build(config):
        if document.kind == Kind.GRAFANA_DASHBOARD:
            title = f"{document.key.split('-', 2)[2]} board"
            if chosen.keys() <= {variable["name"] for variable, _ in grafana.variable_queries(document.body)}:
                found[f"{title}, one {[*chosen][-1]}"] = list(of_board(document.body, **chosen))
        elif document.kind == Kind.PROMETHEUS_RULES:
            title = ALERTS if document.key.endswith("-alerts") else RECORDS
            if title == ALERTS or config.recording_rules:
                found[title] = [Query(rule.get("alert") or rule["record"], rule["expr"]) for rule in rules_in(document)]
        elif document.path.startswith("queries/autoscaler/prometheus/policies/"):
            kind = document.path.rpartition("/")[2].partition("-")[0]
            found[f"autoscaler, one {kind}"] = list(_checks(document.text()))
    return found


def records(config):
    """Every rule that records, each after those that it reads."""
    files = sorted(documents(Kind.PROMETHEUS_RULES, config).values(), key=lambda file: file.key.endswith("-alerts"))
    return [rule for file in files for rule in rules_in(file) if "record" in rule]


def each_metric_once(pack_name, config, rules):
    """The least that any rules with the same inputs could cost."""
    dialect = PrometheusQueries(pack_named(pack_name), config).dialect
    words = {word for rule in rules for word in re.findall(r"[\w.+]+", rule.expr)}
    read = {
        series.name: metric
        for metric, series in reversed(dialect.source.names.items())
        if series and series.name in words
    }
    return [Query(metric.name, f"count({dialect.compile(metric)})") for metric in read.values()]


def chart(title, expr, **chosen):
    return Query(title, _as_sent(expr, chosen), CHART_SPAN)


def _as_sent(expr, chosen):
    return grafana.interpolate(expr.replace("$__range", f"{CHART_SPAN}s"), **chosen)


def of_board(board, **chosen):
    for variable, expr in grafana.variable_queries(board):
        yield Query(f"variable {variable['name']}", _as_sent(expr, chosen), label=grafana.listed_label(variable))
    for panel, target in grafana.panel_queries(board):
        title, expr = f"{panel['type']} {panel['title']} {target['refId']}", target["expr"]
        is_chart = panel["type"] == "timeseries"
        yield chart(title, expr, **chosen) if is_chart else Query(title, _as_sent(expr, chosen))


def _checks(policy):
    """The Autoscaler asks for one point a second over its window."""
    for index, literal in enumerate(re.findall(r"^ *query += (.*)", policy, re.MULTILINE)):
        yield Query(f"check {index + 1}", json.loads(literal), INTERVAL, step=1)
