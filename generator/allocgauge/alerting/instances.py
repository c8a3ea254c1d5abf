"""Splits an alert into instances by its overrides and teams. No series belongs to two instances."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from allocgauge.alerting.overrides import Entry, overrides_of
from allocgauge.alerting.routes import Route, inherited_routes, is_for_a_team, team_routes
from allocgauge.alerting.selections import FilterValues, Selection, division, region
from allocgauge.config.alerts import AlertSettings, Routing, Tuning
from allocgauge.config.model import Config
from allocgauge.errors import Location
from allocgauge.kit.settings.section import InvalidKey
from allocgauge.model.alerts import Alert, Severity
from allocgauge.pack import Pack

# A wide override (a namespace) excludes by name every narrower override (a job) that wins over it.
# So the number of excluded names grows as the product of the two kinds.
MAX_PRECEDENCES = 100_000
# Instances grow as teams times overrides, since any job may be in any team's namespace.
MAX_ROUTED = 2_000
# The severity at an alert's warning threshold, by its severity at the critical threshold.
_MILDER = {"critical": "warning", "warning": "info", "info": "none"}


@dataclass(frozen=True)
class AlertInstance:
    """An alert with the settings that apply to one selection of its series."""

    alert: Alert
    critical: float
    warning: float | None
    seconds: int
    severity: Severity
    labels: Mapping[str, str] = field(default_factory=dict)
    handles: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # for Datadog, by severity
    annotations: Mapping[str, str] = field(default_factory=dict)
    enabled: bool = True
    selection: Selection = Selection()
    override: str = ""
    routes: tuple[str, ...] = ()
    warning_is_set: bool = False  # by the config

    @property
    def milder_severity(self) -> str:
        """The severity at the warning threshold."""
        only_informs = self.alert.warning_only_informs and self.severity == "critical" and not self.warning_is_set
        return "info" if only_informs else _MILDER[self.severity]

    @property
    def qualifiers(self) -> tuple[str, ...]:
        return tuple(filter(None, (self.override, *self.routes)))

    @property
    def key(self) -> str:
        return "-".join((self.alert.name, *self.qualifiers))


def as_written(dim: str, name: str) -> list[str]:
    """Takes a name as the config writes it, for checks that hold on every backend."""
    return [name]


def instances(
    pack: Pack, alert: Alert, config: Config, filter_values: FilterValues = as_written
) -> list[AlertInstance]:
    """Returns the instances with the alert's default settings, and then those of its overrides in the file's order."""
    declared = AlertInstance(alert, alert.critical, alert.warning, alert.minutes * 60, alert.severity)
    settings = config.alerts.get(alert.name, AlertSettings())
    default = _routed(_tuned(declared, settings, ("alerts", alert.name)), settings)
    overrides = overrides_of(pack, alert, config)
    regions = (region(override.names, filter_values) for override in overrides)
    left_out = [region(names, filter_values) for names in alert.left_out(config)]
    *_, judged = Selection().divided(left_out)
    if not judged:
        return []
    *selections, rest = _within_limit(judged.divided(regions), overrides)
    teams = list(team_routes(pack, alert, config))
    inherited = [] if too_many_to_inherit(overrides) else inherited_routes(overrides)
    split_by_team = _splitter(teams, filter_values)

    resolved = list(split_by_team(replace(default, selection=rest))) if rest and default.enabled else []
    for override, selection in sorted(zip(overrides, selections, strict=True), key=lambda pair: pair[0].key):
        tuned = _tuned(default, override.settings, override.key)
        if not (selection and tuned.enabled):
            continue
        kept = [] if is_for_a_team(override) else [route for route in inherited if _adds_to(route, override.settings)]
        split_by_kept = _splitter(kept, filter_values)
        for of_team in split_by_team(replace(tuned, selection=selection, override=override.name)):
            resolved += [_routed(instance, override.settings) for instance in split_by_kept(of_team)]
        if teams and len(resolved) > len(overrides) + MAX_ROUTED:
            cause = f"overrides times teams exceed the limit of {MAX_ROUTED:,}; also name a namespace or queue in each"
            raise InvalidKey(cause, "alerts", alert.name, "overrides")
    return resolved


def too_many_to_inherit(overrides: Sequence[Entry]) -> bool:
    """Whether splitting every other override by the routes of the `team:` overrides would give too many instances."""
    return len(inherited_routes(overrides)) * sum(not is_for_a_team(entry) for entry in overrides) > MAX_ROUTED


def _within_limit(selections: Iterator[Selection | None], overrides: Sequence[Entry]) -> list[Selection | None]:
    """Lists the selections, and stops with an error as soon as they exclude too many names."""
    checked, left_out = [], 0
    for override, selection in zip(overrides, selections, strict=False):
        checked.append(selection)
        left_out += selection.names_left_out if selection else 0
        if left_out > MAX_PRECEDENCES:
            cause = f"wide overrides times narrower ones exceed the limit of {MAX_PRECEDENCES:,}"
            raise InvalidKey(f"{cause}; list several names in one", *override.key[:-1])
    return [*checked, *selections]


def _splitter(
    routes: Sequence[Route], filter_values: FilterValues
) -> Callable[[AlertInstance], Iterator[AlertInstance]]:
    by_route = division((route.names for route in routes), filter_values)

    def split(whole: AlertInstance) -> Iterator[AlertInstance]:
        """Yields an instance for the series that no route takes, and then one for each route that takes some."""
        parts, rest = by_route.of(whole.selection)
        if rest:
            yield replace(whole, selection=rest)
        for place, part in parts.items():
            yield replace(_routed(whole, routes[place]), selection=part, routes=(*whole.routes, routes[place].name))

    return split


def _adds_to(route: Route, override: Routing) -> bool:
    """Whether the route sets a label, or handles, that the override does not set itself."""
    return bool(route.labels.keys() - override.labels.keys() or route.handles.keys() - override.handles.keys())


def _routed(base: AlertInstance, to: Route | Routing) -> AlertInstance:
    return replace(base, labels={**base.labels, **to.labels}, handles={**base.handles, **to.handles})


def _tuned(base: AlertInstance, tuning: Tuning, here: Location) -> AlertInstance:
    """Applies the settings that `tuning` gives, other than its route. `here` is its key in the config, for errors."""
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
        warning_is_set=base.warning_is_set or tuning.thresholds.warning is not None,
        seconds=base.seconds if tuning.duration is None else tuning.duration,
        severity=tuning.severity or base.severity,
        annotations={**base.annotations, **tuning.annotations},
        enabled=base.enabled if tuning.enabled is None else tuning.enabled,
    )
