"""Whether each signal has data on a Datadog account, and if not, why."""

from allocgauge.backends.base import QueryFailed
from allocgauge.backends.checkup import Checkup, Verdict, custom_metrics, explained, no_telemetry
from allocgauge.backends.datadog.doctor import survey
from allocgauge.backends.datadog.telemetry import GUARDED, DatadogTelemetry
from allocgauge.model.diagnosis import Cause, State
from allocgauge.model.signals import Signal, Unavailable


def examine_signals(telemetry: DatadogTelemetry) -> Checkup:
    pack, findings = telemetry.pack, list[Cause]()
    if lapses := [*survey.lapses(telemetry)]:
        return Checkup(pack.title, (), lapses, pack.name)
    verdicts = [_judge(telemetry, signal, findings) for signal in pack.signals]
    if all(verdict.state != State.OK for verdict in verdicts):
        fixes = dict.fromkeys(finding.fix for finding in findings if finding.state == State.FAULT)
        if fixes and not any(map(telemetry.arrives, telemetry.queries.source.names)):
            return Checkup(pack.title, (), [no_telemetry(pack, " ".join(fixes))], pack.name)
    findings += survey.findings(telemetry)
    return Checkup(pack.title, verdicts, findings, pack.name, custom_metrics(pack, verdicts))


def _judge(telemetry: DatadogTelemetry, signal: Signal, findings: list[Cause]) -> Verdict:
    variant, tree = telemetry.queries.variant(signal), telemetry.tree(signal, ("cluster", *signal.per))
    if not tree:
        return Verdict(signal.id, State.WITHHELD, variant.text if isinstance(variant, Unavailable) else "unavailable")
    try:
        if figures := telemetry.read(tree):
            detail = f"{len(figures)} series" + ", approximate" * bool(telemetry.caveat(signal))
            return Verdict(signal.id, State.OK, detail, len(figures))
    except QueryFailed as error:
        return Verdict(signal.id, State.FAULT, str(error))
    cause = telemetry.cause_of_absence(signal, tree)
    return explained(signal, cause, findings) if cause else Verdict(signal.id, State.WITHHELD, GUARDED)
