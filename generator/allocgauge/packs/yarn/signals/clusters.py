"""How full clusters and partitions are. Ungrouped, each signal is one series, and can drive an autoscaler."""

from allocgauge.expr import Computed, Expr, Ratio, Scope, Total
from allocgauge.model.signals import Signal
from allocgauge.packs.yarn import facts
from allocgauge.packs.yarn.facts import CLUSTER, RESOURCES, Resource
from allocgauge.packs.yarn.signals.queues import WAITING, larger, ratio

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
    return larger(facts.PARTITION_ALLOCATED, facts.PARTITION_SIZE, scope).only(scope.roll_up(waiting))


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
    definition="the larger of vcores and memory allocated, for partitions with containers pending",
    reading="Near 100%, only more nodes or less work will help.",
    per=_BY_PARTITION,
    defaults=_DEFAULT_PARTITION,
)

SIGNALS = (
    *ALLOCATED.values(),
    *DEMANDED.values(),
    PENDING_CONTAINERS,
    *PARTITION_ALLOCATED.values(),
    *PARTITION_DEMANDED.values(),
    PARTITION_WAITING,
    *ROOT_FIGURE.values(),
)
