"""What the monitors of queues read from the stock check.

A monitor cannot give each queue its own cluster's size. So these formulas go by YARN's own shares, which are exact for
memory, and a little low where vcores lead. The largest cluster's size serves only to show that no whole vcore is left.
"""

from collections.abc import Sequence
from functools import reduce

from allocgauge.expr import Computed, Expr, Extreme, Metric, Number, Ratio, Scope, Unit
from allocgauge.expr.switches import Amount, AnyOf, Holds, Neutral
from allocgauge.kit.datadog.cases import Case
from allocgauge.model.datadog import Watch
from allocgauge.model.signals import Approximate
from allocgauge.packs.yarn.settings import Guarantee
from allocgauge.packs.yarn.signals.queues import WAITING_OF_GUARANTEE, WAITING_OF_MAXIMUM, WAITING_USED_UP
from allocgauge.packs.yarn.sources.datadog import starved
from allocgauge.packs.yarn.sources.datadog.stock_check import conditions
from allocgauge.packs.yarn.sources.datadog.stock_check import metrics as m
from allocgauge.packs.yarn.sources.datadog.stock_check.metrics import MEMORY, VCORES
from allocgauge.packs.yarn.sources.datadog.stock_check.queues import (
    LIST_THE_QUEUE,
    WAITING,
    full_shares,
    given_shares,
    in_cases,
    waiting_work,
    waits,
)

_STEEP = 1e9
_LOWER_BOUND = "It is the share of memory, or the least that the share of vcores can be if that is more."


def _room_for_a_vcore(share: Expr, scope: Scope) -> Expr:
    # This is 0 under the default calculator, which makes the limit on ApplicationMasters one vcore.
    scheduled = Extreme("min", scope.roll_up(VCORES.am_limit, "max") / Amount(1, Unit.VCORES) - 1, Number(1))
    return conditions.room_for_a_vcore(share.to(Unit.FRACTION) * conditions.size(VCORES, scope), scheduled, scope)


def _out_of_vcores(share: Metric, scope: Scope) -> Expr:
    return _room_for_a_vcore(scope.roll_up(share, "max"), scope) < 0


def _starved(case: Case) -> Expr:
    scope, given = case.scope, given_shares(case)
    if len(given) == 2:
        return Extreme("max", given[MEMORY], given[VCORES]).only(waits(scope))
    least, starves = scope.roll_up(m.USED_CAPACITY, "max"), waiting_work(scope)
    if given:
        least = Extreme("max", least, *given.values())
    else:
        # A queue with no guarantee has no figure.
        room = _room_for_a_vcore(scope.roll_up(m.GUARANTEED_SHARE, "max") > 0, scope)
        starves = starves * Extreme("max", room, Number(0))
    # With absolute capacities, the true share can be any multiple of YARN's. So where root's children do not add up,
    # a share above 0 is scaled up to a value that does not fire. A share of 0 is right in any case, and stays.
    off_by = Extreme("max", conditions.siblings_off_by(scope) - conditions.SIBLINGS_TOLERANCE, Number(0))
    return Extreme("min", least * (Number(_STEEP) * off_by + 1), Neutral()).only(starves > 0)


def _used_up(case: Case) -> Expr:
    scope, given = case.scope, given_shares(case)
    signs = full_shares(given, scope.roll_up(m.USED_CAPACITY, "max"))
    if not given:
        signs.append(_out_of_vcores(m.GUARANTEED_SHARE, scope))
    return Holds(reduce(AnyOf, signs)).only(waits(scope))


def _at_maximum(scope: Scope) -> Expr:
    least = Ratio.together(m.USED_SHARE, m.MAX_SHARE).build(scope)
    if_out = Amount(100, Unit.PERCENT) * Holds(_out_of_vcores(m.MAX_SHARE, scope))
    return Extreme("min", least + if_out, Number(100)).only(waits(scope))


def watches(guarantees: Sequence[Guarantee]) -> dict[str, tuple[Watch, ...]]:
    absolute = "With absolute capacities it can miss a full queue."
    variants = {
        WAITING_OF_GUARANTEE: Approximate(
            in_cases(guarantees, _starved),
            f"{WAITING} {_LOWER_BOUND} While root's children do not add up to 100% in every cluster, as with absolute "
            f"capacities, it fires only for a queue that holds nothing. {LIST_THE_QUEUE}",
        ),
        WAITING_USED_UP: Approximate(in_cases(guarantees, _used_up), f"{WAITING} {absolute} {LIST_THE_QUEUE}"),
        WAITING_OF_MAXIMUM: Approximate(
            Computed(m.QUEUE, _at_maximum), f"{WAITING} {_LOWER_BOUND} It stops at 100. {absolute}"
        ),
    }
    plain = {signal.id: (Watch(variant),) for signal, variant in variants.items()}
    return plain | {WAITING_OF_GUARANTEE.id: (starved.from_stock_check(variants[WAITING_OF_GUARANTEE]),)}
