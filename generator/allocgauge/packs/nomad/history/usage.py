"""What tasks reserved and used over a period, and what nobody reserved."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from math import nan

import numpy as np

from allocgauge.expr import Metric
from allocgauge.kit.history.archive import HOUR, Question, Slice
from allocgauge.kit.history.costs import Account, Meter, Sums, added
from allocgauge.kit.history.coverage import Gap
from allocgauge.kit.history.grid import Subject, Values
from allocgauge.kit.history.stretches import Stretch, gaps_between, joined, length
from allocgauge.kit.history.usage import Showback
from allocgauge.packs.nomad import metrics as m
from allocgauge.packs.nomad.history.allocations import Allocations, Life, Task, memory_in_use
from allocgauge.packs.nomad.history.ownership import Nodes, Shares, shares_of_tasks
from allocgauge.packs.nomad.settings import NomadConfig
from allocgauge.packs.nomad.signals.nodes import CPU, MEMORY, NodeResource
from allocgauge.tables.table import figure, percent_of
from allocgauge.tables.text import lasting, shown

DIMS = ("team", "pool", *Task._fields)
_RAN = "seconds_ran"  # in the ledger
_NEGLIGIBLE = 0.001


@dataclass(frozen=True, kw_only=True)
class _NomadMeter(Meter):
    reserved: Metric
    of_nodes: NodeResource
    task_scale: int = 1  # what tasks report for one MHz or one GiB
    node_scale: int = 1  # what nodes report for the same


_CPU = _NomadMeter("cpu", "GHz-hours", "cpu{}_mhz_hours", "CPU used, GHz", 1000, reserved=m.CPU_ALLOCATED, of_nodes=CPU)
_MEMORY = _NomadMeter(
    "memory",
    "GiB-hours",
    "memory{}_gib_hours",
    "Memory used, GiB",
    reserved=m.MEMORY_ALLOCATED,
    of_nodes=MEMORY,
    task_scale=2**30,
    node_scale=2**10,
)
METERS = _CPU, _MEMORY


def tariffs(config: NomadConfig) -> dict[str, dict[Meter, float | None]]:
    usual = config.nomad.prices
    return {
        name: {_CPU: own.cpu_ghz_hour, _MEMORY: own.memory_gib_hour} for name, own in {**usual.pools, "": usual}.items()
    }


def _mean_use(allocations: Allocations, meter: _NomadMeter) -> Values:
    if meter is _CPU:
        return allocations.mean(m.CPU_TICKS)
    cache = allocations.mean(m.CACHE)
    return memory_in_use(
        allocations.mean(m.RSS),
        cache,
        lambda needed: allocations.mean(m.USAGE, needed),
        lambda needed: allocations.mean(m.USAGE, needed) - cache,
    )


def _task_amounts(allocations: Allocations, meter: _NomadMeter) -> dict[str, Values]:
    """Unit-hours, for each allocation and hour. Use is set against the reservation only while it was measured."""
    used, size = _mean_use(allocations, meter) * allocations.measured, allocations.mean(meter.reserved)
    reserved, measured = size * allocations.alive, np.where(np.isnan(used), nan, size * allocations.measured)
    beyond = (used - measured).clip(0)
    amounts = {
        "reserved": reserved,
        "used": used,
        "unused": (measured - used).clip(0),
        "beyond": beyond,
        "measured": measured,
        "charged": np.where(np.isnan(reserved), used, reserved + np.nan_to_num(beyond)),
        "without_size": np.where(np.isnan(reserved), used, nan),
    }
    in_hours = {meter.key(name): values / meter.task_scale / HOUR for name, values in amounts.items()}
    return in_hours | {meter.key("seconds_measured"): np.where(np.isnan(used), 0, allocations.measured)}


class TaskShowback(Showback[NomadConfig]):
    pack_name, title = "nomad", "Nomad"
    default_by, priced_by = ("namespace", "job"), "pool"
    meters: tuple[_NomadMeter, ...] = METERS
    figure_titles = "data", "reserved", "used", "efficiency", "unused", "beyond"
    listed_amount = "reserved"
    capacity_parts = {"reserved": "the rows above", "taskless": "held for no task", "unreserved": "reserved by nobody"}
    capacity_note = (
        "Held for no task: reserved on nodes beyond what live tasks report, as for a finished prestart task."
    )
    chart_legend = "reserved"

    def __init__(self, question: Question[NomadConfig]) -> None:
        super().__init__(question, tariffs(question.config))
        self._lives: dict[Subject, Life] = defaultdict(Life)
        self._names: dict[Subject, tuple[Account, str, str]] = {}  # each life's newest account, its node and its job
        self._node_names: dict[Subject, Subject] = {}
        self._node_reports: dict[Subject, list[Stretch]] = defaultdict(list)
        self._last_pools: dict[Subject, str] = {}
        self._seconds_without_pool = 0.0

    def add(self, part: Slice) -> None:
        nodes = Nodes(part, self._last_pools)
        self._add_nodes(nodes)
        if (allocations := Allocations(part)).keys:
            self._add_tasks(allocations, shares_of_tasks(allocations, nodes, self.teams))

    def _add_nodes(self, nodes: Nodes) -> None:
        lifetimes, shares = nodes.lifetimes, nodes.shares
        if not lifetimes.keys:
            return
        amounts = {
            meter.key(name): shares.of(lifetimes.mean(gauge, None) * lifetimes.seconds) / meter.node_scale / HOUR
            for meter in self.meters
            for name, gauge in (("allocated", meter.of_nodes.allocated), ("free", meter.of_nodes.free))
        }
        self.books.capacity.add([self.place_of(names) for names in shares.names], amounts)
        for row, names in zip(shares.rows, shares.names, strict=True):
            self._node_names.setdefault(key := lifetimes.keys[row], (names["cluster"], names["node"]))
            self._node_reports[key] = joined([*self._node_reports[key], *lifetimes.reported[row]])
            self.coverage.add(names["cluster"], lifetimes.reported[row])

    def _add_tasks(self, allocations: Allocations, shares: Shares) -> None:
        part, accounts = allocations.part, [self.account_of(names) for names in shares.names]
        allocations.extend(lives := [self._lives[key] for key in allocations.keys])
        alive = shares.of(allocations.alive)
        reported: dict[str, list[Stretch]] = defaultdict(list)
        for row, names, account, seconds in zip(
            shares.rows, shares.names, accounts, np.nansum(alive, axis=1), strict=True
        ):
            reported[names["cluster"]] += lives[row].reported
            if seconds:
                job = "/".join(filter(None, (names["namespace"], names["job"])))
                self._names.setdefault(allocations.keys[row], (account, names["node"], job))
                self._seconds_without_pool += seconds * (not names["pool"])
        for cluster, stretches in reported.items():
            self.coverage.add(cluster, stretches)
        self.books.rows.add(accounts, {_RAN: alive})
        is_shown = np.array([self.teams.is_asked_about(account.team) for account in accounts])
        for meter in self.meters:
            amounts = {key: shares.of(values) for key, values in _task_amounts(allocations, meter).items()}
            self.books.rows.add(accounts, amounts)
            use, size = (amounts[meter.key(name)][is_shown] * HOUR / part.bucket() for name in ("used", "reserved"))
            self.add_to_chart(meter, use, size, part.period)

    def close(self) -> list[Gap]:
        """A task's gap is named by its node if the node has it too, and otherwise by its job."""
        of_node: dict[Subject, list[Stretch]] = defaultdict(list)
        for key, reported in self._node_reports.items():
            of_node[self._node_names[key]] += gaps_between(reported)
        gaps: list[Gap] = []
        nodes_used = set()
        for key, (account, node, job) in self._names.items():
            cluster, own = account.place.cluster, self._lives[key].gaps
            self.books.rows.sums[account][_RAN] += length(own)
            if self.teams.is_asked_about(account.team):
                nodes_used.add((cluster, node))
                gaps += self.coverage.gaps_of(cluster, job, own, of_node.get((cluster, node), ()))
        for (cluster, node), own in of_node.items():
            if self.teams.only is None or (cluster, node) in nodes_used:
                gaps += self.coverage.gaps_of(cluster, f"node {node}", own)
        return sorted(set(gaps))

    def figures(self, meter: Meter, sums: Sums) -> tuple[Mapping[str, float | None], list[str]]:
        amounts = {name: sums[meter.key(name)] for name in ("reserved", "used", "unused", "beyond", "charged")}
        efficiency = percent_of(amounts["used"], sums[meter.key("measured")])
        record = {meter.key(name): figure(value, 6) for name, value in amounts.items()}
        record[f"{meter.name}_efficiency_percent"] = efficiency
        reserved, used, unused, beyond, _ = (shown(figure(value / meter.per_unit, 6)) for value in amounts.values())
        coverage = percent_of(sums[meter.key("seconds_measured")], sums[_RAN])
        record["coverage_percent" if meter is _CPU else "memory_coverage_percent"] = coverage
        return record, [shown(coverage, "%"), reserved, used, shown(efficiency, "%"), unused, beyond]

    def notes(self) -> list[str]:
        notes = [
            "Data is the share of its tasks' time for which a row's use is known. Unused and beyond are use below and "
            "above the reservation, hour by hour."
        ]
        if self.books.prices.meters:
            notes[0] += " What is charged is reserved plus beyond."
        whole = added(self.books.in_rows.values())
        for meter in self.meters:
            if (amount := whole[meter.key("without_size")]) > _NEGLIGIBLE * whole[meter.key("charged")]:
                notes.append(
                    f"Tasks used {shown(amount / meter.per_unit)} {meter.unit} while their reservations were not "
                    "reported. That use is charged in place of the reservation."
                )
        pools_matter = "pool" in self.by or self.teams.owns_any("pool") or self.books.prices.tariffs
        if pools_matter and self._seconds_without_pool:
            notes.append(
                f"The pool is not known for {lasting(self._seconds_without_pool)} of tasks' time. It takes node "
                "metrics from Nomad 1.6 or later, and a node_label that differs on each node."
            )
        return notes
