"""Nomad's alerts. Only what is about to fail, or has failed, is critical."""

from allocgauge.expr import Metric, Total
from allocgauge.model.alerts import DATADOG, PROMETHEUS, Alert, Detail, Step
from allocgauge.model.signals import Signal
from allocgauge.packs.nomad import metrics as m
from allocgauge.packs.nomad.signals import events, nodes, tasks

_GROUP = (*tasks.JOB, "group")
_WHERE = ("alloc", "node")
_JOB_STATUS = "`nomad job status -namespace={namespace} '{job}'`"
_ALLOC_STATUS = "`nomad alloc status -namespace={namespace} -stats {alloc}`"
_ALLOC_LOGS = "`nomad alloc logs -namespace={namespace} -stderr {alloc} '{task}'`"
_WHY_IT_EXITS = (
    Step(f"List its allocations: {_JOB_STATUS}."),
    Step("Read why one exits: `nomad alloc logs -namespace={namespace} -stderr -job '{job}' '{task}'`."),
    Step("If a deployment caused it, revert to a version from `nomad job history -namespace={namespace} '{job}'`."),
)


def _allocations_with(counter: Metric, command: str) -> Detail:
    recent = Total(events.last_seen(counter, events.BACK_OFF_MINUTES), "max")
    return Detail(f"On node {{node}}: {command}.", recent, each=_WHERE)


def _pool_full(name: str, title: str, resource: nodes.NodeResource, signal: Signal) -> Alert:
    return Alert(
        name=name,
        signal=signal,
        by=("pool",),
        warning=90,
        critical=97,
        minutes=15,
        summary=f"A Nomad node pool has reserved nearly all of its {title}",
        impact="Deployments, and the replacement of a failed node's work, may find no room.",
        details=(
            Detail("Reserved: {value}.", Total(nodes.eligible(resource.allocated))),
            Detail("Free: {value}.", Total(nodes.eligible(resource.free))),
        ),
        steps=(
            Step("Look for nodes that are draining or ineligible: `nomad node status`. They do not count as capacity."),
            Step(f"Lower the reservations of jobs that leave {title} unused, but check their peaks first."),
            Step("Add nodes to the pool."),
        ),
        board="nodes",
    )


_RESTARTING = Alert(
    name="NomadTaskRestarting",
    signal=events.CRASH_LOOP,
    by=tasks.TASK,
    op=">=",
    critical=2,  # by default a service's allocation fails, and is replaced, before a third restart
    minutes=5,
    severity="warning",
    summary="A Nomad task keeps restarting",
    impact="It is down between attempts, and its allocation fails when the restart policy runs out.",
    details=(_allocations_with(m.RESTART, _ALLOC_LOGS),),
    steps=_WHY_IT_EXITS,
    board="allocation",
)

ALERTS = (
    Alert(
        name="NomadCpuOverReservation",
        signal=tasks.CPU_OF_RESERVATION,
        by=_GROUP,
        warning=120,
        critical=200,
        minutes=15,
        severity="warning",
        summary="A Nomad task group uses far more CPU than it reserves",
        impact="It runs on spare CPU, so it will slow down when its nodes get busy.",
        details=(
            Detail("Used: {value}.", Total(tasks.CPU_USED)),
            Detail("Reserved: {value}.", Total(tasks.CPU_RESERVED)),
            Detail(f"{{value}} on node {{node}}: {_ALLOC_STATUS}.", Total(tasks.CPU_USED), each=_WHERE),
        ),
        steps=(
            Step("On the dashboard, see whether one allocation is hot or all of them are."),
            Step(f"If one is, look for a stuck process or uneven load. {_JOB_STATUS} lists them with their nodes."),
            Step("If all are, raise `resources.cpu` or the group's count."),
        ),
        board="job",
    ),
    Alert(
        name="NomadMemoryNearLimit",
        signal=tasks.MEMORY_OF_LIMIT,
        by=(*tasks.TASK, *_WHERE),
        except_for=tasks.PASSED_ITS_RESERVATION,
        warning=90,
        critical=95,
        minutes=5,
        summary="A Nomad task is close to its memory limit",
        impact="The kernel kills the task when it reaches the limit.",
        details=(
            Detail("Used: {value}.", Total(tasks.MEMORY_USED), about=("alloc", "task")),
            Detail("Limit: {value}.", Total(tasks.MEMORY_LIMIT), about=("alloc", "task")),
        ),
        steps=(
            Step(f"See it now: {_ALLOC_STATUS}."),
            Step("Look at the dashboard. A steady climb suggests a leak, and a flat line a limit that is too low."),
            Step("Raise `resources.memory`, or `memory_max` for short peaks."),
            Step(
                "With `memory_max = -1`, or before 1.6.1, Nomad reports no limit, and the reservation stands in until "
                "the task passes it. Turn the alert off for such a task with an override.",
                only=(PROMETHEUS,),
            ),
            Step("To buy time against a leak: `nomad alloc restart -namespace={namespace} {alloc} '{task}'`."),
        ),
        board="allocation",
    ),
    Alert(
        name="NomadTaskOomKilled",
        signal=events.OOM_KILLS,
        by=tasks.TASK,
        minutes=1,
        severity="warning",
        summary="A Nomad task was killed for lack of memory",
        impact="Its work in flight was lost, and it will happen again under the same load.",
        details=(_allocations_with(m.OOM_KILLED, "`nomad alloc status -namespace={namespace} {alloc}`"),),
        steps=(
            Step(f"Find the allocation, and look for the kill in its events: {_JOB_STATUS}."),
            Step("Raise `resources.memory` or `memory_max`. The memory chart may miss the spike that killed it."),
        ),
        board="job",
    ),
    _RESTARTING,
    Alert(
        name="NomadAllocationsFailing",
        signal=events.FAILED_ALLOCATIONS,
        by=tasks.TASK,
        op=">=",
        critical=3,  # by default a batch job is given up after its second failed allocation
        minutes=5,
        summary="A Nomad task's allocations keep failing",
        impact="The job runs with fewer allocations than it asks for, or none. Nomad waits longer before each try.",
        details=(_allocations_with(m.FAILED, _ALLOC_LOGS),),
        steps=_WHY_IT_EXITS,
        board="job",
        implies=_RESTARTING,
    ),
    Alert(
        name="NomadAllocationsQueued",
        signal=tasks.QUEUED,
        by=_GROUP,
        minutes=15,
        summary="Nomad cannot place a job's allocations",
        impact="The job runs with fewer allocations than it asks for, or none.",
        steps=(
            Step(f"Read the placement failure: {_JOB_STATUS}."),
            Step("If a resource is exhausted, add nodes or lower reservations."),
            Step("If a constraint rules out every node, correct the constraint."),
        ),
        board="job",
    ),
    _pool_full("NomadPoolCpuFull", "CPU", nodes.CPU, nodes.POOL_CPU),
    _pool_full("NomadPoolMemoryFull", "memory", nodes.MEMORY, nodes.POOL_MEMORY),
    Alert(
        name="NomadTelemetryMissing",
        signal=nodes.NODES,
        by=(),
        op="missing",
        heartbeat=m.NODE_CPU_ALLOCATED,
        minutes=10,
        summary="No Nomad client is reporting metrics",
        impact="No other Nomad alert can fire, and autoscaling has stopped.",
        steps=(
            Step("Run `allocgauge doctor --prometheus {prometheus_url}`, which names the cause.", only=(PROMETHEUS,)),
            Step("Run `allocgauge doctor --datadog`, which names the cause.", only=(DATADOG,)),
            Step("Check that the clients are up: `nomad node status`."),
            Step("Check that their `telemetry` block sets `publish_node_metrics = true`."),
            Step("If clusters come and go by design, set `transient_clusters: true` in the config."),
        ),
        board="nodes",
    ),
    Alert(
        name="NomadTaskTelemetryMissing",
        signal=nodes.UNMEASURED_NODES,
        by=(),
        minutes=15,
        severity="warning",
        summary="Nomad nodes run allocations but report no task metrics",
        impact="Their tasks are missing from every figure, alert and scaling decision.",
        details=(Detail("One is {node}.", nodes.UNMEASURED_NODES.formula, each=("node",)),),
        steps=(
            Step("Find the nodes on the dashboard."),
            Step("Set `publish_allocation_metrics = true` in their `telemetry` block."),
            Step("If it is set, look for dropped series: `allocgauge doctor --prometheus {prometheus_url}`."),
        ),
        board="nodes",
    ),
)
