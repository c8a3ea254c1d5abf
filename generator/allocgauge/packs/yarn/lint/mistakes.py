"""How YARN's telemetry is misread."""

from collections.abc import Iterator
from functools import partial

from allocgauge.kit.lint import edits, patterns, units
from allocgauge.kit.lint.checks import Gauges, Knowledge, Mistake, Query
from allocgauge.kit.lint.shape import (
    COMPARISONS,
    Aggregation,
    Binary,
    FunctionCall,
    MetricSelector,
    Node,
    NumberLiteral,
    series_in,
    valued,
    walk,
)
from allocgauge.packs.yarn.lint import corrections
from allocgauge.packs.yarn.lint.known_names import (
    ALL,
    AMOUNTS,
    COUNTS,
    NODES,
    RESOURCE_WORDS,
    USED_CAPACITY,
    closest_exporter,
    intent,
    is_partitioned,
    is_root,
)
from allocgauge.packs.yarn.lint.repeats import repeats

_DRIFTING = AMOUNTS.playing("allocated", "pending", "reserved")
_REPEATED = AMOUNTS | COUNTS | USED_CAPACITY.playing("absolute share")
_RUNNING_TOTALS = _DRIFTING | NODES.playing("allocated")
_OF_ROOT = "partition|root|negative|drift|yarn.s own"  # a title that says what root's totals are
# Busy cores that are shown as a percentage have a check of their own.
_WITH_A_UNIT = Gauges(tuple(gauge for gauge in ALL.members if gauge.role != "busy"))


def _used_capacity(query: Query) -> list[MetricSelector]:
    if not (shares := patterns.read_in(USED_CAPACITY, query.tree)):
        return []
    if patterns.read_in(AMOUNTS, query.tree):
        # With one amount, it is taken for that resource's share. With several, it is a cross-check or a fallback.
        return shares if len(AMOUNTS.among(walk(query.tree))) == 1 else []
    # As a share of the whole partition, the figure is sound: it is the dominant resource's share.
    sound = all("absolute" in series.name.lower() or "root" in series.name for series in shares)
    declared = (sound or query.says("used ?capacity")) and not any(map(query.says, RESOURCE_WORDS.values()))
    # A query reads root's capacity from the stock check only to rule out absolute capacities, where this is far off.
    guarded = any(
        isinstance(node, MetricSelector) and node.name == "yarn.queue.root.capacity" for node in walk(query.tree)
    )
    return [] if declared or guarded or patterns.beside_a_ratio(AMOUNTS, query) else shares


def _available_as_headroom(query: Query) -> Iterator[MetricSelector]:
    # Allocated + available is right at root, as the partition's size, and behind `available > 0`, as the guarantee.
    guarded = {(series.name, series.filters) for series in _above_zero(query)}
    for product in patterns.products(query.tree):
        available = patterns.read_in(AMOUNTS.playing("available"), *product.below)
        if any(not is_root(series) and (series.name, series.filters) not in guarded for series in available):
            yield from patterns.read_in(_DRIFTING, *product.below)
    yield from patterns.used_over_free(ALL.playing("allocated"), ALL.playing("available"), query)


def _above_zero(query: Query) -> Iterator[MetricSelector]:
    for node in walk(query.tree):
        match node:
            case Binary(">", MetricSelector() as series, NumberLiteral(0)) | Binary(
                ">", Aggregation(_, MetricSelector() as series), NumberLiteral(0)
            ):
                yield series
            case FunctionCall("switch"):
                yield from AMOUNTS.among(walk(node))


def _double_counting(query: Query, counters_with_users: bool = False) -> Iterator[MetricSelector]:
    """A counter that only its users' beans repeat is reported apart, since many clusters do not scrape those."""
    repeated = [
        series
        for series, above in patterns.aggregations(query.tree)
        if (gauge := _REPEATED.of(series))
        and (lacking := [matcher.label for matcher in repeats(series, above)])
        and (gauge.unit == "events" and lacking == ["user"]) == counters_with_users
    ]
    narrowed = patterns.read_in(_REPEATED, *_joined(query)) if repeated else []
    return (series for series in repeated if series not in narrowed)


def _joined(query: Query) -> Iterator[Node]:
    """The parts that are joined with another queue metric or a recording rule, which may well pick out the leaves."""
    for node in valued(query.tree):
        match node:
            case Binary("and" | "unless", part, mask) | Binary(
                "+", Binary("*", mask, NumberLiteral(0)) | (Binary("and" | "unless") as mask), part
            ):
                if _REPEATED.among(walk(mask)) or patterns.reads_a_record(mask):
                    yield part
            case Binary("+" | "*", left, right, modifiers=modifiers) if modifiers:
                yield from (part for part, mask in ((left, right), (right, left)) if patterns.reads_a_record(mask))


def _root_as_cluster(query: Query) -> Iterator[MetricSelector]:
    amounts = patterns.read_in(AMOUNTS, query.tree)
    everything = series_in(query.tree)
    if query.says(_OF_ROOT) or any(is_partitioned(series) or not is_root(series) for series in everything):
        return
    titled = query.says(r"\bcluster\b") and not any("containers" in series.name.lower() for series in amounts)
    if titled or query.scales or patterns.divides_by(AMOUNTS, query.tree):
        yield from amounts


def _drifting_totals(query: Query) -> list[MetricSelector]:
    # With other metrics, it is a cross-check. Under a cluster's title or in a ratio, yarn-root-as-cluster reports it.
    if not all(series.name.startswith("yarn.metrics.") for series in series_in(query.tree)):
        return []
    if query.says(_OF_ROOT) or any(_root_as_cluster(query)):
        return []
    with_a_total = patterns.read_in(AMOUNTS.playing("total"), query.tree, *query.beside)
    totals = patterns.read_in(AMOUNTS.playing("allocated", "total"), query.tree)
    amounts = [series for series in totals if "containers" not in series.name]
    return amounts if with_a_total or query.says("utili[sz]ation|usage") else []


def _pending_as_capacity(query: Query) -> Iterator[MetricSelector]:
    if not query.says("demand|pending|request|need"):
        yield from (series for _, series in corrections.pending_in_capacity(query))


def _busy_cores(query: Query) -> Iterator[MetricSelector]:
    products = list(patterns.products(query.tree))
    if any(product.below or product.converts for product in products):
        return
    limits = [node.right for node in valued(query.tree) if isinstance(node, Binary) and node.op in COMPARISONS]
    if (
        "percent" in query.unit
        or query.says("%|percent")
        or any(product.constant == 100 for product in products)
        or any(isinstance(limit, NumberLiteral) and 0 < limit.value < 1 for limit in limits)
    ):
        yield from patterns.read_in(NODES.playing("busy"), query.tree)


def _mean_of_ratios(query: Query) -> Iterator[MetricSelector]:
    members = (("queue",), ("q1",), ("child_queue",))
    yield from (series for series in patterns.mean_of_ratios(AMOUNTS, members, query) if not is_root(series))
    yield from patterns.mean_of_ratios(NODES, (("instance",), ("hostname",), ("containerresource",), ("name",)), query)


KNOWLEDGE = Knowledge(
    mentions="yarn|hadoop|queue_?metrics|(node|resource)_?manager|container_resource",
    metrics=r"yarn\.(?:metrics|queue|node|apps)\.|hadoop_(?:resource|node)manager_|(?:queue|node_manager)_metrics_"
    r"|yarn_(?:resourcemanager|nodemanager|queue|cluster|partition|node)_(?!opts|heapsize)",
    names=r"yarn\.(?:metrics|queue|node|apps)\.[a-z]+_|hadoop_(?:resource|node)manager_(?:allocated|available|pending)"
    r"|(?<![a-z])(?:(?:allocated|available|avail|pending|reserved)_?(?:[mg]b|v_?cores|virtual_?cores)"
    r"|(?:allocated|pending|reserved)_?containers|apps_?(?:submitted|running|pending|completed|killed|failed)"
    r"|(?:absolute_?)?used_?capacity|(?:node|container)_?cpu_?utilization)(?![a-z])",
    intent=intent,
    closest_exporter=closest_exporter,
    mistakes=(
        Mistake(
            id="yarn-used-capacity",
            summary="`UsedCapacity` is taken for the use of one resource, or for the queue's utilisation.",
            consequence="It can divide one resource's use by another's guarantee: it reads 206.3 for 11 of 5 vcores "
            "while memory is at 28, and 20 for a queue with absolute capacities that has run out of vcores.",
            remedy='Divide each resource\'s use by its own guarantee, or title it "used capacity" and nothing more.',
            find=_used_capacity,
            correct=corrections.as_signal,
            caption="Queue vcores",
            wrong='100 * queue_metrics_used_capacity{queue="root.a"}',
            near_miss='queue_metrics_allocated_v_cores{queue="root.a", user=""}',
        ),
        Mistake(
            id="yarn-available-as-headroom",
            summary="A queue's use is divided by allocated + available, or by available alone.",
            consequence="Available stops at 0, and is 0 for both resources once the queue is over in one. The first "
            "figure then reads 100, for a queue at 220 as for a resource at 28. The second reads 100 at half full.",
            remedy="Divide by the queue's guarantee.",
            find=_available_as_headroom,
            correct=corrections.as_signal,
            wrong='queue_metrics_allocated_mb{queue="root.a"}\n'
            '  / (queue_metrics_allocated_mb{queue="root.a"} + queue_metrics_available_mb{queue="root.a"})',
            near_miss="node_manager_metrics_allocated_gb\n"
            "  / (node_manager_metrics_allocated_gb + node_manager_metrics_available_gb)",
        ),
        Mistake(
            id="yarn-double-counting",
            summary="A sum takes in parent and child queues, or a queue and its users.",
            consequence="YARN repeats every amount and count in each ancestor, each user's bean and the partition "
            "family: 26 vcores can add up to 346.",
            remedy="Select one level of queues and one bean, with no user.",
            find=_double_counting,
            correct=corrections.counted_once,
            wrong="sum(queue_metrics_allocated_v_cores)",
            near_miss='sum by (queue) (queue_metrics_allocated_v_cores{user=""})',
        ),
        Mistake(
            id="yarn-counter-with-users",
            fails=False,
            summary="A queue's counter is summed with its users' counters, if those are scraped.",
            consequence="With user metrics, which the Fair Scheduler has by default, 4 applications read 8.",
            remedy="Select the bean with no user.",
            find=partial(_double_counting, counters_with_users=True),
            correct=corrections.counted_once,
            wrong='sum(rate(queue_metrics_apps_failed{queue="root"}[5m]))',
            near_miss='sum(rate(queue_metrics_apps_failed{queue="root", user=""}[5m]))',
        ),
        Mistake(
            id="yarn-root-as-cluster",
            summary="The root queue's totals are taken for the cluster's.",
            consequence="They leave out every labelled node, and drift: a cluster at 15 of 24 vcores reads 8 of 8.",
            remedy='Count all partitions, or say "default partition" in the title.',
            find=_root_as_cluster,
            correct=corrections.for_the_cluster,
            caption="Cluster vcores",
            wrong='queue_metrics_allocated_v_cores{queue="root", user=""}',
            near_miss='sum(partition_queue_metrics_allocated_v_cores{queue="root", user=""})',
        ),
        Mistake(
            id="yarn-clamped-negative",
            summary="A running total is kept from going below zero, or hidden when it does.",
            consequence="A negative total is the one visible sign of drift, and the offset stays when work returns: "
            "5 vcores read 3 until the ResourceManager restarts.",
            remedy="Let it show, and alert on it.",
            find=partial(patterns.clamped_at_zero, _RUNNING_TOTALS),
            correct=partial(edits.unclamped, _RUNNING_TOTALS),
            wrong='clamp_min(queue_metrics_allocated_v_cores{queue="root.a"}, 0)',
            near_miss='clamp_min(queue_metrics_guaranteed_mb{queue="root.a"} - queue_metrics_allocated_mb, 0)',
        ),
        Mistake(
            id="yarn-busy-cores",
            summary="`NodeCpuUtilization` or `ContainerCpuUtilization` is taken for a fraction.",
            consequence="They count busy cores and vcores: one busy core reads 100%, on a machine of any size.",
            remedy="Divide by the vcores allocated, or show it as cores.",
            find=_busy_cores,
            correct=corrections.as_signal,
            wrong="100 * node_manager_metrics_node_cpu_utilization",
            near_miss="100 * node_manager_metrics_container_cpu_utilization / node_manager_metrics_allocated_v_cores",
        ),
        Mistake(
            id="yarn-rate-of-gauge",
            summary="A function for counters is applied to a gauge.",
            consequence="Steady use reads 0, and every container that ends is taken for a counter's reset.",
            remedy="Read the gauge as it is.",
            find=partial(patterns.under, patterns.COUNTER_FUNCTIONS, AMOUNTS | NODES | USED_CAPACITY),
            correct=edits.without_rate,
            wrong='rate(queue_metrics_allocated_mb{queue="root.a"}[5m])',
            near_miss='rate(queue_metrics_apps_submitted{queue="root.a"}[5m])',
        ),
        Mistake(
            id="yarn-mixed-units",
            summary="Amounts in different units are divided, multiplied, added or compared.",
            consequence="Queues count MB and NodeManagers GB; containers use millivcores, or percent of a physical "
            "core, and are given vcores. The result is off by a thousand, or means nothing.",
            remedy="Use one resource and one unit on both sides.",
            find=partial(patterns.mixed_units, AMOUNTS | NODES),
            correct=lambda *fault: corrections.as_signal(*fault) or edits.in_one_unit(AMOUNTS | NODES, *fault),
            wrong="Hadoop_NodeManager_PCpuUsagePercentAvgPercents / Hadoop_NodeManager_vCoreLimit",
            near_miss="Hadoop_NodeManager_MilliVcoreUsageAvgMilliVcores / (10 * Hadoop_NodeManager_vCoreLimit)",
        ),
        Mistake(
            id="yarn-mean-of-ratios",
            summary="Ratios are averaged or added up.",
            consequence="Small queues, nodes and containers count for as much as large ones.",
            remedy="Sum each side, and divide last.",
            find=_mean_of_ratios,
            correct=lambda *fault: corrections.as_signal(*fault) or edits.ratio_of_sums(*fault),
            wrong="avg(Hadoop_NodeManager_ContainerCpuUtilization / Hadoop_NodeManager_AllocatedVCores)",
            near_miss="sum(Hadoop_NodeManager_ContainerCpuUtilization) / sum(Hadoop_NodeManager_AllocatedVCores)",
        ),
        Mistake(
            id="yarn-pending-as-capacity",
            summary="What is pending is added to what is allocated and available.",
            consequence="Pending is demand, not room. The cluster seems to grow, and to empty, just when work waits.",
            remedy="Leave pending out of the size.",
            find=_pending_as_capacity,
            correct=corrections.without_pending,
            caption="Total vcores",
            wrong='queue_metrics_allocated_v_cores{queue="root"} + queue_metrics_available_v_cores{queue="root"}\n'
            '  + queue_metrics_pending_v_cores{queue="root"}',
            near_miss='queue_metrics_allocated_v_cores{queue="root"} + queue_metrics_pending_v_cores{queue="root"}',
        ),
        Mistake(
            id="yarn-drifting-totals",
            summary="Datadog's `yarn.metrics.total_*` and `allocated_*` are taken for the cluster's size and use.",
            consequence="Both are running totals for the default partition. After drift, 5 of 16 vcores read 3 of 14 "
            "until the ResourceManager restarts.",
            remedy='Add up the nodes, or say "default partition" in the title.',
            find=_drifting_totals,
            correct=corrections.from_the_nodes,
            language="datadog",
            wrong="max:yarn.metrics.total_virtual_cores{*}",
            near_miss="sum:yarn.node.used_virtual_cores{*} + sum:yarn.node.available_virtual_cores{*}",
        ),
        Mistake(
            id="yarn-wrong-unit",
            summary="A panel's unit is not that of its query.",
            consequence="Queues count MB and NodeManagers GB, and Prometheus has capacities as fractions. A node with "
            "8 GB allocated reads 8 MB.",
            remedy="Change the unit, or else scale the query.",
            find=partial(units.wrong_unit, _WITH_A_UNIT),
            correct=partial(edits.in_the_panels_unit, _WITH_A_UNIT),
            detail=partial(units.unit_to_set, _WITH_A_UNIT),
            unit="mbytes",
            wrong="node_manager_metrics_allocated_gb",
            near_miss="1024 * node_manager_metrics_allocated_gb",
        ),
    ),
)
