"""Whether each signal has data in Prometheus, and if not, why."""

from collections.abc import Sequence

from allocgauge.model.diagnosis import Cause, State
from allocgauge.model.signals import Signal
from allocgauge.probe.checkup import Checkup, Verdict, custom_metrics, explained
from allocgauge.probe.config_names import examine_names
from allocgauge.probe.findings import NO_TELEMETRY, findings, listing
from allocgauge.probe.prometheus_api import QueryFailed, QueryTooLong
from allocgauge.probe.telemetry import PrometheusTelemetry

_TOO_LONG = Cause("query-length", State.FAULT, "The server refuses the longer queries.", QueryTooLong.fix)


def examine(telemetry: PrometheusTelemetry) -> list[Checkup]:
    pack, setup, causes = telemetry.pack, findings(telemetry), list[Cause]()
    absent = any(finding.id == NO_TELEMETRY for finding in setup)
    verdicts = [] if absent else [_judge(telemetry, signal, setup, causes) for signal in pack.signals]
    costs = custom_metrics(pack, verdicts) if pack.uses_datadog(telemetry.config) else ""
    return [Checkup(pack.title, verdicts, [*causes, *setup], pack.name, costs), examine_names(telemetry)]


def _judge(telemetry: PrometheusTelemetry, signal: Signal, setup: Sequence[Cause], causes: list[Cause]) -> Verdict:
    def fault(detail: str) -> Verdict:
        return Verdict(signal.id, State.FAULT, detail)

    if gap := telemetry.queries.dialect.source.lacking.get(signal.id):
        return Verdict(signal.id, State.OFF, gap.text)
    tree = telemetry.tree(signal, ("cluster", *signal.per))
    try:
        count = telemetry.count_of(telemetry.queries.dialect.compile(tree))
    except QueryTooLong:
        return explained(signal, _TOO_LONG, causes)
    except QueryFailed as error:
        return fault(str(error))
    if faults := [one.id for one in setup if one.state == State.FAULT and telemetry.affects(one, signal)]:
        return fault(f"{f'{count} series, in doubt' if count else 'no data'}; see {listing(faults)}")
    if count:
        return Verdict(signal.id, State.OK, f"{count} series", count)
    if cause := telemetry.cause_of_absence(signal):
        return explained(signal, cause, causes)
    if lacking := telemetry.spelt(metric for metric in telemetry.metrics_of(signal) if not telemetry.count(metric)):
        return fault(f"no data; of the metrics that it can read, these do not arrive: {listing(lacking)}")
    return fault("no data, although its metrics arrive; check that no relabelling changes their labels")
