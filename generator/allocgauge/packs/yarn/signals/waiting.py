"""Why work waits, and who holds what it waits for."""

from allocgauge.expr import Total
from allocgauge.model.signals import Signal
from allocgauge.packs.yarn import facts
from allocgauge.packs.yarn.facts import RESOURCES

BY_LIMIT = ("queue", "limit")
_LIMITS = "The runbook of YarnApplicationsWaiting names the setting behind each limit."

PENDING_APPLICATIONS = Signal(
    id="yarn.queue.applications.pending",
    title="Applications pending",
    formula=Total(facts.PENDING_APPLICATIONS),
    definition="applications in the queue, or below it, that are ACCEPTED and have not started",
    reading="Each is pending for a few seconds. One that stays so has met a limit.",
    per=("queue",),
    defaults={"queue": "root"},
)
APPLICATIONS = Signal(
    id="yarn.queue.waiting.applications",
    title="Applications waiting",
    formula=Total(facts.WAITING_APPLICATIONS),
    definition="a leaf queue's applications that have not started, by the limit that holds them",
    reading=_LIMITS,
    per=BY_LIMIT,
)
CONTAINERS = Signal(
    id="yarn.queue.waiting.containers",
    title="Containers waiting",
    formula=Total(facts.WAITING_CONTAINERS),
    definition="a leaf queue's pending containers, ApplicationMasters included, by the limit that holds them",
    reading=_LIMITS,
    per=BY_LIMIT,
)
USER_USED = {
    resource: Signal(
        id=f"yarn.user.{resource.name}.used",
        title=f"{resource.title} used by user",
        formula=Total(resource.of(facts.USER_USED)),
        definition=f"{resource.name} that a user's applications hold in leaf queues, without reservations",
        reading="One user can fill a queue, unless its user limits prevent that.",
        per=("user", "queue"),
    )
    for resource in RESOURCES
}

SIGNALS = (PENDING_APPLICATIONS, APPLICATIONS, CONTAINERS, *USER_USED.values())
