"""The share that each queue should have, or why there is none."""

from collections.abc import Callable
from dataclasses import dataclass
from math import isnan, nan

import numpy as np

from allocgauge.kit.history.grid import Values
from allocgauge.kit.settings.advice import LEAST_COVERAGE, WORTHWHILE
from allocgauge.packs.yarn.history.queues import ROOT, Queue, Queues
from allocgauge.packs.yarn.history.shares import need, shares
from allocgauge.packs.yarn.settings import YarnAdvice
from allocgauge.tables.table import lasting, shown


@dataclass(frozen=True)
class Advice:
    """Shares are percentages of the parent. NaN is not known, or no advice."""

    now: float
    reason: str
    share: float = nan
    guarantee: Values | None = None  # for each resource, with the advised shares of the queue and all above it

    @property
    def is_worthwhile(self) -> bool:
        return not isnan(self.share) and not abs(self.share - self.now) < WORTHWHILE * self.now


def advice_for(
    queues: Queues, settings: YarnAdvice, part: Callable[[Values], Values] = lambda demand: demand
) -> dict[Queue, Advice]:
    """`part` picks the demand to go by."""
    found: dict[Queue, Advice] = {}
    for parent, children in queues.families.items():
        size, above = (_guarantee(queues, one) for one in (parent.root, parent))
        # Every queue reports on every label, even one that it may not use.
        children = [one for one in children if (_guarantee(queues, one) > 0).any() or queues.summaries[one].peak.any()]
        # Memory comes last, and is the resource that every calculator shares out.
        now = [100 * _guarantee(queues, one)[-1] / above[-1] for one in children]
        needs = np.array([need(part(queues.demand_of(one)), size, settings.percentile) for one in children])
        if refusal := _refusal(queues, children, needs, settings):
            found |= {one: Advice(share, refusal) for one, share in zip(children, now, strict=True)}
            continue
        if parent.queue != ROOT and parent in found and (advised := found[parent].guarantee) is not None:
            above = advised
        for one, present, own, share in zip(children, now, needs, shares(needs), strict=True):
            reason = f"It needs {shown(100 * own, '%')} of the partition"
            if len(children) > 1:
                reason += f", and its siblings {shown(100 * (needs.sum() - own), '%')}"
            found[one] = Advice(present, f"{reason}.", float(share), above * share / 100)
    return found


def _guarantee(queues: Queues, queue: Queue) -> Values:
    return queues.summaries[queue].guarantee if queue in queues.summaries else np.full(2, nan)


def _refusal(queues: Queues, siblings: list[Queue], needs: Values, settings: YarnAdvice) -> str:
    """Shares add up to 100, so one queue without advice leaves its siblings without."""
    for one in siblings:
        summary = queues.summaries[one]
        if (length := summary.last - summary.first) < settings.min_history:
            return (
                f"Too little history: {one.queue} has {lasting(length)}, and it takes {lasting(settings.min_history)}."
            )
        if summary.coverage < LEAST_COVERAGE:
            return f"{one.queue} has data for only {int(summary.coverage)}% of the time; it takes {LEAST_COVERAGE}%."
    if np.isnan(needs).any():
        return "The size of the partition is not known. allocgauge doctor says why."
    return "" if needs.any() else "Neither it nor a sibling asked for anything."
