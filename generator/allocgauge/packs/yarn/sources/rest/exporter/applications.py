"""What each application asks for, and what its diagnostics say holds it back."""

from collections import defaultdict
from collections.abc import Iterable

from allocgauge.packs.yarn.facts import Limit
from allocgauge.packs.yarn.sources.rest.exporter import replies
from allocgauge.packs.yarn.sources.rest.exporter.amounts import MEMORY, VCORES
from allocgauge.packs.yarn.sources.rest.exporter.cluster import ActiveApplication, Ask

STATES = ("ACCEPTED", "RUNNING")
# The first two are the Capacity Scheduler's words, and the others the Fair Scheduler's.
_DIAGNOSTICS = {
    "Queue's AM resource limit exceeded": Limit.AM_SHARE,
    "User's AM resource limit exceeded": Limit.USER_LIMIT,
    "exceeds maximum AM resource allowed": Limit.AM_SHARE,
    "maximum limit of runnable applications": Limit.APPLICATION_COUNT,
}
_ACTIVATED = ("Application is Activated", "assigned a container for AM", "AM container is launched")
# A request for a host or a rack is listed again as a request for any node, so only those for any node are counted.
_ANY_NODE = "*"
_STARTS_WITHIN_MS = 60_000


def by_queue(applications: Iterable[replies.AppInfo]) -> dict[str, list[ActiveApplication]]:
    """Before Hadoop 3.3, the Capacity Scheduler names an application's queue without its path."""
    queues = defaultdict(list)
    for reply in applications:
        if reply.state in STATES:
            queues[reply.queue].append(_application(reply))
    return dict(queues)


def _application(reply: replies.AppInfo) -> ActiveApplication:
    accepted = reply.state == "ACCEPTED"
    diagnostics = reply.diagnostics if accepted else ""
    return ActiveApplication(
        user=reply.user,
        accepted=accepted,
        is_new=reply.elapsed_time < _STARTS_WITHIN_MS,
        seconds=reply.elapsed_time / 1000,
        activated=any(words in diagnostics for words in _ACTIVATED),
        held_by=next((limit for words, limit in _DIAGNOSTICS.items() if words in diagnostics), None),
        asks=[
            Ask(request.node_label_expression or "", request.capability.amounts, request.num_containers)
            for request in reply.resource_requests
            if request.resource_name == _ANY_NODE and request.num_containers > 0
        ],
        allocated={MEMORY: max(reply.allocated_mb, 0), VCORES: max(reply.allocated_v_cores, 0)},
        reserved={MEMORY: max(reply.reserved_mb, 0), VCORES: max(reply.reserved_v_cores, 0)},
    )
