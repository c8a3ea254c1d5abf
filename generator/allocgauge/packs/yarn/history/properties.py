"""Advised shares as the Capacity Scheduler's properties."""

from collections.abc import Iterable
from xml.sax.saxutils import escape

from allocgauge.packs.yarn.facts import CapacityMode
from allocgauge.packs.yarn.history.queues import QueueKey
from allocgauge.tables.text import exact, printable


def capacity_property(queue: QueueKey, share: float, mode: str) -> tuple[str, str]:
    """The name and the value. A share of 100 serves as a weight too, since all the siblings change together."""
    label = f".accessible-node-labels.{queue.partition}" if queue.partition else ""
    unit = "w" if mode == CapacityMode.WEIGHT else ""
    return f"yarn.scheduler.capacity.{queue.queue}{label}.capacity", exact(share, 2) + unit


def as_xml(properties: Iterable[tuple[str, str]]) -> list[str]:
    return [
        f"<property><name>{escape(printable(name))}</name><value>{value}</value></property>"
        for name, value in properties
    ]
