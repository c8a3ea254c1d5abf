"""Arithmetic and functions, which apply after both aggregations."""

import ast
import operator
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise
from statistics import median

from tests.support.datadog.aggregation import NO_VALUE, REDUCERS
from tests.support.datadog.syntax import Invalid, Unverified

POINTWISE = {
    "abs": abs,
    "clamp_min": max,
    "clamp_max": min,
    "cutoff_min": lambda value, limit: value if value >= limit else None,
    "cutoff_max": lambda value, limit: value if value <= limit else None,
}
BINARY = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: lambda above, below: above / below if below else None,
    "max": max,
    "min": min,
}


@dataclass
class Table:
    by: frozenset
    groups: dict  # {group: {time: value}}

    def each(self, change):
        """A changed copy, without the points that became None or the groups that were left empty."""
        changed = {group: change(group, points) for group, points in self.groups.items()}
        kept = {group: {at: v for at, v in points.items() if v is not None} for group, points in changed.items()}
        return Table(self.by, {group: points for group, points in kept.items() if points})

    def map(self, function):
        return self.each(lambda _, points: {at: function(value) for at, value in points.items()})

    def reduced(self, aggregator, at):
        return self.each(lambda _, points: {at: REDUCERS[aggregator](list(points.values()))})


def _join(function, left, right):
    if not isinstance(left, Table) and not isinstance(right, Table):
        return function(left, right)
    if not isinstance(right, Table):
        return left.map(lambda value: function(value, right))
    if not isinstance(left, Table) or (right.by and not left.by):
        return _join(lambda second, first: function(first, second), right, left)
    if right.by and left.by != right.by:
        raise Unverified(f"arithmetic between groupings by {sorted(left.by)} and by {sorted(right.by)}")

    def joined(group, points):
        other = right.groups.get(group if right.by else frozenset(), {})
        return {at: function(value, other[at]) for at, value in points.items() if at in other}

    return left.each(joined)


def _moving_rollup(table, seconds, method):
    def smooth(_, points):
        return {at: REDUCERS[method]([v for t, v in points.items() if at - seconds < t <= at]) for at in points}

    return table.each(smooth)


def _rolling_median(points, span):
    """Of the last `span` points. [dashboards/functions/smoothing]"""
    values = list(points.values())
    return {at: median(values[max(0, index + 1 - span) : index + 1]) for index, at in enumerate(points)}


def _top(table, count, aggregator, order):
    """The groups that rank first over the whole time range. [dashboards/functions/rank]"""
    reduce = REDUCERS["avg" if aggregator == "mean" else aggregator]
    ranked = sorted(table.groups, key=lambda group: reduce([*table.groups[group].values()]), reverse=order == "desc")
    return Table(table.by, {group: table.groups[group] for group in ranked[:count]})


def _count_not_null(table):
    """At each time, the number of groups that have a value. [dashboards/functions/count]"""
    counts = Counter(at for points in table.groups.values() for at in points)
    return Table(frozenset(), {frozenset(): dict(sorted(counts.items()))} if counts else {})


def _call(name, arguments, times):
    match name, *arguments:
        case ("abs", Table() as table) | (
            "clamp_min" | "clamp_max" | "cutoff_min" | "cutoff_max",
            Table() as table,
            int() | float(),
        ):
            return table.map(lambda value: POINTWISE[name](value, *arguments[1:]))
        case "max" | "min", Table(), Table():
            return _join(BINARY[name], *arguments)
        case "default_zero", Table() as table:
            return table.each(lambda _, points: dict.fromkeys(times, 0) | points)
        case "exclude_null", Table() as table:
            return table.each(lambda group, points: {} if NO_VALUE in dict(group).values() else points)
        case "per_second", Table() as table:
            return table.each(lambda _, p: {at: (p[at] - p[was]) / (at - was) for was, at in pairwise(p)})
        case "median_5", Table() as table:
            return table.each(lambda _, points: _rolling_median(points, 5))
        case "moving_rollup", Table(), int(), "avg" | "sum" | "min" | "max" | "count":
            return _moving_rollup(*arguments)
        case "top", Table(), int(), "max" | "mean" | "min" | "sum" | "last", "asc" | "desc":
            return _top(*arguments)
        case "count_not_null", Table() as table:
            return _count_not_null(table)
    raise Invalid(f"no function {name}() with these arguments")


def evaluate(node, tables, times):
    match node:
        case ast.Constant(value):
            return value
        case ast.Name(name) if name in tables:
            return tables[name]
        case ast.UnaryOp(ast.USub(), ast.Constant(value)):
            return -value
        case ast.BinOp(left, sign, right) if type(sign) in BINARY:
            return _join(BINARY[type(sign)], evaluate(left, tables, times), evaluate(right, tables, times))
        case ast.Call(ast.Name(name), arguments, []):
            return _call(name, [evaluate(argument, tables, times) for argument in arguments], times)
    raise Invalid(f"cannot evaluate {ast.unparse(node)}")


def functions(tree):
    return {node.func.id for node in ast.walk(tree) if isinstance(node, ast.Call) and isinstance(node.func, ast.Name)}
