"""Work that the scheduler took back from a queue. YARN counts it for the queue that lost it, and for each above."""

from datetime import timedelta

from allocgauge.expr import Expr, OverTime, Total
from allocgauge.model.signals import Signal
from allocgauge.packs.yarn import facts

WINDOW = timedelta(hours=1)


def _signal(name: str, title: str, amount: Expr, definition: str, reading: str) -> Signal:
    return Signal(f"yarn.queue.{name}", title, Total(amount), definition, reading, ("queue",), {"queue": "root"})


CONTAINERS = _signal(
    "containers.preempted",
    "Containers preempted",
    OverTime("increase", facts.PREEMPTED_CONTAINERS, WINDOW),
    "containers of the queue, or below it, that were preempted in the last hour",
    "Their work has to be done again. A queue that loses many relies on borrowing, and needs a larger guarantee.",
)
LOST = {
    resource: _signal(
        f"{resource.name}.preempted",
        f"{resource.title} lost to preemption",
        OverTime("increase", resource.of(facts.PREEMPTED_SECONDS), WINDOW) / WINDOW.total_seconds(),
        f"{resource.name} x lifetime of the containers that were preempted in the last hour / one hour",
        "The work lost equals this much, held for the whole hour. Only the Capacity Scheduler counts it.",
    )
    for resource in facts.RESOURCES
}

SIGNALS = (CONTAINERS, *LOST.values())
