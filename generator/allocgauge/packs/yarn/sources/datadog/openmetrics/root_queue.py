"""What root in the default partition says about its cluster. A standby's zeros vanish in the sums."""

from dataclasses import dataclass

from allocgauge.expr import Call, Expr, Metric, Scope
from allocgauge.expr.switches import AnyOf, Holds, choose, near
from allocgauge.packs.yarn.sources.datadog.openmetrics import collected as m
from allocgauge.packs.yarn.sources.datadog.openmetrics.collected import MEMORY
from allocgauge.packs.yarn.sources.gauges.metrics import USUAL_MINIMUM_ALLOCATION


def not_overshot(reserved: Expr, available: Expr) -> Expr:
    """Reservations may go past the size of a partition, and Available, which stops at 0, hides by how much."""
    return AnyOf(available > 0, reserved <= 0)


@dataclass(frozen=True)
class Root:
    scope: Scope

    def sum(self, metric: Metric) -> Expr:
        return self.scope.roll_up(metric.where(queue="root", partition=""))

    def max(self, metric: Metric) -> Expr:
        return self.scope.roll_up(metric.where(queue="root", partition=""), "max")

    @property
    def is_one(self) -> Expr:
        """Not several clusters, nor a ResourceManager that has gone on standby and left its /prom frozen."""
        return self.sum(m.ROOT_MEMORY) <= self.max(m.ROOT_MEMORY)

    @property
    def schedules_vcores(self) -> Expr:
        """The default calculator gives every queue one vcore, root too."""
        return self.max(m.GUARANTEED_VCORES) > 1

    @property
    def _memory_by_totals(self) -> tuple[Expr, Expr]:
        reserved, available = self.sum(MEMORY.reserved), self.sum(MEMORY.available)
        return self.sum(MEMORY.allocated) + reserved + available, not_overshot(reserved, available)

    @property
    def memory(self) -> tuple[Expr, Expr]:
        """The partition's, and when that is right. Root's gauge is rounded, and only tells if it has all the nodes."""
        whole = self.scope.roll_up(MEMORY.capability)
        unlabelled = whole < self.sum(m.ROOT_MEMORY) + USUAL_MINIMUM_ALLOCATION
        counted, holds = self._memory_by_totals
        return choose(unlabelled, whole, counted), AnyOf(unlabelled, holds)

    @property
    def sound(self) -> Expr:
        """One ResourceManager, and no drift. Any queue's drift makes root's totals miss its size by a container."""
        size = self.max(m.ROOT_MEMORY)
        counted, holds = self._memory_by_totals
        not_high = self.sum(MEMORY.allocated) + self.sum(MEMORY.available) < size + USUAL_MINIMUM_ALLOCATION
        return not_high.only(AnyOf(counted >= size - 0.5, Holds(holds) < 1)).only(self.is_one)

    @property
    def relative(self) -> Expr:
        """Root's children add up to 1 with percentages, and to 0 with weights. Absolute ones do neither."""
        children = self.scope.roll_up(m.TOP_LEVEL_SHARE) / (self.sum(m.MEMORY_SHARE) > 0)
        # Both 0 and 1 lie a half away from a half.
        return near(Call("abs", children - 0.5), 0.5, 0.001)
