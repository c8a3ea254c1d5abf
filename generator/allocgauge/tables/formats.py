"""The tables of `advise` and `usage` as text, JSON and CSV."""

import json
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from allocgauge.kit.history.archive import Period, moment
from allocgauge.tables.table import ResultTable, lasting
from allocgauge.tables.text import csv_text, printable

_WIDTH = 110
_WIDEST_NAME = 50  # a longer one is not cut; it only moves the rest of its own line


@dataclass(frozen=True)
class Result:
    title: str
    period: Period
    packs: Sequence[str]  # each has a list in JSON, even an empty one
    tables: Sequence[ResultTable]
    cautions: Sequence[str]

    @property
    def heading(self) -> str:
        return f"{self.period} ({lasting(self.period.seconds)})"


def as_text(result: Result, top: int) -> str:
    lines = [f"{result.title}, {result.heading}"]
    for table in result.tables:
        lines += ["", table.title, "", *_rows(table, top)]
        lines += [line for note in table.notes for line in ("", *_wrapped(note))]
    return "\n".join(printable(line).rstrip() for line in lines) + "\n"


def _rows(table: ResultTable, top: int) -> Iterator[str]:
    """A row with more to say than its figures has its name on a line of its own."""
    rows = table.rows[:top]
    every = [table.header, *(cells for row in rows for cells in row.cells)]
    widths = [max(map(len, column)) for column in zip(*every, strict=True)]
    apart = any(row.says for row in rows)
    margin = 0 if apart else min(max((len(row.name) for row in rows), default=0), _WIDEST_NAME)

    def line(name: str, cells: Sequence[str]) -> str:
        return "  ".join([name.ljust(margin), *map(str.rjust, cells, widths)])

    if rows:
        yield line("", table.header)
    for row in rows:
        if apart:
            yield row.name + (f"  [{row.mark}]" if row.mark else "")
        yield from (line("" if apart or number else row.name, cells) for number, cells in enumerate(row.cells))
        yield from _wrapped(row.says, "  ")
        yield from (f"    {one}" for one in row.paste.splitlines())
        if apart and row is not rows[-1]:
            yield ""
    if len(table.rows) > top:
        yield f"... and {len(table.rows) - top} more; --format csv lists every row"


def _wrapped(text: str, indent: str = "") -> list[str]:
    return textwrap.wrap(
        printable(text), _WIDTH, initial_indent=indent, subsequent_indent=indent, break_on_hyphens=False
    )


def as_json(result: Result) -> str:
    whole = {
        "start": moment(result.period.start),
        "end": moment(result.period.end),
        "notes": [*result.cautions, *(note for table in result.tables for note in table.notes)],
        **{pack: [] for pack in result.packs},
        **{table.key: [row.record for row in table.rows] for table in result.tables},
    }
    return json.dumps(whole, indent=2, allow_nan=False) + "\n"


def as_csv(result: Result) -> str:
    """The column `table` has the key under which JSON lists the row."""
    return csv_text([{"table": table.key, **row.record} for table in result.tables for row in table.rows])
