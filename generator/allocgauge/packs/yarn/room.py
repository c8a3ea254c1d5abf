"""A guarantee as Available shows it: exactly, but only while the queue has room. Recording rules remember it."""

from allocgauge.expr import Expr, Named, OverTime, Remembered
from allocgauge.packs.yarn import books
from allocgauge.packs.yarn import metrics as m
from allocgauge.packs.yarn.books import default_partition, every_partition
from allocgauge.packs.yarn.capacity import PARTITION_SIZE, whole
from allocgauge.packs.yarn.metrics import MEMORY, RESOURCES, VCORES, Resource

# What is remembered outlives a gap in the scrapes of this length.
_RECENTLY_ACTIVE = OverTime("max", m.ACTIVE_NODES, 10) > 0
_REFRESHES = m.REFRESHES.reduce("max", m.RM) | m.ACTIVE_NODES * 0


def room(resource: Resource) -> Expr:
    """Available is the guarantee less the use, but stops at 0, and is 0 for both resources once one is overdrawn."""
    return every_partition(resource.default.available > 0, resource.partitioned.available > 0)


def _seen(resource: Resource) -> Expr:
    default, partitioned = (one.booked + (one.available > 0) for one in (resource.default, resource.partitioned))
    # Root has the whole partition, so its books give the size even when it is full.
    root = whole(resource.partitioned).where(queue="root")
    guarantee = books.undrifted(default.only(books.AVAILABLE_IS_SOUND), partitioned | root)
    return Named(f"queue:yarn_{resource.name}:guarantee_seen", guarantee)


SEEN = {resource: _seen(resource) for resource in RESOURCES}


def _last_seen(resource: Resource) -> Expr:
    """For as long as the partition, and the way in which it is shared out, stay as they were then."""
    guarantee = SEEN[resource].only(books.HAS_PARTITIONS)

    def then(name: str, value: Expr) -> Expr:
        return Remembered(f"queue:yarn_{resource.name}:{name}_last_seen", value, while_=_RECENTLY_ACTIVE)

    def same(name: str, now: Expr) -> Expr:
        return then(name, now * guarantee.reduce("count", m.PARTITION_QUEUE)).equals(now)

    last, fraction = then("guarantee", guarantee), default_partition(m.GUARANTEED_FRACTION)
    unchanged = (
        last.only(same("size", PARTITION_SIZE[resource]))
        .only(same("refreshes", _REFRESHES))
        # The configuration API changes queues without a refresh.
        .only(same("all_guarantees", last.reduce("sum", m.PARTITION)))
        .unless(fraction.unless(same("fraction", fraction)))
    )
    return Named(f"queue:yarn_{resource.name}:guarantee_unchanged", unchanged)


_LAST_SEEN = {resource: _last_seen(resource) for resource in RESOURCES}


def _shrunk() -> Expr:
    """A refresh can shrink a guarantee unseen. It shows if the queue is out of room although it should have some."""

    def should_have_room(one: Resource) -> Expr:
        return room(one) | (every_partition(one.default.booked, one.partitioned.booked) < _LAST_SEEN[one])

    shrunk = should_have_room(VCORES).only(should_have_room(MEMORY)).unless(room(VCORES).only(room(MEMORY)))
    return Named("queue:yarn_guarantee:shrunk", shrunk)


_SHRUNK = _shrunk()
REMEMBERED = {resource: _LAST_SEEN[resource].unless(_SHRUNK) for resource in RESOURCES}
