"""A queue's use, guarantee and maximum.

A fact lists the formulas of the kinds of cluster, joined by `|`. For each queue, the first that has a series wins.
"""

import math

from allocgauge.expr import (
    RECORDED,
    Call,
    Expr,
    Extreme,
    Fact,
    Keep,
    Named,
    Switch,
    Tagged,
    Union,
    either,
    except_under,
    ruled_out_by,
    under,
)
from allocgauge.packs.yarn import facts
from allocgauge.packs.yarn.facts import CapacityMode
from allocgauge.packs.yarn.resources import others
from allocgauge.packs.yarn.sources.gauges import capacity_scheduler as capacity
from allocgauge.packs.yarn.sources.gauges import fair_scheduler as fair
from allocgauge.packs.yarn.sources.gauges import metrics as m
from allocgauge.packs.yarn.sources.gauges import old_releases, other_resources, relative_capacities, remembered
from allocgauge.packs.yarn.sources.gauges.absolute_capacities import ABSOLUTE, unless_absolute
from allocgauge.packs.yarn.sources.gauges.default_calculator import DEFAULT_CALCULATOR, where_scheduled
from allocgauge.packs.yarn.sources.gauges.drift import DRIFTED_UNDER_A_LABEL, QUEUE_ADDS_UP, UNEXPLAINED, undrifted
from allocgauge.packs.yarn.sources.gauges.fair_scheduler import FAIR
from allocgauge.packs.yarn.sources.gauges.metrics import MEMORY, VCORES, ResourceGauges
from allocgauge.packs.yarn.sources.gauges.node_labels import DEFAULT_SIZE
from allocgauge.packs.yarn.sources.gauges.resourcemanagers import ACTIVE, UNFROZEN, WITH_NODES
from allocgauge.packs.yarn.sources.gauges.shapes import (
    ALLOCATED,
    EVERY_QUEUE,
    as_resource,
    at_root,
    both,
    default_partition,
    each_resource,
    every_partition,
    labelled,
    of_totals,
    recorded,
    spread,
)


def _given(resource: ResourceGauges) -> Expr:
    """The guarantees in `yarn.guarantees`, repeated for each ResourceManager that has the queue."""
    queues = every_partition(resource.default.available, resource.partitioned.available)
    return spread(resource.given_in_cluster, over=queues) | spread(resource.given, over=queues)


_GIVEN = each_resource(_given)
_FROM_GAUGES = unless_absolute(relative_capacities.GUARANTEED)


def _guarantee_less_available(published: Expr) -> Expr:
    """The use of a queue with room, as its guarantee less Available. A given or remembered guarantee comes first."""
    known = (_GIVEN | remembered.GUARANTEED) - capacity.AVAILABLE
    available = default_partition(each_resource(lambda resource: resource.default.available > 0))
    return old_releases.with_partition_metrics(known | published - available)


def _repaired_use() -> Expr:
    """The use of a queue whose totals have drifted, from gauges that cannot drift.

    Under the default calculator, AbsoluteUsedCapacity gives the memory. Otherwise it is the guarantee less Available.
    """
    memory = under(DEFAULT_CALCULATOR, Call("round", m.USED_FRACTION * DEFAULT_SIZE[MEMORY]))
    from_available = _guarantee_less_available(except_under(DEFAULT_CALCULATOR, _FROM_GAUGES))
    return capacity.if_repaired(as_resource(MEMORY, default_partition(memory)) | from_available, otherwise=None)


def _used(by_capacity_scheduler: Expr) -> Expr:
    return (fair.USED | by_capacity_scheduler) >= 0


def _allocated() -> Expr:
    """The use less the reservations in it. A recorded or repaired use can be less than Reserved, which leaves 0.

    An inline query has room for the use only once. So a withheld use counts as infinite, and is dropped at the end.
    """
    reserved = except_under(FAIR, of_totals(lambda totals: totals.reserved > 0))
    zero = Switch(RECORDED, yes=facts.USED, no=ALLOCATED) * 0
    granted = Extreme("max", (facts.USED - (reserved | zero)) | zero + math.inf, zero) < math.inf
    return Switch(FAIR, yes=facts.USED, no=granted, unknown=granted)


def _guaranteed(seen: Expr) -> Expr:
    """The first guarantee found: the config's, the fair share, `seen` in the totals, remembered, or a gauge's."""
    published = Union(_FROM_GAUGES, ruled_out_by(FAIR, old_releases.GUARANTEED))
    from_telemetry = seen | remembered.GUARANTEED | published
    guaranteed = (_GIVEN | fair.GUARANTEED | where_scheduled(from_telemetry)) > 0
    return guaranteed.only(Switch(RECORDED, yes=ACTIVE, no=UNFROZEN))


def _for_dominant_share() -> dict[Fact, Expr]:
    """The use and the guarantee for the dominant share. The use is left out where another resource may lead.

    Both drift and a leading resource such as GPUs make the totals disagree with AbsoluteUsedCapacity. An inline query
    is shorter if it drops the totals in both cases, and repairs the use only where root's totals show drift.
    """
    root_is_off = at_root(Keep("!=", VCORES.default.held + VCORES.default.available, VCORES.guaranteed))
    explained = capacity.HELD.unless(UNEXPLAINED).unless(DRIFTED_UNDER_A_LABEL)
    repaired = _guarantee_less_available(_FROM_GAUGES).only(root_is_off).unless(QUEUE_ADDS_UP)
    used = _used(explained | capacity.if_repaired(repaired, otherwise=None))
    guaranteed = _guaranteed(capacity.guarantee_unless_repaired(default_partition(root_is_off)))
    return {
        facts.USED_IF_DOMINANT: Switch(
            RECORDED,
            yes=facts.USED.unless(other_resources.MAY_LEAD),
            no=used.unless(other_resources.OTHERWISE_SEEN).only(ACTIVE),
        ),
        facts.GUARANTEED_IF_DOMINANT: Switch(RECORDED, yes=facts.GUARANTEED, no=guaranteed),
    }


def _maximum() -> Expr:
    labelled_root = where_scheduled(labelled(capacity.GUARANTEE_SEEN).where(queue="root"))
    return (fair.MAXIMUM | unless_absolute(relative_capacities.MAXIMUM) | labelled_root) > 0


def _scheduled() -> Expr:
    vcores = except_under(DEFAULT_CALCULATOR, EVERY_QUEUE).unless(fair.MEMORY_ONLY).unless(old_releases.MEMORY_ONLY)
    # Another resource cannot be dominant in a queue that holds none of it, so its guarantee is not needed there.
    return Union(both(vcores, EVERY_QUEUE), others(ALLOCATED) > 0)


def _am_limit() -> Expr:
    """The limit for ApplicationMasters. The default calculator sets it to one vcore, which it does not apply."""
    limit = (capacity.AM_LIMIT | fair.AM_LIMIT) > 0
    return Switch(
        DEFAULT_CALCULATOR, yes=where_scheduled(limit), no=limit, unknown=(limit > 1) | where_scheduled(limit)
    )


def _capacity_mode() -> Expr:
    """The gauges show weights and the Fair Scheduler. Percentages can look just like absolute capacities."""
    signs = {
        CapacityMode.WEIGHT: (m.FRACTION_BELOW_ROOT > 0).only(m.FRACTION_OF_PARENT.equals(0)),
        CapacityMode.FAIR: MEMORY.steady_share,
    }
    return Union(*(Tagged(sign.reduce("count", facts.QUEUE), "capacity_mode", mode) for mode, sign in signs.items()))


_USED_UP = (
    either(capacity.GUARANTEE_USED_UP, fair.GUARANTEE_USED_UP).only(ACTIVE).reduce("count", facts.PARTITION_QUEUE)
)
_MAXIMUM = recorded("queue:yarn_{}:maximum", "The {} that each queue may use at most", _maximum().only(ACTIVE))
_CEILING = recorded(
    "queue:yarn_{}:ceiling",
    "Each queue's maximum of {} in the default partition, or more than that if capacities are absolute",
    (fair.CEILING | relative_capacities.MAXIMUM).only(ACTIVE),
)
_AM_LIMIT = _am_limit()
_AM_USED = capacity.AM_USED | fair.AM_USED
_USED_CAPACITY = ruled_out_by(FAIR, default_partition(m.USED_CAPACITY))

FACTS = {
    facts.QUEUES: EVERY_QUEUE.only(ACTIVE),
    facts.LEAVES: either(capacity.LEAVES, except_under(FAIR, m.ACTIVE_USERS > 0), fair.LEAVES),
    facts.SCHEDULED: _scheduled().only(WITH_NODES),
    facts.USED: recorded(
        "queue:yarn_{}:used",
        "The {} that each queue uses",
        _used(undrifted(capacity.HELD) | _repaired_use()).only(ACTIVE),
    ),
    facts.ALLOCATED: _allocated(),
    facts.GUARANTEED: recorded(
        "queue:yarn_{}:guarantee", "The {} that each queue is guaranteed", _guaranteed(capacity.GUARANTEE_SEEN)
    ),
    **_for_dominant_share(),
    facts.UNVERIFIED_GUARANTEES: either(
        EVERY_QUEUE.only(old_releases.UNVERIFIED_GUARANTEES),
        capacity.UNVERIFIED_GUARANTEES,
        ruled_out_by(RECORDED, EVERY_QUEUE.unless(ACTIVE)),
    ),
    facts.GUARANTEE_USED_UP: Named(
        "queue:yarn_guarantee:used_up", _USED_UP, "1 for each queue that has nothing left of its guarantee"
    ),
    facts.MAXIMUM: _MAXIMUM,
    facts.CEILING: Switch(ABSOLUTE, yes=_CEILING, no=_MAXIMUM.where(partition=""), unknown=_CEILING),
    facts.CAPACITY_MODE: _capacity_mode(),
    facts.AM_USED: (_AM_USED.only(_AM_LIMIT) >= 0).only(ACTIVE),
    facts.AM_LIMIT: _AM_LIMIT.only(ACTIVE),
    facts.USED_CAPACITY: _USED_CAPACITY.only(ACTIVE),
}
