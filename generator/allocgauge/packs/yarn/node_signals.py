"""What containers really use, as the NodeManagers measure it."""

from allocgauge.expr import Expr, Named, OverTime, Ratio
from allocgauge.model.signals import Signal
from allocgauge.packs.yarn import metrics as m
from allocgauge.packs.yarn.metrics import CONTAINER, CONTAINER_CPU, CONTAINER_MEMORY, RESOURCES, VCORES, Usage

# Each period allows one snapshot, and another reader may take it. So up to four scrapes in ten miss a container.
BRIDGED_SCRAPES = 5
ENDED_SCRAPES = 30
ONE_CONTAINER = ("application", "container")


def _peak(usage: Usage, scrapes: int) -> Expr:
    """The highest starts at the smallest positive float. It stands for 0 only once the lowest shows a real reading."""
    highest, lowest = (OverTime("last", gauge, scrapes) for gauge in (usage.highest, usage.lowest))
    return (highest >= 1) | lowest.equals(0)


def _mean(usage: Usage, scrapes: int) -> Expr:
    """The latest reading. A snapshot with no new sample reads 0, and old releases write "no reading" as a negative."""
    latest, earlier = (
        (OverTime(pick, usage.mean, scrapes) >= 0).unless(OverTime(pick, usage.new_samples, scrapes).equals(0))
        for pick in ("last", "max")
    )
    always_idle = OverTime("last", usage.lowest, scrapes).equals(0).only(OverTime("last", usage.highest, scrapes) < 1)
    return latest | earlier | always_idle


def _of_allocation(usage: Usage, reading: Expr, scrapes: int = BRIDGED_SCRAPES, record: bool = False) -> Ratio:
    def part(name: str, figure: Expr) -> Expr:
        return Named(f"container:yarn_{usage.name}:{name}", figure) if record else figure

    # On /prom, a container's series are replaced once its process id is known.
    used = part("used", reading.reduce("max", CONTAINER).to(usage.limit.unit))
    limit = OverTime("last", usage.limit, scrapes).reduce("max", CONTAINER) > 0
    return Ratio.together(used.only(limit), part("allocated", limit.only(used)))


MEAN_OF_ALLOCATION = {
    usage: _of_allocation(usage, _mean(usage, BRIDGED_SCRAPES), record=True)
    for usage in (CONTAINER_CPU, CONTAINER_MEMORY)
}

NODE_CPU = Signal(
    id="yarn.node.cpu.of_allocation",
    title="Node's CPU used, of allocation",
    formula=Ratio(used=m.NODE_CPU >= 0, of=VCORES.node_allocated > 0),
    definition="vcores that a node's containers use / vcores allocated to them",
    reading="Far below 100%, containers ask for more than they need. Above it, they take CPU from their neighbours.",
    per=("node",),
)

NODE_ALLOCATED = {
    one: Signal(
        id=f"yarn.node.{one.name}.allocated",
        title=f"{one.name.capitalize()} allocated, of node",
        formula=Ratio.together(one.node_allocated >= 0, (one.node_allocated >= 0) + one.node_available),
        definition=f"{one.name} allocated to a node's containers / {one.name} that it offers",
        reading="A NodeManager rounds allocated memory up to a whole GiB.",
        per=("node",),
    )
    for one in RESOURCES
}

_TITLES = {CONTAINER_CPU: "CPU", CONTAINER_MEMORY: "Memory"}
_SETTING = "A running container reports only if `yarn.nodemanager.container-metrics.period-ms` is above 0."

OF_ALLOCATION = {
    usage: Signal(
        id=f"yarn.container.{usage.name}.of_allocation",
        title=f"{title} used, of allocation",
        formula=MEAN_OF_ALLOCATION[usage],
        definition="the latest mean use of containers / what is allocated to them",
        reading=f"Above 100%, a container takes more than it asked for. {_SETTING}",
        per=ONE_CONTAINER,
    )
    for usage, title in _TITLES.items()
}

PEAK = {
    usage: Signal(
        id=f"yarn.container.{usage.name}.peak",
        title=f"{title} at its peak, of allocation",
        formula=_of_allocation(usage, _peak(usage, BRIDGED_SCRAPES)),
        definition="the highest sample in each container's life / what is allocated to it",
        reading="Size containers by it. Over several containers it adds up peaks that need not have coincided.",
        per=ONE_CONTAINER,
    )
    for usage, title in _TITLES.items()
}

_ENDED = OverTime("last", m.FINISH_TIME, ENDED_SCRAPES) > 0
ENDED = {
    usage: Signal(
        id=f"yarn.container.ended.{usage.name}.of_allocation",
        title=f"{title} of ended containers, of allocation",
        formula=_of_allocation(usage, _mean(usage, ENDED_SCRAPES).only(_ENDED), ENDED_SCRAPES),
        definition=f"the last mean use of containers that ended in the last {ENDED_SCRAPES} scrapes / their allocation",
        reading="With default settings a container reports only for 10 s after it ends, so this is a sample of them.",
        per=ONE_CONTAINER,
    )
    for usage, title in _TITLES.items()
}

SIGNALS = (NODE_CPU, *NODE_ALLOCATED.values(), *OF_ALLOCATION.values(), *PEAK.values(), *ENDED.values())
