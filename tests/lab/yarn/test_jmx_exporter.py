"""The jmx_exporter config that we emit, in the real agent. The live scenarios check the figures that it gives."""

import re
from dataclasses import replace

import yaml

from allocgauge.packs.yarn.sources.gauges import jmx_exporter, metrics
from tests.lab.yarn.cluster import AGENTS, get, yarn_cluster
from tests.lab.yarn.plan import App
from tests.lab.yarn.scenarios import GPU_EVENTS, LABELLED, holding
from tests.support.packs import pack_named, promql
from tests.support.scrapes import scrape
from tests.support.yarn_verdicts import config_for

SETTINGS = {
    "yarn.scheduler.capacity.user-metrics.enable": "true",
    "yarn.nodemanager.container-metrics.period-ms": 200,
}


def names_read(exporter):
    signals = pack_named("yarn").signals
    queries = " ".join(promql(signal.id, config_for(exporter), sorted(signal.formula.dims)) for signal in signals)
    return set(re.findall(r"(?i)\bhadoop_\w+", queries))


def served(cluster, agent):
    """Hadoop's series on all daemons, once a page with a container's has been caught."""

    def with_a_container():
        pages = [scrape(get(daemon.pages[agent]), instance=name) for name, daemon in cluster.daemons.items()]
        series = [labels for page in pages for labels, _ in page if labels["__name__"].lower().startswith("hadoop")]
        return any(labels["__name__"].lower().endswith("vcorelimit") for labels in series) and series

    return cluster.wait(f"container through {agent}", with_a_container)


def test_it_exports_what_we_read_under_the_default_names_and_nothing_else(tmp_path):
    emitted = {f"our-{exporter}": yaml.safe_dump(jmx_exporter.config(exporter)) for exporter in AGENTS}
    with yarn_cluster(tmp_path, replace(LABELLED, settings=SETTINGS), AGENTS | emitted) as cluster:
        holding(cluster, App("root.a", label="gpu"))
        for exporter in AGENTS:
            ours, everything = served(cluster, f"our-{exporter}"), served(cluster, exporter)

            assert [labels for labels in ours if labels not in everything] == []
            names, all_names = ({labels["__name__"] for labels in series} for series in (ours, everything))
            assert names >= all_names & names_read(exporter)
            assert {name.split("_", 2)[2].lower() for name in names} <= {metric.name.lower() for metric in metrics.ALL}
            assert any("user" in labels for labels in everything)
            of_users = {labels["__name__"].split("_")[2].lower() for labels in ours if "user" in labels}
            assert of_users == {"allocatedmb", "allocatedvcores"}
            assert any(labels.get("partition") == "gpu" for labels in ours)


def test_it_exports_the_gauges_of_a_listed_resource_and_shows_any_other(tmp_path):
    listed = {"listed": ["yarn.io/gpu"], "unlisted": []}
    emitted = {agent: yaml.safe_dump(jmx_exporter.config("jmx", names)) for agent, names in listed.items()}
    with yarn_cluster(tmp_path, GPU_EVENTS["gpus-relative"].plan, AGENTS | emitted) as cluster:
        holding(cluster, App("root.ml", gpus=1))

        def attributes(agent):
            page = get(cluster.daemons["rm1"].pages[agent])
            return set(re.findall(r"(?m)^Hadoop_ResourceManager_(\w+)_yarn_io_gpu\{", page))

        totals = {f"{total}Resource" for total in ("Allocated", "Available", "Pending", "Reserved")}
        assert attributes("listed") == totals | {"GuaranteedCapacity", "MaxCapacity"}
        assert attributes("unlisted") == {"AllocatedResource", "AvailableResource"}
