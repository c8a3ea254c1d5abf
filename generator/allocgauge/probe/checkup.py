"""The result of `doctor`, on either backend, and its text."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from allocgauge.config.model import Config
from allocgauge.model.diagnosis import Cause, State
from allocgauge.model.pack import Pack
from allocgauge.model.signals import Signal
from allocgauge.probe.findings import NO_TELEMETRY
from allocgauge.probe.text import printable


class Verdict(NamedTuple):
    subject: str
    state: State
    detail: str
    series: int = 0


@dataclass(frozen=True)
class Checkup:
    title: str
    verdicts: Sequence[Verdict]
    findings: Sequence[Cause]
    section: str = ""  # of the config
    remark: str = ""

    @property
    def absent(self) -> bool:
        return any(finding.id == NO_TELEMETRY for finding in self.findings)

    @property
    def healthy(self) -> bool:
        return State.FAULT not in {one.state for one in self.verdicts} | {one.state for one in self.findings}


def explained(signal: Signal, cause: Cause, findings: list[Cause]) -> Verdict:
    """The verdict on a signal with no data. A cause that has a fix joins the findings, so that it is told once."""
    if not cause.fix:
        return Verdict(signal.id, cause.state, cause.says)
    if cause not in findings:
        findings.append(cause)
    return Verdict(signal.id, cause.state, f"no data; see {cause.id}")


def custom_metrics(pack: Pack, verdicts: Sequence[Verdict]) -> str:
    series = {signal: verdict.series for signal, verdict in zip(pack.signals, verdicts, strict=False)}
    estimates = pack.diagnosis.custom_metrics(series) if any(series.values()) else {}
    each = ", ".join(f"{source} {f'about {count:,}' if count else 'none'}" for source, count in estimates.items())
    return each and f"Custom metrics that each source would cost on Datadog: {each}."


def excusing_absence(checkups: Sequence[Checkup], config: Config) -> list[Checkup]:
    """Few run every scheduler. One that the config does not mention may be missing, so long as another is there."""
    any_present = any(one.section and not one.absent for one in checkups)
    return [
        replace(one, findings=[replace(finding, state=State.NOTE) for finding in one.findings])
        if one.absent and any_present and one.section not in config.model_fields_set
        else one
        for one in checkups
    ]


def lines(checkups: Sequence[Checkup]) -> Iterator[str]:
    """Findings come last, where a terminal leaves them in sight."""
    for checkup in checkups:
        if checkup.verdicts:
            yield checkup.title
            width = max(len(verdict.subject) for verdict in checkup.verdicts)
            for one in checkup.verdicts:
                yield printable(f"  {one.state.value:10}{one.subject:{width}}  {one.detail}")
            if checkup.remark:
                yield f"  {checkup.remark}"
            yield ""
    for checkup in checkups:
        for finding in checkup.findings:
            yield from finding_lines(checkup.title, finding)
            yield ""
    states = Counter(verdict.state for checkup in checkups for verdict in checkup.verdicts)
    tally = ", ".join(f"{states[state]} {state.value}" for state in State if states[state])
    health = "Healthy" if all(checkup.healthy for checkup in checkups) else "Not healthy"
    yield f"{health}: {tally or 'no signal has data'}."


def finding_lines(title: str, finding: Cause) -> Iterator[str]:
    yield f"  {finding.state.value:10}{title}: {finding.id}"
    yield printable(f"{'':12}{finding.says}")
    yield printable(f"{'':12}Fix: {finding.fix}")
