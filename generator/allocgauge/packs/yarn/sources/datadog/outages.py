"""Unhealthy and lost nodes on Datadog, which can look back only to fixed moments.

A failover within the 30 minutes for which a lost node counts can bring back a loss that had ended.
"""

from dataclasses import dataclass, replace
from datetime import timedelta
from functools import partial, reduce
from itertools import pairwise
from typing import Literal

from allocgauge.expr import Computed, Earlier, Expr, Extreme, Number, Scope
from allocgauge.expr.switches import Holds
from allocgauge.model.datadog import Watch
from allocgauge.model.signals import Approximate, Exact
from allocgauge.packs.yarn.facts import CLUSTER
from allocgauge.packs.yarn.signals import outages

_NOW = timedelta()
# A failover empties the list of lost nodes. A loss that had lasted for one step is still seen at one of these moments.
_MOMENTS = [timedelta(minutes=minutes) for minutes in (0, 10, 20, 30)]
_BEFORE_THE_LOSS = _MOMENTS[-1] + outages.LONGEST_EXPIRY
_BOUND = (
    "It counts a lost node for 30 minutes, and only while the cluster has fewer nodes than 45 minutes ago. "
    "So it needs that much history, and misses a loss in a cluster that has just grown."
)


@dataclass(frozen=True)
class NodeCounts:
    """A source's counts of nodes."""

    running: Expr
    unhealthy: Expr
    lost: Expr
    in_any_state: Expr
    reducer: Literal["sum", "max"] = "sum"
    gaps: str = ""  # where the counts differ from those in Prometheus

    @property
    def variants(self) -> dict[str, Exact | Approximate]:
        return {
            outages.ACTIVE.id: Exact(Computed(CLUSTER, partial(self._count, self.running)), gaps=self.gaps),
            outages.UNHEALTHY.id: Exact(Computed(CLUSTER, partial(self._count, self.unhealthy)), gaps=self.gaps),
            outages.LOST.id: Approximate(Computed(CLUSTER, self._lost_lately), f"{_BOUND} {self.gaps}".strip()),
        }

    @property
    def watches(self) -> dict[str, tuple[Watch, ...]]:
        """Datadog has no inhibition, so these monitors leave a cluster with no active node to the one that says so."""

        def while_active(variant: Exact | Approximate) -> Watch:
            def build(scope: Scope) -> Expr:
                return variant.formula.build(scope).only(self._count(self.running, scope) > 0)

            return Watch(replace(variant, formula=Computed(CLUSTER, build)))

        return {signal.id: (while_active(self.variants[signal.id]),) for signal in (outages.UNHEALTHY, outages.LOST)}

    def _count(self, gauge: Expr, scope: Scope, ago: timedelta = _NOW) -> Expr:
        return scope.roll_up(Earlier(gauge, ago) if ago else gauge, self.reducer)

    def _lost_lately(self, scope: Scope) -> Expr:
        def not_lost(ago: timedelta) -> Expr:
            return self._count(self.in_any_state, scope, ago) - self._count(self.lost, scope, ago)

        lost = [self._count(self.lost, scope, ago) for ago in _MOMENTS]
        rises: list[Expr] = [Extreme("max", later - earlier, Number(0)) for later, earlier in pairwise(lost)]
        return reduce(Expr.__add__, rises) * Holds(not_lost(_BEFORE_THE_LOSS) > not_lost(_NOW))
