"""The Capacity Scheduler with capacities in resources.

A queue's fraction is then its larger share of the partition, and both Guaranteed gauges are made from that fraction.
So one is too high, and nothing says which. The guarantee shows only in Available, while the queue has room.
"""

from allocgauge.expr import Call, Expr, Named, Switch, Trait, either, except_under, under
from allocgauge.packs.yarn.facts import RM
from allocgauge.packs.yarn.sources.gauges import metrics as m
from allocgauge.packs.yarn.sources.gauges.default_calculator import DEFAULT_CALCULATOR
from allocgauge.packs.yarn.sources.gauges.drift import DRIFTED
from allocgauge.packs.yarn.sources.gauges.metrics import MEMORY, RESOURCES, VCORES, Resource
from allocgauge.packs.yarn.sources.gauges.shapes import at_root


def _impossible_use(resource: Resource, rounding: int) -> Expr:
    """If the gauge were the guarantee, the use would be the gauge less Available. Here that is too low or too high."""
    use = resource.guaranteed - resource.default.available
    # The queue's larger share, with margins for root's rounded gauge and for gauges caught a container apart.
    most = (m.USED_FRACTION * 1.1 + 1e-3) * at_root(resource.guaranteed)
    # A number is outside 0 to 1 if it is more than 0.5 from 0.5. One comparison reads each gauge once.
    return Call("abs", (use + rounding) / (most + rounding) - 0.5) > 0.5


# The fractions of root's children add up to 1 with percentages, and to 0 with weights. Absolute ones seldom do either.
_ODD_FRACTIONS = Call("abs", (m.TOP_LEVEL_FRACTION.reduce("sum", RM) > 0) - 1) > 1e-3
_WITH_ROOM = either(VCORES.default.available > 0, MEMORY.default.available > 0)
_ODD_GAUGES = either(_impossible_use(VCORES, 0), _impossible_use(MEMORY, m.LARGEST_MINIMUM_ALLOCATION)).only(_WITH_ROOM)
# It reads every queue, even for one queue's figure. Under the default calculator, the fraction is always memory's.
SEEN = Named(
    "rm:yarn_capacities:absolute",
    except_under(DEFAULT_CALCULATOR, either(_ODD_FRACTIONS, _ODD_GAUGES.reduce("count", RM))),
    "Each ResourceManager whose gauges show capacities in resources, not in percentages or weights",
)
ABSOLUTE = Trait(SEEN)

# Proof, where SEEN is a strong hint: a queue with room has less in all than its gauge says.
_SHORT = (one.default.held + (one.default.available > 0) < one.guaranteed for one in RESOURCES)
GAUGE_TOO_HIGH = except_under(DEFAULT_CALCULATOR, either(*_SHORT).unless(DRIFTED).reduce("count", RM))


def unless_absolute(limits: Expr) -> Expr:
    """Limits that are made from a queue's fraction, where that is right. Root's is always 1."""
    misleading = m.GUARANTEED_FRACTION.only(SEEN).unless(m.GUARANTEED_FRACTION.where(queue="root"))
    right_anyway = limits.where(queue="root") | under(DEFAULT_CALCULATOR, limits)
    return Switch(ABSOLUTE, yes=right_anyway, no=limits, unknown=limits.unless(misleading))
