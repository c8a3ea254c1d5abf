"""Kills, restarts and failures.

Nomad's counters for them start at 1, and expire a minute after their last event. So increase() misses most events.
"""

from collections.abc import Callable
from datetime import timedelta
from functools import partial

from allocgauge.expr import Earlier, Expr, InAnyCluster, InEachReplica, Metric, OverTime, Span, Total
from allocgauge.model.signals import Signal
from allocgauge.packs.nomad import metrics as m
from allocgauge.packs.nomad.signals.tasks import JOB

RECENT_MINUTES = 15
# By default Nomad waits twice as long before each replacement of a service's allocation, up to an hour.
BACK_OFF_MINUTES = 70
THREE_BACK_OFFS_MINUTES = 200
CRASH_LOOP_FAILURES = 3  # by default a batch job is given up after its second failed allocation

_STEP = timedelta(seconds=30)  # short enough to see each counter's last value, whatever the scrape interval
_LONGEST_GAP = timedelta(minutes=30)  # after a longer gap in the scrapes, a counter is taken for a new one


def _events(counter: Metric, window: Span) -> Expr:
    """The number of events in the window, as the sum of the counter's growth at each step.

    A counter that is absent has expired if its node's uptime was scraped, and else has only missed a scrape.
    """
    # A job's `meta` can give a counter an `env` label that its node's uptime lacks.
    scraped = InAnyCluster("max", m.UPTIME)
    scrapes = InAnyCluster("min", OverTime("count", m.UPTIME, _STEP).reduce("max", m.ONE_NODE))
    expired = (OverTime("last", counter, timedelta(minutes=5)) * 0).only(scraped, on=m.ONE_NODE)
    # Multiplying drops the metric's name, or one task would have two series that differ only by it.
    before = OverTime("last", counter * 1 | expired, _LONGEST_GAP, offset=_STEP, step=_STEP)
    # Where scrapes are closer together than the steps, a counter can expire and return between two steps.
    returned = OverTime("count", counter, _STEP) < scrapes
    growth = (counter - before.unless(returned) >= 0) | counter * 1
    return InEachReplica(OverTime("sum", growth, window, step=_STEP)) > 0


def _recent_events(counter: Metric, minutes: int) -> Expr:
    return _events(counter, timedelta(minutes=minutes))


def events_within(counter: Metric, minutes: int) -> Total:
    return Total(_recent_events(counter, minutes))


def last_seen(counter: Expr, minutes: int) -> Expr:
    return OverTime("last", counter, timedelta(minutes=minutes))


def _through_back_off(over: Callable[[int], Expr], minutes: int) -> Expr:
    """`over(minutes)` for a task that is down, and `over(RECENT_MINUTES)` for any other.

    A crash loop has not ended while the task only waits for its next allocation, which can take an hour.
    """
    lasting = m.CPU_ALLOCATED.only(Earlier(m.CPU_ALLOCATED, timedelta(minutes=RECENT_MINUTES)))
    # Runs of periodic and dispatched jobs are batch work, which is not retried for ever.
    down = last_seen(m.FAILED_BY_PARENT.where(parent=""), BACK_OFF_MINUTES).unless(lasting, on=m.TASK_KIND)
    return over(minutes).only(down, on=m.TASK_KIND) | over(RECENT_MINUTES)


_RECENTLY = f"in the last {RECENT_MINUTES} minutes"
_WHILE_DOWN = (
    f"while the task has failed in the last {BACK_OFF_MINUTES} and none of its allocations has lasted {RECENT_MINUTES}"
)

OOM_KILLS = Signal(
    id="nomad.task.oom_kills",
    title="Recent OOM kills",
    formula=events_within(m.OOM_KILLED, RECENT_MINUTES),
    definition=f"tasks killed for lack of memory {_RECENTLY}",
    reading="A spike can kill a task between two samples of its memory. No data means that there was none.",
    per=JOB,
)

RESTARTS = Signal(
    id="nomad.task.restarts",
    title="Recent restarts",
    formula=events_within(m.RESTART, RECENT_MINUTES),
    definition=f"task restarts {_RECENTLY}",
    reading="No data means that there was none.",
    per=JOB,
)

CRASH_LOOP = Signal(
    id="nomad.task.crash_loop",
    title="Restarts of one allocation",
    formula=Total(_through_back_off(partial(_recent_events, m.RESTART), BACK_OFF_MINUTES), "max"),
    definition=f"the most restarts of any one allocation {_RECENTLY}, or {BACK_OFF_MINUTES} {_WHILE_DOWN}",
    reading="A rolling restart reads 1, and a crash loop 2 or more. No data means that there was no restart.",
    per=JOB,
)

FAILED_ALLOCATIONS = Signal(
    id="nomad.task.failed_allocations",
    title="Failed allocations",
    # Nomad counts most failures twice, so only the counter's presence is read.
    formula=Total(_through_back_off(partial(last_seen, m.FAILED), THREE_BACK_OFFS_MINUTES), "count"),
    definition=f"allocations whose task failed {_RECENTLY}, or {THREE_BACK_OFFS_MINUTES} {_WHILE_DOWN}",
    reading="A task fails when it has no restart left. No data means that none did.",
    per=JOB,
)

# A board counts over its whole time range.
KILLS_IN_RANGE, RESTARTS_IN_RANGE = (Total(_events(counter, "$__range")) for counter in (m.OOM_KILLED, m.RESTART))
FAILURES_IN_RANGE = Total(OverTime("last", m.FAILED, "$__range"), "count")

SIGNALS = (OOM_KILLS, RESTARTS, CRASH_LOOP, FAILED_ALLOCATIONS)
