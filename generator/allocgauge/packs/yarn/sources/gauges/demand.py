"""Work that waits. Pending is a running total, and can stay above zero in a queue that has no application."""

from allocgauge.expr import RECORDED, Expr, Named, Switch
from allocgauge.packs.yarn import facts
from allocgauge.packs.yarn.sources.gauges import capacity_scheduler
from allocgauge.packs.yarn.sources.gauges import metrics as m
from allocgauge.packs.yarn.sources.gauges.resourcemanagers import ACTIVE, UNFROZEN, WITH_NODES
from allocgauge.packs.yarn.sources.gauges.shapes import at_root, every_partition, of_totals, recorded

_NO_APPLICATION = (m.APPS_RUNNING + m.APPS_PENDING).equals(0)
IDLE = Named(
    "queue:yarn_applications:none",
    Switch(RECORDED, yes=_NO_APPLICATION.only(WITH_NODES), no=_NO_APPLICATION),
    "Each queue with no application",
)
CONTAINERS_TOTAL = every_partition(m.PENDING_CONTAINERS, m.PARTITION_PENDING_CONTAINERS)


def _without_phantoms(total: Expr) -> Expr:
    """Root has applications while any queue does, so its leaves' phantoms are taken off it."""
    phantom = total.only(IDLE.only(capacity_scheduler.LEAVES)).reduce("sum", total.dims - {"queue"})
    real = total.only(IDLE) * 0 | total.where(queue="root") - phantom | total
    return real.only(ACTIVE)


_ABOUT = "The {} that each queue's applications wait for"
_PENDING = recorded("queue:yarn_{}:pending", _ABOUT, _without_phantoms(of_totals(lambda totals: totals.pending)))
_CONTAINERS = Named("queue:yarn_containers:pending", _without_phantoms(CONTAINERS_TOTAL), _ABOUT.format("containers"))

_WAITING = Switch(RECORDED, yes=_CONTAINERS > 0, no=(CONTAINERS_TOTAL > 0).unless(IDLE).only(UNFROZEN))

FACTS = {
    facts.WAITING_LEAVES: _WAITING.where_not(queue="root").only(facts.LEAVES),
    facts.PENDING: _PENDING,
    facts.PENDING_CONTAINERS: _CONTAINERS,
    facts.PARTITION_PENDING: at_root(_PENDING) >= 0,
    facts.CLUSTER_PENDING: at_root(_PENDING).reduce("sum", facts.CLUSTER_PENDING.dims) >= 0,
    facts.CLUSTER_PENDING_CONTAINERS: at_root(_CONTAINERS).reduce("sum", facts.CLUSTER),
}
