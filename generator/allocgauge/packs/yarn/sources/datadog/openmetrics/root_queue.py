"""What the root queue of the default partition shows about its cluster. A standby's zeros vanish in the sums."""

from dataclasses import dataclass

from allocgauge.expr import Call, Expr, Metric, Scope
from allocgauge.expr.switches import AnyOf, Holds, choose, near
from allocgauge.packs.yarn.sources.datadog.openmetrics import collected as m
from allocgauge.packs.yarn.sources.datadog.openmetrics.collected import MEMORY
from allocgauge.packs.yarn.sources.gauges.metrics import USUAL_MINIMUM_ALLOCATION


def not_overshot(reserved: Expr, available: Expr) -> Expr:
    """Whether a partition's allocated, reserved and available amounts add up to its size.

    Reservations may go past the size of a partition, and Available, which stops at 0, hides by how much.
    """
    return AnyOf(available > 0, reserved <= 0)


@dataclass(frozen=True)
class RootFigures:
    scope: Scope

    def sum(self, metric: Metric) -> Expr:
        return self.scope.roll_up(metric.where(queue="root", partition=""))

    def max(self, metric: Metric) -> Expr:
        return self.scope.roll_up(metric.where(queue="root", partition=""), "max")

    @property
    def is_single(self) -> Expr:
        """Whether only one ResourceManager reports a size.

        Several do if several clusters are selected, or if one has gone on standby and left its /prom frozen.
        """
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
        """The default partition's memory, and the condition under which that figure is right.

        Root's gauge is rounded, so it serves only to tell whether the partition has all the nodes. If it has, the
        figure is the cluster's memory. If not, it is the sum of root's allocated, reserved and available memory.
        """
        whole = self.scope.roll_up(MEMORY.capability)
        unlabelled = whole < self.sum(m.ROOT_MEMORY) + USUAL_MINIMUM_ALLOCATION
        counted, holds = self._memory_by_totals
        return choose(unlabelled, whole, counted), AnyOf(unlabelled, holds)

    @property
    def totals_hold(self) -> Expr:
        """Whether only one ResourceManager reports, and its totals have not drifted.

        Drift in any queue makes root's totals miss the partition's size by at least a container.
        """
        size = self.max(m.ROOT_MEMORY)
        counted, holds = self._memory_by_totals
        not_high = self.sum(MEMORY.allocated) + self.sum(MEMORY.available) < size + USUAL_MINIMUM_ALLOCATION
        return not_high.only(AnyOf(counted >= size - 0.5, Holds(holds) < 1)).only(self.is_single)

    @property
    def has_relative_capacities(self) -> Expr:
        """Whether capacities are percentages or weights.

        The shares of root's children sum to 1 with percentages, to 0 with weights, and to neither with absolute ones.
        """
        children = self.scope.roll_up(m.TOP_LEVEL_SHARE) / (self.sum(m.MEMORY_SHARE) > 0)
        # |sum - 0.5| is 0.5 for a sum of 0 and for a sum of 1, so one comparison tests for both.
        return near(Call("abs", children - 0.5), 0.5, 0.001)
