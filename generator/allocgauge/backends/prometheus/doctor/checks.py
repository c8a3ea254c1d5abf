"""The checks that compare one source of a config with its live series. `findings.py` decides which of them to run.

Each check yields a finding if something is wrong, and nothing otherwise.
"""

from collections.abc import Iterator
from dataclasses import replace

from allocgauge.backends.prometheus.doctor import cluster_labels, survey
from allocgauge.backends.prometheus.doctor.lapses import lapsing_targets
from allocgauge.backends.prometheus.telemetry import PrometheusTelemetry
from allocgauge.expr.numbers import duration
from allocgauge.kit.discovery import values
from allocgauge.model.diagnosis import Cause, State
from allocgauge.tables.text import listing

# Every window spans at least four configured intervals, so it still holds two scrapes that are this many times slower.
_TOLERATED_SLOWNESS = 2


def lapses(telemetry: PrometheusTelemetry) -> Iterator[Cause]:
    """Finds gauges that come and go, whether or not they are there now."""
    if (cause := telemetry.diagnosis.if_lapsing) and (targets := lapsing_targets(telemetry)):
        yield replace(cause, says=f"{cause.says} Seen on {listing(sorted(targets))}.")


def selector(telemetry: PrometheusTelemetry) -> Iterator[Cause]:
    """Finds whole families of metrics that arrive, but that lack a label which the selector asks for."""
    if not telemetry.settings.matchers:
        return
    dialect, diagnosis = telemetry.unrecorded, telemetry.diagnosis
    without_selector = replace(dialect, matchers=())
    metrics = [metric for group in diagnosis.together for metric in group.metrics]
    families_read = {metric.family for metric in metrics if telemetry.count(metric)}
    # A selector is meant to leave out other targets. So if it keeps any, only the targets that it keeps are searched.
    on_selected = (
        f" and on (instance) ({' or '.join(map(dialect.compile, diagnosis.targets))})" if families_read else ""
    )
    hidden = [
        metric
        for metric in metrics
        if metric.family not in families_read
        and telemetry.is_named(metric)
        and telemetry.count_of(without_selector.compile(metric) + on_selected)
    ]
    if hidden:
        says = f"{telemetry.settings.selector} matches no series of {listing(telemetry.live_names(hidden))}."
        fix = f"Change {telemetry.key}.selector to labels that all of these have."
        yield Cause("selector", State.FAULT, says, fix, affects=tuple(hidden))


def clusters(telemetry: PrometheusTelemetry) -> Iterator[Cause]:
    """Finds a `cluster_label` that some targets lack, and clusters that the config does not tell apart."""
    configured, detected = telemetry.settings.named_cluster_label, cluster_labels.cluster_label(telemetry)
    targets, key = cluster_labels.target_series(telemetry), f"{telemetry.key}.cluster_label"
    # While `cluster_label` is unset, queries guess that the usual labels name clusters.
    guessed = cluster_labels.varying_labels(telemetry, telemetry.queries.dialect.guesses.clusters)
    leaders = cluster_labels.most_leaders(telemetry, configured, *guessed)
    use_detected = f"Set {key}: {detected}." if detected and detected != configured else ""
    if configured and (bare := [telemetry.name_of_target(labels) for labels in targets if configured not in labels]):
        says = f"The config has cluster_label: {configured}, but the series of {listing(bare)} have no such label."
        yield Cause("clusters", State.FAULT, says, use_detected or f"Add it in the scrape config, or remove {key}.")
    elif not configured and detected not in guessed and len(names := values(targets, detected)) > 1:
        says = f"Several clusters are summed as one: {detected} is {listing(map(repr, sorted(names)))}."
        yield Cause("clusters", State.FAULT, says, use_detected)
    elif len(leaders) > 1:
        says = f"{listing(sorted(leaders))} each lead a cluster, and are summed as one. Or a failover is under way."
        fix = use_detected or f"Give each cluster's targets a label, and set {key}."
        yield Cause("clusters", State.FAULT, says, fix)
    elif guessed:
        are_clusters, boards_are_empty = detected in guessed, telemetry.queries.dialect.needs_one_of_each
        empty = "dashboards show" if boards_are_empty else "an Autoscaler policy that reads several gives"
        says = (
            f"Targets differ in {listing(guessed)}, and the config does not name its clusters. "
            f"Alerts judge them apart, but {empty} nothing."
        )
        fix = f"Set {key} to a label that differs for each cluster, or to none if they are all one."
        state = State.FAULT if are_clusters or boards_are_empty else State.NOTE
        yield Cause("clusters", state, says, use_detected if are_clusters and len(guessed) == 1 else fix)


def replicas(telemetry: PrometheusTelemetry) -> Iterator[Cause]:
    """Finds targets that are counted twice, and replicas or shards that need `replica_label`."""
    settings, dialect, key = telemetry.settings, telemetry.queries.dialect, f"{telemetry.key}.replica_label"
    cluster_label = settings.named_cluster_label or cluster_labels.cluster_label(telemetry)
    # While `replica_label` is unset, queries guess that the usual labels name replicas.
    guessed = cluster_labels.varying_labels(telemetry, dialect.guesses.replicas, cluster_label)
    if differing := cluster_labels.labels_of_copies(telemetry, cluster_label, settings.named_replica_label, *guessed):
        says = f"Targets arrive more than once, differing only in {listing(differing)}, so sums count them twice."
        fix = f"Scrape each target once, or pick one copy with {telemetry.key}.selector."
        if (label := cluster_labels.replica_label(differing)) and not settings.named_replica_label:
            fix = f"Set {key}: {label} (or cluster_label, if they are clusters)."
        yield Cause("replicas", State.FAULT, says, fix)
    elif guessed and dialect.needs_one_of_each:
        says = f"Targets differ in {listing(guessed)}. Alerts count each once, but dashboards show nothing."
        yield Cause("replicas", State.FAULT, says, f"Set {key}: {guessed[0]}.")
    elif guessed and not cluster_labels.has_whole_replicas(telemetry, guessed, cluster_label):
        says = f"Targets are divided among the values of {listing(guessed)}, and sums count those of only one value."
        yield Cause("replicas", State.FAULT, says, f"Set {key}: {guessed[0]}, which counts each target once.")


def scrape_interval(telemetry: PrometheusTelemetry) -> Iterator[Cause]:
    """Finds scrapes that are further apart than the config says."""
    configured, measured = telemetry.config.scrape_interval, survey.scrape_interval(telemetry)
    if measured and measured > configured:
        too_slow = measured > _TOLERATED_SLOWNESS * configured
        effect = "Figures have gaps, and alerts flap." if too_slow else "One failed scrape can leave a gap."
        says = f"Scrapes are {duration(measured)} apart, but the config has {duration(configured)}. {effect}"
        fix = f"Set scrape_interval: {duration(measured)}."
        yield Cause("scrape-interval", State.FAULT if too_slow else State.NOTE, says, fix)


def recording_rules(telemetry: PrometheusTelemetry) -> Iterator[Cause]:
    """Finds records that the config relies on, but that nothing records."""
    if telemetry.config.recording_rules and (missing := survey.missing_records(telemetry)):
        says = f"The config has recording_rules: true, but nothing is recorded as {listing(missing)}."
        fix = (
            f"Load queries/recording-rules/{telemetry.pack.name}-records.yaml and wait for one evaluation, "
            "or set recording_rules: false."
        )
        yield Cause("recording-rules", State.FAULT, says, fix)


def stand_ins(telemetry: PrometheusTelemetry) -> Iterator[Cause]:
    """Reports the metrics under `names.missing`. The queries use stand-ins for them, which are not exact."""
    if missing := telemetry.unrecorded.source.stand_ins:
        says = f"The exporter leaves out {listing(metric.name for metric in missing)}. Some figures may be off."
        fix = f"{telemetry.diagnosis.setup} Then remove {telemetry.key}.names.missing."
        yield Cause("missing", State.FAULT, says, fix, affects=tuple(missing))


def pack_causes(telemetry: PrometheusTelemetry, state: State) -> Iterator[Cause]:
    """The causes in the pack's diagnosis that have this state, and that hold."""
    return (cause for cause in telemetry.diagnosis.causes if cause.state == state and telemetry.holds(cause))


def keep_list(telemetry: PrometheusTelemetry) -> Iterator[Cause]:
    """Finds metrics that are dropped between the daemon and Prometheus."""
    if dropped := survey.dropped_metrics(telemetry):
        names = ", ".join(dict.fromkeys(telemetry.live_names(dropped)))
        says = f"These metrics do not arrive, although others from the same targets do: {names}."
        # A dropped metric would have about as many series as the metrics that are published with it.
        groups = [group for group in telemetry.diagnosis.together for metric in dropped if metric in group.metrics]
        series = sum(max(map(telemetry.count, (*group.metrics, *group.also_proven_by))) for group in groups)
        fix = (
            f"If a keep-list drops them, let through every name in collectors/{telemetry.pack.name}/keep.yaml, "
            f"which adds about {series:,} series. If they have other names, give those in "
            f"{telemetry.key}.names.metrics. If the exporter lacks them, use another. "
            f"{telemetry.diagnosis.own_filter}"
        ).strip()
        yield Cause("keep-list", State.FAULT, says, fix, affects=tuple(dropped))


def kind(telemetry: PrometheusTelemetry) -> Iterator[Cause]:
    """Finds settings under `kind` that the metrics contradict."""
    diagnosis = telemetry.diagnosis
    for declaration in diagnosis.declarations:
        key, value = declaration.key, telemetry.settings.declarations.get(declaration.key, "")
        evidence = declaration.refuted_by.get(value)
        if evidence and (
            leaders := {*map(telemetry.name_of_target, telemetry.series(diagnosis.leader.only(evidence)))}
        ):
            says = f"The config declares {key}: {value}, which the metrics of {listing(sorted(leaders))} contradict."
            # The setting applies to all of the source's clusters, so a value is proposed only if they all show it.
            agreed = survey.agreed_value(telemetry.in_cluster(None), declaration)
            setting = f"{telemetry.key}.kind.{key}"
            change = f"Set {setting}: {agreed}" if agreed and agreed != value else f"Remove {setting}"
            fix = f"{change}, and generate again."
            yield Cause(key.replace("_", "-"), State.FAULT, says, fix, affects=diagnosis.targets[:1])
