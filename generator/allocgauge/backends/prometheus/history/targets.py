"""When the targets that each show a whole cluster were scraped, and which labels tell their copies apart."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from allocgauge.backends.history.replies import flattened
from allocgauge.backends.history.spans import MARGIN, spacings
from allocgauge.backends.prometheus.history.store import HistoryStore, Source, metrics_of, without
from allocgauge.expr import Expr
from allocgauge.kit.discovery import NAME
from allocgauge.kit.history.archive import FINEST, Period
from allocgauge.kit.history.grid import Truths, Values, anywhere
from allocgauge.model.discovery import Labels
from allocgauge.model.prometheus import carriers


@dataclass(frozen=True)
class Scrapes:
    """When one replica scraped one target."""

    labels: Labels
    times: Values
    spacing: int

    def are_fresh(self, at: range) -> Truths:
        last = np.hstack([-np.inf, self.times])[np.searchsorted(self.times, at, side="right")]
        return np.asarray(at - last < self.spacing)

    def are_all_seen(self, step: int, during: Period) -> bool:
        """Whether each scrape is the latest one at some step."""
        first, last = np.searchsorted(self.times, (during.start - step, during.end), side="right")
        times = self.times[first:last]
        return not len(times) or (step <= self.spacing and bool(np.diff(np.ceil(times / step)).all()))


@dataclass(frozen=True)
class Targets:
    """One source's targets in a slice."""

    source: Source
    dim: str  # the dimension that names a target
    scrapes: Sequence[Scrapes]

    @classmethod
    def read(cls, store: HistoryStore, source: Source, clock: Expr, period: Period) -> "Targets":
        dialect, [dim] = source.dialect, clock.dims - {"cluster"}
        own = (dialect.spelling(name) for metric in metrics_of(dialect, clock) for name in metric.dims - clock.dims)
        dropped = {NAME, *dialect.source.naming_labels, *(label for found in own if found for label in carriers(found))}
        series = defaultdict(list)
        for labels, points in store.raw(dialect, clock, period.padded(MARGIN)):
            series[frozenset(without(labels, dropped).items())].append(points)
        scrapes = []
        for label_set, pieces in series.items():
            rows, times, _ = flattened(pieces)
            spacing, times = np.fmin.reduce(spacings(rows, times, len(pieces))), np.unique(times)
            if np.isnan(spacing) and len(times) > 2 and len(series) == 1:
                raise store.too_coarse(int(times[-1]))
            scrapes.append(Scrapes(dict(label_set), times, max(1, round(np.nan_to_num(spacing, nan=FINEST)))))
        return cls(source, dim, scrapes)

    @cached_property
    def label(self) -> str:
        return self.source.dialect.labels([self.dim])[self.dim]

    @cached_property
    def names(self) -> set[str]:
        return {found.labels.get(self.label, "") for found in self.scrapes}

    @cached_property
    def kept_apart(self) -> tuple[str, ...]:
        """The labels of clusters and replicas that the targets have, and any in which copies of a target differ."""
        usual = *self.source.cluster_labels, *self.source.replica_labels
        if not self.scrapes:
            return usual
        present = {label for found in self.scrapes for label in found.labels} - {self.source.dialect.cluster_label}

        def varies(label: str) -> bool:
            pairs = {(found.labels.get(self.label), found.labels.get(label)) for found in self.scrapes}
            return len(pairs) > len(self.names)

        return tuple(sorted(label for label in present if label in usual or varies(label)))

    @cached_property
    def shared(self) -> Labels:
        """Those of the labels that have one value on all the targets. A query is shorter without them."""
        values = {label: {found.labels.get(label, "") for found in self.scrapes} for label in self.kept_apart}
        return {label: value for label, found in values.items() if len(found) == 1 for value in found}

    def identity(self, labels: Labels) -> frozenset[tuple[str, str]]:
        """The labels that say which target and replica a series is from."""
        names = self.label, self.source.dialect.cluster_label, *self.kept_apart
        return frozenset((label, value) for label, value in labels.items() if label in names)

    def are_fresh(self, identity: frozenset[tuple[str, str]], at: range) -> Truths:
        """Whether a series' target had just been scraped. A record can lack some of its target's labels."""
        own = [found for found in self.scrapes if self.identity(found.labels) == identity]
        own = own or [found for found in self.scrapes if identity <= found.labels.items()]
        return anywhere(np.array([found.are_fresh(at) for found in own] or [np.ones(len(at), dtype=bool)]), axis=0)
