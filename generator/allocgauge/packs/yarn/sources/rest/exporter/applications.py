"""What each application asks for, and what its diagnostics say holds it back."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cache

from allocgauge.packs.yarn.facts import Limit
from allocgauge.packs.yarn.sources.rest.exporter import replies
from allocgauge.packs.yarn.sources.rest.exporter.amounts import MEMORY, VCORES
from allocgauge.packs.yarn.sources.rest.exporter.cluster import ActiveApplication, Ask

STATES = ("ACCEPTED", "RUNNING")
ENDED_STATES = ("FINISHED", "FAILED", "KILLED")
_DIAGNOSTICS = {
    # The Capacity Scheduler's words.
    "Queue's AM resource limit exceeded": Limit.AM_SHARE,
    "User's AM resource limit exceeded": Limit.USER_LIMIT,
    # The Fair Scheduler's.
    "exceeds maximum AM resource allowed": Limit.AM_SHARE,
    "maximum limit of runnable applications": Limit.APPLICATION_COUNT,
    # Either's.
    "assigned a container for AM": Limit.AM_NOT_REGISTERED,
    "AM container is launched": Limit.AM_NOT_REGISTERED,
}
_ACTIVATED = "Application is Activated"
_ANY_NODE = "*"
_LATER_ATTEMPT = re.compile(r"container_(e\d+_)?\d+_\d+_(?!01_)\d+_\d+")


class Listing:
    """The applications that the ResourceManager lists, by queue.

    `listed` is None if the request failed. `just_ended` asks for those that have ended in the last few minutes.
    """

    def __init__(
        self,
        listed: Sequence[replies.AppInfo] | None,
        just_ended: Callable[[], Sequence[replies.AppInfo]],
        with_labels: bool,
    ) -> None:
        self._failed, self._with_labels = listed is None, with_labels
        self._by_queue = defaultdict(list)
        for reply in listed or ():
            if reply.state in STATES:
                self._by_queue[reply.queue].append(reply)
        self._just_ended = cache(lambda: Counter(reply.queue for reply in just_ended() if reply.state in ENDED_STATES))

    def in_queue(self, path: str, counted: int, users: Collection[str] = ()) -> tuple[list[ActiveApplication], bool]:
        """Returns the applications that may be seen, and whether the scheduler has `counted` others too.

        With `filter-entity-list-by-user`, YARN leaves other users' applications out, and says nothing.
        """
        # Before Hadoop 3.4, the Capacity Scheduler may name an application's queue without its path.
        name = path.rpartition(".")[2]
        by_name = [reply for reply in self._by_queue.get(name, ()) if reply.user in users or (counted and not users)]
        listed = [*self._by_queue.get(path, ()), *by_name]
        seen = [_application(reply, self._with_labels) for reply in listed if reply.started_time]
        if self._failed or len(seen) < len(listed):
            return seen, True
        # The scheduler is read first, and counts an application for some seconds after its end.
        lacking = counted - len(listed)
        return seen, lacking > 0 and lacking > self._just_ended()[path] + self._just_ended()[name]


def _application(reply: replies.AppInfo, with_labels: bool) -> ActiveApplication:
    accepted, diagnostics = reply.state == "ACCEPTED", reply.diagnostics or ""
    held_by = next((limit for words, limit in _DIAGNOSTICS.items() if words in diagnostics), None) if accepted else None
    launched = held_by == Limit.AM_NOT_REGISTERED
    if reply.unmanaged_application:
        has_never_run = reply.allocated_mb <= 0 and reply.memory_seconds <= 0
    else:
        is_first_attempt = launched and not _LATER_ATTEMPT.search(reply.am_container_logs or "")
        has_never_run = accepted and (reply.launch_time <= 0 or is_first_attempt)
    before_launch = reply.launch_time - reply.started_time if reply.launch_time > 0 else 0
    return ActiveApplication(
        id=reply.id,
        name=reply.name or "",
        user=reply.user,
        diagnostics=diagnostics,
        partition=(reply.am_node_label_expression or "") if with_labels else "",
        accepted=accepted,
        # An unmanaged application reads RUNNING once its ApplicationMaster has registered, activated or not.
        activated=(launched or _ACTIVATED in diagnostics) if accepted else not has_never_run,
        has_never_run=has_never_run,
        held_by=held_by,
        seconds=reply.elapsed_time / 1000,
        seconds_since_launch=(reply.elapsed_time - before_launch) / 1000,
        asks=[*_asks(reply.resource_requests, with_labels)],
        allocated={MEMORY: max(reply.allocated_mb, 0), VCORES: max(reply.allocated_v_cores, 0)},
        reserved={MEMORY: max(reply.reserved_mb, 0), VCORES: max(reply.reserved_v_cores, 0)},
    )


def _asks(requests: Sequence[replies.ResourceRequestInfo], with_labels: bool) -> Iterator[Ask]:
    """A request for a host or a rack is listed again as a request for any node, so only those for any node count.

    Under strict locality, each level that is wider than what was asked for has `relaxLocality` off.
    """
    places = defaultdict(list)
    for request in requests:
        if request.resource_name and request.relax_locality and request.num_containers > 0:
            places[request.priority, request.allocation_request_id].append(request.resource_name)
    for request in requests:
        if request.resource_name in (_ANY_NODE, None) and request.num_containers > 0:
            is_strict = request.resource_name and not request.relax_locality
            yield Ask(
                partition=(request.node_label_expression or "") if with_labels else "",
                size=request.capability.amounts,
                containers=request.num_containers,
                only_on=tuple(places[request.priority, request.allocation_request_id]) if is_strict else (),
                constraint=request.placement_constraint or "",
            )
