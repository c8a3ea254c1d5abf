import pytest

from allocgauge.remote import http
from tests.sync.world import world as running_world


@pytest.fixture
def world(monkeypatch):
    monkeypatch.setattr(http, "sleep", lambda seconds: None)
    with running_world(monkeypatch) as started:
        yield started
