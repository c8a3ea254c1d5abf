"""One pack's past in Datadog."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from allocgauge.backends.base import Unsupported
from allocgauge.backends.datadog.api import DatadogApi
from allocgauge.backends.datadog.history.lifetimes import CountedLifetimes
from allocgauge.backends.datadog.history.rollups import Rollups, by_thing, grid_of
from allocgauge.backends.datadog.queries import DatadogQueries
from allocgauge.backends.history.reader import HistoryReader
from allocgauge.backends.history.steps import COPY, EvenSteps
from allocgauge.config.model import Config
from allocgauge.expr import Expr, Metric
from allocgauge.kit.history.archive import FIVE_MINUTES, Period, Rollup, Steps
from allocgauge.kit.history.grid import Grid, Subject, Truths
from allocgauge.kit.history.lifetimes import Lifetimes, Things
from allocgauge.model.signals import Approximate, Signal, Unavailable
from allocgauge.pack import Pack

_BUCKETS_COMPARED = 6  # a mean over five minutes is much the same from two targets, so a few will do


class DatadogHistory(HistoryReader):
    def __init__(self, pack: Pack, config: Config, api: DatadogApi) -> None:
        self._pack, self._rollups = pack, Rollups(pack.title, api, DatadogQueries(pack, config))
        self._lifetimes, self.pace = CountedLifetimes(self._rollups), self._rollups.pace
        self._cautions: dict[str, None] = {}

    @staticmethod
    def as_stored(name: str) -> str:
        return name.lower()

    def expect(self, reads: int) -> None:
        self._rollups.expect(reads)

    def cautions(self) -> list[str]:
        return list(self._cautions)

    def lifetimes(self, clock: Metric, things: Things, period: Period, bucket: int, unit: int) -> Lifetimes:
        return self._lifetimes.lifetimes(clock, things, period, bucket, unit)

    def samples(
        self, of: Expr, rollup: Rollup, things: Things, period: Period, bucket: int, needed: Sequence[Subject] | None
    ) -> Grid:
        return by_thing(self._rollups.of_things(of, rollup, things, period, bucket), things)

    def steps(self, clock: Expr, period: Period, bucket: int) -> Iterator[Steps]:
        yield _Means(self._pack, self._rollups, self._cautions, period, bucket)


class _Means(EvenSteps):
    def __init__(self, pack: Pack, rollups: Rollups, cautions: dict[str, None], period: Period, bucket: int) -> None:
        compared = _BUCKETS_COMPARED * FIVE_MINUTES // bucket
        super().__init__(period, bucket, rollups.api.at, f"{pack.name}.datadog", compared)
        self._title, self._rollups, self._cautions = pack.title, rollups, cautions

    def copies(self, signal: Signal, by: tuple[str, ...]) -> tuple[Grid, Truths]:
        queries, found = self._rollups.queries, []
        variant, tag = queries.variant(signal), queries.source.target_tag
        if not isinstance(variant, Unavailable):
            grouping = {"cluster": (*queries.source.tags["cluster"].keys, tag)} if tag else {}
            dialect = replace(queries.dialect, bucket=self.step, grouping=grouping)
            with suppress(Unsupported):
                query = dialect.compile(queries.tree(signal, [dim for dim in by if dim in variant.formula.dims])).inline
                found = self._rollups.read(query, self.padded, self.step)
        if found and isinstance(variant, Approximate):
            self._cautions[f"{self._title}: {signal.title} is approximate. {variant.bound}"] = None
        if found:
            self._cautions[f"{self._title}'s figures are Datadog's means over five minutes, its peaks too."] = None
        named = [
            (queries.subject(tags, by) | {"origin": f"{tag}:{tags.get(tag)}"}, points)
            for sent, points in found
            if (tags := queries.source.history_tags(sent)) is not None
        ]
        if len(named) < len(found):
            self._cautions[f"{self._title}: {queries.source.history_caution}"] = None
        grid = grid_of((*by, *COPY), named, self.padded, self.step)
        # Nothing tells a lost run of a check from a subject that was absent, but a short bucket can lie between runs.
        return grid, np.full(grid.values.shape, self.step == FIVE_MINUTES)
