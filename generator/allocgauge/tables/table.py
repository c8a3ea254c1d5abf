"""What `advise` and `usage` have to say, apart from any format."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from allocgauge.kit.history.grid import Values

Record = Mapping[str, str | float | bool | None]


@dataclass(frozen=True)
class UsageChart:
    """Use over the whole period, against sizes. A size is one value, or a value for each moment."""

    title: str
    use: Values
    sizes: Mapping[str, float | Values | None]  # the present one first


@dataclass(frozen=True, kw_only=True)
class Row:
    record: Record  # for JSON and CSV
    name: str
    cells: Sequence[Sequence[str]]  # one or more lines under the table's header
    mark: str = ""  # a word or two, beside the name
    urgent: bool = False
    says: str = ""
    paste: str = ""
    charts: Callable[[], Sequence[UsageChart]] = tuple  # only a few rows are drawn


@dataclass(frozen=True, kw_only=True)
class ResultTable:
    key: str  # in JSON and CSV
    title: str
    header: Sequence[str]
    rows: Sequence[Row]
    notes: Sequence[str] = ()
    charts: Sequence[UsageChart] = ()


def figure(value: float | None, places: int = 3) -> float | None:
    """For a record. Adding 0.0 turns -0.0 into 0.0."""
    return None if value is None or not math.isfinite(value) else round(float(value), places) + 0.0


def shown(value: float | None, unit: str = "", signed: bool = False) -> str:
    """For people: three digits or more."""
    if value is None or not math.isfinite(value):
        return "-"
    places = 0 if abs(value) >= 100 else 1 if abs(value) >= 10 else 2
    text = f"{value:{'+' if signed and value else ''}z,.{places}f}"
    return (text.rstrip("0").rstrip(".") if places else text) + unit


def percent_of(part: float, whole: float) -> float | None:
    return figure(100 * part / whole) if whole > 0 else None


def lasting(seconds: float) -> str:
    unit, length = ("day", 86400) if seconds >= 172800 else ("hour", 3600) if seconds >= 7200 else ("minute", 60)
    count = f"{seconds / length:.1f}".removesuffix(".0")
    return f"{count} {unit}{'' if count == '1' else 's'}"


def money(value: float | None) -> str:
    return "-" if value is None or not math.isfinite(value) else f"{value:z,.2f}"
