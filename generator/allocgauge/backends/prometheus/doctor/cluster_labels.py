"""Which labels on a source's live series tell its clusters apart, and which tell apart replicas of Prometheus.

Two facts decide it. A cluster has exactly one leader, so two leaders mean two clusters. Replicas scrape the same
targets, so their series differ only in a label that the pipeline adds. `init` writes the results as `cluster_label`
and `replica_label`, and `checks.py` compares them with a config.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from allocgauge.backends.prometheus.telemetry import PrometheusTelemetry
from allocgauge.kit.discovery import is_cluster_like, is_host_like, values
from allocgauge.kit.settings.pack import NONE, USUAL_CLUSTER_LABELS
from allocgauge.model.discovery import Labels


def label_settings(telemetry: PrometheusTelemetry, cluster: str | None) -> dict[str, str]:
    """`cluster_label` and `replica_label` for a first config, given the best label for clusters, if there is one.

    A key stays unset where no single value is right, and queries then group by all the usual labels. That is better
    where, say, only `env` and `region` together tell the clusters apart.
    """
    varying = varying_labels(telemetry, telemetry.queries.dialect.guesses.clusters, cluster)
    leaders = len(most_leaders(telemetry, cluster))
    if not cluster:
        settings = {} if varying or leaders > 1 else {"cluster_label": NONE}
    else:
        settings = {} if len(most_leaders(telemetry, *USUAL_CLUSTER_LABELS)) < leaders else {"cluster_label": cluster}
    differing = labels_of_copies(telemetry, cluster, *varying)
    replica = replica_label(differing) if differing else NONE
    return settings | ({"replica_label": replica} if replica else {})


def cluster_label(telemetry: PrometheusTelemetry) -> str | None:
    """The label that best tells clusters apart. Failing that, a cluster-like label that every target has."""
    targets, leaders = target_series(telemetry), telemetry.series(telemetry.diagnosis.leader)
    added = sorted(_pipeline_labels(telemetry, targets), key=lambda label: (len(label), label))
    cluster_like = [label for label in added if is_cluster_like(label)]
    # Two environments or regions may well have targets of the same name, and those are not copies.
    replica_like = set(labels_of_copies(telemetry)).difference(USUAL_CLUSTER_LABELS)

    def divides(label: str) -> bool:
        """Unless the label is cluster-like, each of its values needs a leader of its own. A rack has none."""
        on_targets = values(targets, label)
        has_own_leaders = on_targets == values(leaders, label) and label not in replica_like
        return len(on_targets) > 1 and (label in cluster_like or has_own_leaders)

    best = sorted(
        filter(divides, added), key=lambda label: (len(most_leaders(telemetry, label)), label not in cluster_like)
    )
    return next(iter(best or [label for label in cluster_like if "" not in values(targets, label)]), None)


def replica_label(differing: list[str]) -> str | None:
    """The replica label, given the labels in which copies differ. None unless there is exactly one.

    Copies that differ in `job` are a target scraped twice, and the job label cannot be merged away.
    """
    return differing[0] if len(differing) == 1 and differing != ["job"] else None


def target_series(telemetry: PrometheusTelemetry) -> list[Labels]:
    """A series of each target that the source reads, from each replica."""
    return [labels for metric in telemetry.diagnosis.targets for labels in telemetry.series(metric)]


def most_leaders(telemetry: PrometheusTelemetry, *cluster_labels: str | None) -> set[str]:
    """The largest set of leaders that agree on these labels. If it has several, the labels do not separate clusters."""
    leaders = defaultdict(set)
    for labels in telemetry.series(telemetry.diagnosis.leader):
        leaders[tuple(labels.get(label or "") for label in cluster_labels)].add(telemetry.name_of_target(labels))
    return max(leaders.values(), key=len, default=set())


def varying_labels(
    telemetry: PrometheusTelemetry, candidates: Iterable[str], cluster_label: str | None = None
) -> list[str]:
    """The candidate labels that differ among daemons of one kind with the same value of the cluster label."""
    groups = _daemons_by_kind_and_cluster(telemetry, cluster_label)
    return [label for label in candidates if any(len(values(daemons, label)) > 1 for daemons in groups)]


def labels_of_copies(telemetry: PrometheusTelemetry, *explained: str | None) -> list[str]:
    """The labels in which copies of one target's series differ. Series that differ in `explained` are not copies."""
    targets = target_series(telemetry)
    added = _pipeline_labels(telemetry, targets) - set(explained)
    by_target = defaultdict(list)
    for labels in targets:
        by_target[frozenset(pair for pair in labels.items() if pair[0] not in added)].append(labels)
    return sorted(label for label in added if any(len(values(copies, label)) > 1 for copies in by_target.values()))


def has_whole_replicas(
    telemetry: PrometheusTelemetry, replica_labels: Sequence[str], cluster_label: str | None
) -> bool:
    """Whether, in each cluster, some replica has all the targets. If they are really shards, none has."""
    for daemons in _daemons_by_kind_and_cluster(telemetry, cluster_label):
        by_replica = defaultdict(set)
        for labels in daemons:
            by_replica[tuple(map(labels.get, replica_labels))].add(telemetry.name_of_target(labels))
        if set().union(*by_replica.values()) not in by_replica.values():
            return False
    return True


def _daemons_by_kind_and_cluster(telemetry: PrometheusTelemetry, cluster_label: str | None) -> list[list[Labels]]:
    groups = defaultdict(list)
    for metric in telemetry.diagnosis.targets:
        for labels in telemetry.series(metric):
            groups[metric, labels.get(cluster_label or "")].append(labels)
    return list(groups.values())


def _pipeline_labels(telemetry: PrometheusTelemetry, series: list[Labels]) -> set[str]:
    """The labels that the scrape or the pipeline adds and that a config can name, other than those that name a host."""
    usable = {label for labels in series for label in labels if re.fullmatch(r"(?!__)[a-zA-Z_]\w*", label, re.ASCII)}
    excluded = {*telemetry.daemon_labels, *telemetry.diagnosis.own_labels}
    return {label for label in usable if not is_host_like(label)} - excluded
