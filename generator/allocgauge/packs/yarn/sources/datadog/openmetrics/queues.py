"""A queue's facts from our Agent configs, and the signals that Datadog cannot build from them as PromQL does."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from allocgauge.expr import Computed, Expr, Extreme, Fact, Match, Metric, Number, OverTime, Restrict, Scope, Unit
from allocgauge.expr.switches import Amount, AnyOf, Cases, Holds, choose
from allocgauge.model.signals import Approximate, Exact, Variant
from allocgauge.packs.yarn import facts
from allocgauge.packs.yarn.settings import Guarantee
from allocgauge.packs.yarn.sources.datadog.cases import BELOW_ROOT, Case, by_partition, figure, whole, whole_cluster
from allocgauge.packs.yarn.sources.datadog.openmetrics import collected as m
from allocgauge.packs.yarn.sources.datadog.openmetrics.collected import MEMORY, VCORES, Resource
from allocgauge.packs.yarn.sources.datadog.openmetrics.root_queue import Root
from allocgauge.packs.yarn.sources.datadog.readings import Key, Reading, am_limit, am_used, for_each

DRIFT = "Withheld while totals have drifted."
PHANTOM = "Pending is YARN's running total, so phantom demand counts."
UNGUARDED = "It is not withheld while totals have drifted."
_ABSOLUTE = "Absolute capacities pass for percentages, and mislead, if root's children's shares add up to exactly 1."
_USED_UP = f"So is a used-up guarantee that is absolute or labelled, unless in `yarn.guarantees`. {_ABSOLUTE}"
_ROUNDED = "High by less than one minimum allocation in the maximum, which YARN's gauge rounds down."
_FAIR = "fair scheduler"
_FLOAT32 = 0.001
_DEFAULT_PARTITION = Match("partition", ("",))


@dataclass(frozen=True)
class Queue:
    case: Case

    @property
    def root(self) -> Root:
        return Root(whole_cluster(self.case.scope))

    def sum(self, metric: Metric) -> Expr:
        return self.case.scope.roll_up(metric)

    @property
    def share(self) -> Expr:
        return self.case.scope.roll_up(m.MEMORY_SHARE, "max")

    @property
    def is_fair(self) -> Expr:
        return self.share > 1

    @property
    def used_capacity(self) -> Expr:
        """Only the Capacity Scheduler has it, and only for the default partition."""
        return self.case.scope.roll_up(m.USED_CAPACITY, "max")

    @property
    def waits(self) -> Expr:
        return self.sum(m.PENDING_CONTAINERS) > 0

    def held(self, resource: Resource) -> Expr:
        return self.sum(resource.allocated) + self.sum(resource.reserved)

    def used(self, resource: Resource) -> Expr:
        """The Capacity Scheduler counts reservations as use. The Fair Scheduler, which has no labels, does not."""
        if self.case.labelled:
            return self.held(resource)
        return self.sum(resource.allocated) + self.sum(resource.reserved) * Holds(self.share <= 1)

    def guarantee(self, resource: Resource) -> tuple[Expr, Expr]:
        """The guarantee, and the condition under which it is right. While there is room, use and room add up to it."""
        # All through the rollup bucket, or else their means would not add up.
        has_room = self.case.scope.roll_up(OverTime("min", resource.available, 1)) > 0
        seen = self.used(resource) + self.sum(resource.available)
        if self.case.labelled:
            return seen, has_room
        gauge_holds: Expr = AnyOf(self.is_fair, self.root.relative)
        if resource is VCORES:
            return choose(has_room, seen, self.sum(m.GUARANTEED_VCORES)), AnyOf(has_room, gauge_holds)
        # The default calculator makes even an absolute queue's share that of its memory.
        size, size_holds = self.root.memory
        gauge_holds = AnyOf(gauge_holds, self.root.max(m.GUARANTEED_VCORES) <= 1).only(size_holds)
        published = self.share / (self.root.max(m.MEMORY_SHARE) > 0) * size
        return choose(has_room, seen, published), AnyOf(has_room, gauge_holds)

    def if_scheduled(self, resource: Resource, limit: Expr) -> Expr:
        return limit.only(self.root.schedules_vcores) if resource is VCORES else limit


def _guaranteed(resource: Resource, queue: Queue) -> Expr:
    if given := queue.case.given(resource.unit):
        return (queue.used(resource) * 0 + given).only(queue.root.sound)
    guarantee, holds = queue.guarantee(resource)
    return queue.if_scheduled(resource, (guarantee if queue.case.in_ratio else guarantee > 0).only(holds)).only(
        queue.root.sound
    )


def _maximum(resource: Resource, queue: Queue) -> Expr:
    """An unlimited Fair queue has the whole cluster."""
    limit = Extreme("min", queue.sum(resource.maximum), queue.root.scope.roll_up(resource.capability))
    return queue.if_scheduled(resource, limit.only(AnyOf(queue.is_fair, queue.root.relative)))


def _vcores_or_nothing(used: Expr, of: Expr, scheduled: Expr) -> Expr:
    """A fraction that is 0, not absent, where there is no limit in vcores, so that memory's can still be the larger."""
    return used / Extreme("max", of, Number(1)) * Holds(scheduled.only(of > 0))


def _dominant(queue: Queue) -> Expr:
    """YARN's own share is never above the dominant one, unless a resource that is not collected leads, such as GPUs."""
    of_two = _larger_share(queue)
    if queue.case.labelled or queue.case.guarantee:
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


def _larger_share(queue: Queue) -> Expr:
    condition = queue.root.sound
    if given := queue.case.given(Unit.VCORES):
        vcores = queue.used(VCORES) / given
    else:
        guarantee, holds = queue.guarantee(VCORES)
        vcores = _vcores_or_nothing(queue.used(VCORES), guarantee, queue.root.schedules_vcores)
        condition = AnyOf(holds, Holds(queue.root.schedules_vcores) < 1).only(condition)
    if given := queue.case.given(Unit.MIB):
        memory = queue.used(MEMORY) / given
    else:
        guarantee, holds = queue.guarantee(MEMORY)
        memory, condition = queue.used(MEMORY) / (guarantee > 0), holds.only(condition)
    return Extreme("max", memory, vcores).to(Unit.PERCENT).only(condition)


def _used_up(queue: Queue) -> Expr:
    out_of_vcores = (queue.sum(VCORES.available) <= 0).only(queue.held(VCORES) > 0).only(queue.root.schedules_vcores)
    capacity = AnyOf((queue.sum(MEMORY.available) <= 0).only(queue.held(MEMORY) > 0), out_of_vcores)
    if queue.case.labelled:
        return Holds(capacity)
    return Holds(AnyOf(capacity.only(queue.share <= 1), (_of_steady_share(queue) >= 1).only(queue.is_fair)))


def _of_steady_share(queue: Queue) -> Expr:
    """A fraction, under the Fair Scheduler."""
    steady_vcores = queue.sum(m.GUARANTEED_VCORES)
    memory = queue.sum(MEMORY.allocated) / Extreme("max", queue.share, Number(1)) / Amount(1, Unit.MIB)
    return Extreme("max", memory, _vcores_or_nothing(queue.sum(VCORES.allocated), steady_vcores, steady_vcores > 0))


def fullness(queue: Queue, at_least: Expr | None = None) -> Expr:
    """The larger of use / (use + room). It stops at 100, but needs nothing that only some partitions have."""
    memory, vcores = ((queue.held(one), queue.held(one) + queue.sum(one.available)) for one in (MEMORY, VCORES))
    # A monitor repeats both sides of a maximum, so the shortest two meet first.
    share = memory[0] / (memory[1] > 0)
    share = Extreme("max", share, at_least) if at_least else share
    return Extreme("max", share, _vcores_or_nothing(*vcores, queue.root.schedules_vcores)).to(Unit.PERCENT)


def _starved(scope: Scope) -> Expr:
    below_root = Case(scope).within(BELOW_ROOT)
    usual = Queue(below_root.within(_DEFAULT_PARTITION))
    labelled = Queue(below_root.within(replace(_DEFAULT_PARTITION, negate=True)))

    def has_room_and_waits(queue: Queue) -> Expr:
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
    queue = Queue(Case(scope).within(BELOW_ROOT).within(_DEFAULT_PARTITION))
    limit = queue.sum(VCORES.maximum)
    memory = queue.held(MEMORY) / (queue.sum(MEMORY.maximum) > 0)
    larger = Extreme("max", memory, _vcores_or_nothing(queue.held(VCORES), limit, limit > 1))
    return larger.to(Unit.PERCENT).only(queue.waits)


def _in_default_partition(scope: Scope) -> Iterator[Case]:
    yield Case(scope).within(_DEFAULT_PARTITION)


def readings(guarantees: Sequence[Guarantee]) -> dict[Key, Reading]:
    def of_queue(
        build: Callable[[Queue], Expr],
        bound: str = "",
        gaps: str = "",
        cases: Callable[[Scope], Iterator[Case]] = whole,
    ) -> Reading:
        return Reading(lambda case: build(Queue(case)), m.QUEUE, bound, gaps, cases)

    def of_resource(one: Resource) -> dict[Fact, Reading]:
        rounded = _ROUNDED if one is MEMORY else ""
        return {
            facts.USED: of_queue(lambda queue: queue.used(one).only(queue.root.sound), gaps=DRIFT, cases=by_partition),
            facts.GUARANTEED: of_queue(
                partial(_guaranteed, one),
                gaps=f"{DRIFT} {_USED_UP}",
                cases=partial(by_partition, guarantees=guarantees),
            ),
            facts.MAXIMUM: of_queue(partial(_maximum, one), rounded, _ABSOLUTE, _in_default_partition),
            facts.PENDING: of_queue(lambda queue: queue.sum(one.pending) >= 0, PHANTOM),
            facts.AM_USED: of_queue(
                lambda queue: am_used(queue.sum(one.am_used), queue.root.schedules_vcores).only(queue.root.is_one)
            ),
            facts.AM_LIMIT: of_queue(lambda queue: am_limit(queue.sum(one.am_limit))),
        }

    return {
        **for_each(of_resource, VCORES, MEMORY),
        facts.PENDING_CONTAINERS: of_queue(lambda queue: queue.sum(m.PENDING_CONTAINERS) >= 0, PHANTOM),
        facts.USED_CAPACITY: of_queue(lambda queue: queue.used_capacity.only(queue.root.is_one)),
    }


def own_formulas(guarantees: Sequence[Guarantee]) -> dict[str, Variant]:
    def cased(build: Callable[[Queue], Expr], cases: Callable[[Scope], Iterator[Case]] = by_partition) -> Computed:
        return Computed(m.QUEUE, lambda scope: figure(cases(scope), lambda case: build(Queue(case))))

    def used_up_while_waiting(queue: Queue) -> Expr:
        below_root = Queue(queue.case.within(BELOW_ROOT))
        return _used_up(below_root).only(below_root.waits)

    with_parents = f"A parent counts along with its leaves. {UNGUARDED}"
    return {
        "yarn.queue.dominant.of_guarantee": Exact(
            cased(_dominant, partial(_by_partition_and_scheduler, guarantees=guarantees)),
            gaps=f"{DRIFT} {_USED_UP} Withheld where another resource, such as GPUs, leads in the default partition.",
        ),
        "yarn.queue.guarantee_used_up": Approximate(cased(_used_up), UNGUARDED),
        "yarn.queue.waiting.of_guarantee": Approximate(
            Computed(m.QUEUE, _starved), f"Exact below 100%. {with_parents}"
        ),
        "yarn.queue.waiting.guarantee_used_up": Approximate(cased(used_up_while_waiting), with_parents),
        "yarn.queue.waiting.of_maximum": Approximate(
            Computed(m.QUEUE, _at_maximum), f"An unlimited Fair queue reads 0, and reservations count. {UNGUARDED}"
        ),
    }
