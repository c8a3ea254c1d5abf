"""A fake Grafana and Datadog that already hold strangers' resources, and a small made-up pack to push to them."""

from contextlib import contextmanager
from copy import deepcopy

from allocgauge.backends.datadog import stores as datadog
from allocgauge.backends.datadog.client import DatadogClient
from allocgauge.backends.grafana import stores as grafana
from allocgauge.sync.marker import Installation, Origin
from allocgauge.sync.planner import Policy
from allocgauge.sync.run import SyncRun
from tests.support.fake_datadog import FakeDatadog
from tests.support.fake_grafana import TOKEN, FakeGrafana


def grafana_board(uid, title):
    panels = [{"id": n, "title": name, "targets": [{"expr": "up"}]} for n, name in enumerate(["CPU", "Memory"], 1)]
    return {"uid": uid, "title": title, "description": "About it.", "tags": ["demo"], "panels": panels}


def datadog_board(title):
    formats = [{"comparator": ">", "value": 100, "palette": "red"}, {"comparator": ">", "value": 80, "palette": "gray"}]
    widget = {"definition": {"type": "query_value", "title": "CPU", "requests": [{"conditional_formats": formats}]}}
    group = {"definition": {"type": "group", "title": "Use", "widgets": [widget]}}
    return {"title": title, "description": "About it.", "layout_type": "ordered", "widgets": [group]}


def monitor(name, limit=90, message="It is high."):
    return {
        "name": name,
        "type": "metric alert",
        "query": f"avg(last_5m):sum:cpu{{*}} by {{job}} > {limit}",
        "message": f"{message}\n@team\n",
        "tags": ["team:b", "team:a"],
        "options": {"thresholds": {"critical": limit}, "on_missing_data": "default"},
    }


class World:
    def __init__(self, grafana_server, datadog_server):
        self.grafana, self.datadog = grafana_server, datadog_server
        self.grafana_boards = {f"prod-{key}": grafana_board(f"prod-{key}", key.title()) for key in ("one", "two")}
        self.datadog_boards = {key: datadog_board(key.title()) for key in ("one", "two")}
        self.monitors = {key: monitor(key.title()) for key in ("one", "two")}
        # The strangers have the same names as ours.
        self.grafana.add_folder("theirs", "Theirs")
        self.grafana.add_dashboard(grafana_board("theirs", "One"), "theirs")
        self.datadog.add_dashboard(datadog_board("One") | {"description": None})
        self.datadog.add_monitor(monitor("One", message="A stranger's."))
        self._strangers = self.snapshot()

    def run(self, owner="prod", folder="Capacity", folder_uid=None, origin=Origin.CONFIG, **policy):
        server, account = grafana.connect(self.grafana.url, None), DatadogClient()
        place = grafana.GrafanaFolder(server, owner, folder, folder_uid)
        installation = Installation(owner, origin)
        stores = [
            place,
            grafana.GrafanaDashboards(server, installation, self.grafana_boards, place.uid),
            datadog.DatadogDashboards(account, installation, self.datadog_boards),
            datadog.DatadogMonitors(account, installation, self.monitors),
        ]
        return SyncRun(stores, Policy(owner, **policy))

    def plan(self, **options):
        return "\n".join(self.run(**options).show())

    def push(self, **options):
        """The last line of its output."""
        return list(self.run(**options).push())[-1]

    def intercept(self, function):
        self.grafana.intercept = self.datadog.intercept = function

    @property
    def tables(self):
        return self.grafana.folders, self.grafana.dashboards, self.datadog.dashboards, self.datadog.monitors

    @property
    def writes(self):
        return self.grafana.writes + self.datadog.writes

    def snapshot(self):
        return deepcopy(self.tables)

    def restore(self, snapshot):
        for table, saved in zip(self.tables, deepcopy(snapshot), strict=True):
            table.clear()
            table.update(saved)

    def added(self):
        """How many folders, Grafana dashboards, Datadog dashboards and monitors stand beside the intact strangers."""
        for table, strangers in zip(self.tables, self._strangers, strict=True):
            assert {id: table.get(id) for id in strangers} == strangers
        return [len(table) - 1 for table in self.tables]

    def live_monitor(self, key):
        return next(m for m in self.datadog.monitors.values() if f"allocgauge-key:{key}" in m["tags"])

    def live_datadog_board(self, key):
        return next(b for b in self.datadog.dashboards.values() if f"/{key} (" in (b["description"] or ""))


@contextmanager
def world(monkeypatch, **grafana_options):
    with FakeGrafana(**grafana_options) as grafana_server, FakeDatadog() as datadog_server:
        for name, value in {"GRAFANA_TOKEN": TOKEN, **datadog_server.environment}.items():
            monkeypatch.setenv(name, value)
        yield World(grafana_server, datadog_server)
