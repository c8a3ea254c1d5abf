"""The one place that knows the vendors by name, and opens connections to their servers.

Each vendor's client is slow to import, so it is imported only when a command asks for that server.
"""

from pathlib import Path

from allocgauge.backends.base import Backend, Connection
from allocgauge.backends.datadog.backend import Datadog
from allocgauge.backends.grafana.dashboards import dashboards
from allocgauge.backends.prometheus.backend import Prometheus
from allocgauge.kit.settings.pack import BackendName
from allocgauge.sync.targets import Destination

BACKENDS: dict[BackendName, Backend] = {backend.name: backend for backend in (Prometheus(dashboards), Datadog())}


def connections(prometheus_url: str | None, datadog: bool, ca_file: Path | None, at: float | None) -> list[Connection]:
    """The servers to read telemetry from, at the moment `at` or else now."""
    opened: list[Connection] = []
    if prometheus_url is not None:
        from allocgauge.backends.prometheus.connection import PrometheusConnection

        opened.append(PrometheusConnection(BACKENDS["prometheus"], prometheus_url, ca_file, at))
    if datadog:
        from allocgauge.backends.datadog.connection import DatadogConnection

        opened.append(DatadogConnection(BACKENDS["datadog"], ca_file, at))
    return opened


def destinations(grafana_url: str | None, datadog: bool, ca_file: Path | None) -> list[Destination]:
    """The servers to push dashboards and monitors to."""
    opened: list[Destination] = []
    if grafana_url is not None:
        from allocgauge.backends.grafana.stores import GrafanaDestination

        opened.append(GrafanaDestination(grafana_url, ca_file))
    if datadog:
        from allocgauge.backends.datadog.stores import DatadogDestination

        opened.append(DatadogDestination(ca_file))
    return opened
