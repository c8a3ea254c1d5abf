"""Ways to put gauges together, which all the formulas share."""

from collections.abc import Callable

from allocgauge.expr import RECORDED, Expr, Named, Picked, Stacked, Switch, Tagged, Trait, Union, either, if_possible
from allocgauge.packs.yarn.sources.gauges.metrics import MEMORY, VCORES, Resource, Totals

# Some nodes have a label, and the release publishes PartitionQueueMetrics for it.
LABELS_PUBLISHED = Trait()


def at_root(gauge: Expr) -> Expr:
    return Picked(gauge, "queue", "root", gauge.unit)


def spread(value: Expr, over: Expr) -> Expr:
    """`value` for each series of `over`, which has more dimensions."""
    return over * 0 + value


def one_or_zero(holds: Expr, among: Expr) -> Expr:
    return either(holds.reduce("count", among.dims), among * 0)


def default_partition(figure: Expr) -> Expr:
    return Tagged(figure, "partition", "")


def labelled(figure: Expr) -> Expr:
    return if_possible(LABELS_PUBLISHED, figure.where_not(partition=""))


def every_partition(default: Expr, partitioned: Expr) -> Expr:
    """The default partition is read from QueueMetrics, which all releases have."""
    return Union(default_partition(default), labelled(partitioned))


def as_resource(resource: Resource, figure: Expr) -> Expr:
    return Stacked(figure, "resource", resource.name)


def both(vcores: Expr, memory: Expr) -> Expr:
    """One figure for both resources, so that a query for both holds each check on it only once.

    Both get a label: VictoriaMetrics takes a lone series without any for a scalar, and would divide the other by it.
    """
    return Union(as_resource(VCORES, vcores), as_resource(MEMORY, memory))


def each_resource(figure: Callable[[Resource], Expr]) -> Expr:
    return both(figure(VCORES), figure(MEMORY))


def of_totals(figure: Callable[[Totals], Expr]) -> Expr:
    """For each resource, queue and partition."""
    return each_resource(lambda one: every_partition(figure(one.default), figure(one.partitioned)))


def recorded(name: str, about: str, figure: Expr) -> Expr:
    """A figure for both resources, with a recording rule for each. Its name takes the place of {} in the texts."""
    records = each_resource(lambda one: Named(name.format(one.name), one.of(figure), about.format(one.name)))
    return Switch(RECORDED, yes=records, no=figure)


EVERY_QUEUE = every_partition(MEMORY.default.available, MEMORY.partitioned.available)
ALLOCATED = of_totals(lambda totals: totals.allocated)
