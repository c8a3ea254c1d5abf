"""Datadog's stock `yarn` check, with nothing added."""

from collections import defaultdict
from functools import partial
from itertools import permutations, starmap

from allocgauge.expr import Computed, Expr, Ratio, Scope, percent
from allocgauge.expr.switches import AnyOf, Holds, near
from allocgauge.expr.wildcards import ANY, is_pattern
from allocgauge.model.datadog import DatadogSource, Subset, Tag, cluster_tag, tag
from allocgauge.model.signals import Approximate, Exact, Unavailable, Variant
from allocgauge.packs.yarn.datadog import stock_metrics as m
from allocgauge.packs.yarn.datadog import stock_queues
from allocgauge.packs.yarn.datadog.cases import FILL
from allocgauge.packs.yarn.datadog.stock_metrics import MEMORY, VCORES, Resource
from allocgauge.packs.yarn.settings import Guarantee, YarnSettings

_QUEUE_KEYS = ("queue_name", "sub_queue_name")
_LEVELS = (Subset(("queue_name",), "top-level queues"), Subset(("sub_queue_name",), "sub queues"))
_WHOLE_CLUSTER = "1 if the default partition has the fault, however many queues share it."


def _queue_tags(queue: str) -> dict[str, str]:
    """A full path fixes the level. A short name may be on either."""
    match queue.split("."):
        case ["root", "*"]:
            return dict.fromkeys(_QUEUE_KEYS, ANY)
        case [*_, "*"]:
            return {}
        case ["root", child]:
            return {"queue_name": child}
        case ["root", _, grandchild]:
            return {"sub_queue_name": grandchild}
        case [name]:
            return dict.fromkeys(_QUEUE_KEYS, name)
    return {}


def _queue_doubt(queue: str) -> str:
    if not is_pattern(queue) or queue == "root.*":
        return ""
    return (
        "the stock check does not say whose child a queue is; list the queues, or set yarn.datadog.source: openmetrics"
    )


def _once(metric: Expr, scope: Scope) -> Expr:
    return scope.roll_up(metric, "max")


def _has_applications(scope: Scope) -> Expr:
    return _once(m.APPS_RUNNING, scope) + _once(m.APPS_PENDING, scope) > 0


def _pending(scope: Scope) -> Expr:
    return (_once(m.PENDING_CONTAINERS, scope) >= 0) * Holds(_has_applications(scope))


def _phantom(scope: Scope) -> Expr:
    return Holds(_once(m.PENDING_CONTAINERS, scope) > _pending(scope))


def _negative(scope: Scope) -> Expr:
    memory, vcores, pending = (
        scope.roll_up(one, "min") < 0 for one in (MEMORY.allocated, VCORES.allocated, m.PENDING_CONTAINERS)
    )
    return Holds(AnyOf(AnyOf(memory, vcores), pending))


def _nodes_gap(scope: Scope) -> Expr:
    """Drift moves the total as far as it moves the allocated vcores, and unlike them the total stands still."""
    nodes = scope.roll_up(VCORES.node_used + VCORES.node_available)
    return percent(scope.roll_up(VCORES.total) - nodes, nodes)


def _drifted(scope: Scope) -> Expr:
    """Labelled nodes open a gap too, but leave root's share as it should be."""
    return Holds(Holds(AnyOf(near(_nodes_gap(scope), 0, 0.001), stock_queues.totals_hold(scope))) < 1)


def _default_partition(resource: Resource, scope: Scope) -> Expr:
    return Ratio.together(resource.allocated, resource.total).build(scope).only(stock_queues.totals_hold(scope))


def _full_while_waiting(scope: Scope) -> Expr:
    return _once(m.ROOT_USED_SHARE, scope).only(_pending(scope) > 0)


def _variants() -> dict[str, Variant]:
    of_cluster = partial(Computed, m.CLUSTER)
    found: dict[str, Variant] = {
        "yarn.cluster.containers.pending": Approximate(
            of_cluster(_pending), "Phantom demand counts for as long as the cluster has any application."
        ),
        "yarn.partition.waiting.allocated": Approximate(
            of_cluster(_full_while_waiting), "High by what is reserved. Work that waits in any partition counts."
        ),
        "yarn.trust.negative_totals": Approximate(of_cluster(_negative), _WHOLE_CLUSTER),
        "yarn.trust.drifted_queues": Approximate(
            of_cluster(_drifted), f"{_WHOLE_CLUSTER} Drift of less than 1% of the cluster is missed."
        ),
        "yarn.trust.phantom_pending": Approximate(
            of_cluster(_phantom), f"{_WHOLE_CLUSTER} It shows only while the cluster has no application."
        ),
        "yarn.trust.nodes_gap": Approximate(
            of_cluster(_nodes_gap), "It compares YARN's total with the nodes' sum, so labelled nodes are a gap too."
        ),
        "yarn.trust.active_resourcemanagers": Approximate(
            of_cluster(lambda scope: Holds(_once(m.ACTIVE_NODES, scope) > 0)),
            "At most 1. While all are on standby the check fails, which shows as missing telemetry.",
        ),
    }
    for one in (VCORES, MEMORY):
        of_nodes = Exact(Ratio.together(one.node_used, one.node_used + one.node_available))
        found |= {
            f"yarn.cluster.{one.name}.allocated": of_nodes,
            f"yarn.node.{one.name}.allocated": of_nodes,
            f"yarn.partition.{one.name}.allocated": Approximate(
                of_cluster(partial(_default_partition, one)), "Within 1 point: withheld once totals drift further."
            ),
            f"yarn.usual.root_{one.name}": Exact(Ratio.together(one.allocated, one.allocated + one.available)),
        }
    return found


def _tags_of(guarantee: Guarantee) -> frozenset[str]:
    """Empty if the check does not report the queue, or its partition."""
    return frozenset(() if guarantee.partition else starmap(tag, _queue_tags(guarantee.queue).items()))


def namesakes(settings: YarnSettings) -> dict[Guarantee, Guarantee]:
    """Each guarantee whose queue has the same tag as another's in its cluster, and that other."""
    by_tag = defaultdict(list)
    for one in settings.guarantees:
        by_tag[_tags_of(one)].append(one)
    return {
        one: other
        for tags, alike in by_tag.items()
        if tags
        for one, other in permutations(alike, 2)
        if one.queue != other.queue and (one.cluster == other.cluster or not (one.cluster and other.cluster))
    }


def source(settings: YarnSettings) -> DatadogSource:
    confused = namesakes(settings)
    guarantees = [one for one in settings.guarantees if _tags_of(one) and one not in confused]
    return DatadogSource(
        id="agent-check",
        title="the stock yarn check",
        names=m.NAMES,
        tags={
            "cluster": cluster_tag(settings.datadog.cluster_label or "yarn_cluster", settings.datadog.monitors_by_env),
            "queue": Tag(_QUEUE_KEYS, _queue_tags, _LEVELS, _queue_doubt),
            "node": Tag(("node_id",)),
        },
        variants=_variants() | stock_queues.variants(guarantees),
        otherwise=Unavailable("The stock check lacks it.", "Set `yarn.datadog.source: openmetrics`."),
        scope=(
            "Queues are the Capacity Scheduler's children and grandchildren of root, in the default partition, by "
            "short name. Of two grandchildren with one name, only one is seen."
        ),
        fill=FILL,
    )
