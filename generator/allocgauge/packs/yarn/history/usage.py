"""What queues and users held over a period, and what nobody did."""

from collections.abc import Mapping
from math import nan

import numpy as np

from allocgauge.kit.history.archive import HOUR, Question, Slice
from allocgauge.kit.history.grid import Grid, Subject
from allocgauge.kit.history.ledger import Ledger, coverage_note, known_sum, named
from allocgauge.kit.history.timeline import Timeline
from allocgauge.packs.yarn.facts import MEMORY, RESOURCES, VCORES, Resource
from allocgauge.packs.yarn.history.queues import ROOT, Queue
from allocgauge.packs.yarn.signals.queues import GUARANTEE, USED
from allocgauge.packs.yarn.signals.waiting import USER_USED
from allocgauge.tables.table import ResultTable, Row, UsageChart, figure, money, percent_of, shown

DIMS = ("team", *Queue._fields, "user")
_USUAL_DIMS = ("queue", "partition")
_TITLES = {VCORES: "vcore-hours", MEMORY: "GiB-hours"}
_KEYS = {VCORES: "vcore{}_hours", MEMORY: "memory{}_gib_hours"}
_PER_UNIT = {VCORES: 1, MEMORY: 1024}


def _key(resource: Resource, amount: str = "") -> str:
    return _KEYS[resource].format(amount and f"_{amount}")


class _Sums:
    def __init__(self, question: Question, by: tuple[str, ...]) -> None:
        self._question, self._by = question, by
        self.rows, self.clusters = Ledger(), Ledger()
        self.hourly = Timeline(question.archive.period, bucket=HOUR)
        for part in question.archive.slices():
            used = [part.figures(USED[one], Queue._fields) for one in RESOURCES]
            if any(grid.subjects for grid in used):
                for one, grid in zip(RESOURCES, used, strict=True):
                    self._add(part, one, grid)

    def _add(self, part: Slice, resource: Resource, used: Grid) -> None:
        step = part.period.seconds / used.values.shape[1]
        hours = step / HOUR / _PER_UNIT[resource]
        guarantee = part.figures(GUARANTEE[resource], Queue._fields)
        queues = [Queue(*one) for one in used.subjects]
        roots = [one for one in queues if one.queue == ROOT]
        allocated, size = used.rows(roots), guarantee.rows(roots)
        wholes = {"allocated": allocated, "unallocated": size - allocated}
        self.clusters.add(
            [one[:1] for one in roots], {_key(resource, name): one * hours for name, one in wholes.items()}
        )
        for name, values in ("used", allocated), ("size", size):
            fleet = Grid.merged((), [(resource.name, name)] * len(roots), values / _PER_UNIT[resource], np.add)
            self.hourly.add(fleet, part.period)
        with_data = Grid(used.dims, used.subjects, ~np.isnan(used.values) * step).by(("cluster",), np.fmax)
        if resource is MEMORY:
            self.clusters.add(with_data.subjects, {"seconds": with_data.values})

        if "user" in self._by:
            held = part.figures(USER_USED[resource], (*Queue._fields, "user"))
            amounts = {_key(resource): held.values * hours}
        else:
            # A parent's use is that of its children.
            parents = {one.parent for one in queues}
            leaves = [one for one in queues if one not in parents]
            held = Grid(Queue._fields, leaves, used.rows(leaves))
            promised = np.where(np.isnan(held.values), nan, guarantee.rows(leaves))
            amounts = {
                _key(resource): held.values * hours,
                _key(resource, "guaranteed"): promised * hours,
                _key(resource, "compared"): np.where(np.isnan(promised), nan, held.values * hours),
            }
        self.rows.add([self._row_of(dict(zip(held.dims, one, strict=True))) for one in held.subjects], amounts)
        self.clusters.add(held.keys(["cluster"]), {_key(resource): amounts[_key(resource)]})

    def _row_of(self, names: dict[str, str]) -> Subject:
        names["team"] = self._question.team_of(names)
        return tuple(names[dim] for dim in self._by)


def usage(question: Question) -> list[ResultTable]:
    by = _USUAL_DIMS if question.by is None else question.by
    totals, period = _Sums(question, by), question.archive.period
    if not totals.clusters.sums:
        return []
    given = question.config.yarn.prices
    prices = {
        one: price for one, price in ((VCORES, given.vcore_hour), (MEMORY, given.memory_gib_hour)) if price is not None
    }
    notes = [
        coverage_note(
            "YARN", {key[0]: known_sum(0, sums["seconds"]) for key, sums in totals.clusters.sums.items()}, period
        ),
        "These are allocations, whether or not their containers were busy. Only leaf queues count.",
    ]
    if "user" in by and not totals.rows.sums:
        notes.append("No user's figures arrive. allocgauge doctor says what yarn.user.memory.used needs.")
    # Every queue reports on every label, even one that it may not use.
    sums = {key: one for key, one in totals.rows.sums.items() if any(value > 0 for value in one.values())}
    rows = ResultTable(
        key="yarn",
        title=f"YARN, by {', '.join(by)}" if by else "YARN",
        header=("", "allocated", "guaranteed", "of guarantee", *["cost"] * bool(prices)),
        rows=[
            _row(by, key, sums[key], prices)
            for key in sorted(sums, key=lambda key: (-known_sum(0, sums[key][_key(MEMORY)]), key))
        ],
        notes=notes,
        charts=[
            UsageChart(
                f"{title} allocated", totals.hourly[one.name, "used"], {"capacity": totals.hourly[one.name, "size"]}
            )
            for one, title in ((VCORES, "Vcores"), (MEMORY, "GiB"))
        ],
    )
    capacity = ResultTable(
        key="yarn_capacity",
        title="YARN: where the capacity went",
        header=("", "capacity", "the rows above", "in no row", "allocated to nobody", *["idle cost"] * bool(prices)),
        rows=[_capacity(key, one, prices, period.seconds) for key, one in sorted(totals.clusters.sums.items())],
        notes=["In no row: allocated by root's count, while a queue's or a user's own figure was missing or withheld."],
    )
    return [rows, capacity]


def _row(by: tuple[str, ...], subject: Subject, sums: Mapping[str, float], prices: Mapping[Resource, float]) -> Row:
    record: dict[str, str | float | None] = dict(zip(by, subject, strict=True))
    lines, costs = [], []
    for one in RESOURCES:
        used, guaranteed = sums[_key(one)], sums[_key(one, "guaranteed")]
        share = percent_of(sums[_key(one, "compared")], guaranteed)
        record |= {_key(one): figure(used, 6), _key(one, "guaranteed"): figure(guaranteed, 6)}
        record[f"{one.name}_of_guarantee_percent"] = share
        costs.append(used * prices.get(one, nan))
        lines.append(
            [_TITLES[one], shown(used), shown(guaranteed), shown(share, "%"), *[money(costs[-1])] * bool(prices)]
        )
    record |= {"cost": figure(known_sum(*costs), 6)} if prices else {}
    shown_dims = [dim for dim, value in zip(by, subject, strict=True) if value or dim != "partition" or len(by) == 1]
    names = tuple(subject[by.index(dim)] for dim in shown_dims)
    return Row(record=record, name=named(shown_dims, names, {"partition": "(default)"}), cells=lines)


def _capacity(cluster: Subject, sums: Mapping[str, float], prices: Mapping[Resource, float], seconds: int) -> Row:
    record: dict[str, str | float | None] = {"cluster": cluster[0]}
    lines, idle = [], []
    for one in RESOURCES:
        allocated, free, listed = (
            sums[_key(one, "allocated")],
            sums[_key(one, "unallocated")],
            known_sum(0, sums[_key(one)]),
        )
        parts = {"capacity": allocated + free, "listed": listed, "unlisted": allocated - listed, "unallocated": free}
        record |= {_key(one, name): figure(value, 6) for name, value in parts.items()}
        idle.append((allocated + free - listed) * prices.get(one, nan))
        lines.append(
            [_TITLES[one], *(shown(round(value, 6)) for value in parts.values()), *[money(idle[-1])] * bool(prices)]
        )
    record |= {"idle_cost": figure(known_sum(*idle), 6)} if prices else {}
    record["coverage_percent"] = percent_of(known_sum(0, sums["seconds"]), seconds)
    return Row(record=record, name=cluster[0] or "all nodes", cells=lines)
