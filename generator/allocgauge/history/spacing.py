"""How far apart samples lie. It is measured, since it can differ between targets and change during a period."""

import numpy as np

from allocgauge.backends.history import HistoryReader
from allocgauge.expr import Metric
from allocgauge.kit.history.archive import Period
from allocgauge.kit.history.grid import Grid, Values, largest

_COUNTS_PROBED = 3
_SHORTEST_PROBE = 1200  # several samples, even at the longest scrape interval


class Spacings:
    """Targets with one scrape interval have the same count in a full bucket, so one of them is timed for all."""

    def __init__(self, backend: HistoryReader) -> None:
        self._backend = backend
        self._known: dict[tuple[int, float], float] = {}  # by the bucket's length and its count

    @property
    def shortest(self) -> int:
        return int(np.fmin.reduce([self._backend.scrape_seconds, *self._known.values()]))

    def of(self, metric: Metric, counts: Grid, target: tuple[str, ...], period: Period) -> Values:
        bucket = period.seconds // counts.values.shape[1]
        fullest = counts.by(target, np.fmax).rows(counts.keys(target))
        found, times = np.unique(fullest[fullest > 0], return_counts=True)
        probed = np.full_like(fullest, np.nan)
        usual = np.nan
        for count in found[np.argsort(times)[-_COUNTS_PROBED:]]:
            if (bucket, count) not in self._known:
                row, column = np.argwhere(counts.values == count)[0]
                end = period.start + (int(column) + 1) * bucket
                names = dict(zip(counts.dims, counts.subjects[row], strict=True))
                self._known[bucket, count] = self._probe(metric, names, Period(end - max(bucket, _SHORTEST_PROBE), end))
            probed[fullest == count] = self._known[bucket, count]
            usual = np.nan_to_num(self._known[bucket, count], nan=usual)
        # A bucket with a rare count has a gap, or a short run. It takes after its target, or else the fleet.
        of_target = np.nan_to_num(largest(probed), nan=np.nan_to_num(usual, nan=self._backend.scrape_seconds))
        spacing = np.where(np.isnan(probed), of_target[:, None], probed)
        return np.where(fullest > 1, np.fmin(spacing, bucket / np.fmax(fullest, 1)), spacing)

    def _probe(self, metric: Metric, names: dict[str, str], period: Period) -> float:
        fine = self._backend.finest_seconds
        period = Period(period.start // fine * fine, period.end // fine * fine)
        # Datadog's name for a cluster joins two tags, and so is no filter.
        where = {dim: name for dim, name in names.items() if name and dim in metric.dims - {"cluster"}}
        found = self._backend.scrapes(metric.where(**where), tuple(names), period)
        [counts] = found.rows([tuple(names.values())])
        filled = np.flatnonzero(counts > 0)
        if len(filled) < 2:
            return np.nan
        gaps = np.diff(filled)
        unbroken = gaps < 1.5 * gaps.min() + 1
        mean, tick = fine * gaps[unbroken].sum() / counts[filled[1:]][unbroken].sum(), self._backend.tick_seconds
        return tick * max(1, round(float(mean) / tick))
