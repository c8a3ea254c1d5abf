"""Whether Allocated and Reserved still hold. They are running totals, and one missed update stays until a restart.

AbsoluteUsedCapacity is computed afresh at every change. It is a queue's largest share of the default partition, in any
resource. So where it is above the shares of vcores and memory, the totals are too low, or another, such as GPUs, leads.
"""

from allocgauge.expr import RECORDED, Call, Expr, Extreme, Named, Switch, either, if_possible, ruled_out_by
from allocgauge.packs.yarn.facts import QUEUE
from allocgauge.packs.yarn.sources.gauges import absolute_capacities
from allocgauge.packs.yarn.sources.gauges import metrics as m
from allocgauge.packs.yarn.sources.gauges.absolute_capacities import ABSOLUTE
from allocgauge.packs.yarn.sources.gauges.default_calculator import DEFAULT_CALCULATOR
from allocgauge.packs.yarn.sources.gauges.metrics import MEMORY, VCORES, Resource
from allocgauge.packs.yarn.sources.gauges.node_labels import DEFAULT_SIZE, GUARANTEED_GAUGES
from allocgauge.packs.yarn.sources.gauges.shapes import at_root, labelled

# On a busy cluster the gauges are caught a container apart. This much moves a figure of 1000% by 0.1 point.
DRIFT_TOLERANCE = 1e-4


def _off_by(share: Expr) -> Expr:
    """From AbsoluteUsedCapacity. It is infinite for an empty queue whose share is not 0."""
    return Call("abs", share / m.USED_FRACTION - 1)


def _adds_up(vcores_left: Expr) -> Expr:
    """What a queue holds and has left make up its guarantee. Every container has a vcore, so those nearly suffice."""
    in_vcores = (VCORES.default.held + vcores_left).equals(VCORES.guaranteed)
    in_memory = MEMORY.default.held + MEMORY.default.available >= MEMORY.guaranteed
    return Switch(RECORDED, yes=in_vcores.only(in_memory), no=in_vcores)


def _leads_by_what_is_left(resource: Resource) -> Expr:
    """The guarantee less Available accounts for AbsoluteUsedCapacity, so no other resource is needed to explain it."""
    use = resource.guaranteed - (resource.default.available > 0)
    return _off_by(use / at_root(resource.guaranteed)) < DRIFT_TOLERANCE


QUEUE_ADDS_UP = _adds_up(VCORES.default.available > 0)
# A missed update is missed in root too, whose guarantee is right however capacities are set. If reservations overbook
# the cluster, nothing adds up.
ROOT_IS_SOUND = at_root(either(_adds_up(VCORES.default.available), m.USED_FRACTION > 1))


def _sound_totals() -> Expr:
    """AbsoluteUsedCapacity, where Available vouches for the totals. That needs no gauge of the other resources."""
    by_root = m.USED_FRACTION.only(ROOT_IS_SOUND)
    relative = m.USED_FRACTION.only(either(QUEUE_ADDS_UP, VCORES.default.available.equals(0).only(ROOT_IS_SOUND)))
    absolute = Switch(RECORDED, yes=absolute_capacities.SEEN, no=absolute_capacities.ODD_FRACTIONS)
    refuted = either(*map(_leads_by_what_is_left, m.RESOURCES)).unless(absolute)
    unknown = m.USED_FRACTION.only(QUEUE_ADDS_UP) | by_root.unless(refuted)
    sound = Switch(ABSOLUTE, yes=by_root, no=relative, unknown=unknown)
    return if_possible(GUARANTEED_GAUGES, ruled_out_by(DEFAULT_CALCULATOR, sound))


_LARGER_SHARE = Extreme("max", *(resource.default.held / DEFAULT_SIZE[resource] for resource in m.RESOURCES))
# The totals have drifted, or another resource leads.
UNEXPLAINED = _off_by(_LARGER_SHARE) > DRIFT_TOLERANCE
DRIFTED = Named(
    "queue:yarn_totals:drifted",
    (_off_by(Extreme("max", _LARGER_SHARE, _sound_totals())) > DRIFT_TOLERANCE).reduce("count", QUEUE),
    "1 for each queue whose Allocated + Reserved disagrees with its AbsoluteUsedCapacity, other resources aside",
)

# Labelled partitions have no such check. But a moved label leaves equal and opposite errors on its two sides.
_CONTAINERS = labelled(m.PARTITION_CONTAINERS)
DRIFTED_UNDER_A_LABEL = _CONTAINERS.only(_CONTAINERS < 0, on=QUEUE)


def undrifted(figure: Expr) -> Expr:
    """A figure made from running totals, for each queue and partition in which they hold."""
    return figure.unless(DRIFTED).unless(DRIFTED_UNDER_A_LABEL)
