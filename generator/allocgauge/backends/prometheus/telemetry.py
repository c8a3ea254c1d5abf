"""One pack's live telemetry on one backend, read as a config says."""

import math
from abc import ABC, abstractmethod
from collections.abc import Container, Iterable
from copy import copy
from dataclasses import replace
from functools import cache, cached_property
from typing import Self

from allocgauge.backends.prometheus.api import Labels, PrometheusApi, QueryFailed
from allocgauge.backends.prometheus.promql.dialect import PromQL
from allocgauge.backends.prometheus.promql.text import aggregate, selector
from allocgauge.backends.prometheus.queries import PrometheusQueries, each_dialect
from allocgauge.config.model import Config
from allocgauge.expr import Dims, Expr, Metric, Scope, walk
from allocgauge.expr.switches import Cases
from allocgauge.kit.discovery import NAME, values
from allocgauge.model.diagnosis import Cause
from allocgauge.model.signals import Signal
from allocgauge.pack import Pack

# What a figure is about, as (dimension, value) pairs. Empty values are left out.
Subject = frozenset[tuple[str, str]]


def metrics_in(tree: Expr) -> list[Metric]:
    roots = tree.cases.values() if isinstance(tree, Cases) else [tree]
    return [node for node in walk(roots) if isinstance(node, Metric)]


class Telemetry(ABC):
    def __init__(self, pack: Pack, config: Config) -> None:
        self.pack, self.config = pack, config
        self.diagnosis = pack.diagnosis

    @property
    @abstractmethod
    def metrics(self) -> list[Metric]:
        """Those that the source has a name for."""

    @abstractmethod
    def label_of(self, dim: str) -> str:
        """In words."""

    @abstractmethod
    def tree(self, signal: Signal, by: Iterable[str]) -> Expr | None:
        """None where this backend cannot give the signal."""

    @abstractmethod
    def read(self, tree: Expr) -> dict[Subject, float]: ...

    @abstractmethod
    def why_absent(self, signal: Signal, subject: Subject, dims: Iterable[str]) -> str:
        """Why the signal, grouped by `dims`, has no figure for this subject."""

    def metrics_of(self, signal: Signal) -> list[Metric]:
        return metrics_in(signal.formula.build(Scope()))

    def affects(self, cause: Cause, signal: Signal) -> bool:
        return not cause.affects or not {signal, *self.metrics_of(signal)}.isdisjoint(cause.affects)

    def caveat(self, signal: Signal) -> str:
        return ""


class PrometheusTelemetry(Telemetry):
    """One source's, or with `number` left out, that of all the pack's sources together."""

    def __init__(self, pack: Pack, config: Config, api: PrometheusApi, number: int | None = None) -> None:
        self.queries = PrometheusQueries(pack, config)
        self.key = f"{pack.name}.prometheus"
        if number is not None:
            if pack.settings(config).prometheus.entries:
                self.key += f".sources[{number}]"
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
        """They ask the same queries, each grouped by cluster, so many clusters cost no more than one."""
        if not (label := self.unrecorded.cluster_label):
            return [self]
        series = (labels for one in (*self.diagnosis.targets, self.diagnosis.leader) for labels in self.series(one))
        return [self.in_cluster(cluster) for cluster in sorted(values(series, label))] or [self]

    def in_cluster(self, cluster: str | None) -> Self:
        narrowed = copy(self)
        narrowed.cluster, narrowed._subjects = cluster, cache(narrowed._find_subjects)
        return narrowed

    def _here(self, promql: str) -> list[tuple[Labels, float]]:
        label = self.unrecorded.cluster_label or ""
        return [one for one in self.api.query(promql) if self.cluster in (None, one[0].get(label, ""))]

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
        return self.by_subject(self.queries.dialect.compile(tree), tree.dims)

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

        # What must be missing comes first, since it is the cheaper to look for.
        return not any(map(has_data, cause.unseen)) and all(map(has_data, cause.seen))

    def count(self, evidence: Expr) -> int:
        if isinstance(evidence, Metric) and not self.is_named(evidence):
            return 0
        return self.count_of(self.unrecorded.compile(evidence))

    def count_of(self, promql: str, reducer: str = "count") -> int:
        try:
            found = self._here(aggregate(reducer, filter(None, [self.unrecorded.cluster_label]), promql))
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
        """The index settles that a metric is absent, without a query."""
        source = self.unrecorded.source
        forms = series.forms if (series := source.names[metric]) else ()
        return metric in source.stand_ins or any(one.pattern or self.api.may_have(one.name) for one in forms)

    def live_names(self, metrics: Iterable[Metric]) -> list[str]:
        source = self.unrecorded.source
        found = filter(None, map(source.names.get, metrics))
        named = (
            replace(one, matchers=tuple(it for it in one.matchers if it.label in source.naming_labels)) for one in found
        )
        return [selector(one, []) if one.matchers else one.name for one in named]

    def series(self, evidence: Expr) -> list[Labels]:
        """Each replica's on its own."""
        return [labels for labels, _ in self._here(self._each_replica.compile(evidence))]

    @cached_property
    def _each_replica(self) -> PromQL:
        return replace(self.queries.dialect, recorded=False, replica_label=None).always_grouping

    def name_of_target(self, labels: Labels) -> str:
        own = (labels.get(one) for one in self.daemon_labels if one != "instance")
        return next(filter(None, own), labels.get("instance", ""))

    @property
    def daemon_labels(self) -> list[str]:
        """Those that tell its targets apart."""
        dims = (dim for dim in ("node", "rm") if any(dim in one.dims for one in self.diagnosis.targets))
        return [*self.unrecorded.labels(dims).values()]

    def _find_metrics(self, signal: Signal) -> list[Metric]:
        nodes = self.queries.dialect.nodes([signal.formula.build(Scope())])
        return [node for node in dict.fromkeys(nodes) if isinstance(node, Metric)]

    def _find_subjects(self, evidence: Expr, dims: Dims) -> Container[Subject]:
        if not dims:
            return [frozenset()] if self.count(evidence) else []
        return self.by_subject(self.unrecorded.compile(Scope(dims).roll_up(evidence, "count")), dims)

    def by_subject(self, promql: str, dims: Iterable[str]) -> dict[Subject, float]:
        """A cluster that the config does not name is called by the values of its labels."""
        names, found = self.unrecorded.labels(dims), self._here(promql)

        def subject(labels: Labels) -> Subject:
            guessed = "/".join(filter(None, map(labels.get, self.queries.dialect.grouped.clusters)))
            named = {"cluster": guessed} | {dim: labels.get(name, "") for dim, name in names.items()}
            return frozenset((dim, value) for dim, value in named.items() if value)

        return {subject(labels): value for labels, value in found if math.isfinite(value)}
