"""What `init` finds out about each pack in each backend."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from allocgauge.config.model import Config
from allocgauge.model.diagnosis import Cause, State
from allocgauge.model.pack import Pack
from allocgauge.probe import datadog_survey, survey
from allocgauge.probe.checkup import finding_lines
from allocgauge.probe.datadog_api import DatadogApi
from allocgauge.probe.datadog_doctor import examine_pack
from allocgauge.probe.datadog_telemetry import DatadogTelemetry
from allocgauge.probe.findings import NO_TELEMETRY, findings
from allocgauge.probe.prometheus_api import PrometheusApi
from allocgauge.probe.starter import Found
from allocgauge.probe.telemetry import PrometheusTelemetry


class InPrometheus:
    section = "prometheus"

    def __init__(self, url: str, ca_file: Path | None, at: float | None) -> None:
        self._api = PrometheusApi(url, ca_file, at)
        self.title, self.option = self._api.url, f"--prometheus {self._api.url}"

    def look(self, pack: Pack, defaults: Config) -> Found:
        telemetry = PrometheusTelemetry(pack, defaults, self._api)
        in_use = {choice.key: survey.options_in_use(telemetry, choice) for choice in telemetry.diagnosis.choices}
        settings = {key: options[0] for key, options in in_use.items() if options}
        telemetry = PrometheusTelemetry(pack, pack.with_settings(defaults, self.section, settings), self._api)
        cluster = survey.cluster_label(telemetry)
        labels = {"cluster_label": cluster, "replica_label": survey.replica_label(survey.copies(telemetry, cluster))}
        settings |= {key: label for key, label in labels.items() if label}
        if not survey.has_telemetry(telemetry):
            return Found(False, settings)
        telemetry = PrometheusTelemetry(pack, pack.with_settings(defaults, self.section, settings), self._api)
        return Found(True, settings, survey.scrape_interval(telemetry), survey.kind(telemetry))

    def has_records(self, config: Config) -> bool:
        """Whether the recording rules of every pack in use are loaded."""
        used = [PrometheusTelemetry(pack, config, self._api) for pack in config.packs if pack.uses_prometheus(config)]
        return any(map(survey.has_records, used)) and not any(map(survey.missing_records, used))

    def findings(self, pack: Pack, config: Config) -> Sequence[Cause]:
        return findings(PrometheusTelemetry(pack, config, self._api))


class InDatadog:
    section, title, option = "datadog", "Datadog", "--datadog"

    def __init__(self, ca_file: Path | None, at: float | None) -> None:
        self._api = DatadogApi(ca_file, at)

    def look(self, pack: Pack, defaults: Config) -> Found:
        if not pack.datadog:
            return Found(False, {})
        diagnosis = pack.diagnosis
        source = diagnosis.datadog_source
        for settings in [{source.key: option} for option in source.options] if source else [{}]:
            telemetry = DatadogTelemetry(pack, pack.with_settings(defaults, self.section, settings), self._api)
            if not datadog_survey.places(telemetry):
                continue
            if datadog_survey.always_has(telemetry, "env"):
                settings["group_by_env"] = "true"
            if cluster := datadog_survey.cluster_label(telemetry):
                settings["cluster_label"] = cluster
            if diagnosis.if_sparse and datadog_survey.is_sparse(telemetry):
                settings[diagnosis.if_sparse.key] = diagnosis.if_sparse.options[0]
            return Found(True, settings)
        return Found(False, {})

    def findings(self, pack: Pack, config: Config) -> Sequence[Cause]:
        return examine_pack(DatadogTelemetry(pack, config, self._api)).findings if pack.datadog else ()


Backend = InPrometheus | InDatadog


def fault_lines(backends: Sequence[Backend], config: Config, any_present: bool) -> Iterator[str]:
    """What `doctor` would fault under that config. Few run every scheduler, so one may be absent if another is not."""
    for backend in backends:
        for pack in config.packs:
            for finding in backend.findings(pack, config):
                if finding.state == State.FAULT and not (any_present and finding.id == NO_TELEMETRY):
                    yield from (*finding_lines(pack.title, finding), "")
