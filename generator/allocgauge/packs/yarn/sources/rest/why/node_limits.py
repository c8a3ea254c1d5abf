"""Waits that the nodes cause: there are none, they are too small, or they are full."""

from collections import Counter, defaultdict
from functools import cache

from allocgauge.packs.yarn.sources.rest.exporter.amounts import MEMORY, VCORES, Amounts, exceeding, less
from allocgauge.packs.yarn.sources.rest.exporter.cluster import Ask, Cluster, LeafQueue
from allocgauge.packs.yarn.sources.rest.exporter.nodes import RunningNodes
from allocgauge.packs.yarn.sources.rest.why.explanation import Excess, Explanation, amount, partition_named
from allocgauge.packs.yarn.sources.rest.why.properties import SITE_FILE, Lineage, Property, of_capacity_queue
from allocgauge.tables.text import listing

_MONITOR = "yarn.resourcemanager.scheduler.monitor"
_NODE_SIZES = {MEMORY: "yarn.nodemanager.resource.memory-mb", VCORES: "yarn.nodemanager.resource.cpu-vcores"}


class NodeLimits:
    def __init__(self, cluster: Cluster, nodes: RunningNodes) -> None:
        self._nodes, self._leaves = nodes, [*cluster.leaves()]
        self._states: dict[str, Counter[str]] = defaultdict(Counter)
        for node in cluster.nodes:
            self._states[node.partition][node.state] += 1
        # While the monitor is off, every queue says that its preemption is disabled.
        self._monitors = any(leaf.settings and not leaf.settings.preemption_disabled for leaf, _ in self._leaves)
        # Thousands of applications can wait for the same thing.
        self._nearest_room, self._borrowing = cache(self._find_nearest_room), cache(self._find_borrowing)

    def no_nodes(self, ask: Ask) -> Explanation:
        states = ", ".join(f"{count} {state}" for state, count in self._states[ask.partition].items())
        advice = (
            f'Ask for another label, or give a node this one: yarn rmadmin -replaceLabelsOnNode "HOST={ask.partition}"'
            if ask.partition
            else "Start a NodeManager that has no label."
        )
        text = f"No node runs in {partition_named(ask.partition)}{f' ({states})' if states else ''}. {advice}"
        return Explanation(text, Excess("nodes", 1, 0))

    def too_large(self, ask: Ask) -> Explanation:
        excess = _nearest(self._nodes.counted(ask.size), self._nodes.sizes(ask.partition))
        text = (
            f"No node of {partition_named(ask.partition)} could hold it, even if empty: the nearest in size has "
            f"{amount(excess.resource, excess.allowed)}. Ask for less, or enlarge a node and restart its NodeManager."
        )
        name = _NODE_SIZES.get(excess.resource, f"yarn.nodemanager.resource-type.{excess.resource}")
        file = SITE_FILE if excess.resource in _NODE_SIZES else "node-resources.xml"
        return Explanation(text, excess, Property(name, str(excess.allowed), file))

    def locality(self, ask: Ask) -> Explanation:
        if not ask.only_on:
            return Explanation(f"Nodes have room, but it has the placement constraint {ask.constraint}. Loosen that.")
        text, advice = f"It will run only on {listing(ask.only_on)}", "or let the application set relaxLocality."
        if not (named := self._nodes.named_by(ask)):
            absent = f"no node of {partition_named(ask.partition)} runs there"
            return Explanation(f"{text}, and {absent}. Start one, {advice}", Excess("nodes", 1, 0))
        excess = _nearest(self._nodes.counted(ask.size), [node.available for node in named])
        free = f"where a node has at most {amount(excess.resource, excess.allowed)} free"
        return Explanation(f"{text}, {free}. Make room there, {advice}", excess)

    def partition_full(self, ask: Ask, leaf: LeafQueue) -> Explanation:
        excess = self._nearest_room(ask.partition, tuple(self._nodes.counted(ask.size).items()))
        resource, partition = excess.resource, ask.partition
        text = f"No node of {partition_named(partition)} has room: the most free is {amount(resource, excess.allowed)}."
        if (lacking := -_borrowed(leaf, partition, resource)) <= 0:
            return Explanation(f"{text} The queue has all of its guarantee. Add nodes, or let containers end.", excess)
        in_all, (borrower, above) = self._borrowing(partition, resource)
        if in_all < excess.wanted - excess.allowed:
            text += f" Other queues borrow {amount(resource, in_all)}, so preemption could not make room."
            return Explanation(f"{text} Add nodes, or ask for smaller containers.", excess)
        text += (
            f" The queue is {amount(resource, lacking)} below its guarantee, and {borrower.path} is "
            f"{amount(resource, _borrowed(borrower, partition, resource))} above its own."
        )
        if borrower.settings and not borrower.settings.preemption_disabled:
            return Explanation(f"{text} Preemption is on, and should make room. If it does not, add nodes.", excess)
        text += " Add nodes, or let preemption take that back."
        if not borrower.settings:
            text += " It also needs a fairSharePreemptionTimeout on the queue."
            changed = Property("yarn.scheduler.fair.preemption", None, SITE_FILE)
        elif self._monitors:
            changed = of_capacity_queue((*above, borrower), "disable_preemption", "true")
        else:
            # A refresh reads yarn-site.xml without yarn-default.xml, which has the monitor's default policy.
            text += f" Restart the ResourceManager after the change, unless the file also sets {_MONITOR}.policies."
            changed = Property(f"{_MONITOR}.enable", None, SITE_FILE)
        return Explanation(text, excess, changed)

    def _find_nearest_room(self, partition: str, size: tuple[tuple[str, int], ...]) -> Excess:
        return _nearest(dict(size), [node.available for node in self._nodes.of(partition)])

    def _find_borrowing(self, partition: str, resource: str) -> tuple[int, tuple[LeafQueue, Lineage]]:
        """What the queues hold above their guarantees in all, and the queue that holds the most."""
        in_all = sum(max(_borrowed(leaf, partition, resource), 0) for leaf, _ in self._leaves)
        return in_all, max(self._leaves, key=lambda pair: _borrowed(pair[0], partition, resource))


def _borrowed(leaf: LeafQueue, partition: str, resource: str) -> int:
    share = leaf.shares.get(partition)
    return less(share.allocated, share.guaranteed).get(resource, 0) if share else 0


def _nearest(size: Amounts, rooms: list[Amounts]) -> Excess:
    """The resource that is shortest on the node that comes nearest to holding the container."""

    def shortest(room: Amounts) -> Excess:
        each = (Excess(name, size[name], room.get(name, 0)) for name in exceeding(size, room) or [MEMORY])
        return min(each, key=_part_there)

    return max(map(shortest, rooms or [{MEMORY: 0}]), key=_part_there)


def _part_there(excess: Excess) -> float:
    return excess.allowed / max(excess.wanted, 1)
