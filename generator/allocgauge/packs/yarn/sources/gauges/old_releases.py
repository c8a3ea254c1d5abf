"""Releases without the Guaranteed gauges, partition metrics and the cluster's Capability, such as Hadoop 3.1.

These releases add the room on labelled nodes to Available, so a guarantee cannot always be read from it.
"""

from allocgauge.expr import RECORDED, Call, Expr, Named, Number, Switch, Trait, either, if_possible, ruled_out_by, under
from allocgauge.packs.yarn.facts import RM
from allocgauge.packs.yarn.sources.gauges import metrics as m
from allocgauge.packs.yarn.sources.gauges.default_calculator import DEFAULT_CALCULATOR
from allocgauge.packs.yarn.sources.gauges.metrics import MEMORY, VCORES, ResourceGauges
from allocgauge.packs.yarn.sources.gauges.shapes import as_resource, at_root, default_partition

_FLOAT32_ERROR = 1e-6

_GUARANTEED_GAUGE = at_root(MEMORY.guaranteed)
SEEN = m.ACTIVE_NODES.unless(MEMORY.capability).unless(_GUARANTEED_GAUGE)
OLD_RELEASE = Trait()
_PARTITION_METRICS = MEMORY.partitioned.available.where(queue="root").reduce("count", RM)


def with_partition_metrics(figure: Expr) -> Expr:
    """The figure, only for ResourceManagers that publish PartitionQueueMetrics."""
    return Switch(OLD_RELEASE, yes=None, no=figure, unknown=figure.only(_PARTITION_METRICS))


def _over_used_fraction(resource: ResourceGauges) -> Expr:
    """A queue's share of the resource by root's totals, less its AbsoluteUsedCapacity."""
    totals = resource.default
    return totals.held / at_root(totals.held + totals.available) - m.USED_FRACTION


def _is_larger_share(resource: ResourceGauges) -> Expr:
    return Call("abs", _over_used_fraction(resource)) < _FLOAT32_ERROR


def _root_adds_up(resource: ResourceGauges) -> Expr:
    """Where Available's share of Allocated + Reserved + Available is just what AbsoluteUsedCapacity leaves."""
    totals = resource.default
    share_left = Number(1) / (totals.held / totals.available + 1)
    return Call("abs", share_left + m.USED_FRACTION - 1) < _FLOAT32_ERROR


# Where labelled nodes have swollen root's Available, its share of neither resource is its AbsoluteUsedCapacity.
ROOT_ADDS_UP = at_root(_root_adds_up(MEMORY) | ruled_out_by(DEFAULT_CALCULATOR, _root_adds_up(VCORES)))
AVAILABLE_IS_SOUND = Trait(
    Named(
        "rm:yarn_available:sound",
        either(ruled_out_by(OLD_RELEASE, _PARTITION_METRICS), ROOT_ADDS_UP),
        "Each ResourceManager whose Available leaves out the room on labelled nodes",
    )
)
# An idle root adds up even if labelled nodes have swollen its Available, so the check proves nothing then.
UNVERIFIED_GUARANTEES = ruled_out_by(AVAILABLE_IS_SOUND, at_root(m.USED_FRACTION).equals(0).unless(_PARTITION_METRICS))

# The default calculator shows where AbsoluteUsedCapacity follows memory although vcores are the larger share.
DEFAULT_CALCULATOR_SEEN = at_root((_over_used_fraction(VCORES) > _FLOAT32_ERROR).only(_is_larger_share(MEMORY)))
# A leaf queue shows the default calculator sooner, by counting everything as one vcore.
_ONE_VCORE_EACH = Named(
    "queue:yarn_vcores:one_each",
    (VCORES.default.allocated / m.CONTAINERS)
    .equals(1)
    .only(VCORES.am_limit.equals(1))
    .unless(_is_larger_share(VCORES)),
    "Each leaf queue that counts every container as one vcore, as the default calculator does",
)
_MEMORY_ONLY = Switch(DEFAULT_CALCULATOR, yes=None, no=None, unknown=_ONE_VCORE_EACH)
MEMORY_ONLY = if_possible(OLD_RELEASE, _MEMORY_ONLY.unless(_GUARANTEED_GAUGE))


def _guaranteed_memory() -> Expr:
    """The guarantee of memory, as use / UsedCapacity. That holds if only memory counts, or it is the larger share."""
    # A queue with no capacity is measured against the minimum allocation instead.
    implied = Call("round", MEMORY.default.held / (m.USED_CAPACITY > 0)) > m.USUAL_MINIMUM_ALLOCATION
    checked = implied.only(either(_is_larger_share(MEMORY), _MEMORY_ONLY))
    guarantee = Switch(DEFAULT_CALCULATOR, yes=implied, no=checked, unknown=checked)
    return Switch(OLD_RELEASE, yes=guarantee, no=None, unknown=guarantee.unless(_GUARANTEED_GAUGE))


GUARANTEED = as_resource(MEMORY, default_partition(_guaranteed_memory()))

# AbsoluteUsedCapacity is above a queue's share of both vcores and memory.
_ABOVE_BOTH = (_over_used_fraction(VCORES) < -_FLOAT32_ERROR).only(_over_used_fraction(MEMORY) < -_FLOAT32_ERROR)
_OTHER_RESOURCE = ruled_out_by(DEFAULT_CALCULATOR, under(AVAILABLE_IS_SOUND, _ABOVE_BOTH))
# Unless the release is declared, only the recording rules make this check: an inline query would grow too long.
OTHER_RESOURCE_LEADS = Switch(
    OLD_RELEASE,
    yes=_OTHER_RESOURCE,
    no=None,
    unknown=Switch(RECORDED, yes=_OTHER_RESOURCE.unless(_GUARANTEED_GAUGE), no=None),
)
