"""Nomad's own Prometheus endpoint."""

from allocgauge.model.prometheus import Folded, Label, PrometheusSource, Series
from allocgauge.packs.nomad.metrics import METRICS
from allocgauge.packs.nomad.settings import NomadConfig


def source(config: NomadConfig) -> PrometheusSource:
    settings = config.nomad.prometheus
    folded = Folded(settings.job_label, "parent_id", suffix="/periodic-[0-9]+|/dispatch-.+", apart_by="alloc")
    return PrometheusSource(
        names={metric: Series(f"nomad_{metric.name.replace('.', '_')}") for metric in METRICS},
        labels={
            "job": folded if settings.child_jobs == "folded" else Label(settings.job_label),
            "parent": Label("parent_id"),
            "group": Label("task_group"),
            "alloc": Label("alloc_id"),
            "node": Label(settings.node_label),
            "team": Label(settings.team_label),
            "pool": Label("node_pool"),
            "class": Label("node_class"),
            "status": Label("node_status"),
            "eligibility": Label("node_scheduling_eligibility"),
        },
    )
