"""Queue figures from our Agent configs."""

from collections.abc import Callable, Sequence
from functools import partial

from allocgauge.expr import Computed, Expr, Formula, Match, Metric, Number, Ratio, Scope, Total, Unit, percent
from allocgauge.expr.switches import Amount, AnyOf, Cases, Extreme, Holds
from allocgauge.model.signals import Approximate, Exact, Variant
from allocgauge.packs.yarn.datadog import collected as m
from allocgauge.packs.yarn.datadog.books import Cluster, Queue, vcores_or_nothing
from allocgauge.packs.yarn.datadog.cases import Case, by_partition, figure, whole_cluster
from allocgauge.packs.yarn.datadog.collected import MEMORY, VCORES, Resource
from allocgauge.packs.yarn.settings import Guarantee

DRIFT = "Withheld while totals have drifted."
PHANTOM = "It is YARN's running total, so phantom demand counts."
UNGUARDED = "It is not withheld while totals have drifted."
_ABSOLUTE = "Absolute capacities pass for percentages, and mislead, if root's children's shares add up to exactly 1."
_GAPS = f"{DRIFT} So is a used-up guarantee that is absolute or labelled, unless in `yarn.guarantees`. {_ABSOLUTE}"
_MAXIMUM_GAPS = f"{DRIFT} {_ABSOLUTE}"
_BELOW_ROOT = Match("queue", ("root",), negate=True)
_DEFAULT_PARTITION = Match("partition", ("",))


def _parts(resource: Resource, queue: Queue) -> tuple[Expr, Expr, list[Expr]]:
    """The use, the guarantee, and the conditions under which that is right."""
    if given := queue.case.given(resource.unit):
        return queue.used(resource), queue.used(resource) * 0 + given, []
    guarantee, holds = queue.guarantee(resource)
    return queue.used(resource), guarantee, [holds]


def _guarded(value: Expr, queue: Queue, conditions: Sequence[Expr]) -> Expr:
    condition = queue.cluster.sound
    for one in conditions:
        condition = one.only(condition)
    return value.only(condition)


def _if_scheduled(resource: Resource, queue: Queue) -> list[Expr]:
    return [queue.cluster.counts_vcores] if resource is VCORES and not queue.case.given(resource.unit) else []


def _of_guarantee(resource: Resource, queue: Queue) -> Expr:
    used, guarantee, conditions = _parts(resource, queue)
    return _guarded(percent(used, guarantee), queue, conditions + _if_scheduled(resource, queue))


def _guarantee(resource: Resource, queue: Queue) -> Expr:
    _, guarantee, conditions = _parts(resource, queue)
    return _guarded(guarantee > 0, queue, conditions + _if_scheduled(resource, queue))


def _dominant(queue: Queue) -> Expr:
    used, guarantee, conditions = _parts(MEMORY, queue)
    used_vcores, guaranteed_vcores, of_vcores = _parts(VCORES, queue)
    if queue.case.given(Unit.VCORES):
        vcores = used_vcores / guaranteed_vcores
    else:
        vcores = vcores_or_nothing(used_vcores, guaranteed_vcores, queue.cluster.counts_vcores)
        conditions.append(AnyOf(of_vcores[0], Holds(queue.cluster.counts_vcores) < 1))
    return _guarded(Extreme("max", used / (guarantee > 0), vcores).to(Unit.PERCENT), queue, conditions)


def _used(resource: Resource, queue: Queue) -> Expr:
    return _guarded(queue.used(resource), queue, [])


def _of_maximum(resource: Resource, scope: Scope) -> Expr:
    queue = Queue(Case(scope).within(_DEFAULT_PARTITION))
    maximum, holds = queue.maximum(resource)
    return _guarded(percent(queue.used(resource), maximum), queue, [holds, *_if_scheduled(resource, queue)])


def _used_up(queue: Queue) -> Expr:
    out_of_vcores = (queue.sum(VCORES.available) <= 0).only(queue.booked(VCORES) > 0).only(queue.cluster.counts_vcores)
    capacity = AnyOf((queue.sum(MEMORY.available) <= 0).only(queue.booked(MEMORY) > 0), out_of_vcores)
    if queue.case.labelled:
        return Holds(capacity)
    return Holds(AnyOf(capacity.only(queue.share <= 1), (_of_steady_share(queue) >= 1).only(queue.is_fair)))


def _of_steady_share(queue: Queue) -> Expr:
    """A fraction, under the Fair Scheduler."""
    steady_vcores = queue.sum(m.GUARANTEED_VCORES)
    memory = queue.sum(MEMORY.allocated) / Extreme("max", queue.share, Number(1)) / Amount(1, Unit.MIB)
    return Extreme("max", memory, vcores_or_nothing(queue.sum(VCORES.allocated), steady_vcores, steady_vcores > 0))


def of_books(queue: Queue) -> Expr:
    """The larger of use / (use + room). It stops at 100, but needs nothing that only some partitions have."""
    memory, vcores = ((queue.booked(one), queue.booked(one) + queue.sum(one.available)) for one in (MEMORY, VCORES))
    larger = Extreme("max", memory[0] / (memory[1] > 0), vcores_or_nothing(*vcores, queue.cluster.counts_vcores))
    return larger.to(Unit.PERCENT)


def waits(queue: Queue) -> Expr:
    return queue.sum(m.PENDING_CONTAINERS) > 0


def _starved(scope: Scope) -> Expr:
    capacity = Queue(Case(scope).within(_BELOW_ROOT))
    fair = Queue(capacity.case.within(_DEFAULT_PARTITION))
    # Under the Fair Scheduler, no queue below root reports any room.
    return Cases(
        {
            "": of_books(capacity).only(waits(capacity).only(capacity.sum(MEMORY.available) > 0)),
            "fair scheduler": _of_steady_share(fair).to(Unit.PERCENT).only(waits(fair).only(fair.is_fair)),
        }
    )


def _at_maximum(scope: Scope) -> Expr:
    queue = Queue(Case(scope).within(_BELOW_ROOT).within(_DEFAULT_PARTITION))
    limit = queue.sum(VCORES.maximum)
    memory = queue.booked(MEMORY) / (queue.sum(MEMORY.maximum) > 0)
    larger = Extreme("max", memory, vcores_or_nothing(queue.booked(VCORES), limit, limit > 1))
    return larger.to(Unit.PERCENT).only(waits(queue))


def of_one_cluster(formula: Formula) -> Exact:
    return Exact(Computed(formula.dims, lambda scope: formula.build(scope).only(Cluster(whole_cluster(scope)).is_one)))


def variants(guarantees: Sequence[Guarantee]) -> dict[str, Variant]:
    def cased(build: Callable[[Queue], Expr], given: Sequence[Guarantee] = ()) -> Computed:
        return Computed(m.QUEUE, lambda scope: figure(by_partition(scope, given), lambda case: build(Queue(case))))

    def used_up_while_waiting(queue: Queue) -> Expr:
        below_root = Queue(queue.case.within(_BELOW_ROOT))
        return _used_up(below_root).only(waits(below_root))

    def pending(metric: Metric) -> Approximate:
        return Approximate(Computed(m.QUEUE, lambda scope: scope.roll_up(metric) >= 0), PHANTOM)

    with_parents = f"A parent counts along with its leaves. {UNGUARDED}"
    found: dict[str, Variant] = {
        "dominant.of_guarantee": Exact(cased(_dominant, guarantees), gaps=_GAPS),
        "guarantee_used_up": Approximate(cased(_used_up), UNGUARDED),
        "containers.pending": pending(m.PENDING_CONTAINERS),
        "am.of_limit": of_one_cluster(Ratio.together(m.AM_USED, m.AM_LIMIT)),
        "used_capacity": of_one_cluster(Total(m.USED_CAPACITY.to(Unit.PERCENT), "max")),
        "waiting.of_guarantee": Approximate(Computed(m.QUEUE, _starved), f"Exact below 100%. {with_parents}"),
        "waiting.guarantee_used_up": Approximate(cased(used_up_while_waiting), with_parents),
        "waiting.of_maximum": Approximate(
            Computed(m.QUEUE, _at_maximum), f"An unlimited Fair queue reads 0, and reservations count. {UNGUARDED}"
        ),
    }
    for one in (VCORES, MEMORY):
        found |= {
            f"{one.name}.of_guarantee": Exact(cased(partial(_of_guarantee, one), guarantees), gaps=_GAPS),
            f"{one.name}.guarantee": Exact(cased(partial(_guarantee, one), guarantees), gaps=_GAPS),
            f"{one.name}.used": Exact(cased(partial(_used, one)), gaps=DRIFT),
            f"{one.name}.pending": pending(one.pending),
        }
    found["vcores.of_maximum"] = Exact(Computed(m.QUEUE, partial(_of_maximum, VCORES)), gaps=_MAXIMUM_GAPS)
    found["memory.of_maximum"] = Approximate(
        Computed(m.QUEUE, partial(_of_maximum, MEMORY)),
        f"High by less than one minimum allocation in the maximum, which YARN's gauge rounds down. {_MAXIMUM_GAPS}",
    )
    return {f"yarn.queue.{name}": variant for name, variant in found.items()}
