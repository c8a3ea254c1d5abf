"""A queue's use and limits, from what our Agent configs collect. A standby's zeros vanish in the sums."""

from dataclasses import dataclass

from allocgauge.expr import Call, Expr, Metric, Number, OverTime, Scope
from allocgauge.expr.switches import AnyOf, Extreme, Holds, choose, near
from allocgauge.packs.yarn.books import USUAL_MINIMUM_ALLOCATION
from allocgauge.packs.yarn.datadog import collected as m
from allocgauge.packs.yarn.datadog.cases import Case, whole_cluster
from allocgauge.packs.yarn.datadog.collected import MEMORY, VCORES, Resource


def _has_room(available: Metric, scope: Scope) -> Expr:
    """All through the rollup bucket, or else a mean of the books would not add up to the guarantee."""
    return scope.roll_up(OverTime("min", available, 1)) > 0


def not_overshot(reserved: Expr, available: Expr) -> Expr:
    """Reservations may go past the size of a partition, and Available, which stops at 0, hides by how much."""
    return AnyOf(available > 0, reserved <= 0)


def _root(metric: Metric) -> Expr:
    return metric.where(queue="root", partition="")


@dataclass(frozen=True)
class Cluster:
    """What root in the default partition says about its cluster."""

    scope: Scope

    def sum(self, metric: Metric) -> Expr:
        return self.scope.roll_up(_root(metric))

    def max(self, metric: Metric) -> Expr:
        return self.scope.roll_up(_root(metric), "max")

    @property
    def is_one(self) -> Expr:
        """Not several clusters, nor a ResourceManager that has gone on standby and left its /prom frozen."""
        return self.sum(m.ROOT_MEMORY) <= self.max(m.ROOT_MEMORY)

    @property
    def counts_vcores(self) -> Expr:
        """The default calculator gives every queue one vcore, root too."""
        return self.max(m.GUARANTEED_VCORES) > 1

    @property
    def counted(self) -> tuple[Expr, Expr]:
        """The memory by root's books, and the condition under which that is right."""
        reserved, available = self.sum(MEMORY.reserved), self.sum(MEMORY.available)
        return self.sum(MEMORY.allocated) + reserved + available, not_overshot(reserved, available)

    @property
    def memory(self) -> tuple[Expr, Expr]:
        """As `counted`. Root's gauge is rounded down, so it only tells whether all nodes are in this partition."""
        whole = self.scope.roll_up(MEMORY.capability)
        unlabelled = whole < self.sum(m.ROOT_MEMORY) + USUAL_MINIMUM_ALLOCATION
        counted, holds = self.counted
        return choose(unlabelled, whole, counted), AnyOf(unlabelled, holds)

    @property
    def sound(self) -> Expr:
        """One ResourceManager, and no drift. Any queue's drift makes root's books miss its size by a container."""
        size = self.max(m.ROOT_MEMORY)
        counted, holds = self.counted
        not_high = self.sum(MEMORY.allocated) + self.sum(MEMORY.available) < size + USUAL_MINIMUM_ALLOCATION
        return not_high.only(AnyOf(counted >= size - 0.5, Holds(holds) < 1)).only(self.is_one)

    @property
    def proportional(self) -> Expr:
        """Root's children add up to 1 in percent mode and to 0 in weight mode. Absolute ones do neither."""
        children = self.scope.roll_up(m.TOP_LEVEL_SHARE) / (self.sum(m.MEMORY_SHARE) > 0)
        # Both 0 and 1 lie a half away from a half.
        return near(Call("abs", children - 0.5), 0.5, 0.001)


@dataclass(frozen=True)
class Queue:
    case: Case

    @property
    def cluster(self) -> Cluster:
        return Cluster(whole_cluster(self.case.scope))

    def sum(self, metric: Metric) -> Expr:
        return self.case.scope.roll_up(metric)

    @property
    def share(self) -> Expr:
        return self.case.scope.roll_up(m.MEMORY_SHARE, "max")

    @property
    def is_fair(self) -> Expr:
        return self.share > 1

    def booked(self, resource: Resource) -> Expr:
        return self.sum(resource.allocated) + self.sum(resource.reserved)

    def used(self, resource: Resource) -> Expr:
        """The Capacity Scheduler counts reservations as use. The Fair Scheduler, which has no labels, does not."""
        if self.case.labelled:
            return self.booked(resource)
        return self.sum(resource.allocated) + self.sum(resource.reserved) * Holds(self.share <= 1)

    def guarantee(self, resource: Resource) -> tuple[Expr, Expr]:
        """The guarantee, and the condition under which it is right. While there is room, the books add up to it."""
        room = _has_room(resource.available, self.case.scope)
        books = self.used(resource) + self.sum(resource.available)
        if self.case.labelled:
            return books, room
        published_holds: Expr = AnyOf(self.is_fair, self.cluster.proportional)
        if resource is VCORES:
            return choose(room, books, self.sum(m.GUARANTEED_VCORES)), AnyOf(room, published_holds)
        # The default calculator makes even an absolute queue's share that of its memory.
        size, size_holds = self.cluster.memory
        published_holds = AnyOf(published_holds, self.cluster.max(m.GUARANTEED_VCORES) <= 1).only(size_holds)
        published = self.share / (self.cluster.max(m.MEMORY_SHARE) > 0) * size
        return choose(room, books, published), AnyOf(room, published_holds)

    def maximum(self, resource: Resource) -> tuple[Expr, Expr]:
        """As `guarantee`. An unlimited Fair queue has the whole cluster."""
        limit = Extreme("min", self.sum(resource.maximum), whole_cluster(self.case.scope).roll_up(resource.capability))
        return limit, AnyOf(self.is_fair, self.cluster.proportional)


def vcores_or_nothing(used: Expr, of: Expr, counted: Expr) -> Expr:
    """A fraction that is 0, not absent, where there is no limit in vcores, so that memory's can still be the larger."""
    return used / Extreme("max", of, Number(1)) * Holds(counted.only(of > 0))
