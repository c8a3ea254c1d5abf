"""One pack's live telemetry on one backend, read as a config says."""

import math
from abc import ABC, abstractmethod
from collections.abc import Container, Iterable
from dataclasses import replace
from functools import cache

from allocgauge.config.model import Config
from allocgauge.dialects.promql_text import matcher, selector
from allocgauge.expr import Dims, Expr, Metric, Scope, walk
from allocgauge.expr.switches import Cases
from allocgauge.model.diagnosis import Cause, Evidence
from allocgauge.model.pack import Pack
from allocgauge.model.prometheus import Series
from allocgauge.model.signals import Signal
from allocgauge.probe.prometheus_api import Labels, PrometheusApi
from allocgauge.queries.prometheus import PrometheusQueries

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
    def __init__(self, pack: Pack, config: Config, api: PrometheusApi) -> None:
        super().__init__(pack, config)
        self.api = api
        self.settings = pack.settings(config).prometheus
        self.queries = PrometheusQueries(pack, config)
        self.diagnosis = pack.diagnosis.of_source.get(self.queries.dialect.source.id, pack.diagnosis)
        # Evidence is about what the exporters send, whatever has been recorded from it.
        self.unrecorded = replace(self.queries.dialect, recorded=False)
        # A report asks the same of every withheld row.
        self._subjects = cache(self._find_subjects)
        self._metrics_of = cache(self._find_metrics)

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
        def has_data(evidence: Evidence) -> bool:
            shared = frozenset() if isinstance(evidence, Series) else evidence.dims & set(dims)
            return frozenset(pair for pair in subject if pair[0] in shared) in self._subjects(evidence, shared)

        # What must be missing comes first, since it spares a healthy server the searches by name.
        return not any(map(has_data, cause.unseen)) and all(map(has_data, cause.seen))

    def count(self, evidence: Evidence) -> int:
        return self.count_of(self._text(evidence))

    def count_of(self, promql: str) -> int:
        return int(sum(value for _, value in self.api.query(f"count({promql})") if math.isfinite(value)))

    def names(self, series: Series) -> list[str]:
        found = self.api.query(f"count by (__name__) ({self._text(series)})")
        return sorted(labels.get("__name__", "") for labels, _ in found)

    def spelt(self, metrics: Iterable[Metric]) -> list[str]:
        return [series.name for metric in metrics if (series := self.unrecorded.source.names[metric])]

    def series(self, evidence: Expr) -> list[Labels]:
        """Each replica's on its own."""
        return [labels for labels, _ in self.api.query(replace(self.unrecorded, replica_label=None).compile(evidence))]

    def _find_metrics(self, signal: Signal) -> list[Metric]:
        nodes = self.queries.dialect.nodes([signal.formula.build(Scope())])
        return [node for node in nodes if isinstance(node, Metric)]

    def _find_subjects(self, evidence: Evidence, dims: Dims) -> Container[Subject]:
        if isinstance(evidence, Series) or not dims:
            return [frozenset()] if self.count(evidence) else []
        return self.by_subject(self.unrecorded.compile(Scope(dims).roll_up(evidence, "count")), dims)

    def _text(self, evidence: Evidence) -> str:
        if isinstance(evidence, Series):
            return selector(evidence, [matcher(*one) for one in self.settings.matchers])
        return self.unrecorded.compile(evidence)

    def by_subject(self, promql: str, dims: Iterable[str]) -> dict[Subject, float]:
        names = self.unrecorded.labels(dims)
        return {
            frozenset((dim, labels[name]) for dim, name in names.items() if labels.get(name)): value
            for labels, value in self.api.query(promql)
            if math.isfinite(value)
        }
