"""What a real Prometheus writes on the page for each incident."""

import re
import shlex

import pytest

from tests.incidents.pools import EqualNodes
from tests.incidents.telemetry import NomadLab, YarnLab
from tests.support import nomad_timelines
from tests.support.nomad import blocked, labelled, node, recorded_scrape, task
from tests.support.nomad_room import waiting
from tests.support.packs import configured
from tests.support.pages import commands, pages_for
from tests.support.yarn_rest import Figure

ODD_NAME = 'it\'s a "job" `id` $(id) {{ . }} %d \\ é'


def page_of(pages, alert, **labels):
    """The page of the alert's highest severity."""
    wanted = {"alertname": alert, **labels}
    found = [page for page in pages if all(page["labels"].get(name, "") == wanted[name] for name in wanted)]
    assert found, f"no page {wanted}"
    return found[0]["annotations"]


@pytest.fixture(scope="module")
def nomad(tmp_path_factory):
    odd = task(ODD_NAME, "odd", ODD_NAME, used=1500, rss=99)
    unmeasured = NomadLab("near-misses", without=r".*client.allocs.*\n").scrapes(15, 5)
    pools = node("no-cpu", cpu=10_000) + node("gpu-1", node_pool="gpu") + waiting("web", 2, cpu=300)
    others = [
        *labelled(EqualNodes(3, cpu=70, memory=50).scrape(0), site="equal"),
        *labelled(recorded_scrape("lab-blocked-work"), site="blocked"),
        *labelled(pools + blocked(cpu=600), site="pools"),
        *labelled(pools + blocked(cpu=600, node_pool="") + waiting("constrained", 1), site="old"),
    ]
    scrapes = [
        labelled(sick + odd, site="east") + labelled(blind, site="west") + others
        for sick, blind in zip(NomadLab("incidents").scrapes(15, 5), unmeasured, strict=True)
    ]
    settings = {"cluster_label": "site", "selector": 'note!="`100%`"', "expected_clusters": "north"}
    config = configured(nomad={"prometheus": settings}, yarn={"enabled": False})
    return pages_for(tmp_path_factory.mktemp("nomad"), config, scrapes)


def test_no_template_fails_or_leaves_a_blank(nomad):
    assert len({page["labels"]["alertname"] for page in nomad}) == 11
    for page in nomad:
        text = " ".join(page["annotations"].values()).replace("{{ . }}", "in the odd name")
        assert not re.search(r"error expanding|no value|%!|[{}]|= |  ", text.replace(" = ", "").replace(">= ", "")), (
            text
        )
        assert f"cluster {page['labels']['site']}" in text


def test_a_page_names_the_place_and_gives_the_amounts(nomad):
    page = page_of(nomad, "NomadMemoryNearLimit", exported_job="oversub")
    place = r"for cluster east, namespace shop, job oversub, group main, task app, alloc [-\w]{36}, node node-a\."
    found = re.fullmatch(rf".*: ([\d.]+)% .* {place} .*\nUsed: ([\d.]+)MiB\.\nLimit: 260MiB\.", page["description"])
    assert float(found[1]) == pytest.approx(100 * float(found[2]) / 260, abs=0.05)
    assert "\nReserved: 100 MHz.\n" in page_of(nomad, "NomadCpuOverReservation", exported_job="hot")["description"]
    reserved, free = re.findall(r": (\d+) MiB", page_of(nomad, "NomadPoolMemoryFull", site="east")["description"])
    assert int(reserved) + int(free) == 8192
    assert page_of(nomad, "NomadTaskTelemetryMissing", site="west")["description"].endswith("\nOne is node-a.")


def details(pages, alert, **labels):
    return page_of(pages, alert, **labels)["description"].splitlines()[1:]


def test_a_page_for_a_job_that_waits_says_what_it_asks_for_and_what_is_free(nomad):
    """Of two real nodes of 20,000 MHz and 8,192 MiB, one has 1,000 MHz and 1,024 MiB reserved."""
    free = [
        "Pool default has 39000 MHz free.",
        "Pool default has 15360 MiB free.",
        "At most 20000 MHz fits on one node of pool default.",
        "At most 8192 MiB fits on one node of pool default.",
    ]
    wide, tall = (details(nomad, "NomadAllocationsQueued", exported_job=job) for job in ("wide", "tall"))
    assert wide == ["Each allocation asks for 21000 MHz.", "In all, the job waits for 63000 MHz.", *free]
    assert tall == ["Each allocation asks for 9192 MiB.", "In all, the job waits for 9192 MiB.", *free]


def test_that_page_names_the_pools_that_may_be_the_jobs_even_with_nothing_free(nomad):
    assert details(nomad, "NomadAllocationsQueued", site="pools")[2:] == [
        "Pool default has 0 MHz free.",
        "Pool default has 9000 MiB free.",
        "At most 0 MHz fits on one node of pool default.",
        "At most 0 MiB fits on one node of pool default.",
    ]
    free = details(nomad, "NomadAllocationsQueued", site="old", exported_job="constrained")
    assert not [line for line in free if "pool" not in line.lower()]
    assert {"Pool default has 0 MHz free.", "Pool gpu has 9000 MHz free."} <= set(free)


def test_a_page_for_a_pool_that_cannot_lose_a_node_says_in_which_resource(nomad):
    assert details(nomad, "NomadPoolCannotLoseNode", site="equal") == ["CPU: 105%.", "Memory: 75%."]


@pytest.mark.parametrize(
    ("alert", "job", "named"),
    [
        ("NomadTaskOomKilled", "killed", 1),
        ("NomadTaskRestarting", "looping", 3),
        ("NomadAllocationsFailing", "failing", 3),
    ],
)
def test_a_page_for_a_task_names_some_of_its_allocations_and_their_nodes(nomad, alert, job, named):
    lines = page_of(nomad, alert, exported_job=job)["description"].splitlines()[1:]
    pages = "".join(nomad_timelines.load("incidents").pages)
    own = set(re.findall(rf'alloc_id="(.{{36}})",host="node-a",job="{job}"', pages))
    allocations = {re.fullmatch(r"On node node-a: `nomad alloc .* ([-\w]{36}).*`\.", line)[1] for line in lines}
    assert (len(allocations), allocations <= own) == (named, True)


def test_every_command_for_a_job_names_its_namespace(nomad):
    for page in nomad:
        for command in commands(page["annotations"]) if page["labels"].get("namespace") == "shop" else ():
            assert "-namespace=shop" in command


def test_any_name_stays_one_word_of_a_command_and_finds_its_amounts(nomad):
    page = page_of(nomad, "NomadCpuOverReservation", exported_job=ODD_NAME)
    assert "\nUsed: 1500 MHz.\nReserved: 500 MHz.\n" in page["description"]
    command = re.search(r"`(nomad job status .*)` lists", page["steps"])[1]
    assert shlex.split(command) == ["nomad", "job", "status", "-namespace=default", ODD_NAME]


def test_a_page_for_silence_gives_doctor_this_servers_address(nomad):
    [doctor, _] = commands(page_of(nomad, "NomadTelemetryMissing", site="north"))
    assert re.fullmatch(r"allocgauge doctor --prometheus http://127\.0\.0\.1:\d+", doctor)


YARN = {
    "labels": "capacity/starved-under-a-label",
    "full": "random-14/heavy",
    "max": "nested",
    "negative": "negative-idle",
}


@pytest.mark.parametrize(("exporter", "recorded"), [("builtin", False), ("jmx", False), ("jmx", True)])
@pytest.mark.matrix_except("builtin-False", "jmx-True")
def test_yarns_amounts_are_those_of_the_rest_api(tmp_path, exporter, recorded):
    labs = {site: YarnLab(name, exporter=exporter) for site, name in YARN.items()}
    scrape = [series for site, lab in labs.items() for series in labelled(lab.scrape(0), site=site)]
    config = configured(
        recording_rules=recorded,
        nomad={"enabled": False},
        yarn={"prometheus": {"exporter": exporter, "cluster_label": "site"}},
    )
    pages = pages_for(tmp_path, config, [scrape] * 4)

    for alert, site, queue, partition, limit in (
        ("YarnQueueStarved", "labels", "root.b", "small", "guarantee"),
        ("YarnQueueAtMaximum", "max", "root.sci.etl", "", "maximum"),
    ):
        text = page_of(pages, alert, site=site, queue=queue, partition=partition)["description"]
        right = labs[site].moment.truth[Figure(f"yarn.queue.memory.of_{limit}", queue, partition)]
        assert f"for cluster {site}, queue {queue}, partition {partition or '(default)'}. " in text
        in_mib = [int(amount) for amount in re.findall(r"(\d+) MiB", text)]
        assert in_mib == [right.used, right.of]
        assert re.search(r"\nContainers pending: [1-9]\d*\.\n", text)

    right = labs["full"].moment.truth[Figure("yarn.partition.memory.allocated")]
    assert f"\nAllocated: {right.used} MiB." in page_of(pages, "YarnPartitionFull", site="full")["description"]
    named = re.findall(r"One is (.*)\.", page_of(pages, "YarnNegativeTotals", site="negative")["description"])
    assert sorted(named) == ["root", "root.a"]
