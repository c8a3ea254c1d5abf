"""Nomad's `Diagnosis`: the faults and notes that `doctor` looks for, and the figures that `report` compares."""

from allocgauge.expr import Earlier, OverTime, Ratio
from allocgauge.model.diagnosis import Cause, Choice, Comparison, DatadogChoice, Diagnosis, Feed, State, Together, Usual
from allocgauge.packs.nomad import metrics as m
from allocgauge.packs.nomad.doctor import discovery, kinds
from allocgauge.packs.nomad.doctor.absences import (
    ABSENCES,
    ALL_TASK_GAUGES,
    BUSY_NODES,
    COUNTED,
    FEEDS,
    FOR_EACH_NODE,
    FOR_EACH_TASK,
    LET_THROUGH,
    NEVER_MEASURED,
    NODE_GAUGES,
    ON_EVERY_CLIENT,
    OWN_FILTER,
    TASK_GAUGES,
    UPGRADE_FOR_RSS,
    WITH_CACHE_ONLY,
)
from allocgauge.packs.nomad.signals import nodes, tasks

_RECENT_SCRAPES = 60

# Without these counters a dead task cannot be left out. That matters once some task has vanished or frozen.
_ENDINGS = tuple(OverTime("count", counter, 2 * _RECENT_SCRAPES) for counter in (m.COMPLETE, m.FAILED))
# A task that waits to be restarted has not ended, though its gauges freeze and expire just the same.
_RESTARTED = OverTime("count", m.RESTART, 2 * _RECENT_SCRAPES)
_VANISHED_TASKS = (
    OverTime("count", m.CPU_TICKS, _RECENT_SCRAPES)
    .unless(m.CPU_TICKS)
    .unless(_RESTARTED, on=("alloc",))
    .only(m.CPU_TICKS, on=m.ONE_NODE)
)
# A task's first reading is 0. A task that is past it has run for long enough that its node has counted it too.
_SETTLED_TASKS = (m.CPU_TICKS > 0) | m.CPU_TICKS.only(Earlier(m.CPU_TICKS, 1))
_ALLOCATIONS_WITH_GAUGES = (
    _SETTLED_TASKS.unless(_RESTARTED, on=("alloc",)).reduce("count", (*m.ONE_NODE, "alloc")).reduce("count", m.ONE_NODE)
)
# If more allocations have gauges than the node says that it runs, some of those gauges are frozen.
_NODES_WITH_FROZEN_TASKS = m.NODE_ALLOCATIONS.reduce("max", m.ONE_NODE) < _ALLOCATIONS_WITH_GAUGES
_NODES_WITH_ENDED_TASKS = _NODES_WITH_FROZEN_TASKS | _VANISHED_TASKS.reduce("count", m.ONE_NODE)
_NODES_OF_ONE_NAME = m.NODE_CPU_ALLOCATED.reduce("count", (*m.ONE_NODE, "node_id")).reduce("count", m.ONE_NODE) > 1

_FINDINGS = (
    Cause(
        "allocation-metrics",
        State.FAULT,
        "Nodes run allocations, but no task's metrics arrive.",
        f"{ON_EVERY_CLIENT} set publish_allocation_metrics = true. If it is set, a keep-list drops them. {LET_THROUGH}",
        seen=(BUSY_NODES,),
        unseen=ALL_TASK_GAUGES,
        affects=(*ALL_TASK_GAUGES, m.OOM_KILLED, m.RESTART),
        adds=FOR_EACH_TASK,
    ),
    Cause(
        "unmeasured-nodes",
        State.FAULT,
        "Some nodes run allocations, but none of their tasks' metrics arrive.",
        "Set publish_allocation_metrics = true on those that `allocgauge query nomad.telemetry.unmeasured_nodes "
        f"--by node` finds. {OWN_FILTER}",
        seen=(BUSY_NODES.only(Earlier(m.NODE_ALLOCATIONS, 1) > 0).unless(m.CPU_TICKS), m.CPU_TICKS),
        affects=ALL_TASK_GAUGES,
        adds=FOR_EACH_TASK._replace(number=BUSY_NODES.unless(m.CPU_TICKS)),
    ),
    Cause(
        "node-metrics",
        State.FAULT,
        "No node's uptime arrives. Without it, a node counts twice for a minute after each change of its status.",
        f"{ON_EVERY_CLIENT} set publish_node_metrics = true. If it is set, a keep-list drops it. {LET_THROUGH}",
        seen=(m.NODE_CPU_ALLOCATED,),
        unseen=(m.UPTIME,),
        affects=(m.UPTIME,),
        adds=FOR_EACH_NODE,
    ),
    Cause(
        "node-label",
        State.FAULT,
        "Several nodes count as one, because the label in node_label is missing or is the same on them.",
        "Set node_label to a label that differs on each node. Nomad sends `host` unless disable_hostname is on.",
        seen=(m.NODE_CPU_ALLOCATED.where(node="").reduce("count", m.ONE_NODE) | _NODES_OF_ONE_NAME,),
    ),
    Cause(
        "dead-tasks",
        State.FAULT,
        "Tasks have ended, but nomad_client_allocs_complete and _failed never arrive. Without them, a dead task's "
        "frozen gauges count for another minute, as after every deployment.",
        LET_THROUGH,
        seen=(_NODES_WITH_ENDED_TASKS,),
        unseen=_ENDINGS,
        affects=(m.COMPLETE,),
    ),
    Cause(
        "task-memory",
        State.FAULT,
        "Busy tasks' CPU arrives, but neither nomad_client_allocs_memory_rss nor _usage.",
        LET_THROUGH,
        seen=(m.CPU_TICKS > 0,),
        unseen=(m.RSS, m.USAGE),
        affects=(m.RSS, m.USAGE),
    ),
    Cause(
        "no-rss",
        State.NOTE,
        "Some tasks report their memory only with the page cache, so they have no figure for use and no memory alert.",
        f"{UPGRADE_FOR_RSS} Otherwise their rss is dropped on the way. {LET_THROUGH}",
        seen=(tasks.live(WITH_CACHE_ONLY.unless(m.RSS > 0)),),
    ),
    Cause(
        "rss-is-usage",
        State.NOTE,
        "Some tasks report rss equal to usage and no cache, as podman's do. That takes in the page cache, so they have "
        "no figure for use and no memory alert.",
        "With the podman driver, rely on NomadTaskOomKilled for those tasks. With another, let through "
        "nomad_client_allocs_memory_cache.",
        seen=(tasks.live(WITH_CACHE_ONLY.only(m.RSS > 0)),),
    ),
    Cause(
        "zero-readings",
        State.NOTE,
        "Some tasks have read 0 bytes of memory for minutes. No process can, so Nomad fails to measure them. They have "
        "no figure for memory, and their use of CPU is not to be trusted.",
        "Look in their clients' logs for errors in collecting stats, and check that the driver can read its cgroups.",
        seen=(NEVER_MEASURED,),
    ),
    Cause(
        "no-counters",
        State.WITHHELD,
        "Other counters of tasks are dropped, so this one may be too; see dead-tasks.",
        seen=(_NODES_WITH_ENDED_TASKS,),
        unseen=_ENDINGS,
        affects=COUNTED,
    ),
)

_WITH_DEAD = "with dead tasks, the plain ratio gives"

_COMPARISONS = (
    Comparison(
        tasks.CPU_OF_RESERVATION,
        tasks.JOB,
        (
            Usual("total_percent shows"),
            Usual(_WITH_DEAD, Ratio.together(m.CPU_TICKS, m.CPU_ALLOCATED), always=False),
        ),
    ),
    Comparison(
        tasks.MEMORY_OF_RESERVATION,
        tasks.JOB,
        (
            Usual("usage, with the page cache, gives"),
            Usual(_WITH_DEAD, Ratio.together((m.RSS > 0) | m.USAGE, m.MEMORY_ALLOCATED), always=False),
        ),
    ),
    Comparison(
        tasks.MEMORY_OF_LIMIT,
        tasks.JOB,
        (Usual("rss / reservation gives", tasks.MEMORY_OF_RESERVATION, always=False),),
    ),
    *(
        Comparison(
            signal, ("node",), (Usual("the plain ratio gives", Ratio.together(resource.allocated, resource.capacity)),)
        )
        for signal, resource in ((nodes.NODE_CPU, nodes.CPU), (nodes.NODE_MEMORY, nodes.MEMORY))
    ),
)

DIAGNOSIS = Diagnosis(
    setup="Set prometheus_metrics, publish_allocation_metrics and publish_node_metrics to true in each agent's "
    f"telemetry block, keep its collection_interval short, and scrape /v1/metrics?format=prometheus. {OWN_FILTER}",
    targets=(m.NODE_CPU_ALLOCATED,),
    leader=m.QUEUED,
    own_labels=(
        "node_id",
        "datacenter",
        "node_class",
        "node_pool",
        "node_status",
        "node_scheduling_eligibility",
    ),
    choices=(Choice("job_label", "job if the scrape has honor_labels, or else exported_job"),),
    busy_nodes=BUSY_NODES,
    survey=discovery.survey,
    declarations=kinds.DECLARATIONS,
    together=(
        Together(TASK_GAUGES, (m.RSS, m.USAGE)),
        Together(NODE_GAUGES, (m.CPU_TICKS, m.UPTIME)),
        Together((m.QUEUED,)),
        Together(m.GROUP_STATES),
    ),
    causes=(*_FINDINGS, *ABSENCES),
    if_lapsing=Cause(
        "collection-interval",
        State.FAULT,
        "Gauges come and go while their client runs, as with a collection_interval over 60s. So figures have gaps, and "
        "alerts flap or never fire.",
        f"{ON_EVERY_CLIENT} set collection_interval to 10s or less.",
    ),
    own_filter=OWN_FILTER,
    feeds=FEEDS,
    unreadable=(
        Feed(
            "nomad_.+_(client_allocated_cpu|runtime_num_goroutines)",
            Cause(
                "node-name-in-names",
                State.FAULT,
                "An agent puts its node's name into the metrics' names, where no query finds them.",
                f"{ON_EVERY_CLIENT} remove use_node_name or disable_hostname. Either one alone does no harm.",
            ),
        ),
    ),
    comparisons=_COMPARISONS,
    if_sparse=DatadogChoice("short_lived", "for a collection_interval above 10s", ("bridged",)),
)
