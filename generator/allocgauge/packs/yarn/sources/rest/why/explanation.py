"""What `why` says of one limit."""

from typing import NamedTuple

from allocgauge.packs.yarn.sources.rest.exporter.amounts import MEMORY, VCORES, Amounts
from allocgauge.packs.yarn.sources.rest.why.properties import Property
from allocgauge.tables.text import counted


class Excess(NamedTuple):
    """The two numbers of a limit."""

    resource: str  # one of YARN's resources, or "applications"
    wanted: int  # what the limit is held against
    allowed: int


class Explanation(NamedTuple):
    text: str
    excess: Excess | None = None
    property: Property | None = None  # None where no setting would end the wait


def amount(resource: str, value: int) -> str:
    return counted(value, "vcore") if resource == VCORES else f"{value:,} {'MB' if resource == MEMORY else resource}"


def size(amounts: Amounts) -> str:
    return " and ".join(amount(resource, value) for resource, value in amounts.items() if value)


def partition_named(partition: str) -> str:
    return f"partition {partition}" if partition else "the default partition"
