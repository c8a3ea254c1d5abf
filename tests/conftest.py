import gc
import os
from fnmatch import fnmatchcase
from typing import NamedTuple

import pytest
from hypothesis import settings

from allocgauge.cli import main
from scripts.built_in import hide_other_packs
from tests.support.caching import share_builds
from tests.support.prometheus import serve

PROMETHEUS_CREDENTIALS = [f"PROMETHEUS_{name}" for name in ("TOKEN", "USER", "PASSWORD", "TENANT")]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")
hide_other_packs()
share_builds()
# At its usual pace, the collector spends much of the run walking the cached recordings.
gc.set_threshold(100_000, 20, 100)


@pytest.fixture(scope="module")
def prometheus(tmp_path_factory):
    """A server starts in 50 ms, and every series that it has ever stored slows its queries."""
    with serve(tmp_path_factory.mktemp("prometheus")) as server:
        yield server


@pytest.fixture
def empty_prometheus(tmp_path_factory):
    """A server for one test alone."""
    with serve(tmp_path_factory.mktemp("prometheus")) as server:
        yield server


class Outcome(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Runs `allocgauge ARGS...` in tmp_path. `config` is the text of its allocgauge.yaml."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, config=None):
        if config is not None:
            (tmp_path / "allocgauge.yaml").write_text(config, encoding="utf-8")
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        return Outcome(stopped.value.code, *capsys.readouterr())

    return run


@pytest.fixture(autouse=True)
def no_real_credentials(monkeypatch):
    for name in (
        "GRAFANA_TOKEN",
        "DD_API_KEY",
        "DD_APP_KEY",
        "DD_SITE",
        "RESOURCEMANAGER_USER",
        "RESOURCEMANAGER_PASSWORD",
        *PROMETHEUS_CREDENTIALS,
    ):
        monkeypatch.delenv(name, raising=False)
    # A test that forgets to name its own Datadog must not fall back to the real one.
    monkeypatch.setenv("DD_HOST", "http://127.0.0.1:1")


def pytest_configure(config):
    config.addinivalue_line("markers", "matrix: a case that `make test` leaves to `make test-matrices`")
    config.addinivalue_line("markers", "matrix_except(*ids): marks each case as `matrix` unless a glob matches its id")


@pytest.hookimpl(tryfirst=True)  # before -m deselects
def pytest_collection_modifyitems(config, items):
    globs, matched = set(), set()
    for item in items:
        if marker := item.get_closest_marker("matrix_except"):
            test = item.nodeid.partition("[")[0]
            globs |= {(test, glob) for glob in marker.args}
            matching = {(test, glob) for glob in marker.args if fnmatchcase(item.callspec.id, glob)}
            matched |= matching
            if not matching:
                item.add_marker("matrix")
    # Without this check, renaming a case would silently take it out of `make test`.
    if globs - matched and not config.getoption("lf", False) and not any("[" in argument for argument in config.args):
        raise pytest.UsageError(f"matrix_except matches no case: {sorted(globs - matched)}")


def pytest_sessionfinish(session):
    gc.freeze()  # pytest collects garbage several times as it exits, which would take seconds with the caches full
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("CI") and reporter and reporter.stats.get("skipped"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
