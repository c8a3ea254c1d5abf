"""GPUs, and any other resource besides vcores and memory.

Those in the config's `resources` are read by the same formulas as vcores. Any other gets no figures, but can still be a
queue's dominant resource.
"""

from collections.abc import Callable, Sequence
from functools import reduce

from allocgauge.expr import Expr, Fact, Named, Number, Tagged, Trait, Union, either, ruled_out_by, under
from allocgauge.model.signals import Unavailable
from allocgauge.packs.yarn import facts
from allocgauge.packs.yarn.resources import GPU, MEMORY_ONLY, OTHERS_IN_USE, UNREAD_GPUS, others
from allocgauge.packs.yarn.signals import clusters, queues
from allocgauge.packs.yarn.sources.gauges import fair_scheduler, old_releases
from allocgauge.packs.yarn.sources.gauges import metrics as m
from allocgauge.packs.yarn.sources.gauges.default_calculator import DEFAULT_CALCULATOR
from allocgauge.packs.yarn.sources.gauges.drift import DRIFTED, UNEXPLAINED
from allocgauge.packs.yarn.sources.gauges.resourcemanagers import UNFROZEN
from allocgauge.packs.yarn.sources.gauges.shapes import (
    ALLOCATED,
    OF_OTHER_RESOURCES,
    at_root,
    default_partition,
    each_other_resource,
    every_partition,
)

GPUS_READ = Trait()  # the config's `resources` has them

# AbsoluteUsedCapacity does not show that a small guarantee of GPUs is used up, and neither labelled partitions nor the
# Fair Scheduler have it. The GPUs' own gauges help there, if they arrive.
_GPUS_UNWEIGHED = every_partition(m.GPUS.unless(m.USED_FRACTION.only(m.AVAILABLE_GPUS > 0)), m.PARTITION_GPUS)
# The queues in which another resource may lead, although the check for drift does not show it.
OTHERWISE_SEEN = either(
    ruled_out_by(GPUS_READ, _GPUS_UNWEIGHED > 0), default_partition(old_releases.OTHER_RESOURCE_LEADS)
)
_HELD_BELOW_ROOT = others(fair_scheduler.USED).where_not(queue="root") > 0
HELD_WITHOUT_FAIR_SHARE = _HELD_BELOW_ROOT.reduce("count", facts.PARTITION_QUEUE)

MAY_LEAD = Named(
    "queue:yarn_other_resource:leads",
    either(default_partition(UNEXPLAINED.unless(DRIFTED)), OTHERWISE_SEEN, HELD_WITHOUT_FAIR_SHARE).reduce(
        "count", facts.PARTITION_QUEUE
    ),
    "1 for each queue whose dominant resource may be GPUs, or another besides vcores and memory",
)

_UNREAD_GPUS = ruled_out_by(GPUS_READ, every_partition(m.GPUS, m.PARTITION_GPUS))
_AT_ROOT = at_root(either(others(ALLOCATED), Tagged(_UNREAD_GPUS, "resource", GPU)))
_FACTS = {
    MEMORY_ONLY: under(DEFAULT_CALCULATOR, m.ACTIVE_NODES).reduce("count", facts.CLUSTER),
    UNREAD_GPUS: (_UNREAD_GPUS > 0).only(UNFROZEN),
    facts.RESOURCE_TYPES: each_other_resource(lambda other: Number(1)),
    OTHERS_IN_USE: (_AT_ROOT > 0).only(UNFROZEN).reduce("count", OTHERS_IN_USE.dims),
}


def lacking(names: Sequence[str]) -> dict[str, Unavailable]:
    gap = Unavailable("It would only repeat the figures for vcores and memory.")
    signals = () if names else (clusters.FULLEST, clusters.OTHERS_OF_PARTITION, queues.OTHERS_OF_GUARANTEE)
    return {signal.id: gap for signal in signals}


def facts_of(names: Sequence[str]) -> dict[Fact, Expr]:
    """The facts about other resources, given the config's `resources`."""

    def of_each(figure: Callable[[m.QueueGauges], Expr]) -> Expr:
        layers: list[Expr] = [Tagged(figure(m.other_resource(name)), "resource", name) for name in dict.fromkeys(names)]
        return reduce(Union, layers)

    return _FACTS | {fact: of_each(figure) for fact, figure in OF_OTHER_RESOURCES.items() if names}
