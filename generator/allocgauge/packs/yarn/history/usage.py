"""What queues and users held over a period, and what nobody did."""

from collections.abc import Mapping
from math import nan

import numpy as np

from allocgauge.kit.history.archive import HOUR, Question, Slice
from allocgauge.kit.history.grid import Grid, Subject
from allocgauge.kit.history.usage import Meter, Showback, known_sum
from allocgauge.packs.yarn.facts import MEMORY, VCORES
from allocgauge.packs.yarn.history.queues import ROOT, QueueKey
from allocgauge.packs.yarn.settings import YarnConfig
from allocgauge.packs.yarn.signals.queues import GUARANTEE, USED
from allocgauge.packs.yarn.signals.waiting import USER_USED
from allocgauge.tables.table import figure, percent_of
from allocgauge.tables.text import shown

DIMS = ("team", *QueueKey._fields, "user")
_VCORES = Meter("vcores", "vcore-hours", "vcore{}_hours", "Vcores allocated")
_MEMORY = Meter("memory", "GiB-hours", "memory{}_gib_hours", "GiB allocated")
_RESOURCES = {_VCORES: VCORES, _MEMORY: MEMORY}
_SCALES = {_VCORES: 1, _MEMORY: 1024}  # what YARN reports for one vcore or one GiB


class QueueShowback(Showback[YarnConfig]):
    pack_name, title = "yarn", "YARN"
    default_by = "queue", "partition"
    meters = _VCORES, _MEMORY
    figure_titles = "allocated", "guaranteed", "of guarantee"
    capacity_parts = {"listed": "the rows above", "unlisted": "in no row", "unallocated": "allocated to nobody"}
    capacity_note = (
        "In no row: allocated by root's count, while a queue's or a user's own figure was missing or withheld."
    )
    chart_legend = "capacity"

    def __init__(self, question: Question[YarnConfig]) -> None:
        prices = question.config.yarn.prices
        super().__init__(question, {_VCORES: prices.vcore_hour, _MEMORY: prices.memory_gib_hour})

    def add(self, part: Slice) -> None:
        used = {meter: part.figures(USED[resource], QueueKey._fields) for meter, resource in _RESOURCES.items()}
        if any(grid.subjects for grid in used.values()):
            for meter, grid in used.items():
                self._add_resource(part, meter, grid)

    def _add_resource(self, part: Slice, meter: Meter, used: Grid) -> None:
        resource, scale = _RESOURCES[meter], _SCALES[meter]
        step = part.period.seconds / used.values.shape[1]
        hours = step / HOUR / scale
        guarantee = part.figures(GUARANTEE[resource], QueueKey._fields)
        queues = [QueueKey(*subject) for subject in used.subjects]
        roots = [key for key in queues if key.queue == ROOT]
        allocated, size = used.rows(roots), guarantee.rows(roots)
        capacity = {meter.key("allocated"): allocated * hours, meter.key("free"): (size - allocated) * hours}
        self.clusters.add([(root.cluster,) for root in roots], capacity)
        self.add_to_chart(meter, allocated / scale, size / scale, part.period)
        if resource is MEMORY:
            with_data = Grid(used.dims, used.subjects, ~np.isnan(used.values) * step).by(("cluster",), np.fmax)
            self.clusters.add(with_data.subjects, {"seconds": with_data.values})

        if "user" in self.by:
            held, against_guarantee = part.figures(USER_USED[resource], (*QueueKey._fields, "user")), {}
        else:
            # A parent's use is that of its children.
            parents = {queue.parent for queue in queues}
            leaves = [queue for queue in queues if queue not in parents]
            held = Grid(QueueKey._fields, leaves, used.rows(leaves))
            # Use is set against the guarantee only while both are known.
            guaranteed = np.where(np.isnan(held.values), nan, guarantee.rows(leaves))
            against_guarantee = {
                meter.key("guaranteed"): guaranteed * hours,
                meter.key("compared"): np.where(np.isnan(guaranteed), nan, held.values * hours),
            }
        charged = held.values * hours
        subjects = [self.subject_of(dict(zip(held.dims, subject, strict=True))) for subject in held.subjects]
        self.rows.add(subjects, {meter.key("charged"): charged, **against_guarantee})
        self.clusters.add(held.keys(["cluster"]), {meter.key("listed"): charged, meter.key("charged"): charged})

    def subjects(self) -> list[Subject]:
        """The most memory first."""
        sums = self.rows.sums
        # Every queue reports on every label, even one that it may not use.
        active = [subject for subject in sums if any(value > 0 for value in sums[subject].values())]
        return sorted(active, key=lambda subject: (-known_sum(0, sums[subject][_MEMORY.key("charged")]), subject))

    def figures(self, meter: Meter, sums: Mapping[str, float]) -> tuple[Mapping[str, float | None], list[str]]:
        allocated, guaranteed = sums[meter.key("charged")], sums[meter.key("guaranteed")]
        share = percent_of(sums[meter.key("compared")], guaranteed)
        record = {
            meter.key(): figure(allocated, 6),
            meter.key("guaranteed"): figure(guaranteed, 6),
            f"{meter.name}_of_guarantee_percent": share,
        }
        return record, [shown(allocated), shown(guaranteed), shown(share, "%")]

    def notes(self) -> list[str]:
        notes = ["These are allocations, whether or not their containers were busy. Only leaf queues count."]
        if "user" in self.by and not self.rows.sums:
            notes.append("No user's figures arrive. allocgauge doctor says what yarn.user.memory.used needs.")
        return notes

    def row_name(self, names: Mapping[str, str]) -> str:
        """The default partition is left out of a name, unless nothing else would be left."""
        if names == {"partition": ""}:
            return "(default)"
        return super().row_name({dim: value for dim, value in names.items() if value or dim != "partition"})
