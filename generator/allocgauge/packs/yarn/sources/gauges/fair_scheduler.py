"""The Fair Scheduler. A queue's guarantee is its steady fair share, and reservations do not count as use."""

from allocgauge.expr import Childless, Expr, Trait, Union, either, if_possible, under
from allocgauge.packs.yarn.sources.gauges.metrics import MEMORY, RESOURCES, VCORES, ResourceGauges
from allocgauge.packs.yarn.sources.gauges.shapes import (
    at_root,
    default_partition,
    each_other_resource,
    each_resource,
    every_resource,
    spread,
)

# No other scheduler publishes SteadyFairShare.
SEEN = at_root(MEMORY.steady_share)
FAIR = Trait(SEEN)


def _maximum(resource: ResourceGauges) -> Expr:
    """A queue with no limit has a huge MaxShare, and may use the whole cluster."""
    cluster = at_root(resource.steady_share)
    return (resource.max_share < cluster) | spread(cluster, over=resource.max_share)


def _if_fair(figure: Expr) -> Expr:
    return if_possible(FAIR, default_partition(figure))


USED = under(FAIR, default_partition(every_resource(lambda resource: resource.default.allocated)))
# No gauge has a fair share of GPUs or the like. Only root's is known, which is all that there is.
_OF_ROOT = each_other_resource(lambda other: (other.default.allocated + other.default.available).where(queue="root"))
GUARANTEED = _if_fair(Union(each_resource(lambda resource: resource.steady_share), under(FAIR, _OF_ROOT)))
MAXIMUM = _if_fair(each_resource(_maximum))
_ALL_THERE_IS = spread(at_root(_OF_ROOT), over=each_other_resource(lambda other: other.default.allocated))
CEILING = Union(MAXIMUM, under(FAIR, default_partition(_ALL_THERE_IS)))
AM_USED = _if_fair(each_resource(lambda resource: resource.fair_am_used))
AM_LIMIT = _if_fair(each_resource(lambda resource: resource.fair_am_limit))
GUARANTEE_USED_UP = _if_fair(
    either(*(resource.default.allocated >= (resource.steady_share > 0) for resource in RESOURCES))
)
# The `fair` and `fifo` policies share out only memory.
MEMORY_ONLY = if_possible(FAIR, VCORES.steady_share.equals(0))
# Leaves are found by their paths. No gauge is set only for leaves: even ActiveUsers are added up in root.
LEAVES = if_possible(FAIR, Childless(MEMORY.steady_share, "queue"))
