"""What Nomad sends to Datadog's Agent."""

from collections.abc import Callable
from dataclasses import replace
from datetime import timedelta
from functools import partial

from allocgauge.expr import (
    Computed,
    Earlier,
    Expr,
    Extreme,
    Match,
    Metric,
    OverTime,
    Ratio,
    Scope,
    Total,
    Unit,
    percent,
)
from allocgauge.expr.switches import Amount, near
from allocgauge.kit.settings.datadog import cluster_tag
from allocgauge.model.boards import Board, Chart, Table
from allocgauge.model.datadog import DatadogSource, Subset, Tag, Watch
from allocgauge.model.diagnosis import Cause, State
from allocgauge.model.signals import Approximate, Exact, Signal, Unavailable, Variant
from allocgauge.packs.nomad import metrics as m
from allocgauge.packs.nomad.settings import NomadConfig
from allocgauge.packs.nomad.signals import events, nodes, tasks
from allocgauge.packs.nomad.sources.dogstatsd import down, room

_RSS_OF_RESERVATION = Ratio.together(m.RSS, m.MEMORY_ALLOCATED)
_RSS_ONLY = (
    "Exact if every task reports rss. One that does not (exec2; cgroup v2 before 1.8.13, 1.9.9, 1.10.1) counts as "
    "idle. Under podman, rss takes in the page cache."
)
_MONITOR_WINDOW = f"A monitor counts over {events.BACK_OFF_MINUTES} minutes, or {events.RECENT_MINUTES} for batch runs"
_NO_BLOCKED = Unavailable("Nomad sends blocked demand only while there is some, and a sum with no data is no data.")
# `source` gives m.UPTIME and m.FAILED no name, which drops the guards against stale series that read them.
# These copies do have a name, for the formulas that need the metrics themselves.
_UPTIME = replace(m.UPTIME, measured_in=Unit.COUNT)  # never 0, so nodes can be counted by it
_FAILURES = replace(m.FAILED)


def _of_memory_max(figure: Ratio | Computed, scope: Scope) -> Expr:
    """Withholds a sum over tasks unless all of them set `memory_max`."""
    if {"alloc", "task"} <= scope.kept_apart:
        return figure.build(scope)
    with_maximum, of_all = (scope.roll_up(gauge, "count") for gauge in (m.MEMORY_MAX, m.MEMORY_ALLOCATED))
    return figure.build(scope).only(near(with_maximum, of_all, 0.01))


def _within_reservation(scope: Scope) -> Expr:
    figure = _RSS_OF_RESERVATION.build(scope)
    return figure.only(figure <= 100)


def _throttled(scope: Scope) -> Expr:
    # The running total falls when a task restarts.
    return (OverTime("rate", scope.roll_up(m.THROTTLED_TIME), 1) >= 0).to(Unit.PERCENT)


def _rss_is_usage(scope: Scope) -> Expr:
    rss = scope.roll_up(m.RSS) > 0
    return rss.only(near(rss, scope.roll_up(m.USAGE), 0))


# Datadog's usual rollup counts a task for the whole of a bucket in which it lived at all. A sum of samples does not.
def _sum_of_samples(gauge: Metric, scope: Scope) -> Expr:
    return scope.roll_up(OverTime("sum", gauge, 1))


def _sample_count(gauge: Metric, scope: Scope) -> Expr:
    return scope.roll_up(OverTime("count", gauge, 1))


def _samples_per_bucket(gauge: Metric, lasting: Metric, scope: Scope) -> Expr:
    """The number of samples in a full bucket: the most that any series has, of the group's gauge or of `lasting`."""
    of_cluster = Scope(where=tuple(match for match in scope.where if match.dim == "cluster"))
    # A table takes each query's last bucket, and that of an ended job may be fuller than the present one.
    longest = scope.roll_up(OverTime("count", gauge, 1), "max")
    return Extreme("max", longest, of_cluster.roll_up(OverTime("count", lasting, 1), "max"))


def _ratio_by_samples(used: Metric, of: Metric) -> Computed:
    return Computed(used.dims, lambda scope: percent(_sum_of_samples(used, scope), _sum_of_samples(of, scope)))


def _amount_by_samples(gauge: Metric, less: Metric | None = None) -> Computed:
    def build(scope: Scope) -> Expr:
        total = _sum_of_samples(gauge, scope) - _sum_of_samples(less, scope) if less else _sum_of_samples(gauge, scope)
        return total / _samples_per_bucket(gauge, _UPTIME, scope)

    return Computed(gauge.dims, build)


def _plain_amount(gauge: Metric, less: Metric | None = None) -> Computed:
    return tasks.difference(gauge, less) if less else Computed(gauge.dims, Total(gauge).build)


def _tasks_running(scope: Scope) -> Expr:
    samples = _sample_count(m.MEMORY_ALLOCATED, scope)
    return Amount(1, Unit.COUNT) * (samples / _samples_per_bucket(m.MEMORY_ALLOCATED, _UPTIME, scope))


def _task_variants(
    ratio: Callable[[Metric, Metric], Ratio | Computed], amount: Callable[..., Computed]
) -> dict[str, Exact | Approximate]:
    """The signals that add up tasks, given how to build a ratio of two metrics, and how to build an amount."""
    return {
        tasks.CPU_OF_RESERVATION.id: Exact(ratio(m.CPU_TICKS, m.CPU_ALLOCATED)),
        tasks.CPU_UNUSED.id: Exact(amount(m.CPU_ALLOCATED, m.CPU_TICKS)),
        tasks.MHZ_USED.id: Exact(amount(m.CPU_TICKS)),
        tasks.MHZ_RESERVED.id: Exact(amount(m.CPU_ALLOCATED)),
        tasks.BYTES_RESERVED.id: Exact(amount(m.MEMORY_ALLOCATED)),
        tasks.MEMORY_OF_RESERVATION.id: Approximate(ratio(m.RSS, m.MEMORY_ALLOCATED), _RSS_ONLY),
        tasks.MEMORY_UNUSED.id: Approximate(amount(m.MEMORY_ALLOCATED, m.RSS), _RSS_ONLY),
        tasks.BYTES_USED.id: Approximate(amount(m.RSS), _RSS_ONLY),
        tasks.USAGE_OF_RESERVATION.id: Approximate(
            ratio(m.USAGE, m.MEMORY_ALLOCATED), "Exact if every task reports usage. A raw_exec task counts as idle."
        ),
        tasks.MEMORY_OF_LIMIT.id: Approximate(
            Computed(m.TASK, partial(_of_memory_max, ratio(m.RSS, m.MEMORY_MAX))),
            f"{_RSS_ONLY} Withheld unless every task sets `memory_max`: the others' limit is their reservation.",
        ),
        _RUNS_CPU.id: Exact(ratio(_OF_RUNS[m.CPU_TICKS], _OF_RUNS[m.CPU_ALLOCATED])),
        _RUNS_MEMORY.id: Approximate(ratio(_OF_RUNS[m.RSS], _OF_RUNS[m.MEMORY_ALLOCATED]), _RSS_ONLY),
    }


def _highest_sample(used: Metric) -> Total:
    return Total(OverTime("max", used, 1), "max")


def _unused_at_peak(used: Metric, reserved: Metric) -> Computed:
    """Each allocation's reservation, less the highest sample of its task in any allocation."""

    def build(scope: Scope) -> Expr:
        at_peak = _highest_sample(used).build(scope) * _sample_count(reserved, scope)
        return (_sum_of_samples(reserved, scope) - at_peak) / _samples_per_bucket(reserved, reserved, scope)

    return Computed(m.TASK, build)


def _peak_of_reservation(used: Metric, reserved: Metric) -> Computed:
    return Computed(m.TASK, lambda scope: percent(_highest_sample(used).build(scope), scope.roll_up(reserved, "max")))


# Datadog cannot add up peaks, so these tables have a row for each task.
_EACH_TASK = ("group", "task")
_ALL_REPLACED = "Too high while no task at all, of any job, has lived through the last point of the time range."
_AT_PEAK: dict[str, Exact | Approximate] = {
    tasks.CPU_UNUSED.id: Approximate(_unused_at_peak(m.CPU_TICKS, m.CPU_ALLOCATED), _ALL_REPLACED, _EACH_TASK),
    tasks.MEMORY_UNUSED.id: Approximate(
        _unused_at_peak(m.RSS, m.MEMORY_ALLOCATED), f"{_RSS_ONLY} {_ALL_REPLACED}", _EACH_TASK
    ),
    tasks.CPU_OF_RESERVATION.id: Exact(_peak_of_reservation(m.CPU_TICKS, m.CPU_ALLOCATED), _EACH_TASK),
    tasks.MEMORY_OF_RESERVATION.id: Approximate(_peak_of_reservation(m.RSS, m.MEMORY_ALLOCATED), _RSS_ONLY, _EACH_TASK),
}

_VARIANTS: dict[str, Variant] = {
    tasks.BUSIEST_MHZ.id: Exact(_highest_sample(m.CPU_TICKS)),
    tasks.BUSIEST_BYTES.id: Approximate(_highest_sample(m.RSS), _RSS_ONLY),
    tasks.BYTES_LIMIT.id: Unavailable("Datadog cannot fall back from one metric to another for each task."),
    tasks.CONTRADICTED_KIND.id: Unavailable("Only the queries for Prometheus follow a declared kind."),
    nodes.NODE_CPU_USED.id: Exact(tasks.mean(m.CORE_BUSY)),
    tasks.CPU_THROTTLED.id: Exact(Computed(m.TASK, _throttled), needs=("alloc", "task")),
    events.OOM_KILLS.id: Approximate(Total(m.OOM_KILLED), "Every kill counts, over the widget's or monitor's window."),
    events.RESTARTS.id: Approximate(Total(m.RESTART), "Every restart counts, over the widget's or monitor's window."),
    events.CRASH_LOOP.id: Approximate(
        Total(m.RESTART),
        f"{_MONITOR_WINDOW}, and so recovers that long after the last restart.",
        needs=("alloc",),
    ),
    events.FAILED_ALLOCATIONS.id: Approximate(
        Computed(m.TASK, lambda scope: scope.roll_up(_FAILURES) / 2),
        "It is half of Nomad's counter, which counts most failures twice. "
        f"{_MONITOR_WINDOW}, and so recovers that long after the last failure.",
    ),
    tasks.QUEUED.id: Exact(Total(m.QUEUED)),
    nodes.NODES.id: Exact(Total(_UPTIME, "count")),
    nodes.CPU_DEMANDED.id: _NO_BLOCKED,
    nodes.MEMORY_DEMANDED.id: _NO_BLOCKED,
    nodes.UNMEASURED_NODES.id: Unavailable("Datadog cannot select by the absence of another metric."),
}

_WITHOUT_MEMORY_MAX = Approximate(Computed(m.TASK, _within_reservation), "It is rss of the reservation, up to 100%.")
_MAY_HAVE_MEMORY_MAX = (
    "This is only a warning, because Datadog cannot tell whether the reservation is the task's limit. A task that sets "
    "`memory_max` may be far from that, and has its own monitor. If memory oversubscription is off, set "
    "`nomad.memory_oversubscription: false` to make this one critical. Under podman, the reading takes in the page "
    "cache."
)
_CACHE_AS_USE = Cause(
    "rss-is-usage",
    State.NOTE,
    "Some tasks report rss equal to usage, as podman's do. Their memory then takes in the page cache, and Datadog's "
    "monitors cannot leave them out.",
    "Lower the severity of NomadMemoryNearLimit for those jobs with an override, and rely on NomadTaskOomKilled.",
)

_ZERO_READINGS = Cause(
    "zero-readings",
    State.NOTE,
    "Some jobs have read 0 bytes of rss for minutes. No process can, so Nomad fails to measure them, and their use of "
    "memory and CPU is not to be trusted.",
    "Look in their clients' logs for errors in collecting stats, and check that the driver can read its cgroups.",
)


def _reads_zero(scope: Scope) -> Expr:
    now, before = (scope.roll_up(rss, "max") <= 0 for rss in (m.RSS, Earlier(m.RSS, timedelta(minutes=2))))
    return now.only(before)


# Each run of a periodic or parameterized job has a `job` tag of its own, and Datadog cannot rename a group.
_OF_RUNS = {
    metric: replace(metric, labelled_by=m.TASK | {"parent"})
    for metric in (m.CPU_TICKS, m.CPU_ALLOCATED, m.RSS, m.MEMORY_ALLOCATED)
}


def _of_runs(signal: Signal, used: Metric, of: Metric) -> Signal:
    return replace(signal, id=f"{signal.id}.runs", formula=Ratio.together(_OF_RUNS[used], _OF_RUNS[of]))


_RUNS_CPU = _of_runs(tasks.CPU_OF_RESERVATION, m.CPU_TICKS, m.CPU_ALLOCATED)
_RUNS_MEMORY = _of_runs(tasks.MEMORY_OF_RESERVATION, m.RSS, m.MEMORY_ALLOCATED)
_PARENT, _IS_A_RUN = ("namespace", "parent"), (Match("parent", ("",), negate=True),)
_RUNS = Board(
    key="runs",
    title="Periodic and dispatched jobs",
    description="All runs of a job together. The other groups list each run as a job of its own.",
    variables=("namespace",),
    values_from=(),
    rows=(
        (
            Table("Runs, by parent job", (_RUNS_CPU, _RUNS_MEMORY), _PARENT, _IS_A_RUN),
            Chart("CPU used, of reservation", (_RUNS_CPU,), _PARENT, _IS_A_RUN),
        ),
    ),
)

# Batch work is not retried for ever, so a monitor has no back-off to wait out.
_JOBS_AND_RUNS = (
    Subset(("job",), selector=("!parent_id:*",)),
    Subset(("parent_id",), "batch runs", ("parent_id:*",), events.RECENT_MINUTES),
)

_LOW_MEMORY = (
    "Memory is approximate: it reads too low if a task reports no rss, as under exec2, and too high under podman"
)
_CAVEATS = {
    **dict.fromkeys(
        ("fleet", "job", "allocation"), f"{_LOW_MEMORY}, so believe the count of OOM kills over a percentage."
    ),
    **dict.fromkeys(("nodes", "runs"), f"{_LOW_MEMORY}, though what is reserved is right."),
}


def _name_tag(*keys: str) -> Tag:
    """A tag that holds a name. Nomad sends a colon as an underscore, and a comma as it is, which ends the tag."""
    return Tag(keys[:1], lambda name: dict.fromkeys(keys, name.partition(",")[0].replace(":", "_")))


def source(config: NomadConfig) -> DatadogSource:
    settings = config.nomad.datadog
    names = {metric: f"nomad.{metric.name}" for metric in (*m.METRICS, _UPTIME, _FAILURES, *_OF_RUNS.values())}
    # Nothing freezes over DogStatsD: a dead task and a node's old status just stop being sent.
    never_stale = dict.fromkeys((m.COMPLETE, m.FAILED, m.FAILED_BY_PARENT, m.UPTIME))
    plain = _task_variants(Ratio.together, _plain_amount)
    by_samples = _task_variants(_ratio_by_samples, _amount_by_samples) | {
        tasks.TASKS.id: Exact(Computed(m.TASK, _tasks_running))
    }
    # Monitors use plain sums: their buckets are so short that a short-lived task cannot weigh too much in one.
    watches = {signal: (Watch(variant),) for signal, variant in plain.items()} | down.WATCHES
    of_reservation = Watch(
        _WITHOUT_MEMORY_MAX, "of reservation", _MAY_HAVE_MEMORY_MAX * config.nomad.memory_oversubscription
    )
    return DatadogSource(
        id="dogstatsd",
        title="DogStatsD",
        names=names | never_stale,
        tags={
            **{dim: _name_tag(dim) for dim in ("namespace", "task", "datacenter", "node_id")},
            "cluster": cluster_tag(settings),
            "team": _name_tag(settings.team_label),
            "job": replace(_name_tag("job", "parent_id"), monitored=_JOBS_AND_RUNS, finer="alloc"),
            "parent": _name_tag("parent_id"),
            "run": Tag(("periodic_id",)),
            "group": _name_tag("task_group"),
            "alloc": Tag(("alloc_id",)),
            "node": Tag(("host",)),
            # Nomad has pools from 1.6.
            "pool": Tag(
                ("node_pool",), monitored=(Subset(("node_pool",), "pools"), Subset((), "nodes without a pool"))
            ),
            "class": _name_tag("node_class"),
            "status": Tag(("node_status",)),
            "eligibility": Tag(("node_scheduling_eligibility",)),
        },
        variants=_VARIANTS
        | down.VARIANTS
        | room.VARIANTS
        | (by_samples if settings.short_lived == "no-fill" else plain),
        scope=(
            "A filter on a job takes in its periodic and dispatched runs; a grouping by job lists each run. "
            "Amounts need the nodes' metrics too. A table also lists what ended in the time range, as it last was."
        ),
        caveats=_CAVEATS,
        # Every Agent flushes DogStatsD on the same 10 s boundaries, so series align without interpolation.
        fill=".fill(last, 90)" if settings.short_lived == "bridged" else ".fill(null)",
        weighted=settings.short_lived == "weighted",
        watches=watches | {tasks.MEMORY_OF_LIMIT.id: (*watches[tasks.MEMORY_OF_LIMIT.id], of_reservation)},
        at_peak=_AT_PEAK,
        symptoms={
            _CACHE_AS_USE: ("job", Computed(m.TASK, _rss_is_usage)),
            _ZERO_READINGS: ("job", Computed(m.TASK, _reads_zero)),
        },
        event_minutes={
            events.OOM_KILLS.id: events.RECENT_MINUTES,
            events.RESTARTS.id: events.RECENT_MINUTES,
            events.CRASH_LOOP.id: events.BACK_OFF_MINUTES,
            events.FAILED_ALLOCATIONS.id: events.BACK_OFF_MINUTES,
        },
        boards=(_RUNS,),
    )
