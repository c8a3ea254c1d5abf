"""What `lint` offers in place of a query that misreads YARN."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from allocgauge.expr import Computed, Expr, Formula, Scope, Total
from allocgauge.kit.lint import figures, patterns
from allocgauge.kit.lint.checks import Query
from allocgauge.kit.lint.shape import Aggregation, Binary, MetricSelector, Node, path_to, swapped, valued
from allocgauge.model.signals import Signal
from allocgauge.packs.yarn import facts
from allocgauge.packs.yarn.lint.known_names import ALL, AMOUNTS, NODES, RESOURCE_WORDS, is_partitioned, is_root
from allocgauge.packs.yarn.lint.repeats import repeats
from allocgauge.packs.yarn.signals import clusters, nodes, queues

_RESOURCES = {one.name: one for one in facts.RESOURCES}
_USE = ("allocated", "allocated + reserved", "used")
_DEMAND = ("allocated + pending", "allocated + pending + reserved")
_SIZE = ("allocated + available", "allocated + available + reserved", "total", "guarantee")
_IN_USE = {
    *(f"{used} / {size}" for used in _USE for size in _SIZE),
    *(f"{size} - available / {size}" for size in ("total", "guarantee")),
    "allocated / available",
}
_OF_MAXIMUM = {f"{used} / maximum" for used in _USE}
_DEMANDED = {f"{demand} / {size}" for demand in _DEMAND for size in _SIZE}
_ON_NODES = {
    "mb": ("yarn.node.used_memory_mb", "yarn.node.avail_memory_mb"),
    "cores": ("yarn.node.used_virtual_cores", "yarn.node.available_virtual_cores"),
}


def _of_used_capacity(query: Query, reading: figures.Reading) -> Signal | None:
    named = [_RESOURCES[name] for name, words in RESOURCE_WORDS.items() if query.says(words)]
    if is_root(reading.series) and len(named) == 1:
        return clusters.ALLOCATED[named[0]]
    if reading.form != "share":
        return None  # no signal is a queue's share of the cluster
    return queues.OF_GUARANTEE[named[0]] if len(named) == 1 else queues.DOMINANT


def _of_nodes(reading: figures.Reading) -> Signal | None:
    if reading.form in ("busy", "busy / allocated"):
        return nodes.NODE_CPU
    if reading.form == "mean / limit":
        return nodes.OF_ALLOCATION[facts.VCORES]
    return nodes.NODE_ALLOCATED[_RESOURCES[reading.gauge.resource]] if reading.form in _IN_USE else None


def _available(one: facts.Resource, scope: Scope) -> Expr:
    """What is reserved is not available either. Root's use has it, unless a partition's is withheld."""
    size, allocated = (scope.roll_up(one.of(fact)) for fact in (facts.CLUSTER_SIZE, facts.CLUSTER_ALLOCATED))
    used = scope.roll_up(one.of(facts.USED).where(queue="root"))
    return size - ((used > allocated) | allocated)


def _of_the_cluster(reading: figures.Reading) -> Signal | None:
    if not (one := _RESOURCES.get(reading.gauge.resource)):
        return clusters.PENDING_CONTAINERS if reading.form == "pending" else None
    if reading.form in _IN_USE | _OF_MAXIMUM:
        return clusters.ALLOCATED[one]
    if reading.form in _DEMANDED:
        return clusters.DEMANDED[one]
    size, allocated, pending = map(one.of, (facts.CLUSTER_SIZE, facts.CLUSTER_ALLOCATED, facts.CLUSTER_PENDING))
    amounts: dict[str, Formula] = {
        "allocated": Total(allocated),
        "pending": Total(pending),
        "allocated + pending": Total(allocated + pending),
        "available": Computed(facts.CLUSTER, partial(_available, one)),
        **dict.fromkeys((*_SIZE, "maximum"), Total(size)),
    }
    # These amounts are not among the pack's signals, so they have no id.
    return Signal("", "", amounts[reading.form], "", "") if reading.form in amounts else None


def _signal(query: Query, reading: figures.Reading) -> Signal | None:
    if reading.gauge.role == "share":
        return None if reading.below else _of_used_capacity(query, reading)
    if NODES.of(reading.series):
        return _of_nodes(reading)
    if is_root(reading.series) and not is_partitioned(reading.series):
        return _of_the_cluster(reading)
    one = _RESOURCES.get(reading.gauge.resource)
    if one and reading.form in _IN_USE:
        return queues.OF_GUARANTEE[one]
    return queues.OF_MAXIMUM[one] if one and reading.form in _OF_MAXIMUM else None


def as_signal(query: Query, series: MetricSelector) -> Node | None:
    return figures.as_signal(ALL, _signal, query, series)


def for_the_cluster(query: Query, series: MetricSelector) -> Node | None:
    """Datadog has the cluster's amounts on the nodes."""
    if query.language == "datadog" and not patterns.divides_by(AMOUNTS, query.tree):
        return from_the_nodes(query, series)
    return as_signal(query, series)


def from_the_nodes(query: Query, series: MetricSelector) -> Node | None:
    """Each of the stock check's totals in the query, as a sum over nodes."""
    tree = query.tree
    for total in patterns.read_in(AMOUNTS, query.tree):
        gauge, names = AMOUNTS.of(total), _ON_NODES.get(total.name.rpartition("_")[2])
        *_, around, _ = path_to(total, query.tree)
        if not (gauge and names and isinstance(around, Aggregation)):
            return None
        used, free = (replace(around, op="sum", of=replace(total, name=name)) for name in names)
        on_nodes: dict[str, Node] = {"allocated": used, "available": free, "size": Binary("+", used, free)}
        if gauge.role not in on_nodes:
            return None
        tree = swapped(tree, around, on_nodes[gauge.role])
    return tree


def counted_once(query: Query, series: MetricSelector) -> Node:
    above = next(above for each, above in patterns.aggregations(query.tree) if each is series)
    return swapped(query.tree, series, replace(series, filters=(*series.filters, *repeats(series, above))))


def pending_in_capacity(query: Query) -> Iterator[tuple[Node, MetricSelector]]:
    """Each sum that adds what is pending to a size, and the pending series."""
    for node in valued(query.tree):
        added = [each for sign, each in patterns.addends(node) if sign > 0]
        # Pending + allocated - available is a shortfall, and has nothing added that is room.
        if len(added) > 1 and patterns.read_in(AMOUNTS.playing("available", "size"), *added):
            alone = (each for each in added if len(patterns.read_in(AMOUNTS, each)) == 1)
            yield from ((node, series) for series in patterns.read_in(AMOUNTS.playing("pending"), *alone))


def without_pending(query: Query, series: MetricSelector) -> Node | None:
    whole = next(node for node, each in pending_in_capacity(query) if each is series)
    path = path_to(series, whole)
    term = next(each for _, each in patterns.addends(whole) if any(each is step for step in path))
    match path_to(term, whole)[-2]:
        case Binary("+", left, right) as addition:
            return swapped(query.tree, addition, right if left is term else left)
    return None
