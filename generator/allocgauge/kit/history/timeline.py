"""Readings over a whole period, put together from its slices."""

import math

import numpy as np

from allocgauge.kit.history.archive import FIVE_MINUTES, Period
from allocgauge.kit.history.grid import Grid, Subject, Values, ratio


class Timeline:
    """One value for each subject and bucket: the mean of the bucket's readings, or with `peaks`, the largest."""

    def __init__(self, period: Period, peaks: bool = False, bucket: int = FIVE_MINUTES) -> None:
        self._peaks, self._bucket = peaks, bucket
        self.origin = period.start // bucket * bucket
        self.length = math.ceil((period.end - self.origin) / bucket)
        # These rows are most of the memory that a run takes, so they are float32, which is exact enough.
        self._rows: dict[Subject, np.ndarray] = {}

    def add(self, grid: Grid, during: Period) -> None:
        columns = grid.values.shape[1]
        buckets = (during.start + np.arange(columns) * (during.seconds // columns) - self.origin) // self._bucket
        places, firsts = np.unique(buckets, return_index=True)
        if self._peaks:
            values = np.fmax.reduceat(grid.values, firsts, axis=1)
        else:
            counts = np.add.reduceat(~np.isnan(grid.values), firsts, axis=1, dtype=float)
            values = ratio(np.add.reduceat(np.nan_to_num(grid.values), firsts, axis=1), counts)
        for subject, row in zip(grid.subjects, values, strict=True):
            if subject not in self._rows:
                self._rows[subject] = np.full(self.length, np.nan, dtype=np.float32)
            self._rows[subject][places] = np.fmax(self._rows[subject][places], row)

    def __getitem__(self, subject: Subject) -> Values:
        return self._rows[subject].astype(float) if subject in self._rows else np.full(self.length, np.nan)
