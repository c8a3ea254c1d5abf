"""The plain amounts of which YARN's signals are made. Each source says how it gets them."""

from dataclasses import dataclass
from enum import StrEnum

from allocgauge.expr import Expr, Fact, Picked, Unit

CLUSTER = frozenset({"cluster"})
RM = CLUSTER | {"rm"}
QUEUE = RM | {"queue"}
PARTITION = RM | {"partition"}
PARTITION_QUEUE = QUEUE | PARTITION
NODE = CLUSTER | {"node"}
CONTAINER = NODE | {"application", "container"}


@dataclass(frozen=True, eq=False)
class Resource:
    name: str
    unit: Unit

    @property
    def title(self) -> str:
        return self.name.capitalize()

    def of(self, stacked: Expr) -> Expr:
        """This resource's series of an amount that has the dimension `resource`, as in `MEMORY.of(USED)`."""
        return Picked(stacked, "resource", self.name, self.unit)


VCORES, MEMORY = RESOURCES = Resource("vcores", Unit.VCORES), Resource("memory", Unit.MIB)


class Limit(StrEnum):
    """What keeps an application or a container waiting. These are the values of the dimension `limit`."""

    AM_SHARE = "am_share"
    APPLICATION_COUNT = "application_count"
    PARTITION_FULL = "partition_full"
    MAXIMUM_CAPACITY = "maximum_capacity"
    USER_LIMIT = "user_limit"
    NO_NODES = "no_nodes"  # its partition has no running node
    TOO_LARGE = "too_large"  # no node of its partition could hold it, even if empty
    LOCALITY = "locality"  # it will take only certain hosts or racks
    AM_NOT_REGISTERED = "am_not_registered"
    OTHER = "other"


class CapacityMode(StrEnum):
    """How a queue's capacity is configured. These are the values of the dimension `capacity_mode`."""

    PERCENTAGE = "percentage"
    WEIGHT = "weight"
    ABSOLUTE = "absolute"
    AUTO_CREATED = "auto_created"  # the queue's parent creates queues from a template
    FAIR = "fair"


class NodeState(StrEnum):
    """YARN's names for the states of a node. These are the values of the dimension `state`."""

    RUNNING = "running"
    UNHEALTHY = "unhealthy"
    DECOMMISSIONING = "decommissioning"
    DECOMMISSIONED = "decommissioned"
    SHUTDOWN = "shutdown"
    LOST = "lost"


class Outage(StrEnum):
    """Why a node is out of service. These are the values of the dimension `outage`."""

    LOST = "lost"
    DISK_FULL = "disk_full"
    DISK_FAILED = "disk_failed"
    HEALTH_SCRIPT = "health_script"
    OTHER = "other"


def _of_each_resource(name: str, dims: frozenset[str]) -> Fact:
    return Fact(name, Unit.STACKED, dims | {"resource"})


# Facts about a queue, most of them for each partition. Only the active ResourceManager counts.
QUEUES = Fact("queues", Unit.COUNT, PARTITION_QUEUE)  # any value, for each queue that exists
LEAVES = Fact("leaves", Unit.COUNT, QUEUE)  # any value, for each queue without children
SCHEDULED = _of_each_resource("scheduled", PARTITION_QUEUE)  # any value, for each resource that limits the queue
USED = _of_each_resource("used", PARTITION_QUEUE)
ALLOCATED = _of_each_resource("allocated", PARTITION_QUEUE)  # USED, without the reservations that it may count
GUARANTEED = _of_each_resource("guaranteed", PARTITION_QUEUE)
# The two sides of the dominant share. A source that has only vcores and memory leaves the use out where another
# resource may have the largest share ("lead"), and the guarantee need not be right there.
USED_IF_DOMINANT = _of_each_resource("used, for the dominant share", PARTITION_QUEUE)
GUARANTEED_IF_DOMINANT = _of_each_resource("guaranteed, for the dominant share", PARTITION_QUEUE)
# Any value, for each queue whose GUARANTEED may be wrong. A source may skip its checks where the use is 0 or withheld,
# since no ratio is then wrong. A signal that shows the guarantee itself leaves these queues out.
UNVERIFIED_GUARANTEES = Fact("unverified guarantees", Unit.COUNT, PARTITION_QUEUE)
GUARANTEE_USED_UP = Fact("guarantee used up", Unit.COUNT, PARTITION_QUEUE)  # 1 for each queue that has none left
MAXIMUM = _of_each_resource("maximum", PARTITION_QUEUE)
CEILING = _of_each_resource("ceiling", PARTITION_QUEUE)  # the maximum, or where that is unknown, an amount above it
CAPACITY_MODE = Fact("capacity mode", Unit.COUNT, QUEUE | {"capacity_mode"})  # any value, where the source shows it
PENDING = _of_each_resource("pending", PARTITION_QUEUE)
PENDING_CONTAINERS = Fact("pending containers", Unit.COUNT, PARTITION_QUEUE)
# Any value, for each leaf queue with containers pending. Unlike PENDING_CONTAINERS, it may stay during a failover.
WAITING_LEAVES = Fact("waiting leaves", Unit.COUNT, PARTITION_QUEUE)
AM_USED = _of_each_resource("used by ApplicationMasters", PARTITION_QUEUE)
AM_LIMIT = _of_each_resource("limit for ApplicationMasters", PARTITION_QUEUE)
# Any positive value, for each resource that there is, GPUs and the like included.
RESOURCE_TYPES = Fact("resource types", Unit.NUMBER, frozenset({"resource"}))

PENDING_APPLICATIONS = Fact("pending applications", Unit.COUNT, QUEUE)
# The next two facts have a series, which may be 0, for each leaf queue and partition in which something waits.
WAITING_APPLICATIONS = Fact("waiting applications", Unit.COUNT, PARTITION_QUEUE | {"limit"})
WAITING_CONTAINERS = Fact("waiting containers", Unit.COUNT, PARTITION_QUEUE | {"limit"})
# Any value, for each queue with a container pending that some node could hold, but none has room for now.
WAITS_FOR_ROOM = Fact("waits for room", Unit.COUNT, PARTITION_QUEUE)
LONGEST_WAIT = Fact("longest wait", Unit.SECONDS, PARTITION_QUEUE)  # of a leaf queue's applications, to start
# Running totals for all partitions, which restart with the ResourceManager. The second is in MiB- and vcore-seconds.
PREEMPTED_CONTAINERS = Fact("preempted containers", Unit.COUNT, QUEUE)
PREEMPTED_SECONDS = _of_each_resource("preempted seconds", QUEUE)
USER_USED = _of_each_resource("used by a user", PARTITION_QUEUE | {"user"})  # in leaf queues

CLUSTER_SIZE = _of_each_resource("cluster size", CLUSTER)
CLUSTER_ALLOCATED = _of_each_resource("cluster allocated", CLUSTER)
CLUSTER_PENDING = _of_each_resource("cluster pending", CLUSTER)
CLUSTER_PENDING_CONTAINERS = Fact("cluster pending containers", Unit.COUNT, CLUSTER)
PARTITION_SIZE = _of_each_resource("partition size", PARTITION)
PARTITION_ALLOCATED = _of_each_resource("partition allocated", PARTITION)
PARTITION_PENDING = _of_each_resource("partition pending", PARTITION)

# The nodes in each state, as the active ResourceManager counts them, even if none is left that runs.
NODES = Fact("nodes", Unit.COUNT, CLUSTER | {"state"})
PARTITION_NODES = Fact("partition nodes", Unit.COUNT, CLUSTER | {"partition", "state"})
LISTED_AS_LOST = Fact("listed as lost", Unit.COUNT, RM)  # by each ResourceManager, active or not
OUT_OF_SERVICE = Fact("out of service", Unit.COUNT, NODE | {"outage"})  # 1 for each lost or unhealthy node

NODE_SIZE = _of_each_resource("node size", NODE)
NODE_ALLOCATED = _of_each_resource("node allocated", NODE)
NODE_CPU_USED = Fact("node CPU used", Unit.VCORES, NODE)
CONTAINER_MEAN = _of_each_resource("container mean", CONTAINER)
CONTAINER_MEASURED = _of_each_resource("container measured", CONTAINER)  # the allocation behind CONTAINER_MEAN
CONTAINER_PEAK = _of_each_resource("container peak", CONTAINER)
CONTAINER_ALLOCATED = _of_each_resource("container allocated", CONTAINER)
# The MiB of the containers that run in a NodeManager's latest scrape. The facts above outlast a container's end.
RUNNING_ALLOCATED = Fact("running container allocated", Unit.MIB, CONTAINER)
ENDED_MEAN = _of_each_resource("ended container mean", CONTAINER)
ENDED_ALLOCATED = _of_each_resource("ended container allocated", CONTAINER)
ENDED_SCRAPES = 30  # for how long a container counts as having just ended

# What YARN itself shows, right or wrong.
USED_CAPACITY = Fact("UsedCapacity", Unit.FRACTION, PARTITION_QUEUE)
ROOT_ALLOCATED = _of_each_resource("root's Allocated", RM)
ROOT_AVAILABLE = _of_each_resource("root's Available", RM)

RESOURCEMANAGERS = Fact("ResourceManagers", Unit.COUNT, RM)  # any value, for each one that reports, even a standby
# A bare metric of the root queue, with any value. The times of its raw samples show when each target was scraped.
SCRAPES = Fact("scrapes", Unit.COUNT, RM)

# Each of these facts is 1 where its condition holds, 0 where it does not, and absent where it cannot be checked.
ACTIVE = Fact("active", Unit.COUNT, RM)
NEGATIVE_TOTALS = Fact("negative totals", Unit.COUNT, PARTITION_QUEUE)
NEGATIVE_NODES = Fact("negative nodes", Unit.COUNT, NODE)
DRIFTED = Fact("drifted", Unit.COUNT, QUEUE)
OTHER_RESOURCE_LEADS = Fact("other resource leads", Unit.COUNT, PARTITION_QUEUE)
PHANTOM_PENDING = Fact("phantom pending", Unit.COUNT, PARTITION_QUEUE)  # containers pending, but no application
SENTINEL_READING = Fact("sentinel reading", Unit.COUNT, CONTAINER)  # -1, for "no reading", is among its CPU samples
CONTRADICTED = Fact("contradicted", Unit.COUNT, RM | {"declaration"})  # the gauges disprove a key of `kind`

# The vcores that the ResourceManager counts as allocated, less those that the NodeManagers count.
VCORES_ON_NO_NODE = Fact("vcores on no node", Unit.VCORES, CLUSTER)
VCORES_OF_NODES = Fact("vcores of all nodes", Unit.VCORES, CLUSTER)
