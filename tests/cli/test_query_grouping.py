"""A signal that has no overall figure takes its usual grouping."""

from contextlib import suppress

import pytest

import allocgauge
from allocgauge.backends.vendors import BACKENDS
from allocgauge.errors import UsageError
from tests.support import yarn_recordings
from tests.support.datadog import Account
from tests.support.datadog.yarn import OPENMETRICS, REST, exported_to_datadog, openmetrics, stock
from tests.support.packs import DEFAULTS, ONE_CLUSTER, PACKS, configured, pack_named
from tests.support.processes import FIXTURES
from tests.support.scrapes import nomad_scrape, scrape, yarn_scrape
from tests.support.yarn_exporter import page_from

WAITING = "yarn.queue.waiting.of_guarantee"
GAUGES = configured(yarn={"prometheus": ONE_CLUSTER})
EXPORTER = configured(yarn={"prometheus": {"exporter": "rest"}})
BUSY = "nested"  # root.sci.etl has 16 vcores of its 8, and asks for more


def dogstatsd(name):
    account = Account()
    account.dogstatsd((FIXTURES / "nomad" / name / "dogstatsd.txt").read_text())
    return account


def exported():
    """A cluster in which both applications and containers wait."""
    return page_from(yarn_recordings.load("3.4.2-capacity", yarn_recordings.WAITING)[0].files)


# Each has a pack, a config, and the telemetry: a scrape, or a Datadog account.
SOURCES = {
    "prometheus-nomad": ("nomad", DEFAULTS, lambda: nomad_scrape("lab-blocked-work")),
    "prometheus-gauges": ("yarn", GAUGES, lambda: yarn_scrape(BUSY)),
    "prometheus-exporter": ("yarn", EXPORTER, lambda: scrape(exported())),
    "datadog-nomad": ("nomad", DEFAULTS, lambda: dogstatsd("lab-blocked-work")),
    "datadog-stock": ("yarn", DEFAULTS, lambda: stock(BUSY)),
    "datadog-openmetrics": ("yarn", OPENMETRICS, lambda: openmetrics(BUSY)),
    "datadog-exporter": ("yarn", REST, lambda: exported_to_datadog(exported())),
}


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.matrix_except("prometheus-nomad", "prometheus-exporter")
def test_a_signal_with_figures_in_its_usual_grouping_has_some_with_no_grouping(prometheus, source):
    backend, (name, config, telemetry) = source.partition("-")[0], SOURCES[source]
    server = prometheus.replay([telemetry()] * 2) if backend == "prometheus" else telemetry()
    queries = BACKENDS[backend].queries(pack_named(name), config)

    def has_figures(signal, by):
        with suppress(UsageError):
            return bool(server.query(allocgauge.query(config, signal.id, by=by, backend=backend, warn=print)))
        return False

    empty = [signal for signal in pack_named(name).signals if not has_figures(signal, ())]
    assert len(empty) < len(pack_named(name).signals)
    lacking_needs = [signal.id for signal in empty if has_figures(signal, (*signal.per, *queries.needs(signal)))]
    assert lacking_needs == [], "declare the dimensions that these need, in Signal.needs"


def test_the_usual_grouping_has_all_that_a_signal_needs():
    """The query files, doctor and the config's own alerts use that grouping."""
    assert [signal.id for pack in PACKS for signal in pack.signals if set(signal.needs) - set(signal.per)] == []


def test_the_waiting_queues_are_listed(cli, prometheus):
    server = "--prometheus", prometheus.url, "--at", prometheus.replay([yarn_scrape(BUSY)]).end
    code, out, err = cli("query", WAITING, *server)
    assert (code, [line.split() for line in out.splitlines()[1:]]) == (0, [["root.sci.etl", "(default)", "200%"]])
    assert err == f"note: grouped by queue, partition, since {WAITING} has no overall figure on Prometheus\n"
    assert cli("query", WAITING, "--where", "queue=root.sci.etl", *server) == (0, "200%\n", "")


@pytest.mark.parametrize(
    ("signal", "asked", "taken"),
    [
        (WAITING, {}, "queue, partition"),
        (WAITING, {"where": {"partition": "gpu"}}, "queue"),
        (WAITING, {"by": ["partition"]}, "partition, queue"),
        (WAITING, {"backend": "datadog"}, "queue, partition"),
        ("yarn.queue.am.of_limit", {"backend": "datadog"}, "queue, partition, resource"),
        ("nomad.cpu.throttled", {"backend": "datadog", "where": {"job": "web"}}, "namespace, alloc, task"),
        (WAITING, {"by": ["queue"]}, None),
        (WAITING, {"variables": ["queue"]}, None),
        ("nomad.cpu.throttled", {}, None),
        ("nomad.queued.cpu.each", {"backend": "datadog", "match": {"job": "web"}}, None),
        ("yarn.queue.dominant.of_guarantee", {"backend": "datadog"}, None),
    ],
)
def test_the_grouping_that_is_taken_is_named(signal, asked, taken):
    notes = []
    query = allocgauge.query(REST, signal, **asked, warn=notes.append)
    named = [note.partition(", since")[0] for note in notes if "grouped by" in note]
    assert named == ([f"note: grouped by {taken}"] if taken else [])
    if taken:
        assert query == allocgauge.query(REST, signal, **asked | {"by": taken.split(", ")}, warn=print)
