"""Each signal as a bare query, in the grouping in which it is usually read."""

from collections.abc import Iterator

from allocgauge.dialects.datadog import Unsupported
from allocgauge.documents import Document
from allocgauge.errors import UsageError
from allocgauge.model.pack import Pack
from allocgauge.model.signals import Unavailable
from allocgauge.queries.datadog import DatadogQueries
from allocgauge.queries.prometheus import PrometheusQueries
from allocgauge.render.datadog_coverage import coverage


def promql(pack: Pack, queries: PrometheusQueries) -> Iterator[Document]:
    for signal in pack.signals:
        yield Document(f"queries/prometheus/{signal.id}.promql", queries.query(signal, ("cluster", *signal.per)) + "\n")


def datadog(pack: Pack, queries: DatadogQueries) -> Iterator[Document]:
    for signal in pack.signals:
        if not isinstance(variant := queries.variant(signal), Unavailable):
            by = [dim for dim in ("cluster", *signal.per, *variant.needs) if dim in variant.formula.dims]
            try:
                yield Document(f"queries/datadog/{signal.id}.txt", queries.query(signal, by).inline + "\n")
            except Unsupported as error:
                remedy = "give it another formula in the pack's Datadog source, or declare it Unavailable there"
                raise UsageError(f"{signal.id}: {error}; {remedy}") from None
    yield Document(f"queries/datadog/{pack.name}-coverage.md", f"# {coverage(pack, queries)}")
