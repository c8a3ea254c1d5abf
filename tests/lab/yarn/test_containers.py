"""Measured CPU and memory, against what the kernel says of each container's process."""

import os
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.lab.yarn.cluster import yarn_cluster
from tests.lab.yarn.live import ALL_AGENTS, INTERVAL, scraping
from tests.lab.yarn.plan import App, Node, Plan
from tests.lab.yarn.scenarios import holding

NODE = Node(vcores=8)
BUSY, IDLE = App("root.a", vcores=1, busy=True), App("root.b", vcores=4)
NODE_CPU, CONTAINER_CPU = "yarn.node.cpu.of_allocation", "yarn.container.cpu.of_allocation"
SAMPLING = {"yarn.nodemanager.container-monitor.interval-ms": 1000}


def process_of(cluster, application):
    """(container id, its folder in /proc), from the NodeManager's pid file."""
    files = f"nm1/tmp/nm-local-dir/nmPrivate/{application}/*/*.pid"
    file = cluster.wait(
        "pid file", lambda: next((path for path in cluster.folder.glob(files) if path.read_text()), None)
    )
    return file.stem, Path("/proc", file.read_text().strip())


def vcores_used(process):
    """Over the next scrape interval. A node's vcores stand for all of the machine's cores."""

    def reading():
        fields = (process / "stat").read_text().split()
        return (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK"), time.monotonic()

    cpu_before, before = reading()
    time.sleep(INTERVAL)
    cpu, now = reading()
    return (cpu - cpu_before) / (now - before) * NODE.vcores / os.cpu_count()


def resident_mb(process):
    return int((process / "statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20


def differences(ours, right):
    return [] if ours == right else [f"{ours}, not {right}"]


@contextmanager
def read_through(feed, folder, settings):
    """A cluster with one reader. A container's mean goes to whoever asks first, so several would rob each other."""
    plan = Plan(nodes=(NODE,), settings=SAMPLING | settings, prom=feed == "builtin", metrics_period=INTERVAL + 1)
    agents = {} if plan.prom else {feed: ALL_AGENTS[feed]}
    with yarn_cluster(folder, plan, agents) as cluster, scraping(cluster, "containers", [feed]) as [scraped]:
        yield cluster, scraped


@pytest.mark.parametrize("name", ["builtin", "jmx-lowercase", "emitted"])
def test_running_containers_read_as_the_kernel_counts_them(name, tmp_path):
    with read_through(name, tmp_path, {"yarn.nodemanager.container-metrics.period-ms": 500}) as (cluster, feed):
        (busy, process), (idle, _) = (process_of(cluster, container) for container in holding(cluster, BUSY, IDLE))

        def faults(recorded):
            vcores = vcores_used(process)
            containers = {busy: pytest.approx(100 * vcores / BUSY.vcores, rel=0.1), idle: pytest.approx(0, abs=1)}
            node = {"nm1": pytest.approx(100 * vcores / (BUSY.vcores + IDLE.vcores), rel=0.1)}
            memory = pytest.approx(100 * resident_mb(process) / BUSY.mb, abs=0.3)
            return [
                *differences(feed.by(CONTAINER_CPU, "container", recorded), containers),
                *differences(feed.by(NODE_CPU, "node", recorded), node),
                *differences(feed.by("yarn.container.memory.of_allocation", "container", recorded).get(busy), memory),
            ]

        feed.until_clean(faults)


@pytest.mark.parametrize("name", ["builtin", "jmx"])
def test_by_default_a_container_reports_only_as_it_ends(name, tmp_path):
    """A scrape can miss that report, so several containers get the chance."""
    with read_through(name, tmp_path, {}) as (cluster, feed):
        applications = holding(cluster, BUSY, BUSY, BUSY)
        containers = {process_of(cluster, application)[0] for application in applications}
        cluster.wait("a busy node", lambda: feed.by(NODE_CPU, "node", False).get("nm1"))
        assert feed.by(CONTAINER_CPU, "container", False) == {}
        for application in applications:
            cluster.kill(application)
            time.sleep(INTERVAL + 2)  # not to wait for anything, but to end each in another snapshot

        def faults(recorded):
            ended = feed.by("yarn.container.ended.cpu.of_allocation", "container", recorded)
            one_core = 100 * NODE.vcores / os.cpu_count() / BUSY.vcores
            right = ended and ended.keys() <= containers and all(0 < cpu < 1.1 * one_core for cpu in ended.values())
            return [] if right else [f"{ended} for {containers}"]

        feed.until_clean(faults)
