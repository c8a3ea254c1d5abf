"""Whether Allocated and Reserved are still right. They are running totals, and one missed update stays until a restart.

AbsoluteUsedCapacity is computed afresh at every change. It is a queue's largest share of the default partition, in any
resource. So where it is above the shares of vcores and memory, either the totals are too low, or another resource,
such as GPUs, has the largest share ("leads").
"""

from allocgauge.expr import RECORDED, Call, Expr, Extreme, Named, Switch, either, if_possible, ruled_out_by
from allocgauge.packs.yarn.facts import QUEUE
from allocgauge.packs.yarn.sources.gauges import absolute_capacities
from allocgauge.packs.yarn.sources.gauges import metrics as m
from allocgauge.packs.yarn.sources.gauges.absolute_capacities import ABSOLUTE
from allocgauge.packs.yarn.sources.gauges.default_calculator import DEFAULT_CALCULATOR
from allocgauge.packs.yarn.sources.gauges.metrics import MEMORY, VCORES, ResourceGauges
from allocgauge.packs.yarn.sources.gauges.node_labels import DEFAULT_SIZE, GUARANTEED_GAUGES
from allocgauge.packs.yarn.sources.gauges.shapes import at_root, each_other_resource, labelled

# On a busy cluster the gauges are caught a container apart. This much moves a figure of 1000% by 0.1 point.
DRIFT_TOLERANCE = 1e-4


def _off_by(share: Expr) -> Expr:
    """The share's relative distance from AbsoluteUsedCapacity. It is infinite if only that gauge is 0."""
    return Call("abs", share / m.USED_FRACTION - 1)


def _adds_up(vcores_left: Expr) -> Expr:
    """The queues whose Allocated + Reserved + Available is their guarantee.

    Every container has a vcore, so vcores show nearly all drift. Only the recording rules check memory too.
    """
    in_vcores = (VCORES.default.held + vcores_left).equals(VCORES.guaranteed)
    in_memory = MEMORY.default.held + MEMORY.default.available >= MEMORY.guaranteed
    return Switch(RECORDED, yes=in_vcores.only(in_memory), no=in_vcores)


def _explained_by_available(resource: ResourceGauges) -> Expr:
    """The queues whose guarantee less Available, in this resource, accounts for their AbsoluteUsedCapacity.

    No other resource is then needed to explain that gauge.
    """
    use = resource.guaranteed - (resource.default.available > 0)
    return _off_by(use / at_root(resource.guaranteed)) < DRIFT_TOLERANCE


QUEUE_ADDS_UP = _adds_up(VCORES.default.available > 0)
# An update that a queue misses is missed in root too, whose guarantee is right however capacities are set. If
# reservations overbook the cluster, nothing adds up, so root then counts as sound.
ROOT_IS_SOUND = at_root(either(_adds_up(VCORES.default.available), m.USED_FRACTION > 1))


def _used_fraction_if_sound() -> Expr:
    """AbsoluteUsedCapacity, for the queues whose totals Available confirms.

    If the gauge is above such a queue's shares, another resource leads. Finding that needs no gauge of the resource.
    """
    by_root = m.USED_FRACTION.only(ROOT_IS_SOUND)
    relative = m.USED_FRACTION.only(either(QUEUE_ADDS_UP, VCORES.default.available.equals(0).only(ROOT_IS_SOUND)))
    absolute = Switch(RECORDED, yes=absolute_capacities.SEEN, no=absolute_capacities.ODD_FRACTIONS)
    refuted = either(*map(_explained_by_available, m.RESOURCES)).unless(absolute)
    unknown = m.USED_FRACTION.only(QUEUE_ADDS_UP) | by_root.unless(refuted)
    sound = Switch(ABSOLUTE, yes=by_root, no=relative, unknown=unknown)
    return if_possible(GUARANTEED_GAUGES, ruled_out_by(DEFAULT_CALCULATOR, sound))


_LARGER_SHARE = Extreme("max", *(resource.default.held / DEFAULT_SIZE[resource] for resource in m.RESOURCES))
# The queues in which one of the config's `resources` has the largest share.
_LED_BY_ONE_READ = each_other_resource(
    lambda other: _off_by(other.default.held / at_root(other.guaranteed)) < DRIFT_TOLERANCE
).only(ROOT_IS_SOUND)
# The queues whose totals do not account for AbsoluteUsedCapacity: they have drifted, or an unread resource leads.
UNEXPLAINED = (_off_by(_LARGER_SHARE) > DRIFT_TOLERANCE).unless(_LED_BY_ONE_READ)
DRIFTED = Named(
    "queue:yarn_totals:drifted",
    (_off_by(Extreme("max", _LARGER_SHARE, _used_fraction_if_sound())) > DRIFT_TOLERANCE).reduce("count", QUEUE),
    "1 for each queue whose Allocated + Reserved disagrees with its AbsoluteUsedCapacity, other resources aside",
)

# Labelled partitions have no AbsoluteUsedCapacity to check against. But a moved label leaves equal and opposite errors
# in two partitions, so a negative count under one label marks the queue under every label.
_CONTAINERS = labelled(m.PARTITION_CONTAINERS)
DRIFTED_UNDER_A_LABEL = _CONTAINERS.only(_CONTAINERS < 0, on=QUEUE)


def undrifted(figure: Expr) -> Expr:
    """Keeps a figure that is made from running totals only in the queues and partitions that have not drifted."""
    return figure.unless(DRIFTED).unless(DRIFTED_UNDER_A_LABEL)
