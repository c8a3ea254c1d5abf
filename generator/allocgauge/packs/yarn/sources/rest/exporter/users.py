"""The users of a Capacity Scheduler's leaf queue: what each holds, and may hold."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from allocgauge.packs.yarn.sources.rest.exporter import replies
from allocgauge.packs.yarn.sources.rest.exporter.amounts import (
    MEMORY,
    Amounts,
    at_most,
    left_of,
    less,
    scheduled,
    total,
)
from allocgauge.packs.yarn.sources.rest.exporter.cluster import ActiveApplication, QueueUser, Share

_ByPartition = dict[str, Amounts]


def listed(reply: replies.CapacityQueueInfo) -> Sequence[replies.UserInfo]:
    return reply.users.user if reply.users else ()


def of_queue(
    reply: replies.CapacityQueueInfo,
    shares: Mapping[str, Share],
    applications: Sequence[ActiveApplication],
    memory_only: bool,
) -> dict[str, QueueUser]:
    entries, owned = {user.username: user for user in listed(reply)}, defaultdict(list)
    for application in applications:
        owned[application.user].append(application)
    used = {name: _listed_use(entry) for name, entry in entries.items()}
    if used or owned:
        used = _with_forgotten_use(used, shares, owned)
    active = [entry for entry in entries.values() if entry.is_active]
    weights = sum(entry.user_weight for entry in active)
    partitions = {partition for held in used.values() for partition in held if len(shares) > 1 and partition in shares}
    in_use = {name: total(used.get(entry.username, {}).get(name, {}) for entry in active) for name in partitions}
    users = {}
    for name, held in used.items():
        entry = entries.get(name)
        # The limit is 0 until the scheduler first looks at one of the user's applications.
        has_limit = entry and entry.user_resource_limit.memory
        latest = scheduled(entry.user_resource_limit.amounts, memory_only) if entry and has_limit else {}
        weight = entry.user_weight if entry else 1
        limits = {
            partition: _limit_in(shares[partition], in_use[partition], reply, weight, weights) if in_use else latest
            for partition in held.keys() & shares.keys()
        }
        reserved = total(application.reserved for application in owned.get(name, ()))
        users[name] = QueueUser(held, dict(_allocated(held, reserved, shares)), limits, latest)
    return users


def _listed_use(entry: replies.UserInfo) -> _ByPartition:
    """What the user's entry lists in each partition. An amount that has drifted below 0 counts as 0."""
    usages = entry.resources.resource_usages_by_partition
    return {usage.partition_name: left_of(usage.used.amounts, {}) for usage in usages}


def _with_forgotten_use(
    used: dict[str, _ByPartition], shares: Mapping[str, Share], owned: Mapping[str, Sequence[ActiveApplication]]
) -> dict[str, _ByPartition]:
    """A user's entry can fall to 0 while the user runs. The users then add up to less than their queue.

    The rest goes to the users whose applications hold more than their entries. If no application can be seen, it
    goes to a queue's only user, and among several users those who read 0 get no figure.
    """
    forgotten = {
        partition: rest
        for partition, share in shares.items()
        if (rest := left_of(share.used, total(held.get(partition, {}) for held in used.values())))[MEMORY]
    }
    if not forgotten:
        return used
    if not owned and len(used) == 1:
        return {
            name: held | {partition: shares[partition].used for partition in forgotten} for name, held in used.items()
        }
    if not owned:
        return {name: held for name, held in used.items() if total(held.values())[MEMORY]}
    for name, applications in owned.items():
        held = used.setdefault(name, {})
        real = total(part for application in applications for part in (application.allocated, application.reserved))
        for partition, rest in forgotten.items():
            if (lacking := left_of(real, total(held.values())))[MEMORY]:
                found = at_most(rest, lacking)
                held[partition], forgotten[partition] = total([held.get(partition, {}), found]), less(rest, found)
    return used


def _limit_in(
    share: Share, in_use: Amounts, reply: replies.CapacityQueueInfo, weight: float, weights: float
) -> Amounts:
    """Works out a user's limit as the scheduler does, but for its rounding up to the minimum allocation.

    The reply has one limit for each user, and does not say of which partition. `in_use` is what the users who ask for
    containers hold, and `weights` is the sum of their weights.
    """
    factor, least = reply.user_limit_factor, reply.minimum_user_limit_percent / 100
    if not math.isfinite(factor + least + weight + weights):
        return {}
    limit = {}
    for resource, guaranteed in share.guaranteed.items():
        part = max(in_use.get(resource, 0) / (weights or 1), max(guaranteed, share.used.get(resource, 0)) * least)
        most = guaranteed * factor if factor > 0 and any(share.guaranteed.values()) else share.maximum.get(resource, 0)
        limit[resource] = int(min(math.ceil(part), int(most)) * weight)
    return limit


def _allocated(used: _ByPartition, reserved: Amounts, shares: Mapping[str, Share]) -> Iterator[tuple[str, Amounts]]:
    """Yields each partition with the user's use of it, less the user's reservations.

    The scheduler counts reservations in a user's use, but lists them only for the queue. Applications list their own,
    without the partition, so these are taken from the partitions in which the queue has any. No user has more than
    the queue's allocation, which settles a queue with one user even if its applications cannot be seen.
    """
    for partition, amounts in used.items():
        share = shares.get(partition)
        if not (share and any(share.reserved.values())):
            yield partition, amounts
            continue
        allocated = at_most(left_of(amounts, at_most(reserved, share.reserved)), share.allocated)
        reserved = left_of(reserved, less(amounts, allocated))
        yield partition, allocated
