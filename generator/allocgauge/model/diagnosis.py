"""What a pack tells `init`, `doctor` and `report`: what to look for in live telemetry, and what it means.

A pack declares one `Diagnosis`. Each backend's `doctor/` runs the queries in it, and reports the causes that hold.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import Enum
from typing import NamedTuple

from allocgauge.expr import Expr, Formula, Metric
from allocgauge.model.discovery import Catalogue, Survey
from allocgauge.model.signals import Signal


class State(Enum):
    OK = "ok"
    QUIET = "quiet"  # no data, because all is well
    WITHHELD = "withheld"  # no data, because any figure would be wrong
    OFF = "off"  # no data, because optional telemetry is not turned on
    NOTE = "note"  # worth a look, whether or not there is data
    FAULT = "FAULT"

    @property
    def stands_alone(self) -> bool:
        """Whether a cause in this state is checked for its own sake, and not only to explain an empty signal."""
        return self in (State.NOTE, State.FAULT)


class Adds(NamedTuple):
    """How many series a fix would add. `Adds(16, "task", TASKS)` is 16 series for each task."""

    series: int
    per: str
    number: Expr  # its sum is the number of tasks, nodes or whatever `per` names


@dataclass(frozen=True, eq=False)
class Cause:
    """A condition of the telemetry, and what to tell the user about it. A cause that is reported is a finding.

    The cause holds if every expression in `seen` has data, and none in `unseen` has. If several causes could explain
    why a signal is empty, the first in the pack's list is reported.
    """

    id: str
    state: State
    says: str
    fix: str = ""
    seen: tuple[Expr, ...] = ()
    unseen: tuple[Expr, ...] = ()
    affects: tuple[Signal | Metric, ...] = ()  # a metric stands for the signals that read it; empty means all signals
    adds: Adds | None = None


@dataclass(frozen=True)
class Choice:
    """A key of the pack's `prometheus` section that `init` shows in a first config, with `about` as its comment."""

    key: str
    about: str


@dataclass(frozen=True)
class Declaration:
    """A key below `kind` in the pack's `prometheus` section, by which a config says what kind of cluster it reads.

    Both mappings go from a value of the key to an expression that is matched with each cluster's leader.
    """

    key: str
    about: str
    shown_by: Mapping[str, Expr]  # `init` sets the value if this has data for every cluster
    refuted_by: Mapping[str, Expr]  # `doctor` faults the value if this has data for any cluster


@dataclass(frozen=True)
class DatadogChoice:
    """A key of the pack's `datadog` section that `init` may set, and the values to try, best first."""

    key: str
    about: str
    options: tuple[str, ...]


@dataclass(frozen=True)
class Together:
    """Metrics that a daemon publishes all or not at all. If only some arrive, a keep-list is dropping the rest."""

    metrics: tuple[Metric, ...]
    also_proven_by: tuple[Expr, ...] = ()  # data for any of these also proves that the metrics are published


@dataclass(frozen=True)
class Feed:
    """A cause that applies to the metrics whose live names start with a match of a regular expression."""

    pattern: str
    cause: Cause


@dataclass(frozen=True)
class Usual:
    """A figure that people commonly use, and that `report` sets beside the right one."""

    says: str  # the words before its value
    figure: Signal | Formula | None = None  # by default, the signal's `instead_of`
    always: bool = True  # if False, it is shown only where the right figure differs noticeably or is withheld


@dataclass(frozen=True)
class Comparison:
    """A signal that `report` shows, grouped by some dimensions, and the usual figures to set beside it."""

    signal: Signal
    by: tuple[str, ...]
    usual: tuple[Usual, ...]
    only_beside_usual: bool = False  # leave out the rows that have no usual figure


@dataclass(frozen=True, kw_only=True)
class Diagnosis:
    setup: str  # tells the user how to get the telemetry in the first place
    # A metric for each kind of daemon, by which its targets are listed. It must not overwrite a label of the scrape.
    targets: tuple[Metric, ...]
    daemon_dims: tuple[str, ...] = ("node",)  # the dimensions that tell those targets apart
    leader: Expr  # has data from exactly one target in each cluster
    # The labels that the exporter itself puts on the metrics in `targets`. They never name a cluster or a replica.
    own_labels: tuple[str, ...]
    together: tuple[Together, ...]
    # Has a series for each busy node. On a large fleet, `doctor` first tries a signal on the nodes where it is highest.
    busy_nodes: Expr | None = None
    choices: tuple[Choice, ...] = ()
    survey: Callable[[Catalogue], Survey] | None = None  # without it, only the pack's default names are looked for
    declarations: tuple[Declaration, ...] = ()
    causes: tuple[Cause, ...] = ()
    if_lapsing: Cause | None = None  # why the metrics in `targets` would come and go while their daemon runs
    own_filter: str = ""  # tells the user how the daemon itself can drop some of its metrics
    feeds: tuple[Feed, ...] = ()  # on Datadog, why a metric has no points. The first feed that matches is used
    unreadable: tuple[Feed, ...] = ()  # in Prometheus, why no config can read a target that sends a matching metric
    comparisons: tuple[Comparison, ...] = ()
    datadog_source: DatadogChoice | None = None  # `init` takes the first option under which metrics arrive
    if_sparse: DatadogChoice | None = None  # what to set if nodes send less often than the Agent flushes
    is_companion: bool = False  # its source only adds figures to those that another source has of a cluster
    needs_records: bool = True  # its queries are long enough for `init` to recommend the recording rules
    # By the id of a Prometheus source that has metrics of its own, the diagnosis to use in place of this one.
    of_source: Mapping[str, "Diagnosis"] = field(default_factory=dict)
    # Given each signal's number of series, estimates the custom metrics that each Datadog source would cost.
    custom_metrics: Callable[[Mapping[Signal, int]], Mapping[str, int]] = lambda series: {}
