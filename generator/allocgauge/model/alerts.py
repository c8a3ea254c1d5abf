"""An alert's defaults and its notification's text. The config may change its thresholds, duration and severity."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from allocgauge.expr import Expr, Fact, Formula, Metric
from allocgauge.model.signals import Signal

Severity = Literal["critical", "warning", "info"]


PROMETHEUS, DATADOG = "prometheus", "datadog"


@dataclass(frozen=True)
class Step:
    """A step for the responder. A notification fills in each `{dimension}`; single quotes keep it whole in a shell."""

    text: str
    only: tuple[str, ...] = ()  # show it only for these backends or ids of sources; by default, for all

    def suits(self, sources: Collection[str]) -> bool:
        return not self.only or any(source in sources for source in self.only)


@dataclass(frozen=True)
class Detail:
    """A line that Prometheus looks up as it writes a notification. Its text is like a step's, and may hold `{value}`.

    The query runs for every pending or firing alert at every evaluation, so it must be cheap.
    """

    text: str
    formula: Formula
    about: tuple[str, ...] | None = None  # the dimensions that pick its series, if fewer than the alert's will do
    each: tuple[str, ...] = ()  # repeat the line for the few largest series, grouped by these dimensions
    with_zeros: bool = False  # with `each`, a series that reads 0 gets a line too


@dataclass(frozen=True, eq=False)
class Alert:
    name: str
    signal: Signal
    by: tuple[str, ...]  # `cluster` is always added
    summary: str
    impact: str
    steps: tuple[Step, ...]
    board: str
    minutes: int
    op: Literal[">", ">=", "<", "missing"] = ">"
    critical: float = 0
    warning: float | None = None
    severity: Severity = "critical"  # at the critical threshold; the warning threshold is one step milder
    warning_only_informs: bool = False  # the warning threshold has the severity `info`, unless the config sets one
    details: tuple[Detail, ...] = ()
    except_for: Expr | None = None  # in Prometheus, the alert does not fire for what has a series here
    critical_if: Expr | None = None  # in Prometheus, only what has a series here can pass the critical threshold
    # Given the config, the text for each `{name}` in the steps that is no dimension. It must be safe in a template.
    from_config: Callable[[Any], Mapping[str, str]] = lambda config: {}
    # Given the config, the subjects that the alert never fires for. Each has names in one dimension or several.
    left_out: Callable[[Any], Sequence[Mapping[str, Sequence[str]]]] = lambda config: ()
    heartbeat: Metric | Fact | None = None  # for `missing`: one metric that has data whenever the signal has
    # The alerts that add nothing to this one, where the dimensions that both have agree, unless they are more severe.
    implies: tuple["Alert", ...] = ()

    def steps_for(self, config: object) -> tuple[Step, ...]:
        steps = self.steps
        for name, text in self.from_config(config).items():
            steps = tuple(replace(step, text=step.text.replace(f"{{{name}}}", text)) for step in steps)
        return steps
