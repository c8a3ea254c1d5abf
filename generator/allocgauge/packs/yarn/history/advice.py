"""The share that each queue should have, or why there is none."""

from collections.abc import Callable
from dataclasses import dataclass
from math import isnan, nan

import numpy as np

from allocgauge.kit.history.grid import Values
from allocgauge.kit.settings.advice import LEAST_COVERAGE, WORTHWHILE
from allocgauge.packs.yarn.history.queues import ROOT, QueueHistories, QueueKey
from allocgauge.packs.yarn.history.shares import need, shares
from allocgauge.packs.yarn.settings import YarnAdvice
from allocgauge.tables.text import lasting, shown


@dataclass(frozen=True)
class QueueAdvice:
    """Shares are percentages of the parent. NaN means that a share is not known, or not advised."""

    now: float
    reason: str
    share: float = nan
    guarantee: Values | None = None  # for each resource, with the advised shares of the queue and all above it

    @property
    def is_worthwhile(self) -> bool:
        return not isnan(self.share) and not abs(self.share - self.now) < WORTHWHILE * self.now


def advice_for(
    queues: QueueHistories, settings: YarnAdvice, part: Callable[[Values], Values] = lambda demand: demand
) -> dict[QueueKey, QueueAdvice]:
    """Advice for every queue below root. `part` picks the part of the demand to go by, for a backtest."""
    advices: dict[QueueKey, QueueAdvice] = {}
    for parent, children in queues.families.items():
        size, above = (_guarantee(queues, queue) for queue in (parent.root, parent))
        # Every queue reports on every label, even one that it may not use.
        children = [
            child for child in children if (_guarantee(queues, child) > 0).any() or queues.summaries[child].peak.any()
        ]
        # Memory comes last, and is the resource that every calculator shares out.
        now = [100 * _guarantee(queues, child)[-1] / above[-1] for child in children]
        needs = np.array([need(part(queues.demand_of(child)), size, settings.percentile) for child in children])
        if refusal := _refusal(queues, children, needs, settings):
            advices |= {child: QueueAdvice(share, refusal) for child, share in zip(children, now, strict=True)}
            continue
        if parent.queue != ROOT and parent in advices and (advised := advices[parent].guarantee) is not None:
            above = advised
        for child, present, needed, share in zip(children, now, needs, shares(needs), strict=True):
            reason = f"It needs {shown(100 * needed, '%')} of the partition"
            if len(children) > 1:
                reason += f", and its siblings {shown(100 * (needs.sum() - needed), '%')}"
            advices[child] = QueueAdvice(present, f"{reason}.", float(share), above * share / 100)
    return advices


def _guarantee(queues: QueueHistories, queue: QueueKey) -> Values:
    return queues.summaries[queue].guarantee if queue in queues.summaries else np.full(2, nan)


def _refusal(queues: QueueHistories, children: list[QueueKey], needs: Values, settings: YarnAdvice) -> str:
    """Why a parent's children get no advice, or "". Their shares add up to 100, so all are advised or none is."""
    for child in children:
        summary = queues.summaries[child]
        if (length := summary.last - summary.first) < settings.min_history:
            needed = lasting(settings.min_history)
            return f"Too little history: {child.queue} has {lasting(length)}, and it takes {needed}."
        if summary.coverage < LEAST_COVERAGE:
            return f"{child.queue} has data for only {int(summary.coverage)}% of the time; it takes {LEAST_COVERAGE}%."
    if np.isnan(needs).any():
        return "The size of the partition is not known. allocgauge doctor says why."
    return "" if needs.any() else "Neither it nor a sibling asked for anything."
