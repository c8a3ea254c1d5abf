"""The YARN lab's recordings: one archive for each cluster, with a folder for each moment of its life.

A moment's folder is laid out like those in fixtures/yarn. `tar -xf` unpacks one to read.
"""

import io
import json
import tarfile
from collections import defaultdict
from dataclasses import dataclass
from functools import cache, cached_property

from tests.support.processes import FIXTURES
from tests.support.scrapes import scrape
from tests.support.yarn_exporter import page_from
from tests.support.yarn_rest import truth

RECORDINGS = FIXTURES / "yarn-lab"
WAITING = FIXTURES / "yarn-waiting"  # these hold REST's replies whole, the applications included
CONTENTION = FIXTURES / "yarn-contention"
WITH_GPUS = FIXTURES / "yarn-gpus"
NODE_STATES = FIXTURES / "yarn-nodes"
REPLIES = FIXTURES / "yarn-replies"  # REST alone. Those of a Router and of Hadoop 2 are modelled, and the rest are real
EXPORTERS = ["builtin", "jmx", "jmx-lowercase"]


@dataclass
class Moment:
    name: str
    files: dict  # text by path, such as "jmx/rm1.prom" or "rest/nodes.json"

    def rest(self, path):
        return json.loads(self.files[f"rest/{path}.json"])

    @property
    def conf(self):
        """The scheduler's file."""
        return next(text for path, text in self.files.items() if path.startswith("conf/"))

    @property
    def schedules_vcores(self):
        return "DominantResourceCalculator" in self.conf or "<allocations>" in self.conf

    @cached_property
    def truth(self):
        return truth(self.rest("scheduler"), self.rest("nodes"), self.schedules_vcores)

    @cached_property
    def exported(self):
        """What `allocgauge export` makes of REST's replies."""
        return page_from(self.files)

    def pages(self, exporter):
        """{daemon: page}; empty where the release lacks this exporter."""
        if exporter == "rest":
            return {"exporter": self.exported}
        return {
            path.removeprefix(f"{exporter}/").removesuffix(".prom"): page
            for path, page in self.files.items()
            if path.startswith(f"{exporter}/")
        }

    def scrape(self, exporter, **labels):
        pages = self.pages(exporter).items()
        return [series for daemon, page in pages for series in scrape(page, job="yarn", instance=daemon, **labels)]

    def scrapes(self, exporter, count, **labels):
        """This moment for `count` scrapes. The traffic counters grow at the pace between their two readings."""
        now = self.scrape(exporter, **labels)
        earlier = {frozenset(got.items()): value for got, value in self.scrape(f"earlier/{exporter}", **labels)}
        if not earlier:
            return [now] * count
        paced = [(got, value, value - earlier.get(frozenset(got.items()), value)) for got, value in now]
        return [[(got, value + passed * pace) for got, value, pace in paced] for passed in range(count)]


def kind_of(moments):
    """The config's `kind` for a cluster, from its scheduler's file and from REST."""
    conf, nodes = moments[0].conf, [node for moment in moments for node in moment.rest("nodes")["nodes"]["node"]]
    kind = {"release": "old" if nodes[0]["version"].startswith(("3.1.", "3.2.0")) else "current"}
    if "<allocations>" in conf:
        return kind | {"scheduler": "fair"}
    return kind | {
        "scheduler": "capacity",
        "calculator": "dominant" if moments[0].schedules_vcores else "default",
        "capacities": "absolute" if "[memory=" in conf else "relative",
        "node_labels": any(node.get("nodeLabels") for node in nodes),
    }


def recorded(folder=RECORDINGS):
    return sorted(path.name.removesuffix(".tar.xz") for path in folder.glob("*.tar.xz"))


@cache
def load(name, folder=RECORDINGS):
    """A cluster's moments, in order."""
    files = defaultdict(dict)
    with tarfile.open(folder / f"{name}.tar.xz") as archive:
        for member in archive:
            moment, _, path = member.name.partition("/")
            files[moment][path] = archive.extractfile(member).read().decode()
    return [Moment(moment, texts) for moment, texts in files.items()]


def save(name, moments, folder=RECORDINGS):
    folder.mkdir(exist_ok=True)
    with tarfile.open(folder / f"{name}.tar.xz", "w:xz") as archive:
        for moment in moments:
            for path, text in moment.files.items():
                member = tarfile.TarInfo(f"{moment.name}/{path}")
                member.size = len(text.encode())
                archive.addfile(member, io.BytesIO(text.encode()))
