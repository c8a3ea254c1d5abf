"""The generated page that says how well each way into Datadog gives each signal."""

from allocgauge.api import parse_config
from allocgauge.backends.datadog.coverage import coverage
from allocgauge.backends.datadog.queries import DatadogQueries
from allocgauge.plugins import installed_packs
from scripts import references

CONFIGS = [parse_config({"yarn": {"datadog": {"source": source}}}) for source in ("agent-check", "openmetrics", "rest")]


def page():
    sections = dict.fromkeys(
        coverage(pack, DatadogQueries(pack, config)) for pack in installed_packs() for config in CONFIGS
    )
    intro = (
        "An exact figure agrees with Prometheus, except as noted. [Testing](../testing.md) says how that is checked."
    )
    return references.page("Datadog coverage", intro, *(f"## {section.rstrip()}" for section in sections))
