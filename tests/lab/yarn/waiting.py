"""Clusters on which each queue meets one limit. To record them: python -m tests.lab.yarn.waiting [NAME...]"""

import json
import sys
import tempfile

from tests.lab.yarn.cluster import yarn_cluster
from tests.lab.yarn.hadoop import older
from tests.lab.yarn.plan import App, Node, Plan, Queue
from tests.lab.yarn.recorder import at_rest
from tests.lab.yarn.scenarios import RELEASES, holding
from tests.support.yarn_recordings import WAITING, save

GPUS = {"yarn.resource-types": "yarn.io/gpu", "yarn.nodemanager.resource-type.yarn.io/gpu": 10}
NODE = Node(32, 32768)
CAPACITY_QUEUES = (
    Queue("masters", {"": 12.5}, settings={"maximum-am-resource-percent": 0.01}),
    Queue("users", {"": 6.25}, settings={"user-limit-factor": 1}),
    Queue("team", {"": 12.5}, {"": 12.5}, children=(Queue("capped", {"": 100}),)),
    Queue("counted", {"": 12.5}, settings={"max-parallel-apps": 1}),
    Queue("ml", {"": 25}),
    Queue("big", {"": 31.25}),
)
UNLIMITED_MASTERS = {"maxAMShare": -1.0}
FAIR_QUEUES = (
    Queue("masters", {"": 1}, settings={"maxAMShare": 0.05}),
    Queue("team", {"": 1}, {"": "4096 mb,4 vcores"}, children=(Queue("capped", {"": 1}, settings=UNLIMITED_MASTERS),)),
    Queue("counted", {"": 1}, settings={"maxRunningApps": 1} | UNLIMITED_MASTERS),
    Queue("big", {"": 1}, settings=UNLIMITED_MASTERS),
)
PLANS = {
    f"{release}-{name}": plan
    for release in RELEASES
    for name, plan in {
        "capacity": Plan(CAPACITY_QUEUES, (NODE,), release=release, settings=GPUS),
        "fair": Plan(FAIR_QUEUES, (NODE,), fair=True, release=release),
    }.items()
}


def meet_every_limit(cluster):
    """A Moment in which one application is ACCEPTED in each queue that has a limit to meet."""
    fair = cluster.plan.fair

    def applications(state):
        return (cluster.rest(f"apps?states={state}")["apps"] or {}).get("app", [])

    def enqueue(app):
        """Wait until it has asked, and the scheduler has said why it must wait, if it ever does."""
        application, is_silent = cluster.enqueue(app), app.queue == "root.counted" and not fair
        cluster.wait(
            f"a verdict in {app.queue}",
            lambda: any(
                app["id"] == application and app.get("resourceRequests") and (app["diagnostics"] or is_silent)
                for app in applications("ACCEPTED")
            ),
        )

    cluster.enqueue(App("root.masters"))
    cluster.wait("a running ApplicationMaster", lambda: applications("RUNNING"))
    cluster.submit(App("root.team.capped", 7))
    cluster.wait("4 of its 7 containers", lambda: cluster.node("nm1")["numContainers"] == 5)
    holding(cluster, App("root.counted", user="bob"))
    enqueue(App("root.masters", mb=4096))
    enqueue(App("root.team.capped"))
    if not fair:
        holding(cluster, App("root.ml", gpus=3), App("root.users", mb=3072))
        enqueue(App("root.users"))
    if fair or not older(cluster.plan.release, "3.3"):
        enqueue(App("root.counted"))
    # This comes last, since it may reserve the node.
    enqueue(App("root.big", mb=30720))
    moment = at_rest(cluster, "waiting")
    moment.files |= {f"rest/{path}.json": json.dumps(cluster.rest(path)) for path in ("scheduler", "nodes", "apps")}
    return moment


if __name__ == "__main__":
    for name in sys.argv[1:] or PLANS:
        print(name, flush=True)
        with tempfile.TemporaryDirectory() as folder, yarn_cluster(folder, PLANS[name]) as cluster:
            save(name, [meet_every_limit(cluster)], WAITING)
