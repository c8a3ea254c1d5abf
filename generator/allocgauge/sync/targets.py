"""From a config and the command line's choice of servers to the stores that a run covers."""

from collections.abc import Iterator
from pathlib import Path

from allocgauge.backends.datadog import stores as datadog
from allocgauge.backends.datadog.client import DatadogClient
from allocgauge.backends.grafana import stores as grafana
from allocgauge.build import build
from allocgauge.config.model import Config
from allocgauge.documents import Json, Kind
from allocgauge.errors import UsageError
from allocgauge.render.gitops import grafana_alerting, mimir
from allocgauge.render.gitops.parts import folder_title, of_kind
from allocgauge.sync.marker import Installation, Origin
from allocgauge.sync.planner import Policy
from allocgauge.sync.run import SyncRun
from allocgauge.sync.store import Store


class Targets:
    def __init__(self, config: Config, grafana_url: str | None, use_datadog: bool, ca_file: Path | None) -> None:
        if grafana_url is None and not use_datadog:
            raise UsageError("name a server: --grafana URL, --datadog, or both")
        self._config, self._documents = config, build(config)
        self._grafana = None if grafana_url is None else grafana.connect(grafana_url, ca_file)
        self._datadog = DatadogClient(ca_file) if use_datadog else None

    def survey(self, origin: Origin, *, prune: bool, adopt: bool, protect_settings: bool) -> SyncRun:
        for server, name, kinds in (
            (self._grafana, "Grafana", [Kind.GRAFANA_DASHBOARD]),
            (self._datadog, "Datadog", [Kind.DATADOG_DASHBOARD, Kind.DATADOG_MONITOR]),
        ):
            if prune and server and not of_kind(self._documents, *kinds):
                cause = f"the config generates nothing for {name}, so all of {self._config.name!r} there would go"
                raise UsageError(f"--prune refused: {cause}; check the config, or delete them by hand")
        return SyncRun(list(self._stores(origin)), Policy(self._config.name, prune, adopt, protect_settings))

    def about_rules(self) -> str | None:
        if not (self._grafana and of_kind(self._documents, Kind.PROMETHEUS_RULES)):
            return None
        config = self._config

        def first(form: str) -> str:
            return "run generate" if form in config.delivery.forms else f"add `{form}` to delivery.forms, run generate"

        return (
            "push does not load Prometheus rules. List the generated files in Prometheus's rule_files.\n"
            f"For Mimir, {first('mimir')}, and then:\n"
            f"  mimirtool rules sync --namespaces={config.name} {mimir.path(config)}\n"
            f"With no ruler, as on Grafana Cloud, {first('grafana-alerting')}, and import\n"
            f"  {grafana_alerting.path(config)} in Grafana, under Alerting, Alert rules."
        )

    def _stores(self, origin: Origin) -> Iterator[Store]:
        config, installation = self._config, Installation(self._config.name, origin)
        if self._grafana:
            title, uid = folder_title(config), config.delivery.grafana_folder_uid
            folder = grafana.GrafanaFolder(self._grafana, config.name, title, uid)
            if boards := self._bodies(Kind.GRAFANA_DASHBOARD):
                yield folder
            yield grafana.GrafanaDashboards(self._grafana, installation, boards, folder.uid)
        if self._datadog:
            yield datadog.DatadogDashboards(self._datadog, installation, self._bodies(Kind.DATADOG_DASHBOARD))
            yield datadog.DatadogMonitors(self._datadog, installation, self._bodies(Kind.DATADOG_MONITOR))

    def _bodies(self, kind: Kind) -> dict[str, Json]:
        return {document.key: document.body for document in of_kind(self._documents, kind)}
