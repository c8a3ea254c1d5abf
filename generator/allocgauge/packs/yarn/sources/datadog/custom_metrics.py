"""How many custom metrics each way into Datadog would cost. Datadog bills each series as one."""

from collections.abc import Mapping

from allocgauge.expr import Dims
from allocgauge.model.signals import Signal
from allocgauge.packs.yarn.facts import MEMORY, RESOURCES
from allocgauge.packs.yarn.signals import nodes, queues, waiting
from allocgauge.packs.yarn.sources.datadog.openmetrics.collected import NAMES, OF_EVERY_PARTITION
from allocgauge.packs.yarn.sources.rest.datadog import COLLECTED

# By dimension, a signal that has one series for each. A metric counts by the first of these that it has.
_COUNTED_BY = {
    "container": nodes.PEAK[MEMORY],
    "node": nodes.NODE_ALLOCATED[MEMORY],
    "user": waiting.USER_USED[MEMORY],
    "limit": waiting.CONTAINERS,
    "partition": queues.USED[MEMORY],
    "queue": waiting.PENDING_APPLICATIONS,
}


def estimate(series: Mapping[Signal, int]) -> dict[str, int]:
    counts = {dim: series[signal] for dim, signal in _COUNTED_BY.items()}
    counts["queue"] = counts["queue"] or counts["partition"]  # the stock check has no count of its own

    def cost(dims: Dims) -> int:
        each = next((count for dim, count in counts.items() if dim in dims), 1)
        return each * len(RESOURCES) if "resource" in dims else each

    return {
        "agent-check": 0,  # its metrics come with the integration
        "openmetrics": sum(cost(one.dims if one in OF_EVERY_PARTITION else one.dims - {"partition"}) for one in NAMES),
        "rest": sum(cost(one.dims if "queue" in one.dims else one.dims - {"partition"}) for one in COLLECTED),
    }
