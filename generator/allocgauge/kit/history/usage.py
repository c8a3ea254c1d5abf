"""The skeleton of `usage`: sums over a period, as a table of subjects and a table of each cluster's capacity."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import isnan, nan
from typing import Generic

import numpy as np

from allocgauge.kit.history.archive import HOUR, ConfigT, Period, Question, Slice
from allocgauge.kit.history.grid import Grid, Subject, Values, total
from allocgauge.kit.history.timeline import Timeline
from allocgauge.tables.table import ResultTable, Row, UsageChart, figure, numbers, percent_of
from allocgauge.tables.text import lasting, money, shown


@dataclass(frozen=True)
class Meter:
    """A resource whose use is added up in unit-hours."""

    name: str
    unit: str  # such as "GiB-hours"
    key_pattern: str  # such as "memory{}_gib_hours"
    chart_title: str

    def key(self, amount: str = "") -> str:
        """An amount's key in ledgers and in records: "used" gives "memory_used_gib_hours"."""
        return self.key_pattern.format(amount and f"_{amount}")


class Ledger:
    """Sums of named amounts, for each subject. An amount that never had data is NaN."""

    def __init__(self) -> None:
        self.sums: dict[Subject, dict[str, float]] = defaultdict(lambda: defaultdict(lambda: nan))

    def add(self, subjects: Sequence[Subject], amounts: Mapping[str, Values]) -> None:
        """Each amount has a row for each subject, and a column for each bucket."""
        merged = Grid.merged((), subjects, np.stack([total(values) for values in amounts.values()], axis=1), np.add)
        for subject, row in zip(merged.subjects, merged.values.tolist(), strict=True):
            sums = self.sums[subject]
            for key, value in zip(amounts, row, strict=True):
                sums[key] = known_sum(sums[key], value)


def known_sum(*values: float) -> float:
    """The sum of the values that are not NaN, or NaN if there are none."""
    known = [value for value in values if not isnan(value)]
    return sum(known) if known else nan


class Showback(ABC, Generic[ConfigT]):
    """One pack's `usage`. A subclass fills two ledgers, one slice at a time, and says what its rows show.

    `rows` is by subject. Each meter needs the amount "charged", from which the cost is worked out.
    `clusters` is by cluster. It needs "seconds", the time with data, and these amounts for each meter: "allocated" and
    "free", which make up the capacity; "listed", the part of "allocated" that is in the rows; and "charged".
    """

    pack_name: str
    title: str
    default_by: tuple[str, ...]
    meters: Sequence[Meter]
    figure_titles: Sequence[str]  # of the cells that `figures` gives
    # The capacity's parts, as {name in records: column title}: in the rows, allocated but in no row, and free.
    capacity_parts: Mapping[str, str]
    capacity_note: str
    chart_legend: str  # of the size against which use is drawn
    itemises_cost = False  # records have each meter's cost, as well as the total

    def __init__(self, question: Question[ConfigT], prices: Mapping[Meter, float | None]) -> None:
        """A price is for one unit-hour."""
        self.question, self.period = question, question.archive.period
        self.by = self.default_by if question.by is None else question.by
        self.prices = {meter: price for meter, price in prices.items() if price is not None}
        self.rows, self.clusters = Ledger(), Ledger()
        self._use, self._size = Timeline(self.period, bucket=HOUR), Timeline(self.period, bucket=HOUR)

    @abstractmethod
    def add(self, part: Slice) -> None:
        """Adds a slice of the period to the ledgers and the charts."""

    @abstractmethod
    def subjects(self) -> list[Subject]:
        """The subjects that get a row, in order."""

    @abstractmethod
    def figures(self, meter: Meter, sums: Mapping[str, float]) -> tuple[Mapping[str, float | None], list[str]]:
        """One meter's part of a subject's record, and its cells."""

    @abstractmethod
    def notes(self) -> list[str]:
        """What to say below the rows, after the note on how much of the period has data."""

    def subject_of(self, names: Mapping[str, str]) -> Subject:
        """The subject under which a series counts, given the values of the series' dimensions."""
        with_team = {**names, "team": self.question.team_of(names)}
        return tuple(with_team[dim] for dim in self.by)

    def add_to_chart(self, meter: Meter, use: Values, size: Values, during: Period) -> None:
        """The chart shows the sum of each array's rows."""
        for timeline, values in (self._use, use), (self._size, size):
            timeline.add(Grid.merged((), [(meter.name,)] * len(values), values, np.add), during)

    def tables(self) -> list[ResultTable]:
        """Reads the whole period. There are no tables if it has none of the pack's telemetry."""
        for part in self.question.archive.slices():
            self.add(part)
        if not self.clusters.sums:
            return []
        capacity = ResultTable(
            key=f"{self.pack_name}_capacity",
            title=f"{self.title}: where the capacity went",
            columns=numbers("", "capacity", *self.capacity_parts.values(), *self._if_priced("idle cost")),
            rows=[self._capacity_row(cluster, sums) for (cluster,), sums in sorted(self.clusters.sums.items())],
            notes=[self.capacity_note],
        )
        return [self.subjects_table(), capacity]

    def subjects_table(self) -> ResultTable:
        charts = [
            UsageChart(meter.chart_title, self._use[meter.name,], {self.chart_legend: self._size[meter.name,]})
            for meter in self.meters
        ]
        return ResultTable(
            key=self.pack_name,
            title=f"{self.title}, by {', '.join(self.by)}" if self.by else self.title,
            columns=numbers("", *self.figure_titles, *self._if_priced("cost")),
            rows=[self.row(subject) for subject in self.subjects()],
            notes=[self._coverage_note(), *self.notes()],
            charts=charts,
        )

    def row(self, subject: Subject) -> Row:
        sums, names = self.rows.sums[subject], dict(zip(self.by, subject, strict=True))
        costs = {meter: sums[meter.key("charged")] * price for meter, price in self.prices.items()}
        record: dict[str, str | float | None] = dict(names)
        lines = []
        for meter in self.meters:
            fields, cells = self.figures(meter, sums)
            record |= fields
            lines.append([meter.unit, *cells, *self._if_priced(money(costs.get(meter, nan)))])
        if self.itemises_cost:
            record |= {f"{meter.name}_cost": figure(cost, 6) for meter, cost in costs.items()}
        if costs:
            record["cost"] = figure(known_sum(*costs.values()), 6)
        return Row(record=record, name=self.row_name(names), cells=lines)

    def row_name(self, names: Mapping[str, str]) -> str:
        return "/".join(value or f"(no {dim})" for dim, value in names.items()) or "all"

    def _capacity_row(self, cluster: str, sums: Mapping[str, float]) -> Row:
        record: dict[str, str | float | None] = {"cluster": cluster}
        lines, idle_costs = [], []
        for meter in self.meters:
            allocated, free = sums[meter.key("allocated")], sums[meter.key("free")]
            listed, charged = (known_sum(0, sums[meter.key(amount)]) for amount in ("listed", "charged"))
            parts = allocated + free, listed, allocated - listed, free
            for name, value in zip(("capacity", *self.capacity_parts), parts, strict=True):
                record[meter.key(name)] = figure(value, 6)
            idle_costs.append(idle := (allocated + free - charged) * self.prices.get(meter, nan))
            lines.append([meter.unit, *(shown(figure(value, 6)) for value in parts), *self._if_priced(money(idle))])
        if self.prices:
            record["idle_cost"] = figure(known_sum(*idle_costs), 6)
        record["coverage_percent"] = percent_of(self._seconds_with_data(sums), self.period.seconds)
        return Row(record=record, name=cluster or "all nodes", cells=lines)

    def _coverage_note(self) -> str:
        whole = self.period.seconds
        with_data = {cluster: self._seconds_with_data(sums) for (cluster,), sums in self.clusters.sums.items()}
        parts = [
            f"{shown(percent_of(seconds, whole), '%')} of the period" + (f" in {cluster}" if cluster else "")
            for cluster, seconds in sorted(with_data.items())
        ]
        missing = whole - min(with_data.values())
        gaps = f" The gaps, up to {lasting(missing)}, are left out of the sums." if missing > whole / 2000 else ""
        return f"{self.title} has data for {', '.join(parts)}.{gaps}"

    def _seconds_with_data(self, sums: Mapping[str, float]) -> float:
        return min(known_sum(0, sums["seconds"]), self.period.seconds)

    def _if_priced(self, cell: str) -> list[str]:
        return [cell] if self.prices else []
