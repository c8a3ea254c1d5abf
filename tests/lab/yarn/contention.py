"""Clusters on which work waits for room, or is preempted. To record them: python -m tests.lab.yarn.contention"""

import json
import re
import sys
import tempfile
from dataclasses import replace

from allocgauge.packs.yarn.sources.rest.exporter.preemption import PATHS
from tests.lab.yarn.cluster import get, yarn_cluster
from tests.lab.yarn.plan import App, Node, Plan, Queue
from tests.lab.yarn.recorder import at_rest
from tests.lab.yarn.scenarios import holding
from tests.support.yarn_recordings import CONTENTION, EXPORTERS, save

NODE, SMALL_NODE = Node(16, 16384), Node(4, 4096, "small")
_PREEMPTION = "yarn.resourcemanager.monitor.capacity.preemption"
_HALF = {"": 50, "empty": 50, "small": 50}
CAPACITY = Plan(
    (Queue("a", _HALF), Queue("b", _HALF | {"": 25}), Queue("c", {"": 25}, settings={"user-limit-factor": 0.25})),
    (NODE, SMALL_NODE, SMALL_NODE),
    labels={"empty": True, "small": True},
    root_settings={"disable_preemption": "true"},
    settings={
        "yarn.scheduler.capacity.user-metrics.enable": "true",
        "yarn.resourcemanager.scheduler.monitor.enable": "true",
        f"{_PREEMPTION}.monitoring_interval": 500,
        f"{_PREEMPTION}.max_wait_before_kill": 1000,
        f"{_PREEMPTION}.total_preemption_per_round": 1,
        f"{_PREEMPTION}.natural_termination_factor": 1,
    },
)
FAIR = Plan(
    tuple(Queue(name, {"": 1}, settings={"fairSharePreemptionTimeout": 1, "maxAMShare": -1.0}) for name in "ab"),
    (NODE,),
    fair=True,
    settings={"yarn.scheduler.fair.preemption": "true", "yarn.scheduler.fair.waitTimeBeforeKill": 1000},
)
_ALSO_KEPT = re.compile(r"^\w*(?:preempted|unmanaged_?apps_?pending)\{.*\n", re.IGNORECASE | re.MULTILINE)


def moment_of(cluster, name):
    """The cluster at rest, with its applications and its counts of preempted work."""
    moment = at_rest(cluster, name)
    moment.files |= {f"rest/{path}.json": json.dumps(cluster.rest(path)) for path in ("scheduler", "nodes", "apps")}
    for exporter in EXPORTERS:
        kept = "".join(_ALSO_KEPT.findall(get(cluster.daemons["rm1"].pages[exporter])))
        moment.files[f"{exporter}/rm1.prom"] += re.sub(r'hostname="[^"]*"', 'hostname="lab"', kept)
    moment.files |= {f"rest/{path.rpartition(':')[2]}.json": get(cluster.urls[0] + path) for path in PATHS.values()}
    return moment


def waits_for_no_other_queue(cluster):
    """In each moment, one running application in root.b has had no container, and no other queue is to blame."""
    for name, app in {
        "asks-for-nothing": App("root.b", 0),
        "larger-than-a-node": App("root.b", mb=6144, label="small"),
        "larger-than-the-partition": App("root.b", mb=12288, label="small"),
        "no-nodes": App("root.b", label="empty"),
    }.items():
        application = cluster.submit(app)
        yield moment_of(cluster, name)
        cluster.kill(application)


def held_while_running(cluster):
    """A user limit holds root.c below its guarantee. Then root.a takes all of a label, and root.b waits for that."""
    limited = cluster.submit(App("root.c", 4))
    cluster.wait("2 of its 4 containers", lambda: cluster.node("nm1")["numContainers"] == 2)
    yield moment_of(cluster, "user-limit")
    cluster.kill(limited)
    cluster.wait("an empty node", lambda: cluster.node("nm1")["numContainers"] == 0)
    applications = [*holding(cluster, App("root.a", 4, mb=2048, label="small"))]
    applications.append(cluster.submit(App("root.b", mb=2048, label="small")))
    yield moment_of(cluster, "starved-under-a-label")
    for application in reversed(applications):
        cluster.kill(application)
    cluster.wait("empty nodes", lambda: not any(cluster.node(name)["numContainers"] for name in cluster.node_names))


def preempted(cluster):
    """root.a borrows the whole cluster, and then loses two of its eight containers to root.b."""
    [borrower] = holding(cluster, App("root.a", 8, vcores=2, mb=2048))
    yield moment_of(cluster, "borrowed")
    cluster.submit(App("root.b", 2, vcores=2, mb=2048, user="bob"))
    if not cluster.plan.fair:
        yield moment_of(cluster, "starved")
        cluster.plan = replace(cluster.plan, root_settings={})
        cluster.refresh_queues(cluster.plan.queues)
    cluster.wait("preemption", lambda: cluster.rest(f"apps/{borrower}")["app"]["numNonAMContainerPreempted"] >= 2)
    yield moment_of(cluster, "preempted")


PLANS = {
    "capacity": (CAPACITY, (waits_for_no_other_queue, held_while_running, preempted)),
    "fair": (FAIR, (preempted,)),
}

if __name__ == "__main__":
    for name in sys.argv[1:] or PLANS:
        plan, stories = PLANS[name]
        with tempfile.TemporaryDirectory() as folder, yarn_cluster(folder, plan) as cluster:
            save(name, [moment for story in stories for moment in story(cluster)], CONTENTION)
