"""What can be wrong with the telemetry of `allocgauge export`. `doctor/diagnosis.py` makes a `Diagnosis` of it."""

from allocgauge.errors import Reason
from allocgauge.expr import either
from allocgauge.model.diagnosis import Cause, Feed, State, Together
from allocgauge.packs.yarn import facts
from allocgauge.packs.yarn.facts import NodeState
from allocgauge.packs.yarn.signals import clusters, nodes, outages, preemption, queues, waiting
from allocgauge.packs.yarn.sources.rest import metrics as m

SETUP = "Run allocgauge export, as collectors/yarn/allocgauge-export.service does, and collect its page."
# By the reason that the exporter's page gives for a failure: what the exporter does, and the fix.
_FAILURES = {
    Reason.UNREACHABLE: ("cannot reach a ResourceManager", "Check the --resourcemanager URL, and that YARN is up."),
    Reason.TIMEOUT: ("gets no answer in time", "Raise its --timeout, and the scrape's timeout with it."),
    Reason.STANDBY: ("finds only a standby", "List every ResourceManager with --resourcemanager, and check HA."),
    Reason.CERTIFICATE: ("does not trust a ResourceManager's certificate", "Give it --ca-file."),
    Reason.CREDENTIALS: ("cannot log in", "Give it --kerberos, or RESOURCEMANAGER_USER and RESOURCEMANAGER_PASSWORD."),
    Reason.TOO_LARGE: ("gets a reply past its size limit", "Read this cluster through its gauges instead."),
    Reason.TOO_OLD: ("finds Hadoop 2 or 3.0", "Read this cluster's gauges through jmx_exporter instead."),
    Reason.FEDERATION: ("finds a federation's Router", "Run one for each subcluster, with its ResourceManagers."),
    Reason.NONSENSE: ("gets replies that are not the REST API's", "Check its --resourcemanager URL, and read its log."),
}
_LIMIT_SIGNALS = (queues.OF_GUARANTEE, queues.OF_MAXIMUM, queues.GUARANTEE)
_WAITING = (
    *(queues.WAITING_OF_GUARANTEE, queues.WAITING_OF_MAXIMUM, queues.WAITING_USED_UP, clusters.PARTITION_WAITING),
    *(waiting.APPLICATIONS, waiting.CONTAINERS),
)
_NOTHING_WAITS = Cause("nothing-waits", State.QUIET, "No work is waiting there.", affects=_WAITING)
_NO_USERS = Cause("no-users", State.QUIET, "No application is running.", affects=tuple(waiting.USER_USED.values()))
_ALL_IN_SERVICE = Cause(
    "no-outage", State.QUIET, "No node is listed as lost or unhealthy.", affects=(outages.OUT_OF_SERVICE,)
)
_UPGRADE = "Upgrade allocgauge export, and install collectors/yarn/keep.yaml or the Agent's config again."
_NO_PREEMPTION = Cause(
    "preemption-counters",
    State.OFF,
    "The counts of preempted containers do not arrive. The exporter reads them from /jmx, which Knox does not serve. "
    "An older exporter lacks them, and an older keep-list or Agent config drops them.",
    f"{_UPGRADE} Let it read /jmx on the ResourceManager.",
    unseen=(m.PREEMPTED_CONTAINERS,),
    affects=preemption.SIGNALS,
)
_FAIR_PREEMPTION = Cause(
    "fair",
    State.WITHHELD,
    "Only the Capacity Scheduler counts what preempted containers held.",
    unseen=(m.PREEMPTED_SECONDS,),
    affects=tuple(preemption.LOST.values()),
)
_NO_WAIT = Cause(
    "no-wait",
    State.QUIET,
    "No application waits to start. If one does, the exporter, its keep-list or its Agent config is too old for this.",
    affects=(waiting.LONGEST_WAIT,),
)
_NO_PARTITION_NODES = Cause(
    "partition-nodes",
    State.OFF,
    "The counts of each partition's nodes do not arrive. An older keep-list or Agent config drops them.",
    _UPGRADE,
    affects=(outages.OF_PARTITION_IN_STATE,),
)
_LISTED = either(*(outages.in_state(m.CLUSTER_NODES, state) > 0 for state in (NodeState.LOST, NodeState.UNHEALTHY)))

CAUSES = (
    *(
        Cause(
            reason.replace("_", "-"),
            State.FAULT,
            f"The exporter {says}, so its page has no figures.",
            fix,
            seen=(m.FAILURE.where(reason=reason.value) > 0,),
        )
        for reason, (says, fix) in _FAILURES.items()
    ),
    Cause(
        "no-nodes",
        State.FAULT,
        "A cluster has no running or draining node.",
        "Start a NodeManager.",
        seen=(m.ACTIVE.equals(0).only(m.UP > 0),),
    ),
    Cause(
        "applications",
        State.FAULT,
        "The exporter cannot see every application, so it lacks some figures on waiting work and on users.",
        "Its log says why. Add its user to yarn.admin.acl, or if /ws/v1/cluster/apps is slow, raise its --timeout.",
        seen=(m.APPLICATIONS_KNOWN.equals(0),),
        affects=(
            *(m.PENDING_CONTAINERS, m.CLUSTER_PENDING_CONTAINERS, m.WAITING_CONTAINERS, m.USER_USED),
            *(m.PENDING_APPLICATIONS, m.WAITING_APPLICATIONS, m.LONGEST_WAIT),
        ),
    ),
    Cause(
        "calculator",
        State.NOTE,
        "The exporter cannot tell which resource calculator is in use, so the limits on vcores may not apply.",
        "Let it read /jmx on the ResourceManager. Under DefaultResourceCalculator, go by memory alone.",
        seen=(m.CALCULATOR_KNOWN.equals(0),),
    ),
    Cause(
        "vcores-not-counted",
        State.WITHHELD,
        "The scheduler counts only memory, so vcores have no guarantee or limit.",
        affects=tuple(table[facts.VCORES] for table in _LIMIT_SIGNALS),
    ),
    Cause(
        "unnamed-nodes",
        State.OFF,
        "Nodes are lost or unhealthy, but their names do not arrive. An older exporter lacks that gauge, and an older "
        "keep-list drops it.",
        "Upgrade allocgauge export, and install collectors/yarn/keep.yaml again if you use it.",
        seen=(_LISTED,),
        affects=(outages.OUT_OF_SERVICE,),
    ),
    _ALL_IN_SERVICE,
    Cause("no-containers", State.QUIET, "No container is running.", affects=(nodes.NODE_CPU,)),
    Cause(
        "no-am-limit", State.QUIET, "No queue has a limit for ApplicationMasters yet.", affects=(queues.AM_OF_LIMIT,)
    ),
    _NO_PREEMPTION,
    _FAIR_PREEMPTION,
    Cause("one-scrape", State.QUIET, "It is known from the second scrape on.", affects=preemption.SIGNALS),
    Cause(
        "untimed-waits",
        State.OFF,
        "Applications wait to start, but their time does not arrive. An older exporter or keep-list lacks it.",
        _UPGRADE,
        seen=((m.PENDING_APPLICATIONS > 0).only(m.APPLICATIONS_KNOWN > 0),),
        affects=(waiting.LONGEST_WAIT,),
    ),
    _NO_WAIT,
    _NO_PARTITION_NODES,
    _NOTHING_WAITS,
    _NO_USERS,
)
TOGETHER = (
    Together((m.ACTIVE, m.UP)),
    Together(
        (
            *(m.USED, m.MAXIMUM, m.AM_USED, m.AM_LIMIT, m.USED_UP, m.CLUSTER_NODES),
            *(m.CLUSTER_CAPACITY, m.CLUSTER_ALLOCATED, m.PARTITION_CAPACITY, m.PARTITION_ALLOCATED),
        ),
        (m.UP > 0,),
    ),
    Together((m.PENDING_APPLICATIONS,), (m.APPLICATIONS_KNOWN > 0,)),
    Together((m.NODE_CAPACITY, m.NODE_ALLOCATED, m.GUARANTEED), (m.ACTIVE > 0,)),
)
FEEDS = (
    Feed(r"allocgauge\.yarn_queue_waiting_", _NOTHING_WAITS),
    Feed(r"allocgauge\.yarn_queue_longest_", _NO_WAIT),
    Feed(r"allocgauge\.yarn_queue_preempted_containers", _NO_PREEMPTION),
    Feed(r"allocgauge\.yarn_queue_preempted_seconds", _FAIR_PREEMPTION),
    Feed(r"allocgauge\.yarn_partition_nodes", _NO_PARTITION_NODES),
    Feed(r"allocgauge\.yarn_user_", _NO_USERS),
    Feed(r"allocgauge\.yarn_node_out_of_service", _ALL_IN_SERVICE),
    Feed(
        r"allocgauge\.yarn_cluster_nodes",
        Cause(
            "node-states",
            State.FAULT,
            "The counts of nodes do not arrive, so YarnNodesLost and YarnNodesUnhealthy cannot fire. "
            "The Agent config of 0.2.0 drops yarn_cluster_nodes.",
            "Copy collectors/datadog/exporter/* into the Agent's conf.d again.",
        ),
    ),
    Feed(
        r"allocgauge\.yarn_queue_allocated_",
        Cause(
            "no-allocations",
            State.OFF,
            "No queue's allocation arrives. An older exporter lacks that gauge, and an older Agent config drops it.",
            "Upgrade allocgauge export, and copy collectors/datadog/exporter/* into the Agent's conf.d again.",
        ),
    ),
    Feed(
        r"allocgauge\.yarn_",
        Cause(
            "exporter",
            State.FAULT,
            "No figures arrive from allocgauge export.",
            "Read its log, and copy collectors/datadog/exporter/* into the Agent's conf.d.",
        ),
    ),
)
