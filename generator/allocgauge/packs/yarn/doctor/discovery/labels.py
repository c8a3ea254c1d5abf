"""The third step of YARN's survey, for labels: which of them hold the queue, the partition, the user and the daemon.

Each function returns every candidate, since the series do not always settle the matter.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence

from allocgauge.kit import discovery
from allocgauge.kit.discovery import label_names, values
from allocgauge.model.discovery import Labels
from allocgauge.packs.yarn.sources.gauges.names import JMX_STEPS

_EMR_PATH_LABELS = ("queue", "child_queue", "second_level_queue")


def queue_path_labels(series: Sequence[Labels]) -> Sequence[tuple[str, ...]]:
    """Each way to read a queue's path, as a tuple of labels.

    One label may hold the whole path, as in `queue="root.a.b"`. Otherwise each level has a label, as in
    `q0="root", q1="a", q2="b"`.
    """
    counts = Counter(label for labels in series for label in labels)
    holding_root = [
        label
        for label in sorted(counts)
        if any(value.partition(".")[0] == "root" for value in values(series, label)) and not _is_user_like(label)
    ]
    tops = [label for label in holding_root if _is_queue_like(label)] or holding_root
    if whole_paths := [(top,) for top in tops if any(value.startswith("root.") for value in values(series, top))]:
        return whole_paths
    # The deeper a level is, the fewer series have its label.
    below = [label for label in counts if _is_queue_like(label) and label not in tops]
    below.sort(key=lambda label: (-counts[label], label))
    return [_with_deeper_levels((top, *below)) for top in tops]


def _with_deeper_levels(path: tuple[str, ...]) -> tuple[str, ...]:
    """Adds the labels of levels that no queue has yet, or a queue added there later would be taken for its parent."""
    if path[0].endswith("0"):
        return tuple(f"{path[0][:-1]}{level}" for level in range(len(JMX_STEPS)))
    return _EMR_PATH_LABELS if path == _EMR_PATH_LABELS[:2] else path


def _is_queue_like(label: str) -> bool:
    return bool(re.search(r"(?i)queue(?!_?metrics)|level|^(exported_)?q\d*$", label))


def _is_user_like(label: str) -> bool:
    return "user" in label.lower()


def partition_labels(series: Sequence[Labels]) -> list[str]:
    return sorted(label for label in label_names(series) if re.search(r"(?i)partition$|node_?label", label))


def user_labels(series: Sequence[Labels], path_labels: Collection[str]) -> list[str]:
    """The labels with `user` in their names. Failing that, any label that only some of one queue's series have."""
    if named := sorted(filter(_is_user_like, label_names(series))):
        return named
    by_queue = defaultdict(list)
    for labels in series:
        by_queue[*discovery.target_of(labels), *map(labels.get, path_labels)].append(labels)
    optional = {label for queue in by_queue.values() for label in label_names(queue) if "" in values(queue, label)}
    return sorted(optional.difference(path_labels))


def daemon_labels(series: Sequence[Labels]) -> list[str]:
    """The labels that tell daemons apart, best first. `series` has one series of each daemon from each replica.

    If several daemons share an `instance`, as they do behind a proxy, a label that differs among them is needed.
    Otherwise any host-like label is a candidate. Only the candidates with the most values are returned.
    """
    by_instance = defaultdict(list)
    for labels in series:
        by_instance[labels.get("instance", "")].append(labels)
    names = label_names(series) - {"job"}
    differing = [label for label in names if any(len(values(shared, label)) > 1 for shared in by_instance.values())]
    hosts = [label for label in differing if discovery.is_host_like(label)]
    if not hosts and discovery.lack_addresses(series):
        hosts = [
            label for label in differing if not (discovery.is_replica_like(label) or discovery.is_cluster_like(label))
        ]
    candidates = hosts or [label for label in names if discovery.is_host_like(label)]
    most = max((len(values(series, label)) for label in candidates), default=0)
    return discovery.hosts_first(label for label in candidates if len(values(series, label)) == most)
