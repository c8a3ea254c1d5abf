"""A made-up YARN cluster with churn: Capacity Scheduler, two ResourceManagers, a node label, container metrics."""

import re
from collections import defaultdict
from functools import cache
from itertools import pairwise
from random import Random

from benchmarks.fleet import SCRAPES, Series

QUEUES_PER_NODE = 2
MEASURED_CONTAINERS_PER_NODE = 5
NODE_VCORES = 64
MB_PER_VCORE = 4096  # of nodes and containers alike; a container has one vcore
LABELLED = 10  # one node, and one leaf queue, in this many is in the partition "gpu"


def kind(labels=True):
    """What `init` would write."""
    declared = {"scheduler": "capacity", "calculator": "dominant", "capacities": "relative", "release": "current"}
    return declared | {"node_labels": labels}


def generate(queues, seed=0, exporter="builtin", labels=True, nodemanagers=True):
    nodes = queues // QUEUES_PER_NODE
    beans = (*_managers(queues, nodes, seed, labels), *_nodes(nodes * nodemanagers, seed))
    for daemon, instance, record, bean, first, readings in beans:
        target = {"job": "yarn", "instance": instance}
        for attribute in readings[0]:
            named = _SPELLINGS[exporter](daemon, record, attribute, bean)
            yield Series(named | target, [reading[attribute] for reading in readings], first)


def _managers(queues, nodes, seed, labels):
    sizes = {"gpu": max(1, nodes // LABELLED) * NODE_VCORES} if labels else {}
    sizes[""] = nodes * NODE_VCORES - sum(sizes.values())
    # Ten queues to a parent, three levels deep.
    leaves = [f"root.dept{index // 90}.team{index // 9 % 10}.queue{index % 9}" for index in range(queues * 9 // 10)]
    members = {"": leaves, "gpu": leaves[::LABELLED]}
    for instance, active in (("rm1:8088", True), ("rm2:8088", False)):
        cluster = {"NumActiveNMs": nodes, "CapabilityVirtualCores": nodes * NODE_VCORES}
        cluster["CapabilityMB"] = nodes * NODE_VCORES * MB_PER_VCORE
        cluster = {name: value * active for name, value in cluster.items()}
        yield "ResourceManager", instance, "ClusterMetrics", {}, 0, [cluster] * SCRAPES
        traffic = [{"ReceivedBytes": scrape * nodes * active} for scrape in range(SCRAPES)]
        yield "ResourceManager", instance, "Rpc", {"servername": "ResourceTrackerService"}, 0, traffic
        for partition, size in sizes.items() if active else [("", 0)]:
            for record, bean, readings in _queues(members[partition], partition, size, seed):
                yield "ResourceManager", instance, record, bean, 0, readings


def _queues(leaves, partition, size, seed):
    below, demand = defaultdict(int), defaultdict(list)
    for leaf in leaves:
        random = Random(f"{seed} {partition} {leaf}")
        change = random.randrange(SCRAPES)
        before, after = (int(random.choice((0, 0, 0.25, 0.5, 1, 2)) * size / len(leaves)) for _ in range(2))
        path = leaf.split(".")
        for depth in range(1, len(path) + 1):
            below[".".join(path[:depth])] += 1
            demand[".".join(path[:depth])].append([before] * change + [after] * (SCRAPES - change))
    for queue, count in below.items():
        is_leaf, guarantee = queue.count(".") == 3, size * count // len(leaves)
        used = [sum(vcores) for vcores in zip(*demand[queue], strict=True)]
        # Leaves that have twice their guarantee want one container more.
        full = int(2 * size / len(leaves))
        pending = [vcores.count(full) * (size > 0) for vcores in zip(*demand[queue], strict=True)]
        books = [_books(*now, guarantee) for now in zip(used, pending, strict=True)]
        yield "PartitionQueueMetrics", {"partition": partition, "queue": queue}, books
        if queue == "root":
            yield "PartitionQueueMetrics", {"partition": partition}, books
        if not partition:
            shares = count / len(leaves), count / below.get(queue.rpartition(".")[0], count)
            settings = [_scheduling(vcores, guarantee, size, *shares, is_leaf) for vcores in used]
            yield "QueueMetrics", {"queue": queue}, [a | b for a, b in zip(books, settings, strict=True)]
            if is_leaf and any(used):
                yield "QueueMetrics", {"queue": queue, "user": f"user-{queue.rpartition('.')[0][5:]}"}, books


def _sized(**vcores):
    return {f"{name}VCores": value for name, value in vcores.items()} | {
        f"{name}MB": value * MB_PER_VCORE for name, value in vcores.items()
    }


@cache
def _books(used, pending, guarantee):
    resources = _sized(Allocated=used, Reserved=0, Pending=pending, Available=max(0, guarantee - used))
    return resources | {"AllocatedContainers": used, "PendingContainers": pending}


@cache
def _scheduling(used, guarantee, size, of_cluster, of_parent, is_leaf):
    running = int(used > 0)
    return _sized(Guaranteed=guarantee, MaxCapacity=size, UsedAMResource=running, AMResourceLimit=4 * is_leaf) | {
        "GuaranteedCapacity": of_parent,
        "GuaranteedAbsoluteCapacity": of_cluster,
        "MaxAbsoluteCapacity": 1,
        "UsedCapacity": used / max(1, guarantee),
        "AbsoluteUsedCapacity": used / max(1, size),
        "AppsRunning": running,
        "AppsPending": 0,
        "ActiveUsers": running * is_leaf,
    }


def _nodes(nodes, seed):
    for index in range(nodes):
        random, instance = Random(f"{seed} node {index}"), f"node-{index}:8042"
        used = random.randrange(NODE_VCORES)
        node = {"AllocatedVCores": used, "AvailableVCores": NODE_VCORES - used, "ContainerCpuUtilization": used / 2}
        node |= {"AllocatedGB": used * 4, "AvailableGB": (NODE_VCORES - used) * 4}
        yield "NodeManager", instance, "NodeManagerMetrics", {}, 0, [node] * SCRAPES
        for slot in range(MEASURED_CONTAINERS_PER_NODE):
            for run, (first, end) in enumerate(pairwise((0, random.randrange(1, SCRAPES), SCRAPES))):
                bean = {"container": f"container_1600000000000_{index // 5 * 2 + run:04}_01_{index % 5}{slot:05}"}
                readings = [_container(load) for load in random.choices((0.25, 0.5, 2), k=end - first)]
                # A scrape catches one container in three in the ten seconds for which it reports its end.
                readings += [readings[-1] | {"FinishTime": 1}] * (random.random() < 1 / 3)
                yield "NodeManager", instance, "ContainerResource", bean, first, readings


@cache
def _container(load):
    reading = {
        "vCoreLimit": 1,
        "pMemLimitMBs": MB_PER_VCORE,
        "FinishTime": 0,
        "PCpuUsagePercentAvgPercents": load * 100,
    }
    for statistic, unit, limit in (("MilliVcoreUsage", "MilliVcores", 1000), ("PMemUsageMBs", "MBs", MB_PER_VCORE / 4)):
        reading |= {f"{statistic}Avg{unit}": load * limit, f"{statistic}INumUsage": 3}
        reading |= {f"{statistic}Min{unit}": 0, f"{statistic}Max{unit}": 2 * limit}
    return reading


@cache
def _snake_case(name):
    return re.sub(r"(?<=[^A-Z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name).lower()


def _builtin(daemon, record, attribute, bean):
    if container := bean.get("container"):
        return {"__name__": f"container_resource_{container}_{_snake_case(attribute)}", "containerresource": container}
    return {"__name__": f"{_snake_case(record)}_{_snake_case(attribute)}", **bean}


def _jmx(daemon, record, attribute, bean):
    labels = {"__name__": f"Hadoop_{daemon}_{attribute}", "name": record, **bean}
    if container := labels.pop("container", None):
        labels["name"] += f"_{container}"
    if queue := labels.pop("queue", None):
        labels |= {f"q{depth}": step for depth, step in enumerate(queue.split("."))}
    return labels


_SPELLINGS = {"builtin": _builtin, "jmx": _jmx}
