"""What nodes and containers hold and use."""

from collections.abc import Callable

from allocgauge.expr import RECORDED, Expr, Named, OverTime, Switch
from allocgauge.packs.yarn import facts
from allocgauge.packs.yarn.facts import CONTAINER, ENDED_SCRAPES
from allocgauge.packs.yarn.sources.gauges import metrics as m
from allocgauge.packs.yarn.sources.gauges.metrics import CONTAINER_CPU, CONTAINER_MEMORY, ContainerGauges
from allocgauge.packs.yarn.sources.gauges.shapes import both, each_resource, one_or_zero

# Each period allows one snapshot, and another reader may take it. So up to four scrapes in ten miss a container.
BRIDGED_SCRAPES = 5


def latest(gauge: Expr, scrapes: int = BRIDGED_SCRAPES) -> Expr:
    return OverTime("last", gauge, scrapes)


def _peak(gauges: ContainerGauges) -> Expr:
    """The highest sample. Max starts at the smallest positive float, which means 0 only once Min shows a real 0."""
    return (latest(gauges.highest) >= 1) | latest(gauges.lowest).equals(0)


def _mean(gauges: ContainerGauges, scrapes: int = BRIDGED_SCRAPES) -> Expr:
    """The latest mean, or the highest of the last few scrapes if the latest is not a real reading.

    A snapshot with no new sample reads 0, and old releases write "no reading" as a negative.
    """
    last, earlier = (
        (OverTime(pick, gauges.mean, scrapes) >= 0).unless(OverTime(pick, gauges.new_samples, scrapes).equals(0))
        for pick in ("last", "max")
    )
    always_idle = latest(gauges.lowest, scrapes).equals(0).only(latest(gauges.highest, scrapes) < 1)
    return last | earlier | always_idle


def _per_container(gauges: ContainerGauges, reading: Expr) -> Expr:
    """One series for each container. On /prom, a container's series are replaced once its process id is known."""
    return reading.reduce("max", CONTAINER).to(gauges.limit.unit)


def _cpu_and_memory(reading: Callable[[ContainerGauges], Expr]) -> Expr:
    return both(*(_per_container(gauges, reading(gauges)) for gauges in (CONTAINER_CPU, CONTAINER_MEMORY)))


def _measured(gauges: ContainerGauges) -> tuple[Expr, Expr]:
    """The mean and the allocation. Both records have the same containers, so that their sums can be divided."""
    mean = _per_container(gauges, _mean(gauges))
    limit = _per_container(gauges, latest(gauges.limit) > 0)
    name, unit = f"container:yarn_{gauges.name}", f"in {gauges.limit.unit.value}"
    used = Named(f"{name}:used", mean, f"The {gauges.name} that each container uses, {unit}")
    allocated = Named(
        f"{name}:allocated", limit.only(used), f"The allocation of each container that is measured, {unit}"
    )
    return Switch(RECORDED, yes=used, no=mean), Switch(RECORDED, yes=allocated, no=limit)


_MEANS, _MEASURED = zip(_measured(CONTAINER_CPU), _measured(CONTAINER_MEMORY), strict=True)
_ENDED = latest(m.FINISH_TIME, ENDED_SCRAPES) > 0
_LOWEST = latest(CONTAINER_CPU.lowest).reduce("min", CONTAINER)

FACTS = {
    facts.NODE_SIZE: each_resource(
        lambda resource: ((resource.node_allocated >= 0) + resource.node_available).to(resource.unit)
    ),
    facts.NODE_ALLOCATED: each_resource(lambda resource: (resource.node_allocated >= 0).to(resource.unit)),
    facts.NODE_CPU_USED: m.NODE_CPU >= 0,
    facts.CONTAINER_MEAN: both(*_MEANS),
    facts.CONTAINER_MEASURED: both(*_MEASURED),
    facts.CONTAINER_PEAK: _cpu_and_memory(_peak),
    facts.CONTAINER_ALLOCATED: _cpu_and_memory(lambda gauges: latest(gauges.limit) > 0),
    facts.RUNNING_ALLOCATED: _per_container(CONTAINER_MEMORY, (CONTAINER_MEMORY.limit > 0).unless(m.FINISH_TIME > 0)),
    facts.ENDED_MEAN: _cpu_and_memory(lambda gauges: _mean(gauges, ENDED_SCRAPES).only(_ENDED)),
    facts.ENDED_ALLOCATED: _cpu_and_memory(lambda gauges: latest(gauges.limit, ENDED_SCRAPES) > 0),
    facts.SENTINEL_READING: one_or_zero(_LOWEST < 0, _LOWEST),
}
OF_CONTAINERS = {fact: formula for fact, formula in FACTS.items() if "container" in fact.dims}
# Beside `allocgauge export`, a node's own gauges only show that its NodeManager reports.
BESIDE_REST = {metric for metric in m.ALL if "container" in metric.dims} | {
    m.VCORES.node_allocated,
    m.MEMORY.node_allocated,
}
