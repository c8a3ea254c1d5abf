"""The past, from Datadog's rollups."""

from dataclasses import replace

from allocgauge.backends.base import Unsupported
from allocgauge.backends.datadog.api import DatadogApi
from allocgauge.backends.datadog.queries import DatadogQueries
from allocgauge.backends.history import HistoryReader, grid_of
from allocgauge.config.model import Config
from allocgauge.expr import Expr, Filter, Metric, Where
from allocgauge.kit.history.archive import FIVE_MINUTES, Period, Rollup
from allocgauge.kit.history.grid import Grid
from allocgauge.model.signals import Approximate, Signal, Unavailable
from allocgauge.pack import Pack


class DatadogHistory(HistoryReader):
    # The API widens any bucket below 5 minutes over a day, and below 20 s over an hour.
    # See docs.datadoghq.com/dashboards/functions/rollup.
    figure_seconds, finest_seconds = FIVE_MINUTES, 20
    scrape_seconds = tick_seconds = 10  # the Agent flushes DogStatsD this often
    lowercases_names = True

    def __init__(self, pack: Pack, config: Config, api: DatadogApi) -> None:
        self._cautions: dict[str, None] = {}
        self._api, self._pack = api, pack
        self._queries = DatadogQueries(pack, config)

    def cautions(self) -> list[str]:
        return list(self._cautions)

    def samples(self, of: Expr, rollup: Rollup, by: tuple[str, ...], period: Period, bucket: int, step: int) -> Grid:
        where: tuple[Filter, ...] = ()
        if isinstance(of, Where):
            where, of = of.filters, of.of
        if not isinstance(of, Metric) or not self._queries.source.names.get(of) or rollup == "last":
            return self._read("", by, period, bucket)
        space = "sum" if rollup in ("sum", "count") else "max"
        query = replace(self._queries.dialect, bucket=bucket).rolled_up(of, space, rollup, by, where)
        return self._read(query, by, period, bucket)

    def figures(self, signal: Signal, by: tuple[str, ...], period: Period, bucket: int) -> Grid:
        variant = self._queries.variant(signal)
        if isinstance(variant, Unavailable):
            return self._read("", by, period, bucket)
        had = tuple(dim for dim in by if dim in variant.formula.dims)
        try:
            query = replace(self._queries.dialect, bucket=bucket).compile(self._queries.tree(signal, had)).inline
        except Unsupported:
            query = ""
        grid = self._read(query, by, period, bucket)
        if grid.subjects and isinstance(variant, Approximate):
            self._cautions[f"{self._pack.title}: {signal.title} is approximate. {variant.bound}"] = None
        if grid.subjects:
            self._cautions[f"{self._pack.title}'s figures are Datadog's means over five minutes, its peaks too."] = None
        return grid

    def _read(self, query: str, by: tuple[str, ...], period: Period, bucket: int) -> Grid:
        found = self._api.points(query, period.start, period.end - 1, bucket) if query else []
        series = [(self._queries.subject(tags, by), points) for tags, points in found]
        return grid_of(by, series, range(period.start, period.end, bucket), unit=1000)
