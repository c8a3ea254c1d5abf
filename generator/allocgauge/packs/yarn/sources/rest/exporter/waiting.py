"""The limit that holds back each waiting application and container. The checks are in the scheduler's own order."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from allocgauge.packs.yarn.facts import Limit
from allocgauge.packs.yarn.sources.rest.exporter.amounts import Amounts, fits, less, scheduled
from allocgauge.packs.yarn.sources.rest.exporter.cluster import Ask, Cluster, Leaf, Queue, Share, asks_in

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
        self._some_node_fits = cache(self._find_node)

    def waiting(self, leaf: Leaf, above: Sequence[Queue]) -> Waiting:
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

        # What the scheduler counts and no application shows: an unmanaged one, or one that the exporter may not view.
        for ask in _unseen_asks(leaf):
            containers[self._place(ask, None, None, leaf, above)] += ask.containers
        applications.update({("", limit): count for limit, count in unseen.items() if count > 0})
        return Waiting(+applications, containers)

    def _place(self, ask: Ask, held_by: Limit | None, user: str | None, leaf: Leaf, above: Sequence[Queue]) -> Place:
        limit = held_by or self._on_containers(ask, user, leaf, above) or _limit_on_applications(leaf)
        return ask.partition, limit or Limit.OTHER

    def _on_containers(self, ask: Ask, user: str | None, leaf: Leaf, above: Sequence[Queue]) -> Limit | None:
        if not self._some_node_fits(ask.partition, tuple(ask.size.items())):
            return Limit.PARTITION_FULL
        shares = (queue.shares.get(ask.partition) for queue in (*above, leaf))
        if not all(fits(ask.size, less(share.maximum, share.used)) for share in shares if share):
            return Limit.MAXIMUM_CAPACITY
        # A user may take one more container while at the limit, but none once past it.
        users = (one for name, one in leaf.users.items() if user in (name, None))
        if not all(fits(one.used.get(ask.partition, {}), one.limit) for one in users):
            return Limit.USER_LIMIT
        return None

    def _find_node(self, partition: str, size: tuple[tuple[str, int], ...]) -> bool:
        wanted = dict(size)
        return any(fits(wanted, free) for free in self._free[partition])


def _limit_on_applications(leaf: Leaf) -> Limit | None:
    """Of two, the one that the scheduler checks first."""
    return next((limit for limit, count in leaf.held.items() if count), None)


def _unseen_asks(leaf: Leaf) -> Iterator[Ask]:
    for partition, share in leaf.shares.items():
        if share.pending_containers and not asks_in(partition, leaf.applications):
            yield Ask(partition, _mean_size(share, share.pending_containers), share.pending_containers)


def _mean_size(share: Share, containers: int) -> Amounts:
    """Where the Fair Scheduler has cut the demand off, it is more than the queue's maximum leaves room for."""
    if share.pending is None:
        return {resource: left + 1 for resource, left in less(share.maximum, share.used).items() if left <= 0}
    return {resource: value // containers for resource, value in share.pending.items()}
