"""YARN's alerts. Borrowing above a guarantee is normal, and pages no one."""

import re
from dataclasses import replace

from allocgauge.expr import Fact, Total
from allocgauge.model.alerts import DATADOG, PROMETHEUS, Alert, Detail, Step
from allocgauge.model.signals import Signal
from allocgauge.packs.yarn import facts
from allocgauge.packs.yarn.facts import MEMORY, RESOURCES, VCORES
from allocgauge.packs.yarn.settings import YarnConfig
from allocgauge.packs.yarn.signals import clusters, nodes, outages, queues, trust, waiting
from allocgauge.packs.yarn.signals.queues import QUEUE

# Datadog's stock check sees neither the Fair Scheduler's queues, nor partitions, containers or pending resources.
_STOCK_CHECK = ("agent-check",)
_FULL_TELEMETRY = (PROMETHEUS, "openmetrics", "rest")

_GAUGES, _EXPORTER = ("gauges",), ("rest",)
_NO_EXPORTER = ("gauges", "openmetrics", "agent-check")

_MOVED_LABEL = "The usual cause is relabelling a node under running containers. In future, drain it first."
_NODE_LIST = "`yarn node -list -all`"
_ASK_EACH = "With HA, ask each ResourceManager for its state: `yarn rmadmin -getAllServiceState`."
_WHY = "Run `allocgauge why {resourcemanagers}%s`. It names each waiting application, its limit, and what to change."
_ASK_WHY = Step(_WHY % " '{queue}'")
# The stock check gives only the end of a queue's path.
_ASK_WHY_ON_ANY_SOURCE = replace(_ASK_WHY, only=_FULL_TELEMETRY), Step(_WHY % "", only=_STOCK_CHECK)
_PLAIN_URL = re.compile(r"[\w.:/-]+")  # means nothing else to a shell or a template


def _resourcemanagers(config: YarnConfig) -> dict[str, str]:
    """The options of `allocgauge why`. They say `URL` if the config gives no address, or covers several clusters."""
    yarn = config.yarn
    urls = yarn.export.resourcemanagers if "resourcemanagers" in yarn.export.model_fields_set else (yarn.ui or "",)
    if (
        yarn.prometheus.whole.named_cluster_label
        or yarn.datadog.cluster_label
        or not all(map(_PLAIN_URL.fullmatch, urls))
    ):
        urls = ("URL",)
    login = " --kerberos" if yarn.export.kerberos else ""
    return {"resourcemanagers": " ".join(f"--resourcemanager {url}" for url in urls) + login}


def _amounts(text: str, fact: Fact) -> tuple[Detail, ...]:
    """A line of an alert's message for each resource."""
    return tuple(Detail(text, Total(resource.of(fact))) for resource in RESOURCES)


def _fullest(signal: Signal) -> Detail:
    return Detail("The resource is {resource}.", queues.in_fullest_resource(signal), each=("resource",))


_QUEUE_AMOUNTS = (
    Detail("Containers pending: {value}.", Total(facts.PENDING_CONTAINERS)),
    *_amounts("In use: {value}.", facts.USED),
)
_GUARANTEES = _amounts("Guaranteed: {value}.", facts.GUARANTEED)


def _wrong_totals_alert(name: str, signal: Signal, summary: str, impact: str, cause: str) -> Alert:
    return Alert(
        name=name,
        signal=signal,
        by=(),
        minutes=30,
        severity="warning",
        summary=summary,
        impact=impact,
        details=(Detail("One is {queue}.", signal.formula, each=("queue",)),),
        steps=(
            Step("Find the affected queues on the dashboard.", only=(PROMETHEUS,)),
            Step("Compare with the ResourceManager's `/ws/v1/cluster/scheduler`, which does not drift."),
            Step(cause),
            Step("To reset the totals, fail over or restart the ResourceManager, with work-preserving recovery on."),
        ),
        board="trust",
    )


# The two alerts on nodes wait for longer than YarnNoActiveResourceManager, which mutes them when no node is left.
_NODES_LOST = Alert(
    name="YarnNodesLost",
    signal=outages.LOST,
    by=(),
    minutes=10,
    severity="warning",
    summary="YARN has lost nodes",
    impact="Their containers have failed, and the cluster is smaller.",
    details=(
        Detail("Active nodes: {value}.", outages.ACTIVE.formula),
        Detail("One is {node}.", Total(outages.NEWLY_LOST_NODES), each=("node",)),
    ),
    steps=(
        Step(
            "List them: `yarn node -list -states LOST`. After a failover, only the old ResourceManager's log has them."
        ),
        Step("If the host is up, read its NodeManager's log, and start the NodeManager again."),
        Step("If the node was removed on purpose, decommission the next one first, or stop its NodeManager cleanly."),
        Step("This alert ends when the nodes are back or replaced, and within an hour even if they are not."),
    ),
    board="trust",
)
_NODES_UNHEALTHY = Alert(
    name="YarnNodesUnhealthy",
    signal=outages.UNHEALTHY,
    by=(),
    minutes=10,
    severity="warning",
    summary="YARN nodes are unhealthy",
    impact="Their containers were killed, and they get no new ones.",
    details=(
        Detail("Active nodes: {value}.", outages.ACTIVE.formula),
        Detail("One is {node}: {outage}.", Total(outages.UNHEALTHY_NODES), each=("node", "outage")),
    ),
    steps=(
        Step("List them: `yarn node -list -states UNHEALTHY`. The ResourceManager's web UI has each health report."),
        Step("If it names `local-dirs` or `log-dirs`, free or replace those disks. By default, 90% full is too full."),
        Step("If it has a line that starts with `ERROR`, that is from your health script."),
        Step("A node takes work again by itself, once its next check passes."),
    ),
    board="trust",
)

_AT_MAXIMUM = Alert(
    name="YarnQueueAtMaximum",
    signal=queues.WAITING_OF_MAXIMUM,
    by=QUEUE,
    op=">=",
    critical=95,
    minutes=30,
    severity="warning",
    summary="A YARN queue is at its maximum, with work waiting",
    impact="Its applications wait even if the cluster is idle.",
    details=(_fullest(queues.WAITING_OF_MAXIMUM), *_QUEUE_AMOUNTS, *_amounts("Maximum: {value}.", facts.MAXIMUM)),
    steps=(
        *_ASK_WHY_ON_ANY_SOURCE,
        # Not `-queues`, which takes only a leaf's name in Hadoop 3.1, and only a leaf's full path in 3.3.
        Step("Look for one application that holds most of the queue. `yarn top` lists them with their queues."),
        Step("Raise `maximum-capacity`, then run `yarn rmadmin -refreshQueues`."),
        Step("Under the Fair Scheduler, raise `maxResources`.", only=_FULL_TELEMETRY),
    ),
    from_config=_resourcemanagers,
    board="queue",
)
_APPLICATIONS_WAITING = Alert(
    name="YarnApplicationsWaiting",
    signal=waiting.APPLICATIONS,
    by=waiting.BY_LIMIT,
    minutes=15,
    severity="warning",
    summary="YARN applications are stuck waiting",
    impact="They cannot start, or cannot get their containers, because of the limit that this alert names.",
    steps=(
        _ASK_WHY,
        Step("For a queue's or a user's limit, change that setting, then run `yarn rmadmin -refreshQueues`."),
        Step("`partition_full`: add nodes, or turn preemption on. `no_nodes`: give a node the partition's label."),
        Step("`too_large`, `locality`: have the owner ask for what a node can give.", only=_EXPORTER),
        Step("`am_not_registered`: read the ApplicationMaster's log.", only=_EXPORTER),
        Step("`other`: the gauges cannot show the limit. The command above names it.", only=_GAUGES),
    ),
    from_config=_resourcemanagers,
    board="queue",
    implies=(_AT_MAXIMUM,),
)
# On a partition of few nodes, a queue's own containers can leave no node with room.
_OTHERS_HOLD_THE_ROOM = facts.WAITS_FOR_ROOM.unless(MEMORY.of(facts.USED) >= MEMORY.of(facts.PARTITION_ALLOCATED))
_STARVED = Alert(
    name="YarnQueueStarved",
    signal=queues.WAITING_OF_GUARANTEE,
    by=QUEUE,
    op="<",
    warning=80,
    critical=50,
    critical_if=_OTHERS_HOLD_THE_ROOM,
    # Where applications are stuck for another cause, YarnApplicationsWaiting warns instead, and names the limit.
    except_for=(facts.WAITING_APPLICATIONS > 0).unless(_OTHERS_HOLD_THE_ROOM),
    minutes=15,
    summary="A YARN queue has work waiting, and is well below its guarantee",
    impact="Its applications wait for capacity that the queue is guaranteed.",
    details=(
        *_QUEUE_AMOUNTS,
        *_GUARANTEES,
        Detail("Held by the limit {limit}: {value}.", waiting.CONTAINERS.formula, each=("limit",)),
    ),
    steps=(
        *_ASK_WHY_ON_ANY_SOURCE,
        Step("It is critical only if other queues are seen to hold the room. Look for those above their guarantee."),
        Step("Unless preemption is on, they keep what they borrowed. Turn it on, or lower their maximum."),
    ),
    from_config=_resourcemanagers,
    board="queue",
    implies=(_APPLICATIONS_WAITING,),
)

ALERTS = (
    _STARVED,
    _AT_MAXIMUM,
    Alert(
        name="YarnQueueGuaranteeUsedUp",
        signal=queues.WAITING_USED_UP,
        by=QUEUE,
        minutes=60,
        severity="info",
        summary="A YARN queue has used up its guarantee, and still has work waiting",
        impact="That work runs only when other queues leave room.",
        details=(*_QUEUE_AMOUNTS, *_GUARANTEES),
        steps=(
            Step("Nothing is broken. If the work has a deadline, give the queue a larger guarantee."),
            Step("If the dashboard shows no percentage, give the guarantee in `yarn.guarantees`.", only=_NO_EXPORTER),
            Step("Or load the recording rules, which remember the guarantee.", only=_GAUGES),
        ),
        board="queue",
    ),
    _APPLICATIONS_WAITING,
    Alert(
        name="YarnPartitionFull",
        signal=clusters.PARTITION_WAITING,
        by=("partition",),
        op=">=",
        critical=95,
        minutes=30,
        severity="warning",
        summary="A YARN partition is full, with work waiting",
        impact="Every queue in it waits for containers to end.",
        details=(
            _fullest(clusters.PARTITION_WAITING),
            Detail("Containers pending: {value}.", Total(facts.PENDING_CONTAINERS.where(queue="root"))),
            *_amounts("Allocated: {value}.", facts.PARTITION_ALLOCATED),
            *_amounts("Size: {value}.", facts.PARTITION_SIZE),
        ),
        steps=(
            Step(f"Look for lost or unhealthy nodes: {_NODE_LIST}."),
            Step("Look for nodes whose containers use little of what they were allocated.", only=_FULL_TELEMETRY),
            Step(
                "Add nodes with the partition's label. Demand (allocated plus pending) shows how many.",
                only=_FULL_TELEMETRY,
            ),
            Step("Add nodes without a label.", only=_STOCK_CHECK),
        ),
        board="cluster",
    ),
    Alert(
        name="YarnContainerOverAllocation",
        signal=nodes.OF_ALLOCATION[VCORES],
        by=("application",),
        warning=200,
        critical=300,
        minutes=15,
        severity="warning",
        summary="A YARN application's containers use far more CPU than they were allocated",
        impact="They slow down the other containers on their nodes.",
        details=(
            Detail("Allocated: {value}.", Total(VCORES.of(facts.CONTAINER_MEASURED))),
            Detail("It uses {value} on node {node}.", Total(VCORES.of(facts.CONTAINER_MEAN)), each=("node",)),
        ),
        steps=(
            Step("Find its owner: `yarn application -status {application}`."),
            Step("Ask the owner to request a vcore for each busy thread. The default calculator always counts one."),
            Step("To enforce allocations, use cgroups with `strict-resource-usage`."),
        ),
        board="nodes",
    ),
    _NODES_LOST,
    _NODES_UNHEALTHY,
    _wrong_totals_alert(
        "YarnNegativeTotals",
        trust.NEGATIVE_TOTALS,
        "YARN reports a negative total",
        "Anything that reads YARN's totals directly, such as a cloud autoscaler, gets wrong figures.",
        f"{_MOVED_LABEL} Before Hadoop 3.1, placement constraints also cause it.",
    ),
    _wrong_totals_alert(
        "YarnTotalsDrifted",
        trust.DRIFTED_QUEUES,
        "YARN's queue totals disagree with its scheduler",
        "The totals look plausible but are wrong. Until they are reset, some queue figures are withheld.",
        _MOVED_LABEL,
    ),
    _wrong_totals_alert(
        "YarnPhantomPending",
        trust.PHANTOM_PENDING,
        "YARN reports pending work in a queue with no application",
        "An autoscaler that reads YARN's pending total will never scale in.",
        "On old releases, unlabelled work that runs on a non-exclusive label causes this. Plan an upgrade.",
    ),
    Alert(
        name="YarnKindContradicted",
        signal=trust.CONTRADICTED_KIND,
        by=(),
        minutes=15,
        severity="warning",
        summary="A YARN cluster is not of the kind that allocgauge's config declares",
        impact="Its figures and alerts can be wrong or missing.",
        details=(Detail("The config says {declaration}.", Total(facts.CONTRADICTED), each=("declaration",)),),
        steps=(
            Step("Run `allocgauge doctor --prometheus {prometheus_url}`, which says what the cluster is now."),
            Step("Correct that key under `yarn.prometheus.kind`, or remove it. Then generate and deploy again."),
        ),
        board="trust",
    ),
    Alert(
        name="YarnNoActiveResourceManager",
        signal=trust.ACTIVE_RESOURCEMANAGERS,
        by=(),
        op="<",
        critical=1,
        minutes=5,
        summary="No YARN ResourceManager is active with any node",
        impact="No application can start, and no queue alert can fire.",
        details=(
            Detail("Unhealthy nodes: {value}.", outages.UNHEALTHY.formula),
            Detail("Nodes lost lately: {value}.", outages.LOST.formula),
        ),
        steps=(
            Step(f"{_ASK_EACH} If all are on standby, check ZooKeeper.", only=_FULL_TELEMETRY),
            Step(f"Check that the active ResourceManager has nodes: {_NODE_LIST}."),
            Step("Check that the active ResourceManager's metrics are collected.", only=("gauges", "openmetrics")),
            Step("Read the log of `allocgauge export`, which says how each ResourceManager answered.", only=_EXPORTER),
            Step("Hadoop's `/prom` stays frozen on each that has once stood down. Restart those.", only=_GAUGES),
            Step("If the cluster scales to zero nodes by design, turn this alert off."),
        ),
        board="trust",
        implies=(_NODES_LOST, _NODES_UNHEALTHY),
    ),
    Alert(
        name="YarnTelemetryMissing",
        signal=trust.ACTIVE_RESOURCEMANAGERS,
        by=(),
        op="missing",
        heartbeat=facts.RESOURCEMANAGERS,
        minutes=10,
        summary="No YARN ResourceManager is reporting metrics",
        impact="No queue or cluster alert can fire.",
        steps=(
            Step("Run `allocgauge doctor --prometheus {prometheus_url}`, which names the cause.", only=(PROMETHEUS,)),
            Step("Run `allocgauge doctor --datadog`, which names the cause.", only=(DATADOG,)),
            Step(f"Check that a ResourceManager answers: {_NODE_LIST}."),
            Step(_ASK_EACH),
            Step("Check that each is scraped through the exporter in `yarn.prometheus.exporter`.", only=_GAUGES),
            Step("Check that `allocgauge export` is running, and that its page is collected.", only=_EXPORTER),
            Step("Datadog's `yarn` check also fails while every ResourceManager is on standby.", only=_STOCK_CHECK),
            Step("If clusters come and go by design, set `transient_clusters: true` in the config."),
        ),
        board="trust",
    ),
)
