"""The limit that holds back each waiting application and container, for the page and for `why`."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from allocgauge.packs.yarn.facts import Limit
from allocgauge.packs.yarn.sources.rest.exporter.amounts import Amounts, exceeding, left_of, less, shares_of, total
from allocgauge.packs.yarn.sources.rest.exporter.cluster import (
    ActiveApplication,
    Ask,
    Cluster,
    LeafQueue,
    SchedulerQueue,
    Share,
    asks_in,
)
from allocgauge.packs.yarn.sources.rest.exporter.nodes import RunningNodes

Place = tuple[str, Limit]  # a partition, and the limit that is met there
# Room does not end these waits, so an application that meets one is stuck even if it runs.
_WHATEVER_THE_ROOM = (Limit.NO_NODES, Limit.TOO_LARGE, Limit.LOCALITY)
_STARTS_WITHIN_SECONDS = 60


class Wait(NamedTuple):
    """One application's wait."""

    application: ActiveApplication
    held_by: Limit | None  # what keeps the scheduler from looking at its requests
    limits: Sequence[tuple[Ask, Limit]]  # for each of its requests, with the worst first

    @property
    def ask(self) -> Ask:
        return self.limits[0][0] if self.limits else Ask(self.application.partition, {}, 0)

    @property
    def limit(self) -> Limit:
        return self.limits[0][1] if self.limits else self.held_by or Limit.OTHER

    @property
    def is_stuck(self) -> bool:
        """Whether it counts as a waiting application. One that runs, and only wants more containers, does not."""
        if self.limit == Limit.AM_NOT_REGISTERED:
            return self.application.seconds_since_launch >= _STARTS_WITHIN_SECONDS
        return self.application.accepted or bool(self.held_by) or self.limit in _WHATEVER_THE_ROOM


class Waiting(NamedTuple):
    applications: Counter[Place]
    containers: Counter[Place]
    longest: dict[str, float]  # the seconds that an application has waited to start, by partition


class Limits:
    def __init__(self, cluster: Cluster) -> None:
        self.nodes = RunningNodes(cluster)

    def waiting(self, leaf: LeafQueue, above: Sequence[SchedulerQueue]) -> Waiting:
        """Counts a leaf queue's waiting applications and containers, by partition and limit.

        If some of its applications are hidden, the others would give counts that are too low, and are left out.
        """
        waiting = Waiting(Counter(), Counter(), {})
        for wait in () if leaf.hides_applications else self.waits(leaf, above):
            for ask, limit in wait.limits:
                waiting.containers[ask.partition, limit] += ask.containers
            if wait.is_stuck:
                partition = wait.ask.partition
                waiting.applications[partition, wait.limit] += 1
                if wait.application.has_never_run:
                    waiting.longest[partition] = max(wait.application.seconds, waiting.longest.get(partition, 0))

        # The scheduler also counts the work of applications that are hidden, or do not show their requests.
        for ask in _unseen_asks(leaf):
            met = self.nodes.never_places(ask, is_master=False) or self._limit_on_containers(ask, None, leaf, above)
            waiting.containers[ask.partition, met or _first(leaf.held) or Limit.OTHER] += ask.containers
        if leaf.hides_applications:
            waiting.applications.update({("", limit): count for limit, count in (+leaf.held).items()})
        return waiting

    def waits(self, leaf: LeafQueue, above: Sequence[SchedulerQueue]) -> Iterator[Wait]:
        """Yields each application that waits, but none that meets no limit and is new enough to be just starting."""
        unexplained = leaf.held.copy()
        # The applications whose diagnostics name a limit come first. The scheduler's counts then explain the others.
        for application in sorted(leaf.applications, key=lambda listed: (not listed.held_by, not listed.accepted)):
            held_by = application.held_by
            if not application.activated:
                held_by = held_by or _first(unexplained) or (_first(leaf.held) if application.accepted else None)
                if held_by:
                    unexplained[held_by if held_by == Limit.APPLICATION_COUNT else Limit.AM_SHARE] -= 1
            if not (application.accepted or application.asks or held_by):
                continue
            limits = [(ask, self._limit(ask, held_by, application, leaf, above)) for ask in application.asks]
            limits.sort(key=lambda pair: (pair[1] not in _WHATEVER_THE_ROOM, pair[1] == Limit.OTHER))
            wait = Wait(application, held_by, limits)
            if wait.limit != Limit.OTHER or application.seconds >= _STARTS_WITHIN_SECONDS:
                yield wait

    def _limit(
        self,
        ask: Ask,
        held_by: Limit | None,
        application: ActiveApplication,
        leaf: LeafQueue,
        above: Sequence[SchedulerQueue],
    ) -> Limit:
        return (
            self.nodes.never_places(ask, is_master=application.accepted)
            or held_by
            or self._limit_on_containers(ask, application, leaf, above)
            or Limit.OTHER
        )

    def _limit_on_containers(
        self, ask: Ask, application: ActiveApplication | None, leaf: LeafQueue, above: Sequence[SchedulerQueue]
    ) -> Limit | None:
        """The queue's own limits come before a full partition, since room there would not end the wait.

        If the request's application is not known, any user's limit counts.
        """
        # The scheduler gives up an application's reservation to place its container elsewhere.
        reserved = application.reserved if application else leaf.shares[ask.partition].reserved
        if at_maximum(ask, reserved, (*above, leaf)):
            return Limit.MAXIMUM_CAPACITY
        users = filter(None, [leaf.users.get(application.user)] if application else leaf.users.values())
        if any(
            self._is_past(left_of(user.used.get(ask.partition, {}), reserved), user.limits.get(ask.partition, {}))
            for user in users
        ):
            return Limit.USER_LIMIT
        if not self.nodes.has_room(ask):
            return Limit.PARTITION_FULL
        return Limit.LOCALITY if ask.constraint or self.nodes.lack_room_where_asked(ask) else None

    def _is_past(self, used: Amounts, limit: Amounts) -> bool:
        """A user may take one more container while at the limit."""
        return any(limit.values()) and shares_of(used, self.nodes.whole) > shares_of(limit, self.nodes.whole)


def at_maximum(
    ask: Ask, reserved: Amounts, lineage: Sequence[SchedulerQueue]
) -> tuple[SchedulerQueue, str, int] | None:
    """Returns the highest queue that the container would take past its maximum, the resource, and how much of it.

    A maximum that is the whole partition is no limit of the queue's.
    """
    whole = lineage[0].shares.get(ask.partition, Share({}, {})).maximum
    for queue in lineage[1:]:
        if share := queue.shares.get(ask.partition):
            wanted = total([share.allocated, left_of(less(share.used, share.allocated), reserved), ask.size])
            for resource in exceeding(wanted, share.maximum):
                if ask.size.get(resource) and share.maximum[resource] < whole.get(resource, 0):
                    return queue, resource, wanted[resource]
    return None


def _first(held: Counter[Limit]) -> Limit | None:
    """Returns the limit that keeps applications from starting. If two do, it is the one that is checked first."""
    return next((limit for limit, count in held.items() if count > 0), None)


def _unseen_asks(leaf: LeafQueue) -> Iterator[Ask]:
    """Yields a request for each partition in which containers are pending and no known application asks for any."""
    for partition, share in leaf.shares.items():
        if share.pending_containers and (leaf.hides_applications or not asks_in(partition, leaf.applications)):
            yield Ask(partition, _mean_size(share, share.pending_containers), share.pending_containers)


def _mean_size(share: Share, containers: int) -> Amounts:
    """Returns the mean size of the pending containers.

    Where the Fair Scheduler has cut the demand off, the size is not known. It is then taken to be the least
    that cannot fit: 1 of each resource in which the queue has reached its maximum.
    """
    if share.pending is None:
        return {resource: 1 for resource, left in less(share.maximum, share.used).items() if left <= 0}
    return {resource: value // containers for resource, value in share.pending.items()}
