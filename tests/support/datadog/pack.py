"""The generator's Datadog output, for tests that put it to the model."""

from pathlib import Path

from allocgauge.alerting.own_alerts import alerts_of
from allocgauge.backends.datadog.monitors import monitors as monitor_documents
from allocgauge.backends.datadog.queries import DatadogQueries
from allocgauge.build import alert_instances, build
from allocgauge.documents import Kind
from allocgauge.expr import equal
from allocgauge.kit.settings.pack import Backends
from tests.support.caching import once_for_each_config
from tests.support.datadog import keyed
from tests.support.packs import DEFAULTS, PACKS, changed, find_signal, pack_named


def datadog(signal_id, config=DEFAULTS, by=(), **where):
    return _datadog(config, signal_id, tuple(by), tuple(where.items()))


@once_for_each_config
def _datadog(config, signal_id, by, filters):
    where = dict(filters)
    pack, signal = find_signal(signal_id)
    assert {*by, *where} <= signal.formula.dims, f"{signal_id} has only {sorted(signal.formula.dims)}"
    return DatadogQueries(pack, config).query(signal, by, equal(**where)).inline


def monitors(pack_name, config=DEFAULTS):
    """{file name, without its suffix: monitor}. Nothing else is built."""
    return _monitors(config, pack_name)


@once_for_each_config
def _monitors(config, pack_name):
    pack = pack_named(pack_name)
    queries = DatadogQueries(pack, config)
    instances = alert_instances(pack, alerts_of(pack, config), config, queries)
    return {Path(document.path).stem: document.body for document in monitor_documents(pack, config, queries, instances)}


def dashboard(pack_name, config=DEFAULTS):
    """Only this pack's Datadog side is built, which is many times quicker."""
    off = {pack.name: changed(pack.settings(config), enabled=False) for pack in PACKS if pack.name != pack_name}
    built = build(changed(config, **off, backends=Backends(prometheus=False)))
    return next(document.body for document in built if document.kind == Kind.DATADOG_DASHBOARD)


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
