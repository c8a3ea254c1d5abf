"""One pack's past telemetry, behind the interface that each backend gives it."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence

from allocgauge.backends.history.pace import Pace
from allocgauge.expr import Expr, Metric
from allocgauge.kit.history.archive import Period, Rollup, Steps
from allocgauge.kit.history.grid import Grid, Subject
from allocgauge.kit.history.lifetimes import Lifetimes, Things


class HistoryReader(ABC):
    """Each period starts and ends on a multiple of the bucket.

    `Slice`, in kit/history/archive.py, documents what `lifetimes`, `samples` and `steps` return.
    """

    pace: Pace

    @staticmethod
    def as_stored(name: str) -> str:
        """A name from the config, as the backend has it."""
        return name

    def expect(self, reads: int) -> None:  # noqa: B027
        """Called with the most reads that are left, before the first read and whenever the slices change."""

    @abstractmethod
    def cautions(self) -> list[str]:
        """A sentence for each reason why the figures that have been read may be off."""

    @abstractmethod
    def lifetimes(self, clock: Metric, things: Things, period: Period, bucket: int, unit: int) -> Lifetimes:
        """`unit` is the longest bucket of the slice: an hour, except at the ends of the whole period."""

    @abstractmethod
    def samples(
        self, of: Expr, rollup: Rollup, things: Things, period: Period, bucket: int, needed: Sequence[Subject] | None
    ) -> Grid: ...

    @abstractmethod
    def steps(self, clock: Expr, period: Period, bucket: int) -> Iterator[Steps]:
        """Each step divides the bucket."""
