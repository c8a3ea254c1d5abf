"""Datadog's text: tags, filters and formulas."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from allocgauge.expr.numbers import number

# After a monitor's window: its figure, its comparison and its threshold.
MONITOR_QUERY = re.compile(r"\s*\w+\((?:\w+\(\w+\)\s*,\s*)?\w+\)\s*:(.+?)([<>]=?|[=!]=)\s*([^<>=\s]+)\s*", re.DOTALL)
_PRECEDENCE = {"+": 1, "-": 1, "*": 2, "/": 2}


class Clause(NamedTuple):
    """A series has one of these tags, or with `negated` none of them."""

    tags: Sequence[str]
    negated: bool = False


def scope(clauses: Sequence[Clause], exclusions: Sequence[Sequence[Clause]] = ()) -> str:
    """Datadog refuses a mix of its two filter styles, and only the functional one has OR and brackets."""
    if not exclusions and all(negated or len(tags) == 1 for tags, negated in clauses):
        return ",".join(f"{'!' * negated}{one}" for tags, negated in clauses for one in tags) or "*"
    return " AND ".join([*_conditions(clauses), *(f"NOT ({' AND '.join(_conditions(one))})" for one in exclusions)])


def _conditions(clauses: Sequence[Clause]) -> Iterator[str]:
    for tags, negated in clauses:
        if negated:
            yield from (f"NOT {one}" for one in tags)
        else:
            yield tags[0] if len(tags) == 1 else f"({' OR '.join(tags)})"


class Term(NamedTuple):
    op: str  # an operator, a function, "query" or "number"
    arguments: tuple["Term", ...] = ()
    text: str = ""

    def print(self, name: Callable[[str], str], within: int = 0) -> str:
        """`name` gives the text that stands for a metric query."""
        if not self.arguments:
            return name(self.text) if self.op == "query" else self.text
        if self.op not in _PRECEDENCE:
            return f"{self.op}({', '.join(argument.print(name) for argument in self.arguments)})"
        precedence = _PRECEDENCE[self.op]
        left, right = self.arguments
        text = f"{left.print(name, precedence)} {self.op} {right.print(name, precedence + 1)}"
        return text if precedence >= within else f"({text})"


def term(op: str, *arguments: Term | float) -> Term:
    return Term(op, tuple(one if isinstance(one, Term) else constant(one) for one in arguments))


def constant(value: float) -> Term:
    return Term("number", text=number(value))
