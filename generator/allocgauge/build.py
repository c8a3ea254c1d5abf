"""A config becomes documents. Nothing here touches a file or the network."""

from collections import ChainMap
from collections.abc import Iterator
from functools import partial

from allocgauge.alerting.instances import AlertInstance, instances
from allocgauge.alerting.own_alerts import alerts_of
from allocgauge.backends.datadog import dashboard as datadog_dashboard
from allocgauge.backends.datadog import monitors as datadog_monitors
from allocgauge.backends.datadog.queries import DatadogQueries
from allocgauge.backends.grafana import dashboards as grafana
from allocgauge.backends.prometheus import alertmanager
from allocgauge.backends.prometheus import rules as prometheus_rules
from allocgauge.backends.prometheus.keep_rules import keep_rules
from allocgauge.backends.prometheus.queries import PrometheusQueries
from allocgauge.config.model import Config
from allocgauge.documents import Document, Json
from allocgauge.model.alerts import DATADOG, PROMETHEUS, Alert
from allocgauge.pack import Pack
from allocgauge.render import autoscaler, query_files
from allocgauge.render.gitops import deliver
from allocgauge.render.runbooks import runbook


def build(config: Config) -> list[Document]:
    documents: list[Document] = []
    inhibitions: list[Json] = []
    for pack in config.packs:
        alerts = alerts_of(pack, config)
        backends: dict[str, list[str]] = {}
        in_use: list[AlertInstance] = []
        if pack.uses_prometheus(config):
            prometheus = PrometheusQueries(pack, config)
            rules = _instances(pack, [one for one in alerts if prometheus.has(one.signal)], config, prometheus)
            documents += _for_prometheus(pack, config, prometheus, rules)
            inhibitions += alertmanager.inhibit_rules(prometheus, rules)
            backends["Prometheus"] = [PROMETHEUS, *prometheus.source_ids]
            in_use += rules
        if pack.uses_datadog(config):
            datadog = DatadogQueries(pack, config)
            monitors = _instances(pack, alerts, config, datadog)
            documents += _for_datadog(pack, config, datadog, monitors)
            backends["Datadog"] = [DATADOG, datadog.source.id]
            in_use += monitors
        if backends:
            documents += [
                runbook(pack, config, alert, backends) for alert in dict.fromkeys(one.alert for one in in_use)
            ]
            # Of two sources that have one file, the first writes it.
            collectors = ChainMap(*map(dict, map(pack.collectors, pack.for_each_source(config))))
            documents += [Document(path, body) for path, body in collectors.items()]
    return deliver([*documents, *alertmanager.inhibit_file(inhibitions), *alertmanager.routes_file(config)], config)


def _instances(
    pack: Pack, alerts: list[Alert], config: Config, queries: PrometheusQueries | DatadogQueries
) -> list[AlertInstance]:
    return [
        one for alert in alerts for one in instances(pack, alert, config, partial(queries.filter_values, alert.signal))
    ]


def _for_prometheus(
    pack: Pack, config: Config, queries: PrometheusQueries, rules: list[AlertInstance]
) -> Iterator[Document]:
    yield from grafana.dashboards(pack, config, queries, rules)
    yield from prometheus_rules.alerting_rules(pack, config, queries, rules)
    yield from prometheus_rules.recording_rules(pack, config, queries)
    yield from query_files.promql(pack, queries)
    yield from autoscaler.for_prometheus(pack.policies(config), queries)
    yield from keep_rules(pack, [one.source for one in queries.dialect.members])


def _for_datadog(
    pack: Pack, config: Config, queries: DatadogQueries, monitors: list[AlertInstance]
) -> Iterator[Document]:
    yield datadog_dashboard.dashboard(pack, config, queries, monitors)
    yield from datadog_monitors.monitors(pack, config, queries, monitors)
    yield from query_files.datadog(pack, queries)
    yield from autoscaler.for_datadog(pack.policies(config), queries)
    yield from (Document(path, body) for path, body in queries.source.agent_configs.items())
