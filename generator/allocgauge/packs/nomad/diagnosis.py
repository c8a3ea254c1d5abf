"""What to detect in Nomad's telemetry, and what can be wrong with it."""

from allocgauge.expr import Earlier, OverTime
from allocgauge.model.diagnosis import Cause, Choice, DatadogChoice, Diagnosis, State, Together
from allocgauge.model.prometheus import Matcher, Series
from allocgauge.packs.nomad import metrics as m
from allocgauge.packs.nomad.absences import (
    ABSENCES,
    BUSY_NODES,
    FEEDS,
    NODE_GAUGES,
    OF_TASKS,
    RSS_RELEASES,
    TASK_GAUGES,
    TELEMETRY,
)
from allocgauge.packs.nomad.comparisons import COMPARISONS

_RECENT_SCRAPES = 60
_KEEP = "Let through every name in collectors/nomad/keep.yaml (for Alloy, keep.alloy)."

_ENDINGS = tuple(OverTime("count", counter, 2 * _RECENT_SCRAPES) for counter in (m.COMPLETE, m.FAILED))
_GONE = OverTime("count", m.CPU_TICKS, _RECENT_SCRAPES).unless(m.CPU_TICKS).only(m.CPU_TICKS, on=("cluster", "node"))
# A task's first reading is 0. So these have run for long enough that their node has counted them too.
_SETTLED = (m.CPU_TICKS > 0) | m.CPU_TICKS.only(Earlier(m.CPU_TICKS, 1))
_EXPORTED = _SETTLED.reduce("count", ("cluster", "node", "alloc")).reduce("count", ("cluster", "node"))
_FROZEN = m.NODE_ALLOCATIONS.reduce("max", ("cluster", "node")) < _EXPORTED


def _with_job(*matchers: Matcher) -> Series:
    return Series("nomad_client_allocs_cpu_total_ticks|nomad_nomad_job_summary_queued", matchers, pattern=True)


_FAULTS = (
    Cause(
        "node-name-in-names",
        State.FAULT,
        "Some agents put their node's name into the metrics' names, where no query finds them.",
        f"{TELEMETRY} remove use_node_name or disable_hostname. Either one alone does no harm.",
        seen=(Series("nomad_.+_client_(allocs_cpu_total_ticks|allocated_cpu)", pattern=True),),
    ),
    Cause(
        "allocation-metrics",
        State.FAULT,
        "Nodes run allocations, but no task's metrics arrive.",
        f"{TELEMETRY} set publish_allocation_metrics = true. If it is set, a keep-list drops them. {_KEEP}",
        seen=(BUSY_NODES,),
        unseen=OF_TASKS,
        affects=(*OF_TASKS, m.OOM_KILLED, m.RESTART),
    ),
    Cause(
        "unmeasured-nodes",
        State.FAULT,
        "Some nodes run allocations, but none of their tasks' metrics arrive.",
        "Set publish_allocation_metrics = true on those that `allocgauge query nomad.telemetry.unmeasured_nodes "
        "--by node` finds.",
        seen=(BUSY_NODES.only(Earlier(m.NODE_ALLOCATIONS, 1) > 0).unless(m.CPU_TICKS), m.CPU_TICKS),
        affects=OF_TASKS,
    ),
    Cause(
        "node-metrics",
        State.FAULT,
        "No node's uptime arrives. Without it, a node counts twice for a minute after each change of its status.",
        f"{TELEMETRY} set publish_node_metrics = true. If it is set, a keep-list drops it. {_KEEP}",
        seen=(m.NODE_CPU_ALLOCATED,),
        unseen=(m.UPTIME,),
        affects=(m.UPTIME,),
    ),
    Cause(
        "node-label",
        State.FAULT,
        "Node metrics do not have the label that the config names as node_label.",
        "Set nomad.prometheus.node_label to a label that node and task metrics both have, such as instance.",
        seen=(m.NODE_CPU_ALLOCATED,),
        unseen=(m.NODE_CPU_ALLOCATED.where_not(node=""),),
    ),
    Cause(
        "namespace-label",
        State.FAULT,
        "The scrape has a namespace label of its own, so Nomad's became exported_namespace, and namespaces merge.",
        "Set honor_labels: true in the scrape config and nomad.prometheus.job_label: job, or drop the scrape's label.",
        seen=(Series("nomad_client_allocs_cpu_total_ticks", (Matcher("exported_namespace", "!=", ""),)),),
        affects=OF_TASKS,
    ),
    Cause(
        "dead-tasks",
        State.FAULT,
        "Tasks have ended, but nomad_client_allocs_complete and _failed never arrive. Without them, a dead task's "
        "frozen gauges count for another minute, as after every deployment.",
        _KEEP,
        seen=(_FROZEN | _GONE.reduce("count", ("cluster", "node")),),
        unseen=_ENDINGS,
        affects=(m.COMPLETE,),
    ),
    Cause(
        "task-memory",
        State.FAULT,
        "Busy tasks' CPU arrives, but neither nomad_client_allocs_memory_rss nor _usage.",
        _KEEP,
        seen=(m.CPU_TICKS > 0,),
        unseen=(m.RSS, m.USAGE),
        affects=(m.RSS, m.USAGE),
    ),
    Cause(
        "no-rss",
        State.NOTE,
        "No task reports its rss, so memory figures use `usage`, which includes the page cache.",
        f"{RSS_RELEASES} Otherwise a keep-list drops it. {_KEEP}",
        seen=(m.USAGE,),
        unseen=(m.RSS > 0,),
    ),
)

DIAGNOSIS = Diagnosis(
    setup="Set prometheus_metrics, publish_allocation_metrics and publish_node_metrics to true in each agent's "
    "telemetry block, and scrape /v1/metrics?format=prometheus.",
    targets=(m.NODE_CPU_ALLOCATED,),
    leader=m.QUEUED,
    own_labels=(
        "host",
        "node_id",
        "datacenter",
        "node_class",
        "node_pool",
        "node_status",
        "node_scheduling_eligibility",
    ),
    choices=(
        Choice(
            "job_label",
            "job if the scrape has honor_labels, or else exported_job",
            {
                "exported_job": _with_job(Matcher("exported_job", "!=", "")),
                "job": _with_job(Matcher("exported_job", "=", "")),
            },
        ),
    ),
    together=(
        Together(TASK_GAUGES, (m.RSS, m.USAGE)),
        Together(NODE_GAUGES, (m.CPU_TICKS, m.UPTIME)),
        Together((m.QUEUED,)),
    ),
    causes=(*_FAULTS, *ABSENCES),
    feeds=FEEDS,
    comparisons=COMPARISONS,
    if_sparse=DatadogChoice("short_lived", "for a collection_interval above 10s", ("bridged",)),
)
