"""The exporter as a source for Prometheus: each fact is one of its metrics."""

from allocgauge.expr import Expr, Extreme, Fact, Metric, Picked, Union, Unit, units
from allocgauge.model.prometheus import Claim, Host, Label, PrometheusSource, Series
from allocgauge.model.signals import Unavailable
from allocgauge.packs.yarn import facts
from allocgauge.packs.yarn.resources import MEMORY_ONLY
from allocgauge.packs.yarn.settings import YarnConfig
from allocgauge.packs.yarn.signals import clusters, nodes, outages, queues, trust
from allocgauge.packs.yarn.sources.gauges.shapes import at_root
from allocgauge.packs.yarn.sources.rest import metrics as m

METRICS: dict[Fact, Metric] = {
    facts.LEAVES: m.AM_USED,
    facts.USED: m.USED,
    facts.ALLOCATED: m.ALLOCATED,
    facts.GUARANTEED: m.GUARANTEED,
    facts.USED_IF_DOMINANT: m.USED,
    facts.GUARANTEED_IF_DOMINANT: m.GUARANTEED,
    facts.GUARANTEE_USED_UP: m.USED_UP,
    facts.MAXIMUM: m.MAXIMUM,
    facts.CEILING: m.MAXIMUM,
    facts.CAPACITY_MODE: m.CAPACITY_MODE,
    facts.PENDING: m.PENDING,
    facts.PENDING_CONTAINERS: m.PENDING_CONTAINERS,
    facts.AM_USED: m.AM_USED,
    facts.AM_LIMIT: m.AM_LIMIT,
    facts.PENDING_APPLICATIONS: m.PENDING_APPLICATIONS,
    facts.WAITING_APPLICATIONS: m.WAITING_APPLICATIONS,
    facts.WAITING_CONTAINERS: m.WAITING_CONTAINERS,
    facts.LONGEST_WAIT: m.LONGEST_WAIT,
    facts.PREEMPTED_CONTAINERS: m.PREEMPTED_CONTAINERS,
    facts.PREEMPTED_SECONDS: m.PREEMPTED_SECONDS,
    facts.USER_USED: m.USER_USED,
    facts.CLUSTER_SIZE: m.CLUSTER_CAPACITY,
    facts.CLUSTER_ALLOCATED: m.CLUSTER_ALLOCATED,
    facts.CLUSTER_PENDING: m.CLUSTER_PENDING,
    facts.CLUSTER_PENDING_CONTAINERS: m.CLUSTER_PENDING_CONTAINERS,
    facts.PARTITION_SIZE: m.PARTITION_CAPACITY,
    facts.PARTITION_ALLOCATED: m.PARTITION_ALLOCATED,
    facts.PARTITION_PENDING: m.PARTITION_PENDING,
    facts.NODE_SIZE: m.NODE_CAPACITY,
    facts.NODE_ALLOCATED: m.NODE_ALLOCATED,
    facts.NODE_CPU_USED: m.NODE_CPU_USED,
    facts.NODES: m.CLUSTER_NODES,
    facts.PARTITION_NODES: m.PARTITION_NODES,
    facts.OUT_OF_SERVICE: m.NODE_OUT_OF_SERVICE,
    facts.RESOURCEMANAGERS: m.ACTIVE,
    facts.ACTIVE: m.ACTIVE,
}


def _allocated_from_use() -> Expr:
    """The allocation in history that 0.2.0's exporter wrote, which has no gauge of it and does not name the scheduler.

    Root's use exceeds what is allocated on the nodes by all that is reserved, or under the Fair Scheduler by nothing.
    The two are read a moment apart, so the nearer case wins. Only the Capacity Scheduler caps submitted applications.
    """

    def memory(gauge: Expr) -> Expr:
        return Picked(facts.MEMORY.of(gauge), "partition", "", Unit.MIB)

    excess = memory(at_root(m.USED)) - memory(m.PARTITION_ALLOCATED)
    is_fair = (excess < (memory(at_root(m.RESERVED)) > 0) / 2).unless(m.MAXIMUM_APPLICATIONS)
    return Extreme("max", (m.USED - (m.RESERVED > 0).unless(is_fair)) | m.USED, m.USED * 0)


_FACTS: dict[Fact, Expr] = {
    **METRICS,
    facts.ALLOCATED: m.ALLOCATED | _allocated_from_use(),
    facts.NODES: m.CLUSTER_NODES.reduce("max", facts.NODES.dims),
    facts.PARTITION_NODES: m.PARTITION_NODES.reduce("max", facts.PARTITION_NODES.dims),
    facts.WAITS_FOR_ROOM: Picked(m.WAITING_CONTAINERS > 0, "limit", facts.Limit.PARTITION_FULL, Unit.COUNT),
    facts.LISTED_AS_LOST: outages.in_state(m.CLUSTER_NODES, facts.NodeState.LOST),
    facts.OUT_OF_SERVICE: m.NODE_OUT_OF_SERVICE.reduce("max", facts.OUT_OF_SERVICE.dims),
    facts.SCRAPES: m.USED.where(queue="root"),
    facts.RESOURCE_TYPES: m.CLUSTER_CAPACITY.reduce("count", ["resource"]),
    MEMORY_ONLY: m.ACTIVE.unless(facts.VCORES.of(at_root(m.GUARANTEED))).reduce("count", facts.CLUSTER),
    facts.WAITING_LEAVES: queues.WAITING_LEAVES,
}

# The gauges' doubts about their own figures do not apply to the exporter's.
_CLAIM = Claim(m.UP > 0, frozenset({*_FACTS, facts.UNVERIFIED_GUARANTEES, facts.OTHER_RESOURCE_LEADS}))

_USUAL_FIGURES = (queues.USED_CAPACITY, *clusters.ROOT_FIGURE.values())
_ABOUT_GAUGES = (signal for signal in trust.SIGNALS if signal is not trust.ACTIVE_RESOURCEMANAGERS)
LACKING = {
    signal.id: Unavailable(reason)
    for signals, reason in (
        (nodes.OF_CONTAINERS, "The REST API has no readings of containers. Only the NodeManagers' gauges do."),
        (_USUAL_FIGURES, "The exporter does not repeat YARN's misleading figures."),
        (_ABOUT_GAUGES, "It checks YARN's gauges, which the exporter does not read."),
    )
    for signal in signals
}
_WITHOUT_NODEMANAGERS = {
    signal.id: Unavailable(LACKING[signal.id].reason, "Scrape those, and set `yarn.prometheus.nodemanagers`.")
    for signal in nodes.OF_CONTAINERS
}


def _in_mib(gauge: Expr) -> Expr:
    memory = gauge.where(resource=facts.MEMORY.name) / units.factor(Unit.MIB, Unit.BYTES)
    return Union(memory, gauge.where_not(resource=facts.MEMORY.name))


def source(config: YarnConfig) -> PrometheusSource:
    names = config.yarn.prometheus.names
    node = names.label("node", m.NODE_LABEL)
    # Other sources give memory in MiB. Beside them, the exporter's bytes are converted before anything is added up.
    converted = {fact: _in_mib(gauge) for fact, gauge in _FACTS.items() if fact.unit == Unit.STACKED}
    is_alone = len(config.yarn.prometheus.entries) < 2
    return PrometheusSource(
        id="rest",
        names={gauge: Series(names.around(gauge.name)) for gauge in m.ALL},
        labels={
            **{dim: Label(names.label(dim, dim)) for dim in ("queue", "user")},
            "rm": Label(names.label("rm", "instance")),
            "node": Host("node", node) if config.yarn.prometheus.names_nodes_by_host else Label(node),
            "partition": Label(names.label("partition", "partition"), for_empty=m.DEFAULT_PARTITION),
        },
        facts=_FACTS if is_alone else _FACTS | converted,
        units={Unit.MIB: Unit.BYTES} if is_alone else {},
        lacking=LACKING | _WITHOUT_NODEMANAGERS,
        claim=_CLAIM,
    )
