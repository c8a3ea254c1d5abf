"""The highest use of each task in a board's time range, and how much of its reservations that leaves unused.

A peak is the highest raw sample of the task in any allocation. So it outlasts a deployment, and no step skips it.
"""

from dataclasses import dataclass, replace

from allocgauge.expr import RECORDED, Computed, Expr, Extreme, OverTime, Scope, Switch, percent
from allocgauge.packs.nomad import metrics as m
from allocgauge.packs.nomad.signals import tasks
from allocgauge.packs.nomad.signals.drivers import NO_EXEC2, unless_ruled_out


def _highest(gauge: Expr) -> Expr:
    return OverTime("max", gauge, "$__range")


# For a driver without rss: the highest usage in a step, less the lowest cache. It can be a little high, but never low.
_AT_MOST_IN_STEP = OverTime("max", m.USAGE, "$__interval") - OverTime("min", m.CACHE, "$__interval")
_UP_TO_THE_LAST_STEP = OverTime("max", _AT_MOST_IN_STEP, "$__range", step="$__interval")
_WITHOUT_RSS = Extreme("max", _UP_TO_THE_LAST_STEP, _AT_MOST_IN_STEP).only(_highest(m.CACHE) > 0)
_HIGHEST_READING = (_highest(m.RSS) > 0) | unless_ruled_out(NO_EXEC2, _WITHOUT_RSS)


@dataclass(frozen=True)
class Peaks:
    highest: Expr
    reserved: Expr  # what is reserved by the live tasks whose use is known

    @property
    def of_task(self) -> Computed:
        """The peak itself, for tasks that still have a live allocation."""

        def build(scope: Scope) -> Expr:
            return scope.roll_up(self.highest, "max").only(scope.roll_up(self.reserved))

        return Computed(m.TASK_KIND, build)

    @property
    def unused(self) -> Computed:
        """Reservations less peaks. A task that has passed its reservation counts as 0, not as a negative amount."""

        def build(scope: Scope) -> Expr:
            reserved, needed = self._for_each_task(scope)
            return ((reserved - needed) > 0).reduce("sum", scope.by)

        return Computed(m.TASK_KIND, build)

    @property
    def of_reservation(self) -> Computed:
        def build(scope: Scope) -> Expr:
            reserved, needed = self._for_each_task(scope)
            return percent(needed.reduce("sum", scope.by), reserved.reduce("sum", scope.by))

        return Computed(m.TASK_KIND, build)

    def _for_each_task(self, scope: Scope) -> tuple[Expr, Expr]:
        """What each task's live allocations reserve, and what they would use if all were at the task's peak."""
        by_task = replace(scope, by=scope.by | {"cluster", *tasks.TASK})
        allocations = by_task.roll_up(self.reserved, "count")
        return by_task.roll_up(self.reserved), allocations * by_task.roll_up(self.highest, "max")


CPU = Peaks(Switch(RECORDED, yes=_highest(tasks.MOST_MHZ), no=_highest(m.CPU_TICKS)), tasks.CPU_RESERVED)
MEMORY = Peaks(Switch(RECORDED, yes=_highest(tasks.MOST_BYTES), no=_HIGHEST_READING), tasks.MEMORY_MEASURED)
