"""Why work waits, and who holds what it waits for."""

from allocgauge.expr import Total
from allocgauge.model.signals import Signal
from allocgauge.packs.yarn import facts
from allocgauge.packs.yarn.facts import RESOURCES

BY_LIMIT = ("queue", "partition", "limit")
_LIMITS = "`allocgauge why` names each application, and the setting behind its limit."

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
    definition="a leaf queue's applications that cannot start, by the limit that holds them; through the exporter, "
    "also running ones with a request that no node can meet",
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
LONGEST_WAIT = Signal(
    id="yarn.queue.waiting.longest",
    title="Longest wait",
    formula=Total(facts.LONGEST_WAIT, "max"),
    definition="the time since a leaf queue's oldest application that has not started was submitted",
    reading="A few seconds are normal. A running application's wait for more containers is not in it.",
    per=("queue", "partition"),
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

SIGNALS = (PENDING_APPLICATIONS, APPLICATIONS, CONTAINERS, LONGEST_WAIT, *USER_USED.values())
