import pytest

from allocgauge.build import build
from allocgauge.cli import sync
from allocgauge.remote import http
from tests.sync.world import world as running_world

BUILT = {}


@pytest.fixture
def world(monkeypatch):
    monkeypatch.setattr(http, "sleep", lambda seconds: None)
    with running_world(monkeypatch) as started:
        yield started


@pytest.fixture
def built_once(monkeypatch):
    """Building is the slow part of a command, so tests that repeat a config share its documents."""

    def remembered(config):
        if repr(config) not in BUILT:
            BUILT[repr(config)] = build(config)
        return BUILT[repr(config)]

    monkeypatch.setattr(sync, "build", remembered)
