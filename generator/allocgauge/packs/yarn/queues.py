"""A queue's use, guarantee and maximum in each partition. No gauge holds any of them in every case."""

from allocgauge.expr import Call, Expr, Named, either
from allocgauge.packs.yarn import books
from allocgauge.packs.yarn import metrics as m
from allocgauge.packs.yarn.books import (
    ACTIVE,
    at_root,
    default_partition,
    every_partition,
    if_counted,
    labelled,
    spread,
)
from allocgauge.packs.yarn.metrics import MEMORY, RESOURCES, VCORES, Resource, Totals
from allocgauge.packs.yarn.room import REMEMBERED, SEEN, room


def _share_of_partition(resource: Resource, fraction: Expr, vcores: Expr) -> Expr:
    """YARN rounds its memory gauges down to the minimum allocation. Its vcore gauges hold the scheduler's own floor."""
    if resource is MEMORY:
        return Call("floor", fraction * books.DEFAULT_SIZE[MEMORY])
    return vcores.unless(books.IGNORES_VCORES)


def _if_proportional(share: Expr) -> Expr:
    absolute = m.GUARANTEED_FRACTION.only(books.ABSOLUTE).unless(m.GUARANTEED_FRACTION.where(queue="root"))
    return share.unless(absolute)


def _published(resource: Resource) -> Expr:
    return _if_proportional(_share_of_partition(resource, m.GUARANTEED_FRACTION, resource.guaranteed))


def _given(resource: Resource) -> Expr:
    queues = every_partition(resource.default.available, resource.partitioned.available)
    return spread(resource.given_in_cluster, over=queues) | spread(resource.given, over=queues)


def _from_used_capacity() -> Expr:
    """On old releases. UsedCapacity is the memory ratio if memory is all that counts, or the larger share."""
    # A queue with no capacity is measured against the minimum allocation instead.
    guarantee = Call("round", MEMORY.default.booked / (m.USED_CAPACITY > 0)) > books.USUAL_MINIMUM_ALLOCATION
    return guarantee.only(either(books.leads(MEMORY), books.OLD_MEMORY_ONLY)).unless(m.GUARANTEED_FRACTION)


def _guarantee(resource: Resource) -> Expr:
    published = _published(resource)
    if resource is MEMORY:
        published |= _from_used_capacity()
    found = SEEN[resource] | REMEMBERED[resource] | default_partition(published)
    figure = _given(resource) | default_partition(resource.steady_share) | if_counted(resource, found)
    return Named(f"queue:yarn_{resource.name}:guarantee", (figure > 0).only(ACTIVE))


GUARANTEE = {resource: _guarantee(resource) for resource in RESOURCES}


def _used(resource: Resource) -> Expr:
    """The Capacity Scheduler counts reservations as use. The Fair Scheduler does not."""
    fair = default_partition(resource.default.allocated.only(resource.steady_share))
    booked = books.undrifted(resource.default.booked, resource.partitioned.booked)
    known = _given(resource) | REMEMBERED[resource] | default_partition(_published(resource))
    repaired = (known - room(resource)).only(books.HAS_PARTITIONS)
    if resource is MEMORY:
        all_memory = Call("round", m.USED_FRACTION * books.DEFAULT_SIZE[MEMORY]).only(books.IGNORES_VCORES)
        repaired = default_partition(all_memory) | repaired
    return Named(f"queue:yarn_{resource.name}:used", ((fair | booked | repaired) >= 0).only(ACTIVE))


USED = {resource: _used(resource) for resource in RESOURCES}


def _ceiling(resource: Resource) -> Expr:
    """The maximum, or more than that if capacities are absolute. An unlimited Fair queue has the cluster."""
    cluster = at_root(resource.steady_share)
    fair = (resource.max_share < cluster) | spread(cluster, over=resource.max_share)
    return fair | _share_of_partition(resource, m.MAX_FRACTION, resource.max_capacity)


CEILING = {resource: _ceiling(resource) for resource in RESOURCES}


def _maximum(resource: Resource) -> Expr:
    labelled_root = if_counted(resource, labelled(SEEN[resource]).where(queue="root"))
    figure = default_partition(_if_proportional(CEILING[resource])) | labelled_root
    return Named(f"queue:yarn_{resource.name}:maximum", (figure > 0).only(ACTIVE))


MAXIMUM = {resource: _maximum(resource) for resource in RESOURCES}


def _out_of_room(vcores: Totals, memory: Totals) -> Expr:
    none_left = either(memory.available.equals(0), vcores.available.equals(0).only(books.COUNTS_VCORES))
    return (memory.booked > 0).only(none_left)


_OVER_FAIR_SHARE = either(*(one.default.allocated >= (one.steady_share > 0) for one in RESOURCES))
_OUT_OF_ROOM = books.undrifted(
    _out_of_room(VCORES.default, MEMORY.default).unless(MEMORY.steady_share),
    _out_of_room(VCORES.partitioned, MEMORY.partitioned),
)
_EXHAUSTED = either(_OUT_OF_ROOM, default_partition(either(m.USED_CAPACITY >= 1, _OVER_FAIR_SHARE)))
# 1 for queues that have nothing left of their guarantee. This needs no figure for it.
USED_UP = Named("queue:yarn_guarantee:used_up", _EXHAUSTED.only(ACTIVE).reduce("count", m.PARTITION_QUEUE))

# Queues for which memory is the whole story: under the default calculator, or Fair's `fair` and `fifo` policies.
MEMORY_ONLY = either(
    m.USED_CAPACITY.only(books.IGNORES_VCORES),
    VCORES.steady_share.equals(0),
    books.OLD_MEMORY_ONLY.unless(VCORES.guaranteed),
)
