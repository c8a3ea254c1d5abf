"""Real ResourceManagers and NodeManagers on loopback, one JVM each."""

import json
import shlex
import signal
import socket
import subprocess
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import yaml

from tests.lab.yarn.hadoop import install, older
from tests.lab.yarn.plan import properties, scheduler_file, site_settings
from tests.support.processes import running, wait_for

RESOURCE_MANAGER = "org.apache.hadoop.yarn.server.resourcemanager.ResourceManager"
NODE_MANAGER = "org.apache.hadoop.yarn.server.nodemanager.NodeManager"
# What Hadoop's `yarn` script, which is not on Maven Central, runs for each subcommand.
SUBCOMMANDS = {"application": "ApplicationCLI application", "node": "NodeCLI", "rmadmin": "RMAdminCLI", "top": "TopCLI"}
MANAGER_ADDRESSES = ["address", "scheduler.address", "resource-tracker.address", "admin.address", "webapp.address"]
NODE_ADDRESSES = ["address", "localizer.address", "webapp.address"]
# Without the other beans a scrape takes a fraction of the time.
BEANS = {
    "includeObjectNames": [f"Hadoop:name={name},*" for name in ("*Metrics", "ContainerResource_*", "RpcDetailed*")]
}
AGENTS = {"jmx": yaml.safe_dump(BEANS), "jmx-lowercase": yaml.safe_dump(BEANS | {"lowercaseOutputName": True})}
LOGGING = """log4j.rootLogger=WARN,out
log4j.appender.out=org.apache.log4j.ConsoleAppender
log4j.appender.out.target=System.err
log4j.appender.out.layout=org.apache.log4j.SimpleLayout
"""
PATIENCE = 300


def get(url):
    with build_opener(ProxyHandler({})).open(url, timeout=60) as reply:
        return reply.read().decode()


@dataclass
class Daemon:
    process: subprocess.Popen
    addresses: dict  # by the end of the setting's name, such as "webapp.address"
    pages: dict  # the URL of each exporter


@contextmanager
def yarn_cluster(folder, plan, agents=AGENTS, flags=lambda daemon: []):
    """Start `plan`, and end every process on any exit.

    `agents` are jmx_exporter configs by name. `flags` gives more JVM flags for a daemon (rm1, rm2, nm1...).
    """
    with ExitStack() as stack:
        # SIGTERM would otherwise end Python and leave the daemons running.
        stack.callback(signal.signal, signal.SIGTERM, signal.signal(signal.SIGTERM, signal.default_int_handler))
        cluster = Cluster(Path(folder), plan, agents, flags, stack)
        cluster.start()
        yield cluster


class Cluster:
    def __init__(self, folder, plan, agents, flags, stack):
        self.folder, self.plan = folder, plan
        self.daemons, self._stopped = {}, {}
        self.active = "rm1"
        self._agents, self._flags, self._stack = agents, flags, stack
        self._hadoop = install(plan.release)
        self._site = site_settings(plan, folder)

    def start(self):
        managers = {name: self._reserve(MANAGER_ADDRESSES) for name in ["rm1", "rm2"][: 1 + self.plan.ha]}
        for name, addresses in managers.items():
            suffix = f".{name}" if self.plan.ha else ""
            self._site[f"yarn.resourcemanager.hostname{suffix}"] = "127.0.0.1"
            self._site |= {f"yarn.resourcemanager.{key}{suffix}": value for key, value in addresses.items()}
        for name, addresses in managers.items():
            self._launch(name, RESOURCE_MANAGER, addresses, {"yarn.resourcemanager.ha.id": name})
        nodes = {self._launch_node(node): node for node in self.plan.nodes}
        command = self._hadoop.command(self._configure("client", {}), [], "Client")
        log = self._stack.enter_context((self.folder / "client.log").open("w"))
        self._client = self._stack.enter_context(
            subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log, text=True)
        )
        # After Ctrl-C, Popen does not wait, and to the containers that watch it a zombie is still alive.
        self._stack.callback(self._client.wait)
        self._stack.callback(self._client.kill)
        for name in managers:
            self.wait(f"answer from {name}", lambda name=name: self.rest("info", name))
        if self.plan.ha:
            self.wait("election", lambda: self._try("rmadmin", "-transitionToActive", self.active))
        for label, exclusive in self.plan.labels.items():
            labels = f"{label}(exclusive={str(exclusive).lower()})"
            self.wait(f"label {label}", lambda labels=labels: self._try("rmadmin", "-addToClusterNodeLabels", labels))
        for name, node in nodes.items():
            self._admit(name, node)

    @property
    def urls(self):
        """Of the ResourceManagers' web servers."""
        return [
            f"http://{daemon.addresses['webapp.address']}" for name, daemon in self.daemons.items() if name[:2] == "rm"
        ]

    def rest(self, path, manager=None):
        address = self.daemons[manager or self.active].addresses["webapp.address"]
        return json.loads(get(f"http://{address}/ws/v1/cluster/{path}"))

    def node(self, name):
        """REST's entry for a NodeManager, or None before it has joined."""
        port = self.daemons[name].addresses["address"].split(":")[1]
        nodes = (self.rest("nodes?states=RUNNING,UNHEALTHY")["nodes"] or {}).get("node", [])
        return next((node for node in nodes if node["id"].endswith(f":{port}")), None)

    def wait(self, what, check, every=0.5):
        def while_alive():
            for name, daemon in self.daemons.items():
                assert daemon.process.poll() is None, f"{name} ended:\n{self._log(name)}"
            return check()

        return wait_for(what, while_alive, PATIENCE, every)

    def submit(self, app):
        """Ask for the containers, and return the application's id. The scheduler may leave some pending."""
        size = app.vcores, app.mb, app.gpus, app.only_on
        return self._ask("submit", app.user, self._queue(app), app.label, app.containers, *size, self._command(app))

    def enqueue(self, app, name="N/A", after="true"):
        """Submit an application whose ApplicationMaster, of the app's size, YARN has to start.

        The ApplicationMaster registers once the command `after` has ended.
        """
        master = shlex.join(self._hadoop.command(self.folder / "client", [], "Client", "master"))
        # YARN puts the command in double quotes, where $! would expand to nothing, so kill names the job.
        command = f"{after}; {master} & {self._command(app)}; kill %1"
        return self._ask("enqueue", app.user, self._queue(app), app.mb, app.label, name, command)

    def _queue(self, app):
        return app.queue.rpartition(".")[2] if older(self.plan.release, "3.3") and not self.plan.fair else app.queue

    def _command(self, app):
        """A container has a session of its own and would outlive its NodeManager, so it watches the client."""
        pid = self._client.pid
        busy = f"printf -v ballast %50000000s; while kill -0 {pid}; do :; done"
        return busy if app.busy else f"tail --pid={pid} -f /dev/null"

    def kill(self, application):
        self._ask("kill", application)

    def yarn_command(self, subcommand, *arguments):
        main = f"org.apache.hadoop.yarn.client.cli.{SUBCOMMANDS[subcommand]}".split()
        return self._hadoop.command(self.folder / "client", [], *main, *arguments)

    def add_node(self, node):
        self._admit(self._launch_node(node), node)

    def stop_node(self, name, how):
        """Send a NodeManager the signal `how`, and wait until it has ended."""
        daemon = self._stopped[name] = self.daemons.pop(name)
        daemon.process.send_signal(how)
        daemon.process.wait(PATIENCE)

    def restart_node(self, name):
        """Start a stopped NodeManager again, on the same ports."""
        daemon = self._stopped.pop(name)
        process = running(daemon.process.args, self.folder / f"{name}.log", grace=0, cwd=self.folder / name)
        self.daemons[name] = replace(daemon, process=self._stack.enter_context(process))

    def decommission(self, name):
        """Put the node's host on the exclude list, which the plan's settings must name. Its NodeManager then ends."""
        host = self.daemons[name].addresses["address"].partition(":")[0]
        with self._site["yarn.resourcemanager.nodes.exclude-path"].open("a") as excluded:
            print(host, file=excluded)
        self._ask("rmadmin", "-refreshNodes")
        self._stopped[name] = self.daemons.pop(name)

    def relabel(self, name, label):
        self._ask("rmadmin", "-replaceLabelsOnNode", f"{self.node(name)['id']}={label}")

    def refresh_queues(self, queues):
        self.plan = replace(self.plan, queues=queues)
        file, text = scheduler_file(self.plan)
        for name in self.daemons:
            (self.folder / name / file).write_text(text)
        self._ask("rmadmin", "-refreshQueues")

    def set_properties(self, xml, name="capacity-scheduler.xml"):
        """Add `<property>` elements to a file, where a later one wins, and refresh the queues."""
        file = self.folder / self.active / name
        file.write_text(file.read_text().replace("</configuration>", f"{xml}</configuration>"))
        self._ask("rmadmin", "-refreshQueues")

    def fail_over(self):
        self._ask("rmadmin", "-transitionToStandby", self.active)
        self.active = {"rm1": "rm2", "rm2": "rm1"}[self.active]
        self._ask("rmadmin", "-transitionToActive", self.active)
        self.wait("nodes after the failover", lambda: all(self.node(name) for name in self.node_names))

    @property
    def node_names(self):
        return [name for name in self.daemons if name.startswith("nm")]

    def _try(self, *words):
        return self._send(words).startswith("ok ")

    def _ask(self, *words):
        answer = self._send(words)
        assert answer.startswith("ok "), f"{words}: {answer}\n{self._log('client')}"
        return answer.removeprefix("ok ").strip()

    def _send(self, words):
        print(*words, sep="\t", file=self._client.stdin, flush=True)
        return self._client.stdout.readline()

    def _log(self, name):
        return (self.folder / f"{name}.log").read_text()[-5000:]

    def _reserve(self, keys, host="127.0.0.1"):
        """{key: address}. The sockets stay bound, so that nothing takes a port while its JVM starts."""
        addresses = {}
        for key in keys:
            held = self._stack.enter_context(socket.socket())
            held.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            held.bind((host, 0))
            addresses[key] = f"{host}:{held.getsockname()[1]}"
        return addresses

    def _configure(self, name, settings):
        conf = self.folder / name
        conf.mkdir(parents=True)
        core = {"hadoop.tmp.dir": conf / "tmp", "hadoop.prometheus.endpoint.enabled": self.plan.prom}
        files = [
            ("core-site.xml", properties(core)),
            ("yarn-site.xml", properties(self._site | settings)),
            ("hadoop-metrics2.properties", f"*.period={self.plan.metrics_period}\n"),
            ("log4j.properties", LOGGING),
            scheduler_file(self.plan),
            *((f"{agent}.yaml", config) for agent, config in self._agents.items()),
        ]
        for file, text in files:
            (conf / file).write_text(text)
        return conf

    def _launch(self, name, main, addresses, settings):
        conf = self._configure(name, settings)
        agents = self._reserve(self._agents)
        pages = {agent: f"http://{address}/metrics" for agent, address in agents.items()}
        if self.plan.prom and not older(self.plan.release, "3.3.2"):
            pages["builtin"] = f"http://{addresses['webapp.address']}/prom"
        flags = [f"-Djava.io.tmpdir={conf}", f"-Dyarn.log.dir={conf}/logs", *self._flags(name)]
        arguments = [f"{address}:{conf}/{agent}.yaml" for agent, address in agents.items()]
        command = self._hadoop.command(conf, flags, "Daemon", main, self._hadoop.agent, *arguments)
        process = self._stack.enter_context(running(command, self.folder / f"{name}.log", grace=0, cwd=conf))
        self.daemons[name] = Daemon(process, addresses, pages)

    def _launch_node(self, node):
        name = f"nm{len(self.node_names) + len(self._stopped) + 1}"
        addresses = self._reserve(NODE_ADDRESSES, node.host)
        settings = addresses | {
            "hostname": node.host,
            "resource.cpu-vcores": node.vcores,
            "resource.memory-mb": node.mb,
        }
        self._launch(name, NODE_MANAGER, addresses, {f"yarn.nodemanager.{k}": v for k, v in settings.items()})
        return name

    def _admit(self, name, node):
        self.wait(f"node {name}", lambda: self.node(name))
        if node.label:
            self.relabel(name, node.label)
