"""What a cluster sends as time passes, to Prometheus and to Datadog's Agents. Times are minutes from its start."""

import re
from dataclasses import dataclass, field
from functools import cache

from tests.support import nomad_timelines, yarn_recordings
from tests.support.datadog import START
from tests.support.datadog.yarn import CONTAINERS, capture, from_agents, recorded, sent_by, sent_from
from tests.support.nomad import node, task_under
from tests.support.processes import FIXTURES
from tests.support.scrapes import scrape
from tests.support.yarn_exporter import page_from

PROMETHEUS, DOGSTATSD, STOCK_CHECK, OPENMETRICS = "prometheus", "dogstatsd", "agent-check", "openmetrics"
REST = "rest"


@dataclass(frozen=True, kw_only=True)
class Telemetry:
    without: str = "$^"  # a pattern for what is taken out of the recording
    silent: tuple = (0, 0)  # from when, and until when, nothing arrives
    exporter = "builtin"

    def scrapes(self, interval, minutes):
        times = range(0, minutes * 60 + 1, interval)
        return [[] if self.silent[0] * 60 < at < self.silent[1] * 60 else self.scrape(at) for at in times]

    def sending(self, minutes):
        """(start, end) in seconds, of each stretch in which it sends."""
        stretches = (0, min(self.silent[0], minutes)), (self.silent[1], minutes)
        return [(start * 60, end * 60) for start, end in stretches if start < end]

    def kept(self, text):
        return re.sub(self.without, "", text)


@dataclass(frozen=True)
class NomadLab(Telemetry):
    """One of the Nomad lab's timelines, as it was recorded."""

    name: str
    sources = (PROMETHEUS, DOGSTATSD)

    def scrape(self, at):
        return _nomad_scrape(self, at)

    def send(self, account, minutes, start=START, **tags):
        lines = (line.split(" ", 1) for line in self.kept(nomad_timelines.load(self.name).datagrams).splitlines())
        stretches = self.sending(minutes)
        sent = (f"{start + float(at)} {text}" for at, text in lines if any(a <= float(at) <= b for a, b in stretches))
        return account.dogstatsd("\n".join(sent), **tags)


@cache
def _nomad_scrape(lab, at):
    timeline, index = nomad_timelines.load(lab.name), at // nomad_timelines.PAGE_SECONDS
    nodes = {"node-a": timeline.pages, "node-b": timeline.second_node}
    pages = {node: pages[index] for node, pages in nodes.items() if pages and pages[index]}
    return [series for node, page in pages.items() for series in scrape(lab.kept(page), job="nomad", instance=node)]


@dataclass(frozen=True, kw_only=True)
class OneTask(Telemetry):
    driver: str
    sources = (PROMETHEUS,)

    def scrape(self, at):
        return node() + task_under(self.driver)


@dataclass(frozen=True, kw_only=True)
class _Held(Telemetry):
    """One moment of a real YARN cluster, held for as long as the test needs."""

    made_up: dict = field(default_factory=dict, hash=False)  # for Datadog: {(metric, tags): another value}

    def scrape(self, at):
        return _held_scrape(self)

    def send(self, account, minutes, start=START, **tags):
        sent = {host: self.kept(text) for host, text in self.sent().items()}
        for (metric, own), value in self.made_up.items():
            line = rf"(\.{metric}:)[^|]*(?=\|g\|#(cluster_name:lab,)?{own}(,?yarn_cluster:lab)?\n)"
            host = next(iter(sent))
            sent[host], count = re.subn(line, rf"\g<1>{value}", sent[host])
            assert count, f"no {metric} with the tags {own}"
        for begins, ends in self.sending(minutes):
            from_agents(sent, account, ends - begins, start + begins, **tags)
        return account


@cache
def _held_scrape(held):
    pages = held.pages().items()
    return [series for daemon, page in pages for series in scrape(held.kept(page), job="yarn", instance=daemon)]


@dataclass(frozen=True)
class YarnLab(_Held):
    """The ResourceManagers' `/prom` pages, and what Datadog's OpenMetrics check made of them."""

    name: str  # a capture, or CLUSTER/MOMENT of the lab's recordings
    daemons: tuple = ("rm1",)
    exporter: str = "builtin"
    sources: tuple = (PROMETHEUS, OPENMETRICS)

    @property
    def moment(self):
        cluster, _, name = self.name.partition("/")
        folder = yarn_recordings.WAITING if name == "waiting" else yarn_recordings.RECORDINGS
        folder = yarn_recordings.CONTENTION if cluster in ("capacity", "fair") and name else folder
        moments = yarn_recordings.load(cluster, folder) if name else [capture(cluster)]
        return next(moment for moment in moments if moment.name == (name or cluster))

    def pages(self):
        return {daemon: self.moment.pages(self.exporter)[daemon] for daemon in self.daemons}

    def sent(self):
        return {daemon: sent_by(recorded()[self.name])[daemon] for daemon in self.daemons}


@dataclass(frozen=True)
class Exported(YarnLab):
    """The page of `allocgauge export`, and what Datadog's OpenMetrics check makes of it."""

    daemons: tuple = ("exporter",)
    exporter: str = "rest"
    sources: tuple = (PROMETHEUS, REST)

    def sent(self):
        return {"exporter": sent_from(self.pages()["exporter"])}


@dataclass(frozen=True)
class NoAnswer(Exported):
    """The exporter, while no ResourceManager answers."""

    def pages(self):
        return {"exporter": page_from({})}


@dataclass(frozen=True)
class StockCheck(_Held):
    name: str
    sources = (STOCK_CHECK,)

    def sent(self):
        return {"rm1": (FIXTURES / "yarn" / self.name / "datadog-agent-check.txt").read_text()}


@dataclass(frozen=True)
class JmxFetch(_Held):
    """A NodeManager's containers. One application is at 116% of its allocation, and the other idle."""

    sources = (OPENMETRICS,)

    def sent(self):
        return {"nm1": (CONTAINERS / "jmx.txt").read_text()}
