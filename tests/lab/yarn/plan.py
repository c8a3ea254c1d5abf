"""What a lab cluster is made of, and the configuration files that say so."""

from dataclasses import dataclass, field
from xml.sax.saxutils import escape

from tests.lab.yarn.hadoop import DEFAULT_RELEASE

SCHEDULERS = "org.apache.hadoop.yarn.server.resourcemanager.scheduler"
DOMINANT = "org.apache.hadoop.yarn.util.resource.DominantResourceCalculator"


@dataclass(frozen=True)
class Node:
    vcores: int = 8
    mb: int = 16384
    label: str = ""
    host: str = "127.0.0.1"  # an exclude list names hosts, so a node that is to be decommissioned needs its own


@dataclass(frozen=True)
class Queue:
    """`capacity` and `maximum` are by partition, as YARN spells them: 50, "2w" or "[memory=4096,vcores=2]".

    Under the Fair Scheduler they are a weight and "4096 mb,2 vcores".
    """

    name: str
    capacity: dict
    maximum: dict = field(default_factory=dict)
    children: tuple = ()
    settings: dict = field(default_factory=dict)  # more of the queue's, by the scheduler's names for them


@dataclass(frozen=True)
class Plan:
    queues: tuple = (Queue("a", {"": 50}), Queue("b", {"": 50}))
    nodes: tuple = (Node(),)
    fair: bool = False
    dominant: bool = True  # the dominant calculator, or the Fair Scheduler's drf policy
    labels: dict = field(default_factory=dict)  # whether each is exclusive
    am_share: float = 1.0  # of a queue, for ApplicationMasters; past it applications wait
    ha: bool = False
    prom: bool = True  # Hadoop's own /prom
    release: str = DEFAULT_RELEASE
    settings: dict = field(default_factory=dict)  # more of yarn-site.xml
    root_settings: dict = field(default_factory=dict)  # of the Capacity Scheduler's root queue
    metrics_period: int = 1  # seconds for which Hadoop serves one reading; its default is 10


@dataclass(frozen=True)
class App:
    queue: str
    containers: int = 1
    vcores: int = 1
    mb: int = 1024
    label: str = ""
    gpus: int = field(default=0, kw_only=True)
    only_on: str = field(default="", kw_only=True)  # a node's ID, or "apart" for a node of its own for each container
    user: str = "alice"
    busy: bool = False  # each container keeps one core busy, and holds 50 MB or more


def walk(queues, parent="root"):
    """(path, queue), parents first."""
    for queue in queues:
        yield f"{parent}.{queue.name}", queue
        yield from walk(queue.children, f"{parent}.{queue.name}")


def properties(settings):
    rows = [f"  <property><name>{k}</name><value>{escape(str(v))}</value></property>\n" for k, v in settings.items()]
    return f"<configuration>\n{''.join(rows)}</configuration>\n"


def scheduler_file(plan):
    """(name, text)"""
    if plan.fair:
        policy = f"<defaultQueueSchedulingPolicy>{'drf' if plan.dominant else 'fair'}</defaultQueueSchedulingPolicy>"
        return "fair-scheduler.xml", f"<allocations>\n{policy}\n{_fair_queues(plan.queues)}</allocations>\n"
    settings = {"maximum-am-resource-percent": plan.am_share}
    if plan.dominant:
        settings["resource-calculator"] = DOMINANT
    root = Queue("root", dict.fromkeys(plan.labels, 100), children=plan.queues, settings=plan.root_settings)
    for path, queue in [("root", root), *walk(plan.queues)]:
        if queue.children:
            settings[f"{path}.queues"] = ",".join(child.name for child in queue.children)
        else:
            settings[f"{path}.user-limit-factor"] = 100
            settings[f"{path}.maximum-applications"] = 100  # by default a queue with no capacity takes none
        settings |= {f"{path}.{key}": value for key, value in queue.settings.items()}
        for key, by_partition in ("capacity", queue.capacity), ("maximum-capacity", queue.maximum):
            for label, value in by_partition.items():
                settings[f"{path}.accessible-node-labels.{label}.{key}" if label else f"{path}.{key}"] = value
    return "capacity-scheduler.xml", properties({f"yarn.scheduler.capacity.{k}": v for k, v in settings.items()})


def _fair_queues(queues):
    return "".join(
        f'<queue name="{queue.name}"><weight>{queue.capacity[""]}</weight>'
        + "".join(f"<maxResources>{limit}</maxResources>" for limit in queue.maximum.values())
        + "".join(f"<{key}>{value}</{key}>" for key, value in queue.settings.items())
        + f"\n{_fair_queues(queue.children)}</queue>\n"
        for queue in queues
    )


def site_settings(plan, folder):
    """All of yarn-site.xml but the addresses and the nodes' sizes."""
    settings = {
        "yarn.scheduler.maximum-allocation-mb": 262144,
        "yarn.scheduler.maximum-allocation-vcores": 128,
        "yarn.scheduler.include-port-in-node-name": "true",
        "yarn.nodemanager.vmem-check-enabled": "false",
        "yarn.nodemanager.disk-health-checker.enable": "false",
        "yarn.resourcemanager.nodemanagers.heartbeat-interval-ms": 200,
        "yarn.resourcemanager.connect.retry-interval.ms": 500,
    }
    if plan.fair:
        settings["yarn.resourcemanager.scheduler.class"] = f"{SCHEDULERS}.fair.FairScheduler"
    if plan.labels:
        settings["yarn.node-labels.enabled"] = "true"
        settings["yarn.node-labels.fs-store.root-dir"] = f"file://{folder}/labels"
    if plan.ha:
        settings |= {
            "yarn.resourcemanager.ha.enabled": "true",
            "yarn.resourcemanager.ha.automatic-failover.enabled": "false",
            "yarn.resourcemanager.ha.rm-ids": "rm1,rm2",
            "yarn.resourcemanager.cluster-id": "lab",
            "yarn.resourcemanager.recovery.enabled": "true",
            "yarn.resourcemanager.fs.state-store.uri": f"file://{folder}/state",
            "yarn.resourcemanager.work-preserving-recovery.scheduling-wait-ms": 0,
        }
    return settings | plan.settings
