"""The Fair Scheduler. A queue's guarantee is its steady fair share, and reservations do not count as use."""

from allocgauge.expr import Childless, Expr, Trait, either, if_possible, under
from allocgauge.packs.yarn.sources.gauges.metrics import MEMORY, RESOURCES, VCORES, ResourceGauges
from allocgauge.packs.yarn.sources.gauges.shapes import at_root, default_partition, each_resource, spread

# No other scheduler publishes SteadyFairShare.
SEEN = at_root(MEMORY.steady_share)
FAIR = Trait(SEEN)


def _maximum(resource: ResourceGauges) -> Expr:
    """A queue with no limit has a huge MaxShare, and may use the whole cluster."""
    cluster = at_root(resource.steady_share)
    return (resource.max_share < cluster) | spread(cluster, over=resource.max_share)


def _if_fair(figure: Expr) -> Expr:
    return if_possible(FAIR, default_partition(figure))


USED = under(FAIR, default_partition(each_resource(lambda resource: resource.default.allocated)))
GUARANTEED = _if_fair(each_resource(lambda resource: resource.steady_share))
MAXIMUM = _if_fair(each_resource(_maximum))
AM_USED = _if_fair(each_resource(lambda resource: resource.fair_am_used))
AM_LIMIT = _if_fair(each_resource(lambda resource: resource.fair_am_limit))
GUARANTEE_USED_UP = _if_fair(
    either(*(resource.default.allocated >= (resource.steady_share > 0) for resource in RESOURCES))
)
# The `fair` and `fifo` policies share out only memory.
MEMORY_ONLY = if_possible(FAIR, VCORES.steady_share.equals(0))
# Leaves are found by their paths. No gauge is set only for leaves: even ActiveUsers are added up in root.
LEAVES = if_possible(FAIR, Childless(MEMORY.steady_share, "queue"))
