"""A backend's past, as a pack reads it: the whole fleet at once, one slice of time after another."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Generic, Literal, Protocol, TypeVar

from allocgauge.expr import Expr, Metric
from allocgauge.kit.history.grid import Grid, Values
from allocgauge.kit.settings.pack import PackConfig
from allocgauge.model.signals import Signal
from allocgauge.tables.table import Result, ResultTable
from allocgauge.tables.text import lasting

FIVE_MINUTES, HOUR, DAY = 300, 3600, 86400
Rollup = Literal["avg", "max", "sum", "count", "last"]
ConfigT = TypeVar("ConfigT", bound=PackConfig)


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
    """A part of the period. Its grids have a column for each bucket of time. Slices do not overlap."""

    @property
    def period(self) -> Period: ...

    def bucket(self, wanted: int = HOUR) -> int:
        """The seconds that a column covers: fewer than `wanted` where the period starts or ends within an hour."""

    def samples(self, of: Expr, rollup: Rollup, by: tuple[str, ...], bucket: int = HOUR) -> Grid:
        """A metric's raw samples, rolled up in each bucket. A formula is worked out at each scrape, which costs more.

        The grid is empty if the backend lacks the metric, or cannot run the formula.
        """

    def spacing(self, metric: Metric, counts: Grid, target: tuple[str, ...]) -> Values:
        """For each cell of the metric's hourly counts, the seconds that one sample stands for.

        Series that agree in the dimensions `target` are scraped together.
        """

    def figures(self, signal: Signal, by: tuple[str, ...]) -> Grid:
        """The signal at the shortest even step that the backend allows. The grid is empty if the source lacks it."""


class Archive(Protocol):
    @property
    def period(self) -> Period: ...

    def slices(self) -> Iterator[Slice]:
        """The slices that make up the period, newest first."""


@dataclass(frozen=True)
class Question(Generic[ConfigT]):
    """What `advise` or `usage` asks of one pack."""

    archive: Archive
    config: ConfigT
    by: tuple[str, ...] | None = None  # for usage: the pack's dimensions that `--by` names, or None without `--by`
    team_of: Callable[[Mapping[str, str]], str] = lambda subject: ""
    switches: frozenset[str] = frozenset()  # the names of the pack's own command-line switches that were given


@dataclass(frozen=True)
class Historian(Generic[ConfigT]):
    """A pack's `advise` and `usage`. Neither gives a table if the period has none of the pack's telemetry."""

    advise: Callable[[Question[ConfigT]], list[ResultTable]]
    usage: Callable[[Question[ConfigT]], list[ResultTable]]
    usage_dims: tuple[str, ...]


def period_result(
    title: str, period: Period, pack_names: Sequence[str], tables: Sequence[ResultTable], cautions: Sequence[str]
) -> Result:
    """The packs' tables, ready for any format. In JSON every pack has a list, even if it is empty."""
    return Result(
        tables=tables,
        heading=f"{title}, {period} ({lasting(period.seconds)})",
        title=title,
        time=str(period),
        span=(period.start, period.end),
        cautions=cautions,
        json_fields={
            "start": moment(period.start),
            "end": moment(period.end),
            "notes": [*cautions, *(note for table in tables for note in table.notes)],
            **{name: [] for name in pack_names},
        },
        csv_names_tables=True,
    )
