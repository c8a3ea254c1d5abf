"""How full clusters and partitions are. Ungrouped, each signal is one series, and can drive an autoscaler."""

import math
from dataclasses import replace
from functools import partial

from allocgauge.expr import Computed, Expr, Ratio, Scope, Tagged, Total, either
from allocgauge.model.signals import Signal
from allocgauge.packs.yarn import facts
from allocgauge.packs.yarn.facts import CLUSTER, RESOURCES, Resource
from allocgauge.packs.yarn.resources import MEMORY_ONLY, OTHERS_IN_USE, others
from allocgauge.packs.yarn.signals.queues import WAITING, in_pending_resources, largest_ratio, ratio

_BY_PARTITION = ("partition",)
_DEFAULT_PARTITION = {"partition": ""}
_DEMAND_READING = "Above 100%, the work does not fit. Scale out on it, and in on the allocated figure."


def _of_cluster(
    resource: Resource, name: str, amount: Expr, words: str, reading: str, usual: Signal | None = None
) -> Signal:
    return Signal(
        id=f"yarn.cluster.{resource.name}.{name}",
        title=f"{resource.title} {name}, of cluster",
        formula=Ratio(resource.of(amount), resource.of(facts.CLUSTER_SIZE)),
        definition=f"{resource.name} {words} / {resource.name} of all nodes, labelled or not",
        reading=reading,
        instead_of=usual,
    )


def _of_partition(resource: Resource, name: str, amount: Expr, words: str, reading: str) -> Signal:
    return Signal(
        id=f"yarn.partition.{resource.name}.{name}",
        title=f"{resource.title} {name}, of partition",
        formula=ratio(resource.of(amount), resource.of(facts.PARTITION_SIZE)),
        definition=f"{resource.name} {words} / {resource.name} of the nodes with one label",
        reading=reading,
        per=_BY_PARTITION,
        defaults=_DEFAULT_PARTITION,
    )


def _fullest_while_waiting(scope: Scope) -> Expr:
    waiting = WAITING.where(queue="root").reduce("max", facts.PARTITION)
    size = in_pending_resources(facts.PARTITION_SIZE, facts.PARTITION_PENDING)
    return largest_ratio(facts.PARTITION_ALLOCATED, size, scope).only(scope.roll_up(waiting))


def _fullest(scope: Scope) -> Expr:
    """A resource that is in use and has no ratio counts as infinite, which withholds the largest."""
    if "resource" in scope.dims:
        return largest_ratio(facts.CLUSTER_ALLOCATED, facts.CLUSTER_SIZE, scope)
    by_resource = replace(scope, by=scope.by | {"resource"})
    scheduled = facts.CLUSTER_SIZE.unless(Tagged(MEMORY_ONLY, "resource", facts.VCORES.name))
    ratios = largest_ratio(facts.CLUSTER_ALLOCATED, scheduled, by_resource)
    return either(ratios, by_resource.roll_up(OTHERS_IN_USE, "count") * math.inf).reduce("max", scope.by) < math.inf


ROOT_FIGURE = {
    resource: Signal(
        id=f"yarn.usual.root_{resource.name}",
        title=f"Root's {resource.name}, as YARN counts",
        formula=Ratio.together(
            resource.of(facts.ROOT_ALLOCATED), resource.of(facts.ROOT_ALLOCATED + facts.ROOT_AVAILABLE)
        ),
        definition="root's Allocated / (Allocated + Available)",
        reading="The usual figure, for comparison only. It leaves out labelled nodes, and can drift.",
    )
    for resource in RESOURCES
}
_PROMISED = "What is promised to containers, not what they use."
ALLOCATED = {
    resource: _of_cluster(
        resource, "allocated", facts.CLUSTER_ALLOCATED, "allocated to containers", _PROMISED, ROOT_FIGURE[resource]
    )
    for resource in RESOURCES
}
RESOURCES_ALLOCATED = Signal(
    id="yarn.cluster.resources.allocated",
    title="Each resource allocated, of cluster",
    formula=Computed(CLUSTER | {"resource"}, _fullest),
    definition="what is allocated to containers / what all nodes have, in each resource, GPUs and the like included",
    reading="Resources are never added up: without `resource`, it is the fullest of those that are scheduled.",
    per=("resource",),
)
DEMANDED = {
    resource: _of_cluster(
        resource, "demanded", facts.CLUSTER_ALLOCATED + facts.CLUSTER_PENDING, "allocated or pending", _DEMAND_READING
    )
    for resource in RESOURCES
}
PENDING_CONTAINERS = Signal(
    id="yarn.cluster.containers.pending",
    title="Containers pending, in cluster",
    formula=Total(facts.CLUSTER_PENDING_CONTAINERS),
    definition="containers that applications have asked for and not been given, in all partitions",
    reading="Queues with no application are left out, so false demand cannot keep an autoscaler from scaling in.",
)
_FULL_ALONE = "A partition can be full while the cluster is not."
PARTITION_ALLOCATED = {
    resource: _of_partition(resource, "allocated", facts.PARTITION_ALLOCATED, "allocated to containers", _FULL_ALONE)
    for resource in RESOURCES
}
PARTITION_DEMANDED = {
    resource: _of_partition(
        resource,
        "demanded",
        facts.PARTITION_ALLOCATED + facts.PARTITION_PENDING,
        "allocated or pending",
        _DEMAND_READING,
    )
    for resource in RESOURCES
}
PARTITION_WAITING = Signal(
    id="yarn.partition.waiting.allocated",
    title="Partition allocated, while work waits",
    formula=Computed(CLUSTER | {"partition", "resource"}, _fullest_while_waiting),
    definition="the fullest of the pending resources, for partitions with containers pending",
    reading="Near 100%, only more nodes or less work will help.",
    per=_BY_PARTITION,
    defaults=_DEFAULT_PARTITION,
)

# Only the boards show these two, and leave them out for a source that has nothing besides vcores and memory.
FULLEST = replace(RESOURCES_ALLOCATED, id="yarn.cluster.fullest_resource")
OTHERS_OF_PARTITION = replace(
    PARTITION_WAITING,
    id="yarn.partition.other_resources",
    title="Other resources allocated, of partition",
    formula=Computed(
        PARTITION_WAITING.formula.dims,
        partial(largest_ratio, others(facts.PARTITION_ALLOCATED), others(facts.PARTITION_SIZE)),
    ),
    definition="what is allocated / what the nodes with one label have, in a resource besides vcores and memory",
    reading=_FULL_ALONE,
)

SIGNALS = (
    *ALLOCATED.values(),
    RESOURCES_ALLOCATED,
    *DEMANDED.values(),
    PENDING_CONTAINERS,
    *PARTITION_ALLOCATED.values(),
    *PARTITION_DEMANDED.values(),
    PARTITION_WAITING,
    *ROOT_FIGURE.values(),
)
