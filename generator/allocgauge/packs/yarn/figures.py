"""YARN's signals as its boards show them."""

from dataclasses import replace

from allocgauge.expr import Total
from allocgauge.model.boards import FAULT, SYMPTOM, Figure, Levels, Lines, Role
from allocgauge.model.signals import Signal
from allocgauge.packs.yarn import facts
from allocgauge.packs.yarn.facts import MEMORY, RESOURCES, VCORES
from allocgauge.packs.yarn.signals import clusters, nodes, outages, preemption, queues, trust, waiting

NEAR_LIMIT = Levels(warning=90)

STARVED = Figure(queues.WAITING_OF_GUARANTEE, "Of guarantee")
AT_MAXIMUM = Figure(queues.WAITING_OF_MAXIMUM, "Of maximum")
APPLICATIONS = Figure(waiting.APPLICATIONS, "Applications", SYMPTOM)
CONTAINERS = Figure(waiting.CONTAINERS, "Containers", SYMPTOM)
PENDING_IN_CLUSTER = Figure(clusters.PENDING_CONTAINERS, "Containers", SYMPTOM)
PENDING_IN_LEAVES = Figure(
    queues.PENDING_CONTAINERS,
    "Containers pending",
    SYMPTOM,
    in_promql=Total(facts.PENDING_CONTAINERS.only(facts.LEAVES)),
)

ALLOCATED = {resource: Figure(clusters.ALLOCATED[resource], resource.title, NEAR_LIMIT) for resource in RESOURCES}
OF_CLUSTER = {
    resource: (
        Figure(clusters.ALLOCATED[resource], "Allocated"),
        Figure(clusters.DEMANDED[resource], "With pending", role=Role.DEMANDED),
        Figure(clusters.ROOT_FIGURE[resource], "YARN's own figure", role=Role.USUAL),
    )
    for resource in RESOURCES
}
FULLEST = Figure(clusters.FULLEST, "Allocated", NEAR_LIMIT)
OTHERS_OF_PARTITION = Figure(clusters.OTHERS_OF_PARTITION, "allocated")
PARTITION_ALLOCATED = (
    *(Figure(clusters.PARTITION_ALLOCATED[resource], resource.title, NEAR_LIMIT) for resource in (MEMORY, VCORES)),
    Figure(clusters.OTHERS_OF_PARTITION, "GPUs, other", NEAR_LIMIT),
)
OF_PARTITION = {
    resource: (
        Figure(clusters.PARTITION_ALLOCATED[resource], "allocated"),
        Figure(clusters.PARTITION_DEMANDED[resource], "with pending", role=Role.DEMANDED),
    )
    for resource in RESOURCES
}

# A parent repeats its children's use, so leaves and parents are listed apart.
MEMORY_OF_LEAVES, VCORES_OF_LEAVES = (
    Figure(queues.USED[resource], f"{resource.title} used", in_promql=Total(resource.of(facts.USED).only(facts.LEAVES)))
    for resource in (MEMORY, VCORES)
)
LEAF_QUEUES = Lines(
    "leaf queues", replace(waiting.PENDING_APPLICATIONS, id="yarn.queue.leaves", formula=Total(facts.LEAVES, "count"))
)
EVERY_PARTITION = Lines(
    "all of them", replace(clusters.PARTITION_WAITING, id="yarn.partitions", formula=Total(facts.QUEUES, "count"))
)
PARENT_QUEUES = Lines(
    "all of them",
    replace(waiting.PENDING_APPLICATIONS, id="yarn.queue.parents", formula=Total(facts.QUEUES.unless(facts.LEAVES))),
)
_USED_BY_PARENTS = replace(
    queues.USED[MEMORY], id="yarn.parent.memory.used", formula=Total(MEMORY.of(facts.USED).unless(facts.LEAVES))
)
MEMORY_OF_PARENTS = Figure(_USED_BY_PARENTS, "Memory used")
USED_BY_USERS = tuple(Figure(waiting.USER_USED[resource], f"{resource.title} used") for resource in (MEMORY, VCORES))
OF_GUARANTEE = (
    *(Figure(queues.OF_GUARANTEE[resource], f"{resource.title}, of guarantee") for resource in (MEMORY, VCORES)),
    # Grafana draws no column for a query without a result, as in a cluster that has only vcores and memory.
    Figure(queues.OTHERS_OF_GUARANTEE, "GPUs, other, of guarantee"),
    Figure(queues.USED_CAPACITY, "YARN's own figure", role=Role.USUAL),
    Figure(queues.USED_UP, "Guarantee", words={0: "Has room", 1: "Used up"}),
)


def _above_zero_in_leaves(signal: Signal, name: str) -> Figure:
    assert isinstance(signal.formula, Total)
    return Figure(signal, name, in_promql=Total(signal.formula.of.only(facts.LEAVES) > 0))


PREEMPTED = (
    _above_zero_in_leaves(preemption.CONTAINERS, "Containers"),
    *(_above_zero_in_leaves(signal, f"{resource.title} lost") for resource, signal in preemption.LOST.items()),
)

NODES_IN_STATE, PARTITION_NODES = Figure(outages.IN_STATE, "Nodes"), Figure(outages.OF_PARTITION_IN_STATE, "Nodes")
NODE_COUNTS = (
    Figure(outages.ACTIVE, "Active"),
    Figure(outages.UNHEALTHY, "Unhealthy", SYMPTOM, role=Role.DEMANDED),
    Figure(outages.LOST, "Lost lately", SYMPTOM, role=Role.LIMIT),
)
OUT_OF_SERVICE = Figure(outages.OUT_OF_SERVICE, "Takes work", SYMPTOM, words={1: "No"})

NODE_CPU = Figure(nodes.NODE_CPU, "CPU used", Levels(warning=120))
NODE_ALLOCATED = tuple(Figure(nodes.NODE_ALLOCATED[resource], resource.title) for resource in RESOURCES)
CPU_NOW = Figure(nodes.OF_ALLOCATION[VCORES], "CPU now")
MEMORY_NOW = Figure(nodes.OF_ALLOCATION[MEMORY], "Memory now", NEAR_LIMIT)
CPU_PEAK = Figure(nodes.PEAK[VCORES], "CPU peak")
MEMORY_PEAK = Figure(nodes.PEAK[MEMORY], "Memory peak", NEAR_LIMIT)
UNUSED_AT_PEAK = Figure(nodes.UNUSED_AT_PEAK, "Unused at peak")
ENDED = Figure(nodes.ENDED[VCORES], "CPU"), Figure(nodes.ENDED[MEMORY], "Memory")

NEGATIVE = Figure(trust.NEGATIVE_TOTALS, "Totals", FAULT, words={1: "Negative"})
DRIFTED = Figure(trust.DRIFTED_QUEUES, "Totals", FAULT, words={1: "Drifted"})
PHANTOM = Figure(trust.PHANTOM_PENDING, "Pending", FAULT, words={1: "Has no application"})
NEGATIVE_NODES = Figure(trust.NEGATIVE_NODES, "Totals", FAULT, words={1: "Negative"})
CONTRADICTED = Figure(trust.CONTRADICTED_KIND, "Telemetry", FAULT, words={1: "Contradicts it"})
WITHHELD = Figure(trust.WITHHELD_QUEUES, "Guarantee", SYMPTOM, words={1: "Unknown"})
OTHER_RESOURCE = Figure(trust.OTHER_RESOURCE, "Dominant share", SYMPTOM, words={1: "Withheld"})
SENTINEL = Figure(trust.SENTINEL_READINGS, "Mean CPU", SYMPTOM, words={1: "A little low"})
