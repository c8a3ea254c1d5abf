"""The shapes of memory use under which its peak so far is no guide: steady growth, and the sawtooth of a leak."""

import numpy as np

from allocgauge.kit.history.archive import DAY, FIVE_MINUTES, HOUR
from allocgauge.kit.history.grid import Values, largest, ratio
from allocgauge.packs.nomad.history.rule import LEAST_READINGS, span

_STEADY = 0.9  # of growth, the share of pairs of peaks that rise; of a climb, its correlation with time
_FEWEST_PEAKS = 6
_SUDDEN = 0.2  # a fall by this share of the whole range of use, from one reading to the next
_NOTICEABLE = 0.1  # a climb by this share of the peak


def daily_growth(use: Values) -> float:
    """The MiB by which the peaks grow in a day, over the whole history or its last week. It is 0 unless they do.

    The peaks are of days, or of three hours in a history too short for that. One odd day does not move a median.
    """
    block = DAY if span(use) >= _FEWEST_PEAKS * DAY else 3 * HOUR
    width = block // FIVE_MINUTES
    peaks = largest(use[len(use) % width :].reshape(-1, width))
    days = np.flatnonzero(peaks > 0) * block / DAY
    peaks = peaks[peaks > 0]
    if len(peaks) < _FEWEST_PEAKS:
        return 0
    earlier, later = np.triu_indices(len(peaks), 1)
    slopes = (peaks[later] - peaks[earlier]) / (days[later] - days[earlier])
    last_week = slopes[days[earlier] > days[-1] - 7]
    steady = [rates for rates in (slopes, last_week) if len(rates) > _FEWEST_PEAKS and (rates > 0).mean() >= _STEADY]
    return max((float(np.median(rates)) for rates in steady), default=0)


def climbs_and_falls(use: Values) -> int:
    """How often use climbed steadily and then fell at once. It is 0 unless it was climbing for most of the time."""
    times = np.flatnonzero(use > 0).astype(float)
    if not len(use := use[use > 0]):
        return 0
    firsts = np.append(0, np.flatnonzero(np.diff(use) < -_SUDDEN * np.ptp(use)) + 1)
    counts = np.diff(firsts, append=len(use))

    def centred(values: Values) -> Values:
        return np.asarray(values - np.repeat(np.add.reduceat(values, firsts) / counts, counts))

    when, how_much = centred(times), centred(use)
    together, of_time, of_use = np.add.reduceat([when * how_much, when**2, how_much**2], firsts, axis=1)
    is_climb = (ratio(together, np.sqrt(of_time * of_use)) >= _STEADY) & (counts >= LEAST_READINGS)
    is_climb &= use[firsts + counts - 1] - use[firsts] >= _NOTICEABLE * use.max()
    return int(is_climb[:-1].sum()) if 2 * counts[is_climb].sum() >= len(use) else 0
