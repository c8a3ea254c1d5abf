"""One real Nomad agent on loopback, and what its API says."""

import json
import os
import re
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path
from string import Template

import urllib3

from tests.lab.nomad.dogstatsd import listening
from tests.support.processes import free_port, running, tool, wait_for

CORE_MHZ = 10_000  # so high that a light loop is far over its reservation, even on a busy machine
NODE_MHZ = CORE_MHZ * len(os.sched_getaffinity(0))
NODE_MB = 8192
TASK_PROGRAMS = ("sh", "sleep", "dd")
TELEMETRY = {
    "collection_interval": "2s",
    "prometheus_metrics": True,
    "publish_allocation_metrics": True,
    "publish_node_metrics": True,
    "use_node_name": True,  # for the host label, since both nodes share one machine
}


class Agent:
    def __init__(self, name, folder, http_port, rpc_port, datagrams, process):
        self.name = name
        self.frozen = False
        self._process = process
        self.folder = folder
        self.address = f"127.0.0.1:{http_port}"
        self.url = f"http://{self.address}"
        self.rpc_address = f"127.0.0.1:{rpc_port}"
        self.datagrams = datagrams
        self._http = urllib3.PoolManager(retries=False, timeout=60)

    def _request(self, method, path, body=None):
        """Any failure is an OSError, which `wait_for` takes as "not yet"."""
        try:
            reply = self._http.request(method, f"{self.url}/v1/{path}", json=body)
        except urllib3.exceptions.HTTPError as error:
            raise OSError(error) from error
        if reply.status != 200:
            raise OSError(f"{method} {path}: {reply.status} {reply.data.decode()}")
        return reply.data.decode()

    def get(self, path):
        return json.loads(self._request("GET", path))

    def post(self, path, body):
        return json.loads(self._request("POST", path, body) or "null")

    def page(self):
        return self._request("GET", "metrics?format=prometheus")

    def node(self):
        return self.get(f"node/{self.get('agent/self')['stats']['client']['node_id']}")

    def set_eligible(self, eligible):
        self.post(f"node/{self.node()['ID']}/eligibility", {"Eligibility": "eligible" if eligible else "ineligible"})

    def freeze(self, frozen=True):
        """A frozen agent answers nothing, like a host that has died, but can still end its tasks afterwards."""
        self._process.send_signal(signal.SIGSTOP if frozen else signal.SIGCONT)
        self.frozen = frozen

    def submit(self, job):
        if job["Namespace"] != "default":
            self.post("namespace", {"Name": job["Namespace"]})
        self.post("jobs", {"Job": job})

    def run(self, *jobs):
        """Submit jobs, and wait until each group has its count of running allocations of the new version."""
        for job in jobs:
            self.submit(job)
        for job in jobs:
            wait_for(f"running {job['ID']}", lambda job=job: self._is_running(job))

    def _is_running(self, job):
        version = self.get(_path(job))["Version"]
        states = [
            [task["State"] for task in alloc["TaskStates"].values()]
            for alloc in self.get(_path(job, "/allocations"))
            if alloc["ClientStatus"] == "running" and alloc["JobVersion"] == version
        ]
        return sum("pending" not in tasks for tasks in states) == sum(group["Count"] for group in job["TaskGroups"])

    def count(self, job):
        return self.get(_path(job))["TaskGroups"][0]["Count"]

    def stop(self, *jobs):
        for job in jobs:
            self._request("DELETE", _path(job))

    def stop_all(self):
        """Tasks outlive an agent, and an orphan's cpuset makes the next agent's allocations fail."""

        def all_ended():
            self.stop(*(job for job in self.get("jobs?namespace=*") if not job["Stop"]))
            return all(alloc["ClientStatus"] not in ("pending", "running") for alloc in self.allocations())

        wait_for("end of every task", all_ended, every=0.3)

    def collect_garbage(self):
        """Only a -dev agent unmounts its tasks' folders when it stops."""

        def collected():
            self._request("PUT", "client/gc")
            return not any(self.folder.glob("data/alloc/*"))

        wait_for("removal of every allocation's folder", collected, every=0.3)

    def allocations(self):
        return self.get("allocations?namespace=*&resources=true")


def _path(job, tail=""):
    return f"job/{job['ID']}{tail}?namespace={job['Namespace']}"


def task_files():
    """The few files that tasks need. Nomad's default copies all of /usr for each task."""
    programs = {tool(name): f"/bin/{name}" for name in TASK_PROGRAMS}
    listing = subprocess.run(["ldd", *programs], capture_output=True, text=True, check=True).stdout
    libraries = {path: path for path in re.findall(r"(/\S+) \(0x", listing)}
    files = programs | libraries | {"/etc/passwd": "/etc/passwd"}
    return {str(Path(source).resolve()): target for source, target in files.items()}


def binary():
    return os.environ.get("ALLOCGAUGE_TEST_NOMAD") or tool("nomad")


@contextmanager
def agent(folder, name="node-a", datacenter="dc1", join=None, telemetry=None, heartbeat_grace="5m", docker=None):
    """A server with a client, or a client alone that joins another agent. `docker` is the lab's own daemon."""
    folder = Path(folder)
    folder.mkdir(parents=True)
    http_port, rpc_port = free_port(), free_port()
    telemetry = TELEMETRY | (telemetry or {})
    docker_endpoint = docker.endpoint if docker else f"unix://{folder}/none"
    with listening() as datagrams:
        config = Template(Path(__file__).with_name("agent.hcl").read_text()).substitute(
            name=name,
            datacenter=datacenter,
            folder=folder,
            http_port=http_port,
            rpc_port=rpc_port,
            serf_port=free_port(),
            statsd_port=datagrams.port,
            servers=json.dumps([join.rpc_address] if join else []),
            heartbeat_grace=heartbeat_grace,
            node_mhz=NODE_MHZ,
            node_mb=NODE_MB,
            telemetry="\n".join(f"{key} = {json.dumps(value)}" for key, value in telemetry.items()),
            chroot=json.dumps(task_files(), separators=(", ", " = ")),
            drivers="docker" if docker else "raw_exec,exec",
            docker_endpoint=docker_endpoint,
        )
        (folder / "agent.hcl").write_text(config)
        command = [binary(), "agent", f"-config={folder}/agent.hcl", *([] if join else ["-dev"])]
        # Not the caller's environment, whose NOMAD_*, CONSUL_* and DOCKER_* may name real systems.
        environment = {"PATH": os.environ["PATH"], "CHECKPOINT_DISABLE": "1", "DOCKER_HOST": docker_endpoint}
        with running(command, folder / "agent.log", env=environment, cwd=folder) as process:
            started = Agent(name, folder, http_port, rpc_port, datagrams, process)
            wait_for(f"ready node (see {folder}/agent.log)", lambda: started.node()["Status"] == "ready")
            try:
                yield started
            finally:
                started.freeze(False)
                (join or started).stop_all()
                if join:
                    started.collect_garbage()
