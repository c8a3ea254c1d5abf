"""What queues use and ask for, against their guarantees and their maximums."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from allocgauge.expr import (
    Computed,
    Expr,
    Formula,
    Match,
    Number,
    Ratio,
    Scope,
    Tagged,
    Top,
    Total,
    Union,
    Unit,
    either,
)
from allocgauge.model.signals import Signal
from allocgauge.packs.yarn import facts
from allocgauge.packs.yarn.facts import MEMORY, PARTITION_QUEUE, RESOURCES, VCORES, Resource
from allocgauge.packs.yarn.resources import others

QUEUE = ("queue", "partition")
WAITING = facts.PENDING_CONTAINERS > 0
# A parent's work waits for reasons that lie in its leaves.
WAITING_LEAVES = WAITING.where_not(queue="root").only(facts.LEAVES)
_DIMS = PARTITION_QUEUE - {"rm"}
# Subtracted from each resource's ratio. A tie then goes to memory, and the dominant resource's name does not flicker.
_TIE_BREAK = (
    Union(Tagged(Number(1e-9), "resource", VCORES.name), Tagged(Number(0), "resource", MEMORY.name))
    | facts.RESOURCE_TYPES * 2e-9
)


def ratio(used: Expr, of: Expr) -> Ratio:
    """`used` over `of`. A cluster has one active ResourceManager, so the two sides need not be paired by `rm`."""
    return Ratio(used, of, together_along=frozenset({"rm"}))


def largest_ratio(used: Expr, of: Expr, scope: Scope) -> Expr:
    """The largest of the resources' ratios, or each of them if the scope groups by resource."""
    ratios = ratio(used, of).build(replace(scope, by=scope.by | {"resource"}))
    largest = ratios.reduce("max", ratios.dims - {"resource"})
    if "resource" not in scope.by:
        return largest
    # A query of the gauges for vcores alone, or memory alone, would have no label for it.
    alone = (resource.name for resource in RESOURCES if Match("resource", (resource.name,)) in scope.where)
    return next((Tagged(largest, "resource", name) for name in alone), ratios)


def in_fullest_resource(signal: Signal) -> Computed:
    """Grouped by resource, the signal for only the resource in which it is the largest."""
    formula = signal.formula
    return Computed(formula.dims, lambda scope: Top(1, formula.build(scope), per=scope.by - {"resource"}))


def in_pending_resources(size: Expr, pending: Expr) -> Expr:
    """The size, without the resources that no work waits for. Every container asks for vcores and memory."""
    return size.unless(others(pending).equals(0))


def _dominant(scope: Scope) -> Expr:
    """The largest share of its guarantee that a queue uses, in any resource.

    A resource that is scheduled and has no ratio counts as infinite, which withholds the result.
    """
    resource_filters = tuple(match for match in scope.where if match.dim == "resource")
    other_filters = tuple(match for match in scope.where if match not in resource_filters)
    by_resource = replace(scope, by=scope.by | {"resource"}, where=other_filters)
    known = ratio(facts.USED_IF_DOMINANT, facts.GUARANTEED_IF_DOMINANT).build(by_resource)
    ratios = either(known, by_resource.roll_up(facts.SCHEDULED, "count") * math.inf)
    if "resource" not in scope.dims:
        return ratios.reduce("max", scope.by) < math.inf
    largest = Top(1, ratios - _TIE_BREAK, per=scope.by - {"resource"}).where(*resource_filters)
    return (largest if "resource" in scope.by else largest.reduce("max", scope.by)) < math.inf


def _each_of_guarantee(scope: Scope) -> Expr:
    return largest_ratio(facts.USED, facts.GUARANTEED, scope) if "resource" in scope.dims else _dominant(scope)


def _while_waiting(waiting: Expr, figure: Callable[[Scope], Expr], *more_dims: str) -> Computed:
    return Computed(_DIMS.union(more_dims), lambda scope: figure(scope).only(scope.roll_up(waiting)))


def _signal(
    name: str, title: str, formula: Formula, definition: str, reading: str, usual: Signal | None = None
) -> Signal:
    # Parents repeat their children's figures, so a query never sums over queues unasked.
    defaults = {"queue": "root", "partition": ""}
    return Signal(f"yarn.queue.{name}", title, formula, definition, reading, QUEUE, defaults, usual)


def _below_root(name: str, title: str, formula: Formula, definition: str, reading: str) -> Signal:
    """A signal that root never has."""
    return replace(_signal(name, title, formula, definition, reading), needs=("queue",))


def _for_each_resource(
    name: str,
    title: str,
    formula: Callable[[Resource], Formula],
    definition: str,
    reading: str,
    usual: Signal | None = None,
) -> dict[Resource, Signal]:
    """A signal for each resource. The resource's name replaces {} in the title and the definition."""
    return {
        resource: _signal(
            f"{resource.name}.{name}",
            title.format(resource.title),
            formula(resource),
            definition.replace("{}", resource.name),
            reading,
            usual,
        )
        for resource in RESOURCES
    }


USED_CAPACITY = _signal(
    "used_capacity",
    "YARN's used capacity",
    Total(facts.USED_CAPACITY.to(Unit.PERCENT), "max"),
    "the Capacity Scheduler's `UsedCapacity`",
    "The usual figure, for comparison only. YARN may divide the use of vcores by the guarantee of memory.",
)
OF_GUARANTEE = _for_each_resource(
    "of_guarantee",
    "{}, of guarantee",
    lambda resource: ratio(resource.of(facts.USED), resource.of(facts.GUARANTEED)),
    "{} that the queue uses / {} that it is guaranteed",
    "Above 100%, the queue borrows from others. That is normal, but the excess can be preempted.",
    USED_CAPACITY,
)
DOMINANT = _signal(
    "dominant.of_guarantee",
    "Dominant resource, of guarantee",
    Computed(_DIMS | {"resource"}, _dominant),
    "the largest of the scheduled resources, each of its guarantee",
    "The resource that the queue runs out of first; group by `resource` to name it. Memory, where vcores do not count. "
    "YARN's gauges give none where GPUs or another resource may lead, unless `yarn.prometheus.resources` lists it.",
    USED_CAPACITY,
)
RESOURCES_OF_GUARANTEE = replace(
    _signal(
        "resources.of_guarantee",
        "Each resource, of guarantee",
        Computed(_DIMS | {"resource"}, _each_of_guarantee),
        "what the queue uses / what it is guaranteed, in each resource, GPUs and the like included",
        "Resources are never added up: without `resource`, it is the largest. A guarantee of 0 has no percentage.",
    ),
    per=(*QUEUE, "resource"),
)
# Only the boards show it, and leave it out for a source that has nothing besides vcores and memory.
OTHERS_OF_GUARANTEE = _signal(
    "other_resources.of_guarantee",
    "Other resources, of guarantee",
    Computed(_DIMS | {"resource"}, partial(largest_ratio, others(facts.USED), others(facts.GUARANTEED))),
    "the largest share of its guarantee that the queue uses, in any resource besides vcores and memory",
    "A guarantee of 0 has no percentage.",
)
OF_MAXIMUM = _for_each_resource(
    "of_maximum",
    "{}, of maximum",
    lambda resource: ratio(resource.of(facts.USED), resource.of(facts.MAXIMUM)),
    "{} that the queue uses / {} that it may use at most",
    "At 100%, the queue gets no more, however idle the cluster is.",
)
USED = _for_each_resource(
    "used",
    "{} used",
    lambda resource: Total(resource.of(facts.USED)),
    "{} allocated to the queue, and under the Capacity Scheduler those reserved for it",
    "What the scheduler holds against the queue, whether or not its containers are busy.",
)
ALLOCATED = _for_each_resource(
    "allocated",
    "{} allocated",
    lambda resource: Total(resource.of(facts.ALLOCATED)),
    "{} granted to the queue's containers, without reservations",
    "The amount to bill. A container that is reserved on a node has not started, and may never be granted.",
)
GUARANTEE = _for_each_resource(
    "guarantee",
    "{} guaranteed",
    lambda resource: Total(resource.of(facts.GUARANTEED).unless(facts.UNVERIFIED_GUARANTEES)),
    "the queue's effective capacity in {}, or its steady fair share",
    "It moves with the size of the partition, unless capacities are absolute.",
)
PENDING = _for_each_resource(
    "pending",
    "{} pending",
    lambda resource: Total(resource.of(facts.PENDING)),
    "{} that the queue's applications have asked for and not been given",
    "Reservations are included. A queue with no application reads 0, whatever YARN's total says.",
)
PENDING_CONTAINERS = _signal(
    "containers.pending",
    "Containers pending",
    Total(facts.PENDING_CONTAINERS),
    "containers that the queue's applications have asked for and not been given",
    "A queue with no application reads 0, whatever YARN's total says.",
)
_OTHER_WITHOUT_GUARANTEE = others(facts.SCHEDULED).unless(others(facts.GUARANTEED))
USED_UP = _signal(
    "guarantee_used_up",
    "Guarantee used up",
    Total(either(facts.GUARANTEE_USED_UP, facts.QUEUES.unless(_OTHER_WITHOUT_GUARANTEE) * 0), "max"),
    "1 if the queue has nothing left of its guarantee in some resource, or else 0",
    "It is known even where the percentage is withheld.",
)
AM_OF_LIMIT = _below_root(
    "am.of_limit",
    "ApplicationMasters, of limit",
    Computed(PARTITION_QUEUE | {"resource"}, partial(largest_ratio, facts.AM_USED, facts.AM_LIMIT)),
    "what a leaf queue's ApplicationMasters use / the limit on it, in memory or vcores, whichever is the larger",
    "Near 100%, new applications stay ACCEPTED although the queue has room. The first one may exceed the limit.",
)
WAITING_OF_GUARANTEE = _below_root(
    "waiting.of_guarantee",
    "Of guarantee, while work waits",
    _while_waiting(facts.WAITING_LEAVES, _dominant),
    "the dominant resource of its guarantee, for leaf queues with containers pending",
    "Well below 100%, the queue is not getting what it was promised.",
)
WAITING_OF_MAXIMUM = _below_root(
    "waiting.of_maximum",
    "Of maximum, while work waits",
    _while_waiting(
        WAITING.unless(WAITING.where(queue="root")),
        partial(largest_ratio, facts.USED, in_pending_resources(facts.CEILING, facts.PENDING)),
        "resource",
    ),
    "the largest of the pending resources, each of its maximum, for queues below root with containers pending",
    "Near 100%, the queue's own limit holds the work back. With absolute capacities this can read too low.",
)
WAITING_USED_UP = _below_root(
    "waiting.guarantee_used_up",
    "Guarantee used up, while work waits",
    Total(facts.GUARANTEE_USED_UP.only(WAITING_LEAVES), "max"),
    "1 for leaf queues that have used up their guarantee and have containers pending",
    "The work runs only when others leave room to borrow.",
)

SIGNALS = (
    *OF_GUARANTEE.values(),
    DOMINANT,
    RESOURCES_OF_GUARANTEE,
    *OF_MAXIMUM.values(),
    *USED.values(),
    *ALLOCATED.values(),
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
