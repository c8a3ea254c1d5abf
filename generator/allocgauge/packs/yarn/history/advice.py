"""The shares that each family of siblings should have, or why it should stay as it is."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np

from allocgauge.errors import nearest
from allocgauge.kit.history.backtest import Split
from allocgauge.kit.history.grid import Values
from allocgauge.kit.settings.advice import WORTHWHILE
from allocgauge.packs.yarn.history.bounds import QueueBounds, bounds_of, refusal
from allocgauge.packs.yarn.history.queues import QueueHistories, QueueKey
from allocgauge.packs.yarn.history.shares import shares
from allocgauge.packs.yarn.settings import YarnAdvice
from allocgauge.tables.table import percent_of
from allocgauge.tables.text import shown

Shares = Mapping[QueueKey, float]  # in percent of the parent
_LEAST_GAIN = 0.001  # of the later demand; less is rounding
_ROUNDING = 0.0001  # of the partition; YARN lets a guarantee pass its maximum by this much


@dataclass(frozen=True)
class FamilyAdvice:
    reason: str
    shares: Shares = field(default_factory=dict)  # of all the siblings that have a guarantee, or of none
    is_withheld: bool = False


class QueueAdvice:
    """Each family's advice is safe whether or not that of the families above and below it is followed."""

    def __init__(self, queues: QueueHistories, settings: YarnAdvice, as_stored: Callable[[str], str]) -> None:
        self._queues, self._settings = queues, settings
        self.split = Split(queues.period, (queues.capped_demand[queue] for queue in queues.summaries))
        pinned, self._unmatched = _pinned(queues, settings, as_stored)
        self.bounds = bounds_of(queues, settings, pinned)
        self._earlier = bounds_of(queues, settings, pinned, lambda readings: self.split(readings)[0])
        self.shares: dict[QueueKey, float] = {}
        self.tried: dict[QueueKey, float] = {}  # for the same queues, the shares that the earlier part gave
        self.families = {parent: self._advise(parent) for parent in queues.families}

    def guarantee(self, queue: QueueKey, new: Shares) -> float:
        """The queue's share of the partition, with these shares for it or the queues above it."""
        if not (now := self._queues.limits.share(queue)) or not (above := self._queues.limits.share(queue.parent)):
            return now
        return self.guarantee(queue.parent, new) * new.get(queue, 100 * now / above) / 100

    def later_demand(self, queue: QueueKey, new: Shares) -> Values:
        """Of the later demand at or below the queue, what these shares guarantee, and all of it. Only leaves count."""
        if children := self._queues.families.get(queue):
            return np.asarray(np.sum([self.later_demand(child, new) for child in children], axis=0))
        later = self.split(self.bounds[queue].demand)[1] * self._queues.limits.guarantee[queue.root][-1]
        guaranteed = self.guarantee(queue, new) * self._queues.limits.guarantee[queue.root][-1]
        return np.asarray(np.nansum([np.minimum(later, guaranteed), later], axis=1))

    def _advise(self, parent: QueueKey) -> FamilyAdvice:
        if reason := self._unmatched or refusal(self._queues, parent, self._settings):
            return FamilyAdvice(reason, is_withheld=True)
        # A queue with no guarantee may be barred from the partition, and YARN would refuse a share for it.
        children = [child for child in self._queues.families[parent] if self.bounds[child].now]
        for child, bounds in ((child, self.bounds[child]) for child in children):
            if (least := max(bounds.now, bounds.floor)) > bounds.maximum + _ROUNDING:
                reason = f"{child.queue} has or must get {shown(100 * least, '%')} of the partition, above its maximum."
                return FamilyAdvice(reason, is_withheld=True)
        now, floors, needs = self._in_percent(self.bounds, children, self.shares)
        if floors.sum() > 100.1:
            reason = (
                f"The floors below {parent.queue} add up to {shown(floors.sum(), '%')} of it. Each queue keeps what "
                "it uses, a container, and its entry in yarn.advice.floors."
            )
            return FamilyAdvice(reason, is_withheld=True)
        new, worthwhile = shares(now, floors, needs), (1 + WORTHWHILE) * now
        if not (needs >= worthwhile).any():
            return FamilyAdvice(f"No queue below {parent.queue} needs a tenth more than it has, and can take it.")
        if not (np.minimum(needs, new) >= worthwhile).any():
            return FamilyAdvice(f"The queues below {parent.queue} have too little to spare for those that are short.")
        return self._if_better(parent, dict(zip(children, new.tolist(), strict=True)))

    def _if_better(self, parent: QueueKey, advised: Shares) -> FamilyAdvice:
        """The advice, if shares from the earlier part of the period would have served the later part better."""
        children = list(advised)
        tried = dict(zip(children, shares(*self._in_percent(self._earlier, children, {})), strict=True))
        (before, wanted), (after, _) = (self.later_demand(parent, each) for each in ({}, tried))
        if not wanted or all(np.isnan(self._earlier[child].demand).all() for child in children):
            return FamilyAdvice("No back-test can be made: the period's earlier or later part has no demand to go by.")
        new, old = (shown(percent_of(amount, wanted), "%") for amount in (after, before))
        result = f"new shares guaranteed {new} of the later demand, and today's {old}."
        if after - before < _LEAST_GAIN * wanted:
            return FamilyAdvice(f"The back-test is not better: {result}")
        self.shares |= advised
        self.tried |= tried
        return FamilyAdvice(f"In the back-test, {result}", advised)

    def _in_percent(self, bounds: Mapping[QueueKey, QueueBounds], children: list[QueueKey], new: Shares) -> Values:
        """Rows of the siblings' shares, floors and needs, in percent of the parent.

        The floors hold if the parent stays as it is. The needs stay within the maxima if it gets its `new` share.
        """
        parent, of_children = children[0].parent, [bounds[child] for child in children]
        amounts = np.array([(each.now, each.floor, min(each.need, each.maximum)) for each in of_children])
        today = self.guarantee(parent, {})
        return np.asarray(100 * amounts / [today, today, max(today, self.guarantee(parent, new))]).T


def _pinned(
    queues: QueueHistories, settings: YarnAdvice, as_stored: Callable[[str], str]
) -> tuple[dict[QueueKey, float], str]:
    """The config's floors as shares of the partition, and a reason to withhold all advice if one matches no queue."""
    pinned: dict[QueueKey, float] = {}
    for floor in settings.floors:
        cluster, partition, path = map(as_stored, (floor.cluster or "", floor.partition, floor.queue))
        there = [queue for queue in queues.summaries if queue.partition == partition and cluster in ("", queue.cluster)]
        if not (matches := [queue for queue in there if queue.queue == path]):
            hint = nearest(path, sorted(queue.queue for queue in there)) if there else "check its cluster and partition"
            return {}, f"yarn.advice.floors has {floor.queue}, which matches no queue, so nothing is advised; {hint}"
        pinned |= {queue: max(floor.percent / 100, pinned.get(queue, 0)) for queue in matches}
    return pinned, ""
