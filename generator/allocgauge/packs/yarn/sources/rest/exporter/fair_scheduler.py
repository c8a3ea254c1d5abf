"""The Fair Scheduler's queues. It knows no partitions, and does not list its users."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from allocgauge.packs.yarn.sources.rest.exporter import cluster, replies
from allocgauge.packs.yarn.sources.rest.exporter.amounts import Amounts, less, total
from allocgauge.packs.yarn.sources.rest.exporter.cluster import Application, Ask, Leaf, Queue, Share, User


def queue(reply: replies.FairQueue, applications: Mapping[str, Sequence[Application]], all_known: bool) -> Queue:
    path, maximum_running = reply.queue_name, replies.limit(reply.max_apps)
    share = Share(reply.steady_fair_resources.amounts, reply.max_resources.amounts)
    if reply.num_active_apps is None:
        children = reply.child_queues.queue if reply.child_queues else ()
        below = [queue(child, applications, all_known) for child in children]
        return cluster.parent(path, {"": share}, maximum_running, below)

    own = applications.get(path, ())
    asks = cluster.asks_in("", own)
    share.used, share.reserved = reply.used_resources.amounts, reply.reserved_resources.amounts
    share.am_used, share.am_limit = reply.am_used_resources.amounts, reply.am_max_resources.amounts
    share.pending = _asked_for(asks) if all_known else _demand_beyond_use(reply.demand_resources.amounts, share)
    share.pending_containers = cluster.pending_containers(share.pending, asks, reply.pending_containers)
    allocated = defaultdict(list)
    for one in own:
        allocated[one.user].append(one.allocated)
    return Leaf(
        path=path,
        shares={"": share},
        maximum_running=maximum_running,
        submitted=reply.num_active_apps + reply.num_pending_apps,
        maximum_submitted=None,
        applications=own,
        not_started=reply.num_pending_apps,
        held=Counter(),
        users={user: User({"": total(amounts)}, {}) for user, amounts in allocated.items()},
    )


def _asked_for(asks: Sequence[Ask]) -> Amounts:
    return total({resource: value * ask.containers for resource, value in ask.size.items()} for ask in asks)


def _demand_beyond_use(demand: Amounts, share: Share) -> Amounts | None:
    """REST cuts a queue's demand off at its maximum, and updates it a moment after the use."""
    if any(0 < limit <= demand.get(resource, 0) for resource, limit in share.maximum.items()):
        return None
    return {resource: max(value, 0) for resource, value in less(demand, share.used).items()}
