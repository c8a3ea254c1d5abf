"""What happens to the lab's clusters. A story yields a name wherever the figures are to be checked."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from tests.lab.yarn.plan import App, Node, Plan, Queue

RELEASES = ["3.1.1", "3.3.6", "3.4.2", "3.5.0"]


@dataclass(frozen=True)
class Scenario:
    plan: Plan
    story: Callable


def holding(cluster, *apps):
    """Submit the applications, and wait until all their containers are placed."""

    def placed():
        return sum(cluster.node(name)["numContainers"] for name in cluster.node_names)

    wanted = placed() + sum(app.containers for app in apps)
    applications = [cluster.submit(app) for app in apps]
    cluster.wait(f"{wanted} containers", lambda: placed() == wanted)
    return applications


def _failover(cluster):
    yield "idle"
    holding(cluster, App("root.a", 3, 2, 2048))
    yield "before"
    cluster.fail_over()
    yield "after"
    holding(cluster, App("root.b", 1, 1, 3072))
    yield "more-load"
    cluster.fail_over()
    yield "back"


def _node_joins(cluster):
    yield "idle"
    holding(cluster, App("root.a", 3, 2, 2048, "gpu"), App("root.b", 3, 2, 1024))
    yield "before"
    cluster.add_node(Node(2, 4096, "gpu"))
    yield "labelled-node"
    cluster.add_node(Node(8, 8192))
    yield "plain-node"


def _queue_refresh(cluster):
    yield "idle"
    holding(cluster, App("root.a", 3, 2, 2048), App("root.a", 3, 2, 1024, "gpu"))
    yield "before"
    cluster.refresh_queues(_halves(25, Queue("c", {"": 25, "gpu": 25}, {"": 50})))
    yield "shrunk"
    cluster.refresh_queues((Queue("a", {"": 90, "gpu": 90}), *(Queue(name, {"": 5, "gpu": 5}) for name in "bc")))
    yield "grown"


def _label_moves(cluster):
    yield "idle"
    [application] = holding(cluster, App("root.a", 2, 1, 2048, "gpu"))
    yield "before"
    cluster.relabel("nm2", "")
    yield "label-off"
    cluster.kill(application)
    yield "negative"
    [application] = holding(cluster, App("root.a", 5, 1, 2048))
    yield "hidden"
    holding(cluster, App("root.b", 2, 3, 1024))
    yield "both-nodes"
    cluster.relabel("nm2", "gpu")
    yield "label-on"
    cluster.kill(application)
    yield "too-high"


def _gpus(cluster):
    """root.ml is guaranteed 4 of its partition's 8 GPUs, and holds few vcores and little memory throughout."""
    label = next(iter(cluster.plan.labels), "")
    one_gpu = App("root.ml", label=label, gpus=1)
    yield "idle"
    holding(cluster, replace(one_gpu, containers=3), App("root.etl", 2, 2, 2048))
    yield "light"
    holding(cluster, one_gpu)
    yield "used-up"
    holding(cluster, replace(one_gpu, containers=2))
    yield "overdrawn"
    holding(cluster, replace(one_gpu, containers=2))
    cluster.submit(one_gpu)
    yield "waiting"


def _release_load(cluster):
    yield "idle"
    labelled = [App("root.a", 1, 2, 3072, label) for label in cluster.plan.labels]
    holding(cluster, App("root.a", 3, 2, 1024), App("root.b", 1, 1, 5120), *labelled)
    yield "loaded"


def _halves(a=50, *more):
    return (Queue("a", {"": a, "gpu": a}), Queue("b", {"": 50, "gpu": 50}), *more)


LABELLED = Plan(_halves(), (Node(), Node(label="gpu")), labels={"gpu": True})

EVENTS = {
    "failover": Scenario(Plan(ha=True), _failover),
    "node-joins": Scenario(LABELLED, _node_joins),
    "queue-refresh": Scenario(LABELLED, _queue_refresh),
    "label-moves": Scenario(LABELLED, _label_moves),
}
KINDS = {
    "default": Plan(dominant=False),
    "dominant": LABELLED,
    "fair": Plan((Queue("a", {"": 1}, {"": "12288 mb,7 vcores"}), Queue("b", {"": 2})), fair=True),
}
BY_RELEASE = {
    f"{release}-{kind}": Scenario(replace(plan, release=release), _release_load)
    for release in RELEASES
    for kind, plan in KINDS.items()
}

_GPUS = Plan(
    (Queue("ml", {"": 50}), Queue("etl", {"": 50})),
    (Node(32, 65536),),
    settings={"yarn.resource-types": "yarn.io/gpu", "yarn.nodemanager.resource-type.yarn.io/gpu": 8},
)
_IN_RESOURCES = {"ml": "[memory=20480,vcores=10,yarn.io/gpu=4]", "etl": "[memory=16384,vcores=16,yarn.io/gpu=4]"}
GPU_EVENTS = {
    "gpus-relative": Scenario(_GPUS, _gpus),
    # Each queue's largest share is half, so that the fractions add up as percentages do.
    "gpus-absolute": Scenario(
        replace(_GPUS, queues=tuple(Queue(name, {"": size}) for name, size in _IN_RESOURCES.items())), _gpus
    ),
    "gpus-labelled": Scenario(
        replace(
            _GPUS,
            queues=tuple(Queue(name, {"": 50, "gpu": 50}) for name in ("ml", "etl")),
            nodes=(Node(32, 65536), Node(32, 65536, "gpu")),
            labels={"gpu": True},
        ),
        _gpus,
    ),
    "gpus-fair": Scenario(replace(_GPUS, queues=(Queue("ml", {"": 1}), Queue("etl", {"": 1})), fair=True), _gpus),
}
