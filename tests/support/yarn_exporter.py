"""`allocgauge export` on recorded replies."""

import json
import re
import sys
from contextlib import contextmanager

from prometheus_client import generate_latest

from allocgauge.errors import NoReply, Reason
from allocgauge.packs.yarn.sources.rest.exporter.collector import scrape as scrape_yarn
from allocgauge.serving import Exporter
from tests.support.fake_http import FakeServer, Reply
from tests.support.processes import running, wait_for
from tests.support.scrapes import scrape


def reply_to(path, files):
    """What the ResourceManager of a recorded moment answered, or None. /jmx is rebuilt from jmx_exporter's page."""
    name = path.rpartition("::")[2].partition("?")[0].rpartition("/")[2]  # one attribute of JMX goes by its name
    pages = "".join(text for file, text in files.items() if file.startswith("jmx/rm"))
    if name.endswith("Preempted") and f"rest/{name}.json" not in files:  # those clusters had preemption off
        queues = re.findall(r'_AvailableMB\{(name="QueueMetrics"(?:,q\d+="[^"]+")+),?\}', pages)
        beans = ("Hadoop:service=ResourceManager," + queue.replace('"', "") for queue in queues)
        return json.dumps({"beans": [{"name": bean, name: 0} for bean in beans]})
    if name != "jmx":
        return files.get(f"rest/{name}.json")
    gauges = re.findall(r'_GuaranteedVCores\{name="QueueMetrics",q0="root",?\} (\S+)', pages)
    return json.dumps({"beans": [{"GuaranteedVCores": int(max(map(float, gauges)))} if gauges else {}]})


class _Recorded:
    url = "http://recorded"

    def __init__(self, files):
        self._files = files

    def get(self, path, deadline):
        if (text := reply_to(path, self._files)) is None:
            raise NoReply(f"{path} was not recorded", Reason.NONSENSE)
        return text if isinstance(text, bytes) else text.encode()


def page_from(files):
    return generate_latest(Exporter(scrape_yarn, [_Recorded(files)], 600)).decode()


class FakeResourceManager(FakeServer):
    def __init__(self, files, **options):
        super().__init__(**options)
        self.files = files
        self.routes = [("GET", r"/(?:jmx|(?:ws/)?v1/cluster/[\w/-]+)", self._recorded)]

    def _recorded(self, request):
        text = reply_to(request.query.get("get", request.path), self.files)
        return Reply(404) if text is None else Reply(200, text.encode())


@contextmanager
def exporting(folder, *options, env=None):
    """The command itself, on a port of its choice. Gives the page's URL and the process."""
    log = folder / "export.log"
    command = [sys.executable, "-m", "allocgauge", "export", "--listen", "127.0.0.1:0", *options]
    with running(command, log, env=env) as process:
        yield wait_for("the exporter's address", lambda: re.search(r"Serving (\S+)\n", log.read_text()))[1], process


def values(page, name, *labels, **where):
    """{label value, or a tuple of them: value} of one metric."""
    found = [(got, value) for got, value in scrape(page) if {"__name__": name, **where}.items() <= got.items()]
    return {
        got[labels[0]] if len(labels) == 1 else tuple(got[label] for label in labels): value for got, value in found
    }


def as_the_agent_sends(page, agent_config):
    """The OpenMetrics check's output under the generated config. The lab holds this to the real check."""
    [instance] = agent_config["instances"]
    lines = (
        f"{instance['namespace']}.{name}:{value:.15g}|g{'|#' * bool(tags)}{tags}\n"
        for labels, value in scrape(page)
        if (name := labels["__name__"]) in instance["metrics"]
        for tags in [",".join(sorted(f"{key}:{text}" for key, text in labels.items() if key != "__name__"))]
    )
    return "".join(sorted(lines))
