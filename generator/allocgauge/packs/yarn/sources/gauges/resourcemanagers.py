"""Which ResourceManager is active. A standby publishes the same queues, at zero."""

from allocgauge.expr import OverTime
from allocgauge.packs.yarn.facts import CLUSTER
from allocgauge.packs.yarn.sources.gauges import metrics as m

WITH_NODES = m.ACTIVE_NODES > 0

# One that has stood down goes on serving its last /prom page, nodes included, but no more heartbeats arrive.
# If scrapes are slower than the config says, the short window can hold a single one. The last two then tell.
_HEARTBEATS = OverTime("delta", m.HEARTBEAT_BYTES, 3) | OverTime("idelta", m.HEARTBEAT_BYTES, 10)
_FROZEN = _HEARTBEATS.equals(0).only(WITH_NODES.reduce("count", CLUSTER) > 1)

ACTIVE = WITH_NODES.unless(_FROZEN)
