"""The parts of the REST API's replies that the exporter reads. The structs' names follow Hadoop's DAO classes.

A queue takes about 15 kB of JSON, most of it of no use here. msgspec skips that without building it.
"""

from typing import Annotated

import msgspec

from allocgauge.packs.yarn.sources.rest.exporter.amounts import MEMORY, VCORES, Amounts

Long = Annotated[int, msgspec.Meta(ge=-(2**63), le=2**63 - 1)]
_UNLIMITED = 2**31 - 1


def limit(applications: int | None) -> int | None:
    """Returns None for Java's largest int, which YARN gives where there is no limit."""
    return None if applications is None or applications >= _UNLIMITED else applications


class _Reply(msgspec.Struct, rename="camel", gc=False):
    pass


class ResourceInformation(_Reply):
    name: str
    value: Long


class ResourceInformationsInfo(_Reply):
    resource_information: tuple[ResourceInformation, ...] = ()


class ResourceInfo(_Reply):
    memory: Long = 0
    v_cores: Long = 0
    resource_informations: ResourceInformationsInfo | None = None

    @property
    def amounts(self) -> Amounts:
        types = self.resource_informations.resource_information if self.resource_informations else ()
        others = {resource.name: resource.value for resource in types if resource.name not in ("memory-mb", VCORES)}
        return {MEMORY: self.memory, VCORES: self.v_cores, **others}


class PartitionResourcesInfo(_Reply):
    partition_name: str = ""
    used: ResourceInfo = msgspec.field(default_factory=ResourceInfo)
    reserved: ResourceInfo = msgspec.field(default_factory=ResourceInfo)
    pending: ResourceInfo = msgspec.field(default_factory=ResourceInfo)
    am_used: ResourceInfo = msgspec.field(default_factory=ResourceInfo)
    am_limit: ResourceInfo = msgspec.field(default_factory=ResourceInfo)


class ResourcesInfo(_Reply):
    resource_usages_by_partition: tuple[PartitionResourcesInfo, ...] = ()


class PartitionQueueCapacitiesInfo(_Reply):
    effective_min_resource: ResourceInfo
    effective_max_resource: ResourceInfo
    partition_name: str = ""
    am_percent: float = msgspec.field(name="maxAMLimitPercentage", default=0)
    max_capacity: float = 100
    configured_max_resource: ResourceInfo | None = None  # it is 0 unless the maximum is absolute


class QueueCapacitiesInfo(_Reply):
    queue_capacities_by_partition: tuple[PartitionQueueCapacitiesInfo, ...] = ()


class UserInfo(_Reply):
    username: str
    user_resource_limit: ResourceInfo
    resources: ResourcesInfo
    user_weight: float = 1
    is_active: bool = True  # the user asks for containers
    num_active_applications: Long = 0
    num_pending_applications: Long = 0


class UsersInfo(_Reply):
    user: tuple[UserInfo, ...] = ()


class CapacityQueueInfoList(_Reply):
    queue: tuple["CapacityQueueInfo", ...] = ()


class CapacityQueueInfo(_Reply):
    queue_name: str = ""
    state: str = "RUNNING"
    mode: str = ""  # older releases lack this field and the next two
    auto_creation_eligibility: str = "off"
    creation_method: str = "static"
    is_auto_created_leaf_queue: bool = False  # from the older kind of template
    capacities: QueueCapacitiesInfo | None = None
    resources: ResourcesInfo = msgspec.field(default_factory=ResourcesInfo)
    queues: CapacityQueueInfoList | None = None
    users: UsersInfo | None = None
    num_applications: Long = 0
    num_active_applications: Long | None = None  # only a leaf queue has this field
    num_pending_applications: Long = 0
    pending_containers: Long = 0
    max_applications: Long = _UNLIMITED
    max_applications_per_user: Long = _UNLIMITED
    max_parallel_apps: Long | None = None  # Hadoop 3.3 has this limit, but does not show it
    minimum_user_limit_percent: float = msgspec.field(name="userLimit", default=100)
    user_limit_factor: float = 1  # -1 for no limit
    preemption_disabled: bool = True

    @property
    def by_partition(self) -> dict[str, PartitionQueueCapacitiesInfo]:
        each = self.capacities.queue_capacities_by_partition if self.capacities else ()
        return {capacities.partition_name: capacities for capacities in each}


class FairQueueInfoList(_Reply):
    queue: tuple["FairQueueInfo", ...] = ()


class FairQueueInfo(_Reply):
    queue_name: str
    used_resources: ResourceInfo
    reserved_resources: ResourceInfo
    demand_resources: ResourceInfo
    steady_fair_resources: ResourceInfo
    max_resources: ResourceInfo
    am_used_resources: ResourceInfo
    am_max_resources: ResourceInfo
    max_apps: Long = _UNLIMITED
    num_active_apps: Long | None = None  # only a leaf queue has this field
    num_pending_apps: Long = 0
    pending_containers: Long = 0
    child_queues: FairQueueInfoList | None = None


class SchedulerInfo(CapacityQueueInfo):
    """Under the Capacity Scheduler this is the root queue itself. The Fair Scheduler's root is in `root_queue`."""

    type: str = ""
    root_queue: FairQueueInfo | None = None


class SchedulerTypeInfo(_Reply):
    scheduler_info: SchedulerInfo | None = None
    sub_cluster: msgspec.Raw = msgspec.Raw()  # a federation's Router gives this instead


class SchedulerReply(_Reply):
    scheduler: SchedulerTypeInfo


class ResourceUtilizationInfo(_Reply):
    vcores: float = msgspec.field(name="containersCPUUsage", default=-1)


class NodeInfo(_Reply):
    id: str
    state: str
    rack: str = ""
    health_report: str | None = None
    last_health_update: Long = 0
    node_labels: tuple[str, ...] = ()
    used_resource: ResourceInfo = msgspec.field(default_factory=ResourceInfo)
    available_resource: ResourceInfo = msgspec.field(default_factory=ResourceInfo)
    avail_memory_mb: Long = msgspec.field(name="availMemoryMB", default=0)
    used_virtual_cores_opport: Long = 0
    used_memory_opport_gb: Long = msgspec.field(name="usedMemoryOpportGB", default=0)
    resource_utilization: ResourceUtilizationInfo | None = None


class NodesInfo(_Reply):
    node: tuple[NodeInfo, ...] = ()


class NodesReply(_Reply):
    nodes: NodesInfo | None


class NodeLabelInfo(_Reply):
    name: str
    exclusivity: bool = True


class NodeLabelsReply(_Reply):
    node_label_info: tuple[NodeLabelInfo, ...] | NodeLabelInfo = ()  # a list of one comes without its brackets


class ResourceRequestInfo(_Reply):
    capability: ResourceInfo
    num_containers: Long
    resource_name: str | None = None  # a host, a rack or "*". A request with a placement constraint has none
    priority: Long = 0
    allocation_request_id: Long = 0
    relax_locality: bool = True
    placement_constraint: str | None = None
    node_label_expression: str | None = None


class AppInfo(_Reply):
    user: str
    queue: str
    state: str
    id: str = ""
    name: str | None = None
    diagnostics: str | None = None
    unmanaged_application: bool = False
    am_node_label_expression: str | None = None
    am_container_logs: str | None = None
    started_time: Long = 0  # it stays 0 for a caller who may not view the application
    launch_time: Long = 0  # of its first ApplicationMaster
    elapsed_time: Long = 0
    allocated_mb: Long = msgspec.field(name="allocatedMB", default=0)
    allocated_v_cores: Long = 0
    memory_seconds: Long = 0
    reserved_mb: Long = msgspec.field(name="reservedMB", default=0)
    reserved_v_cores: Long = 0
    resource_requests: tuple[ResourceRequestInfo, ...] = ()


class AppsInfo(_Reply):
    app: tuple[AppInfo, ...] = ()


class ApplicationsReply(_Reply):
    apps: AppsInfo | None


class ApplicationReply(_Reply):
    app: AppInfo


class RootBean(_Reply, rename="pascal"):
    guaranteed_v_cores: Long = 0


class JmxReply(_Reply):
    beans: tuple[RootBean, ...]
