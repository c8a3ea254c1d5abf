"""The gauges as a source, under one config."""

from collections import defaultdict

from allocgauge.expr import Given
from allocgauge.model.prometheus import PrometheusSource
from allocgauge.packs.yarn import facts
from allocgauge.packs.yarn.settings import YarnConfig, YarnSettings
from allocgauge.packs.yarn.sources.gauges import (
    absolute_capacities,
    clusters,
    demand,
    faults,
    kinds,
    names,
    nodemanagers,
    queues,
)
from allocgauge.packs.yarn.sources.gauges.metrics import MEMORY, VCORES

_FACTS = queues.FACTS | demand.FACTS | clusters.FACTS | nodemanagers.FACTS | faults.FACTS


def _given(settings: YarnSettings) -> dict[Given, list[tuple[dict[str, str], float]]]:
    given: dict[Given, list[tuple[dict[str, str], float]]] = defaultdict(list)
    for one in settings.guarantees:
        where = {"queue": one.queue, "partition": one.partition}
        for resource, amount in ((VCORES, one.vcores), (MEMORY, one.memory_mb)):
            if amount and not one.cluster:
                given[resource.given].append((where, amount))
            elif amount and one.cluster and settings.prometheus.cluster_label:
                given[resource.given_in_cluster].append((where | {"cluster": one.cluster}, amount))
    return given


def source(config: YarnConfig) -> PrometheusSource:
    settings = config.yarn.prometheus
    return PrometheusSource(
        names=names.names(settings.exporter),
        labels=names.labels(settings.exporter),
        given=_given(config.yarn),
        facts=_FACTS | {facts.CONTRADICTED: kinds.contradicted(settings.declarations)},
        declared=kinds.traits(settings.declared),
        # The key `capacities` is older than `kind`, and has always come with this record.
        records=(absolute_capacities.SEEN,) if settings.capacities == "absolute" else (),
    )
