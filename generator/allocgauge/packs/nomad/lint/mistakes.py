"""How Nomad's telemetry is misread."""

import re
from collections.abc import Iterator
from functools import partial

from allocgauge.kit.lint import edits, patterns, units
from allocgauge.kit.lint.checks import Knowledge, Mistake, Query
from allocgauge.kit.lint.shape import (
    COMPARISONS,
    Aggregation,
    Binary,
    FunctionCall,
    MetricSelector,
    Node,
    NumberLiteral,
    children,
    path_to,
    series_in,
    valued,
    walk,
)
from allocgauge.packs.nomad.lint import corrections
from allocgauge.packs.nomad.lint.known_names import (
    EVENTS,
    EVERY_NODE,
    LEVELS,
    NODES,
    RUNNING_TOTALS,
    TASKS,
    WITH_CACHE,
    intent,
    job_label,
    job_label_in,
)

_HOST_TOTAL = NODES.playing("host total")
_ROOM = EVERY_NODE.playing("unallocated", "room", "host total", "host available", "host free")
_WITH_A_UNIT = LEVELS | RUNNING_TOTALS


def _total_percent(query: Query) -> list[MetricSelector]:
    percents = patterns.read_in(LEVELS.playing("percent"), query.tree)
    if not percents or query.scales:
        return percents
    in_cores = (
        any(product.constant == 0.01 for product in patterns.products(query.tree)) and "percent" not in query.unit
    )
    # Inside a ratio, nomad-mixed-units reports it. Beside a ratio, it is there for comparison.
    with_ratio = patterns.divides_by(TASKS, query.tree) or patterns.beside_a_ratio(TASKS, query)
    return [] if in_cores or with_ratio or query.says(r"\b(one|a|1|per|single)[ -]core\b") else percents


def _mean_of_ratios(query: Query) -> Iterator[MetricSelector]:
    yield from patterns.mean_of_ratios(TASKS, (("alloc_id", "task"),), query)
    yield from patterns.mean_of_ratios(NODES, (("node_id",), ("instance",), ("host",)), query)


def _merged_namespaces(query: Query) -> Iterator[MetricSelector]:
    for series, above in patterns.aggregations(query.tree):
        if TASKS.of(series) and above and not (series.selects("namespace", "alloc_id") or series.may_select_anything):
            job = job_label_in(query)
            if all(step.keeps(job) for step in above) and not all(
                step.keeps("namespace") or step.keeps("alloc_id") for step in above
            ):
                yield series


def _cache_as_use(query: Query) -> Iterator[MetricSelector]:
    if query.says(WITH_CACHE):
        return
    for node in (node for node in walk(query.tree) if isinstance(node, Binary)):
        # The rest of the host is taken for its use: total - free, or 1 - free / total.
        if node.op == "-" and (isinstance(node.left, NumberLiteral) or patterns.read_in(_HOST_TOTAL, node.left)):
            yield from patterns.read_in(NODES.playing("host free"), node.right)
        if node.op in ("/", "-", *COMPARISONS) and patterns.read_in(TASKS.playing("reserved"), node.left, node.right):
            yield from _with_cache(node, query)
    if patterns.read_in(TASKS.playing("reserved"), *(tree for tree in query.beside if tree is not query.tree)):
        yield from _with_cache(query.tree, query)


def _with_cache(measured: Node, query: Query) -> list[MetricSelector]:
    # Beside rss, usage is a fallback or a comparison. Beside cache, the cache is probably being subtracted.
    # So in both cases only rss + cache is reported.
    if any(TASKS.playing("rss", "cache").among(series_in(tree)) for tree in (query.tree, *query.beside)):
        sums = ([term for sign, term in patterns.addends(node) if sign > 0] for node in walk(measured))
        added = (terms for terms in sums if len(terms) > 1 and patterns.read_in(TASKS.playing("rss"), *terms))
        return [series for terms in added for series in patterns.read_in(TASKS.playing("cache"), *terms)]
    if any(map(patterns.reads_a_record, query.beside)):
        return []  # the recording rule may be of rss
    sides = children(measured) if isinstance(measured, Binary) else (measured,)
    return patterns.read_in(TASKS.playing("usage", "maxusage"), *sides)


def _running_total(query: Query) -> list[MetricSelector]:
    totals = patterns.read_in(RUNNING_TOTALS, query.tree)
    if (
        not totals
        or query.says("total|cumulative|since|lifetime")
        or any("offset" in series.suffix for series in totals)
    ):
        return []
    changes = list(patterns.under(patterns.CHANGES, RUNNING_TOTALS, query))
    return [series for series in totals if series not in changes]


def _expiring_counter(query: Query) -> Iterator[MetricSelector]:
    # DogStatsD sends every event. A query that also reads the bare counter sees the first event, so it passes too.
    growing = list(patterns.under(patterns.CHANGES | {"changes"}, EVENTS, query))
    if query.language == "prometheus" and len(growing) == len(EVENTS.among(walk(query.tree))):
        yield from growing


def _ineligible_nodes(query: Query) -> Iterator[MetricSelector]:
    # An ineligible node's work is real, so a sum of work passes. Its room must not count, nor the node itself.
    if not query.scales:
        return
    counted = patterns.read_in(_ROOM, query.tree)
    for node in valued(query.tree):
        if isinstance(node, Aggregation) and node.op in ("avg", "min", "count"):
            counted += patterns.read_in(EVERY_NODE, node.of)
        elif isinstance(node, FunctionCall) and node.name in ("count_nonzero", "count_not_null"):
            counted += patterns.read_in(EVERY_NODE, *node.args)
    for series in counted:
        # Until the nodes are merged, a filter on any series that this one is matched with holds for it too.
        merges = (
            node
            for node in reversed(path_to(series, query.tree))
            if isinstance(node, Aggregation) and not any(map(node.keeps, ("node_id", "instance", "host")))
        )
        if not any(map(_may_pick_eligible_nodes, series_in(next(merges, query.tree)))):
            yield series


def _may_pick_eligible_nodes(series: MetricSelector) -> bool:
    values = (matcher.value for matcher in series.filters if "eligibility" in matcher.text)
    by_eligibility = any("$" in value or len(set(re.findall(r"\b(?:in)?eligible\b", value))) == 1 for value in values)
    return by_eligibility or series.may_select_anything or patterns.reads_a_record(series)


def _stopped_tasks(query: Query) -> Iterator[MetricSelector]:
    # DogStatsD sends nothing for a task that has stopped. With `and` or `unless`, a query may leave such tasks out.
    guarded = any(isinstance(node, Binary) and node.op in ("and", "unless") for node in walk(query.tree))
    if query.language == "prometheus" and not guarded:
        for product in patterns.products(query.tree):
            if patterns.read_in(TASKS.playing("reserved"), *product.below):
                yield from patterns.read_in(TASKS.playing("ticks"), *product.above)


KNOWLEDGE = Knowledge(
    mentions=r"nomad|\bscaling\b",
    metrics=r"nomad[._](?:\w{1,60}[._])?(?:client|nomad)[._]",
    names=r"client[._](?:allocs[._]|(?:un)?allocated[._]|host[._](?:cpu|memory)[._])"
    r"|nomad[._](?:job_summary|blocked_evals)",
    intent=intent,
    spelling=job_label,
    hcl_suffixes=(".nomad",),
    mistakes=(
        Mistake(
            id="nomad-total-percent",
            summary="`total_percent`, or the Autoscaler's `avg_cpu`, is taken for utilisation.",
            consequence="It is a percentage of one core, whatever was reserved: a task at 1500 of its 500 MHz can "
            "read 40, so a target of 80 never scales it and an alert never fires.",
            remedy="Divide the MHz used by the MHz reserved.",
            find=_total_percent,
            correct=corrections.as_signal,
            wrong='avg(nomad_client_allocs_cpu_total_percent{exported_job="web"})',
            near_miss='sum(nomad_client_allocs_cpu_total_percent{exported_job="web"}) / 100',
        ),
        Mistake(
            id="nomad-rate-of-gauge",
            summary="A function for counters is applied to a gauge.",
            consequence="`total_ticks` is already MHz, and memory is a level. Steady load reads 0, and every dip is "
            "taken for a counter's reset and reads as a burst.",
            remedy="Read the gauge as it is.",
            find=partial(patterns.under, patterns.COUNTER_FUNCTIONS, LEVELS),
            correct=edits.without_rate,
            wrong="rate(nomad_client_allocs_cpu_total_ticks[5m])",
            near_miss="rate(nomad_client_allocs_cpu_throttled_time[5m])",
        ),
        Mistake(
            id="nomad-mixed-units",
            summary="Amounts in different units are divided, multiplied, added or compared.",
            consequence="`total_percent` is percent and `cpu.allocated` is MHz; a task's and a host's memory are in "
            "bytes and a node's reservations in MiB. The result is off by a core's speed, or a million times.",
            remedy="Use one unit on both sides.",
            find=partial(patterns.mixed_units, LEVELS),
            correct=lambda *fault: corrections.as_signal(*fault) or edits.in_one_unit(LEVELS, *fault),
            wrong="nomad_client_allocs_cpu_total_percent / nomad_client_allocs_cpu_allocated",
            near_miss="nomad_client_allocated_memory * 1024 * 1024 / nomad_client_host_memory_total",
        ),
        Mistake(
            id="nomad-mean-of-ratios",
            summary="Ratios are averaged or added up.",
            consequence="Small tasks and nodes count for as much as large ones: a sidecar at 5 of 50 MHz beside a "
            "server at 1900 of 1000 reads 100 for 181.",
            remedy="Sum each side, and divide last.",
            find=_mean_of_ratios,
            correct=corrections.ratio_of_sums,
            wrong="avg(nomad_client_allocs_cpu_total_ticks / nomad_client_allocs_cpu_allocated)",
            near_miss="max(nomad_client_allocs_cpu_total_ticks / nomad_client_allocs_cpu_allocated)",
        ),
        Mistake(
            id="nomad-merged-namespaces",
            summary="Tasks are grouped by job, and not by namespace.",
            consequence="Jobs with one name in two namespaces become one series, and the idle one hides the busy one.",
            remedy="Group by namespace too, or select one.",
            find=_merged_namespaces,
            correct=corrections.by_namespace_too,
            wrong="sum by (exported_job) (nomad_client_allocs_memory_rss)",
            near_miss='sum by (exported_job) (nomad_client_allocs_memory_rss{namespace="default"})',
        ),
        Mistake(
            id="nomad-cache-as-use",
            summary="Memory that includes the page cache is held against a reservation, a limit or the host's size.",
            consequence="The kernel gives the cache back under pressure. A task that writes files reads 39 for 8, and "
            "one that reads many stays near 100 in perfect health.",
            remedy="Use a task's rss and a host's available memory, or say \"with cache\" in the title.",
            find=_cache_as_use,
            correct=corrections.without_cache,
            wrong="nomad_client_allocs_memory_usage / nomad_client_allocs_memory_allocated",
            near_miss="nomad_client_allocs_memory_rss / nomad_client_allocs_memory_allocated",
        ),
        Mistake(
            id="nomad-free-as-capacity",
            summary="What is allocated on a node is shown as a share of what is unallocated.",
            consequence="A node that is half full reads 100, and a full one has no value.",
            remedy="Divide by allocated + unallocated.",
            find=partial(patterns.used_over_free, NODES.playing("allocated"), NODES.playing("unallocated")),
            correct=corrections.as_signal,
            wrong="100 * nomad_client_allocated_cpu / nomad_client_unallocated_cpu",
            near_miss="100 * nomad_client_allocated_cpu / (nomad_client_allocated_cpu + nomad_client_unallocated_cpu)",
        ),
        Mistake(
            id="nomad-wrong-unit",
            summary="A panel's unit is not that of its query.",
            consequence="Ticks are MHz, a task's memory is in bytes and a node's reservations are in MiB. A node with "
            "4096 MiB reserved reads 4 KiB.",
            remedy="Change the unit, or else scale the query.",
            find=partial(units.wrong_unit, _WITH_A_UNIT),
            correct=partial(edits.in_the_panels_unit, _WITH_A_UNIT),
            detail=partial(units.unit_to_set, _WITH_A_UNIT),
            unit="bytes",
            wrong="nomad_client_allocated_memory",
            near_miss="nomad_client_allocated_memory * 1024 * 1024",
        ),
        Mistake(
            id="nomad-running-total",
            summary="`throttled_time` or `throttled_periods` is read as a level.",
            consequence="Each is a total since the task started, although Nomad calls it a gauge. It stays high long "
            "after the throttling has ended.",
            remedy='Take its rate, or say "total" in the title.',
            find=_running_total,
            correct=corrections.per_second,
            wrong="sum by (alloc_id) (nomad_client_allocs_cpu_throttled_time)",
            near_miss="sum by (alloc_id) (rate(nomad_client_allocs_cpu_throttled_time[5m]))",
        ),
        Mistake(
            id="nomad-expiring-counter",
            summary="`increase()` or `rate()` is applied to a counter of OOM kills, restarts or other task events.",
            consequence="Such a counter is born at 1, and expires a minute after its last event. So a kill reads 0, "
            "and an alert on it never fires.",
            remedy="Count the counter's appearance as well as its growth.",
            find=_expiring_counter,
            correct=corrections.every_event,
            wrong="increase(nomad_client_allocs_oom_killed[10m]) > 0",
            near_miss="max_over_time(nomad_client_allocs_oom_killed[10m]) > 0",
        ),
        Mistake(
            id="nomad-ineligible-nodes",
            summary="A scaling policy counts nodes that take no work.",
            consequence="Nothing can be placed on a node that drains or is ineligible, yet it reports its room. A node "
            "at 90 beside an empty, ineligible one reads 45, so the policy removes nodes when it should add them.",
            remedy="Count only the nodes that are eligible.",
            find=_ineligible_nodes,
            correct=corrections.of_eligible_nodes,
            in_a_policy=True,
            wrong="sum(nomad_client_unallocated_memory)",
            near_miss='sum(nomad_client_unallocated_memory{node_scheduling_eligibility="eligible"})',
        ),
        Mistake(
            id="nomad-stopped-tasks",
            fails=False,
            summary="`total_ticks` is divided by `cpu.allocated`, with the tasks that have stopped.",
            consequence="Nomad repeats a stopped task's last reading for a minute, so the figure is right except just "
            "after tasks stop. A job that was just redeployed reads 109.4 for 22.5.",
            remedy="Leave out the tasks that are complete or have failed.",
            find=_stopped_tasks,
            correct=corrections.as_signal,
            wrong="sum(nomad_client_allocs_cpu_total_ticks) / sum(nomad_client_allocs_cpu_allocated)",
            near_miss="sum(nomad_client_allocs_cpu_total_ticks)",
        ),
    ),
)
