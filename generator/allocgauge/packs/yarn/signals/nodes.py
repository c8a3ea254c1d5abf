"""What containers really use, as the NodeManagers measure it."""

from allocgauge.expr import Fact, Ratio, Total
from allocgauge.model.signals import Signal
from allocgauge.packs.yarn import facts
from allocgauge.packs.yarn.facts import ENDED_SCRAPES, MEMORY, RESOURCES, VCORES, Resource

ONE_CONTAINER = ("application", "container")
_MEASURED_AS = {VCORES: "CPU", MEMORY: "Memory"}
_NEEDS_PERIOD = "A running container reports only if `yarn.nodemanager.container-metrics.period-ms` is above 0."


def _of_containers(
    name: str, title: str, used: Fact, of: Fact, definition: str, reading: str
) -> dict[Resource, Signal]:
    return {
        resource: Signal(
            id=f"yarn.container.{name.format(word.lower())}",
            title=f"{word} {title}, of allocation",
            formula=Ratio(resource.of(used), resource.of(of)),
            definition=definition,
            reading=reading,
            per=ONE_CONTAINER,
        )
        for resource, word in _MEASURED_AS.items()
    }


NODE_CPU = Signal(
    id="yarn.node.cpu.of_allocation",
    title="Node's CPU used, of allocation",
    formula=Ratio(facts.NODE_CPU_USED, VCORES.of(facts.NODE_ALLOCATED) > 0),
    definition="vcores that a node's containers use / vcores allocated to them",
    reading="Far below 100%, containers ask for more than they need. Above it, they take CPU from their neighbours.",
    per=("node",),
)
NODE_ALLOCATED = {
    resource: Signal(
        id=f"yarn.node.{resource.name}.allocated",
        title=f"{resource.title} allocated, of node",
        formula=Ratio.together(resource.of(facts.NODE_ALLOCATED), resource.of(facts.NODE_SIZE)),
        definition=f"{resource.name} allocated to a node's containers / {resource.name} that it offers",
        reading="A NodeManager rounds allocated memory up to a whole GiB.",
        per=("node",),
    )
    for resource in RESOURCES
}
OF_ALLOCATION = _of_containers(
    "{}.of_allocation",
    "used",
    facts.CONTAINER_MEAN,
    facts.CONTAINER_MEASURED,
    "the latest mean use of containers / what is allocated to them",
    f"Above 100%, a container takes more than it asked for. {_NEEDS_PERIOD}",
)
PEAK = _of_containers(
    "{}.peak",
    "at its peak",
    facts.CONTAINER_PEAK,
    facts.CONTAINER_ALLOCATED,
    "the highest sample in each container's life / what is allocated to it",
    "Size containers by it. Over several containers it adds up peaks that need not have coincided.",
)
ENDED = _of_containers(
    "ended.{}.of_allocation",
    "of ended containers",
    facts.ENDED_MEAN,
    facts.ENDED_ALLOCATED,
    f"the last mean use of containers that ended in the last {ENDED_SCRAPES} scrapes / their allocation",
    "With default settings a container reports only for 10 s after it ends, so this is a sample of them.",
)

UNUSED_AT_PEAK = Signal(
    id="yarn.container.memory.unused",
    title="Memory unused at its peak",
    formula=Total(MEMORY.of(facts.CONTAINER_ALLOCATED) - MEMORY.of(facts.CONTAINER_PEAK)),
    definition="memory allocated to containers - the highest sample in each one's life",
    reading=f"A container that has just started may still grow. {_NEEDS_PERIOD}",
    per=ONE_CONTAINER,
)

OF_CONTAINERS = (*OF_ALLOCATION.values(), *PEAK.values(), *ENDED.values(), UNUSED_AT_PEAK)
SIGNALS = (NODE_CPU, *NODE_ALLOCATED.values(), *OF_CONTAINERS)
