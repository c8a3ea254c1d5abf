"""The generator's Datadog output, for tests that put it to the model."""

from pathlib import Path

from allocgauge.backends.datadog.queries import DatadogQueries
from allocgauge.build import build
from allocgauge.documents import Kind
from allocgauge.expr import equal
from allocgauge.kit.settings.pack import Backends
from tests.support.datadog import keyed
from tests.support.packs import DEFAULTS, PACKS, changed, find_signal


def datadog(signal_id, config=DEFAULTS, by=(), **where):
    pack, signal = find_signal(signal_id)
    assert {*by, *where} <= signal.formula.dims, f"{signal_id} has only {sorted(signal.formula.dims)}"
    return DatadogQueries(pack, config).query(signal, by, equal(**where)).inline


def _documents(pack_name, config):
    """Only one pack's Datadog side is built, which is many times quicker."""
    off = {pack.name: changed(pack.settings(config), enabled=False) for pack in PACKS}
    del off[pack_name]
    return build(changed(config, **off, backends=Backends(prometheus=False)))


def monitors(pack_name, config=DEFAULTS):
    """{file name, without its suffix: monitor}"""
    return {Path(one.path).stem: one.body for one in _documents(pack_name, config) if one.kind == Kind.DATADOG_MONITOR}


def dashboard(pack_name, config=DEFAULTS):
    return next(one.body for one in _documents(pack_name, config) if one.kind == Kind.DATADOG_DASHBOARD)


def widgets(board):
    """{(group, type, title): widget}, without the notes."""
    return {
        (group["definition"]["title"], widget["type"], widget["title"]): widget
        for group in board["widgets"]
        for widget in (placed["definition"] for placed in group["definition"]["widgets"])
        if "requests" in widget
    }


def shown(account, board, key, **chosen):
    """{a formula's alias: [(tags, value)]} of one widget."""
    [request] = widgets(board)[key]["requests"]
    results = account.widget(board, request, **chosen)
    return {formula["alias"]: result for formula, result in zip(request["formulas"], results, strict=True)}


def firing(account, monitor, *keys, at=None):
    """{the group's value for each key, or a tuple of them: "Warn" or "Alert"}"""
    return keyed([(tags, state) for tags, state in account.status(monitor, at) if state != "OK"], *keys)
