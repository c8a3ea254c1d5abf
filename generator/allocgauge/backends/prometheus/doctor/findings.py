"""What is wrong between a pack's exporters, Prometheus and the config, before any one signal is looked at.

The checks run from the general to the particular: which targets are read (`targets.py`), then each source's settings,
then each cluster's metrics (both in `checks.py`). A fault skips the checks that depend on it, so that its effects are
not reported as further faults. For example, a selector that hides some metrics is not also reported as a keep-list.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from allocgauge.backends.checkup import NO_TELEMETRY, no_telemetry
from allocgauge.backends.prometheus.api import PrometheusApi, QueryTooLong
from allocgauge.backends.prometheus.doctor import checks, survey
from allocgauge.backends.prometheus.doctor.mismatches import WRONG_NAMES
from allocgauge.backends.prometheus.doctor.targets import TargetCoverage, target_coverage
from allocgauge.backends.prometheus.queries import PrometheusQueries
from allocgauge.backends.prometheus.telemetry import PrometheusTelemetry
from allocgauge.config.model import Config
from allocgauge.kit.discovery import values
from allocgauge.model.diagnosis import Cause, State
from allocgauge.pack import Pack
from allocgauge.tables.text import listing


@dataclass
class CheckedCluster:
    """One cluster as one source reads it, with its findings.

    If the source has no cluster label, or a fault in its selector, clusters or replicas, this is all its clusters.
    """

    telemetry: PrometheusTelemetry
    findings: list[Cause]  # `signals.py` adds the causes of empty signals
    source_findings: list[Cause]  # the same list for all of the source's clusters
    has_telemetry: bool = True

    @property
    def name(self) -> str:
        return f"cluster {self.telemetry.cluster}" if self.telemetry.cluster else self.telemetry.key

    @property
    def faults(self) -> list[Cause]:
        return [finding for finding in (*self.source_findings, *self.findings) if finding.state == State.FAULT]


class Setup:
    """Checks a pack's config against a live Prometheus, and holds the results."""

    def __init__(self, pack: Pack, config: Config, api: PrometheusApi) -> None:
        sources = PrometheusTelemetry.of_each_source(pack, config, api)
        self.coverage = target_coverage(pack, config, sources)
        self.clusters = [cluster for source in sources for cluster in _check_source(source, self.coverage)]
        self._pack_findings = [*self.coverage.findings, *_clusters_read_twice(self.clusters, pack, config)]
        silent = [source for source in sources if not survey.has_telemetry(source)]
        if len(silent) < len(sources):
            self._pack_findings += map(_silent_source, silent)
        elif all(finding.state != State.FAULT for finding in self.findings):
            # Nothing arrives, and no fault explains why.
            self._pack_findings.append(no_telemetry(pack, sources[0].diagnosis.setup))

    @property
    def findings(self) -> list[Cause]:
        """The findings about the pack, its sources and their clusters. A finding in several clusters is listed once."""
        alike: dict[tuple[str, ...], tuple[Cause, list[CheckedCluster]]] = {}
        for cluster in self.clusters:
            for finding in cluster.findings:
                _, clusters = alike.setdefault((finding.id, finding.says, finding.fix), (finding, []))
                clusters.append(cluster)
        of_sources = dict.fromkeys(finding for cluster in self.clusters for finding in cluster.source_findings)
        of_clusters = (self._in_clusters(finding, clusters) for finding, clusters in alike.values())
        return [*self._pack_findings, *of_sources, *of_clusters]

    def _in_clusters(self, finding: Cause, clusters: Sequence[CheckedCluster]) -> Cause:
        """Adds to a finding how many series its fix would cost and, if there are several clusters, where it holds."""
        if adds := finding.adds:
            telemetries = (cluster.telemetry for cluster in clusters)
            number = sum(
                telemetry.count_of(telemetry.unrecorded.compile(adds.number), "sum") for telemetry in telemetries
            )
            cost = f"That adds about {number * adds.series:,} series: {adds.series} for each {adds.per}."
            finding = replace(finding, fix=f"{finding.fix} {cost}")
        if len(self.clusters) == 1:
            return finding
        return replace(finding, says=f"In {listing(cluster.name for cluster in clusters)}: {finding.says}")


def faults(pack: Pack, config: Config, api: PrometheusApi) -> list[Cause]:
    """The faults that could make the pack's figures wrong. Having no telemetry at all is left out."""
    findings = Setup(pack, config, api).findings
    return [finding for finding in findings if finding.state == State.FAULT and finding.id != NO_TELEMETRY]


def warning(pack: Pack, fault: Cause) -> str:
    return f"{pack.title}: {fault.says} {fault.fix}"


def _check_source(source: PrometheusTelemetry, coverage: TargetCoverage) -> list[CheckedCluster]:
    mismatches = coverage.mismatches[source.key]
    source_findings = [*checks.lapses(source)] or [*checks.selector(source)]
    # Clusters and replicas can be judged only if the selector is right, and no dimension is read from a wrong label.
    if not source_findings and all(cause.id == WRONG_NAMES for cause, _ in mismatches):
        source_findings = [*checks.clusters(source), *checks.replicas(source)]
    if any(finding.state == State.FAULT for finding in source_findings):
        return [CheckedCluster(source, [], source_findings)]
    source_findings += [*checks.scrape_interval(source), *checks.recording_rules(source), *checks.stand_ins(source)]

    clusters, label = [], source.settings.named_cluster_label
    for telemetry in source.of_each_cluster():
        findings = [cause for cause, group in mismatches if telemetry.cluster in (None, *values(group.targets, label))]
        has_telemetry = survey.has_telemetry(telemetry)
        # A cluster with no telemetry needs no more explaining if some targets are already reported as not read.
        if not findings and (has_telemetry or not coverage.findings):
            findings = _check_cluster(telemetry)
        clusters.append(CheckedCluster(telemetry, findings, source_findings, has_telemetry))
    return clusters


def _check_cluster(telemetry: PrometheusTelemetry) -> list[Cause]:
    findings = [*checks.pack_causes(telemetry, State.FAULT)]
    if not survey.has_telemetry(telemetry):
        return findings
    findings += checks.keep_list(telemetry)
    # The remaining checks draw conclusions from absent metrics, so they need every metric that is published to arrive.
    if findings or telemetry.unrecorded.source.stand_ins:
        return findings
    if contradictions := [*checks.kind(telemetry)]:
        return contradictions
    # The notes' queries are built from signals, and `signals.py` reports a signal whose query is too long.
    with suppress(QueryTooLong):
        findings += checks.pack_causes(telemetry, State.NOTE)
    return findings


def _clusters_read_twice(clusters: Sequence[CheckedCluster], pack: Pack, config: Config) -> Iterator[Cause]:
    """A fault for each cluster's name under which several sources have a leader, and none gives way to another."""
    readers = defaultdict(list)
    members = {member.owner: member for member in PrometheusQueries(pack, config).dialect.members}
    for telemetry in (cluster.telemetry for cluster in clusters):
        claims, diagnosis = members[telemetry.queries.dialect.owner].claimed, telemetry.diagnosis
        gives_way = any(telemetry.count_of(claim.clusters.text) for claim in claims)
        if not (diagnosis.is_companion or gives_way) and telemetry.count(diagnosis.leader):
            readers[telemetry.cluster or ""].append(telemetry.key)
    for name, keys in readers.items():
        if len(keys) > 1:
            what = f"the cluster {name}" if name else "clusters without a name"
            fix = "Give each a selector that picks its own targets, and each cluster its own value of cluster_label."
            yield Cause("sources", State.FAULT, f"{listing(keys)} all read {what}, so their figures are added up.", fix)


def _silent_source(source: PrometheusTelemetry) -> Cause:
    fix = "Correct its selector, exporter or names, or remove it if its clusters are gone."
    return Cause("silent-source", State.FAULT, f"{source.key} reads no series.", fix)
