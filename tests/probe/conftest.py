import pytest

from allocgauge.backends.prometheus.api import PrometheusApi
from allocgauge.backends.prometheus.doctor.findings import Setup
from allocgauge.backends.prometheus.queries import PrometheusQueries
from tests.support.fake_datadog import FakeDatadog
from tests.support.packs import configured, find_signal, pack_named


@pytest.fixture
def prometheus(empty_prometheus):
    """A server for each test, because `init` and `doctor` ask about every metric name that it has ever stored."""
    return empty_prometheus


@pytest.fixture
def on(prometheus):
    """Replays scrapes (one is repeated), and gives the options that point a command at the last of them."""

    def replay(*scrapes, **options):
        replayed = prometheus.replay(scrapes * 3 if len(scrapes) == 1 else scrapes, **options)
        return "--prometheus", prometheus.url, "--at", replayed.end

    return replay


@pytest.fixture
def found():
    """One pack's findings by id, without the time that running every signal takes."""

    def look(name, options, settings=None, **config):
        config = configured(**{name: {"prometheus": settings or {}}}, **config)
        setup = Setup(pack_named(name), config, PrometheusApi(options[1], at=options[3]))
        return {finding.id: finding for finding in setup.findings}

    return look


@pytest.fixture
def datadog(monkeypatch):
    with FakeDatadog() as server:
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        yield server


@pytest.fixture
def ask(cli, datadog):
    def run(command, account, *more, config="yarn: {enabled: false}\nbackends: {prometheus: false}"):
        datadog.serve_metrics(account)
        return cli(command, "--datadog", "--at", account.end, *more, config=config)

    return run


@pytest.fixture
def figures(prometheus):
    """{values of the dimensions: figure} of a signal, under a config, at the moment that `on` has given."""

    def read(config, options, signal_id, *by):
        pack, signal = find_signal(signal_id)
        queries = PrometheusQueries(pack, config)
        labels = queries.dialect.labels(by)
        found = prometheus.query(queries.query(signal, by), options[3])
        return {tuple(got.get(labels.get(dim), "") for dim in by): value for got, value in found}

    return read
