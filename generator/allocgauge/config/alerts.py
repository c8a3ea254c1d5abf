"""What the config may change about an alert, for everyone or for some, and the user's own alerts."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from allocgauge.model.alerts import Severity
from allocgauge.model.settings.fields import Amount, AmountOrOff, DimensionNames, Handles, LabelName, Name, Seconds
from allocgauge.model.settings.section import InvalidKey, Section

_LONGEST_DATADOG_WINDOW = 7 * 86400


class Thresholds(Section):
    critical: Amount | None = None
    """The value at which the alert fires with its severity."""
    warning: AmountOrOff | None = None
    """A milder value, at which it fires one severity lower, or `off`."""


class Routing(Section):
    labels: dict[LabelName, str] = {}
    """Labels for the Prometheus alert, and tags for the monitor."""
    notify: Handles | None = None
    """Handles for the Datadog monitor's message. Alertmanager routes on labels instead."""

    @model_validator(mode="after")
    def _no_reserved_label(self) -> Self:
        for label in ("severity", "alertname", "override"):
            if label in self.labels:
                raise InvalidKey("allocgauge sets this label itself", "labels", label)
        return self


class Tuning(Routing):
    enabled: bool | None = None
    """Whether the alert exists."""
    thresholds: Thresholds = Thresholds()
    duration: Annotated[Seconds, Field(le=_LONGEST_DATADOG_WINDOW)] | None = None
    """How long the condition must hold."""
    severity: Severity | None = None
    """The `severity` label, and the monitor's priority."""
    annotations: dict[LabelName, str] = {}
    """Plain text for the Prometheus alert's annotations, and for the monitor's message."""


class Override(Tuning):
    """`config_class` adds a key for each of the packs' dimensions."""

    @property
    def names(self) -> dict[str, tuple[str, ...]]:
        """By dimension."""
        return {key: value for key, value in self if key not in Tuning.model_fields and value}


class AlertSettings(Tuning):
    signal: Name | None = None
    """Makes this an alert of your own, on any id from `allocgauge signals`. It needs `thresholds.critical`."""
    by: DimensionNames | None = None
    """Your own alert fires for each value of these dimensions. The default is the signal's usual grouping."""
    when: Literal["above", "at-least", "below"] | None = None
    """Where your own alert's figure must be, against a threshold. The default is `above`."""
    overrides: tuple[Override, ...] = ()
    """Other settings for some of what the alert judges. `*` in a name is a wildcard."""
