"""What Nomad sends to Datadog's Agent."""

from dataclasses import replace

from allocgauge.expr import Computed, Expr, Match, Metric, OverTime, Ratio, Scope, Total, Unit
from allocgauge.expr.switches import near
from allocgauge.model.boards import Board, Chart, Table
from allocgauge.model.datadog import DatadogSource, Subset, Tag, cluster_tag
from allocgauge.model.signals import Approximate, Exact, Signal, Unavailable, Variant
from allocgauge.packs.nomad import event_signals as events
from allocgauge.packs.nomad import metrics as m
from allocgauge.packs.nomad import node_signals as nodes
from allocgauge.packs.nomad import task_signals as tasks
from allocgauge.packs.nomad.settings import NomadConfig

_RSS_OF_RESERVATION = Ratio.together(m.RSS, m.MEMORY_ALLOCATED)
_RSS_ONLY = (
    "Exact if every task reports rss. One that does not (exec2; cgroup v2 before 1.8.13, 1.9.9, 1.10.1) counts as idle."
)
_NO_BLOCKED = Unavailable("Nomad sends blocked demand only while there is some, and a sum with no data is no data.")
# The pack's UPTIME and FAILED have no name here, which drops the guards that read them. These copies have one.
_UPTIME = replace(m.UPTIME, measured_in=Unit.COUNT)  # never 0, so nodes can be counted by it
_FAILURES = replace(m.FAILED)


def _of_memory_max(scope: Scope) -> Expr:
    figure = Ratio.together(m.RSS, m.MEMORY_MAX).build(scope)
    if {"alloc", "task"} <= scope.kept_apart:
        return figure
    return figure.only(near(scope.roll_up(m.MEMORY_MAX, "count"), scope.roll_up(m.MEMORY_ALLOCATED, "count"), 0.01))


def _within_reservation(scope: Scope) -> Expr:
    figure = _RSS_OF_RESERVATION.build(scope)
    return figure.only(figure <= 100)


def _throttled(scope: Scope) -> Expr:
    # The running total falls when a task restarts.
    return (OverTime("rate", scope.roll_up(m.THROTTLED_TIME), 1) >= 0).to(Unit.PERCENT)


_VARIANTS: dict[str, Variant] = {
    tasks.MEMORY_OF_RESERVATION.id: Approximate(_RSS_OF_RESERVATION, _RSS_ONLY),
    tasks.MEMORY_UNUSED.id: Approximate(tasks.difference(m.MEMORY_ALLOCATED, m.RSS), _RSS_ONLY),
    tasks.BYTES_USED.id: Approximate(Total(m.RSS), _RSS_ONLY),
    tasks.BUSIEST_MHZ.id: Exact(Total(m.CPU_TICKS, "max")),
    tasks.BUSIEST_BYTES.id: Approximate(Total(m.RSS, "max"), _RSS_ONLY),
    tasks.BYTES_LIMIT.id: Unavailable("Datadog cannot fall back from one metric to another for each task."),
    nodes.NODE_CPU_USED.id: Exact(tasks.mean(m.CORE_BUSY)),
    tasks.USAGE_OF_RESERVATION.id: Approximate(
        Ratio.together(m.USAGE, m.MEMORY_ALLOCATED),
        "Exact if every task reports usage. A raw_exec task counts as idle.",
    ),
    tasks.MEMORY_OF_LIMIT.id: Approximate(
        Computed(m.TASK, _of_memory_max),
        f"{_RSS_ONLY} Withheld unless every task sets `memory_max`: the others' limit is their reservation.",
    ),
    tasks.CPU_THROTTLED.id: Exact(Computed(m.TASK, _throttled), needs=("alloc", "task")),
    events.OOM_KILLS.id: Approximate(Total(m.OOM_KILLED), "Every kill counts, over the widget's or monitor's window."),
    events.RESTARTS.id: Approximate(Total(m.RESTART), "Every restart counts, over the widget's or monitor's window."),
    events.CRASH_LOOP.id: Approximate(
        Total(m.RESTART),
        f"A monitor counts over {events.BACK_OFF_MINUTES} minutes, and so recovers that long after the last restart.",
        needs=("alloc",),
    ),
    events.FAILED_ALLOCATIONS.id: Approximate(
        Computed(m.TASK, lambda scope: scope.roll_up(_FAILURES) / 2),
        "It is half of Nomad's counter, which counts most failures twice. "
        f"A monitor counts over {events.BACK_OFF_MINUTES} minutes, and so recovers that long after the last failure.",
    ),
    tasks.QUEUED.id: Exact(Total(m.QUEUED)),
    nodes.NODES.id: Exact(Total(_UPTIME, "count")),
    nodes.CPU_DEMANDED.id: _NO_BLOCKED,
    nodes.MEMORY_DEMANDED.id: _NO_BLOCKED,
    nodes.UNMEASURED_NODES.id: Unavailable("Datadog cannot select by the absence of another metric."),
}

_WITHOUT_MEMORY_MAX = Approximate(
    Computed(m.TASK, _within_reservation),
    "It is rss of the reservation, up to 100%. Ignore it for a task that sets `memory_max`, which has its own monitor.",
)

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

_LOW_MEMORY = "Memory is approximate: it reads too low if a task reports no rss, as under exec2"
_CAVEATS = {
    **dict.fromkeys(
        ("fleet", "job", "allocation"), f"{_LOW_MEMORY}, so believe the count of OOM kills over a low percentage."
    ),
    **dict.fromkeys(("nodes", "runs"), f"{_LOW_MEMORY}, though what is reserved is right."),
}


def _named(*keys: str) -> Tag:
    """Nomad sends a colon as an underscore, and a comma as it is, which ends the tag."""
    return Tag(keys[:1], lambda name: dict.fromkeys(keys, name.partition(",")[0].replace(":", "_")))


def source(config: NomadConfig) -> DatadogSource:
    settings = config.nomad.datadog
    names = {metric: f"nomad.{metric.name}" for metric in (*m.METRICS, _UPTIME, _FAILURES, *_OF_RUNS.values())}
    # Nothing freezes over DogStatsD: a dead task and a node's old status just stop being sent.
    never_stale = dict.fromkeys((m.COMPLETE, m.FAILED, m.FAILED_BY_PARENT, m.UPTIME))
    return DatadogSource(
        id="dogstatsd",
        title="DogStatsD",
        names=names | never_stale,
        tags={
            **{dim: _named(dim) for dim in ("namespace", "task", "datacenter", "node_id")},
            "cluster": cluster_tag(settings.cluster_label, settings.monitors_by_env),
            "team": _named(settings.team_label),
            "job": _named("job", "parent_id"),
            "parent": _named("parent_id"),
            "group": _named("task_group"),
            "alloc": Tag(("alloc_id",)),
            "node": Tag(("host",)),
            # Nomad has pools from 1.6.
            "pool": Tag(
                ("node_pool",), monitored=(Subset(("node_pool",), "pools"), Subset((), "nodes without a pool"))
            ),
            "class": _named("node_class"),
            "status": Tag(("node_status",)),
            "eligibility": Tag(("node_scheduling_eligibility",)),
        },
        variants=_VARIANTS | {_RUNS_MEMORY.id: Approximate(_RUNS_MEMORY.formula, _RSS_ONLY)},
        scope="A filter on a job takes in its periodic and dispatched runs; a grouping by job lists each run.",
        caveats=_CAVEATS,
        # Every Agent flushes DogStatsD on the same 10 s boundaries, so series align without interpolation.
        fill=".fill(last, 90)" if settings.short_lived == "bridged" else ".fill(null)",
        weighted=settings.short_lived == "weighted",
        remainders={tasks.MEMORY_OF_LIMIT.id: ("of reservation", _WITHOUT_MEMORY_MAX)},
        event_minutes={
            events.OOM_KILLS.id: events.RECENT_MINUTES,
            events.RESTARTS.id: events.RECENT_MINUTES,
            events.CRASH_LOOP.id: events.BACK_OFF_MINUTES,
            events.FAILED_ALLOCATIONS.id: events.BACK_OFF_MINUTES,
        },
        boards=(_RUNS,),
    )
