"""The signals' own formulas on Datadog, from the way in which a source reads each fact."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import TypeVar

from allocgauge.expr import (
    Arithmetic,
    Computed,
    Convert,
    Dims,
    Expr,
    ExpressionError,
    Extreme,
    Fact,
    Keep,
    Number,
    Picked,
    Restrict,
    Scope,
    Unit,
    operands,
    walk,
)
from allocgauge.expr.switches import Holds
from allocgauge.model.signals import Approximate, Exact, Signal, Unavailable, Variant
from allocgauge.packs.yarn import facts
from allocgauge.packs.yarn.signals import SIGNALS, queues, waiting
from allocgauge.packs.yarn.sources.datadog.cases import Case, figure, whole

ANY_APPLICATION = "Phantom demand counts for as long as the cluster has any application."
NO_KIND = Unavailable("Only the queries for Prometheus follow a declared kind.")
ONLY_FROM_REST = dict.fromkeys(
    (one.id for one in (waiting.APPLICATIONS, waiting.CONTAINERS, *waiting.USER_USED.values())),
    Unavailable("Only `allocgauge export` brings it to Datadog.", "Set `yarn.datadog.source: rest`."),
)


def _larger_share_of_am_limit(scope: Scope) -> Expr:
    """Datadog can take the larger of two formulas, but not of two groups."""
    shares = (queues.ratio(resource.of(facts.AM_USED), resource.of(facts.AM_LIMIT)) for resource in facts.RESOURCES)
    return Extreme("max", *(share.build(scope) for share in shares))


_AM_OF_LIMIT = replace(queues.AM_OF_LIMIT, formula=Computed(facts.PARTITION_QUEUE, _larger_share_of_am_limit))

# A fact, with the name of a resource if it is given for each.
Key = Fact | tuple[Fact, str]
_Resource = TypeVar("_Resource", bound=facts.Resource)


@dataclass(frozen=True)
class Reading:
    """Datadog computes only after it has aggregated, so a fact is built for each grouping, with any condition on it."""

    build: Callable[[Case], Expr]
    dims: Dims
    bound: str = ""  # how far off it can be, if it is approximate
    gaps: str = ""  # where it parts from Prometheus
    cases: Callable[[Scope], Iterator[Case]] = whole
    exact_given: Sequence[Unit] = ()


def by_scope(build: Callable[[Scope], Expr], dims: Dims, bound: str = "") -> Reading:
    return Reading(lambda case: build(case.scope), dims, bound)


def summed(gauge: Expr, bound: str = "") -> Reading:
    return by_scope(lambda scope: scope.roll_up(gauge), gauge.dims, bound)


def for_each(readings: Callable[[_Resource], Mapping[Fact, Reading]], *resources: _Resource) -> dict[Key, Reading]:
    return {(fact, one.name): reading for one in resources for fact, reading in readings(one).items()}


def am_used(used: Expr, schedules_vcores: Expr) -> Expr:
    """The default calculator reports a limit in vcores, and ignores it. The larger ratio needs 0 then, not a gap."""
    return used * Holds(schedules_vcores) if used.unit == Unit.VCORES else used


def am_limit(limit: Expr) -> Expr:
    return Extreme("max", limit, Number(1)) if limit.unit == Unit.VCORES else limit


@dataclass(frozen=True, kw_only=True)
class _Reader(Scope):
    """A scope that rolls a fact up by reading it. The conditions are set aside, to be applied to the whole formula."""

    readings: Mapping[Key, Reading]
    case: Case
    conditions: list[Expr] = field(default_factory=list)

    def roll_up(self, part: Expr, reducer: object = "sum") -> Expr:
        match part:
            case Restrict(left=left) | Keep(left=left):  # Datadog cannot pick series before it aggregates
                return self.roll_up(left)
            case Picked(Arithmetic(op, left, right)):
                return Arithmetic(op, *(self.roll_up(replace(part, of=side)) for side in (left, right)))
            case Picked(Fact() as fact, _, resource):
                return self.without_conditions(self.readings[fact, resource].build(self.case))
            case Fact():
                return self.without_conditions(self.readings[part].build(self.case))
            case Convert(of, unit):
                return self.roll_up(of).to(unit)
        raise ExpressionError(f"a {type(part).__name__} of facts cannot be read on Datadog")

    def without_conditions(self, read: Expr) -> Expr:
        if not isinstance(read, Restrict):
            return read
        self.conditions.append(read.right)
        return self.without_conditions(read.left)


def _keys(signal: Signal) -> list[Key]:
    """The facts that its formula reads, the divisor last."""
    keys: list[Key] = []
    for node in walk([signal.formula.build(Scope())], lambda node: () if isinstance(node, Picked) else operands(node)):
        if isinstance(node, Picked):
            keys += [(one, node.value) for one in walk([node]) if isinstance(one, Fact)]
        elif isinstance(node, Fact) and node is not facts.GUARANTEES_IN_DOUBT:  # no reading leaves one
            keys.append(node)
    return keys


def _sentences(texts: Iterable[str]) -> str:
    """Each one once."""
    return " ".join(dict.fromkeys(re.split(r"(?<=\.) ", " ".join(filter(None, texts)))))


def _variant(signal: Signal, readings: Mapping[Key, Reading]) -> Variant:
    used = [readings[key] for key in _keys(signal)]

    def build(case: Case) -> Expr:
        scope, case = case.scope, replace(case, in_ratio=signal.unit == Unit.PERCENT)
        reader = _Reader(scope.by, scope.where, scope.without, readings=readings, case=case)
        value = signal.formula.build(reader)
        return value.only(reduce(Expr.only, reader.conditions)) if reader.conditions else value

    dims = frozenset.intersection(*(one.dims for one in used))
    formula = Computed(dims, lambda scope: figure(used[-1].cases(scope), build, used[-1].exact_given))
    bound, gaps = _sentences(one.bound for one in used), _sentences(one.gaps for one in used)
    return Approximate(formula, f"{bound} {gaps}".strip()) if bound else Exact(formula, gaps=gaps)


def variants(readings: Mapping[Key, Reading]) -> dict[str, Variant]:
    """For each signal of which the source has all the facts."""
    signals = (_AM_OF_LIMIT if one is queues.AM_OF_LIMIT else one for one in SIGNALS)
    return {one.id: _variant(one, readings) for one in signals if all(key in readings for key in _keys(one))}
