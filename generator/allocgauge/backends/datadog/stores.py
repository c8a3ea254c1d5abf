"""Datadog's dashboards and monitors. The server picks their ids, so only the marker says which is which."""

import json
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from operator import itemgetter
from pathlib import Path
from typing import Any

from datadog_api_client.v1.api.dashboards_api import DashboardsApi
from datadog_api_client.v1.api.monitors_api import MonitorsApi

from allocgauge.backends.datadog.client import DatadogClient
from allocgauge.config.model import Config
from allocgauge.documents import Document, Json, Kind
from allocgauge.sync import marker
from allocgauge.sync.marker import Installation
from allocgauge.sync.planner import Action, Change, Live
from allocgauge.sync.store import Store, paged
from allocgauge.sync.targets import Destination, bodies_by_key

MONITOR_PAGE, DASHBOARD_PAGE, PAGE_OVERLAP = 1000, 100, 10
# An update replaces these with the rest, though people set them and the config does not.
ACCESS = ("restricted_roles", "notify_list")
BOOKKEEPING = ("id", "url", "author_handle", "author_name", "created_at", "modified_at", "is_read_only", *ACCESS)
SERVER_SET = ("silenced", "new_host_delay", "locked", "groupby_simple_monitor", "avalanche_window")
THRESHOLDS = ("critical", "critical_recovery", "warning", "warning_recovery")
# Options that are drift even when only the server has them, each with the value that means "not set".
OPTIONS: Json = {
    "escalation_message": "",
    "evaluation_delay": 0,
    "group_retention_duration": None,
    "include_tags": True,
    "new_group_delay": 0,
    "no_data_timeframe": None,
    "notification_preset_name": "show_all",
    "notify_audit": False,
    "notify_by": None,
    "notify_no_data": False,
    "on_missing_data": "default",
    "renotify_interval": 0,
    "renotify_occurrences": None,
    "renotify_statuses": None,
    "require_full_window": False,
    "scheduling_options": None,
    "timeout_h": 0,
}


class DatadogDestination(Destination):
    title, kinds = "Datadog", (Kind.DATADOG_DASHBOARD, Kind.DATADOG_MONITOR)

    def __init__(self, ca_file: Path | None) -> None:
        self._client = DatadogClient(ca_file)

    def stores(self, config: Config, documents: Sequence[Document], installation: Installation) -> Iterator[Store]:
        yield DatadogDashboards(self._client, installation, bodies_by_key(documents, Kind.DATADOG_DASHBOARD))
        yield DatadogMonitors(self._client, installation, bodies_by_key(documents, Kind.DATADOG_MONITOR))


class DatadogDashboards(Store):
    noun = "Datadog dashboard"
    server_picks_ids = True

    def __init__(self, datadog: DatadogClient, installation: Installation, boards: Mapping[str, Json]) -> None:
        self.server, self._app_url, self._owner = datadog.server, datadog.app_url, installation.name
        self._api: Any = DashboardsApi(datadog.client)
        self.wanted = {key: marker.signed(board, installation, key) for key, board in boards.items()}

    def find(self, keys: Collection[str]) -> list[Live]:
        imports = {_likeness(self.wanted[key], "title", "description"): key for key in keys}
        found = []
        for summary in paged(self._page, DASHBOARD_PAGE, "id"):
            line = marker.in_description(summary)
            owner = line.owner if line else None
            key = line.key if line else imports.get(_likeness(summary, "title", "description"))
            if key and owner in (None, self._owner):
                board = self._api.get_dashboard(summary["id"])
                found.append(Live(key, board["id"], self._link(board), board, owner))
        return sorted(found, key=lambda live: live.body.get("created_at", ""))

    def comparable(self, body: Json) -> Json:
        board = {name: value for name, value in body.items() if name not in BOOKKEEPING}
        return {**board, "widgets": [_comparable_widget(widget) for widget in body["widgets"]]}

    def save(self, body: Json, live: Live | None) -> str:
        if not live:
            return self._link(self._api.create_dashboard(body))
        kept = {name: live.body[name] for name in ACCESS if live.body.get(name) and not body.get(name)}
        return self._link(self._api.update_dashboard(live.id, body | kept))

    def delete(self, live: Live) -> None:
        self._api.delete_dashboard(live.id)

    def _page(self, number: int) -> Any:
        # Pages overlap: a deletion between two requests would otherwise hide a dashboard, and have it made again.
        start = number * (DASHBOARD_PAGE - PAGE_OVERLAP)
        return self._api.list_dashboards(count=DASHBOARD_PAGE, start=start)["dashboards"]

    def _link(self, board: Json) -> str:
        return f"{self._app_url}/dashboard/{board['id']}"


class DatadogMonitors(Store):
    noun = "Datadog monitor"
    server_picks_ids = True

    def __init__(self, datadog: DatadogClient, installation: Installation, monitors: Mapping[str, Json]) -> None:
        self.server, self._app_url, self._owner = datadog.server, datadog.app_url, installation.name
        self._datadog = datadog
        self._api: Any = MonitorsApi(datadog.client)
        self.wanted = {
            key: {**monitor, "tags": [*monitor.get("tags", []), *installation.tags, marker.KEY_TAG + key]}
            for key, monitor in monitors.items()
        }
        self._fields = {name for monitor in monitors.values() for name in monitor}

    def find(self, keys: Collection[str]) -> list[Live]:
        found = self._list({}, monitor_tags=marker.OWNER_TAG + self._owner)
        # Only a create calls for reading the whole account: for an import, and because the tag index can lag.
        if missing := set(keys) - {live.key for live in found}:
            return self._list({_likeness(self.wanted[key], "name", "message"): key for key in missing})
        return found

    def comparable(self, body: Json) -> Json:
        given = body.get("options") or {}
        options = OPTIONS | {
            name: value for name, value in given.items() if value is not None and name not in SERVER_SET
        }
        options["thresholds"] = dict.fromkeys(THRESHOLDS) | options.get("thresholds", {})
        if options["on_missing_data"] != "default":  # that option supersedes the two below
            del options["notify_no_data"], options["no_data_timeframe"]
        return {
            **{name: value for name, value in body.items() if name in self._fields},
            "name": body["name"].strip(),
            "type": body["type"].replace("metric alert", "query alert"),
            "query": body["query"].strip(),
            "message": (body.get("message") or "").strip(),
            "tags": sorted(set(body.get("tags") or ())),
            "priority": body.get("priority"),
            "options": options,
        }

    def content(self, body: Json) -> Json:
        # Datadog returns a threshold of 90 as 90.0, which has another digest.
        content: Json = json.loads(json.dumps(super().content(body)), parse_int=float)
        return content

    def objection(self, change: Change) -> str | None:
        if change.action is Action.DELETE or (reason := self._datadog.objection(change.body)) is None:
            return None
        return f"Datadog rejects it ({reason}); correct it, or disable its alert in the config"

    def save(self, body: Json, live: Live | None) -> str:
        if not live:
            return self._link(self._api.create_monitor(body))
        # An update replaces the options whole, mutes included, and one may have been set since the plan.
        mutes = self._api.get_monitor(live.id).get("options", {}).get("silenced")
        options = body.get("options", {}) | ({"silenced": mutes} if mutes else {})
        return self._link(self._api.update_monitor(live.id, {"priority": None, **body, "options": options}))

    def delete(self, live: Live) -> None:
        self._api.delete_monitor(live.id)

    def _list(self, imports: Mapping[tuple[str, str], str], **query: str) -> list[Live]:
        found = []
        monitors = paged(lambda n: self._api.list_monitors(page=n, page_size=MONITOR_PAGE, **query), MONITOR_PAGE, "id")
        for monitor in sorted(monitors, key=itemgetter("id")):
            tags = monitor.get("tags")
            owner = marker.tag_value(tags, marker.OWNER_TAG)
            key = (
                marker.tag_value(tags, marker.KEY_TAG) if owner else imports.get(_likeness(monitor, "name", "message"))
            )
            if key and owner in (None, self._owner):
                found.append(Live(key, monitor["id"], self._link(monitor), monitor, owner))
            elif owner and owner != self._owner:
                self.other_installations |= {owner}
        return found

    def _link(self, monitor: Json) -> str:
        return f"{self._app_url}/monitors/{monitor['id']}"


def _likeness(body: Json, title: str, text: str) -> tuple[str, str]:
    """What an imported file is known by: its title and its text's first clause, which no setting changes."""
    return body.get(title, ""), re.split(r"[:,\n]", (body.get(text) or "").strip(), maxsplit=1)[0]


def _comparable_widget(node: Any) -> Any:
    """Datadog numbers widgets afresh on each update, and may reorder conditional formats."""
    if isinstance(node, list):
        return [_comparable_widget(item) for item in node]
    if not isinstance(node, dict):
        return node
    plain = {name: _comparable_widget(value) for name, value in node.items()}
    if "definition" in plain:
        plain.pop("id", None)
    if plain.get("conditional_formats"):
        plain["conditional_formats"].sort(key=itemgetter("value", "comparator"))
    return plain
