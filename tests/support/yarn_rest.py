"""The right YARN figures, worked out from the REST API alone. Nothing here reads a metric or the pack's code."""

from dataclasses import dataclass
from typing import NamedTuple

RESOURCES = {"vcores": "vCores", "memory": "memory"}
NOTHING = dict.fromkeys(RESOURCES.values(), 0)
SLACK = {"vcores": 0, "memory": 1}


class Figure(NamedTuple):
    signal: str
    queue: str = ""
    partition: str = ""


@dataclass(frozen=True)
class Amount:
    value: float
    slack: float

    def admits(self, ours):
        return abs(ours - self.value) <= self.slack


@dataclass(frozen=True)
class Ratio:
    used: float
    of: float
    slack: float

    @property
    def value(self):
        return 100 * self.used / self.of

    def admits(self, ours):
        """Within 0.1 point, or with a divisor that is off by no more than the slack."""
        return abs(ours - self.value) <= 0.1 or (ours > 0 and abs(100 * self.used / ours - self.of) <= self.slack)


@dataclass(frozen=True)
class Share:
    """One queue in one partition. Each field is a REST resource; `pending` is None where REST does not tell."""

    used: dict
    guarantee: dict
    maximum: dict
    pending: dict | None
    masters: dict = None
    masters_limit: dict = None


def truth(scheduler, nodes, schedules_vcores):
    """{Figure: Ratio or Amount, or None where REST cannot settle it}.

    A figure that has no meaning is left out: a share of nothing, or a queue's vcores where only memory is scheduled.
    REST does not name the Capacity Scheduler's calculator, so the caller says which it is.
    """
    info = scheduler["scheduler"]["schedulerInfo"]
    shares = _fair(info["rootQueue"]) if info["type"] == "fairScheduler" else _capacity(info, "root")
    scheduled = list(RESOURCES) if schedules_vcores else ["memory"]
    figures = {}
    for (queue, partition), share in shares.items():
        figures |= {
            Figure(f"yarn.queue.{name}", queue, partition): right for name, right in _of_queue(share, scheduled)
        }
    running = [node for node in nodes["nodes"]["node"] if node["state"] == "RUNNING"]
    pending = {partition: share.pending for (queue, partition), share in shares.items() if queue == "root"}
    figures |= {Figure(f"yarn.cluster.{name}"): right for name, right in _of_nodes(running, pending.values())}
    for partition in set(map(_partition, running)):
        members = [node for node in running if _partition(node) == partition]
        of_partition = _of_nodes(members, [pending.get(partition, NOTHING)])
        figures |= {Figure(f"yarn.partition.{name}", "", partition): right for name, right in of_partition}
    return figures


def _of_queue(share, scheduled):
    of_guarantee = []
    for resource, key in RESOURCES.items():
        used, slack = share.used[key], SLACK[resource]
        yield f"{resource}.used", Amount(used, slack)
        yield f"{resource}.pending", share.pending and Amount(share.pending[key], slack)
        if resource in scheduled and share.guarantee[key]:
            of_guarantee.append(Ratio(used, share.guarantee[key], slack))
            yield f"{resource}.of_guarantee", of_guarantee[-1]
            yield f"{resource}.guarantee", Amount(share.guarantee[key], slack)
        if resource in scheduled and share.maximum[key]:
            yield f"{resource}.of_maximum", Ratio(used, share.maximum[key], slack)
    if of_guarantee:
        yield "dominant.of_guarantee", max(of_guarantee, key=lambda ratio: ratio.value)
    limits = {resource: (share.masters_limit or NOTHING)[RESOURCES[resource]] for resource in scheduled}
    if of_limit := [
        Ratio(share.masters[RESOURCES[resource]], limit, SLACK[resource])
        for resource, limit in limits.items()
        if limit > 0
    ]:
        yield "am.of_limit", max(of_limit, key=lambda ratio: ratio.value)


def _of_nodes(nodes, pending):
    used = _total({"vCores": node["usedVirtualCores"], "memory": node["usedMemoryMB"]} for node in nodes)
    free = _total({"vCores": node["availableVirtualCores"], "memory": node["availMemoryMB"]} for node in nodes)
    waiting = _total(pending)
    for resource, key in RESOURCES.items():
        size = used[key] + free[key]
        yield f"{resource}.allocated", Ratio(used[key], size, SLACK[resource])
        yield f"{resource}.demanded", waiting and Ratio(used[key] + waiting[key], size, SLACK[resource])


def _total(resources):
    resources = list(resources)
    return None if None in resources else {key: sum(resource[key] for resource in resources) for key in NOTHING}


def _partition(node):
    return "".join(node.get("nodeLabels", []))


def _capacity(queue, path):
    """{(path, partition): Share} for a queue and all below it. REST gives root no use, so parents are sums."""
    shares = {}
    children = {f"{path}.{child['queueName']}": child for child in queue.get("queues", {}).get("queue", [])}
    for child_path, child in children.items():
        shares |= _capacity(child, child_path)
    usage = {row["partitionName"]: row for row in queue.get("resources", {}).get("resourceUsagesByPartition", [])}
    for row in queue["capacities"]["queueCapacitiesByPartition"]:
        partition = row["partitionName"]
        limits = row["effectiveMinResource"], row["effectiveMaxResource"]
        if children:
            below = [shares[child, partition] for child in children if (child, partition) in shares]
            share = Share(_total(child.used for child in below), *limits, _total(child.pending for child in below))
        else:
            own = {"used": NOTHING, "pending": NOTHING} | usage.get(partition, {})
            share = Share(own["used"], *limits, own["pending"], own.get("amUsed"), own.get("amLimit"))
        shares[path, partition] = share
    return shares


def _fair(queue):
    shares = {}
    children = (queue.get("childQueues") or {}).get("queue", [])
    for child in children:
        shares |= _fair(child)
    used, demand, maximum = queue["usedResources"], queue["demandResources"], queue["maxResources"]
    if children:
        pending = _total(shares[child["queueName"], ""].pending for child in children)
    else:
        # REST cuts a queue's demand off at its maximum.
        whole = all(demand[key] < maximum[key] for key in NOTHING)
        pending = {key: demand[key] - used[key] for key in NOTHING} if whole else None
    masters = queue["amUsedResources"], queue["amMaxResources"]
    return shares | {(queue["queueName"], ""): Share(used, queue["steadyFairResources"], maximum, pending, *masters)}
