"""Signals at steps that follow the scrapes. A target's figures count only until its next scrape was due."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, lru_cache, partial
from itertools import groupby

import numpy as np

from allocgauge.backends.history.copies import LEAST_COMPARED, described
from allocgauge.backends.history.replies import finite, matrix
from allocgauge.backends.history.spans import MARGIN
from allocgauge.backends.history.steps import COPY, EvenSteps
from allocgauge.backends.prometheus.history.store import HistoryStore, Source, ends_of, window
from allocgauge.backends.prometheus.history.targets import Targets
from allocgauge.backends.prometheus.promql.dialect import PromQL
from allocgauge.backends.prometheus.promql.selectors import Guesses
from allocgauge.backends.scope import scope_of
from allocgauge.expr import Expr
from allocgauge.kit.history.archive import HOUR, Period
from allocgauge.kit.history.grid import Grid, Subject, Truths, anywhere
from allocgauge.model.signals import Signal

_WITHOUT_SCRAPES = 30  # the step at which other daemons are read while no target of the clock reports
_MOST_STEPS = 10_000  # Prometheus takes 11,000, and a margin is read too


def steps(store: HistoryStore, clock: Expr, period: Period, bucket: int, recorded: bool) -> Iterator["ScrapedSteps"]:
    """Each hour gets the longest step at which every scrape is seen. Hours with the same step are read together."""
    sources = [Targets.read(store, source, clock, period) for source in store.sources]
    scrapes = [found for targets in sources for found in targets.scrapes]
    hours = [Period(start, min(start + HOUR, period.end)) for start in range(period.start, period.end, HOUR)]
    if period.seconds % HOUR == 0:
        times = np.hstack([[], *(found.times for found in scrapes)])
        is_empty = [not np.any((times > hour.start - MARGIN) & (times <= hour.end)) for hour in hours]
        store.refuse_if_downsampled(clock, period, np.array(is_empty))
    longest = max((found.spacing for found in scrapes), default=_WITHOUT_SCRAPES)
    candidates = [step for step in range(min(bucket, longest), 0, -1) if bucket % step == 0]

    def read_with(hour: Period) -> tuple[int, int]:
        """The hour's step, and a number that changes before a query would have too many steps."""
        step = next((step for step in candidates if all(found.are_all_seen(step, hour) for found in scrapes)), 1)
        return step, (period.end - hour.end) // (_MOST_STEPS * step // HOUR * HOUR)

    for (step, _), run in groupby(reversed(hours), read_with):
        newest, *older = run
        during = Period((older or [newest])[-1].start, newest.end)
        yield ScrapedSteps(store, sources, during, step, longest, recorded)


class ScrapedSteps(EvenSteps):
    def __init__(
        self, store: HistoryStore, sources: Sequence[Targets], period: Period, step: int, spacing: int, recorded: bool
    ) -> None:
        super().__init__(period, step, store.api.at, store.section, LEAST_COMPARED * math.ceil(spacing / step))
        self._store, self._sources, self._spacing, self._recorded = store, sources, spacing, recorded

    def copies(self, signal: Signal, by: tuple[str, ...]) -> tuple[Grid, Truths]:
        scraped: dict[Subject, Truths] = {}
        evaluate = partial(self._evaluate, signal, by, scraped)
        # Records are cheaper to read. But they may not have been loaded all the time, or may skip scrapes.
        first_recorded = self._recorded and self._sources[0].source.dialect.scrape_seconds <= self._spacing
        grid = evaluate(recorded=first_recorded)
        if self._recorded and (self._gaps_in(grid).any() or not first_recorded):
            grid = grid.or_else(evaluate(recorded=not first_recorded))
        # A formula can withhold its figure while two targets claim to lead a cluster. They are then read as two
        # copies, which count once if they agree. One alone is not, since it may be a leader that has stood down.
        if self._gaps_in(grid).any() and any(len(targets.names) > 1 for targets in self._sources):
            apart = evaluate(recorded=False, each_alone=True)
            origins = np.isfinite(apart.by(("origin",), np.fmax).values).sum(axis=0)
            is_withheld = np.isnan(grid.values).all(axis=0) & (origins > 1)
            grid = grid.or_else(replace(apart, values=np.where(is_withheld, apart.values, np.nan)))
        self._store.note_arrival(signal, self.period, ~self._gaps_in(grid))
        return grid, np.array([scraped[subject] for subject in grid.subjects], dtype=bool).reshape(grid.values.shape)

    def _gaps_in(self, grid: Grid) -> Truths:
        return ~anywhere(np.isfinite(grid.values[:, self.inside]), axis=0)

    def _evaluate(
        self,
        signal: Signal,
        by: tuple[str, ...],
        scraped: dict[Subject, Truths],
        recorded: bool,
        each_alone: bool = False,
    ) -> Grid:
        """The grid of copies. `scraped` gets, for each of its subjects, the steps at which its target was fresh."""
        at, subjects, series = ends_of(self.padded, self.step), [], []
        for targets in self._sources:
            source = targets.source
            # A cluster's labels must stay wherever they are matched with another source's.
            apart = [label for label in targets.kept_apart if source.dialect.claimed or label not in targets.shared]
            dialect = _dialect(source, (*apart, *[targets.label] * each_alone), self._spacing, recorded)
            fresh = cache(partial(targets.are_fresh, at=at))
            tree = signal.formula.build(scope_of(signal, {*by, targets.dim} & signal.formula.dims, (), ()))
            for own_labels, points in self._store.evaluate(dialect, tree, self.padded, self.step):
                labels = {**targets.shared, **own_labels}
                subject = source.subject(labels, by, targets.dim)
                pairs = targets.identity(labels)
                of_origin = (pair for pair in pairs if pair[0] not in (*source.replica_labels, *source.cluster_labels))
                subjects.append(copy := (*(subject.get(dim, "") for dim in by), described(of_origin), described(pairs)))
                series.append(points)
                scraped[copy] = fresh(pairs) if targets.dim in tree.dims else np.ones(len(at), dtype=bool)
        values = finite(matrix(series, at))
        is_fresh = np.array([scraped[subject] for subject in subjects], dtype=bool).reshape(values.shape)
        return Grid.merged((*by, *COPY), subjects, np.where(is_fresh, values, np.nan), np.fmax)


@lru_cache(maxsize=32)
def _dialect(source: Source, kept_apart: tuple[str, ...], spacing: int, recorded: bool) -> PromQL:
    """Without a staleness marker, a series that ends would count for five minutes more.

    That matters for an exporter's queues and users. Formulas over a daemon's own gauges are left short, since those
    gauges end only with their target.
    """
    lookback = None if source.dialect.source.works_facts_out else window(spacing)
    return replace(source.dialect, guesses=Guesses(kept_apart), recorded=recorded, lookback=lookback)
