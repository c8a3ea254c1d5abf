"""The Fair Scheduler's queues. This scheduler has no partitions, and does not list a queue's users."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from allocgauge.packs.yarn.facts import CapacityMode
from allocgauge.packs.yarn.sources.rest.exporter import cluster, replies
from allocgauge.packs.yarn.sources.rest.exporter.amounts import Amounts, left_of, total
from allocgauge.packs.yarn.sources.rest.exporter.applications import Listing
from allocgauge.packs.yarn.sources.rest.exporter.cluster import Ask, LeafQueue, QueueUser, SchedulerQueue, Share


def queue(reply: replies.FairQueueInfo, applications: Listing) -> SchedulerQueue:
    path, maximum_running = reply.queue_name, replies.limit(reply.max_apps)
    share = Share(reply.steady_fair_resources.amounts, reply.max_resources.amounts)
    if reply.num_active_apps is None:
        children = reply.child_queues.queue if reply.child_queues else ()
        below = [queue(child, applications) for child in children]
        for child in below:
            child.capacity_mode = CapacityMode.FAIR
        return cluster.parent(path, {"": share}, maximum_running, below)

    submitted = reply.num_active_apps + reply.num_pending_apps
    in_queue, hides = applications.in_queue(path, submitted)
    known = () if hides else in_queue
    asks = cluster.asks_in("", known)
    share.used, share.reserved = reply.used_resources.amounts, reply.reserved_resources.amounts
    share.allocated = share.used  # this scheduler does not count reservations as use
    share.am_used, share.am_limit = reply.am_used_resources.amounts, reply.am_max_resources.amounts
    share.pending = _demand_beyond_use(reply.demand_resources.amounts, share) if hides else _asked_for(asks)
    share.pending_containers = cluster.pending_containers(share.pending, asks, reply.pending_containers)
    allocated = defaultdict(list)
    for application in known:
        allocated[application.user].append(application.allocated)
    by_user = {user: {"": total(amounts)} for user, amounts in allocated.items()}
    return LeafQueue(
        path=path,
        shares={"": share},
        maximum_running=maximum_running,
        submitted=submitted,
        maximum_submitted=None,
        applications=in_queue,
        hides_applications=hides,
        not_started=reply.num_pending_apps,
        held=Counter(),
        users={user: QueueUser(held, held, {}, {}) for user, held in by_user.items()},
    )


def _asked_for(asks: Sequence[Ask]) -> Amounts:
    return total({resource: value * ask.containers for resource, value in ask.size.items()} for ask in asks)


def _demand_beyond_use(demand: Amounts, share: Share) -> Amounts | None:
    """Returns demand less use, or None if the demand has reached the queue's maximum, where REST cuts it off.

    REST updates the demand a moment after the use, so the difference can be negative.
    """
    if any(0 < limit <= demand.get(resource, 0) for resource, limit in share.maximum.items()):
        return None
    return left_of(demand, share.used)
