"""The series of tasks and nodes, one for each target and replica that showed them."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence, Set
from dataclasses import dataclass
from datetime import timedelta
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from allocgauge.backends.history.replies import Points, Rows, flattened, matrix
from allocgauge.backends.prometheus.history.store import HistoryStore, Series, Source, ends_of, window, without
from allocgauge.expr import Call, Dims, Expr, Match, Metric, OverTime, Unit
from allocgauge.kit.discovery import NAME
from allocgauge.kit.history.archive import FINEST, FIVE_MINUTES, Period, Rollup
from allocgauge.kit.history.grid import Subject, Values
from allocgauge.kit.history.lifetimes import Things

_IDS_PER_QUERY = 200  # some servers keep a query under 16 kB
# No machine has this much. A Docker task that is stopping can report such a figure.
_IMPOSSIBLE = {Unit.MHZ: 1e7, Unit.BYTES: 2.0**47, Unit.MIB: 2.0**27}

LabelSet = frozenset[tuple[str, str]]


def most_possible(gauge: Expr) -> float:
    return _IMPOSSIBLE.get(gauge.unit, np.finfo(float).max)


class Copy(NamedTuple):
    """A thing as one target and replica showed it. All the thing's metrics from there have the same copy."""

    labels: LabelSet
    thing: Subject  # its key
    names: Subject  # a value for each of the dimensions
    origin: LabelSet  # the labels that the target gave it
    scraper: Subject  # the target and the replica


@dataclass(frozen=True)
class Samples:
    """Raw samples, in order by copy and then by time. Impossible ones are left out, as if the scrape had failed."""

    copies: Sequence[Copy]
    rows: Rows  # each sample's place in `copies`
    times: Values
    values: Values


class ThingSeries:
    def __init__(self, store: HistoryStore) -> None:
        self.store = store
        # The seconds between samples, as they were last measured. Older hours are read later, and measured again.
        self.spacing_of_copy: dict[Expr, dict[Copy, float]] = defaultdict(dict)  # by metric
        self.spacing_of_scraper: dict[Subject, float] = {}
        # By metric, the end of the hours read last, if all their samples were over five minutes apart.
        self.coarse_until: dict[Expr, int] = {}
        # Each metric of a slice's tasks needs the same counters, of which there are few samples.
        self.raw_events = lru_cache(maxsize=200)(self.raw)
        self._copy = lru_cache(maxsize=50_000)(_copy)

    def rolled_up(
        self,
        of: Expr,
        rollup: Rollup,
        things: Things,
        period: Period,
        bucket: int,
        needed: Sequence[Subject] | None = None,
        rounded: bool = False,
    ) -> tuple[list[Copy], Values]:
        """A row for each copy. A cell is infinite if its value is not a number. A formula is read at each scrape."""
        reach = window(FIVE_MINUTES + FINEST if rollup == "last" else bucket)
        step = timedelta(seconds=max(1, round(min(self.spacing_of_scraper.values(), default=1))))
        # Thanos shows one replica's samples at a time, and the highest may be another's. Its copies can be divided
        # among servers series by series, so they are asked for only where no two series must be matched.
        options = {"dedup": "false"} if rollup == "max" and isinstance(of, Metric) else {}
        trees = (OverTime(rollup, narrowed, reach, step=step) for narrowed in _narrowed(of, things, needed))
        found = [
            (source, self.store.evaluate(source.dialect, tree, period, bucket, **options))
            for tree in (Call("round", exact) if rounded else exact for exact in trees)
            for source in self.store.sources
        ]
        copies, points = self._by_copy(found, things, of.dims)
        return copies, matrix(points, ends_of(period, bucket))

    def raw(self, metric: Expr, things: Things, period: Period, needed: Set[Subject]) -> Samples:
        found = [
            (source, self.store.raw(source.dialect, narrowed, period))
            for narrowed in _narrowed(metric, things, needed)
            for source in self.store.sources
        ]
        copies, points = self._by_copy(found, things, metric.dims)
        rows, times, values = flattened(points)
        is_needed = np.array([copy.thing in needed for copy in copies], dtype=bool)
        kept = np.flatnonzero(is_needed[rows] & (values >= 0) & (values <= most_possible(metric)))
        kept = kept[np.lexsort((times[kept], rows[kept]))]
        return Samples(copies, rows[kept], times[kept], values[kept])

    def _by_copy(
        self, found: Sequence[tuple[Source, list[Series]]], things: Things, dims: Dims
    ) -> tuple[list[Copy], list[Points]]:
        """Puts together the pieces of each series."""
        pieces: dict[Copy, Points] = {}
        for source, reply in found:
            dropped = NAME, *source.dialect.source.naming_labels
            for labels, points in reply:
                copy = self._copy(source, things, dims, frozenset(without(labels, dropped).items()))
                pieces[copy] = pieces[copy] + points if copy in pieces else points
        return list(pieces), list(pieces.values())


def _copy(source: Source, things: Things, dims: Dims, label_set: LabelSet) -> Copy:
    labels = dict(label_set)
    names = source.subject(labels, things.dims, things.target)
    own = source.dialect.labels({*dims, *things.dims} - {things.target}).values()
    not_of_origin = {*own, *source.cluster_labels, *source.replica_labels}
    return Copy(
        labels=label_set,
        thing=things.key(names),
        names=tuple(names.get(dim, "") for dim in things.dims),
        origin=frozenset(pair for pair in label_set if pair[0] not in not_of_origin),
        scraper=(names.get(things.target, ""), *(labels.get(label, "") for label in source.replica_labels)),
    )


def _narrowed(of: Expr, things: Things, needed: Collection[Subject] | None) -> Iterator[Expr]:
    """Queries that name the needed things: by their IDs, or else by their targets."""
    if needed is None:
        yield of
        return
    of_id, of_target = things.dims.index(things.id), things.dims.index(things.target)
    ids = sorted({key[of_id] for key in needed if key[of_id]})
    targets = sorted({key[of_target] for key in needed if not key[of_id]})
    for dim, names in (things.id, ids), (things.target, targets):
        for first in range(0, len(names), _IDS_PER_QUERY):
            yield of.where(Match(dim, tuple(names[first : first + _IDS_PER_QUERY])))
