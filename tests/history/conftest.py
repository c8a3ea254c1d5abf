import json

import pytest

from tests.support.fake_datadog import FakeDatadog
from tests.support.history import into_datadog, into_prometheus

NOMAD_ONLY = "yarn: {enabled: false}\n"


@pytest.fixture
def datadog(monkeypatch):
    """Serves an account, and gives the server."""
    with FakeDatadog() as server:
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)

        def serve(account):
            server.serve_metrics(account)
            return server

        yield serve


@pytest.fixture(params=["prometheus", "datadog"])
def stored(request, prometheus, datadog):
    """Stores runs in each backend in turn, and gives the options that read them."""

    def store(runs, length):
        if request.param == "prometheus":
            return into_prometheus(prometheus, runs, length)
        datadog(account := into_datadog(runs, length))
        return "--datadog", "--at", account.end, "--since", f"{length}s"

    return store


@pytest.fixture
def answer(cli):
    def run(*arguments, config=NOMAD_ONLY):
        outcome = cli(*arguments, "--format", "json", config=config)
        assert outcome.code == 0, outcome.err
        return json.loads(outcome.out)

    return run


@pytest.fixture
def jobs(answer):
    return lambda *arguments, **options: {row["job"]: row for row in answer(*arguments, **options)["nomad"]}
