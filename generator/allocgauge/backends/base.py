"""The interface behind which Prometheus and Datadog stand. `vendors.py` is the one place that picks between them.

A `Backend` writes queries and documents, and needs no server. Its `Connection` reads live telemetry.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from allocgauge.alerting.instances import AlertInstance
from allocgauge.backends.checkup import Checkup
from allocgauge.backends.firings import ConfiguredAlerts, Progress, Replayed
from allocgauge.backends.scope import scope_of
from allocgauge.config.model import Config
from allocgauge.documents import Document
from allocgauge.errors import RemoteError, UsageError
from allocgauge.expr import Filter, Match, Scope
from allocgauge.kit.settings.pack import BackendName
from allocgauge.model.alerts import Alert
from allocgauge.model.diagnosis import Cause, Declaration
from allocgauge.model.discovery import Ambiguity
from allocgauge.model.scaling import ScalingPolicy
from allocgauge.model.signals import Signal
from allocgauge.pack import Pack

if TYPE_CHECKING:  # history needs numpy, which is slow to import
    from allocgauge.backends.history.reader import HistoryReader
    from allocgauge.backends.telemetry import Telemetry
    from allocgauge.kit.history.archive import Period


class Unsupported(Exception):
    """The backend, or the pack's source for it, cannot express the query. The message says why."""


class QueryFailed(RemoteError):
    """The server works, but would not run this query."""


@dataclass(frozen=True, kw_only=True)
class CorrectionRequest:
    """A signal that `lint` wants in place of part of someone's query, with that query's grouping and filters."""

    signal: Signal
    settings: Mapping[str, object]  # the keys of the pack's section for this backend that fit the query's metric names
    selector: Sequence[str]  # the query's filters that belong on every series, as the query wrote them
    by: Sequence[str]
    where: Sequence[Filter]
    # For `max by (job) (...)` over tasks, `extreme` is "max", `by` is the job, and `extreme_over` is the task.
    extreme: str
    extreme_over: Sequence[str]
    may_be_several: bool  # whether a list of queries could stand in that place


class Correction(NamedTuple):
    query: str
    as_fraction: str | None  # the same query without its factor of 100, if the signal is a plain ratio in percent
    notes: Sequence[str] = ()


@dataclass(frozen=True, kw_only=True)
class ApmPlugin:
    """How the Autoscaler's plugin for one backend is set up, and which queries it runs."""

    query: Callable[[tuple[Signal, ...], tuple[Match, ...]], str]  # from a check's signals and its policy's filters
    window: dict[str, str]  # the attributes of a check that set the query's time range
    interval: int  # the seconds between evaluations
    settling: int  # the seconds that a change of count takes to show fully in the query
    config: dict[str, str]  # the plugin's block in the agent's config
    config_note: str
    notes: Callable[[ScalingPolicy], Iterable[str]]  # the comments above a policy


class Queries(ABC):
    """One pack's signals as queries for one backend, as a config has them."""

    source_ids: list[str]  # an alert's step can ask for one of these, to be shown only to users of that source

    @abstractmethod
    def can_alert_on(self, signal: Signal) -> bool: ...

    @abstractmethod
    def filter_values(self, signal: Signal, dim: str, name: str) -> list[str]:
        """The label values or tags that stand for a name or pattern in the config. With none, it matches nothing."""

    @abstractmethod
    def name_warning(self, signal: Signal, dim: str, name: str) -> str:
        """Why a name or pattern in the config will not match here what its author meant. It is empty if it will."""

    def own_alert_warnings(self, alert: Alert) -> Iterator[tuple[str, str]]:
        """Pairs of a key and a warning, for what this backend cannot do for an alert that the config declares."""
        return iter(())

    def needs(self, signal: Signal) -> Sequence[str]:
        """The dimensions that this backend's query must group by or fix, beyond the signal's own `needs`."""
        return ()

    def grouping(self, signal: Signal, by: Sequence[str], where: Sequence[Filter]) -> list[str]:
        """`by`, and what else the signal needs. One that has no figure ungrouped takes its usual grouping."""
        named = Scope(frozenset(by), tuple(where)).kept_apart
        if by:
            added = signal.needs
        elif named.issuperset(signal.needs) and scope_of(signal, by, where).kept_apart.issuperset(self.needs(signal)):
            added = ()
        else:
            added = (*signal.per, *self.needs(signal))
        return [*by, *(dim for dim in dict.fromkeys(added) if dim not in named)]

    @abstractmethod
    def for_user(self, signal: Signal, by: Sequence[str], where: Sequence[Filter], warn: Callable[[str], None]) -> str:
        """The query that `allocgauge query` prints. It raises Unsupported or UsageError if there can be none."""


class StarterKey(NamedTuple):
    """A key that `init` shows in a first config. It is commented out unless the telemetry showed its value."""

    example: str
    about: str


class Backend(ABC):
    name: BackendName  # its key in the config
    title: str
    has_recording_rules = False

    @abstractmethod
    def queries(self, pack: Pack, config: Config) -> Queries: ...

    @abstractmethod
    def documents(self, config: Config, alerts: Mapping[Pack, Sequence[AlertInstance]]) -> Iterator[Document]:
        """The dashboards, rules or monitors, and query files of the packs in `alerts`."""

    @abstractmethod
    def scaling_plugin(self, pack: Pack, config: Config) -> ApmPlugin: ...

    def pretty(self, signal: Signal, query: str) -> str:
        """The query over indented lines, under a comment that says what it is."""
        raise UsageError(f"--pretty lays out PromQL; {self.title}'s queries must be on one line")

    @abstractmethod
    def correction(self, pack: Pack, config: Config, request: CorrectionRequest) -> Correction:
        """The query for `lint` to offer. It raises Unsupported if none would mean what the user's query did."""

    @abstractmethod
    def starter_keys(self, pack: Pack, defaults: Config) -> Mapping[str, StarterKey]:
        """The keys of the pack's section for this backend that `init` shows. A pack with no source here has none."""

    def declarations(self, pack: Pack) -> Sequence[Declaration]:
        """The keys below `kind` that `init` shows."""
        return ()


@dataclass(frozen=True)
class FirstLook:
    """What `init` found out about one pack in one backend."""

    present: bool
    settings: dict[str, Any]  # the keys for the pack's section for that backend
    interval: int | None = None  # the seconds between scrapes
    kind: dict[str, str] = field(default_factory=dict)  # the keys below `kind` on which all the clusters agree
    ambiguities: Sequence[Ambiguity] = ()


class Connection(ABC):
    """A live server. Every query is asked for the moment `at`, so that the answers agree with each other."""

    backend: Backend
    at: float
    title: str  # how messages name the server
    option: str  # how the command line names the server

    @abstractmethod
    def telemetry(self, pack: Pack, config: Config) -> "Telemetry":
        """The pack's present figures, from all of its sources together."""

    def telemetry_of_each_source(self, pack: Pack, config: Config) -> Sequence["Telemetry"]:
        return [self.telemetry(pack, config)]

    @abstractmethod
    def history(self, pack: Pack, config: Config, period: "Period") -> "HistoryReader": ...

    def replay(self, configs: Sequence[ConfiguredAlerts], period: "Period", progress: Progress) -> list[Replayed]:
        """For each config, the firings that its alerts would have had. Nothing is written to the server."""
        raise Unsupported(f"{self.title} cannot replay alerts")

    @abstractmethod
    def first_look(self, pack: Pack, defaults: Config) -> FirstLook: ...

    def recording_rules_loaded(self, config: Config) -> bool:
        """Whether the recording rules of every pack in use are loaded."""
        return False

    @abstractmethod
    def findings(self, pack: Pack, config: Config) -> Sequence[Cause]:
        """What is wrong between the pack's telemetry and the config. `init` shows the faults among these."""

    def cautions(self, pack: Pack, config: Config) -> list[str]:
        """A sentence for each fault that may make the pack's present figures wrong."""
        return []

    @abstractmethod
    def examine(self, pack: Pack, config: Config) -> list[Checkup]:
        """For `doctor`: whether each of the pack's signals has data, and if not, why."""

    def examine_documents(
        self, config: Config, checkups: Sequence[Checkup], build: Callable[[Config], list[Document]]
    ) -> list[Checkup]:
        """For `doctor`, given what `examine` found: whether the server accepts the documents, if it can tell."""
        return []
