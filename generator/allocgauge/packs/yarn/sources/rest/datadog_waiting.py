"""Starved queues, waits, preemption and nodes by state, as Datadog reads them from the exporter."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from allocgauge.expr import Computed, Earlier, Expr, Extreme, Number, Picked, Scope, Total, Unit, units
from allocgauge.model.datadog import Watch
from allocgauge.model.signals import Approximate, Exact, Variant
from allocgauge.packs.yarn.facts import CLUSTER, MEMORY, Limit, Resource
from allocgauge.packs.yarn.signals import outages, preemption, waiting
from allocgauge.packs.yarn.sources.rest import metrics as m

_RESTARTS = "It needs an hour of history, and reads too low for an hour after a restart or failover."


def only_while(holds: Callable[[Scope], Expr], variant: Exact) -> Exact:
    figure = variant.formula
    return replace(variant, formula=Computed(figure.dims, lambda scope: figure.build(scope).only(holds(scope))))


def starved(of_guarantee: Exact) -> tuple[Watch, Watch]:
    """Two monitors, since a formula that reads two limits is absent for a queue that has met only one."""

    def lacks_room(scope: Scope) -> Expr:
        return scope.roll_up(m.WAITING_CONTAINERS.where(limit=Limit.PARTITION_FULL)) > 0

    def is_held_back(scope: Scope) -> Expr:
        """Where applications are stuck, YarnApplicationsWaiting warns instead, and names the limit."""
        containers = scope.roll_up(m.WAITING_CONTAINERS.where_not(limit=Limit.PARTITION_FULL))
        return (containers > 0).only(scope.roll_up(m.WAITING_APPLICATIONS) <= 0)

    without_room, held_back = (only_while(holds, of_guarantee) for holds in (lacks_room, is_held_back))
    caution = "This is a warning at most: what holds the work back is not a lack of room."
    return Watch(without_room), Watch(held_back, "held back", false_alarm=caution)


def _rise(total: Expr, scope: Scope) -> Expr:
    return Extreme("max", scope.roll_up(total) - scope.roll_up(Earlier(total, preemption.WINDOW)), Number(0))


def _lost(resource: Resource, scope: Scope) -> Expr:
    unit = Unit.BYTES if resource is MEMORY else resource.unit
    seconds = _rise(Picked(m.PREEMPTED_SECONDS, "resource", resource.name, unit), scope)
    return seconds / (preemption.WINDOW.total_seconds() * units.factor(resource.unit, unit))


_QUEUE = CLUSTER | {"queue"}
VARIANTS: dict[str, Variant] = {
    waiting.LONGEST_WAIT.id: Exact(Computed(_QUEUE | {"partition"}, Total(m.LONGEST_WAIT, "max").build)),
    outages.IN_STATE.id: Exact(Computed(CLUSTER | {"state"}, Total(m.CLUSTER_NODES).build)),
    preemption.CONTAINERS.id: Approximate(Computed(_QUEUE, partial(_rise, m.PREEMPTED_CONTAINERS)), _RESTARTS),
    **{
        signal.id: Approximate(Computed(_QUEUE, partial(_lost, resource)), _RESTARTS)
        for resource, signal in preemption.LOST.items()
    },
}
