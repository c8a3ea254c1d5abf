"""Queue figures from the stock check. It has a queue's use, but its limits only as shares of the cluster."""

from collections.abc import Callable, Sequence
from functools import partial

from allocgauge.expr import Computed, Expr, Metric, OverTime, Ratio, Scope, Unit, conjunction, equal, percent
from allocgauge.expr.switches import Amount, AnyOf, Extreme, Holds, near
from allocgauge.model.signals import Approximate, Exact, Variant
from allocgauge.packs.yarn.datadog import stock_metrics as m
from allocgauge.packs.yarn.datadog.cases import Case, by_guarantee, figure, whole_cluster
from allocgauge.packs.yarn.datadog.stock_metrics import MEMORY, VCORES, Resource
from allocgauge.packs.yarn.settings import Guarantee

_FLOAT32_POINTS = 0.001
# Root's use and its share come from two requests, between which containers start and end.
_ROOT_POINTS = 1

_PROPORTIONAL = "Wrong, without bound, for absolute capacities."
_GIVE_IT = "Exact for a queue in `yarn.guarantees`."
_LIMITS = f"{_PROPORTIONAL} Withheld while totals have drifted, or clusters of different sizes are selected."
_WAITING = "It sees only applications that wait to start, not running ones that want more."
_ROUNDING = "Low by less than one part in the queue's limit in vcores, which YARN rounds down: 206 for 220 at 5."
_LARGEST = "Over several clusters it is the largest, not the sum."
_UNSCHEDULED = "Meaningless under the default calculator."
_EXACT = "Exact for percent and weight capacities."
# Of a ratio, and of an amount.
_BOUNDS = {
    "vcores": (f"{_ROUNDING} {_UNSCHEDULED}", f"High by less than 1 vcore. {_UNSCHEDULED}"),
    "memory": (_EXACT, _EXACT),
}


def _is_root(scope: Scope) -> bool:
    return equal(queue="root")[0] in (conjunction(scope.where) or ())


def _used(resource: Resource, scope: Scope) -> Expr:
    """An Agent on each ResourceManager sends every value twice, so an amount is the largest, and a ratio is of sums."""
    if _is_root(scope):
        return scope.roll_up(resource.allocated, "max") + scope.roll_up(resource.reserved, "max")
    return scope.roll_up(resource.queue_used, "max")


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
    if _is_root(scope):
        return totals_hold(scope)

    def peak(metric: Metric) -> Expr:
        # Unlike means, the peaks over a rollup bucket still agree when the larger resource changes within it.
        return scope.roll_up(OverTime("max", metric, 1), "max")

    def agrees(one: Resource) -> Expr:
        return near(percent(peak(one.queue_used), _size(one, scope)), peak(m.USED_SHARE), _FLOAT32_POINTS)

    one_size = whole_cluster(scope).roll_up(resource.total, "min") >= _size(resource, scope)
    return AnyOf(agrees(MEMORY), agrees(VCORES)).only(one_size)


def _of_share(resource: Resource, share: Metric, scope: Scope) -> Expr:
    if _is_root(scope):
        ratio = Ratio.together(resource.allocated + resource.reserved, resource.total).build(scope)
    else:
        limit = scope.roll_up(share).to(Unit.FRACTION) * _size(resource, scope)
        ratio = percent(scope.roll_up(resource.queue_used), limit)
    return ratio.only(_size_holds(resource, scope))


def _of_guarantee(resource: Resource, case: Case) -> Expr:
    if given := case.given(resource.unit):
        return (_used(resource, case.scope) / given).to(Unit.PERCENT)
    return _of_share(resource, m.GUARANTEED_SHARE, case.scope)


def _guarantee(resource: Resource, case: Case) -> Expr:
    scope = case.scope
    if given := case.given(resource.unit):
        return _used(resource, scope) * 0 + given
    share = Amount(100, Unit.PERCENT) if _is_root(scope) else scope.roll_up(m.GUARANTEED_SHARE, "max") > 0
    return (share.to(Unit.FRACTION) * _size(resource, scope)).only(_size_holds(resource, scope))


def _dominant(case: Case) -> Expr:
    if case.guarantee:
        return Extreme("max", _of_guarantee(VCORES, case), _of_guarantee(MEMORY, case))
    if _is_root(case.scope):
        return case.scope.roll_up(m.ROOT_USED_SHARE, "max")
    return Ratio.together(m.USED_SHARE, m.GUARANTEED_SHARE).build(case.scope)


def _used_up(case: Case) -> Expr:
    return Holds(_dominant(case) >= 100 - _FLOAT32_POINTS if case.guarantee else _used_capacity(case.scope) >= 100)


def _used_capacity(scope: Scope) -> Expr:
    return scope.roll_up(m.ROOT_USED_SHARE if _is_root(scope) else m.USED_CAPACITY, "max")


def _waits(scope: Scope) -> Expr:
    """An application is held back by the limit on ApplicationMasters, or has no container yet."""
    held, active, containers = (scope.roll_up(one) for one in (m.HELD_APPS, m.ACTIVE_APPS, m.CONTAINERS))
    return AnyOf(held > 0, active > containers)


def variants(guarantees: Sequence[Guarantee]) -> dict[str, Variant]:
    def cased(build: Callable[[Case], Expr], *exact_given: Unit) -> Computed:
        return Computed(m.QUEUE, lambda scope: figure(by_guarantee(Case(scope), guarantees), build, exact_given))

    def waiting(build: Callable[[Case], Expr]) -> Computed:
        return cased(lambda case: build(case).only(_waits(case.scope)))

    def of_maximum(scope: Scope) -> Expr:
        return Ratio.together(m.USED_SHARE, m.MAX_SHARE).build(scope).only(_waits(scope))

    def used(resource: Resource, scope: Scope) -> Expr:
        return _used(resource, scope).only(totals_hold(scope)) if _is_root(scope) else _used(resource, scope)

    dominant = f"{_ROUNDING} {_PROPORTIONAL} {_GIVE_IT}"
    found: dict[str, Variant] = {
        "dominant.of_guarantee": Approximate(cased(_dominant, Unit.VCORES, Unit.MIB), dominant),
        "guarantee_used_up": Approximate(cased(_used_up, Unit.VCORES, Unit.MIB), f"{_PROPORTIONAL} {_GIVE_IT}"),
        "am.of_limit": Exact(Ratio.together(m.AM_USED, m.AM_LIMIT)),
        "used_capacity": Exact(Computed(m.QUEUE, _used_capacity)),
        "waiting.of_guarantee": Approximate(waiting(_dominant), f"{_WAITING} {dominant}"),
        "waiting.guarantee_used_up": Approximate(waiting(_used_up), f"{_WAITING} {_PROPORTIONAL} {_GIVE_IT}"),
        "waiting.of_maximum": Approximate(Computed(m.QUEUE, of_maximum), f"{_WAITING} {_ROUNDING} {_PROPORTIONAL}"),
    }
    for one in (VCORES, MEMORY):
        bound, amount_bound = _BOUNDS[one.name]
        found |= {
            f"{one.name}.of_guarantee": Approximate(
                cased(partial(_of_guarantee, one), one.unit), f"{bound} {_LIMITS} {_GIVE_IT}"
            ),
            f"{one.name}.of_maximum": Approximate(
                Computed(m.QUEUE, partial(_of_share, one, m.MAX_SHARE)), f"{bound} {_LIMITS}"
            ),
            f"{one.name}.guarantee": Approximate(
                cased(partial(_guarantee, one), one.unit), f"{amount_bound} {_LIMITS} {_GIVE_IT}"
            ),
            f"{one.name}.used": Exact(Computed(m.QUEUE, partial(used, one)), gaps=_LARGEST),
        }
    return {f"yarn.queue.{name}": variant for name, variant in found.items()}
