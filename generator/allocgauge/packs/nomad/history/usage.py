"""What tasks reserved and used over a period, and what nobody reserved."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from math import nan

import numpy as np

from allocgauge.expr import Metric
from allocgauge.kit.history.archive import HOUR, Question, Slice
from allocgauge.kit.history.grid import Grid, Subject, Values
from allocgauge.kit.history.ledger import Ledger, coverage_note, known_sum, named
from allocgauge.kit.history.timeline import Timeline
from allocgauge.packs.nomad import metrics as m
from allocgauge.packs.nomad.history.allocations import Allocation, Allocations, Life, Task, extend
from allocgauge.packs.nomad.signals import nodes
from allocgauge.tables.table import ResultTable, Row, UsageChart, figure, money, percent_of, shown

DIMS = ("team", *Task._fields)
_WHOLE = 0.99  # the share of its time for which an allocation without gaps has data
_USUAL_DIMS = ("namespace", "job")


@dataclass(frozen=True)
class _Resource:
    of_nodes: nodes.NodeResource
    unit: str
    used: Metric
    reserved: Metric
    per_unit: int  # what tasks report, for one unit
    node_per_unit: int

    @property
    def name(self) -> str:
        return self.of_nodes.id

    def key(self, amount: str) -> str:
        return f"{self.name}_{amount}_{self.unit.lower()}_hours"


_CPU = _Resource(nodes.CPU, "MHz", m.CPU_TICKS, m.CPU_ALLOCATED, 1, 1)
_MEMORY = _Resource(nodes.MEMORY, "GiB", m.RSS, m.MEMORY_ALLOCATED, 2**30, 2**10)
_RESOURCES = _CPU, _MEMORY


def _of_tasks(found: Allocations, resource: _Resource) -> dict[str, Values]:
    """Unit-hours, for each allocation and hour. Use is set against the reservation only while it was measured."""
    sums = found.rss("sum") if resource is _MEMORY else found.read(resource.used, "sum")
    last = found.read(resource.used, "last", needed=found.died)
    used = np.fmax(sums - np.nan_to_num(last) * np.fmin(found.frozen, found.measurements), 0) * found.spacing
    used[np.isnan(sums)] = nan
    if resource is _MEMORY:
        without_rss = found.memory_without_rss(sums, "avg") * found.measured
        used = np.where(np.isnan(without_rss), used, without_rss)
    size = found.read(resource.reserved, "avg")
    reserved, measured = size * found.alive, np.where(np.isnan(used), nan, size * found.measured)
    beyond = (used - measured).clip(0)
    amounts = {
        "reserved": reserved,
        "used": used,
        "unused": (measured - used).clip(0),
        "beyond": beyond,
        "measured": measured,
        "charged": np.where(np.isnan(reserved), used, reserved + np.nan_to_num(beyond)),
    }
    return {resource.key(name): values / resource.per_unit / HOUR for name, values in amounts.items()}


class _Sums:
    def __init__(self, question: Question, by: tuple[str, ...]) -> None:
        self.rows, self.clusters = Ledger(), Ledger()
        self.hourly = Timeline(question.archive.period, bucket=HOUR)
        self.lives: dict[Subject, dict[Allocation, Life]] = defaultdict(lambda: defaultdict(Life))

        @cache
        def row_of(task: Task, team: str) -> Subject:
            names = task._asdict() | {"team": team}
            names["team"] = question.team_of(names)
            return tuple(names[dim] for dim in by)

        for part in question.archive.slices():
            found = Allocations(part)
            scraped = self._add_nodes(part)
            if found.members:
                self._add_tasks(found, [row_of(one.of, one.team) for one in found.members])
            clusters = [*scraped.keys(["cluster"]), *((one.cluster,) for one in found.members)]
            seconds = np.vstack([scraped.values, found.alive + found.frozen * found.spacing])
            with_data = Grid.merged(("cluster",), clusters, seconds, np.fmax)
            self.clusters.add(with_data.subjects, {"seconds": with_data.values})

    def _add_tasks(self, found: Allocations, rows: list[Subject]) -> None:
        amounts = _of_tasks(found, _CPU) | _of_tasks(found, _MEMORY)
        self.rows.add(rows, amounts)
        self.clusters.add([(one.cluster,) for one in found.members], amounts)
        extend([self.lives[row][one] for row, one in zip(rows, found.members, strict=True)], found)
        for key in (one.key(amount) for one in _RESOURCES for amount in ("used", "reserved")):
            fleet = Grid.merged((), [(key,)] * len(rows), amounts[key] * HOUR / found.part.bucket(), np.add)
            self.hourly.add(fleet, found.part.period)

    def _add_nodes(self, part: Slice) -> Grid:
        """Gives the seconds for which each node was scraped."""
        counts = part.samples(m.NODE_CPU_ALLOCATED, "count", m.ONE_NODE)
        if not counts.subjects:
            return counts
        # For a minute after its status changes a node has two series, which the cap and the mean make up for.
        seconds = np.minimum(counts.values * part.spacing(m.NODE_CPU_ALLOCATED, counts, m.ONE_NODE), part.bucket())
        amounts = {
            one.key(name): part.samples(metric, "sum", m.ONE_NODE).rows(counts.subjects) / one.node_per_unit
            for one in _RESOURCES
            for name, metric in (("held", one.of_nodes.allocated), ("unreserved", one.of_nodes.free))
        }
        hours = seconds / counts.values / HOUR
        self.clusters.add(counts.keys(["cluster"]), {key: sums * hours for key, sums in amounts.items()})
        return Grid(m.ONE_NODE, counts.subjects, seconds)


def usage(question: Question) -> list[ResultTable]:
    by = _USUAL_DIMS if question.by is None else question.by
    totals, period = _Sums(question, by), question.archive.period
    if not totals.clusters.sums:
        return []
    given = question.config.nomad.prices
    prices = {_CPU: given.cpu_ghz_hour and given.cpu_ghz_hour / 1000, _MEMORY: given.memory_gib_hour}
    priced = {one: price for one, price in prices.items() if price is not None}
    whole = {one: np.nansum([sums[one.key("charged")] for sums in totals.rows.sums.values()]) for one in _RESOURCES}

    def weight(subject: Subject) -> tuple[float, Subject]:
        charged = {one: totals.rows.sums[subject][one.key("charged")] for one in _RESOURCES}
        return -np.nansum(
            [charged[one] * priced.get(one, 0 if priced else 1 / (whole[one] or 1)) for one in charged]
        ), subject

    lived = [subject for subject, lives in totals.lives.items() if any(one.alive for one in lives.values())]
    notes = [coverage_note("Nomad", {key[0]: sums["seconds"] for key, sums in totals.clusters.sums.items()}, period)]
    if any(one.measured < _WHOLE * one.ran for lives in totals.lives.values() for one in lives.values()):
        notes.append("Some tasks have gaps, which are left out. Under data is the share of a row's time that counts.")
    rows = ResultTable(
        key="nomad",
        title=f"Nomad, by {', '.join(by)}" if by else "Nomad",
        header=("", "reserved", "used", "efficiency", "reserved but unused", *["cost"] * bool(priced), "data"),
        rows=[_row(by, subject, totals, priced) for subject in sorted(lived, key=weight)],
        notes=notes,
        charts=[
            UsageChart(
                f"{one.of_nodes.title} used, {one.unit}",
                totals.hourly[one.key("used"),],
                {"reserved": totals.hourly[one.key("reserved"),]},
            )
            for one in _RESOURCES
        ],
    )
    capacity = ResultTable(
        key="nomad_capacity",
        title="Nomad: where the capacity went",
        header=(
            "",
            "capacity",
            "the rows above",
            "held for no task",
            "reserved by nobody",
            *["idle cost"] * bool(priced),
        ),
        rows=[
            _capacity(subject, sums, priced, period.seconds) for subject, sums in sorted(totals.clusters.sums.items())
        ],
        notes=["Held for no task: reserved on nodes beyond what live tasks report, as for a finished prestart task."],
    )
    return [rows, capacity]


def _row(by: tuple[str, ...], subject: Subject, totals: _Sums, prices: Mapping[_Resource, float]) -> Row:
    sums, lives = totals.rows.sums[subject], totals.lives[subject].values()
    coverage = percent_of(sum(one.measured for one in lives), sum(one.ran for one in lives))
    record: dict[str, str | float | None] = dict(zip(by, subject, strict=True))
    costs = {one: sums[one.key("charged")] * price for one, price in prices.items()}
    lines = []
    for one in _RESOURCES:
        efficiency = percent_of(sums[one.key("used")], sums[one.key("measured")])
        record |= {one.key(name): figure(sums[one.key(name)], 6) for name in ("reserved", "used", "unused", "beyond")}
        record[f"{one.name}_efficiency_percent"] = efficiency
        reserved, used, unused = (shown(sums[one.key(name)]) for name in ("reserved", "used", "unused"))
        cost = [money(costs.get(one))] * bool(prices)
        data = shown(coverage, "%") if one is _CPU else ""
        lines.append([f"{one.unit}-hours", reserved, used, shown(efficiency, "%"), unused, *cost, data])
    if prices:
        record |= {f"{one.name}_cost": figure(cost, 6) for one, cost in costs.items()}
        record["cost"] = figure(known_sum(*costs.values()), 6)
    return Row(record=record | {"coverage_percent": coverage}, name=named(by, subject), cells=lines)


def _capacity(cluster: Subject, sums: Mapping[str, float], prices: Mapping[_Resource, float], seconds: int) -> Row:
    record: dict[str, str | float | None] = {"cluster": cluster[0]}
    lines, idle = [], []
    for one in _RESOURCES:
        held, unreserved = sums[one.key("held")], sums[one.key("unreserved")]
        reserved, charged = (known_sum(0, sums[one.key(name)]) for name in ("reserved", "charged"))
        parts = {
            "capacity": held + unreserved,
            "reserved": reserved,
            "taskless": held - reserved,
            "unreserved": unreserved,
        }
        record |= {one.key(name): figure(value, 6) for name, value in parts.items()}
        idle.append((held + unreserved - charged) * prices.get(one, nan))
        lines.append([f"{one.unit}-hours", *map(shown, parts.values()), *[money(idle[-1])] * bool(prices)])
    record |= {"idle_cost": figure(known_sum(*idle), 6)} if prices else {}
    record["coverage_percent"] = percent_of(min(sums["seconds"], seconds), seconds)
    return Row(record=record, name=cluster[0] or "all nodes", cells=lines)
