"""The limit that holds back each waiting application and container. The checks are in the scheduler's own order."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from allocgauge.packs.yarn.facts import Limit
from allocgauge.packs.yarn.sources.rest.exporter.amounts import Amounts, fits, less, scheduled
from allocgauge.packs.yarn.sources.rest.exporter.cluster import Ask, Cluster, LeafQueue, SchedulerQueue, Share, asks_in

Place = tuple[str, Limit]  # a partition, and the limit that is met there


class Waiting(NamedTuple):
    applications: Counter[Place]
    containers: Counter[Place]


class Limits:
    def __init__(self, cluster: Cluster) -> None:
        self._free: dict[str, list[Amounts]] = defaultdict(list)
        for node in cluster.nodes:
            if node.state == "running":
                self._free[node.partition].append(scheduled(node.available, bool(cluster.memory_only)))
        # Thousands of applications ask for the same few sizes.
        self._some_node_fits = cache(self._has_node_for)

    def waiting(self, leaf: LeafQueue, above: Sequence[SchedulerQueue]) -> Waiting:
        """Counts a leaf queue's waiting applications and containers, by partition and limit."""
        applications, containers = Counter[Place](), Counter[Place]()
        unseen = leaf.held.copy()
        for application in leaf.applications:
            held_by = application.held_by
            if application.accepted and not application.activated:
                held_by = held_by or _limit_on_applications(leaf)
                unseen[held_by if held_by == Limit.APPLICATION_COUNT else Limit.AM_SHARE] -= 1
            places = [self._place(ask, held_by, application.user, leaf, above) for ask in application.asks]
            partition, limit = places[0] if places else ("", held_by or Limit.OTHER)
            if application.is_new and limit == Limit.OTHER:
                continue
            applications[partition, limit] += application.accepted
            for ask, place in zip(application.asks, places, strict=True):
                containers[place] += ask.containers

        # The scheduler also counts work that no listed application shows: that of an unmanaged application,
        # or of an application that the exporter may not view.
        for ask in _unseen_asks(leaf):
            containers[self._place(ask, None, None, leaf, above)] += ask.containers
        applications.update({("", limit): count for limit, count in unseen.items() if count > 0})
        return Waiting(+applications, containers)

    def _place(
        self, ask: Ask, held_by: Limit | None, user: str | None, leaf: LeafQueue, above: Sequence[SchedulerQueue]
    ) -> Place:
        limit = held_by or self._limit_on_containers(ask, user, leaf, above) or _limit_on_applications(leaf)
        return ask.partition, limit or Limit.OTHER

    def _limit_on_containers(
        self, ask: Ask, user: str | None, leaf: LeafQueue, above: Sequence[SchedulerQueue]
    ) -> Limit | None:
        """Returns the first limit that the request meets. If its user is not known, any user's limit counts."""
        if not self._some_node_fits(ask.partition, tuple(ask.size.items())):
            return Limit.PARTITION_FULL
        shares = (queue.shares.get(ask.partition) for queue in (*above, leaf))
        if not all(fits(ask.size, less(share.maximum, share.used)) for share in shares if share):
            return Limit.MAXIMUM_CAPACITY
        # A user may take one more container while at the limit, but none once past it.
        users = (queue_user for name, queue_user in leaf.users.items() if user in (name, None))
        if not all(fits(queue_user.used.get(ask.partition, {}), queue_user.limit) for queue_user in users):
            return Limit.USER_LIMIT
        return None

    def _has_node_for(self, partition: str, size: tuple[tuple[str, int], ...]) -> bool:
        wanted = dict(size)
        return any(fits(wanted, free) for free in self._free[partition])


def _limit_on_applications(leaf: LeafQueue) -> Limit | None:
    """Returns the limit that keeps applications from starting. If two do, it is the one that is checked first."""
    return next((limit for limit, count in leaf.held.items() if count), None)


def _unseen_asks(leaf: LeafQueue) -> Iterator[Ask]:
    """Yields a request for each partition in which containers are pending and no listed application asks for any."""
    for partition, share in leaf.shares.items():
        if share.pending_containers and not asks_in(partition, leaf.applications):
            yield Ask(partition, _mean_size(share, share.pending_containers), share.pending_containers)


def _mean_size(share: Share, containers: int) -> Amounts:
    """Returns the mean size of the pending containers.

    Where the Fair Scheduler has cut the demand off, the size is not known. It is then taken to be the least
    that cannot fit: 1 of each resource in which the queue has reached its maximum.
    """
    if share.pending is None:
        return {resource: 1 for resource, left in less(share.maximum, share.used).items() if left <= 0}
    return {resource: value // containers for resource, value in share.pending.items()}
