"""The gauges as a source, under one config."""

from collections.abc import Collection

from allocgauge.expr import Expr, Metric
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
    nodemanagers,
    queues,
    waiting,
)
from allocgauge.packs.yarn.sources.gauges.metrics import ACTIVE_NODES, MEMORY, RESOURCES
from allocgauge.packs.yarn.sources.gauges.names import Naming
from allocgauge.packs.yarn.sources.gauges.shapes import at_root

_FACTS = queues.FACTS | demand.FACTS | waiting.FACTS | clusters.FACTS | nodemanagers.FACTS | faults.FACTS


def _stand_ins(missing: Collection[str]) -> dict[Metric, Expr]:
    """Root's memory stands in for the count of nodes: it too is above 0 only on an active ResourceManager."""
    found: dict[Metric, Expr] = {}
    if "Reserved" in missing:
        found |= {one.default.reserved: one.default.allocated * 0 for one in RESOURCES}
    if "NumActiveNMs" in missing:
        found[ACTIVE_NODES] = at_root(MEMORY.default.allocated + MEMORY.default.available).reduce("max", facts.RM)
    return found


def source(config: YarnConfig) -> PrometheusSource:
    settings = config.yarn.prometheus
    naming = Naming(settings.exporter, settings.names)
    return PrometheusSource(
        id="gauges",
        names=naming.metrics,
        labels=naming.labels,
        counts_clusters=ACTIVE_NODES,
        naming_labels=settings.names.naming_labels,
        stand_ins=_stand_ins(settings.names.missing),
        given=given_guarantees.amounts(config.yarn),
        facts=_FACTS | {facts.CONTRADICTED: kinds.contradicted(settings.declarations)},
        declared=kinds.traits(settings.declared),
        # No signal needs this record then, but it is a released name, which users' own queries may read.
        records=(absolute_capacities.SEEN,) if settings.capacities == "absolute" else (),
    )
