"""A backend's past, as a pack reads it: the whole fleet at once, one slice of time after another."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Generic, Literal, NamedTuple, Protocol, TypeVar

from allocgauge.expr import Expr, Metric
from allocgauge.kit.history.grid import Grid, Subject
from allocgauge.kit.history.lifetimes import Lifetimes, Things
from allocgauge.kit.history.owners import Owners
from allocgauge.kit.settings.pack import PackConfig
from allocgauge.model.signals import Signal
from allocgauge.tables.table import ResultTable, Row

FIVE_MINUTES, HOUR, DAY = 300, 3600, 86400
FINEST = 10  # a period starts and ends on a multiple of these seconds
Rollup = Literal["avg", "max", "count", "last"]
ConfigT = TypeVar("ConfigT", bound=PackConfig)


@dataclass(frozen=True)
class Period:
    start: int
    end: int

    @property
    def seconds(self) -> int:
        return self.end - self.start

    def padded(self, seconds: int) -> "Period":
        return Period(self.start - seconds, self.end + seconds)

    def __str__(self) -> str:
        return f"{moment(self.start)} to {moment(self.end)}"


def moment(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%dT%H:%M:%SZ}"


class Steps(Protocol):
    """A part of a slice in which signals are read at even steps, so close that no scrape falls between two."""

    period: Period
    step: int

    def figures(self, signal: Signal, by: tuple[str, ...], absent_is_zero: bool = False) -> Grid:
        """The signal at each step, with short gaps bridged. The grid is empty if the source lacks the signal.

        With `absent_is_zero`, a subject that a scrape lacks is taken to be 0 then, not to have a gap.
        """

    def highest(self, signals: Sequence[Signal], by: tuple[str, ...]) -> Grid:
        """The sum of the signals at each step, as the target or replica saw it that saw the most."""


class Slice(Protocol):
    """A part of the period. Its grids have a column for each bucket of time. Slices do not overlap."""

    @property
    def period(self) -> Period: ...

    def bucket(self, wanted: int = HOUR) -> int:
        """The seconds that a column covers: fewer than `wanted` where the period starts or ends within an hour."""

    def lifetimes(self, clock: Metric, things: Things, bucket: int = HOUR) -> Lifetimes:
        """A thing lives for as long as it has samples of the metric `clock`."""

    def samples(
        self, of: Expr, rollup: Rollup, things: Things, bucket: int = HOUR, needed: Sequence[Subject] | None = None
    ) -> Grid:
        """A metric's raw samples, rolled up in each bucket, by the key of each thing.

        With `needed`, other things may be left out. A mean may be rounded to a whole number. A formula is worked out
        at each scrape, which costs more. The grid is empty if the backend cannot run the formula or the rollup.
        """

    def steps(self, clock: Expr) -> Iterator[Steps]:
        """The slice in parts, newest first. `clock` has a sample in every scrape of each target that signals read."""


class Archive(Protocol):
    @property
    def period(self) -> Period: ...

    def slices(self) -> Iterator[Slice]:
        """The slices that make up the period, newest first."""

    def slices_before(self) -> Iterator[Slice]:
        """Those from the period's start back to the command's `look_back`, newest first."""


@dataclass(frozen=True)
class Question(Generic[ConfigT]):
    """What `advise` or `usage` asks of one pack."""

    archive: Archive
    config: ConfigT
    teams: Owners
    by: tuple[str, ...] | None = None  # for usage: the pack's dimensions that `--by` names, or None without `--by`
    shares_idle: bool = False  # for usage
    currency: str = ""
    files: Mapping[str, str] | None = None  # for advise: the text of each file to edit, by its path in a diff
    switches: frozenset[str] = frozenset()  # the names of the pack's own command-line switches that were given


@dataclass(frozen=True)
class Statement:
    """One pack's answer to `usage`."""

    tables: Sequence[ResultTable]
    gaps: Sequence[Row]
    coverage: float  # the lowest percentage of the period for which a cluster has data
    costs: Mapping[str, float] | None  # by team, or None without prices
    idle_shares: Mapping[str, float]  # by team


class Reads(NamedTuple):
    """What one command reads. The counts are of the most calls that it makes to Datadog."""

    per_slice: int
    look_back: int = 0  # if the period has fewer seconds than this, `slices_before` covers the rest
    per_slice_before: int = 0


@dataclass(frozen=True)
class Historian(Generic[ConfigT]):
    """A pack's `advise` and `usage`. Neither gives anything if the period has none of the pack's telemetry."""

    advise: Callable[[Question[ConfigT]], list[ResultTable]]
    usage: Callable[[Question[ConfigT]], Statement | None]
    usage_dims: tuple[str, ...]
    advice_reads: Reads
    usage_reads: Reads
