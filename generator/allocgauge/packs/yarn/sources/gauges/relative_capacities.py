"""The Capacity Scheduler with percentages or weights. In the default partition, gauges hold each queue's limits."""

from allocgauge.expr import Call, Expr, Metric, Trait, Union, except_under, if_possible
from allocgauge.packs.yarn.sources.gauges import metrics as m
from allocgauge.packs.yarn.sources.gauges.default_calculator import DEFAULT_CALCULATOR
from allocgauge.packs.yarn.sources.gauges.metrics import MEMORY, VCORES
from allocgauge.packs.yarn.sources.gauges.node_labels import DEFAULT_SIZE, GUARANTEED_GAUGES
from allocgauge.packs.yarn.sources.gauges.shapes import both, default_partition, each_other_resource

# The Guaranteed gauges are known to exist and to be right, so the default partition needs no other formula.
GAUGES_SUFFICE = Trait()


def _limit(vcores: Expr, fraction: Metric, others: Expr) -> Expr:
    """A guarantee or a maximum, for every resource.

    The gauges for vcores and other resources are rounded just as the scheduler rounds. The gauge for memory loses up to
    a minimum allocation, so memory is the queue's fraction of the partition's size instead.
    """
    limits = both(vcores, Call("floor", fraction * DEFAULT_SIZE[MEMORY]))
    return if_possible(GUARANTEED_GAUGES, default_partition(Union(limits, others)))


# Under the default calculator, every queue's guarantee is 1 vcore.
GUARANTEED = _limit(VCORES.guaranteed, m.GUARANTEED_FRACTION, each_other_resource(lambda other: other.guaranteed))
MAXIMUM = _limit(
    except_under(DEFAULT_CALCULATOR, VCORES.max_capacity),
    m.MAX_FRACTION,
    each_other_resource(lambda other: other.max_capacity),
)
