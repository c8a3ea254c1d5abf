"""Why one of YARN's signals can have no data, in Prometheus and in Datadog.

`ABSENCES` explains an empty signal by other live data, and `FEEDS` explains a Datadog metric that has no points. In
both, the first cause that applies is reported, so their order matters.
"""

from allocgauge.expr import under
from allocgauge.model.diagnosis import Adds, Cause, Feed, State
from allocgauge.packs.yarn import facts
from allocgauge.packs.yarn.signals import clusters, nodes, outages, preemption, queues, trust, waiting
from allocgauge.packs.yarn.sources.gauges import (
    absolute_capacities,
    default_calculator,
    drift,
    fair_scheduler,
    nodemanagers,
    other_resources,
)
from allocgauge.packs.yarn.sources.gauges import metrics as m
from allocgauge.packs.yarn.sources.gauges.metrics import MEMORY, VCORES
from allocgauge.packs.yarn.sources.gauges.names import own_name
from allocgauge.packs.yarn.sources.gauges.resourcemanagers import ACTIVE, FAILING_OVER, NODE_COUNT
from allocgauge.packs.yarn.sources.gauges.shapes import at_root, each_other_resource

_PERIOD = "On each NodeManager, set yarn.nodemanager.container-metrics.period-ms to 100."
_REST = "run allocgauge export, scrape it, and set yarn.prometheus.exporter: rest."
USE_REST, OR_REST = f"The REST API has it: {_REST}", f"Or read the REST API: {_REST}"
OTHER_RESOURCE_LEADS = "GPUs, or another resource besides vcores and memory, may be what a queue runs out of first."
READ_THE_RESOURCE = f"List it in yarn.prometheus.resources, unless this is the Fair Scheduler. {OR_REST}"
# These counts of series hold with the keep-list, or with the generated rules for jmx_exporter.
FOR_EACH_NODE = Adds(sum(metric.dims == facts.NODE for metric in m.ALL), "node, with the keep-list", NODE_COUNT)
_FOR_EACH_CONTAINER = Adds(
    sum("container" in metric.dims for metric in m.ALL),
    "container, with the keep-list",
    at_root(m.CONTAINERS).only(ACTIVE),
)
FOR_EACH_QUEUE = Adds(25, "queue in each partition", facts.QUEUES * 0 + 1)
_OUTAGE_GAUGES = (m.LOST_NODES, m.UNHEALTHY_NODES)
_FAIR = fair_scheduler.SEEN
_CONTAINER_SEEN = nodemanagers.latest(m.CONTAINER_CPU.limit)
_OF_RUNNING_CONTAINERS = (
    *nodes.OF_ALLOCATION.values(),
    *nodes.PEAK.values(),
    nodes.UNUSED_AT_PEAK,
    trust.SENTINEL_READINGS,
)
_WAITING = (queues.WAITING_OF_GUARANTEE, queues.WAITING_OF_MAXIMUM, queues.WAITING_USED_UP, clusters.PARTITION_WAITING)
_WAITING_BY_LIMIT = (waiting.APPLICATIONS, waiting.CONTAINERS)
_NEED_A_GUARANTEE = (
    *queues.OF_GUARANTEE.values(),
    *queues.GUARANTEE.values(),
    queues.DOMINANT,
    queues.RESOURCES_OF_GUARANTEE,
)
_PARTITIONS = (*clusters.PARTITION_ALLOCATED.values(), *clusters.PARTITION_DEMANDED.values())
_IN_VCORES = tuple(
    table[facts.VCORES]
    for table in (
        queues.OF_GUARANTEE,
        queues.OF_MAXIMUM,
        queues.GUARANTEE,
        clusters.PARTITION_ALLOCATED,
        clusters.PARTITION_DEMANDED,
    )
)

_FAIR_LACKS_IT = Cause(
    "fair",
    State.WITHHELD,
    "This figure needs gauges that only the Capacity Scheduler publishes.",
    seen=(_FAIR,),
    affects=(queues.USED_CAPACITY, trust.DRIFTED_QUEUES, *preemption.LOST.values()),
)

ABSENCES = (
    Cause(
        "failover",
        State.WITHHELD,
        "Two ResourceManagers seem active, as they do for a few scrapes after a failover.",
        "If that lasts, they are of two clusters: set yarn.prometheus.cluster_label.",
        seen=(FAILING_OVER,),
        affects=(*queues.SIGNALS, *waiting.SIGNALS, *clusters.SIGNALS),
    ),
    Cause(
        "node-states",
        State.OFF,
        "The counts of lost and unhealthy nodes do not arrive, so YarnNodesLost and YarnNodesUnhealthy cannot fire. "
        f"They are {' and '.join(gauge.name for gauge in _OUTAGE_GAUGES)}, "
        f"or on /prom {' and '.join(own_name(gauge, 'builtin') for gauge in _OUTAGE_GAUGES)}.",
        "The keep-list and jmx_exporter config of 0.2.0 drop them. Generate and install collectors/yarn/keep.yaml, "
        "keep.alloy or jmx_exporter.yaml again. In rules of your own, let every Num*NMs of ClusterMetrics through.",
        unseen=(m.LOST_NODES + m.UNHEALTHY_NODES,),
        affects=outages.SIGNALS,
    ),
    Cause(
        "preemption-counters",
        State.OFF,
        "The counts of preempted containers do not arrive. The keep-list and jmx_exporter config of 0.2.0 drop them.",
        "Generate and install collectors/yarn/keep.yaml, keep.alloy or jmx_exporter.yaml again. In rules of your own, "
        "let every Aggregate*Preempted of QueueMetrics through.",
        unseen=(m.PREEMPTED_CONTAINERS,),
        affects=preemption.SIGNALS,
    ),
    Cause(
        "nodemanagers",
        State.OFF,
        "No NodeManager reports, so there is no figure for nodes or containers.",
        "Scrape the NodeManagers with the same exporter as the ResourceManager, and labels that your selector matches.",
        unseen=(VCORES.node_allocated, _CONTAINER_SEEN),
        affects=(*nodes.SIGNALS, trust.NODES_GAP, trust.NEGATIVE_NODES, trust.SENTINEL_READINGS),
        adds=FOR_EACH_NODE,
    ),
    Cause(
        "drifted-node",
        State.WITHHELD,
        "A NodeManager's running totals have drifted below 0.",
        seen=(VCORES.node_allocated < 0,),
        affects=(trust.NODES_GAP, nodes.NODE_CPU, *nodes.NODE_ALLOCATED.values()),
    ),
    Cause("none-ended", State.QUIET, "No container was seen to end lately.", affects=tuple(nodes.ENDED.values())),
    Cause(
        "no-containers",
        State.QUIET,
        "No container is running.",
        unseen=(VCORES.node_allocated > 0,),
        affects=(*_OF_RUNNING_CONTAINERS, nodes.NODE_CPU),
    ),
    Cause(
        "container-metrics",
        State.OFF,
        "No running container's metrics arrive. By default YARN publishes none, and some exporters drop them.",
        _PERIOD,
        unseen=(_CONTAINER_SEEN,),
        affects=_OF_RUNNING_CONTAINERS,
        adds=_FOR_EACH_CONTAINER,
    ),
    Cause(
        "no-sample",
        State.WITHHELD,
        "The NodeManager has not measured the container yet.",
        affects=_OF_RUNNING_CONTAINERS,
    ),
    Cause(
        "no-node-cpu",
        State.WITHHELD,
        "ContainerCpuUtilization does not arrive. Old releases and some exporters lack it.",
        unseen=(m.NODE_CPU >= 0,),
        affects=(nodes.NODE_CPU,),
    ),
    Cause(
        "some-nodes",
        State.WITHHELD,
        "This figure needs every active NodeManager to report.",
        affects=(trust.NODES_GAP,),
    ),
    Cause(
        "nothing-waits",
        State.QUIET,
        "No work is waiting.",
        unseen=(queues.WAITING,),
        affects=(*_WAITING, *_WAITING_BY_LIMIT),
    ),
    Cause("no-leaf-waits", State.QUIET, "No leaf queue has work waiting.", affects=_WAITING_BY_LIMIT),
    Cause(
        "no-users",
        State.QUIET,
        "No user holds a container.",
        unseen=(MEMORY.default.allocated > 0,),
        affects=tuple(waiting.USER_USED.values()),
    ),
    Cause(
        "user-metrics",
        State.OFF,
        "No user's gauges arrive. By default the Capacity Scheduler publishes none.",
        "Set yarn.scheduler.capacity.user-metrics.enable to true. With the keep-list, that adds about 23 series for "
        f"each user in each queue and its parents. {OR_REST}",
        affects=tuple(waiting.USER_USED.values()),
    ),
    Cause(
        "absent-resource",
        State.NOTE,
        "Gauges of a resource in yarn.prometheus.resources do not arrive, so its figures are missing.",
        "Check its name against yarn.resource-types. If that is right, generate and install collectors/yarn/keep.yaml, "
        "keep.alloy or jmx_exporter.yaml again.",
        seen=(each_other_resource(lambda other: ACTIVE.unless(other.default.held + other.default.pending)),),
    ),
    Cause(
        "no-fair-share",
        State.WITHHELD,
        "The Fair Scheduler publishes no queue's share of GPUs, or of any other resource besides vcores and memory.",
        USE_REST,
        seen=(other_resources.HELD_WITHOUT_FAIR_SHARE,),
        affects=(queues.DOMINANT, queues.WAITING_OF_GUARANTEE, queues.RESOURCES_OF_GUARANTEE),
        adds=FOR_EACH_QUEUE,
    ),
    Cause(
        "other-resource",
        State.WITHHELD,
        OTHER_RESOURCE_LEADS,
        READ_THE_RESOURCE,
        seen=(other_resources.MAY_LEAD,),
        affects=(queues.DOMINANT, queues.WAITING_OF_GUARANTEE),
        adds=FOR_EACH_QUEUE,
    ),
    Cause("no-limit-met", State.QUIET, "No queue or partition with this figure has work waiting.", affects=_WAITING),
    Cause(
        "no-am-limit",
        State.QUIET,
        "No queue has published a limit for ApplicationMasters yet.",
        unseen=(facts.AM_LIMIT,),
        affects=(queues.AM_OF_LIMIT,),
    ),
    _FAIR_LACKS_IT,
    Cause(
        "one-scrape",
        State.QUIET,
        "What was preempted is known from the second scrape on.",
        seen=(m.PREEMPTED_CONTAINERS,),
        affects=preemption.SIGNALS,
    ),
    Cause(
        "old-release",
        State.WITHHELD,
        "No Guaranteed or MaxCapacity gauge arrives. Hadoop has them from 2.10 and 3.2.1; some exporters do not.",
        USE_REST,
        unseen=(MEMORY.guaranteed, _FAIR),
        affects=(*_NEED_A_GUARANTEE, *queues.OF_MAXIMUM.values(), *_PARTITIONS, trust.DRIFTED_QUEUES),
        adds=FOR_EACH_QUEUE,
    ),
    Cause(
        "vcores-not-counted",
        State.WITHHELD,
        "The scheduler counts only memory, as DefaultResourceCalculator does, so vcores have no guarantee or limit.",
        seen=(default_calculator.NOT_RULED_OUT,),
        affects=_IN_VCORES,
    ),
    Cause(
        "drifted",
        State.WITHHELD,
        "YARN's running totals have drifted here, and no other gauge gives the figure.",
        USE_REST,
        seen=(drift.DRIFTED,),
        affects=(*queues.OF_GUARANTEE.values(), *queues.OF_MAXIMUM.values(), *_PARTITIONS),
        adds=FOR_EACH_QUEUE,
    ),
    Cause(
        "absolute",
        State.WITHHELD,
        "With absolute capacities, the MaxCapacity gauges are right for only one resource, and do not say which.",
        USE_REST,
        seen=(under(absolute_capacities.ABSOLUTE, m.ACTIVE_NODES),),
        affects=tuple(queues.OF_MAXIMUM.values()),
        adds=FOR_EACH_QUEUE,
    ),
    Cause(
        "unknown-guarantee",
        State.WITHHELD,
        "The queue's guarantee is 0, or it is used up and YARN's gauges no longer show it.",
        f"Load the recording rules, which remember it, or give it in yarn.guarantees. {OR_REST}",
        affects=_NEED_A_GUARANTEE,
    ),
    Cause(
        "overshot",
        State.WITHHELD,
        "Reserved containers overbook the cluster, so its size cannot be worked out from the gauges.",
        USE_REST,
        seen=(at_root(m.USED_FRACTION) > 1,),
        affects=(trust.DRIFTED_QUEUES, *_PARTITIONS),
        adds=FOR_EACH_QUEUE,
    ),
    Cause(
        "no-cluster-size",
        State.WITHHELD,
        "The cluster's size does not arrive, as on old releases, so every NodeManager must report.",
        USE_REST,
        unseen=(MEMORY.capability,),
        affects=(*clusters.ALLOCATED.values(), *clusters.DEMANDED.values(), clusters.RESOURCES_ALLOCATED),
        adds=FOR_EACH_QUEUE,
    ),
)


def _unsent(name: str, state: State, sender: str, fix: str) -> Cause:
    return Cause(name, state, f"No metrics arrive from {sender}.", fix)


_INSTALL = "Copy collectors/datadog/{} into the Agent's conf.d."
_NODE_CONFIG = _INSTALL.format("nodemanager/*")
FEEDS = (
    Feed(
        r"yarn\.(metrics|node)",
        _unsent("yarn-check", State.FAULT, "the yarn check", "Turn on the Agent's yarn check on the ResourceManager."),
    ),
    Feed(
        r"yarn\.queue",
        Cause(
            "no-queues",
            State.WITHHELD,
            "The stock check sees only the Capacity Scheduler's queues.",
            "Set yarn.datadog.source: rest, or openmetrics.",
        ),
    ),
    Feed(
        r".*\.(queue\.\w+\.(allocated|pending)|active_nodes)",
        _unsent("agent-config", State.FAULT, "a ResourceManager", _INSTALL.format("resourcemanager/*")),
    ),
    Feed(r".*\.used_capacity", _FAIR_LACKS_IT),
    Feed(r".*\.node\.(vcores|memory)", _unsent("nodemanagers", State.OFF, "a NodeManager", _NODE_CONFIG)),
    Feed(r".*\.container\.", _unsent("container-metrics", State.OFF, "containers", f"{_PERIOD} {_NODE_CONFIG}")),
)
