"""Work that has stopped, and nodes that have vanished.

A job summary says neither whether a job is a service nor whether it was stopped. But each allocation that ends raises
one of the totals `complete`, `failed` and `lost`, so the total that rose last says why a group has nothing running.
"""

from datetime import timedelta

from allocgauge.expr import Expr, Logged, OverTime, Scope, Total
from allocgauge.model.signals import Signal
from allocgauge.packs.nomad import metrics as m
from allocgauge.packs.nomad.signals import events, nodes
from allocgauge.packs.nomad.signals.tasks import GROUP

REMEMBERED = timedelta(days=1)
STEADY = timedelta(seconds=90)  # a group that runs for less than this between two failures is still down
_STEP = timedelta(seconds=30)  # endings in one step cannot be put in order
_LONGEST_GAP = timedelta(minutes=30)  # after a longer gap in the scrapes, what happened in it is not known
_RULE_GAP = timedelta(minutes=5)  # a rule that is evaluated this seldom still sees every ending
_RETRY = timedelta(minutes=1)  # by default, Nomad retries a failed batch allocation after 5 s
# The crash-loop alerts last this long after a fix. If the group's alert ended sooner, they would page in its place.
_CRASH_LOOP_ENDS = timedelta(minutes=events.RECENT_MINUTES + 5)
_NODE_MISSED = timedelta(hours=1)
_COMPLETED, _FAILED, _LOST = range(3)


def _of_jobs(count: Expr) -> Expr:
    return count.where(parent="")


def _of_periodic_runs(count: Expr) -> Expr:
    return count.where_not(run="")


def _once(count: Expr) -> Expr:
    """A former leader goes on exporting its last summary for a minute."""
    return count.reduce("max", m.GROUP)


def _as_of(total: Expr, ago: timedelta) -> Expr:
    return _once(OverTime("last", total, _LONGEST_GAP, offset=ago) if ago else total)


def _rose(total: Expr, since: timedelta = _STEP, until: timedelta = timedelta()) -> Expr:
    """0 for each group whose total rose between those two times ago. A new job's totals have risen from 0."""
    later = _as_of(total, until)
    return (later > 0).unless(_as_of(total, since) >= later) * 0


def _latest(name: str, about: str, ending: Expr, since: timedelta = _STEP) -> Expr:
    """The value that `ending` last had, for a day. `since` is how far back `ending` looks."""
    # When summaries first arrive, every job looks new.
    watched = ending.only(OverTime("last", m.GROUP_FAILED, _LONGEST_GAP, offset=since).reduce("count", ["cluster"]))
    return OverTime("last", Logged(name, OverTime("last", watched, _RULE_GAP, step=_STEP), about), REMEMBERED)


# Where an allocation completes in the same step as another fails, nothing says that the group is down.
_LAST_ENDING = _latest(
    "group:nomad_ending:last",
    f"How a task group's allocation has just ended: {_COMPLETED} is complete, {_FAILED} failed and {_LOST} lost",
    _rose(_of_jobs(m.GROUP_COMPLETE))
    | _rose(_of_jobs(m.GROUP_LOST)) + _LOST
    | _rose(_of_jobs(m.GROUP_FAILED)) + _FAILED,
)


def _idle_within(window: timedelta) -> Expr:
    running = _of_jobs(m.GROUP_RUNNING)
    return _once(OverTime("min", running, window) | running).equals(0)


_FAILURES = _of_jobs(m.GROUP_FAILED)
_NEW_FAILURES = _once(_FAILURES) - _once(OverTime("min", _FAILURES, timedelta(minutes=events.THREE_BACK_OFFS_MINUTES)))
_LOOPING = _idle_within(_CRASH_LOOP_ENDS).only(_NEW_FAILURES >= events.CRASH_LOOP_FAILURES)


def _down(ending: int, total: Expr, idle: Expr) -> Total:
    """It reads 0 as soon as a group runs again, since an alert would bridge the lack of a value."""
    ended = _once(_of_jobs(total))  # it is back at 0 for a job that was purged, and registered again
    return Total((ended > 0).only(idle).only(_LAST_ENDING.equals(ending)) * 0 + 1 | ended * 0)


GROUPS_DOWN = Signal(
    id="nomad.groups.down",
    title="Groups down after a failure",
    formula=_down(_FAILED, m.GROUP_FAILED, _idle_within(STEADY) | _LOOPING),
    definition="task groups with nothing running, whose last allocation to end failed, less than a day ago",
    reading="A group counts until it has run for 90 s, or 20 minutes after a crash loop. Runs of periodic and "
    "dispatched jobs do not count.",
    per=GROUP,
)

GROUPS_LOST = Signal(
    id="nomad.groups.lost",
    title="Groups down after the loss of a node",
    formula=_down(_LOST, m.GROUP_LOST, _once(_of_jobs(m.GROUP_RUNNING)).equals(0)),
    definition="task groups with nothing running, whose last allocation to end was lost, less than a day ago",
    reading="Nomad has found no other node for them, or their policy forbids that.",
    per=GROUP,
)


def _last_run() -> Expr:
    since = _RETRY + _STEP
    busy = _of_periodic_runs(m.GROUP_RUNNING + m.GROUP_STARTING) > 0
    # A run has failed once it has had the time to retry, and is not doing so. A completion in that time outweighs it.
    given_up = _rose(_of_periodic_runs(m.GROUP_FAILED), since, until=_RETRY).unless(busy)
    of_each_run = _rose(_of_periodic_runs(m.GROUP_COMPLETE), since) | given_up + _FAILED
    about = f"How a periodic job's run has just ended: {_COMPLETED} is complete, and {_FAILED} failed"
    return _latest("group:nomad_periodic_ending:last", about, Scope(m.GROUP).roll_up(of_each_run, "min"), since)


LAST_RUN_FAILED = Signal(
    id="nomad.periodic.last_run_failed",
    title="Periodic groups whose latest run failed",
    formula=Total(_last_run()),
    definition="task groups of periodic jobs, whose last run to end failed for good, less than a day ago",
    reading="A run that Nomad is still retrying has not ended. No data means that no run ended in the last day.",
    per=GROUP,
)


def _vanished() -> Total:
    def last_seen(gauge: Expr) -> Expr:
        return OverTime("last", gauge, _NODE_MISSED)

    work = last_seen(nodes.current(m.NODE_ALLOCATIONS).reduce("max", m.NODE))
    # A drain makes the node ineligible, and may leave system jobs on it.
    undrained = work >= last_seen(m.NODE_ALLOCATIONS.where_not(eligibility="ineligible")).reduce("max", m.NODE)
    recent = last_seen(m.NODE_ALLOCATIONS).reduce("max", m.NODE)
    present = m.NODE_ALLOCATIONS.reduce("max", m.NODE)
    gone = undrained.unless(present, on=m.ONE_NODE).unless(present.where_not(node_id=""), on=("cluster", "node_id"))

    def anywhere(series: Expr) -> Expr:
        return (series > 0).reduce("count", ["cluster"])

    def risen(total: Expr) -> Expr:
        return anywhere(OverTime("delta", total, _NODE_MISSED))

    # A node can drain and shut down between two scrapes. The servers then count its work as complete, and not as lost.
    missed = risen(m.GROUP_LOST) | anywhere(OverTime("max", m.GROUP_UNKNOWN, _NODE_MISSED))
    handed_over = risen(m.GROUP_COMPLETE).unless(missed)
    # If no node of the cluster reports, the telemetry is at fault.
    return Total(gone.unless(handed_over).only(present.reduce("count", ["cluster"])) | recent * 0)


VANISHED = Signal(
    id="nomad.node.vanished",
    title="Allocations on vanished nodes",
    formula=_vanished(),
    definition="allocations that a node ran when it last reported, if it fell silent undrained in the last hour",
    reading="Nomad places them on other nodes, where it can.",
    per=("node",),
)


def _counted(state: str, count: Expr, definition: str) -> Signal:
    reading = "The servers count them, so a job goes by its ID. A periodic job has the runs that Nomad still knows."
    return Signal(f"nomad.allocations.{state}", f"Allocations {state}", Total(_once(count)), definition, reading, GROUP)


RUNNING = _counted("running", m.GROUP_RUNNING, "allocations that run now")
FAILED = _counted("failed", m.GROUP_FAILED, "allocations that have failed since the job was registered")
LOST = _counted("lost", m.GROUP_LOST, "allocations that have been lost with their node since the job was registered")

OF_GROUPS = (RUNNING, FAILED, LOST, GROUPS_DOWN, GROUPS_LOST, LAST_RUN_FAILED)
SIGNALS = (*OF_GROUPS, VANISHED)
