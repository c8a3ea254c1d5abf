"""How large partitions and clusters are, and how much of them is allocated."""

import math

from allocgauge.expr import Call, Expr, Union, if_possible, ruled_out_by, under
from allocgauge.packs.yarn import facts
from allocgauge.packs.yarn.facts import CLUSTER, RM
from allocgauge.packs.yarn.resources import others
from allocgauge.packs.yarn.sources.gauges import fair_scheduler
from allocgauge.packs.yarn.sources.gauges import metrics as m
from allocgauge.packs.yarn.sources.gauges.capacity_scheduler import where_gauges_fail
from allocgauge.packs.yarn.sources.gauges.default_calculator import where_scheduled
from allocgauge.packs.yarn.sources.gauges.drift import undrifted
from allocgauge.packs.yarn.sources.gauges.metrics import MEMORY, VCORES, ResourceGauges, Totals
from allocgauge.packs.yarn.sources.gauges.node_labels import DEFAULT_SIZE, GUARANTEED_GAUGES, size_of_only_label
from allocgauge.packs.yarn.sources.gauges.old_releases import AVAILABLE_IS_SOUND, OLD_RELEASE
from allocgauge.packs.yarn.sources.gauges.resourcemanagers import ACTIVE, NODE_COUNT
from allocgauge.packs.yarn.sources.gauges.shapes import (
    ALLOCATED,
    at_root,
    default_partition,
    each_other_resource,
    each_resource,
    every_partition,
    of_totals,
    recorded,
)

# The errors that a moved label leaves behind cancel out in this sum over the partitions.
_ALLOCATED_IN_ALL = at_root(ALLOCATED).reduce("sum", RM | {"resource"})
_CAPABILITY = ruled_out_by(OLD_RELEASE, each_resource(lambda resource: resource.capability))
_DEFAULT_OF_OTHERS = if_possible(GUARANTEED_GAUGES, each_other_resource(lambda other: at_root(other.guaranteed)))
_DEFAULT_SIZE = default_partition(Union(each_resource(DEFAULT_SIZE.__getitem__), _DEFAULT_OF_OTHERS))
_ONLY_LABEL = each_resource(size_of_only_label)


def _overshot(totals: Totals) -> Expr:
    """Where reservations may have gone past the size of the partition. Available stops at 0, and hides by how much."""
    return (totals.reserved > 0).only(totals.available.equals(0))


def _unallocated(totals: Totals) -> Expr:
    """Read at root, the part of a partition that is not allocated. Unlike Allocated, it does not drift."""
    return (totals.available + totals.reserved).unless(_overshot(totals))


def _partition_size() -> Expr:
    by_totals = of_totals(lambda totals: (totals.held + totals.available).unless(_overshot(totals)))
    counted = where_gauges_fail(at_root(under(AVAILABLE_IS_SOUND, undrifted(by_totals))))
    size = _DEFAULT_SIZE | at_root(fair_scheduler.GUARANTEED) | counted | _ONLY_LABEL
    return where_scheduled(size > 0).only(ACTIVE)


def _partition_allocated() -> Expr:
    repaired = (_DEFAULT_SIZE | _ONLY_LABEL) - at_root(of_totals(_unallocated))
    return ((at_root(undrifted(ALLOCATED)) | repaired) >= 0).only(ACTIVE)


def _of_nodes(resource: ResourceGauges, gauge: Expr) -> Expr:
    """The gauge's sum over the NodeManagers. It is withheld if any is not scraped, or has drifted below zero."""
    complete = (resource.node_allocated >= 0).reduce("count", CLUSTER) >= NODE_COUNT
    return gauge.reduce("sum", CLUSTER).to(resource.unit).only(complete)


def _scheduled_on_node(resource: ResourceGauges) -> Expr:
    """A node's Allocated, less its opportunistic containers, which take nothing from what the scheduler can give."""
    return (resource.node_allocated - resource.node_opportunistic) | resource.node_allocated


def _without_capability(resource: ResourceGauges, of_root: Expr, of_node: Expr) -> Expr:
    """An amount for the whole cluster, on a release without the Capability gauges: the sum over the nodes.

    Nodes round their memory to GiB, so root's memory is preferred where root's vcores show that it covers every node.
    """
    figure = _of_nodes(resource, of_node)
    allocated = _scheduled_on_node(VCORES).reduce("sum", CLUSTER)
    size = (VCORES.node_allocated + VCORES.node_available).reduce("sum", CLUSTER)
    root = VCORES.default
    as_large = at_root(root.held + root.available).equals(size)
    if resource is MEMORY:
        covers_all = at_root(root.allocated).equals(allocated).only(as_large)
        figure = at_root(of_root).only(covers_all).only(ACTIVE).reduce("sum", CLUSTER) | figure
    # A node whose totals have drifted still has the right size. If root has the size of them all, it has not drifted.
    undrifted_root = at_root(of_root).only(as_large.only(resource.node_allocated < 0))
    return if_possible(OLD_RELEASE, figure | undrifted_root.only(ACTIVE).reduce("sum", CLUSTER))


def _cluster_size() -> Expr:
    def counted(resource: ResourceGauges) -> Expr:
        return _without_capability(
            resource,
            resource.default.held + resource.default.available,
            resource.node_allocated + resource.node_available,
        )

    # YARN's Capability of any other resource is always 0, so the partitions are added up. One that has some of the
    # resource and no known size counts as infinite, which withholds the sum.
    unknown = at_root(others(of_totals(lambda totals: totals.allocated + totals.available > 0))).only(ACTIVE) * math.inf
    of_others = (others(PARTITION_SIZE) | unknown).reduce("sum", facts.CLUSTER_SIZE.dims) < math.inf
    return Union(_CAPABILITY.only(ACTIVE).reduce("sum", facts.CLUSTER_SIZE.dims) | each_resource(counted), of_others)


def _cluster_allocated() -> Expr:
    """What is allocated on all nodes: Capability less the partitions' room, because that cannot drift.

    That needs every node to be in a partition that reports its room. Otherwise root's Allocated is summed instead.
    """

    def capability_less_room(resource: ResourceGauges) -> Expr:
        totals = resource.partitioned
        left = at_root(totals.available + totals.reserved).reduce("sum", RM)
        return (resource.capability - left).unless(at_root(_overshot(totals)))

    sizes = every_partition(MEMORY.guaranteed, MEMORY.partitioned.held + MEMORY.partitioned.available)
    adds_up = Call("abs", MEMORY.capability - at_root(sizes).reduce("sum", RM)) < m.USUAL_MINIMUM_ALLOCATION
    measured = if_possible(GUARANTEED_GAUGES, where_scheduled(each_resource(capability_less_room)).only(adds_up))
    in_totals = Union(_ALLOCATED_IN_ALL.only(_CAPABILITY), others(_ALLOCATED_IN_ALL))
    current = (measured | in_totals).only(ACTIVE).reduce("sum", facts.CLUSTER_SIZE.dims)
    old = each_resource(
        lambda resource: _without_capability(resource, resource.default.allocated, _scheduled_on_node(resource))
    )
    return (current | old) >= 0


PARTITION_SIZE = recorded("partition:yarn_{}:size", "The {} of each partition's nodes", _partition_size())
_VCORES_IN_TOTALS = VCORES.of(_ALLOCATED_IN_ALL).only(ACTIVE).reduce("sum", CLUSTER)

FACTS = {
    facts.PARTITION_SIZE: PARTITION_SIZE,
    facts.PARTITION_ALLOCATED: recorded(
        "partition:yarn_{}:allocated", "The {} allocated in each partition", _partition_allocated()
    ),
    facts.CLUSTER_SIZE: recorded("cluster:yarn_{}:size", "The {} of all nodes", _cluster_size()),
    facts.CLUSTER_ALLOCATED: recorded(
        "cluster:yarn_{}:allocated", "The {} allocated on all nodes", _cluster_allocated()
    ),
    facts.ROOT_ALLOCATED: each_resource(lambda resource: at_root(resource.default.allocated)),
    facts.ROOT_AVAILABLE: each_resource(lambda resource: at_root(resource.default.available)),
    facts.VCORES_ON_NO_NODE: _VCORES_IN_TOTALS - _of_nodes(VCORES, _scheduled_on_node(VCORES)),
    facts.VCORES_OF_NODES: _of_nodes(VCORES, VCORES.node_allocated + VCORES.node_available),
}
