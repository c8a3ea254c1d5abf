"""A made-up fleet's series over an hour, and their way into a server."""

from itertools import islice
from typing import NamedTuple

from tests.support.remote_write import STALE

INTERVAL = 30
SCRAPES = 121
TIMES = [1_600_041_600 + scrape * INTERVAL for scrape in range(SCRAPES)]
NOW = TIMES[-1]
_BATCH = 5_000


class Series(NamedTuple):
    labels: dict[str, str]
    values: list[float]  # one for each scrape from `first` on; any past the last scrape are ignored
    first: int = 0


def constant(labels, value, first=0, end=SCRAPES):
    return Series(labels, [value] * (end - first), first)


def scrape_of(fleet, scrape):
    return [
        (series.labels, series.values[scrape - series.first])
        for series in fleet
        if 0 <= scrape - series.first < len(series.values)
    ]


def load(server, fleet):
    """Returns the number of series."""
    count, fleet = 0, iter(fleet)
    while batch := list(islice(fleet, _BATCH)):
        server.write({_key(series.labels): _points(series) for series in batch})
        count += len(batch)
    return count


def backfill(server, rules):
    """Evaluates each recording rule, in order, and stores the result. Only alerts read their own, and those lately."""
    for rule in rules:
        named = {"__name__": rule["record"], **rule.get("labels", {})}
        start = TIMES[-6] if rule["record"].startswith("alert:") else TIMES[0]
        result = server.query_range(rule["expr"], start, NOW, INTERVAL)
        server.write({_key(labels | named): _going_stale(dict(points)) for labels, points in result})


def _key(labels):
    return tuple(sorted(pair for pair in labels.items() if pair[1]))


def _points(series):
    return list(zip(TIMES[series.first :], [*series.values, STALE], strict=False))


def _going_stale(points):
    gaps = {at + INTERVAL: STALE for at in points if at < NOW}
    return sorted((gaps | points).items())
