"""The gauges as a source, under one config."""

from allocgauge.model.prometheus import PrometheusSource
from allocgauge.packs.yarn import facts
from allocgauge.packs.yarn.settings import YarnConfig
from allocgauge.packs.yarn.sources.gauges import (
    absolute_capacities,
    clusters,
    demand,
    faults,
    given_guarantees,
    kinds,
    names,
    nodemanagers,
    queues,
    waiting,
)

_FACTS = queues.FACTS | demand.FACTS | waiting.FACTS | clusters.FACTS | nodemanagers.FACTS | faults.FACTS


def source(config: YarnConfig) -> PrometheusSource:
    settings = config.yarn.prometheus
    return PrometheusSource(
        id="gauges",
        names=names.names(settings.exporter),
        labels=names.labels(settings.exporter),
        given=given_guarantees.amounts(config.yarn),
        facts=_FACTS | {facts.CONTRADICTED: kinds.contradicted(settings.declarations)},
        declared=kinds.traits(settings.declared),
        # The key `capacities` is older than `kind`, and has always come with this record.
        records=(absolute_capacities.SEEN,) if settings.capacities == "absolute" else (),
    )
