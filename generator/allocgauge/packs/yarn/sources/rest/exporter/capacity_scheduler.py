"""The Capacity Scheduler's queues, and its resource calculator."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from allocgauge.packs.yarn.facts import Limit
from allocgauge.packs.yarn.sources.rest.exporter import cluster, replies
from allocgauge.packs.yarn.sources.rest.exporter.amounts import scheduled
from allocgauge.packs.yarn.sources.rest.exporter.cluster import Application, Leaf, Queue, Share, User


def queue(
    reply: replies.CapacityQueue, path: str, applications: Mapping[str, Sequence[Application]], memory_only: bool
) -> Queue:
    shares = {
        one.partition_name: Share(
            scheduled(one.effective_min_resource.amounts, memory_only),
            scheduled(one.effective_max_resource.amounts, memory_only),
        )
        for one in _capacities(reply)
    }
    maximum_running = replies.limit(reply.max_parallel_apps)
    if reply.num_active_applications is None:
        children = [queue(one, f"{path}.{one.queue_name}", applications, memory_only) for one in _children(reply)]
        return cluster.parent(path, shares, maximum_running, children)

    own = [*applications.get(path, ()), *applications.get(reply.queue_name, ())]
    usages = {one.partition_name: one for one in reply.resources.resource_usages_by_partition}
    # A queue can borrow on a non-exclusive label to which it has no access.
    shares |= {name: Share({}, {}) for name, one in usages.items() if name not in shares and one.used.memory}
    for partition, share in shares.items():
        usage = usages.get(partition) or replies.Usage()
        share.used, share.reserved, share.pending = usage.used.amounts, usage.reserved.amounts, usage.pending.amounts
        share.am_used, share.am_limit = usage.am_used.amounts, scheduled(usage.am_limit.amounts, memory_only)
        counted = 0 if partition else reply.pending_containers
        share.pending_containers = cluster.pending_containers(share.pending, cluster.asks_in(partition, own), counted)

    # An application is pending while ApplicationMasters are at their limit, and neither while too many run.
    not_runnable = max(reply.num_applications - reply.num_active_applications - reply.num_pending_applications, 0)
    held = Counter({Limit.APPLICATION_COUNT: not_runnable, Limit.AM_SHARE: reply.num_pending_applications})
    return Leaf(
        path=path,
        shares=shares,
        maximum_running=maximum_running,
        submitted=reply.num_applications,
        maximum_submitted=replies.limit(reply.max_applications),
        applications=own,
        not_started=held.total() + sum(one.activated for one in own),
        held=held,
        users={one.username: _user(one, memory_only) for one in (reply.users.user if reply.users else ())},
    )


def _user(reply: replies.User, memory_only: bool) -> User:
    used = {one.partition_name: one.used.amounts for one in reply.resources.resource_usages_by_partition}
    # The limit is 0 until the scheduler first looks at one of the user's applications.
    limit = scheduled(reply.user_resource_limit.amounts, memory_only) if reply.user_resource_limit.memory else {}
    return User(used, limit)


def counts_only_memory(root: replies.CapacityQueue) -> bool | None:
    """No reply names the calculator. But the default one limits ApplicationMasters to one vcore in every queue."""
    memory_only = None
    for capacity, am_limit in _am_limits(root):
        if am_limit.v_cores > 1:
            return False
        guarantee, fraction = capacity.effective_min_resource, capacity.am_percent / 100
        is_up_to_date = am_limit.memory >= int(guarantee.memory * fraction)
        if is_up_to_date and guarantee.v_cores * fraction >= 2:
            memory_only = True
    return memory_only


def _am_limits(reply: replies.CapacityQueue) -> Iterator[tuple[replies.Capacity, replies.Resource]]:
    limits = {one.partition_name: one.am_limit for one in reply.resources.resource_usages_by_partition}
    yield from ((one, limit) for one in _capacities(reply) if (limit := limits.get(one.partition_name)))
    for child in _children(reply):
        yield from _am_limits(child)


def _capacities(reply: replies.CapacityQueue) -> Sequence[replies.Capacity]:
    return reply.capacities.queue_capacities_by_partition if reply.capacities else ()


def _children(reply: replies.CapacityQueue) -> Sequence[replies.CapacityQueue]:
    return reply.queues.queue if reply.queues else ()
