"""Clusters with node labels. Each label is a partition, and QueueMetrics covers only the nodes that have none."""

from allocgauge.expr import Expr, Named, Switch, Trait, if_possible, ruled_out_by
from allocgauge.packs.yarn.facts import RM
from allocgauge.packs.yarn.sources.gauges import metrics as m
from allocgauge.packs.yarn.sources.gauges.default_calculator import DEFAULT_CALCULATOR
from allocgauge.packs.yarn.sources.gauges.metrics import MEMORY, VCORES, ResourceGauges
from allocgauge.packs.yarn.sources.gauges.shapes import at_root, labelled, spread

_OF_LABELS = MEMORY.partitioned.allocated + MEMORY.partitioned.available
SEEN = (_OF_LABELS.where(queue="root").where_not(partition="") > 0).reduce("count", RM)

# The Capacity Scheduler, on a release that has the Guaranteed and MaxCapacity gauges.
GUARANTEED_GAUGES = Trait()
# No node has a label, and the release publishes the cluster's size.
ONE_PARTITION = Trait()


def _default_memory() -> Expr:
    """The memory of the default partition.

    Root's GuaranteedMB is rounded down, so it only checks two exact figures: the cluster's Capability, and root's
    Allocated + Reserved + Available. It is used itself only where both fail that check.
    """
    rounded, totals = MEMORY.guaranteed, MEMORY.default
    labels = labelled(MEMORY.partitioned.available.where(queue="root")).reduce("count", RM)
    of_cluster = (MEMORY.capability < at_root(rounded) + m.LARGEST_MINIMUM_ALLOCATION).unless(labels)
    of_totals = (totals.held + totals.available >= rounded) < rounded + m.USUAL_MINIMUM_ALLOCATION
    of_root = at_root(of_totals | rounded)
    return Switch(ONE_PARTITION, yes=MEMORY.capability > 0, no=of_root, unknown=of_cluster | of_root)


# The size of the default partition, by resource.
DEFAULT_SIZE = {
    VCORES: if_possible(GUARANTEED_GAUGES, ruled_out_by(DEFAULT_CALCULATOR, at_root(VCORES.guaranteed) > 1)),
    MEMORY: Named(
        "rm:yarn_default_partition_memory:size",
        if_possible(GUARANTEED_GAUGES, _default_memory()),
        "The memory of the nodes without a label, in MB",
    ),
}


def size_of_only_label(resource: ResourceGauges) -> Expr:
    """The size of a cluster's only label: all that is outside the default partition, whatever its totals say."""
    labels = labelled(at_root(resource.partitioned.available))
    rest = spread(resource.capability - DEFAULT_SIZE[resource], over=labels)
    return rest.only(labels.reduce("count", RM).equals(1))
