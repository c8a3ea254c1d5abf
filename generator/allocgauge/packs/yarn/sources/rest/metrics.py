"""What the exporter publishes. Memory is in bytes, and any other resource as YARN counts it."""

from dataclasses import dataclass

from allocgauge.expr import Metric, Unit
from allocgauge.packs.yarn.facts import RM

# The default partition gets a name, since a Datadog monitor cannot see a series that lacks a tag.
# No node label can have this name.
DEFAULT_PARTITION = "(default)"
# The label is not `node`, which scrape configs often set themselves.
NODE_LABEL = "nodemanager"


@dataclass(frozen=True, eq=False)
class ExportedGauge(Metric):
    labels: tuple[str, ...]
    help: str


ALL: list[ExportedGauge] = []


def _gauge(name: str, dims: tuple[str, ...], text: str, unit: Unit = Unit.COUNT) -> ExportedGauge:
    labels = tuple(NODE_LABEL if dim == "node" else dim for dim in dims)
    ALL.append(ExportedGauge(f"yarn_{name}", unit, RM.union(dims), f"by {dims}", labels, text))
    return ALL[-1]


def _resources(name: str, dims: tuple[str, ...], text: str) -> ExportedGauge:
    return _gauge(f"{name}_resources", (*dims, "resource"), f"{text} Memory is in bytes.", Unit.STACKED)


_SHARE = ("queue", "partition")
USED = _resources("queue_used", _SHARE, "What a queue holds. Under the Capacity Scheduler, reservations count.")
ALLOCATED = _resources("queue_allocated", _SHARE, "What a queue's containers have been granted, without reservations.")
RESERVED = _resources("queue_reserved", _SHARE, "What nodes keep free for a queue's containers.")
PENDING = _resources("queue_pending", _SHARE, "What a queue's applications have asked for and not been given.")
GUARANTEED = _resources("queue_guaranteed", _SHARE, "A queue's effective capacity or steady fair share, if not 0.")
MAXIMUM = _resources("queue_maximum", _SHARE, "What a queue may use at most.")
AM_USED = _resources("queue_am_used", _SHARE, "What a leaf queue's ApplicationMasters hold.")
AM_LIMIT = _resources("queue_am_limit", _SHARE, "What a leaf queue's ApplicationMasters may hold.")
# The exporter picks the dominant resource, because Datadog cannot take the largest of several groups.
DOMINANT_USED = _resources("queue_dominant_used", _SHARE, "A queue's use of the resource that it runs out of first.")
DOMINANT_GUARANTEED = _resources("queue_dominant_guaranteed", _SHARE, "A queue's guarantee of that resource.")
USED_UP = _gauge("queue_guarantee_used_up", _SHARE, "1 if nothing is left of a queue's guarantee in some resource.")
PENDING_CONTAINERS = _gauge("queue_pending_containers", _SHARE, "Containers asked for and not given.")
CAPACITY_MODE = _gauge("queue_capacity_mode", ("queue", "capacity_mode"), "1 for how a queue's capacity is configured.")

RUNNING_APPLICATIONS = _gauge("queue_running_applications", ("queue",), "Applications that have started.")
PENDING_APPLICATIONS = _gauge("queue_pending_applications", ("queue",), "Applications that wait to start.")
MAXIMUM_APPLICATIONS = _gauge("queue_maximum_applications", ("queue",), "A leaf queue rejects any more applications.")
MAXIMUM_RUNNING = _gauge("queue_maximum_running_applications", ("queue",), "Any more applications wait, if it is set.")
_WAIT = (*_SHARE, "limit")
WAITING_APPLICATIONS = _gauge("queue_waiting_applications", _WAIT, "A leaf queue's applications that a limit holds.")
WAITING_CONTAINERS = _gauge("queue_waiting_containers", _WAIT, "A leaf queue's containers that a limit holds.")
LONGEST_WAIT = _gauge(
    "queue_longest_wait_seconds", _SHARE, "The longest wait of a leaf queue's applications to start.", Unit.SECONDS
)
# These two are running totals, which restart with the ResourceManager.
PREEMPTED_CONTAINERS = _gauge("queue_preempted_containers", ("queue",), "Containers that a queue has lost so far.")
PREEMPTED_SECONDS = _resources("queue_preempted_seconds", ("queue",), "What they held, times their lives in seconds.")

USER_USED = _resources("user_used", ("user", *_SHARE), "What a user holds in a leaf queue, without reservations.")
USER_LIMIT = _resources("user_limit", ("user", "queue"), "A user's limit, as the scheduler last worked it out.")

PARTITION_CAPACITY = _resources("partition_capacity", ("partition",), "What a partition's nodes offer.")
PARTITION_ALLOCATED = _resources("partition_allocated", ("partition",), "What is allocated on a partition's nodes.")
PARTITION_PENDING = _resources("partition_pending", ("partition",), "What is pending in a partition.")
PARTITION_NODES = _gauge("partition_nodes", ("partition", "state"), "A partition's nodes in each state.")
CLUSTER_CAPACITY = _resources("cluster_capacity", (), "What all nodes offer.")
CLUSTER_ALLOCATED = _resources("cluster_allocated", (), "What is allocated on all nodes.")
CLUSTER_PENDING = _resources("cluster_pending", (), "What is pending in all partitions.")
CLUSTER_PENDING_CONTAINERS = _gauge("cluster_pending_containers", (), "Containers pending in all partitions.")
CLUSTER_NODES = _gauge("cluster_nodes", ("state",), "Nodes in each state.")

NODE_CAPACITY = _resources("node_capacity", ("node",), "What a node offers.")
NODE_ALLOCATED = _resources(
    "node_allocated", ("node",), "What is allocated on a node, opportunistic containers included."
)
NODE_CPU_USED = _gauge("node_busy_vcores", ("node",), "The CPU that a node's containers use.", Unit.VCORES)
MOST_LOST_NODES = 100  # an elastic cluster's list of lost nodes grows until the ResourceManager restarts
NODE_OUT_OF_SERVICE = _gauge(
    "node_out_of_service", ("node", "outage"), f"1 for each unhealthy node, and for the {MOST_LOST_NODES} lost last."
)

ACTIVE = _gauge("cluster_active", (), "1 if an active ResourceManager was read, and has a running or draining node.")
UP = _gauge("exporter_up", (), "1 if this scrape read an active ResourceManager. If not, the page has no figures.")
FAILURE = _gauge("exporter_failure", ("reason",), "1 for each reason why none was read.")
READ_FROM = _gauge("exporter_source_info", ("resourcemanager",), "The ResourceManager that was read.")
CALCULATOR_KNOWN = _gauge("exporter_calculator_known", (), "0 if limits on vcores are published but may not apply.")
APPLICATIONS_KNOWN = _gauge("exporter_applications_known", (), "0 if the exporter cannot see every application.")
