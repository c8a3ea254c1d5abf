"""A config becomes documents. Nothing here touches a file or the network."""

from collections.abc import Iterator

from allocgauge.alerting.instances import AlertInstance, instances
from allocgauge.config.model import Config
from allocgauge.documents import Document
from allocgauge.model.alerts import DATADOG, PROMETHEUS
from allocgauge.model.pack import Pack
from allocgauge.queries.datadog import DatadogQueries
from allocgauge.queries.prometheus import PrometheusQueries
from allocgauge.render import (
    alertmanager,
    autoscaler,
    datadog_dashboard,
    datadog_monitors,
    grafana,
    prometheus_rules,
    query_files,
)
from allocgauge.render.gitops import deliver
from allocgauge.render.keep_rules import keep_rules
from allocgauge.render.runbooks import runbook


def build(config: Config) -> list[Document]:
    packs = [pack for pack in config.packs if pack.uses_prometheus(config) or pack.uses_datadog(config)]
    alerts = {pack: [one for alert in pack.alerts for one in instances(pack, alert, config)] for pack in packs}
    documents = [document for pack in packs for document in _pack_documents(pack, config, alerts[pack])]
    inhibitions = [
        rule
        for pack in packs
        if pack.uses_prometheus(config)
        for rule in alertmanager.inhibit_rules(PrometheusQueries(pack, config), alerts[pack])
    ]
    return deliver([*documents, *alertmanager.inhibit_file(inhibitions)], config)


def _pack_documents(pack: Pack, config: Config, every_instance: list[AlertInstance]) -> Iterator[Document]:
    backends = {}
    policies = pack.policies(config)
    if pack.uses_prometheus(config):
        prometheus = PrometheusQueries(pack, config)
        backends["Prometheus"] = [PROMETHEUS]
        yield from grafana.dashboards(pack, config, prometheus)
        yield from prometheus_rules.alerting_rules(pack, config, prometheus, every_instance)
        yield from prometheus_rules.recording_rules(pack, config, prometheus)
        yield from query_files.promql(pack, prometheus)
        yield from autoscaler.for_prometheus(policies, prometheus)
        yield from keep_rules(pack, prometheus.dialect.source)
    if pack.uses_datadog(config):
        datadog = DatadogQueries(pack, config)
        backends["Datadog"] = [DATADOG, datadog.source.id]
        yield datadog_dashboard.dashboard(pack, config, datadog, every_instance)
        yield from datadog_monitors.monitors(pack, config, datadog, every_instance)
        yield from query_files.datadog(pack, datadog)
        yield from autoscaler.for_datadog(policies, datadog)
        yield from (Document(path, body) for path, body in datadog.source.agent_configs.items())
    yield from (runbook(pack, config, alert, backends) for alert in dict.fromkeys(one.alert for one in every_instance))
    yield from (Document(path, body) for path, body in pack.collectors(config).items())
