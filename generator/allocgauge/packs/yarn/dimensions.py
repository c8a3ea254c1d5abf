"""YARN's dimensions: what queries, alert overrides and teams can filter or group by."""

from collections.abc import Collection, Iterator

from allocgauge.errors import nearest
from allocgauge.expr.wildcards import overlap
from allocgauge.model.dimensions import NODE, Dimension, Drawn
from allocgauge.model.signals import Signal
from allocgauge.packs.yarn.facts import Limit, Outage
from allocgauge.packs.yarn.settings import YarnConfig


def _warn_of_partial_path(queue: str) -> str:
    if overlap(queue, "root") or overlap(queue, "root.*"):
        return ""
    return f"a queue needs its full path, such as 'root.{queue}'"


def _warn_of_unknown_limit(name: str) -> str:
    return "" if any(overlap(name, limit) for limit in Limit) else f"there is no such limit; {nearest(name, Limit)}"


_LIMIT_TITLES: dict[str, str] = {
    Limit.AM_SHARE: "ApplicationMaster limit",
    Limit.APPLICATION_COUNT: "Too many applications",
    Limit.PARTITION_FULL: "Partition is full",
    Limit.MAXIMUM_CAPACITY: "Queue is at its maximum",
    Limit.USER_LIMIT: "User limit",
    Limit.NO_NODES: "Partition has no nodes",
    Limit.TOO_LARGE: "Too large for any node",
    Limit.LOCALITY: "Strict locality",
    Limit.AM_NOT_REGISTERED: "Master never registered",
    Limit.OTHER: "Something else",
}
_OUTAGE_TITLES: dict[str, str] = {
    Outage.LOST: "Lost",
    Outage.DISK_FULL: "Disks are full",
    Outage.DISK_FAILED: "Disks have failed",
    Outage.HEALTH_SCRIPT: "Health script",
    Outage.OTHER: "Unhealthy",
}

DIMENSIONS = (
    Dimension(
        "queue",
        "YARN queues, by full path.",
        owned=True,
        nested=True,
        name_warning=_warn_of_partial_path,
        drawn=Drawn(page="/cluster/scheduler?openQueues=Queue:%20{queue}"),
    ),
    Dimension(
        "partition",
        'YARN node labels. The default partition is `""`.',
        may_be_empty=True,
        drawn=Drawn(words={"": "(default)"}),
    ),
    Dimension(
        "limit",
        f"What keeps YARN's work waiting: {', '.join(f'`{limit}`' for limit in Limit)}.",
        name_warning=_warn_of_unknown_limit,
        drawn=Drawn(23, words=_LIMIT_TITLES),
    ),
    Dimension("user", "Users of YARN."),
    Dimension("application", "YARN applications, by ID.", drawn=Drawn(33, page="/cluster/app/{application}")),
    Dimension(
        "container", "YARN containers, by ID.", drawn=Drawn(11, shortened=r"container_(?:e\d+_)?\d+_\d+_(\d+_\d+)")
    ),
    NODE,
    Dimension(
        "outage",
        f"Why a YARN node is out of service: {', '.join(f'`{outage}`' for outage in Outage)}.",
        drawn=Drawn(17, words=_OUTAGE_TITLES),
    ),
)


def query_notes(config: YarnConfig, signal: Signal, by: Collection[str], named: Collection[str]) -> Iterator[str]:
    kinds = (source.kind for source in config.yarn.prometheus.each_source)
    unlabelled = all(kind.node_labels is False or kind.scheduler == "fair" for kind in kinds)
    if "queue" in by and "partition" in signal.defaults and "partition" not in named and not unlabelled:
        yield "this reads only the default partition; for what queues hold on labelled nodes, group by partition too"
