"""What is wrong between a pack's exporters, Prometheus and the config, whichever signal one looks at."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace

from allocgauge.dialects.numbers import duration
from allocgauge.model.diagnosis import Cause, State
from allocgauge.model.pack import Pack
from allocgauge.model.prometheus import Series
from allocgauge.probe import survey
from allocgauge.probe.prometheus_api import QueryTooLong
from allocgauge.probe.telemetry import PrometheusTelemetry

NO_TELEMETRY = "no-telemetry"
# Every window spans at least four intervals, so it still holds two scrapes.
_TOLERATED_SLOWNESS = 2
_NAMES_SHOWN = 6


def findings(telemetry: PrometheusTelemetry) -> list[Cause]:
    """A fault cuts short the checks that rest on it, so that its effects are not reported as faults of their own."""
    if hidden := [*_selector(telemetry)]:
        return hidden
    found = [*_choices(telemetry)]
    if mixed := [*_clusters(telemetry), *_replicas(telemetry)]:
        return found + mixed
    found += _declared(telemetry, State.FAULT)
    if not survey.has_telemetry(telemetry):
        return found or [no_telemetry(telemetry.pack, telemetry.diagnosis.setup)]
    found += _keep_list(telemetry)
    # A gauge that is dropped on the way says nothing of the cluster.
    if all(finding.state != State.FAULT for finding in found):
        found += _kind(telemetry)
    if all(finding.state != State.FAULT for finding in found):
        # Notes rest on signals, and doctor says of each signal whether it is too long.
        with suppress(QueryTooLong):
            found += _declared(telemetry, State.NOTE)
    return [*found, *_interval(telemetry), *_records(telemetry)]


def no_telemetry(pack: Pack, setup: str) -> Cause:
    fix = f"{setup} If you do not run it, set {pack.name}.enabled: false."
    return Cause(NO_TELEMETRY, State.FAULT, f"No metric of {pack.title} arrives.", fix)


def faults(telemetry: PrometheusTelemetry) -> list[str]:
    """In words, whatever puts the figures in doubt."""
    found = (one for one in findings(telemetry) if one.state == State.FAULT and one.id != NO_TELEMETRY)
    return [f"{telemetry.pack.title}: {fault.says} {fault.fix}" for fault in found]


def listing(names: Iterable[str]) -> str:
    names = list(dict.fromkeys(names))
    more = f" and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else ""
    return ", ".join(names[:_NAMES_SHOWN]) + more


def _key(telemetry: PrometheusTelemetry, key: str) -> str:
    return f"{telemetry.pack.name}.prometheus.{key}"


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
        if metric.family not in families and telemetry.count_of(unselected.compile(metric) + of_selected)
    ]
    if hidden:
        says = f"{telemetry.settings.selector} matches no series of {listing(telemetry.spelt(hidden))}."
        fix = f"Change {_key(telemetry, 'selector')} to labels that all of these have."
        yield Cause("selector", State.FAULT, says, fix, affects=tuple(hidden))


def _choices(telemetry: PrometheusTelemetry) -> Iterator[Cause]:
    for choice in telemetry.diagnosis.choices:
        chosen, in_use = getattr(telemetry.settings, choice.key), survey.options_in_use(telemetry, choice)
        name, key = choice.key.replace("_", "-"), _key(telemetry, choice.key)
        if in_use and chosen not in in_use:
            says = f"The config has {choice.key}: {chosen}, but the series are in the form of {in_use[0]}."
            yield Cause(name, State.FAULT, says, f"Set {key}: {in_use[0]} ({choice.about}).")
        elif choice.preferred in in_use:
            if chosen != choice.preferred:
                says = f"The series also come in the form of {choice.preferred}, which gives more, in shorter queries."
                yield Cause(name, State.NOTE, says, f"Set {key}: {choice.preferred}.")
        elif len(in_use) > 1:
            says = f"The series come in the forms of {' and '.join(in_use)}, and the queries are for {chosen} alone."
            yield Cause(name, State.NOTE, says, f"Make sure that every target is scraped as {key} says.")


def _declared(telemetry: PrometheusTelemetry, state: State) -> Iterator[Cause]:
    for cause in telemetry.diagnosis.causes:
        if cause.state == state and telemetry.holds(cause):
            patterns = [one for one in cause.seen if isinstance(one, Series) and one.pattern]
            examples = listing(name for pattern in patterns for name in telemetry.names(pattern))
            yield replace(cause, says=f"{cause.says} Found: {examples}.") if examples else cause


def _kind(telemetry: PrometheusTelemetry) -> Iterator[Cause]:
    declared, leader = telemetry.settings.declarations, telemetry.diagnosis.leader
    for one in telemetry.diagnosis.declarations:
        evidence = one.refuted_by.get(value := declared.get(one.key, ""))
        if evidence and (refuting := survey.values(telemetry.series(leader.only(evidence)), "instance")):
            says = (
                f"The config declares {one.key}: {value}, which the metrics of {listing(sorted(refuting))} contradict."
            )
            key, shown = _key(telemetry, f"kind.{one.key}"), survey.shown(telemetry, one)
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
        names = listing(telemetry.spelt(dropped))
        says = f"These are dropped or renamed on the way, since what is published with them arrives: {names}."
        fix = (
            f"Let through every name in collectors/{telemetry.pack.name}/keep.yaml (for Alloy, keep.alloy). "
            "Some appear only now and then, and the figures are wrong without them."
        )
        yield Cause("keep-list", State.FAULT, says, fix, affects=tuple(dropped))


def _clusters(telemetry: PrometheusTelemetry) -> Iterator[Cause]:
    chosen, found = telemetry.settings.cluster_label, survey.cluster_label(telemetry)
    series, key = survey.targets(telemetry), _key(telemetry, "cluster_label")
    leaders = survey.most_leaders(telemetry, chosen)
    better = f"Set {key}: {found}." if found and found != chosen else ""
    if chosen and (bare := [labels.get("instance", "") for labels in series if chosen not in labels]):
        says = f"The config has cluster_label: {chosen}, but the series of {listing(bare)} have no such label."
        yield Cause("clusters", State.FAULT, says, better or f"Add it in the scrape config, or remove {key}.")
    elif not chosen and len(clusters := survey.values(series, found)) > 1:
        says = f"Several clusters are summed as one: {found} is {listing(map(repr, sorted(clusters)))}."
        yield Cause("clusters", State.FAULT, says, better)
    elif len(leaders) > 1:
        says = f"Unless a failover is under way, {listing(sorted(leaders))} lead clusters that are summed as one."
        yield Cause("clusters", State.FAULT, says, better or f"Give each cluster's targets a label, and set {key}.")


def _replicas(telemetry: PrometheusTelemetry) -> Iterator[Cause]:
    settings = telemetry.settings
    cluster_label = settings.cluster_label or survey.cluster_label(telemetry)
    if differing := survey.copies(telemetry, cluster_label, settings.replica_label):
        says = f"Targets arrive more than once, differing only in {listing(differing)}, so sums count them twice."
        fix = f"Scrape each target once, or pick one copy with {_key(telemetry, 'selector')}."
        if (label := survey.replica_label(differing)) and not settings.replica_label:
            fix = f"Set {_key(telemetry, 'replica_label')}: {label} (or cluster_label, if they are clusters)."
        yield Cause("replicas", State.FAULT, says, fix)


def _interval(telemetry: PrometheusTelemetry) -> Iterator[Cause]:
    configured, measured = telemetry.config.scrape_interval, survey.scrape_interval(telemetry)
    if measured and measured > configured:
        too_slow = measured > _TOLERATED_SLOWNESS * configured
        effect = "Figures have gaps, and alerts flap." if too_slow else "Windows do not outlast a failed scrape."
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
