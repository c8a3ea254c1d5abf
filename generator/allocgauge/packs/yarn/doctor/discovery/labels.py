"""Which labels hold a queue, its user and the daemon."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence

from allocgauge.kit import discovery
from allocgauge.kit.discovery import label_names, values
from allocgauge.model.discovery import Labels
from allocgauge.packs.yarn.sources.gauges.names import JMX_STEPS

# Steps that no queue has yet must be known too, or one that is added later would be taken for its parent.
_EMR_STEPS = ("queue", "child_queue", "second_level_queue")


def queue_steps(series: Sequence[Labels]) -> Sequence[tuple[str, ...]]:
    """Each way to read a queue's path. One label holds all of it, or else root and further ones the steps below."""
    counts = Counter(label for labels in series for label in labels)
    holding_root = [
        label
        for label in sorted(counts)
        if any(value.partition(".")[0] == "root" for value in values(series, label)) and not _is_user(label)
    ]
    tops = [label for label in holding_root if _is_queue(label)] or holding_root
    # A label with the whole path needs no other.
    if whole := [(top,) for top in tops if any(value.startswith("root.") for value in values(series, top))]:
        return whole
    below = sorted((one for one in counts if _is_queue(one) and one not in tops), key=lambda one: (-counts[one], one))
    return [_completed((top, *below)) for top in tops]


def _completed(steps: tuple[str, ...]) -> tuple[str, ...]:
    if steps[0].endswith("0"):
        return tuple(f"{steps[0][:-1]}{level}" for level in range(len(JMX_STEPS)))
    return _EMR_STEPS if steps == _EMR_STEPS[:2] else steps


def _is_queue(label: str) -> bool:
    return bool(re.search(r"(?i)queue(?!_?metrics)|level|^(exported_)?q\d*$", label))


def _is_user(label: str) -> bool:
    return "user" in label.lower()


def partition_labels(series: Sequence[Labels]) -> list[str]:
    return sorted(one for one in label_names(series) if re.search(r"(?i)partition$|node_?label", one))


def user_labels(series: Sequence[Labels], settled: Collection[str]) -> list[str]:
    """By its name, or else any that only some of a queue's series have."""
    if called := sorted(filter(_is_user, label_names(series))):
        return called
    alike = defaultdict(list)
    for labels in series:
        alike[*discovery.target_of(labels), *(labels.get(one) for one in settled)].append(labels)
    optional = {one for same in alike.values() for one in label_names(same) if "" in values(same, one)}
    return sorted(optional.difference(settled))


def daemon_labels(series: Sequence[Labels]) -> list[str]:
    """Given one series of each daemon and replica, the labels that tell the daemons apart."""
    alike = defaultdict(list)
    for labels in series:
        alike[labels.get("instance", "")].append(labels)
    names = label_names(series) - {"job"}
    differing = [one for one in names if any(len(values(same, one)) > 1 for same in alike.values())]
    hosts = [one for one in differing if discovery.is_host_like(one)]
    if not hosts and discovery.lack_addresses(series):
        hosts = [one for one in differing if not (discovery.is_replica_like(one) or discovery.is_cluster_like(one))]
    found = hosts or [one for one in names if discovery.is_host_like(one)]
    most = max((len(values(series, one)) for one in found), default=0)
    return discovery.hosts_first(one for one in found if len(values(series, one)) == most)
