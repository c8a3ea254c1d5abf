"""Prints a tree of `kit.lint.shape` nodes as the text of a query."""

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
            return (
                f"{op}{grouping}({', '.join(printed(argument, language) for argument in (parameter, of) if argument)})"
            )
        case FunctionCall("", (FunctionCall("", (only,), ""),), suffix):
            return printed(FunctionCall("", (only,), suffix), language)
        case FunctionCall(name, args, suffix):
            inside = ", ".join(printed(_unbracketed(argument), language) for argument in args)
            return inside if name in ("several", "switch") else f"{name}({inside}){suffix}"
        case Binary(op, left, right, _, modifiers):
            precedence = _PRECEDENCE.get(op, _COMPARISON)
            sides = _operand(left, precedence + (op == "^"), language), _operand(right, precedence + 1, language)
            return f" {f'{op} {modifiers}'.strip()} ".join(sides)
    raise ValueError(f"{node} has no text")


def whole(node: Node, language: Language) -> str:
    """The text of a whole query, which needs no brackets around it."""
    return printed(_unbracketed(node), language)


def _unbracketed(node: Node) -> Node:
    return node.args[0] if isinstance(node, FunctionCall) and not (node.name or node.suffix) else node


def _operand(node: Node, precedence: int, language: Language) -> str:
    """The node's text, in brackets if it binds less tightly than `precedence`."""
    loose = isinstance(node, Binary) and _PRECEDENCE.get(node.op, _COMPARISON) < precedence
    negative_base = isinstance(node, NumberLiteral) and node.value < 0 and precedence > _PRECEDENCE["^"]
    return f"({printed(node, language)})" if loose or negative_base else printed(node, language)


def _is_plain(name: str, pattern: str) -> bool:
    return re.fullmatch(pattern, VARIABLE.sub("x", name), re.ASCII) is not None


def _label(name: str) -> str:
    return name if _is_plain(name, r"(?!\d)\w+") else json.dumps(name, ensure_ascii=False)


def _selector(series: MetricSelector) -> str:
    name, matchers = series.name, [matcher.text for matcher in series.filters]
    if name and not _is_plain(name, r"(?!\d)[\w:]+"):
        name, matchers = "", [json.dumps(name, ensure_ascii=False), *matchers]
    return name + (f"{{{', '.join(matchers)}}}" if matchers else "") + series.suffix


def _scope(series: MetricSelector) -> str:
    """The tag filters between a Datadog query's braces. Datadog does not allow commas beside AND, OR, NOT or IN."""
    terms = [term.text for term in series.filters]
    return (" AND " if any(" " in VARIABLE.sub("", term) for term in terms) else ",").join(terms) or "*"
