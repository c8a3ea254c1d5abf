"""A result as JSON or CSV, which list every row. Users' scripts read both, so their form must not change."""

import csv
import io
import json
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

from allocgauge.tables.table import Record, Result
from allocgauge.tables.terminal import as_text
from allocgauge.tables.text import printable

_FORMULA_STARTS = ("=", "+", "-", "@")


def formatted(result: Result, form: str, top: int | None = None) -> str:
    """The result as "text", "json" or "csv". Text has only the first `top` rows of each table."""
    return as_text(result, top) if form == "text" else {"json": _as_json, "csv": _as_csv}[form](result)


def beside_diff(result: Result) -> str:
    """What a reader of the diff must know: each table's lead, and every row that needs a word on the user's files."""
    tables = [
        replace(table, diff="", rows=[row for row in table.rows if row.urgent])
        if table.key.endswith("_files")
        else replace(table, text_intro="", rows=(), total=None, notes=())
        for table in result.tables
    ]
    return as_text(replace(result, tables=tables))


def _as_json(result: Result) -> str:
    records: dict[str, list[Record]] = defaultdict(list)
    for table in result.tables:
        records.setdefault(table.key, [])
        for key, row in table.keyed_rows:
            records[key].append(row.record)
    return json.dumps({**result.json_fields, **records}, indent=2, allow_nan=False) + "\n"


def _as_csv(result: Result) -> str:
    """There is a column for each key that any record has. The keys of a nested mapping stay side by side."""
    columns: dict[str, dict[str, object]] = defaultdict(dict)
    lines = []
    for table in result.tables:
        for table_key, row in table.keyed_rows:
            line: dict[str, object] = {}
            for key, value in ({"table": table_key, **row.record} if result.csv_names_tables else row.record).items():
                cells = value if isinstance(value, Mapping) else {key: value}
                columns[key].update(cells)
                line.update(cells)
            lines.append({name: _csv_cell(value) for name, value in line.items()})
    text = io.StringIO()
    writer = csv.DictWriter(text, {name: None for names in columns.values() for name in names}, lineterminator="\n")
    writer.writeheader()
    writer.writerows(lines)
    return text.getvalue()


def _csv_cell(value: object) -> object:
    """Text that starts like a formula gets a quote before it, since a spreadsheet would run it."""
    if not isinstance(value, str):
        return value
    return "'" * value.lstrip().startswith(_FORMULA_STARTS) + printable(value)
