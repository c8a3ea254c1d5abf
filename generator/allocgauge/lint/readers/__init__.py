"""Finds dashboards, monitors, rules and policies by their shape, so that any wrapper around them will do."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from allocgauge.kit.hidden import Hidden
from allocgauge.kit.lint.checks import Query
from allocgauge.kit.lint.shape import Node, Unknown, Unparsed, rewritten
from allocgauge.lint import formats, templates
from allocgauge.lint.items import Item, Unread
from allocgauge.lint.readers import datadog, grafana, rules, scaling
from allocgauge.lint.values import Object, SourceText, Unreadable, objects, string, strings

_QUERY_KEY = re.compile(r"q|promql|\w*(?:query|expr|expression)", re.IGNORECASE)
_MONITOR = re.compile(r"\s*+\S{1,60}\((?:last_|\$)[^:]{1,99}\)\s*:")
_OTHER_MONITOR = re.compile(r"[\w-]+ alert|service check")


def read_text(source: SourceText, parser: formats.Parser) -> Iterator[Item]:
    """Reads the text as it stands or, if that fails and the text has a template's actions, as a template."""
    try:
        document = parser(source)
    except Unreadable as error:
        if templates.is_template(source):
            yield from read_template(source, parser)
        else:
            yield Unread(error.line, str(error), broken=True)
    else:
        yield from read(document)


def read_guessed(source: SourceText, parser: formats.Parser) -> Iterator[Item]:
    """Text that only looks like YAML or HCL may be a script or prose, so it is no fault if it does not parse."""
    for item in read_text(source, parser):
        yield replace(item, broken=False) if isinstance(item, Unread) and parser is not formats.from_json else item


def read_template(source: SourceText, parser: formats.Parser) -> Iterator[Item]:
    """Yields only a template's queries, and no flaws: its structure is not known until it is rendered."""
    seen, unparsed = set(), False
    for branch in templates.branches(source):
        values = Hidden("value")
        text = SourceText.at(templates.without_values(branch, values), source.line, source.verbatim)
        try:
            # An unquoted placeholder is not valid JSON. It is valid YAML, and YAML's parser reads JSON too.
            document = (formats.from_yaml if parser is formats.from_json else parser)(text)
        except Unreadable:
            unparsed = True
            continue
        for item in read(_restored(document, values)):
            if isinstance(item, Query | Unread) and (key := (item.line, getattr(item, "text", ""))) not in seen:
                seen.add(key)
                yield replace(item, broken=False) if isinstance(item, Unread) else _without_syntax_errors(item)
    if unparsed:
        yield Unread(source.line, "it is a template that does not parse as it stands, so lint what it renders to")


def _restored(value: object, values: Hidden) -> object:
    match value:
        case dict():
            return {values.restore(key): _restored(inner, values) for key, inner in value.items()}
        case list():
            return [_restored(inner, values) for inner in value]
        case SourceText():
            # HCL has read an unquoted placeholder as a reference, and put `${...}` around it.
            text = re.sub(rf"\$\{{({values.pattern})\}}", r"\1", value)
            return value.at(values.restore(text), value.line, value.verbatim)
    return value


def _without_syntax_errors(query: Query) -> Query:
    """Turns each syntax error into "not checked", for text that may not be a finished query."""

    def excused(node: Node) -> Node:
        return Unknown(f"it does not parse here: {node.reason}") if isinstance(node, Unparsed) else node

    return replace(query, tree=rewritten(query.tree, excused))


def read(value: Any, trail: scaling.Trail = ()) -> Iterator[Item]:
    """The items in parsed data. One broken document inside a file does not hide the others."""
    try:
        yield from _by_shape(value, trail)
    except Unreadable as error:
        yield Unread(error.line, str(error), broken=not templates.is_template(" ".join(strings(value))))


def _by_shape(value: Any, trail: scaling.Trail) -> Iterator[Item]:
    key = trail[-1][0] if trail else None
    match value:
        case {"panels": list()} | {"rows": [{"panels": _}, *_]} | {"elements": dict(), "layout": dict()}:
            yield from grafana.dashboard(value)
        case {"targets": list(), "type": str()}:
            yield from grafana.panel_queries(value)
        case {"widgets": list()} | {"widgets": str(), "layoutType": _}:
            widgets = value["widgets"]
            yield from datadog.dashboard(
                value, formats.from_json(widgets) if isinstance(widgets, SourceText) else widgets
            )
        case {"widget": list()}:
            board = value | {"template_variables": objects(value, "template_variable")}
            yield from datadog.dashboard(board, datadog.widgets_from_terraform(value))
        case {"query": str(query)} if value.get("type") in ("query alert", "metric alert") or _MONITOR.match(query):
            yield from datadog.monitor(value)
        case {"query": str(), "type": str(kind)} if _OTHER_MONITOR.fullmatch(kind):
            yield datadog.other_monitor(value)
        case {"alert": str()} | {"record": str()} if "expr" in value or key == "rules":
            yield from rules.prometheus_rule(value)
        case {"query": str(query), "type": "alerting" | "recording", "name": name}:
            yield from rules.prometheus_rule(
                value | {"alert" if value["type"] == "alerting" else "record": name, "expr": query}
            )
        case {"data": [{"model": _}, *_]}:
            yield from rules.grafana_rule(value)
        case {"check": _} if key in ("policy", "Policy"):
            yield from scaling.policy(value, trail)
        case dict():
            for key, inner in value.items():
                yield from read(inner, (*trail, (key, value)))
        case list():
            for inner in value:
                yield from read(inner, trail)
        case SourceText() if parser := formats.parser_for(value):
            yield from read_guessed(value, parser)
        case SourceText() if _QUERY_KEY.fullmatch(str(key)):
            yield _query_in_unknown_document(value, str(key), trail[-1][1])


def _query_in_unknown_document(text: SourceText, key: str, holder: Object) -> Query:
    """A query in a document of some other tool's, such as an SLO or a module's arguments."""
    name = string(holder, "name") or string(holder, "title") or key
    return replace(_without_syntax_errors(rules.query(text, "query", name)), in_unknown_document=True)
