"""A cluster at one moment, whichever scheduler it runs."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from allocgauge.packs.yarn.facts import Limit
from allocgauge.packs.yarn.sources.rest.exporter.amounts import Amounts, total


class Ask(NamedTuple):
    """Containers of one size that have been asked for and not given."""

    partition: str
    size: Amounts
    containers: int


@dataclass(frozen=True)
class Application:
    user: str
    accepted: bool  # it waits for its ApplicationMaster
    is_new: bool  # so new that it would still be starting if nothing held it
    activated: bool  # the Capacity Scheduler has let it ask for one
    held_by: Limit | None  # as its diagnostics say
    asks: Sequence[Ask]
    allocated: Amounts


@dataclass
class Share:
    """A queue's part of one partition. None is an amount that the replies do not give."""

    guaranteed: Amounts
    maximum: Amounts
    used: Amounts = field(default_factory=dict)
    reserved: Amounts = field(default_factory=dict)
    pending: Amounts | None = None
    pending_containers: int | None = None
    am_used: Amounts = field(default_factory=dict)
    am_limit: Amounts = field(default_factory=dict)


class User(NamedTuple):
    used: Mapping[str, Amounts]  # by partition
    limit: Amounts


@dataclass(kw_only=True)
class Queue:
    path: str
    shares: dict[str, Share]  # by partition
    maximum_running: int | None
    children: Sequence["Queue"] = ()

    def walk(self, above: tuple["Queue", ...] = ()) -> Iterator[tuple["Queue", tuple["Queue", ...]]]:
        """Each queue with its ancestors, children first."""
        for child in self.children:
            yield from child.walk((*above, self))
        yield self, above


@dataclass(kw_only=True)
class Leaf(Queue):
    submitted: int  # applications, running or not
    maximum_submitted: int | None
    applications: Sequence[Application]
    not_started: int  # those that wait for their ApplicationMaster
    held: Counter[Limit]  # those of them whose limit the scheduler's own counts show
    users: Mapping[str, User]


class Node(NamedTuple):
    id: str
    partition: str
    state: str
    allocated: Amounts
    available: Amounts
    opportunistic: Amounts  # held besides, and unknown to the scheduler
    busy_vcores: float | None


@dataclass(frozen=True)
class Cluster:
    root: Queue
    nodes: Sequence[Node]
    memory_only: bool | None  # whether the scheduler counts only memory, if that can be learnt
    applications_known: bool


def asks_in(partition: str, applications: Iterable[Application]) -> list[Ask]:
    return [ask for application in applications for ask in application.asks if ask.partition == partition]


def total_if_known(amounts: Sequence[Amounts | None]) -> Amounts | None:
    return None if None in amounts else total(filter(None, amounts))


def count_if_known(counts: Sequence[int | None]) -> int | None:
    return None if None in counts else sum(filter(None, counts))


def parent(path: str, limits: dict[str, Share], maximum_running: int | None, children: Sequence[Queue]) -> Queue:
    """REST gives the Capacity Scheduler's root no use of its own, so every parent is the sum of its children."""
    for partition in dict.fromkeys([*limits, *(partition for child in children for partition in child.shares)]):
        share = limits.setdefault(partition, Share({}, {}))
        below = [child.shares[partition] for child in children if partition in child.shares]
        share.used = total(one.used for one in below)
        share.reserved = total(one.reserved for one in below)
        share.pending = total_if_known([one.pending for one in below])
        share.pending_containers = count_if_known([one.pending_containers for one in below])
    return Queue(path=path, shares=limits, maximum_running=maximum_running, children=children)


def pending_containers(pending: Amounts | None, asks: Sequence[Ask], counted: int) -> int | None:
    """The scheduler's own count can drift, so it serves only where no application shows what is pending."""
    if asks:
        return sum(ask.containers for ask in asks)
    if pending is not None and not any(pending.values()):
        return 0
    return counted if counted > 0 else None
