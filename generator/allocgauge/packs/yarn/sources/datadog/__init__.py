"""YARN's ways into Datadog: the stock check, our own Agent configs, and the exporter."""

from collections.abc import Iterator

from allocgauge.errors import Location
from allocgauge.model.datadog import DatadogSource
from allocgauge.packs.yarn.settings import YarnConfig
from allocgauge.packs.yarn.sources.datadog.openmetrics import source as openmetrics
from allocgauge.packs.yarn.sources.datadog.stock_check import source as stock
from allocgauge.packs.yarn.sources.rest import datadog as rest

_SOURCES = {"agent-check": stock.source, "openmetrics": openmetrics.source, "rest": rest.source}


def source(config: YarnConfig) -> DatadogSource:
    return _SOURCES[config.yarn.datadog.source](config.yarn)


def warnings(config: YarnConfig) -> Iterator[tuple[Location, str]]:
    settings = config.yarn
    if not (config.uses(settings, "datadog") and settings.datadog.source == "agent-check"):
        return
    namesakes = stock.namesakes(settings)
    for index, one in enumerate(settings.guarantees):
        if other := namesakes.get(one):
            doubt = (
                f"Datadog's stock check cannot tell {one.queue!r} from {other.queue!r}, and reports only one of them. "
                "This guarantee is not used there; set yarn.datadog.source: openmetrics"
            )
            yield ("yarn", "guarantees", index, "queue"), doubt
