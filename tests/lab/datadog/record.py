"""Record what the real collectors send, for the tests that run without them: python -m tests.lab.datadog.record"""

import json
import lzma
import re
import tempfile
from pathlib import Path

from tests.lab.datadog.collectors import jmx_flags, jmxfetch, openmetrics_check
from tests.lab.yarn.cluster import get, yarn_cluster
from tests.lab.yarn.plan import App, Node, Plan, Queue
from tests.support import yarn_recordings
from tests.support.datadog.yarn import CAPTURES, CONTAINERS, RECORDING, capture, unusual
from tests.support.fake_http import FakeServer, Reply
from tests.support.processes import free_port

# The cluster on which YARN reads 206.3 for 11 vcores of 5. One snapshot of a container lasts 10 s, as by default.
PLAN = Plan(
    queues=(Queue("a", {"": 33.33}), Queue("b", {"": 66.67})),
    nodes=(Node(vcores=16, mb=32768),),
    settings={"yarn.nodemanager.container-metrics.period-ms": 500},
    metrics_period=10,
)
KEPT = ("rest/scheduler.json", "rest/nodes.json", "conf/")


def from_pages(moments):
    """{name: files}: the OpenMetrics check on each recorded /prom page, served from loopback."""
    found = {}
    with FakeServer() as server, openmetrics_check() as check:
        for name, moment in moments.items():
            for daemon, page in moment.pages("builtin").items():
                reply = Reply(200, page.encode(), {"Content-Type": "text/plain; charset=utf-8"})
                server.intercept = lambda request, answer, reply=reply: reply
                kept = {path: text for path, text in moment.files.items() if path.startswith(KEPT)}
                found.setdefault(name, kept)[f"datadog/{daemon}.txt"] = check(daemon, f"{server.url}/prom")
    return found


def from_live_cluster(folder):
    """{file name: text}: both collectors on real YARN, and jmx_exporter's page of the snapshot that JMXFetch read."""
    port = free_port()
    flags = jmx_flags(folder, port)
    with yarn_cluster(folder / "yarn", PLAN, flags=lambda daemon: flags * (daemon == "nm1")) as cluster:
        cluster.submit(App("root.a", vcores=1, busy=True))
        cluster.submit(App("root.a", containers=2, vcores=5))
        with jmxfetch(folder, port) as latest, openmetrics_check() as check:

            def one_snapshot():
                sent, page = latest(), get(cluster.daemons["nm1"].pages["jmx"])
                ours = sorted(map(float, re.findall(r"\.(?:mean|peak):(.*?)\|", sent)))
                statistic = r"(?:MilliVcoreUsage|PMemUsageMBs)(?:Avg|Max)\w+\{.*\} (\S+)"
                theirs = sorted(float(f"{float(number):.15g}") for number in re.findall(statistic, page))
                complete = len(re.findall(r"\.lowest:\d+\|", sent)) == 6 and ours == theirs
                lines = "".join(line for line in page.splitlines(keepends=True) if "ContainerResource_" in line)
                return complete and {"jmx.txt": sent, "nm1.prom": re.sub(r"(?m)^#.*\n", "", lines)}

            def settled():
                sent = {name: check(name, daemon.pages["builtin"]) for name, daemon in cluster.daemons.items()}
                booked = all("vcores.allocated:11|" in text for text in sent.values())
                return booked and {f"{name}.txt": text for name, text in sent.items()}

            return cluster.wait("one snapshot through both readers", one_snapshot) | cluster.wait("11 vcores", settled)


if __name__ == "__main__":
    moments = {name: capture(name) for name in CAPTURES} | unusual()
    moments |= {
        f"{name}/{moment.name}": moment for name in yarn_recordings.recorded() for moment in yarn_recordings.load(name)
    }
    CONTAINERS.mkdir(parents=True, exist_ok=True)
    RECORDING.write_bytes(lzma.compress(json.dumps(from_pages(moments), indent=0).encode()))
    with tempfile.TemporaryDirectory() as scratch:
        for file, text in from_live_cluster(Path(scratch)).items():
            (CONTAINERS / file).write_text(text)
