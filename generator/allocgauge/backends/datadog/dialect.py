"""Trees to Datadog's language: aggregated metric queries, and one formula over them."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import timedelta
from functools import lru_cache, partial, reduce
from itertools import product

from allocgauge.backends.base import Unsupported
from allocgauge.backends.datadog.text import AS_COUNT, Clause, MetricQuery, Term, constant, term
from allocgauge.expr import (
    Aggregate,
    Arithmetic,
    Call,
    Chosen,
    Convert,
    Dims,
    Earlier,
    Excluding,
    Exclusion,
    Expr,
    Extreme,
    Filter,
    Keep,
    Match,
    Metric,
    Named,
    Number,
    OverTime,
    Picked,
    Restrict,
    Unit,
    Where,
    conjunction,
    operands,
    units,
)
from allocgauge.expr.switches import Amount, AnyOf, Cases, Holds, Neutral
from allocgauge.model.datadog import DatadogSource, Tag

# cutoff_min and cutoff_max keep their bound, so a strict comparison moves it by the smallest difference that counts.
_STEPS_PER_UNIT = 1_000_000


class NothingMatches(Unsupported):
    """The filters leave no series that the source reports."""


@dataclass(frozen=True)
class DatadogQuery:
    cases: Mapping[str, Term]  # by name. There is only the case "", unless groups need different formulas
    exact: frozenset[str]  # the cases to which an approximate signal's bound does not apply

    @property
    def inline(self) -> str:
        """One string, as the query API takes it."""
        return ", ".join(case.print(str) for case in self.cases.values())


@dataclass(frozen=True)
class _RollUp:
    """Datadog aggregates only bare metrics, so an aggregation travels down through whatever it distributes over."""

    space: str
    by: Dims
    time: str = ""
    without: tuple[Exclusion, ...] = ()


@dataclass(frozen=True)
class DatadogDialect:
    source: DatadogSource
    selector: tuple[str, ...] = ()
    # For a monitor: what a figure reads while its condition fails. A monitor judges only the points that exist,
    # so if those were dropped instead, one bad point would fill the whole window.
    neutral: float | None = None
    # For a monitor: by dimension, the tags to group by. The monitor's series lack the dimension's other tags.
    grouping: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    bucket: int = 0  # the seconds that each point stands for. With 0, Datadog picks them

    def compile(self, tree: Expr) -> DatadogQuery:
        whole = Cases.of(tree)
        return DatadogQuery({name: self._figure(case) for name, case in whole.cases.items()}, whole.exact)

    def rolled_up(self, metric: Metric, space: str, time: str, by: Iterable[str], where: Iterable[Filter] = ()) -> str:
        """Each series is rolled up in time, and then those of a group are combined in space."""
        return str(self._query(metric, _RollUp(space, frozenset(by), time), tuple(where)))

    def keys(self, dims: Iterable[str]) -> list[str]:
        """The tags that a result grouped by these dimensions has."""
        dims = list(dims)
        if missing := [dim for dim in dims if dim not in self.source.tags]:
            raise Unsupported(f"{self.source.title} has no tag for {', '.join(missing)}")
        return list(dict.fromkeys(key for dim in dims for key in self.grouping.get(dim, self.source.tags[dim].keys)))

    def _figure(self, node: Expr) -> Term:
        if self.neutral is None or not (isinstance(node, Restrict) and node.op == "and"):
            return self._lower(node)
        figure, holds = self._lower(node.left), self._holds(node.right)
        if not self.neutral:
            return term("*", figure, holds)
        return term("+", term("*", term("-", figure, self.neutral), holds), self.neutral)

    def _lower(self, node: Expr) -> Term:
        match node:
            case Aggregate("count", of, by):
                # A gauge has no `count:` aggregator, but sum / avg is the count wherever the mean is not 0.
                return term("/", *(self._roll_up(of, _RollUp(space, by), ()) for space in ("sum", "avg")))
            case Arithmetic("/", Aggregate("sum", of, by), Aggregate("count") as count) if (
                self._lower(node.left) == self._lower(count).arguments[0]
            ):
                return self._roll_up(of, _RollUp("avg", by), ())
            case Aggregate(reducer, of, by):
                return self._roll_up(of, _RollUp(reducer, by), ())
            case Number(value):
                return constant(value)
            case Named(_, of):
                return self._lower(of)
            case Convert(of, target):
                return term("*", units.factor(of.unit, target), self._lower(of))
            case Arithmetic("/", of, Number(1)) | Arithmetic("*", Amount(1), of):  # only the unit changes
                return self._lower(of)
            case Arithmetic(op, left, right):
                return term(op, self._lower(left), self._lower(right))
            case Call("abs", of):
                return term("abs", self._lower(of))
            case OverTime("rate", of):
                return term("per_second", self._lower(of))
            case Keep(">", Number(value), Number(bound)) if value > bound:
                return constant(value)
            case Keep(">" | ">=" | "<" | "<=" as op, left, Number(bound)):
                moved = bound + {">": 1, "<": -1}.get(op, 0) / _STEPS_PER_UNIT
                return term("cutoff_min" if ">" in op else "cutoff_max", self._lower(left), round(moved, 6))
            case Restrict("and", left, condition):
                return term("*", self._lower(left), term("cutoff_min", self._holds(condition), 0.5))
            case Holds(condition):
                return self._holds(condition)
            case Extreme(which, left, Neutral()) if self.neutral is not None:
                return self._lower(Extreme(which, left, Number(self.neutral)))
            case Extreme(which, left, Number(bound)):
                return term("clamp_min" if which == "max" else "clamp_max", self._lower(left), bound)
            case Extreme(which, left, right):
                return self._extreme(which, self._lower(left), self._lower(right))
        raise Unsupported(f"Datadog has no {type(node).__name__} after aggregation")

    def _extreme(self, which: str, left: Term, right: Term) -> Term:
        if self.neutral is None:
            return term(which, left, right)
        # Datadog documents max(a, b) for graphs only.
        spread = term("abs", term("-", left, right))
        return term("/", term("+" if which == "max" else "-", term("+", left, right), spread), 2)

    def _holds(self, condition: Expr) -> Term:
        """1 or 0: the margin by which a comparison holds, magnified and then clamped."""
        match condition:
            case Restrict("and"):
                # Two facts of one formula may rest on the same condition.
                return reduce(partial(term, "*"), dict.fromkeys(map(self._holds, _all_of(condition))))
            case AnyOf(left, right):
                return term("clamp_max", term("+", self._holds(left), self._holds(right)), 1)
            case Keep(">" | ">=" | "<" | "<=" as op, left, right):
                above, below = map(self._lower, (left, right) if ">" in op else (right, left))
                margin = term("*", _STEPS_PER_UNIT, above if below == constant(0) else term("-", above, below))
                return term("clamp_max", term("clamp_min", term("+", margin, 1) if "=" in op else margin, 0), 1)
        raise Unsupported("Datadog cannot select by the presence of another series")

    def _roll_up(self, node: Expr, how: _RollUp, filters: tuple[Filter, ...]) -> Term:
        match node:
            case Metric():
                query = Term(value=self._query(node, how, filters))
                in_monitor = self.neutral is not None
                return term("default_zero", query) if in_monitor and node in self.source.sparse else query
            case Excluding(of, more, without):
                return self._roll_up(of, replace(how, without=without), filters + more)
            case Where(of, more):
                return self._roll_up(of, how, filters + more)
            case Picked(of, dim, value):
                return self._roll_up(of, how, (*filters, Match(dim, (value,))))
            case Named(_, of):
                return self._roll_up(of, how, filters)
            case OverTime("min" | "max" | "sum" | "count" as reducer, of):
                return self._roll_up(of, replace(how, time=reducer), filters)
            case Earlier(of, timedelta() as ago):
                return term("timeshift", self._roll_up(of, how, filters), -ago.total_seconds())
            case Restrict("unless", left, right) if self._cannot_occur(right):
                return self._roll_up(left, how, filters)
            case Convert(of, target):
                return term("*", units.factor(of.unit, target), self._roll_up(of, how, filters))
            case Arithmetic("+" | "-" as op, left, right) if how.space == "sum" and not how.time:
                return term(op, self._roll_up(left, how, filters), self._roll_up(right, how, filters))
            case Restrict():
                raise Unsupported("Datadog cannot keep a sum to the series that another metric has, or lacks")
        raise Unsupported(f"Datadog has no {type(node).__name__} before aggregation")

    def _cannot_occur(self, node: Expr) -> bool:
        if isinstance(node, Metric):
            return self.source.names.get(node, "") is None
        if isinstance(node, Restrict):
            return self._cannot_occur(node.left)
        parts = operands(node)
        return bool(parts) and all(map(self._cannot_occur, parts))

    def _query(self, metric: Metric, how: _RollUp, filters: tuple[Filter, ...]) -> MetricQuery:
        if not (name := self.source.names.get(metric)):
            raise Unsupported(f"{self.source.title} does not send {metric.name}")
        wanted = conjunction(condition for condition in filters if condition.dim in metric.dims)
        if wanted is None:
            raise NothingMatches("the filters contradict each other")
        clauses = [Clause((tag.removeprefix("!"),), tag.startswith("!")) for tag in self.selector]
        clauses += [clause for condition in wanted for clause in self._clauses(condition)]
        lacking = set[str]().union(*(_keys_matched_whole(tags) for tags, negated, _ in clauses if negated))
        if any(not negated and all(tag.partition(":")[0] in lacking for tag in tags) for tags, negated, _ in clauses):
            raise NothingMatches("the filters ask for a tag, and for the lack of it")
        by = tuple(self.keys(sorted(how.by)))
        exclusions = tuple(part for exclusion in how.without for part in self._exclusions(exclusion, wanted))
        return MetricQuery(
            how.space, name, tuple(dict.fromkeys(clauses)), exclusions, by, tuple(self._modifiers(metric, how))
        )

    def _modifiers(self, metric: Metric, how: _RollUp) -> Iterator[str]:
        if metric.unit == Unit.EVENTS:
            yield AS_COUNT
            if self.bucket:
                yield f".rollup(sum, {self.bucket})"
        elif self.bucket:
            yield from (f".rollup({how.time or 'avg'}, {self.bucket})", ".fill(null)")
        else:
            if how.time:
                yield f".rollup({how.time})"
            # Datadog documents weighted() neither for monitors nor together with fill().
            weighted = (
                self.source.weighted and self.neutral is None and how.space == "sum" and metric.unit != Unit.COUNT
            )
            yield ".weighted()" if weighted else self.source.sparse.get(metric, self.source.fill)

    def _clauses(self, wanted: Filter) -> list[Clause]:
        keys = self.keys([wanted.dim]) or self.source.tags[wanted.dim].keys
        if isinstance(wanted, Chosen):
            return [
                Clause((f"${name}",), is_variable=True) for name in ([wanted.variable] if wanted.variable else keys)
            ]
        empty_has_no_tag = not self.source.tags[wanted.dim].for_empty
        if empty_has_no_tag and wanted.values == ("",):
            return [Clause(tuple(f"{key}:*" for key in keys), not wanted.negate)]
        if empty_has_no_tag and "" in wanted.values and wanted.negate:
            return [clause for part in _empty_apart(wanted) for clause in self._clauses(part)]
        if not (tags := self._tags(wanted)) and not wanted.negate:
            cause = "has no tag to match" if wanted.wildcards else "does not report"
            raise NothingMatches(f"{self.source.title} {cause} the {wanted.dim} {', '.join(wanted.values)}")
        return [Clause(tags, wanted.negate)]

    def _exclusions(self, exclusion: Exclusion, among: tuple[Filter, ...]) -> Iterator[tuple[Clause, ...]]:
        """The exclusion as clauses, without the parts that no series picked by the filters `among` could meet."""
        for matches in product(*map(_empty_apart, exclusion)):
            if conjunction((*among, *matches)) is not None and all(map(self._can_match, matches)):
                yield tuple(clause for match in matches for clause in self._clauses(match))

    def _can_match(self, wanted: Match) -> bool:
        return wanted.values == ("",) or bool(self._tags(wanted))

    def _tags(self, wanted: Match) -> tuple[str, ...]:
        """The tags that stand for a filter's values. A value that the source never reports has none."""
        return _tags_of(wanted, self.source.tags[wanted.dim], self.grouping.get(wanted.dim))


# Each team's filter recurs in every query of every monitor.
@lru_cache(maxsize=4096)
def _tags_of(wanted: Match, spelling: Tag, keys: tuple[str, ...] | None) -> tuple[str, ...]:
    tags = (tag for value in wanted.values for tag in spelling.tags_for(value, wanted.wildcards))
    return tuple(dict.fromkeys(tag for tag in tags if not keys or tag.partition(":")[0] in keys))


@lru_cache(maxsize=4096)
def _keys_matched_whole(tags: tuple[str, ...]) -> frozenset[str]:
    return frozenset(tag.removesuffix(":*") for tag in tags if tag.endswith(":*"))


def _all_of(condition: Expr) -> list[Expr]:
    if isinstance(condition, Restrict) and condition.op == "and":
        return [*_all_of(condition.left), *_all_of(condition.right)]
    return [condition]


def _empty_apart(wanted: Match) -> list[Match]:
    """The empty value is no tag but the lack of one, and needs a clause of its own."""
    parts = ("",) * ("" in wanted.values), tuple(filter(None, wanted.values))
    return [replace(wanted, values=values) for values in parts if values]
