"""Grafana's folder and dashboards, through the /api endpoints that versions 10 to 13 share."""

import hashlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path

from allocgauge.config.model import Config
from allocgauge.documents import Document, Json, Kind
from allocgauge.errors import RemoteError
from allocgauge.remote.http import Hints, Refused, Server, secret
from allocgauge.sync import marker
from allocgauge.sync.marker import Installation
from allocgauge.sync.planner import Live, Plan, Policy
from allocgauge.sync.store import Store, paged, unless_missing
from allocgauge.sync.targets import Destination, bodies_by_key

PAGE = 1000
CONFLICT = (409, 412)
UNUSED_UID = "allocgauge-has-no-such-dashboard"
ADVICE = Hints(
    url="--grafana takes the address of Grafana's home page, with any sub-path",
    credentials="set GRAFANA_TOKEN to a valid service account token",
    permissions="give GRAFANA_TOKEN's service account the Editor role, or the right to edit the folder",
)


class GrafanaDestination(Destination):
    title, kinds = "Grafana", (Kind.GRAFANA_DASHBOARD,)

    def __init__(self, url: str, ca_file: Path | None) -> None:
        self._server = connect(url, ca_file)

    def stores(self, config: Config, documents: Sequence[Document], installation: Installation) -> Iterator[Store]:
        title, uid = config.grafana_folder_title, config.delivery.grafana_folder_uid
        folder = GrafanaFolder(self._server, config.name, title, uid)
        if boards := bodies_by_key(documents, Kind.GRAFANA_DASHBOARD):
            yield folder
        yield GrafanaDashboards(self._server, installation, boards, folder.uid)


def connect(url: str, ca_file: Path | None) -> Server:
    token = secret("GRAFANA_TOKEN")
    headers = {"Authorization": f"Bearer {token}"}
    return Server("Grafana", url, ADVICE, headers=headers, secrets=[token], ca_file=ca_file)


def _listed(server: Server, path: str, **query: str) -> Iterator[Json]:
    return paged(lambda n: server.request("GET", path, query={**query, "limit": PAGE, "page": n + 1}), PAGE, "uid")


class GrafanaFolder(Store):
    """Created if it is missing, and never changed or deleted: other dashboards may live in it."""

    noun = "Grafana folder"
    is_marked = False

    def __init__(self, server: Server, owner: str, title: str, uid: str | None) -> None:
        self.server, self._owner = server, owner
        with server.expecting_its_api():
            top_level = {folder["title"].casefold(): folder["uid"] for folder in _listed(server, "/api/folders")}
        # A uid made from the title lets a push that is cut short, or a rival one, arrive at the same folder.
        self.uid = uid or top_level.get(title.casefold()) or hashlib.sha256(title.encode()).hexdigest()[:14]
        self.wanted = {self.uid: {"uid": self.uid, "title": title}}

    def find(self, keys: Collection[str]) -> list[Live]:
        try:
            self.server.request("GET", f"/api/folders/{self.uid}")
        except Refused as refusal:
            if refusal.status not in (403, 404):  # only an admin is told that a folder does not exist
                raise
            return []
        return [Live(self.uid, self.uid, self._link, self.wanted[self.uid], self._owner)]

    def save(self, body: Json, live: Live | None) -> str:
        try:
            self.server.request("POST", "/api/folders", body=body)
        except Refused as refusal:
            if refusal.status not in CONFLICT:
                raise
            if not self.find(self.wanted):
                raise RemoteError(f"{refusal}; {ADVICE.permissions}") from None
        return self._link

    @property
    def _link(self) -> str:
        return f"{self.server.url}/dashboards/f/{self.uid}"


class GrafanaDashboards(Store):
    """A dashboard is known by its uid, and is ours if it has our tag."""

    noun = "Grafana dashboard"

    def __init__(self, server: Server, installation: Installation, boards: Mapping[str, Json], folder_uid: str) -> None:
        self.server, self._owner, self._folder_uid = server, installation.name, folder_uid
        self._missing_or_hidden: set[str] = set()
        self.wanted = {}
        for uid, board in boards.items():
            tags = [*board.get("tags", []), *installation.tags]
            signed = marker.signed(board, installation, uid)
            self.wanted[uid] = {**signed, "uid": uid, "tags": tags, "folderUid": folder_uid}

    def find(self, keys: Collection[str]) -> list[Live]:
        hits = _listed(self.server, "/api/search", type="dash-db", tag=marker.OWNER_TAG + self._owner)
        tagged = [hit["uid"] for hit in hits]
        found = []
        for uid in dict.fromkeys([*keys, *tagged]):
            try:
                saved = self._read(uid)
            except Refused as refusal:
                if refusal.status != 403 or uid in tagged or not self._forbids_missing_dashboards:
                    raise
                self._missing_or_hidden.add(uid)
                continue
            if saved is None:
                continue
            board, meta = saved["dashboard"], saved["meta"]
            # "Save as" copies the marker to a new uid.
            line = marker.in_description(board)
            if uid in keys or (line and (line.owner, line.key) == (self._owner, uid)):
                body = {**board, "folderUid": meta.get("folderUid")}
                owner = marker.tag_value(board.get("tags"), marker.OWNER_TAG)
                found.append(Live(uid, uid, self._link(uid), body, owner, meta.get("provisioned", False)))
        return found

    def _read(self, uid: str) -> Json | None:
        saved: Json | None = unless_missing(self.server.request, "GET", f"/api/dashboards/uid/{uid}")
        return saved

    @cached_property
    def _forbids_missing_dashboards(self) -> bool:
        """Grafana 13 may answer 403 for a dashboard that does not exist. Elsewhere, a 403 means that it does."""
        try:
            self._read(UNUSED_UID)
        except Refused as refusal:
            return refusal.status == 403
        return False

    def plan(self, policy: Policy) -> Plan:
        result = super().plan(policy)
        if uids := ", ".join(sorted(self._missing_or_hidden)):
            result.notes.append(
                f"{uids}: this Grafana answers 403 both if a dashboard is missing and if the token may not read it; "
                "push creates only the missing ones"
            )
        return result

    def comparable(self, body: Json) -> Json:
        return _without(body, "id", "version")

    def content(self, body: Json) -> Json:
        return _without(super().content(body), "folderUid")

    def fingerprint(self, body: Json) -> str | None:
        # A config may choose the folder, which the marker's digest leaves out.
        is_elsewhere = marker.in_description(body) and body["folderUid"] != self._folder_uid
        return None if is_elsewhere else super().fingerprint(body)

    def save(self, body: Json, live: Live | None) -> str:
        board = _without(body, "id", "version", "folderUid")
        if live:
            board["version"] = live.body["version"]
        # Without `overwrite`, Grafana itself refuses to replace anything but the version that was planned on.
        request = {"dashboard": board, "folderUid": body["folderUid"], "overwrite": False, "message": "allocgauge push"}
        try:
            return self._link(self.server.request("POST", "/api/dashboards/db", body=request)["uid"])
        except Refused as refusal:
            if refusal.status in CONFLICT and not live and body["uid"] in self._missing_or_hidden:
                cause = "the token may not read the dashboard that has its uid, or its title is taken"
                raise RemoteError(f"{refusal}; {board['title']!r}: {cause}; {ADVICE.permissions}") from None
            if refusal.status in CONFLICT:
                todo = "was saved by someone else since the plan, or its title is taken; run plan, then push again"
                raise RemoteError(f"{refusal}; {board['title']!r} {todo}") from None
            if "provisioned" in refusal.reason:
                raise RemoteError(f"{refusal}; update the source of {board['title']!r} instead") from None
            raise

    def delete(self, live: Live) -> None:
        self.server.request("DELETE", f"/api/dashboards/uid/{live.id}")

    def _link(self, uid: str) -> str:
        return f"{self.server.url}/d/{uid}"


def _without(body: Json, *names: str) -> Json:
    return {name: value for name, value in body.items() if name not in names}
