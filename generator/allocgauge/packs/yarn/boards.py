"""YARN's dashboards: the cluster leads to its queues, and nodes to their containers."""

from dataclasses import replace

from allocgauge.model.boards import SYMPTOM, Board, BoardSection, Chart, Figure, Levels, Note, Stat, Table, Teams
from allocgauge.model.signals import Signal
from allocgauge.packs.yarn import figures as f
from allocgauge.packs.yarn.facts import RESOURCES
from allocgauge.packs.yarn.signals import nodes, queues, trust, waiting
from allocgauge.packs.yarn.signals.nodes import ONE_CONTAINER
from allocgauge.packs.yarn.signals.queues import QUEUE
from allocgauge.packs.yarn.sources.gauges import metrics as m
from allocgauge.packs.yarn.sources.rest import metrics as rest

_EVERY_QUEUE = (m.MEMORY.default.available, rest.USED_UP)
_NO_MANAGER = "No active ResourceManager reports this. The Trust board says why."
_NO_SHARE = "No leaf queue has this figure, for this choice. The Trust board says why."
_NO_NODES = "No node reports for this choice and time."
_NO_CONTAINERS = "No running container reports. By default none does: see this panel's description."
_NO_OTHERS = "No partition reports a resource besides vcores and memory."
_NO_COUNTS = "No ResourceManager counts any."
_NONE_REPORTED = "None was reported."
_NOT_CHECKED = "Not checked"


def _waiting_stats(containers: Figure, opens: str | None) -> tuple[Stat, ...]:
    while_active = trust.ACTIVE_RESOURCEMANAGERS
    return (
        Stat("Starved queues", f.STARVED, each=QUEUE, zero_while=while_active, opens=opens),
        Stat("Apps waiting", f.APPLICATIONS, zero_while=while_active, opens=opens),
        Stat("Containers waiting", containers, zero_while=while_active, opens=opens),
    )


_WAITING_QUEUES, _WHY_WORK_WAITS = (
    Table(title, figures, by, top_by=0, opens=("queue",), empty="No queue reported work that waits.")
    for title, figures, by in (
        ("Queues with work waiting", (f.STARVED, f.AT_MAXIMUM, f.PENDING_IN_LEAVES), QUEUE),
        ("Why work waits", (f.CONTAINERS, f.APPLICATIONS), waiting.BY_LIMIT),
    )
)

CLUSTER = Board(
    key="cluster",
    title="Cluster",
    description="Does work wait, and is that because the cluster or a partition is full?",
    variables=(),
    values_from=_EVERY_QUEUE,
    rows=(
        (
            *_waiting_stats(f.PENDING_IN_CLUSTER, "queue"),
            Stat("Fullest resource", f.FULLEST, opens="nodes"),
            *(
                Stat(f"{resource.title} allocated", f.ALLOCATED[resource], opens="nodes", gives_way=True)
                for resource in RESOURCES
            ),
            Stat("Drifted totals", f.DRIFTED, opens="trust", empty=_NOT_CHECKED),
        ),
        (
            Table("Allocated, of each partition", f.PARTITION_ALLOCATED, ("partition",), top_by=0, empty=_NO_MANAGER),
            _WHY_WORK_WAITS,
        ),
        tuple(
            Chart(f"{resource.title} allocated", f.OF_CLUSTER[resource], empty=_NO_MANAGER) for resource in RESOURCES
        ),
        (_WAITING_QUEUES,),
    ),
    sections=(
        BoardSection(
            "Partitions",
            (
                tuple(
                    Chart(
                        f"{resource.title} of each partition",
                        f.OF_PARTITION[resource],
                        ("partition",),
                        empty=_NO_MANAGER,
                    )
                    for resource in RESOURCES
                ),
                (
                    Chart(
                        "GPUs and other resources",
                        (f.OTHERS_OF_PARTITION,),
                        ("partition", "resource"),
                        empty=_NO_OTHERS,
                        unranked=f.EVERY_PARTITION,
                    ),
                ),
            ),
        ),
        BoardSection(
            "Nodes",
            (
                (
                    Chart("Nodes by state", (f.NODES_IN_STATE,), ("state",), empty=_NO_COUNTS),
                    Table("Nodes of each partition", (f.PARTITION_NODES,), ("partition", "state"), empty=_NO_COUNTS),
                ),
            ),
        ),
        BoardSection(
            "Teams and users",
            (
                (
                    Teams("Use by team", (f.MEMORY_OF_LEAVES, f.VCORES_OF_LEAVES), QUEUE, top_by=0, empty=_NO_MANAGER),
                    Table(
                        "Use by user",
                        f.USED_BY_USERS,
                        ("user", "queue"),
                        opens=("queue",),
                        empty="No user holds anything, or the ResourceManager publishes no user metrics.",
                    ),
                ),
            ),
            collapsed=True,
        ),
    ),
)

_WHY_THEY_DIFFER = """\
YARN divides the larger share of a queue's use by the larger share of its guarantee, and those can be different \
resources. So 11 vcores of 5 can read 206%, and a queue that is out of vcores can read 20%. Here each resource is \
divided by its own guarantee. Above 100% a queue borrows, which is normal.

A dash is a figure that the telemetry does not hold, and never a zero. Vcores have none under the default calculator. \
A used-up guarantee in a labelled partition, or an absolute one, needs the recording rules. A queue in which GPUs may \
lead has no dominant share, unless `yarn.prometheus.resources` lists them."""


def _fault_table(figure: Figure, by: tuple[str, ...], *opens: str) -> Table:
    return Table(figure.signal.title, (figure,), by, top_by=0, opens=opens, empty=_NONE_REPORTED)


def _queue_chart(title: str, signal: Signal, levels: Levels | None = None, empty: str = _NO_SHARE) -> Chart:
    return Chart(title, (Figure(signal, title, levels),), QUEUE, empty=empty, unranked=f.LEAF_QUEUES)


QUEUES = Board(
    key="queue",
    title="Queues",
    description="Does each queue get what it is guaranteed, and if its work waits, why?",
    variables=("queue",),
    values_from=_EVERY_QUEUE,
    rows=(
        _waiting_stats(f.CONTAINERS, None),
        (_WAITING_QUEUES, _WHY_WORK_WAITS),
        (
            Table(
                "Largest queues",
                (f.MEMORY_OF_LEAVES, *f.OF_GUARANTEE),
                QUEUE,
                opens=("queue",),
                empty="No leaf queue reports for this choice. Parent queues are further down.",
                unranked=f.LEAF_QUEUES,
            ),
        ),
    ),
    sections=(
        BoardSection(
            "Guarantees and demand",
            (
                tuple(_queue_chart(signal.title, signal) for signal in queues.OF_GUARANTEE.values()),
                (
                    Table(
                        "Dominant resource",
                        (Figure(queues.DOMINANT, "Of guarantee"),),
                        (*QUEUE, "resource"),
                        opens=("queue",),
                        empty=_NO_SHARE,
                    ),
                    _fault_table(f.OTHER_RESOURCE, QUEUE, "queue"),
                ),
                (
                    _queue_chart(
                        "Containers pending",
                        queues.PENDING_CONTAINERS,
                        SYMPTOM,
                        "No queue reported pending containers.",
                    ),
                ),
            ),
            collapsed=True,
        ),
        BoardSection(
            "Longest waits, and preemption",
            (
                (
                    Chart("Longest wait to start", (waiting.LONGEST_WAIT,), QUEUE, empty="No application had to wait."),
                    Table(
                        "Preempted in the last hour", f.PREEMPTED, ("queue",), opens=("queue",), empty=_NONE_REPORTED
                    ),
                ),
            ),
        ),
        BoardSection(
            "Limits",
            (
                tuple(_queue_chart(signal.title, signal, f.NEAR_LIMIT) for signal in queues.OF_MAXIMUM.values()),
                (
                    Table(
                        "Nearest to their ApplicationMaster limit",
                        (Figure(queues.AM_OF_LIMIT, "Of limit", f.NEAR_LIMIT),),
                        (*QUEUE, "resource"),
                        opens=("queue",),
                        empty="No leaf queue reports this limit.",
                    ),
                    Chart(
                        "Applications pending",
                        (Figure(waiting.PENDING_APPLICATIONS, "Pending", SYMPTOM),),
                        ("queue",),
                        empty="No queue reported pending applications.",
                    ),
                ),
            ),
            collapsed=True,
        ),
        BoardSection(
            "Parent queues, and YARN's own figure",
            (
                (
                    Table(
                        "Largest parent queues",
                        (f.MEMORY_OF_PARENTS, *f.OF_GUARANTEE),
                        QUEUE,
                        opens=("queue",),
                        empty="No parent queue reports for this choice.",
                        unranked=f.PARENT_QUEUES,
                    ),
                ),
                (Note("Why YARN's figure differs", _WHY_THEY_DIFFER, about=queues.USED_CAPACITY),),
            ),
            collapsed=True,
        ),
    ),
)


def _container_table(title: str, *figures: Figure, top_by: int = 1, empty: str = _NO_CONTAINERS) -> Table:
    return Table(title, figures, (*ONE_CONTAINER, "node"), top_by=top_by, opens=("nodes",), empty=empty)


NODES = Board(
    key="nodes",
    title="Nodes",
    description="How much of what is allocated on the nodes is really used?",
    variables=("node", "application"),
    values_from=(m.VCORES.node_allocated, m.CONTAINER_CPU.limit, rest.NODE_CAPACITY),
    rows=(
        (
            Stat("CPU used, of allocation", f.NODE_CPU),
            *(Stat(f"{resource.title} allocated", nodes.NODE_ALLOCATED[resource]) for resource in RESOURCES),
        ),
        (
            _fault_table(f.OUT_OF_SERVICE, ("node", "outage")),
            Table("Busiest, of their allocation", (f.NODE_CPU,), ("node",), opens=("nodes",), empty=_NO_NODES),
            Table("Most allocated", f.NODE_ALLOCATED, ("node",), top_by=2, opens=("nodes",), empty=_NO_NODES),
            Table("Busiest applications", (f.CPU_NOW,), ("application",), opens=("nodes",), empty=_NO_CONTAINERS),
        ),
        (Chart("CPU of each node, of allocation", (f.NODE_CPU,), ("node",), empty=_NO_NODES),),
    ),
    sections=(
        BoardSection(
            "Containers",
            (
                (
                    _container_table(
                        "Busiest containers, of their allocation",
                        f.CPU_NOW,
                        f.MEMORY_NOW,
                        f.CPU_PEAK,
                        f.MEMORY_PEAK,
                        top_by=2,
                    ),
                ),
                (_container_table("Most wasteful containers", f.UNUSED_AT_PEAK, f.MEMORY_PEAK, f.CPU_PEAK),),
            ),
        ),
        BoardSection(
            "Applications, and containers that have ended",
            (
                tuple(
                    Chart(f"{name} of each application, of allocation", (mean,), ("application",), empty=_NO_CONTAINERS)
                    for name, mean in (("CPU", f.CPU_NOW), ("Memory", f.MEMORY_NOW))
                ),
                (
                    _container_table(
                        "Containers that have just ended", *f.ENDED, empty="No container was seen to end lately."
                    ),
                ),
            ),
            collapsed=True,
        ),
    ),
)


TRUST = Board(
    key="trust",
    title="Trust",
    description="Are YARN and its nodes up, can its own totals be believed, and why is a figure missing?",
    variables=(),
    values_from=_EVERY_QUEUE,
    rows=(
        (
            Stat("Active managers", trust.ACTIVE_RESOURCEMANAGERS, empty="None reports"),
            *(Stat(figure.signal.title, figure) for figure in f.NODE_COUNTS),
        ),
        (
            Stat("Negative totals", f.NEGATIVE, opens="queue"),
            Stat("Drifted totals", f.DRIFTED, opens="queue", empty=_NOT_CHECKED),
            Stat("False demand", f.PHANTOM, opens="queue"),
            Stat("Negative nodes", f.NEGATIVE_NODES, opens="nodes"),
            Stat("Config is wrong", f.CONTRADICTED, empty=_NOT_CHECKED),
        ),
        (
            _fault_table(f.NEGATIVE, QUEUE, "queue"),
            _fault_table(f.DRIFTED, ("queue",), "queue"),
            _fault_table(f.PHANTOM, QUEUE, "queue"),
        ),
        (_fault_table(f.CONTRADICTED, ("declaration",)),),
        (
            _fault_table(f.OUT_OF_SERVICE, ("node", "outage")),
            Chart("Nodes", f.NODE_COUNTS, empty=_NO_COUNTS),
        ),
        (
            Chart(
                "Queues with a fault",
                (
                    replace(f.NEGATIVE, name="Negative totals"),
                    replace(f.DRIFTED, name="Drifted totals"),
                    replace(f.PHANTOM, name="False demand"),
                ),
                empty="No queue was reported to have one.",
            ),
            Chart(
                trust.NODES_GAP.title,
                (Figure(trust.NODES_GAP, "Of all vcores"),),
                empty="It needs both the ResourceManager's and the NodeManagers' gauges.",
            ),
        ),
    ),
    sections=(
        BoardSection(
            "Why a figure is missing, or a little off",
            (
                (
                    _fault_table(f.WITHHELD, QUEUE, "queue"),
                    _fault_table(f.NEGATIVE_NODES, ("node",), "nodes"),
                ),
                (_fault_table(f.OTHER_RESOURCE, QUEUE, "queue"), _fault_table(f.SENTINEL, ONE_CONTAINER, "nodes")),
            ),
        ),
    ),
)

BOARDS = (CLUSTER, QUEUES, NODES, TRUST)
