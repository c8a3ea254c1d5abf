"""The Capacity Scheduler, however its capacities are set. Reservations count as use, and Available is what is left.

Available stops at 0, and is 0 for both resources once one is overdrawn.
"""

from allocgauge.expr import RECORDED, Expr, Named, Switch, either, except_under, ruled_out_by, under
from allocgauge.packs.yarn.resources import others
from allocgauge.packs.yarn.sources.gauges import metrics as m
from allocgauge.packs.yarn.sources.gauges.default_calculator import where_scheduled
from allocgauge.packs.yarn.sources.gauges.drift import DRIFTED, undrifted
from allocgauge.packs.yarn.sources.gauges.fair_scheduler import FAIR
from allocgauge.packs.yarn.sources.gauges.metrics import MEMORY, QueueGauges
from allocgauge.packs.yarn.sources.gauges.old_releases import AVAILABLE_IS_SOUND
from allocgauge.packs.yarn.sources.gauges.relative_capacities import GAUGES_SUFFICE
from allocgauge.packs.yarn.sources.gauges.shapes import (
    EVERY_QUEUE,
    at_root,
    default_partition,
    each_resource,
    every_partition,
    every_resource,
    labelled,
    of_totals,
    recorded,
)

# No other scheduler publishes UsedCapacity.
SEEN = at_root(m.USED_CAPACITY)


def if_repaired(figure: Expr | None, otherwise: Expr | None) -> Expr:
    """`figure` in a query that repairs drifted totals, and `otherwise` in a query that does not.

    With the Capacity Scheduler declared, an inline query stays short and leaves the repair to the recording rules.
    With the Fair Scheduler declared, neither applies.
    """
    return Switch(FAIR, yes=None, no=Switch(RECORDED, yes=figure, no=otherwise), unknown=figure)


def where_gauges_fail(figure: Expr) -> Expr:
    """The figure where the Guaranteed gauges may fail. If they are known to be right, that is only under labels."""
    return Switch(GAUGES_SUFFICE, yes=labelled(figure), no=figure, unknown=figure)


def _guarantee_by_totals(resource: QueueGauges) -> Expr:
    """The guarantee of each queue that has room: Allocated + Reserved + Available."""
    default, partitioned = (totals.held + (totals.available > 0) for totals in (resource.default, resource.partitioned))
    # Root is guaranteed the whole partition, so a full root's Allocated is its guarantee. Reservations can overshoot
    # the partition, so there must be none.
    full = resource.partitioned.allocated.only(resource.partitioned.reserved.equals(0)).where(queue="root")
    return every_partition(default, partitioned | full)


def _if_capacity(figure: Expr) -> Expr:
    return ruled_out_by(FAIR, figure)


HELD = _if_capacity(of_totals(lambda totals: totals.held))
AVAILABLE = _if_capacity(of_totals(lambda totals: totals.available > 0))
_UNCHECKED_GUARANTEE = _if_capacity(where_gauges_fail(under(AVAILABLE_IS_SOUND, every_resource(_guarantee_by_totals))))


def guarantee_unless_repaired(repaired: Expr) -> Expr:
    """The guarantee by the totals. A query that repairs drift leaves out `repaired`, whose totals are off."""
    return if_repaired(_UNCHECKED_GUARANTEE.unless(repaired), otherwise=_UNCHECKED_GUARANTEE)


GUARANTEE_SEEN = recorded(
    "queue:yarn_{}:guarantee_seen",
    "Each queue's guarantee of {}, while it has room: Allocated + Reserved + Available",
    # An inline query that withholds a drifted use has no ratio either, so it need not check the guarantee too.
    Switch(RECORDED, yes=undrifted(_UNCHECKED_GUARANTEE), no=guarantee_unless_repaired(DRIFTED)),
)
_DRIFTED = EVERY_QUEUE.unless(undrifted(EVERY_QUEUE))
# The drifted queues whose guarantee an inline query may still give, because it skips that check.
UNVERIFIED_GUARANTEES = ruled_out_by(RECORDED, if_repaired(labelled(_DRIFTED), otherwise=where_gauges_fail(_DRIFTED)))
AM_USED = _if_capacity(default_partition(each_resource(lambda resource: resource.am_used)))
AM_LIMIT = _if_capacity(default_partition(each_resource(lambda resource: resource.am_limit)))

# A queue that is guaranteed no GPUs has none left either, which matters only once it holds one.
_NONE_LEFT = where_scheduled(of_totals(lambda totals: totals.available.equals(0))).unless(others(HELD).equals(0))
_OUT_OF_ROOM = (every_partition(MEMORY.default.held, MEMORY.partitioned.held) > 0).only(_NONE_LEFT)
GUARANTEE_USED_UP = _if_capacity(
    either(except_under(FAIR, undrifted(_OUT_OF_ROOM)), default_partition(m.USED_CAPACITY >= 1))
)

# Only a leaf has a limit for ApplicationMasters.
LEAVES = Named(
    "queue:yarn_am_memory:limit",
    _if_capacity(MEMORY.am_limit > 0),
    "Each leaf queue's limit on the memory of its ApplicationMasters, in MB",
)
