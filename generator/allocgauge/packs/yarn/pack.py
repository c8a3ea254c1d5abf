from typing import TYPE_CHECKING

from allocgauge.model.exporter import PackExporter, Scrape
from allocgauge.model.prometheus import PrometheusSource
from allocgauge.pack import Pack, Why
from allocgauge.packs.yarn import alerts, boards, dimensions, settings, signals
from allocgauge.packs.yarn.doctor import diagnosis
from allocgauge.packs.yarn.lint import mistakes
from allocgauge.packs.yarn.sources import datadog
from allocgauge.packs.yarn.sources.gauges import jmx_exporter
from allocgauge.packs.yarn.sources.gauges import source as gauges
from allocgauge.packs.yarn.sources.rest import deployment
from allocgauge.packs.yarn.sources.rest import source as rest

if TYPE_CHECKING:
    from allocgauge.kit.history.archive import Historian


def _prometheus(config: settings.YarnConfig) -> PrometheusSource:
    return rest.source(config) if config.yarn.prometheus.exporter == "rest" else gauges.source(config)


def _exporter() -> Scrape:
    from allocgauge.packs.yarn.sources.rest.exporter.collector import scrape

    return scrape


def _why() -> Why:
    from allocgauge.packs.yarn.sources.rest.why.answer import why

    return why


def _history() -> "Historian[settings.YarnConfig]":
    from allocgauge.packs.yarn.history import HISTORIAN

    return HISTORIAN


YARN = Pack(
    name="yarn",
    title="YARN",
    config=settings.YarnConfig,
    signals=signals.SIGNALS,
    alerts=alerts.ALERTS,
    boards=boards.BOARDS,
    dimensions=dimensions.DIMENSIONS,
    diagnosis=diagnosis.DIAGNOSIS,
    lint=mistakes.KNOWLEDGE,
    prometheus=_prometheus,
    datadog=datadog.source,
    collectors=lambda config: jmx_exporter.files(config) | deployment.files(config),
    exporter=PackExporter(
        server="ResourceManager",
        about="Read YARN's REST API there, such as http://rm1:8088. With HA, give each one.",
        load=_exporter,
    ),
    why=_why,
    history=_history,
    warnings=datadog.warnings,
    query_notes=dimensions.query_notes,
)
