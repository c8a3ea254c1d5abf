"""The facts behind the trust signals: which ResourceManagers are active, and what is wrong with their totals."""

from allocgauge.expr import Expr, either, if_possible
from allocgauge.packs.yarn import facts
from allocgauge.packs.yarn.sources.gauges import metrics as m
from allocgauge.packs.yarn.sources.gauges import other_resources, waiting
from allocgauge.packs.yarn.sources.gauges.drift import DRIFTED
from allocgauge.packs.yarn.sources.gauges.metrics import MEMORY, VCORES, Totals
from allocgauge.packs.yarn.sources.gauges.node_labels import GUARANTEED_GAUGES
from allocgauge.packs.yarn.sources.gauges.resourcemanagers import ACTIVE, SEEM_ACTIVE
from allocgauge.packs.yarn.sources.gauges.shapes import EVERY_QUEUE, at_root, every_partition, one_or_zero


def _negative(*of_resources: Totals) -> Expr:
    return either(
        *(gauge < 0 for totals in of_resources for gauge in (totals.allocated, totals.reserved, totals.pending))
    )


_NEGATIVE = every_partition(
    _negative(VCORES.default, MEMORY.default), _negative(VCORES.partitioned, MEMORY.partitioned)
)
_PHANTOM = (waiting.CONTAINERS_TOTAL > 0).only(waiting.IDLE)
_CHECKABLE = if_possible(GUARANTEED_GAUGES, MEMORY.guaranteed)

FACTS = {
    facts.RESOURCEMANAGERS: m.ACTIVE_NODES,
    facts.SCRAPES: MEMORY.default.allocated.where(queue="root"),
    facts.ACTIVE: one_or_zero(SEEM_ACTIVE, m.ACTIVE_NODES),
    facts.NEGATIVE_TOTALS: one_or_zero(_NEGATIVE, waiting.CONTAINERS_TOTAL).only(ACTIVE),
    facts.NEGATIVE_NODES: one_or_zero(
        either(*(resource.node_allocated < 0 for resource in m.RESOURCES)), VCORES.node_allocated
    ),
    # Past 100%, root's size in memory may be known only roughly.
    facts.DRIFTED: one_or_zero(DRIFTED, _CHECKABLE).only(ACTIVE).unless(at_root(m.USED_FRACTION) > 1),
    facts.OTHER_RESOURCE_LEADS: one_or_zero(other_resources.MAY_LEAD, EVERY_QUEUE).only(ACTIVE),
    facts.PHANTOM_PENDING: one_or_zero(_PHANTOM, waiting.CONTAINERS_TOTAL).only(ACTIVE),
}
