"""Several sources as one. Each source rolls up its own series, and the rest of a formula reads the union of those."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from allocgauge.backends.prometheus.promql.dialect import PromQL
from allocgauge.backends.prometheus.promql.selectors import Filters, Guesses
from allocgauge.backends.prometheus.promql.text import aggregate, any_of, copy_label, quote, union, with_label
from allocgauge.backends.prometheus.promql.vectors import MIXED, Vector
from allocgauge.expr import Aggregate, Dims, Expr, Fact, Metric, units
from allocgauge.model.prometheus import Label, PrometheusSource, Spelling


def combined(sources: Sequence[PrometheusSource]) -> PrometheusSource:
    """A source that describes the results of all these sources together.

    A dimension takes the name of its label from the first source. If any source derives that label, as from a dotted
    path, the whole is taken to do so too. A signal is lacking only if every source lacks it.
    """

    def spelling(dim: str) -> Spelling:
        spellings = [source.labels[dim] for source in sources if dim in source.labels]
        if len(spellings) == 1:
            return spellings[0]
        derived = (candidate for candidate in spellings if not isinstance(candidate, Label))
        return replace(next(derived, Label("")), name=spellings[0].name)

    return PrometheusSource(
        names={metric: series for source in reversed(sources) for metric, series in source.names.items()},
        labels={dim: spelling(dim) for source in sources for dim in source.labels},
        lacking={key: gap for key, gap in sources[0].lacking.items() if all(key in other.lacking for other in sources)},
    )


@dataclass(frozen=True)
class CombinedSources(PromQL):
    sources: tuple[PromQL, ...] = field(kw_only=True)

    @cached_property
    def members(self) -> Sequence[PromQL]:
        return [
            replace(source, recorded=self.recorded, for_alerts=self.for_alerts, for_boards=self.for_boards)
            for source in self.sources
        ]

    @cached_property
    def adding_clusters(self) -> "CombinedSources":
        return replace(self, guesses=Guesses(), sources=tuple(source.adding_clusters for source in self.sources))

    def compile(self, tree: Expr) -> str:
        """A source has units of its own only if no other source has its facts."""
        for member in self.members:
            if (own := member.source.units.get(tree.unit)) and member._lower(tree, ()):
                return super().compile(tree / units.factor(tree.unit, own))
        return super().compile(tree)

    def nodes(self, trees: Iterable[Expr], into_records: bool = True) -> list[Expr]:
        trees = list(trees)
        return [node for member in self.members for node in member.nodes(trees, into_records)]

    def sole_selector(self, metric: Metric, filters: Filters) -> str | None:
        match [member for member in self.members if metric in member.source.names]:
            case [member] if all(member.spelling(dim) == self.spelling(dim) for dim in metric.dims):
                return member.sole_selector(metric, filters)
        return None

    def _translate(self, node: Expr, filters: Filters, summed_by: Dims | None) -> Vector | None:
        if not (isinstance(node, Fact) or (isinstance(node, Aggregate) and node.final)):
            return super()._translate(node, filters, summed_by)
        labels = self.labels(sorted(node.dims))
        results = [(member, vector) for member in self.members if (vector := member._lower(node, filters))]
        if not results:
            return None
        if isinstance(node, Fact):
            results = [(member, member._unclaimed(node, vector)) for member, vector in results]
        vectors = [vector for _, vector in results]
        texts = [self._with_common_labels(vector.text.text, member, labels) for member, vector in results]
        by_dim: dict[str, tuple[str, ...]] = {dim: (label,) for dim, label in labels.items()}
        if "cluster" in node.dims and self.guesses.clusters:
            by_dim["cluster"] = self.guesses.clusters
        if not isinstance(node, Aggregate):
            return Vector(union(f"({text})" for text in texts), by_dim, MIXED).made_of(*vectors)
        if len(results) == 1 and texts[0] == vectors[0].text.text:
            return vectors[0]
        # `or` would drop one of two sums that have the same labels, so each source's sum gets a label of its own.
        apart = union(with_label(text, "source", str(number)) for number, text in enumerate(texts, start=1))
        reducer = "sum" if node.reducer == "count" else node.reducer
        whole = Vector(apart, by_dim).made_of(*vectors)
        return whole.with_text(aggregate(reducer, whole.labels_of(by_dim), apart.text))

    def _with_common_labels(self, text: str, member: PromQL, labels: dict[str, str]) -> str:
        """One source's query, with its labels copied to the common names, and any stand-in for "" made empty again."""
        for dim, label in labels.items():
            in_member = member.spelling(dim)
            if in_member and in_member.name != label:
                text = copy_label(text, label, in_member.name)
            if isinstance(in_member, Label) and in_member.for_empty and in_member != self.spelling(dim):
                text = f'label_replace({text}, "{label}", "", "{label}", {quote(any_of([in_member.for_empty]))})'
        return text
