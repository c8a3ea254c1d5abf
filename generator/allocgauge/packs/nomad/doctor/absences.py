"""Why one of Nomad's signals can have no data, in Prometheus and in Datadog.

`ABSENCES` explains an empty signal by other live data, and `FEEDS` explains a Datadog metric that has no points. In
both, the first cause that applies is reported, so their order matters.
"""

from datetime import timedelta

from allocgauge.expr import Earlier, OverTime, either
from allocgauge.model.diagnosis import Adds, Cause, Feed, State
from allocgauge.packs.nomad import metrics as m
from allocgauge.packs.nomad.signals import down, events, nodes, room, tasks
from allocgauge.packs.nomad.signals.drivers import MEMORY_READING

UPGRADE_FOR_RSS = "On cgroup v2, upgrade to Nomad 1.8.13, 1.9.9 or 1.10.1."
OWN_FILTER = "Check that prefix_filter and filter_default, in the agents' telemetry blocks, block none of them."
LET_THROUGH = f"Let through every name in collectors/nomad/keep.yaml (for Alloy, keep.alloy). {OWN_FILTER}"
ON_EVERY_CLIENT = "In the telemetry block of every client,"
# As counted in the lab's recordings.
SERIES_OF_A_TASK, SERIES_OF_A_NODE = 16, 40
FOR_EACH_TASK = Adds(SERIES_OF_A_TASK, "task, and there is one or more in each allocation", m.NODE_ALLOCATIONS)
FOR_EACH_NODE = Adds(SERIES_OF_A_NODE, "node of two cores", m.NODE_CPU_ALLOCATED * 0 + 1)

TASK_GAUGES = (m.CPU_TICKS, m.CPU_ALLOCATED, m.CPU_TOTAL_PERCENT, m.THROTTLED_TIME, m.MEMORY_ALLOCATED)
NODE_GAUGES = (m.NODE_CPU_ALLOCATED, m.NODE_CPU_FREE, m.NODE_MEMORY_ALLOCATED, m.NODE_MEMORY_FREE, m.NODE_ALLOCATIONS)
ALL_TASK_GAUGES = (*TASK_GAUGES, m.RSS, m.USAGE)
COUNTED = (events.OOM_KILLS, m.RESTART, events.FAILED_ALLOCATIONS)
_DEMANDED = (nodes.CPU_DEMANDED, nodes.MEMORY_DEMANDED)
_POOL_SIGNALS = (nodes.POOL_CPU, nodes.POOL_MEMORY, *_DEMANDED, *room.LEFT, *room.AFTER_A_LOSS)
_OF_SUMMARIES = (tasks.QUEUED, *down.OF_GROUPS, *room.ASKED)

BUSY_NODES = m.NODE_ALLOCATIONS > 0
WITH_CACHE_ONLY = (m.USAGE > 0).unless(MEMORY_READING)

_FIRST_READING = timedelta(minutes=2)  # a task that Nomad measures has had a reading by then
NEVER_MEASURED = tasks.live(
    m.CPU_ALLOCATED.only(Earlier(m.CPU_ALLOCATED, _FIRST_READING))
    .only(m.RSS)
    .unless(either(*(OverTime("max", gauge, _FIRST_READING) > 0 for gauge in (m.RSS, m.USAGE))))
)

# A counter that the agent filters out looks like one with nothing to count, so these say only what was counted.
_NO_KILLS = Cause("no-oom-kills", State.QUIET, "No kill was counted lately.", affects=(events.OOM_KILLS,))
_NO_RESTARTS = Cause("no-restarts", State.QUIET, "No restart was counted lately.", affects=(m.RESTART,))
_NO_FAILURES = Cause(
    "no-failures", State.QUIET, "No failed task was counted lately.", affects=(events.FAILED_ALLOCATIONS,)
)
_RAW_EXEC = Cause(
    "raw-exec",
    State.WITHHELD,
    "No task reports memory usage. That is normal for raw_exec. Otherwise a keep-list or prefix_filter drops it.",
    unseen=(tasks.live(m.USAGE),),
    affects=(tasks.USAGE_OF_RESERVATION,),
)

ABSENCES = (
    Cause(
        "no-clients",
        State.OFF,
        "No client node's metrics arrive.",
        f"Scrape the clients as well as the servers. That adds about {SERIES_OF_A_NODE} series for each node. "
        f"If you do, set publish_node_metrics and publish_allocation_metrics to true on them. {OWN_FILTER}",
        unseen=(*NODE_GAUGES, *ALL_TASK_GAUGES),
        affects=(*NODE_GAUGES, m.HOST_MEMORY, *ALL_TASK_GAUGES, *COUNTED),
    ),
    Cause(
        "only-task-metrics",
        State.OFF,
        "The clients' task metrics arrive, but not their nodes' reservations.",
        LET_THROUGH,
        unseen=NODE_GAUGES,
        affects=(*NODE_GAUGES, m.HOST_MEMORY),
    ),
    _NO_KILLS,
    _NO_RESTARTS,
    _NO_FAILURES,
    Cause(
        "all-measured",
        State.QUIET,
        "Every busy node reports its tasks.",
        affects=(nodes.UNMEASURED_NODES,),
    ),
    Cause(
        "no-tasks", State.QUIET, "No task is running.", unseen=(tasks.live(m.CPU_ALLOCATED),), affects=ALL_TASK_GAUGES
    ),
    Cause(
        "no-readings",
        State.WITHHELD,
        "Nomad fails to measure the tasks: their memory has read 0 for minutes.",
        seen=(NEVER_MEASURED,),
        unseen=(tasks.live(m.RSS > 0), tasks.live(m.USAGE > 0)),
        affects=(m.RSS, m.USAGE),
    ),
    _RAW_EXEC,
    Cause(
        "only-with-cache",
        State.WITHHELD,
        "The tasks report their memory only with the page cache, which is not use.",
        seen=(tasks.live(WITH_CACHE_ONLY),),
        unseen=(tasks.live(MEMORY_READING),),
        affects=(m.RSS,),
    ),
    Cause(
        "just-started",
        State.QUIET,
        "No task has a reading of memory yet, as when tasks have only just started.",
        unseen=(tasks.live(MEMORY_READING),),
        affects=(m.RSS,),
    ),
    Cause(
        "no-known-limit",
        State.WITHHELD,
        "The tasks have passed their reservations, and Nomad reports no limit, as with memory_max = -1.",
        seen=(tasks.live(m.MEMORY_ALLOCATED.unless(m.MEMORY_MAX) < MEMORY_READING),),
        affects=(tasks.MEMORY_OF_LIMIT,),
    ),
    Cause(
        "one-scrape",
        State.QUIET,
        "A rate needs two scrapes, and no task has had them yet.",
        unseen=(tasks.live(OverTime("count", m.THROTTLED_TIME, tasks.RATE_SCRAPES).only(m.THROTTLED_TIME) > 1),),
        affects=(m.THROTTLED_TIME,),
    ),
    Cause(
        "host-metrics",
        State.OFF,
        "Nodes' reservations arrive, but not their CPU use, memory use or memory_max. Before 1.6, Nomad lacks some.",
        LET_THROUGH,
        affects=(m.CORE_BUSY, m.HOST_MEMORY, m.NODE_MEMORY_MAX),
        adds=FOR_EACH_NODE._replace(series=5),
    ),
    Cause(
        "blocked-jobs",
        State.OFF,
        "Work is blocked, but nomad_nomad_blocked_evals_job_cpu and _memory do not arrive to say what it asks for.",
        LET_THROUGH,
        seen=(either(m.BLOCKED_CPU > 0, m.BLOCKED_MEMORY > 0),),
        unseen=(m.JOB_BLOCKED_CPU, m.JOB_BLOCKED_MEMORY),
        affects=room.ASKED,
    ),
    Cause(
        "several-groups-wait",
        State.WITHHELD,
        "Several groups of a job wait, and Nomad reports only what they ask for together.",
        seen=((m.QUEUED.reduce("max", m.QUEUED.dims) > 0).reduce("count", m.JOB) > 1,),
        affects=(room.CPU_ASKED_EACH, room.MEMORY_ASKED_EACH),
    ),
    Cause(
        "no-jobs",
        State.QUIET,
        "No job is running.",
        seen=(m.NODE_ALLOCATIONS,),
        unseen=(BUSY_NODES,),
        affects=_OF_SUMMARIES,
    ),
    Cause(
        "server-metrics",
        State.OFF,
        "No job summary arrives, so work that is down or waits is not seen. The leader sends one every 10 s.",
        "Scrape the servers too. If all jobs are dispatched, leave disable_dispatched_job_summary_metrics off. "
        f"That adds 7 series for each task group. {OWN_FILTER}",
        unseen=(m.QUEUED,),
        affects=_OF_SUMMARIES,
    ),
    Cause(
        "job-summaries",
        State.OFF,
        "Of the job summaries only `queued` arrives, as with the keep-list of 0.2.0. So NomadGroupDown, NomadGroupLost "
        "and NomadPeriodicJobFailed cannot fire. They read "
        f"{', '.join('nomad_' + metric.name.replace('.', '_') for metric in m.GROUP_STATES)}.",
        LET_THROUGH,
        unseen=m.GROUP_STATES,
        affects=down.OF_GROUPS,
        adds=Adds(len(m.GROUP_STATES), "task group", m.QUEUED * 0 + 1),
    ),
    Cause(
        "no-periodic-runs",
        State.QUIET,
        "No run of a periodic job has ended in the last day, or since the alerts were loaded.",
        affects=(down.LAST_RUN_FAILED,),
    ),
    Cause(
        "no-eligible-node",
        State.WITHHELD,
        "No node is ready and eligible.",
        unseen=(nodes.eligible(m.NODE_CPU_ALLOCATED),),
        affects=_POOL_SIGNALS,
    ),
    Cause(
        "pools-of-one-node",
        State.QUIET,
        "No pool has more than one ready and eligible node.",
        unseen=(nodes.eligible(m.NODE_CPU_ALLOCATED).reduce("count", ["cluster", "pool"]) > 1,),
        affects=room.AFTER_A_LOSS,
    ),
    Cause("nothing-blocked", State.QUIET, "Nomad reports no job that waits for this resource.", affects=room.ASKED),
    Cause(
        "blocked-without-pool",
        State.WITHHELD,
        "Work is blocked, and before 1.10.4 Nomad does not say in which pool.",
        seen=(
            (m.BLOCKED_CPU.where(pool="") > 0).reduce("count", ["cluster"])
            | (m.BLOCKED_MEMORY.where(pool="") > 0).reduce("count", ["cluster"]),
        ),
        affects=_DEMANDED,
    ),
)


def _unsent(name: str, state: State, metrics: str, fix: str) -> Cause:
    return Cause(name, state, f"No {metrics} arrive over DogStatsD.", f"{fix} {OWN_FILTER}")


FEEDS = (
    Feed(
        r".*\.allocs\.(cpu|memory\.allocated)",
        _unsent(
            "allocation-metrics",
            State.FAULT,
            "task metrics",
            f"{ON_EVERY_CLIENT} set datadog_address and publish_allocation_metrics = true.",
        ),
    ),
    Feed(r".*\.rss", Cause("no-rss", State.FAULT, "No task reports its rss.", f"{UPGRADE_FOR_RSS} {OWN_FILTER}")),
    Feed(r".*\.usage", _RAW_EXEC),
    Feed(r".*\.max_allocated", Cause("no-memory-max", State.QUIET, "No task sets memory_max.")),
    Feed(r".*\.oom_killed", _NO_KILLS),
    Feed(r".*\.restart", _NO_RESTARTS),
    Feed(r".*\.allocs\.failed", _NO_FAILURES),
    Feed(r".*\.blocked_evals", Cause("nothing-blocked", State.QUIET, "Nomad reports no blocked work.")),
    Feed(
        r"nomad\.client",
        _unsent(
            "node-metrics",
            State.FAULT,
            "node metrics",
            f"{ON_EVERY_CLIENT} set datadog_address and publish_node_metrics = true.",
        ),
    ),
    Feed(
        r"nomad\.nomad",
        _unsent("server-metrics", State.OFF, "job summaries", "Set datadog_address on the servers too."),
    ),
)
