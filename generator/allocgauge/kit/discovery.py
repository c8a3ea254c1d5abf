"""How a pack recognises its telemetry in a Prometheus, whatever has been done to the names."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

Labels = Mapping[str, str]  # of one series, with its name as `__name__`
NAME = "__name__"

# What collectors put after a name: its type, its unit, or the field that held its value.
_SUFFIX = r"(_(total|sum|gauge|counter|value|bytes|seconds|percent|ratio)){0,2}"
_HOST_LIKE = re.compile(
    r"(?i)host|target|instance|server|machine|pod$|url|address|^(exported_)?node(_?name)?$|(^|_)ip$"
)
_LOOPBACK = re.compile(r"(localhost|127\.[\d.]+|\[::1\]|0\.0\.0\.0|)(:\d+)?")
_REPLICA_LIKE = re.compile(r"(?i)replica|prometheus")


class Catalogue(Protocol):
    def names(self, pattern: str) -> Sequence[str]:
        """Of the metrics that have had samples lately. Python and Prometheus must read the pattern alike."""

    def series(self, name: str) -> Sequence[Labels]: ...

    def sample(self, name: str, by: Iterable[str]) -> Sequence[Labels]:
        """One series for each value of these labels."""


class Doubt(NamedTuple):
    """A key of the config for which the series allow several values."""

    key: str
    readings: tuple[str, ...]


@dataclass(frozen=True, kw_only=True, eq=False)
class Sighting:
    """Some targets of one cluster, whose series all have one form."""

    # By dotted key, all that the series show of the source's config. None is the default.
    settings: Mapping[str, object]
    targets: Sequence[Labels]  # a series of each
    labels: Mapping[str, Collection[str]] = field(default_factory=dict)  # by dimension, those that would serve
    doubts: Sequence[Doubt] = ()
    is_whole: bool = False  # another sighting of its cluster is a copy, and must not be read as well
    merit: int = 0  # of two copies, the one with more is read
    is_preferred: bool = False  # to any copy, even where no label shows that it is of the same cluster


class Survey(NamedTuple):
    sightings: Sequence[Sighting]
    others: Sequence[Labels] = ()  # series that give a daemon away, whether or not it is in a sighting


class Spelt(NamedTuple):
    """A live name, as a metric of the pack between a stem and a suffix."""

    name: str
    stem: str
    key: str
    suffix: str


def squashed(text: str) -> str:
    return re.sub("[^a-z0-9]", "", text.lower())


def spelt(names: Iterable[str], keys: Iterable[str]) -> list[Spelt]:
    """Those that end in a key, in any case and with any underscores. The longest key counts."""
    by_letters = {squashed(key): key for key in keys}
    pattern = "|".join("_?".join(letters) for letters in sorted(by_letters, key=len, reverse=True))
    matcher = re.compile(f"(|.*?_)({pattern})({_SUFFIX})", re.IGNORECASE)
    found = filter(None, map(matcher.fullmatch, names))
    return [Spelt(one[0], one[1], by_letters[squashed(one[2])], one[3]) for one in found]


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
