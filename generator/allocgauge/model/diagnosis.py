"""What a pack tells `init`, `doctor` and `report`: what to look for in live telemetry, and what it means."""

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
        """A cause in this state is always looked for. The others serve only to explain a lack of data."""
        return self in (State.NOTE, State.FAULT)


class Adds(NamedTuple):
    """The series that a fix would add: `each` for every one of `what`, whose number is the sum of `among`."""

    each: int
    what: str
    among: Expr


@dataclass(frozen=True, eq=False)
class Cause:
    """It holds if all of `seen` has data, and none of `unseen`. Of those that explain an absence, the first wins."""

    id: str
    state: State
    says: str
    fix: str = ""
    seen: tuple[Expr, ...] = ()
    unseen: tuple[Expr, ...] = ()
    affects: tuple[Signal | Metric, ...] = ()  # a metric stands for the signals that read it; by default, all
    adds: Adds | None = None


@dataclass(frozen=True)
class Choice:
    """A key of the pack's `prometheus` section that a first config shows."""

    key: str
    about: str


@dataclass(frozen=True)
class Declaration:
    """A key below `kind` in the pack's `prometheus` section. Evidence is by value, with a series for each leader."""

    key: str
    about: str
    shown_by: Mapping[str, Expr]
    refuted_by: Mapping[str, Expr]


@dataclass(frozen=True)
class DatadogChoice:
    """A key of the pack's `datadog` section."""

    key: str
    about: str
    options: tuple[str, ...]


@dataclass(frozen=True)
class Together:
    """Metrics that are published all or not at all, so that a gap among them is the work of a keep-list."""

    metrics: tuple[Metric, ...]
    also_proven_by: tuple[Expr, ...] = ()  # each of these also proves that they are published


@dataclass(frozen=True)
class Feed:
    """The metrics whose names match a regular expression, and what can be wrong with them."""

    pattern: str
    cause: Cause


@dataclass(frozen=True)
class Usual:
    says: str  # the words before its value
    figure: Signal | Formula | None = None  # by default, the signal's `instead_of`
    always: bool = True  # or else, only where it is off


@dataclass(frozen=True)
class Comparison:
    signal: Signal
    by: tuple[str, ...]
    usual: tuple[Usual, ...]
    only_beside_usual: bool = False  # it has no row for a subject that has no usual figure


@dataclass(frozen=True, kw_only=True)
class Diagnosis:
    setup: str  # how to get the telemetry in the first place
    targets: tuple[Metric, ...]  # one for each kind of daemon, with no scrape label overwritten
    leader: Expr  # comes from one target in each cluster
    own_labels: tuple[str, ...]  # what the exporter itself puts on those
    together: tuple[Together, ...]
    busy_nodes: Expr | None = None  # on a large fleet, a figure that a few of these have is not worked out for all
    choices: tuple[Choice, ...] = ()
    survey: Callable[[Catalogue], Survey] | None = None  # without it, only the pack's own names are looked for
    declarations: tuple[Declaration, ...] = ()
    causes: tuple[Cause, ...] = ()
    feeds: tuple[Feed, ...] = ()  # on Datadog, why such a metric has no points. The first that matches counts
    unreadable: tuple[Feed, ...] = ()  # in Prometheus, why no config can read a target that sends such a metric
    comparisons: tuple[Comparison, ...] = ()
    datadog_source: DatadogChoice | None = None  # the first option under which metrics arrive is the one to use
    if_sparse: DatadogChoice | None = None  # what to set if nodes send less often than the Agent flushes
    # By the id of a Prometheus source that has telemetry of its own.
    of_source: Mapping[str, "Diagnosis"] = field(default_factory=dict)
    # From how many series each signal has, to the custom metrics that each way into Datadog would cost.
    custom_metrics: Callable[[Mapping[Signal, int]], Mapping[str, int]] = lambda series: {}
