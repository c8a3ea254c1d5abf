"""The Capacity Scheduler with percentages or weights. In the default partition, gauges hold each queue's limits."""

from allocgauge.expr import Call, Expr, Metric, Trait, except_under, if_possible
from allocgauge.packs.yarn.sources.gauges import metrics as m
from allocgauge.packs.yarn.sources.gauges.default_calculator import DEFAULT_CALCULATOR
from allocgauge.packs.yarn.sources.gauges.metrics import MEMORY, VCORES
from allocgauge.packs.yarn.sources.gauges.node_labels import DEFAULT_SIZE, GUARANTEED_GAUGES
from allocgauge.packs.yarn.sources.gauges.shapes import both, default_partition

# These gauges are known to be there and right, so the default partition needs no other way to its guarantees.
GAUGES_SUFFICE = Trait()


def _limit(vcores: Expr, fraction: Metric) -> Expr:
    """The vcore gauges hold the scheduler's own rounding. Those for memory lose up to a minimum allocation."""
    limits = both(vcores, Call("floor", fraction * DEFAULT_SIZE[MEMORY]))
    return if_possible(GUARANTEED_GAUGES, default_partition(limits))


GUARANTEED = _limit(VCORES.guaranteed, m.GUARANTEED_FRACTION)  # its vcores are 1 under the default calculator
MAXIMUM = _limit(except_under(DEFAULT_CALCULATOR, VCORES.max_capacity), m.MAX_FRACTION)
