"""Tables as plain text, which is the same in a pipe and in a terminal of any width."""

import textwrap
from collections.abc import Iterator, Sequence
from itertools import chain, groupby
from statistics import median_low

from allocgauge.tables.table import Column, Result, ResultTable
from allocgauge.tables.text import printable

_PROSE_WIDTH = 110
_BATCH = 100  # the most lines that rich is given at once; thousands slow it down
_GAP = "  "
_OUTLIER = 40  # a name that is this much wider than its column's median does not widen the column


def as_text(result: Result, top: int | None = None) -> str:
    paragraphs = [[result.heading]]
    for table in result.tables:
        title = table.title if table.text_intro is None else table.text_intro
        paragraphs += [[title], *map(_wrapped, table.lead), [*_table_lines(table, top)], *map(_wrapped, table.notes)]
        paragraphs.append(table.diff.expandtabs().splitlines())
    return "\n\n".join("\n".join(map(printable, lines)) for lines in paragraphs if any(lines)) + "\n"


def aligned(columns: Sequence[Column], lines: Sequence[Sequence[str]]) -> list[str]:
    """One line of text for each line of cells. Nothing is cut or wrapped: a long name moves the rest of its line."""
    # rich is slow to import, and most commands print no table.
    from rich.cells import cell_len
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    lines = [[printable(cell) for cell in line] for line in lines]
    widths = []
    for place, column in enumerate(columns):
        sizes = [cell_len(line[place]) for line in lines if line[place]] or [0]
        if column.kind == "name":
            limit = median_low(sizes) + _OUTLIER
            sizes = [size for size in sizes if size < limit]
        widths.append(max(column.width, *sizes))

    def fit(line: Sequence[str]) -> list[int]:
        return [*map(max, widths, map(cell_len, line))]

    console, laid_out = Console(), []
    batches = (lines[start : start + _BATCH] for start in range(0, len(lines), _BATCH))
    for fitted, run in chain.from_iterable(groupby(batch, fit) for batch in batches):
        # Lines of the same widths make one tall row, which is faster in rich. `Text` is never read as markup.
        grid = Table.grid()
        for column, width in zip(columns, fitted, strict=True):
            grid.add_column(
                width=len(_GAP) + width, justify="right" if column.kind == "number" else "left", no_wrap=True
            )
        grid.add_row(*(Text("\n".join(_GAP + cell for cell in cells)) for cells in zip(*run, strict=True)))
        options = console.options.update_width(sum(fitted) + len(_GAP) * len(fitted))
        for segments in console.render_lines(grid, options):
            laid_out.append("".join(segment.text for segment in segments).removeprefix(_GAP).rstrip())
    return laid_out


def _table_lines(table: ResultTable, top: int | None) -> Iterator[str]:
    """The header, the rows, a count of the rows that are left out, and the footnotes."""
    rows = table.first_rows(top)
    footnotes = dict.fromkeys(row.footnote for row in rows if row.footnote)
    marks = {footnote: f"[{number}]" for number, footnote in enumerate(footnotes, 1)}
    sections = table.has_sections
    columns = [column for column in table.columns if not column.joined_by]
    header = [[column.title for column in columns]] if rows and table.text_intro is None else []
    cells = [*header, *(_joined(table.columns, line) for row in rows for line in row.cells)]
    if table.has_names:
        names = ["" if sections or number else row.name for row in rows for number in range(len(row.cells))]
        columns = [Column(kind="name"), *columns]
        cells = [[name, *line] for name, line in zip([""] * len(header) + names, cells, strict=True)]

    lines = iter(aligned(columns, cells))
    yield from (next(lines) for _ in header)
    for row in rows:
        if sections:
            yield row.name + (f"  [{row.verdict}]" if row.verdict else "")
        *first, last = (next(lines) for _ in row.cells)
        yield from (*first, f"{last} {marks[row.footnote]}" if row.footnote else last)
        if sections:
            yield from _wrapped(row.explanation, "  ")
            yield from textwrap.indent(row.snippet, "    ").splitlines()
            yield from [""] * (row is not rows[-1])

    # A first column of fixed width is a margin, which the lines below the rows leave empty.
    margin = " " * columns[0].width + _GAP if columns[0].width else ""
    more = len(table.open_rows) - len(table.open_rows[:top])
    left_out = [f"{more} more"] * bool(more) + [table.fold_summary] * bool(table.folded_rows)
    if left_out:
        counts = "... and " * bool(rows) + ", and ".join(left_out)
        yield f"{margin}{counts}; --format {table.all_rows_in} lists every row"
    yield from (f"{margin}{mark} {footnote}" for footnote, mark in marks.items())


def _joined(columns: Sequence[Column], line: Sequence[str]) -> list[str]:
    cells: list[str] = []
    for column, cell in zip(columns, line, strict=True):
        if not column.joined_by:
            cells.append(cell)
        elif cell:
            cells[-1] += column.joined_by + cell
    return cells


def _wrapped(text: str, indent: str = "") -> list[str]:
    return textwrap.wrap(
        printable(text), _PROSE_WIDTH, initial_indent=indent, subsequent_indent=indent, break_on_hyphens=False
    )
