"""What `doctor` finds on any backend: a verdict on each signal or target, and the causes behind the verdicts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from allocgauge.model.diagnosis import Cause, State
from allocgauge.model.signals import Signal
from allocgauge.pack import Pack

NO_TELEMETRY, LEFT_OUT = "no-telemetry", "left-out"


class Verdict(NamedTuple):
    subject: str
    state: State
    detail: str
    series: int = 0
    causes: tuple[str, ...] = ()  # the ids of the findings that explain it


@dataclass(frozen=True)
class Checkup:
    title: str
    verdicts: Sequence[Verdict]
    findings: Sequence[Cause]
    section: str = ""  # the pack's key in the config, if these are the verdicts on its signals
    remark: str = ""
    counts: bool = True  # its verdicts count in the closing tally. They do not if they only repeat findings

    @property
    def absent(self) -> bool:
        return any(finding.id == NO_TELEMETRY for finding in self.findings)

    @property
    def healthy(self) -> bool:
        states = [verdict.state for verdict in self.verdicts] + [finding.state for finding in self.findings]
        return State.FAULT not in states


def no_telemetry(pack: Pack, setup: str) -> Cause:
    fix = f"{setup} If you do not run it, set {pack.name}.enabled: false."
    return Cause(NO_TELEMETRY, State.FAULT, f"No metric of {pack.title} arrives.", fix)


def explained(signal: Signal, cause: Cause, findings: list[Cause]) -> Verdict:
    """The verdict on a signal with no data. A cause that has a fix joins the findings, so that it is told once."""
    if not cause.fix:
        return Verdict(signal.id, cause.state, cause.says)
    if all(cause.id != finding.id for finding in findings):
        findings.append(cause)
    return Verdict(signal.id, cause.state, f"no data; see {cause.id}", causes=(cause.id,))


def custom_metrics(pack: Pack, verdicts: Sequence[Verdict]) -> str:
    series = {signal: verdict.series for signal, verdict in zip(pack.signals, verdicts, strict=False)}
    estimates = pack.diagnosis.custom_metrics(series) if any(series.values()) else {}
    each = ", ".join(f"{source} {f'about {count:,}' if count else 'none'}" for source, count in estimates.items())
    return each and f"Custom metrics that each source would cost on Datadog: {each}."
