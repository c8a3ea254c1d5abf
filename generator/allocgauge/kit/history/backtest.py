"""A rule is tried on the user's own history: it advises from the earlier part, and is judged on the later."""

from collections.abc import Iterable

import numpy as np

from allocgauge.kit.history.archive import Period
from allocgauge.kit.history.grid import Values
from allocgauge.tables.text import lasting

_LEARNT_FROM = 2 / 3


class Split:
    """Cuts readings into an earlier and a later part.

    It divides only the time since the first reading, which can be far less than the period that was asked for.
    """

    def __init__(self, period: Period, timelines: Iterable[Values]) -> None:
        # The share of the period that lies before the first reading.
        self._before_data = min(
            (float((~np.isnan(values)).argmax() / len(values)) for values in timelines if np.isfinite(values).any()),
            default=0,
        )
        self._seconds = period.seconds * (1 - self._before_data)

    def __call__(self, values: Values) -> tuple[Values, Values]:
        cut = round(values.shape[-1] * (self._before_data + (1 - self._before_data) * _LEARNT_FROM))
        return values[..., :cut], values[..., cut:]

    @property
    def method(self) -> str:
        earlier = self._seconds * _LEARNT_FROM
        return f"Advised from the first {lasting(earlier)}, and judged on the last {lasting(self._seconds - earlier)}"
