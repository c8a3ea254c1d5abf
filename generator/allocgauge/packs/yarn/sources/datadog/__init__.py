"""YARN's ways into Datadog (the stock check, our own Agent configs, and the exporter), and what each one costs."""

from collections.abc import Iterator, Mapping

from allocgauge.errors import Location
from allocgauge.expr import Dims
from allocgauge.model.datadog import DatadogSource
from allocgauge.model.signals import Signal
from allocgauge.packs.yarn.facts import MEMORY, RESOURCES
from allocgauge.packs.yarn.settings import YarnConfig
from allocgauge.packs.yarn.signals import nodes, queues, waiting
from allocgauge.packs.yarn.sources.datadog.openmetrics import source as openmetrics
from allocgauge.packs.yarn.sources.datadog.openmetrics.collected import NAMES, OF_EVERY_PARTITION
from allocgauge.packs.yarn.sources.datadog.stock_check import source as stock
from allocgauge.packs.yarn.sources.rest import datadog as rest

_SOURCES = {"agent-check": stock.source, "openmetrics": openmetrics.source, "rest": rest.source}
# For each dimension, a signal whose number of series stands for that of any metric with the dimension.
# A metric that has several of the dimensions goes by the first.
_COUNTED_BY = {
    "container": nodes.PEAK[MEMORY],
    "node": nodes.NODE_ALLOCATED[MEMORY],
    "user": waiting.USER_USED[MEMORY],
    "limit": waiting.CONTAINERS,
    "partition": queues.USED[MEMORY],
    "queue": waiting.PENDING_APPLICATIONS,
}


def source(config: YarnConfig) -> DatadogSource:
    return _SOURCES[config.yarn.datadog.source](config.yarn)


def warnings(config: YarnConfig) -> Iterator[tuple[Location, str]]:
    settings = config.yarn
    if not (config.uses(settings, "datadog") and settings.datadog.source == "agent-check"):
        return
    clashes = stock.tag_clashes(settings)
    for index, guarantee in enumerate(settings.guarantees):
        if other := clashes.get(guarantee):
            warning = (
                f"Datadog's stock check cannot tell {guarantee.queue!r} from {other.queue!r}, and reports only one of "
                "them. This guarantee is not used there; set yarn.datadog.source: openmetrics"
            )
            yield ("yarn", "guarantees", index, "queue"), warning


def estimate_custom_metrics(series: Mapping[Signal, int]) -> dict[str, int]:
    """How many custom metrics each source would cost, given each signal's number of series. Each series costs one."""
    counts = {dim: series[signal] for dim, signal in _COUNTED_BY.items()}
    counts["queue"] = counts["queue"] or counts["partition"]  # the stock check lacks the signal that counts queues

    def cost(dims: Dims, in_every_partition: bool) -> int:
        dims = dims if in_every_partition else dims - {"partition"}
        per_resource = next((count for dim, count in counts.items() if dim in dims), 1)
        return per_resource * len(RESOURCES) if "resource" in dims else per_resource

    return {
        "agent-check": 0,  # its metrics come with the integration
        "openmetrics": sum(cost(metric.dims, metric in OF_EVERY_PARTITION) for metric in NAMES),
        "rest": sum(cost(metric.dims, "queue" in metric.dims) for metric in rest.COLLECTED),
    }
