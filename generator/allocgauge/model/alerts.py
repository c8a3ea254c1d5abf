"""An alert's defaults. The config may change its thresholds, duration and severity."""

from dataclasses import dataclass
from typing import Literal

from allocgauge.model.signals import Signal

Severity = Literal["critical", "warning", "info"]

# The dimensions that an override may name. Where several apply to one series, the first wins.
OVERRIDE_DIMS = ("job", "queue", "pool", "namespace", "team")


@dataclass(frozen=True, eq=False)
class Alert:
    name: str
    signal: Signal
    by: tuple[str, ...]  # `cluster` is always added
    summary: str
    impact: str
    steps: tuple[str, ...]
    board: str
    minutes: int
    op: Literal[">", ">=", "<", "missing"] = ">"
    critical: float = 0
    warning: float | None = None
    severity: Severity = "critical"  # at the critical threshold; the warning threshold is one step milder

    @property
    def override_dims(self) -> tuple[str, ...]:
        return () if self.op == "missing" else tuple(dim for dim in OVERRIDE_DIMS if dim in self.signal.formula.dims)
