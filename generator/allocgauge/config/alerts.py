"""What the config may change about an alert, for everyone or for some."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Annotated

from allocgauge.config.section import InvalidKey, Section
from allocgauge.model.alerts import OVERRIDE_DIMS, Severity

if TYPE_CHECKING:
    from pydantic import Field

    from allocgauge.config.fields import Amount, AmountOrOff, Handles, LabelName, Names, Seconds

_LONGEST_DATADOG_WINDOW = 7 * 86400


@dataclass(frozen=True, kw_only=True)
class Thresholds(Section):
    critical: Amount | None = None
    """The value at which the alert fires with its severity."""
    warning: AmountOrOff | None = None
    """A milder value, at which it fires one severity lower, or `off`."""


@dataclass(frozen=True, kw_only=True)
class Tuning(Section):
    enabled: bool | None = None
    """Whether the alert exists."""
    thresholds: Thresholds = Thresholds()
    duration: Annotated[Seconds, Field(le=_LONGEST_DATADOG_WINDOW)] | None = None
    """How long the condition must hold."""
    severity: Severity | None = None
    """The `severity` label, and the monitor's priority."""
    labels: dict[LabelName, str] = field(default_factory=dict)
    """Labels for the Prometheus alert, and tags for the monitor."""
    notify: Handles | None = None
    """Handles for the Datadog monitor's message. Alertmanager routes on labels instead."""

    def __post_init__(self) -> None:
        for label in ("severity", "alertname", "override"):
            if label in self.labels:
                raise InvalidKey("allocgauge sets this label itself", "labels", label)


@dataclass(frozen=True, kw_only=True)
class Override(Tuning):
    job: Names = ()
    """The jobs that the override is for. Give exactly one of job, queue, pool, namespace and team."""
    queue: Names = ()
    """The queues, by full path."""
    pool: Names = ()
    """The node pools."""
    namespace: Names = ()
    """The namespaces."""
    team: Names = ()
    """The values of the team label."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if sum(bool(getattr(self, dim)) for dim in OVERRIDE_DIMS) != 1:
            raise ValueError(f"an override needs exactly one of {', '.join(OVERRIDE_DIMS)}")

    @property
    def dim(self) -> str:
        return next(dim for dim in OVERRIDE_DIMS if getattr(self, dim))

    @property
    def values(self) -> tuple[str, ...]:
        return tuple(getattr(self, self.dim))


@dataclass(frozen=True, kw_only=True)
class AlertSettings(Tuning):
    overrides: tuple[Override, ...] = ()
    """Other settings for some jobs, queues, pools, namespaces or teams. The default rule leaves those out."""
