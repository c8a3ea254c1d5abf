"""Alerts on tasks that use too much."""

from allocgauge.expr import Total
from allocgauge.model.alerts import PROMETHEUS, Alert, Detail, Step
from allocgauge.packs.nomad.alerts.commands import ALLOC_STATUS, JOB_STATUS
from allocgauge.packs.nomad.signals import tasks
from allocgauge.packs.nomad.signals.tasks import GROUP

_ALLOC_AND_NODE = ("alloc", "node")


CPU_OVER_RESERVATION = Alert(
    name="NomadCpuOverReservation",
    signal=tasks.CPU_OF_RESERVATION,
    by=GROUP,
    warning=120,
    critical=200,
    minutes=15,
    severity="warning",
    summary="A Nomad task group uses far more CPU than it reserves",
    impact="It runs on spare CPU, so it will slow down when its nodes get busy.",
    details=(
        Detail("Used: {value}.", Total(tasks.CPU_USED)),
        Detail("Reserved: {value}.", Total(tasks.CPU_RESERVED)),
        Detail(f"{{value}} on node {{node}}: {ALLOC_STATUS}.", Total(tasks.CPU_USED), each=_ALLOC_AND_NODE),
    ),
    steps=(
        Step("On the dashboard, see whether one allocation is hot or all of them are."),
        Step(f"If one is, look for a stuck process or uneven load. {JOB_STATUS} lists them with their nodes."),
        Step("If all are, raise `resources.cpu` or the group's count."),
    ),
    board="job",
)

NEAR_LIMIT = Alert(
    name="NomadMemoryNearLimit",
    signal=tasks.MEMORY_OF_LIMIT,
    by=(*tasks.TASK, *_ALLOC_AND_NODE),
    except_for=tasks.PASSED_ITS_RESERVATION,
    warning=90,
    warning_only_informs=True,  # tasks often stay above 90% for hours, and are never killed
    critical=95,
    minutes=5,
    summary="A Nomad task is close to its memory limit",
    impact="The kernel kills the task when it reaches the limit.",
    details=(
        Detail("Used: {value}.", Total(tasks.MEMORY_USED), about=("alloc", "task")),
        Detail("Limit: {value}.", Total(tasks.MEMORY_LIMIT), about=("alloc", "task")),
    ),
    steps=(
        Step(f"See it now: {ALLOC_STATUS}."),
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
)


ALERTS = (CPU_OVER_RESERVATION, NEAR_LIMIT)
