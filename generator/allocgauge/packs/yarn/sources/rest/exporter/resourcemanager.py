"""Reading a cluster from whichever of its ResourceManagers is active."""

from collections.abc import Sequence
from concurrent.futures import as_completed
from contextlib import suppress
from time import monotonic, time

from allocgauge.background import in_background
from allocgauge.errors import NoReply, NoServerRead, Reason
from allocgauge.model.exporter import Endpoint
from allocgauge.packs.yarn.facts import NodeState
from allocgauge.packs.yarn.sources.rest.exporter import applications, capacity_scheduler, fair_scheduler, replies
from allocgauge.packs.yarn.sources.rest.exporter.amounts import MEMORY, VCORES
from allocgauge.packs.yarn.sources.rest.exporter.cluster import Cluster, ClusterNode
from allocgauge.packs.yarn.sources.rest.exporter.decoding import Decoded, decoded, too_old
from allocgauge.packs.yarn.sources.rest.exporter.health import outage_of

_API = "/ws/v1/cluster"
_ROOT_BEAN = "/jmx?qry=Hadoop:service=ResourceManager,name=QueueMetrics,q0=root"
# A request that the figures can do without, such as that for the applications, may take this share of the time left.
_OPTIONAL_SHARE = 0.6
_JUST_ENDED_SECONDS = 300  # it allows for a difference between the ResourceManager's clock and ours
_MB_IN_GB = 1024


class ResourceManager:
    def __init__(self, endpoint: Endpoint, deadline: float) -> None:
        self.url, self._endpoint, self._deadline = endpoint.url, endpoint, deadline
        # Knox serves the API under a path of its own.
        self._api = "" if self.url.endswith("/v1/cluster") else _API

    def read(self) -> Cluster:
        info = self._scheduler()
        with_labels = not info.root_queue
        nodes = self._nodes(with_labels)
        try:
            listed, unlisted = self._applications(f"states={','.join(applications.STATES)}"), ""
        except NoReply as failure:
            listed, unlisted = None, str(failure)
        listing = applications.Listing(listed, self._just_ended, with_labels)
        if info.root_queue:
            return Cluster(fair_scheduler.queue(info.root_queue, listing), nodes, False, (), unlisted)
        if (memory_only := capacity_scheduler.counts_only_memory(info)) is None:
            memory_only = self._root_has_one_vcore()
        root = capacity_scheduler.queue(info, "root", listing, bool(memory_only))
        non_exclusive = self._non_exclusive_labels() if any(node.partition for node in nodes) else ()
        return Cluster(root, nodes, memory_only, non_exclusive, unlisted)

    def application(self, name: str) -> replies.AppInfo:
        return self._get(f"{self._api}/apps/{name}", replies.ApplicationReply).app

    def from_jmx(self, path: str, shape: type[Decoded]) -> Decoded | None:
        """Knox does not serve /jmx."""
        return self._get_optional(path, shape) if self._api else None

    def _scheduler(self) -> replies.SchedulerInfo:
        scheduler = self._get(f"{self._api}/scheduler", replies.SchedulerReply).scheduler
        if scheduler.sub_cluster:
            raise NoReply(
                f"{self.url}: this is a federation's Router. Give the ResourceManagers of one subcluster instead, "
                "and treat each subcluster as a cluster",
                Reason.FEDERATION,
            )
        if (info := scheduler.scheduler_info) and (info.root_queue or info.capacities):
            return info
        if info and info.type == "capacityScheduler":
            raise too_old(self.url)
        raise NoReply(f"{self.url}: neither the Capacity Scheduler nor the Fair Scheduler", Reason.NONSENSE)

    def _nodes(self, with_labels: bool) -> list[ClusterNode]:
        reply = self._get(f"{self._api}/nodes", replies.NodesReply).nodes
        listed = reply.node if reply else ()
        with_room = [node for node in listed if node.avail_memory_mb > 0 and node.state.lower() == NodeState.RUNNING]
        if with_room and not any(node.available_resource.memory for node in with_room):
            raise too_old(self.url)
        return [_node(node, with_labels) for node in listed]

    def _applications(self, query: str) -> Sequence[replies.AppInfo]:
        path = f"{self._api}/apps?{query}&deSelects=timeouts,resourceInfo"
        reply = self._get(path, replies.ApplicationsReply, _OPTIONAL_SHARE).apps
        return reply.app if reply else ()

    def _just_ended(self) -> Sequence[replies.AppInfo]:
        states, since = ",".join(applications.ENDED_STATES), round(1000 * (time() - _JUST_ENDED_SECONDS))
        with suppress(NoReply):
            return self._applications(f"states={states}&finishedTimeBegin={since}")
        return ()

    def _non_exclusive_labels(self) -> list[str]:
        reply = self._get_optional(f"{self._api}/get-node-labels", replies.NodeLabelsReply)
        labels = reply.node_label_info if reply else ()
        return [label.name for label in (labels if isinstance(labels, tuple) else [labels]) if not label.exclusivity]

    def _root_has_one_vcore(self) -> bool | None:
        """Under the default calculator, JMX gives root a guarantee of one vcore.

        Returns None if JMX does not tell: old releases lack the gauge, and it is 0 without nodes.
        """
        reply = self.from_jmx(_ROOT_BEAN, replies.JmxReply)
        vcores = reply.beans[0].guaranteed_v_cores if reply and reply.beans else 0
        return vcores == 1 if vcores else None

    def _get_optional(self, path: str, shape: type[Decoded]) -> Decoded | None:
        with suppress(NoReply):
            return self._get(path, shape, _OPTIONAL_SHARE)
        return None

    def _get(self, path: str, shape: type[Decoded], share_of_time: float = 1) -> Decoded:
        deadline = self._deadline - (1 - share_of_time) * (self._deadline - monotonic())
        return decoded(self._endpoint.get(path, deadline), shape, self.url, path)


def read_active(endpoints: Sequence[Endpoint], deadline: float) -> tuple[ResourceManager, Cluster]:
    """All ResourceManagers are asked at once, so a hanging one costs no time.

    A standby only redirects, so the first complete answer is the active ResourceManager's.
    """
    managers = [ResourceManager(endpoint, deadline) for endpoint in endpoints]
    reading = {in_background(manager.read): manager for manager in managers}
    failures = {each.url: NoReply(f"{each.url}: no complete answer in time", Reason.TIMEOUT) for each in managers}
    with suppress(TimeoutError):
        for done in as_completed(reading, deadline - monotonic()):
            if not isinstance(failure := done.exception(), NoReply):
                return reading[done], done.result()
            failures[reading[done].url] = failure
    raise NoServerRead([*failures.values()])


def _node(reply: replies.NodeInfo, with_labels: bool) -> ClusterNode:
    busy = reply.resource_utilization.vcores if reply.resource_utilization else -1
    return ClusterNode(
        id=reply.id,
        rack=reply.rack,
        partition=reply.node_labels[0] if with_labels and reply.node_labels else "",
        state=reply.state.lower(),
        allocated=reply.used_resource.amounts,
        available=reply.available_resource.amounts,
        opportunistic={MEMORY: reply.used_memory_opport_gb * _MB_IN_GB, VCORES: reply.used_virtual_cores_opport},
        busy_vcores=busy if busy >= 0 else None,
        outage=outage_of(reply),
        last_health_update=reply.last_health_update,
    )
