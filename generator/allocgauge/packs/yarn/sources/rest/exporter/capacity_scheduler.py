"""The Capacity Scheduler's queues, and its resource calculator."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from allocgauge.packs.yarn.facts import CapacityMode, Limit
from allocgauge.packs.yarn.sources.rest.exporter import cluster, replies, users
from allocgauge.packs.yarn.sources.rest.exporter.amounts import left_of, scheduled
from allocgauge.packs.yarn.sources.rest.exporter.applications import Listing
from allocgauge.packs.yarn.sources.rest.exporter.cluster import LeafQueue, SchedulerQueue, Share


def queue(reply: replies.CapacityQueueInfo, path: str, applications: Listing, memory_only: bool) -> SchedulerQueue:
    shares = {
        partition: Share(
            scheduled(capacity.effective_min_resource.amounts, memory_only),
            scheduled(capacity.effective_max_resource.amounts, memory_only),
        )
        for partition, capacity in reply.by_partition.items()
    }
    maximum_running = replies.limit(reply.max_parallel_apps)
    if reply.num_active_applications is None:
        children = [queue(child, f"{path}.{child.queue_name}", applications, memory_only) for child in _children(reply)]
        creates_queues = reply.auto_creation_eligibility != "off"
        for child, child_reply in zip(children, _children(reply), strict=True):
            child.capacity_mode = CapacityMode.AUTO_CREATED if creates_queues else child_reply.mode
        return replace(cluster.parent(path, shares, maximum_running, children), settings=reply)

    usernames = {user.username for user in users.listed(reply)}
    in_queue, hides = applications.in_queue(path, reply.num_applications, usernames)
    known = () if hides else in_queue
    usages = {usage.partition_name: usage for usage in reply.resources.resource_usages_by_partition}
    # A queue can borrow on a non-exclusive label to which it has no access.
    shares |= {name: Share({}, {}) for name, usage in usages.items() if name not in shares and usage.used.memory}
    for partition, share in shares.items():
        usage = usages.get(partition) or replies.PartitionResourcesInfo()
        share.used, share.reserved, share.pending = usage.used.amounts, usage.reserved.amounts, usage.pending.amounts
        share.allocated = left_of(share.used, share.reserved)
        share.am_used, share.am_limit = usage.am_used.amounts, scheduled(usage.am_limit.amounts, memory_only)
        counted = 0 if partition else reply.pending_containers
        share.pending_containers = cluster.pending_containers(share.pending, cluster.asks_in(partition, known), counted)

    # An application counts as pending while ApplicationMasters are at their limit.
    # It counts as neither pending nor active while too many applications run.
    not_runnable = max(reply.num_applications - reply.num_active_applications - reply.num_pending_applications, 0)
    held = Counter({Limit.APPLICATION_COUNT: not_runnable, Limit.AM_SHARE: reply.num_pending_applications})
    # The scheduler counts an application as active while it still waits for its ApplicationMaster's container.
    not_started = held.total() + sum(application.accepted and application.activated for application in known)
    may_hide_one = hides and any(share.pending_containers != 0 for share in shares.values())
    return LeafQueue(
        path=path,
        shares=shares,
        maximum_running=maximum_running,
        submitted=reply.num_applications,
        maximum_submitted=replies.limit(reply.max_applications),
        applications=in_queue,
        hides_applications=hides,
        not_started=None if may_hide_one else not_started,
        held=held,
        users=users.of_queue(reply, shares, known, memory_only),
        settings=reply,
    )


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
        is_up_to_date = am_limit.memory > guarantee.memory * fraction - 1
        if is_up_to_date and guarantee.v_cores * fraction >= 2:
            memory_only = True
    return memory_only


def _am_limits(
    reply: replies.CapacityQueueInfo,
) -> Iterator[tuple[replies.PartitionQueueCapacitiesInfo, replies.ResourceInfo]]:
    limits = {usage.partition_name: usage.am_limit for usage in reply.resources.resource_usages_by_partition}
    yield from ((capacity, limit) for name, capacity in reply.by_partition.items() if (limit := limits.get(name)))
    for child in _children(reply):
        yield from _am_limits(child)


def _children(reply: replies.CapacityQueueInfo) -> Sequence[replies.CapacityQueueInfo]:
    return reply.queues.queue if reply.queues else ()
