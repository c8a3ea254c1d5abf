"""Nomad's own Prometheus endpoint, under whatever names a collector gives it."""

from allocgauge.expr import Metric, Unit
from allocgauge.model.prometheus import Folded, Label, PrometheusSource, Series, Spelling
from allocgauge.packs.nomad.metrics import LABELS, METRICS
from allocgauge.packs.nomad.settings import NomadConfig, NomadNames
from allocgauge.packs.nomad.signals.drivers import DRIVERS


def _series(metric: Metric, names: NomadNames) -> Series:
    usual_name = f"nomad_{metric.name.replace('.', '_')}"
    return names.renamed(metric.name) or Series(names.around(usual_name, is_counter=metric.unit == Unit.EVENTS))


def source(config: NomadConfig) -> PrometheusSource:
    settings, names = config.nomad.prometheus, config.nomad.prometheus.names
    labels: dict[str, Spelling] = {dim: Label(names.label(dim, usual)) for dim, usual in LABELS.items()}
    folded = Folded(settings.job_label, labels["parent"].name, "/periodic-[0-9]+|/dispatch-.+", apart_by="alloc")
    labels["job"] = folded if settings.child_jobs == "folded" else Label(settings.job_label)
    labels["job_id"] = Label(settings.job_label)
    return PrometheusSource(
        names={metric: _series(metric, names) for metric in METRICS},
        labels=labels | {"node": Label(settings.node_label), "team": Label(settings.team_label)},
        declared={trait: True for key, (trait, _) in DRIVERS.items() if settings.declarations.get(key) == "false"},
        naming_labels=names.naming_labels,
    )
