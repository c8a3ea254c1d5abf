"""What the advice comes to, in reservations, nodes and money."""

from collections import defaultdict
from collections.abc import Sequence
from math import nan

import numpy as np

from allocgauge.kit.history.archive import Question
from allocgauge.kit.history.costs import Prices
from allocgauge.kit.history.grid import Values
from allocgauge.packs.nomad.history.advice import TaskAdvice
from allocgauge.packs.nomad.history.pools import PoolKey, Pools, fewest_nodes
from allocgauge.packs.nomad.history.usage import METERS, tariffs
from allocgauge.packs.nomad.settings import NomadConfig
from allocgauge.tables.table import Record, ResultTable, Row, figure, numbers
from allocgauge.tables.text import in_currency, money, shown

_HOURS_A_MONTH = 730
_COUNTS = {
    "nodes_today": "nodes today",
    "nodes_at_peak": "needed at the peak",
    "nodes_after_advice": "after the advice",
    "nodes_to_survive_loss": "to survive a loss",
}
_LOWER_BOUND = (
    "The nodes needed are a lower bound, since constraints are not in the metrics. They hold the most that was "
    "reserved in the period, and today's allocations. The last count does so after the advice, and with the largest "
    "node lost."
)
_COSTS = "The costs are a month's, of today's nodes and of that last count."


class Savings:
    def __init__(self, question: Question[NomadConfig], advices: Sequence[TaskAdvice]) -> None:
        self._advices, self._currency, self._is_for_team = advices, question.currency, question.teams.only is not None
        self._prices = Prices(tariffs(question.config), question.teams.as_stored)

    def table(self, pools: Pools, warnings: Sequence[str], hints: Sequence[str]) -> ResultTable:
        """A pool is shared, so one team's table has no rows."""
        of_pool = defaultdict(list)
        for advice in self._advices:
            for pool in advice.history.pools:
                of_pool[PoolKey(advice.history.task.cluster, pool)].append(advice)
        nodes = {} if self._is_for_team else pools.nodes()
        rows = [self._row(pool, sizes, pools.reserved(pool), of_pool[pool]) for pool, sizes in nodes.items()]
        costs = [in_currency(title, self._currency) for title in ("cost today", "cost then") if self._prices.meters]
        notes = [f"{_LOWER_BOUND} {_COSTS if costs else 'Set nomad.prices to see this in money.'}"] if rows else []
        if not rows and not self._is_for_team:
            notes.append("Nodes are not counted, since none reported its size at the period's end.")
        return ResultTable(
            key="nomad_pools",
            title="Nomad: savings, and the nodes needed" if rows else "Nomad: savings",
            lead=[*warnings, self._summary(), *hints],
            columns=numbers(*_COUNTS.values(), *costs),
            rows=rows,
            notes=notes,
        )

    def _monthly(self, pool: str) -> Values:
        """What a MHz and a MiB cost for a month. One that has no price costs nothing."""
        tariff = self._prices.tariff(pool)
        costs = [self._prices.cost(tariff, meter, _HOURS_A_MONTH / meter.node_scale) for meter in METERS]
        return np.nan_to_num(costs)

    def _summary(self) -> str:
        advices = self._advices
        effects = np.array([advice.effect * advice.history.allocations for advice in advices])
        freed, added = -effects.clip(max=0).sum(axis=0), effects.clip(0).sum(axis=0)
        summary = f"The advice changes {sum(advice.is_worthwhile for advice in advices)} of {len(advices)} tasks. "
        for verb, (mhz, mib) in ("frees", freed), ("adds", added):
            summary += f"It {verb} {shown(mhz)} MHz and {shown(mib)} MiB. " if mhz or mib else ""
        if self._prices.meters and effects.any():
            cost = float(np.sum(effects * [self._monthly(advice.history.newest.pool) for advice in advices]))
            amount = f"{money(abs(cost))} {self._currency}".strip()
            summary += f"Reservations would cost {amount} a month {'more' if cost > 0 else 'less'}. "
        return (
            f"{summary}At risk: {sum(advice.at_risk for advice in advices)}. "
            f"Without advice: {sum(not advice.is_given for advice in advices)}."
        )

    def _row(self, pool: PoolKey, nodes: Values, reserved: Values, advices: Sequence[TaskAdvice]) -> Row:
        changes = (np.outer(advice.history.counts(pool.pool), advice.effect) for advice in advices)
        peak, peak_after = (np.fmax.reduce(hourly, initial=0) for hourly in (reserved, sum(changes, reserved)))
        now, after = _allocations(pool, advices)
        needed = [fewest_nodes(nodes, peak_after, after, lost) for lost in (0, 1)]
        counts = len(nodes), fewest_nodes(nodes, peak, now), *needed
        # The dearest nodes are the largest, which are the ones to keep and to add.
        costs = np.sort(nodes @ self._monthly(pool.pool))[::-1] if self._prices.meters else np.array([nan])
        today, then = costs.sum(), costs[: counts[-1]].sum() + max(0, counts[-1] - len(nodes)) * costs[0]
        amounts = {
            "reserved_peak": peak,
            "reserved_peak_after": peak_after,
            "largest_node": nodes.max(axis=0),
            "largest_allocation": after.max(axis=0, initial=0),
        }
        record: Record = {
            **pool._asdict(),
            **dict(zip(_COUNTS, counts, strict=True)),
            **{f"cpu_{name}_mhz": figure(values[0]) for name, values in amounts.items()},
            **{f"memory_{name}_mib": figure(values[1]) for name, values in amounts.items()},
            "monthly_cost_today": figure(today, 2),
            "monthly_cost_to_survive_loss": figure(then, 2),
        }
        cells = [*map(shown, counts), *(map(money, (today, then)) if self._prices.meters else ())]
        return Row(record=record, name="/".join(filter(None, pool)) or "all nodes", cells=[cells])


def _allocations(pool: PoolKey, advices: Sequence[TaskAdvice]) -> tuple[Values, Values]:
    """The MHz and MiB of each allocation that runs in the pool: now, and after the advice."""
    sizes: dict[tuple[str, ...], Values] = defaultdict(lambda: np.zeros((2, 2)))
    for advice in advices:
        now = np.nan_to_num([advice.cpu.now, advice.memory.now])
        for run in advice.history.running:
            if run.pool == pool.pool:
                sizes[*advice.history.task[:-1], run.alloc] += [now, now + advice.effect]
    both = np.reshape([*sizes.values()], (-1, 2, 2))
    return both[:, 0], both[:, 1]
