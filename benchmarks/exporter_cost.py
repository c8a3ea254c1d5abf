"""What a scrape costs `allocgauge export`, on a cluster made of copies of a real queue, node and application."""

import json
import re
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import urllib3

from allocgauge.packs.yarn.sources.rest.exporter import preemption
from benchmarks import report
from benchmarks.meter import cpu_seconds
from benchmarks.report import Verdict
from tests.support.datadog.yarn import capture
from tests.support.yarn_exporter import FakeResourceManager, exporting

QUEUES, NODES = 2_000, 1_000
LEAVES_IN_A_PARENT = 19
BUSY_ONE_IN = 4  # of the leaves, each with two users and two applications
ROUNDS, SCRAPES = 15, 1_000
# As Prometheus asks.
HEADERS = {"Accept": "application/openmetrics-text;version=1.0.0,text/plain;q=0.5", "Accept-Encoding": "gzip"}


def replies(queues, nodes):
    real = capture("nested")
    scheduler, [node, *_] = real.rest("scheduler"), real.rest("nodes")["nodes"]["node"]
    root = scheduler["scheduler"]["schedulerInfo"]
    parent = next(queue for queue in root["queues"]["queue"] if queue["queueName"] == "eng")
    busy = parent["queues"]["queue"][0]
    idle, parents, applications = busy | {"users": {}}, [], []
    for name in (f"team{number}" for number in range(queues // (LEAVES_IN_A_PARENT + 1))):
        leaves = [(idle if at % BUSY_ONE_IN else busy) | {"queueName": f"q{at}"} for at in range(LEAVES_IN_A_PARENT)]
        parents.append(parent | {"queueName": name, "queues": {"queue": leaves}})
        for leaf in leaves[::BUSY_ONE_IN]:
            path = f"root.{name}.{leaf['queueName']}"
            applications += [app | {"queue": path} for app in real.rest("apps")["apps"]["app"][:2]]
    root["queues"]["queue"] = parents
    found = {
        "scheduler": scheduler,
        "nodes": {"nodes": {"node": [node | {"id": f"node{number}:8041"} for number in range(nodes)]}},
        "apps": {"apps": {"app": applications}},
    }
    names = (
        f"Hadoop:service=ResourceManager,name=QueueMetrics,q0=root,q1={parent['queueName']}{below}"
        for parent in parents
        for below in ("", *(f",q2={leaf['queueName']}" for leaf in parent["queues"]["queue"]))
    )
    beans = [{"name": name, "modelerType": name.partition("name=")[2]} for name in names]
    found |= {attribute: {"beans": [bean | {attribute: 1} for bean in beans]} for attribute in preemption.PATHS}
    return {f"rest/{path}.json": json.dumps(reply, separators=(",", ":")) for path, reply in found.items()}


def _megabytes(pid, field):
    return int(re.search(rf"{field}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024


def _scrapes(scale, count):
    """For each scrape: CPU seconds, the memory after it, the peak so far, and the samples."""
    with (
        FakeResourceManager(replies(round(QUEUES * scale), round(NODES * scale))) as manager,
        TemporaryDirectory() as folder,
        exporting(Path(folder), "--resourcemanager", manager.url, "--timeout", "60") as (url, process),
    ):
        for _ in range(count):
            before = cpu_seconds(process.pid)
            page = urllib3.request("GET", url, headers=HEADERS, timeout=120).data
            assert b"yarn_exporter_up 1" in page
            memory = (_megabytes(process.pid, field) for field in ("VmRSS", "VmHWM"))
            yield cpu_seconds(process.pid) - before, *memory, page.count(b"\nyarn_")


def run(scale):
    seconds, _, peaks, samples = zip(*_scrapes(scale, ROUNDS), strict=True)
    seconds_at_a_tenth, memory, _, _ = zip(*_scrapes(scale / 10, SCRAPES), strict=True)
    # The allocator holds on to a tenth more for a while, and gives it back. A leak would raise the least.
    early, late = min(memory[100:300]), min(memory[-200:])
    size = f"{round(QUEUES * scale):,} queues and {round(NODES * scale):,} nodes"
    yield report.verdicts(
        [
            Verdict(f"a scrape of {size}", median(seconds), 1, " s", samples[0]),
            Verdict("its peak memory", peaks[-1], 250, " MB"),
            Verdict("its CPU, against a tenth of the size", median(seconds) / median(seconds_at_a_tenth), 11),
            Verdict(f"memory at that tenth after {SCRAPES:,} scrapes, against after 300", late / early, 1.02),
        ]
    )
