"""Amounts in unit-hours, and what they cost."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import isnan, nan
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from allocgauge.kit.history.grid import Subject, Values, total

Sums = Mapping[str, float]
_KeyT = TypeVar("_KeyT", bound=tuple[object, ...])


@dataclass(frozen=True)
class Meter:
    """A resource whose use is added up in unit-hours."""

    name: str
    unit: str  # in which prices are given and tables are shown, such as "GHz-hours"
    key_pattern: str  # such as "cpu{}_mhz_hours"
    chart_title: str
    per_unit: int = 1  # how many of the units of ledgers and records make one `unit`

    def key(self, amount: str = "") -> str:
        """An amount's key in ledgers and in records: "used" gives "cpu_used_mhz_hours"."""
        return self.key_pattern.format(amount and f"_{amount}")


class Place(NamedTuple):
    """Nodes that have one price."""

    cluster: str
    tariff: str  # a pool or partition that has prices of its own, or "" for all the others


class Account(NamedTuple):
    subject: Subject
    team: str
    place: Place


class Ledger(Generic[_KeyT]):
    """Sums of named amounts, for each key. An amount that never had data is NaN."""

    def __init__(self) -> None:
        self.sums: dict[_KeyT, dict[str, float]] = defaultdict(lambda: defaultdict(lambda: nan))

    def add(self, keys: Sequence[_KeyT], amounts: Mapping[str, Values]) -> None:
        """Each amount has a row for each key, and a column for each bucket."""
        for name, values in amounts.items():
            for key, value in zip(keys, total(values).tolist(), strict=True):
                sums = self.sums[key]
                sums[name] = known_sum(sums[name], value)


def known_sum(*values: float) -> float:
    """The sum of the values that are not NaN, or NaN if there are none."""
    known = [value for value in values if not isnan(value)]
    return sum(known) if known else nan


def added(parts: Iterable[Sums]) -> Sums:
    sums: dict[str, float] = defaultdict(lambda: nan)
    for part in parts:
        for name, value in part.items():
            sums[name] = known_sum(sums[name], value)
    return sums


class Prices:
    """What a `unit` of each meter costs. A tariff has the usual price for each meter that it does not give."""

    def __init__(self, tariffs: Mapping[str, Mapping[Meter, float | None]], as_stored: Callable[[str], str]) -> None:
        self._tariffs = {
            name: {
                meter: price for given in (tariffs[""], prices) for meter, price in given.items() if price is not None
            }
            for name, prices in tariffs.items()
        }
        self._by_stored_name = {as_stored(name): name for name in tariffs}
        self.tariffs = [name for name in tariffs if name]
        self.meters = {meter for prices in self._tariffs.values() for meter in prices}

    def tariff(self, pool_or_partition: str) -> str:
        return self._by_stored_name.get(pool_or_partition, "")

    def of(self, tariff: str, meter: Meter) -> float:
        return self._tariffs[tariff].get(meter, nan)

    def cost(self, tariff: str, meter: Meter, amount: float) -> float:
        """`amount` is in a ledger's units."""
        return amount / meter.per_unit * self.of(tariff, meter)


class Books:
    """`rows` needs the amount "charged" for each meter, and `capacity` the amounts "allocated" and "free"."""

    def __init__(self, meters: Sequence[Meter], prices: Prices) -> None:
        self.meters, self.prices = meters, prices
        self.rows, self.capacity = Ledger[Account](), Ledger[Place]()

    def cost(self, account: Account, meter: Meter) -> float:
        return self.prices.cost(account.place.tariff, meter, self.rows.sums[account][meter.key("charged")])

    def whole_cost(self, account: Account) -> float:
        return known_sum(0, *(self.cost(account, meter) for meter in self.meters))

    def idle_cost(self, place: Place, meter: Meter) -> float:
        """What the capacity costs beyond what is charged. The ledgers must be complete."""
        sums, charged = self.capacity.sums[place], self.in_rows[place][meter.key("charged")]
        idle = sums[meter.key("allocated")] + sums[meter.key("free")] - known_sum(0, charged)
        return self.prices.cost(place.tariff, meter, idle)

    @cached_property
    def in_rows(self) -> Mapping[Place, Sums]:
        of_place = defaultdict(list)
        for account, sums in self.rows.sums.items():
            of_place[account.place].append(sums)
        return {place: added(of_place[place]) for place in (*self.capacity.sums, *of_place)}

    @cached_property
    def idle_costs(self) -> dict[Place, float]:
        """Use beyond reservations can be charged for more than the capacity. Nothing is idle then."""
        costs = {place: [self.idle_cost(place, meter) for meter in self.meters] for place in self.capacity.sums}
        return {place: max(0, known_sum(0, *of_meters)) for place, of_meters in costs.items()}

    @cached_property
    def idle_shares(self) -> dict[Account, float]:
        """Each place's idle cost, in proportion to what was charged there. Where nothing was, every account pays."""
        costs = {account: self.whole_cost(account) for account in self.rows.sums}
        charged: dict[Place, float] = defaultdict(float)
        for account, cost in costs.items():
            charged[account.place] += cost
        rates = {place: idle / charged[place] for place, idle in self.idle_costs.items() if charged[place] > 0}
        unused = sum(idle for place, idle in self.idle_costs.items() if place not in rates)
        for_everyone = unused / (sum(charged.values()) or np.inf)
        return {account: cost * (rates.get(account.place, 0) + for_everyone) for account, cost in costs.items()}
