"""Builds the Prometheus source for the gauges from a config."""

from collections import defaultdict
from collections.abc import Collection

from allocgauge.expr import Expr, Given, Metric
from allocgauge.model.prometheus import Claim, Host, PrometheusSource, Spelling
from allocgauge.model.signals import Unavailable
from allocgauge.packs.yarn import facts
from allocgauge.packs.yarn.resources import GPU
from allocgauge.packs.yarn.settings import YarnConfig, YarnPrometheus, YarnSettings
from allocgauge.packs.yarn.signals import SIGNALS
from allocgauge.packs.yarn.signals.nodes import OF_CONTAINERS
from allocgauge.packs.yarn.signals.trust import SENTINEL_READINGS
from allocgauge.packs.yarn.sources.gauges import (
    clusters,
    kinds,
    nodemanagers,
    other_resources,
    outages,
    queues,
    trust,
    waiting,
)
from allocgauge.packs.yarn.sources.gauges.metrics import ACTIVE_NODES, MEMORY, RESOURCES, VCORES
from allocgauge.packs.yarn.sources.gauges.names import Naming
from allocgauge.packs.yarn.sources.gauges.shapes import at_root

_FACTS = queues.FACTS | waiting.FACTS | clusters.FACTS | nodemanagers.FACTS | outages.FACTS | trust.FACTS


def _stand_ins(missing: Collection[str]) -> dict[Metric, Expr]:
    """What to read in place of the gauges that the exporter leaves out.

    Reserved counts as 0. Root's memory replaces the count of nodes: it too is above 0 only on an active
    ResourceManager.
    """
    stand_ins: dict[Metric, Expr] = {}
    if "Reserved" in missing:
        stand_ins |= {resource.default.reserved: resource.default.allocated * 0 for resource in RESOURCES}
    if "NumActiveNMs" in missing:
        stand_ins[ACTIVE_NODES] = at_root(MEMORY.default.allocated + MEMORY.default.available).reduce("max", facts.RM)
    return stand_ins


def _given_guarantees(settings: YarnSettings) -> dict[Given, list[tuple[dict[str, str], float]]]:
    """The amounts in `yarn.guarantees`, each with the queue, partition and cluster that it is for."""
    given: dict[Given, list[tuple[dict[str, str], float]]] = defaultdict(list)
    for guarantee in settings.guarantees:
        where = {"queue": guarantee.queue, "partition": guarantee.partition}
        for resource, amount in ((VCORES, guarantee.vcores), (MEMORY, guarantee.memory_mb)):
            if amount and not guarantee.cluster:
                given[resource.given].append((where, amount))
            elif amount and guarantee.cluster and settings.prometheus.named_cluster_label:
                given[resource.given_in_cluster].append((where | {"cluster": guarantee.cluster}, amount))
    return given


def _labels(settings: YarnPrometheus, naming: Naming) -> dict[str, Spelling]:
    by_host = {"node": Host("node", naming.labels["node"].name)} if settings.names_nodes_by_host else {}
    return naming.labels | by_host


def _containers_only(settings: YarnPrometheus, naming: Naming) -> PrometheusSource:
    """The source for the key `nodemanagers`."""
    given = (*OF_CONTAINERS, SENTINEL_READINGS)
    gap = Unavailable("Only its NodeManagers are read, and allocgauge export does not report this cluster.")
    return PrometheusSource(
        id="nodemanagers",
        names={metric: series for metric, series in naming.metrics.items() if metric in nodemanagers.BESIDE_REST},
        labels={dim: spelling for dim, spelling in _labels(settings, naming).items() if dim in facts.CONTAINER},
        naming_labels=settings.names.naming_labels,
        facts=nodemanagers.OF_CONTAINERS,
        lacking={signal.id: gap for signal in SIGNALS if signal not in given},
        claim=Claim(
            nodemanagers.latest(VCORES.node_allocated, facts.ENDED_SCRAPES), frozenset(nodemanagers.OF_CONTAINERS)
        ),
        gives_way_to=("nodemanagers",),
    )


def source(config: YarnConfig) -> PrometheusSource:
    settings = config.yarn.prometheus
    naming = Naming(settings.exporter, settings.names, settings.resources)
    if settings.reads_only_nodemanagers:
        return _containers_only(settings, naming)
    return PrometheusSource(
        id="gauges",
        names=naming.metrics,
        labels=_labels(settings, naming),
        counts_clusters=ACTIVE_NODES,
        naming_labels=settings.names.naming_labels,
        stand_ins=_stand_ins(settings.names.missing),
        given=_given_guarantees(config.yarn),
        facts=_FACTS
        | other_resources.facts_of(settings.resources)
        | {facts.CONTRADICTED: kinds.contradicted(settings.declarations)},
        declared=kinds.traits(settings.kind) | {other_resources.GPUS_READ: GPU in settings.resources},
        lacking=outages.lacking(settings.names.missing) | other_resources.lacking(settings.resources),
        gives_way_to=("rest", "nodemanagers"),
    )
