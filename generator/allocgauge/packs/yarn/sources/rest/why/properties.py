"""The name of the property that sets a queue's limit, and where it is set."""

from collections.abc import Sequence
from typing import NamedTuple

from allocgauge.packs.yarn.sources.rest.exporter.cluster import SchedulerQueue

Lineage = Sequence[SchedulerQueue]  # from root down to one queue
PREFIX = "yarn.scheduler.capacity"
CAPACITY_FILE, FAIR_FILE, SITE_FILE = "capacity-scheduler.xml", "fair-scheduler.xml", "yarn-site.xml"


class Property(NamedTuple):
    name: str
    value: str | None  # its present value, where YARN reveals it
    file: str
    element: str = ""  # of the Fair Scheduler's file, such as "queue root.etl"


def of_capacity_queue(lineage: Lineage, key: str, value: float | str | None, partition: str = "") -> Property:
    label = f"accessible-node-labels.{partition}." if partition else ""
    # YARN keeps a percentage as a 32-bit float, so 60 comes back as 60.000004.
    shown = f"{value:.6g}" if isinstance(value, float) else None if value is None else str(value)
    return Property(f"{PREFIX}.{_configured_at(lineage)}.{label}{key}", shown, CAPACITY_FILE)


def of_fair_queue(queue: SchedulerQueue, key: str, value: object = None) -> Property:
    return Property(key, None if value is None else str(value), FAIR_FILE, f"queue {queue.path}")


def _configured_at(lineage: Lineage) -> str:
    """An auto-created queue is in no file, and takes its settings from its parent's template."""
    *above, queue = lineage
    if queue.settings and queue.settings.is_auto_created_leaf_queue:
        return f"{above[-1].path}.leaf-queue-template"
    if not _is_from_flexible_template(queue):
        return queue.path
    parent = ".".join("*" if _is_from_flexible_template(step) else step.path.rpartition(".")[2] for step in above)
    return f"{parent}.auto-queue-creation-v2.{'parent' if queue.children else 'leaf'}-template"


def _is_from_flexible_template(queue: SchedulerQueue) -> bool:
    return bool(queue.settings and queue.settings.creation_method == "dynamicFlexible")
