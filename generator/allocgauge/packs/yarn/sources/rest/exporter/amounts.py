"""Amounts of YARN's resources, by the resource's name. Memory is in YARN's MB."""

from collections.abc import Iterable, Mapping

Amounts = Mapping[str, int]
MEMORY, VCORES = "memory", "vcores"


def total(amounts: Iterable[Amounts]) -> Amounts:
    sums = {MEMORY: 0, VCORES: 0}
    for one in amounts:
        for resource, value in one.items():
            sums[resource] = sums.get(resource, 0) + value
    return sums


def less(amounts: Amounts, taken: Amounts) -> Amounts:
    return {resource: value - taken.get(resource, 0) for resource, value in amounts.items()}


def scheduled(limit: Amounts, memory_only: bool) -> Amounts:
    """The default calculator shows limits on the other resources, and does not apply them."""
    return {MEMORY: limit[MEMORY]} if memory_only else limit


def fits(size: Amounts, room: Amounts) -> bool:
    """A resource that `room` does not name is unlimited."""
    return all(value <= room.get(resource, value) for resource, value in size.items() if value)
