"""The guarantees that the config gives in `yarn.guarantees`."""

from collections import defaultdict

from allocgauge.expr import Expr, Given
from allocgauge.packs.yarn.settings import YarnSettings
from allocgauge.packs.yarn.sources.gauges.metrics import MEMORY, VCORES, Resource
from allocgauge.packs.yarn.sources.gauges.shapes import each_resource, every_partition, spread


def _for_each_resourcemanager(resource: Resource) -> Expr:
    queues = every_partition(resource.default.available, resource.partitioned.available)
    return spread(resource.given_in_cluster, over=queues) | spread(resource.given, over=queues)


GUARANTEED = each_resource(_for_each_resourcemanager)


def amounts(settings: YarnSettings) -> dict[Given, list[tuple[dict[str, str], float]]]:
    given: dict[Given, list[tuple[dict[str, str], float]]] = defaultdict(list)
    for one in settings.guarantees:
        where = {"queue": one.queue, "partition": one.partition}
        for resource, amount in ((VCORES, one.vcores), (MEMORY, one.memory_mb)):
            if amount and not one.cluster:
                given[resource.given].append((where, amount))
            elif amount and one.cluster and settings.prometheus.named_cluster_label:
                given[resource.given_in_cluster].append((where | {"cluster": one.cluster}, amount))
    return given
