"""The past, from Prometheus's range queries."""

import re
from dataclasses import replace
from datetime import timedelta
from typing import Any

import numpy as np

from allocgauge.backends.history import HistoryReader, grid_of
from allocgauge.backends.prometheus.api import Labels, PrometheusApi
from allocgauge.backends.prometheus.doctor.findings import faults
from allocgauge.backends.prometheus.promql.dialect import NOTHING, PromQL
from allocgauge.backends.prometheus.queries import PrometheusQueries
from allocgauge.config.model import Config
from allocgauge.expr import Expr, Metric, OverTime
from allocgauge.kit.history.archive import FIVE_MINUTES, Period, Rollup
from allocgauge.kit.history.grid import Grid, Subject
from allocgauge.model.prometheus import Label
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
        steps = (one for one in range(1, config.scrape_interval + 1) if FIVE_MINUTES % one == 0)
        self.scrape_seconds = self.figure_seconds = max(steps)

    def cautions(self) -> list[str]:
        return list(faults(self._pack, self._unrecorded, self._api))

    def samples(self, of: Expr, rollup: Rollup, by: tuple[str, ...], period: Period, bucket: int, step: int) -> Grid:
        tree = OverTime(rollup, of, _window(bucket), step=timedelta(seconds=step))
        ends = range(period.start + bucket, period.end + 1, bucket)
        series = [one for source in self._inline.dialect.members for one in self._series(source, tree, by, ends)]
        return grid_of(by, series, ends, adding=rollup in ("sum", "count"))

    def scrapes(self, of: Expr, by: tuple[str, ...], period: Period) -> Grid:
        """Replicas scrape at different moments, so each subject is read from the one that has the most samples."""
        tree = OverTime("count", of, _window(self.finest_seconds))
        ends = range(period.start + self.finest_seconds, period.end + 1, self.finest_seconds)
        sources = (replace(source, replicas_apart=True) for source in self._inline.dialect.members)
        series = [one for source in sources for one in self._series(source, tree, by, ends)]
        fullest = dict(sorted(series, key=lambda one: len(one[1])))
        return grid_of(by, list(fullest.items()), ends)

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

    def _series(self, dialect: PromQL, tree: Expr, by: tuple[str, ...], ends: range) -> list[tuple[Subject, Any]]:
        if (promql := dialect.compile(tree)) == NOTHING or not (dialect.recorded or self._may_have(dialect, tree)):
            return []
        if dialect.grouped.replicas and not dialect.replicas_apart:
            promql = dialect.across_guessed_replicas(promql)
        spellings = [dialect.spelling(dim) for dim in by]
        empty = [one.for_empty if isinstance(one, Label) else "" for one in spellings]

        def subject(labels: Labels) -> Subject:
            found = (labels.get(one.name, "") if one else "" for one in spellings)
            return tuple("" if value == stand_in else value for value, stand_in in zip(found, empty, strict=True))

        return [(subject(labels), points) for labels, points in self._api.points(promql, ends[0], ends[-1], ends.step)]

    def _may_have(self, dialect: PromQL, tree: Expr) -> bool:
        """A long formula costs time at every step, even over no series."""
        read = (
            one.source.names.get(node)
            for one in dialect.members
            for node in one.nodes([tree])
            if isinstance(node, Metric)
        )
        names = self._names
        return names is None or any(
            any(map(re.compile(form.name).fullmatch, names)) if form.pattern else form.name in names
            for series in filter(None, read)
            for form in series.forms
        )
