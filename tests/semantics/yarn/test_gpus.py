"""Real clusters in which root.ml holds 3, 4, 6 and 8 GPUs of the 4 that it is guaranteed, and little else."""

from functools import cache

import pytest

from allocgauge.documents import Kind
from tests.semantics.yarn.kinds import OLD, RELATIVE
from tests.semantics.yarn.telemetry import WITHHELD, Figures, about, as_old_release, changed
from tests.support import grafana
from tests.support.packs import configured, documents
from tests.support.yarn_recordings import WITH_GPUS, kind_of, load
from tests.support.yarn_rest import Figure

MOMENTS = ["idle", "light", "used-up", "overdrawn", "waiting"]


def scrapes_of(cluster, exporter, gpu_gauges=True):
    scrapes = [moment.scrape(exporter) for moment in load(f"gpus-{cluster}", WITH_GPUS)]
    return [[series for series in scrape if gpu_gauges or "gpu" not in series[0]["__name__"]] for scrape in scrapes]


@pytest.fixture(scope="module")
def replayed(prometheus):
    @cache
    def figures(cluster, exporter, declared, gpu_gauges):
        kind = kind_of(load(f"gpus-{cluster}", WITH_GPUS)) if declared else None
        return Figures.of(prometheus, scrapes_of(cluster, exporter, gpu_gauges), exporter, kind=kind)

    return figures


# Only the labelled partition and the Fair Scheduler need the GPUs' own gauges.
@pytest.mark.parametrize(
    ("cluster", "exporter", "declared", "gpu_gauges"),
    [
        ("relative", "builtin", False, False),
        ("relative", "jmx", True, False),
        ("absolute", "jmx", False, False),
        ("absolute", "builtin", True, False),
        ("labelled", "builtin", False, True),
        ("labelled", "jmx-lowercase", True, True),
        ("fair", "jmx", False, True),
    ],
)
@pytest.mark.matrix_except("*-relative-jmx-*", "*-absolute-builtin-*", "*-labelled-builtin-*", "*-fair-*")
def test_only_the_dominant_share_is_withheld(replayed, recorded, cluster, exporter, declared, gpu_gauges):
    figures = replayed(cluster, exporter, declared, gpu_gauges).reading(recorded)
    ml = {"queue": "root.ml", "partition": "gpu" if cluster == "labelled" else ""}
    for index, moment in list(enumerate(load(f"gpus-{cluster}", WITH_GPUS)))[1:]:
        at = 15 * index
        # Such a guarantee is in no gauge once the queue is overdrawn. The rules remember it.
        known = recorded or cluster in ("relative", "fair") or moment.name in ("light", "used-up")
        for name in ("vcores.used", "memory.used", "vcores.of_guarantee", "memory.of_guarantee"):
            right = moment.truth[Figure(f"yarn.queue.{name}", *ml.values())].value
            expected = right if known or name.endswith("used") else WITHHELD
            assert figures.one(f"queue.{name}", at, **ml) == about(expected), (moment.name, name)
        assert figures.one("queue.dominant.of_guarantee", at, **ml) is WITHHELD
        assert figures.one("trust.other_resource", at, **ml) == 1
        assert not figures.one("trust.drifted_queues", at)
        assert not figures.one("trust.contradicted_kind", at)
    etl = load(f"gpus-{cluster}", WITH_GPUS)[-1].truth[Figure("yarn.queue.dominant.of_guarantee", "root.etl")]
    assert figures.one("queue.dominant.of_guarantee", queue="root.etl") == about(etl.value)
    assert figures.one("trust.other_resource", queue="root.etl") == 0
    assert figures.one("queue.containers.pending", **ml) == 1
    assert figures.one("queue.waiting.of_guarantee", **ml) is WITHHELD


def at_moment(name, gpu_gauges=False):
    return scrapes_of("relative", "jmx", gpu_gauges)[MOMENTS.index(name)]


@pytest.mark.parametrize("kind", [None, RELATIVE])
def test_totals_that_are_too_low_in_another_queue_are_caught_beside_it(replay, kind):
    """root.etl holds 4 vcores and 4096 MB, and its totals have lost half."""
    scrape = changed(at_moment("light"), "root.etl", AllocatedVCores=2, AllocatedMB=2048)
    figures = replay(changed(scrape, "root", AllocatedVCores=5, AllocatedMB=5120), kind=kind)
    assert figures.by("trust.drifted_queues", "queue") == {"root": 1, "root.etl": 1, "root.ml": 0}
    assert figures.of_guarantee("root.ml") == about(18.75, 9.4)
    assert figures.one("queue.dominant.of_guarantee", queue="root.ml") is WITHHELD
    repaired = figures.recorded or not kind
    assert figures.one("queue.dominant.of_guarantee", queue="root.etl") == (25 if repaired else WITHHELD)


@pytest.mark.parametrize("kind", [None, RELATIVE])
@pytest.mark.parametrize("moment", ["light", "overdrawn"])
def test_drift_that_the_gpus_share_hides_is_caught(replay, kind, moment):
    """The totals have lost one container of root.ml's, which its AbsoluteUsedCapacity would never show."""
    held = {"light": 3, "overdrawn": 6}[moment] - 1
    scrape = changed(at_moment(moment), "root.ml", AllocatedVCores=held, AllocatedMB=held * 1024)
    figures = replay(changed(scrape, "root", AllocatedVCores=held + 4, AllocatedMB=(held + 4) * 1024), kind=kind)
    assert figures.by("trust.drifted_queues", "queue") == {"root": 1, "root.etl": 0, "root.ml": 1}
    assert figures.one("queue.vcores.used", queue="root.ml") in (held + 1, WITHHELD)


@pytest.mark.parametrize("kind", [None, RELATIVE])
def test_errors_that_cancel_out_in_root_are_caught_on_both_sides(replay, kind):
    """Made up: root.etl's totals have 2 vcores too few, and those of the overdrawn root.ml have many too many."""
    scrape = changed(at_moment("overdrawn"), "root.etl", AllocatedVCores=2)
    figures = replay(changed(scrape, "root.ml", AllocatedVCores=26), kind=kind)
    assert figures.by("trust.drifted_queues", "queue") == {"root": 0, "root.etl": 1, "root.ml": 1}


def test_the_rules_catch_drift_in_memory_alone(prometheus):
    scrape = changed(changed(at_moment("light"), "root.ml", AllocatedMB=2048), "root", AllocatedMB=6144)
    figures = Figures.of(prometheus, [scrape], "jmx").reading(True)
    assert figures.by("trust.drifted_queues", "queue") == {"root": 1, "root.etl": 0, "root.ml": 1}


def test_a_reservation_that_overbooks_the_gpus_is_no_drift(replay):
    reserved = {"ReservedVCores": 1, "ReservedMB": 1024, "AvailableVCores": 0, "AvailableMB": 0}
    scrape = changed(at_moment("waiting"), "root.ml", AbsoluteUsedCapacity=9 / 8, **reserved)
    figures = replay(changed(scrape, "root", AbsoluteUsedCapacity=9 / 8, **reserved))
    assert figures.one("queue.vcores.of_guarantee", queue="root.ml") == about(100 * 9 / 16)


def test_a_small_guarantee_of_gpus_is_seen_to_be_used_up_while_vcores_lead_in_the_cluster(replay):
    """Made up: root.etl holds one GPU, an eighth of all as its vcores are, and that is its whole guarantee."""
    gpus = {"AllocatedResource_yarn_io_gpu": 1, "AvailableResource_yarn_io_gpu": 0}
    scrape = at_moment("light", gpu_gauges=True)
    assert replay(changed(scrape, "root.etl", **gpus)).one("queue.dominant.of_guarantee", queue="root.etl") is WITHHELD
    gpus["AvailableResource_yarn_io_gpu"] = 3
    assert replay(changed(scrape, "root.etl", **gpus)).one("queue.dominant.of_guarantee", queue="root.etl") == 25


def test_an_old_release_has_no_dominant_share_for_such_a_queue_either(replay):
    figures = replay(as_old_release(at_moment("used-up")), kind=OLD)
    assert figures.of_guarantee("root.ml") == about(25, 12.5)
    assert figures.by("queue.dominant.of_guarantee", "queue") == {"root.etl": 25}


def test_the_queues_board_has_its_shares_and_says_why_it_has_no_dominant_one(prometheus):
    played = prometheus.replay([scrapes_of("relative", "builtin")[MOMENTS.index("light")]])
    board = documents(Kind.GRAFANA_DASHBOARD, configured())["allocgauge-yarn-queue"].body
    queries = {(panel["title"], target["refId"]): target["expr"] for panel, target in grafana.panel_queries(board)}

    def column(title, letter):
        return played.by(grafana.interpolate(queries[title, letter]), "queue")

    assert column("Largest queues (leaf queues)", "B") == about({"root.ml": 9.4, "root.etl": 12.5})
    assert column("Largest parent queues (all of them)", "B") == about({"root": 10.9})
    assert column("Dominant resource (top 20)", "A") == about({"root.etl": 25})
    assert column("Queues that GPUs or the like may lead", "A") == {"root": 1, "root.ml": 1}
