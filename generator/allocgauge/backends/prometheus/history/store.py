"""The queries about the past, over all of a pack's sources."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import timedelta

import numpy as np

from allocgauge.backends.history.pace import Pace
from allocgauge.backends.history.replies import NOT_POINTS, Points, matrix
from allocgauge.backends.prometheus.api import PrometheusApi
from allocgauge.backends.prometheus.history.clusters import ClusterNames
from allocgauge.backends.prometheus.promql.dialect import NOTHING, PromQL
from allocgauge.backends.prometheus.promql.selectors import Guesses
from allocgauge.errors import RemoteError
from allocgauge.expr import Expr, Metric, OverTime
from allocgauge.kit.history.archive import DAY, FIVE_MINUTES, HOUR, Period, moment
from allocgauge.kit.history.grid import Truths
from allocgauge.model.discovery import Labels

_LONGEST_SLICE = 4 * DAY

Series = tuple[Labels, Points]


def window(seconds: float) -> timedelta:
    """Before Prometheus 3 a range holds both its ends, so a sample on the edge would count in two buckets."""
    return timedelta(seconds=seconds, milliseconds=-1)


class Source:
    """One of the pack's sources. Its queries keep every replica and cluster apart, and leave the merging to us."""

    def __init__(self, configured: PromQL) -> None:
        self.cluster_labels = configured.guesses.clusters
        self.replica_labels = tuple(filter(None, (configured.replica_label, *configured.guesses.replicas)))
        self.dialect = replace(configured.always_grouping, replica_label=None, guesses=Guesses(), recorded=False)
        self._clusters = ClusterNames()

    def subject(self, labels: Labels, dims: Sequence[str], target: str) -> dict[str, str]:
        """`target` is the dimension that names what was scraped."""
        names = self.dialect.subject(labels, ("cluster", target, *dims))
        if self.cluster_labels:
            names["cluster"] = self._clusters.of(names.get(target, ""), labels, self.cluster_labels)
        return names


class HistoryStore:
    def __init__(self, api: PrometheusApi, section: str, sources: Sequence[PromQL], period: Period) -> None:
        self.api, self.sources, self.pace = api, [Source(dialect) for dialect in sources], Pace(_LONGEST_SLICE)
        self.period = period
        self.section = section  # of the config, for messages
        self._names = api.names_during(period.start, period.end)
        self.arrived: dict[int, set[object]] = defaultdict(set)  # by the end of an hour, what had data in it
        self.metrics_read: set[Metric] = set()

    def evaluate(self, dialect: PromQL, tree: Expr, period: Period, step: int, **options: str) -> list[Series]:
        """The tree at the end of each step. The series that have the newest data come first."""
        may_have_data = dialect.recorded or self._may_have(dialect, tree, period)
        if not may_have_data or (promql := dialect.compile(tree)) == NOTHING:
            return []

        def ask(part: Period) -> list[Series]:
            # Some servers move a query's times to multiples of its step, so a lone point is asked for with a step of 1.
            found = self.api.points(promql, part.start + step, part.end, step if part.seconds > step else 1, options)
            self.pace.fit(len(found), part, step)
            return found

        return _newest_first(self.pace.read(ask, period, step))

    def raw(self, dialect: PromQL, metric: Expr, period: Period) -> list[Series]:
        """The samples as they were scraped. Nothing is read beyond the moment at which the period was asked for."""
        if not self._may_have(dialect, metric, period):
            return []

        def ask(part: Period) -> list[Series]:
            selectors = dialect.selectors_of(metric)
            return [series for text in selectors for series in self.api.samples(text, part.seconds, part.end)]

        return _newest_first(self.pace.read(ask, Period(period.start, min(period.end, int(self.api.at))), FIVE_MINUTES))

    def note_arrival(self, what: object, period: Period, has_data: Truths) -> None:
        """`has_data` has a value for each of the period's buckets."""
        ends = period.start + (np.flatnonzero(has_data) + 1) * (period.seconds // len(has_data))
        for hour in np.unique(-(-ends // HOUR) * HOUR).tolist():
            self.arrived[hour].add(what)

    def refuse_if_downsampled(self, clock: Expr, period: Period, is_empty: Truths) -> None:
        """Thanos can keep means of five minutes or an hour for longer than samples.

        `is_empty` has a truth for each hour. A mean is stamped later than its samples, so an hour that follows one
        with samples must not count as empty.
        """
        if is_empty.any():
            tree = OverTime("count", clock, window(HOUR)).reduce("count", ())
            found = (
                self.evaluate(source.dialect, tree, period, HOUR, max_source_resolution="1h") for source in self.sources
            )
            counts = matrix([points for reply in found for _, points in reply], ends_of(period, HOUR))
            if len(hours := np.flatnonzero((counts > 0).any(axis=0) & is_empty)):
                raise self.too_coarse(period.start + (int(hours[-1]) + 1) * HOUR)

    def too_coarse(self, until: int) -> RemoteError:
        return RemoteError(
            f"{self.api.url} has only downsampled data, or samples over five minutes apart, in the hour before "
            f"{moment(until)}. That does not show when tasks ran, or their peaks. Try --since {moment(until + HOUR)}."
        )

    def _may_have(self, dialect: PromQL, tree: Expr, period: Period) -> bool:
        """Whether any metric of the tree existed. A long formula costs time at every step, even over no series."""
        self.metrics_read.update(metrics := [*metrics_of(dialect, tree)])
        # The names are those of the period. A read from well before it is of a plain metric, which costs little.
        names = self._names if period.start >= self.period.start - 2 * HOUR else None
        return names is None or any(
            any(map(re.compile(form.name).fullmatch, names)) if form.pattern else form.name in names
            for metric in metrics
            if (series := dialect.source.names.get(metric))
            for form in series.forms
        )


def metrics_of(dialect: PromQL, tree: Expr) -> Iterator[Metric]:
    return (node for node in dialect.nodes([tree]) if isinstance(node, Metric))


def without(labels: Labels, dropped: Iterable[str]) -> Labels:
    kept = dict(labels)
    for label in dropped:
        kept.pop(label, None)
    return kept


def ends_of(period: Period, bucket: int) -> range:
    return range(period.start + bucket, period.end + 1, bucket)


def _newest_first(found: list[Series]) -> list[Series]:
    """Among series that end in the same five minutes, those with fewer labels come first."""
    try:
        return sorted(found, key=lambda series: (-(series[1][-1][0] // FIVE_MINUTES), len(series[0])))
    except (LookupError, TypeError):
        raise RemoteError(NOT_POINTS) from None
