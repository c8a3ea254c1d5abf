"""What a pack reports after looking for its telemetry in a Prometheus, whatever a collector has done to the names.

Name discovery has four steps:

1. A `Catalogue` gives the live series.
2. The pack's `survey` function recognises its own metrics among them, with the help of `kit/discovery.py`.
3. The survey returns a `TargetGroup` for each set of targets that can be read with the same settings.
4. `backends/prometheus/doctor/` merges the groups into a config's sources for `init`, and compares them with the
   sources of an existing config for `doctor`.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

Labels = Mapping[str, str]  # the labels of one series, with the metric's name as `__name__`


class Catalogue(Protocol):
    """The live series of a Prometheus."""

    def names(self, pattern: str) -> Sequence[str]:
        """The matching names of metrics with recent samples. Python and Prometheus must read the pattern alike."""

    def series(self, name: str) -> Sequence[Labels]: ...

    def sample(self, name: str, by: Iterable[str]) -> Sequence[Labels]:
        """One series of the metric for each combination of values of the labels in `by`."""


class Ambiguity(NamedTuple):
    """A key of the config for which the series allow several values, so that the user has to choose."""

    key: str
    candidates: tuple[str, ...]


@dataclass(frozen=True, kw_only=True, eq=False)
class TargetGroup:
    """Scrape targets of one cluster whose metrics and labels are all named in the same way."""

    # The settings that read these targets, by dotted key, such as {"names.prefix": "otel_"}. None means that the key
    # must keep its default. A key is absent if the series say nothing about it.
    settings: Mapping[str, object]
    targets: Sequence[Labels]  # one series of each target
    # By dimension, the labels that could hold it, best first. `doctor` accepts a config that names any of them.
    usable_labels: Mapping[str, Collection[str]] = field(default_factory=dict)
    ambiguities: Sequence[Ambiguity] = ()
    # The group gives the whole cluster's figures. Two such groups of one cluster are copies, and only one may be read.
    covers_cluster: bool = False
    quality: int = 0  # of two copies, the one with the higher quality is read
    # The group is read in place of any copy, whatever its quality, even if no label shows that they share a cluster.
    is_preferred: bool = False
    companion: "Companion | None" = None

    @property
    def with_companion(self) -> dict[str, object]:
        """The settings that read these targets, and the companion's too."""
        if not (companion := self.companion):
            return {**self.settings}
        return {**self.settings, **{f"{companion.key}.{key}": value for key, value in companion.group.settings.items()}}


class Companion(NamedTuple):
    """Other targets of a group's cluster, which give figures that the group lacks."""

    key: str  # the key of the group's source that takes the companion's settings
    group: TargetGroup
    gives: str  # those figures, in words
    strangers: Sequence[str]  # the nodes that the first group names, and that none of these targets is named after


class Survey(NamedTuple):
    """All that a pack has recognised among the live series."""

    target_groups: Sequence[TargetGroup]
    # Series that reveal one of the scheduler's daemons. With them, `doctor` can report a daemon that is in no group.
    daemon_series: Sequence[Labels] = ()
