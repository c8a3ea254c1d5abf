"""Helpers that combine gauges over queues, partitions and resources. All the formulas share them."""

from collections.abc import Callable

from allocgauge.expr import (
    RECORDED,
    Expr,
    Fact,
    Named,
    Picked,
    Stacked,
    Switch,
    Tagged,
    Trait,
    Union,
    Unit,
    either,
    if_possible,
)
from allocgauge.packs.yarn.resources import others
from allocgauge.packs.yarn.sources.gauges.metrics import MEMORY, VCORES, QueueGauges, ResourceGauges, Totals

# Some nodes have a label, and the release publishes PartitionQueueMetrics for it.
LABELS_PUBLISHED = Trait()
# The formulas are built on import, before the config's `resources` are known. So `each_other_resource` leaves a
# placeholder in them and notes its formula here, and `other_resources.facts_of` fills the placeholders in.
OF_OTHER_RESOURCES: dict[Fact, Callable[[QueueGauges], Expr]] = {}


def at_root(gauge: Expr) -> Expr:
    """The root queue's series without the dimension `queue`, so that it matches the series of any queue."""
    return Picked(gauge, "queue", "root", gauge.unit)


def spread(value: Expr, over: Expr) -> Expr:
    """Repeats `value` for each series of `over`, which has more dimensions."""
    return over * 0 + value


def one_or_zero(holds: Expr, among: Expr) -> Expr:
    """1 where `holds` has a series, and 0 for the other series of `among`."""
    return either(holds.reduce("count", among.dims), among * 0)


def default_partition(figure: Expr) -> Expr:
    """Marks a figure from QueueMetrics, which has no partition label, as the default partition's."""
    return Tagged(figure, "partition", "")


def labelled(figure: Expr) -> Expr:
    """The figure in the partitions of node labels, without the default partition."""
    return if_possible(LABELS_PUBLISHED, figure.where_not(partition=""))


def every_partition(default: Expr, partitioned: Expr) -> Expr:
    """One figure for all partitions. The default one is read from QueueMetrics, which all releases have."""
    return Union(default_partition(default), labelled(partitioned))


def as_resource(resource: ResourceGauges, figure: Expr) -> Expr:
    return Stacked(figure, "resource", resource.name)


def both(vcores: Expr, memory: Expr) -> Expr:
    """One figure for both resources, so that a query for both holds each check on it only once.

    Both resources get the label `resource`. VictoriaMetrics takes a lone series without labels for a scalar, and would
    divide the other resource by it.
    """
    return Union(as_resource(VCORES, vcores), as_resource(MEMORY, memory))


def each_resource(figure: Callable[[ResourceGauges], Expr]) -> Expr:
    return both(figure(VCORES), figure(MEMORY))


def each_other_resource(figure: Callable[[QueueGauges], Expr]) -> Expr:
    """The figure for each of the config's `resources`. Without that key it falls away, and adds nothing to a query."""
    fact = Fact("other resources", Unit.STACKED, figure(VCORES).dims | {"resource"})
    OF_OTHER_RESOURCES[fact] = figure
    return fact


def every_resource(figure: Callable[[QueueGauges], Expr]) -> Expr:
    return Union(each_resource(figure), each_other_resource(figure))


def of_totals(figure: Callable[[Totals], Expr]) -> Expr:
    """Applies `figure` to the totals of each resource, queue and partition."""
    return every_resource(lambda resource: every_partition(figure(resource.default), figure(resource.partitioned)))


def recorded(name: str, about: str, figure: Expr) -> Expr:
    """A figure with recording rules for vcores, memory and the other resources. Their name replaces {} in the texts."""
    records = each_resource(
        lambda resource: Named(name.format(resource.name), resource.of(figure), about.format(resource.name))
    )
    of_others = Named(name.format("other_resources"), others(figure), about.format("other resources"))
    return Switch(RECORDED, yes=Union(records, others(of_others)), no=figure)


# A series for each queue in each partition. Its value does not matter.
EVERY_QUEUE = every_partition(MEMORY.default.available, MEMORY.partitioned.available)
ALLOCATED = of_totals(lambda totals: totals.allocated)
