"""How large partitions and clusters are, and how much of them is allocated."""

from allocgauge.expr import Call, Expr, Named
from allocgauge.packs.yarn import books
from allocgauge.packs.yarn.books import ACTIVE, at_root, default_partition, every_partition, labelled
from allocgauge.packs.yarn.metrics import CLUSTER, MEMORY, RESOURCES, RM, VCORES, Resource, Totals


def _overshot(totals: Totals) -> Expr:
    """Reservations may go past the size of a partition, and Available, which stops at 0, hides by how much."""
    return (totals.reserved > 0).only(totals.available.equals(0))


def whole(totals: Totals) -> Expr:
    """For root, the size of its partition."""
    return (totals.booked + totals.available).unless(_overshot(totals))


def _unallocated(totals: Totals) -> Expr:
    """For root, what its partition has left. Unlike Allocated, this does not drift."""
    return (totals.available + totals.reserved).unless(_overshot(totals))


def _only_label(resource: Resource) -> Expr:
    """A cluster's only label has all the nodes outside the default partition, whatever its books say."""
    labels = labelled(at_root(resource.partitioned.available))
    rest = books.spread(resource.capability - books.DEFAULT_SIZE[resource], over=labels)
    return rest.only(labels.reduce("count", RM).equals(1))


def _partition_size(resource: Resource) -> Expr:
    stated = books.DEFAULT_SIZE[resource] | at_root(resource.steady_share)
    counted = books.undrifted(whole(resource.default).only(books.AVAILABLE_IS_SOUND), whole(resource.partitioned))
    size = default_partition(stated) | at_root(counted) | _only_label(resource)
    return Named(f"partition:yarn_{resource.name}:size", books.if_counted(resource, size > 0).only(ACTIVE))


PARTITION_SIZE = {resource: _partition_size(resource) for resource in RESOURCES}


def _partition_allocated(resource: Resource) -> Expr:
    default, partitioned = resource.default, resource.partitioned
    booked = at_root(books.undrifted(default.allocated, partitioned.allocated))
    size = default_partition(books.DEFAULT_SIZE[resource]) | _only_label(resource)
    repaired = size - at_root(every_partition(_unallocated(default), _unallocated(partitioned)))
    return Named(f"partition:yarn_{resource.name}:allocated", ((booked | repaired) >= 0).only(ACTIVE))


PARTITION_ALLOCATED = {resource: _partition_allocated(resource) for resource in RESOURCES}


def of_nodes(resource: Resource, gauge: Expr) -> Expr:
    """The NodeManagers' sum, unless one of them is not scraped or has itself drifted below zero."""
    complete = (resource.node_allocated >= 0).reduce("count", CLUSTER) >= ACTIVE.reduce("sum", CLUSTER)
    return gauge.reduce("sum", CLUSTER).to(resource.unit).only(complete)


def _on_old_releases(resource: Resource, of_root: Expr, of_node: Expr) -> Expr:
    """Nodes round their memory to GiB, so root's is better, if root's vcores show that it covers them all."""
    if resource is VCORES:
        return of_nodes(resource, of_node)
    allocated, available = (one.reduce("sum", CLUSTER) for one in (VCORES.node_allocated, VCORES.node_available))
    root = VCORES.default
    covers_all = (
        at_root(root.allocated).equals(allocated).only(at_root(root.available + root.reserved).equals(available))
    )
    return at_root(of_root).only(covers_all).reduce("sum", CLUSTER) | of_nodes(resource, of_node)


def _cluster_size(resource: Resource) -> Expr:
    root, node = resource.default, resource.node_allocated + resource.node_available
    current = resource.capability.only(ACTIVE).reduce("sum", CLUSTER)
    size = current | _on_old_releases(resource, root.booked + root.available, node)
    return Named(f"cluster:yarn_{resource.name}:size", size)


CLUSTER_SIZE = {resource: _cluster_size(resource) for resource in RESOURCES}


def _labels_add_up() -> Expr:
    """ResourceManagers whose every node is in a partition that reports its room."""
    books_of_labels = MEMORY.partitioned.booked + MEMORY.partitioned.available
    parts = at_root(every_partition(MEMORY.guaranteed, books_of_labels)).reduce("sum", RM)
    return Call("abs", MEMORY.capability - parts) < books.USUAL_MINIMUM_ALLOCATION


def on_the_books(resource: Resource) -> Expr:
    """The errors that a moved label leaves behind cancel out in this sum over the partitions."""
    return at_root(books.allocated_totals(resource)).reduce("sum", RM)


def _cluster_allocated(resource: Resource) -> Expr:
    totals = resource.partitioned
    unallocated = at_root(totals.available + totals.reserved).reduce("sum", RM)
    measured = (resource.capability - unallocated).only(_labels_add_up()).unless(at_root(_overshot(totals)))
    booked = on_the_books(resource).only(resource.capability)
    current = (books.if_counted(resource, measured) | booked).only(ACTIVE).reduce("sum", CLUSTER)
    allocated = current | _on_old_releases(resource, resource.default.allocated, resource.node_allocated)
    return Named(f"cluster:yarn_{resource.name}:allocated", allocated >= 0)


CLUSTER_ALLOCATED = {resource: _cluster_allocated(resource) for resource in RESOURCES}
