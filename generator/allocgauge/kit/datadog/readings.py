"""A source declares a `Reading` of each fact that it has, and `build_variants` puts those into the signals' formulas.

Given the signal `Ratio(USED, LIMIT)`, for example, `{USED: summed(used_metric), LIMIT: summed(limit_metric)}` yields
the sum of one metric as a percentage of the sum of the other.
"""

import re
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce

from allocgauge.expr import (
    Arithmetic,
    Computed,
    Convert,
    Dims,
    Expr,
    ExpressionError,
    Fact,
    Keep,
    Picked,
    Restrict,
    Scope,
    Unit,
    operands,
    walk,
)
from allocgauge.kit.datadog.cases import Case, Split, build_cases, single_case
from allocgauge.model.signals import Approximate, Exact, Signal, Variant

# A fact, or a stacked fact with the value that a formula picks from it, such as (USED, "memory").
FactKey = Fact | tuple[Fact, str]


@dataclass(frozen=True)
class Reading:
    """How a source gets one fact.

    Datadog computes only after it has aggregated, so `build` returns the fact already rolled up to the case's scope.
    If the fact is right only under a condition, `build` returns `value.only(condition)`, which withholds the signal.
    """

    build: Callable[[Case], Expr]
    dims: Dims
    bound: str = ""  # how far off the fact can be, if it is approximate
    gaps: str = ""  # where it differs from the figure in Prometheus
    # A signal takes these two from the last fact in its formula, which in a ratio is the divisor.
    cases: Split = single_case
    exact_given: Sequence[Unit] = ()  # `bound` does not apply to a case with an amount from the config in each of these


def by_scope(build: Callable[[Scope], Expr], dims: Dims, bound: str = "") -> Reading:
    """A reading that has the same formula in every case."""
    return Reading(lambda case: build(case.scope), dims, bound)


def summed(gauge: Expr, bound: str = "") -> Reading:
    """The reading of a fact that is the plain sum of a gauge."""
    return by_scope(lambda scope: scope.roll_up(gauge), gauge.dims, bound)


def build_variants(
    signals: Iterable[Signal], readings: Mapping[FactKey, Reading], ignored: Container[Fact] = ()
) -> dict[str, Variant]:
    """By signal id, the Datadog formula of each signal that is made of facts, if all of them have a reading.

    The `ignored` facts need no reading. They may occur only as filters, as in `amount.unless(fact)`, which are dropped.
    """
    variants = {}
    for signal in signals:
        keys = [key for key in _fact_keys(signal) if key not in ignored]
        if keys and all(key in readings for key in keys):
            variants[signal.id] = _variant(signal, {key: readings[key] for key in keys}, readings[keys[-1]])
    return variants


def _fact_keys(signal: Signal) -> list[FactKey]:
    """The facts that the signal's formula reads, in order, so that a ratio's divisor is last."""
    keys: list[FactKey] = []
    for node in walk([signal.formula.build(Scope())], lambda node: () if isinstance(node, Picked) else operands(node)):
        if isinstance(node, Picked):
            keys += [(fact, node.value) for fact in walk([node]) if isinstance(fact, Fact)]
        elif isinstance(node, Fact):
            keys.append(node)
    return keys


def _variant(signal: Signal, readings: Mapping[FactKey, Reading], last: Reading) -> Variant:
    """The signal is approximate if any of its readings is, and has only the dimensions that all of them have."""

    def build(case: Case) -> Expr:
        scope, case = case.scope, replace(case, in_ratio=signal.unit == Unit.PERCENT)
        reader = _ReadingScope(scope.by, scope.where, scope.without, readings=readings, case=case)
        value = signal.formula.build(reader)
        return value.only(reduce(Expr.only, reader.conditions)) if reader.conditions else value

    dims = frozenset.intersection(*(reading.dims for reading in readings.values()))
    formula = Computed(dims, lambda scope: build_cases(last.cases(scope), build, last.exact_given))
    bound = _distinct_sentences(reading.bound for reading in readings.values())
    gaps = _distinct_sentences(reading.gaps for reading in readings.values())
    return Approximate(formula, f"{bound} {gaps}".strip()) if bound else Exact(formula, gaps=gaps)


def _distinct_sentences(texts: Iterable[str]) -> str:
    return " ".join(dict.fromkeys(re.split(r"(?<=\.) ", " ".join(filter(None, texts)))))


@dataclass(frozen=True, kw_only=True)
class _ReadingScope(Scope):
    """A scope that rolls a fact up by building its reading.

    The readings' conditions are collected in `conditions`, to be applied once to the whole formula.
    """

    readings: Mapping[FactKey, Reading]
    case: Case
    conditions: list[Expr] = field(default_factory=list)

    def roll_up(self, part: Expr, reducer: object = "sum") -> Expr:
        match part:
            case Restrict(left=left) | Keep(left=left):  # Datadog cannot pick series before it aggregates
                return self.roll_up(left)
            case Picked(Arithmetic(op, left, right)):
                return Arithmetic(op, *(self.roll_up(replace(part, of=side)) for side in (left, right)))
            case Picked(Fact() as fact, _, value):
                return self._take_conditions(self.readings[fact, value].build(self.case))
            case Fact():
                return self._take_conditions(self.readings[part].build(self.case))
            case Convert(of, unit):
                return self.roll_up(of).to(unit)
        raise ExpressionError(f"a {type(part).__name__} of facts cannot be read on Datadog")

    def _take_conditions(self, tree: Expr) -> Expr:
        """Moves the conditions around a tree to `conditions`, and returns the bare value."""
        if not isinstance(tree, Restrict):
            return tree
        self.conditions.append(tree.right)
        return self._take_conditions(tree.left)
