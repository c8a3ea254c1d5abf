"""Waits that a queue's or a user's limit causes."""

import re
from collections import Counter

from allocgauge.packs.yarn.facts import Limit
from allocgauge.packs.yarn.sources.rest.exporter import users
from allocgauge.packs.yarn.sources.rest.exporter.amounts import MEMORY, VCORES, Amounts, exceeding, total
from allocgauge.packs.yarn.sources.rest.exporter.cluster import Cluster, LeafQueue, SchedulerQueue, Share
from allocgauge.packs.yarn.sources.rest.exporter.replies import PartitionQueueCapacitiesInfo
from allocgauge.packs.yarn.sources.rest.exporter.waiting import Wait, at_maximum
from allocgauge.packs.yarn.sources.rest.why.explanation import Excess, Explanation, amount
from allocgauge.packs.yarn.sources.rest.why.properties import (
    CAPACITY_FILE,
    FAIR_FILE,
    PREFIX,
    Lineage,
    Property,
    of_capacity_queue,
    of_fair_queue,
)

# The reply's figures for this limit are either from before the user's weight, or from the user's last activation.
_USERS_AM_LIMIT = re.compile(r"User AM Resource Limit of the queue = <memory:(\d+), vCores:(\d+)")


def am_share(wait: Wait, leaf: LeafQueue, lineage: Lineage) -> Explanation:
    partition = wait.ask.partition if wait.application.accepted else wait.application.partition
    share = leaf.shares.get(partition, Share({}, {}))
    excess = _excess(total([share.am_used, wait.ask.size]), share.am_limit) if wait.application.accepted else None
    text = _would_hold("The queue's ApplicationMasters", excess)
    if not leaf.settings:
        return Explanation(f"{text} Raise their share.", excess, of_fair_queue(leaf, "maxAMShare"))
    percent = leaf.settings.by_partition.get(partition)
    fraction = percent.am_percent / 100 if percent else None
    changed = of_capacity_queue(lineage, "maximum-am-resource-percent", fraction, partition)
    return Explanation(f"{text} Raise their share, which is a fraction: 1 is the whole queue.", excess, changed)


def user_limit(wait: Wait, leaf: LeafQueue, lineage: Lineage) -> Explanation:
    assert leaf.settings, "only the Capacity Scheduler has user limits"
    name, partition, factor = wait.application.user, wait.ask.partition, leaf.settings.user_limit_factor
    entry = next((user for user in users.listed(leaf.settings) if user.username == name), None)
    weight = entry.user_weight if entry else 1
    if wait.held_by:
        usages = entry.resources.resource_usages_by_partition if entry else ()
        masters = (usage.am_used.amounts for usage in usages if usage.partition_name == partition)
        stated = _USERS_AM_LIMIT.search(wait.application.diagnostics)
        limit = {MEMORY: int(stated[1]), VCORES: int(stated[2])} if stated else {}
        excess = _excess(total([*masters, wait.ask.size]), limit)
        text, is_divided = _would_hold(f"{name}'s ApplicationMasters in the queue", excess), False
    else:
        used = leaf.users[name].used[partition]
        excess = _excess(used, {**dict.fromkeys(used, 0), **leaf.users[name].limits[partition]})
        assert excess
        resource, held, allowed = excess
        text = f"{name} holds {amount(resource, held)} in the queue, past a limit of {amount(resource, allowed)}."
        guarantee = leaf.shares[partition].guaranteed.get(resource, 0)
        is_divided = factor < 0 or not guarantee or held <= guarantee * factor * weight

    if weight != 1:
        text += f" The user's weight of {weight:g} multiplies that limit."
    if weight < 1 and not (wait.held_by and factor < 0):
        changed = of_capacity_queue(lineage, f"user-settings.{name}.weight", weight)
        return Explanation(f"{text} Raise the weight.", excess, changed)
    if is_divided:
        changed = of_capacity_queue(lineage, "minimum-user-limit-percent", leaf.settings.minimum_user_limit_percent)
        return Explanation(
            f"{text} The queue is divided among the users who wait. Raise each one's part.", excess, changed
        )
    advice = (
        "Raise the factor, by which one user may exceed the queue's capacity."
        if factor > 0
        else "At a factor of -1, they get only their share of the queue's capacity. Set it to a multiple, such as 10."
    )
    return Explanation(f"{text} {advice}", excess, of_capacity_queue(lineage, "user-limit-factor", factor))


def maximum_capacity(wait: Wait, lineage: Lineage) -> Explanation:
    found = at_maximum(wait.ask, wait.application.reserved, lineage)
    assert found
    queue, resource, wanted = found
    partition, maximum = wait.ask.partition, queue.shares[wait.ask.partition].maximum
    excess = Excess(resource, wanted, maximum[resource])
    text = f"{_would_hold(f'Queue {queue.path}', excess)} Raise its maximum."
    if not queue.settings:
        value = f"{maximum[MEMORY]} mb,{maximum[VCORES]} vcores"
        return Explanation(text, excess, of_fair_queue(queue, "maxResources", value))
    configured = _configured_maximum(queue.settings.by_partition.get(partition))
    return Explanation(
        text, excess, of_capacity_queue(_down_to(queue, lineage), "maximum-capacity", configured, partition)
    )


class RunningApplications:
    """The applications that count against a limit on how many may run: by queue, and by user in all queues."""

    def __init__(self, cluster: Cluster) -> None:
        self._in_queue, self._of_user = Counter[str](), Counter[str]()
        for leaf, above in cluster.leaves():
            # The Capacity Scheduler counts the applications that it holds back. The Fair Scheduler says so in each.
            let_run = [each.user for each in leaf.applications if each.held_by != Limit.APPLICATION_COUNT]
            held = leaf.held[Limit.APPLICATION_COUNT] if leaf.settings else len(leaf.applications) - len(let_run)
            self._in_queue.update({queue.path: leaf.submitted - held for queue in (*above, leaf)})
            entries = users.listed(leaf.settings) if leaf.settings else ()
            counts = {user.username: user.num_active_applications + user.num_pending_applications for user in entries}
            self._of_user.update(counts if leaf.settings else let_run)

    def explain(self, user: str, lineage: Lineage) -> Explanation:
        """No reply has a user's limit. It is that limit if no queue is at its own."""
        for queue in reversed(lineage):
            if (most := queue.maximum_running) is not None and (running := self._in_queue[queue.path]) >= most:
                changed = (
                    of_capacity_queue(_down_to(queue, lineage), "max-parallel-apps", most)
                    if queue.settings
                    else of_fair_queue(queue, "maxRunningApps", most)
                )
                text = f"Queue {queue.path} may run {most:,} at a time, and runs {running:,}. Raise that limit."
                return Explanation(text, Excess("applications", running + 1, most), changed)
        if (leaf := lineage[-1]).settings and leaf.settings.max_parallel_apps is None:
            text = (
                f"The queue runs {self._in_queue[leaf.path]:,}, and may start no more. This release hides the limit. "
                f"If the queue has none, raise that of a queue above it, or {PREFIX}.user.{user}.max-parallel-apps."
            )
            return Explanation(text, None, of_capacity_queue(lineage, "max-parallel-apps", None))
        running = self._of_user[user]
        changed = (
            Property(f"{PREFIX}.user.{user}.max-parallel-apps", None, CAPACITY_FILE)
            if lineage[0].settings
            else Property("maxRunningApps", None, FAIR_FILE, f"user {user}")
        )
        text = f"{user} runs {running:,} in all queues together, and may run no more at a time. Raise that limit."
        return Explanation(text, Excess("applications", running + 1, running), changed)


def _excess(wanted: Amounts, limit: Amounts) -> Excess | None:
    return next((Excess(name, wanted[name], limit[name]) for name in exceeding(wanted, limit)), None)


def _would_hold(holder: str, excess: Excess | None) -> str:
    if not excess:
        return f"{holder} hold as much as they may."
    resource, wanted, allowed = excess
    return f"{holder} would hold {amount(resource, wanted)} with it, and may hold {amount(resource, allowed)}."


def _configured_maximum(capacities: PartitionQueueCapacitiesInfo | None) -> float | str | None:
    if not (capacities and (absolute := capacities.configured_max_resource) and absolute.memory):
        return capacities.max_capacity if capacities else None
    return f"[{','.join(f'{resource}={value}' for resource, value in absolute.amounts.items() if value)}]"


def _down_to(queue: SchedulerQueue, lineage: Lineage) -> Lineage:
    return lineage[: queue.path.count(".") + 1]
