"""A live Datadog account."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from allocgauge.backends.base import Backend, Connection, FirstLook
from allocgauge.backends.checkup import Checkup
from allocgauge.backends.datadog.api import DatadogApi
from allocgauge.backends.datadog.doctor import survey
from allocgauge.backends.datadog.doctor.documents import examine_documents
from allocgauge.backends.datadog.doctor.monitors import examine_monitors
from allocgauge.backends.datadog.doctor.patched import with_patched_queries
from allocgauge.backends.datadog.doctor.signals import examine_signals
from allocgauge.backends.datadog.telemetry import DatadogTelemetry
from allocgauge.config.model import Config
from allocgauge.documents import Document
from allocgauge.model.diagnosis import Cause
from allocgauge.pack import Pack

if TYPE_CHECKING:
    from allocgauge.backends.history.reader import HistoryReader
    from allocgauge.kit.history.archive import Period


class DatadogConnection(Connection):
    title, option = "Datadog", "--datadog"

    def __init__(self, backend: Backend, ca_file: Path | None, at: float | None) -> None:
        self._api = DatadogApi(ca_file, at)
        self.backend, self.at = backend, self._api.at

    def telemetry(self, pack: Pack, config: Config) -> DatadogTelemetry:
        return DatadogTelemetry(pack, config, self._api)

    def history(self, pack: Pack, config: Config, period: "Period") -> "HistoryReader":
        from allocgauge.backends.datadog.history.reader import DatadogHistory

        return DatadogHistory(pack, config, self._api)

    def first_look(self, pack: Pack, defaults: Config) -> FirstLook:
        return survey.first_look(pack, defaults, self._api) if pack.datadog else FirstLook(False, {})

    def findings(self, pack: Pack, config: Config) -> Sequence[Cause]:
        return examine_signals(self.telemetry(pack, config)).findings if pack.datadog else ()

    def examine(self, pack: Pack, config: Config) -> list[Checkup]:
        return [examine_signals(self.telemetry(pack, config))]

    def examine_documents(
        self, config: Config, checkups: Sequence[Checkup], build: Callable[[Config], list[Document]]
    ) -> list[Checkup]:
        documents = list(map(with_patched_queries, build(config)))
        accepted = examine_documents(documents, self._api)
        of_signals = {checkup.section: checkup for checkup in checkups}
        examined = [pack for pack in config.packs if pack.name in of_signals]
        monitors = [examine_monitors(pack, config, of_signals[pack.name], documents, self._api) for pack in examined]
        return [*monitors, accepted]
