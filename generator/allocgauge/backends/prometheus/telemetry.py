"""One pack's present figures in a Prometheus."""

import math
from collections.abc import Container, Iterable
from copy import copy
from dataclasses import replace
from functools import cache, cached_property
from typing import Self

from allocgauge.backends.base import QueryFailed
from allocgauge.backends.prometheus.api import PrometheusApi
from allocgauge.backends.prometheus.promql.dialect import PromQL
from allocgauge.backends.prometheus.promql.text import aggregate, selector
from allocgauge.backends.prometheus.queries import PrometheusQueries, each_dialect
from allocgauge.backends.telemetry import Subject, Telemetry
from allocgauge.config.model import Config
from allocgauge.expr import Dims, Expr, Metric, Scope
from allocgauge.kit.discovery import NAME, values
from allocgauge.model.diagnosis import Cause
from allocgauge.model.discovery import Labels
from allocgauge.model.signals import Signal
from allocgauge.pack import Pack


class PrometheusTelemetry(Telemetry):
    """The telemetry of the pack's source with this `number`, or without one, of all its sources together."""

    def __init__(self, pack: Pack, config: Config, api: PrometheusApi, number: int | None = None) -> None:
        self.queries = PrometheusQueries(pack, config)
        self.key = f"{pack.name}.prometheus"
        if number is not None:
            self.key += [*pack.settings(config).prometheus.sources_by_key][number]
            self.queries.dialect, config = each_dialect(pack, config)[number], pack.for_each_source(config)[number]
        super().__init__(pack, config)
        self.api = api
        self.settings = pack.settings(config).prometheus
        self.diagnosis = pack.diagnosis.of_source.get(self.queries.dialect.source.id, pack.diagnosis)
        self.cluster: str | None = None
        # Evidence is about what the exporters send, whatever has been recorded from it.
        self.unrecorded = replace(self.queries.dialect, recorded=False).adding_clusters
        # A report asks the same of every withheld row.
        self._subjects = cache(self._find_subjects)
        self._metrics_of = cache(self._find_metrics)

    @classmethod
    def of_each_source(cls, pack: Pack, config: Config, api: PrometheusApi) -> list[Self]:
        return [cls(pack, config, api, number) for number in range(len(pack.for_each_source(config)))]

    def of_each_cluster(self) -> list[Self]:
        """A view of each cluster. All views ask the same queries, grouped by cluster, so they share the replies."""
        if not (label := self.unrecorded.cluster_label):
            return [self]
        series = (
            labels for metric in (*self.diagnosis.targets, self.diagnosis.leader) for labels in self.series(metric)
        )
        return [self.in_cluster(cluster) for cluster in sorted(values(series, label))] or [self]

    def in_cluster(self, cluster: str | None) -> Self:
        narrowed = copy(self)
        narrowed.cluster, narrowed._subjects = cluster, cache(narrowed._find_subjects)
        return narrowed

    def _in_this_cluster(self, promql: str) -> list[tuple[Labels, float]]:
        label = self.unrecorded.cluster_label or ""
        return [series for series in self.api.query(promql) if self.cluster in (None, series[0].get(label, ""))]

    @property
    def metrics(self) -> list[Metric]:
        return [metric for metric, series in self.unrecorded.source.names.items() if series]

    def label_of(self, dim: str) -> str:
        spelling = self.unrecorded.spelling(dim)
        return f"the label {spelling.name}" if spelling else "a cluster, since cluster_label is not set"

    def tree(self, signal: Signal, by: Iterable[str]) -> Expr:
        return self.queries.tree(signal, by)

    def metrics_of(self, signal: Signal) -> list[Metric]:
        return self._metrics_of(signal)

    def read(self, tree: Expr) -> dict[Subject, float]:
        return self.run(self.queries.dialect.compile(tree), tree.dims)

    def why_absent(self, signal: Signal, subject: Subject, dims: Iterable[str]) -> str:
        cause = self.cause_of_absence(signal, subject, dims)
        return f"{cause.says} {cause.fix}".strip() if cause else "Run allocgauge doctor to see why."

    def cause_of_absence(
        self, signal: Signal, subject: Subject = frozenset(), dims: Iterable[str] = ()
    ) -> Cause | None:
        causes = (
            cause for cause in self.diagnosis.causes if not cause.state.stands_alone and self.affects(cause, signal)
        )
        return next((cause for cause in causes if self.holds(cause, subject, dims)), None)

    def holds(self, cause: Cause, subject: Subject = frozenset(), dims: Iterable[str] = ()) -> bool:
        def has_data(evidence: Expr) -> bool:
            shared = evidence.dims.intersection(self.unrecorded.labels(dims))
            return frozenset(pair for pair in subject if pair[0] in shared) in self._subjects(evidence, shared)

        # The evidence that must be missing is checked first, since that is cheaper.
        return not any(map(has_data, cause.unseen)) and all(map(has_data, cause.seen))

    def count(self, evidence: Expr) -> int:
        if isinstance(evidence, Metric) and not self.is_named(evidence):
            return 0
        return self.count_of(self.unrecorded.compile(evidence))

    def count_of(self, promql: str, reducer: str = "count") -> int:
        try:
            found = self._in_this_cluster(aggregate(reducer, filter(None, [self.unrecorded.cluster_label]), promql))
        except QueryFailed:
            if not self.refuses_patterns(promql):
                raise
            return 0
        return int(sum(value for _, value in found if math.isfinite(value)))

    def refuses_patterns(self, promql: str) -> bool:
        """Whether the query matches names by a pattern, and the server takes none, as Google's does."""
        if f"{NAME}=~" not in promql:
            return False
        try:
            self.api.query(f'count({{{NAME}=~"allocgauge_no_such_metric_.+"}})')
        except QueryFailed:
            return True
        return False

    def is_named(self, metric: Metric) -> bool:
        """Whether the metric may exist. The server's index of names can rule it out without a query."""
        source = self.unrecorded.source
        forms = series.forms if (series := source.names.get(metric)) else ()
        return metric in source.stand_ins or any(form.pattern or self.api.may_have(form.name) for form in forms)

    def live_names(self, metrics: Iterable[Metric]) -> list[str]:
        """The metrics as this source names them, with any matcher that is part of a name."""
        source = self.unrecorded.source
        found = filter(None, map(source.names.get, metrics))
        named = (
            replace(series, matchers=tuple(part for part in series.matchers if part.label in source.naming_labels))
            for series in found
        )
        return [selector(series, []) if series.matchers else series.name for series in named]

    def series(self, evidence: Expr) -> list[Labels]:
        """The labels of each series, with every replica's copy listed."""
        return [labels for labels, _ in self._in_this_cluster(self._each_replica.compile(evidence))]

    @cached_property
    def _each_replica(self) -> PromQL:
        return replace(self.queries.dialect, recorded=False, replica_label=None).always_grouping

    def name_of_target(self, labels: Labels) -> str:
        own = (labels.get(label) for label in self.daemon_labels if label != "instance")
        return next(filter(None, own), labels.get("instance", ""))

    @property
    def daemon_labels(self) -> list[str]:
        """The labels that tell the pack's targets apart."""
        dims = (
            dim for dim in self.diagnosis.daemon_dims if any(dim in target.dims for target in self.diagnosis.targets)
        )
        return [*self.unrecorded.labels(dims).values()]

    def _find_metrics(self, signal: Signal) -> list[Metric]:
        nodes = self.queries.dialect.nodes([signal.formula.build(Scope())])
        return [node for node in dict.fromkeys(nodes) if isinstance(node, Metric)]

    def _find_subjects(self, evidence: Expr, dims: Dims) -> Container[Subject]:
        if not dims:
            return [frozenset()] if self.count(evidence) else []
        return self.run(self.unrecorded.compile(Scope(dims).roll_up(evidence, "count")), dims)

    def run(self, query: str, dims: Iterable[str]) -> dict[Subject, float]:
        dims = list(dims)
        return {
            frozenset(self.queries.dialect.subject(labels, dims).items()): value
            for labels, value in self._in_this_cluster(query)
            if math.isfinite(value)
        }

    @property
    def why_empty(self) -> str:
        return self.queries.why_empty
