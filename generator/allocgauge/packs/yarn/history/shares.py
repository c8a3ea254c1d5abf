"""The share of its parent that each queue should have. docs/explanation/sizing.md states the rule."""

import numpy as np

from allocgauge.kit.history.grid import Values, percentile

_LEAST_SHARE = 5  # percent, so that an idle queue can still start an application
_PARTS = 1000  # shares are given in tenths of a percent


def need(demand: Values, size: Values, percent: float) -> float:
    """As a share of the partition, in the resource of which it needs the most. NaN if there is nothing to go by.

    An application can ask for many times the cluster, so demand counts only up to the partition's size.
    """
    shares = np.fmax.reduce(np.minimum(demand / size[:, None], 1))
    if np.isnan(shares).all():
        return np.nan
    # The mean speaks for a queue that is busy too seldom for the percentile to see it.
    return max(percentile(shares, percent), float(np.nanmean(shares)))


def shares(needs: Values) -> Values:
    """Percentages that add up to 100. At least one need must be above 0."""
    least = min(_LEAST_SHARE, 50 / len(needs))
    at_least = np.zeros(len(needs), dtype=bool)
    while True:
        found = np.where(at_least, least, (100 - least * at_least.sum()) * needs / needs[~at_least].sum())
        if not (found < least).any():
            break
        at_least |= found < least
    parts = found * _PARTS / 100
    whole = np.floor(parts + 1e-9)
    whole[np.argsort(whole - parts, kind="stable")[: round(_PARTS - whole.sum())]] += 1
    return np.asarray(whole * 100 / _PARTS)
