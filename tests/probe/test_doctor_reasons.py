"""`doctor` gives the true reason for what is odd in Nomad's telemetry, with no config and after `init`."""

import lzma
import re
from collections import defaultdict

import pytest
from prometheus_client.parser import text_string_to_metric_families

from allocgauge.api import load_config
from allocgauge.backends.prometheus.doctor.lapses import lapses
from tests.probe.pipelines import dropping, renaming
from tests.support.doctor import findings, verdicts
from tests.support.processes import FIXTURES
from tests.support.scrapes import nomad_scrape, scrape

BURNER = nomad_scrape("burner")
NO_COUNTERS = "nomad_client_allocs_(?!cpu|memory).*"


def page(name, honor_labels=False):
    text = (FIXTURES / "telemetry" / name / "page0.prom").read_text()
    return scrape(text, honor_labels, job="nomad", instance="a:4646")


SLOW = page("slow-collection")
EMPTY = SLOW[:1]  # only `up`
FAILED = [(EMPTY[0][0], 0)]


def collected_every(seconds, scraped=15, lasting=600, whole=SLOW):
    """Nomad forgets a gauge 60 s after it was set."""
    return [whole if at % seconds < 60 else EMPTY for at in range(0, lasting, scraped)]


@pytest.fixture(params=[pytest.param(False, marks=pytest.mark.matrix), True], ids=["no-config", "after-init"])
def doctor(request, cli):
    def run(options):
        if request.param:
            assert cli("init", *options).code == 0
        return cli("doctor", *options)

    return run


def reason(outcome, signal):
    return re.search(rf"^  \w+ +{signal} +(.*)", outcome.out, re.M)[1]


@pytest.mark.matrix
def test_podman_is_not_told_to_upgrade(doctor, on):
    outcome = doctor(on(page("rss-is-usage")))
    assert (findings(outcome)["rss-is-usage"], verdicts(outcome)["nomad.memory.of_limit"]) == ("note", "withheld")
    assert "upgrade" not in outcome.out


def test_a_task_that_has_long_read_zero_has_not_just_started(doctor, on):
    outcome = doctor(on(*[page("all-readings-zero")] * 10))
    assert findings(outcome)["zero-readings"] == "note"
    for signal in ("nomad.memory.of_limit", "nomad.memory.usage.of_reservation"):
        assert "fails to measure" in reason(outcome, signal)


def test_a_task_that_reads_zero_is_found_among_others_but_not_in_its_first_seconds(on, found):
    zero = [series for series in page("all-readings-zero") if "alloc_id" in series[0]]
    two = [(labels, 2 if "allocations" in labels["__name__"] else value) for labels, value in SLOW] + zero
    assert list(found("nomad", on(*[two] * 10))) == ["zero-readings"]
    assert found("nomad", on(*[SLOW] * 8, *[two] * 2)) == {}


@pytest.mark.parametrize(("seconds", "scraped"), [(120, 15), (120, 60), (70, 5), (90, 30), (300, 15), (600, 30)])
@pytest.mark.matrix_except("120-15")
def test_a_slow_collection_is_named_at_any_moment(on, found, seconds, scraped):
    *options, end = on(*collected_every(seconds, scraped, lasting=3 * seconds), interval=scraped)
    for ago in range(0, seconds, max(scraped, seconds // 8)):
        [finding] = found("nomad", (*options, end - ago)).values()
        assert ("set collection_interval" in finding.fix, "a:4646" in finding.says) == (True, True)


@pytest.mark.matrix
@pytest.mark.parametrize("lasting", [120, 270, 360])
def test_a_slow_collection_is_the_only_fault(doctor, on, lasting):
    outcome = doctor(on(*collected_every(120, lasting=lasting)))
    assert [name for name, state in findings(outcome).items() if state == "FAULT"] == ["collection-interval"]
    assert (outcome.code, "No metric of Nomad" in outcome.out) == (1, False)


def test_init_looks_back_to_when_the_gauges_were_there(cli, on):
    outcome = cli("init", *on(*collected_every(120, lasting=240, whole=page("slow-collection", honor_labels=True))))
    assert (outcome.code, findings(outcome)) == (0, {"collection-interval": "FAULT"})
    assert load_config().nomad.prometheus.job_label == "job"


@pytest.mark.parametrize("label", ["instance", "agent"])
@pytest.mark.matrix_except("agent")
def test_one_slow_client_is_found_among_others(on, found, label):
    other = renaming(".*", "b", renaming("^id-a$", "id-b", dropping("nomad_nomad_.*", SLOW), "node_id"), label)
    slow = [renaming("^$", "a", scraped, label) for scraped in collected_every(120, lasting=240)]
    assert list(found("nomad", on(*(scraped + other for scraped in slow)))) == ["collection-interval"]


@pytest.mark.parametrize("outage", [[FAILED] * 4, [FAILED, EMPTY]], ids=["unreachable", "restarting"])
def test_failed_scrapes_are_no_slow_collection(on, found, outage):
    assert found("nomad", on(*([SLOW] * 4 + outage) * 3, SLOW)) == {}


@pytest.mark.parametrize(
    ("scrapes", "lapsing"),
    [
        ("####..", True),
        ("########.########.##", True),
        ("########.##", False),  # a restart between two scrapes
        ("########x.########x.##", False),  # two restarts
        ("########......", False),  # node metrics were turned off
        ("####....####...." + "#" * 20, False),  # the setting was mended
    ],
)
def test_what_counts_as_a_lapse(scrapes, lapsing):
    had = [(1000 + 15 * at, {"#": True, ".": False, "x": None}[mark]) for at, mark in enumerate(scrapes)]
    assert lapses(had, start=0) == lapsing


def test_the_start_of_the_window_does_not_make_a_gauge_short_lived():
    assert not lapses([(15, True), (30, False)], start=0)


@pytest.mark.matrix
def test_counters_that_the_agent_drops_are_not_read_as_calm(doctor, on):
    outcome = doctor(on(dropping(NO_COUNTERS, nomad_scrape("redeploy"))))
    assert findings(outcome)["dead-tasks"] == "FAULT"
    assert re.search(r"dead-tasks\n.*\n.*Fix: .*prefix_filter", outcome.out)
    assert verdicts(outcome)["nomad.task.oom_kills"] == "withheld"


@pytest.mark.parametrize(
    "blocked",
    [
        *("client_allocs", "client_allocs_memory", "client_allocs_cpu", "client_allocated", "client_unallocated"),
        *("client_uptime", "client_host", "client", "nomad", "nomad_job_summary", "nomad_job_summary_failed"),
    ],
)
@pytest.mark.matrix_except("client_unallocated")
def test_whichever_prefix_is_blocked_every_fix_names_the_filter(cli, on, blocked):
    outcome = cli("doctor", *on(dropping(f"nomad_{blocked}(_.*)?", BURNER)), config="yarn: {enabled: false}")
    fixes = re.findall("Fix: .*", outcome.out)
    assert fixes
    assert [fix for fix in fixes if "prefix_filter" not in fix] == []
    assert not re.search("No (task|job) is running", outcome.out)


@pytest.mark.matrix
def test_old_clients_without_status_labels_count_as_eligible(doctor, on):
    lacking = dict.fromkeys(("node_status", "node_scheduling_eligibility", "node_pool"), "")
    outcome = doctor(on([(labels | lacking, value) for labels, value in SLOW]))
    assert (outcome.code, verdicts(outcome)["nomad.pool.cpu.reserved"]) == (0, "ok")
    assert "No node is ready" not in outcome.out


def dumped(prometheus, name):
    """A dump has no stale markers."""
    dump = lzma.decompress((FIXTURES / f"nomad-timelines/{name}.om.xz").read_bytes()).decode()
    samples = [sample for family in text_string_to_metric_families(dump) for sample in family.samples]
    first, last = (float(pick(sample.timestamp for sample in samples)) for pick in (min, max))
    start, series = prometheus.reserve(3600), defaultdict(list)
    for sample in samples:
        labels = tuple(sorted((sample.labels | {"__name__": sample.name}).items()))
        series[labels].append((start + float(sample.timestamp) - first, sample.value))
    prometheus.write(series)
    return "--prometheus", prometheus.url, "--at", start + last - first


@pytest.mark.matrix
@pytest.mark.parametrize(("name", "of_tasks"), [("rolling-update", "ok"), ("dead-service", "quiet")])
def test_a_dump_of_a_few_task_metrics_is_not_put_down_to_unscraped_clients(doctor, prometheus, name, of_tasks):
    outcome = doctor(dumped(prometheus, name))
    assert findings(outcome).keys() - {"no-telemetry", "server-metrics"} == {"keep-list", "only-task-metrics"}
    assert verdicts(outcome)["nomad.cpu.reserved"] == of_tasks
