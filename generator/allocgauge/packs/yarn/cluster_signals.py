"""How full clusters and partitions are. Each is one series unless grouped, and so can drive an autoscaler."""

from allocgauge.expr import Computed, Expr, Ratio, Scope, Total
from allocgauge.model.signals import Signal
from allocgauge.packs.yarn import capacity, demand
from allocgauge.packs.yarn.books import ONE_ACTIVE, at_root, each_resource
from allocgauge.packs.yarn.metrics import CLUSTER, RESOURCES, Resource

_PARTITION = CLUSTER | {"partition"}
_DEFAULT_PARTITION = {"partition": ""}
_DEMAND_READING = "Above 100%, the work does not fit. Scale out on it, and in on the allocated figure."


def _in_cluster(by_queue: Expr) -> Expr:
    return at_root(by_queue).reduce("sum", CLUSTER)


def _root_figure(resource: Resource) -> Signal:
    root = resource.default
    return Signal(
        id=f"yarn.usual.root_{resource.name}",
        title=f"Root's {resource.name}, as YARN counts",
        formula=Ratio.together(at_root(root.allocated), at_root(root.allocated + root.available)),
        definition="root's Allocated / (Allocated + Available)",
        reading="The usual figure, for comparison only. It leaves out labelled nodes, and can drift.",
    )


ROOT_FIGURE = {resource: _root_figure(resource) for resource in RESOURCES}

ALLOCATED = {
    one: Signal(
        id=f"yarn.cluster.{one.name}.allocated",
        title=f"{one.name.capitalize()} allocated, of cluster",
        formula=Ratio(capacity.CLUSTER_ALLOCATED[one], capacity.CLUSTER_SIZE[one]),
        definition=f"{one.name} allocated to containers / {one.name} of all nodes, labelled or not",
        reading="What is promised to containers, not what they use.",
        instead_of=ROOT_FIGURE[one],
    )
    for one in RESOURCES
}

DEMANDED = {
    one: Signal(
        id=f"yarn.cluster.{one.name}.demanded",
        title=f"{one.name.capitalize()} demanded, of cluster",
        formula=Ratio(
            capacity.CLUSTER_ALLOCATED[one] + (_in_cluster(demand.PENDING[one]) >= 0),
            capacity.CLUSTER_SIZE[one],
        ),
        definition=f"{one.name} allocated or pending / {one.name} of all nodes, labelled or not",
        reading=_DEMAND_READING,
    )
    for one in RESOURCES
}

PENDING_CONTAINERS = Signal(
    id="yarn.cluster.containers.pending",
    title="Containers pending, in cluster",
    formula=Total(_in_cluster(demand.PENDING_CONTAINERS)),
    definition="containers that applications have asked for and not been given, in all partitions",
    reading="Queues with no application are left out, so a phantom cannot keep an autoscaler from scaling in.",
)

PARTITION_ALLOCATED = {
    one: Signal(
        id=f"yarn.partition.{one.name}.allocated",
        title=f"{one.name.capitalize()} allocated, of partition",
        formula=Ratio(capacity.PARTITION_ALLOCATED[one], capacity.PARTITION_SIZE[one], together_along=ONE_ACTIVE),
        definition=f"{one.name} allocated to containers / {one.name} of the nodes with one label",
        reading="A partition can be full while the cluster is not.",
        per=("partition",),
        defaults=_DEFAULT_PARTITION,
    )
    for one in RESOURCES
}

PARTITION_DEMANDED = {
    one: Signal(
        id=f"yarn.partition.{one.name}.demanded",
        title=f"{one.name.capitalize()} demanded, of partition",
        formula=Ratio(
            capacity.PARTITION_ALLOCATED[one] + (at_root(demand.PENDING[one]) >= 0),
            capacity.PARTITION_SIZE[one],
            together_along=ONE_ACTIVE,
        ),
        definition=f"{one.name} allocated or pending / {one.name} of the nodes with one label",
        reading=_DEMAND_READING,
        per=("partition",),
        defaults=_DEFAULT_PARTITION,
    )
    for one in RESOURCES
}


def _fullest_while_waiting(scope: Scope) -> Expr:
    fullest = each_resource(lambda one: PARTITION_ALLOCATED[one].formula.build(scope)).reduce("max", scope.by)
    return fullest.only(scope.roll_up(at_root(demand.WAITING)))


PARTITION_WAITING = Signal(
    id="yarn.partition.waiting.allocated",
    title="Partition allocated, while work waits",
    formula=Computed(_PARTITION, _fullest_while_waiting),
    definition="the larger of vcores and memory allocated, for partitions with containers pending",
    reading="Near 100%, only more nodes or less work will help.",
    per=("partition",),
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
