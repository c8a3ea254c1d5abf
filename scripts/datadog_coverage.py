"""The generated page that says how well each way into Datadog gives each signal."""

from allocgauge.config.model import Config
from allocgauge.config.read import validator
from allocgauge.datadog_queries import DatadogQueries
from allocgauge.packs.registry import PACKS
from allocgauge.render.datadog_coverage import coverage
from scripts import references

CONFIGS = (Config(), validator().validate_python({"yarn": {"datadog": {"source": "openmetrics"}}}))


def page():
    sections = dict.fromkeys(coverage(pack, DatadogQueries(pack, config)) for pack in PACKS for config in CONFIGS)
    intro = (
        "An exact figure agrees with Prometheus, except as noted. [Datadog](../datadog.md) says how that is checked."
    )
    return references.page("Datadog coverage", intro, *(f"## {section.rstrip()}" for section in sections))
