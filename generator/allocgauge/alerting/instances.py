"""An alert and its config, resolved into instances that never overlap: one for each override and team, and the rest."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from allocgauge.alerting.overrides import Entry, overrides_of
from allocgauge.alerting.routes import Route, inherited_routes, is_for_a_team, team_routes
from allocgauge.alerting.selections import Region, Selection, Spell, region
from allocgauge.config.alerts import AlertSettings, Routing, Tuning
from allocgauge.config.model import Config
from allocgauge.errors import Location
from allocgauge.kit.settings.section import InvalidKey
from allocgauge.model.alerts import Alert, Severity
from allocgauge.pack import Pack

# A wide override lists every narrower one that it gives way to, so mixing many of both grows as their product.
MAX_PRECEDENCES = 100_000
# So do teams and overrides: any job may be in any team's namespace.
MAX_ROUTED = 2_000
MILDER = {"critical": "warning", "warning": "info", "info": "none"}


@dataclass(frozen=True)
class AlertInstance:
    alert: Alert
    critical: float
    warning: float | None
    seconds: int
    severity: Severity
    labels: Mapping[str, str] = field(default_factory=dict)
    notify: tuple[str, ...] = ()
    annotations: Mapping[str, str] = field(default_factory=dict)
    enabled: bool = True
    selection: Selection = Selection()
    override: str = ""
    routes: tuple[str, ...] = ()

    @property
    def qualifiers(self) -> tuple[str, ...]:
        return tuple(filter(None, (self.override, *self.routes)))

    @property
    def key(self) -> str:
        return "-".join((self.alert.name, *self.qualifiers))


def as_written(dim: str, name: str) -> list[str]:
    return [name]


def instances(pack: Pack, alert: Alert, config: Config, spell: Spell = as_written) -> list[AlertInstance]:
    """The default comes first, and then the overrides as the file has them."""
    declared = AlertInstance(alert, alert.critical, alert.warning, alert.minutes * 60, alert.severity)
    settings = config.alerts.get(alert.name, AlertSettings())
    default = _routed(_tuned(declared, settings, ("alerts", alert.name)), settings)
    overrides = overrides_of(pack, alert, config)
    *selections, rest = _within_limit(Selection().divided(region(one.names, spell) for one in overrides), overrides)
    teams = _with_regions(team_routes(pack, alert, config), spell)
    inherited = [] if too_many_to_inherit(overrides) else _with_regions(inherited_routes(overrides), spell)

    found = list(_split(replace(default, selection=rest), teams)) if rest and default.enabled else []
    for override, selection in sorted(zip(overrides, selections, strict=True), key=lambda pair: pair[0].key):
        tuned = _tuned(default, override.settings, override.key)
        if not (selection and tuned.enabled):
            continue
        kept = [one for one in inherited if not is_for_a_team(override) and _adds_to(one[0], override.settings)]
        for of_team in _split(replace(tuned, selection=selection, override=override.name), teams):
            found += [_routed(one, override.settings) for one in _split(of_team, kept)]
        if teams and len(found) > len(overrides) + MAX_ROUTED:
            cause = f"overrides times teams exceed the limit of {MAX_ROUTED:,}; also name a namespace or queue in each"
            raise InvalidKey(cause, "alerts", alert.name, "overrides")
    return found


def too_many_to_inherit(overrides: Sequence[Entry]) -> bool:
    return len(inherited_routes(overrides)) * sum(not is_for_a_team(one) for one in overrides) > MAX_ROUTED


def _within_limit(selections: Iterator[Selection | None], overrides: Sequence[Entry]) -> list[Selection | None]:
    found, left_out = [], 0
    for override, selection in zip(overrides, selections, strict=False):
        found.append(selection)
        left_out += selection.names_left_out if selection else 0
        if left_out > MAX_PRECEDENCES:
            cause = f"wide overrides times narrower ones exceed the limit of {MAX_PRECEDENCES:,}"
            raise InvalidKey(f"{cause}; list several names in one", *override.key[:-1])
    return [*found, *selections]


def _with_regions(routes: Iterable[Route], spell: Spell) -> list[tuple[Route, Region]]:
    return [(route, region(route.names, spell)) for route in routes]


def _split(whole: AlertInstance, routes: Sequence[tuple[Route, Region]]) -> Iterator[AlertInstance]:
    *parts, rest = whole.selection.divided(one for _, one in routes)
    if rest:
        yield replace(whole, selection=rest)
    for (route, _), part in zip(routes, parts, strict=True):
        if part:
            yield replace(_routed(whole, route), selection=part, routes=(*whole.routes, route.name))


def _adds_to(route: Route, own: Routing) -> bool:
    return bool(route.labels.keys() - own.labels.keys()) or (route.notify is not None and own.notify is None)


def _routed(base: AlertInstance, to: Route | Routing) -> AlertInstance:
    return replace(base, labels={**base.labels, **to.labels}, notify=base.notify if to.notify is None else to.notify)


def _tuned(base: AlertInstance, tuning: Tuning, here: Location) -> AlertInstance:
    critical, warning = tuning.thresholds.critical, tuning.thresholds.warning
    if base.alert.op == "missing" and (critical, warning) != (None, None):
        raise InvalidKey(f"{base.alert.name} fires on missing data, and has no thresholds", *here, "thresholds")
    critical = base.critical if critical is None else critical
    warning = base.warning if warning is None else None if warning == "off" else warning
    if warning is not None and (warning <= critical if base.alert.op == "<" else warning >= critical):
        side = "above" if base.alert.op == "<" else "below"
        cause = f"the warning ({warning:g}) must be {side} the critical threshold ({critical:g}), or 'off'"
        raise InvalidKey(cause, *here, "thresholds", "warning")
    return replace(
        base,
        critical=critical,
        warning=warning,
        seconds=base.seconds if tuning.duration is None else tuning.duration,
        severity=tuning.severity or base.severity,
        annotations={**base.annotations, **tuning.annotations},
        enabled=base.enabled if tuning.enabled is None else tuning.enabled,
    )
