"""What queues use and ask for, of what they are promised and allowed."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace

from allocgauge.expr import Computed, Expr, Formula, Ratio, Scope, Top, Total, Unit, either
from allocgauge.model.signals import Signal
from allocgauge.packs.yarn import books, demand, queues
from allocgauge.packs.yarn import metrics as m
from allocgauge.packs.yarn.books import ACTIVE, ONE_ACTIVE, default_partition, each_resource, every_partition
from allocgauge.packs.yarn.metrics import MEMORY, RESOURCES, VCORES, Resource

QUEUE = ("queue", "partition")
_DIMS = frozenset({"cluster", *QUEUE})
ALL_QUEUES = every_partition(MEMORY.default.available, MEMORY.partitioned.available).only(ACTIVE)


def _signal(
    name: str, title: str, formula: Formula, definition: str, reading: str, usual: Signal | None = None
) -> Signal:
    # Parents repeat their children's figures, so a query never sums over queues unasked.
    defaults = {"queue": "root", "partition": ""}
    return Signal(f"yarn.queue.{name}", title, formula, definition, reading, QUEUE, defaults, usual)


def _for_each(build: Callable[[Resource], Signal]) -> Mapping[Resource, Signal]:
    return {resource: build(resource) for resource in RESOURCES}


def _ratio(resource: Resource, of: Expr) -> Ratio:
    return Ratio(queues.USED[resource], of, together_along=ONE_ACTIVE)


def _dominant(scope: Scope) -> Expr:
    """The larger ratio. A resource that counts but is withheld stands in as infinite, and so withholds the result."""
    inner = replace(scope, by=scope.by - {"resource"})
    counted = {MEMORY: ALL_QUEUES, VCORES: ALL_QUEUES.unless(queues.MEMORY_ONLY)}

    def ratio(resource: Resource) -> Expr:
        unknown = inner.roll_up(counted[resource], "count") * math.inf
        return either(_ratio(resource, queues.GUARANTEE[resource]).build(inner), unknown)

    if "resource" not in scope.dims:
        return each_resource(ratio).reduce("max", scope.by) < math.inf
    # A tie goes to memory, so that the name does not flicker.
    larger = Top(1, each_resource(lambda one: ratio(one) - 1e-9 if one is VCORES else ratio(one)), per=inner.by)
    return larger.where(*(one for one in scope.where if one.dim == "resource")).reduce("max", scope.by) < math.inf


def _while_waiting(figure: Callable[[Scope], Expr], waiting: Expr) -> Computed:
    return Computed(_DIMS, lambda scope: figure(scope).only(scope.roll_up(waiting)))


def _nearest_limit(scope: Scope) -> Expr:
    def ratio(resource: Resource) -> Expr:
        return _ratio(resource, default_partition(queues.CEILING[resource].only(ACTIVE))).build(scope)

    return each_resource(ratio).reduce("max", scope.by)


USED_CAPACITY = _signal(
    "used_capacity",
    "YARN's used capacity",
    Total(default_partition(m.USED_CAPACITY.only(ACTIVE)).to(Unit.PERCENT), "max"),
    "the Capacity Scheduler's `UsedCapacity`",
    "The usual figure, for comparison only. It can divide a share of one resource by a share of the other.",
)

OF_GUARANTEE = _for_each(
    lambda resource: _signal(
        f"{resource.name}.of_guarantee",
        f"{resource.name.capitalize()}, of guarantee",
        _ratio(resource, queues.GUARANTEE[resource]),
        f"{resource.name} that the queue uses / {resource.name} that it is guaranteed",
        "Above 100%, the queue borrows from others. That is normal, but the excess can be preempted.",
        USED_CAPACITY,
    )
)

DOMINANT = _signal(
    "dominant.of_guarantee",
    "Dominant resource, of guarantee",
    Computed(_DIMS | {"resource"}, _dominant),
    "the larger of vcores and memory, each of its guarantee",
    "The resource that the queue runs out of first; group by `resource` to name it. Memory, where vcores do not count.",
    USED_CAPACITY,
)

OF_MAXIMUM = _for_each(
    lambda resource: _signal(
        f"{resource.name}.of_maximum",
        f"{resource.name.capitalize()}, of maximum",
        _ratio(resource, queues.MAXIMUM[resource]),
        f"{resource.name} that the queue uses / {resource.name} that it may use at most",
        "At 100%, the queue gets no more, however idle the cluster is.",
    )
)

USED = _for_each(
    lambda resource: _signal(
        f"{resource.name}.used",
        f"{resource.name.capitalize()} used",
        Total(queues.USED[resource]),
        f"{resource.name} allocated to the queue, and under the Capacity Scheduler those reserved for it",
        "What the scheduler holds against the queue, whether or not its containers are busy.",
    )
)

GUARANTEE = _for_each(
    lambda resource: _signal(
        f"{resource.name}.guarantee",
        f"{resource.name.capitalize()} guaranteed",
        Total(queues.GUARANTEE[resource].unless(books.UNPROVEN)),
        f"the queue's effective capacity in {resource.name}, or its steady fair share",
        "It moves with the size of the partition, unless capacities are absolute.",
    )
)

PENDING = _for_each(
    lambda resource: _signal(
        f"{resource.name}.pending",
        f"{resource.name.capitalize()} pending",
        Total(demand.PENDING[resource]),
        f"{resource.name} that the queue's applications have asked for and not been given",
        "Reservations are included. A queue with no application reads 0, whatever YARN has on its books.",
    )
)

PENDING_CONTAINERS = _signal(
    "containers.pending",
    "Containers pending",
    Total(demand.PENDING_CONTAINERS),
    "containers that the queue's applications have asked for and not been given",
    "A queue with no application reads 0, whatever YARN has on its books.",
)

USED_UP = _signal(
    "guarantee_used_up",
    "Guarantee used up",
    Total(queues.USED_UP | ALL_QUEUES.reduce("count", m.PARTITION_QUEUE) * 0, "max"),
    "1 if the queue has nothing left of its guarantee in some resource, or else 0",
    "It is known even where the percentage is withheld.",
)

AM_OF_LIMIT = _signal(
    "am.of_limit",
    "ApplicationMasters, of limit",
    Ratio(
        used=default_partition((m.AM_USED | m.FAIR_AM_USED).only((m.AM_LIMIT | m.FAIR_AM_LIMIT) > 0).only(ACTIVE) >= 0),
        of=default_partition((m.AM_LIMIT | m.FAIR_AM_LIMIT).only(ACTIVE)),
        together_along=ONE_ACTIVE,
    ),
    "memory of a leaf queue's ApplicationMasters / the limit on it",
    "Near 100%, new applications stay ACCEPTED although the queue has room. The first one may exceed the limit.",
)

WAITING_OF_GUARANTEE = _signal(
    "waiting.of_guarantee",
    "Of guarantee, while work waits",
    _while_waiting(_dominant, demand.WAITING_LEAVES),
    "the dominant resource of its guarantee, for leaf queues with containers pending",
    "Well below 100%, the queue is not getting what it was promised.",
)

WAITING_OF_MAXIMUM = _signal(
    "waiting.of_maximum",
    "Of maximum, while work waits",
    _while_waiting(_nearest_limit, demand.WAITING.unless(MEMORY.default.available.where(queue="root"))),
    "the larger of vcores and memory, each of its maximum, for queues below root with containers pending",
    "Near 100%, the queue's own limit holds the work back. With absolute capacities this can read too low.",
)

WAITING_USED_UP = _signal(
    "waiting.guarantee_used_up",
    "Guarantee used up, while work waits",
    Total(queues.USED_UP.only(demand.WAITING_LEAVES), "max"),
    "1 for leaf queues that have used up their guarantee and have containers pending",
    "The work runs only when others leave room to borrow.",
)

SIGNALS = (
    *OF_GUARANTEE.values(),
    DOMINANT,
    *OF_MAXIMUM.values(),
    *USED.values(),
    *GUARANTEE.values(),
    USED_UP,
    *PENDING.values(),
    PENDING_CONTAINERS,
    AM_OF_LIMIT,
    WAITING_OF_GUARANTEE,
    WAITING_OF_MAXIMUM,
    WAITING_USED_UP,
    USED_CAPACITY,
)
