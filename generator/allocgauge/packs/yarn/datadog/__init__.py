"""YARN's two ways into Datadog: the stock check, and our own Agent configs."""

from allocgauge.config.model import Config
from allocgauge.model.datadog import DatadogSource


def source(config: Config) -> DatadogSource:
    """Each is imported only when it is asked for, since a query for Prometheus must start quickly."""
    if config.yarn.datadog.source == "openmetrics":
        from allocgauge.packs.yarn.datadog import openmetrics

        return openmetrics.source(config.yarn)
    from allocgauge.packs.yarn.datadog import stock

    return stock.source(config.yarn)
