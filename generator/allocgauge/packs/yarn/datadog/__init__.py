"""YARN's two ways into Datadog: the stock check, and our own Agent configs."""

from collections.abc import Iterator

from allocgauge.config.model import Config
from allocgauge.errors import Location
from allocgauge.model.datadog import DatadogSource


def source(config: Config) -> DatadogSource:
    """Each is imported only when it is asked for, since a query for Prometheus must start quickly."""
    if config.yarn.datadog.source == "openmetrics":
        from allocgauge.packs.yarn.datadog import openmetrics

        return openmetrics.source(config.yarn)
    from allocgauge.packs.yarn.datadog import stock

    return stock.source(config.yarn)


def warnings(config: Config) -> Iterator[tuple[Location, str]]:
    settings = config.yarn
    in_use = config.backends.datadog and settings.enabled and settings.datadog.enabled
    if not (in_use and settings.guarantees and settings.datadog.source == "agent-check"):
        return
    from allocgauge.packs.yarn.datadog import stock

    namesakes = stock.namesakes(settings)
    for index, one in enumerate(settings.guarantees):
        if other := namesakes.get(one):
            doubt = (
                f"Datadog's stock check cannot tell {one.queue!r} from {other.queue!r}, and reports only one of them. "
                "This guarantee is not used there; set yarn.datadog.source: openmetrics"
            )
            yield ("yarn", "guarantees", index, "queue"), doubt
