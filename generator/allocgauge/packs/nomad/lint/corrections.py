"""What `lint` offers in place of a query that misreads Nomad."""

import math
import re
from dataclasses import replace

import promql_parser

from allocgauge.expr import Total
from allocgauge.kit.lint import edits, figures, patterns
from allocgauge.kit.lint.checks import Query
from allocgauge.kit.lint.shape import (
    Aggregation,
    Filter,
    FunctionCall,
    MetricSelector,
    Node,
    path_to,
    rewritten,
    swapped,
)
from allocgauge.model.signals import Signal
from allocgauge.packs.nomad import metrics as m
from allocgauge.packs.nomad.lint.known_names import EVENTS, EVERY_NODE, LEVELS, NODES, WITH_CACHE, job_label_in
from allocgauge.packs.nomad.signals import events, nodes, tasks

_OF_TASKS = {
    **dict.fromkeys(("percent", "percent / reserved", "ticks / reserved"), tasks.CPU_OF_RESERVATION),
    **dict.fromkeys(("rss / reserved", "usage / reserved", "cache + rss / reserved"), tasks.MEMORY_OF_RESERVATION),
    **dict.fromkeys(("usage / limit", "cache + rss / limit"), tasks.MEMORY_OF_LIMIT),
}
_AMOUNTS = {**dict.fromkeys(("usage", "cache + rss"), tasks.BYTES_USED), "reserved - usage": tasks.MEMORY_UNUSED}
_RESERVED_ON_NODES = ("allocated / allocated + unallocated", "allocated / unallocated")
_COUNTED = {"kills": (events.OOM_KILLS, m.OOM_KILLED), "restarts": (events.RESTARTS, m.RESTART)}


def _signal_of_levels(query: Query, figure: figures.ParsedFigure) -> Signal | None:
    if figure.form in _RESERVED_ON_NODES:
        # Nothing can be placed on an ineligible node, so a policy must not count on its room.
        of_cpu, of_memory = (nodes.POOL_CPU, nodes.POOL_MEMORY) if query.scales else (nodes.NODE_CPU, nodes.NODE_MEMORY)
        return of_cpu if figure.gauge.resource == "cpu" else of_memory
    if figure.form in _AMOUNTS and figure.reducer != "avg" and not figure.function:
        return _AMOUNTS[figure.form]
    if query.says(WITH_CACHE) and figure.form.startswith(("usage", "cache")):
        return tasks.USAGE_OF_RESERVATION if figure.form.endswith("/ reserved") else None
    return _OF_TASKS.get(figure.form)


def as_signal(query: Query, series: MetricSelector) -> Node | None:
    return figures.as_signal(LEVELS, _signal_of_levels, query, series)


def ratio_of_sums(query: Query, series: MetricSelector) -> Node | None:
    """A policy on nodes is offered only a signal, since sums of its own series would count the ineligible nodes."""
    if query.scales and NODES.playing("reserved on node").of(series):
        return as_signal(query, series)
    return as_signal(query, series) or edits.ratio_of_sums(query, series)


def of_eligible_nodes(query: Query, series: MetricSelector) -> Node:
    """The pool's figure or, if no signal is the query's, the query itself without the ineligible nodes."""

    def narrowed(node: Node) -> Node:
        if not isinstance(node, MetricSelector) or not EVERY_NODE.of(node):
            return node
        eligible = Filter.matcher(m.LABELS["eligibility"], "!=", "ineligible")
        if query.language == "datadog":
            # Datadog does not allow `!` beside AND, OR, NOT or IN.
            negation = "NOT " if any(" " in matcher.text for matcher in node.filters) else "!"
            eligible = replace(eligible, text=f"{negation}{eligible.label}:{eligible.value}")
        return replace(node, filters=(*node.filters, eligible))

    return as_signal(query, series) or rewritten(query.tree, narrowed)


def without_cache(query: Query, series: MetricSelector) -> Node | None:
    if NODES.of(series):
        return swapped(query.tree, series, replace(series, name=f"{series.name.removesuffix('free')}available"))
    return as_signal(query, series)


def by_namespace_too(query: Query, series: MetricSelector) -> Node:
    return edits.grouped_by_too("namespace", job_label_in(query), query.tree)


def per_second(query: Query, series: MetricSelector) -> Node | None:
    """Takes the rate of a running total, but only in a panel: a rule's threshold was chosen for the total."""
    if not query.drawn:
        return None
    if query.language == "datadog":
        total = next(node for node in reversed(path_to(series, query.tree)) if isinstance(node, Aggregation))
        return swapped(query.tree, total, FunctionCall("per_second", (total,)))
    return (
        None if series.suffix else swapped(query.tree, series, FunctionCall("rate", (replace(series, suffix="[5m]"),)))
    )


def _minutes(window: str) -> float:
    """The length of a range such as `1h30m`, or 0 if it is a dashboard's variable."""
    return promql_parser.parse_duration(window).total_seconds() / 60 if re.fullmatch(r"(\d+[smhdwy])+", window) else 0


def _signal_of_events(query: Query, figure: figures.ParsedFigure) -> Signal | None:
    minutes = _minutes(figure.window)
    if figure.function != "increase" or figure.reducer == "avg" or not minutes or minutes != math.floor(minutes):
        return None
    if figure.form == "failures":
        return replace(events.FAILED_ALLOCATIONS, formula=Total(events.last_seen(m.FAILED, int(minutes)), "count"))
    if figure.form not in _COUNTED:
        return None
    signal, counter = _COUNTED[figure.form]
    return replace(signal, formula=events.events_within(counter, int(minutes)))


def every_event(query: Query, series: MetricSelector) -> Node | None:
    """Replaces `increase` or `rate` by the signal's count over the same window, per second for a rate."""
    match path_to(series, query.tree)[-2:]:
        case [FunctionCall(name) as call, _] if name in patterns.RATES and (
            minutes := _minutes(series.suffix.strip("[]"))
        ):
            count = edits.times(FunctionCall("increase", (series,)), 1 / (60 * minutes))
            query = replace(query, tree=swapped(query.tree, call, count))
    return figures.as_signal(EVENTS, _signal_of_events, query, series)
