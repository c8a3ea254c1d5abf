"""The usual figures that `report` sets beside YARN's right ones."""

from allocgauge.expr import Computed, Expr, OverTime, Ratio, Scope, Total
from allocgauge.model.diagnosis import Comparison, Usual
from allocgauge.packs.yarn import cluster_signals as clusters
from allocgauge.packs.yarn import metrics as m
from allocgauge.packs.yarn import node_signals as nodes
from allocgauge.packs.yarn import queue_signals as queues
from allocgauge.packs.yarn.books import ACTIVE, at_root, default_partition, every_partition
from allocgauge.packs.yarn.metrics import RESOURCES, Resource


def _of_gauge(resource: Resource, gauge: Expr) -> Ratio:
    return Ratio.together(
        default_partition(resource.default.allocated.only(ACTIVE)), default_partition(gauge.only(ACTIVE))
    )


def _of_room(resource: Resource) -> Ratio:
    """What is left to do where YARN publishes no UsedCapacity: under the Fair Scheduler, and in labelled partitions."""
    default, partitioned = resource.default, resource.partitioned
    allocated = every_partition(default.allocated.unless(m.USED_CAPACITY), partitioned.allocated).only(ACTIVE)
    return Ratio.together(allocated, allocated + every_partition(default.available, partitioned.available))


def _of_guarantee(resource: Resource) -> Comparison:
    gauge = resource.guaranteed
    usual = (
        Usual("YARN shows"),
        Usual("Allocated / (Allocated + Available) gives", _of_room(resource)),
        Usual(f"Allocated / {gauge.name} gives", _of_gauge(resource, gauge), always=False),
    )
    return Comparison(queues.OF_GUARANTEE[resource], queues.QUEUE, usual)


def _of_maximum(resource: Resource) -> Comparison:
    usual = (
        Usual(f"Allocated / {gauge.name} gives", _of_gauge(resource, gauge))
        for gauge in (resource.max_capacity, resource.max_share)
    )
    return Comparison(queues.OF_MAXIMUM[resource], queues.QUEUE, tuple(usual))


def _core_percent(scope: Scope) -> Expr:
    latest = OverTime("last", m.CORE_PERCENT, nodes.BRIDGED_SCRAPES).reduce("max", m.CONTAINER)
    return scope.roll_up(latest)


_BOOKED_PENDING = Total(at_root(m.PENDING_CONTAINERS).only(ACTIVE))

COMPARISONS = (
    *map(_of_guarantee, RESOURCES),
    *map(_of_maximum, RESOURCES),
    *(Comparison(clusters.ALLOCATED[one], (), (Usual("the root queue shows"),)) for one in RESOURCES),
    Comparison(clusters.PENDING_CONTAINERS, (), (Usual("the root queue shows", _BOOKED_PENDING, always=False),)),
    Comparison(
        nodes.OF_ALLOCATION[m.CONTAINER_CPU],
        ("container",),
        (Usual("PCpuUsagePercent shows", Computed(m.CONTAINER, _core_percent)),),
    ),
    Comparison(nodes.NODE_CPU, ("node",), ()),
)
