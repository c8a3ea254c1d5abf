"""Sums over a period, for `usage`."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from math import isnan, nan

import numpy as np

from allocgauge.kit.history.archive import Period
from allocgauge.kit.history.grid import Grid, Subject, Values, total
from allocgauge.tables.table import lasting, percent_of, shown


class Ledger:
    """Named amounts for each subject. One that never had data is NaN."""

    def __init__(self) -> None:
        self.sums: dict[Subject, dict[str, float]] = defaultdict(lambda: defaultdict(lambda: nan))

    def add(self, subjects: Sequence[Subject], amounts: Mapping[str, Values]) -> None:
        """Each amount has a row for each subject, and a column for each bucket."""
        merged = Grid.merged((), subjects, np.stack([total(one) for one in amounts.values()], axis=1), np.add)
        for subject, row in zip(merged.subjects, merged.values.tolist(), strict=True):
            sums = self.sums[subject]
            for key, value in zip(amounts, row, strict=True):
                sums[key] = known_sum(sums[key], value)


def known_sum(*values: float) -> float:
    known = [one for one in values if not isnan(one)]
    return sum(known) if known else nan


def named(dims: Sequence[str], subject: Subject, blank: Mapping[str, str] = {}) -> str:
    return "/".join(value or blank.get(dim, f"(no {dim})") for dim, value in zip(dims, subject, strict=True)) or "all"


def coverage_note(title: str, seconds_with_data: Mapping[str, float], period: Period) -> str:
    """The seconds are by cluster."""
    parts = [
        f"{shown(min(percent_of(seconds, period.seconds) or 0, 100), '%')} of the period"
        + (f" in {cluster}" if cluster else "")
        for cluster, seconds in sorted(seconds_with_data.items())
    ]
    missing = period.seconds - min(seconds_with_data.values())
    gap = f" The gaps, up to {lasting(missing)}, are left out of the sums." if missing > period.seconds / 2000 else ""
    return f"{title} has data for {', '.join(parts)}.{gap}"
