"""Real Prometheus servers that scrape a lab cluster, with our recording rules in their rule managers."""

import json
from contextlib import ExitStack, contextmanager
from urllib.parse import urlsplit

import yaml

from allocgauge.packs.yarn.sources.gauges import jmx_exporter
from tests.lab.yarn.cluster import AGENTS
from tests.support.packs import promql, recording_rules
from tests.support.processes import wait_for
from tests.support.prometheus import serve
from tests.support.yarn_limits import unexplained
from tests.support.yarn_verdicts import config_for, figure_of, judge, queries

INTERVAL = 3
# What is scraped, and the exporter that the config then names. "emitted" is an agent with our jmx_exporter config.
FEEDS = {"builtin": "builtin", "jmx": "jmx", "jmx-lowercase": "jmx-lowercase", "emitted": "jmx"}
ALL_AGENTS = AGENTS | {"emitted": yaml.safe_dump(jmx_exporter.config("jmx"))}


@contextmanager
def scraping(cluster, name, feeds=FEEDS):
    """A Feed for each of `feeds`. Each has a server of its own, since all would record under the same names."""
    with ExitStack() as stack:
        yield [Feed(cluster, name, feed, stack) for feed in feeds]


class Feed:
    def __init__(self, cluster, name, feed, stack):
        self.cluster, self.name, self.feed, self.exporter = cluster, name, feed, FEEDS[feed]
        self._folder = cluster.folder / f"prometheus-{feed}"
        self._folder.mkdir()
        self._config = config_for(self.exporter, INTERVAL)
        group = {"name": "yarn", "interval": f"{INTERVAL}s", "rules": recording_rules("yarn", self._config)}
        (self._folder / "rules.yaml").write_text(yaml.safe_dump({"groups": [group]}))
        self.discover()
        job = {"job_name": "yarn", "file_sd_configs": [{"files": ["targets.json"]}]}
        config = {"global": {"scrape_interval": f"{INTERVAL}s"}, "rule_files": ["rules.yaml"], "scrape_configs": [job]}
        self.server = stack.enter_context(serve(self._folder, config))

    def discover(self):
        """Tell Prometheus of the cluster's daemons, which may have grown in number."""
        urls = {name: urlsplit(daemon.pages[self.feed]) for name, daemon in self.cluster.daemons.items()}
        targets = [
            {"targets": [url.netloc], "labels": {"__metrics_path__": url.path, "instance": name, "cluster": self.name}}
            for name, url in urls.items()
        ]
        (self._folder / "targets.new").write_text(json.dumps(targets))
        (self._folder / "targets.new").replace(self._folder / "targets.json")

    def by(self, signal, dim, recorded):
        query = promql(signal, self._config, [dim], recorded)
        label = "instance" if dim == "node" else dim
        return {labels[label]: value for labels, value in self.server.query(query)}

    def verdicts(self, moment, recorded):
        ours = {
            figure_of(signal, labels): value
            for signal, query in queries(self.exporter, recorded, INTERVAL).items()
            for labels, value in self.server.query(query)
        }
        return judge(self.name, moment, self.exporter, recorded, ours)

    def until_clean(self, faults):
        """Poll until `faults(recorded)` lists none: the scrapes and the rules trail the cluster by a few seconds."""
        for recorded in True, False:
            self._until_none(lambda recorded=recorded: faults(recorded))

    def agrees_with(self, moment):
        self.until_clean(lambda recorded: unexplained(self.verdicts(moment, recorded)))

    def _until_none(self, faults):
        last = []

        def clean():
            last[:] = faults()
            return not last

        try:
            wait_for(f"agreement through {self.feed}", clean, timeout=180, every=INTERVAL)
        except AssertionError as error:
            error.add_note("\n".join(last))
            raise
