"""A cluster at one moment, whichever scheduler it runs."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from allocgauge.packs.yarn.facts import Limit, Outage
from allocgauge.packs.yarn.sources.rest.exporter.amounts import Amounts, total
from allocgauge.packs.yarn.sources.rest.exporter.replies import CapacityQueueInfo


class Ask(NamedTuple):
    """Containers of one size that have been asked for and not given."""

    partition: str
    size: Amounts
    containers: int
    only_on: tuple[str, ...] = ()  # under strict locality, the hosts and racks that will do
    constraint: str = ""  # its placement constraint


@dataclass(frozen=True, kw_only=True)
class ActiveApplication:
    id: str
    name: str
    user: str
    diagnostics: str
    partition: str  # of its ApplicationMaster
    accepted: bool  # it waits for its ApplicationMaster
    activated: bool  # the Capacity Scheduler has let it ask for an ApplicationMaster
    has_never_run: bool  # so it has waited ever since it was submitted
    held_by: Limit | None  # the limit that its diagnostics name
    seconds: float  # since it was submitted
    seconds_since_launch: float  # of its first ApplicationMaster, or the same if it has had none
    asks: Sequence[Ask]
    allocated: Amounts
    reserved: Amounts

    @property
    def waited_seconds(self) -> int | None:
        """None once it has run, since YARN does not record when a running application made a request."""
        return round(self.seconds) if self.has_never_run else None


@dataclass
class Share:
    """A queue's part of one partition. None is an amount that the replies do not give."""

    guaranteed: Amounts
    maximum: Amounts
    used: Amounts = field(default_factory=dict)
    allocated: Amounts = field(default_factory=dict)  # `used`, without the reservations that it may count
    reserved: Amounts = field(default_factory=dict)
    pending: Amounts | None = None
    pending_containers: int | None = None
    am_used: Amounts = field(default_factory=dict)
    am_limit: Amounts = field(default_factory=dict)


class QueueUser(NamedTuple):
    used: Mapping[str, Amounts]  # by partition; what the scheduler holds against `limits`
    allocated: Mapping[str, Amounts]  # the same, without reservations
    limits: Mapping[str, Amounts]  # by partition
    latest_limit: Amounts  # in whichever partition the scheduler last worked it out


@dataclass(kw_only=True)
class SchedulerQueue:
    path: str
    shares: dict[str, Share]  # by partition
    maximum_running: int | None
    children: Sequence["SchedulerQueue"] = ()
    capacity_mode: str = ""  # empty if the reply does not say
    settings: CapacityQueueInfo | None = None  # None under the Fair Scheduler

    def walk(
        self, above: tuple["SchedulerQueue", ...] = ()
    ) -> Iterator[tuple["SchedulerQueue", tuple["SchedulerQueue", ...]]]:
        """Yields this queue and every queue below it, each with its ancestors. Children come before their parent."""
        for child in self.children:
            yield from child.walk((*above, self))
        yield self, above


@dataclass(kw_only=True)
class LeafQueue(SchedulerQueue):
    submitted: int  # applications, running or not
    maximum_submitted: int | None
    applications: Sequence[ActiveApplication]  # those that may be seen
    hides_applications: bool
    not_started: int | None  # applications that wait for their ApplicationMaster
    held: Counter[Limit]  # applications not started, by limit, as far as the scheduler's own counts show it
    users: Mapping[str, QueueUser]


class ClusterNode(NamedTuple):
    id: str
    rack: str
    partition: str
    state: str
    allocated: Amounts
    available: Amounts
    opportunistic: Amounts  # held by opportunistic containers, which the scheduler does not count in `allocated`
    busy_vcores: float | None
    outage: Outage | None
    last_health_update: int  # in milliseconds since 1970

    @property
    def size(self) -> Amounts:
        return total([self.allocated, self.available])


@dataclass(frozen=True)
class Cluster:
    root: SchedulerQueue
    nodes: Sequence[ClusterNode]
    memory_only: bool | None  # whether the scheduler counts only memory, if that can be learnt
    non_exclusive: Collection[str]  # the partitions that lend their nodes to requests without a label
    unlisted: str  # why the applications could not be listed; empty if they could

    def leaves(self) -> Iterator[tuple[LeafQueue, tuple[SchedulerQueue, ...]]]:
        return ((queue, above) for queue, above in self.root.walk() if isinstance(queue, LeafQueue))

    @cached_property
    def blind_spot(self) -> str:
        """Which applications cannot be seen, and why. It is empty if all can."""
        if self.unlisted:
            return f"The applications cannot be listed: {self.unlisted}"
        if any(leaf.hides_applications for leaf, _ in self.leaves()):
            return "YARN hides some applications from this login. Add its user to yarn.admin.acl."
        return ""


def asks_in(partition: str, applications: Iterable[ActiveApplication]) -> list[Ask]:
    return [ask for application in applications for ask in application.asks if ask.partition == partition]


def total_if_known(amounts: Sequence[Amounts | None]) -> Amounts | None:
    return None if None in amounts else total(filter(None, amounts))


def count_if_known(counts: Sequence[int | None]) -> int | None:
    return None if None in counts else sum(filter(None, counts))


def parent(
    path: str, limits: dict[str, Share], maximum_running: int | None, children: Sequence[SchedulerQueue]
) -> SchedulerQueue:
    """REST gives the Capacity Scheduler's root no use of its own, so every parent is the sum of its children."""
    for partition in dict.fromkeys([*limits, *(partition for child in children for partition in child.shares)]):
        share = limits.setdefault(partition, Share({}, {}))
        below = [child.shares[partition] for child in children if partition in child.shares]
        share.used = total(part.used for part in below)
        share.allocated = total(part.allocated for part in below)
        share.reserved = total(part.reserved for part in below)
        share.pending = total_if_known([part.pending for part in below])
        share.pending_containers = count_if_known([part.pending_containers for part in below])
    return SchedulerQueue(path=path, shares=limits, maximum_running=maximum_running, children=children)


def pending_containers(pending: Amounts | None, asks: Sequence[Ask], counted: int) -> int | None:
    """Returns the number of pending containers, or None if it is not known.

    `counted` is the scheduler's own count. It can drift, so it is used only where no application shows a request.
    """
    if asks:
        return sum(ask.containers for ask in asks)
    if pending is not None and not any(pending.values()):
        return 0
    return counted if counted > 0 else None
