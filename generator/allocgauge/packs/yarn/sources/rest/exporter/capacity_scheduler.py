"""The Capacity Scheduler's queues, and its resource calculator."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from allocgauge.packs.yarn.facts import CapacityMode, Limit
from allocgauge.packs.yarn.sources.rest.exporter import cluster, replies
from allocgauge.packs.yarn.sources.rest.exporter.amounts import Amounts, at_most, left_of, less, scheduled, total
from allocgauge.packs.yarn.sources.rest.exporter.cluster import (
    ActiveApplication,
    LeafQueue,
    QueueUser,
    SchedulerQueue,
    Share,
)


def queue(
    reply: replies.CapacityQueueInfo,
    path: str,
    applications: Mapping[str, Sequence[ActiveApplication]],
    memory_only: bool,
) -> SchedulerQueue:
    shares = {
        capacity.partition_name: Share(
            scheduled(capacity.effective_min_resource.amounts, memory_only),
            scheduled(capacity.effective_max_resource.amounts, memory_only),
        )
        for capacity in _capacities(reply)
    }
    maximum_running = replies.limit(reply.max_parallel_apps)
    if reply.num_active_applications is None:
        children = [queue(child, f"{path}.{child.queue_name}", applications, memory_only) for child in _children(reply)]
        creates_queues = reply.auto_creation_eligibility != "off"
        for child, child_reply in zip(children, _children(reply), strict=True):
            child.capacity_mode = CapacityMode.AUTO_CREATED if creates_queues else child_reply.mode
        return cluster.parent(path, shares, maximum_running, children)

    in_queue = [*applications.get(path, ()), *applications.get(reply.queue_name, ())]
    usages = {usage.partition_name: usage for usage in reply.resources.resource_usages_by_partition}
    # A queue can borrow on a non-exclusive label to which it has no access.
    shares |= {name: Share({}, {}) for name, usage in usages.items() if name not in shares and usage.used.memory}
    for partition, share in shares.items():
        usage = usages.get(partition) or replies.PartitionResourcesInfo()
        share.used, share.reserved, share.pending = usage.used.amounts, usage.reserved.amounts, usage.pending.amounts
        share.allocated = left_of(share.used, share.reserved)
        share.am_used, share.am_limit = usage.am_used.amounts, scheduled(usage.am_limit.amounts, memory_only)
        counted = 0 if partition else reply.pending_containers
        share.pending_containers = cluster.pending_containers(
            share.pending, cluster.asks_in(partition, in_queue), counted
        )

    # An application counts as pending while ApplicationMasters are at their limit.
    # It counts as neither pending nor active while too many applications run.
    not_runnable = max(reply.num_applications - reply.num_active_applications - reply.num_pending_applications, 0)
    held = Counter({Limit.APPLICATION_COUNT: not_runnable, Limit.AM_SHARE: reply.num_pending_applications})
    users = reply.users.user if reply.users else ()
    return LeafQueue(
        path=path,
        shares=shares,
        maximum_running=maximum_running,
        submitted=reply.num_applications,
        maximum_submitted=replies.limit(reply.max_applications),
        applications=in_queue,
        not_started=held.total() + sum(application.activated for application in in_queue),
        held=held,
        users={user.username: _user(user, shares, in_queue, memory_only) for user in users},
    )


def _user(
    reply: replies.UserInfo, shares: Mapping[str, Share], in_queue: Sequence[ActiveApplication], memory_only: bool
) -> QueueUser:
    used = {usage.partition_name: usage.used.amounts for usage in reply.resources.resource_usages_by_partition}
    # The limit is 0 until the scheduler first looks at one of the user's applications.
    limit = scheduled(reply.user_resource_limit.amounts, memory_only) if reply.user_resource_limit.memory else {}
    return QueueUser(used, dict(_allocated(reply.username, used, shares, in_queue)), limit)


def _allocated(
    user: str, used: Mapping[str, Amounts], shares: Mapping[str, Share], in_queue: Sequence[ActiveApplication]
) -> Iterator[tuple[str, Amounts]]:
    """Yields each partition with the user's use of it, less the user's reservations.

    The scheduler counts reservations in a user's use, but lists them only for the queue. Applications list their own,
    without the partition, so these are taken from the partitions in which the queue has any. No user has more than
    the queue's allocation, which settles a queue with one user even if its applications cannot be seen.
    """
    unplaced: Amounts | None = None
    for partition, amounts in used.items():
        share = shares.get(partition)
        if not (share and any(share.reserved.values())):
            yield partition, amounts
            continue
        unplaced = unplaced or total(application.reserved for application in in_queue if application.user == user)
        allocated = at_most(left_of(amounts, at_most(unplaced, share.reserved)), share.allocated)
        unplaced = left_of(unplaced, less(amounts, allocated))
        yield partition, allocated


def counts_only_memory(root: replies.CapacityQueueInfo) -> bool | None:
    """Returns whether the scheduler uses the default calculator, or None if the queues do not show it.

    No reply names the calculator. But the default calculator limits ApplicationMasters to one vcore in every queue,
    even in a queue whose guarantee would allow them two or more.
    """
    memory_only = None
    for capacity, am_limit in _am_limits(root):
        if am_limit.v_cores > 1:
            return False
        guarantee, fraction = capacity.effective_min_resource, capacity.am_percent / 100
        is_up_to_date = am_limit.memory >= int(guarantee.memory * fraction)
        if is_up_to_date and guarantee.v_cores * fraction >= 2:
            memory_only = True
    return memory_only


def _am_limits(
    reply: replies.CapacityQueueInfo,
) -> Iterator[tuple[replies.PartitionQueueCapacitiesInfo, replies.ResourceInfo]]:
    limits = {usage.partition_name: usage.am_limit for usage in reply.resources.resource_usages_by_partition}
    yield from ((capacity, limit) for capacity in _capacities(reply) if (limit := limits.get(capacity.partition_name)))
    for child in _children(reply):
        yield from _am_limits(child)


def _capacities(reply: replies.CapacityQueueInfo) -> Sequence[replies.PartitionQueueCapacitiesInfo]:
    return reply.capacities.queue_capacities_by_partition if reply.capacities else ()


def _children(reply: replies.CapacityQueueInfo) -> Sequence[replies.CapacityQueueInfo]:
    return reply.queues.queue if reply.queues else ()
