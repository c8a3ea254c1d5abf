"""A queue's facts with no checks, by which a chart picks its lines.

A limit is left out where the figure is sure to be withheld, so that no such queue takes up a line.
"""

from allocgauge.expr import Switch, Union, if_possible, ruled_out_by
from allocgauge.packs.yarn.sources.gauges import fair_scheduler as fair
from allocgauge.packs.yarn.sources.gauges import given_guarantees
from allocgauge.packs.yarn.sources.gauges.absolute_capacities import ABSOLUTE
from allocgauge.packs.yarn.sources.gauges.metrics import MEMORY
from allocgauge.packs.yarn.sources.gauges.node_labels import GUARANTEED_GAUGES
from allocgauge.packs.yarn.sources.gauges.old_releases import OLD_RELEASE
from allocgauge.packs.yarn.sources.gauges.shapes import (
    ALLOCATED,
    as_resource,
    default_partition,
    each_resource,
    labelled,
    of_totals,
)

USED = ALLOCATED
SIZE = of_totals(lambda totals: totals.allocated + totals.available)  # for root, that of its partition

_GAUGES = default_partition(each_resource(lambda one: one.guaranteed > 1))  # 1 is the default calculator's
_WHILE_AVAILABLE = of_totals(lambda totals: totals.allocated + (totals.available > 0))
_OLD = as_resource(MEMORY, default_partition(MEMORY.default.available + 1))  # a full queue ranks first
_RELATIVE = Union(if_possible(GUARANTEED_GAUGES, _GAUGES) | if_possible(OLD_RELEASE, _OLD), labelled(_WHILE_AVAILABLE))
_CAPACITY = Switch(ABSOLUTE, yes=_WHILE_AVAILABLE | _GAUGES.where(queue="root"), no=_RELATIVE, unknown=_RELATIVE)
GUARANTEED = given_guarantees.GUARANTEED | fair.GUARANTEED | ruled_out_by(fair.FAIR, _CAPACITY)

_MAX_CAPACITY = if_possible(GUARANTEED_GAUGES, default_partition(each_resource(lambda one: one.max_capacity)))
MAXIMUM = fair.MAXIMUM | _MAX_CAPACITY | labelled(SIZE).where(queue="root")
