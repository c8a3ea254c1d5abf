"""`allocgauge export` and real NodeManagers in one real Prometheus, set up as the guide says."""

from pathlib import Path
from urllib.parse import urlsplit

import pytest

from allocgauge.api import load_config
from tests.lab.yarn.cluster import yarn_cluster
from tests.lab.yarn.live import INTERVAL
from tests.lab.yarn.plan import App, Node, Plan
from tests.lab.yarn.scenarios import holding
from tests.lab.yarn.test_containers import SAMPLING, process_of
from tests.lab.yarn.test_exporter import exporter_of
from tests.support.doctor import findings
from tests.support.packs import configured, promql
from tests.support.prometheus import serve

BUSY, IDLE = App("root.a", vcores=1, busy=True), App("root.b", vcores=4, mb=3072)
PLAN = Plan(
    nodes=(Node(vcores=8),),
    settings=SAMPLING | {"yarn.nodemanager.container-metrics.period-ms": 500},
    metrics_period=INTERVAL + 1,
)


def scrape_config(cluster, exporter_url):
    """The NodeManager is scraped by the host that YARN has for it. The ResourceManager's gauges are scraped too."""
    port = urlsplit(cluster.daemons["nm1"].pages["builtin"]).port
    daemons = [f"{cluster.node('nm1')['nodeHostName']}:{port}", urlsplit(cluster.urls[0]).netloc]
    jobs = [
        {"job_name": "yarn-rest", "static_configs": [{"targets": [urlsplit(exporter_url).netloc]}]},
        {"job_name": "yarn", "metrics_path": "/prom", "static_configs": [{"targets": daemons}]},
    ]
    return {"global": {"scrape_interval": f"{INTERVAL}s"}, "scrape_configs": jobs}


def test_queues_come_from_the_exporter_and_containers_from_the_nodemanager(cli, tmp_path):
    with (
        yarn_cluster(tmp_path, PLAN, agents={}) as cluster,
        exporter_of(cluster) as (url, _),
        serve(tmp_path / "prometheus", scrape_config(cluster, url)) as server,
    ):
        busy, idle = (process_of(cluster, application)[0] for application in holding(cluster, BUSY, IDLE))
        host = cluster.node("nm1")["nodeHostName"]

        def by(config, signal, label, **where):
            return {got[label]: value for got, value in server.query(promql(signal, config, [label], **where))}

        def has_both_containers(config, **where):
            cpu = by(config, "yarn.container.cpu.of_allocation", "container", **where)
            return cpu.keys() == {busy, idle} and cpu[busy] > 20 and cpu[idle] < 2

        both = configured(yarn={"prometheus": {"sources": [{"exporter": "rest"}, {"exporter": "builtin"}]}})
        used = {"root": 4096, "root.a": 1024, "root.b": 3072}
        cluster.wait("both containers", lambda: has_both_containers(both))
        cluster.wait("each queue once", lambda: by(both, "yarn.queue.memory.used", "queue") == used)

        assert cli("init", "--prometheus", server.url).code == 0
        config = load_config(Path("allocgauge.yaml"))
        assert (config.yarn.prometheus.exporter, config.yarn.prometheus.nodemanagers.exporter) == ("rest", "builtin")
        assert by(config, "yarn.queue.memory.used", "queue") == used
        assert by(config, "yarn.queue.vcores.of_guarantee", "queue") == {"root": 62.5, "root.a": 25, "root.b": 100}
        assert by(config, "yarn.node.vcores.allocated", "node", node=host) == {host: 62.5}
        cluster.wait("the node's containers", lambda: has_both_containers(config, node=host))
        # The two containers were given 4,096 MiB, and the busy one holds about 50.
        assert by(config, "yarn.container.memory.unused", "node") == {host: pytest.approx(4000, abs=96)}

        checked = cli("doctor", "--prometheus", server.url)
        assert (checked.code, findings(checked)) == (0, {}), checked.out
        assert checked.out.splitlines()[-1].startswith("Healthy")
