"""How YARN's telemetry is misread."""

import re
from collections.abc import Iterator
from functools import partial

from allocgauge.model.lint import patterns
from allocgauge.model.lint.checks import Knowledge, Mistake, Query
from allocgauge.model.lint.shape import COMPARISONS, Aggregate, Binary, Call, Number, Series, valued, walk
from allocgauge.packs.yarn.known_names import (
    AMOUNTS,
    APPLICATIONS,
    NODES,
    RESOURCE_WORDS,
    USED_CAPACITY,
    intent,
    is_partitioned,
    is_root,
    repeats,
    usual,
)

_DRIFTING = AMOUNTS.playing("allocated", "pending", "reserved")


def _used_capacity(query: Query) -> list[Series]:
    if not (found := patterns.read_in(USED_CAPACITY, query.tree)):
        return []
    if patterns.read_in(AMOUNTS, query.tree):
        # Times one amount, it is taken for that resource's share. Among more, it is a cross-check or a fallback.
        return found if len(AMOUNTS.among(walk(query.tree))) == 1 else []
    # As a share of the whole partition it is sound: that of whichever resource leads.
    sound = all("absolute" in each.name.lower() or "root" in each.name for each in found)
    declared = (sound or query.says("used ?capacity")) and not any(map(query.says, RESOURCE_WORDS.values()))
    return [] if declared or patterns.beside_a_ratio(AMOUNTS, query) else found


def _available_as_headroom(query: Query) -> Iterator[Series]:
    # The sum is a partition's size at root, and a queue's guarantee for as long as something is available.
    guarded = set(_above_zero(query))
    for product in patterns.products(query.tree):
        available = patterns.read_in(AMOUNTS.playing("available"), *product.below)
        if any(not is_root(each) and each not in guarded for each in available):
            yield from patterns.read_in(_DRIFTING, *product.below)


def _above_zero(query: Query) -> Iterator[Series]:
    for node in walk(query.tree):
        match node:
            case Binary(">", Series() as series, Number(0)) | Binary(">", Aggregate(_, Series() as series), Number(0)):
                yield series
            case Call("switch"):
                yield from AMOUNTS.among(walk(node))


def _double_counting(query: Query) -> Iterator[Series]:
    repeated = AMOUNTS | APPLICATIONS
    found = [each for each, above in patterns.aggregations(query.tree) if repeated.of(each) and repeats(each, above)]
    # A join with another queue metric, or a recording rule, may well pick out the leaves.
    joins = (node for node in valued(query.tree) if isinstance(node, Binary) and node.op in ("and", "unless"))
    picked = (join.left for join in joins if repeated.among(walk(join.right)) or patterns.reads_a_record(join.right))
    narrowed = patterns.read_in(repeated, *picked) if found else []
    return (each for each in found if each not in narrowed)


def _count_once(query: Query, series: Series) -> str | None:
    if not patterns.is_simple(query) or query.says("cluster"):
        return None
    matchers = ", ".join(repeats(*next(patterns.aggregations(query.tree))))
    selector = re.compile(rf"({series.name})\b(?!\")(\s*\{{)?")
    edited, count = selector.subn(lambda found: f"{found[1]}{{{matchers}{', ' if found[2] else '}'}", query.text)
    return edited.strip() if count == 1 else None


def _root_as_cluster(query: Query) -> Iterator[Series]:
    found = patterns.read_in(AMOUNTS, query.tree)
    everything = [node for node in walk(query.tree) if isinstance(node, Series)]
    if query.says("partition|root|negative") or any(is_partitioned(each) or not is_root(each) for each in everything):
        return
    titled = query.says(r"\bcluster\b") and not any("containers" in each.name.lower() for each in found)
    if titled or query.scales or patterns.divides_by(AMOUNTS, query.tree):
        yield from found


def _unclamped(query: Query, series: Series) -> str | None:
    edited, count = re.subn(r"\bclamp_min\((.+),\s*0\s*\)", r"\1", query.text.strip())
    return edited if count == 1 and patterns.is_simple(query) and query.text.count("clamp") == 1 else None


def _busy_cores(query: Query) -> Iterator[Series]:
    products = list(patterns.products(query.tree))
    if any(product.below or product.converts for product in products):
        return
    limits = [e.right for e in valued(query.tree) if isinstance(e, Binary) and e.op in COMPARISONS]
    if (
        "percent" in query.unit
        or query.says("%|percent")
        or any(product.constant == 100 for product in products)
        or any(isinstance(limit, Number) and 0 < limit.value < 1 for limit in limits)
    ):
        yield from patterns.read_in(NODES.playing("busy"), query.tree)


def _mean_of_ratios(query: Query) -> Iterator[Series]:
    members = (("queue",), ("q1",), ("child_queue",))
    yield from (each for each in patterns.mean_of_ratios(AMOUNTS, members, query) if not is_root(each))
    yield from patterns.mean_of_ratios(NODES, (("instance",), ("hostname",), ("containerresource",), ("name",)), query)


KNOWLEDGE = Knowledge(
    mentions="yarn|hadoop|queue_?metrics|(node|resource)_?manager|container_resource",
    intent=intent,
    usual=usual,
    mistakes=(
        Mistake(
            id="yarn-used-capacity",
            summary="`UsedCapacity` is taken for the use of one resource, or for the queue's utilisation.",
            consequence="It can divide one resource's use by another's guarantee: it reads 206.3 for 11 of 5 vcores "
            "while memory is at 28, and 20 for a queue with absolute capacities that has run out of vcores.",
            remedy='Divide each resource\'s use by its own guarantee, or title it "used capacity" and nothing more.',
            find=_used_capacity,
            caption="Queue vcores",
            wrong='100 * queue_metrics_used_capacity{queue="root.a"}',
            near_miss='queue_metrics_allocated_v_cores{queue="root.a", user=""}',
        ),
        Mistake(
            id="yarn-available-as-headroom",
            summary="A queue's use is divided by allocated + available.",
            consequence="Available stops at 0, and is 0 for both resources once the queue is over in one. The figure "
            "never passes 100, and reads 100 for a queue at 220 as well as for a resource at 28.",
            remedy="Divide by the queue's guarantee.",
            find=_available_as_headroom,
            wrong='queue_metrics_allocated_mb{queue="root.a"}\n'
            '  / (queue_metrics_allocated_mb{queue="root.a"} + queue_metrics_available_mb{queue="root.a"})',
            near_miss="node_manager_metrics_allocated_gb\n"
            "  / (node_manager_metrics_allocated_gb + node_manager_metrics_available_gb)",
        ),
        Mistake(
            id="yarn-double-counting",
            summary="A sum takes in parent and child queues, or a queue and its users.",
            consequence="YARN repeats every amount in each ancestor, each user's bean and the partition family: "
            "26 vcores can add up to 346.",
            remedy="Select one level of queues and one bean, with no user.",
            find=_double_counting,
            edit=_count_once,
            wrong="sum(queue_metrics_allocated_v_cores)",
            near_miss='sum by (queue) (queue_metrics_allocated_v_cores{user=""})',
        ),
        Mistake(
            id="yarn-root-as-cluster",
            summary="The root queue's totals are taken for the cluster's.",
            consequence="They leave out every labelled node, and drift: a cluster at 15 of 24 vcores reads 8 of 8.",
            remedy='Count all partitions, or say "default partition" in the title.',
            find=_root_as_cluster,
            caption="Cluster vcores",
            wrong='queue_metrics_allocated_v_cores{queue="root", user=""}',
            near_miss='sum(partition_queue_metrics_allocated_v_cores{queue="root", user=""})',
        ),
        Mistake(
            id="yarn-clamped-negative",
            summary="A running total is kept from going below zero.",
            consequence="A negative total is the one visible sign of drift, and the offset stays when work returns: "
            "5 vcores read 3 until the ResourceManager restarts.",
            remedy="Let it show, and alert on it.",
            find=partial(patterns.clamped_at_zero, _DRIFTING),
            edit=_unclamped,
            wrong='clamp_min(queue_metrics_allocated_v_cores{queue="root.a"}, 0)',
            near_miss='clamp_min(queue_metrics_guaranteed_mb{queue="root.a"} - queue_metrics_allocated_mb, 0)',
        ),
        Mistake(
            id="yarn-busy-cores",
            summary="`NodeCpuUtilization` or `ContainerCpuUtilization` is taken for a fraction.",
            consequence="They count busy cores and vcores: one busy core reads 100%, on a machine of any size.",
            remedy="Divide by the vcores allocated, or show it as cores.",
            find=_busy_cores,
            wrong="100 * node_manager_metrics_node_cpu_utilization",
            near_miss="100 * node_manager_metrics_container_cpu_utilization / node_manager_metrics_allocated_v_cores",
        ),
        Mistake(
            id="yarn-rate-of-gauge",
            summary="A function for counters is applied to a gauge.",
            consequence="Steady use reads 0, and every container that ends is taken for a counter's reset.",
            remedy="Read the gauge as it is.",
            find=partial(patterns.rate_of_gauge, AMOUNTS | NODES | USED_CAPACITY),
            wrong='rate(queue_metrics_allocated_mb{queue="root.a"}[5m])',
            near_miss='rate(queue_metrics_apps_submitted{queue="root.a"}[5m])',
        ),
        Mistake(
            id="yarn-mixed-units",
            summary="Amounts in different units are divided, added or compared.",
            consequence="Queues count MB and NodeManagers GB; containers use millivcores, or percent of a physical "
            "core, and are given vcores. The result is off by a thousand, or means nothing.",
            remedy="Use one resource and one unit on both sides.",
            find=partial(patterns.mixed_units, AMOUNTS | NODES),
            wrong="Hadoop_NodeManager_PCpuUsagePercentAvgPercents / Hadoop_NodeManager_vCoreLimit",
            near_miss="Hadoop_NodeManager_MilliVcoreUsageAvgMilliVcores / (10 * Hadoop_NodeManager_vCoreLimit)",
        ),
        Mistake(
            id="yarn-mean-of-ratios",
            summary="Ratios are averaged or added up.",
            consequence="Small queues, nodes and containers count for as much as large ones.",
            remedy="Sum each side, and divide last.",
            find=_mean_of_ratios,
            wrong="avg(Hadoop_NodeManager_ContainerCpuUtilization / Hadoop_NodeManager_AllocatedVCores)",
            near_miss="sum(Hadoop_NodeManager_ContainerCpuUtilization) / sum(Hadoop_NodeManager_AllocatedVCores)",
        ),
    ),
)
