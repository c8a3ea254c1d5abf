"""A Docker daemon of the lab's own, from Debian's packages. No other daemon, client or socket is ever used."""

import io
import json
import subprocess
import tarfile
import uuid
from contextlib import contextmanager
from pathlib import Path

from tests.lab.nomad.agent import task_files
from tests.lab.nomad.jobs import task
from tests.support.debian import unpacked
from tests.support.processes import running, wait_for

IMAGE = "lab.invalid/shell:1"
CGROUPS = Path("/sys/fs/cgroup")
# The daemon has no network. An empty /run hides the machine's sockets from it, and every process and mount that it
# makes ends with its namespaces.
_APART = ["unshare", "--net", "--mount", "--pid", "--mount-proc", "--kill-child"]
_START = "set -e; mount -t tmpfs tmpfs /run; containerd -c containerd.toml & exec dockerd --config-file daemon.json"
_CONTAINERD = """\
version = 2
root = "{folder}/containerd"
disabled_plugins = ["io.containerd.grpc.v1.cri", "io.containerd.internal.v1.opt"]
"""


class Docker:
    def __init__(self, folder):
        self.endpoint = f"unix://{folder}/docker.sock"
        self.cgroup = f"allocgauge-lab-{uuid.uuid4().hex}"
        self.pid = None
        home, self.environment = unpacked("docker")
        self._client = [home / "usr/bin/docker", "--config", folder / "client", "-H", self.endpoint]

    def run(self, *arguments, **options):
        """Any failure is an OSError, which `wait_for` takes as "not yet"."""
        done = subprocess.run([*self._client, *arguments], env=self.environment, capture_output=True, **options)
        if done.returncode:
            raise OSError(done.stderr.decode())
        return done.stdout.decode().strip()

    def cgroup_file(self, task_name, file):
        """What the kernel says of a running task's container, under cgroup v1 or v2."""
        container = self.run("ps", "--quiet", "--no-trunc", "--filter", f"name=^{task_name}-")
        path = f"{self.cgroup}/{container}/{file}"
        by_controller = CGROUPS / file.partition(".")[0] / path
        lines = (by_controller if by_controller.exists() else CGROUPS / path).read_text().splitlines()
        return {name: int(value) for name, value in map(str.split, lines)}

    def cgroups(self):
        return {path.resolve() for path in (*CGROUPS.glob(self.cgroup), *CGROUPS.glob(f"*/{self.cgroup}"))}


def in_docker(name, script, hard_limit=False, **resources):
    spec = task(name, script, driver="docker", **resources)
    spec["Config"] |= {"image": IMAGE, "network_mode": "none", "cpu_hard_limit": hard_limit}
    return spec


def _image():
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as files:
        for source, target in task_files().items():
            files.add(source, target)
    return archive.getvalue()


@contextmanager
def daemon(folder):
    """It has one image, with the programs that the lab's other tasks have."""
    folder.mkdir()
    docker = Docker(folder)
    settings = {
        "hosts": [docker.endpoint],
        "group": "root",
        "data-root": f"{folder}/data",
        "deprecated-key-path": f"{folder}/key.json",  # otherwise in /etc/docker
        "containerd": "/run/containerd/containerd.sock",
        "storage-driver": "vfs",
        "exec-opts": ["native.cgroupdriver=cgroupfs"],
        "cgroup-parent": f"/{docker.cgroup}",
        "bridge": "none",
        "iptables": False,
    }
    (folder / "daemon.json").write_text(json.dumps(settings))
    (folder / "containerd.toml").write_text(_CONTAINERD.format(folder=folder))
    log = folder / "docker.log"
    try:
        # unshare ignores SIGTERM, so there is no point in waiting for it.
        with running([*_APART, "sh", "-c", _START], log, grace=0, env=docker.environment, cwd=folder) as process:
            docker.pid = process.pid
            wait_for(f"answer from Docker (see {log})", lambda: docker.run("version"), every=0.5)
            docker.run("import", "-", IMAGE, input=_image())
            yield docker
    finally:
        wait_for("removal of the containers' cgroups", lambda: _remove(docker.cgroups()))


def _remove(cgroups):
    for parent in cgroups:
        for cgroup in (*parent.glob("*/"), parent):
            cgroup.rmdir()
    return True
