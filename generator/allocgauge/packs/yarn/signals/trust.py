"""Whether YARN's own totals and the config can be believed, and why a figure is withheld."""

from allocgauge.expr import Ratio, Total, either
from allocgauge.model.signals import Signal
from allocgauge.packs.yarn import facts
from allocgauge.packs.yarn.signals.nodes import ONE_CONTAINER
from allocgauge.packs.yarn.signals.queues import QUEUE

RESTART = "Only a restart or failover of the ResourceManager resets its totals."
# For a guarantee that is used up, GUARANTEED_IF_DOMINANT has the same series as GUARANTEED, and a shorter query.
_UNKNOWN_GUARANTEE = facts.SCHEDULED.unless(facts.GUARANTEED_IF_DOMINANT)

NEGATIVE_TOTALS = Signal(
    id="yarn.trust.negative_totals",
    title="Queues with a negative total",
    formula=Total(facts.NEGATIVE_TOTALS),
    definition="queues, parents included, whose allocated, reserved or pending total is below 0 in some partition",
    reading=f"A label was moved under running containers, or an old release met placement constraints. {RESTART}",
    per=QUEUE,
)
NEGATIVE_NODES = Signal(
    id="yarn.trust.negative_nodes",
    title="Nodes with a negative total",
    formula=Total(facts.NEGATIVE_NODES),
    definition="NodeManagers whose allocated vcores or memory are below 0",
    reading="Such a node's own figures are withheld. Only a restart of its NodeManager resets its totals.",
    per=("node",),
)
DRIFTED_QUEUES = Signal(
    id="yarn.trust.drifted_queues",
    title="Queues with drifted totals",
    formula=Total(facts.DRIFTED),
    definition="queues, parents included, whose Allocated + Reserved disagrees with the scheduler's own share for them",
    reading=f"YARN has lost count, and real load hides that. Ignore it if it lasts for only one scrape. {RESTART}",
    per=("queue",),
)
PHANTOM_PENDING = Signal(
    id="yarn.trust.phantom_pending",
    title="Queues with false demand",
    formula=Total(facts.PHANTOM_PENDING),
    definition="queues that have containers pending and no application",
    reading=f"Old releases leave these behind when unlabelled work runs on a non-exclusive label. {RESTART}",
    per=QUEUE,
)
NODES_GAP = Signal(
    id="yarn.trust.nodes_gap",
    title="Vcores allocated, but on no node",
    formula=Ratio(facts.VCORES_ON_NO_NODE, facts.VCORES_OF_NODES),
    definition="(root's allocated vcores in all partitions - the NodeManagers', opportunistic ones aside) / "
    "vcores of all nodes",
    reading="It is a little above 0 while containers start. If it stays so, YARN has lost count, or an old "
    "release has labelled nodes.",
)
WITHHELD_QUEUES = Signal(
    id="yarn.trust.withheld_queues",
    title="Queues whose guarantee is unknown",
    formula=Total(either(facts.GUARANTEE_USED_UP.only(_UNKNOWN_GUARANTEE), facts.QUEUES * 0)),
    definition="queues that have used up a guarantee which no current series holds, or which is 0",
    reading="Their percentage is withheld. Load the recording rules, or give the guarantee in `yarn.guarantees`.",
    per=QUEUE,
)
OTHER_RESOURCE = Signal(
    id="yarn.trust.other_resource",
    title="Queues that GPUs or the like may lead",
    formula=Total(facts.OTHER_RESOURCE_LEADS),
    definition="queues whose dominant resource may be one besides vcores and memory, such as GPUs",
    reading="Their dominant share is withheld, and they are not judged to be starved. List the resource in "
    "`yarn.prometheus.resources`. Under the Fair Scheduler, only the exporter has its guarantee.",
    per=QUEUE,
)
SENTINEL_READINGS = Signal(
    id="yarn.trust.sentinel_readings",
    title="Containers with a false CPU sample",
    formula=Total(facts.SENTINEL_READING),
    definition="containers whose lowest CPU sample is negative",
    reading="Old releases average in -1 while they have no reading, so the mean is slightly low. Current ones skip it.",
    per=ONE_CONTAINER,
)
ACTIVE_RESOURCEMANAGERS = Signal(
    id="yarn.trust.active_resourcemanagers",
    title="Active ResourceManagers",
    formula=Total(facts.ACTIVE),
    definition="ResourceManagers that report at least one active or draining node",
    reading="At 0, figures are withheld. So they are at 2 for a few scrapes after a failover. If it stays above 1, "
    "several clusters report: set `cluster_label`.",
)
CONTRADICTED_KIND = Signal(
    id="yarn.trust.contradicted_kind",
    title="Config keys that the cluster contradicts",
    formula=Total(facts.CONTRADICTED),
    definition="keys of `yarn.prometheus.kind` that the telemetry shows to be untrue",
    reading="Above 0, the queries are for another kind of cluster, and can be wrong. `declaration` names the key.",
)

SIGNALS = (
    NEGATIVE_TOTALS,
    NEGATIVE_NODES,
    DRIFTED_QUEUES,
    PHANTOM_PENDING,
    NODES_GAP,
    WITHHELD_QUEUES,
    OTHER_RESOURCE,
    SENTINEL_READINGS,
    ACTIVE_RESOURCEMANAGERS,
    CONTRADICTED_KIND,
)
