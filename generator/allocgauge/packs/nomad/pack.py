from allocgauge.model.pack import Pack
from allocgauge.packs.nomad import (
    alerts,
    autoscale,
    boards,
    dogstatsd,
    event_signals,
    node_signals,
    prometheus,
    task_signals,
)

NOMAD = Pack(
    name="nomad",
    title="Nomad",
    settings=lambda config: config.nomad,
    signals=(*task_signals.SIGNALS, *event_signals.SIGNALS, *node_signals.SIGNALS),
    alerts=alerts.ALERTS,
    boards=boards.BOARDS,
    prometheus=prometheus.source,
    datadog=dogstatsd.source,
    policies=autoscale.policies,
)
