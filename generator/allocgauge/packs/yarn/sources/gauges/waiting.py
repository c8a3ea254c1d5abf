"""Why a leaf queue's work waits, as far as the gauges show. They hold neither user limits nor application counts.

No gauge has the size of the next container or ApplicationMaster, so the mean size stands in for it.
"""

from collections.abc import Callable, Iterator
from functools import reduce

from allocgauge.expr import Expr, Named, Number, OverTime, Tagged, Top, Union, either, if_possible, ruled_out_by
from allocgauge.packs.yarn import facts
from allocgauge.packs.yarn.facts import QUEUE, Limit
from allocgauge.packs.yarn.sources.gauges import metrics as m
from allocgauge.packs.yarn.sources.gauges.default_calculator import SEVERAL_VCORES
from allocgauge.packs.yarn.sources.gauges.demand import CONTAINERS_TOTAL, IDLE
from allocgauge.packs.yarn.sources.gauges.drift import undrifted
from allocgauge.packs.yarn.sources.gauges.fair_scheduler import FAIR
from allocgauge.packs.yarn.sources.gauges.metrics import MEMORY, VCORES, Resource
from allocgauge.packs.yarn.sources.gauges.resourcemanagers import ACTIVE
from allocgauge.packs.yarn.sources.gauges.shapes import at_root, each_resource, every_partition


def _in_either_resource(too_little: Callable[[Resource], Expr]) -> Expr:
    """Vcores are no limit under the default calculator."""
    return either(too_little(MEMORY), too_little(VCORES).only(SEVERAL_VCORES))


def _partition_is_full(one: Resource) -> Expr:
    default, labelled = one.default, one.partitioned
    return every_partition(
        default.pending / m.PENDING_CONTAINERS > at_root(default.available),
        labelled.pending / m.PARTITION_PENDING_CONTAINERS > at_root(labelled.available),
    )


def _at_maximum(one: Resource) -> Expr:
    maximum = ruled_out_by(FAIR, one.max_capacity) | if_possible(FAIR, one.max_share > 0)
    return one.default.allocated + one.default.pending / m.PENDING_CONTAINERS > maximum


def _masters_at_limit(one: Resource) -> Expr:
    used = ruled_out_by(FAIR, one.am_used) | if_possible(FAIR, one.fair_am_used)
    limit = ruled_out_by(FAIR, one.am_limit) | if_possible(FAIR, one.fair_am_limit)
    return used * (Number(1) + Number(1) / (m.APPS_RUNNING > 0)) > (limit > 0)


_CONTAINERS = CONTAINERS_TOTAL.reduce("sum", QUEUE)
_WAITING = either(_CONTAINERS > 0, m.APPS_PENDING > 0).unless(IDLE).only(facts.LEAVES).only(ACTIVE)
# All work is pending for a moment. With no limit in sight, it counts as waiting once it has been so for this long.
_LASTING_SCRAPES = 10
_LASTS = (
    (OverTime("min", one, _LASTING_SCRAPES) > 0).reduce("count", QUEUE)
    for one in (m.APPS_PENDING, m.PENDING_CONTAINERS, m.PARTITION_PENDING_CONTAINERS)
)
# Of those that hold, the last is named.
_HOLDS = {
    Limit.OTHER: either(*_LASTS),
    Limit.AM_SHARE: _in_either_resource(_masters_at_limit).only(m.APPS_PENDING > 0),
    Limit.MAXIMUM_CAPACITY: _in_either_resource(_at_maximum),
    Limit.PARTITION_FULL: _in_either_resource(_partition_is_full),
}
_RANKED: Iterator[Expr] = (
    Tagged(holds.reduce("count", QUEUE) * 0 + rank, "limit", limit.value)
    for rank, (limit, holds) in enumerate(_HOLDS.items())
)
_LIMIT = Named(
    "queue:yarn_waiting:limit",
    Top(1, reduce(Union, _RANKED), per=QUEUE).only(_WAITING) * 0,
    "0 for each leaf queue in which work waits, with the limit that holds it as a label",
)
_USERS = each_resource(lambda one: every_partition(one.user_allocated, one.user_allocated_in_partition))

FACTS = {
    facts.PENDING_APPLICATIONS: m.APPS_PENDING.only(ACTIVE),
    facts.WAITING_APPLICATIONS: _LIMIT + m.APPS_PENDING,
    facts.WAITING_CONTAINERS: _LIMIT + _CONTAINERS,
    facts.USER_USED: undrifted(_USERS > 0).only(facts.LEAVES).only(ACTIVE),
}
