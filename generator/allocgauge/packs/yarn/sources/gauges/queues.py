"""A queue's use, guarantee and maximum. Each comes from the first kind of cluster whose formula has a figure."""

from allocgauge.expr import Call, Expr, Named, Switch, Union, either, except_under, ruled_out_by, under
from allocgauge.packs.yarn import facts
from allocgauge.packs.yarn.sources.gauges import capacity_scheduler as capacity
from allocgauge.packs.yarn.sources.gauges import fair_scheduler as fair
from allocgauge.packs.yarn.sources.gauges import given_guarantees, old_releases, relative_capacities, remembered
from allocgauge.packs.yarn.sources.gauges import metrics as m
from allocgauge.packs.yarn.sources.gauges.absolute_capacities import ABSOLUTE, unless_absolute
from allocgauge.packs.yarn.sources.gauges.default_calculator import DEFAULT_CALCULATOR, where_scheduled
from allocgauge.packs.yarn.sources.gauges.fair_scheduler import FAIR
from allocgauge.packs.yarn.sources.gauges.metrics import MEMORY
from allocgauge.packs.yarn.sources.gauges.node_labels import DEFAULT_SIZE
from allocgauge.packs.yarn.sources.gauges.resourcemanagers import ACTIVE, WITH_NODES
from allocgauge.packs.yarn.sources.gauges.shapes import (
    EVERY_QUEUE,
    as_resource,
    both,
    default_partition,
    labelled,
    recorded,
)

_FROM_GAUGES = unless_absolute(relative_capacities.GUARANTEED)


def _used() -> Expr:
    """Where the totals have drifted, two figures that cannot drift may still give the use."""
    memory = under(DEFAULT_CALCULATOR, Call("round", m.USED_FRACTION * DEFAULT_SIZE[MEMORY]))
    guarantee = given_guarantees.GUARANTEED | remembered.GUARANTEED | except_under(DEFAULT_CALCULATOR, _FROM_GAUGES)
    all_but_available = old_releases.with_partition_metrics(guarantee - capacity.AVAILABLE)
    repaired = as_resource(MEMORY, default_partition(memory)) | all_but_available
    return (fair.USED | capacity.USED | capacity.if_repaired(repaired, otherwise=None)) >= 0


def _guaranteed() -> Expr:
    published = Union(_FROM_GAUGES, ruled_out_by(FAIR, old_releases.GUARANTEED))
    found = capacity.GUARANTEE_SEEN | remembered.GUARANTEED | published
    return (given_guarantees.GUARANTEED | fair.GUARANTEED | where_scheduled(found)) > 0


def _maximum() -> Expr:
    labelled_root = where_scheduled(labelled(capacity.GUARANTEE_SEEN).where(queue="root"))
    return (fair.MAXIMUM | unless_absolute(relative_capacities.MAXIMUM) | labelled_root) > 0


def _scheduled() -> Expr:
    vcores = except_under(DEFAULT_CALCULATOR, EVERY_QUEUE).unless(fair.MEMORY_ONLY).unless(old_releases.MEMORY_ONLY)
    return both(vcores, EVERY_QUEUE)


def _am_limit() -> Expr:
    """The default calculator sets the limit to one vcore, and does not apply it."""
    limit = (capacity.AM_LIMIT | fair.AM_LIMIT) > 0
    return Switch(
        DEFAULT_CALCULATOR, yes=where_scheduled(limit), no=limit, unknown=(limit > 1) | where_scheduled(limit)
    )


_USED_UP = (
    either(capacity.GUARANTEE_USED_UP, fair.GUARANTEE_USED_UP).only(ACTIVE).reduce("count", facts.PARTITION_QUEUE)
)
_MAXIMUM = recorded("queue:yarn_{}:maximum", "The {} that each queue may use at most", _maximum().only(ACTIVE))
_CEILING = recorded(
    "queue:yarn_{}:ceiling",
    "Each queue's maximum of {} in the default partition, or more than that if capacities are absolute",
    (fair.MAXIMUM | relative_capacities.MAXIMUM).only(ACTIVE),
)
_AM_LIMIT = _am_limit()
_AM_USED = capacity.AM_USED | fair.AM_USED
_USED_CAPACITY = ruled_out_by(FAIR, default_partition(m.USED_CAPACITY))

FACTS = {
    facts.QUEUES: EVERY_QUEUE.only(ACTIVE),
    facts.LEAVES: either(capacity.LEAVES, except_under(FAIR, m.ACTIVE_USERS > 0), fair.LEAVES),
    facts.SCHEDULED: _scheduled().only(WITH_NODES),
    facts.USED: recorded("queue:yarn_{}:used", "The {} that each queue uses", _used().only(ACTIVE)),
    facts.GUARANTEED: recorded(
        "queue:yarn_{}:guarantee", "The {} that each queue is guaranteed", _guaranteed().only(ACTIVE)
    ),
    facts.GUARANTEES_IN_DOUBT: either(EVERY_QUEUE.only(old_releases.GUARANTEES_IN_DOUBT), capacity.GUARANTEES_IN_DOUBT),
    facts.GUARANTEE_USED_UP: Named(
        "queue:yarn_guarantee:used_up", _USED_UP, "1 for each queue that has nothing left of its guarantee"
    ),
    facts.MAXIMUM: _MAXIMUM,
    facts.CEILING: Switch(ABSOLUTE, yes=_CEILING, no=_MAXIMUM.where(partition=""), unknown=_CEILING),
    facts.AM_USED: (_AM_USED.only(_AM_LIMIT) >= 0).only(ACTIVE),
    facts.AM_LIMIT: _AM_LIMIT.only(ACTIVE),
    facts.USED_CAPACITY: _USED_CAPACITY.only(ACTIVE),
}
