"""A queue's facts from our Agent configs, and the signals that Datadog cannot build from them as PromQL does."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from allocgauge.expr import Computed, Expr, Extreme, Fact, Metric, Number, OverTime, Restrict, Scope, Unit
from allocgauge.expr.switches import Amount, AnyOf, Cases, Holds, choose
from allocgauge.kit.datadog.cases import Case, Split, build_cases, single_case, whole_cluster
from allocgauge.kit.datadog.readings import FactKey, Reading
from allocgauge.model.signals import Approximate, Exact, Variant
from allocgauge.packs.yarn import facts
from allocgauge.packs.yarn.settings import Guarantee
from allocgauge.packs.yarn.sources.datadog.cases import BELOW_ROOT, LABELLED, UNDER_A_LABEL, UNLABELLED, by_partition
from allocgauge.packs.yarn.sources.datadog.openmetrics import collected as m
from allocgauge.packs.yarn.sources.datadog.openmetrics.collected import MEMORY, VCORES, CollectedResource
from allocgauge.packs.yarn.sources.datadog.openmetrics.root_queue import RootFigures
from allocgauge.packs.yarn.sources.datadog.readings import am_limit, am_used, for_each

DRIFT = "Withheld while totals have drifted."
PHANTOM = "Pending is YARN's running total, so phantom demand counts."
UNGUARDED = "It is not withheld while totals have drifted."
_ABSOLUTE = "Absolute capacities pass for percentages, and mislead, if root's children's shares add up to exactly 1."
_USED_UP = f"So is a used-up guarantee that is absolute or labelled, unless in `yarn.guarantees`. {_ABSOLUTE}"
_ROUNDED = "High by less than one minimum allocation in the maximum, which YARN's gauge rounds down."
_FAIR = "fair scheduler"
_FLOAT32 = 0.001  # room for the error of a share that is a 32-bit float


@dataclass(frozen=True)
class QueueFigures:
    """The parts of a formula for the queues of one case."""

    case: Case

    @property
    def root(self) -> RootFigures:
        return RootFigures(whole_cluster(self.case.scope))

    def sum(self, metric: Metric) -> Expr:
        return self.case.scope.roll_up(metric)

    @property
    def share(self) -> Expr:
        return self.case.scope.roll_up(m.MEMORY_SHARE, "max")

    @property
    def is_labelled(self) -> bool:
        return self.case.kind == LABELLED

    @property
    def is_fair(self) -> Expr:
        """The Fair Scheduler gives the share in MB, and the Capacity Scheduler as a fraction."""
        return self.share > 1

    @property
    def used_capacity(self) -> Expr:
        """Only the Capacity Scheduler has this gauge, and only for the default partition."""
        return self.case.scope.roll_up(m.USED_CAPACITY, "max")

    @property
    def waits(self) -> Expr:
        return self.sum(m.PENDING_CONTAINERS) > 0

    def held(self, resource: CollectedResource) -> Expr:
        return self.sum(resource.allocated) + self.sum(resource.reserved)

    def used(self, resource: CollectedResource) -> Expr:
        """The Capacity Scheduler counts reservations as use. The Fair Scheduler, which has no labels, does not."""
        if self.is_labelled:
            return self.held(resource)
        return self.sum(resource.allocated) + self.sum(resource.reserved) * Holds(self.share <= 1)

    def guarantee(self, resource: CollectedResource) -> tuple[Expr, Expr]:
        """The queue's guarantee, and the condition under which that figure is right.

        While some of the guarantee is available, the used and available amounts add up to it. Once it is used up, the
        figure comes from YARN's gauges of the guarantee, which exist only for the default partition.
        """
        # There must be room all through the rollup bucket, or the means of used and available would not add up.
        has_room = self.case.scope.roll_up(OverTime("min", resource.available, 1)) > 0
        by_totals = self.used(resource) + self.sum(resource.available)
        if self.is_labelled:
            return by_totals, has_room
        gauge_holds: Expr = AnyOf(self.is_fair, self.root.has_relative_capacities)
        if resource is VCORES:
            return choose(has_room, by_totals, self.sum(m.GUARANTEED_VCORES)), AnyOf(has_room, gauge_holds)
        # The default calculator makes even an absolute queue's share that of its memory.
        size, size_holds = self.root.memory
        gauge_holds = AnyOf(gauge_holds, self.root.max(m.GUARANTEED_VCORES) <= 1).only(size_holds)
        published = self.share / (self.root.max(m.MEMORY_SHARE) > 0) * size
        return choose(has_room, by_totals, published), AnyOf(has_room, gauge_holds)

    def if_scheduled(self, resource: CollectedResource, limit: Expr) -> Expr:
        """Withholds a limit in vcores under the default calculator, which ignores it."""
        return limit.only(self.root.schedules_vcores) if resource is VCORES else limit


def _guaranteed(resource: CollectedResource, queue: QueueFigures) -> Expr:
    if given := queue.case.given(resource.unit):
        return (queue.used(resource) * 0 + given).only(queue.root.totals_hold)
    guarantee, holds = queue.guarantee(resource)
    return queue.if_scheduled(resource, (guarantee if queue.case.in_ratio else guarantee > 0).only(holds)).only(
        queue.root.totals_hold
    )


def _maximum(resource: CollectedResource, queue: QueueFigures) -> Expr:
    """Capped at the cluster's size, which is the maximum of a Fair queue that has no limit."""
    limit = Extreme("min", queue.sum(resource.maximum), queue.root.scope.roll_up(resource.capability))
    return queue.if_scheduled(resource, limit.only(AnyOf(queue.is_fair, queue.root.has_relative_capacities)))


def _vcores_share_or_zero(used: Expr, of: Expr, scheduled: Expr) -> Expr:
    """A fraction that is 0, not absent, where there is no limit in vcores, so that memory's can still be the larger."""
    return used / Extreme("max", of, Number(1)) * Holds(scheduled.only(of > 0))


def _dominant(queue: QueueFigures) -> Expr:
    """The larger of a queue's shares of its guarantee in memory and in vcores.

    YARN's UsedCapacity is above that only if a resource that is not collected leads, such as GPUs. The figure is then
    withheld. That check needs the gauge, so the Fair Scheduler, which lacks it, has a case of its own.
    """
    of_two = _larger_share(queue)
    if queue.is_labelled or queue.case.constants:
        return of_two
    if queue.case.name == _FAIR:
        return of_two.only(queue.is_fair)
    assert isinstance(of_two, Restrict)
    return of_two.only(queue.used_capacity.to(Unit.PERCENT) <= of_two.left * (1 + _FLOAT32) + _FLOAT32)


def _by_partition_and_scheduler(scope: Scope, guarantees: Sequence[Guarantee]) -> Iterator[Case]:
    for case in by_partition(scope, guarantees):
        yield case
        if not case.name:
            yield replace(case, name=_FAIR)


def _larger_share(queue: QueueFigures) -> Expr:
    condition = queue.root.totals_hold
    if given := queue.case.given(Unit.VCORES):
        vcores = queue.used(VCORES) / given
    else:
        guarantee, holds = queue.guarantee(VCORES)
        vcores = _vcores_share_or_zero(queue.used(VCORES), guarantee, queue.root.schedules_vcores)
        condition = AnyOf(holds, Holds(queue.root.schedules_vcores) < 1).only(condition)
    if given := queue.case.given(Unit.MIB):
        memory = queue.used(MEMORY) / given
    else:
        guarantee, holds = queue.guarantee(MEMORY)
        memory, condition = queue.used(MEMORY) / (guarantee > 0), holds.only(condition)
    return Extreme("max", memory, vcores).to(Unit.PERCENT).only(condition)


def _used_up(queue: QueueFigures) -> Expr:
    """1 if nothing is left of the queue's guarantee in some resource, and else 0."""
    out_of_vcores = (queue.sum(VCORES.available) <= 0).only(queue.held(VCORES) > 0).only(queue.root.schedules_vcores)
    capacity = AnyOf((queue.sum(MEMORY.available) <= 0).only(queue.held(MEMORY) > 0), out_of_vcores)
    if queue.is_labelled:
        return Holds(capacity)
    return Holds(AnyOf(capacity.only(queue.share <= 1), (_of_steady_share(queue) >= 1).only(queue.is_fair)))


def _of_steady_share(queue: QueueFigures) -> Expr:
    """The fraction of its steady fair share that a Fair queue uses, in the resource where that is larger."""
    steady_vcores = queue.sum(m.GUARANTEED_VCORES)
    memory = queue.sum(MEMORY.allocated) / Extreme("max", queue.share, Number(1)) / Amount(1, Unit.MIB)
    return Extreme("max", memory, _vcores_share_or_zero(queue.sum(VCORES.allocated), steady_vcores, steady_vcores > 0))


def fullness(queue: QueueFigures, at_least: Expr | None = None) -> Expr:
    """Held / (held + available) in percent, in the resource where that is larger.

    It cannot pass 100 by itself, but it reads only gauges that every partition has.
    """
    memory, vcores = (
        (queue.held(resource), queue.held(resource) + queue.sum(resource.available)) for resource in (MEMORY, VCORES)
    )
    # A monitor's query repeats both sides of a maximum, so the two shortest operands are compared first.
    share = memory[0] / (memory[1] > 0)
    share = Extreme("max", share, at_least) if at_least else share
    return Extreme("max", share, _vcores_share_or_zero(*vcores, queue.root.schedules_vcores)).to(Unit.PERCENT)


def _starved(scope: Scope) -> Expr:
    below_root = Case(scope).within(BELOW_ROOT)
    usual = QueueFigures(below_root.within(UNLABELLED))
    labelled = QueueFigures(below_root.within(UNDER_A_LABEL))

    def has_room_and_waits(queue: QueueFigures) -> Expr:
        # Under the Fair Scheduler, no queue below root reports any room.
        return queue.waits.only(queue.sum(MEMORY.available) > 0)

    return Cases(
        {
            # YARN's own share is the larger one only where a resource such as GPUs leads.
            "": fullness(usual, usual.used_capacity).only(has_room_and_waits(usual)),
            "labelled partitions": fullness(labelled).only(has_room_and_waits(labelled)),
            _FAIR: _of_steady_share(usual).to(Unit.PERCENT).only(usual.waits.only(usual.is_fair)),
        }
    )


def _at_maximum(scope: Scope) -> Expr:
    queue = QueueFigures(Case(scope).within(BELOW_ROOT).within(UNLABELLED))
    limit = queue.sum(VCORES.maximum)
    memory = queue.held(MEMORY) / (queue.sum(MEMORY.maximum) > 0)
    larger = Extreme("max", memory, _vcores_share_or_zero(queue.held(VCORES), limit, limit > 1))
    return larger.to(Unit.PERCENT).only(queue.waits)


def _in_default_partition(scope: Scope) -> Iterator[Case]:
    yield Case(scope).within(UNLABELLED)


def readings(guarantees: Sequence[Guarantee]) -> dict[FactKey, Reading]:
    def of_queue(
        build: Callable[[QueueFigures], Expr], bound: str = "", gaps: str = "", cases: Split = single_case
    ) -> Reading:
        return Reading(lambda case: build(QueueFigures(case)), m.QUEUE, bound, gaps, cases)

    def of_resource(resource: CollectedResource) -> dict[Fact, Reading]:
        rounded = _ROUNDED if resource is MEMORY else ""
        return {
            facts.USED: of_queue(
                lambda queue: queue.used(resource).only(queue.root.totals_hold), gaps=DRIFT, cases=by_partition
            ),
            facts.ALLOCATED: of_queue(
                lambda queue: queue.sum(resource.allocated).only(queue.root.totals_hold), gaps=DRIFT, cases=by_partition
            ),
            facts.GUARANTEED: of_queue(
                partial(_guaranteed, resource),
                gaps=f"{DRIFT} {_USED_UP}",
                cases=partial(by_partition, guarantees=guarantees),
            ),
            facts.MAXIMUM: of_queue(partial(_maximum, resource), rounded, _ABSOLUTE, _in_default_partition),
            facts.PENDING: of_queue(lambda queue: queue.sum(resource.pending) >= 0, PHANTOM),
            facts.AM_USED: of_queue(
                lambda queue: am_used(queue.sum(resource.am_used), queue.root.schedules_vcores).only(
                    queue.root.is_single
                )
            ),
            facts.AM_LIMIT: of_queue(lambda queue: am_limit(queue.sum(resource.am_limit))),
        }

    return {
        **for_each(of_resource, VCORES, MEMORY),
        facts.PENDING_CONTAINERS: of_queue(lambda queue: queue.sum(m.PENDING_CONTAINERS) >= 0, PHANTOM),
        facts.USED_CAPACITY: of_queue(lambda queue: queue.used_capacity.only(queue.root.is_single)),
    }


def own_formulas(guarantees: Sequence[Guarantee]) -> dict[str, Variant]:
    """By signal id, the formulas that are written for this source, not built from readings."""

    def in_cases(build: Callable[[QueueFigures], Expr], cases: Split = by_partition) -> Computed:
        return Computed(m.QUEUE, lambda scope: build_cases(cases(scope), lambda case: build(QueueFigures(case))))

    def used_up_while_waiting(queue: QueueFigures) -> Expr:
        below_root = QueueFigures(queue.case.within(BELOW_ROOT))
        return _used_up(below_root).only(below_root.waits)

    with_parents = f"A parent counts along with its leaves. {UNGUARDED}"
    return {
        "yarn.queue.dominant.of_guarantee": Exact(
            in_cases(_dominant, partial(_by_partition_and_scheduler, guarantees=guarantees)),
            gaps=f"{DRIFT} {_USED_UP} Withheld where another resource, such as GPUs, leads in the default partition.",
        ),
        "yarn.queue.guarantee_used_up": Approximate(in_cases(_used_up), UNGUARDED),
        "yarn.queue.waiting.of_guarantee": Approximate(
            Computed(m.QUEUE, _starved), f"Exact below 100%. {with_parents}"
        ),
        "yarn.queue.waiting.guarantee_used_up": Approximate(in_cases(used_up_while_waiting), with_parents),
        "yarn.queue.waiting.of_maximum": Approximate(
            Computed(m.QUEUE, _at_maximum), f"An unlimited Fair queue reads 0, and reservations count. {UNGUARDED}"
        ),
    }
