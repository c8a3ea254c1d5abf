"""PromQL, with the variables of a dashboard or a template still in it."""

import re
from collections.abc import Iterable
from datetime import timedelta
from functools import cache

import promql_parser as ast

from allocgauge.kit.hidden import Hidden
from allocgauge.kit.lint.shape import (
    ANY_MATCHERS,
    VARIABLE,
    Aggregation,
    Binary,
    Filter,
    FunctionCall,
    MetricSelector,
    Node,
    NumberLiteral,
    Unknown,
    Unparsed,
    Word,
)
from allocgauge.kit.promql_strings import MATCH_OPS, check_regex, value_of, without_strings
from allocgauge.lint import templates
from allocgauge.lint.languages import MAX_LENGTH, NEEDS_VARIABLES, TOO_COMPLEX, too_complex

NOT_PROMQL = Unknown("it is not PromQL")
_LOG_PIPELINE = re.compile(r'\}\s*+(\||![=~]\s*+")')
_SELECTING = frozenset({"topk", "bottomk", "limitk", "limit_ratio"})
_VARIABLE = r"hidden_variable_\d+_"
_LABEL_LIST = r"\b(?:by|without|on|ignoring|group_left|group_right)\s*+\([^()]*+\)"
_WHOLE_MATCHERS = re.compile(rf'(?<=[{{,"])\s*+({_VARIABLE})(?=\s*+[,}}])')
_AS_AN_AGGREGATION = re.compile(rf"\b({_VARIABLE})(\s*+(?:{_LABEL_LIST})?\s*+\()")
_AS_A_NUMBER = re.compile(rf"{_LABEL_LIST}|\{{[^{{}}]*+\}}|\b({_VARIABLE})\b(?!\s*+[{{\[])")
# promql-parser knows neither arithmetic in a duration nor an offset of 0. Prometheus 3 takes both.
_ODD_RANGE = re.compile(rf"\[(?=[^\[\]]*?(?:{_VARIABLE}|[-+*/%^(]))([^\[\]]*+)\](\s*+(?:anchored|smoothed)\b)?")
_ODD_OFFSET = re.compile(rf"\boffset\s++(-?(?:{_VARIABLE}[a-z]*|0+[a-z]*\b|\([^()]*\)))", re.IGNORECASE)
_FIRST_STAND_IN = 987_654_000  # a number, and a count of seconds, that nobody writes

# Prometheus 2 has it, and Prometheus 3 renamed it.
_SMOOTHING = [ast.ValueType.Matrix, ast.ValueType.Scalar, ast.ValueType.Scalar]
ast.register_extra_functions([ast.Function("holt_winters", _SMOOTHING, ast.ValueType.Vector)])


@cache
def parse(text: str) -> Node:
    return TOO_COMPLEX if len(text) > MAX_LENGTH else _QueryParser().read(next(templates.branches(text)))


class _QueryParser:
    """Hands promql-parser a stand-in for whatever it would refuse or change, and restores the originals in the tree."""

    def __init__(self) -> None:
        self.variables, self.strings = Hidden("variable"), Hidden("string")
        self.numbers: list[str] = []

    def read(self, text: str) -> Node:
        try:
            text = without_strings(VARIABLE.sub(lambda match: self.variables.hide(match[0]), text), self.strings)
        except ValueError as error:
            return Unparsed(self.restored(str(error)))
        if _LOG_PIPELINE.search(text):
            return NOT_PROMQL
        if too_complex(text):
            return TOO_COMPLEX
        text = _ODD_RANGE.sub(lambda match: f"[{self.number(match[0])}s{':' * (':' in match[1])}]", text)
        text = _ODD_OFFSET.sub(lambda match: f"offset {self.number(match[1])}s", text)
        # A variable may hold any piece of a query, so an error may be due to its stand-in, unless a bracket is open.
        paired = all(text.count(left) == text.count(right) for left, right in ("()", "[]", "{}"))
        may_be_valid = paired and re.search(_VARIABLE, text)
        try:
            parsed = ast.parse(self.with_stand_ins(text))
        except ValueError as error:
            return NEEDS_VARIABLES if may_be_valid else Unparsed(self.restored(str(error)))
        try:
            return self.shape(parsed)
        except ValueError as error:
            return Unparsed(str(error))

    def with_stand_ins(self, text: str) -> str:
        text = re.sub(r"\b\d++(_\d++)++\b", lambda number: number[0].replace("_", ""), text)
        text = re.sub(r"\{[^{}]*+\}", lambda braces: _WHOLE_MATCHERS.sub(r',\1=""', braces[0]), text)
        text = re.sub(r"([{,])\s*+,(?=hidden_variable)", r"\1", text)
        text = _AS_AN_AGGREGATION.sub(lambda match: f"quantile{match[2]}{self.number(f'{match[1]}(')},", text)
        return _AS_A_NUMBER.sub(lambda match: self.number(match[1]) if match[1] else match[0], text)

    def number(self, original: str) -> str:
        """A number to stand in for a piece of text. `original` turns it back."""
        self.numbers.append(original)
        return str(_FIRST_STAND_IN + len(self.numbers) - 1)

    def original(self, number: float) -> str | None:
        index = number - _FIRST_STAND_IN
        return self.restored(self.numbers[int(index)]) if 0 <= index < len(self.numbers) else None

    def restored(self, text: str) -> str:
        return self.variables.restore(self.strings.restore(text))

    def value(self, hidden: str) -> str:
        return self.variables.restore(value_of(self.strings.restore(hidden)))

    def listed(self, labels: Iterable[str]) -> str:
        return f"({', '.join(map(self.restored, labels))})"

    def shape(self, node: ast.Expr) -> Node:
        match node:
            case ast.ParenExpr():
                return self.shape(node.expr)
            case ast.SubqueryExpr():
                step = ast.display_duration(node.step) if node.step else ""
                return FunctionCall(
                    "", (self.shape(node.expr),), self.range(node.range, f":{step}") + self.moment(node)
                )
            case ast.UnaryExpr():
                return Binary("*", NumberLiteral(-1), self.shape(node.expr))
            case ast.MatrixSelector():
                return self.series(node.vector_selector, self.range(node.range))
            case ast.VectorSelector():
                return self.series(node)
            case ast.NumberLiteral():
                return Word(variable) if (variable := self.original(node.val)) else NumberLiteral(node.val)
            case ast.Call():
                return FunctionCall(node.func.name, tuple(map(self.shape, node.args)))
            case ast.BinaryExpr():
                return self.binary(node)
            case ast.AggregateExpr():
                return self.aggregate(node)
        return Word(self.restored(node.val) if isinstance(node, ast.StringLiteral) else str(node))

    def range(self, length: timedelta | None, step: str = "") -> str:
        length = length or timedelta()
        return self.original(length.total_seconds()) or f"[{ast.display_duration(length)}{step}]"

    def moment(self, node: ast.VectorSelector | ast.SubqueryExpr) -> str:
        """The node's `@` and `offset` modifiers, as text."""
        text = ""
        if node.at:
            moment = "end()" if node.at.type == ast.AtModifierType.End else "start()"
            if at := node.at.at:
                moment = self.original(at.timestamp()) or str(at.timestamp())
            text = f" @ {moment}"
        if offset := node.offset:
            written = "-" * (offset.days < 0) + ast.display_duration(abs(offset))
            text += f" offset {self.original(offset.total_seconds()) or written}"
        return text

    def binary(self, node: ast.BinaryExpr) -> Node:
        op, left, right = str(node.op), self.shape(node.lhs), self.shape(node.rhs)
        if (
            op == "^"
            and isinstance(left, NumberLiteral)
            and isinstance(right, NumberLiteral)
            and right.value in range(64)
        ):
            return NumberLiteral(left.value**right.value) if abs(left.value) <= 1024 else Binary(op, left, right)
        if not (modifier := node.modifier):
            return Binary(op, left, right)
        words = ["bool"] * modifier.return_bool
        if matching := modifier.matching:
            word = "on" if matching.type == ast.LabelModifierType.Include else "ignoring"
            words += [word, self.listed(matching.labels)]
        if side := {"ManyToOne": "group_left", "OneToMany": "group_right"}.get(str(modifier.card).rpartition(".")[2]):
            words += [side, self.listed(modifier.group_labels or ())]
        fills = {"fill_left": modifier.fill_values.lhs, "fill_right": modifier.fill_values.rhs}
        words += [f"{word} ({value})" for word, value in fills.items() if value is not None]
        return Binary(op, left, right, tuple(map(self.value, modifier.group_labels or ())), " ".join(words))

    def aggregate(self, node: ast.AggregateExpr) -> Node:
        op, of, parameter = str(node.op), self.shape(node.expr), self.shape(node.param) if node.param else None
        labels = node.modifier.labels if node.modifier else []
        without = node.modifier is not None and node.modifier.type == ast.AggModifierType.Without
        if isinstance(parameter, Word) and parameter.text.endswith("("):  # the aggregation is a variable
            op, parameter = parameter.text[:-1], None
        if parameter and op in _SELECTING:
            grouping = f" {'without' if without else 'by'} {self.listed(labels)}" if node.modifier else ""
            return FunctionCall(op, (parameter, of), grouping)
        return Aggregation(op, of, tuple(map(self.value, labels)), without, parameter)

    def series(self, node: ast.VectorSelector, window: str = "") -> MetricSelector:
        if node.matchers.or_matchers:
            raise ValueError("PromQL has no `or` between matchers")
        name, filters = self.value(node.name or ""), []
        for matcher in node.matchers.matchers:
            label, op, value = self.value(matcher.name), MATCH_OPS[str(matcher.op)], self.value(matcher.value)
            if "~" in op and not VARIABLE.search(value):
                check_regex(value)
            if label == "__name__" and not name and (op == "=" or (op == "=~" and value.isidentifier())):
                name = value
            elif not matcher.value:  # real strings are hidden, so an empty one marks a variable for whole matchers
                filters.append(Filter("", ANY_MATCHERS, label, label))
            else:
                filters.append(Filter(label, op, value, self.restored(f"{matcher.name}{op}{matcher.value}")))
        return MetricSelector(name, tuple(filters), window + self.moment(node))
