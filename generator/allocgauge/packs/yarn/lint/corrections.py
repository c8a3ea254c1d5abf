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

_RESOURCES = {resource.name: resource for resource in facts.RESOURCES}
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


def _of_used_capacity(query: Query, figure: figures.ParsedFigure) -> Signal | None:
    named = [_RESOURCES[name] for name, words in RESOURCE_WORDS.items() if query.says(words)]
    if is_root(figure.series) and len(named) == 1:
        return clusters.ALLOCATED[named[0]]
    if figure.form != "share":
        return None  # no signal is a queue's share of the cluster
    return queues.OF_GUARANTEE[named[0]] if len(named) == 1 else queues.DOMINANT


def _of_nodes(figure: figures.ParsedFigure) -> Signal | None:
    if figure.form in ("busy", "busy / allocated"):
        return nodes.NODE_CPU
    if figure.form == "mean / limit":
        return nodes.OF_ALLOCATION[facts.VCORES]
    return nodes.NODE_ALLOCATED[_RESOURCES[figure.gauge.resource]] if figure.form in _IN_USE else None


def _available(resource: facts.Resource, scope: Scope) -> Expr:
    """The cluster's size less its use, which includes reservations.

    Root's use counts the reservations, unless some partition's use is withheld. So the larger of root's use and the
    cluster's allocation is taken.
    """
    size, allocated = (scope.roll_up(resource.of(fact)) for fact in (facts.CLUSTER_SIZE, facts.CLUSTER_ALLOCATED))
    used = scope.roll_up(resource.of(facts.USED).where(queue="root"))
    return size - ((used > allocated) | allocated)


def _of_the_cluster(figure: figures.ParsedFigure) -> Signal | None:
    if not (resource := _RESOURCES.get(figure.gauge.resource)):
        return clusters.PENDING_CONTAINERS if figure.form == "pending" else None
    if figure.form in _IN_USE | _OF_MAXIMUM:
        return clusters.ALLOCATED[resource]
    if figure.form in _DEMANDED:
        return clusters.DEMANDED[resource]
    size, allocated, pending = map(resource.of, (facts.CLUSTER_SIZE, facts.CLUSTER_ALLOCATED, facts.CLUSTER_PENDING))
    amounts: dict[str, Formula] = {
        "allocated": Total(allocated),
        "pending": Total(pending),
        "allocated + pending": Total(allocated + pending),
        "available": Computed(facts.CLUSTER, partial(_available, resource)),
        **dict.fromkeys((*_SIZE, "maximum"), Total(size)),
    }
    # These amounts are not among the pack's signals, so they have no id.
    return Signal("", "", amounts[figure.form], "", "") if figure.form in amounts else None


def _signal(query: Query, figure: figures.ParsedFigure) -> Signal | None:
    if figure.gauge.role == "share":
        return None if figure.below else _of_used_capacity(query, figure)
    if NODES.of(figure.series):
        return _of_nodes(figure)
    if is_root(figure.series) and not is_partitioned(figure.series):
        return _of_the_cluster(figure)
    resource = _RESOURCES.get(figure.gauge.resource)
    if resource and figure.form in _IN_USE:
        return queues.OF_GUARANTEE[resource]
    return queues.OF_MAXIMUM[resource] if resource and figure.form in _OF_MAXIMUM else None


def as_signal(query: Query, series: MetricSelector) -> Node | None:
    return figures.as_signal(ALL, _signal, query, series)


def for_the_cluster(query: Query, series: MetricSelector) -> Node | None:
    """Replaces root's totals by the cluster's. On Datadog, an amount outside a ratio becomes a sum over the nodes."""
    if query.language == "datadog" and not patterns.divides_by(AMOUNTS, query.tree):
        return from_the_nodes(query, series)
    return as_signal(query, series)


def from_the_nodes(query: Query, series: MetricSelector) -> Node | None:
    """Replaces each of the stock check's cluster totals in the query by a sum over the nodes."""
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
    """Adds the filters that keep a sum from counting any amount twice."""
    above = next(above for candidate, above in patterns.aggregations(query.tree) if candidate is series)
    return swapped(query.tree, series, replace(series, filters=(*series.filters, *repeats(series, above))))


def pending_in_capacity(query: Query) -> Iterator[tuple[Node, MetricSelector]]:
    """Each sum that adds what is pending to a size, paired with its pending series."""
    for node in valued(query.tree):
        added = [term for sign, term in patterns.addends(node) if sign > 0]
        # Pending + allocated - available is a shortfall. It passes, because neither room nor a size is added.
        if len(added) > 1 and patterns.read_in(AMOUNTS.playing("available", "size"), *added):
            alone = (term for term in added if len(patterns.read_in(AMOUNTS, term)) == 1)
            yield from ((node, series) for series in patterns.read_in(AMOUNTS.playing("pending"), *alone))


def without_pending(query: Query, series: MetricSelector) -> Node | None:
    whole = next(node for node, pending in pending_in_capacity(query) if pending is series)
    path = path_to(series, whole)
    term = next(addend for _, addend in patterns.addends(whole) if any(addend is step for step in path))
    match path_to(term, whole)[-2]:
        case Binary("+", left, right) as addition:
            return swapped(query.tree, addition, right if left is term else left)
    return None
