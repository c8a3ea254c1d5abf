"""Whether Allocated and Reserved still hold. They are running totals, and one missed update stays until a restart."""

from allocgauge.expr import Call, Expr, Extreme, Named
from allocgauge.packs.yarn.facts import QUEUE
from allocgauge.packs.yarn.sources.gauges import metrics as m
from allocgauge.packs.yarn.sources.gauges.node_labels import DEFAULT_SIZE
from allocgauge.packs.yarn.sources.gauges.shapes import labelled

# On a busy cluster the gauges are caught a container apart. This much moves a figure of 1000% by 0.1 point.
DRIFT_TOLERANCE = 1e-4

# AbsoluteUsedCapacity is a queue's larger share of the default partition, and is computed afresh at every change.
_LARGER_SHARE = Extreme("max", *(one.default.held / DEFAULT_SIZE[one] for one in m.RESOURCES))
_DISAGREEMENT = Call("abs", _LARGER_SHARE / m.USED_FRACTION - 1)  # infinite for an empty queue whose totals are not 0
DRIFTED = Named(
    "queue:yarn_totals:drifted",
    (_DISAGREEMENT > DRIFT_TOLERANCE).reduce("count", QUEUE),
    "1 for each queue whose Allocated + Reserved disagrees with its AbsoluteUsedCapacity",
)

# Labelled partitions have no such check. But a moved label leaves equal and opposite errors on its two sides.
_CONTAINERS = labelled(m.PARTITION_CONTAINERS)
_DRIFTED_UNDER_A_LABEL = _CONTAINERS.only(_CONTAINERS < 0, on=QUEUE)


def undrifted(figure: Expr) -> Expr:
    """A figure made from running totals, for each queue and partition in which they hold."""
    return figure.unless(DRIFTED).unless(_DRIFTED_UNDER_A_LABEL)
