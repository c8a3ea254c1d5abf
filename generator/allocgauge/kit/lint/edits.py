"""Corrections that change a small part of a query, and so keep its labels and its meaning."""

import re
from dataclasses import replace

from allocgauge.kit.lint import patterns, units
from allocgauge.kit.lint.checks import Gauges, Query
from allocgauge.kit.lint.shape import (
    Aggregation,
    Binary,
    FunctionCall,
    MetricSelector,
    Node,
    NumberLiteral,
    path_to,
    rewritten,
    swapped,
)

_RANGE = re.compile(r"^\[[^\]]*\]")


def times(node: Node, factor: float) -> Node:
    factor = float(f"{factor:.12g}")
    if factor == 1:
        return node
    return (
        Binary("*", NumberLiteral(factor), node)
        if factor > 1
        else Binary("/", node, NumberLiteral(float(f"{1 / factor:.12g}")))
    )


def without_rate(query: Query, series: MetricSelector) -> Node | None:
    """The query without its rate of a gauge.

    None for `increase`, or under a title or unit that speaks of change: the gauge's growth may then be what is meant.
    """
    if query.says(r"grow|leak|chang|\brate\b|trend|/s\b|per sec") or query.unit.endswith(("ps", "Bs")):
        return None
    match path_to(series, query.tree)[-3:]:
        case [*_, FunctionCall(name) as call, MetricSelector()] if name in patterns.RATES:
            return swapped(query.tree, call, replace(series, suffix=_RANGE.sub("", series.suffix)))
        case [FunctionCall("per_second") as call, Aggregation() as gauge, _]:
            return swapped(query.tree, call, gauge)
    return None


def unclamped(gauges: Gauges, query: Query, series: MetricSelector) -> Node:
    clamp, inner = next(patterns.clamps(gauges, query))
    if isinstance(clamp, FunctionCall) and clamp.name == "clamp":
        inner = FunctionCall("clamp_max", (inner, *clamp.args[2:]))
    return swapped(query.tree, clamp, inner)


def in_one_unit(gauges: Gauges, query: Query, series: MetricSelector) -> Node | None:
    """Converts the second operand of the first clash of units to the unit of the first, if they are of one kind."""
    _, gauge, other, other_gauge = next(patterns.unit_clashes(gauges, query.tree))
    unit, other_unit = units.UNITS.get(gauge.unit), units.UNITS.get(other_gauge.unit)
    if not (unit and other_unit) or unit.kind != other_unit.kind or unit == other_unit:
        return None
    return swapped(query.tree, other, times(other, other_unit.size / unit.size))


def in_the_panels_unit(gauges: Gauges, query: Query, series: MetricSelector) -> Node | None:
    shown, measured = units.UNITS[query.unit], units.measure(gauges, query.tree)
    if not measured or measured[1].kind != shown.kind:
        return None
    product = patterns.Product().take(query.tree)
    if len(product.above) == 1 and not product.below:
        return times(product.above[0], product.constant * measured[1].size / shown.size)
    return times(query.tree, measured[1].size / shown.size)


def ratio_of_sums(query: Query, series: MetricSelector) -> Node | None:
    """Turns `avg(a / b)` into `sum(a and b) / sum(b and a)`. The `and` drops unpaired series, as the division did."""
    path = path_to(series, query.tree)
    for mean in (node for node in path if isinstance(node, Aggregation) and node.op == "avg"):
        product = patterns.Product().take(mean.of)
        matches_on_some = any(isinstance(node, Binary) and node.modifiers for node in path)
        if len(product.above) == len(product.below) == 1 and product.constant > 0 and not matches_on_some:
            used, of = *product.above, *product.below
            sums = (replace(mean, op="sum", of=Binary("and", *pair)) for pair in ((used, of), (of, used)))
            return swapped(query.tree, mean, times(Binary("/", next(sums), next(sums)), product.constant))
    return None


def grouped_by_too(label: str, beside: str, tree: Node) -> Node:
    """Adds `label` wherever the query groups or matches by the label `beside`."""

    def widened(node: Node) -> Node:
        match node:
            case Aggregation(labels=labels, without=False) if beside in labels and label not in labels:
                return replace(node, labels=(label, *labels))
            case Aggregation(labels=labels, without=True) if beside not in labels:
                return replace(node, labels=tuple(name for name in labels if name != label))
            case Binary(modifiers=modifiers) if not re.search(rf"\b{label}\b", modifiers):
                return replace(node, modifiers=re.sub(rf"\bon \((?=[^)]*\b{beside}\b)", f"on ({label}, ", modifiers))
        return node

    return rewritten(tree, widened)
