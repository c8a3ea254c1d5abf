"""Datadog's metric queries and formulas."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache

from lark import Lark, Token, Tree, UnexpectedInput

from allocgauge.kit.hidden import Hidden
from allocgauge.kit.lint.shape import (
    ANY_MATCHERS,
    Aggregation,
    Binary,
    Filter,
    FunctionCall,
    MetricSelector,
    Node,
    NumberLiteral,
    Unparsed,
    Word,
)
from allocgauge.lint import templates
from allocgauge.lint.languages import NEEDS_VARIABLES, TOO_COMPLEX, too_complex

_GRAMMAR = r"""
    ?start: sum | sum ("," sum)+ -> several
    ?sum: product | sum ADD product -> binary
    ?product: atom | product MULTIPLY atom -> binary
    ?atom: NUMBER -> number
         | ADD atom -> signed
         | "(" sum ")"
         | NAME "(" (argument ("," argument)*)? ")" -> call
         | METRIC (BY | MODIFIER)* -> metric
         | NAME -> name
    ?argument: sum | (STRING | BRACES | NAME EQUALS (STRING | NUMBER | NAME)) -> word

    METRIC.2: /([\w$.]++:)?[A-Za-z$][\w.$]*+\s*+\{[^{}]*+\}/
    BY.3: /by\s*\{[^{}]*\}/
    MODIFIER: /\.\w+\([^()]*\)/
    BRACES: /\{[^{}]*\}/
    NAME: /[A-Za-z_][\w.]*|\$[\w.]+/
    NUMBER: /(\d+\.?\d*|\.\d+)(e[-+]?\d+)?/i
    STRING: /'[^']*'|"[^"]*"/
    EQUALS: "="
    ADD: "+" | "-"
    MULTIPLY: "*" | "/"
    %ignore /\s+/
"""
_SWITCH_FACTOR = 10_000  # a value that is multiplied by this much, and then clamped to 0..1, is a switch
_COUNTS_SAMPLES = re.compile(r"\.rollup\(\s*count\b")
# What a template will fill in. A dashboard's `$variables` are not here, since the grammar takes them.
_TEMPLATE = re.compile(r"\$\{[^{}]*\}|\{\{[^{}]*\}\}|\[\[[^\[\]]*\]\]")
_LIST = re.compile(r"(?<![^\s(),])([^\s(),]++)\s++(NOT\s++)?IN\s*+\(([^()]*)\)", re.IGNORECASE)
_TERM = re.compile(rf"(NOT\s++|!)?(?:{_LIST.pattern}|([^\s(),]+))", re.IGNORECASE)
_KEYWORD = re.compile(r"(?<![^\s()])(AND|OR|NOT)(?![^\s(])", re.IGNORECASE)
_MONITOR = re.compile(r"\s*+(\$?\w++\((?:\$?\w++\(\$?\w++\)\s*+,\s*+)?[$\w]++\)\s*+:)(.+)", re.DOTALL)
_CONDITION = re.compile(r"([<>]=?|[=!]=|\$\w++)\s*+([^<>=\s(){}]++)\s*+\Z")
QUERY = re.compile(r"\b(?:avg|sum|min|max):[\w.]++\s*+\{")


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, parser="lalr")


def parse(text: str, named: Mapping[str, Node] | None = None) -> Node:
    """Parses a query, or a formula over the `named` queries."""
    values = Hidden("value")
    return _parse(_without_values(text, values), values, named or {})


def parse_monitor(text: str) -> tuple[str, Node]:
    """Splits a monitor's query into its window, such as `avg(last_5m):`, and the comparison that follows."""
    values = Hidden("value")
    parts = _MONITOR.fullmatch(_without_values(text, values))
    if not parts or not (condition := _CONDITION.search(parts[2], max(len(parts[2]) - 200, 0))):
        return "", NEEDS_VARIABLES if values.pieces else Unparsed("expected 'avg(last_5m):QUERY > NUMBER'")
    query, limit = (_parse(side, values, {}) for side in (parts[2][: condition.start()], condition[2]))
    return _restored(parts[1], values), Binary(_restored(condition[1], values), query, limit)


def _without_values(text: str, values: Hidden) -> str:
    """Replaces each value that a template will fill in by a placeholder that parses as a dashboard's variable."""
    return _TEMPLATE.sub(lambda match: f"${values.hide(match[0])}", next(templates.branches(text)))


def _restored(text: str, values: Hidden) -> str:
    return values.restore(re.sub(rf"\$(?={values.pattern})", "", text))


def _parse(text: str, values: Hidden, named: Mapping[str, Node]) -> Node:
    if too_complex(text):
        return TOO_COMPLEX
    try:
        return _shape(_parser().parse(text), values, named)
    except UnexpectedInput as error:
        if values.pieces:
            return NEEDS_VARIABLES
        token = getattr(error, "token", None)
        return Unparsed("it ends too soon" if token == "" else f"unexpected text at column {error.column}")


def _shape(tree: Tree[Token], values: Hidden, named: Mapping[str, Node]) -> Node:
    nodes = [_shape(child, values, named) for child in tree.children if isinstance(child, Tree)]
    tokens = [str(child) for child in tree.children if isinstance(child, Token)]
    match tree.data:
        case "number":
            return NumberLiteral(float(tokens[0]))
        case "signed" if isinstance(nodes[0], NumberLiteral):
            return NumberLiteral(float(f"{tokens[0]}1") * nodes[0].value)
        case "signed":
            return Binary("*", NumberLiteral(float(f"{tokens[0]}1")), nodes[0])
        case "binary":
            return Binary(tokens[0], nodes[0], nodes[1])
        case "call":
            return _call(tokens[0], tuple(nodes))
        case "several":
            return FunctionCall("several", tuple(nodes))
        case "metric":
            return _metric(*tokens, restored=lambda text: _restored(text, values))
        case "name" if tokens[0] in named:
            return named[tokens[0]]
        case "name" if re.fullmatch(r"query\d+", tokens[0]) or (named and not tokens[0].startswith("$")):
            return Unparsed(f"no query is named '{tokens[0]}'")
    return Word(_restored("".join(tokens), values))


def _call(name: str, args: tuple[Node, ...]) -> FunctionCall:
    """The call, wrapped in a call of `switch` if it only gives 0 or 1.

    Datadog has no `and`. In its place, a value is magnified and clamped to 0 or 1, and multiplies the figure.
    """
    match name, args:
        case "clamp_max", (
            FunctionCall("clamp_min", (Binary("+", step, NumberLiteral()) | step, NumberLiteral(0))),
            NumberLiteral(1),
        ):
            if isinstance(step, Binary) and isinstance(step.left, NumberLiteral) and step.left.value >= _SWITCH_FACTOR:
                return FunctionCall("switch", (FunctionCall(name, args),))
        case (("is_greater" | "is_less" | "is_between"), _):
            return FunctionCall("switch", (FunctionCall(name, args),))
    return FunctionCall(name, args)


def _metric(head: str, *suffixes: str, restored: Callable[[str], str]) -> Node:
    metric, _, scope = head[:-1].partition("{")
    op, _, name = metric.strip().rpartition(":")
    bare = _LIST.sub(" AND ", scope)
    if _KEYWORD.search(bare) and re.search("[,!]", bare):
        return Unparsed("a filter mixes ',' or '!' with AND, OR, NOT or IN")
    by = [tag for suffix in suffixes if suffix.startswith("by") for tag in re.findall(r"[^\s{},]+", suffix[2:])]
    filters = (replace(term, value=restored(term.value), text=restored(term.text)) for term in _filters(scope))
    series = MetricSelector(
        restored(name), tuple(filters), restored("".join(suffix for suffix in suffixes if suffix[0] == "."))
    )
    aggregate = Aggregation(restored(op) or "avg", series, tuple(map(restored, by)))
    # A count of samples passes on none of the metric's values, and so not its unit either.
    return FunctionCall("switch", (aggregate,)) if _COUNTS_SAMPLES.search(series.suffix) else aggregate


def _filters(scope: str) -> tuple[Filter, ...]:
    terms = [term for term in _TERM.finditer(scope) if term[0] != "*" and not _KEYWORD.fullmatch(term[0])]
    filters = tuple(map(_filter, terms))
    if re.search(r"[\s)]OR[\s(]|\bNOT\s*+\(", scope, re.IGNORECASE):
        # The terms are not all required, so only the whole can be carried into another query.
        labels = {parsed.label for parsed in filters}
        return (Filter(labels.pop() if len(labels) == 1 else "", "=~", scope, f"({scope})"),)
    return filters


def _filter(term: re.Match[str]) -> Filter:
    negated, listed, not_in, values, tag = term.groups()
    if listed:
        return Filter(listed, "!~" if negated or not_in else "=~", values, term[0])
    label, colon, value = tag.partition(":")
    if not colon:
        label, value = tag.lstrip("$"), tag
        if re.fullmatch(r"hidden_[a-z]+_\d+_", label):
            return Filter("", ANY_MATCHERS, tag, tag)
    op = ("!~" if negated else "=~") if "*" in value else ("!=" if negated else "=")
    return Filter(label, op, value, term[0])
