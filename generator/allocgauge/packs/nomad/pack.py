from typing import TYPE_CHECKING

from allocgauge.pack import Pack
from allocgauge.packs.nomad import alerts, autoscale, boards, dimensions, settings, signals
from allocgauge.packs.nomad.doctor import diagnosis
from allocgauge.packs.nomad.lint import mistakes
from allocgauge.packs.nomad.sources import dogstatsd, prometheus

if TYPE_CHECKING:
    from allocgauge.kit.history.archive import Historian


def _history() -> "Historian[settings.NomadConfig]":
    from allocgauge.packs.nomad.history import HISTORIAN

    return HISTORIAN


NOMAD = Pack(
    name="nomad",
    title="Nomad",
    config=settings.NomadConfig,
    signals=signals.SIGNALS,
    alerts=alerts.ALERTS,
    boards=boards.BOARDS,
    dimensions=dimensions.DIMENSIONS,
    diagnosis=diagnosis.DIAGNOSIS,
    lint=mistakes.KNOWLEDGE,
    prometheus=prometheus.source,
    datadog=dogstatsd.source,
    policies=autoscale.policies,
    history=_history,
    advice_switches={"memory-max": "Advise memory with memory_max for every Nomad task."},
    advised_suffixes=(".nomad", ".hcl", ".nomad.json"),
    warnings=autoscale.warnings,
)
