"""Nodes that are out of service, and were not taken out on purpose."""

from dataclasses import replace
from datetime import timedelta

from allocgauge.expr import Earlier, Expr, Extreme, Match, OverTime, Picked, Total, Unit
from allocgauge.model.signals import Signal
from allocgauge.packs.yarn import facts
from allocgauge.packs.yarn.facts import CLUSTER, NodeState, Outage

# These nodes get fewer when one is lost, but not when one leaves on purpose.
_NOT_LOST = Match("state", (NodeState.LOST,), negate=True)
_REGISTERED = Match("state", (NodeState.RUNNING, NodeState.UNHEALTHY, NodeState.DECOMMISSIONING))
# By default a silent node is listed as lost after 10 minutes, or up to a third longer. Until then it counts twice if
# it is already back on a new port, and so does a node that has been replaced.
LONGEST_EXPIRY = timedelta(minutes=15)
_LOST_FOR, _STEP = timedelta(hours=1), timedelta(minutes=1)


def in_state(counts: Expr, state: NodeState) -> Expr:
    return Picked(counts, "state", state, Unit.COUNT)


def _fall(states: Match) -> Expr:
    """By how many the nodes in these states are fewer than they have lately been for longer than the expiry."""
    count = facts.NODES.where(states).reduce("sum", CLUSTER)
    lasting = OverTime("min", count, LONGEST_EXPIRY, step=_STEP)
    return OverTime("max", lasting, _LOST_FOR, step=_STEP) - count


# A failover empties the list of lost nodes. So its largest rise is kept, and the other nodes show who is back.
_RISE = OverTime(
    "max", facts.LISTED_AS_LOST - OverTime("min", facts.LISTED_AS_LOST, _LOST_FOR, step=_STEP), _LOST_FOR, step=_STEP
).reduce("max", CLUSTER)
# A failover also forgets the nodes that had left on purpose. No registered node is missing then.
_LOST = (Extreme("min", _RISE, _fall(_NOT_LOST)) > 0).only(_RISE).only(_fall(_REGISTERED) > 0)
# The list of lost nodes may go back for months, and most of it is then old news.
_LISTED = facts.OUT_OF_SERVICE.where(outage=Outage.LOST)
NEWLY_LOST_NODES = _LISTED.unless(Earlier(_LISTED, _LOST_FOR))
UNHEALTHY_NODES = facts.OUT_OF_SERVICE.where_not(outage=Outage.LOST)

ACTIVE = Signal(
    id="yarn.cluster.nodes.active",
    title="Active nodes",
    formula=Total(in_state(facts.NODES, NodeState.RUNNING)),
    definition="nodes that take new containers",
    reading="Unhealthy and draining nodes are not among them.",
)
UNHEALTHY = Signal(
    id="yarn.cluster.nodes.unhealthy",
    title="Unhealthy nodes",
    formula=Total(in_state(facts.NODES, NodeState.UNHEALTHY)),
    definition="nodes whose NodeManager reports that its disks or its health script have failed",
    reading="YARN kills such a node's containers, and gives it no more. The usual cause is a full disk.",
)
LOST = Signal(
    id="yarn.cluster.nodes.lost",
    title="Nodes lost lately",
    formula=Total(_LOST | in_state(facts.NODES, NodeState.LOST) * 0),
    definition="nodes that YARN gave up on in the last hour, and that have neither come back nor been replaced",
    reading="A node that was decommissioned or shut down cleanly does not count. YARN's own count is of every node "
    "that it has lost since its last restart or failover.",
)
OUT_OF_SERVICE = Signal(
    id="yarn.node.out_of_service",
    title="Nodes out of service",
    formula=Total(facts.OUT_OF_SERVICE, "max"),
    definition="1 for each node that YARN lists as unhealthy or lost, with the gist of its health report",
    reading="`yarn node -status` gives the whole report. A lost node is listed until it is back on the same port, or "
    "until a restart or failover of the ResourceManager.",
    per=("node", "outage"),
)
IN_STATE = Signal(
    id="yarn.cluster.nodes.in_state",
    title="Nodes by state",
    formula=Total(facts.NODES),
    definition="the nodes that YARN lists in each state",
    reading="Only running nodes take new containers. Those that have gone are listed until a restart or failover.",
    per=("state",),
)
OF_PARTITION_IN_STATE = replace(
    IN_STATE,
    id="yarn.partition.nodes.in_state",
    title="Nodes of each partition, by state",
    formula=Total(facts.PARTITION_NODES),
    per=("partition", "state"),
)

SIGNALS = (ACTIVE, UNHEALTHY, LOST, OUT_OF_SERVICE, IN_STATE, OF_PARTITION_IN_STATE)
