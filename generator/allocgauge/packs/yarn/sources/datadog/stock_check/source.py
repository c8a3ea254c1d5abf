"""The facts of clusters and nodes from the stock check, how it tags queues, and the source as a whole."""

from collections import defaultdict
from collections.abc import Mapping
from itertools import permutations, starmap

from allocgauge.expr import Computed, Expr, Fact, Scope
from allocgauge.expr.switches import AnyOf, Holds
from allocgauge.expr.wildcards import ANY, is_pattern
from allocgauge.kit.datadog.readings import FactKey, Reading, by_scope, summed
from allocgauge.kit.settings.datadog import cluster_tag
from allocgauge.model.datadog import DatadogSource, Subset, Tag, tag
from allocgauge.model.diagnosis import Cause, State
from allocgauge.model.signals import Approximate, Unavailable, Variant
from allocgauge.packs.yarn import facts
from allocgauge.packs.yarn.facts import CLUSTER
from allocgauge.packs.yarn.settings import Guarantee, YarnSettings
from allocgauge.packs.yarn.signals.queues import ALLOCATED
from allocgauge.packs.yarn.sources.datadog.outages import NodeCounts
from allocgauge.packs.yarn.sources.datadog.readings import ANY_APPLICATION, FILL, LACKING, for_each, variants
from allocgauge.packs.yarn.sources.datadog.stock_check import conditions, monitors, queues
from allocgauge.packs.yarn.sources.datadog.stock_check import metrics as m
from allocgauge.packs.yarn.sources.datadog.stock_check.metrics import MEMORY, VCORES, StockResource

_QUEUE_KEYS = ("queue_name", "sub_queue_name")
_LEVELS = (Subset(("queue_name",), "top-level queues"), Subset(("sub_queue_name",), "sub queues"))
_VCORES_OF_NODES = VCORES.node_used + VCORES.node_available
_WHOLE_CLUSTER = "1 if the default partition has the fault, however many queues share it."


_SHARES_DO_NOT_ADD_UP = Cause(
    "shares-do-not-add-up",
    State.NOTE,
    "Root's children do not add up to 100%, as with absolute capacities, or when the check leaves queues out. Their "
    "shares are withheld, and YarnQueueStarved fires only for a queue that holds nothing, in every cluster that the "
    "same monitor watches.",
    f"{queues.LIST_THE_QUEUE} To keep other clusters apart, give YarnQueueStarved an override for this one.",
)


# MAX_DETAILED_QUEUES in https://github.com/DataDog/integrations-core/blob/master/yarn/datadog_checks/yarn/yarn.py
_MOST_QUEUES = 100
_QUEUE_LIMIT = Cause(
    "queue-limit",
    State.NOTE,
    f"The stock check reports {_MOST_QUEUES} queues, which is where it stops. Any later queue has no figure, and no "
    "monitor sees it.",
    "Set yarn.datadog.source: rest, or openmetrics. No option raises the limit, but queues in the check's "
    "queue_blacklist do not count against it.",
)


def _at_queue_limit(scope: Scope) -> Expr:
    """Each Agent sends its own copy of every queue, and one of root."""
    return scope.roll_up(m.MAX_SHARE, "count") / scope.roll_up(m.ROOT_SHARE, "count") > _MOST_QUEUES - 0.5


def _siblings_do_not_add_up(scope: Scope) -> Expr:
    return conditions.siblings_off_by(scope) > conditions.SIBLINGS_TOLERANCE


def _queue_tags(queue: str) -> dict[str, str]:
    """The tags of which a queue's series have one, or none if the check does not report the queue.

    `root.etl` has `queue_name:etl`, and `root.etl.daily` has `sub_queue_name:daily`. A short name may have either tag.
    """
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


def _queue_name_warning(queue: str) -> str:
    if not is_pattern(queue) or queue == "root.*":
        return ""
    return (
        "the stock check does not say whose child a queue is; list the queues, or set yarn.datadog.source: openmetrics"
    )


def _deduplicated(metric: Expr, scope: Scope) -> Expr:
    """With an Agent on each ResourceManager, every value arrives twice."""
    return scope.roll_up(metric, "max")


def _has_applications(scope: Scope) -> Expr:
    return _deduplicated(m.APPS_RUNNING, scope) + _deduplicated(m.APPS_PENDING, scope) > 0


def _pending(scope: Scope) -> Expr:
    return (_deduplicated(m.PENDING_CONTAINERS, scope) >= 0) * Holds(_has_applications(scope))


def _phantom(scope: Scope) -> Expr:
    return Holds(_deduplicated(m.PENDING_CONTAINERS, scope) > _pending(scope))


def _negative(scope: Scope) -> Expr:
    memory, vcores, pending = (
        scope.roll_up(gauge, "min") < 0 for gauge in (MEMORY.allocated, VCORES.allocated, m.PENDING_CONTAINERS)
    )
    return Holds(AnyOf(AnyOf(memory, vcores), pending))


def _vcores_on_no_node(scope: Scope) -> Expr:
    """The cluster's total less the sum of its nodes' sizes.

    Drift moves the total as far as it moves the allocated vcores, and unlike them, the total is otherwise steady.
    """
    return scope.roll_up(VCORES.total) - scope.roll_up(_VCORES_OF_NODES)


def _active(scope: Scope) -> Expr:
    """1 if the cluster has an active node or a container. A node that drains is not active, but holds containers."""
    return Holds(AnyOf(_deduplicated(m.ACTIVE_NODES, scope) > 0, _deduplicated(m.ALL_CONTAINERS, scope) > 0))


def _of_resource(resource: StockResource) -> dict[Fact, Reading]:
    within_a_point = "Within 1 point: withheld once totals drift further, or another resource such as GPUs leads."
    return {
        **dict.fromkeys((facts.CLUSTER_SIZE, facts.NODE_SIZE), summed(resource.node_used + resource.node_available)),
        **dict.fromkeys((facts.CLUSTER_ALLOCATED, facts.NODE_ALLOCATED), summed(resource.node_used)),
        **dict.fromkeys((facts.PARTITION_ALLOCATED, facts.ROOT_ALLOCATED), summed(resource.allocated)),
        facts.PARTITION_SIZE: by_scope(
            lambda scope: scope.roll_up(resource.total).only(conditions.totals_hold(scope)), CLUSTER, within_a_point
        ),
        facts.ROOT_AVAILABLE: summed(resource.available),
    }


_READINGS: dict[FactKey, Reading] = {
    **for_each(_of_resource, VCORES, MEMORY),
    facts.CLUSTER_PENDING_CONTAINERS: by_scope(_pending, CLUSTER, ANY_APPLICATION),
    facts.NEGATIVE_TOTALS: by_scope(_negative, CLUSTER, _WHOLE_CLUSTER),
    facts.DRIFTED: by_scope(
        lambda scope: Holds(conditions.totals_have_drifted(scope)),
        CLUSTER,
        f"{_WHOLE_CLUSTER} Drift of less than 1% of the cluster is missed.",
    ),
    facts.PHANTOM_PENDING: by_scope(
        _phantom, CLUSTER, f"{_WHOLE_CLUSTER} It shows only while the cluster has no application."
    ),
    facts.VCORES_ON_NO_NODE: by_scope(
        _vcores_on_no_node, CLUSTER, "It compares YARN's total with the nodes' sum, so labelled nodes are a gap too."
    ),
    facts.VCORES_OF_NODES: summed(_VCORES_OF_NODES),
    facts.ACTIVE: by_scope(
        _active,
        CLUSTER,
        "At most 1. While all are on standby the check fails, which shows as missing telemetry.",
    ),
}
_NODE_COUNTS = NodeCounts(
    running=m.ACTIVE_NODES,
    unhealthy=m.UNHEALTHY_NODES,
    lost=m.LOST_NODES,
    in_any_state=m.ALL_NODES,
    reducer="max",  # with an Agent on each ResourceManager, every value arrives twice
    gaps="Over several clusters it is the largest count, not their sum.",
)
_NO_RESERVATIONS = Unavailable(
    "The stock check counts a queue's reservations in its use, and does not report them apart.",
    "Set `yarn.datadog.source: rest`, or `openmetrics`.",
)
_OWN_VARIANTS: dict[str, Variant] = {
    **LACKING,
    **_NODE_COUNTS.variants,
    **dict.fromkeys((signal.id for signal in ALLOCATED.values()), _NO_RESERVATIONS),
    "yarn.partition.waiting.allocated": Approximate(
        Computed(CLUSTER, lambda scope: _deduplicated(m.ROOT_USED_SHARE, scope).only(_pending(scope) > 0)),
        "High by what is reserved. Work that waits in any partition counts.",
    ),
}


def _tags_of(guarantee: Guarantee) -> frozenset[str]:
    """The tags of the guarantee's queue. There are none if the check does not report the queue, or its partition."""
    return frozenset(() if guarantee.partition else starmap(tag, _queue_tags(guarantee.queue).items()))


def _of_roots_children(tags: Mapping[str, str]) -> Mapping[str, str] | None:
    """A grandchild's use is in that of some child of root too. A child gets its full path, by which teams own it."""
    return {**tags, "queue_name": f"root.{tags['queue_name']}"} if "queue_name" in tags else None


def tag_clashes(settings: YarnSettings) -> dict[Guarantee, Guarantee]:
    """Maps a guarantee to another in its cluster whose queue has the same tag, as root.a.x and root.b.x do."""
    by_tag = defaultdict(list)
    for guarantee in settings.guarantees:
        by_tag[_tags_of(guarantee)].append(guarantee)
    return {
        guarantee: other
        for tags, alike in by_tag.items()
        if tags
        for guarantee, other in permutations(alike, 2)
        if guarantee.queue != other.queue
        and (guarantee.cluster == other.cluster or not (guarantee.cluster and other.cluster))
    }


def source(settings: YarnSettings) -> DatadogSource:
    clashes = tag_clashes(settings)
    guarantees = [guarantee for guarantee in settings.guarantees if _tags_of(guarantee) and guarantee not in clashes]
    return DatadogSource(
        id="agent-check",
        title="the stock yarn check",
        names=m.NAMES,
        tags={
            "cluster": cluster_tag(settings.datadog, "yarn_cluster"),
            "queue": Tag(_QUEUE_KEYS, _queue_tags, _LEVELS, _queue_name_warning),
            "top_level": Tag(("queue_name",)),
            "node": Tag(("node_id",)),
        },
        variants=variants(_READINGS | queues.readings(guarantees)) | queues.own_formulas(guarantees) | _OWN_VARIANTS,
        otherwise=Unavailable("The stock check lacks it.", "Set `yarn.datadog.source: rest`, or `openmetrics`."),
        caveats={
            "cluster": "Pending and partition figures are approximate: before you add nodes, check in YARN's UI that "
            "an application really waits.",
            "queue": "Shares are approximate, and left blank where they could be over 2% off: vcores in a queue of "
            f"under {conditions.LEAST_VCORES} or under the default calculator, and both where root's children do not "
            "add up to 100%, as with absolute capacities. So are those of a queue that GPUs lead, and of clusters that "
            f"differ in size: select one. The amounts are exact. {queues.LIST_THE_QUEUE}",
            "trust": "These counts are approximate: 1 means that the default partition has the fault, in any number "
            "of queues.",
        },
        scope=(
            "Queues are the Capacity Scheduler's children and grandchildren of root, in the default partition, by "
            "short name. Of two grandchildren with one name, only one is seen."
        ),
        target_tag="host",
        history_tags=_of_roots_children,
        history_caution=(
            "The stock yarn check does not say whose child a queue is, so each child of root stands for all below it. "
            "For those queues and their teams, set yarn.datadog.source: rest."
        ),
        fill=FILL,
        watches=monitors.watches(guarantees) | _NODE_COUNTS.watches,
        amounts=queues.AMOUNTS,
        symptoms={
            _QUEUE_LIMIT: ("cluster", Computed(CLUSTER, _at_queue_limit)),
            _SHARES_DO_NOT_ADD_UP: ("cluster", Computed(CLUSTER, _siblings_do_not_add_up)),
        },
    )
