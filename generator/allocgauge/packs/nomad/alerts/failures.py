"""Alerts on tasks and periodic runs that are killed or fail."""

from allocgauge.expr import Metric, OverTime, Total
from allocgauge.model.alerts import PROMETHEUS, Alert, Detail, Step
from allocgauge.packs.nomad import metrics as m
from allocgauge.packs.nomad.alerts.commands import ALLOC_LOGS, JOB_STATUS
from allocgauge.packs.nomad.signals import down, events, tasks
from allocgauge.packs.nomad.signals.tasks import GROUP

READ_THE_LOGS = Step("Read the failed allocation's events and logs.")
REVERT = Step("If a deployment caused it, revert to a version from `nomad job history -namespace={namespace} '{job}'`.")
FAILED_LATELY = Detail(
    f"One failed on node {{node}}: {ALLOC_LOGS}.",
    Total(OverTime("last", m.FAILED, down.REMEMBERED), "max"),
    each=("alloc", "task", "node"),
)
_WHY_IT_EXITS = (
    Step(f"List its allocations: {JOB_STATUS}."),
    Step("Read why one exits: `nomad alloc logs -namespace={namespace} -stderr -job '{job}' '{task}'`."),
    REVERT,
)


def _allocations_with(counter: Metric, command: str) -> Detail:
    recent = Total(events.last_seen(counter, events.BACK_OFF_MINUTES), "max")
    return Detail(f"On node {{node}}: {command}.", recent, each=("alloc", "node"))


OOM_KILLED = Alert(
    name="NomadTaskOomKilled",
    signal=events.OOM_KILLS,
    by=tasks.TASK,
    minutes=1,
    severity="warning",
    summary="A Nomad task was killed for lack of memory",
    impact="Its work in flight was lost, and it will happen again under the same load.",
    details=(_allocations_with(m.OOM_KILLED, "`nomad alloc status -namespace={namespace} {alloc}`"),),
    steps=(
        Step(f"Find the allocation, and look for the kill in its events: {JOB_STATUS}."),
        Step("Raise `resources.memory` or `memory_max`. The memory chart may miss the spike that killed it."),
    ),
    board="job",
)

RESTARTING = Alert(
    name="NomadTaskRestarting",
    signal=events.CRASH_LOOP,
    by=tasks.TASK,
    op=">=",
    critical=2,  # by default a service's allocation fails, and is replaced, before a third restart
    minutes=5,
    severity="warning",
    summary="A Nomad task keeps restarting",
    impact="It is down between attempts, and its allocation fails when the restart policy runs out.",
    details=(_allocations_with(m.RESTART, ALLOC_LOGS),),
    steps=_WHY_IT_EXITS,
    board="job",
)

PERIODIC_FAILED = Alert(
    name="NomadPeriodicJobFailed",
    signal=down.LAST_RUN_FAILED,
    by=GROUP,
    op=">=",
    critical=1,
    minutes=2,
    severity="warning",
    summary="The latest run of a periodic Nomad job failed",
    impact="Its work was not done, and Nomad will not try again before the next run.",
    details=(FAILED_LATELY,),
    steps=(
        Step(f"Find the run: {JOB_STATUS}. Given the run's ID, that command lists its allocations."),
        READ_THE_LOGS,
        Step("Run it again: `nomad job periodic force -namespace={namespace} '{job}'`."),
        Step("The alert ends when a run completes, or after a day.", only=(PROMETHEUS,)),
    ),
    board="job",
    implies=(RESTARTING, OOM_KILLED),
)

FAILING = Alert(
    name="NomadAllocationsFailing",
    signal=events.FAILED_ALLOCATIONS,
    by=tasks.TASK,
    op=">=",
    critical=events.CRASH_LOOP_FAILURES,
    minutes=5,
    summary="A Nomad task's allocations keep failing",
    impact="The job runs with fewer allocations than it asks for, or none. Nomad waits longer before each try.",
    details=(_allocations_with(m.FAILED, ALLOC_LOGS),),
    steps=_WHY_IT_EXITS,
    board="job",
    implies=(RESTARTING, PERIODIC_FAILED),
)

ALERTS = (OOM_KILLED, RESTARTING, FAILING, PERIODIC_FAILED)
