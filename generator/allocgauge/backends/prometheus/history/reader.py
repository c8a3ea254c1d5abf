"""One pack's past in a Prometheus."""

from collections.abc import Iterator, Sequence

import numpy as np

from allocgauge.backends.history.reader import HistoryReader
from allocgauge.backends.prometheus.api import PrometheusApi
from allocgauge.backends.prometheus.history.checks import cautions
from allocgauge.backends.prometheus.history.lifetimes import ScrapedLifetimes
from allocgauge.backends.prometheus.history.series import ThingSeries, most_possible
from allocgauge.backends.prometheus.history.steps import steps
from allocgauge.backends.prometheus.history.store import HistoryStore
from allocgauge.backends.prometheus.queries import PrometheusQueries
from allocgauge.config.model import Config
from allocgauge.expr import Expr, Metric
from allocgauge.kit.history.archive import Period, Rollup, Steps
from allocgauge.kit.history.grid import Grid, Subject, Values, anywhere, ratio
from allocgauge.kit.history.lifetimes import Lifetimes, Things
from allocgauge.pack import Pack


class PrometheusHistory(HistoryReader):
    def __init__(self, pack: Pack, config: Config, api: PrometheusApi, period: Period) -> None:
        self._pack, self._config, self._period = pack, config, period
        queries = PrometheusQueries(pack, config)
        self._store = HistoryStore(api, queries.section, queries.dialect.members, period)
        self._series, self.pace = ThingSeries(self._store), self._store.pace

    def cautions(self) -> list[str]:
        unrecorded = self._config.model_copy(update={"recording_rules": False})
        return cautions(self._pack, unrecorded, self._store, self._period)

    def lifetimes(self, clock: Metric, things: Things, period: Period, bucket: int, unit: int) -> Lifetimes:
        return ScrapedLifetimes(self._series, clock, things, period, unit).lifetimes(bucket)

    def samples(
        self, of: Expr, rollup: Rollup, things: Things, period: Period, bucket: int, needed: Sequence[Subject] | None
    ) -> Grid:
        # Writing out and compressing the decimals of a mean would cost the server more than working it out.
        copies, values = self._series.rolled_up(of, rollup, things, period, bucket, needed, rounded=rollup == "avg")
        is_spoilt = values > most_possible(of)
        values = np.where(is_spoilt, np.nan, values)
        keys = [copy.thing for copy in copies]
        if isinstance(of, Metric) and is_spoilt.any():
            spoilt = {key for key, holds in zip(keys, anywhere(is_spoilt), strict=True) if holds}
            more_keys, more = self._from_raw(of, rollup, things, period, bucket, spoilt)
            keys, values = keys + more_keys, np.vstack([values, more])
        return Grid.merged(things.dims, keys, values, np.fmax)

    def _from_raw(
        self, metric: Metric, rollup: Rollup, things: Things, period: Period, bucket: int, needed: set[Subject]
    ) -> tuple[list[Subject], Values]:
        """The rollup of only the possible samples, so that one absurd sample does not take its bucket with it."""
        raw = self._series.raw(metric, things, period, needed)
        cells = raw.rows, np.ceil((raw.times - period.start) / bucket).astype(int).clip(1) - 1
        highest, sums, counts = np.zeros((3, len(raw.copies), period.seconds // bucket))
        np.maximum.at(highest, cells, raw.values)
        np.add.at(sums, cells, raw.values)
        np.add.at(counts, cells, 1)
        values = np.where(counts > 0, highest, np.nan) if rollup == "max" else ratio(sums, counts)
        return [copy.thing for copy in raw.copies], values

    def steps(self, clock: Expr, period: Period, bucket: int) -> Iterator[Steps]:
        return steps(self._store, clock, period, bucket, self._config.recording_rules)
