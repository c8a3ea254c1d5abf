"""An alert and its config, resolved into instances that never overlap: the default, and one for each override."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from allocgauge.config.alerts import AlertSettings, Tuning
from allocgauge.config.model import Config
from allocgauge.errors import Location, nearest
from allocgauge.expr import Match
from allocgauge.model.alerts import Alert, Severity
from allocgauge.model.names import slug
from allocgauge.model.pack import Pack
from allocgauge.model.settings.section import InvalidKey

# A wide override lists every narrower one that it gives way to, so mixing many of both grows as their product.
MAX_PRECEDENCES = 100_000
MILDER = {"critical": "warning", "warning": "info", "info": "none"}


@dataclass(frozen=True)
class AlertInstance:
    alert: Alert
    critical: float
    warning: float | None
    seconds: int
    severity: Severity
    labels: Mapping[str, str]
    notify: tuple[str, ...] = ()
    enabled: bool = True
    scope: Match | None = None
    left_out: tuple[Match, ...] = ()

    @property
    def where(self) -> tuple[Match, ...]:
        return *([self.scope] if self.scope else []), *self.left_out

    @property
    def key(self) -> str:
        """Stable while the override's first value stays, and safe as a file name, a label and a tag."""
        return self.alert.name + (f"-{self.override}" if self.override else "")

    @cached_property
    def override(self) -> str:
        return slug(self.scope.dim, self.scope.values[0]) if self.scope else ""


def instances(pack: Pack, alert: Alert, config: Config) -> list[AlertInstance]:
    settings, here = config.alerts.get(alert.name, AlertSettings()), ("alerts", alert.name)
    declared = AlertInstance(alert, alert.critical, alert.warning, alert.minutes * 60, alert.severity, {})
    default, dims = _tuned(declared, settings, here), pack.override_dims(alert)
    taken = _scopes(alert, dims, settings, here)
    left_out = [Match(dim, tuple(taken[dim]), negate=True) for dim in dims if dim in taken]
    narrower = {match.dim: tuple(left_out[:index]) for index, match in enumerate(left_out)}
    scopes = [Match(dim, names) for one in settings.overrides for dim, names in one.names.items()]
    if sum(len(match.values) for one in scopes for match in narrower[one.dim]) > MAX_PRECEDENCES:
        cause = f"wide overrides times narrower ones exceed the limit of {MAX_PRECEDENCES:,}; list several names in one"
        raise InvalidKey(cause, *here, "overrides")
    overridden = [
        replace(_tuned(default, override, (*here, "overrides", index)), scope=scope, left_out=narrower[scope.dim])
        for index, (override, scope) in enumerate(zip(settings.overrides, scopes, strict=True))
    ]
    return [one for one in (replace(default, left_out=tuple(left_out)), *overridden) if one.enabled]


def _scopes(alert: Alert, dims: tuple[str, ...], settings: AlertSettings, here: Location) -> dict[str, dict[str, None]]:
    taken: dict[str, dict[str, None]] = defaultdict(dict)
    for index, override in enumerate(settings.overrides):
        if len(override.names) != 1:
            raise InvalidKey(f"an override needs exactly one of {', '.join(dims)}", *here, "overrides", index)
        [(dim, names)] = override.names.items()
        if dim not in dims:
            hint = nearest(dim, dims) if dims else "it takes no overrides"
            raise InvalidKey(f"{alert.name} has no {dim}; {hint}", *here, "overrides", index, dim)
        for value in names:
            if value in taken[dim]:
                raise InvalidKey(f"{value!r} already has an override", *here, "overrides", index, dim)
            taken[dim][value] = None
    return taken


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
        labels={**base.labels, **tuning.labels},
        notify=base.notify if tuning.notify is None else tuning.notify,
        enabled=base.enabled if tuning.enabled is None else tuning.enabled,
    )
