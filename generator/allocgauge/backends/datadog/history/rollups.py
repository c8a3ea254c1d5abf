"""The calls that read the past. Datadog limits their rate, so their number is told first."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from allocgauge.backends.datadog.api import DatadogApi
from allocgauge.backends.datadog.queries import DatadogQueries
from allocgauge.backends.history.pace import Pace
from allocgauge.backends.history.replies import Points, finite, matrix
from allocgauge.expr import Expr, Metric
from allocgauge.kit.history.archive import HOUR, Period, Rollup
from allocgauge.kit.history.grid import Grid, Subject
from allocgauge.kit.history.lifetimes import Things
from allocgauge.model.discovery import Labels

# Over more than a day, the API widens buckets of five minutes, and a slice is read with a margin on each side.
# See docs.datadoghq.com/dashboards/functions/rollup.
_LONGEST_SLICE = 23 * HOUR

log = logging.getLogger(__name__)


class Rollups:
    def __init__(self, title: str, api: DatadogApi, queries: DatadogQueries) -> None:
        self.api, self.queries, self.pace = api, queries, Pace(_LONGEST_SLICE)
        self._title = title

    def expect(self, calls: int) -> None:
        if self.pace.calls + calls > self.pace.expected:
            self.pace.expected = self.pace.calls + calls
            log.warning("Reading %s's history takes at most %d calls to Datadog.", self._title, self.pace.expected)

    def read(self, query: str, period: Period, bucket: int) -> list[tuple[Labels, Points]]:
        found = self.pace.read(lambda part: self.api.points(query, part.start, part.end - 1, bucket), period, bucket)
        self.pace.fit(len(found), period, bucket)
        return found

    def of_things(self, of: Expr, rollup: Rollup, things: Things, period: Period, bucket: int) -> Grid:
        """By all the dimensions. A series with two values of a tag is in the group of each, so nothing is added up."""
        found = []
        # Datadog has no rollup for the last value. See docs.datadoghq.com/dashboards/functions/rollup.
        if isinstance(of, Metric) and rollup != "last" and self.queries.source.names.get(of):
            query = replace(self.queries.dialect, bucket=bucket).rolled_up(of, "max", rollup, things.dims)
            found = [
                (self.queries.subject(tags, things.dims), points) for tags, points in self.read(query, period, bucket)
            ]
        # A host with two `env` tags would put what runs on it into two clusters.
        clusters: dict[Subject, str] = {}
        for names, _ in sorted(found, key=lambda series: series[0].get("cluster", "")):
            if names.get(things.id):
                thing = tuple(names.get(dim, "") for dim in (things.target, things.id, *things.parts))
                names["cluster"] = clusters.setdefault(thing, names.get("cluster", ""))
        return grid_of(things.dims, found, period, bucket)


def grid_of(
    dims: tuple[str, ...], found: Sequence[tuple[Mapping[str, str], Points]], period: Period, bucket: int
) -> Grid:
    values = finite(matrix([points for _, points in found], range(period.start, period.end, bucket), unit=1000))
    return Grid.merged(dims, (tuple(names.get(dim, "") for dim in dims) for names, _ in found), values, np.fmax)


def by_thing(grid: Grid, things: Things) -> Grid:
    keys = (things.key(dict(zip(grid.dims, subject, strict=True))) for subject in grid.subjects)
    return Grid.merged(things.dims, keys, grid.values, np.fmax)
