"""Work that waits: how much is pending, and which limit holds a leaf queue's work back.

Pending is a running total, and can stay above zero in a queue that has no application. Such phantom demand is left out.

The gauges show neither user limits nor limits on the count of applications. Nor does any have the size of the next
container or ApplicationMaster, so the mean size stands in for it.
"""

from collections.abc import Callable, Iterator
from functools import reduce

from allocgauge.expr import (
    RECORDED,
    Expr,
    Named,
    Number,
    OverTime,
    Switch,
    Tagged,
    Top,
    Union,
    either,
    if_possible,
    ruled_out_by,
)
from allocgauge.packs.yarn import facts
from allocgauge.packs.yarn.facts import QUEUE, Limit
from allocgauge.packs.yarn.sources.gauges import capacity_scheduler
from allocgauge.packs.yarn.sources.gauges import metrics as m
from allocgauge.packs.yarn.sources.gauges.default_calculator import SEVERAL_VCORES
from allocgauge.packs.yarn.sources.gauges.drift import undrifted
from allocgauge.packs.yarn.sources.gauges.fair_scheduler import FAIR
from allocgauge.packs.yarn.sources.gauges.metrics import MEMORY, VCORES, ResourceGauges
from allocgauge.packs.yarn.sources.gauges.resourcemanagers import ACTIVE, UNFROZEN, WITH_NODES
from allocgauge.packs.yarn.sources.gauges.shapes import at_root, each_resource, every_partition, of_totals, recorded

_NO_APPLICATION = (m.APPS_RUNNING + m.APPS_PENDING).equals(0)
IDLE = Named(
    "queue:yarn_applications:none",
    Switch(RECORDED, yes=_NO_APPLICATION.only(WITH_NODES), no=_NO_APPLICATION),
    "Each queue with no application",
)
CONTAINERS_TOTAL = every_partition(m.PENDING_CONTAINERS, m.PARTITION_PENDING_CONTAINERS)


def _without_phantoms(total: Expr) -> Expr:
    """A pending total, with 0 for each queue that has no application.

    Root has applications while any queue does, so the phantom demand of its leaves is subtracted from its total.
    """
    phantom = total.only(IDLE.only(capacity_scheduler.LEAVES)).reduce("sum", total.dims - {"queue"})
    real = total.only(IDLE) * 0 | total.where(queue="root") - phantom | total
    return real.only(ACTIVE)


_ABOUT = "The {} that each queue's applications wait for"
_PENDING = recorded("queue:yarn_{}:pending", _ABOUT, _without_phantoms(of_totals(lambda totals: totals.pending)))
_PENDING_CONTAINERS = Named(
    "queue:yarn_containers:pending", _without_phantoms(CONTAINERS_TOTAL), _ABOUT.format("containers")
)

_HAS_PENDING = Switch(RECORDED, yes=_PENDING_CONTAINERS > 0, no=(CONTAINERS_TOTAL > 0).unless(IDLE).only(UNFROZEN))


def _in_either_resource(too_little: Callable[[ResourceGauges], Expr]) -> Expr:
    """The queues with too little memory or vcores. Vcores are no limit under the default calculator."""
    return either(too_little(MEMORY), too_little(VCORES).only(SEVERAL_VCORES))


def _partition_is_full(resource: ResourceGauges) -> Expr:
    """The queues whose mean pending container is larger than the room in the partition."""
    default, labelled = resource.default, resource.partitioned
    return every_partition(
        default.pending / m.PENDING_CONTAINERS > at_root(default.available),
        labelled.pending / m.PARTITION_PENDING_CONTAINERS > at_root(labelled.available),
    )


def _at_maximum(resource: ResourceGauges) -> Expr:
    """The queues that one more container of the mean size would take past their maximum."""
    maximum = ruled_out_by(FAIR, resource.max_capacity) | if_possible(FAIR, resource.max_share > 0)
    return resource.default.allocated + resource.default.pending / m.PENDING_CONTAINERS > maximum


def _masters_at_limit(resource: ResourceGauges) -> Expr:
    """The queues that one more ApplicationMaster of the mean size would take past their limit."""
    used = ruled_out_by(FAIR, resource.am_used) | if_possible(FAIR, resource.fair_am_used)
    limit = ruled_out_by(FAIR, resource.am_limit) | if_possible(FAIR, resource.fair_am_limit)
    return used * (Number(1) + Number(1) / (m.APPS_RUNNING > 0)) > (limit > 0)


_CONTAINERS = CONTAINERS_TOTAL.reduce("sum", QUEUE)
_WAITING = either(_CONTAINERS > 0, m.APPS_PENDING > 0).unless(IDLE).only(facts.LEAVES).only(ACTIVE)
# All work is pending for a moment. Where no limit shows, work counts as waiting once it has been pending for this long.
_LASTING_SCRAPES = 10
_LONG_PENDING = (
    (OverTime("min", pending, _LASTING_SCRAPES) > 0).reduce("count", QUEUE)
    for pending in (m.APPS_PENDING, m.PENDING_CONTAINERS, m.PARTITION_PENDING_CONTAINERS)
)
# The queues that each limit holds back. If several limits hold one queue, the limit listed last is reported.
_HELD_BY = {
    Limit.OTHER: either(*_LONG_PENDING),
    Limit.AM_SHARE: _in_either_resource(_masters_at_limit).only(m.APPS_PENDING > 0),
    Limit.MAXIMUM_CAPACITY: _in_either_resource(_at_maximum),
    Limit.PARTITION_FULL: _in_either_resource(_partition_is_full),
}
_RANKED: Iterator[Expr] = (
    Tagged(queues.reduce("count", QUEUE) * 0 + rank, "limit", limit.value)
    for rank, (limit, queues) in enumerate(_HELD_BY.items())
)
_LIMIT = Named(
    "queue:yarn_waiting:limit",
    Top(1, reduce(Union, _RANKED), per=QUEUE).only(_WAITING) * 0,
    "0 for each leaf queue in which work waits, with the limit that holds it as a label",
)
_USERS = each_resource(lambda resource: every_partition(resource.user_allocated, resource.user_allocated_in_partition))

FACTS = {
    facts.WAITING_LEAVES: _HAS_PENDING.where_not(queue="root").only(facts.LEAVES),
    facts.PENDING: _PENDING,
    facts.PENDING_CONTAINERS: _PENDING_CONTAINERS,
    facts.PARTITION_PENDING: at_root(_PENDING) >= 0,
    facts.CLUSTER_PENDING: at_root(_PENDING).reduce("sum", facts.CLUSTER_PENDING.dims) >= 0,
    facts.CLUSTER_PENDING_CONTAINERS: at_root(_PENDING_CONTAINERS).reduce("sum", facts.CLUSTER),
    facts.PENDING_APPLICATIONS: m.APPS_PENDING.only(ACTIVE),
    facts.WAITING_APPLICATIONS: _LIMIT + m.APPS_PENDING,
    facts.WAITING_CONTAINERS: _LIMIT + _CONTAINERS,
    facts.USER_USED: undrifted(_USERS > 0).only(facts.LEAVES).only(ACTIVE),
}
