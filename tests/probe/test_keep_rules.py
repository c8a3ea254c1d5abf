"""The emitted keep rules, in a real Prometheus that scrapes whole recorded pages with and without them."""

import json
import re

import pytest
import yaml

from allocgauge.backends.prometheus.keep_rules import keep_rules
from allocgauge.backends.prometheus.queries import PrometheusQueries
from tests.support.fake_http import FakeServer, Reply
from tests.support.packs import PACKS, configured
from tests.support.processes import FIXTURES, wait_for
from tests.support.prometheus import serve

EXPORTERS = ("builtin", "jmx", "jmx-lowercase")
PAGES = {
    "nomad": ["nomad/redeploy/metrics.prom"],
    **{name: [f"yarn/over-guarantee/{name}/rm1.prom", f"yarn/containers/{name}/nm1.prom"] for name in EXPORTERS},
}


def config_for(source, **settings):
    pack, choice = ("nomad", {}) if source == "nomad" else ("yarn", {"exporter": source})
    return next(built_in for built_in in PACKS if built_in.name == pack), configured(
        **{pack: {"prometheus": choice | settings}}
    )


def emitted(source, suffix):
    pack, config = config_for(source)
    return next(
        document.text() for document in keep_rules(pack, [pack.prometheus(config)]) if document.path.endswith(suffix)
    )


@pytest.fixture(scope="module")
def scraping(tmp_path_factory):
    jobs = []
    with FakeServer() as pages:
        text = {"Content-Type": "text/plain; version=0.0.4"}
        pages.routes.append(("GET", "/(.+)", lambda _, path: Reply(200, (FIXTURES / path).read_bytes(), text)))
        for source, paths in PAGES.items():
            address = pages.url.removeprefix("http://")
            targets = [
                {"targets": [address], "labels": {"__metrics_path__": f"/{path}", "instance": path}} for path in paths
            ]
            job = {"scrape_interval": "2s", "static_configs": targets}
            jobs += [
                job | {"job_name": source},
                job | {"job_name": f"{source}-kept"} | yaml.safe_load(emitted(source, ".yaml")),
            ]
        with serve(tmp_path_factory.mktemp("keep"), {"scrape_configs": jobs}) as prometheus:
            count = 2 * sum(map(len, PAGES.values()))
            wait_for("every page", lambda: len(prometheus.query("up == 1")) == count, every=0.3)
            yield prometheus


@pytest.mark.parametrize("source", PAGES)
@pytest.mark.matrix
def test_every_series_that_is_read_gets_through_and_most_others_do_not(scraping, source):
    def read(job):
        pack, config = config_for(source, selector=f'job="{job}"')
        dialect = PrometheusQueries(pack, config).dialect.always_grouping
        # Looking back bridges a scrape that a busy machine lets time out.
        selectors = [dialect.compile(metric) for metric, series in dialect.source.names.items() if series]
        return [len(scraping.query(f"last_over_time({selector}[5m])")) for selector in selectors]

    whole = read(source)
    assert read(f"{source}-kept") == whole
    assert sum(map(bool, whole)) > len(whole) / 2
    kept, scraped = (
        scraping.query(f'sum(max_over_time({name}{{job="{source}-kept"}}[5m]))')[0][1]
        for name in ("scrape_samples_post_metric_relabeling", "scrape_samples_scraped")
    )
    assert kept < scraped / 2


@pytest.mark.parametrize("source", PAGES)
def test_alloy_gets_the_same_rule(source):
    [rule] = yaml.safe_load(emitted(source, ".yaml"))["metric_relabel_configs"]
    attributes = re.findall(r"^\t\t(\w+) += (.+)$", emitted(source, ".alloy"), re.M)
    assert {name: json.loads(value) for name, value in attributes} == rule
