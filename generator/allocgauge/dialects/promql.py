"""Trees to PromQL. Filters are pushed down to every selector, and branches that cannot match are left out."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, reduce

from allocgauge.dialects import promql_labels as labels
from allocgauge.dialects.numbers import duration, number
from allocgauge.dialects.promql_text import ATOM, Text, aggregate, binary, matcher, selector, union, with_label
from allocgauge.dialects.promql_vectors import MIXED, REDUCED, Vector, join
from allocgauge.expr import (
    Aggregate,
    Arithmetic,
    Call,
    Convert,
    Dims,
    Earlier,
    Expr,
    ExpressionError,
    Fallback,
    Filter,
    Given,
    Keep,
    Match,
    Metric,
    Named,
    Number,
    OverTime,
    Remembered,
    Restrict,
    Tagged,
    Top,
    Where,
    conjunction,
    units,
)
from allocgauge.model.prometheus import Folded, Label, Matcher, PrometheusSource, Series, Spelling

NOTHING = "vector(0) < 0"
REMEMBERED_SCRAPES = 10  # what a rule remembers outlives a gap in its own evaluations of this length

Filters = tuple[Filter, ...]


@dataclass(frozen=True)
class PromQL:
    source: PrometheusSource
    scrape_seconds: int
    matchers: tuple[Matcher, ...] = ()
    cluster_label: str | None = None
    replica_label: str | None = None
    recorded: bool = False

    def compile(self, tree: Expr) -> str:
        vector = self._lower(tree, ())
        return vector.text.text if vector else NOTHING

    def spelling(self, dim: str) -> Spelling | None:
        if dim == "cluster":
            return Label(self.cluster_label) if self.cluster_label else None
        return self.source.labels.get(dim, Label(dim))

    def labels(self, dims: Iterable[str]) -> dict[str, str]:
        """The label that each dimension has in a result."""
        return {dim: spelling.name for dim in dims if (spelling := self.spelling(dim))}

    def window(self, scrapes: int) -> str:
        return duration(scrapes * self.scrape_seconds)

    @property
    def record_labels(self) -> dict[str, str]:
        """The selector's fixed labels go on each record, which keeps two installations' records apart."""
        return {one.label: one.value for one in self.matchers if one.op == "=" and one.value}

    def rule(self, part: Named) -> str | None:
        """What the part's recording rule evaluates."""
        value = part.of if part.summed_to is None else Aggregate("sum", part.of, part.summed_to, final=True)
        if isinstance(part, Remembered):
            value |= OverTime("last", part, REMEMBERED_SCRAPES).only(part.while_)
        vector = replace(self, recorded=True)._lower(value, ())
        if not vector:
            return None
        text = vector.text.text
        if part.summed_to is not None:
            return text
        if vector.family != REDUCED:
            text = aggregate("max", vector.labels_of(part.dims), text)
        return reduce(labels.derive, self._derived_in_records(part.dims).values(), text)

    def latest_recorded(self, name: str, filters: Filters, scrapes: int) -> str:
        """The last value of a record of a whole query, which has only the labels that people read."""
        found = self._read_rolled_up(name, frozenset(one.dim for one in filters), filters)
        return self._union(f"last_over_time({one}[{self.window(scrapes)}])" for one in found.selectors).text

    def _lower(self, node: Expr, filters: Filters, summed_by: Dims | None = None) -> Vector | None:
        """None is a vector known to be empty. `summed_by` is all that an enclosing sum needs of this node."""
        return self._lower_once(node, tuple(one for one in filters if one.dim in node.dims), summed_by)

    @cached_property
    def _lower_once(self) -> Callable[[Expr, Filters, Dims | None], Vector | None]:
        """Formulas use the same parts many times over."""
        return lru_cache(maxsize=10_000)(self._translate)

    def _translate(self, node: Expr, filters: Filters, summed_by: Dims | None) -> Vector | None:
        match node:
            case _ if node in self.source.settled:
                return self._lower(answer, filters) if (answer := self.source.settled[node]) else None
            case Number(value):
                return Vector(Text(number(value)), {}, scalar=True)
            case Metric():
                series = self.source.names[node]
                return self._select(series, node.dims, node.family, self.matchers, filters, {}) if series else None
            case Remembered() if not self.recorded:
                return None
            case Named(name, of, summed_to):
                if self.recorded and summed_to is None:
                    return self._read_record(name, of.dims, filters)
                if self.recorded and summed_to is not None and self._sum_serves(summed_to, summed_by, filters):
                    return self._read_rolled_up(name, summed_to, filters)
                return self._lower(of, filters)
            case Given():
                return self._given(node, filters)
            case Where():
                return self._where(node, filters, summed_by)
            case Aggregate():
                return self._aggregate(node, filters)
            case Restrict(across=across) if across and not self.labels(across):
                return self._lower(node.left, filters, summed_by)
            case Arithmetic() | Keep() | Restrict() | Fallback():
                return join(node, self._lower(node.left, filters), self._lower(node.right, filters))
            case Tagged():
                return self._tagged(node, filters)
            case Top(count, of, per):
                # Any other filter would change who comes top.
                if not (inner := self._lower(of, tuple(one for one in filters if one.dim in per))):
                    return None
                top = inner.saying(aggregate("topk", inner.labels_of(per), f"{count}, {inner.text.text}"))
                return self._filter_afterwards(top, (one for one in filters if one.dim not in per))
            case Convert() | Call() | OverTime() | Earlier():
                inner = self._lower(node.of, filters)
                return inner.saying(self._apply(node, inner)) if inner else None
        raise ExpressionError(f"PromQL has no {type(node).__name__}")

    def _apply(self, node: Convert | Call | OverTime | Earlier, inner: Vector) -> Text | str:
        match node:
            case Convert(of, target):
                scaled = binary(Text(number(units.factor(of.unit, target))), "*", inner.text)
                return inner.text if of.unit == target else scaled
            case Call(function):
                return f"{function}({inner.text.text})"
            case Earlier(_, scrapes):
                if not inner.selectors:
                    raise ExpressionError("only a metric or a record can be read as it stood earlier")
                return self._union(f"{one} offset {self.window(scrapes)}" for one in inner.selectors)
            case OverTime(reducer, _, scrapes, offset):
                over_time = reducer if reducer == "rate" else f"{reducer}_over_time"
                shift = f" offset {self.window(offset)}" if offset else ""
                if inner.selectors:
                    return self._union(f"{over_time}({one}[{self.window(scrapes)}]{shift})" for one in inner.selectors)
                return f"{over_time}({inner.text.within(ATOM)}[{self.window(scrapes)}:{self.window(1)}]{shift})"

    def _select(
        self,
        series: Series,
        dims: Dims,
        family: str,
        fixed: Iterable[Matcher],
        filters: Filters,
        respelt: Mapping[str, Spelling],
    ) -> Vector:
        ways = [[matcher(*one) for one in fixed]]
        for one in filters:
            if spelling := respelt.get(one.dim) or self.spelling(one.dim):
                ways = [way + more for way in ways for more in labels.alternatives(spelling, one) or [[]]]
        selectors = tuple(selector(series, way) for way in ways)
        return Vector(self._union(selectors), self._carriers(dims), family, selectors)

    def _sum_serves(self, summed_to: Dims, summed_by: Dims | None, filters: Filters) -> bool:
        """A summed record has lost its other dimensions, and the children that it folded."""
        kept = summed_by is not None and summed_by <= summed_to
        return kept and not any(labels.names_a_child(self.spelling(one.dim), one) for one in filters)

    def _read_rolled_up(self, name: str, dims: Dims, filters: Filters) -> Vector:
        names = self.labels(dims)
        found = self._read(name, dims, filters, {dim: Label(label) for dim, label in names.items()})
        return replace(found, labels={dim: (label,) for dim, label in names.items()})

    def _read_record(self, name: str, dims: Dims, filters: Filters) -> Vector:
        respelt = {dim: Label(spelling.name) for dim, spelling in self._derived_in_records(dims).items()}
        return self._read(name, dims, filters, respelt)

    def _read(self, name: str, dims: Dims, filters: Filters, respelt: Mapping[str, Spelling]) -> Vector:
        fixed = [Matcher(label, "=", value) for label, value in self.record_labels.items()]
        return self._select(Series(name), dims, f"record of {sorted(dims)}", fixed, filters, respelt)

    def _derived_in_records(self, dims: Dims) -> dict[str, Spelling]:
        """Records also carry the labels that people read, so that any filter on them is a matcher."""
        spellings = {dim: spelling for dim in sorted(dims) if (spelling := self.spelling(dim))}
        return {dim: one for dim, one in spellings.items() if one.name not in labels.carriers(one)}

    def _carriers(self, dims: Dims) -> dict[str, tuple[str, ...]]:
        return {dim: labels.carriers(spelling) for dim in dims if (spelling := self.spelling(dim))}

    def _union(self, readings: Iterable[str]) -> Text:
        """With each series from one replica."""
        text = union(readings)
        return Text(f"max without ({self.replica_label}) ({text.text})") if self.replica_label else text

    def _given(self, node: Given, filters: Filters) -> Vector | None:
        constants = []
        for values, amount in self.source.given.get(node, ()):
            if all(one.accepts(values.get(one.dim, "")) for one in filters if isinstance(one, Match)):
                text = f"vector({number(amount)})"
                for dim, value in values.items():
                    spelling = self.spelling(dim)
                    for label, part in (labels.carrier_values(spelling, value) if spelling else {}).items():
                        text = with_label(text, label, part) if part else text
                constants.append(text)
        return Vector(union(constants), self._carriers(node.dims)) if constants else None

    def _where(self, node: Where, filters: Filters, summed_by: Dims | None) -> Vector | None:
        if (combined := conjunction((*filters, *node.filters))) is None:
            return None
        needed = None if summed_by is None else summed_by | {one.dim for one in combined}
        if not (inner := self._lower(node.of, combined, needed)):
            return None
        spellings = ((one, self.spelling(one.dim)) for one in node.filters)
        unpushed = (one for one, spelling in spellings if spelling and not labels.alternatives(spelling, one))
        return self._filter_afterwards(inner, unpushed)

    def _filter_afterwards(self, vector: Vector, filters: Iterable[Filter]) -> Vector:
        for one in filters:
            if spelling := self.spelling(one.dim):
                vector = vector.relabelled(labels.filter_afterwards(vector.text.text, spelling, one))
        return vector

    def _tagged(self, node: Tagged, filters: Filters) -> Vector | None:
        own = [one for one in filters if one.dim == node.dim]
        if any(isinstance(one, Match) and not one.accepts(node.value) for one in own):
            return None
        if not (inner := self._lower(node.of, tuple(one for one in filters if one not in own))):
            return None
        label = self.labels([node.dim])[node.dim]
        text = with_label(inner.text.text, label, node.value) if node.value else inner.text
        family = inner.family if inner.family == REDUCED else MIXED
        tagged = replace(inner.saying(text), labels={**inner.labels, node.dim: (label,)}, family=family)
        return self._filter_afterwards(tagged, (one for one in own if not isinstance(one, Match)))

    def _aggregate(self, node: Aggregate, filters: Filters) -> Vector | None:
        if not (inner := self._lower(node.of, filters, node.by if node.reducer == "sum" else None)):
            return None
        text, reducer = inner.text.text, node.reducer
        if not node.final:
            return inner.reduced_to(node.by, Text(aggregate(reducer, inner.labels_of(node.by), text)))
        spellings = {dim: spelling for dim in sorted(node.by) if (spelling := self.spelling(dim))}
        underived = [one for dim, one in spellings.items() if inner.labels.get(dim) == labels.carriers(one)]
        if folded := [one for one in underived if isinstance(one, Folded) and one.apart_by not in node.by]:
            # Relabelling costs per series, so it comes after a first roll-up has thinned them out.
            text = reduce(labels.keep_apart, folded, aggregate(reducer, inner.labels_of(node.by), text))
            reducer = "sum" if reducer == "count" else reducer
        text = reduce(labels.derive, underived, text)
        names = {dim: (spelling.name,) for dim, spelling in spellings.items()}
        return Vector(Text(aggregate(reducer, dict.fromkeys(name for (name,) in names.values()), text)), names)
