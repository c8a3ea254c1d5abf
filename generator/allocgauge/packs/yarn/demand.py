"""Work that waits. Pending is a running total, and can stay above zero in a queue that has no application."""

from allocgauge.expr import Childless, Expr, Named, either
from allocgauge.packs.yarn import metrics as m
from allocgauge.packs.yarn.books import ACTIVE, every_partition
from allocgauge.packs.yarn.metrics import PARTITION, RESOURCES, Resource

IDLE = Named("queue:yarn_applications:none", (m.APPS_RUNNING + m.APPS_PENDING).equals(0))
BOOKED_CONTAINERS = every_partition(m.PENDING_CONTAINERS, m.PARTITION_PENDING_CONTAINERS)

# Of the Capacity Scheduler's queues, only leaves have a limit for ApplicationMasters.
_LEAF = Named("queue:yarn_am_memory:limit", m.AM_LIMIT > 0)


def _real(name: str, booked: Expr) -> Expr:
    """Root has applications while any queue does, so its leaves' phantoms are taken off it."""
    phantom = booked.only(IDLE.only(_LEAF)).reduce("sum", PARTITION)
    real = booked.only(IDLE) * 0 | booked.where(queue="root") - phantom | booked
    return Named(f"queue:yarn_{name}:pending", real.only(ACTIVE))


def _pending(resource: Resource) -> Expr:
    return _real(resource.name, every_partition(resource.default.pending, resource.partitioned.pending))


PENDING = {resource: _pending(resource) for resource in RESOURCES}


PENDING_CONTAINERS = _real("containers", BOOKED_CONTAINERS)
WAITING = PENDING_CONTAINERS > 0
# The Fair Scheduler has no gauge that only its leaves set, and books every queue's active users to root.
_FAIR_QUEUES = m.MEMORY.steady_share
_LEAVES = either(_LEAF, (m.ACTIVE_USERS > 0).unless(_FAIR_QUEUES), Childless(_FAIR_QUEUES, "queue"))
# A parent's work waits for reasons that lie in its leaves.
WAITING_LEAVES = WAITING.only(_LEAVES)
