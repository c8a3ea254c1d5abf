"""A config becomes documents. Nothing here touches a file or the network."""

from collections import ChainMap
from collections.abc import Iterator, Sequence
from functools import partial

from allocgauge.alerting.instances import AlertInstance, instances
from allocgauge.alerting.own_alerts import alerts_of
from allocgauge.backends.base import Backend
from allocgauge.backends.vendors import BACKENDS, backends_of
from allocgauge.config.model import Config
from allocgauge.documents import Document
from allocgauge.pack import Pack
from allocgauge.render.autoscaler import policy_files
from allocgauge.render.gitops import deliver
from allocgauge.render.runbooks import runbook


def build(config: Config) -> list[Document]:
    documents: list[Document] = []
    alerts_in_use: dict[Pack, list[AlertInstance]] = {}
    for backend in BACKENDS.values():
        packs = [pack for pack in config.packs if pack.uses(config, backend.name)]
        alerts = {pack: _alert_instances(backend, pack, config) for pack in packs}
        documents += backend.documents(config, alerts)
        for pack in packs:
            documents += policy_files(backend, pack, config)
            alerts_in_use.setdefault(pack, []).extend(alerts[pack])
    for pack, of_pack in alerts_in_use.items():
        documents += _runbooks(pack, config, of_pack)
        documents += _collector_configs(pack, config)
    return deliver(documents, config)


def _alert_instances(backend: Backend, pack: Pack, config: Config) -> list[AlertInstance]:
    queries = backend.queries(pack, config)
    return [
        instance
        for alert in alerts_of(pack, config)
        if queries.can_alert_on(alert.signal)
        for instance in instances(pack, alert, config, partial(queries.filter_values, alert.signal))
    ]


def _runbooks(pack: Pack, config: Config, in_use: Sequence[AlertInstance]) -> Iterator[Document]:
    step_conditions = {
        backend.title: [backend.name, *backend.queries(pack, config).source_ids]
        for backend in backends_of(pack, config)
    }
    for alert in dict.fromkeys(instance.alert for instance in in_use):
        yield runbook(pack, config, alert, step_conditions)


def _collector_configs(pack: Pack, config: Config) -> list[Document]:
    """If two of the pack's sources have a file with the same path, the first source's file is written."""
    bodies = ChainMap(*(dict(pack.collectors(of_source)) for of_source in pack.for_each_source(config)))
    return [Document(path, body) for path, body in bodies.items()]
