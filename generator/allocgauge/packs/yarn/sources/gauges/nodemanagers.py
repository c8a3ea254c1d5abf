"""What nodes and containers hold and use."""

from collections.abc import Callable

from allocgauge.expr import RECORDED, Expr, Named, OverTime, Switch
from allocgauge.packs.yarn import facts
from allocgauge.packs.yarn.facts import CONTAINER, ENDED_SCRAPES
from allocgauge.packs.yarn.sources.gauges import metrics as m
from allocgauge.packs.yarn.sources.gauges.metrics import CONTAINER_CPU, CONTAINER_MEMORY, Usage
from allocgauge.packs.yarn.sources.gauges.shapes import both, each_resource, one_or_zero

# Each period allows one snapshot, and another reader may take it. So up to four scrapes in ten miss a container.
BRIDGED_SCRAPES = 5


def latest(gauge: Expr, scrapes: int = BRIDGED_SCRAPES) -> Expr:
    return OverTime("last", gauge, scrapes)


def _peak(usage: Usage) -> Expr:
    """The highest starts at the smallest positive float. It stands for 0 only once the lowest shows a real reading."""
    return (latest(usage.highest) >= 1) | latest(usage.lowest).equals(0)


def _mean(usage: Usage, scrapes: int = BRIDGED_SCRAPES) -> Expr:
    """The latest reading. A snapshot with no new sample reads 0, and old releases write "no reading" as a negative."""
    last, earlier = (
        (OverTime(pick, usage.mean, scrapes) >= 0).unless(OverTime(pick, usage.new_samples, scrapes).equals(0))
        for pick in ("last", "max")
    )
    always_idle = latest(usage.lowest, scrapes).equals(0).only(latest(usage.highest, scrapes) < 1)
    return last | earlier | always_idle


def _per_container(usage: Usage, reading: Expr) -> Expr:
    """On /prom, a container's series are replaced once its process id is known."""
    return reading.reduce("max", CONTAINER).to(usage.limit.unit)


def _each(reading: Callable[[Usage], Expr]) -> Expr:
    return both(*(_per_container(usage, reading(usage)) for usage in (CONTAINER_CPU, CONTAINER_MEMORY)))


def _measured(usage: Usage) -> tuple[Expr, Expr]:
    """The mean and the allocation. Both records have the same containers, so that their sums can be divided."""
    mean = _per_container(usage, _mean(usage))
    limit = _per_container(usage, latest(usage.limit) > 0)
    name, unit = f"container:yarn_{usage.name}", f"in {usage.limit.unit.value}"
    used = Named(f"{name}:used", mean, f"The {usage.name} that each container uses, {unit}")
    allocated = Named(
        f"{name}:allocated", limit.only(used), f"The allocation of each container that is measured, {unit}"
    )
    return Switch(RECORDED, yes=used, no=mean), Switch(RECORDED, yes=allocated, no=limit)


_MEANS, _MEASURED = zip(_measured(CONTAINER_CPU), _measured(CONTAINER_MEMORY), strict=True)
_ENDED = latest(m.FINISH_TIME, ENDED_SCRAPES) > 0
_LOWEST = latest(CONTAINER_CPU.lowest).reduce("min", CONTAINER)

FACTS = {
    facts.NODE_SIZE: each_resource(lambda one: ((one.node_allocated >= 0) + one.node_available).to(one.unit)),
    facts.NODE_ALLOCATED: each_resource(lambda one: (one.node_allocated >= 0).to(one.unit)),
    facts.NODE_CPU_USED: m.NODE_CPU >= 0,
    facts.CONTAINER_MEAN: both(*_MEANS),
    facts.CONTAINER_MEASURED: both(*_MEASURED),
    facts.CONTAINER_PEAK: _each(_peak),
    facts.CONTAINER_ALLOCATED: _each(lambda usage: latest(usage.limit) > 0),
    facts.ENDED_MEAN: _each(lambda usage: _mean(usage, ENDED_SCRAPES).only(_ENDED)),
    facts.ENDED_ALLOCATED: _each(lambda usage: latest(usage.limit, ENDED_SCRAPES) > 0),
    facts.SENTINEL_READING: one_or_zero(_LOWEST < 0, _LOWEST),
}
