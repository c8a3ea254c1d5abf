"""Whether each signal has data in each of a pack's clusters, and if not, why."""

from collections.abc import Sequence

from allocgauge.backends.base import QueryFailed
from allocgauge.backends.checkup import Checkup, Verdict, custom_metrics, explained
from allocgauge.backends.prometheus.api import PrometheusApi, QueryTooLong
from allocgauge.backends.prometheus.doctor.findings import Part, Setup, name_of
from allocgauge.backends.prometheus.telemetry import PrometheusTelemetry
from allocgauge.config.model import Config
from allocgauge.expr import Match, Top
from allocgauge.model.diagnosis import Cause, State
from allocgauge.model.signals import Signal
from allocgauge.pack import Pack
from allocgauge.tables.text import listing

_MOST_NODES_READ_WHOLE, _NODES_SAMPLED = 100, 3
_TOO_LONG = Cause("query-length", State.FAULT, "The server refuses the longer queries.", QueryTooLong.fix)
_NO_PATTERNS = Cause(
    "name-patterns",
    State.OFF,
    "The server cannot match a metric's name by pattern, and each container's metrics have names of their own.",
    "Read those targets through an exporter that gives them fixed names, such as jmx_exporter.",
)
_RELABELLED = Cause(
    "relabelled",
    State.FAULT,
    "Some figures are empty although their metrics arrive, so those metrics' labels do not match.",
    "Check that your relabelling rules give all of these metrics the same labels.",
)


def examine(pack: Pack, config: Config, api: PrometheusApi) -> list[Checkup]:
    setup = Setup(pack, config, api)
    parts = [part for part in setup.parts if part.has_telemetry]
    # What a signal's own verdict brings to light puts no other signal in doubt.
    faults = [[one for one in (*part.of_source, *part.causes) if one.state == State.FAULT] for part in parts]
    verdicts = [
        _over_all([(part, _judge(part, signal, own)) for part, own in zip(parts, faults, strict=True)])
        for signal in (pack.signals if parts else ())
    ]
    costs = custom_metrics(pack, verdicts) if pack.uses(config, "datadog") else ""
    return [
        Checkup(f"{pack.title} targets", setup.account.verdicts, (), counts=False),
        Checkup(pack.title, verdicts, setup.findings, pack.name, costs),
    ]


def _judge(part: Part, signal: Signal, faults: Sequence[Cause]) -> Verdict:
    telemetry = part.telemetry
    if gap := telemetry.queries.dialect.source.lacking.get(signal.id):
        return Verdict(signal.id, State.OFF, gap.text)
    if affecting := tuple(one.id for one in faults if telemetry.affects(one, signal)):
        return Verdict(signal.id, State.FAULT, f"see {listing(affecting)}", causes=affecting)
    by = ("cluster", *signal.per)
    query = telemetry.queries.query(signal, by)
    try:
        nodes = _some_nodes(telemetry) if "node" in signal.formula.dims else None
        if nodes and telemetry.count_of(telemetry.queries.query(signal, by, [nodes])):
            return Verdict(signal.id, State.OK, "on the busiest nodes")
        if count := telemetry.count_of(query):
            return Verdict(signal.id, State.OK, f"{count} series", count)
    except QueryTooLong:
        return explained(signal, _TOO_LONG, part.causes)
    except QueryFailed as error:
        fix = "If the query hit a limit of the server, load the recording rules and set recording_rules: true."
        return explained(signal, Cause("query-failed", State.FAULT, str(error), fix), part.causes)
    if telemetry.refuses_patterns(query):
        return explained(signal, _NO_PATTERNS, part.causes)
    return explained(signal, telemetry.cause_of_absence(signal) or _unexplained(telemetry, signal), part.causes)


def _some_nodes(telemetry: PrometheusTelemetry) -> Match | None:
    """The same for all of a source's clusters, which then share each query. Records are cheap to read whole."""
    whole, busy = telemetry.in_cluster(None), telemetry.diagnosis.busy_nodes
    if not busy or telemetry.config.recording_rules or whole.count(busy) <= _MOST_NODES_READ_WHOLE:
        return None
    busiest = whole.read(Top(_NODES_SAMPLED, busy.reduce("max", ("cluster", "node")), per=frozenset({"cluster"})))
    return Match("node", tuple(sorted({dict(subject).get("node", "") for subject in busiest})))


def _unexplained(telemetry: PrometheusTelemetry, signal: Signal) -> Cause:
    if not (lacking := telemetry.live_names(one for one in telemetry.metrics_of(signal) if not telemetry.count(one))):
        return _RELABELLED
    fix = f"If they have other names, give those in {telemetry.key}.names.metrics. Or else: {telemetry.diagnosis.setup}"
    says = f"A figure is empty, and these metrics that it reads do not arrive: {listing(lacking)}."
    return Cause("missing-metrics", State.FAULT, says, fix)


def _over_all(each: Sequence[tuple[Part, Verdict]]) -> Verdict:
    """A fault in any cluster counts. Otherwise one with data does, and the rest are named."""
    verdicts = [verdict for _, verdict in each]
    if faulty := [one for one in verdicts if one.state == State.FAULT]:
        return faulty[0]._replace(causes=tuple(cause for one in faulty for cause in one.causes))
    if not (with_data := [one for one in verdicts if one.state == State.OK]):
        return verdicts[0]
    series = sum(one.series for one in with_data)
    detail = f"{series} series" if all(one.series for one in with_data) else "on the busiest nodes"
    for state in (State.WITHHELD, State.OFF):
        if without := [name_of(part.telemetry) for part, verdict in each if verdict.state == state]:
            detail += f"; {state.value} in {listing(without)}"
    return Verdict(verdicts[0].subject, State.OK, detail, series)
