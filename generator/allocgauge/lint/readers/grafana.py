"""Grafana dashboards: the classic schema, with panels or the older rows, and the v2 schema."""

import re
from collections.abc import Iterator

from allocgauge.kit.lint.checks import Query
from allocgauge.kit.lint.shape import Aggregation, Node, Unknown, Unparsed
from allocgauge.lint import structure
from allocgauge.lint.items import Flaw, Identity, Item
from allocgauge.lint.languages import promql
from allocgauge.lint.values import Object, descend, dig, line_of, objects, string, strings

_BUILT_IN = re.compile(r"__\w+|interval|interval_ms|timeFilter|\d+")
_VARIABLE = re.compile(r"\$\{(\w+)(?::[^{}]*)?\}|\[\[(\w+)(?::\w+)?\]\]|\$([A-Za-z_]\w*)")
_VARIABLE_QUERY = re.compile(r"label_values\((.+),\s*+[\w$]++\s*+\)|query_result\((.+)\)", re.DOTALL)
# Prometheus's key, then those of other datasources.
_QUERY_KEYS = ("expr", "query", "rawSql", "target", "measurement", "metric")
_KEEP_THE_VALUES = frozenset({"merge", "organize", "joinByField", "seriesToColumns", "sortBy", "labelsToFields"})


def dashboard(board: Object) -> Iterator[Item]:
    panels = list(_panels(board))
    variables = objects(board, "templating", "list") + objects(
        [dig(variable, "spec") for variable in objects(board, "variables")]
    )
    queries = [query for panel in panels for query in panel_queries(panel)]
    queries += [query for variable in variables for query in _variable_query(variable)]
    yield from queries
    if uid := string(board, "uid"):
        yield Identity(uid, string(board, "title"), line_of(uid))
    yield from structure.duplicates("panel id", ((panel.get("id"), _line(panel), _place(panel)) for panel in panels))
    for panel in panels:
        targets = objects(panel, "targets")
        yield from structure.duplicates(
            "refId", ((target.get("refId"), line_of(target.get("refId")), _place(panel)) for target in targets)
        )

    defined = {string(variable, "name") for variable in variables + objects(board, "__inputs")}
    for query in (query for query in queries if not isinstance(query.tree, Unknown)):
        # In a replacement or a regular expression, a dollar is PromQL's own.
        named_groups = set(re.findall(r"\(\?P?<(\w+)>", query.text))
        for name in sorted(_variables_in(query.text) - defined - named_groups):
            yield Flaw(structure.UNDEFINED_VARIABLE, query.line, query.place, f"${name} is not defined")
    if structure.is_ours(board.get("tags")):
        yield from _house_rules(board, panels, variables)


def _panels(holder: Object) -> Iterator[Object]:
    for row in objects(holder, "rows"):
        yield from _panels(row)
    for panel in objects(holder, "panels"):
        yield panel
        yield from _panels(panel)
    for elements in objects(holder, "elements") + objects(holder, "__elements"):
        for element in elements.values():
            yield from objects(element, "spec") + objects(element, "model")


def panel_queries(panel: Object) -> Iterator[Query]:
    targets = [target for target in descend([panel.get("targets"), panel.get("data")]) if _text(target).strip()]
    trees = [tree_of(target, dig(target, "datasource"), panel.get("datasource")) for target in targets]
    for target, tree in zip(targets, trees, strict=True):
        yield Query(
            text=_text(target),
            line=line_of(_text(target)),
            place=_place(panel),
            language="prometheus",
            tree=tree,
            caption=f"{string(panel, 'title')} {string(target, 'legendFormat')}",
            unit=_unit(panel),
            unit_is_certain=_has_one_unit(panel) and str(dig(target, "hide")).lower() != "true",
            beside=tuple(trees),
            drawn=True,
        )


def _text(target: object) -> str:
    return next(filter(None, (string(target, key) for key in _QUERY_KEYS)), "")


def tree_of(target: object, *datasources: object) -> Node:
    """Parses a target's `expr`, unless its datasource does not take PromQL. The first of a known type decides."""
    kind = next(filter(None, map(_kind, datasources)), "prometheus")
    if not string(target, "expr") or not re.search("prometheus|victoriametrics", kind):
        return promql.NOT_PROMQL
    tree = promql.parse(string(target, "expr"))
    return Unknown("it may be MetricsQL") if isinstance(tree, Unparsed) and "victoriametrics" in kind else tree


def _kind(datasource: object) -> str:
    if (kind := string(datasource, "type")) not in ("", "datasource") and "$" not in kind:
        return kind
    return "loki" if re.search("loki|logs", string(datasource) or string(datasource, "uid"), re.IGNORECASE) else ""


def _variable_query(variable: Object) -> Iterator[Query]:
    text = string(variable, "query") or string(variable, "query", "query")
    if call := _VARIABLE_QUERY.fullmatch(text.strip()):
        # Only the labels of the result are shown, so its values cannot mislead.
        tree = Aggregation("group", tree_of({"expr": call[1] or call[2]}, variable.get("datasource")))
        yield Query(text=text, line=line_of(text), place=_variable_place(variable), language="prometheus", tree=tree)


def _house_rules(board: Object, panels: list[Object], variables: list[Object]) -> Iterator[Flaw]:
    sources = {string(variable, "name") for variable in variables if variable.get("type") == "datasource"}
    filters = {string(variable, "name") for variable in variables if variable.get("type") == "query"}

    def is_fixed(holder: Object) -> bool:
        return not sources & _variables_in(" ".join(strings(holder.get("datasource"))))

    for panel in panels:
        if not (queries := [query for query in panel_queries(panel) if query.tree != promql.NOT_PROMQL]):
            continue
        line, place = _line(panel), _place(panel)
        if is_fixed(panel) or any(is_fixed(target) for target in objects(panel, "targets") if target.get("datasource")):
            yield Flaw(structure.FIXED_DATASOURCE, line, place)
        if filters and not all(filters & _variables_in(query.text) for query in queries):
            yield Flaw(structure.UNFILTERED_PANEL, line, place)
        if not _unit(panel):
            yield Flaw(structure.MISSING_UNIT, line, place)
        if not string(panel, "description").strip():
            yield Flaw(structure.MISSING_DESCRIPTION, line, place)

    used = _variables_in(" ".join(strings(board))) | {string(panel, "repeat") for panel in panels} | sources
    for variable in variables:
        line, place = line_of(variable.get("name")), _variable_place(variable)
        if variable.get("type") == "query" and is_fixed(variable):
            yield Flaw(structure.FIXED_DATASOURCE, line, place)
        if string(variable, "name") not in used and variable.get("type") != "adhoc":
            yield Flaw(structure.UNUSED_VARIABLE, line, place)


def _variables_in(text: str) -> set[str]:
    names = {"".join(use) for use in _VARIABLE.findall(text.replace(r"\$", ""))}
    return {name for name in names if not _BUILT_IN.fullmatch(name)}


def _field_config(panel: Object) -> object:
    return panel.get("fieldConfig") or dig(panel, "vizConfig", "spec", "fieldConfig")


def _unit_overrides(panel: Object) -> list[str]:
    return [string(setting, "value") for setting in descend(_field_config(panel)) if dig(setting, "id") == "unit"]


def _unit(panel: Object) -> str:
    """The panel's unit. The old graph and singlestat panels keep it in keys of their own, which win for them."""
    legacy = [string(holder, "format") for holder in [*objects(panel, "yaxes")[:1], panel]]
    current = [string(_field_config(panel), "defaults", "unit"), *_unit_overrides(panel)]
    is_old = panel.get("type") in ("graph", "singlestat")
    return next(filter(None, legacy + current if is_old else current + legacy), "")


def _has_one_unit(panel: Object) -> bool:
    """Whether each query's values are shown as they are, in the panel's unit."""
    second_axis = any("yaxis" in override for override in objects(panel, "seriesOverrides"))
    stacking = dig(_field_config(panel), "defaults", "custom", "stacking", "mode")
    as_shares = stacking == "percent" or str(panel.get("percentage")).lower() == "true"
    transformations = objects(panel, "transformations") + objects(panel, "data", "spec", "transformations")
    reshaped = any(string(step, "id") not in _KEEP_THE_VALUES for step in transformations)
    return not (_unit_overrides(panel) or second_axis or as_shares or reshaped)


def _line(panel: Object) -> int:
    return line_of(panel.get("title"), panel)


def _place(panel: Object) -> str:
    return f'panel "{string(panel, "title")}"'


def _variable_place(variable: Object) -> str:
    return f'variable "{string(variable, "name")}"'
