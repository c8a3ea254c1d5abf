"""A backend's past, as a pack reads it: the whole fleet at once, one slice of time after another."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Literal, Protocol

from allocgauge.expr import Expr, Metric
from allocgauge.kit.history.grid import Grid, Values
from allocgauge.model.signals import Signal
from allocgauge.tables.table import ResultTable

FIVE_MINUTES, HOUR, DAY = 300, 3600, 86400
Rollup = Literal["avg", "max", "sum", "count", "last"]


@dataclass(frozen=True)
class Period:
    start: int
    end: int

    @property
    def seconds(self) -> int:
        return self.end - self.start

    def __str__(self) -> str:
        return f"{moment(self.start)} to {moment(self.end)}"


def moment(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%dT%H:%M:%SZ}"


class Slice(Protocol):
    """A part of the period. Its grids have a column for each bucket of time, and none overlap."""

    @property
    def period(self) -> Period: ...

    def bucket(self, wanted: int = HOUR) -> int:
        """The seconds in a column. They are fewer than wanted at the ragged ends of the period."""

    def samples(self, of: Expr, rollup: Rollup, by: tuple[str, ...], bucket: int = HOUR) -> Grid:
        """A metric's raw samples, rolled up in each bucket. A formula is worked out at each scrape, which costs more.

        It is empty where the backend lacks the metric, or cannot run the formula.
        """

    def spacing(self, metric: Metric, counts: Grid, target: tuple[str, ...]) -> Values:
        """For each cell of the metric's hourly counts, the seconds that one sample stands for.

        Series that agree in the dimensions `target` are scraped together.
        """

    def figures(self, signal: Signal, by: tuple[str, ...]) -> Grid:
        """The signal at even steps, as short as the backend allows. It is empty where the source lacks the signal."""


class Archive(Protocol):
    @property
    def period(self) -> Period: ...

    def slices(self) -> Iterator[Slice]:
        """The newest first."""


@dataclass(frozen=True)
class Question:
    archive: Archive
    config: Any  # an instance of the pack's own
    by: tuple[str, ...] | None = None  # for usage: those of the pack's dimensions that were asked for
    team_of: Callable[[Mapping[str, str]], str] = lambda subject: ""
    memory_max: bool = False  # for advice: give every task a limit above its reservation


@dataclass(frozen=True)
class Historian:
    """Each function gives no table if the period has none of the pack's telemetry."""

    advise: Callable[[Question], list[ResultTable]]
    usage: Callable[[Question], list[ResultTable]]
    usage_dims: tuple[str, ...]
