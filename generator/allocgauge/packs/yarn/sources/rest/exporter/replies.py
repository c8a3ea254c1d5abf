"""The parts of the REST API's replies that the exporter reads.

A queue takes about 15 kB of JSON, most of it of no use here. msgspec skips that without building it.
"""

from typing import Annotated

import msgspec

from allocgauge.packs.yarn.sources.rest.exporter.amounts import MEMORY, VCORES, Amounts

Long = Annotated[int, msgspec.Meta(ge=-(2**63), le=2**63 - 1)]
_UNLIMITED = 2**31 - 1


def limit(applications: int) -> int | None:
    return applications if applications < _UNLIMITED else None


class _Reply(msgspec.Struct, rename="camel", gc=False):
    pass


class ResourceType(_Reply):
    name: str
    value: Long


class ResourceTypes(_Reply):
    resource_information: tuple[ResourceType, ...] = ()


class Resource(_Reply):
    memory: Long = 0
    v_cores: Long = 0
    resource_informations: ResourceTypes | None = None

    @property
    def amounts(self) -> Amounts:
        types = self.resource_informations.resource_information if self.resource_informations else ()
        others = {one.name: one.value for one in types if one.name not in ("memory-mb", VCORES)}
        return {MEMORY: self.memory, VCORES: self.v_cores, **others}


class Usage(_Reply):
    partition_name: str = ""
    used: Resource = msgspec.field(default_factory=Resource)
    reserved: Resource = msgspec.field(default_factory=Resource)
    pending: Resource = msgspec.field(default_factory=Resource)
    am_used: Resource = msgspec.field(default_factory=Resource)
    am_limit: Resource = msgspec.field(default_factory=Resource)


class Usages(_Reply):
    resource_usages_by_partition: tuple[Usage, ...] = ()


class Capacity(_Reply):
    effective_min_resource: Resource
    effective_max_resource: Resource
    partition_name: str = ""
    am_percent: float = msgspec.field(name="maxAMLimitPercentage", default=0)


class Capacities(_Reply):
    queue_capacities_by_partition: tuple[Capacity, ...] = ()


class User(_Reply):
    username: str
    user_resource_limit: Resource
    resources: Usages


class Users(_Reply):
    user: tuple[User, ...] = ()


class CapacityQueues(_Reply):
    queue: tuple["CapacityQueue", ...] = ()


class CapacityQueue(_Reply):
    queue_name: str = ""
    capacities: Capacities | None = None
    resources: Usages = msgspec.field(default_factory=Usages)
    queues: CapacityQueues | None = None
    users: Users | None = None
    num_applications: Long = 0
    num_active_applications: Long | None = None  # only a leaf has it
    num_pending_applications: Long = 0
    pending_containers: Long = 0
    max_applications: Long = _UNLIMITED
    max_parallel_apps: Long = _UNLIMITED


class FairQueues(_Reply):
    queue: tuple["FairQueue", ...] = ()


class FairQueue(_Reply):
    queue_name: str
    used_resources: Resource
    reserved_resources: Resource
    demand_resources: Resource
    steady_fair_resources: Resource
    max_resources: Resource
    am_used_resources: Resource
    am_max_resources: Resource
    max_apps: Long = _UNLIMITED
    num_active_apps: Long | None = None  # only a leaf has it
    num_pending_apps: Long = 0
    pending_containers: Long = 0
    child_queues: FairQueues | None = None


class SchedulerInfo(CapacityQueue):
    """The Capacity Scheduler's is its root queue. The Fair Scheduler's holds one."""

    root_queue: FairQueue | None = None


class Scheduler(_Reply):
    scheduler_info: SchedulerInfo


class SchedulerReply(_Reply):
    scheduler: Scheduler


class Utilization(_Reply):
    vcores: float = msgspec.field(name="containersCPUUsage", default=-1)


class Node(_Reply):
    id: str
    state: str
    node_labels: tuple[str, ...] = ()
    used_resource: Resource = msgspec.field(default_factory=Resource)
    available_resource: Resource = msgspec.field(default_factory=Resource)
    used_virtual_cores_opport: Long = 0
    used_memory_opport_gb: Long = msgspec.field(name="usedMemoryOpportGB", default=0)
    resource_utilization: Utilization | None = None


class Nodes(_Reply):
    node: tuple[Node, ...] = ()


class NodesReply(_Reply):
    nodes: Nodes | None


class Request(_Reply):
    resource_name: str
    capability: Resource
    num_containers: Long
    node_label_expression: str | None = None


class Application(_Reply):
    user: str
    queue: str
    state: str
    diagnostics: str = ""
    started_time: Long = 0  # it stays 0 for a caller who may not view the application
    elapsed_time: Long = 0
    allocated_mb: Long = msgspec.field(name="allocatedMB", default=0)
    allocated_v_cores: Long = 0
    resource_requests: tuple[Request, ...] = ()


class Applications(_Reply):
    app: tuple[Application, ...] = ()


class ApplicationsReply(_Reply):
    apps: Applications | None


class RootBean(_Reply, rename="pascal"):
    guaranteed_v_cores: Long = 0


class JmxReply(_Reply):
    beans: tuple[RootBean, ...]
