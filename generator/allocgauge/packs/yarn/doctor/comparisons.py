"""The usual figures that `report` sets beside YARN's right ones."""

from allocgauge.expr import Computed, Expr, Ratio, Scope, Total, Unit
from allocgauge.model.diagnosis import Comparison, Usual
from allocgauge.packs.yarn import facts
from allocgauge.packs.yarn.signals import clusters, nodes, queues
from allocgauge.packs.yarn.sources.gauges import metrics as m
from allocgauge.packs.yarn.sources.gauges.metrics import ResourceGauges
from allocgauge.packs.yarn.sources.gauges.nodemanagers import latest
from allocgauge.packs.yarn.sources.gauges.resourcemanagers import ACTIVE
from allocgauge.packs.yarn.sources.gauges.shapes import at_root, default_partition, every_partition


def _of_gauge(resource: ResourceGauges, gauge: Expr) -> Ratio:
    return Ratio.together(
        default_partition(resource.default.allocated.only(ACTIVE)), default_partition(gauge.only(ACTIVE))
    )


def _of_room(resource: ResourceGauges) -> Ratio:
    """What is left to do where YARN publishes no UsedCapacity: under the Fair Scheduler, and in labelled partitions."""
    default, partitioned = resource.default, resource.partitioned
    allocated = every_partition(default.allocated.unless(m.USED_CAPACITY), partitioned.allocated).only(ACTIVE)
    return Ratio.together(allocated, allocated + every_partition(default.available, partitioned.available))


def _of_guarantee(one: facts.Resource, resource: ResourceGauges) -> Comparison:
    gauge = resource.guaranteed
    usual = (
        Usual("YARN shows"),
        Usual("Allocated / (Allocated + Available) gives", _of_room(resource)),
        Usual(f"Allocated / {gauge.name} gives", _of_gauge(resource, gauge), always=False),
    )
    return Comparison(queues.OF_GUARANTEE[one], queues.QUEUE, usual)


def _of_maximum(one: facts.Resource, resource: ResourceGauges) -> Comparison:
    usual = (
        Usual(f"Allocated / {gauge.name} gives", _of_gauge(resource, gauge))
        for gauge in (resource.max_capacity, resource.max_share)
    )
    return Comparison(queues.OF_MAXIMUM[one], queues.QUEUE, tuple(usual))


def _core_percent(scope: Scope) -> Expr:
    return scope.roll_up(latest(m.CORE_PERCENT).reduce("max", facts.CONTAINER))


_PENDING_AT_ROOT = Total(at_root(m.PENDING_CONTAINERS).only(ACTIVE))

# Where GPUs lead, YARN's own figure is about them, and the report says why it has none to set beside it.
_LED_BY_ANOTHER = Total(facts.USED_CAPACITY.to(Unit.PERCENT).only(facts.OTHER_RESOURCE_LEADS > 0), "max")

COMPARISONS = (
    *map(_of_guarantee, facts.RESOURCES, m.RESOURCES),
    Comparison(queues.DOMINANT, queues.QUEUE, (Usual("YARN shows", _LED_BY_ANOTHER),), only_beside_usual=True),
    *map(_of_maximum, facts.RESOURCES, m.RESOURCES),
    *(Comparison(clusters.ALLOCATED[one], (), (Usual("the root queue shows"),)) for one in facts.RESOURCES),
    Comparison(clusters.PENDING_CONTAINERS, (), (Usual("the root queue shows", _PENDING_AT_ROOT, always=False),)),
    Comparison(
        nodes.OF_ALLOCATION[facts.VCORES],
        ("container",),
        (Usual("PCpuUsagePercent shows", Computed(facts.CONTAINER, _core_percent)),),
    ),
    Comparison(nodes.NODE_CPU, ("node",), ()),
)
