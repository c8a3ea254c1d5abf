"""A cluster at one moment, whichever scheduler it runs."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from allocgauge.packs.yarn.facts import Limit, Outage
from allocgauge.packs.yarn.sources.rest.exporter.amounts import Amounts, total


class Ask(NamedTuple):
    """Containers of one size that have been asked for and not given."""

    partition: str
    size: Amounts
    containers: int


@dataclass(frozen=True)
class ActiveApplication:
    user: str
    accepted: bool  # it waits for its ApplicationMaster
    is_new: bool  # so new that it would still be starting even if no limit held it back
    seconds: float  # since it was submitted
    activated: bool  # the Capacity Scheduler has let it ask for an ApplicationMaster
    held_by: Limit | None  # the limit that its diagnostics name
    asks: Sequence[Ask]
    allocated: Amounts
    reserved: Amounts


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
    used: Mapping[str, Amounts]  # by partition; what the scheduler holds against `limit`
    allocated: Mapping[str, Amounts]  # the same, without reservations
    limit: Amounts


@dataclass(kw_only=True)
class SchedulerQueue:
    path: str
    shares: dict[str, Share]  # by partition
    maximum_running: int | None
    children: Sequence["SchedulerQueue"] = ()
    capacity_mode: str = ""  # empty if the reply does not say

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
    applications: Sequence[ActiveApplication]
    not_started: int  # applications that wait for their ApplicationMaster
    held: Counter[Limit]  # applications not started, by limit, as far as the scheduler's own counts show it
    users: Mapping[str, QueueUser]


class ClusterNode(NamedTuple):
    id: str
    partition: str
    state: str
    allocated: Amounts
    available: Amounts
    opportunistic: Amounts  # held by opportunistic containers, which the scheduler does not count in `allocated`
    busy_vcores: float | None
    outage: Outage | None
    last_health_update: int  # in milliseconds since 1970


@dataclass(frozen=True)
class Cluster:
    root: SchedulerQueue
    nodes: Sequence[ClusterNode]
    memory_only: bool | None  # whether the scheduler counts only memory, if that can be learnt
    applications_known: bool  # whether the exporter could list and view every application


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
