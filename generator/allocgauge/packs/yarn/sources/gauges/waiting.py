"""Work that waits: how much is pending, and which limit holds a leaf queue's work back.

Pending is a running total, and can stay above zero in a queue that has no application. Such phantom demand is left out.

The gauges show neither user limits, nor limits on the count of applications, nor the size of any one request. But if
the mean pending container does not fit, then at least one does not. A limit is named only on such proof.
"""

from collections.abc import Callable, Iterator
from functools import reduce

from allocgauge.expr import (
    RECORDED,
    Expr,
    Extreme,
    Named,
    OverTime,
    Switch,
    Tagged,
    Top,
    Union,
    either,
    except_under,
    if_possible,
    ruled_out_by,
)
from allocgauge.packs.yarn import facts
from allocgauge.packs.yarn.facts import PARTITION_QUEUE, QUEUE, Limit
from allocgauge.packs.yarn.sources.gauges import capacity_scheduler
from allocgauge.packs.yarn.sources.gauges import metrics as m
from allocgauge.packs.yarn.sources.gauges.default_calculator import SEVERAL_VCORES
from allocgauge.packs.yarn.sources.gauges.drift import undrifted
from allocgauge.packs.yarn.sources.gauges.fair_scheduler import FAIR
from allocgauge.packs.yarn.sources.gauges.metrics import MEMORY, VCORES, QueueGauges, ResourceGauges
from allocgauge.packs.yarn.sources.gauges.resourcemanagers import ACTIVE, UNFROZEN, WITH_NODES
from allocgauge.packs.yarn.sources.gauges.shapes import (
    LABELS_PUBLISHED,
    at_root,
    default_partition,
    each_other_resource,
    each_resource,
    every_partition,
    every_resource,
    labelled,
    of_totals,
    recorded,
)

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


def _in_any_resource(too_little: Callable[[QueueGauges], Expr]) -> Expr:
    queues = _in_either_resource(too_little)
    return either(queues, each_other_resource(too_little).reduce("count", queues.dims))


def _partition_is_full(resource: QueueGauges) -> Expr:
    """The queues whose mean pending container is known to fit some node, but is larger than the partition's room.

    Some node is as large as the mean running container, and as the partition's size over all the cluster's nodes.
    The second bound is too low to help in a labelled partition.
    """
    default, labels = resource.default, resource.partitioned
    node = Extreme("max", (default.held + default.available) / m.ACTIVE_NODES, default.allocated / (m.CONTAINERS > 0))
    labelled_node = labels.allocated / (m.PARTITION_CONTAINERS > 0)
    return every_partition(
        (default.pending / m.PENDING_CONTAINERS <= at_root(node)) > at_root(default.available),
        (labels.pending / m.PARTITION_PENDING_CONTAINERS <= at_root(labelled_node)) > at_root(labels.available),
    )


def _at_maximum(resource: QueueGauges) -> Expr:
    """The queues that the mean pending container would take past a maximum which is less than the whole partition."""
    maximum = ruled_out_by(FAIR, resource.max_capacity.only(m.MAX_FRACTION < 1))
    if isinstance(resource, ResourceGauges):  # the Fair Scheduler publishes no maximum of any other resource
        maximum |= if_possible(FAIR, resource.max_share > 0)
    return resource.default.allocated + resource.default.pending / m.PENDING_CONTAINERS > maximum


def _masters_at_limit(resource: ResourceGauges) -> Expr:
    """The queues with no room for the next ApplicationMaster. Its size is known if nothing else is pending.

    The Capacity Scheduler also counts a master that has passed this limit and waits for a container. The masters then
    may seem to hold more than the queue does.
    """
    used = ruled_out_by(FAIR, resource.am_used) | if_possible(FAIR, resource.fair_am_used)
    limit = (ruled_out_by(FAIR, resource.am_limit) | if_possible(FAIR, resource.fair_am_limit)) > 0
    next_master = resource.default.pending / m.APPS_PENDING.equals(m.PENDING_CONTAINERS)
    smallest = resource.default.pending * 0 + 1
    return ((used > 0) <= resource.default.allocated) + (next_master | smallest) > limit


# AppsPending counts an application until its first container, so an unmanaged one may be RUNNING all that time.
_NOT_STARTED = (m.APPS_PENDING - m.UNMANAGED_APPS_PENDING) | m.APPS_PENDING
# All work is pending for a moment. Where no limit shows, work counts as waiting once it has been pending for this long.
_LASTING_SCRAPES = 10
_LONG_PENDING = every_partition(
    *(OverTime("min", pending, _LASTING_SCRAPES) for pending in (m.PENDING_CONTAINERS, m.PARTITION_PENDING_CONTAINERS))
)
# The queues that each limit holds back. If several limits hold one queue, the limit listed last is reported.
_HELD_BY = {
    Limit.OTHER: _LONG_PENDING > 0,
    Limit.AM_SHARE: default_partition(_in_either_resource(_masters_at_limit).only(_NOT_STARTED > 0)),
    Limit.PARTITION_FULL: _in_any_resource(_partition_is_full),
    Limit.MAXIMUM_CAPACITY: default_partition(_in_any_resource(_at_maximum)),
    Limit.NO_NODES: labelled(
        MEMORY.partitioned.pending.only(at_root(MEMORY.partitioned.allocated + MEMORY.partitioned.available).equals(0))
    ),
}
_RANKED: Iterator[Expr] = (
    Tagged(queues.reduce("count", PARTITION_QUEUE) * 0 + rank, "limit", limit.value)
    for rank, (limit, queues) in enumerate(_HELD_BY.items())
)
_FOUND = Named(
    "queue:yarn_pending:limit",
    Top(1, reduce(Union, _RANKED), per=PARTITION_QUEUE).only(CONTAINERS_TOTAL > 0) * 0,
    "0 for each queue and partition with containers pending, with the limit that holds them as a label",
)


def _in_live_leaves(figure: Expr) -> Expr:
    return figure.unless(IDLE).only(facts.LEAVES).only(ACTIVE)


_LIMIT = Named(
    "queue:yarn_waiting:limit",
    _in_live_leaves(_FOUND),
    "0 for each leaf queue and partition in which work waits, with the limit that holds it as a label",
)
# Applications are counted for all partitions together. Where a queue waits in several, it is not known in which they
# do, or why. They are then listed under the default partition.
_IN_SEVERAL = if_possible(LABELS_PUBLISHED, (CONTAINERS_TOTAL > 0).reduce("count", QUEUE) > 1)
_UNPLACED = Tagged(default_partition((_NOT_STARTED > 0).only(_IN_SEVERAL)), "limit", Limit.OTHER.value)
_APPLICATIONS = _in_live_leaves(_UNPLACED | _FOUND + (_NOT_STARTED.unless(_IN_SEVERAL) | m.APPS_PENDING * 0))
_USERS = every_resource(lambda resource: every_partition(resource.user_allocated, resource.user_allocated_in_partition))

FACTS = {
    facts.WAITING_LEAVES: _HAS_PENDING.where_not(queue="root").only(facts.LEAVES),
    facts.PENDING: _PENDING,
    facts.PENDING_CONTAINERS: _PENDING_CONTAINERS,
    facts.PARTITION_PENDING: at_root(_PENDING) >= 0,
    facts.CLUSTER_PENDING: at_root(_PENDING).reduce("sum", facts.CLUSTER_PENDING.dims) >= 0,
    facts.CLUSTER_PENDING_CONTAINERS: at_root(_PENDING_CONTAINERS).reduce("sum", facts.CLUSTER),
    facts.PENDING_APPLICATIONS: _NOT_STARTED.only(ACTIVE),
    facts.WAITING_APPLICATIONS: _APPLICATIONS,
    facts.WAITING_CONTAINERS: _LIMIT + CONTAINERS_TOTAL,
    facts.WAITS_FOR_ROOM: _LIMIT.where(limit=Limit.PARTITION_FULL).reduce("max", PARTITION_QUEUE),
    facts.PREEMPTED_CONTAINERS: m.PREEMPTED_CONTAINERS,
    # The Fair Scheduler leaves these at 0.
    facts.PREEMPTED_SECONDS: except_under(FAIR, each_resource(lambda resource: m.PREEMPTED_SECONDS[resource])),
    facts.USER_USED: undrifted(_USERS > 0).only(facts.LEAVES).only(ACTIVE),
}
