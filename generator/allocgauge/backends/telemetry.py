"""One pack's present figures on one backend, read as a config says."""

from abc import ABC, abstractmethod
from collections.abc import Iterable

from allocgauge.config.model import Config
from allocgauge.expr import Expr, Metric, Scope, walk
from allocgauge.expr.switches import Cases
from allocgauge.model.diagnosis import Cause
from allocgauge.model.signals import Signal
from allocgauge.pack import Pack

# What a figure is about, as (dimension, value) pairs such as ("job", "web"). Empty values are left out.
Subject = frozenset[tuple[str, str]]


def metrics_in(tree: Expr) -> list[Metric]:
    return [node for node in walk(Cases.of(tree).cases.values()) if isinstance(node, Metric)]


class Telemetry(ABC):
    def __init__(self, pack: Pack, config: Config) -> None:
        self.pack, self.config = pack, config
        self.diagnosis = pack.diagnosis

    @property
    @abstractmethod
    def metrics(self) -> list[Metric]:
        """The pack's metrics that this source has a name for."""

    @abstractmethod
    def label_of(self, dim: str) -> str:
        """Where a series holds the dimension, as words for a message: "the label exported_job"."""

    @abstractmethod
    def tree(self, signal: Signal, by: Iterable[str]) -> Expr | None:
        """The signal's formula for this grouping, or None if this backend cannot give the signal."""

    @abstractmethod
    def read(self, tree: Expr) -> dict[Subject, float]: ...

    @abstractmethod
    def run(self, query: str, dims: Iterable[str]) -> dict[Subject, float]:
        """The result of a query that is already written, and is grouped by `dims`."""

    @abstractmethod
    def why_absent(self, signal: Signal, subject: Subject, dims: Iterable[str]) -> str:
        """Why the signal, grouped by `dims`, has no figure for this subject."""

    @property
    def why_empty(self) -> str:
        """A sentence on how the config can leave every query empty, if it can."""
        return ""

    def metrics_of(self, signal: Signal) -> list[Metric]:
        return metrics_in(signal.formula.build(Scope()))

    def affects(self, cause: Cause, signal: Signal) -> bool:
        return not cause.affects or not {signal, *self.metrics_of(signal)}.isdisjoint(cause.affects)

    def caveat(self, signal: Signal) -> str:
        """How far off the signal's figures can be, if they are approximate here."""
        return ""
