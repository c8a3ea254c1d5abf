"""Turns a cluster into the samples of the metrics page."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import chain

from prometheus_client.core import GaugeMetricFamily, Sample

from allocgauge.packs.yarn.facts import NodeState, Outage
from allocgauge.packs.yarn.sources.rest import metrics as m
from allocgauge.packs.yarn.sources.rest.exporter.amounts import MEMORY, Amounts, total
from allocgauge.packs.yarn.sources.rest.exporter.cluster import (
    Cluster,
    ClusterNode,
    LeafQueue,
    SchedulerQueue,
    Share,
    count_if_known,
    total_if_known,
)
from allocgauge.packs.yarn.sources.rest.exporter.waiting import Limits, Waiting

_BYTES_IN_MB = 2**20
_HOLDING_CONTAINERS = (NodeState.RUNNING, NodeState.DECOMMISSIONING)
_STATES_ALWAYS_SHOWN = (NodeState.RUNNING, NodeState.UNHEALTHY, NodeState.LOST)


class Page:
    def __init__(self) -> None:
        # Values are keyed by their labels, so that no reply can put the same series on the page twice.
        self._values: dict[m.ExportedGauge, dict[tuple[str, ...], float]] = defaultdict(dict)

    def add(self, gauge: m.ExportedGauge, value: float | None, *labels: str) -> None:
        if value is not None:
            self._values[gauge][labels] = value

    def add_amounts(self, gauge: m.ExportedGauge, amounts: Amounts | None, *labels: str) -> None:
        for resource, value in (amounts or {}).items():
            self._values[gauge][*labels, resource] = value * _BYTES_IN_MB if resource == MEMORY else value

    def families(self) -> Iterator[GaugeMetricFamily]:
        # Most gauges have the same labels as several others, so their samples can share them.
        labelled = cache(lambda names, values: dict(zip(names, values, strict=True)))
        for gauge in filter(self._values.get, m.ALL):
            family = GaugeMetricFamily(gauge.name, gauge.help)
            series = self._values[gauge].items()
            family.samples = [Sample(gauge.name, labelled(gauge.labels, labels), value) for labels, value in series]
            yield family


def page_of(cluster: Cluster) -> Page:
    page = Page()
    _add_queues(page, cluster)
    _add_nodes(page, cluster.nodes, cluster.root)
    _add_outages(page, cluster.nodes)
    page.add(m.CALCULATOR_KNOWN, cluster.memory_only is not None)
    page.add(m.APPLICATIONS_KNOWN, not cluster.blind_spot)
    return page


def _partition_label(partition: str) -> str:
    return partition or m.DEFAULT_PARTITION


def _add_queues(page: Page, cluster: Cluster) -> None:
    limits, leaves_below = Limits(cluster), defaultdict[str, list[LeafQueue]](list)
    for queue, above in cluster.root.walk():
        if isinstance(queue, LeafQueue):
            _add_leaf(page, queue)
            _add_waiting(page, queue, limits.waiting(queue, above))
            for holder in (*above, queue):
                leaves_below[holder.path].append(queue)
        leaves = leaves_below[queue.path]
        if (pending := count_if_known([leaf.not_started for leaf in leaves])) is not None:
            running = sum(max(leaf.submitted - (leaf.not_started or 0), 0) for leaf in leaves)
            page.add(m.RUNNING_APPLICATIONS, running, queue.path)
            page.add(m.PENDING_APPLICATIONS, pending, queue.path)
        page.add(m.MAXIMUM_RUNNING, queue.maximum_running, queue.path)
        page.add(m.CAPACITY_MODE, 1 if queue.capacity_mode else None, queue.path, queue.capacity_mode)
        for partition, share in queue.shares.items():
            _add_share(page, share, queue.path, _partition_label(partition))


def _add_leaf(page: Page, leaf: LeafQueue) -> None:
    page.add(m.MAXIMUM_APPLICATIONS, leaf.maximum_submitted, leaf.path)
    for name, user in leaf.users.items():
        page.add_amounts(m.USER_LIMIT, user.latest_limit, name, leaf.path)
        for partition, allocated in user.allocated.items():
            page.add_amounts(m.USER_USED, allocated, name, leaf.path, _partition_label(partition))


def _add_waiting(page: Page, leaf: LeafQueue, waiting: Waiting) -> None:
    for key in dict.fromkeys(chain(waiting.applications, waiting.containers)):
        labels = leaf.path, _partition_label(key[0]), key[1].value
        if waiting.applications[key] or not leaf.hides_applications:
            page.add(m.WAITING_APPLICATIONS, waiting.applications[key], *labels)
        page.add(m.WAITING_CONTAINERS, waiting.containers[key], *labels)
    for partition, seconds in waiting.longest.items():
        page.add(m.LONGEST_WAIT, seconds, leaf.path, _partition_label(partition))


def _add_share(page: Page, share: Share, *labels: str) -> None:
    page.add_amounts(m.USED, share.used, *labels)
    page.add_amounts(m.ALLOCATED, share.allocated, *labels)
    page.add_amounts(m.RESERVED, share.reserved, *labels)
    page.add_amounts(m.PENDING, share.pending, *labels)
    guaranteed = {resource: amount for resource, amount in share.guaranteed.items() if amount > 0}
    page.add_amounts(m.GUARANTEED, guaranteed, *labels)
    page.add_amounts(m.MAXIMUM, share.maximum, *labels)
    page.add_amounts(m.AM_USED, share.am_used, *labels)
    page.add_amounts(m.AM_LIMIT, share.am_limit, *labels)
    page.add(m.PENDING_CONTAINERS, share.pending_containers, *labels)
    # The dominant resource is the one with the most of its guarantee in use. Memory comes first, and so wins a tie.
    taken = {resource: share.used.get(resource, 0) / amount for resource, amount in guaranteed.items()}
    if dominant := max(taken, key=taken.__getitem__, default=None):
        page.add_amounts(m.DOMINANT_USED, {dominant: share.used.get(dominant, 0)}, *labels)
        page.add_amounts(m.DOMINANT_GUARANTEED, {dominant: guaranteed[dominant]}, *labels)
    page.add(m.USED_UP, taken[dominant] >= 1 if dominant else any(share.used.values()), *labels)


def _add_nodes(page: Page, nodes: Sequence[ClusterNode], root: SchedulerQueue) -> None:
    by_partition: dict[str, list[ClusterNode]] = {partition: [] for partition in root.shares}
    for node in nodes:
        by_partition.setdefault(node.partition, []).append(node)
        if node.state in _HOLDING_CONTAINERS:
            page.add_amounts(m.NODE_CAPACITY, node.size, node.id)
            page.add_amounts(m.NODE_ALLOCATED, total([node.allocated, node.opportunistic]), node.id)
            page.add(m.NODE_CPU_USED, node.busy_vcores, node.id)
    for partition, members in by_partition.items():
        name, share = _partition_label(partition), root.shares.get(partition)
        _add_sums(page, members, (m.PARTITION_CAPACITY, m.PARTITION_ALLOCATED, m.PARTITION_NODES), name)
        page.add_amounts(m.PARTITION_PENDING, share.pending if share else total([]), name)
    _add_sums(page, nodes, (m.CLUSTER_CAPACITY, m.CLUSTER_ALLOCATED, m.CLUSTER_NODES))
    page.add_amounts(m.CLUSTER_PENDING, total_if_known([share.pending for share in root.shares.values()]))
    page.add(m.CLUSTER_PENDING_CONTAINERS, count_if_known([share.pending_containers for share in root.shares.values()]))
    page.add(m.ACTIVE, any(node.state in _HOLDING_CONTAINERS for node in nodes))


def _add_outages(page: Page, nodes: Sequence[ClusterNode]) -> None:
    lost = sorted((node for node in nodes if node.outage == Outage.LOST), key=lambda node: -node.last_health_update)
    for node in chain((node for node in nodes if node.outage != Outage.LOST), lost[: m.MOST_LOST_NODES]):
        if node.outage:
            page.add(m.NODE_OUT_OF_SERVICE, 1, node.id, node.outage.value)


def _add_sums(
    page: Page,
    nodes: Sequence[ClusterNode],
    gauges: tuple[m.ExportedGauge, m.ExportedGauge, m.ExportedGauge],
    *labels: str,
) -> None:
    capacity, allocated, in_state = gauges
    holding = [node for node in nodes if node.state in _HOLDING_CONTAINERS]
    page.add_amounts(capacity, total(node.size for node in holding), *labels)
    page.add_amounts(allocated, total(node.allocated for node in holding), *labels)
    for state, count in (dict.fromkeys(_STATES_ALWAYS_SHOWN, 0) | Counter(node.state for node in nodes)).items():
        page.add(in_state, count, *labels, state)
