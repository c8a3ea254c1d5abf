"""Nomad's dashboards: fleet leads to job, job to allocation, and nodes to the allocations on one."""

from allocgauge.model.boards import Board, Chart, Stat, Table
from allocgauge.packs.nomad import event_signals as events
from allocgauge.packs.nomad import metrics as m
from allocgauge.packs.nomad import node_signals as nodes
from allocgauge.packs.nomad import task_signals as tasks
from allocgauge.packs.nomad.task_signals import CPU_OF_RESERVATION as CPU
from allocgauge.packs.nomad.task_signals import JOB
from allocgauge.packs.nomad.task_signals import MEMORY_OF_RESERVATION as MEMORY

_TASK = (*JOB, "group", "task")
_ONE_TASK = (*JOB, "alloc", "task")

FLEET = Board(
    key="fleet",
    title="Fleet",
    description="Which jobs use more than they reserve, and which waste most.",
    variables=("namespace",),
    values_from=(m.CPU_ALLOCATED,),
    rows=(
        (
            Stat("CPU used, of reservation", CPU),
            Stat("Memory used, of reservation", MEMORY),
            Stat("CPU reserved but unused", tasks.CPU_UNUSED),
            Stat("Memory reserved but unused", tasks.MEMORY_UNUSED),
            Stat("Allocations queued", tasks.QUEUED, fault=True),
        ),
        (
            Table("Most CPU, of reservation", (CPU, tasks.TOTAL_PERCENT), JOB, opens="job"),
            Table("Most memory, of reservation", (MEMORY, tasks.MEMORY_OF_LIMIT), JOB, opens="job"),
        ),
        (
            Table("Most CPU wasted", (tasks.CPU_UNUSED, CPU), JOB, opens="job"),
            Table("Most memory wasted", (tasks.MEMORY_UNUSED, MEMORY), JOB, opens="job"),
        ),
        (Chart("CPU used, of reservation", (CPU,), JOB), Chart("Memory used, of reservation", (MEMORY,), JOB)),
        (
            Table("OOM kills", (events.OOM_KILLS,), JOB, opens="job"),
            Table("Restarts", (events.RESTARTS,), JOB, opens="job"),
            Table("Waiting to be placed", (tasks.QUEUED,), JOB, opens="job"),
        ),
    ),
)

JOB_BOARD = Board(
    key="job",
    title="Job",
    description="How to size a job's tasks, and which of its allocations stand out.",
    variables=("namespace", "job", "group"),
    values_from=(m.CPU_ALLOCATED,),
    rows=(
        (Table("Tasks", (CPU, MEMORY, tasks.USAGE_OF_RESERVATION, tasks.CPU_UNUSED, tasks.MEMORY_UNUSED), _TASK),),
        (Chart("CPU used, of reservation", (CPU,), _TASK), Chart("Memory used, of reservation", (MEMORY,), _TASK)),
        (
            Table(
                "Allocations",
                (CPU, MEMORY, tasks.MEMORY_OF_LIMIT),
                (*JOB, "group", "alloc", "node"),
                opens="allocation",
            ),
        ),
        (
            Chart("OOM kills and restarts", (events.OOM_KILLS, events.RESTARTS), _TASK),
            Chart("Failed allocations", (events.FAILED_ALLOCATIONS,), _TASK),
            Chart("Allocations queued", (tasks.QUEUED,), (*JOB, "group")),
        ),
    ),
)

ALLOCATION = Board(
    key="allocation",
    title="Allocation",
    description="Single tasks, against their reservations and limits.",
    variables=("namespace", "job", "node", "alloc"),
    values_from=(m.CPU_ALLOCATED,),
    rows=(
        (
            Table(
                "Nearest to the memory limit", (tasks.MEMORY_OF_LIMIT, MEMORY, CPU), (*_ONE_TASK, "node"), opens="nodes"
            ),
        ),
        (
            Chart("CPU used, of reservation", (CPU,), _ONE_TASK),
            Chart("Time throttled", (tasks.CPU_THROTTLED,), _ONE_TASK),
        ),
        (
            Chart("Memory used, of limit", (tasks.MEMORY_OF_LIMIT,), _ONE_TASK),
            Chart("Memory, with and without cache", (MEMORY, tasks.USAGE_OF_RESERVATION), _ONE_TASK),
        ),
        (Chart("OOM kills and restarts", (events.OOM_KILLS, events.RESTARTS), _ONE_TASK),),
    ),
)

NODES = Board(
    key="nodes",
    title="Nodes",
    description="How much room pools and nodes have left, and how much work waits for more.",
    variables=("pool", "node"),
    values_from=(m.NODE_CPU_ALLOCATED,),
    rows=(
        (
            Stat("CPU reserved, of eligible nodes", nodes.POOL_CPU),
            Stat("Memory reserved, of eligible nodes", nodes.POOL_MEMORY),
            Stat("Nodes reporting", nodes.NODES),
        ),
        (
            Chart("CPU of each pool", (nodes.POOL_CPU, nodes.CPU_DEMANDED), ("pool",)),
            Chart("Memory of each pool", (nodes.POOL_MEMORY, nodes.MEMORY_DEMANDED), ("pool",)),
        ),
        (
            Table(
                "Fullest nodes",
                (nodes.NODE_CPU, nodes.NODE_MEMORY),
                ("pool", "node", "eligibility"),
                opens="allocation",
            ),
            Table("Busiest nodes", (CPU, MEMORY), ("node",), opens="allocation"),
        ),
        (
            Chart("CPU reserved", (nodes.NODE_CPU,), ("node",)),
            Chart("Memory reserved", (nodes.NODE_MEMORY,), ("node",)),
        ),
        (
            Table(
                "Nodes nearest to running out of memory",
                (nodes.NODE_MEMORY_USED, nodes.NODE_MEMORY_MAX, nodes.NODE_CPU_USED),
                ("pool", "node"),
                opens="allocation",
            ),
            Table("Tasks in each pool", (tasks.TASKS, CPU, MEMORY), ("pool", "datacenter")),
        ),
        (Table("Nodes without task metrics", (nodes.UNMEASURED_NODES,), ("pool", "node")),),
    ),
)

BOARDS = (FLEET, JOB_BOARD, ALLOCATION, NODES)
