"""Real Docker tasks under real Nomad, against what the tasks do and what the kernel says of them."""

from pathlib import Path

import pytest
from pytest import approx

from tests.lab.docker.daemon import IMAGE, daemon, in_docker
from tests.lab.nomad.agent import CORE_MHZ
from tests.lab.nomad.cluster import cluster
from tests.lab.nomad.jobs import BURN, IDLE, hold, job
from tests.lab.nomad.scenes import await_task
from tests.lab.nomad.test_cleanup import descendants, living_processes
from tests.lab.nomad.test_figures import agreement
from tests.support.nomad_api import MIB
from tests.support.packs import DEFAULTS, promql
from tests.support.processes import wait_for

TENTH_OF_A_CORE = CORE_MHZ // 10


@pytest.fixture(scope="module")
def docker(tmp_path_factory):
    with daemon(tmp_path_factory.mktemp("docker") / "daemon") as started:
        yield started


@pytest.fixture(scope="module")
def lab(docker, tmp_path_factory):
    with cluster(tmp_path_factory.mktemp("nomad"), docker=docker) as started:
        yield started


def figure(lab, signal, name):
    return wait_for(f"{signal} of {name}", lambda: lab.prometheus.query(promql(signal, job=name)))[0][1]


def await_figure(lab, signal, name, right):
    def agreed():
        if (ours := figure(lab, signal, name)) != right:
            raise OSError(f"{ours}, for {right}")
        return True

    wait_for(f"right {signal} of {name}", agreed, every=0.5)


def test_a_busy_task_under_a_hard_limit_uses_its_reservation_and_is_throttled_from_the_start(lab, docker):
    lab.nomad.run(job("hard", in_docker("burn", BURN, hard_limit=True, cpu=TENTH_OF_A_CORE)))

    def throttling():
        stat = docker.cgroup_file("burn", "cpu.stat")
        return stat["nr_periods"] >= 300 and stat

    # After 300 periods of 100 ms, a rate over the whole five-minute window would give a tenth of the right figure.
    stat = wait_for("30 s under the limit", throttling, every=1)
    seconds = stat["throttled_time"] / 1e9 if "throttled_time" in stat else stat["throttled_usec"] / 1e6
    right = 100 * seconds / (stat["nr_periods"] / 10)
    assert 30 < right < 92, "90, less the time that it waits for a busy machine"
    assert figure(lab, "nomad.cpu.throttled", "hard") == approx(right, rel=0.15)
    await_figure(lab, "nomad.cpu.of_reservation", "hard", approx(100, abs=5))
    [(_, usual)] = lab.prometheus.query('avg_over_time(nomad_client_allocs_cpu_total_percent{task="burn"}[20s])')
    assert usual == approx(10, abs=2)


def test_page_cache_is_not_counted_as_use(lab):
    # The file is written again and again, since the kernel may drop it from the cache at any time.
    script = hold(32) + " & while :; do dd if=/dev/zero of=/local/file bs=64K count=1024 conv=notrunc; sleep 2; done"
    lab.nomad.run(job("cache", in_docker("write", script, memory=128, memory_max=256)))
    await_figure(lab, "nomad.memory.of_reservation", "cache", approx(100 * 32 / 128, abs=1.5))
    await_figure(lab, "nomad.memory.of_limit", "cache", approx(100 * 32 / 256, abs=0.75))
    await_figure(lab, "nomad.memory.usage.of_reservation", "cache", approx(100 * (32 + 64) / 128, abs=6))


def test_an_oom_kill_is_counted_and_its_task_leaves_the_figures(lab):
    lab.nomad.run(job("kept", in_docker("hold", hold(20))))
    lab.nomad.submit(job("leak", in_docker("hog", "sleep 5; exec dd if=/dev/zero of=/dev/null bs=200M")))
    await_task(lab.nomad, "hog", "OOM kill", lambda row: row["oom_kills"] and row["state"] == "dead")
    await_task(lab.nomad, "hold", "20 MiB", lambda row: (row["rss_bytes"] or 0) > 20 * MIB)
    await_figure(lab, "nomad.task.oom_kills", "leak", 1)
    agreement(lab, DEFAULTS)


def test_nothing_outlives_a_daemon_whose_container_still_runs(tmp_path):
    with daemon(tmp_path / "daemon") as docker:
        docker.run("run", "--detach", "--network=none", IMAGE, "/bin/sh", "-c", IDLE)
        started = descendants(docker.pid, living_processes())
        assert {"dockerd", "containerd", "containerd-shim"} <= {*started.values()} and docker.cgroups()
    wait_for(f"end of {started}", lambda: not started.keys() & living_processes().keys(), timeout=30)
    assert not docker.cgroups()
    assert str(tmp_path) not in Path("/proc/mounts").read_text()
