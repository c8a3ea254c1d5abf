"""YARN's signals as its boards show them."""

from dataclasses import replace

from allocgauge.expr import Total
from allocgauge.model.boards import FAULT, SYMPTOM, Figure, Levels, Lines, Role
from allocgauge.packs.yarn import facts
from allocgauge.packs.yarn.facts import MEMORY, RESOURCES, VCORES
from allocgauge.packs.yarn.signals import clusters, nodes, queues, trust, waiting

NEAR_LIMIT = Levels(warning=90)

STARVED = Figure(queues.WAITING_OF_GUARANTEE, "Of guarantee")
APPLICATIONS = Figure(waiting.APPLICATIONS, "Applications", SYMPTOM)
CONTAINERS = Figure(waiting.CONTAINERS, "Containers", SYMPTOM)
PENDING_IN_CLUSTER = Figure(clusters.PENDING_CONTAINERS, "Containers", SYMPTOM)
PENDING_IN_LEAVES = Figure(
    queues.PENDING_CONTAINERS,
    "Containers pending",
    SYMPTOM,
    in_promql=Total(facts.PENDING_CONTAINERS.only(facts.LEAVES)),
)

ALLOCATED = {one: Figure(clusters.ALLOCATED[one], one.title, NEAR_LIMIT) for one in RESOURCES}
OF_CLUSTER = {
    one: (
        Figure(clusters.ALLOCATED[one], "Allocated"),
        Figure(clusters.DEMANDED[one], "With pending", role=Role.DEMANDED),
        Figure(clusters.ROOT_FIGURE[one], "YARN's own figure", role=Role.USUAL),
    )
    for one in RESOURCES
}
OF_PARTITION = {
    one: (
        Figure(clusters.PARTITION_ALLOCATED[one], "allocated"),
        Figure(clusters.PARTITION_DEMANDED[one], "with pending", role=Role.DEMANDED),
    )
    for one in RESOURCES
}

# A parent repeats its children's use, so leaves and parents are listed apart.
MEMORY_OF_LEAVES, VCORES_OF_LEAVES = (
    Figure(queues.USED[one], f"{one.title} used", in_promql=Total(one.of(facts.USED).only(facts.LEAVES)))
    for one in (MEMORY, VCORES)
)
LEAF_QUEUES = Lines(
    "leaf queues", replace(waiting.PENDING_APPLICATIONS, id="yarn.queue.leaves", formula=Total(facts.LEAVES, "count"))
)
PARENT_QUEUES = Lines(
    "all of them",
    replace(waiting.PENDING_APPLICATIONS, id="yarn.queue.parents", formula=Total(facts.QUEUES.unless(facts.LEAVES))),
)
_USED_BY_PARENTS = replace(
    queues.USED[MEMORY], id="yarn.parent.memory.used", formula=Total(MEMORY.of(facts.USED).unless(facts.LEAVES))
)
MEMORY_OF_PARENTS = Figure(_USED_BY_PARENTS, "Memory used")
USED_BY_USERS = tuple(Figure(waiting.USER_USED[one], f"{one.title} used") for one in (MEMORY, VCORES))
OF_GUARANTEE = (
    *(Figure(queues.OF_GUARANTEE[one], f"{one.title}, of guarantee") for one in (MEMORY, VCORES)),
    Figure(queues.USED_CAPACITY, "YARN's own figure", role=Role.USUAL),
    Figure(queues.USED_UP, "Guarantee", words={0: "Has room", 1: "Used up"}),
)

NODE_CPU = Figure(nodes.NODE_CPU, "CPU used", Levels(warning=120))
NODE_ALLOCATED = tuple(Figure(nodes.NODE_ALLOCATED[one], one.title) for one in RESOURCES)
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
