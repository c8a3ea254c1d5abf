"""The skeleton of `usage`: sums over a period, as a table of subjects and a table of each cluster's capacity."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Generic

import numpy as np

from allocgauge.kit.history.archive import HOUR, ConfigT, Period, Question, Slice, Statement
from allocgauge.kit.history.costs import Account, Books, Meter, Place, Prices, Sums, added, known_sum
from allocgauge.kit.history.coverage import Coverage, Gap
from allocgauge.kit.history.grid import Grid, Subject, Values
from allocgauge.kit.history.timeline import Timeline
from allocgauge.model.dimensions import TEAM
from allocgauge.tables.table import ResultTable, Row, UsageChart, figure, numbers
from allocgauge.tables.text import exact, in_currency, listing, money, shown


class Showback(ABC, Generic[ConfigT]):
    """One pack's `usage`. A subclass fills the books and the coverage, a slice at a time, and says what rows show."""

    pack_name: str
    title: str
    default_by: tuple[str, ...]
    priced_by: str  # the dimension whose values can have prices of their own
    meters: Sequence[Meter]
    figure_titles: Sequence[str]  # of the cells that `figures` gives
    listed_amount: str  # the amount in the rows that is a part of "allocated"
    # The capacity's parts, as {name in records: column title}: in the rows, allocated but in no row, and free.
    capacity_parts: Mapping[str, str]
    capacity_note: str
    chart_legend: str  # of the size against which use is drawn

    def __init__(self, question: Question[ConfigT], tariffs: Mapping[str, Mapping[Meter, float | None]]) -> None:
        self.question, self.period, self.teams = question, question.archive.period, question.teams
        self.by = self.default_by if question.by is None else question.by
        self.books, self.coverage = Books(self.meters, Prices(tariffs, self.teams.as_stored)), Coverage(self.period)
        self._use, self._size = Timeline(self.period, bucket=HOUR), Timeline(self.period, bucket=HOUR)

    @abstractmethod
    def add(self, part: Slice) -> None:
        """Adds a slice of the period to the ledgers, the coverage and the charts."""

    @abstractmethod
    def figures(self, meter: Meter, sums: Sums) -> tuple[Mapping[str, float | None], list[str]]:
        """One meter's part of a subject's record, and its cells. The cells are in the meter's `unit`."""

    @abstractmethod
    def notes(self) -> list[str]:
        """What to say below the rows, after the note on how much of the period has data."""

    @abstractmethod
    def close(self) -> list[Gap]:
        """Called after the last slice. Returns the gaps that only a part of a cluster has."""

    def place_of(self, names: Mapping[str, str]) -> Place:
        return Place(names["cluster"], self.books.prices.tariff(names[self.priced_by]))

    def account_of(self, names: Mapping[str, str]) -> Account:
        """The account under which a series counts, given the values of the series' dimensions."""
        with_team = {**names, TEAM: self.teams.owner(names)}
        return Account(tuple(with_team[dim] for dim in self.by), with_team[TEAM], self.place_of(names))

    def add_to_chart(self, meter: Meter, use: Values, size: Values, during: Period) -> None:
        """The chart shows the sum of each array's rows."""
        for timeline, values in (self._use, use), (self._size, size):
            timeline.add(Grid.merged((), [(meter.name,)] * len(values), values / meter.per_unit, np.add), during)

    def statement(self) -> Statement | None:
        """Reads the whole period. A team's own statement shows nothing of the others, or of the capacity."""
        for part in self.question.archive.slices():
            self.add(part)
        if not self.coverage.known:
            return None
        gaps_of_parts, books, is_whole = self.close(), self.books, self.teams.only is None
        # Every queue reports on every label, even one that it may not use.
        accounts = [
            account
            for account, sums in books.rows.sums.items()
            if self.teams.is_asked_about(account.team) and any(value > 0 for value in sums.values())
        ]
        clusters = sorted(self.coverage.known if is_whole else {account.place.cluster for account in accounts})
        gaps = [*(gap for cluster in clusters for gap in self.coverage.gaps(cluster)), *gaps_of_parts]
        tables = [self._subjects_table(accounts, self.coverage.note(self.title, clusters, gaps))] if clusters else []
        costs, shares = defaultdict[str, float](float), defaultdict[str, float](float)
        for account in accounts:
            costs[account.team] += books.whole_cost(account)
            shares[account.team] += books.idle_shares[account] if self.question.shares_idle else 0
        return Statement(
            tables=[*tables, self._capacity_table(clusters)] if is_whole else tables,
            gaps=[gap.row(self.pack_name, self.title) for gap in gaps],
            coverage=min(map(self.coverage.percent, clusters or self.coverage.known)),
            costs=costs if books.prices.meters else None,
            idle_shares=shares,
        )

    def _subjects_table(self, accounts: Sequence[Account], coverage_note: str) -> ResultTable:
        of_subject = defaultdict(list)
        for account in accounts:
            of_subject[account.subject].append(account)
        charts = [
            UsageChart(meter.chart_title, self._use[meter.name,], {self.chart_legend: self._size[meter.name,]})
            for meter in self.meters
        ]
        unmatched = set(self.books.prices.tariffs) - {place.tariff for place in self.books.in_rows}
        unmatched_note = f"No {self.priced_by} in the period is called {listing(sorted(unmatched))}, as a price is."
        return ResultTable(
            key=self.pack_name,
            title=f"{self.title}, by {', '.join(self.by)}" if self.by else self.title,
            columns=numbers("", *self.figure_titles, *self._if_priced("charged", "price", self._titled("cost"))),
            rows=[
                self._row(dict(zip(self.by, subject, strict=True)), of_subject[subject])
                for subject in self._in_order(of_subject)
            ],
            total=self._row({}, accounts),
            notes=[coverage_note, *self.notes(), *[unmatched_note] * bool(unmatched)],
            charts=charts,
        )

    def _in_order(self, of_subject: Mapping[Subject, Sequence[Account]]) -> list[Subject]:
        """The costliest first. With no prices, each meter counts by its share of all that is charged."""
        books, whole = self.books, added(self.books.in_rows.values())

        def weight(account: Account) -> float:
            keys = (meter.key("charged") for meter in self.meters)
            shares = (books.rows.sums[account][key] / whole[key] for key in keys if whole[key] > 0)
            return books.whole_cost(account) if books.prices.meters else known_sum(0, *shares)

        return sorted(of_subject, key=lambda subject: (-sum(map(weight, of_subject[subject])), subject))

    def _row(self, names: Mapping[str, str], accounts: Sequence[Account]) -> Row:
        """A line for each meter and tariff, whose amount charged and price multiply out to its cost."""
        books, lines = self.books, []
        for tariff in sorted({account.place.tariff for account in accounts}):
            sums = added(books.rows.sums[account] for account in accounts if account.place.tariff == tariff)
            for meter in self.meters:
                charged, price = sums[meter.key("charged")] / meter.per_unit, books.prices.of(tariff, meter)
                priced = self._if_priced(exact(charged, 3), exact(price, 9), money(charged * price))
                lines.append([meter.unit + (f" on {tariff}" if tariff else ""), *self.figures(meter, sums)[1], *priced])
        record: dict[str, str | float | None] = dict(names)
        sums = added(books.rows.sums[account] for account in accounts)
        for meter in self.meters:
            record |= self.figures(meter, sums)[0]
        if books.prices.meters:
            costs = {meter: known_sum(*(books.cost(account, meter) for account in accounts)) for meter in self.meters}
            record |= {
                f"{meter.name}_cost": figure(costs[meter], 6) for meter in self.meters if meter in books.prices.meters
            }
            record["cost"] = figure(cost := known_sum(*costs.values()), 6)
            blanks = [""] * (len(self.figure_titles) + 2)
            if self.question.shares_idle:
                record["idle_share"] = figure(share := sum(books.idle_shares[account] for account in accounts), 6)
                lines.append(["share of idle", *blanks, money(share)])
                cost = known_sum(cost, share)
            lines.append(["total", *blanks, money(cost)])
        return Row(record=record, name=self.row_name(names), cells=lines)

    def row_name(self, names: Mapping[str, str]) -> str:
        return "/".join(value or f"(no {dim})" for dim, value in names.items()) or "all"

    def _capacity_table(self, clusters: Sequence[str]) -> ResultTable:
        return ResultTable(
            key=f"{self.pack_name}_capacity",
            title=f"{self.title}: where the capacity went",
            columns=numbers("", "capacity", *self.capacity_parts.values(), *self._if_priced(self._titled("idle cost"))),
            rows=[self._capacity_row(cluster) for cluster in clusters],
            notes=[self.capacity_note],
        )

    def _capacity_row(self, cluster: str) -> Row:
        books = self.books
        places = [place for place in books.capacity.sums if place.cluster == cluster]
        sums = added(books.capacity.sums[place] for place in places)
        in_rows = added(sums for place, sums in books.in_rows.items() if place.cluster == cluster)
        record: dict[str, str | float | None] = {"cluster": cluster}
        lines, idle_costs = [], []
        for meter in self.meters:
            allocated, free = sums[meter.key("allocated")], sums[meter.key("free")]
            listed = known_sum(0, in_rows[meter.key(self.listed_amount)])
            parts = allocated + free, listed, allocated - listed, free
            for name, value in zip(("capacity", *self.capacity_parts), parts, strict=True):
                record[meter.key(name)] = figure(value, 6)
            idle_costs.append(idle := known_sum(*(books.idle_cost(place, meter) for place in places)))
            cells = (shown(figure(value / meter.per_unit, 6)) for value in parts)
            lines.append([meter.unit, *cells, *self._if_priced(money(idle))])
        if books.prices.meters:
            record["idle_cost"] = figure(known_sum(*idle_costs), 6)
        record["coverage_percent"] = self.coverage.percent(cluster)
        return Row(record=record, name=cluster or "all nodes", cells=lines)

    def _titled(self, title: str) -> str:
        return in_currency(title, self.question.currency)

    def _if_priced(self, *cells: str) -> Sequence[str]:
        return cells if self.books.prices.meters else ()
