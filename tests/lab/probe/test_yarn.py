from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest

from allocgauge.packs.yarn.pack import YARN
from tests.lab.probe.first_run import doctor_until, first_run
from tests.lab.yarn.cluster import yarn_cluster
from tests.lab.yarn.plan import App, Plan
from tests.support.doctor import findings, verdicts
from tests.support.processes import wait_for
from tests.support.prometheus import serve

QUIET = [signal.id for signal in YARN.signals if {"waiting", "ended", "user"} & set(signal.id.split("."))]
QUIET += ["yarn.node.out_of_service", "yarn.partition.nodes.in_state", "yarn.queue.containers.preempted"]


@pytest.fixture(scope="module")
def busy_cluster(tmp_path_factory):
    plan = Plan(settings={"yarn.nodemanager.container-metrics.period-ms": 100})
    with yarn_cluster(tmp_path_factory.mktemp("yarn"), plan) as cluster:
        cluster.submit(App("root.a", containers=2, vcores=3))
        yield cluster


@contextmanager
def scraping(cluster, folder, exporter, honor_labels=False):
    pages = [urlsplit(daemon.pages[exporter]) for daemon in cluster.daemons.values()]
    job = {
        "job_name": "yarn",
        "honor_labels": honor_labels,
        # No multiple of Hadoop's own period, whose snapshot could otherwise rob every scrape of its containers.
        "scrape_interval": "7300ms",
        "metrics_path": pages[0].path,
        "static_configs": [{"targets": [page.netloc for page in pages]}],
    }
    with serve(folder, {"scrape_configs": [job]}) as prometheus:
        wait_for("every page", lambda: len(prometheus.query("scrape_samples_scraped > 50")) == len(pages), every=1)
        yield prometheus


@pytest.mark.parametrize("honor_labels", [False, True])
@pytest.mark.parametrize("exporter", ["builtin", "jmx", "jmx-lowercase"])
def test_from_an_empty_folder_to_data_in_every_panel(cli, busy_cluster, lab_folder, exporter, honor_labels):
    with scraping(busy_cluster, lab_folder, exporter, honor_labels) as prometheus:
        first_run(cli, prometheus, "yarn", QUIET)


def test_a_cluster_with_default_settings_is_healthy_idle_and_busy(cli, lab_folder):
    with (
        yarn_cluster(lab_folder / "yarn", Plan(dominant=False)) as cluster,
        scraping(cluster, lab_folder / "prometheus", "builtin") as prometheus,
    ):
        assert cli("init", "--prometheus", prometheus.url).code == 0
        doctor_until(cli, prometheus, "no finding", lambda seen: (seen.code, findings(seen)) == (0, {}))
        cluster.submit(App("root.a"))
        advised = (0, {"container-metrics": "off", "user-metrics": "off"})
        outcome = doctor_until(cli, prometheus, "advice", lambda seen: (seen.code, findings(seen)) == advised)
    assert verdicts(outcome)["yarn.queue.vcores.of_guarantee"] == "withheld"
