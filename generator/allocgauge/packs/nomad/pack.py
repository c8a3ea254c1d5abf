from typing import TYPE_CHECKING

from allocgauge.model.pack import Pack
from allocgauge.packs.nomad import (
    alerts,
    autoscale,
    boards,
    diagnosis,
    dimensions,
    dogstatsd,
    event_signals,
    mistakes,
    node_signals,
    prometheus,
    settings,
    task_signals,
)

if TYPE_CHECKING:
    from allocgauge.model.history.archive import Historian


def _history() -> "Historian":
    from allocgauge.packs.nomad.history import HISTORIAN

    return HISTORIAN


NOMAD = Pack(
    name="nomad",
    title="Nomad",
    config=settings.NomadConfig,
    signals=(*task_signals.SIGNALS, *event_signals.SIGNALS, *node_signals.SIGNALS),
    alerts=alerts.ALERTS,
    boards=boards.BOARDS,
    dimensions=dimensions.DIMENSIONS,
    diagnosis=diagnosis.DIAGNOSIS,
    lint=mistakes.KNOWLEDGE,
    prometheus=prometheus.source,
    datadog=dogstatsd.source,
    policies=autoscale.policies,
    history=_history,
    warnings=autoscale.warnings,
)
