"""Finds dashboards, monitors, rules and policies by their shape, so that any wrapper around them will do."""

from collections.abc import Iterator
from typing import Any

from allocgauge.lint import formats
from allocgauge.lint.items import Item
from allocgauge.lint.readers import datadog, grafana, rules, scaling
from allocgauge.lint.values import Text


def read(value: Any, trail: scaling.Trail = ()) -> Iterator[Item]:
    key = trail[-1][0] if trail else None
    match value:
        case {"panels": list()} | {"rows": [{"panels": _}, *_]} | {"elements": dict(), "layout": dict()}:
            yield from grafana.dashboard(value)
        case {"targets": list(), "type": str()}:
            yield from grafana.panel_queries(value)
        case {"widgets": list()} | {"widgets": str(), "layoutType": _}:
            widgets = value["widgets"]
            yield from datadog.dashboard(value, formats.from_json(widgets) if isinstance(widgets, Text) else widgets)
        case {"query": str(), "type": "query alert" | "metric alert"}:
            yield from datadog.monitor(value)
        case {"alert": str()} | {"record": str()} if "expr" in value or key == "rules":
            yield from rules.prometheus_rule(value)
        case {"query": str(query), "type": "alerting" | "recording", "name": name}:
            yield from rules.prometheus_rule(
                value | {"alert" if value["type"] == "alerting" else "record": name, "expr": query}
            )
        case {"condition": str(), "data": list()}:
            yield from rules.grafana_rule(value)
        case {"check": _} if key in ("policy", "Policy"):
            yield from scaling.policy(value, trail)
        case dict():
            for key, inner in value.items():
                yield from read(inner, (*trail, (key, value)))
        case list():
            for inner in value:
                yield from read(inner, trail)
        case Text():
            yield from read(_embedded(value))


def _embedded(text: Text) -> object:
    try:
        return formats.embedded(text)
    except formats.Unreadable:
        # A jobspec's template need not parse before it is rendered.
        if formats.TEMPLATED.search(text):
            return None
        raise
