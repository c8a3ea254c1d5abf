"""YARN's dashboards: the cluster leads to its queues, and nodes to their containers."""

from allocgauge.model.boards import Board, Chart, Note, Stat, Table
from allocgauge.packs.yarn.facts import MEMORY, VCORES
from allocgauge.packs.yarn.signals import clusters, nodes, queues, trust, waiting
from allocgauge.packs.yarn.signals.nodes import ONE_CONTAINER
from allocgauge.packs.yarn.signals.queues import QUEUE
from allocgauge.packs.yarn.sources.gauges import metrics as m
from allocgauge.packs.yarn.sources.rest import metrics as rest

_PARTITION = ("partition",)
_EVERY_QUEUE = (m.MEMORY.default.available, rest.USED_UP)

CLUSTER = Board(
    key="cluster",
    title="Cluster",
    description="How full the cluster and each partition are, labelled nodes included, and how much work waits.",
    variables=(),
    values_from=_EVERY_QUEUE,
    rows=(
        (
            Stat("Vcores allocated", clusters.ALLOCATED[VCORES]),
            Stat("Memory allocated", clusters.ALLOCATED[MEMORY]),
            Stat("CPU used, of allocation", nodes.NODE_CPU),
            Stat("Containers pending", clusters.PENDING_CONTAINERS),
            Stat("Queues with drifted totals", trust.DRIFTED_QUEUES, fault=True),
        ),
        tuple(
            Chart(title, (clusters.ALLOCATED[one], clusters.DEMANDED[one], clusters.ROOT_FIGURE[one]))
            for title, one in (("Vcores", VCORES), ("Memory", MEMORY))
        ),
        tuple(
            Chart(title, (clusters.PARTITION_ALLOCATED[one], clusters.PARTITION_DEMANDED[one]), _PARTITION)
            for title, one in (("Vcores of each partition", VCORES), ("Memory of each partition", MEMORY))
        ),
        (Table("Queues with most work waiting", (queues.PENDING_CONTAINERS, queues.USED_UP), QUEUE, opens="queue"),),
    ),
)

_WHY_THEY_DIFFER = """\
YARN divides the larger share of a queue's use by the larger share of its guarantee, and those can be different \
resources: 11 vcores of 5 can read 206%, and a queue that is out of vcores 20%. Here each is divided by its own \
guarantee.

An empty cell is withheld, not zero. Vcores have no figure under the default calculator. A used-up guarantee in a \
labelled partition, or an absolute one, is in no series: the recording rules remember it."""

QUEUES = Board(
    key="queue",
    title="Queues",
    description="What each queue uses of its guarantee and its maximum, beside YARN's own figure.",
    variables=("queue",),
    values_from=_EVERY_QUEUE,
    rows=(
        (
            Table(
                "Largest queues, of guarantee",
                (
                    queues.USED[MEMORY],
                    *queues.OF_GUARANTEE.values(),
                    queues.USED_CAPACITY,
                    queues.USED_UP,
                    queues.PENDING_CONTAINERS,
                ),
                QUEUE,
                opens="queue",
            ),
        ),
        (
            Table("Why work waits", (waiting.CONTAINERS, waiting.APPLICATIONS), waiting.BY_LIMIT, opens="queue"),
            Table("Use by user", (waiting.USER_USED[MEMORY], waiting.USER_USED[VCORES]), ("user", "queue")),
        ),
        (Note("Why YARN's figure differs", _WHY_THEY_DIFFER, about=queues.USED_CAPACITY),),
        (
            Chart("Dominant resource, of guarantee", (queues.DOMINANT,), (*QUEUE, "resource")),
            Chart("YARN's used capacity", (queues.USED_CAPACITY,), QUEUE),
        ),
        tuple(Chart(signal.title, (signal,), QUEUE) for signal in queues.OF_MAXIMUM.values()),
        tuple(Chart(signal.title, (signal,), QUEUE) for signal in queues.PENDING.values()),
        (
            Chart(waiting.PENDING_APPLICATIONS.title, (waiting.PENDING_APPLICATIONS,), ("queue",)),
            Chart(queues.AM_OF_LIMIT.title, (queues.AM_OF_LIMIT,), QUEUE),
        ),
    ),
)

_MEANS, _PEAKS = tuple(nodes.OF_ALLOCATION.values()), tuple(nodes.PEAK.values())

NODES = Board(
    key="nodes",
    title="Nodes and containers",
    description="What nodes, applications and containers really use, of what is allocated to them.",
    variables=("node", "application"),
    values_from=(m.VCORES.node_allocated, m.CONTAINER_CPU.limit, rest.NODE_CAPACITY),
    rows=(
        (
            Table("Busiest nodes", (nodes.NODE_CPU, *nodes.NODE_ALLOCATED.values()), ("node",), opens="nodes"),
            Chart("CPU of each node, of allocation", (nodes.NODE_CPU,), ("node",)),
        ),
        (
            Chart("CPU of each application", (nodes.OF_ALLOCATION[VCORES],), ("application",)),
            Chart("Memory of each application", (nodes.OF_ALLOCATION[MEMORY],), ("application",)),
        ),
        (Table("Busiest containers", (*_MEANS, *_PEAKS), (*ONE_CONTAINER, "node"), opens="nodes"),),
        (Table("Containers that have just ended", tuple(nodes.ENDED.values()), (*ONE_CONTAINER, "node")),),
    ),
)

_FAULTS = (trust.NEGATIVE_TOTALS, trust.DRIFTED_QUEUES, trust.PHANTOM_PENDING)

TRUST = Board(
    key="trust",
    title="Trust",
    description="Whether YARN's own totals can be believed, and why a figure is missing.",
    variables=(),
    values_from=_EVERY_QUEUE,
    rows=(
        (
            Stat("Active ResourceManagers", trust.ACTIVE_RESOURCEMANAGERS),
            *(
                Stat(signal.title, signal, fault=True)
                for signal in (*_FAULTS, trust.NEGATIVE_NODES, trust.SENTINEL_READINGS, trust.CONTRADICTED_KIND)
            ),
        ),
        (Chart("Faults in the totals", _FAULTS), Chart(trust.NODES_GAP.title, (trust.NODES_GAP,))),
        tuple(Table(signal.title, (signal,), signal.per, opens="queue") for signal in _FAULTS),
        (
            Table(trust.WITHHELD_QUEUES.title, (trust.WITHHELD_QUEUES,), QUEUE, opens="queue"),
            Table(trust.NEGATIVE_NODES.title, (trust.NEGATIVE_NODES,), ("node",), opens="nodes"),
            Table(trust.SENTINEL_READINGS.title, (trust.SENTINEL_READINGS,), ONE_CONTAINER, opens="nodes"),
        ),
    ),
)

BOARDS = (CLUSTER, QUEUES, NODES, TRUST)
