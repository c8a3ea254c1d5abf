"""A config becomes documents. Nothing here touches a file or the network."""

from collections import ChainMap, defaultdict
from collections.abc import Iterable
from functools import partial

from allocgauge.alerting.instances import AlertInstance, instances
from allocgauge.alerting.own_alerts import alerts_of
from allocgauge.backends.base import Queries
from allocgauge.backends.vendors import BACKENDS
from allocgauge.config.model import Config
from allocgauge.documents import Document
from allocgauge.model.alerts import Alert
from allocgauge.pack import Pack
from allocgauge.render.autoscaler import policy_files
from allocgauge.render.gitops import deliver
from allocgauge.render.runbooks import runbook


def build(config: Config) -> list[Document]:
    documents: list[Document] = []
    alerts_in_use: dict[Pack, list[Alert]] = defaultdict(list)
    step_conditions: dict[Pack, dict[str, list[str]]] = defaultdict(dict)  # as `runbook` takes them
    for backend in BACKENDS.values():
        alerts: dict[Pack, list[AlertInstance]] = {}
        for pack in config.packs:
            if pack.uses(config, backend.name):
                queries = backend.queries(pack, config)
                alerts[pack] = alert_instances(pack, alerts_of(pack, config), config, queries)
                alerts_in_use[pack] += (instance.alert for instance in alerts[pack])
                step_conditions[pack][backend.title] = [backend.name, *queries.source_ids]
        documents += backend.documents(config, alerts)
        for pack in alerts:
            documents += policy_files(backend, pack, config)
    for pack, in_use in alerts_in_use.items():
        documents += (runbook(pack, config, alert, step_conditions[pack]) for alert in dict.fromkeys(in_use))
        documents += _collector_configs(pack, config)
    return deliver(documents, config)


def alert_instances(pack: Pack, alerts: Iterable[Alert], config: Config, queries: Queries) -> list[AlertInstance]:
    """The alerts that the backend can have, split by their overrides and teams."""
    return [
        instance
        for alert in alerts
        if queries.can_alert_on(alert.signal)
        for instance in instances(pack, alert, config, partial(queries.filter_values, alert.signal))
    ]


def _collector_configs(pack: Pack, config: Config) -> list[Document]:
    """If two of the pack's sources have a file with the same path, the first source's file is written."""
    bodies = ChainMap(*(dict(pack.collectors(of_source)) for of_source in pack.for_each_source(config)))
    return [Document(path, body) for path, body in bodies.items()]
