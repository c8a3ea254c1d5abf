"""`doctor`'s checks, at moments all through a period."""

from collections import defaultdict
from collections.abc import Mapping

from allocgauge.backends.prometheus.doctor.findings import faults, warning
from allocgauge.backends.prometheus.history.store import HistoryStore
from allocgauge.config.model import Config
from allocgauge.errors import RemoteError
from allocgauge.expr import Metric
from allocgauge.kit.history.archive import DAY, HOUR, Period, moment
from allocgauge.model.diagnosis import Cause
from allocgauge.pack import Pack

_MOST_SPREAD, _MOST_CHANGES = 5, 6  # the moments that are spread evenly, and those that follow changes


def cautions(pack: Pack, config: Config, store: HistoryStore, period: Period) -> list[str]:
    """A fault that is not always there says when it was seen. Its words are those of the last time."""
    moments = _moments(period, store.arrived)
    seen: dict[str, dict[int, list[str]]] = defaultdict(lambda: defaultdict(list))  # warnings, by id and moment
    try:
        for at in moments:
            for fault in faults(pack, config, store.api.at_moment(at)):
                if _matters(fault, store.metrics_read):
                    seen[fault.id][at].append(warning(pack, fault))
    except RemoteError as error:  # the reading may have taken long, and is still good
        return [f"{pack.title}'s telemetry could not be checked for faults. {error}"]
    return [
        text if len(times) == len(moments) else f"{text} Seen at {', '.join(map(moment, times))}."
        for times in seen.values()
        for text in times[max(times)]
    ]


def _matters(fault: Cause, read: set[Metric]) -> bool:
    """History counts each copy once and measures the spacing of scrapes. It misses only the metrics that it reads."""
    if fault.id == "keep-list":
        return not read.isdisjoint(fault.affects)
    return fault.id not in ("replicas", "scrape-interval")


def _moments(period: Period, arrived: Mapping[int, set[object]]) -> list[int]:
    """`arrived` says what had data in each hour.

    There is a moment for each mix of metrics that arrived, and a few more that are spread over the time with data.
    """
    hours, alike = sorted(arrived), defaultdict(list)
    for hour in hours:
        alike[frozenset(arrived[hour])].append(hour)
    longest = sorted(alike.values(), key=len, reverse=True)[:_MOST_CHANGES]
    spread = min(_MOST_SPREAD, 2 + period.seconds // DAY)
    chosen = {hours[number * (len(hours) - 1) // (spread - 1)] for number in range(spread) if hours}
    chosen |= {run[len(run) // 2] for run in longest}
    return sorted((max(hour - HOUR, period.start) + min(hour, period.end)) // 2 for hour in chosen)
