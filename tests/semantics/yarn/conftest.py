from functools import cache

import pytest

from tests.semantics.yarn.telemetry import Figures
from tests.support.scrapes import yarn_scrape


# jmx-lowercase differs from jmx only in its names.
@pytest.fixture(params=["builtin", "jmx", pytest.param("jmx-lowercase", marks=pytest.mark.matrix)])
def exporter(request):
    return request.param


@pytest.fixture(params=[False, True], ids=["inline", "recorded"])
def recorded(request):
    return request.param


@pytest.fixture(scope="module")
def _replayed(prometheus):
    return cache(
        lambda names, exporter: Figures.of(prometheus, [yarn_scrape(name, exporter) for name in names], exporter)
    )


@pytest.fixture
def capture(_replayed, exporter, recorded):
    """The figures after these captures, one scrape each, through every exporter, inline and recorded."""
    return lambda *names: _replayed(names, exporter).reading(recorded)


@pytest.fixture
def replay(prometheus, recorded):
    """The figures after these scrapes of jmx_exporter, inline and recorded."""
    return lambda *scrapes, **yarn: Figures.of(prometheus, scrapes, "jmx", recorded, **yarn).reading(recorded)
