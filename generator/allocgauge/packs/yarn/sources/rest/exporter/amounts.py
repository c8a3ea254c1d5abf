"""Amounts of YARN's resources, by the resource's name. Memory is in YARN's MB."""

from collections.abc import Iterable, Mapping

Amounts = Mapping[str, int]
MEMORY, VCORES = "memory", "vcores"


def total(amounts: Iterable[Amounts]) -> Amounts:
    sums = {MEMORY: 0, VCORES: 0}
    for amount in amounts:
        for resource, value in amount.items():
            sums[resource] = sums.get(resource, 0) + value
    return sums


def less(amounts: Amounts, taken: Amounts) -> Amounts:
    return {resource: value - taken.get(resource, 0) for resource, value in amounts.items()}


def left_of(amounts: Amounts, taken: Amounts) -> Amounts:
    """Like `less`, but never below 0. YARN does not update two amounts at the same moment."""
    return {resource: max(value, 0) for resource, value in less(amounts, taken).items()}


def at_most(amounts: Amounts, limit: Amounts) -> Amounts:
    return {resource: min(value, limit.get(resource, value)) for resource, value in amounts.items()}


def scheduled(limit: Amounts, memory_only: bool) -> Amounts:
    """Returns the part of a limit that is enforced. The default calculator shows every resource, but counts memory."""
    return {MEMORY: limit[MEMORY]} if memory_only else limit


def exceeding(size: Amounts, room: Amounts) -> list[str]:
    """Returns the resources that keep `size` from fitting."""
    return [resource for resource, value in size.items() if value and value > room.get(resource, value)]


def shares_of(amounts: Amounts, whole: Amounts) -> list[float]:
    """Returns each resource's share, the largest first. The dominant calculator compares amounts by these."""
    return sorted((amounts.get(resource, 0) / size for resource, size in whole.items() if size > 0), reverse=True)


def fits(size: Amounts, room: Amounts) -> bool:
    """A resource that `room` does not name is unlimited."""
    return not exceeding(size, room)
