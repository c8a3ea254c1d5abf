"""The share of its parent that each queue should have. docs/explanation/sizing.md states the rule."""

import numpy as np

from allocgauge.kit.history.grid import Values, percentile

_LEAST_SHARE = 5  # percent, so that an idle queue can still start an application
_PARTS = 1000  # shares are given in tenths of a percent


def need(demand: Values, size: Values, percent: float) -> float:
    """A queue's need, as a share of the partition in the resource that it wants most. NaN if there is no data.

    An application can ask for many times the cluster, so demand counts only up to the partition's size.
    """
    shares = np.fmax.reduce(np.minimum(demand / size[:, None], 1))
    if np.isnan(shares).all():
        return np.nan
    # The mean is a floor, for a queue that is busy too seldom to show in the percentile.
    return max(percentile(shares, percent), float(np.nanmean(shares)))


def shares(needs: Values) -> Values:
    """Siblings' percentages of their parent, in proportion to their needs. At least one need must be above 0."""
    least = min(_LEAST_SHARE, 50 / len(needs))
    at_floor = np.zeros(len(needs), dtype=bool)
    while True:
        percents = np.where(at_floor, least, (100 - least * at_floor.sum()) * needs / needs[~at_floor].sum())
        if not (percents < least).any():
            break
        at_floor |= percents < least
    # Round down, and give the parts that are left to the largest remainders, so that the sum is exactly 100.
    parts = percents * _PARTS / 100
    whole = np.floor(parts + 1e-9)
    whole[np.argsort(whole - parts, kind="stable")[: round(_PARTS - whole.sum())]] += 1
    return np.asarray(whole * 100 / _PARTS)
