"""Trees to PromQL. Filters are pushed down to every selector, and branches that cannot match are left out."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, reduce
from typing import NamedTuple

from allocgauge.backends.prometheus.promql import labels
from allocgauge.backends.prometheus.promql.selectors import Filters, Guesses, Selectors
from allocgauge.backends.prometheus.promql.text import ATOM, Text, aggregate, binary, on
from allocgauge.backends.prometheus.promql.vectors import MIXED, REDUCED, Vector, extreme, join, joined
from allocgauge.expr import (
    CLUSTERS_GUESSED,
    FOR_BOARDS,
    RECORDED,
    Aggregate,
    Arithmetic,
    Call,
    Childless,
    Convert,
    Dims,
    Earlier,
    Excluding,
    Expr,
    ExpressionError,
    Extreme,
    Fact,
    Fallback,
    Filter,
    Given,
    InAnyCluster,
    InEachReplica,
    Joined,
    Keep,
    Logged,
    Match,
    Metric,
    Named,
    Number,
    OverTime,
    Picked,
    Remembered,
    Restrict,
    Stacked,
    Switch,
    Tagged,
    Top,
    Where,
    conjunction,
    operands,
    units,
    walk,
)
from allocgauge.expr.numbers import number
from allocgauge.model.prometheus import Folded, Label, carriers

NOTHING = "vector(0) < 0"
REMEMBERED_SCRAPES = 10  # what a rule remembers outlives a gap in its own evaluations of this length
_CALLS = {name: f"{name}(" for name in ("rate", "irate", "deriv", "delta", "idelta", "increase")}
_CALLS["median"] = "quantile_over_time(0.5, "


class Claimed(NamedTuple):
    """Facts that another source gives, in the clusters for which a query has data."""

    facts: frozenset[Fact]
    clusters: Text
    on: tuple[str, ...]  # the labels that name a cluster


@dataclass(frozen=True)
class PromQL(Selectors):
    recorded: bool = False
    # Read the alerts file's own records, whose names start with `alert:`. It has every `Logged` part, and with
    # `recorded` the other parts too. `Remembered` parts are empty there.
    for_alerts: bool = False
    for_boards: bool = False
    claimed: tuple[Claimed, ...] = ()

    def compile(self, tree: Expr) -> str:
        if own := self.source.units.get(tree.unit):  # in a ratio, the source's unit cancels out
            tree /= units.factor(tree.unit, own)
        if not (vector := self._lower(tree, ())):
            return NOTHING
        several = self._several_clusters_or_replicas
        return (binary(vector.text, "unless", several, "on ()") if several else vector.text).text

    def selectors_of(self, metric: Expr) -> list[str]:
        """The bare selectors whose union is the metric, with its filters. A formula has none."""
        return [selector.text for selector in vector.selectors] if (vector := self._lower(metric, ())) else []

    def records_read_by(self, tree: Expr) -> frozenset[str]:
        """The names of the recording rules that the tree's query reads."""
        return vector.records if (vector := self._lower(tree, ())) else frozenset()

    @property
    def needs_one_of_each(self) -> bool:
        """Whether queries are kept short by not grouping by the guessed labels, and so are empty if those differ."""
        return bool(self.source.counts_clusters and any(self.guesses) and not self.recorded)

    @property
    def grouped(self) -> Guesses:
        return Guesses() if self.needs_one_of_each else self.guesses

    @cached_property
    def _several_clusters_or_replicas(self) -> Text | None:
        metric = self.source.counts_clusters
        if not (self.needs_one_of_each and metric and (series := self.always_grouping._lower(metric, ()))):
            return None
        named = [*filter(None, [self.cluster_label])]
        each = aggregate("count", [*named, *self.guesses.clusters, *self.guesses.replicas], series.text.text)
        return binary(Text(aggregate("count", named, each)), ">", Text("1"))

    @cached_property
    def always_grouping(self) -> "PromQL":
        """This dialect, but grouping by the guessed labels however long that makes a query."""
        return replace(self, source=replace(self.source, counts_clusters=None))

    @cached_property
    def adding_clusters(self) -> "PromQL":
        """This dialect, but adding up the clusters that the config does not name. Replicas still count once."""
        return replace(self.always_grouping, guesses=self.guesses._replace(clusters=()))

    def nodes(self, trees: Iterable[Expr], into_records: bool = True) -> list[Expr]:
        """Every node that the trees reach under this source and config, each listed after its operands."""

        def children(node: Expr) -> Iterable[Expr]:
            if isinstance(node, Fact | Switch):
                return filter(None, [self._opened(node)])
            if isinstance(node, Metric):
                return filter(None, [self.source.stand_ins.get(node)])
            is_record = isinstance(node, Named) and self.recorded and node.summed_to is None
            return () if is_record and not into_records else operands(node)

        return walk(trees, children)

    @property
    def members(self) -> Sequence["PromQL"]:
        """A dialect for each of the sources that this one reads."""
        return (self,)

    def record_name(self, part: Named) -> str:
        return f"alert:{part.name}" if self.for_alerts else part.name

    def rule(self, part: Named) -> Vector | None:
        """What the part's recording rule evaluates, or None if this source has nothing to record for it."""
        value = part.of if part.summed_to is None else Aggregate("sum", part.of, part.summed_to, final=True)
        if isinstance(part, Remembered):
            value |= OverTime("last", part, REMEMBERED_SCRAPES).only(part.while_)
        vector = self.reading_records._lower(value, ())
        if not vector or part.summed_to is not None:
            return vector
        text = vector.text.text
        if vector.family != REDUCED:
            text = aggregate("max", vector.labels_of(part.dims), text)
        return vector.with_text(reduce(labels.derive, self._derived_in_records(part.dims).values(), text))

    @cached_property
    def reading_records(self) -> "PromQL":
        return self if self.recorded else replace(self, recorded=True)

    def _opened(self, node: Fact | Switch) -> Expr | None:
        if isinstance(node, Fact):
            return self.source.facts.get(node)
        own = {RECORDED: self.recorded, FOR_BOARDS: self.for_boards, CLUSTERS_GUESSED: bool(self.grouped.clusters)}
        return node.given(own.get(node.trait, self.source.declared.get(node.trait)))

    def _lower(self, node: Expr, filters: Filters, summed_by: Dims | None = None) -> Vector | None:
        """The node as PromQL, or None if it is known to be empty.

        If the node is inside a sum, `summed_by` has the only dimensions that the sum needs, so a summed record may do.
        """
        relevant = filters and tuple([condition for condition in filters if condition.dim in node.dims])
        return self._lower_once(node, relevant, summed_by)

    @cached_property
    def _lower_once(self) -> Callable[[Expr, Filters, Dims | None], Vector | None]:
        """Formulas use the same parts many times over."""
        return lru_cache(maxsize=10_000)(self._translate)

    def _translate(self, node: Expr, filters: Filters, summed_by: Dims | None) -> Vector | None:
        match node:
            case Fact() | Switch():
                return self._lower(formula, filters, summed_by) if (formula := self._opened(node)) else None
            case Arithmetic("+", left, Number(0)):
                return self._lower(left, filters)
            case Number(value):
                return Vector(Text(number(value)), {}, scalar=True)
            case Metric() if node in self.source.stand_ins:
                return self._lower(self.source.stand_ins[node], filters)
            case Metric():
                return self._read_metric(node, filters)
            case Named():
                return self._named(node, filters, summed_by)
            case Given():
                return self._given(node, filters)
            case Excluding():
                return self._excluding(node, filters, summed_by)
            case Where():
                return self._where(node, filters, summed_by)
            case Aggregate():
                return self._aggregate(node, filters)
            case Restrict(across=across) if across and not self._carriers(across):
                return self._lower(node.left, filters, summed_by)
            case Arithmetic() | Keep() | Restrict() | Fallback():
                sides = self._lower(node.left, filters), self._lower(node.right, filters)
                return join(node, *sides, may_repeat=self.needs_one_of_each)
            case Extreme(which, left, right):
                return extreme(which, self._lower(left, filters), self._lower(right, filters))
            case Joined(of, place):
                return joined(self._lower(of, filters), self._lower(place, filters))
            case Picked(of, dim, value):
                inner = self._lower(of, (*filters, Match(dim, (value,))))
                return inner and inner.without(dim)
            case InEachReplica(of):
                return self._in_each_replica(of, filters) if self.replica_label else self._lower(of, filters)
            case InAnyCluster(reducer, of):
                inner = self._lower(of, filters)
                return inner and inner.across(self.grouped.clusters, reducer)
            case Childless():
                return self._childless(node, filters)
            case Tagged():
                return self._tagged(node, filters)
            case Top(count, of, per):
                # Any other filter would change who comes top.
                if not (inner := self._lower(of, tuple(condition for condition in filters if condition.dim in per))):
                    return None
                top = inner.with_text(aggregate("topk", inner.labels_of(per), f"{count}, {inner.text.text}"))
                return self._filter_afterwards(top, (condition for condition in filters if condition.dim not in per))
            case Convert() | Call() | OverTime() | Earlier():
                inner = self._lower(node.of, filters)
                return inner.with_text(self._apply(node, inner)) if inner else None
        raise ExpressionError(f"PromQL has no {type(node).__name__}")

    def _named(self, part: Named, filters: Filters, summed_by: Dims | None) -> Vector | None:
        if isinstance(part, Remembered) and (self.for_alerts or not self.recorded):
            return None
        is_recorded = self.recorded or (self.for_alerts and isinstance(part, Logged))
        if not is_recorded or not (part.summed_to is None or self._sum_serves(part.summed_to, summed_by, filters)):
            return self._lower(part.of, filters)
        if not self._lower(part.of, ()):
            return None
        if part.summed_to is None:
            return self._read_record(self.record_name(part), part.dims, filters)
        return self._read_rolled_up(self.record_name(part), part.summed_to, filters)

    def _apply(self, node: Convert | Call | OverTime | Earlier, inner: Vector) -> Text | str:
        match node:
            case Convert(of, target):
                scaled = binary(Text(number(units.factor(of.unit, target))), "*", inner.text)
                return inner.text if of.unit == target else scaled
            case Call(function):
                return f"{function}({inner.text.text})"
            case Earlier(of, ago):
                if not inner.selectors:  # PromQL has no offset for a formula, such as a metric's stand-in
                    return self._apply(OverTime("last", of, 1, offset=ago), inner)
                return self._union(selector.read("", f" offset {self.window(ago)}") for selector in inner.selectors)
            case OverTime(reducer, _, window, offset, step):
                call = _CALLS.get(reducer, f"{reducer}_over_time(")
                shift = f" offset {self.window(offset)}" if offset else ""
                if inner.selectors:
                    return self._union(
                        selector.read(call, f"[{self.window(window)}]{shift})") for selector in inner.selectors
                    )
                return f"{call}{inner.text.within(ATOM)}[{self.window(window)}:{self.window(step)}]{shift})"

    def _in_each_replica(self, part: Expr, filters: Filters) -> Vector | None:
        if not (apart := replace(self, replicas_apart=True)._lower(part, filters)):
            return None
        return Vector(self._union([apart.text.text]), self._carriers(part.dims), apart.family).made_of(apart)

    def _childless(self, node: Childless, filters: Filters) -> Vector | None:
        # A filter on the path would hide the children.
        every = self._lower(node.of, tuple(condition for condition in filters if condition.dim != node.dim))
        if not (every and (inner := self._lower(node.of, filters)) and (path := self.spelling(node.dim))):
            return None
        matching = on([*inner.labels_of(node.dims - {node.dim}), path.name])
        own, parents = Text(labels.derive(inner.text.within(ATOM), path)), Text(labels.parents(every.text.text, path))
        return replace(inner.with_text(binary(own, "unless", parents, matching)), family=MIXED).made_of(every)

    def _sum_serves(self, summed_to: Dims, summed_by: Dims | None, filters: Filters) -> bool:
        """Whether a summed record will do. It has lost its other dimensions, and each child of a `Folded` label."""
        return summed_by is not None and summed_by <= summed_to and not self.names_a_child(filters)

    def _where(self, node: Where, filters: Filters, summed_by: Dims | None) -> Vector | None:
        if (combined := conjunction((*filters, *node.filters))) is None:
            return None
        needed = None if summed_by is None else summed_by | {condition.dim for condition in combined}
        if not (inner := self._lower(node.of, combined, needed)):
            return None
        spellings = ((condition, self.spelling(condition.dim)) for condition in node.filters)
        unpushed = (
            condition for condition, spelling in spellings if spelling and not labels.alternatives(spelling, condition)
        )
        return self._filter_afterwards(inner, unpushed)

    def _excluding(self, node: Excluding, filters: Filters, summed_by: Dims | None) -> Vector | None:
        every = [*node.filters, *(condition for exclusion in node.exclusions for condition in exclusion)]
        # All sides must read the same record, or else all compute the part.
        needed = None
        if summed_by is not None and not self.names_a_child(every):
            needed = summed_by | {condition.dim for condition in every}
        kept = self._lower(node.of.where(*node.filters), filters, needed)
        for exclusion in node.exclusions:
            dropped = self._lower(node.of.where(*exclusion), filters, needed)
            kept = join(Restrict("unless", node.of, node.of), kept, dropped)
        return kept

    def _filter_afterwards(self, vector: Vector, filters: Iterable[Filter]) -> Vector:
        for condition in filters:
            if spelling := self.spelling(condition.dim):
                is_derived = vector.labels.get(condition.dim) == (spelling.name,) != carriers(spelling)
                as_it_stands = Label(spelling.name) if is_derived else spelling
                vector = vector.relabelled(labels.filter_afterwards(vector.text.text, as_it_stands, condition))
        return vector

    def _tagged(self, node: Tagged, filters: Filters) -> Vector | None:
        own = [condition for condition in filters if condition.dim == node.dim]
        matches = [condition for condition in own if isinstance(condition, Match)]
        if not all(match.accepts(node.value) for match in matches):
            return None
        if not (inner := self._lower(node.of, tuple(condition for condition in filters if condition not in own))):
            return None
        if isinstance(node, Stacked) and any(match.values == (node.value,) for match in matches):
            return inner  # the only layer that is read needs no label
        tagged = inner.tagged(node.dim, self.labels([node.dim])[node.dim], node.value)
        return self._filter_afterwards(tagged, (condition for condition in own if not isinstance(condition, Match)))

    def _aggregate(self, node: Aggregate, filters: Filters) -> Vector | None:
        if not (inner := self._lower(node.of, filters, node.by if node.reducer == "sum" else None)):
            return None
        if not node.final:
            return inner.aggregated(node.reducer, node.by)
        inner = self._unclaimed(node.of, inner)
        replicas = self.grouped.replicas
        if not (replicas and node.reducer in ("sum", "count") and "cluster" in inner.labels):
            return self._rolled_up(inner, node.reducer, node.by).across(replicas, node.reducer)
        # Each replica's series are added up apart. The largest sum is that of the replica which missed the least.
        in_each_cluster = self._rolled_up(inner, node.reducer, node.by | {"cluster"}).across(replicas, "max")
        added_over = () if "cluster" in node.by else inner.labels["cluster"]
        return in_each_cluster.across(added_over, "sum")

    def _unclaimed(self, node: Expr, vector: Vector) -> Vector:
        """The node's vector without the clusters in which another source gives any of its facts."""
        for facts, clusters, cluster_labels in self.claimed:
            if "cluster" in node.dims and not facts.isdisjoint(walk([node])):
                vector = vector.with_text(binary(vector.text, "unless", clusters, on(cluster_labels)))
        return vector

    def _rolled_up(self, inner: Vector, reducer: str, by: Dims) -> Vector:
        """Aggregated by the labels that people read."""
        text = inner.text.text
        spellings = {dim: spelling for dim in sorted(by - {"cluster"}) if (spelling := self.spelling(dim))}
        underived = [spelling for dim, spelling in spellings.items() if inner.labels.get(dim) == carriers(spelling)]
        folded = [spelling for spelling in underived if isinstance(spelling, Folded) and spelling.apart_by not in by]
        if folded:
            # Relabelling costs per series, so it comes after a first roll-up has thinned them out.
            text = reduce(labels.keep_apart, folded, aggregate(reducer, inner.labels_of(by), text))
            reducer = "sum" if reducer == "count" else reducer
        names = {dim: (spelling.name,) for dim, spelling in spellings.items()}
        result = Vector(Text(reduce(labels.derive, underived, text)), names | self._carriers(by & {"cluster"}))
        return result.with_text(aggregate(reducer, result.labels_of(by), result.text.text)).made_of(inner)
