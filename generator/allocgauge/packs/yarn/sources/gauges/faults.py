"""What can be wrong with a ResourceManager's totals."""

from allocgauge.expr import Expr, either, if_possible
from allocgauge.packs.yarn import facts
from allocgauge.packs.yarn.sources.gauges import demand, other_resources
from allocgauge.packs.yarn.sources.gauges import metrics as m
from allocgauge.packs.yarn.sources.gauges.drift import DRIFTED
from allocgauge.packs.yarn.sources.gauges.metrics import MEMORY, VCORES, Totals
from allocgauge.packs.yarn.sources.gauges.node_labels import GUARANTEED_GAUGES
from allocgauge.packs.yarn.sources.gauges.resourcemanagers import ACTIVE, SEEM_ACTIVE
from allocgauge.packs.yarn.sources.gauges.shapes import EVERY_QUEUE, at_root, every_partition, one_or_zero


def _negative(*totals: Totals) -> Expr:
    return either(*(total < 0 for one in totals for total in (one.allocated, one.reserved, one.pending)))


_NEGATIVE = every_partition(
    _negative(VCORES.default, MEMORY.default), _negative(VCORES.partitioned, MEMORY.partitioned)
)
_PHANTOM = (demand.CONTAINERS_TOTAL > 0).only(demand.IDLE)
_CHECKABLE = if_possible(GUARANTEED_GAUGES, MEMORY.guaranteed)

FACTS = {
    facts.RESOURCEMANAGERS: m.ACTIVE_NODES,
    facts.ACTIVE: one_or_zero(SEEM_ACTIVE, m.ACTIVE_NODES),
    facts.NEGATIVE_TOTALS: one_or_zero(_NEGATIVE, demand.CONTAINERS_TOTAL).only(ACTIVE),
    facts.NEGATIVE_NODES: one_or_zero(either(*(one.node_allocated < 0 for one in m.RESOURCES)), VCORES.node_allocated),
    # Past 100%, root's size in memory may be known only roughly.
    facts.DRIFTED: one_or_zero(DRIFTED, _CHECKABLE).only(ACTIVE).unless(at_root(m.USED_FRACTION) > 1),
    facts.OTHER_RESOURCE_LEADS: one_or_zero(other_resources.MAY_LEAD, EVERY_QUEUE).only(ACTIVE),
    facts.PHANTOM_PENDING: one_or_zero(_PHANTOM, demand.CONTAINERS_TOTAL).only(ACTIVE),
}
