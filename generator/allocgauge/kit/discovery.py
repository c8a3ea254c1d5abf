"""Helpers with which a pack's survey recognises its metrics and labels among live series.

Collectors add prefixes and suffixes to names, change their case, and add labels of their own, so everything here
goes by resemblance. `model/discovery.py` describes the steps of name discovery.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from allocgauge.model.discovery import Labels

NAME = "__name__"

# What collectors put after a name: its type, its unit, or the field that held its value.
_SUFFIX = r"(_(total|sum|gauge|counter|value|bytes|seconds|percent|ratio)){0,2}"
_HOST_LIKE = re.compile(
    r"(?i)host|target|instance|server|machine|pod$|url|address|^(exported_)?node(_?name)?$|(^|_)ip$"
)
_LOOPBACK = re.compile(r"(localhost|127\.[\d.]+|\[::1\]|0\.0\.0\.0|)(:\d+)?")
_REPLICA_LIKE = re.compile(r"(?i)replica|prometheus")
_USUAL_HOST_LABELS = ("instance", "host", "hostname")


class MatchedName(NamedTuple):
    """A live name, split around the metric that it stands for.

    `otel_used_mb_gauge` has the stem `otel_`, the key `UsedMB` and the suffix `_gauge`.
    """

    name: str
    stem: str
    key: str  # the metric's name, as the pack writes it
    suffix: str


def normalised(name: str) -> str:
    """The name's letters and digits in lower case, so that `UsedMB` and `used_mb` compare equal."""
    return re.sub("[^a-z0-9]", "", name.lower())


def match_names(names: Iterable[str], keys: Iterable[str]) -> list[MatchedName]:
    """The live names that end in one of the keys, or in a key and a collector's suffix.

    Case and underscores are ignored. If several keys fit a name, the longest is taken.
    """
    by_letters = {normalised(key): key for key in keys}
    any_key = "|".join("_?".join(letters) for letters in sorted(by_letters, key=len, reverse=True))
    pattern = re.compile(f"(|.*?_)({any_key})({_SUFFIX})", re.IGNORECASE)
    matches = filter(None, map(pattern.fullmatch, names))
    return [MatchedName(match[0], match[1], by_letters[normalised(match[2])], match[3]) for match in matches]


def values(series: Iterable[Labels], label: str | None) -> set[str]:
    """The label's values. As in PromQL, a series without the label has the value ""."""
    return {labels.get(label or "", "") for labels in series}


def label_names(series: Iterable[Labels]) -> set[str]:
    return {label for labels in series for label in labels} - {NAME}


def is_host_like(label: str) -> bool:
    return bool(_HOST_LIKE.search(label)) and not is_replica_like(label)


def is_replica_like(label: str) -> bool:
    return bool(_REPLICA_LIKE.search(label))


def is_cluster_like(label: str) -> bool:
    """Whether the label's name suggests that it holds a cluster. One that ends in `metrics` names a set of metrics."""
    return "cluster" in label.lower() and not label.endswith("metrics")


def cluster_of(labels: Labels) -> tuple[str, ...]:
    """Identifies a series' cluster by the values of its cluster-like labels. Empty if it has none."""
    return tuple(value for label, value in sorted(labels.items()) if is_cluster_like(label))


def target_of(labels: Labels) -> tuple[str, ...]:
    """Identifies a series' scrape target by its cluster, `job` and `instance`."""
    return *cluster_of(labels), labels.get("job", ""), labels.get("instance", "")


def by_cluster(series: Iterable[Labels]) -> dict[tuple[str, ...], list[Labels]]:
    """The series by `cluster_of`. Looking up any other cluster gives an empty list."""
    clusters = defaultdict(list)
    for labels in series:
        clusters[cluster_of(labels)].append(labels)
    return clusters


def lack_addresses(series: Iterable[Labels]) -> bool:
    """Whether every `instance` is empty or a loopback address, as when an agent on each host scrapes localhost."""
    return all(map(_LOOPBACK.fullmatch, values(series, "instance")))


def hosts_first(labels: Iterable[str]) -> list[str]:
    """Sorts labels by how likely they are to name a host: the usual ones, then other host-like ones, then the rest."""

    def rank(label: str) -> int:
        if label in _USUAL_HOST_LABELS:
            return _USUAL_HOST_LABELS.index(label)
        return len(_USUAL_HOST_LABELS) + (not is_host_like(label))

    return sorted(labels, key=lambda label: (rank(label), label))
