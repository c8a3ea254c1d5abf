"""The ownership marker, which stands in for a state file.

It is stored in users' accounts, so every later release must read these forms. Releases 0.1.0 and 0.2.0 wrote no origin,
and read past it.
"""

import hashlib
import json
import re
from collections.abc import Iterable
from enum import StrEnum
from typing import NamedTuple

from allocgauge.documents import Json

OWNER_TAG = "allocgauge-owner:"
KEY_TAG = "allocgauge-key:"
ORIGIN_TAG = "allocgauge-origin:"
LINE = re.compile(r"Managed by allocgauge as ([^\s/]+)/(\S+) \(([0-9a-f]{8})\)(?:, origin: (\w+))?")


class Origin(StrEnum):
    """What a resource was last pushed from."""

    CONFIG = "config"
    DEFAULTS = "defaults"


class Installation(NamedTuple):
    """Whose resources a push writes, and from what."""

    name: str
    origin: Origin

    @property
    def tags(self) -> list[str]:
        return [OWNER_TAG + self.name, ORIGIN_TAG + self.origin]


class Line(NamedTuple):
    """The marker in a dashboard's description."""

    owner: str
    key: str
    digest: str
    origin: str  # empty if none was recorded


def signed(dashboard: Json, installation: Installation, key: str) -> Json:
    """The dashboard with the marker as the last line of its description.

    The digest reveals a field that the config has dropped, which otherwise looks like a default that the server added.
    """
    line = f"Managed by allocgauge as {installation.name}/{key} ({digest(dashboard)}), origin: {installation.origin}"
    return {**dashboard, "description": f"{dashboard.get('description') or ''}\n\n{line}".lstrip()}


def unmarked(resource: Json) -> Json:
    plain = dict(resource)
    if resource.get("description"):
        plain["description"] = LINE.sub("", resource["description"]).rstrip()
    if resource.get("tags"):
        plain["tags"] = [tag for tag in resource["tags"] if not tag.startswith((OWNER_TAG, KEY_TAG, ORIGIN_TAG))]
    return plain


def digest(resource: Json) -> str:
    return hashlib.sha256(json.dumps(resource, sort_keys=True).encode()).hexdigest()[:8]


def in_description(dashboard: Json) -> Line | None:
    found = LINE.findall(dashboard.get("description") or "")
    return Line(*found[-1]) if found else None


def origin(resource: Json) -> Origin | None:
    """A Grafana dashboard records it twice, so that it outlasts an edit of the tags or of the description."""
    line = in_description(resource)
    recorded = {tag_value(resource.get("tags"), ORIGIN_TAG), line.origin if line else None}
    return next((origin for origin in Origin if origin in recorded), None)


def tag_value(tags: Iterable[str] | None, prefix: str) -> str | None:
    return next((tag.removeprefix(prefix) for tag in tags or () if tag.startswith(prefix)), None)
