"""`shape` back to the text of a query."""

import json
import re

from allocgauge.kit.lint.checks import Language
from allocgauge.kit.lint.shape import (
    VARIABLE,
    Aggregation,
    Binary,
    FunctionCall,
    MetricSelector,
    Node,
    NumberLiteral,
    Word,
)

_PRECEDENCE = {"or": 1, "and": 2, "unless": 2, "+": 4, "-": 4, "*": 5, "/": 5, "%": 5, "atan2": 5, "^": 6}
_COMPARISON = 3


def printed(node: Node, language: Language) -> str:
    match node:
        case NumberLiteral(value):
            return repr(float(value)).removesuffix(".0")
        case Word(text):
            return text
        case MetricSelector():
            return _selector(node)
        case Aggregation(op, MetricSelector() as series, labels) if language == "datadog":
            by = f" by {{{','.join(labels)}}}" if labels else ""
            return f"{op}:{series.name}{{{_scope(series)}}}{by}{series.suffix}"
        case Aggregation(op, of, labels, without, parameter):
            listed = ", ".join(map(_label, labels))
            grouping = f" without ({listed}) " if without else f" by ({listed}) " if labels else ""
            return f"{op}{grouping}({', '.join(printed(each, language) for each in (parameter, of) if each)})"
        case FunctionCall("", (FunctionCall("", (only,), ""),), suffix):
            return printed(FunctionCall("", (only,), suffix), language)
        case FunctionCall(name, args, suffix):
            inside = ", ".join(printed(_bare(each), language) for each in args)
            return inside if name in ("several", "switch") else f"{name}({inside}){suffix}"
        case Binary(op, left, right, _, modifiers):
            own = _PRECEDENCE.get(op, _COMPARISON)
            sides = _within(left, own + (op == "^"), language), _within(right, own + 1, language)
            return f" {f'{op} {modifiers}'.strip()} ".join(sides)
    raise ValueError(f"{node} has no text")


def whole(node: Node, language: Language) -> str:
    return printed(_bare(node), language)


def _bare(node: Node) -> Node:
    return node.args[0] if isinstance(node, FunctionCall) and not (node.name or node.suffix) else node


def _within(node: Node, precedence: int, language: Language) -> str:
    loose = isinstance(node, Binary) and _PRECEDENCE.get(node.op, _COMPARISON) < precedence
    negative_base = isinstance(node, NumberLiteral) and node.value < 0 and precedence > _PRECEDENCE["^"]
    return f"({printed(node, language)})" if loose or negative_base else printed(node, language)


def _is_plain(name: str, pattern: str) -> bool:
    return re.fullmatch(pattern, VARIABLE.sub("x", name), re.ASCII) is not None


def _label(name: str) -> str:
    return name if _is_plain(name, r"(?!\d)\w+") else json.dumps(name, ensure_ascii=False)


def _selector(series: MetricSelector) -> str:
    name, matchers = series.name, [each.text for each in series.filters]
    if name and not _is_plain(name, r"(?!\d)[\w:]+"):
        name, matchers = "", [json.dumps(name, ensure_ascii=False), *matchers]
    return name + (f"{{{', '.join(matchers)}}}" if matchers else "") + series.suffix


def _scope(series: MetricSelector) -> str:
    """Datadog does not mix commas with its words."""
    terms = [each.text for each in series.filters]
    return (" AND " if any(" " in VARIABLE.sub("", each) for each in terms) else ",").join(terms) or "*"
