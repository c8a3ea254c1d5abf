"""Several sources as one. Each rolls its own series up, and a formula goes on from the union of those."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from allocgauge.backends.prometheus.promql.dialect import PromQL
from allocgauge.backends.prometheus.promql.selectors import Filters, Guesses
from allocgauge.backends.prometheus.promql.text import aggregate, any_of, copy_label, quote, union, with_label
from allocgauge.backends.prometheus.promql.vectors import MIXED, Vector
from allocgauge.expr import Aggregate, Dims, Expr, Fact, Metric
from allocgauge.model.prometheus import Label, PrometheusSource, Spelling


def combined(sources: Sequence[PrometheusSource]) -> PrometheusSource:
    """Results have the first source's labels. A spelling that needs care in any source stands for all."""

    def spelling(dim: str) -> Spelling:
        first, *_ = each = [source.labels.get(dim) or Label(dim) for source in sources]
        return replace(next((one for one in each if not isinstance(one, Label)), Label("")), name=first.name)

    return PrometheusSource(
        names={metric: series for source in reversed(sources) for metric, series in source.names.items()},
        labels={dim: spelling(dim) for source in sources for dim in source.labels},
        lacking={key: gap for key, gap in sources[0].lacking.items() if all(key in one.lacking for one in sources)},
    )


@dataclass(frozen=True)
class CombinedSources(PromQL):
    sources: tuple[PromQL, ...] = field(kw_only=True)

    @cached_property
    def members(self) -> Sequence[PromQL]:
        return [replace(one, recorded=self.recorded, for_alerts=self.for_alerts) for one in self.sources]

    @cached_property
    def adding_clusters(self) -> "CombinedSources":
        return replace(self, guesses=Guesses(), sources=tuple(source.adding_clusters for source in self.sources))

    def nodes(self, trees: Iterable[Expr], into_records: bool = True) -> list[Expr]:
        trees = list(trees)
        return [node for member in self.members for node in member.nodes(trees, into_records)]

    def sole_selector(self, metric: Metric, filters: Filters) -> None:
        return None

    def _translate(self, node: Expr, filters: Filters, summed_by: Dims | None) -> Vector | None:
        if not (isinstance(node, Fact) or (isinstance(node, Aggregate) and node.final)):
            return super()._translate(node, filters, summed_by)
        labels = self.labels(sorted(node.dims))
        found = [(member, vector) for member in self.members if (vector := member._lower(node, filters))]
        if not found:
            return None
        texts = [self._respelt(vector.text.text, member, labels) for member, vector in found]
        by_dim: dict[str, tuple[str, ...]] = {dim: (label,) for dim, label in labels.items()}
        if "cluster" in node.dims and self.guesses.clusters:
            by_dim["cluster"] = self.guesses.clusters
        if not isinstance(node, Aggregate):
            return Vector(union(f"({text})" for text in texts), by_dim, MIXED).made_of(*(vector for _, vector in found))
        if len(found) == 1 and texts[0] == found[0][1].text.text:
            return found[0][1]
        # `or` would drop one of two sums that have the same labels.
        apart = union(with_label(text, "source", str(number)) for number, text in enumerate(texts, start=1))
        reducer = "sum" if node.reducer == "count" else node.reducer
        whole = Vector(apart, by_dim).made_of(*(vector for _, vector in found))
        return whole.with_text(aggregate(reducer, whole.labels_of(by_dim), apart.text))

    def _respelt(self, text: str, member: PromQL, labels: dict[str, str]) -> str:
        for dim, label in labels.items():
            own = member.spelling(dim)
            if own and own.name != label:
                text = copy_label(text, label, own.name)
            if isinstance(own, Label) and own.for_empty:
                text = f'label_replace({text}, "{label}", "", "{label}", {quote(any_of([own.for_empty]))})'
        return text
