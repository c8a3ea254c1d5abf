"""YARN's dashboards: the cluster leads to its queues, and nodes to their containers."""

from dataclasses import replace

from allocgauge.expr import Total
from allocgauge.model.boards import (
    FAULT,
    SYMPTOM,
    Board,
    Chart,
    Figure,
    Levels,
    Note,
    Role,
    Section,
    Stat,
    Table,
    Teams,
)
from allocgauge.model.signals import Signal
from allocgauge.packs.yarn import facts
from allocgauge.packs.yarn.facts import MEMORY, RESOURCES, VCORES
from allocgauge.packs.yarn.signals import clusters, nodes, queues, trust, waiting
from allocgauge.packs.yarn.signals.nodes import ONE_CONTAINER
from allocgauge.packs.yarn.signals.queues import QUEUE
from allocgauge.packs.yarn.sources.gauges import metrics as m
from allocgauge.packs.yarn.sources.rest import metrics as rest

_EVERY_QUEUE = (m.MEMORY.default.available, rest.USED_UP)
_NAMES = {one: one.name.capitalize() for one in RESOURCES}
_NO_MANAGER = "No active ResourceManager reports this. The Trust board says why."
_NOTHING_WAITS = "No queue reported work that waits."
_NO_NODES = "No node reports for this choice and time."
_NO_CONTAINERS = "No running container reports. By default none does: see this panel's description."

_STARVED = Figure(queues.WAITING_OF_GUARANTEE, "Of guarantee")
_DRIFTED = Figure(trust.DRIFTED_QUEUES, "Totals", FAULT, words={1: "Drifted"})
_APPLICATIONS = Figure(waiting.APPLICATIONS, "Applications", SYMPTOM)
_CONTAINERS = Figure(waiting.CONTAINERS, "Containers", SYMPTOM)
_NEAR_LIMIT = Levels(warning=90)


def _needing_action(containers: Figure, opens: str | None) -> tuple[Stat, ...]:
    while_active = trust.ACTIVE_RESOURCEMANAGERS
    return (
        Stat("Starved queues", _STARVED, each=QUEUE, zero_while=while_active, opens=opens),
        Stat("Apps waiting", _APPLICATIONS, zero_while=while_active, opens=opens),
        Stat("Containers waiting", containers, zero_while=while_active, opens=opens),
    )


_WAITING = (
    Table(
        "Queues with work waiting",
        (
            _STARVED,
            Figure(
                queues.PENDING_CONTAINERS,
                "Containers pending",
                SYMPTOM,
                in_promql=Total(facts.PENDING_CONTAINERS.only(facts.LEAVES)),
            ),
        ),
        QUEUE,
        top_by=0,
        opens=("queue",),
        empty=_NOTHING_WAITS,
    ),
    Table(
        "Why work waits",
        (_CONTAINERS, _APPLICATIONS),
        waiting.BY_LIMIT,
        top_by=0,
        opens=("queue",),
        empty=_NOTHING_WAITS,
    ),
)
_USED_BY_LEAVES = {
    one: Figure(queues.USED[one], f"{_NAMES[one]} used", in_promql=Total(one.of(facts.USED).only(facts.LEAVES)))
    for one in RESOURCES
}

CLUSTER = Board(
    key="cluster",
    title="Cluster",
    description="Does work wait, and is that because the cluster or a partition is full?",
    variables=(),
    values_from=_EVERY_QUEUE,
    rows=(
        (
            *_needing_action(Figure(clusters.PENDING_CONTAINERS, "Containers", SYMPTOM), "queue"),
            *(
                Stat(
                    f"{_NAMES[one]} allocated", Figure(clusters.ALLOCATED[one], _NAMES[one], _NEAR_LIMIT), opens="nodes"
                )
                for one in RESOURCES
            ),
            Stat("Drifted totals", _DRIFTED, opens="trust", empty="Not checked"),
        ),
        _WAITING,
        tuple(
            Chart(
                f"{_NAMES[one]} allocated",
                (
                    Figure(clusters.ALLOCATED[one], "Allocated"),
                    Figure(clusters.DEMANDED[one], "With pending", role=Role.DEMANDED),
                    Figure(clusters.ROOT_FIGURE[one], "YARN's own figure", role=Role.USUAL),
                ),
                empty=_NO_MANAGER,
            )
            for one in RESOURCES
        ),
    ),
    sections=(
        Section(
            "Partitions",
            (
                tuple(
                    Chart(
                        f"{_NAMES[one]} of each partition",
                        (
                            Figure(clusters.PARTITION_ALLOCATED[one], "allocated"),
                            Figure(clusters.PARTITION_DEMANDED[one], "with pending", role=Role.DEMANDED),
                        ),
                        ("partition",),
                        empty=_NO_MANAGER,
                    )
                    for one in RESOURCES
                ),
            ),
        ),
        Section(
            "Teams and users",
            (
                (
                    Teams(
                        "Use by team",
                        (_USED_BY_LEAVES[MEMORY], _USED_BY_LEAVES[VCORES]),
                        QUEUE,
                        top_by=0,
                        empty=_NO_MANAGER,
                    ),
                    Table(
                        "Use by user",
                        (
                            Figure(waiting.USER_USED[MEMORY], "Memory used"),
                            Figure(waiting.USER_USED[VCORES], "Vcores used"),
                        ),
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
A used-up guarantee in a labelled partition, or an absolute one, needs the recording rules."""

_OF_GUARANTEE = (
    *(Figure(queues.OF_GUARANTEE[one], f"{_NAMES[one]}, of guarantee") for one in (MEMORY, VCORES)),
    Figure(queues.USED_CAPACITY, "YARN's own figure", role=Role.USUAL),
    Figure(queues.USED_UP, "Guarantee", words={0: "Has room", 1: "Used up"}),
)
_USED_BY_PARENTS = replace(
    queues.USED[MEMORY], id="yarn.parent.memory.used", formula=Total(MEMORY.of(facts.USED).unless(facts.LEAVES))
)


def _each_queue(title: str, signal: Signal, levels: Levels | None = None, empty: str = _NO_MANAGER) -> Chart:
    return Chart(title, (Figure(signal, title, levels),), QUEUE, empty=empty)


QUEUES = Board(
    key="queue",
    title="Queues",
    description="Does each queue get what it is guaranteed, and if its work waits, why?",
    variables=("queue",),
    values_from=_EVERY_QUEUE,
    rows=(
        _needing_action(_CONTAINERS, None),
        _WAITING,
        (
            Table(
                "Largest queues",
                (_USED_BY_LEAVES[MEMORY], *_OF_GUARANTEE),
                QUEUE,
                opens=("queue",),
                empty="No leaf queue reports for this choice. Parent queues are further down.",
            ),
        ),
    ),
    sections=(
        Section(
            "Guarantees and demand",
            (
                (
                    Chart(
                        "Dominant resource, of guarantee", (queues.DOMINANT,), (*QUEUE, "resource"), empty=_NO_MANAGER
                    ),
                    _each_queue(
                        "Containers pending",
                        queues.PENDING_CONTAINERS,
                        SYMPTOM,
                        "No queue reported pending containers.",
                    ),
                ),
            ),
        ),
        Section(
            "Limits",
            (
                tuple(_each_queue(one.title, one, _NEAR_LIMIT) for one in queues.OF_MAXIMUM.values()),
                (
                    Table(
                        "Nearest to their ApplicationMaster limit",
                        (Figure(queues.AM_OF_LIMIT, "Of limit", _NEAR_LIMIT),),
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
        Section(
            "Parent queues, and YARN's own figure",
            (
                (
                    Table(
                        "Largest parent queues",
                        (Figure(_USED_BY_PARENTS, "Memory used"), *_OF_GUARANTEE),
                        QUEUE,
                        opens=("queue",),
                        empty="No parent queue reports for this choice.",
                    ),
                ),
                (Note("Why YARN's figure differs", _WHY_THEY_DIFFER, about=queues.USED_CAPACITY),),
            ),
            collapsed=True,
        ),
    ),
)


_MEANS = Figure(nodes.OF_ALLOCATION[VCORES], "CPU now"), Figure(nodes.OF_ALLOCATION[MEMORY], "Memory now", _NEAR_LIMIT)
_PEAKS = Figure(nodes.PEAK[VCORES], "CPU peak"), Figure(nodes.PEAK[MEMORY], "Memory peak", _NEAR_LIMIT)
_CONTAINER = (*ONE_CONTAINER, "node")
_NODE_CPU = Figure(nodes.NODE_CPU, "CPU used", Levels(warning=120))

NODES = Board(
    key="nodes",
    title="Nodes",
    description="How much of what is allocated on the nodes is really used?",
    variables=("node", "application"),
    values_from=(m.VCORES.node_allocated, m.CONTAINER_CPU.limit, rest.NODE_CAPACITY),
    rows=(
        (
            Stat("CPU used, of allocation", _NODE_CPU),
            *(Stat(f"{_NAMES[one]} allocated", nodes.NODE_ALLOCATED[one]) for one in RESOURCES),
        ),
        (
            Table("Busiest, of their allocation", (_NODE_CPU,), ("node",), opens=("nodes",), empty=_NO_NODES),
            Table(
                "Most allocated",
                tuple(Figure(nodes.NODE_ALLOCATED[one], _NAMES[one]) for one in RESOURCES),
                ("node",),
                top_by=2,
                opens=("nodes",),
                empty=_NO_NODES,
            ),
        ),
        (Chart("CPU of each node, of allocation", (_NODE_CPU,), ("node",), empty=_NO_NODES),),
    ),
    sections=(
        Section(
            "Containers",
            (
                (
                    Table(
                        "Busiest containers, of their allocation",
                        (*_MEANS, *_PEAKS),
                        _CONTAINER,
                        top_by=2,
                        opens=("nodes",),
                        empty=_NO_CONTAINERS,
                    ),
                ),
                (
                    Table(
                        "Most wasteful containers",
                        (Figure(nodes.UNUSED_AT_PEAK, "Unused at peak"), *reversed(_PEAKS)),
                        _CONTAINER,
                        opens=("nodes",),
                        empty=_NO_CONTAINERS,
                    ),
                ),
            ),
        ),
        Section(
            "Applications, and containers that have ended",
            (
                tuple(
                    Chart(f"{name} of each application, of allocation", (mean,), ("application",), empty=_NO_CONTAINERS)
                    for name, mean in zip(("CPU", "Memory"), _MEANS, strict=True)
                ),
                (
                    Table(
                        "Containers that have just ended",
                        (Figure(nodes.ENDED[VCORES], "CPU"), Figure(nodes.ENDED[MEMORY], "Memory")),
                        _CONTAINER,
                        opens=("nodes",),
                        empty="No container was seen to end lately.",
                    ),
                ),
            ),
            collapsed=True,
        ),
    ),
)

_NEGATIVE = Figure(trust.NEGATIVE_TOTALS, "Totals", FAULT, words={1: "Negative"})
_PHANTOM = Figure(trust.PHANTOM_PENDING, "Pending", FAULT, words={1: "Has no application"})
_NEGATIVE_NODES = Figure(trust.NEGATIVE_NODES, "Totals", FAULT, words={1: "Negative"})
_CONTRADICTED = Figure(trust.CONTRADICTED_KIND, "Telemetry", FAULT, words={1: "Contradicts it"})
_NONE_SEEN = "None was reported."


def _faults(figure: Figure, by: tuple[str, ...], *opens: str) -> Table:
    return Table(figure.signal.title, (figure,), by, top_by=0, opens=opens, empty=_NONE_SEEN)


TRUST = Board(
    key="trust",
    title="Trust",
    description="Can YARN's own totals be believed, and why is a figure missing?",
    variables=(),
    values_from=_EVERY_QUEUE,
    rows=(
        (
            Stat("Active managers", trust.ACTIVE_RESOURCEMANAGERS),
            Stat("Negative totals", _NEGATIVE, opens="queue"),
            Stat("Drifted totals", _DRIFTED, opens="queue", empty="Not checked"),
            Stat("False demand", _PHANTOM, opens="queue"),
            Stat("Negative nodes", _NEGATIVE_NODES, opens="nodes"),
            Stat("Config is wrong", _CONTRADICTED, empty="Not checked"),
        ),
        (_faults(_NEGATIVE, QUEUE, "queue"), _faults(_DRIFTED, ("queue",), "queue"), _faults(_PHANTOM, QUEUE, "queue")),
        (
            Chart(
                "Queues with a fault",
                (
                    replace(_NEGATIVE, name="Negative totals"),
                    replace(_DRIFTED, name="Drifted totals"),
                    replace(_PHANTOM, name="False demand"),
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
        Section(
            "Why a figure is missing, or a little off",
            (
                (
                    _faults(Figure(trust.WITHHELD_QUEUES, "Guarantee", SYMPTOM, words={1: "Unknown"}), QUEUE, "queue"),
                    _faults(_NEGATIVE_NODES, ("node",), "nodes"),
                    _faults(_CONTRADICTED, ("declaration",)),
                ),
                (
                    _faults(
                        Figure(trust.SENTINEL_READINGS, "Mean CPU", SYMPTOM, words={1: "A little low"}),
                        ONE_CONTAINER,
                        "nodes",
                    ),
                ),
            ),
        ),
    ),
)

BOARDS = (CLUSTER, QUEUES, NODES, TRUST)
