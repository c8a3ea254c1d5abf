"""Names and numbers from a server, made fit to show."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from decimal import ROUND_HALF_UP, Decimal, localcontext

_NAMES_SHOWN = 6
_FORMULA_STARTS = ("=", "+", "-", "@")


def printable(text: str) -> str:
    """Line breaks and a terminal's control codes are spelt out."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def rounded(value: float, places: int = 1) -> str:
    """Halves go up, as in the schedulers' own pages: 206.25 is 206.3. No trailing zeros."""
    with localcontext(rounding=ROUND_HALF_UP):
        return format(Decimal(repr(value)), f"z.{places}f").rstrip("0").rstrip(".")


def listing(names: Iterable[str]) -> str:
    names = list(dict.fromkeys(names))
    more = f" and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else ""
    return ", ".join(names[:_NAMES_SHOWN]) + more


def csv_text(records: Sequence[Mapping[str, object]]) -> str:
    """With a column for each key that any record has."""
    text = io.StringIO()
    writer = csv.DictWriter(text, dict.fromkeys(key for record in records for key in record), lineterminator="\n")
    writer.writeheader()
    writer.writerows({key: _csv_cell(value) for key, value in record.items()} for record in records)
    return text.getvalue()


def _csv_cell(value: object) -> object:
    """A spreadsheet would run text that starts like a formula."""
    if not isinstance(value, str):
        return value
    return "'" * value.lstrip().startswith(_FORMULA_STARTS) + printable(value)
