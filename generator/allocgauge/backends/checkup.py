"""The result of `doctor`, on either backend, and its text."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from textwrap import wrap
from typing import NamedTuple

from allocgauge.config.model import Config
from allocgauge.model.diagnosis import Cause, State
from allocgauge.model.signals import Signal
from allocgauge.pack import Pack
from allocgauge.tables.text import printable

NO_TELEMETRY, LEFT_OUT = "no-telemetry", "left-out"
_WIDTH = 120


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
    section: str = ""  # of the config
    remark: str = ""
    counts: bool = True  # in the last line, unless its verdicts only repeat what findings say

    @property
    def absent(self) -> bool:
        return any(finding.id == NO_TELEMETRY for finding in self.findings)

    @property
    def healthy(self) -> bool:
        return State.FAULT not in {one.state for one in self.verdicts} | {one.state for one in self.findings}


def no_telemetry(pack: Pack, setup: str) -> Cause:
    fix = f"{setup} If you do not run it, set {pack.name}.enabled: false."
    return Cause(NO_TELEMETRY, State.FAULT, f"No metric of {pack.title} arrives.", fix)


def explained(signal: Signal, cause: Cause, findings: list[Cause]) -> Verdict:
    """The verdict on a signal with no data. A cause that has a fix joins the findings, so that it is told once."""
    if not cause.fix:
        return Verdict(signal.id, cause.state, cause.says)
    if all(cause.id != one.id for one in findings):
        findings.append(cause)
    return Verdict(signal.id, cause.state, f"no data; see {cause.id}", causes=(cause.id,))


def custom_metrics(pack: Pack, verdicts: Sequence[Verdict]) -> str:
    series = {signal: verdict.series for signal, verdict in zip(pack.signals, verdicts, strict=False)}
    estimates = pack.diagnosis.custom_metrics(series) if any(series.values()) else {}
    each = ", ".join(f"{source} {f'about {count:,}' if count else 'none'}" for source, count in estimates.items())
    return each and f"Custom metrics that each source would cost on Datadog: {each}."


def excusing_absence(checkups: Sequence[Checkup], config: Config) -> list[Checkup]:
    """Few run every scheduler. One that the config does not mention may be missing, so long as another is there."""
    mentioned = {pack.name for pack in config.packs if pack.is_mentioned(config)}
    any_present = any(one.section and not one.absent for one in checkups)
    return [
        replace(one, findings=[replace(finding, state=State.NOTE) for finding in one.findings])
        if one.absent and any_present and one.section not in mentioned
        else one
        for one in checkups
    ]


def lines(checkups: Sequence[Checkup]) -> Iterator[str]:
    """Each cause comes once, and first. A signal that a fault explains is listed only under it."""
    findings = [(checkup, finding) for checkup in checkups for finding in checkup.findings]
    for checkup, finding in sorted(findings, key=lambda found: found[1].state != State.FAULT):
        yield from finding_lines(checkup.title, finding)
        if affected := [one.subject for one in checkup.verdicts if finding.id in one.causes]:
            yield from wrap(
                f"Affects: {', '.join(affected)}.", _WIDTH, initial_indent=" " * 12, subsequent_indent=" " * 14
            )
        yield ""
    states = Counter[State](finding.state for _, finding in findings if finding.state == State.FAULT)
    for checkup in checkups:
        if verdicts := [one for one in checkup.verdicts if not (one.state == State.FAULT and one.causes)]:
            yield checkup.title
            width = max(len(verdict.subject) for verdict in verdicts)
            yield from (printable(f"  {one.state.value:10}{one.subject:{width}}  {one.detail}") for one in verdicts)
            if checkup.remark:
                yield f"  {checkup.remark}"
            yield ""
            states.update(one.state for one in verdicts if checkup.counts)
    tally = ", ".join(f"{states[state]} {state.value}" for state in State if states[state])
    if not all(checkup.healthy for checkup in checkups):
        yield f"Not healthy: {tally}."
    elif any(finding.id == LEFT_OUT for _, finding in findings):
        yield f"No fault in what the selector picks, but it leaves targets out: {tally}."
    else:
        yield f"Healthy: {tally or 'no signal has data'}."


def finding_lines(title: str, finding: Cause) -> Iterator[str]:
    yield f"  {finding.state.value:10}{title}: {finding.id}"
    yield printable(f"{'':12}{finding.says}")
    yield printable(f"{'':12}Fix: {finding.fix}")
