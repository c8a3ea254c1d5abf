"""Datadog dashboards and metric monitors, as the API, the Kubernetes operator and Terraform write them."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from allocgauge.kit.lint.checks import Query
from allocgauge.kit.lint.patterns import products
from allocgauge.kit.lint.shape import (
    Aggregation,
    Binary,
    MetricSelector,
    Node,
    NumberLiteral,
    Unknown,
    Unparsed,
    Word,
    walk,
)
from allocgauge.lint import structure
from allocgauge.lint.items import Flaw, Item
from allocgauge.lint.languages.datadog import parse, parse_monitor
from allocgauge.lint.values import Object, Unresolved, descend, dig, line_of, objects, string, strings

_MESSAGE_TAG = re.compile(r"\{\{(?:[#^]is_(?:exact_)?match\s++\"|\{?\s*+)\[?([\w./-]+?)\]?\.name\b")


def dashboard(board: Object, layout: object) -> Iterator[Item]:
    widgets = [value for value in descend(layout) if isinstance(value, dict) and objects(value, "definition")]
    yield from structure.duplicates(
        "widget id", ((widget.get("id"), _line(widget), _place(widget)) for widget in widgets)
    )
    variables = objects(board, "template_variables") + objects(board, "templateVariables")
    defined = {string(variable, "name") for variable in variables}
    for widget in widgets:
        yield from _widget(widget, defined)
    if structure.is_ours(board.get("title"), board.get("description")):
        yield from _house_rules(widgets, variables)


def monitor(body: Object) -> Iterator[Item]:
    text, name = body["query"], string(body, "name")
    line, place = line_of(text), f'monitor "{name}"'
    prefix, tree = parse_monitor(text)
    if isinstance(tree, Binary) and isinstance(tree.right, NumberLiteral):
        for thresholds in objects(body, "options", "thresholds") + objects(body, "monitor_thresholds"):
            for detail in _threshold_faults(thresholds, tree.op, tree.right.value):
                yield Flaw(structure.MONITOR_THRESHOLD, line, place, detail)
    yield Query(text=text, line=line, place=place, language="datadog", tree=tree, caption=name, prefix=prefix)
    for message in (name, string(body, "message")):
        for tag in sorted(set(_MESSAGE_TAG.findall(message))):
            if not any(_may_have_tag(node, tag) for node in walk(tree)):
                yield Flaw(structure.MESSAGE_TAG, line_of(message), place, f"the query has no tag '{tag}'")


def other_monitor(body: Object) -> Query:
    """A monitor of something other than metrics, such as logs, whose query lint does not read."""
    text, place = body["query"], f'monitor "{string(body, "name")}"'
    tree = Unknown(f"it is a monitor of the type '{body['type']}'")
    return Query(text=text, line=line_of(text), place=place, language="datadog", tree=tree)


def _may_have_tag(node: Node, tag: str) -> bool:
    match node:
        case Aggregation(labels=labels):
            return any(label in (tag, f"{tag}.name") or "$" in label for label in labels)
        case MetricSelector():
            return node.selects(tag) or node.may_select_anything
    return isinstance(node, Unparsed | Unknown)


def _threshold_faults(thresholds: Object, op: str, limit: float) -> Iterator[str]:
    critical, warning = _number(thresholds.get("critical")), _number(thresholds.get("warning"))
    if critical is not None and critical != limit:
        yield f"critical is {critical:g}, but the query says {limit:g}"
    elif warning is not None and op[0] in "<>" and (warning >= limit if op[0] == ">" else warning <= limit):
        yield f"warning is {warning:g}, which is no milder than {op} {limit:g}"


def _number(value: object) -> float | None:
    """Datadog's Kubernetes operator writes numbers as strings."""
    with suppress(ValueError):
        return float(str(value))
    return None


def _requests(widget: Object) -> list[Object]:
    return [value for value in descend(dig(widget, "definition", "requests")) if isinstance(value, dict)]


def _queries(widget: Object) -> list[Query]:
    queries = [query for request in _requests(widget) for query in _request(request, widget)]
    trees = tuple(query.tree for query in queries)
    return [replace(query, beside=trees) for query in queries]


def _widget(widget: Object, defined: set[str]) -> Iterator[Item]:
    yield from _queries(widget)
    place = _place(widget)
    all_known = not any(isinstance(name, Unresolved) for name in defined)
    for request in _requests(widget):
        names = (query.get("name") for query in objects(request, "queries"))
        yield from structure.duplicates("query name", ((name, line_of(name), place) for name in names))
        for text in (string(request, "q"), *map(_metric_query, objects(request, "queries"))):
            for name in sorted(_variables_in(text) - defined) if all_known else ():
                yield Flaw(structure.UNDEFINED_VARIABLE, line_of(text), place, f"${name} is not defined")


def _request(request: Object, widget: Object) -> Iterator[Query]:
    def query(text: str, tree: Node, shown: Object) -> Query:
        caption = f"{string(widget, 'definition', 'title')} {string(shown, 'alias')}"
        named_unit = string(shown, "number_format", "unit", "unit_name")
        unit = " ".join(strings([dig(shown, "number_format", "unit"), dig(widget, "definition", "custom_unit")]))
        return Query(
            text=text,
            line=line_of(text, shown),
            place=_place(widget),
            language="datadog",
            tree=tree,
            caption=caption,
            unit=named_unit or unit,
            unit_is_certain=bool(named_unit),
            drawn=True,
        )

    if text := string(request, "q"):
        yield query(text, parse(text), request)
    texts = {string(source, "name"): _metric_query(source) for source in objects(request, "queries")}
    named = {name: parse(text) if text else Word(name) for name, text in texts.items()}
    for other in (source for source in objects(request, "queries") if not _metric_query(source)):
        yield query(" ".join(strings(other)), Unknown("it is not a query of metrics"), request)
    formulas = [formula for formula in objects(request, "formulas") if string(formula, "formula")]
    for formula in formulas:
        tree = parse(formula["formula"], named)
        used = [text for name, text in texts.items() if text and name in re.findall(r"\w+", formula["formula"])]
        # People search for a formula's queries, so it is shown with them filled in, at the line of the first.
        expanded = re.sub(r"\w+", lambda word: texts.get(word[0]) or word[0], formula["formula"])
        yield replace(query(expanded, tree, formula), line=line_of(used, formula))
    if not formulas:
        yield from (query(text, named[name], request) for name, text in texts.items() if text)


def _metric_query(query: Object) -> str:
    return string(query, "query") if query.get("data_source", "metrics") == "metrics" else ""


def _house_rules(widgets: list[Object], variables: list[Object]) -> Iterator[Flaw]:
    for widget in widgets:
        queries = _queries(widget)
        if variables and not all(_variables_in(query.text) for query in queries if not isinstance(query.tree, Unknown)):
            yield Flaw(structure.UNFILTERED_PANEL, _line(widget), _place(widget))
        # Datadog knows a metric's unit, but not that of a percentage worked out from two.
        unitless = (product for query in queries if not query.unit for product in products(query.tree))
        if any(product.below and product.constant == 100 for product in unitless):
            yield Flaw(structure.MISSING_UNIT, _line(widget), _place(widget))
    used = _variables_in(" ".join(strings(widgets)))
    for variable in variables:
        if (name := string(variable, "name")) not in used:
            yield Flaw(structure.UNUSED_VARIABLE, line_of(name), f'variable "{name}"')


def _variables_in(text: str) -> set[str]:
    uses = re.findall(r"\$([A-Za-z_][\w-]*(?:\.[\w-]+)*)", text)
    return {re.sub(r"\.(value|key)\b.*", "", use) for use in uses}


def _line(widget: Object) -> int:
    return line_of(dig(widget, "definition", "title"), widget)


def _place(widget: Object) -> str:
    return f'widget "{string(widget, "definition", "title")}"'


def widgets_from_terraform(holder: Object) -> list[Object]:
    """The widgets of Terraform's `datadog_dashboard` or `datadog_powerpack`, in the shape of Datadog's API."""
    definitions = (
        definition
        for widget in objects(holder, "widget")
        for key in widget
        if str(key).endswith("_definition")
        for definition in objects(widget, key)
    )
    return [{"definition": definition | _api_keys(definition)} for definition in definitions]


def _api_keys(definition: Object) -> Object:
    """The keys of a widget's definition that the API names differently from Terraform."""
    # A host map and a scatter plot have a request for each axis.
    requests = (value for value in descend(definition.get("request")) if isinstance(value, dict))
    return {
        "widget": None,
        "widgets": widgets_from_terraform(definition),
        "requests": [_api_request(request) for request in requests if "q" in request or objects(request, "query")],
    }


def _api_request(request: Object) -> Object:
    queries = [
        inner | {"data_source": "metrics" if kind == "metric_query" else kind}
        for query in objects(request, "query")
        for kind in query
        for inner in objects(query, kind)
    ]
    formulas = [
        {"formula": formula.get("formula_expression"), "alias": formula.get("alias")}
        for formula in objects(request, "formula")
    ]
    return {"q": request.get("q"), "queries": queries, "formulas": formulas}
