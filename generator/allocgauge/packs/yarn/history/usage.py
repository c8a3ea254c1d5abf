"""What queues and users were granted over a period, and what nobody was."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import nan

import numpy as np

from allocgauge.kit.history.archive import HOUR, Question, Slice, Steps
from allocgauge.kit.history.costs import Meter, Sums
from allocgauge.kit.history.coverage import Gap
from allocgauge.kit.history.grid import Grid, Truths, Values, ratio
from allocgauge.kit.history.stretches import Stretch, joined, where_true
from allocgauge.kit.history.usage import Showback
from allocgauge.packs.yarn.facts import MEMORY, SCRAPES, VCORES
from allocgauge.packs.yarn.history.queues import ROOT, QueueKey, granted, of_resource, other_resources
from allocgauge.packs.yarn.settings import YarnConfig
from allocgauge.packs.yarn.signals import for_advice
from allocgauge.packs.yarn.signals.queues import GUARANTEE, USED
from allocgauge.packs.yarn.signals.waiting import USER_USED
from allocgauge.tables.table import figure, percent_of
from allocgauge.tables.text import listing, shown

DIMS = ("team", *QueueKey._fields, "user")
_VCORES = Meter("vcores", "vcore-hours", "vcore{}_hours", "Vcores allocated")
_MEMORY = Meter("memory", "GiB-hours", "memory{}_gib_hours", "GiB allocated")
_RESOURCES = {_VCORES: VCORES, _MEMORY: MEMORY}
_SCALES = {_MEMORY: 1024}  # what YARN reports for one of a meter's units, if not 1
_ACCOUNTED_FOR = 0.99  # a parent's children explain its allocation if they have this share of it


def _other_meter(resource: str) -> Meter:
    key_pattern = resource.replace("{", "{{").replace("}", "}}") + "{}_hours"
    return Meter(resource, f"{resource}-hours", key_pattern, f"{resource} allocated")


def _of_children(queues: list[QueueKey], grid: Grid) -> Values:
    """For each of the queues, the sum of its children's rows."""
    parents = (QueueKey(*subject).parent for subject in grid.subjects)
    return Grid.merged(grid.dims, parents, grid.values, np.add).rows(queues)


def _is_leaf(queues: list[QueueKey], allocated: Grid, below: Values, guarantee: Grid) -> Truths:
    """A queue can be a leaf at one time, and a parent at another. `below` is what its children were granted.

    A child that was removed can go on reporting zeros. One that has a guarantee but no allocation is being withheld.
    """
    withheld = np.isfinite(guarantee.values) & np.isnan(allocated.rows(guarantee.subjects))
    has_withheld_child = _of_children(queues, replace(guarantee, values=withheld.astype(float))) > 0
    is_root = np.array([queue.queue == ROOT for queue in queues])[:, None]
    is_leaf: Truths = (np.isnan(below) | (below == 0) & (allocated.values > 0)) & ~has_withheld_child & ~is_root
    return is_leaf


class QueueShowback(Showback[YarnConfig]):
    pack_name, title = "yarn", "YARN"
    default_by, priced_by = ("queue", "partition"), "partition"
    meters: Sequence[Meter] = (_VCORES, _MEMORY)  # any other resource follows, once it is seen
    figure_titles = "allocated", "guaranteed", "of guarantee"
    listed_amount = "charged"
    capacity_parts = {"listed": "the rows above", "unlisted": "in no row", "unallocated": "allocated to nobody"}
    capacity_note = (
        "In no row: allocated by root's count, while a queue's or a user's own figure was missing or withheld."
    )

    def __init__(self, question: Question[YarnConfig]) -> None:
        usual = question.config.yarn.prices
        tariffs = {
            name: {_VCORES: own.vcore_hour, _MEMORY: own.memory_gib_hour}
            | {_other_meter(question.teams.as_stored(other)): price for other, price in own.resource_hour.items()}
            for name, own in {**usual.partitions, "": usual}.items()
        }
        super().__init__(question, tariffs)
        self._unlisted: dict[QueueKey, list[Stretch]] = defaultdict(list)  # when a parent's children did not explain it
        self._counts_reservations = False
        self.chart_legend = "capacity" if self.teams.only is None else "guaranteed"

    def add(self, part: Slice) -> None:
        for steps in part.steps(SCRAPES):
            for meter, resource in _RESOURCES.items():
                signal = granted(steps, resource)
                if (allocated := steps.figures(signal, QueueKey._fields)).subjects:
                    self._counts_reservations |= signal is USED[resource]
                    self._add_resource(steps, meter, allocated, steps.figures(GUARANTEE[resource], QueueKey._fields))
            for name, allocated, guarantee in other_resources(steps):
                meter = _other_meter(name)
                self.books.meters = self.meters = (
                    *_RESOURCES,
                    *sorted({*self.meters[2:], meter}, key=lambda other: other.name),
                )
                self._add_resource(steps, meter, allocated, guarantee)

    def _add_resource(self, steps: Steps, meter: Meter, allocated: Grid, guarantee: Grid) -> None:
        scale = _SCALES.get(meter, 1)
        hours, start = steps.step / HOUR / scale, steps.period.start
        queues = [QueueKey(*subject) for subject in allocated.subjects]
        clusters = allocated.by(("cluster",), np.fmax)
        for row, stretch in where_true(np.isfinite(clusters.values), start, steps.step):
            self.coverage.add(clusters.subjects[row][0], [stretch])

        roots = [queue for queue in queues if queue.queue == ROOT]
        in_all, size = allocated.rows(roots), guarantee.rows(roots)
        capacity = {meter.key("allocated"): in_all * hours, meter.key("free"): (size - in_all) * hours}
        self.books.capacity.add([self.place_of(root._asdict()) for root in roots], capacity)

        below = _of_children(queues, allocated)
        is_leaf = _is_leaf(queues, allocated, below, guarantee)
        is_unlisted = ~is_leaf & (np.nan_to_num(below) < _ACCOUNTED_FOR * allocated.values)
        for row, stretch in where_true(is_unlisted, start, steps.step):
            self._unlisted[queues[row]].append(stretch)

        held = replace(allocated, values=np.where(is_leaf, allocated.values, nan))
        # Use is set against the guarantee only while both are known.
        guaranteed = np.where(np.isnan(held.values), nan, guarantee.rows(queues))
        compared = {"guaranteed": guaranteed, "compared": np.where(np.isnan(guaranteed), nan, held.values)}
        if self.teams.only is not None:
            is_shown = [self.teams.shows(queue._asdict()) for queue in queues]
            in_all, size = held.values[is_shown], guaranteed[is_shown]
        self.add_to_chart(meter, in_all / scale, size / scale, steps.period)
        if "user" in self.by:
            held, compared = self._of_users(steps, meter, allocated), {}
        accounts = [self.account_of(dict(zip(held.dims, subject, strict=True))) for subject in held.subjects]
        amounts = {"charged": held.values, **compared}
        self.books.rows.add(accounts, {meter.key(name): values * hours for name, values in amounts.items()})

    def _of_users(self, steps: Steps, meter: Meter, allocated: Grid) -> Grid:
        """A queue's users are charged no more than the queue was granted. Older exporters count their reservations."""
        by = (*QueueKey._fields, "user")
        if meter in _RESOURCES:
            users = steps.figures(USER_USED[_RESOURCES[meter]], by, absent_is_zero=True)
        else:
            users = of_resource(
                steps.figures(for_advice.OTHERS_OF_USERS, (*by, "resource"), absent_is_zero=True), meter.name
            )
        users = replace(users, values=users.values.clip(0))  # YARN's own total for a user can drift below 0
        queues = users.keys(QueueKey._fields)
        together = users.by(QueueKey._fields, np.add).rows(queues)
        return replace(users, values=users.values * np.fmin(ratio(allocated.rows(queues), together), 1))

    def close(self) -> list[Gap]:
        return [
            gap
            for queue, stretches in sorted(self._unlisted.items())
            if self.teams.shows(queue._asdict())
            for name in [f"a queue below {queue.queue}" + (f" on {queue.partition}" if queue.partition else "")]
            for gap in self.coverage.gaps_of(queue.cluster, name, joined(stretches, bridging=False))
        ]

    def figures(self, meter: Meter, sums: Sums) -> tuple[Mapping[str, float | None], list[str]]:
        allocated, guaranteed = sums[meter.key("charged")], sums[meter.key("guaranteed")]
        share = percent_of(sums[meter.key("compared")], guaranteed)
        record = {
            meter.key(): figure(allocated, 6),
            meter.key("guaranteed"): figure(guaranteed, 6),
            f"{meter.name}_of_guarantee_percent": share,
        }
        return record, [shown(allocated), shown(guaranteed), shown(share, "%")]

    def notes(self) -> list[str]:
        notes = [
            "These are allocations, whether or not their containers were busy. No parent counts beside its children."
        ]
        if "user" in self.by and not self.books.rows.sums:
            notes.append("No user's figures arrive. allocgauge doctor says what yarn.user.memory.used needs.")
        if self._counts_reservations:
            notes.append(
                "They include containers that were only reserved, which this source does not tell apart. "
                "allocgauge doctor says what yarn.queue.memory.allocated needs."
            )
        if unseen := sorted(meter.name for meter in self.books.prices.meters - {*self.meters}):
            notes.append(
                f"Nothing is charged for {listing(unseen)}: yarn.prices has a price, but the period shows no such "
                "resource. Only allocgauge export shows one, or the gauges with yarn.prometheus.resources."
            )
        return notes

    def row_name(self, names: Mapping[str, str]) -> str:
        """The default partition is left out of a name, unless nothing else would be left."""
        if names == {"partition": ""}:
            return "(default)"
        return super().row_name({dim: value for dim, value in names.items() if value or dim != "partition"})
