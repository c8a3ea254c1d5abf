"""The Capacity Scheduler with capacities in resources.

A queue's fraction is then its share of one resource, and both Guaranteed gauges are made from that fraction.
So one is wrong, and nothing says which. The guarantee shows only in Available, while the queue has room.
"""

from allocgauge.expr import Call, Expr, Keep, Named, Number, Switch, Trait, either, except_under, under
from allocgauge.packs.yarn.facts import RM
from allocgauge.packs.yarn.sources.gauges import metrics as m
from allocgauge.packs.yarn.sources.gauges.default_calculator import DEFAULT_CALCULATOR
from allocgauge.packs.yarn.sources.gauges.metrics import MEMORY, VCORES, Resource
from allocgauge.packs.yarn.sources.gauges.shapes import at_root


def _outside_0_to_1(quotient: Expr) -> Expr:
    """One comparison reads each gauge once, where two would read it twice."""
    return Keep("!=", Call("floor", quotient), Number(0))


def _impossible_use(resource: Resource, rounding: int) -> Expr:
    """If the gauge were the guarantee, the use would be the gauge less Available. Here that is too low or too high."""
    use = resource.guaranteed - resource.default.available
    # The queue's larger share, with margins for root's rounded gauge and for gauges caught a container apart.
    most = (m.USED_FRACTION + 1e-3) * (at_root(resource.guaranteed) * 1.1)
    return _outside_0_to_1((use + rounding) / (most + rounding))


# The fractions of root's children add up to 1 with percentages, and to 0 with weights. Absolute ones seldom do either.
ODD_FRACTIONS = Call("abs", (m.TOP_LEVEL_FRACTION.reduce("sum", RM) > 0) - 1) > 1e-3
_WITH_ROOM = either(VCORES.default.available > 0, MEMORY.default.available > 0)
_ODD_GAUGES = either(_impossible_use(VCORES, 0), _impossible_use(MEMORY, m.LARGEST_MINIMUM_ALLOCATION)).only(_WITH_ROOM)
# It reads every queue, even for one queue's figure. Under the default calculator, the fraction is always memory's.
SEEN = Named(
    "rm:yarn_capacities:absolute",
    except_under(DEFAULT_CALCULATOR, either(ODD_FRACTIONS, _ODD_GAUGES.reduce("count", RM))),
    "Each ResourceManager whose gauges show capacities in resources, not in percentages or weights",
)
ABSOLUTE = Trait(SEEN)


def _off_its_gauge(resource: Resource, rounding: int) -> Expr:
    totals = resource.default
    excess = totals.held + (totals.available > 0) - resource.guaranteed
    return _outside_0_to_1(excess / rounding)


# What a queue holds and has left does not add up to its gauge. Unless it has drifted, that is proof; SEEN is a hint.
OFF_ITS_GAUGE = either(_off_its_gauge(VCORES, 1), _off_its_gauge(MEMORY, m.LARGEST_MINIMUM_ALLOCATION))


def unless_absolute(limits: Expr) -> Expr:
    """Limits that are made from a queue's fraction, where that is right. Root's is always 1."""
    right_anyway = limits.where(queue="root") | under(DEFAULT_CALCULATOR, limits)
    return Switch(ABSOLUTE, yes=right_anyway, no=limits, unknown=limits.unless(m.FRACTION_BELOW_ROOT.only(SEEN)))
