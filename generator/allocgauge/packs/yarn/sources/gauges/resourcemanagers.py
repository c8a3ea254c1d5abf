"""Which ResourceManager is active. A standby publishes the same queues, at zero."""

from allocgauge.expr import RECORDED, Earlier, Expr, OverTime, Switch, either
from allocgauge.packs.yarn.facts import CLUSTER
from allocgauge.packs.yarn.sources.gauges import metrics as m
from allocgauge.packs.yarn.sources.gauges.old_releases import OLD_RELEASE

# A draining node is not active, but it still runs containers. Where its count is dropped, the cluster's size shows it.
_HAS_NODES = either(m.ACTIVE_NODES > 0, either(m.DRAINING_NODES, m.MEMORY.capability) > 0)
# An inline figure repeats this check several times, and only a cluster with a size has figures.
_HAS_SIZE = Switch(OLD_RELEASE, yes=_HAS_NODES, no=m.MEMORY.capability > 0, unknown=_HAS_NODES)
WITH_NODES = Switch(RECORDED, yes=_HAS_NODES, no=_HAS_SIZE)

# One that has stood down goes on serving its last /prom page, nodes included, but no more heartbeats arrive.
# If scrapes are slower than the config says, the short window can hold a single one. The last two then tell.
_NO_HEARTBEATS = (OverTime("delta", m.HEARTBEAT_BYTES, 3) | OverTime("idelta", m.HEARTBEAT_BYTES, 10)).equals(0)


def _several(resourcemanagers: Expr) -> Expr:
    return resourcemanagers.reduce("count", CLUSTER) > 1


def _unfrozen(resourcemanagers: Expr) -> Expr:
    return resourcemanagers.unless(_NO_HEARTBEATS.only(_several(resourcemanagers)))


# One of an HA pair may stand down with none to take over. A long window does not mistake a slow page for that.
_LONG_FROZEN = OverTime("delta", m.HEARTBEAT_BYTES, 10).equals(0).only(_several(m.ACTIVE_NODES))

# Just after a failover there are two of these, until the old one's page is seen to be frozen.
SEEM_ACTIVE = _unfrozen(_HAS_NODES).unless(_LONG_FROZEN)
FROZEN = _HAS_NODES.unless(SEEM_ACTIVE)

# Rules go on judging two clusters that no label keeps apart, so for them one of the two must be new.
_NEW = WITH_NODES.unless(Earlier(m.ACTIVE_NODES, 10) > 0)
_BOTH_COUNT = _several(WITH_NODES.unless(_NO_HEARTBEATS))
FAILING_OVER = Switch(RECORDED, yes=_BOTH_COUNT.only(_NEW), no=_BOTH_COUNT)

# This is enough for an amount that is read only beside one of the ACTIVE ResourceManager.
UNFROZEN = _unfrozen(WITH_NODES)
ACTIVE = UNFROZEN.unless(_LONG_FROZEN).unless(FAILING_OVER)

# The NodeManagers that should report.
NODE_COUNT = ((m.ACTIVE_NODES + m.DRAINING_NODES) | m.ACTIVE_NODES).only(ACTIVE).reduce("sum", CLUSTER)
