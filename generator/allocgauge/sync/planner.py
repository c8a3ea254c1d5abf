"""What a push would do, worked out from what is wanted and what is there. No I/O."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from allocgauge.documents import Json
from allocgauge.sync.diff import Difference, differences


class Action(StrEnum):
    CREATE = "create"
    UPDATE = "update"
    DELETE = "delete"


@dataclass(frozen=True)
class Live:
    """A resource on a server that holds one of our keys, by its marker or, unmarked, by its identity."""

    key: str
    id: Any
    url: str
    body: Json
    owner: str | None
    provisioned: bool = False


@dataclass(frozen=True)
class Change:
    action: Action
    key: str
    body: Json  # the resource after the change, or for a deletion, before it
    live: Live | None = None
    differences: tuple[Difference, ...] = ()


@dataclass(frozen=True)
class Policy:
    owner: str
    prune: bool = False
    adopt: bool = False
    protect_settings: bool = False  # what is wanted is only the defaults, for want of a config file


@dataclass
class Plan:
    changes: list[Change] = field(default_factory=list)
    unchanged: int = 0
    owned: list[Live] = field(default_factory=list)  # the resources with this installation's marker, without copies
    notes: list[str] = field(default_factory=list)
    obstacles: list[str] = field(default_factory=list)  # any one stops the whole push


def plan(wanted: Mapping[str, Json], found: Iterable[Live], comparable: Callable[[Json], Json], policy: Policy) -> Plan:
    """`found` comes oldest first. A clone made in the UI carries its original's marker, and is always the younger."""
    holders = defaultdict(list)
    for live in sorted(found, key=lambda live: live.owner != policy.owner):
        holders[live.key].append(live)
    result = Plan(owned=[live for live, *_ in holders.values() if live.owner == policy.owner])

    for key, body in wanted.items():
        if key not in holders:
            result.changes.append(Change(Action.CREATE, key, body))
            continue
        live, *copies = holders[key]
        result.notes += [f"{key}: {copy.url} is a copy, and is left alone" for copy in copies]
        changed = tuple(differences(comparable(live.body), comparable(body)))
        if obstacle := _obstacle(live, policy):
            result.obstacles.append(f"{key}: {live.url} {obstacle}")
        elif all(difference.unasked for difference in changed):
            result.unchanged += 1
        else:
            result.changes.append(Change(Action.UPDATE, key, body, live, changed))

    for key, (live, *copies) in holders.items():
        if key in wanted or live.owner != policy.owner:
            continue
        if not policy.prune:
            result.notes.append(f"{key}: {live.url} is no longer generated; --prune deletes it")
        elif copies:  # with the original gone, the next push would take the copy for ours
            result.obstacles.append(f"{key}: {copies[0].url} is a copy of {live.url}; remove the copy's marker")
        elif obstacle := _obstacle(live, policy):
            result.obstacles.append(f"{key}: {live.url} {obstacle}")
        else:
            result.changes.append(Change(Action.DELETE, key, live.body, live))
    # An update or a deletion can hand series over to a new monitor, which must be there first.
    result.changes.sort(key=lambda change: change.action is not Action.CREATE)
    return result


def _obstacle(live: Live, policy: Policy) -> str | None:
    if live.provisioned:
        return "is provisioned, which the API cannot change; update its source, or stop provisioning it"
    if live.owner is None and not policy.adopt:
        return "exists, and no push made it; pass --adopt to take it over"
    if live.owner not in (None, policy.owner):
        return f"belongs to the installation {live.owner!r}; set another `name` in the config"
    return None
