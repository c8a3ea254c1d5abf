"""YARN's survey: finds its metrics among the live series, and returns target groups with the settings that read them.

`allocgauge export` has fixed names, and is easily found. Hadoop's gauges may have been through any exporter, renaming
rules or collector, so they take four steps:

1. `attributes.py` finds which live names stand for which of Hadoop's JMX attributes.
2. `cluster.py` starts from each name for the queues' AllocatedMB, and gathers the series of one cluster around it.
3. `names.py` and `labels.py` work out how that cluster's metrics and labels are named.
4. This module makes a target group of the result.

`model/discovery.py` describes what becomes of the target groups.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import combinations

from allocgauge.kit import discovery
from allocgauge.kit.discovery import NAME
from allocgauge.model.discovery import Ambiguity, Catalogue, Labels, Survey, TargetGroup
from allocgauge.packs.yarn.doctor.discovery.attributes import MAY_BE_YARNS, AttributeIndex
from allocgauge.packs.yarn.doctor.discovery.cluster import ClusterGauges
from allocgauge.packs.yarn.doctor.discovery.labels import daemon_labels, partition_labels
from allocgauge.packs.yarn.doctor.discovery.names import name_settings
from allocgauge.packs.yarn.doctor.discovery.nodemanagers import companion
from allocgauge.packs.yarn.sources.gauges.names import JMX_STEPS
from allocgauge.packs.yarn.sources.rest import metrics as exported

_DAEMON_METRIC = re.compile(
    r"(?i)(hadoop|yarn).*(resource|node)_?manager|(^|_)(queue|node_manager)_metrics_|^yarn_(node|memory|app|queue|cluster)"
)
_MOST_PREFIXES_SAMPLED = 40


def survey(catalogue: Catalogue) -> Survey:
    index = AttributeIndex(catalogue)
    clusters = [ClusterGauges(index, anchor, series) for anchor, series in index.queue_anchors()]
    groups = [_gauge_group(gauges) for gauges in clusters if not any(map(gauges.is_remainder_of, clusters))]
    return Survey([*_rest_groups(catalogue, index), *_mark_ambiguous_copies(groups)], _daemon_series(catalogue))


def _rest_groups(catalogue: Catalogue, index: AttributeIndex) -> Iterator[TargetGroup]:
    """A group for each cluster that `allocgauge export` serves. Its figures are exact, so it is preferred to gauges."""
    for up in discovery.match_names(catalogue.names(MAY_BE_YARNS), [exported.UP.name]):
        settings = {"exporter": "rest", "names.prefix": up.stem or None, "names.gauge_suffix": up.suffix or None}
        nodes = discovery.by_cluster(catalogue.series(up.stem + exported.NODE_CAPACITY.name + up.suffix))
        for cluster, targets in discovery.by_cluster(catalogue.series(up.name)).items():
            nodemanagers = companion(index, targets[0], discovery.values(nodes[cluster], exported.NODE_LABEL))
            yield TargetGroup(
                settings=settings, targets=targets, covers_cluster=True, is_preferred=True, companion=nodemanagers
            )


def _gauge_group(gauges: ClusterGauges) -> TargetGroup:
    """The group of a cluster's ResourceManagers and NodeManagers."""
    node_anchor, nodemanagers = gauges.nodemanagers()
    resourcemanagers = gauges.roots or [*{discovery.target_of(labels): labels for labels in gauges.series}.values()]
    usable = {"user": gauges.user_labels, "rm": daemon_labels(resourcemanagers), "node": daemon_labels(nodemanagers)}
    if gauges.naming:
        usable["queue"] = [path[0] for path in gauges.path_labels]
    usable = {dim: labels for dim, labels in usable.items() if labels}
    label_settings, ambiguities = _label_settings(gauges, usable)
    # Having the root queue counts most, then an exporter's default names, then NodeManagers. Each gauge adds 1.
    quality = 1000 * bool(gauges.roots) + 100 * bool(gauges.naming) + 10 * bool(nodemanagers)
    return TargetGroup(
        settings=name_settings(gauges, node_anchor) | label_settings,
        targets=[*resourcemanagers, *nodemanagers],
        usable_labels=usable,
        ambiguities=ambiguities,
        covers_cluster=True,
        quality=quality + len(gauges.siblings(gauges.anchor)),
    )


def _label_settings(
    gauges: ClusterGauges, usable: Mapping[str, Sequence[str]]
) -> tuple[dict[str, object], list[Ambiguity]]:
    """The settings under `names.labels`. A dimension with several candidates gets an ambiguity instead."""
    # A candidate is a tuple of labels, since a queue's path may take several. For the daemons the best is enough,
    # because any label that tells them apart gives the same figures.
    candidates: dict[str, Sequence[tuple[str, ...]]] = {
        **{dim: [(usable[dim][0],)] for dim in ("rm", "node") if dim in usable},
        "queue": gauges.path_labels,
        "user": [(label,) for label in gauges.user_labels],
        "partition": [(label,) for label in partition_labels(gauges.series)],
    }
    is_builtin = gauges.naming and gauges.naming.exporter == "builtin"
    defaults = {"queue": ("queue",) if is_builtin else JMX_STEPS, "rm": ("instance",), "node": ("instance",)}
    settings: dict[str, object] = {}
    ambiguities = []
    for dim, options in candidates.items():
        key = f"names.labels.{dim}"
        if len(options) > 1:
            ambiguities.append(Ambiguity(key, tuple(map(", ".join, options))))
        elif options:
            settings[key] = _label_setting(options[0], defaults.get(dim, (dim,)))
    return settings, ambiguities


def _label_setting(labels: tuple[str, ...], default: tuple[str, ...]) -> object:
    if labels == default:
        return None
    return labels[0] if len(labels) == 1 else [*labels]


def _mark_ambiguous_copies(groups: Sequence[TargetGroup]) -> list[TargetGroup]:
    """Adds an ambiguity where one target sends the same gauges under two equally good sets of names.

    Nothing shows which set is meant to last, so the user must choose a value for the first setting that differs.
    """
    ambiguities = defaultdict(list)
    for first, second in combinations(groups, 2):
        if discovery.target_of(first.targets[0]) == discovery.target_of(second.targets[0]):
            differing = [key for key, value in first.settings.items() if second.settings.get(key) != value]
            if differing and "exporter" not in differing and first.quality == second.quality:
                candidates = tuple(str(group.settings.get(differing[0]) or "") for group in (first, second))
                for group in first, second:
                    ambiguities[group].append(Ambiguity(differing[0], candidates))
    return [replace(group, ambiguities=(*group.ambiguities, *ambiguities[group])) for group in groups]


def _daemon_series(catalogue: Catalogue) -> list[Labels]:
    """Series that reveal a ResourceManager or a NodeManager, whatever its exporter. Gauges of allocation come first.

    A daemon has too many metrics to query them all. Of the names that start with the same two words, the shortest two
    stand for the rest. Every name for a node's AllocatedGB is queried too.
    """
    live_names = catalogue.names(MAY_BE_YARNS)
    by_prefix = defaultdict(list)
    for name in sorted(filter(_DAEMON_METRIC.search, live_names), key=lambda name: (len(name), name)):
        by_prefix[tuple(name.split("_")[:2])].append(name)
    names = [name for alike in [*by_prefix.values()][:_MOST_PREFIXES_SAMPLED] for name in alike[:2]]
    node_gauges = discovery.match_names(live_names, ["AllocatedGB"])
    names += [gauge.name for gauge in node_gauges if _DAEMON_METRIC.search(gauge.name)]
    series = (labels for name in names for labels in catalogue.sample(name, ("job", "instance")))
    return sorted(series, key=lambda labels: "allocated" not in labels[NAME].lower())
