"""Queue figures from the stock check. It has a queue's use, but its limits only as shares of the cluster."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from allocgauge.expr import (
    Computed,
    Expr,
    Extreme,
    Fact,
    Metric,
    Number,
    OverTime,
    Ratio,
    Scope,
    Unit,
    conjunction,
    equal,
    percent,
)
from allocgauge.expr.switches import AnyOf, Holds, near
from allocgauge.model.signals import Approximate, Variant
from allocgauge.packs.yarn import facts
from allocgauge.packs.yarn.settings import Guarantee
from allocgauge.packs.yarn.sources.datadog.cases import Case, by_guarantee, figure, whole_cluster
from allocgauge.packs.yarn.sources.datadog.readings import Key, Reading, am_limit, am_used, by_scope, for_each
from allocgauge.packs.yarn.sources.datadog.stock_check import metrics as m
from allocgauge.packs.yarn.sources.datadog.stock_check.metrics import MEMORY, VCORES, Resource

_FLOAT32_POINTS = 0.001
# Root's use and its share come from two requests, between which containers start and end.
_ROOT_POINTS = 1

_PROPORTIONAL = "Wrong, without bound, for absolute capacities."
_GIVE_IT = "Exact for a queue in `yarn.guarantees`."
_LIMITS = f"{_PROPORTIONAL} Withheld while totals have drifted, or clusters of different sizes are selected."
_WAITING = "It sees only applications that wait to start, not running ones that want more."
_ROUNDING = "Low by less than one part in the queue's limit in vcores, which YARN rounds down: 206 for 220 at 5."
_LARGEST = "Over several clusters an amount is the largest, not the sum."
_AM_GAPS = "A limit of one vcore is passed over unless some container has several."
_BOUNDS = {
    VCORES: "A limit in vcores is high by less than 1, which YARN rounds off, so a share of it is low by less than one "
    "part in that limit: 206 for 220 at 5. Meaningless under the default calculator.",
    MEMORY: "Exact for percent and weight capacities.",
}


def _is_root(scope: Scope) -> bool:
    return equal(queue="root")[0] in (conjunction(scope.where) or ())


def _once(gauge: Expr, case: Case) -> Expr:
    """An Agent on each ResourceManager sends every value twice. That cancels out in a ratio of two sums."""
    if case.in_ratio and not case.guarantee:
        return case.scope.roll_up(gauge)
    return case.scope.roll_up(gauge, "max")


def _used(resource: Resource, case: Case) -> Expr:
    if not _is_root(case.scope):
        return _once(resource.queue_used, case)
    used = _once(resource.allocated, case) + _once(resource.reserved, case)
    return used if case.given(resource.unit) else used.only(totals_hold(case.scope))


def totals_hold(scope: Scope) -> Expr:
    """Root's used share does not drift, so with sound totals it is the share of one resource or the other."""

    def agrees(one: Resource) -> Expr:
        share = Ratio.together(one.allocated + one.reserved, one.total).build(scope)
        return near(share, scope.roll_up(m.ROOT_USED_SHARE, "max"), _ROOT_POINTS)

    return AnyOf(agrees(MEMORY), agrees(VCORES))


def _size(resource: Resource, scope: Scope) -> Expr:
    return whole_cluster(scope).roll_up(resource.total, "max")


def _size_holds(resource: Resource, scope: Scope) -> Expr:
    """The size drifts with the totals, and may be another cluster's. The queue's own used share shows either."""

    def peak(metric: Metric) -> Expr:
        # Unlike means, the peaks over a rollup bucket still agree when the larger resource changes within it.
        return scope.roll_up(OverTime("max", metric, 1), "max")

    def agrees(one: Resource) -> Expr:
        return near(percent(peak(one.queue_used), _size(one, scope)), peak(m.USED_SHARE), _FLOAT32_POINTS)

    one_size = whole_cluster(scope).roll_up(resource.total, "min") >= _size(resource, scope)
    return AnyOf(agrees(MEMORY), agrees(VCORES)).only(one_size)


def _limit(resource: Resource, share: Metric, case: Case) -> Expr:
    if _is_root(case.scope):
        return _once(resource.total, case).only(totals_hold(case.scope))
    of_cluster = _once(share, case) if case.in_ratio else _once(share, case) > 0
    return (of_cluster.to(Unit.FRACTION) * _size(resource, case.scope)).only(_size_holds(resource, case.scope))


def _guaranteed(resource: Resource, case: Case) -> Expr:
    if given := case.given(resource.unit):
        return given if case.in_ratio else _used(resource, case) * 0 + given
    return _limit(resource, m.GUARANTEED_SHARE, case)


def _dominant(case: Case) -> Expr:
    if case.guarantee:
        return Extreme("max", *(_used(one, case) / _guaranteed(one, case) for one in (VCORES, MEMORY))).to(Unit.PERCENT)
    if _is_root(case.scope):
        return case.scope.roll_up(m.ROOT_USED_SHARE, "max")
    return Ratio.together(m.USED_SHARE, m.GUARANTEED_SHARE).build(case.scope)


def _used_up(case: Case) -> Expr:
    return Holds(_dominant(case) >= 100 - _FLOAT32_POINTS if case.guarantee else _used_capacity(case.scope) >= 100)


def _used_capacity(scope: Scope) -> Expr:
    return scope.roll_up(m.ROOT_USED_SHARE if _is_root(scope) else m.USED_CAPACITY, "max")


def _am_used(resource: Resource, case: Case) -> Expr:
    """The check does not name the calculator. The default one gives every limit and every container one vcore."""
    scope, cluster = case.scope, whole_cluster(case.scope)
    several = cluster.roll_up(VCORES.allocated) / Extreme("max", cluster.roll_up(m.ALL_CONTAINERS), Number(1)) > 1
    return am_used(scope.roll_up(resource.am_used), AnyOf(scope.roll_up(VCORES.am_limit, "max") > 1, several))


def _waits(scope: Scope) -> Expr:
    """An application is held back by the limit on ApplicationMasters, or has no container yet."""
    held, active, containers = (scope.roll_up(one) for one in (m.HELD_APPS, m.ACTIVE_APPS, m.CONTAINERS))
    return AnyOf(held > 0, active > containers)


def readings(guarantees: Sequence[Guarantee]) -> dict[Key, Reading]:
    def cases(scope: Scope) -> Iterator[Case]:
        return by_guarantee(Case(scope), guarantees)

    def of_resource(one: Resource) -> dict[Fact, Reading]:
        bound = f"{_BOUNDS[one]} {_LIMITS}"
        return {
            facts.USED: Reading(partial(_used, one), m.QUEUE, gaps=_LARGEST),
            facts.GUARANTEED: Reading(
                partial(_guaranteed, one), m.QUEUE, f"{bound} {_GIVE_IT}", cases=cases, exact_given=[one.unit]
            ),
            facts.MAXIMUM: Reading(partial(_limit, one, m.MAX_SHARE), m.QUEUE, bound),
            facts.AM_USED: Reading(partial(_am_used, one), m.QUEUE, gaps=_AM_GAPS),
            facts.AM_LIMIT: by_scope(lambda scope: am_limit(scope.roll_up(one.am_limit)), m.QUEUE),
        }

    return {**for_each(of_resource, VCORES, MEMORY), facts.USED_CAPACITY: by_scope(_used_capacity, m.QUEUE)}


def own_formulas(guarantees: Sequence[Guarantee]) -> dict[str, Variant]:
    def cased(build: Callable[[Case], Expr], *exact_given: Unit) -> Computed:
        return Computed(m.QUEUE, lambda scope: figure(by_guarantee(Case(scope), guarantees), build, exact_given))

    def waiting(build: Callable[[Case], Expr]) -> Computed:
        return cased(lambda case: build(case).only(_waits(case.scope)))

    def of_maximum(scope: Scope) -> Expr:
        return Ratio.together(m.USED_SHARE, m.MAX_SHARE).build(scope).only(_waits(scope))

    used_up = f"{_PROPORTIONAL} {_GIVE_IT}"
    return {
        "yarn.queue.dominant.of_guarantee": Approximate(
            cased(_dominant, Unit.VCORES, Unit.MIB), f"{_ROUNDING} {used_up}"
        ),
        "yarn.queue.guarantee_used_up": Approximate(cased(_used_up, Unit.VCORES, Unit.MIB), used_up),
        "yarn.queue.waiting.of_guarantee": Approximate(waiting(_dominant), f"{_WAITING} {_ROUNDING} {used_up}"),
        "yarn.queue.waiting.guarantee_used_up": Approximate(waiting(_used_up), f"{_WAITING} {used_up}"),
        "yarn.queue.waiting.of_maximum": Approximate(
            Computed(m.QUEUE, of_maximum), f"{_WAITING} {_ROUNDING} {_PROPORTIONAL}"
        ),
    }
