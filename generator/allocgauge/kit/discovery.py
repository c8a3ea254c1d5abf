"""How a pack recognises its telemetry in a Prometheus, whatever has been done to the names."""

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


class MatchedName(NamedTuple):
    """A live name, as a metric of the pack between a stem and a suffix."""

    name: str
    stem: str
    key: str
    suffix: str


def squashed(text: str) -> str:
    return re.sub("[^a-z0-9]", "", text.lower())


def match_names(names: Iterable[str], keys: Iterable[str]) -> list[MatchedName]:
    """Those that end in a key, in any case and with any underscores. The longest key counts."""
    by_letters = {squashed(key): key for key in keys}
    pattern = "|".join("_?".join(letters) for letters in sorted(by_letters, key=len, reverse=True))
    matcher = re.compile(f"(|.*?_)({pattern})({_SUFFIX})", re.IGNORECASE)
    found = filter(None, map(matcher.fullmatch, names))
    return [MatchedName(one[0], one[1], by_letters[squashed(one[2])], one[3]) for one in found]


def values(series: Iterable[Labels], label: str | None) -> set[str]:
    return {labels.get(label or "", "") for labels in series}


def label_names(series: Iterable[Labels]) -> set[str]:
    return {label for labels in series for label in labels} - {NAME}


def is_host_like(label: str) -> bool:
    return bool(_HOST_LIKE.search(label)) and not is_replica_like(label)


def is_replica_like(label: str) -> bool:
    return bool(_REPLICA_LIKE.search(label))


def is_cluster_like(label: str) -> bool:
    return "cluster" in label.lower() and label != "clustermetrics"


def cluster_of(labels: Labels) -> tuple[str, ...]:
    return tuple(value for label, value in sorted(labels.items()) if is_cluster_like(label))


def target_of(labels: Labels) -> tuple[str, ...]:
    """All the series of one target agree on this."""
    return *cluster_of(labels), labels.get("job", ""), labels.get("instance", "")


def by_cluster(series: Iterable[Labels]) -> dict[tuple[str, ...], list[Labels]]:
    found = defaultdict(list)
    for labels in series:
        found[cluster_of(labels)].append(labels)
    return found


def lack_addresses(series: Iterable[Labels]) -> bool:
    """As when an agent on each host scrapes its own loopback."""
    return all(map(_LOOPBACK.fullmatch, values(series, "instance")))


def hosts_first(labels: Iterable[str]) -> list[str]:
    usual = ("instance", "host", "hostname")
    return sorted(
        labels, key=lambda one: (usual.index(one) if one in usual else len(usual) + (not is_host_like(one)), one)
    )
