"""Which running nodes could hold a container, and which have room for it now."""

from collections import defaultdict

from allocgauge.packs.yarn.facts import Limit, NodeState
from allocgauge.packs.yarn.sources.rest.exporter.amounts import Amounts, fits, scheduled, total
from allocgauge.packs.yarn.sources.rest.exporter.cluster import Ask, Cluster, ClusterNode


class RunningNodes:
    def __init__(self, cluster: Cluster) -> None:
        self._memory_only, self._non_exclusive = bool(cluster.memory_only), cluster.non_exclusive
        self._by_partition: dict[str, list[ClusterNode]] = defaultdict(list)
        self._by_place: dict[str, list[ClusterNode]] = defaultdict(list)
        for node in cluster.nodes:
            if node.state == NodeState.RUNNING:
                self._by_partition[node.partition].append(node)
                for place in node.id, node.id.rpartition(":")[0], node.rack:
                    self._by_place[place].append(node)
        self.whole = self.counted(total(node.size for nodes in self._by_partition.values() for node in nodes))
        # Thousands of applications ask for the same few sizes, and thousands of nodes have the same few.
        self._sizes: dict[str, list[Amounts]] = {}
        self._has_room: dict[tuple[str, tuple[tuple[str, int], ...]], bool] = {}

    def counted(self, amounts: Amounts) -> Amounts:
        return scheduled(amounts, self._memory_only) if amounts else amounts

    def of(self, partition: str) -> list[ClusterNode]:
        return self._by_partition[partition]

    def named_by(self, ask: Ask) -> list[ClusterNode]:
        return [node for place in ask.only_on for node in self._by_place[place] if node.partition == ask.partition]

    def never_places(self, ask: Ask, is_master: bool) -> Limit | None:
        """Returns why the request would wait even if every node were empty."""
        # A request without a label may borrow the nodes of a non-exclusive one, unless it is for an ApplicationMaster.
        lenders = () if ask.partition or is_master else self._non_exclusive
        sizes = [size for partition in (ask.partition, *lenders) for size in self.sizes(partition)]
        if not any(fits(self.counted(ask.size), size) for size in sizes):
            return Limit.TOO_LARGE if sizes else Limit.NO_NODES
        if ask.only_on and not any(fits(self.counted(ask.size), node.size) for node in self.named_by(ask)):
            return Limit.LOCALITY
        return None

    def has_room(self, ask: Ask) -> bool:
        size = self.counted(ask.size)
        if (key := (ask.partition, tuple(size.items()))) not in self._has_room:
            self._has_room[key] = any(fits(size, node.available) for node in self.of(ask.partition))
        return self._has_room[key]

    def lack_room_where_asked(self, ask: Ask) -> bool:
        size = self.counted(ask.size)
        return bool(ask.only_on) and not any(fits(size, node.available) for node in self.named_by(ask))

    def sizes(self, partition: str) -> list[Amounts]:
        if partition not in self._sizes:
            self._sizes[partition] = [dict(size) for size in {tuple(node.size.items()) for node in self.of(partition)}]
        return self._sizes[partition]
