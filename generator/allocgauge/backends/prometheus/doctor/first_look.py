"""What `init` finds out about each pack in each backend."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import yaml

from allocgauge.backends.checkup import NO_TELEMETRY, finding_lines
from allocgauge.backends.datadog.api import DatadogApi
from allocgauge.backends.datadog.doctor import survey as datadog_survey
from allocgauge.backends.datadog.doctor.signals import examine_pack
from allocgauge.backends.datadog.telemetry import DatadogTelemetry
from allocgauge.backends.prometheus.api import PrometheusApi
from allocgauge.backends.prometheus.doctor import sources as estate
from allocgauge.backends.prometheus.doctor import survey
from allocgauge.backends.prometheus.doctor.findings import Setup
from allocgauge.backends.prometheus.telemetry import PrometheusTelemetry
from allocgauge.config.model import Config
from allocgauge.kit.discovery import is_host_like, values
from allocgauge.kit.settings.pack import MAX_SOURCES
from allocgauge.model.diagnosis import Cause, State
from allocgauge.pack import Pack
from allocgauge.probe.starter import Found


class InPrometheus:
    section = "prometheus"

    def __init__(self, url: str, ca_file: Path | None, at: float | None) -> None:
        self._api = PrometheusApi(url, ca_file, at)
        self.title, self.option = self._api.url, f"--prometheus {self._api.url}"

    def look(self, pack: Pack, defaults: Config) -> Found:
        target_groups = pack.diagnosis.survey(self._api).target_groups if pack.diagnosis.survey else ()
        sources = estate.sources(pack, defaults, target_groups) or [estate.Source({})]
        each = [self._look_at(pack, defaults, source, sources) for source in sources[:MAX_SOURCES]]
        if len(present := [one for one in each if one.present]) < 2:
            return next(iter(present), each[0])
        entries = [one.settings | ({"kind": _typed(one.kind)} if one.kind else {}) for one in present]
        shared = {
            key: value
            for key, value in present[0].settings.items()
            if key.endswith("_label") and all(one.settings.get(key) == value for one in present)
        }
        entries = [{key: value for key, value in entry.items() if key not in shared} for entry in entries]
        interval = max((one.interval for one in present if one.interval), default=None)
        return Found(
            True,
            shared | {"sources": entries},
            interval,
            ambiguities=[ambiguity for one in present for ambiguity in one.ambiguities],
        )

    def _look_at(self, pack: Pack, defaults: Config, source: estate.Source, every: Sequence[estate.Source]) -> Found:
        settings = source.keys
        telemetry = PrometheusTelemetry(pack, estate.under(pack, defaults, settings), self._api)
        cluster = survey.cluster_label(telemetry)
        if others := [labels for one in every if one is not source for labels in one.targets]:
            # Its one cluster needs a name, to be kept apart from those of the other sources.
            telling = estate.telling_labels(source, others)
            names = (one for one in telling if len(own := values(source.targets, one)) == 1 and "" not in own)
            cluster = cluster or next((one for one in names if not is_host_like(one)), None)
        settings |= survey.label_settings(telemetry, cluster)
        if not (source.target_groups or survey.has_telemetry(telemetry)):
            return Found(False, settings)
        telemetry = PrometheusTelemetry(pack, estate.under(pack, defaults, settings), self._api)
        kind = {} if source.ambiguities else survey.kind(telemetry)
        return Found(True, settings, survey.scrape_interval(telemetry), kind, source.ambiguities)

    def has_records(self, config: Config) -> bool:
        """Whether the recording rules of every pack in use are loaded."""
        packs = (pack for pack in config.packs if pack.uses_prometheus(config))
        used = [one for pack in packs for one in PrometheusTelemetry.of_each_source(pack, config, self._api)]
        return any(map(survey.has_records, used)) and not any(map(survey.missing_records, used))

    def findings(self, pack: Pack, config: Config) -> Sequence[Cause]:
        return Setup(pack, config, self._api).findings


def _typed(kind: Mapping[str, str]) -> dict[str, object]:
    return {key: yaml.safe_load(value) for key, value in kind.items()}


class InDatadog:
    section, title, option = "datadog", "Datadog", "--datadog"

    def __init__(self, ca_file: Path | None, at: float | None) -> None:
        self._api = DatadogApi(ca_file, at)

    def look(self, pack: Pack, defaults: Config) -> Found:
        if not pack.datadog:
            return Found(False, {})
        diagnosis = pack.diagnosis
        source = diagnosis.datadog_source
        options: list[dict[str, object]] = [{source.key: option} for option in source.options] if source else [{}]
        for settings in options:
            telemetry = DatadogTelemetry(pack, pack.with_settings(defaults, self.section, settings), self._api)
            if not datadog_survey.places(telemetry):
                continue
            if (by_env := datadog_survey.group_by_env(telemetry)) is not None:
                settings["group_by_env"] = by_env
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
