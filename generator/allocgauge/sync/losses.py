"""What a change to a live Datadog monitor would take away from it."""

import re
from collections.abc import Collection

from allocgauge.documents import Json
from allocgauge.sync.planner import Action, Change

_HANDLE = re.compile(r"(?<![\w@])@[\w.+@/:#-]*\w")
# An alert's default monitor leaves out what its overrides judge, or turn off.
_LEFT_OUT = re.compile(r"(?:!|NOT \(*)([\w./-]+:[^\s,})]+)")
_BY_ENV = re.compile(r" by \{([^{}]*,)? *env *[,}]")


def settings_dropped(change: Change, override_dims: Collection[str]) -> list[str]:
    """The handles and overrides that the live monitor has, and would no longer have."""
    if not change.live:
        return []
    if change.action is Action.DELETE:
        handles = _found(_HANDLE, change.body, "message")
        qualifier = change.key.partition("-")[2].partition("-")[0]
        if qualifier == "for":
            return ["a team's route", *handles]
        return ["an override", *handles] if qualifier in override_dims else handles
    handles = _lost(_HANDLE, change.live.body, change.body, "message")
    return handles + [f"the override for {tag}" for tag in _lost(_LEFT_OUT, change.live.body, change.body, "query")]


def merges_environments(change: Change) -> bool:
    return bool(change.live and _BY_ENV.search(change.live.body["query"]) and not _BY_ENV.search(change.body["query"]))


def _lost(pattern: re.Pattern[str], old: Json, new: Json, field: str) -> list[str]:
    kept = set(_found(pattern, new, field))
    return [one for one in _found(pattern, old, field) if one not in kept]


def _found(pattern: re.Pattern[str], monitor: Json, field: str) -> list[str]:
    return list(dict.fromkeys(pattern.findall(monitor.get(field) or "")))
