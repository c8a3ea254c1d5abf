"""What a pack reports after looking for its telemetry in a Prometheus, whatever a collector has done to the names."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

Labels = Mapping[str, str]  # the labels of one series, with the metric's name as `__name__`


class Catalogue(Protocol):
    def names(self, pattern: str) -> Sequence[str]:
        """Of the metrics that have had samples lately. Python and Prometheus must read the pattern alike."""

    def series(self, name: str) -> Sequence[Labels]: ...

    def sample(self, name: str, by: Iterable[str]) -> Sequence[Labels]:
        """One series for each value of these labels."""


class Ambiguity(NamedTuple):
    """A key of the config for which the series allow several values."""

    key: str
    readings: tuple[str, ...]


@dataclass(frozen=True, kw_only=True, eq=False)
class TargetGroup:
    """Some targets of one cluster, whose series all have one form."""

    # By dotted key, all that the series show of the source's config. None is the default.
    settings: Mapping[str, object]
    targets: Sequence[Labels]  # a series of each
    labels: Mapping[str, Collection[str]] = field(default_factory=dict)  # by dimension, those that would serve
    ambiguities: Sequence[Ambiguity] = ()
    is_whole: bool = False  # another sighting of its cluster is a copy, and must not be read as well
    merit: int = 0  # of two copies, the one with more is read
    is_preferred: bool = False  # to any copy, even where no label shows that it is of the same cluster


class Survey(NamedTuple):
    target_groups: Sequence[TargetGroup]
    others: Sequence[Labels] = ()  # series that give a daemon away, whether or not it is in a sighting
