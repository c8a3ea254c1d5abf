"""Each resource's share of a guarantee and of the cluster, against what the lab's applications asked for."""

import pytest

from allocgauge.documents import Kind
from allocgauge.errors import AllocgaugeError
from tests.semantics.yarn.kinds import RELATIVE
from tests.semantics.yarn.telemetry import WITHHELD, Figures, about, changed
from tests.support import grafana
from tests.support.boards import Opened
from tests.support.datadog import keyed
from tests.support.datadog.pack import dashboard, datadog, shown
from tests.support.datadog.yarn import capture, exported_to_datadog
from tests.support.packs import documents, promql, recording_rules
from tests.support.yarn_gpus import GPU, HELD, config_for, moments, page, scraped, with_gpus_at, with_twin
from tests.support.yarn_recordings import kind_of

OF_GUARANTEE, ALLOCATED = "queue.resources.of_guarantee", "cluster.resources.allocated"
DOMINANT = "queue.dominant.of_guarantee"


def figures_of(prometheus, scrapes, config, recorded=False):
    rules = recording_rules("yarn", config) if recorded else ()
    return Figures(prometheus.replay(scrapes, rules=rules), config, recorded)


@pytest.mark.parametrize("declared", [True, False], ids=["kind", "no kind"])
@pytest.mark.parametrize("exporter", ["builtin", "jmx", "jmx-lowercase", "rest"])
@pytest.mark.parametrize("cluster", ["relative", "absolute", "labelled", "fair"])
@pytest.mark.matrix_except("inline-relative-builtin-kind", "recorded-labelled-jmx-kind", "inline-fair-jmx-kind")
def test_gpus_have_their_shares_wherever_the_telemetry_holds_them(prometheus, recorded, cluster, exporter, declared):
    story = moments(cluster)
    config = config_for(exporter, kind=kind_of([*story.values()]) if declared else None)
    figures = figures_of(prometheus, [moment.scrape(exporter) for moment in story.values()], config, recorded)
    partition, in_cluster = ("gpu", 16) if cluster == "labelled" else ("", 8)
    ml = {"queue": "root.ml", "partition": partition}
    for index, held in enumerate(HELD.values()):
        at = 15 * index
        # No gauge has a fair share of GPUs. Once it is used up, only the rules remember an absolute or labelled one.
        known = exporter == "rest" or cluster == "relative" or (cluster != "fair" and (recorded or held < 4))
        share = 100 * held / 4 if known else WITHHELD
        assert figures.one(OF_GUARANTEE, at, resource=GPU, **ml) == share
        assert figures.one(OF_GUARANTEE, at, **ml) == figures.one(DOMINANT, at, **ml) == (share if held else 0)
        assert figures.one(ALLOCATED, at, resource=GPU) == figures.one(ALLOCATED, at) == 100 * held / in_cluster
        used_up = held >= 4 if known or cluster != "fair" or not held else WITHHELD
        assert figures.one("queue.guarantee_used_up", at, **ml) == used_up
    assert figures.one(DOMINANT, queue="root.etl") == 25
    # Without the applications, which were not recorded, the exporter cannot count containers that wait for a label.
    if (exporter, cluster) != ("rest", "labelled"):
        assert figures.by("partition.waiting.allocated", "resource", partition=partition)[GPU] == 100
    if cluster != "labelled":
        assert figures.one("queue.waiting.of_maximum", **ml) == 100


@pytest.mark.parametrize("exporter", ["builtin", "rest"])
def test_resources_are_never_added_up(prometheus, exporter):
    config = config_for(exporter, (GPU, "licences"), RELATIVE)
    figures = figures_of(prometheus, [scraped(with_twin(page("light", exporter), "licences"))], config)
    of_cluster = {GPU: 37.5, "licences": 37.5, "vcores": 100 * 7 / 32, "memory": 100 * 7 / 64}
    assert figures.by(ALLOCATED, "resource") == about(of_cluster)
    assert figures.by(OF_GUARANTEE, "resource", queue="root.ml") == about(
        {GPU: 75, "licences": 75, "vcores": 100 * 3 / 16, "memory": 100 * 3 / 32}
    )
    assert (figures.one(ALLOCATED), figures.one(OF_GUARANTEE, queue="root.ml")) == (37.5, 75)
    for resource in ("vcores", GPU):
        assert figures.by(ALLOCATED, "resource", resource=resource) == about({resource: of_cluster[resource]})


@pytest.mark.parametrize("exporter", ["builtin", "rest"])
def test_a_resource_that_no_node_has_is_left_out(prometheus, exporter):
    none = scraped(with_gpus_at(page("idle", exporter), 0))
    figures = figures_of(prometheus, [none], config_for(exporter, kind=RELATIVE))
    assert figures.by(ALLOCATED, "resource") == {"vcores": 0, "memory": 0}
    assert figures.by(OF_GUARANTEE, "resource", queue="root.ml") == {"vcores": 0, "memory": 0}
    assert figures.one(DOMINANT, queue="root.ml") == figures.one(ALLOCATED) == 0


@pytest.mark.parametrize("exporter", ["builtin", "rest"])
@pytest.mark.matrix_except("rest")
def test_vcores_are_not_the_fullest_where_they_limit_nothing(prometheus, exporter):
    """Made up: the nodes of a cluster with the default calculator offer 4 vcores, and run 7 containers."""

    def is_size(labels):
        name = labels["__name__"] + labels.get("resource", "")
        return name.endswith(("capability_virtual_cores", "cluster_capacity_resourcesvcores"))

    series = [(labels, 4 if is_size(labels) else value) for labels, value in capture("memory-only").scrape(exporter)]
    figures = figures_of(prometheus, [series], config_for(exporter, ()))
    assert figures.by(ALLOCATED, "resource") == {"vcores": 175, "memory": 81.25}
    assert figures.one(ALLOCATED) == 81.25


def test_a_queue_that_is_guaranteed_no_gpu_has_room_until_it_takes_one(prometheus):
    none = {"GuaranteedCapacity_yarn_io_gpu": 0, "AvailableResource_yarn_io_gpu": 0}
    without = changed(scraped(page("light", "jmx")), "root.etl", **none)
    with_one = changed(without, "root.etl", AllocatedResource_yarn_io_gpu=1)
    figures = figures_of(prometheus, [without, with_one], config_for("jmx", kind=RELATIVE))
    assert [figures.one("queue.guarantee_used_up", at, queue="root.etl") for at in (0, 15)] == [0, 1]
    assert [figures.one(DOMINANT, at, queue="root.etl") for at in (0, 15)] == [25, WITHHELD]


def test_work_that_waits_for_gpus_has_its_limit_named(prometheus):
    """In the second, made-up scrape the cluster has 8 more GPUs, and root.ml may have half of them all."""
    full = scraped(page("waiting", "jmx"))
    capped = changed(changed(full, "root", AvailableResource_yarn_io_gpu=8), "root.ml", MaxAbsoluteCapacity=0.5)
    for scrape, limit in (full, "partition_full"), (capped, "maximum_capacity"):
        figures = figures_of(prometheus, [scrape], config_for("jmx", kind=RELATIVE))
        assert figures.by("queue.waiting.containers", "limit") == {limit: 1}


def test_a_resource_that_is_not_listed_still_withholds_the_largest(prometheus):
    figures = figures_of(prometheus, [scraped(page("light", "jmx"))], config_for("jmx", ["licences"], RELATIVE))
    assert figures.one(DOMINANT, queue="root.ml") is figures.one(ALLOCATED) is WITHHELD
    assert figures.one("trust.other_resource", queue="root.ml") == 1


def test_gpus_that_account_for_yarns_figure_do_not_hide_drift(prometheus):
    """The totals have 20 vcores too many, which would read as 144% of the guarantee."""
    drifted = changed(changed(scraped(page("light", "jmx")), "root.ml", AllocatedVCores=23), "root", AllocatedVCores=27)
    figures = figures_of(prometheus, [drifted], config_for("jmx", kind=RELATIVE))
    assert (
        figures.one(DOMINANT, queue="root.ml") is figures.one(OF_GUARANTEE, queue="root.ml", resource=GPU) is WITHHELD
    )


def test_a_partition_of_unknown_size_withholds_the_clusters_share(prometheus):
    """Made up: a GPU is reserved beyond the 8 that are allocated, and Available stops at 0."""
    waiting = moments("labelled")["waiting"].scrape("jmx")
    overbooked = changed(waiting, "root", "gpu", ReservedResource_yarn_io_gpu=1)
    figures = figures_of(prometheus, [overbooked], config_for("jmx", kind=RELATIVE | {"node_labels": True}))
    assert figures.by(ALLOCATED, "resource").keys() == {"vcores", "memory"}
    assert figures.one(ALLOCATED) is WITHHELD


def test_a_figure_for_vcores_reads_no_gauge_of_a_listed_resource():
    with_key, without = (config_for("builtin", resources, RELATIVE) for resources in ([GPU], []))
    for signal in ("yarn.queue.vcores.of_guarantee", "yarn.cluster.vcores.demanded"):
        assert promql(signal, with_key) == promql(signal, without)


@pytest.mark.matrix
@pytest.mark.parametrize("cluster", ["relative", "absolute", "labelled", "fair"])
def test_with_the_kind_that_init_finds_every_panel_is_within_victoriametrics_limit(cluster):
    config = config_for("jmx", kind=kind_of([*moments(cluster).values()]), backends={"datadog": False})
    boards = documents(Kind.GRAFANA_DASHBOARD, config).values()
    assert max(len(target["expr"]) for board in boards for _, target in grafana.panel_queries(board.body)) < 16 * 1024


@pytest.mark.parametrize("name", ["vcores", "memory", 'gpu"} or up', ""])
def test_the_config_refuses_what_is_no_other_resource(name):
    with pytest.raises(AllocgaugeError, match=r"yarn\.prometheus\.resources"):
        config_for("builtin", [name])


@pytest.mark.parametrize("exporter", ["builtin", "rest"])
@pytest.mark.matrix_except("rest")
def test_grafanas_first_screens_show_that_every_gpu_is_taken(prometheus, exporter):
    replay = prometheus.replay([scraped(page("waiting", exporter))] * 5)
    boards = documents(Kind.GRAFANA_DASHBOARD, config_for(exporter, kind=RELATIVE, backends={"datadog": False}))
    cluster, queue = (
        Opened(boards[f"allocgauge-yarn-{key}"].body, prometheus, replay.end, 60) for key in ("cluster", "queue")
    )
    assert {"Fullest resource", "Allocated, of each partition"} < {*map(grafana.plain_title, cluster.first_screen())}
    assert cluster.stat("Fullest resource") == [100]
    assert sum(panel["type"] == "stat" for panel in cluster.first_screen()) <= 6
    assert [*cluster.column("Allocated, of each partition", 2, "partition").values()] == [100]
    lines = cluster.series(cluster.panel("GPUs and other resources", "timeseries")["targets"][0])
    assert {labels["resource"]: value for labels, value in lines} == {GPU: 100}
    assert queue.column("Largest queues", 3, "queue") == {"root.ml": 200, "root.etl": 0}


def test_datadog_has_the_same_figures_and_shows_them():
    config = config_for("rest")
    account = exported_to_datadog(with_twin(page("waiting", "rest"), "Example.com/FPGA"))
    for resource in (GPU, "Example.com/FPGA"):
        assert account.value(datadog(f"yarn.{ALLOCATED}", config, resource=resource)) == 100
        assert account.value(datadog(f"yarn.{OF_GUARANTEE}", config, resource=resource, queue="root.ml")) == 200
    none = exported_to_datadog(with_gpus_at(page("idle", "rest"), 0))
    assert none.value(datadog(f"yarn.{ALLOCATED}", config, resource=GPU)) is None

    board = dashboard("yarn", config)
    fullest = shown(account, board, ("Cluster", "toplist", "Fullest resource"))["Allocated"]
    assert keyed(fullest, "resource") == {GPU: 100, "example.com/fpga": 100, "vcores": 37.5, "memory": 18.75}
    lines = shown(account, board, ("Cluster", "timeseries", "GPUs and other resources"))["allocated"]
    assert keyed(lines, "resource").keys() == {GPU, "example.com/fpga"}
    largest = shown(account, board, ("Queues", "query_table", "Largest queues (top 20)"))
    assert keyed(largest["Dominant resource, of guarantee"], "queue")["root.ml"] == 200
