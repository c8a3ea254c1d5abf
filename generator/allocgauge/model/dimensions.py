"""The dimensions that a config can name."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import timedelta

from allocgauge.expr import Metric

TEAM = "team"  # the label that a team's alerts get, and the dimension for a label of the user's that names the team
NO_TEAM = "(no team)"  # shown in place of a team's name, for what no team owns


@dataclass(frozen=True)
class Drawn:
    """How a board shows a dimension's values."""

    characters: int = 0  # the column's width, if all values are about as long. Other columns share the rest
    shortened: str = ""  # a regular expression, whose group is the part of a long id that is shown
    words: Mapping[str, str] = field(default_factory=dict)  # what to show in place of a cryptic value
    page: str = ""  # its path in the scheduler's own UI, with a `{dimension}` for each value


@dataclass(frozen=True)
class LookUp:
    """Where an alert finds a dimension that its own signal lacks."""

    metrics: tuple[Metric, ...]  # each has that dimension, and those in `by`
    by: tuple[str, ...]  # the dimensions that a series of the alert and its owner's series have in common
    within: timedelta  # how far to look back


@dataclass(frozen=True)
class Dimension:
    name: str
    about: str  # its entry in the config's reference
    owned: bool = False  # a team can match it, and an override that names it wins over one with no such dimension
    follows: str | None = None  # another dimension that settles this one, as a job settles its team
    look_up: LookUp | None = None  # for an alert by the dimension that this one follows
    transient: bool = False  # its values have series only while they run, so no sum over them falls to 0
    nested: bool = False  # its values are dotted paths, and a team that owns one owns all below it
    may_be_empty: bool = False
    name_warning: Callable[[str], str] = lambda name: ""  # why a name or pattern cannot be what its author meant
    drawn: Drawn = Drawn()
    team_key_prefix: str = ""  # set as packs are loaded, if another pack has an `owned` dimension of this name

    @property
    def team_key(self) -> str:
        """The dimension's key in a team's `match`."""
        return self.team_key_prefix + self.name


CLUSTER = Dimension("cluster", "Values of `cluster_label`. Without a cluster tag, Datadog matches them to `env`.")
NODE = Dimension("node", "Nodes, as alerts name them.")
