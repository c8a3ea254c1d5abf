"""Queue figures from the stock check. It has a queue's use, but its limits only as shares of the cluster."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial, reduce

from allocgauge.expr import Computed, Expr, Extreme, Fact, Metric, Number, Ratio, Scope, Unit, conjunction, equal
from allocgauge.expr.switches import AnyOf, Holds
from allocgauge.kit.datadog.cases import Case, build_cases, whole_cluster
from allocgauge.kit.datadog.readings import FactKey, Reading, by_scope
from allocgauge.model.signals import Approximate, Signal, Variant
from allocgauge.packs.yarn import facts
from allocgauge.packs.yarn.settings import Guarantee
from allocgauge.packs.yarn.signals import queues as signals
from allocgauge.packs.yarn.sources.datadog.cases import by_guarantee
from allocgauge.packs.yarn.sources.datadog.readings import am_limit, am_used, for_each
from allocgauge.packs.yarn.sources.datadog.stock_check import conditions
from allocgauge.packs.yarn.sources.datadog.stock_check import metrics as m
from allocgauge.packs.yarn.sources.datadog.stock_check.conditions import LEAST_VCORES, fails, leads
from allocgauge.packs.yarn.sources.datadog.stock_check.metrics import MEMORY, VCORES, StockResource

LIST_THE_QUEUE = "For the exact figure, list the queue in `yarn.guarantees`, or set `yarn.datadog.source: rest`."
WAITING = "It sees only applications that wait to start, not running ones that want more."
_USE_THE_EXPORTER = "For the exact figure, set `yarn.datadog.source: rest`."
_WITHHELD = (
    "Withheld where root's children do not add up to 100%, as with absolute capacities. Withheld while totals have "
    "drifted, another resource such as GPUs leads, or clusters of different sizes are selected."
)
_SMALL = f"below {LEAST_VCORES} vcores, which YARN's rounding can move by over 2%"
_DOMINANT = f"Within 2%. Withheld where vcores count, and their limit is {_SMALL}. {_WITHHELD}"
_LARGEST = "Over several clusters an amount is the largest, not the sum."
_AM_GAPS = "A limit of one vcore is passed over unless some container has several."
_BOUNDS = {
    VCORES: f"Within 2%. Withheld for a limit {_SMALL}. Withheld under the default calculator, which ignores vcores, "
    "and where nothing shows that another is in use.",
    MEMORY: "Exact for percent and weight capacities.",
}


def _is_root(scope: Scope) -> bool:
    return equal(queue="root")[0] in (conjunction(scope.where) or ())


def _deduplicated(gauge: Expr, case: Case) -> Expr:
    """With an Agent on each ResourceManager, every value arrives twice, so this takes the largest.

    A ratio of two metrics can use their sums, since the doubling cancels out.
    """
    if case.in_ratio and not case.constants:
        return case.scope.roll_up(gauge)
    return case.scope.roll_up(gauge, "max")


def _used(resource: StockResource, case: Case) -> Expr:
    if not _is_root(case.scope):
        return _deduplicated(resource.queue_used, case)
    used = _deduplicated(resource.allocated, case) + _deduplicated(resource.reserved, case)
    return used if case.given(resource.unit) else used.only(fails(conditions.totals_have_drifted(case.scope)))


def _shares_hold(resource: StockResource, scope: Scope) -> Expr:
    """Whether a queue's shares, times the cluster's size, give its true limits.

    The size drifts with the totals, and may be another cluster's. In either case the queue's used share disagrees.
    """
    size_holds = AnyOf(leads(MEMORY, scope), leads(VCORES, scope)).only(conditions.has_one_size(resource, scope))
    return size_holds.only(conditions.siblings_add_up(scope))


def _limit(resource: StockResource, share: Metric, case: Case) -> Expr:
    scope = case.scope
    if _is_root(scope):
        limit = _deduplicated(resource.total, case).only(conditions.totals_hold(scope))
        return limit.only(conditions.schedules_vcores(scope)) if resource is VCORES else limit
    of_cluster = _deduplicated(share, case) if case.in_ratio else _deduplicated(share, case) > 0
    limit = (of_cluster.to(Unit.FRACTION) * conditions.size(resource, scope)).only(_shares_hold(resource, scope))
    if not case.in_ratio:
        # An idle queue's share agrees with any size.
        limit = limit.only(AnyOf(scope.roll_up(m.USED_SHARE, "max") > 0, conditions.totals_hold(whole_cluster(scope))))
    if resource is VCORES:
        limit = limit.only(conditions.schedules_vcores(scope)).only(conditions.rounding_is_slight(share, scope))
    return limit


def _guaranteed(resource: StockResource, case: Case) -> Expr:
    if given := case.given(resource.unit):
        return given if case.in_ratio else _used(resource, case) * 0 + given
    return _limit(resource, m.GUARANTEED_SHARE, case)


def given_shares(case: Case) -> dict[StockResource, Expr]:
    """The queue's use as a percentage of its guarantee, for each resource whose guarantee the config gives."""
    given = {resource: case.given(resource.unit) for resource in (VCORES, MEMORY)}
    return {resource: (_used(resource, case) / of).to(Unit.PERCENT) for resource, of in given.items() if of}


def full_shares(given: dict[StockResource, Expr], used_capacity: Expr) -> list[Expr]:
    """Conditions that each show a guarantee to be used up.

    YARN's own UsedCapacity counts too, unless the config gives the guarantee in both resources.
    """
    signs = [share >= 100 - conditions.FLOAT32_POINTS for share in given.values()]
    return [*signs, used_capacity >= 100] if len(given) < 2 else signs


def _larger_share(share: Metric, scope: Scope) -> Expr:
    """YARN's used share as a percentage of a limit's share. Withheld where YARN's rounding of vcores matters."""
    is_idle = scope.roll_up(m.USED_SHARE, "max") <= 0
    only_memory_counts = fails(conditions.schedules_vcores(scope)).only(leads(MEMORY, scope))
    is_close = AnyOf(conditions.rounding_is_slight(share, scope), AnyOf(is_idle, only_memory_counts))
    return Ratio.together(m.USED_SHARE, share).build(scope).only(_shares_hold(VCORES, scope).only(is_close))


def _dominant(case: Case) -> Expr:
    scope, given = case.scope, given_shares(case)
    if not given:
        return _used_capacity(scope) if _is_root(scope) else _larger_share(m.GUARANTEED_SHARE, scope)
    if VCORES in given:
        memory = (_used(MEMORY, case) / _guaranteed(MEMORY, case)).to(Unit.PERCENT)
        return Extreme("max", given[VCORES], memory)
    # Only memory's guarantee is given. Where vcores count as well, YARN's own share stands for them.
    scheduled = conditions.schedules_vcores(scope)
    larger = Extreme("max", given[MEMORY], _used_capacity(scope) * Holds(scheduled))
    if _is_root(scope):
        return larger
    is_close = conditions.rounding_is_slight(m.GUARANTEED_SHARE, scope).only(conditions.siblings_add_up(scope))
    return larger.only(AnyOf(fails(scheduled), is_close))


def _used_up(case: Case) -> Expr:
    """1 if the guarantee is used up. YARN's shares are never too high, so a 1 holds even with absolute capacities."""
    scope, given = case.scope, given_shares(case)
    signs = full_shares(given, _used_capacity(scope))
    if len(given) == 2 or _is_root(scope):
        return Holds(reduce(AnyOf, signs))
    if VCORES not in given:
        limit = conditions.unrounded_vcores(m.GUARANTEED_SHARE, scope)
        signs.append(conditions.room_for_a_vcore(limit, Holds(conditions.schedules_vcores(scope)), scope) < 0)
    used_up = reduce(AnyOf, signs)
    return Holds(used_up).only(
        AnyOf(used_up, conditions.siblings_add_up(scope).only(conditions.has_one_size(VCORES, scope)))
    )


def _used_capacity(scope: Scope) -> Expr:
    return scope.roll_up(m.ROOT_USED_SHARE if _is_root(scope) else m.USED_CAPACITY, "max")


def _am_used(resource: StockResource, case: Case) -> Expr:
    scheduled = AnyOf(
        conditions.has_multi_vcore_am_limit(case.scope), conditions.has_multi_vcore_containers(case.scope)
    )
    return am_used(case.scope.roll_up(resource.am_used), scheduled)


def waiting_work(scope: Scope) -> Expr:
    """Above 0 if an application is held back by the limit on ApplicationMasters, or has no container yet.

    An application with only opportunistic containers has none in its queue either. So the lack of a container counts
    only while the cluster has containers pending.
    """
    held, active, containers = (scope.roll_up(gauge) for gauge in (m.HELD_APPS, m.ACTIVE_APPS, m.CONTAINERS))
    pending = whole_cluster(scope).roll_up(m.PENDING_CONTAINERS, "max")
    return held + Extreme("max", active - containers, Number(0)) * pending


def waits(scope: Scope) -> Expr:
    return waiting_work(scope) > 0


def _used_while_waiting(resource: StockResource, scope: Scope) -> Expr:
    return scope.roll_up(resource.queue_used, "max").only(waits(scope))


_WHILE_WAITING = tuple(
    replace(used, id=f"{used.id}.waiting", formula=Computed(m.QUEUE, partial(_used_while_waiting, resource)))
    for used, resource in ((signals.USED[facts.MEMORY], MEMORY), (signals.USED[facts.VCORES], VCORES))
)
# By the id of a share, the amounts that are still known where the share is withheld.
AMOUNTS: dict[str, tuple[Signal, ...]] = {
    **{
        share[resource].id: (signals.USED[resource],)
        for share in (signals.OF_GUARANTEE, signals.OF_MAXIMUM)
        for resource in facts.RESOURCES
    },
    signals.DOMINANT.id: tuple(signals.USED.values()),
    signals.WAITING_OF_GUARANTEE.id: _WHILE_WAITING,
}


def readings(guarantees: Sequence[Guarantee]) -> dict[FactKey, Reading]:
    def cases(scope: Scope) -> Iterator[Case]:
        return by_guarantee(Case(scope), guarantees)

    def of_resource(resource: StockResource) -> dict[Fact, Reading]:
        bound = f"{_BOUNDS[resource]} {_WITHHELD}"
        return {
            facts.USED: Reading(partial(_used, resource), m.QUEUE, gaps=_LARGEST),
            facts.GUARANTEED: Reading(
                partial(_guaranteed, resource),
                m.QUEUE,
                f"{bound} {LIST_THE_QUEUE}",
                cases=cases,
                exact_given=[resource.unit],
            ),
            facts.MAXIMUM: Reading(partial(_limit, resource, m.MAX_SHARE), m.QUEUE, f"{bound} {_USE_THE_EXPORTER}"),
            facts.AM_USED: Reading(partial(_am_used, resource), m.QUEUE, gaps=_AM_GAPS),
            facts.AM_LIMIT: by_scope(lambda scope: am_limit(scope.roll_up(resource.am_limit)), m.QUEUE),
        }

    return {**for_each(of_resource, VCORES, MEMORY), facts.USED_CAPACITY: by_scope(_used_capacity, m.QUEUE)}


def in_cases(guarantees: Sequence[Guarantee], build: Callable[[Case], Expr], *exact_given: Unit) -> Computed:
    return Computed(m.QUEUE, lambda scope: build_cases(by_guarantee(Case(scope), guarantees), build, exact_given))


def own_formulas(guarantees: Sequence[Guarantee]) -> dict[str, Variant]:
    """By signal id, the formulas that are written for this source, not built from readings."""

    def waiting(build: Callable[[Case], Expr]) -> Computed:
        return in_cases(guarantees, lambda case: build(case).only(waits(case.scope)))

    def of_maximum(scope: Scope) -> Expr:
        return _larger_share(m.MAX_SHARE, scope).only(waits(scope))

    dominant = f"{_DOMINANT} {LIST_THE_QUEUE}"
    used_up = (
        "A 0 is withheld where root's children do not add up to 100%, or clusters of different sizes are selected. "
        + LIST_THE_QUEUE
    )
    return {
        signals.DOMINANT.id: Approximate(in_cases(guarantees, _dominant, Unit.VCORES, Unit.MIB), dominant),
        signals.USED_UP.id: Approximate(in_cases(guarantees, _used_up, Unit.VCORES, Unit.MIB), used_up),
        signals.WAITING_OF_GUARANTEE.id: Approximate(waiting(_dominant), f"{WAITING} {dominant}"),
        signals.WAITING_USED_UP.id: Approximate(waiting(_used_up), f"{WAITING} {used_up}"),
        signals.WAITING_OF_MAXIMUM.id: Approximate(
            Computed(m.QUEUE, of_maximum), f"{WAITING} {_DOMINANT} {_USE_THE_EXPORTER}"
        ),
        **{amount.id: Approximate(amount.formula, WAITING) for amount in _WHILE_WAITING},
    }
