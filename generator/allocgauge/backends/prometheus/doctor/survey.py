"""What the live series say that the config should be. `init` writes it down, and `doctor` compares."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import pairwise
from statistics import median

from allocgauge.backends.prometheus.records import records
from allocgauge.backends.prometheus.telemetry import PrometheusTelemetry
from allocgauge.expr import Metric
from allocgauge.kit.discovery import is_cluster_like, is_host_like, values
from allocgauge.kit.settings.pack import NONE, USUAL_CLUSTER_LABELS
from allocgauge.model.diagnosis import Declaration
from allocgauge.model.discovery import Labels
from allocgauge.model.prometheus import Matcher

_JOBS_TIMED = 5
_TIMED_WINDOW = "20m"


def has_telemetry(telemetry: PrometheusTelemetry) -> bool:
    return any(telemetry.count(metric) for group in telemetry.diagnosis.together for metric in group.metrics)


def kind(telemetry: PrometheusTelemetry) -> dict[str, str]:
    """The keys on which all clusters agree. A gauge that is dropped on the way would pass for one that they lack."""
    declarations = telemetry.diagnosis.declarations
    if not declarations or dropped_metrics(telemetry):
        return {}
    return {one.key: value for one in declarations if (value := shown(telemetry, one))}


def shown(telemetry: PrometheusTelemetry, declaration: Declaration) -> str | None:
    """The value that every cluster shows. None if they differ, or one does not tell."""
    leader = telemetry.diagnosis.leader
    if not (clusters := telemetry.count(leader)):
        return None
    return next(
        (value for value, seen in declaration.shown_by.items() if telemetry.count(leader.only(seen)) == clusters), None
    )


def dropped_metrics(telemetry: PrometheusTelemetry) -> list[Metric]:
    """Those that do not arrive, although what is published with them does."""
    return [
        metric
        for group in telemetry.diagnosis.together
        if any(map(telemetry.count, (*group.metrics, *group.also_proven_by)))
        for metric in group.metrics
        if not telemetry.count(metric)
    ]


def has_records(telemetry: PrometheusTelemetry) -> bool:
    dialect = telemetry.queries.dialect.reading_records
    return any(
        telemetry.count_of(dialect.compile(one.part.reduce("sum", ["cluster"])))
        for one in records(telemetry.pack, dialect)
    )


def missing_records(telemetry: PrometheusTelemetry) -> list[str]:
    """Those that are empty although their rule has something to record."""
    dialect = telemetry.queries.dialect.reading_records
    return [
        one.name
        for one in records(telemetry.pack, dialect)
        if not telemetry.count_of(dialect.compile(one.part.reduce("sum", ["cluster"]))) and telemetry.count_of(one.rule)
    ]


def targets(telemetry: PrometheusTelemetry) -> list[Labels]:
    return [labels for metric in telemetry.diagnosis.targets for labels in telemetry.series(metric)]


def most_leaders(telemetry: PrometheusTelemetry, *cluster_labels: str | None) -> set[str]:
    """The instances that lead one value of the labels. If there are several, those do not tell the clusters apart."""
    leaders = defaultdict(set)
    for labels in telemetry.series(telemetry.diagnosis.leader):
        leaders[tuple(labels.get(label or "") for label in cluster_labels)].add(telemetry.name_of_target(labels))
    return max(leaders.values(), key=len, default=set())


def varying(telemetry: PrometheusTelemetry, labels: Iterable[str], cluster_label: str | None = None) -> list[str]:
    """Those of the labels in which the daemons of one kind differ, within one value of the cluster label."""
    groups = _daemons_by_cluster(telemetry, cluster_label)
    return [label for label in labels if any(len(values(daemons, label)) > 1 for daemons in groups)]


def has_whole_replicas(
    telemetry: PrometheusTelemetry, replica_labels: Sequence[str], cluster_label: str | None
) -> bool:
    """Whether some replica holds all the targets of its cluster. Among shards, none does."""
    for daemons in _daemons_by_cluster(telemetry, cluster_label):
        held = defaultdict(set)
        for labels in daemons:
            held[tuple(map(labels.get, replica_labels))].add(telemetry.name_of_target(labels))
        if set().union(*held.values()) not in held.values():
            return False
    return True


def _daemons_by_cluster(telemetry: PrometheusTelemetry, cluster_label: str | None) -> list[list[Labels]]:
    groups = defaultdict(list)
    for metric in telemetry.diagnosis.targets:
        for labels in telemetry.series(metric):
            groups[metric, labels.get(cluster_label or "")].append(labels)
    return list(groups.values())


def label_settings(telemetry: PrometheusTelemetry, cluster: str | None) -> dict[str, str]:
    """`cluster_label` and `replica_label`. A key stays unset where the usual labels together do better than any one."""
    guessed = varying(telemetry, telemetry.queries.dialect.guesses.clusters, cluster)
    leaders = len(most_leaders(telemetry, cluster))
    if not cluster:
        found = {} if guessed or leaders > 1 else {"cluster_label": NONE}
    else:
        found = {} if len(most_leaders(telemetry, *USUAL_CLUSTER_LABELS)) < leaders else {"cluster_label": cluster}
    differing = copies(telemetry, cluster, *guessed)
    replica = replica_label(differing) if differing else NONE
    return found | ({"replica_label": replica} if replica else {})


def cluster_label(telemetry: PrometheusTelemetry) -> str | None:
    """The label that tells clusters apart, or else one that is named as if it would."""
    series, leaders = targets(telemetry), telemetry.series(telemetry.diagnosis.leader)
    added = sorted(_added_labels(telemetry, series), key=lambda label: (len(label), label))
    named = [label for label in added if is_cluster_like(label)]

    # Two environments or regions may well have targets of the same name.
    mere_copies = set(copies(telemetry)).difference(USUAL_CLUSTER_LABELS)

    def divides(label: str) -> bool:
        """Unless its name says so, each of its values must have a leader of its own: racks and replicas do not."""
        found = values(series, label)
        return len(found) > 1 and (label in named or (found == values(leaders, label) and label not in mere_copies))

    best = sorted(filter(divides, added), key=lambda label: (len(most_leaders(telemetry, label)), label not in named))
    return next(iter(best or [label for label in named if "" not in values(series, label)]), None)


def copies(telemetry: PrometheusTelemetry, *settled: str | None) -> list[str]:
    """The labels, apart from the settled ones, in which two copies of one target's series differ."""
    series = targets(telemetry)
    added = _added_labels(telemetry, series) - set(settled)
    alike = defaultdict(list)
    for labels in series:
        alike[frozenset(pair for pair in labels.items() if pair[0] not in added)].append(labels)
    return sorted(label for label in added if any(len(values(same, label)) > 1 for same in alike.values()))


def replica_label(differing: list[str]) -> str | None:
    """Copies that differ in `job` are a target scraped twice, and the job label cannot be merged away."""
    return differing[0] if len(differing) == 1 and differing != ["job"] else None


def scrape_interval(telemetry: PrometheusTelemetry) -> int | None:
    """In seconds: the longest among the scrape jobs, each timed on one of its targets. None before a second scrape."""
    intervals = []
    for metric in telemetry.diagnosis.targets:
        one_of_each = {labels.get("job", ""): labels.get("instance", "") for labels in telemetry.series(metric)}
        for job, instance in sorted(one_of_each.items())[:_JOBS_TIMED]:
            target = (*telemetry.settings.matchers, Matcher("job", "=", job), Matcher("instance", "=", instance))
            one_target = replace(telemetry.unrecorded, matchers=target).sole_selector(metric, ())
            times = telemetry.api.sample_times(one_target, _TIMED_WINDOW) if one_target else []
            if len(times) > 1:
                intervals.append(round(median(later - earlier for earlier, later in pairwise(times))))
    return max(intervals, default=None)


def _added_labels(telemetry: PrometheusTelemetry, series: list[Labels]) -> set[str]:
    """Those that the scrape or the pipeline adds, and that a config can name."""
    usable = {label for labels in series for label in labels if re.fullmatch(r"(?!__)[a-zA-Z_]\w*", label, re.ASCII)}
    return {label for label in usable if not is_host_like(label)} - {
        *telemetry.daemon_labels,
        *telemetry.diagnosis.own_labels,
    }
