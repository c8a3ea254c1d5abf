"""Each cause is staged on a real cluster. The change that `why` names is then made, and the application starts."""

import json
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from tests.lab.yarn.cluster import yarn_cluster
from tests.lab.yarn.plan import App, Node, Plan, Queue

P = "yarn.scheduler.capacity"
PREEMPTION = "org.apache.hadoop.yarn.server.resourcemanager.monitor.capacity.ProportionalCapacityPreemptionPolicy"
TEMPLATE = "auto-queue-creation-v2.leaf-template"
# The default partition has 32 GiB, and 1/16 of it is two containers.
SIXTEENTH = {"": 6.25}
CAPACITY = Plan(
    (
        Queue("masters", SIXTEENTH, settings={"maximum-am-resource-percent": 0.01}),
        Queue("users", SIXTEENTH, settings={"user-limit-factor": 1}),
        Queue("solo", SIXTEENTH, settings={"user-limit-factor": 1}),
        Queue("weighted", {"": 12.5}, settings={"user-limit-factor": 1, "user-settings.intern.weight": 0.25}),
        Queue("divided", SIXTEENTH, settings={"minimum-user-limit-percent": 25}),
        Queue("team", SIXTEENTH, SIXTEENTH, children=(Queue("capped", {"": 100}),)),
        Queue("few", SIXTEENTH, children=(Queue("counted", {"": 100}),), settings={"max-parallel-apps": 1}),
        Queue("ml", SIXTEENTH | {"gpu": 25, "ssd": 100}, {"gpu": 25}),
        Queue("lab", SIXTEENTH | {"gpu": 75}, settings={"user-limit-factor": 0.4}),
        Queue("closing", SIXTEENTH),
        Queue("narrow", SIXTEENTH, settings={"maximum-applications": 1}),
        Queue(
            "auto",
            SIXTEENTH,
            children=(Queue("fixed", {"": "1w"}),),
            settings={"auto-queue-creation-v2.enabled": "true", f"{TEMPLATE}.capacity": "1w"},
        ),
        Queue("open", {"": 18.75}),
    ),
    (Node(32, 32768), Node(4, 4096, "gpu")),
    labels={"gpu": True, "ssd": True},
    settings={
        f"{P}.user.busy.max-parallel-apps": 1,
        "yarn.resourcemanager.placement-constraints.handler": "scheduler",
        "yarn.resourcemanager.scheduler.monitor.policies": PREEMPTION,
        "yarn.resourcemanager.monitor.capacity.preemption.monitoring_interval": 300,
        "yarn.resourcemanager.monitor.capacity.preemption.max_wait_before_kill": 300,
    },
)
NO_AM_LIMIT = {"maxAMShare": -1.0}
FAIR = Plan(
    (
        Queue("masters", {"": 1}, settings={"maxAMShare": 0.05}),
        Queue("team", {"": 1}, {"": "2048 mb,2 vcores"}, children=(Queue("capped", {"": 1}, settings=NO_AM_LIMIT),)),
        Queue("counted", {"": 1}, settings={"maxRunningApps": 1} | NO_AM_LIMIT),
    ),
    (Node(32, 32768),),
    fair=True,
)


class Stage:
    def __init__(self, cluster):
        self.cluster = cluster

    def why(self, *subject):
        command = [sys.executable, "-m", "allocgauge", "why", "--resourcemanager", *self.cluster.urls, *subject]
        return json.loads(subprocess.check_output([*command, "--format", "json"]))

    def app(self, application):
        return self.cluster.rest(f"apps/{application}")["app"]

    def holding(self, app, containers=None):
        """Submit an unmanaged application, and wait until it holds so many containers; by default all."""
        application = self.cluster.submit(app)
        self.holds(application, app.containers if containers is None else containers)
        return application

    def asking(self, app):
        """Submit an application, and wait until it has asked for its ApplicationMaster."""
        application = self.cluster.enqueue(app)
        self.cluster.wait("its request", lambda: self.app(application).get("resourceRequests"))
        return application

    def running(self, app):
        application = self.cluster.enqueue(app)
        self.starts(application)
        return application

    def holds(self, application, count):
        self.cluster.wait(f"{count} containers", lambda: self.app(application)["runningContainers"] >= count)

    def starts(self, application):
        self.cluster.wait(f"the start of {application}", lambda: self.app(application)["state"] == "RUNNING")

    def verdict(self, application, limit):
        def named():
            [found] = self.why(application)["applications"]
            return found if found["limit"] == limit else None

        return self.cluster.wait(f"the limit {limit}", named)

    def change(self, verdict, value):
        """Set whatever property the verdict names, wherever it says."""
        file, _, element = verdict["set_in"].partition(", ")
        if not element:
            xml = f"<property><name>{verdict['property']}</name><value>{value}</value></property>"
            self.cluster.set_properties(xml, file)
            return
        path = self.cluster.folder / "rm1" / file
        allocations = ElementTree.parse(path)
        steps = element.removeprefix("queue root.").split(".")
        allocations.find("/".join([*(f"queue[@name='{step}']" for step in steps), verdict["property"]])).text = value
        allocations.write(path)
        self.cluster.set_properties("", "yarn-site.xml")


def staged(plan):
    """The tests share a cluster, and each leaves it with no application."""

    @pytest.fixture(scope="module")
    def cluster(tmp_path_factory):
        with yarn_cluster(tmp_path_factory.mktemp("why"), plan, agents={}) as started:
            yield started

    return cluster


capacity_cluster, fair_cluster = staged(CAPACITY), staged(FAIR)


def emptied(cluster):
    yield Stage(cluster)
    for application in (cluster.rest("apps?states=ACCEPTED,RUNNING")["apps"] or {}).get("app", []):
        cluster.kill(application["id"])
    cluster.wait(
        "empty nodes", lambda: not any(node["numContainers"] for node in cluster.rest("nodes")["nodes"]["node"])
    )


@pytest.fixture
def stage(capacity_cluster):
    yield from emptied(capacity_cluster)


@pytest.fixture
def fair(fair_cluster):
    yield from emptied(fair_cluster)


def setting(verdict):
    return verdict["property"].removeprefix(f"{P}."), verdict["value"]


def numbers(verdict):
    return verdict["wanted"], verdict["allowed"]


@pytest.mark.parametrize(
    ("queue", "limit", "named", "new_value"),
    [
        ("root.masters", "am_share", ("root.masters.maximum-am-resource-percent", "0.01"), 1),
        ("root.solo", "user_limit", ("root.solo.user-limit-factor", "1"), 10),
        ("root.auto.bob", "user_limit", (f"root.auto.{TEMPLATE}.user-limit-factor", "-1"), 10),
        ("root.few.counted", "application_count", ("root.few.max-parallel-apps", "1"), 2),
    ],
)
def test_an_application_that_a_queue_keeps_from_starting(stage, queue, limit, named, new_value):
    stage.running(App(queue))
    application = stage.asking(App(queue, mb=2048))
    verdict = stage.verdict(application, limit)
    assert (setting(verdict), verdict["queue"], verdict["user"]) == (named, queue, "alice")
    assert verdict["wanted"] == (2 if limit == "application_count" else 1024 + 2048)
    stage.change(verdict, new_value)
    stage.starts(application)


def test_a_user_who_runs_too_many_applications(stage):
    stage.holding(App("root.users", user="busy"))
    application = stage.asking(App("root.open", user="busy"))
    verdict = stage.verdict(application, "application_count")
    assert (setting(verdict), numbers(verdict)) == (("user.busy.max-parallel-apps", None), (2, 1))
    stage.change(verdict, 2)
    stage.starts(application)


@pytest.mark.parametrize(
    ("app", "gets", "limit", "named", "both", "new_value"),
    [
        (App("root.users", 5), 3, "user_limit", ("root.users.user-limit-factor", "1"), (3072, 2048), 10),
        (
            App("root.weighted", 4, user="intern"),
            2,
            "user_limit",
            ("root.weighted.user-settings.intern.weight", "0.25"),
            (2048, 1024),
            1,
        ),
        (App("root.team.capped", 4), 2, "maximum_capacity", ("root.team.maximum-capacity", "6.25"), (3072, 2048), 50),
        (
            App("root.ml", 2, label="gpu"),
            1,
            "maximum_capacity",
            ("root.ml.accessible-node-labels.gpu.maximum-capacity", "25"),
            (2048, 1024),
            100,
        ),
        (App("root.lab", 4, label="gpu"), 2, "user_limit", ("root.lab.user-limit-factor", "0.4"), (2048, 1228), 2),
    ],
)
def test_containers_that_a_queue_holds_back(stage, app, gets, limit, named, both, new_value):
    application = stage.holding(app, gets)
    verdict = stage.verdict(application, limit)
    assert (setting(verdict), numbers(verdict), verdict["partition"]) == (named, both, app.label)
    stage.change(verdict, new_value)
    stage.holds(application, app.containers)


def test_a_queue_that_is_divided_among_its_users(stage):
    """Bob waits for a host that is not there, which still halves Alice's part."""
    stage.holding(App("root.divided", user="bob", only_on="127.0.0.9"), 0)
    application = stage.holding(App("root.divided", 6), 2)
    verdict = stage.verdict(application, "user_limit")
    assert setting(verdict) == ("root.divided.minimum-user-limit-percent", "25")
    stage.change(verdict, 100)
    stage.holds(application, 6)


def test_an_application_master_that_never_registers(stage, tmp_path):
    """The name has characters that JSON must escape."""
    name, go = 'odd \x01\x1b[2J"\\', tmp_path / "go"
    hangs = f"timeout 300 sh -c 'until test -e {go}; do sleep 0.2; done'"
    application = stage.cluster.enqueue(App("root.open"), name, after=hangs)
    verdict = stage.verdict(application, "am_not_registered")
    assert (verdict["name"], verdict["property"]) == (name, None)
    assert verdict["waited_seconds"] is not None
    go.touch()
    stage.starts(application)
    assert stage.verdict(application, None)["queue"] == "root.open"


def test_a_draining_queue_and_a_full_one_reject_work(stage):
    for queue in "root.closing", "root.narrow":
        stage.holding(App(queue))
    stage.change({"property": f"{P}.root.closing.state", "set_in": "capacity-scheduler.xml"}, "STOPPED")
    rejecting = {found["queue"]: found for found in stage.why()["queues"]}
    assert {queue: found["limit"] for queue, found in rejecting.items()} == {
        "root.closing": "draining",
        "root.narrow": "maximum_applications",
    }
    for queue, new_value in ("root.closing", "RUNNING"), ("root.narrow", 2):
        with pytest.raises(AssertionError, match=r"(?i)cannot accept submission"):
            stage.cluster.enqueue(App(queue))
        stage.change(rejecting[queue], new_value)
        stage.running(App(queue))


def test_a_partition_that_a_borrower_fills(stage):
    """By default, YARN preempts no container that is larger than a tenth of the cluster."""
    stage.holding(App("root.closing", 16, vcores=2, mb=2048))
    application = stage.asking(App("root.open", mb=2048))
    verdict = stage.verdict(application, "partition_full")
    assert (verdict["property"], numbers(verdict)) == ("yarn.resourcemanager.scheduler.monitor.enable", (2048, 0))
    stage.change({"property": f"{P}.root.closing.disable_preemption", "set_in": "capacity-scheduler.xml"}, "true")
    stage.change(verdict, "true")
    verdict = stage.verdict(application, "partition_full")
    assert setting(verdict) == ("root.closing.disable_preemption", "true")
    stage.change(verdict, "false")
    stage.starts(application)


def test_requests_that_only_another_node_can_meet(stage):
    """One new node for each partition ends all of these waits. It comes last, since it changes every limit."""
    cluster, host = stage.cluster, "127.0.0.2"
    master, running = cluster.enqueue(App("root.ml", label="ssd")), stage.holding(App("root.ml", label="ssd"), 0)
    large = stage.holding(App("root.lab", mb=6144, label="gpu"), 0)
    apart = stage.holding(App("root.open", 2, only_on="apart"), 1)
    stage.holding(App("root.divided", 1, mb=30720))
    pinned = stage.holding(App("root.narrow", mb=2048, only_on=cluster.node("nm1")["id"]), 0)

    assert [stage.verdict(each, "no_nodes")["partition"] for each in (master, running)] == ["ssd", "ssd"]
    assert "notin" in stage.verdict(apart, "locality")["explanation"]
    verdict = stage.verdict(large, "too_large")
    assert (verdict["property"], numbers(verdict)) == ("yarn.nodemanager.resource.memory-mb", (6144, 4096))
    cluster.add_node(Node(8, 8192, host=host))
    stage.holds(apart, 2)
    assert numbers(stage.verdict(pinned, "locality")) == (2048, 1024)
    cluster.kill(apart)
    stage.holds(pinned, 1)
    cluster.relabel("nm3", "gpu")
    stage.holds(large, 1)
    cluster.relabel("nm2", "ssd")
    stage.starts(master)
    stage.holds(running, 1)


@pytest.mark.parametrize(
    ("queue", "limit", "named", "new_value"),
    [
        ("root.masters", "am_share", ("maxAMShare", None, "root.masters"), "0.9"),
        ("root.team.capped", "maximum_capacity", ("maxResources", "2048 mb,2 vcores", "root.team"), "8192 mb,8 vcores"),
        ("root.counted", "application_count", ("maxRunningApps", "1", "root.counted"), "2"),
    ],
)
def test_the_fair_schedulers_limits(fair, queue, limit, named, new_value):
    fair.running(App(queue))
    application = fair.asking(App(queue, mb=2048))
    verdict = fair.verdict(application, limit)
    assert (*setting(verdict), verdict["set_in"].split()[-1]) == named
    fair.change(verdict, new_value)
    fair.starts(application)
