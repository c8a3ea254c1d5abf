"""Where a push with no config file would put the defaults in place of someone's settings."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping

from allocgauge.remote.http import Server
from allocgauge.sync import marker, released
from allocgauge.sync.diff import differences
from allocgauge.sync.marker import Origin
from allocgauge.sync.planner import Action, Change, Live, Plan
from allocgauge.sync.store import Store

FROM_A_CONFIG = "what was pushed from a config"
UNRECORDED = "what has no record of its origin, and is not as any release's defaults made it"
INCOMPLETE = "an earlier release's installation, in which some of the defaults are missing or changed"
_HANDLE = re.compile(r"(?<![\w@])@[\w.+@/:#-]*\w")


def threats(plans: Mapping[Store, Plan]) -> list[str]:
    """The changes that need a config or --defaults, each under its cause."""
    servers: dict[Server, dict[Store, Plan]] = defaultdict(dict)
    for store, plan in plans.items():
        if store.is_marked:
            servers[store.server][store] = plan
    causes = defaultdict(list)
    for on_one_server in servers.values():
        for cause, change in _threats_on_a_server(on_one_server):
            causes[cause].append(f"  {change}")
    return [line for cause, changes in causes.items() for line in (f"The defaults would {cause}:", *changes)]


def _threats_on_a_server(plans: Mapping[Store, Plan]) -> Iterator[tuple[str, str]]:
    owned = [(store, live) for store, plan in plans.items() for live in plan.owned]
    doubt = _doubt_of_the_whole(owned) if owned else None
    for store, plan in plans.items():
        # Only a config can give an installation another name.
        neighbours = ", ".join(map(repr, sorted(store.other_installations)))
        for change in plan.changes:
            named = f"{change.action} {store.noun} {change.key}"
            if change.live:
                cause = _not_from_the_defaults(store, change.live) or (doubt if change.live.owner else None)
                if cause:
                    yield f"change {cause}", f"{named}  {change.live.url}"
                elif handles := _handles_dropped(change, change.live):
                    yield f"drop {', '.join(handles)}, added in the UI", f"{named}  {change.live.url}"
            elif doubt:  # what a config turned off leaves no resource to look at, so the rest speaks for it
                yield f"add to {doubt}", named
            elif neighbours and not owned:
                yield f"start a second installation beside {neighbours}, which a config named", named


def _doubt_of_the_whole(owned: list[tuple[Store, Live]]) -> str | None:
    """Why the installation may not be the defaults."""
    origins = {marker.origin(live.body) for _, live in owned}
    # A push that recorded this origin passed these checks or had --defaults, even if it was then cut short.
    if Origin.DEFAULTS in origins:
        return None
    if Origin.CONFIG in origins:
        return FROM_A_CONFIG
    return None if {store.fingerprint(live.body) for store, live in owned} in released.INSTALLATIONS else INCOMPLETE


def _not_from_the_defaults(store: Store, live: Live) -> str | None:
    if origin := marker.origin(live.body):
        return FROM_A_CONFIG if origin is Origin.CONFIG else None
    fingerprint = store.fingerprint(live.body)
    if any(fingerprint in installation for installation in released.INSTALLATIONS):
        return None
    # An import of today's default files, perhaps with fields that the server added.
    if live.key in store.wanted and not marker.in_description(live.body):
        changed = differences(store.content(live.body), store.content(store.wanted[live.key]))
        if all(difference.unasked for difference in changed):
            return None
    return UNRECORDED


def _handles_dropped(change: Change, live: Live) -> list[str]:
    """Other drift is undone. With no config, though, a handle can be given nowhere else, and pages depend on it."""
    kept = "" if change.action is Action.DELETE else change.body.get("message") or ""
    return sorted(set(_HANDLE.findall(live.body.get("message") or "")) - set(_HANDLE.findall(kept)))
