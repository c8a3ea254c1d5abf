"""Nomad's dashboards: Fleet links to Job and Waiting, Job to Allocation, and Nodes to the allocations on a node."""

from dataclasses import replace

from allocgauge.model.boards import (
    FAULT,
    SYMPTOM,
    Alias,
    Board,
    BoardSection,
    Chart,
    Figure,
    Levels,
    Note,
    Role,
    Stat,
    Table,
    Teams,
)
from allocgauge.packs.nomad import figures as f
from allocgauge.packs.nomad import metrics as m
from allocgauge.packs.nomad.signals import down, events, nodes, room, tasks
from allocgauge.packs.nomad.signals.tasks import JOB, TASK

_ONE_TASK = (*JOB, "alloc", "task")
_OF_TASK, _OF_ONE_TASK = "{namespace}/{job}/{group}/{task}", "{job}/{task} {alloc}"
_NO_TASKS = "No live task reports for this choice and time."
_NO_MEMORY = "No live task reports its memory apart from the page cache, for this choice and time."
_NO_LIMIT = "No live task has both a known limit, and memory that can be told from the page cache."
_NO_NODES = "No node reports for this choice and time."
_NO_POOL = "No ready and eligible node reports for this choice and time."
_NONE_WAITS = "The servers reported no allocation that waits."
_NO_SUMMARY = "No job summary arrives from the servers for this choice and time."
_NO_WASTE = "No job whose use is known has anything unused at its peak."
_NO_EVENTS = "No kill, failure or restart was reported in this time range."
_EVENTS = (f.KILLS, f.FAILURES, f.RESTARTS)


def _event_stats(opens: str | None) -> tuple[Stat, ...]:
    """Counts of kills, failures and restarts. Without task metrics no event would arrive, so a 0 needs those."""
    titles = "OOM kills", "Failed allocations", "Restarts"
    return tuple(
        Stat(title, figure, zero_while=tasks.MHZ_RESERVED, opens=opens)
        for title, figure in zip(titles, _EVENTS, strict=True)
    )


def _reservation_stats(opens: str | None) -> tuple[Stat, ...]:
    return (
        Stat("CPU, of reserved", f.CPU, opens=opens, empty="No task seen"),
        Stat("Memory, of reserved", f.MEMORY, opens=opens, empty="No rss seen"),
    )


_CPU_AMOUNTS = Chart("CPU", f.CPU_AMOUNTS, empty=_NO_TASKS)
_MEMORY_AMOUNTS = Chart("Memory", f.MEMORY_AMOUNTS, empty=_NO_TASKS)
_NOT_PLACED = Stat("Not placed", f.QUEUED, opens="waiting")
_NOT_PLACED_BY_GROUP = Chart("Allocations not placed", (f.QUEUED,), (*JOB, "group"), empty=_NONE_WAITS)
_ASKED = Table("What waiting jobs ask for", (f.WAITING, *f.ASKED), JOB, opens=("waiting",), empty=_NONE_WAITS, height=3)
_ROOM = Table("Room in each pool", (*f.FREE, *f.FIT), ("pool",), top_by=0, opens=("nodes",), empty=_NO_POOL, height=3)
_MOST_ROOM = Table("Most room", f.FREE, ("pool", "node"), top_by=2, opens=("allocation",), empty=_NO_POOL, height=4)
_HOST = Alias("node", "host", m.UPTIME_BY_HOST)

FLEET = Board(
    key="fleet",
    title="Fleet",
    description="Which jobs are in trouble, which use more than they reserve, and which waste most?",
    variables=("namespace", "team"),
    values_from=(m.CPU_ALLOCATED,),
    more_values_from=(m.QUEUED,),
    rows=(
        (*_event_stats("job"), _NOT_PLACED, *_reservation_stats("job")),
        (
            Table(
                "Jobs in trouble",
                (*_EVENTS, f.QUEUED),
                JOB,
                top_by=0,
                opens=("job",),
                empty="No kill, failure, restart or unplaced allocation was reported.",
            ),
        ),
        (
            Table("Tasks with the most CPU, of reservation", (f.CPU,), TASK, opens=("job",), empty=_NO_TASKS),
            Table(
                "Nearest to their memory limit",
                (replace(f.OF_LIMIT, name="Of limit"),),
                JOB,
                opens=("allocation",),
                empty=_NO_LIMIT,
            ),
        ),
        (_CPU_AMOUNTS, _MEMORY_AMOUNTS),
    ),
    sections=(
        BoardSection(
            "Using more than they reserve",
            (
                (
                    Table(
                        "Most CPU, of reservation",
                        (f.CPU, f.USE[0], Figure(tasks.TOTAL_PERCENT, "total_percent")),
                        JOB,
                        opens=("job",),
                        empty=_NO_TASKS,
                    ),
                    Table("Most memory, of reservation", (f.MEMORY, f.USE[2]), JOB, opens=("job",), empty=_NO_MEMORY),
                ),
            ),
            costly=True,
        ),
        BoardSection(
            "Reserved, but unused even at the peak of this time range",
            (
                (
                    Stat("CPU unused at each task's peak", f.CPU_WASTE[0], each=JOB, opens="job"),
                    Stat("Memory unused at each task's peak", f.MEMORY_WASTE[0], each=JOB, opens="job"),
                ),
                (
                    Table("Most CPU wasted", f.CPU_WASTE, JOB, opens=("job",), empty=_NO_WASTE),
                    Table("Most memory wasted", f.MEMORY_WASTE, JOB, opens=("job",), empty=_NO_WASTE),
                ),
            ),
            costly=True,
        ),
        BoardSection(
            "Each job over time",
            (
                (
                    Chart("CPU used, of reservation", (f.CPU,), JOB, empty=_NO_TASKS),
                    Chart("Memory used, of reservation", (f.MEMORY,), JOB, empty=_NO_MEMORY),
                ),
            ),
            collapsed=True,
        ),
        BoardSection(
            "Teams and namespaces",
            (
                (
                    Teams("Use by team", f.USE, ("team", *JOB), top_by=0, empty=_NO_TASKS),
                    Table("Use by namespace", f.USE, ("namespace",), top_by=0, opens=("fleet",), empty=_NO_TASKS),
                ),
            ),
            collapsed=True,
        ),
    ),
)


def _sizes(title: str, figures: tuple[Figure, ...], empty: str) -> Table:
    return Table(title, figures, TASK, opens=("job",), empty=empty, height=3)


JOB_BOARD = Board(
    key="job",
    title="Job",
    description="Are this job's tasks the right size, and does any allocation stand out?",
    variables=("namespace", "job", "group"),
    values_from=(m.CPU_ALLOCATED,),
    # A task that dies as it starts has no gauges.
    more_values_from=(m.QUEUED, m.RESTART, m.FAILED),
    rows=(
        (*_event_stats("allocation"), _NOT_PLACED, *_reservation_stats("allocation")),
        # Each column works out its table's top rows again, so one table for both resources would cost twice as much.
        (_sizes("CPU of each task, and of one allocation", (f.CPU, *f.CPU_SIZE), _NO_TASKS),),
        (_sizes("Memory of each task, and of one allocation", (f.MEMORY, *f.MEMORY_SIZE), _NO_MEMORY),),
        (
            Table(
                "Kills, failures and restarts",
                _EVENTS,
                (*JOB, "task"),
                top_by=0,
                opens=("allocation",),
                empty=_NO_EVENTS,
                height=3,
            ),
            Chart("Allocations running, failed and lost", f.SUMMARY, (*JOB, "group"), empty=_NO_SUMMARY, height=4),
        ),
        (
            Chart(
                "Kills and restarts in the last 15 minutes",
                (Figure(events.OOM_KILLS, "kills", FAULT), Figure(events.RESTARTS, "restarts", SYMPTOM)),
                TASK,
                legend=_OF_TASK,
                empty="No kill or restart was reported in this time range.",
                height=3,
            ),
        ),
    ),
    sections=(
        BoardSection("Use over time", ((_CPU_AMOUNTS, _MEMORY_AMOUNTS),), costly=True),
        BoardSection(
            "Each task over time",
            (
                (
                    Chart("CPU used, of reservation", (f.CPU,), TASK, legend=_OF_TASK, empty=_NO_TASKS),
                    Chart("Memory used, of reservation", (f.MEMORY,), TASK, legend=_OF_TASK, empty=_NO_MEMORY),
                ),
            ),
            costly=True,
        ),
        BoardSection(
            "Allocations",
            (
                (
                    Table(
                        "Allocations",
                        (f.OF_LIMIT, f.CPU, f.MEMORY),
                        (*JOB, "group", "alloc", "node"),
                        top_by=2,
                        opens=("allocation", "nodes"),
                        empty=_NO_TASKS,
                    ),
                ),
            ),
            collapsed=True,
        ),
        BoardSection("Not placed", ((_ASKED,), (_NOT_PLACED_BY_GROUP,)), collapsed=True),
    ),
)


def _chart_by_task(title: str, figure: Figure, empty: str = _NO_TASKS) -> Chart:
    return Chart(title, (figure,), _ONE_TASK, legend=_OF_ONE_TASK, empty=empty)


def _table_of_tasks(title: str, figures: tuple[Figure, ...], empty: str) -> Table:
    return Table(title, figures, (*_ONE_TASK, "node"), opens=("job", "allocation", "nodes"), empty=empty, height=3)


ALLOCATION = Board(
    key="allocation",
    title="Allocation",
    description="Which single task is about to be killed, or is short of CPU?",
    variables=("namespace", "job", "node", "alloc"),
    values_from=(m.CPU_ALLOCATED,),
    rows=(
        (*_event_stats(None), Stat("Tasks running", f.RUNNING), *_reservation_stats(None)),
        (_table_of_tasks("Nearest to their memory limit", (f.OF_LIMIT, f.MEMORY), _NO_LIMIT),),
        (_table_of_tasks("Most CPU, of reservation", (f.CPU,), _NO_TASKS),),
        (replace(_MEMORY_AMOUNTS, height=4), replace(_CPU_AMOUNTS, height=4)),
    ),
    sections=(
        BoardSection(
            "Kills, failures and restarts",
            (
                (
                    Table(
                        "By allocation",
                        _EVENTS,
                        (*_ONE_TASK, "node"),
                        top_by=0,
                        opens=("allocation",),
                        empty=_NO_EVENTS,
                    ),
                ),
            ),
        ),
        BoardSection(
            "Each task over time",
            (
                (
                    _chart_by_task("Memory used, of limit", f.OF_LIMIT, _NO_LIMIT),
                    _chart_by_task("CPU used, of reservation", f.CPU),
                ),
            ),
            collapsed=True,
        ),
        BoardSection(
            "Throttling and page cache",
            (
                (
                    _chart_by_task("Time throttled", Figure(tasks.CPU_THROTTLED, "Throttled")),
                    _chart_by_task(
                        "Memory with cache, of reservation",
                        Figure(tasks.USAGE_OF_RESERVATION, "With cache"),
                        "No live task reports its usage. raw_exec tasks never do.",
                    ),
                ),
            ),
            collapsed=True,
        ),
    ),
)

_FULL, _SHORT = Levels(warning=90), Levels(warning=100)
_NODE_CPU, _NODE_MEMORY = Figure(nodes.NODE_CPU, "CPU", _FULL), Figure(nodes.NODE_MEMORY, "Memory", _FULL)
_POOL_SHARES = (
    Figure(nodes.POOL_MEMORY, "Memory reserved"),
    Figure(nodes.POOL_CPU, "CPU reserved"),
    Figure(room.WITHOUT_LARGEST, "Without largest node", _SHORT),
)
_UNMEASURED = Figure(nodes.UNMEASURED_NODES, "Task metrics", FAULT, words={1: "Missing"})

NODES = Board(
    key="nodes",
    title="Nodes",
    description="Is there room for more work, and is any node about to run out of memory?",
    variables=("pool", "node"),
    values_from=(m.NODE_CPU_ALLOCATED,),
    alias=_HOST,
    rows=(
        (
            Stat("Pools short of CPU", Figure(nodes.CPU_DEMANDED, "Demand", _SHORT), each=("pool",), opens="fleet"),
            Stat("Pools short of RAM", Figure(nodes.MEMORY_DEMANDED, "Demand", _SHORT), each=("pool",), opens="fleet"),
            Stat("Unmeasured nodes", _UNMEASURED, zero_while=nodes.NODES),
            Stat("Nodes reporting", nodes.NODES),
            Stat("CPU reserved", nodes.POOL_CPU, opens="allocation"),
            Stat("Memory reserved", nodes.POOL_MEMORY, opens="allocation"),
        ),
        (replace(_ROOM, shows=(*_POOL_SHARES, *_ROOM.shows)),),
        (
            _MOST_ROOM,
            Table(
                "Nearest to running out of memory",
                (
                    Figure(nodes.NODE_MEMORY_USED, "Memory used", Levels(85, 95)),
                    Figure(nodes.NODE_MEMORY_MAX, "Sum of limits", Levels(warning=100)),
                    Figure(nodes.NODE_CPU_USED, "CPU used", _FULL),
                ),
                ("node",),
                opens=("allocation",),
                empty="No node reports its host's memory for this choice and time.",
                height=4,
            ),
        ),
        (
            Chart("Nodes that report", (Figure(nodes.NODES, "Nodes"),), ("pool",), empty=_NO_NODES, height=3),
            Table(
                "Nodes that have vanished, or send no task metrics",
                (Figure(down.VANISHED, "Vanished, with allocations", FAULT), _UNMEASURED),
                ("pool", "node"),
                top_by=0,
                empty="No such node was seen.",
                height=3,
            ),
        ),
    ),
    sections=(
        BoardSection(
            "Each pool",
            (
                tuple(
                    Chart(
                        f"{resource} of each whole pool",
                        (Figure(reserved, "reserved"), Figure(demanded, "demanded", role=Role.DEMANDED)),
                        ("pool",),
                        empty=_NO_POOL,
                    )
                    for resource, reserved, demanded in (
                        ("CPU", nodes.POOL_CPU, nodes.CPU_DEMANDED),
                        ("Memory", nodes.POOL_MEMORY, nodes.MEMORY_DEMANDED),
                    )
                ),
            ),
        ),
        BoardSection(
            "Each node",
            (
                (
                    Table(
                        "Most reserved",
                        (_NODE_CPU, _NODE_MEMORY),
                        ("pool", "node", "eligibility"),
                        top_by=2,
                        opens=("allocation",),
                        empty=_NO_NODES,
                    ),
                ),
                (
                    Chart("CPU reserved, of node", (_NODE_CPU,), ("node",), empty=_NO_NODES),
                    Chart("Memory reserved, of node", (_NODE_MEMORY,), ("node",), empty=_NO_NODES),
                ),
            ),
        ),
        BoardSection(
            "What tasks use of their reservations",
            (
                (
                    Table("By node", (f.CPU, f.MEMORY), ("node",), top_by=2, opens=("allocation",), empty=_NO_TASKS),
                    Table("By pool", (f.RUNNING, f.CPU, f.MEMORY), ("pool", "datacenter"), top_by=0, empty=_NO_TASKS),
                ),
            ),
            collapsed=True,
        ),
    ),
)

WAITING = Board(
    key="waiting",
    title="Waiting",
    description="What does a job that cannot be placed ask for, and what is free?",
    variables=("namespace", "job", "pool"),
    values_from=(m.QUEUED, m.NODE_CPU_ALLOCATED),
    alias=_HOST,
    rows=(
        (replace(_ASKED, opens=("job",)),),
        (_ROOM,),
        (
            replace(_MOST_ROOM, height=6),
            Note(
                "How to read this",
                "- One node must have room for both the CPU and the memory of an allocation. The largest fits of a "
                "pool may be on different nodes.\n"
                "- A dash means that Nomad did not report that resource as exhausted. It gives no amount for each "
                "allocation if several groups of a job wait.\n"
                "- With no amount at all, suspect a constraint, `cores`, a port or disk. `nomad job status` names it.\n"
                "- No metric names a job's pool. Choose it above.",
            ),
        ),
        (_NOT_PLACED_BY_GROUP,),
    ),
)

BOARDS = (FLEET, JOB_BOARD, ALLOCATION, NODES, WAITING)
