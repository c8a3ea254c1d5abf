import pytest

from tests.support.datadog.yarn import capture
from tests.support.yarn_exporter import FakeResourceManager


@pytest.fixture
def manager():
    """An active ResourceManager, whose queue root.a has 11 vcores of its 5."""
    with FakeResourceManager(capture("over-guarantee").files) as server:
        yield server
