"""Whether each signal has data in each of a pack's clusters, and if not, why.

This is `doctor`'s last step. A signal that a fault from `findings.py` affects is not queried, and points to that fault.
"""

from collections.abc import Iterable, Sequence

from allocgauge.backends.base import QueryFailed
from allocgauge.backends.checkup import Checkup, Verdict, custom_metrics, explained
from allocgauge.backends.prometheus.api import PrometheusApi, QueryTooLong
from allocgauge.backends.prometheus.doctor.findings import CheckedCluster, Setup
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
    """The sections that `doctor` prints for a pack."""
    setup = Setup(pack, config, api)
    # Judging a signal can add a fault to its cluster. The faults are copied first, so that no later signal is put down
    # to such a fault without being queried.
    clusters = [(cluster, cluster.faults) for cluster in setup.clusters if cluster.has_telemetry]
    verdicts = [
        _combined([(cluster, _judge(signal, cluster, faults)) for cluster, faults in _judges(signal, clusters)])
        for signal in (pack.signals if clusters else ())
    ]
    costs = custom_metrics(pack, verdicts) if pack.uses(config, "datadog") else ""
    return [
        Checkup(f"{pack.title} targets", setup.coverage.verdicts, (), counts=False),
        Checkup(pack.title, verdicts, setup.findings, pack.name, costs),
    ]


def _judges(
    signal: Signal, clusters: Sequence[tuple[CheckedCluster, list[Cause]]]
) -> Iterable[tuple[CheckedCluster, list[Cause]]]:
    """Of the sources that read one cluster, the signal comes from the one that has it and gives way to the fewest."""

    def rank(cluster: CheckedCluster) -> tuple[bool, int]:
        source = cluster.telemetry.queries.dialect.source
        return signal.id in source.lacking, len(source.gives_way_to)

    worst_first = sorted((cluster for cluster, _ in clusters), key=rank, reverse=True)
    best = {cluster.telemetry.cluster or "": rank(cluster) for cluster in worst_first}
    return [(cluster, faults) for cluster, faults in clusters if rank(cluster) == best[cluster.telemetry.cluster or ""]]


def _judge(signal: Signal, cluster: CheckedCluster, faults: Sequence[Cause]) -> Verdict:
    """The signal's verdict in one cluster. If the signal is empty, a cause with a fix joins the cluster's findings."""
    telemetry = cluster.telemetry
    if gap := telemetry.queries.dialect.source.lacking.get(signal.id):
        return Verdict(signal.id, State.OFF, gap.text)
    if affecting := tuple(fault.id for fault in faults if telemetry.affects(fault, signal)):
        return Verdict(signal.id, State.FAULT, f"see {listing(affecting)}", causes=affecting)
    by, queries = ("cluster", *signal.per), telemetry.queries.for_doctor()
    query = queries.query(signal, by)
    try:
        nodes = _busiest_nodes(telemetry) if "node" in signal.formula.dims else None
        if nodes and telemetry.count_of(queries.query(signal, by, [nodes])):
            return Verdict(signal.id, State.OK, "on the busiest nodes")
        if count := telemetry.count_of(query):
            return Verdict(signal.id, State.OK, f"{count} series", count)
    except QueryTooLong:
        return explained(signal, _TOO_LONG, cluster.findings)
    except QueryFailed as error:
        fix = "If the query hit a limit of the server, load the recording rules and set recording_rules: true."
        if not telemetry.queries.dialect.reading_records.records_read_by(queries.tree(signal, by)):
            fix = "If the query hit a limit of the server, raise that limit."
        return explained(signal, Cause("query-failed", State.FAULT, str(error), fix), cluster.findings)
    if telemetry.refuses_patterns(query):
        return explained(signal, _NO_PATTERNS, cluster.findings)
    return explained(signal, telemetry.cause_of_absence(signal) or _fallback_cause(telemetry, signal), cluster.findings)


def _busiest_nodes(telemetry: PrometheusTelemetry) -> Match | None:
    """On a large fleet, a filter for each cluster's busiest nodes, on which a signal is cheap to try first.

    All of a source's clusters get the same filter, so that they share each query. None if the fleet is small, or if
    signals come from records, which are cheap to read whole.
    """
    source, busy = telemetry.in_cluster(None), telemetry.diagnosis.busy_nodes
    if not busy or telemetry.config.recording_rules or source.count(busy) <= _MOST_NODES_READ_WHOLE:
        return None
    busiest = source.read(Top(_NODES_SAMPLED, busy.reduce("max", ("cluster", "node")), per=frozenset({"cluster"})))
    return Match("node", tuple(sorted({dict(subject).get("node", "") for subject in busiest})))


def _fallback_cause(telemetry: PrometheusTelemetry, signal: Signal) -> Cause:
    """Why a signal is empty when none of the pack's causes holds: its metrics are absent, or their labels differ."""
    absent = (metric for metric in telemetry.metrics_of(signal) if not telemetry.count(metric))
    if not (lacking := telemetry.live_names(absent)):
        return _RELABELLED
    fix = f"If they have other names, give those in {telemetry.key}.names.metrics. Or else: {telemetry.diagnosis.setup}"
    says = f"A figure is empty, and these metrics that it reads do not arrive: {listing(lacking)}."
    return Cause("missing-metrics", State.FAULT, says, fix)


def _combined(by_cluster: Sequence[tuple[CheckedCluster, Verdict]]) -> Verdict:
    """One verdict on a signal for all clusters.

    A fault in any cluster makes it a fault. Otherwise data in any cluster makes it ok, and the clusters in which the
    signal is withheld or off are named. With no data anywhere, the first cluster's verdict stands.
    """
    verdicts = [verdict for _, verdict in by_cluster]
    if faulty := [verdict for verdict in verdicts if verdict.state == State.FAULT]:
        return faulty[0]._replace(causes=tuple(cause for verdict in faulty for cause in verdict.causes))
    if not (counts := [verdict.series for verdict in verdicts if verdict.state == State.OK]):
        return verdicts[0]
    # A verdict from only the busiest nodes has no count of series.
    detail = f"{sum(counts)} series" if all(counts) else "on the busiest nodes"
    for state in (State.WITHHELD, State.OFF):
        if names := [cluster.name for cluster, verdict in by_cluster if verdict.state == state]:
            detail += f"; {state.value} in {listing(names)}"
    return Verdict(verdicts[0].subject, State.OK, detail, sum(counts))
