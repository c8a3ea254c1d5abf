"""Incidents of YARN, as each source shows them."""

from dataclasses import replace

from tests.incidents.incident import BOTH, INFO, LESSER, WARNING, Incident
from tests.incidents.telemetry import (
    OPENMETRICS,
    PROMETHEUS,
    Exported,
    JmxFetch,
    NoAnswer,
    StockCheck,
    YarnLab,
)
from tests.incidents.yarn_outages import Outages


def held(monitor, happens, near_miss, minutes, severities, on_datadog="Alert", **place):
    """A YARN incident that has to last for so many minutes."""
    pages = range(minutes + 2, minutes + 3)
    return Incident(monitor, happens, near_miss, place, minutes - 1, pages, severities, on_datadog)


def waits(tags, **more):
    """Made up: the stock check sees only applications that wait to start, and no capture has one."""
    values = {"num_pending_applications": 1} | more
    return {(metric, tags): value for metric, value in values.items()}


def on_datadog_only(name, made_up):
    return YarnLab(name, sources=(OPENMETRICS,), made_up=made_up)


# A queue waits above its guarantee, and others are below theirs with nothing to run.
BORROWING = YarnLab("random-17/heavy")
# root.a is over its guarantee, and in `labels` the default partition is full. Nothing waits in either.
CONTENT, FULL = YarnLab("over-guarantee"), YarnLab("labels")
ROOM_LEFT = YarnLab("reserved")  # work waits, well below any maximum
STUCK = "3.4.2-capacity/waiting"
A, ETL = "queue_name:a", "sub_queue_name:etl"
FULL_ROOT = {("root.used_capacity", "queue_name:root"): 100}
# Datadog cannot tell that the room which is left is too little for a container.
NO_ROOM = {("memory.available", "queue:root"): 0}
FULL_GPUS = {("memory.available", "partition:gpu,queue:root"): 0}

FROM_GAUGES = [
    held(
        "YarnQueueStarved",
        YarnLab("random-16/heavy", made_up=NO_ROOM),
        BORROWING,
        15,
        BOTH,
        queue="root.etl.adhoc.default",
        partition="",
    ),
    held(
        "YarnQueueStarved-labelled-partitions",
        YarnLab("capacity/starved-under-a-label", sources=(PROMETHEUS,)),
        FULL,
        15,
        BOTH,
        queue="root.b",
        partition="small",
    ),
    held(
        "YarnQueueStarved-labelled-partitions",
        on_datadog_only("random-06/eased", {}),
        FULL,
        15,
        (),
        "Warn",
        queue="root.adhoc",
        partition="gpu",
    ),
    held(
        "YarnQueueStarved-fair-scheduler",
        YarnLab("random-15/eased", made_up=NO_ROOM),
        YarnLab("fair"),
        15,
        BOTH,
        queue="root.default",
    ),
    held(
        "YarnQueueStarved",
        StockCheck("reserved", made_up=waits(A)),
        StockCheck("reserved"),
        15,
        (),
        "Warn",
        queue="root.a",
    ),
    held(
        "YarnQueueStarved-sub-queues",
        StockCheck("nested", made_up=waits(ETL, used_capacity=10) | FULL_ROOT),
        StockCheck("nested", made_up=waits(ETL, used_capacity=90) | FULL_ROOT),
        15,
        (),
        queue="root.sci.etl",
    ),
    # The same queue, while the cluster has room.
    held(
        "YarnQueueStarved-sub-queues",
        StockCheck("nested", made_up=waits(ETL, used_capacity=0)),
        StockCheck("nested", made_up=waits(ETL, used_capacity=81)),
        15,
        (),
        "Warn",
        queue="root.sci.etl",
    ),
    # A running application asks for more than its whole partition has, which is idle.
    held(
        "YarnQueueStarved",
        YarnLab("capacity/larger-than-the-partition", sources=(PROMETHEUS,)),
        YarnLab("capacity/asks-for-nothing"),
        15,
        WARNING,
        queue="root.b",
    ),
    held("YarnQueueAtMaximum", YarnLab("nested"), ROOM_LEFT, 30, WARNING, queue="root.sci.etl", partition=""),
    *(
        held(
            f"YarnQueueAtMaximum{level}",
            StockCheck(name, made_up=waits(tags, absolute_used_capacity=50, absolute_max_capacity=50)),
            StockCheck(name, made_up=waits(tags, absolute_used_capacity=45, absolute_max_capacity=50)),
            30,
            (),
            queue=queue,
        )
        for level, name, tags, queue in (("", "reserved", A, "root.a"), ("-sub-queues", "nested", ETL, "root.sci.etl"))
    ),
    held("YarnQueueGuaranteeUsedUp", BORROWING, CONTENT, 60, INFO, queue="root.etl.ml-train", partition=""),
    held(
        "YarnQueueGuaranteeUsedUp-labelled-partitions",
        YarnLab("random-22/heavy"),
        FULL,
        60,
        INFO,
        queue="root.etl",
        partition="gpu",
    ),
    *(
        held(
            f"YarnQueueGuaranteeUsedUp{level}",
            StockCheck(name, made_up=waits(tags, used_capacity=100)),
            StockCheck(name, made_up=waits(tags, used_capacity=99)),
            60,
            (),
            queue=queue,
        )
        for level, name, tags, queue in (("", "reserved", A, "root.a"), ("-sub-queues", "nested", ETL, "root.sci.etl"))
    ),
    held("YarnPartitionFull", YarnLab("random-14/heavy"), FULL, 30, WARNING, partition=""),
    held(
        "YarnPartitionFull-labelled-partitions",
        on_datadog_only("labels", FULL_GPUS | {("containers.pending", "partition:gpu,queue:root"): 2}),
        on_datadog_only("labels", FULL_GPUS),
        30,
        (),
        partition="gpu",
    ),
    held(
        "YarnPartitionFull", StockCheck("labels", made_up={("containers_pending", ""): 3}), StockCheck("labels"), 30, ()
    ),
    # One busy core on 1 vcore reads 400%. With the application's idle container it is 80%.
    held(
        "YarnContainerOverAllocation",
        YarnLab("containers", ("nm1",), "jmx", (PROMETHEUS,), without=r".*_01_000002.*\n"),
        YarnLab("containers", ("nm1",), "jmx"),
        15,
        LESSER,
    ),
    held(
        "YarnContainerOverAllocation",
        JmxFetch(made_up={("cpu.mean", r"application:\w+_0001,.*"): 4000}),
        JmxFetch(),
        15,
        (),
    ),
    *(
        incident
        for source in (YarnLab, StockCheck)
        for incident in (
            held("YarnNegativeTotals", source("negative-idle"), source("labels-idle"), 30, WARNING),
            held("YarnTotalsDrifted", source("negative-hidden"), source("labels"), 30, WARNING),
        )
    ),
    # Only Hadoop 3.2.0 has shown this fault. It has no /prom, and Datadog sees a phantom only on an idle cluster.
    held(
        "YarnPhantomPending",
        YarnLab("phantom-pending", exporter="jmx", sources=(PROMETHEUS,)),
        YarnLab("nested", exporter="jmx"),
        30,
        WARNING,
    ),
    held(
        "YarnPhantomPending",
        on_datadog_only("labels-idle", {("containers.pending", "queue:root"): 4}),
        ROOM_LEFT,
        30,
        (),
    ),
    held(
        "YarnPhantomPending",
        StockCheck("labels-idle", made_up={("containers_pending", ""): 4}),
        StockCheck("reserved"),
        30,
        (),
    ),
    # The calculator has been changed to the default one.
    replace(
        held("YarnKindContradicted", YarnLab("memory-only", sources=(PROMETHEUS,)), CONTENT, 15, WARNING),
        kind=(("calculator", "dominant"), ("capacities", "relative"), ("node_labels", False)),
    ),
    held(
        "YarnApplicationsWaiting",
        YarnLab(STUCK, sources=(PROMETHEUS,)),
        YarnLab("nested"),  # only containers wait
        15,
        WARNING,
        queue="root.masters",
        limit="am_share",
    ),
    # Only the standby is left.
    held("YarnNoActiveResourceManager", YarnLab("ha", ("rm2",)), YarnLab("ha", ("rm1", "rm2")), 5, ("critical",)),
    held(
        "YarnNoActiveResourceManager",
        StockCheck("labels-idle", made_up={("active_nodes", ""): 0}),
        StockCheck("labels-idle"),
        5,
        (),
    ),
    Incident(
        "YarnTelemetryMissing", YarnLab("ha", silent=(2, 99)), YarnLab("ha", silent=(2, 10)), {}, 11, range(17, 21)
    ),
    Incident(
        "YarnTelemetryMissing",
        StockCheck("ha", silent=(2, 99)),
        StockCheck("ha", silent=(2, 10)),
        {},
        11,
        range(17, 21),
    ),
    # One cause pages once: a ResourceManager without nodes is not also missing, and a missing one not also inactive.
    Incident(
        "YarnTelemetryMissing", YarnLab("ha", ("rm2",), silent=(2, 99)), YarnLab("ha", ("rm2",)), {}, 11, range(17, 21)
    ),
    Incident(
        "YarnTelemetryMissing",
        StockCheck("labels-idle", silent=(2, 99)),
        StockCheck("labels-idle", made_up={("active_nodes", ""): 0}),
        {},
        11,
        range(17, 21),
    ),
    held("YarnNoActiveResourceManager", YarnLab("ha", ("rm2",)), YarnLab("ha", silent=(2, 99)), 5, ("critical",)),
]

# With the applications in it, the exporter's page says what waits, and why.
STUCK_THERE, CALM = Exported(STUCK), Exported("over-guarantee")
DEFAULT = "(default)"
FROM_REST = [
    held("YarnQueueStarved", STUCK_THERE, Exported("nested"), 15, BOTH, queue="root.big", partition=DEFAULT),
    held("YarnQueueStarved-held-back", Exported("capacity/user-limit"), CALM, 15, WARNING, "Warn", queue="root.c"),
    held("YarnQueueAtMaximum", Exported("nested"), Exported("reserved"), 30, WARNING, queue="root.sci.etl"),
    held("YarnQueueGuaranteeUsedUp", STUCK_THERE, CALM, 60, INFO, queue="root.users", partition=DEFAULT),
    held("YarnPartitionFull", Exported("random-14/heavy"), Exported("labels"), 30, WARNING, partition=DEFAULT),
    *(
        held("YarnApplicationsWaiting", STUCK_THERE, near_miss, 15, WARNING, queue=queue, limit=limit)
        for queue, limit, near_miss in (
            ("root.counted", "application_count", Exported("nested")),
            ("root.users", "user_limit", Exported(STUCK, silent=(5, 99))),
        )
    ),
    held("YarnNoActiveResourceManager", NoAnswer(""), CALM, 5, ("critical",)),
    Incident("YarnTelemetryMissing", replace(CALM, silent=(2, 99)), NoAnswer(""), {}, 11, range(17, 21)),
]


def outages(exporter):
    def story(**moments):
        return Outages(tuple((minute, name.replace("_", "-")) for name, minute in moments.items()), exporter)

    # YARN's own count of lost nodes stays above 0 all through the near miss, and then a failover empties it.
    old_news = story(lost_again=0, failed_over=5)
    on_purpose = story(rejoined=0, shut_down=1, decommissioned=2)
    lost_then_failover = story(decommissioned=0, lost_again=2, failed_over=15)
    return [
        Incident("YarnNodesLost", story(healthy=0, lost=2), on_purpose, {}, 11, range(15, 17), WARNING),
        Incident("YarnNodesLost", lost_then_failover, old_news, {}, 11, range(15, 22), WARNING),
        Incident(
            "YarnNodesUnhealthy",
            story(healthy=0, unhealthy=2),
            story(healthy=0, unhealthy=2, rejoined=9),
            {},
            11,
            range(14, 16),
            WARNING,
        ),
        Incident(
            "YarnNoActiveResourceManager", story(disk_full=0, all_lost=2), story(disk_full=0), {}, 6, range(13, 15)
        ),
    ]


OF_NODES = [incident for exporter in ("builtin", "rest") for incident in outages(exporter)]

INCIDENTS = FROM_GAUGES + FROM_REST + OF_NODES
