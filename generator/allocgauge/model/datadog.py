"""How one Datadog integration names a pack's metrics and dimensions, and how well it can give each signal."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache

from allocgauge.expr import Formula, Metric
from allocgauge.expr.wildcards import ANY
from allocgauge.model.boards import Board
from allocgauge.model.diagnosis import Cause
from allocgauge.model.signals import Approximate, Exact, Signal, Unavailable, Variant

BY_ENV = "by env"  # in a pair of monitors, added to the name of the one that groups by env
_TAG_LENGTH = 200


@lru_cache(maxsize=2**15)
def tag(key: str, value: str, wildcards: bool = False) -> str:
    """The tag as Datadog stores it. No character that survives has a meaning in a query, unless it is a wildcard."""
    unfit = r"[^\w:./*-]" if wildcards else r"[^\w:./-]"
    cleaned = re.sub(r"([_*])\1+", r"\1", re.sub(unfit, "_", f"{key}:{value}".lower()))
    return cleaned[:_TAG_LENGTH].rstrip("_:")


@dataclass(frozen=True)
class Subset:
    """The series that one monitor watches: those that have all of `keys`, or with no keys, those without the tag."""

    keys: tuple[str, ...]
    name: str = ""  # for the monitor's name; empty if the subset is all the series
    selector: tuple[str, ...] = ()  # tag filters that pick the series, if their keys do not
    event_minutes: int = 0  # the window of a monitor that counts, in place of the source's


@dataclass(frozen=True)
class Watch:
    """A signal's formula for monitors, which cannot join a group to a wider one, and must stay short."""

    variant: Exact | Approximate
    name: str = ""
    false_alarm: str = ""  # why it can fire while all is well, which makes it a warning at most
    # For an alert on a low percentage: unless this condition holds, the figure passes only the warning threshold.
    critical_if: Formula | None = None
    recovers_at: float | None = None  # once triggered, the monitor stays so until the figure is back at this value
    longest_minutes: int | None = None  # the figure passes the threshold for a while only, so no window may be longer
    notified_by: tuple[str, ...] = ()  # dimensions that the alert lacks, and that each notification names


@dataclass(frozen=True)
class Tag:
    keys: tuple[str, ...]  # to group by
    # The (key, value) pairs of which a series must have one to match a value. By default, each of `keys`.
    matches: Callable[[str], Mapping[str, str]] | None = None
    monitored: tuple[Subset, ...] = ()  # a monitor for each, if some series lack one of `keys` and would be missed
    name_warning: Callable[[str], str] = lambda name: ""  # why its tags do not pick exactly what a name or pattern does
    for_empty: str = ""  # the value that stands for the empty one, if that is not the lack of the tag
    finer: str = ""  # another dimension: an alert that groups by it needs no monitor for each subset

    def tags_for(self, name: str, wildcards: bool = False) -> list[str]:
        """The tags that select a name: a series must have one of them. Empty if the source cannot select it."""
        pairs = self.matches(name) if self.matches else dict.fromkeys(self.keys, name or self.for_empty)
        # Datadog takes a wildcard only at the start and the end of a value.
        usable = {key: value for key, value in pairs.items() if not (wildcards and ANY in value.strip(ANY))}
        return [tag(key, value, wildcards) for key, value in usable.items()]


@dataclass(frozen=True)
class DatadogSource:
    id: str
    title: str
    names: Mapping[Metric, str | None]  # None: what the metric reports cannot happen here, so guards on it fall away
    tags: Mapping[str, Tag]  # by dimension
    variants: Mapping[str, Variant] = field(default_factory=dict)  # by signal id, where its own formula does not serve
    otherwise: Unavailable | None = None  # if set, the variant of every signal that is not in `variants`
    scope: str = ""  # a note on all of its figures, for the dashboard's description
    # By a board's key: in one sentence, how far its approximate figures can be trusted.
    caveats: Mapping[str, str] = field(default_factory=dict)
    # The tag that tells apart Agents which each report a whole cluster, so that history can count that cluster once.
    target_tag: str = ""
    # For history: a series' tags as they are to be read, or None for a series that repeats a part of another.
    history_tags: Callable[[Mapping[str, str]], Mapping[str, str] | None] = lambda tags: tags
    history_caution: str = ""  # what is lost by leaving those series out
    fill: str = ""  # the modifier that sets how long a series outlives its last point
    weighted: bool = False  # scale each series of a sum by the share of a bucket for which it lived
    sparse: Mapping[Metric, str] = field(default_factory=dict)  # these send no point in place of 0; each has its fill
    watches: Mapping[str, tuple[Watch, ...]] = field(default_factory=dict)  # by signal id, in place of its variant
    # By signal id: the formula for a table that shows it at its highest or lowest in the time range.
    at_peak: Mapping[str, Exact | Approximate] = field(default_factory=dict)
    # By signal id: plain amounts that are still known where that signal is withheld.
    amounts: Mapping[str, tuple[Signal, ...]] = field(default_factory=dict)
    # What `doctor` looks for: the dimension to name, and a formula that has data where the cause holds.
    symptoms: Mapping[Cause, tuple[str, Formula]] = field(default_factory=dict)
    event_minutes: Mapping[str, int] = field(default_factory=dict)  # by signal id: the window of a monitor that counts
    boards: tuple[Board, ...] = ()  # shown after the pack's own
    agent_configs: Mapping[str, object] = field(default_factory=dict)  # by output path, as data to write as YAML
