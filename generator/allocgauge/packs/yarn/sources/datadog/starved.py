"""When YarnQueueStarved is critical, on the two sources that do not know what holds a queue's work back.

A monitor cannot give each queue its own cluster's figures, so every cluster that it watches has to be full.
"""

from collections.abc import Callable
from dataclasses import replace

from allocgauge.expr import Computed, Expr, Scope
from allocgauge.expr.switches import AnyOf
from allocgauge.kit.datadog.cases import whole_cluster
from allocgauge.model.datadog import Watch
from allocgauge.model.signals import Approximate, Variant
from allocgauge.packs.yarn.sources.datadog.cases import UNDER_A_LABEL
from allocgauge.packs.yarn.sources.datadog.openmetrics import collected
from allocgauge.packs.yarn.sources.datadog.openmetrics.root_queue import RootFigures
from allocgauge.packs.yarn.sources.datadog.stock_check import metrics as stock

_FULL_PERCENT = 95
_WHEN = (
    f"It is critical only in the default partition, while that is {_FULL_PERCENT}% full in every cluster that the "
    "monitor watches. An override gives a cluster a monitor of its own."
)


def _watch(variant: Variant, critical_if: Callable[[Scope], Expr]) -> Watch:
    assert isinstance(variant, Approximate)
    condition = Computed(variant.formula.dims, critical_if)
    return Watch(replace(variant, bound=f"{variant.bound} {_WHEN}"), critical_if=condition)


def from_stock_check(variant: Variant) -> Watch:
    return _watch(variant, lambda scope: whole_cluster(scope).roll_up(stock.ROOT_USED_SHARE, "min") >= _FULL_PERCENT)


def from_openmetrics(variant: Variant) -> Watch:
    """A standby's zeros rule out `min`, so the most room in any cluster is held against what the queue waits for."""

    def is_full(scope: Scope) -> Expr:
        if UNDER_A_LABEL in scope.where:  # a monitor cannot give each queue its own partition's figures either
            return scope.roll_up(collected.PENDING_CONTAINERS) * 0 > 0
        root = RootFigures(whole_cluster(scope))

        def out_of(resource: collected.CollectedResource) -> Expr:
            room = root.max(resource.available)
            is_slight = room * (_FULL_PERCENT / (100 - _FULL_PERCENT)) <= root.max(resource.allocated)
            return is_slight.only(scope.roll_up(resource.pending) > room)

        return AnyOf(out_of(collected.MEMORY), out_of(collected.VCORES).only(root.schedules_vcores))

    return _watch(variant, is_full)
