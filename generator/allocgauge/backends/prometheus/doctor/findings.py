"""What is wrong between a pack's exporters, Prometheus and the config, whichever signal one looks at."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from allocgauge.backends.checkup import NO_TELEMETRY, no_telemetry
from allocgauge.backends.prometheus.api import PrometheusApi, QueryTooLong
from allocgauge.backends.prometheus.doctor import survey
from allocgauge.backends.prometheus.doctor.targets import Account, Accountant
from allocgauge.backends.prometheus.telemetry import PrometheusTelemetry
from allocgauge.config.model import Config
from allocgauge.expr.numbers import duration
from allocgauge.kit.discovery import values
from allocgauge.model.diagnosis import Cause, State
from allocgauge.pack import Pack
from allocgauge.tables.text import listing

# Every window spans at least four intervals, so it still holds two scrapes.
_TOLERATED_SLOWNESS = 2


@dataclass
class Part:
    """One cluster, as one source reads it."""

    telemetry: PrometheusTelemetry
    causes: list[Cause]
    of_source: list[Cause]  # the same list for all the source's clusters
    has_telemetry: bool = True


class Setup:
    def __init__(self, pack: Pack, config: Config, api: PrometheusApi) -> None:
        sources = PrometheusTelemetry.of_each_source(pack, config, api)
        self.account = Accountant(pack, config, sources).account()
        self.parts = [part for source in sources for part in _parts(source, self.account)]
        self._general = [*self.account.findings, *_read_twice(self.parts)]
        silent = [one for one in sources if not survey.has_telemetry(one)]
        if len(silent) < len(sources):
            self._general += map(_reads_nothing, silent)
        elif all(one.state != State.FAULT for one in self.findings):
            self._general.append(no_telemetry(pack, sources[0].diagnosis.setup))

    @property
    def findings(self) -> list[Cause]:
        """Each once, with the clusters in which it holds."""
        found: dict[tuple[object, ...], list[tuple[Cause, PrometheusTelemetry]]] = defaultdict(list)
        for part in self.parts:
            for cause in part.causes:
                found[cause.id, cause.says, cause.fix].append((cause, part.telemetry))
        of_sources = dict.fromkeys(cause for part in self.parts for cause in part.of_source)
        return [*self._general, *of_sources, *(self._merged(same) for same in found.values())]

    def _merged(self, same: Sequence[tuple[Cause, PrometheusTelemetry]]) -> Cause:
        cause, places = same[0][0], [telemetry for _, telemetry in same]
        if adds := cause.adds:
            count = sum(one.count_of(one.unrecorded.compile(adds.among), "sum") for one in places)
            cause = replace(
                cause,
                fix=f"{cause.fix} That adds about {count * adds.each:,} series: {adds.each} for each {adds.what}.",
            )
        if len(self.parts) == 1:
            return cause
        return replace(cause, says=f"In {listing(map(name_of, places))}: {cause.says}")


def name_of(telemetry: PrometheusTelemetry) -> str:
    return f"cluster {telemetry.cluster}" if telemetry.cluster else telemetry.key


def faults(pack: Pack, config: Config, api: PrometheusApi) -> list[str]:
    """In words, whatever puts the figures in doubt."""
    found = (one for one in Setup(pack, config, api).findings if one.state == State.FAULT and one.id != NO_TELEMETRY)
    return [f"{pack.title}: {fault.says} {fault.fix}" for fault in found]


def _parts(source: PrometheusTelemetry, account: Account) -> list[Part]:
    """A fault cuts short the checks that rest on it, so that its effects are not reported as faults of their own."""
    misread = account.misread[source.key]
    labels = [cause for cause, _ in misread if cause.id != "names"]
    about_labels = [*_selector(source)] or ([] if labels else [*_clusters(source), *_replicas(source)])
    if any(cause.state == State.FAULT for cause in about_labels):
        return [Part(source, [], about_labels)]
    parts, of_source = [], [*about_labels, *_interval(source), *_records(source), *_stand_ins(source)]
    for telemetry in source.of_each_cluster():
        label = source.settings.named_cluster_label
        causes = [cause for cause, seen in misread if telemetry.cluster in (None, *values(seen.targets, label))]
        has_telemetry = survey.has_telemetry(telemetry)
        if not causes and (has_telemetry or not account.findings):
            causes = _of_cluster(telemetry)
        parts.append(Part(telemetry, causes, of_source, has_telemetry))
    return parts


def _of_cluster(telemetry: PrometheusTelemetry) -> list[Cause]:
    found = [*_declared(telemetry, State.FAULT)]
    if not survey.has_telemetry(telemetry):
        return found
    found += _keep_list(telemetry)
    # A gauge that is dropped on the way says nothing of the cluster.
    if not found and not telemetry.unrecorded.source.stand_ins and not (found := [*_kind(telemetry)]):
        # Notes rest on signals, and doctor says of each signal whether it is too long.
        with suppress(QueryTooLong):
            found += _declared(telemetry, State.NOTE)
    return found


def _reads_nothing(source: PrometheusTelemetry) -> Cause:
    fix = "Correct its selector, exporter or names, or remove it if its clusters are gone."
    return Cause("silent-source", State.FAULT, f"{source.key} reads no series.", fix)


def _read_twice(parts: Sequence[Part]) -> Iterator[Cause]:
    readers = defaultdict(list)
    for part in parts:
        if part.telemetry.count(part.telemetry.diagnosis.leader):
            readers[part.telemetry.cluster or ""].append(part.telemetry.key)
    for cluster, keys in readers.items():
        if len(keys) > 1:
            what = f"the cluster {cluster}" if cluster else "clusters without a name"
            fix = "Give each a selector that picks its own targets, and each cluster its own value of cluster_label."
            yield Cause("sources", State.FAULT, f"{listing(keys)} all read {what}, so their figures are added up.", fix)


def _stand_ins(source: PrometheusTelemetry) -> Iterator[Cause]:
    if missing := source.unrecorded.source.stand_ins:
        says = f"The exporter leaves out {listing(metric.name for metric in missing)}. Some figures may be off."
        fix = f"{source.diagnosis.setup} Then remove {source.key}.names.missing."
        yield Cause("missing", State.FAULT, says, fix, affects=tuple(missing))


def _key(telemetry: PrometheusTelemetry, key: str) -> str:
    return f"{telemetry.key}.{key}"


def _selector(telemetry: PrometheusTelemetry) -> Iterator[Cause]:
    if not telemetry.settings.matchers:
        return
    dialect, diagnosis = telemetry.unrecorded, telemetry.diagnosis
    unselected = replace(dialect, matchers=())
    metrics = [metric for group in diagnosis.together for metric in group.metrics]
    families = {metric.family for metric in metrics if telemetry.count(metric)}
    # Leaving out other targets is what a selector is for, so long as it keeps some.
    of_selected = f" and on (instance) ({' or '.join(map(dialect.compile, diagnosis.targets))})" if families else ""
    hidden = [
        metric
        for metric in metrics
        if metric.family not in families
        and telemetry.is_named(metric)
        and telemetry.count_of(unselected.compile(metric) + of_selected)
    ]
    if hidden:
        says = f"{telemetry.settings.selector} matches no series of {listing(telemetry.live_names(hidden))}."
        fix = f"Change {_key(telemetry, 'selector')} to labels that all of these have."
        yield Cause("selector", State.FAULT, says, fix, affects=tuple(hidden))


def _declared(telemetry: PrometheusTelemetry, state: State) -> Iterator[Cause]:
    return (cause for cause in telemetry.diagnosis.causes if cause.state == state and telemetry.holds(cause))


def _kind(telemetry: PrometheusTelemetry) -> Iterator[Cause]:
    declared, leader = telemetry.settings.declarations, telemetry.diagnosis.leader
    for one in telemetry.diagnosis.declarations:
        evidence = one.refuted_by.get(value := declared.get(one.key, ""))
        if evidence and (refuting := {*map(telemetry.name_of_target, telemetry.series(leader.only(evidence)))}):
            says = (
                f"The config declares {one.key}: {value}, which the metrics of {listing(sorted(refuting))} contradict."
            )
            key, shown = _key(telemetry, f"kind.{one.key}"), survey.shown(telemetry.in_cluster(None), one)
            fix = f"Set {key}: {shown}" if shown and shown != value else f"Remove {key}"
            yield Cause(
                one.key.replace("_", "-"),
                State.FAULT,
                says,
                f"{fix}, and generate again.",
                affects=telemetry.diagnosis.targets[:1],
            )


def _keep_list(telemetry: PrometheusTelemetry) -> Iterator[Cause]:
    if dropped := survey.dropped_metrics(telemetry):
        names = ", ".join(dict.fromkeys(telemetry.live_names(dropped)))
        says = f"These metrics do not arrive, although others from the same targets do: {names}."
        # What is published together has about as many series of each metric.
        groups = [group for group in telemetry.diagnosis.together for metric in dropped if metric in group.metrics]
        series = sum(max(map(telemetry.count, (*group.metrics, *group.also_proven_by))) for group in groups)
        fix = (
            f"If a keep-list drops them, let through every name in collectors/{telemetry.pack.name}/keep.yaml, "
            f"which adds about {series:,} series. If they have other names, give those in "
            f"{_key(telemetry, 'names.metrics')}. If the exporter lacks them, use another."
        )
        yield Cause("keep-list", State.FAULT, says, fix, affects=tuple(dropped))


def _clusters(telemetry: PrometheusTelemetry) -> Iterator[Cause]:
    chosen, found = telemetry.settings.named_cluster_label, survey.cluster_label(telemetry)
    series, key = survey.targets(telemetry), _key(telemetry, "cluster_label")
    guessed = survey.varying(telemetry, telemetry.queries.dialect.guesses.clusters)
    leaders = survey.most_leaders(telemetry, chosen, *guessed)
    better = f"Set {key}: {found}." if found and found != chosen else ""
    if chosen and (bare := [telemetry.name_of_target(labels) for labels in series if chosen not in labels]):
        says = f"The config has cluster_label: {chosen}, but the series of {listing(bare)} have no such label."
        yield Cause("clusters", State.FAULT, says, better or f"Add it in the scrape config, or remove {key}.")
    elif not chosen and found not in guessed and len(clusters := values(series, found)) > 1:
        says = f"Several clusters are summed as one: {found} is {listing(map(repr, sorted(clusters)))}."
        yield Cause("clusters", State.FAULT, says, better)
    elif len(leaders) > 1:
        says = f"{listing(sorted(leaders))} each lead a cluster, and are summed as one. Or a failover is under way."
        yield Cause("clusters", State.FAULT, says, better or f"Give each cluster's targets a label, and set {key}.")
    elif guessed:
        are_clusters, boards_are_empty = found in guessed, telemetry.queries.dialect.needs_one_of_each
        empty = "dashboards show" if boards_are_empty else "an Autoscaler policy that reads several gives"
        says = (
            f"Targets differ in {listing(guessed)}, and the config does not name its clusters. "
            f"Alerts judge them apart, but {empty} nothing, and advise and usage cannot tell them apart."
        )
        fix = f"Set {key} to a label that differs for each cluster, or to none if they are all one."
        state = State.FAULT if are_clusters or boards_are_empty else State.NOTE
        yield Cause("clusters", state, says, better if are_clusters and len(guessed) == 1 else fix)


def _replicas(telemetry: PrometheusTelemetry) -> Iterator[Cause]:
    settings, dialect, key = telemetry.settings, telemetry.queries.dialect, _key(telemetry, "replica_label")
    cluster_label = settings.named_cluster_label or survey.cluster_label(telemetry)
    guessed = survey.varying(telemetry, dialect.guesses.replicas, cluster_label)
    if differing := survey.copies(telemetry, cluster_label, settings.named_replica_label, *guessed):
        says = f"Targets arrive more than once, differing only in {listing(differing)}, so sums count them twice."
        fix = f"Scrape each target once, or pick one copy with {_key(telemetry, 'selector')}."
        if (label := survey.replica_label(differing)) and not settings.named_replica_label:
            fix = f"Set {key}: {label} (or cluster_label, if they are clusters)."
        yield Cause("replicas", State.FAULT, says, fix)
    elif guessed and dialect.needs_one_of_each:
        says = f"Targets differ in {listing(guessed)}. Alerts count each once, but dashboards show nothing."
        yield Cause("replicas", State.FAULT, says, f"Set {key}: {guessed[0]}.")
    elif guessed and not survey.has_whole_replicas(telemetry, guessed, cluster_label):
        says = f"Targets are divided among the values of {listing(guessed)}, and sums count those of only one value."
        yield Cause("replicas", State.FAULT, says, f"Set {key}: {guessed[0]}, which counts each target once.")


def _interval(telemetry: PrometheusTelemetry) -> Iterator[Cause]:
    configured, measured = telemetry.config.scrape_interval, survey.scrape_interval(telemetry)
    if measured and measured > configured:
        too_slow = measured > _TOLERATED_SLOWNESS * configured
        effect = "Figures have gaps, and alerts flap." if too_slow else "One failed scrape can leave a gap."
        says = f"Scrapes are {duration(measured)} apart, but the config has {duration(configured)}. {effect}"
        fix = f"Set scrape_interval: {duration(measured)}."
        yield Cause("scrape-interval", State.FAULT if too_slow else State.NOTE, says, fix)


def _records(telemetry: PrometheusTelemetry) -> Iterator[Cause]:
    if not telemetry.config.recording_rules:
        return
    if missing := survey.missing_records(telemetry):
        says = f"The config has recording_rules: true, but nothing is recorded as {listing(missing)}."
        fix = (
            f"Load queries/recording-rules/{telemetry.pack.name}-records.yaml and wait for one evaluation, "
            "or set recording_rules: false."
        )
        yield Cause("recording-rules", State.FAULT, says, fix)
