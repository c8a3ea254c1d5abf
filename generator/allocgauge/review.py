"""What can be wrong with a config whose every key is valid by itself."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import product

from allocgauge.alerting.instances import MAX_ROUTED, AlertInstance, as_written, instances, too_many_to_inherit
from allocgauge.alerting.overrides import Entry, overrides_of
from allocgauge.alerting.own_alerts import alerts_of, check_alert_names
from allocgauge.alerting.routes import Route, claims, team_routes
from allocgauge.alerting.selections import Selection, division
from allocgauge.backends.base import Queries
from allocgauge.backends.vendors import BACKENDS
from allocgauge.config.alerts import AlertSettings
from allocgauge.config.model import Config
from allocgauge.errors import Location, dotted
from allocgauge.expr import Unit
from allocgauge.kit.settings.fields import fraction_warning
from allocgauge.kit.settings.section import InvalidKey
from allocgauge.lint.catalogue import Waiver
from allocgauge.model.alerts import Alert
from allocgauge.model.dimensions import TEAM, Dimension
from allocgauge.pack import Pack

MAX_TEAMS = 200
MAX_OWNED = 2_000
_NAME_OR_NUMBER = re.compile(r"""(?<!\w)'[^']*'|\[".*"\]|[\d.]+""")
_PLACES_NAMED = 3
_PERCENTAGES = (Unit.PERCENT, Unit.CORE_PERCENT)
Warnings = Iterator[tuple[Location, str]]  # each with the key at fault


def review(config: Config) -> Warnings:
    """Raises InvalidKey for a fault, and yields a warning for what will not work as its author expects."""
    for index, text in enumerate(config.lint.waive):
        try:
            Waiver.parse(text, config.packs)
        except ValueError as error:
            raise InvalidKey(str(error), "lint", "waive", index) from None
    check_alert_names(config)
    _check_size_of_teams(config)
    for pack in config.packs:
        pack.policies(config)
        yield from _each_kind_once([*pack.warnings(config), *_review_alerts(pack, config)])


def _each_kind_once(warnings: Sequence[tuple[Location, str]]) -> Warnings:
    """Warnings that differ only in their names and numbers become one, which says where the others are."""
    kinds = defaultdict(list)
    for key, text in dict.fromkeys(warnings):
        kinds[key[0], _NAME_OR_NUMBER.sub("", text)].append((key, text))
    for (key, text), *others in kinds.values():
        places = list(dict.fromkeys(dotted(other) for other, _ in others))
        at = ", ".join(places[:_PLACES_NAMED]) + (", ..." if len(places) > _PLACES_NAMED else "")
        yield key, f"{text} ({len(others):,} more like it, at {at})" if others else text


def _check_size_of_teams(config: Config) -> None:
    owned = [name for team in config.teams.values() for names in team.match.names.values() for name in names]
    sizes = (len(config.teams), MAX_TEAMS, "teams"), (len(owned), MAX_OWNED, "names")
    for size, limit, things in sizes:
        if size > limit:
            raise InvalidKey(f"more than the limit of {limit:,} {things}", "teams")


def _review_alerts(pack: Pack, config: Config) -> Warnings:
    if not (alerts := [alert for alert in alerts_of(pack, config) if config.teams or alert.name in config.alerts]):
        return
    in_use = (backend for backend in BACKENDS.values() if pack.uses(config, backend.name))
    backends = {backend.title: backend.queries(pack, config) for backend in in_use}
    enabled = []
    for alert in alerts:
        if resolved := instances(pack, alert, config):
            enabled.append(alert)
        yield from _waiting_for_zero(pack, alert, resolved)
        for key, warning in _alert_warnings(pack, alert, config, list(backends.values())):
            match key:  # a route names a dimension, but a team's `match` may have that under a pack's prefix
                case ("teams", team, "match", str(dim)):
                    key = "teams", team, "match", pack.dimension(dim).team_key
            yield key, warning
    yield from _finding_no_team(pack, enabled, config, backends)


def _waiting_for_zero(pack: Pack, alert: Alert, resolved: Sequence[AlertInstance]) -> Warnings:
    """A threshold of "below 1" on a count or an amount is meant for a 0, which some signals never give."""
    transient = [dim.name for dim in pack.dimensions if dim.transient and dim.name in alert.signal.formula.dims]
    if alert in pack.alerts or alert.op != "<" or not transient or alert.signal.unit in _PERCENTAGES:
        return
    is_count = alert.signal.unit in (Unit.COUNT, Unit.EVENTS)
    if any(instance.critical <= 1 and (is_count or instance.critical > 0) for instance in resolved):
        cause = f"where it has no {transient[0]} to count, the series of {alert.signal.id!r} is absent rather than 0"
        yield ("alerts", alert.name, "thresholds"), f"{cause}, so this alert never fires for that"


def _finding_no_team(pack: Pack, alerts: Sequence[Alert], config: Config, backends: Mapping[str, Queries]) -> Warnings:
    """Names the alerts that cannot reach the teams which go by the `team` label, and that have no other route."""
    if not (by_label := {name for name, _, _ in claims(pack, config, [TEAM])}):
        return
    lost: dict[str, list[str]] = defaultdict(list)  # the backends, by the alert's name
    for alert, (title, queries) in product(alerts, backends.items()):
        own = config.alerts.get(alert.name, AlertSettings())
        if (own.labels or own.handles) and not pack.looked_up(alert):
            continue
        routes = team_routes(pack, alert, config)
        reached = {route.labels[TEAM] for route in routes if not _matches_nothing(queries, alert, route)}
        if not (by_label <= reached if pack.looked_up(alert) else reached):
            lost[alert.name].append(title)
    if lost:
        names = (name if len(titles) == len(backends) else f"{name} (on {titles[0]})" for name, titles in lost.items())
        cause = f"these alerts cannot find a `team` label, and take the default route: {', '.join(names)}"
        yield ("teams",), f"{cause}. Let teams match what they name, or give `labels` to those that no team can own"


def _matches_nothing(queries: Queries, alert: Alert, route: Route) -> bool:
    """A signal that the backend lacks has no filter values either, but it has no warning, and no alert to lose."""
    return all(
        queries.name_warning(alert.signal, dim, name) and not queries.filter_values(alert.signal, dim, name)
        for dim, names in route.names.items()
        for name in names
    )


def _alert_warnings(pack: Pack, alert: Alert, config: Config, backends: Sequence[Queries]) -> Warnings:
    overrides, teams = overrides_of(pack, alert, config), list(team_routes(pack, alert, config))
    dimensions = {dimension.name: dimension for dimension in pack.dimensions_of(alert)}
    yield from _fractions_for_percent(alert, config, overrides)
    for kind, entries in (("override", overrides), ("team", teams)):
        yield from _mistyped_names(entries, dimensions)
        yield from _shadowed(kind, entries)
    # `_finding_no_team` speaks for the teams where a backend cannot look a dimension up.
    found = pack.looked_up(alert)
    for entries in (overrides, [route for route in teams if not (found and found.name in route.names)]):
        for backend in backends:
            yield from _unmatched_on(backend, alert, entries)
    if too_many_to_inherit(overrides):
        warning = f"routes by team times other overrides exceed {MAX_ROUTED:,}, so those do not keep their team's route"
        yield ("alerts", alert.name, "overrides"), warning
    if alert not in pack.alerts:
        for queries in backends:
            yield from ((("alerts", alert.name, key), text) for key, text in queries.own_alert_warnings(alert))


def _fractions_for_percent(alert: Alert, config: Config, overrides: Sequence[Entry]) -> Warnings:
    if alert.name not in config.alerts or alert.signal.unit not in _PERCENTAGES:
        return
    for key, tuning in [
        (("alerts", alert.name), config.alerts[alert.name]),
        *((entry.key, entry.settings) for entry in overrides),
    ]:
        for level, value in tuning.thresholds:
            if warning := fraction_warning(value):
                yield (*key, "thresholds", level), warning


def _mistyped_names(entries: Sequence[Entry | Route], dimensions: Mapping[str, Dimension]) -> Warnings:
    for entry in entries:
        for dim, names in entry.names.items():
            # One warning for each key, since a team's `a.b` is listed again as `a.b.*`, for what lies below it.
            if warning := next(filter(None, (_mistyped(dimensions[dim], name) for name in names)), None):
                yield (*entry.key, dim), warning


def _mistyped(dimension: Dimension, name: str) -> str:
    if len(parts := re.split(r"\s*[,|]\s*", name)) > 1:
        return f"{name!r} is one name; for several, write {dimension.name}: {json.dumps(parts, ensure_ascii=False)}"
    if re.search(r"\.\+|^\^|\$$", name) or (".*" in name and not dimension.nested):
        return f"{name!r} is no regular expression here; only * has a meaning, and it stands for any text"
    return dimension.name_warning(name)


def _shadowed(kind: str, entries: Sequence[Entry | Route]) -> Warnings:
    parts, _ = division((entry.names for entry in entries), as_written).of(Selection())
    for place, entry in enumerate(entries):
        if place not in parts:
            key = (*entry.key, *entry.names) if len(entry.names) == 1 else entry.key
            yield key, f"never applies, since an earlier {kind} has all that it names; put the narrower one first"


def _unmatched_on(backend: Queries, alert: Alert, entries: Sequence[Entry | Route]) -> Warnings:
    first_with: dict[tuple[str, ...], str] = {}
    for entry in entries:
        for dim, names in entry.names.items():
            for name in names:
                values = backend.filter_values(alert.signal, dim, name)
                if warning := backend.name_warning(alert.signal, dim, name):
                    yield (*entry.key, dim), warning
                elif values and (other := first_with.setdefault((dim, *values), name)) != name:
                    yield (*entry.key, dim), f"on Datadog, {name!r} has the same tag as {other!r}, which wins"
