from allocgauge.model.pack import Pack
from allocgauge.packs.yarn import (
    alerts,
    boards,
    cluster_signals,
    datadog,
    diagnosis,
    dimensions,
    jmx_exporter,
    mistakes,
    node_signals,
    prometheus,
    queue_signals,
    settings,
    trust_signals,
)

YARN = Pack(
    name="yarn",
    title="YARN",
    config=settings.YarnConfig,
    signals=(*queue_signals.SIGNALS, *cluster_signals.SIGNALS, *node_signals.SIGNALS, *trust_signals.SIGNALS),
    alerts=alerts.ALERTS,
    boards=boards.BOARDS,
    dimensions=dimensions.DIMENSIONS,
    diagnosis=diagnosis.DIAGNOSIS,
    lint=mistakes.KNOWLEDGE,
    prometheus=prometheus.source,
    datadog=datadog.source,
    collectors=jmx_exporter.files,
    warnings=datadog.warnings,
)
