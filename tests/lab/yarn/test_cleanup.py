"""The driver's own promises: loopback only, and nothing left behind."""

from contextlib import suppress
from pathlib import Path

import pytest

from tests.lab.yarn.cluster import yarn_cluster
from tests.lab.yarn.plan import App, Plan
from tests.support.processes import wait_for

LISTENING, LOOPBACK = "0A", "0100007F"


def processes_in(folder):
    """{/proc folder: command} for the JVMs, whose class path is in `folder`, and the containers, which run there."""
    found = {}
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            command = (process / "cmdline").read_text()
            if f"{folder}/" in f"{command} {(process / 'cwd').readlink()}":
                found[process] = command
    return found


def listening_hosts(process):
    held = set()
    for descriptor in (process / "fd").iterdir():
        with suppress(OSError):
            held.add(str(descriptor.readlink()))
    rows = [line.split() for table in (process / "net").glob("tcp*") for line in table.read_text().splitlines()[1:]]
    return {row[1].partition(":")[0] for row in rows if row[3] == LISTENING and f"socket:[{row[9]}]" in held}


def test_a_cluster_listens_on_loopback_and_ctrl_c_ends_even_its_containers(tmp_path):
    with pytest.raises(KeyboardInterrupt), yarn_cluster(tmp_path, Plan()) as cluster:
        master = cluster.enqueue(App("root.a"))
        cluster.wait("ApplicationMaster", lambda: cluster.rest(f"apps/{master}")["app"]["state"] == "RUNNING")
        cluster.submit(App("root.a", busy=True))
        cluster.wait("container", lambda: any("do :; done" in command for command in processes_in(tmp_path).values()))
        for daemon in cluster.daemons.values():
            assert listening_hosts(Path(f"/proc/{daemon.process.pid}")) == {LOOPBACK}
        raise KeyboardInterrupt

    assert wait_for("end of every process", lambda: not processes_in(tmp_path))
