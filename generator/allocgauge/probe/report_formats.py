"""A report as text, JSON and CSV."""

import json
from collections.abc import Iterator, Sequence

from allocgauge.documents import Json
from allocgauge.probe.report import Report, Row
from allocgauge.tables.text import csv_text, printable, rounded

_WIDEST_NAME = 40  # a longer one is not cut; it only moves the rest of its own line


def as_text(report: Report, top: int) -> str:
    lines = [f"The usual figure beside the right one at {report.time}, worst gap first. Gaps are in points.", ""]
    lines += _table(report.given, top)
    if report.withheld:
        lines += ["", "Withheld, because any figure would be wrong:", "", *_table(report.withheld, top)]
    return "\n".join(map(printable, lines)) + "\n"


def _table(rows: Sequence[Row], top: int) -> Iterator[str]:
    shown = rows[:top]
    name_width = min(max((len(row.name) for row in shown), default=0), _WIDEST_NAME)
    title_width = max((len(f"{row.pack.title}: {row.signal.title}") for row in shown), default=0)
    notes = {note: f"[{index}]" for index, note in enumerate(dict.fromkeys(row.note for row in shown if row.note), 1)}
    for row in shown:
        gap, title = "" if row.gap is None else rounded(abs(row.gap)), f"{row.pack.title}: {row.signal.title}"
        mark = f" {notes[row.note]}" if row.note else ""
        yield f"{gap:>6}  {title:{title_width}}  {row.name:{name_width}}  {row.arithmetic}{mark}"
    if len(rows) > top:
        yield f"{'':8}... and {len(rows) - top} more; --format csv lists every row"
    yield from (f"{'':8}{mark} {note}" for note, mark in notes.items())


def as_json(report: Report) -> str:
    rows = [{"signal": row.signal.id, "subject": row.subject, **_figures(row)} for row in report.rows]
    return json.dumps({"time": report.time, "cautions": report.cautions, "rows": rows}, indent=2) + "\n"


def as_csv(report: Report) -> str:
    dims = list(dict.fromkeys(dim for row in report.rows for dim in row.subject))
    records = [
        {"signal": row.signal.id, **{dim: row.subject.get(dim, "") for dim in dims}, **_figures(row)}
        for row in report.rows
    ]
    return csv_text(records)


def _figures(row: Row) -> Json:
    used, of, unit = (row.parts.used, row.parts.of, row.parts.unit.value) if row.parts else (None, None, None)
    return {
        "right": row.right,
        "usual": row.usual,
        "gap": row.gap,
        "used": used,
        "of": of,
        "unit": unit,
        "arithmetic": row.arithmetic,
        "note": row.note,
    }
