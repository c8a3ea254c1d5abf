"""What tasks reserved and used over a period, and what nobody reserved."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from math import nan

import numpy as np

from allocgauge.expr import Metric
from allocgauge.kit.history.archive import HOUR, Question, Slice
from allocgauge.kit.history.grid import Grid, Subject, Values
from allocgauge.kit.history.usage import Meter, Showback, known_sum
from allocgauge.packs.nomad import metrics as m
from allocgauge.packs.nomad.history.allocations import Allocation, Allocations, Life, Task
from allocgauge.packs.nomad.settings import NomadConfig
from allocgauge.packs.nomad.signals import nodes
from allocgauge.tables.table import ResultTable, Row, figure, numbers, percent_of
from allocgauge.tables.text import shown

DIMS = ("team", *Task._fields)
_NO_GAPS = 0.99  # an allocation that has data for this share of its time counts as having no gaps


@dataclass(frozen=True)
class _NomadMeter(Meter):
    used: Metric
    reserved: Metric
    task_scale: int  # what tasks report for one MHz or one GiB
    node_scale: int  # what nodes report for the same


_CPU = _NomadMeter("cpu", "MHz-hours", "cpu{}_mhz_hours", "CPU used, MHz", m.CPU_TICKS, m.CPU_ALLOCATED, 1, 1)
_MEMORY = _NomadMeter(
    "memory", "GiB-hours", "memory{}_gib_hours", "Memory used, GiB", m.RSS, m.MEMORY_ALLOCATED, 2**30, 2**10
)


def _task_amounts(allocations: Allocations, meter: _NomadMeter) -> dict[str, Values]:
    """Unit-hours, for each allocation and hour. Use is set against the reservation only while it was measured."""
    sums = allocations.rss("sum") if meter is _MEMORY else allocations.read(meter.used, "sum")
    last = allocations.read(meter.used, "last", needed=allocations.died)
    frozen = np.nan_to_num(last) * np.fmin(allocations.frozen, allocations.measurements)
    used = np.fmax(sums - frozen, 0) * allocations.spacing
    used[np.isnan(sums)] = nan
    if meter is _MEMORY:
        without_rss = allocations.memory_without_rss(sums, "avg") * allocations.measured
        used = np.where(np.isnan(without_rss), used, without_rss)
    size = allocations.read(meter.reserved, "avg")
    reserved, measured = size * allocations.alive, np.where(np.isnan(used), nan, size * allocations.measured)
    beyond = (used - measured).clip(0)
    amounts = {
        "reserved": reserved,
        "used": used,
        "unused": (measured - used).clip(0),
        "beyond": beyond,
        "measured": measured,
        "charged": np.where(np.isnan(reserved), used, reserved + np.nan_to_num(beyond)),
    }
    return {meter.key(name): values / meter.task_scale / HOUR for name, values in amounts.items()}


class TaskShowback(Showback[NomadConfig]):
    pack_name, title = "nomad", "Nomad"
    default_by = "namespace", "job"
    meters = _CPU, _MEMORY
    figure_titles = "reserved", "used", "efficiency", "reserved but unused"
    capacity_parts = {"reserved": "the rows above", "taskless": "held for no task", "unreserved": "reserved by nobody"}
    capacity_note = (
        "Held for no task: reserved on nodes beyond what live tasks report, as for a finished prestart task."
    )
    chart_legend = "reserved"
    itemises_cost = True

    def __init__(self, question: Question[NomadConfig]) -> None:
        prices = question.config.nomad.prices
        mhz_hour = prices.cpu_ghz_hour and prices.cpu_ghz_hour / 1000
        super().__init__(question, {_CPU: mhz_hour, _MEMORY: prices.memory_gib_hour})
        self._lives: dict[Subject, dict[Allocation, Life]] = defaultdict(lambda: defaultdict(Life))
        self._subject_of_task = cache(lambda task, team: self.subject_of(task._asdict() | {"team": team}))

    def add(self, part: Slice) -> None:
        allocations = Allocations(part)
        scraped = self._add_nodes(part)
        if allocations.members:
            self._add_tasks(allocations)
        clusters = [*scraped.keys(["cluster"]), *((member.cluster,) for member in allocations.members)]
        seconds = np.vstack([scraped.values, allocations.alive + allocations.frozen * allocations.spacing])
        with_data = Grid.merged(("cluster",), clusters, seconds, np.fmax)
        self.clusters.add(with_data.subjects, {"seconds": with_data.values})

    def _add_tasks(self, allocations: Allocations) -> None:
        part, members = allocations.part, allocations.members
        subjects = [self._subject_of_task(member.owner, member.team) for member in members]
        clusters = [(member.cluster,) for member in members]
        allocations.extend([self._lives[subject][member] for subject, member in zip(subjects, members, strict=True)])
        for meter in self.meters:
            amounts = _task_amounts(allocations, meter)
            used, reserved, charged = (amounts[meter.key(name)] for name in ("used", "reserved", "charged"))
            self.rows.add(subjects, amounts)
            self.clusters.add(clusters, {meter.key("listed"): reserved, meter.key("charged"): charged})
            self.add_to_chart(meter, used * HOUR / part.bucket(), reserved * HOUR / part.bucket(), part.period)

    def _add_nodes(self, part: Slice) -> Grid:
        """Adds the nodes' capacity, and returns the seconds for which each node was scraped."""
        counts = part.samples(m.NODE_CPU_ALLOCATED, "count", m.ONE_NODE)
        if not counts.subjects:
            return counts
        # For a minute after its status changes a node has two series, which the cap and the mean make up for.
        seconds = np.minimum(counts.values * part.spacing(m.NODE_CPU_ALLOCATED, counts, m.ONE_NODE), part.bucket())
        amounts = {
            meter.key(name): part.samples(metric, "sum", m.ONE_NODE).rows(counts.subjects) / meter.node_scale
            for meter, of_nodes in ((_CPU, nodes.CPU), (_MEMORY, nodes.MEMORY))
            for name, metric in (("allocated", of_nodes.allocated), ("free", of_nodes.free))
        }
        hours = seconds / counts.values / HOUR
        self.clusters.add(counts.keys(["cluster"]), {key: sums * hours for key, sums in amounts.items()})
        return Grid(m.ONE_NODE, counts.subjects, seconds)

    def subjects(self) -> list[Subject]:
        """The costliest first. With no prices, CPU and memory each count by their share of all that is charged."""
        sums = self.rows.sums
        weights = self.prices or {
            meter: 1 / (np.nansum([row[meter.key("charged")] for row in sums.values()]) or 1) for meter in self.meters
        }

        def cost(subject: Subject) -> float:
            return known_sum(0, *(sums[subject][meter.key("charged")] * weight for meter, weight in weights.items()))

        lived = [subject for subject, lives in self._lives.items() if any(life.alive for life in lives.values())]
        return sorted(lived, key=lambda subject: (-cost(subject), subject))

    def figures(self, meter: Meter, sums: Mapping[str, float]) -> tuple[Mapping[str, float | None], list[str]]:
        efficiency = percent_of(sums[meter.key("used")], sums[meter.key("measured")])
        record = {key: figure(sums[key], 6) for key in map(meter.key, ("reserved", "used", "unused", "beyond"))}
        reserved, used, unused = (shown(sums[meter.key(name)]) for name in ("reserved", "used", "unused"))
        return record | {f"{meter.name}_efficiency_percent": efficiency}, [
            reserved,
            used,
            shown(efficiency, "%"),
            unused,
        ]

    def notes(self) -> list[str]:
        if any(life.measured < _NO_GAPS * life.ran for lives in self._lives.values() for life in lives.values()):
            return ["Some tasks have gaps, which are left out. Under data is the share of a row's time that counts."]
        return []

    def subjects_table(self) -> ResultTable:
        table = super().subjects_table()
        return replace(table, columns=[*table.columns, *numbers("data")])

    def row(self, subject: Subject) -> Row:
        """The row ends with the share of its allocations' time that has data."""
        row, lives = super().row(subject), self._lives[subject].values()
        coverage = percent_of(sum(life.measured for life in lives), sum(life.ran for life in lives))
        cpu, memory = row.cells
        cells = [*cpu, shown(coverage, "%")], [*memory, ""]
        return replace(row, record={**row.record, "coverage_percent": coverage}, cells=cells)
