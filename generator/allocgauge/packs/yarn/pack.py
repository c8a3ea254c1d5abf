from allocgauge.model.pack import Pack
from allocgauge.packs.yarn import (
    alerts,
    boards,
    cluster_signals,
    datadog,
    jmx_exporter,
    node_signals,
    prometheus,
    queue_signals,
    trust_signals,
)

YARN = Pack(
    name="yarn",
    title="YARN",
    settings=lambda config: config.yarn,
    signals=(*queue_signals.SIGNALS, *cluster_signals.SIGNALS, *node_signals.SIGNALS, *trust_signals.SIGNALS),
    alerts=alerts.ALERTS,
    boards=boards.BOARDS,
    prometheus=prometheus.source,
    datadog=datadog.source,
    collectors=jmx_exporter.files,
    warnings=datadog.warnings,
)
