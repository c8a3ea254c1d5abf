from allocgauge.model.pack import Pack
from allocgauge.packs.yarn import alerts, boards, diagnosis, dimensions, mistakes, settings, signals
from allocgauge.packs.yarn.sources import datadog
from allocgauge.packs.yarn.sources.gauges import jmx_exporter
from allocgauge.packs.yarn.sources.gauges import source as gauges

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
    prometheus=gauges.source,
    datadog=datadog.source,
    collectors=jmx_exporter.files,
    warnings=datadog.warnings,
    query_notes=dimensions.query_notes,
)
