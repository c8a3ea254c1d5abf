"""One run of `doctor` on any backend, and its text."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from textwrap import wrap

from allocgauge.backends.base import Connection
from allocgauge.backends.checkup import LEFT_OUT, NO_TELEMETRY, Checkup
from allocgauge.config.model import Config
from allocgauge.documents import Document
from allocgauge.model.diagnosis import Cause, State
from allocgauge.pack import Pack
from allocgauge.probe.config_names import examine_names
from allocgauge.tables.table import Column
from allocgauge.tables.terminal import aligned
from allocgauge.tables.text import printable

_WIDTH = 120
_COLUMNS = Column(width=8), Column(kind="name"), Column()


def examine(
    connection: Connection, packs: Sequence[Pack], config: Config, build: Callable[[Config], list[Document]]
) -> list[Checkup]:
    checkups = []
    for pack in packs:
        checkups += [*connection.examine(pack, config), examine_names(connection.telemetry(pack, config))]
    return _excusing_absence([*checkups, *connection.examine_documents(config, checkups, build)], config)


def _excusing_absence(checkups: Sequence[Checkup], config: Config) -> list[Checkup]:
    """Few sites run every scheduler, so one that the config does not mention may be missing if another is there."""
    mentioned = {pack.name for pack in config.packs if pack.is_mentioned(config)}
    any_present = any(checkup.section and not checkup.absent for checkup in checkups)
    return [
        replace(checkup, findings=[replace(finding, state=State.NOTE) for finding in checkup.findings])
        if checkup.absent and any_present and checkup.section not in mentioned
        else checkup
        for checkup in checkups
    ]


def lines(checkups: Sequence[Checkup]) -> Iterator[str]:
    """The findings come first, each once. A signal that a fault explains is listed only under that fault."""
    findings = [(checkup, finding) for checkup in checkups for finding in checkup.findings]
    for checkup, finding in sorted(findings, key=lambda found: found[1].state != State.FAULT):
        yield from _finding_lines(checkup.title, finding)
        if affected := [verdict.subject for verdict in checkup.verdicts if finding.id in verdict.causes]:
            yield from wrap(
                f"Affects: {', '.join(affected)}.", _WIDTH, initial_indent=" " * 12, subsequent_indent=" " * 14
            )
        yield ""
    states = Counter[State](finding.state for _, finding in findings if finding.state == State.FAULT)
    for checkup in checkups:
        if verdicts := [
            verdict for verdict in checkup.verdicts if not (verdict.state == State.FAULT and verdict.causes)
        ]:
            yield checkup.title
            cells = [(verdict.state.value, verdict.subject, verdict.detail) for verdict in verdicts]
            yield from (f"  {line}" for line in aligned(_COLUMNS, cells))
            if checkup.remark:
                yield f"  {checkup.remark}"
            yield ""
            states.update(verdict.state for verdict in verdicts if checkup.counts)
    tally = ", ".join(f"{states[state]} {state.value}" for state in State if states[state])
    if not all(checkup.healthy for checkup in checkups):
        yield f"Not healthy: {tally}."
    elif any(finding.id == LEFT_OUT for _, finding in findings):
        yield f"No fault in what the selector picks, but it leaves targets out: {tally}."
    else:
        yield f"Healthy: {tally or 'no signal has data'}."


def fault_lines(connections: Sequence[Connection], config: Config, any_present: bool) -> Iterator[str]:
    """For `init`: the faults that `doctor` would find. One pack may have no telemetry, so long as another has."""
    for connection in connections:
        for pack in config.packs:
            for finding in connection.findings(pack, config):
                if finding.state == State.FAULT and not (any_present and finding.id == NO_TELEMETRY):
                    yield from (*_finding_lines(pack.title, finding), "")


def _finding_lines(title: str, finding: Cause) -> Iterator[str]:
    yield f"  {finding.state.value:10}{title}: {finding.id}"
    yield printable(f"{'':12}{finding.says}")
    yield printable(f"{'':12}Fix: {finding.fix}")
