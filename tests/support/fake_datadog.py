"""A made-up Datadog account: the v1 monitor and dashboard API, with the habits that Datadog's recorded replies show."""

import re
from copy import deepcopy
from datetime import UTC, datetime, timedelta
from itertools import count

from tests.support.fake_http import FakeServer, Reply

API_KEY, APP_KEY = "made-up-api-key-4f1c", "made-up-app-key-9b7e"
OPTION_DEFAULTS = {
    "notify_no_data": False,
    "notify_audit": False,
    "new_host_delay": 300,
    "include_tags": True,
    "silenced": {},
}
SUMMARY = ("id", "title", "description", "layout_type", "url", "is_read_only", "created_at", "modified_at")


def errors(status, text):
    return Reply(status, {"errors": [text]})


class FakeDatadog(FakeServer):
    def __init__(self, adds_access_list=True, **options):
        """A dashboard sent with no `restricted_roles` comes back with an empty list in the API client's recordings,
        and with none in the Terraform provider's (datadog/tests/cassettes)."""
        super().__init__(**options)
        self._access = {"restricted_roles": []} if adds_access_list else {}
        self.monitors, self.dashboards = {}, {}
        self.environment = {"DD_HOST": self.url, "DD_API_KEY": API_KEY, "DD_APP_KEY": APP_KEY}
        self._serial = count(1000)
        self.routes += [
            ("GET", "/api/v1/monitor", self._list_monitors),
            ("POST", "/api/v1/monitor", lambda r: monitor_fault(r.body) or self.add_monitor(r.body)),
            ("POST", r"/api/v1/monitor(?:/\d+)?/validate", lambda r: monitor_fault(r.body) or {}),
            ("GET", r"/api/v1/monitor/(\d+)", self._monitor),
            ("PUT", r"/api/v1/monitor/(\d+)", self._monitor),
            ("DELETE", r"/api/v1/monitor/(\d+)", self._monitor),
            ("GET", "/api/v1/dashboard", self._list_dashboards),
            ("POST", "/api/v1/dashboard", lambda r: dashboard_fault(r.body) or self.add_dashboard(r.body)),
            ("GET", r"/api/v1/dashboard/([\w-]+)", self._dashboard),
            ("PUT", r"/api/v1/dashboard/([\w-]+)", self._dashboard),
            ("DELETE", r"/api/v1/dashboard/([\w-]+)", self._dashboard),
        ]

    def serve_metrics(self, account):
        """From now on, the query API answers from this account of the tests' model."""

        def query(request):
            return account.api_query(request.query["query"], request.query["from"], request.query["to"])

        self.routes.insert(0, ("GET", "/api/v1/query", query))

    def refusal(self, request):
        if (request.headers["DD-API-KEY"], request.headers["DD-APPLICATION-KEY"]) != (API_KEY, APP_KEY):
            return errors(403, "Forbidden")
        return None

    def add_monitor(self, body):
        blank = {"tags": [], "priority": None, "restricted_roles": None, "deleted": None, "options": {}}
        state = {"id": next(self._serial), "org_id": 1, "created": self._now(), "overall_state": "No Data"}
        return self._save_monitor({**blank, "draft_status": "published", **body, **state})

    def add_dashboard(self, body):
        serial = next(self._serial)
        return self._save_dashboard(body, f"{-serial % 997:03}-abc-{serial}", self._now())

    def _now(self):
        return (datetime(2026, 1, 1, tzinfo=UTC) + timedelta(seconds=next(self._serial))).isoformat()

    def _save_monitor(self, monitor):
        monitor = deepcopy(monitor)
        defaults = deepcopy(OPTION_DEFAULTS)
        if "on_missing_data" in monitor["options"]:  # it supersedes this one
            del defaults["notify_no_data"]
        options = monitor["options"] = defaults | monitor["options"]
        if options.get("on_missing_data") == "default":
            del options["on_missing_data"]
        if "thresholds" in options:
            options["thresholds"] = {name: float(at) for name, at in options["thresholds"].items() if at is not None}
        monitor["type"] = monitor["type"].replace("metric alert", "query alert")
        monitor |= {"multi": " by " in monitor["query"], "modified": self._now()}
        self.monitors[monitor["id"]] = monitor
        return monitor

    def _save_dashboard(self, body, id, created):
        blank = {"description": None, "template_variables": None, "notify_list": None, **self._access}
        state = {"id": id, "url": f"/dashboard/{id}/slug", "created_at": created, "modified_at": self._now()}
        board = {**blank, "is_read_only": False, **deepcopy(body), **state, "author_handle": "sre@example.com"}
        for top in board["widgets"]:
            for widget in (top, *top["definition"].get("widgets", [])):
                widget.setdefault("id", next(self._serial))
        self.dashboards[id] = board
        return board

    def _list_monitors(self, request):
        tags = set(filter(None, request.query.get("monitor_tags", "").split(",")))
        found = [monitor for monitor in self.monitors.values() if tags <= set(monitor["tags"])]
        if "page" not in request.query:
            return found
        size = int(request.query.get("page_size", 100))
        if size > 1000:
            return errors(400, "page_size is at most 1000")
        return found[int(request.query["page"]) * size :][:size]

    def _list_dashboards(self, request):
        boards = sorted(self.dashboards.items())[int(request.query.get("start", 0)) :]
        page = boards[: int(request.query.get("count", 100))]
        return {"dashboards": [{name: board[name] for name in SUMMARY} for _, board in page]}

    def _monitor(self, request, id):
        monitor = self.monitors.get(int(id))
        if not monitor:
            return errors(404, "Monitor not found")
        if request.method == "PUT":  # omitted fields stay, but `options` is replaced whole
            return monitor_fault(monitor | request.body) or self._save_monitor(monitor | request.body)
        if request.method == "DELETE":
            return {"deleted_monitor_id": self.monitors.pop(int(id))["id"]}
        return monitor

    def _dashboard(self, request, id):
        board = self.dashboards.get(id)
        if not board:
            return errors(404, f"No dashboard {id}")
        if request.method == "PUT":
            return dashboard_fault(request.body) or self._save_dashboard(request.body, id, board["created_at"])
        if request.method == "DELETE":
            return {"deleted_dashboard_id": self.dashboards.pop(id)["id"]}
        return board


def monitor_fault(monitor):
    limit = re.search(r"[<>=] *(-?[\d.]+)$", monitor.get("query", ""))
    if not limit:
        return errors(400, "the query has no comparison")
    critical = monitor.get("options", {}).get("thresholds", {}).get("critical")
    if critical not in (None, float(limit[1])):
        return errors(400, "the critical threshold differs from the query's")
    if "new_group_delay" in monitor.get("options", {}) and " by {" not in monitor["query"]:
        return errors(400, "new_group_delay is only for a monitor with groups")
    return None


def dashboard_fault(board):
    if not {"title", "layout_type", "widgets"} <= board.keys():
        return errors(400, "a required field is missing")
    if any(not tag.startswith("team:") for tag in board.get("tags") or []):
        return errors(400, "only team tags are allowed")
    for variable in board.get("template_variables") or []:
        if {"default", "defaults"} <= variable.keys() or "" in variable.get("defaults", []):
            return errors(400, "a template variable's defaults are invalid")
    return None
