"""What a queue must keep, what it needs, and how siblings trade. docs/explanation/sizing.md states the rule."""

import numpy as np

from allocgauge.kit.history.grid import Values, percentile

# A user's limit is the guarantee times user-limit-factor. This room keeps a job whole down to a factor of 0.5.
_ROOM_ABOVE_PEAK = 2
_AM_PERCENT = 0.1  # the default of maximum-am-resource-percent, which on a busy cluster is a share of the guarantee
_LEAST_KEPT = 0.25  # of today's guarantee, for work that the period did not show
_PARTS = 10_000  # shares are given in hundredths of a percent
_NOISE = 0.01  # of a part; timelines hold 32-bit floats


def kept(guarantee: float, peak: float, peak_of_masters: float) -> float:
    """How much of its guarantee a queue must keep. With no reading of its demand, it keeps all."""
    for_masters = np.nan_to_num(peak_of_masters) / _AM_PERCENT
    return float(np.fmin(guarantee, np.max([_ROOM_ABOVE_PEAK * peak, for_masters, _LEAST_KEPT * guarantee])))


def need(demand: Values, percent: float) -> float:
    """A percentile of the demand while there is any, so that a nightly queue's need is that of its night."""
    return percentile(demand[demand > 0], percent) if (demand > 0).any() else 0


def shares(now: Values, floors: Values, needs: Values) -> Values:
    """Siblings' new percentages, which add up to 100, or else `now` if the floors do not fit.

    All amounts are percentages of the parent. The queues that are short gain equally, each until it has its need, so
    asking for more gains nothing. The others give equally, each down to its floor, and only as much as is taken.
    """
    today, least = (np.ceil(values * _PARTS / 100 - _NOISE) for values in (now * 100 / now.sum(), floors))
    start = np.maximum(today, least)
    short = np.maximum(np.floor(needs * _PARTS / 100 + _NOISE) - start, 0)
    spare, excess = np.where(short > 0, 0, start - least), start.sum() - _PARTS
    if spare.sum() < excess:
        return now
    gained = _evenly(min(short.sum(), spare.sum() - excess), short)
    return (start + gained - _evenly(gained.sum() + excess, spare)) * 100 / _PARTS


def _evenly(amount: float, limits: Values) -> Values:
    """Whole parts that add up to the amount, and are as equal as their limits allow."""
    parts = np.zeros(len(limits))
    for done, index in enumerate(np.argsort(limits, kind="stable")):
        parts[index] = min(limits[index], (amount - parts.sum()) // (len(limits) - done))
    return parts
