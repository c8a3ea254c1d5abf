"""What tasks use, compared with what they reserve."""

import math
from datetime import timedelta

from allocgauge.expr import (
    Computed,
    Earlier,
    Expr,
    Located,
    Named,
    OverTime,
    Ratio,
    Scope,
    Switch,
    Top,
    Total,
    Unit,
    either,
)
from allocgauge.model.signals import Signal
from allocgauge.packs.nomad import metrics as m
from allocgauge.packs.nomad.signals.drivers import DRIVERS, MEMORY_READING

JOB = ("namespace", "job")
GROUP = (*JOB, "group")
TASK = (*GROUP, "task")
RATE_SCRAPES = 10


def live(gauge: Expr) -> Expr:
    """The gauge without dead tasks.

    A dead task's gauges freeze for a minute. Its `complete` or `failed` counter lasts at least as long.
    """
    return gauge.unless(m.COMPLETE | m.FAILED, on=("alloc", "task"))


def _recorded_sum(name: str, about: str, part: Expr) -> Expr:
    return Named(
        f"task:nomad_{name}:sum", part, f"{about}, summed over each task's live allocations", summed_to=m.TASK_KIND
    )


CPU_USED = _recorded_sum("cpu_used_mhz", "MHz used", live(m.CPU_TICKS))
CPU_RESERVED = _recorded_sum("cpu_reserved_mhz", "MHz reserved", live(m.CPU_ALLOCATED))

# A task that has passed its reservation and lives has a higher limit. With `memory_max = -1`, Nomad reports none.
_WITH_KNOWN_LIMIT = MEMORY_READING <= (m.MEMORY_MAX * math.inf | m.MEMORY_ALLOCATED)
_LIMIT = m.MEMORY_MAX | m.MEMORY_ALLOCATED
PASSED_ITS_RESERVATION = OverTime("max", m.RSS, timedelta(hours=1)) > m.MEMORY_ALLOCATED.unless(m.MEMORY_MAX)

MEMORY_USED = _recorded_sum("memory_used_bytes", "Bytes of memory used", live(MEMORY_READING))
MEMORY_RESERVED = _recorded_sum("memory_reserved_bytes", "Bytes of memory reserved", live(m.MEMORY_ALLOCATED))
MEMORY_LIMIT = _recorded_sum("memory_limit_bytes", "The limit on memory in bytes", live(_LIMIT))
MEMORY_MEASURED = _recorded_sum(
    "memory_reserved_if_measured_bytes",
    "Bytes of memory reserved where the use is known",
    live(m.MEMORY_ALLOCATED.only(MEMORY_READING)),
)
_USED_IF_LIMITED = _recorded_sum(
    "memory_used_if_limited_bytes", "Bytes of memory used where the limit is known", live(_WITH_KNOWN_LIMIT)
)
_LIMIT_IF_MEASURED = _recorded_sum(
    "memory_limit_if_measured_bytes",
    "The limit on memory in bytes, where both it and the use are known",
    live(_LIMIT.only(_WITH_KNOWN_LIMIT)),
)


def _throttled() -> Expr:
    """rate() would divide a young task's time by the whole window. The running total falls when a task restarts."""
    total = m.THROTTLED_TIME
    of_old = OverTime("rate", total, RATE_SCRAPES).only(Earlier(total, RATE_SCRAPES))
    of_young = OverTime("deriv", total, RATE_SCRAPES).only(total >= OverTime("max", total, RATE_SCRAPES))
    return live((of_old | of_young | OverTime("irate", total, RATE_SCRAPES)).only(total))


THROTTLED = _throttled()


# Task metrics name neither pool nor datacenter. A node that has moved is in two for a minute, and the newer one counts.
_PLACE = Top(1, m.UPTIME, per=frozenset(m.ONE_NODE)).reduce("count", (*m.ONE_NODE, "pool", "datacenter"))


def _located(formula: Ratio | Total | Computed) -> Located:
    return Located(formula, _PLACE)


def mean(gauge: Expr) -> Computed:
    return Computed(gauge.dims, lambda scope: scope.roll_up(gauge) / scope.roll_up(gauge, "count"))


def difference(larger: Expr, smaller: Expr) -> Computed:
    return Computed(larger.dims, lambda scope: scope.roll_up(larger) - scope.roll_up(smaller))


def _of_measured(used: Expr, measured: Expr, of_all: Expr) -> Computed:
    """Use as a percentage of an amount, such as the reservation, that leaves out tasks whose use is not known.

    A sum over tasks divides by `measured`. A single task can divide by the simpler `of_all`, because without a reading
    it has no figure in any case.
    """

    def build(scope: Scope) -> Expr:
        return Ratio.together(used, of_all if {"alloc", "task"} <= scope.kept_apart else measured).build(scope)

    return Computed(m.TASK, build)


_NO_RSS = "A task that reports only its memory with cache is left out, as under podman, or on cgroup v2 before 1.10.1."

TOTAL_PERCENT = Signal(
    id="nomad.usual.total_percent",
    title="Nomad's total_percent",
    formula=mean(m.CPU_TOTAL_PERCENT),
    definition="the mean of `cpu.total_percent`",
    reading="The usual figure, for comparison only: a share of one core, whatever the task reserves.",
)

CPU_OF_RESERVATION = Signal(
    id="nomad.cpu.of_reservation",
    title="CPU used, of reservation",
    formula=_located(Ratio.together(used=CPU_USED, of=CPU_RESERVED)),
    definition="MHz used by live tasks / MHz that they reserve",
    reading="Above 100%, tasks live on spare CPU, and slow down when their node gets busy.",
    per=JOB,
    instead_of=TOTAL_PERCENT,
)

USAGE_OF_RESERVATION = Signal(
    id="nomad.memory.usage.of_reservation",
    title="Memory with cache, of reservation",
    formula=_located(Ratio.together(used=live(m.USAGE), of=live(m.MEMORY_ALLOCATED).only(m.USAGE))),
    definition="`usage` of live tasks / memory that they reserve",
    reading="It includes the page cache, which the kernel gives back under pressure. raw_exec tasks have no usage.",
    per=JOB,
)

MEMORY_OF_RESERVATION = Signal(
    id="nomad.memory.of_reservation",
    title="Memory used, of reservation",
    formula=_located(_of_measured(MEMORY_USED, MEMORY_MEASURED, MEMORY_RESERVED)),
    definition="rss of live tasks (or else usage less cache) / memory that they reserve",
    reading=f"Above 100%, tasks rely on `memory_max`, and the node holds more than the scheduler knows. {_NO_RSS}",
    per=JOB,
    instead_of=USAGE_OF_RESERVATION,
)

MEMORY_OF_LIMIT = Signal(
    id="nomad.memory.of_limit",
    title="Memory used, of limit",
    formula=_located(_of_measured(_USED_IF_LIMITED, _LIMIT_IF_MEASURED, MEMORY_LIMIT)),
    definition="rss of live tasks (or else usage less cache) / their `memory_max`, or else their reservation",
    reading=f"A task is killed at 100%. {_NO_RSS} So is one past its reservation with no known limit.",
    per=JOB,
)

CPU_UNUSED = Signal(
    id="nomad.cpu.unused",
    title="CPU reserved but unused",
    formula=_located(difference(CPU_RESERVED, CPU_USED)),
    definition="MHz that live tasks reserve - MHz that they use",
    reading="No other job can be placed on it. Below 0, the tasks use more than they reserve.",
    per=JOB,
)

MEMORY_UNUSED = Signal(
    id="nomad.memory.unused",
    title="Memory reserved but unused",
    formula=_located(difference(MEMORY_MEASURED, MEMORY_USED)),
    definition="memory that live tasks reserve - memory that they use",
    reading="No other job can be placed on it. Size by the peak, not by this moment.",
    per=JOB,
)


def _amount(name: str, title: str, part: Expr, definition: str, reading: str) -> Signal:
    return Signal(f"nomad.{name}", title, _located(Total(part)), definition, reading, per=JOB)


_HELD = "The scheduler keeps this much free for them, whether or not they use it."
MHZ_USED = _amount("cpu.used", "CPU used", CPU_USED, "MHz that live tasks use", "It is the latest sample.")
MHZ_RESERVED = _amount("cpu.reserved", "CPU reserved", CPU_RESERVED, "MHz that live tasks reserve", _HELD)
BYTES_USED = _amount(
    "memory.used",
    "Memory used",
    MEMORY_USED,
    "rss of live tasks (or else usage less cache)",
    f"It is the latest sample. {_NO_RSS}",
)
BYTES_RESERVED = _amount("memory.reserved", "Memory reserved", MEMORY_RESERVED, "memory that live tasks reserve", _HELD)
BYTES_LIMIT = _amount(
    "memory.limit",
    "Memory limit",
    MEMORY_LIMIT,
    "`memory_max` of live tasks, or else their reservation",
    "A task is killed at its own limit.",
)


def _recorded_max(record: str, title: str, reading: Expr) -> Expr:
    highest = live(reading).reduce("max", m.TASK_KIND)
    return Named(f"task:nomad_{record}:max", highest, f"{title} of the busiest allocation, among each task's live ones")


def _busiest(name: str, title: str, most: Expr, definition: str) -> Signal:
    return Signal(f"nomad.{name}", title, Total(most, "max"), definition, "Size the task by its peak.", per=TASK)


MOST_MHZ = _recorded_max("cpu_used_mhz", "CPU", m.CPU_TICKS)
MOST_BYTES = _recorded_max("memory_used_bytes", "Memory", MEMORY_READING)
BUSIEST_MHZ = _busiest("cpu.busiest", "CPU of the busiest allocation", MOST_MHZ, "the most MHz that one live task uses")
BUSIEST_BYTES = _busiest(
    "memory.busiest",
    "Memory of the busiest allocation",
    MOST_BYTES,
    "the largest rss of one live task (or else usage less cache)",
)

TASKS = Signal(
    id="nomad.tasks.running",
    title="Tasks running",
    formula=_located(Total(live(m.MEMORY_ALLOCATED), "count")),
    definition="live tasks, counting each allocation's",
    reading="Group it by `pool` or `datacenter` to see where they run.",
    per=JOB,
)

CPU_THROTTLED = Signal(
    id="nomad.cpu.throttled",
    title="Time throttled",
    formula=Computed(m.TASK, lambda scope: mean(THROTTLED).build(scope).to(Unit.PERCENT)),
    definition="seconds that live tasks were held back by a hard CPU limit / seconds that they ran",
    reading="It is 0 without `cpu_hard_limit`. Time counts on each core, so a task with many threads can pass 100%.",
    per=JOB,
)

QUEUED = Signal(
    id="nomad.allocations.queued",
    title="Allocations queued",
    # A former leader goes on exporting its last summary for a minute.
    formula=Total(m.QUEUED.reduce("max", m.QUEUED.dims)),
    definition="allocations that the scheduler could not place",
    reading="It covers constraints and `cores` too, which blocked demand leaves out. Jobs go by ID here, not by name.",
    per=JOB,
)

_RULED_OUT = (Switch(trait, yes=of_driver, no=None) for trait, of_driver in DRIVERS.values())
CONTRADICTING = live(either(*_RULED_OUT))
CONTRADICTED_KIND = Signal(
    id="nomad.tasks.contradicting_kind",
    title="Tasks that contradict the config",
    formula=Computed(
        frozenset({"cluster"}),
        lambda scope: scope.roll_up(CONTRADICTING, "count") | scope.roll_up(m.NODE_CPU_ALLOCATED, "count") * 0,
    ),
    definition="live tasks that report memory like a driver that `nomad.prometheus.kind` rules out",
    reading="Above 0, dashboards count those tasks' page cache as use, or leave their memory out.",
)

SIGNALS = (
    CPU_OF_RESERVATION,
    MEMORY_OF_RESERVATION,
    MEMORY_OF_LIMIT,
    USAGE_OF_RESERVATION,
    CPU_UNUSED,
    MEMORY_UNUSED,
    *(MHZ_USED, MHZ_RESERVED, BYTES_USED, BYTES_RESERVED, BYTES_LIMIT),
    *(BUSIEST_MHZ, BUSIEST_BYTES),
    TASKS,
    CPU_THROTTLED,
    QUEUED,
    CONTRADICTED_KIND,
)
