"""The past, from Prometheus's range queries."""

import re
from dataclasses import replace
from datetime import timedelta

import numpy as np

from allocgauge.backends.history import HistoryReader, RawSeries, grid_of
from allocgauge.backends.prometheus.api import PrometheusApi
from allocgauge.backends.prometheus.doctor.findings import faults
from allocgauge.backends.prometheus.promql.dialect import NOTHING, PromQL
from allocgauge.backends.prometheus.queries import PrometheusQueries
from allocgauge.config.model import Config
from allocgauge.expr import Expr, Metric, OverTime
from allocgauge.kit.history.archive import FIVE_MINUTES, Period, Rollup
from allocgauge.kit.history.grid import Grid
from allocgauge.model.signals import Signal
from allocgauge.pack import Pack


def _window(bucket: int) -> timedelta:
    """Before Prometheus 3 a range holds both its ends, so a sample on the edge would count in two buckets."""
    return timedelta(seconds=bucket, milliseconds=-1)


class PrometheusHistory(HistoryReader):
    tick_seconds = finest_seconds = 1

    def __init__(self, pack: Pack, config: Config, api: PrometheusApi, period: Period) -> None:
        self._pack, self._unrecorded = pack, config.model_copy(update={"recording_rules": False})
        self._api, self._names = api, api.names_during(period.start, period.end)
        self._inline = PrometheusQueries(pack, self._unrecorded).adding_clusters()
        self._recorded = PrometheusQueries(pack, config).adding_clusters() if config.recording_rules else None
        steps = (step for step in range(1, config.scrape_interval + 1) if FIVE_MINUTES % step == 0)
        self.scrape_seconds = self.figure_seconds = max(steps)

    def cautions(self) -> list[str]:
        return list(faults(self._pack, self._unrecorded, self._api))

    def samples(self, of: Expr, rollup: Rollup, by: tuple[str, ...], period: Period, bucket: int, step: int) -> Grid:
        tree = OverTime(rollup, of, _window(bucket), step=timedelta(seconds=step))
        ends = range(period.start + bucket, period.end + 1, bucket)
        series = [series for source in self._inline.dialect.members for series in self._series(source, tree, by, ends)]
        return grid_of(by, series, ends, adding=rollup in ("sum", "count"))

    def scrapes(self, of: Expr, by: tuple[str, ...], period: Period) -> Grid:
        """Replicas scrape at different moments, so each subject is read from the one that has the most samples."""
        tree = OverTime("count", of, _window(self.finest_seconds))
        ends = range(period.start + self.finest_seconds, period.end + 1, self.finest_seconds)
        sources = (replace(source, replicas_apart=True) for source in self._inline.dialect.members)
        series = [series for source in sources for series in self._series(source, tree, by, ends)]
        shortest_first = sorted(series, key=lambda pair: len(pair[1]))
        fullest = {frozenset(subject.items()): (subject, points) for subject, points in shortest_first}
        return grid_of(by, list(fullest.values()), ends)

    def figures(self, signal: Signal, by: tuple[str, ...], period: Period, bucket: int) -> Grid:
        """Recording rules are cheaper to read, but may not have been loaded for all of the period."""
        ends = range(period.start + bucket, period.end + 1, bucket)

        def read(queries: PrometheusQueries) -> Grid:
            return grid_of(by, self._series(queries.dialect, queries.tree(signal, by), by, ends), ends)

        if not self._recorded:
            return read(self._inline)
        recorded = read(self._recorded)
        if not np.isnan(recorded.values).all(axis=0).any():
            return recorded
        inline = read(self._inline)
        subjects = list(dict.fromkeys((*recorded.subjects, *inline.subjects)))
        preferred = recorded.rows(subjects)
        return replace(
            inline, subjects=subjects, values=np.where(np.isnan(preferred), inline.rows(subjects), preferred)
        )

    def _series(self, dialect: PromQL, tree: Expr, by: tuple[str, ...], ends: range) -> list[RawSeries]:
        if (promql := dialect.compile(tree)) == NOTHING or not (dialect.recorded or self._may_have(dialect, tree)):
            return []
        if dialect.grouped.replicas and not dialect.replicas_apart:
            promql = dialect.across_guessed_replicas(promql)
        series = self._api.points(promql, ends[0], ends[-1], ends.step)
        return [(dialect.subject(labels, by), points) for labels, points in series]

    def _may_have(self, dialect: PromQL, tree: Expr) -> bool:
        """Whether any metric of the tree existed. A long formula costs time at every step, even over no series."""
        read = (
            member.source.names.get(node)
            for member in dialect.members
            for node in member.nodes([tree])
            if isinstance(node, Metric)
        )
        names = self._names
        return names is None or any(
            any(map(re.compile(form.name).fullmatch, names)) if form.pattern else form.name in names
            for series in filter(None, read)
            for form in series.forms
        )
