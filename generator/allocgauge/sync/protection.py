"""Where a push with no config file would put the defaults in place of someone's settings."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping

from allocgauge.remote.http import Server
from allocgauge.sync import marker
from allocgauge.sync.diff import differences
from allocgauge.sync.marker import Origin
from allocgauge.sync.planner import Action, Change, Live, Plan
from allocgauge.sync.store import Store

FROM_A_CONFIG = "what was pushed from a config"
UNRECORDED = "what has no record of its origin, and is not as any release's defaults made it"
INCOMPLETE = "an earlier release's installation, in which some of the defaults are missing or changed"
_HANDLE = re.compile(r"(?<![\w@])@[\w.+@/:#-]*\w")

# The fingerprints of what releases 0.1.0 and 0.2.0 pushed with no config file. Those releases recorded no origin.
# Later ones record it, so this list does not grow. The samples are in tests/fixtures/released.
_GRAFANA_DASHBOARDS_0_1 = "246a08c9 4e1b38ea 6780c71e 8abfac76 949e6428 ba7b8b00 c4610689 f3753ea9"
_DATADOG_DASHBOARDS_0_1 = "8f07f550 c09966e1"
_MONITORS_0_1 = """
    0420c03e 06f26971 3c26d1a6 3e3bca25 4796b150 4b230961 4ddad698 58088db0 67914590 7123bd0e 785a0582 84be97f3
    8fef212d 94595561 b8fca0fa bd0bbf4c d6f2de2e eed98699
"""

_GRAFANA_DASHBOARDS_0_2 = "0a36d425 6a9d6591 88142d3b 92a3fd50 a03def73 b33d5539 b4cde959 bc9083ed"
_DATADOG_DASHBOARDS_0_2 = "5e6e7e73 86ea5b88"
_MONITORS_0_2 = """
    0bf22e72 1d955242 205d775c 2e524011 3f33f28b 3f61f474 407b5d46 5127e11e 52a107c4 5aab8295 6b069c8c 6b77e1e7
    7d1d22eb 91b579d9 9f5bd5c3 a08ba281 a35aeea4 a47c8c5b a609537a a82e0292 a96e97f0 c4ec1f1d d3f571a0 f866e341
"""

# What one server can hold of such an installation. If every default monitor is there, the dashboards may be gone.
_RELEASED_INSTALLATIONS = [
    set(fingerprints.split())
    for fingerprints in (
        _GRAFANA_DASHBOARDS_0_1,
        _GRAFANA_DASHBOARDS_0_2,
        _MONITORS_0_1,
        _MONITORS_0_2,
        f"{_MONITORS_0_1} {_DATADOG_DASHBOARDS_0_1}",
        f"{_MONITORS_0_2} {_DATADOG_DASHBOARDS_0_2}",
    )
]


def threats(plans: Mapping[Store, Plan]) -> list[str]:
    """Lines that list each change that needs a config or --defaults, under the reason why it does."""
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
    from_settings = _why_not_the_defaults(owned) if owned else None
    for store, plan in plans.items():
        # Only a config can give an installation another name.
        neighbours = ", ".join(map(repr, sorted(store.other_installations)))
        for change in plan.changes:
            named = f"{change.action} {store.noun} {change.key}"
            if change.live:
                cause = _not_from_the_defaults(store, change.live) or (from_settings if change.live.owner else None)
                if cause:
                    yield f"change {cause}", f"{named}  {change.live.url}"
                elif handles := _handles_dropped(change, change.live):
                    yield f"drop {', '.join(handles)}, added in the UI", f"{named}  {change.live.url}"
            elif from_settings:  # a config may have turned this resource off, which only the other resources can show
                yield f"add to {from_settings}", named
            elif neighbours and not owned:
                yield f"start a second installation beside {neighbours}, which a config named", named


def _why_not_the_defaults(owned: list[tuple[Store, Live]]) -> str | None:
    """Why the installation as a whole may not have been pushed from the defaults."""
    origins = {marker.origin(live.body) for _, live in owned}
    # A push that recorded this origin passed these checks or had --defaults, even if it was then cut short.
    if Origin.DEFAULTS in origins:
        return None
    if Origin.CONFIG in origins:
        return FROM_A_CONFIG
    return None if {store.fingerprint(live.body) for store, live in owned} in _RELEASED_INSTALLATIONS else INCOMPLETE


def _not_from_the_defaults(store: Store, live: Live) -> str | None:
    if origin := marker.origin(live.body):
        return FROM_A_CONFIG if origin is Origin.CONFIG else None
    fingerprint = store.fingerprint(live.body)
    if any(fingerprint in installation for installation in _RELEASED_INSTALLATIONS):
        return None
    # An import of today's default files, perhaps with fields that the server added.
    if live.key in store.wanted and not marker.in_description(live.body):
        changed = differences(store.content(live.body), store.content(store.wanted[live.key]))
        if all(difference.unasked for difference in changed):
            return None
    return UNRECORDED


def _handles_dropped(change: Change, live: Live) -> list[str]:
    """A push undoes edits made in the UI. But with no config, the UI is the only place to give an @handle."""
    kept = "" if change.action is Action.DELETE else change.body.get("message") or ""
    return sorted(set(_HANDLE.findall(live.body.get("message") or "")) - set(_HANDLE.findall(kept)))
