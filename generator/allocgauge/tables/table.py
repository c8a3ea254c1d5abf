"""What a command has to say, apart from any format."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

# A row in JSON and CSV. A nested mapping is an object in JSON, and has a column for each of its keys in CSV.
Record = Mapping[str, str | float | bool | Mapping[str, str] | None]


class UsageChart(NamedTuple):
    """Use over the whole period, against sizes. A size is one value, or a value for each moment."""

    title: str
    use: "NDArray[np.float64]"
    sizes: "Mapping[str, float | NDArray[np.float64] | None]"  # by legend, with the present size first


class Bar(NamedTuple):
    label: str
    percent: float
    caption: str


class BarChart(NamedTuple):
    title: str
    pairs: Sequence[tuple[Bar, Bar]]  # a right figure, and the usual figure for the same subject


class Mark(NamedTuple):
    """A stretch of a timeline, in Unix seconds."""

    start: int
    end: int
    kind: str  # it picks the colour, and is shown in the legend
    about: str  # shown when the pointer rests on it


class Lane(NamedTuple):
    group: str
    name: str
    marks: Sequence[Mark]


class Column(NamedTuple):
    title: str = ""
    # Only numbers are aligned to the right. On a page, "right" and "usual" figures have the colours of their bars.
    kind: Literal["number", "name", "text", "right", "usual"] = "text"
    width: int = 0  # in text, the least width
    joined_by: str = ""  # in text, a cell continues the cell to its left, after this separator


def numbers(*titles: str) -> list[Column]:
    return [Column(title, "number") for title in titles]


@dataclass(frozen=True, kw_only=True)
class Row:
    cells: Sequence[Sequence[str]]  # one or more lines, each with a cell for every column
    record: Record = field(default_factory=dict)
    name: str = ""  # shown once, before the row's lines
    footnote: str = ""
    folded: bool = False  # text only counts the row, and a page shows it on a click
    # If a row has an explanation, every row of its table is shown as a section, with these parts.
    explanation: str = ""
    verdict: str = ""  # a word or two, beside the name
    urgent: bool = False
    snippet: str = ""  # for the user to paste
    charts: Callable[[], Sequence[UsageChart]] = tuple  # a function, since only the first few rows are drawn


@dataclass(frozen=True, kw_only=True)
class ResultTable:
    columns: Sequence[Column]
    rows: Sequence[Row]
    total: Row | None = None  # it follows the rows, however many are shown. JSON and CSV have it under `KEY_total`
    key: str = "rows"  # JSON lists the rows under this key
    title: str = ""
    text_intro: str | None = None  # if set, text has this line in place of the title and the columns' titles
    lead: Sequence[str] = ()  # paragraphs before the rows
    notes: Sequence[str] = ()
    charts: Sequence[UsageChart] = ()
    all_rows_in: str = "csv"  # the format to name where rows are left out
    why_folded: str = ""  # what the folded rows have in common, as the words after "3 rows"
    lanes: Sequence[Lane] = ()  # on a page, a timeline above the rows
    diff: str = ""  # changes to the user's files, for `git apply`
    is_method: bool = False  # it says how the other tables were arrived at, so it follows those of every pack

    def first_rows(self, count: int | None) -> list[Row]:
        """So many rows at most, and the total unless it would repeat the only row."""
        return [*self.open_rows[:count], *([self.total] if self.total and len(self.rows) > 1 else [])]

    @property
    def open_rows(self) -> list[Row]:
        return [row for row in self.rows if not row.folded]

    @property
    def folded_rows(self) -> list[Row]:
        return [row for row in self.rows if row.folded]

    @property
    def fold_summary(self) -> str:
        count = len(self.folded_rows)
        return f"{count} {'row' if count == 1 else 'rows'} {self.why_folded}"

    @property
    def keyed_rows(self) -> list[tuple[str, Row]]:
        return [*((self.key, row) for row in self.rows), *([(f"{self.key}_total", self.total)] if self.total else [])]

    @property
    def has_sections(self) -> bool:
        return any(row.explanation for row in self.rows)

    @property
    def has_names(self) -> bool:
        return any(row.name for row in self.rows)


@dataclass(frozen=True, kw_only=True)
class Result:
    tables: Sequence[ResultTable]
    heading: str = ""  # the first line of text
    title: str = ""  # of the page
    time: str = ""  # the moment or the period, as people read it
    span: tuple[int, int] | None = None  # a period's start and end in Unix seconds, which usage charts need
    cautions: Sequence[str] = ()  # faults in the telemetry that may make the figures wrong
    bar_charts: Sequence[BarChart] = ()
    gaps: Sequence[Mark] = ()  # times without data, which are drawn across every timeline
    json_fields: Mapping[str, object] = field(default_factory=dict)  # what JSON has before the tables' rows
    csv_names_tables: bool = False  # CSV starts with the column `table`, which has the key of each row's table


def figure(value: float | None, places: int = 3) -> float | None:
    """A number for a record: rounded, and None if it is unknown. Adding 0.0 turns -0.0 into 0.0."""
    return None if value is None or not math.isfinite(value) else round(float(value), places) + 0.0


def percent_of(part: float, whole: float) -> float | None:
    return figure(100 * part / whole) if whole > 0 else None
