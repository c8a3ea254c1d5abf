"""PromQL, with the variables of a dashboard or a jobspec still in it."""

import json
import re
from functools import cache

import promql_parser as ast

from allocgauge.lint.languages import TOO_COMPLEX, too_complex
from allocgauge.model.lint.shape import VARIABLE, Aggregate, Binary, Call, Filter, Node, Number, Series, Unparsed, Word
from allocgauge.model.settings.selector import MATCH_OPS

_QUOTED = r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|`[^`]*`"""
_QUOTED_OR_COMMENT = re.compile(rf"({_QUOTED})|#.*")
_V = f"(?:{VARIABLE.pattern})"
_LOG_PIPELINE = re.compile(r"\}\s*(\||![=~]\s*\"\")")
_SELECTING = frozenset({"topk", "bottomk", "limitk", "limit_ratio"})
# What stands in for a variable outside quotes, by its place. The first that fits is taken.
_DURATION = rf"(?<=[\[:]){_V}[smhd]?(?=\s*[\]:])|(?<=offset ){_V}|(?<=offset -){_V}"
_STAND_INS = {
    "5m": _DURATION,
    "variable": rf"(?<=\w){_V}|{_V}(?=\w|\s*(?:[{{\[]|=~|!~|!?=\s*[\"']))",
    "sum": rf"{_V}(?=\s*(?:\(|by\b|without\b))",
    "1": _V,
}
_TOKEN = re.compile("|".join([f"({_QUOTED})", *(f"({place})" for place in _STAND_INS.values())]))
_LABEL_LIST = re.compile(rf"{_QUOTED}|(\b(?:by|without|on|ignoring)\s*\([^)]*\))")


@cache
def parse(text: str) -> Node:
    text = _QUOTED_OR_COMMENT.sub(lambda found: found[1] or "", text)
    unquoted = re.sub(_QUOTED, '""', text)
    if _LOG_PIPELINE.search(unquoted):
        return Word(text)
    if too_complex(unquoted):
        return TOO_COMPLEX
    try:
        return _shape(ast.parse(_fill_variables(text)))
    except ValueError as error:
        # A variable may hold any piece of a query, so the fault may be the stand-in's. Brackets must pair even so.
        guessed = VARIABLE.search(re.sub(_DURATION, "", unquoted))
        paired = all(unquoted.count(left) == unquoted.count(right) for left, right in ("()", "[]", "{}"))
        return Word(text) if guessed and paired else Unparsed(str(error))


def _fill_variables(text: str) -> str:
    text = _LABEL_LIST.sub(lambda found: VARIABLE.sub("variable", found[0]) if found[1] else found[0], text)
    return _TOKEN.sub(lambda found: [found[0], *_STAND_INS][(found.lastindex or 1) - 1], text)


def _shape(node: ast.Expr) -> Node:
    match node:
        case ast.ParenExpr() | ast.SubqueryExpr():
            return _shape(node.expr)
        case ast.UnaryExpr():
            return Binary("*", Number(-1), _shape(node.expr))
        case ast.MatrixSelector():
            return _shape(node.vector_selector)
        case ast.VectorSelector():
            return _series(node)
        case ast.NumberLiteral():
            return Number(node.val)
        case ast.Call():
            return Call(node.func.name, tuple(map(_shape, node.args)))
        case ast.BinaryExpr():
            copied = node.modifier.group_labels if node.modifier else None
            return Binary(str(node.op), _shape(node.lhs), _shape(node.rhs), tuple(copied or ()))
        case ast.AggregateExpr():
            return _aggregate(node)
    return Word(node.val if isinstance(node, ast.StringLiteral) else str(node))


def _aggregate(node: ast.AggregateExpr) -> Node:
    op, of = str(node.op), _shape(node.expr)
    if op in _SELECTING:
        return Call(op, (of,))
    if node.modifier is None:
        return Aggregate(op, of)
    return Aggregate(op, of, tuple(node.modifier.labels), without=node.modifier.type == ast.AggModifierType.Without)


def _series(node: ast.VectorSelector) -> Series:
    name, filters = node.name or "", []
    for matcher in node.matchers.matchers:
        label, op, value = matcher.name, MATCH_OPS[str(matcher.op)], matcher.value
        if label == "__name__":
            name = name or value
        else:
            filters.append(Filter(label, op, value, f"{label}{op}{json.dumps(value, ensure_ascii=False)}"))
    return Series(name, tuple(filters))
