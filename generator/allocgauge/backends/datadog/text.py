"""Datadog's syntax: tag filters, metric queries, and the formulas over them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from allocgauge.expr.numbers import number

AS_COUNT, HIGHEST_SAMPLE = ".as_count()", ".rollup(max)"
_PRECEDENCE = {"+": 1, "-": 1, "*": 2, "/": 2}


class Clause(NamedTuple):
    """A series must have one of these tags, or with `negated` none of them."""

    tags: tuple[str, ...]
    negated: bool = False
    is_variable: bool = False  # its tag is a dashboard's template variable, such as `$env`


@dataclass(frozen=True)
class MetricQuery:
    """Such as `sum:cpu{env:prod} by {host}.fill(null)`."""

    space_aggregator: str
    metric: str
    clauses: tuple[Clause, ...]
    exclusions: tuple[tuple[Clause, ...], ...]  # a series is left out if it meets all the clauses of one of these
    by: tuple[str, ...]
    modifiers: tuple[str, ...]

    def __str__(self) -> str:
        grouping = f" by {{{','.join(self.by)}}}" if self.by else ""
        return f"{self.space_aggregator}:{self.metric}{{{self._scope}}}{grouping}{''.join(self.modifiers)}"

    def without_variables(self) -> str:
        """The query as it is while every template variable is at `*`."""
        return str(replace(self, clauses=tuple(clause for clause in self.clauses if not clause.is_variable)))

    @property
    def _scope(self) -> str:
        """Datadog refuses a mix of its two filter styles, and only the functional one has OR and brackets."""
        if not self.exclusions and all(clause.negated or len(clause.tags) == 1 for clause in self.clauses):
            return ",".join(f"{'!' * clause.negated}{tag}" for clause in self.clauses for tag in clause.tags) or "*"
        left_out = (f"NOT ({' AND '.join(_conditions(exclusion))})" for exclusion in self.exclusions)
        return " AND ".join([*_conditions(self.clauses), *left_out])


def _conditions(clauses: Sequence[Clause]) -> Iterator[str]:
    for tags, negated, _ in clauses:
        if negated:
            yield from ["NOT " + " AND NOT ".join(tags)] if tags else ()
        else:
            yield tags[0] if len(tags) == 1 else f"({' OR '.join(tags)})"


class Term(NamedTuple):
    """A formula: an operator or a function with its arguments, or else a metric query or a literal."""

    op: str = ""
    arguments: tuple["Term", ...] = ()
    value: MetricQuery | str = ""

    def print(self, name: Callable[[MetricQuery], str], within: int = 0) -> str:
        """`name` gives the text that stands for each metric query. `within` is the precedence of what encloses it."""
        if not self.arguments:
            return name(self.value) if isinstance(self.value, MetricQuery) else self.value
        if self.op not in _PRECEDENCE:
            return f"{self.op}({', '.join(argument.print(name) for argument in self.arguments)})"
        precedence = _PRECEDENCE[self.op]
        left, right = self.arguments
        text = f"{left.print(name, precedence)} {self.op} {right.print(name, precedence + 1)}"
        return text if precedence >= within else f"({text})"

    def walk(self) -> Iterator["Term"]:
        yield self
        for argument in self.arguments:
            yield from argument.walk()

    @property
    def queries(self) -> list[MetricQuery]:
        return [part.value for part in self.walk() if isinstance(part.value, MetricQuery)]


def term(op: str, *arguments: Term | float | str) -> Term:
    return Term(op, tuple(argument if isinstance(argument, Term) else constant(argument) for argument in arguments))


def constant(value: float | str) -> Term:
    return Term(value=f"'{value}'" if isinstance(value, str) else number(value))
