"""How much of a period has data, and what is missing."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from allocgauge.kit.history.archive import Period, moment
from allocgauge.kit.history.stretches import Stretch, gaps_between, is_bridged, joined, length
from allocgauge.tables.table import Row, percent_of
from allocgauge.tables.text import lasting, shown

# Targets are scraped at different moments, so the ends of one outage, or of the period, are this vague.
_VAGUE = 120


class Gap(NamedTuple):
    cluster: str
    subject: str  # empty for the whole cluster
    since: float
    until: float

    def row(self, pack_name: str, pack_title: str) -> Row:
        seconds, start, end = round(self.until - self.since), moment(self.since), moment(self.until)
        names = {"pack": pack_name, "cluster": self.cluster, "subject": self.subject}
        return Row(
            record={**names, "start": start, "end": end, "seconds": seconds},
            name=f"{'/'.join(filter(None, (pack_title, self.cluster)))}: {self.subject or 'everything'}",
            cells=[[start, end, lasting(seconds)]],
        )


class Coverage:
    def __init__(self, period: Period) -> None:
        self._period = period
        self.known: dict[str, list[Stretch]] = defaultdict(list)  # by cluster, when any part of it had data

    def add(self, cluster: str, stretches: Iterable[Stretch]) -> None:
        if stretches := [*stretches]:
            self.known[cluster] = joined([*self.known[cluster], *stretches])

    def percent(self, cluster: str) -> float:
        return percent_of(length(self.known.get(cluster, ())), self._period.seconds) or 0

    def missing(self, cluster: str) -> list[Stretch]:
        start, end = self._period.start, self._period.end
        gaps = gaps_between([(start, start), *self.known.get(cluster, ()), (end, end)])
        return [(since, until) for since, until in gaps if until - since > _VAGUE]

    def gaps(self, cluster: str) -> list[Gap]:
        return [Gap(cluster, "", *gap) for gap in self.missing(cluster)]

    def gaps_of(
        self, cluster: str, subject: str, gaps: Iterable[Stretch], named: Iterable[Stretch] = ()
    ) -> Iterator[Gap]:
        """A part's own gaps: those that neither the cluster's gaps nor those in `named` account for."""
        others = joined([*self.missing(cluster), *named], bridging=False) if (gaps := [*gaps]) else []
        for since, until in gaps:
            shared = sum(max(0, min(until, end) - max(since, start)) for start, end in others)
            if not is_bridged(until - since) and until - since - shared > _VAGUE:
                yield Gap(cluster, subject, since, until)

    def note(self, title: str, clusters: Iterable[str], gaps: Iterable[Gap]) -> str:
        parts = (
            f"{shown(self.percent(name), '%')} of the period" + (f" in the cluster {name}" if name else "")
            for name in clusters
        )
        text = f"{title} has data for {', '.join(parts)}."
        if longest := max(gaps, key=lambda gap: gap.until - gap.since, default=None):
            whose = longest.subject or "everything"
            text += (
                f" Gaps are left out of the sums. The longest is {lasting(longest.until - longest.since)}, "
                f"for {whose}, from {moment(longest.since)}."
            )
        return text
