"""What a ResourceManager's telemetry says about itself: how it is set up, and whether its running totals still hold."""

import operator
from collections.abc import Callable
from functools import reduce

from allocgauge.expr import Call, Expr, Named, OverTime, Tagged, either
from allocgauge.packs.yarn import metrics as m
from allocgauge.packs.yarn.metrics import MEMORY, QUEUE, RESOURCES, RM, VCORES, Resource

USUAL_MINIMUM_ALLOCATION = 1024
LARGEST_MINIMUM_ALLOCATION = 8192
# On a busy cluster the gauges are caught a container apart. This much moves a figure of 1000% by 0.1 point.
DRIFT_TOLERANCE = 1e-4
FLOAT32_ERROR = 1e-6


def at_root(gauge: Expr) -> Expr:
    return gauge.where(queue="root").reduce("max", gauge.dims - {"queue"})


def spread(value: Expr, over: Expr) -> Expr:
    """`value` for each series of `over`, which has more dimensions."""
    return over * 0 + value


def default_partition(figure: Expr) -> Expr:
    return Tagged(figure, "partition", "")


def labelled(figure: Expr) -> Expr:
    return figure.where_not(partition="")


def every_partition(default: Expr, partitioned: Expr) -> Expr:
    """The default partition is read from QueueMetrics, which all releases have."""
    return default_partition(default) | labelled(partitioned)


def allocated_totals(resource: Resource) -> Expr:
    """YARN's running totals as they stand, drifted or not."""
    return every_partition(resource.default.allocated, resource.partitioned.allocated)


def each_resource(figure: Callable[[Resource], Expr]) -> Expr:
    return reduce(operator.or_, (Tagged(figure(one), "resource", one.name) for one in RESOURCES))


# A standby publishes the same queues, at zero. But if it has been active, its /prom stays frozen as it last was.
_WITH_NODES = m.ACTIVE_NODES > 0
# Not changes(), which in VictoriaMetrics counts a series' first sample.
_SILENT = OverTime("min", m.HEARTBEAT_BYTES, 3).equals(OverTime("max", m.HEARTBEAT_BYTES, 3))
_FROZEN = _SILENT.only(_WITH_NODES.reduce("count", m.CLUSTER) > 1)
ACTIVE = _WITH_NODES.unless(_FROZEN)
# Each cluster has one active ResourceManager, so both sides of a ratio come from the same.
ONE_ACTIVE = RM - m.CLUSTER

# DefaultResourceCalculator gives every queue one vcore, root too, and books every container as one.
IGNORES_VCORES = at_root(VCORES.guaranteed).equals(1)
_ROOT_VCORES = at_root(VCORES.guaranteed) > 1
# Without that gauge, a container with several vcores shows that they count. The Fair Scheduler always books them.
COUNTS_VCORES = (
    _ROOT_VCORES
    | at_root(VCORES.default.allocated.only(VCORES.default.allocated / m.CONTAINERS > 1))
    | at_root(VCORES.steady_share)
)


def _belies_its_gauge(resource: Resource, rounding: int) -> Expr:
    """If the gauge were the guarantee, this would be the use: not below 0, nor above the queue's larger share."""
    implied = resource.guaranteed - resource.default.available
    # The margins allow for root's rounded gauge, and for gauges caught a container apart.
    most = (m.USED_FRACTION * 1.1 + 1e-3) * at_root(resource.guaranteed)
    # Outside 0 to 1, in one comparison, so that each gauge is read once.
    return Call("abs", (implied + rounding) / (most + rounding) - 0.5) > 0.5


# An absolute queue reports one of its two shares, so the gauge made from it is wrong for the other resource.
# Those fractions seldom add up to 1, as percentages do, or to 0, as weights do. If they do, a queue with room tells.
_ODD_FRACTIONS = Call("abs", (m.TOP_LEVEL_FRACTION.reduce("sum", RM) > 0) - 1) > 1e-3
_HAS_ROOM = either(VCORES.default.available > 0, MEMORY.default.available > 0)
_ODD_GAUGES = either(_belies_its_gauge(VCORES, 0), _belies_its_gauge(MEMORY, LARGEST_MINIMUM_ALLOCATION))
_ODD_QUEUES = _ODD_GAUGES.only(_HAS_ROOM).reduce("count", RM)
LOOKS_ABSOLUTE = either(_ODD_FRACTIONS, _ODD_QUEUES)
# It reads every queue, even for one queue's figure. So the config may give the answer in its place.
ABSOLUTE = Named("rm:yarn_capacities:absolute", LOOKS_ABSOLUTE.unless(IGNORES_VCORES))


def _default_memory() -> Expr:
    """Root's gauge is rounded down to the minimum allocation, so it serves to check two exact counts."""
    rounded, books = MEMORY.guaranteed, MEMORY.default
    all_nodes = MEMORY.capability < at_root(rounded) + LARGEST_MINIMUM_ALLOCATION
    has_labels = labelled(MEMORY.partitioned.available.where(queue="root")).reduce("count", RM)
    counted = (books.booked + books.available >= rounded) < rounded + USUAL_MINIMUM_ALLOCATION
    return all_nodes.unless(has_labels) | at_root(counted | rounded)


# The Capacity Scheduler's default partition, on releases that have the Guaranteed gauges.
DEFAULT_SIZE = {VCORES: _ROOT_VCORES, MEMORY: Named("rm:yarn_default_partition_memory:size", _default_memory())}

# AbsoluteUsedCapacity is a queue's larger share of the default partition, and is computed afresh at every change.
_LARGER_SHARE = each_resource(lambda one: one.default.booked / DEFAULT_SIZE[one]).reduce("max", QUEUE)
_DISAGREEMENT = Call("abs", _LARGER_SHARE / m.USED_FRACTION - 1)  # infinite for an empty queue with booked use
DRIFTED = Named("queue:yarn_totals:drifted", (_DISAGREEMENT > DRIFT_TOLERANCE).reduce("count", QUEUE))

# Labelled partitions have no such check. But a moved label leaves equal and opposite errors on its two sides.
_NEGATIVE_UNDER_A_LABEL = labelled(m.PARTITION_CONTAINERS < 0).reduce("count", QUEUE)


def undrifted(default: Expr, partitioned: Expr) -> Expr:
    """A figure made from running totals, for each queue and partition in which they hold."""
    return every_partition(default, partitioned.unless(_NEGATIVE_UNDER_A_LABEL)).unless(DRIFTED)


def if_counted(resource: Resource, figure: Expr) -> Expr:
    return figure.only(COUNTS_VCORES) if resource is VCORES else figure


def leads(resource: Resource) -> Expr:
    """Queues whose AbsoluteUsedCapacity is their share of this resource, going by root's books alone."""
    books = resource.default
    return Call("abs", books.booked / at_root(books.booked + books.available) - m.USED_FRACTION) < FLOAT32_ERROR


# Releases without partition metrics add the room of labelled nodes to Available. Root's books then do not add up.
HAS_PARTITIONS = MEMORY.partitioned.available.where(queue="root").reduce("count", RM)
AVAILABLE_IS_SOUND = Named("rm:yarn_available:sound", either(HAS_PARTITIONS, at_root(leads(MEMORY) | leads(VCORES))))

# Idle, their books add up anyway. A ratio of 0 is still right, but the amount that it is of may not be.
UNPROVEN = at_root(m.USED_FRACTION).equals(0).unless(HAS_PARTITIONS)

# Without the Guaranteed gauges, the default calculator shows only in leaf queues, by counting everything as one vcore.
OLD_MEMORY_ONLY = Named(
    "queue:yarn_vcores:one_each",
    (VCORES.default.allocated / m.CONTAINERS).equals(1).only(m.AM_LIMIT_VCORES.equals(1)).unless(leads(VCORES)),
)
