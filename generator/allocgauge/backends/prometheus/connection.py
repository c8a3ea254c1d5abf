"""A live Prometheus, or any server that has its query API."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from allocgauge.backends.base import Backend, Connection, FirstLook
from allocgauge.backends.checkup import Checkup
from allocgauge.backends.firings import ConfiguredAlerts, Progress, Replayed
from allocgauge.backends.prometheus.api import PrometheusApi
from allocgauge.backends.prometheus.doctor import first_look, signals
from allocgauge.backends.prometheus.doctor.findings import Setup, faults, warning
from allocgauge.backends.prometheus.telemetry import PrometheusTelemetry
from allocgauge.config.model import Config
from allocgauge.model.diagnosis import Cause
from allocgauge.pack import Pack

if TYPE_CHECKING:
    from allocgauge.backends.history.reader import HistoryReader
    from allocgauge.kit.history.archive import Period


class PrometheusConnection(Connection):
    def __init__(self, backend: Backend, url: str, ca_file: Path | None, at: float | None) -> None:
        self._api = PrometheusApi(url, ca_file, at)
        self.backend, self.at = backend, self._api.at
        self.title, self.option = self._api.url, f"--prometheus {self._api.url}"

    def telemetry(self, pack: Pack, config: Config) -> PrometheusTelemetry:
        return PrometheusTelemetry(pack, config, self._api)

    def telemetry_of_each_source(self, pack: Pack, config: Config) -> list[PrometheusTelemetry]:
        """Sources that may share a cluster are read together, so that no figure is listed twice."""
        whole = self.telemetry(pack, config)
        if any(member.claimed for member in whole.queries.dialect.members):
            return [whole]
        return PrometheusTelemetry.of_each_source(pack, config, self._api)

    def history(self, pack: Pack, config: Config, period: "Period") -> "HistoryReader":
        from allocgauge.backends.prometheus.history.reader import PrometheusHistory

        return PrometheusHistory(pack, config, self._api, period)

    def replay(self, configs: Sequence[ConfiguredAlerts], period: "Period", progress: Progress) -> list[Replayed]:
        from allocgauge.backends.prometheus.replay.engine import replay

        return replay(self._api, configs, period, progress)

    def first_look(self, pack: Pack, defaults: Config) -> FirstLook:
        return first_look.of_pack(pack, defaults, self._api)

    def recording_rules_loaded(self, config: Config) -> bool:
        return first_look.recording_rules_loaded(config, self._api)

    def findings(self, pack: Pack, config: Config) -> Sequence[Cause]:
        return Setup(pack, config, self._api).findings

    def cautions(self, pack: Pack, config: Config) -> list[str]:
        return [warning(pack, fault) for fault in faults(pack, config, self._api)]

    def examine(self, pack: Pack, config: Config) -> list[Checkup]:
        return signals.examine(pack, config, self._api)
