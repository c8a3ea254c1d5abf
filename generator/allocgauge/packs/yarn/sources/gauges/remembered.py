"""The guarantee that the recording rules keep for a full queue, whose Available is 0 and no longer shows it."""

from collections.abc import Callable

from allocgauge.expr import Expr, Named, OverTime, Remembered, Union
from allocgauge.packs.yarn.facts import RM
from allocgauge.packs.yarn.resources import others
from allocgauge.packs.yarn.sources.gauges import metrics as m
from allocgauge.packs.yarn.sources.gauges import other_resources
from allocgauge.packs.yarn.sources.gauges.capacity_scheduler import AVAILABLE, GUARANTEE_SEEN, HELD, where_gauges_fail
from allocgauge.packs.yarn.sources.gauges.clusters import PARTITION_SIZE
from allocgauge.packs.yarn.sources.gauges.metrics import MEMORY, VCORES
from allocgauge.packs.yarn.sources.gauges.old_releases import with_partition_metrics
from allocgauge.packs.yarn.sources.gauges.shapes import default_partition, each_resource, of_totals

# A remembered value outlives a gap of up to ten scrapes.
_RECENTLY_ACTIVE = OverTime("max", m.ACTIVE_NODES, 10) > 0
_REFRESHES = m.REFRESHES.reduce("max", RM) | m.ACTIVE_NODES * 0
_FRACTION = where_gauges_fail(default_partition(m.GUARANTEED_FRACTION))


def _unchanged(resource: str, pick: Callable[[Expr], Expr]) -> Expr:
    """The guarantee as last seen, for as long as the partition and the way in which it is shared out stay the same."""
    seen, words = with_partition_metrics(pick(GUARANTEE_SEEN)), resource.replace("_", " ")

    def when_last_seen(name: str, subject: str, value: Expr) -> Expr:
        about = f"{subject}, when each queue's guarantee of {words} was last seen"
        return Remembered(f"queue:yarn_{resource}:{name}_last_seen", value, about, while_=_RECENTLY_ACTIVE)

    def same_as_then(name: str, subject: str, now: Expr) -> Expr:
        return when_last_seen(name, subject, now * seen.reduce("count", seen.dims)).equals(now)

    last = when_last_seen("guarantee", "The guarantee", seen)
    in_all = last.reduce("sum", last.dims - {"queue"})
    unchanged = (
        last.only(same_as_then("size", "The partition's size", pick(PARTITION_SIZE)))
        .only(same_as_then("refreshes", "The count of `yarn rmadmin -refreshQueues`", _REFRESHES))
        # The configuration API changes queues without a refresh.
        .only(same_as_then("all_guarantees", "The sum of the partition's guarantees", in_all))
        .unless(_FRACTION.unless(same_as_then("fraction", "The queue's fraction of the partition", _FRACTION)))
    )
    about = f"Each queue's guarantee of {words} as last seen, unless it may have changed since"
    return Named(f"queue:yarn_{resource}:guarantee_unchanged", unchanged, about)


_UNCHANGED = Union(
    each_resource(lambda resource: _unchanged(resource.name, resource.of)),
    others(_unchanged("other_resources", others)),
)
_SHOULD_HAVE_ROOM = AVAILABLE | (of_totals(lambda totals: totals.held) < _UNCHANGED)
_HAS_ROOM = VCORES.of(AVAILABLE).only(MEMORY.of(AVAILABLE))
_OUT_OF_ROOM_EARLY = VCORES.of(_SHOULD_HAVE_ROOM).only(MEMORY.of(_SHOULD_HAVE_ROOM)).unless(_HAS_ROOM)
# A queue that is overdrawn in GPUs has no room either.
_OTHER_USED_UP = (others(HELD) > 0).unless(others(_SHOULD_HAVE_ROOM))
_SHRUNK = Named(
    "queue:yarn_guarantee:shrunk",
    where_gauges_fail(_OUT_OF_ROOM_EARLY.unless(other_resources.MAY_LEAD).unless(_OTHER_USED_UP)),
    "Each queue that is out of room below its remembered guarantee, which must therefore have shrunk",
)
GUARANTEED = _UNCHANGED.unless(_SHRUNK)
