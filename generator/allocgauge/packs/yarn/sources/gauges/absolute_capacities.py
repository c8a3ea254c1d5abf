"""The Capacity Scheduler with capacities in resources.

A queue's fraction is then its share of one resource, and both Guaranteed gauges are made from that fraction.
So one gauge is wrong, and nothing says which. The guarantee shows only in Available, while the queue has room.
"""

from allocgauge.expr import Call, Expr, Keep, Named, Number, Switch, Trait, either, except_under, under
from allocgauge.packs.yarn.facts import RM
from allocgauge.packs.yarn.sources.gauges import metrics as m
from allocgauge.packs.yarn.sources.gauges.default_calculator import DEFAULT_CALCULATOR
from allocgauge.packs.yarn.sources.gauges.metrics import MEMORY, VCORES, ResourceGauges
from allocgauge.packs.yarn.sources.gauges.shapes import at_root


def _outside_0_to_1(quotient: Expr) -> Expr:
    """The series that are below 0, or at least 1. Two comparisons would read each gauge twice; this reads it once."""
    return Keep("!=", Call("floor", quotient), Number(0))


def _impossible_use(resource: ResourceGauges, rounding: int) -> Expr:
    """The queues whose Guaranteed gauge cannot be their guarantee.

    If it were, the gauge less Available would be the use. For these queues that is negative, or more than their
    AbsoluteUsedCapacity allows.
    """
    use = resource.guaranteed - resource.default.available
    # The queue's larger share, with margins for root's rounded gauge and for gauges caught a container apart.
    most = (m.USED_FRACTION + 1e-3) * (at_root(resource.guaranteed) * 1.1)
    return _outside_0_to_1((use + rounding) / (most + rounding))


# The fractions of root's children add up to 1 with percentages, and to 0 with weights. Absolute ones seldom do either.
ODD_FRACTIONS = Call("abs", (m.TOP_LEVEL_FRACTION.reduce("sum", RM) > 0) - 1) > 1e-3
_WITH_ROOM = either(VCORES.default.available > 0, MEMORY.default.available > 0)
_ODD_GAUGES = either(_impossible_use(VCORES, 0), _impossible_use(MEMORY, m.LARGEST_MINIMUM_ALLOCATION)).only(_WITH_ROOM)
# This check reads every queue, even for one queue's figure. The default calculator needs no check, because its fraction
# is always memory's.
SEEN = Named(
    "rm:yarn_capacities:absolute",
    except_under(DEFAULT_CALCULATOR, either(ODD_FRACTIONS, _ODD_GAUGES.reduce("count", RM))),
    "Each ResourceManager whose gauges show capacities in resources, not in percentages or weights",
)
ABSOLUTE = Trait(SEEN)


def _off_its_gauge(resource: ResourceGauges, rounding: int) -> Expr:
    totals = resource.default
    excess = totals.held + (totals.available > 0) - resource.guaranteed
    return _outside_0_to_1(excess / rounding)


# The queues whose Allocated + Reserved + Available is not their Guaranteed gauge. In a queue that has not drifted, that
# proves absolute capacities, where SEEN only suggests them.
OFF_ITS_GAUGE = either(_off_its_gauge(VCORES, 1), _off_its_gauge(MEMORY, m.LARGEST_MINIMUM_ALLOCATION))


def unless_absolute(limits: Expr) -> Expr:
    """Keeps limits that are made from a queue's fraction only where the fraction is right.

    With absolute capacities, that is for root, whose fraction is always 1, and under the default calculator.
    """
    right_anyway = limits.where(queue="root") | under(DEFAULT_CALCULATOR, limits)
    return Switch(ABSOLUTE, yes=right_anyway, no=limits, unknown=limits.unless(m.FRACTION_BELOW_ROOT.only(SEEN)))
