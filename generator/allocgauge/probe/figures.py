"""The result of one signal's query, as a table."""

from collections.abc import Mapping, Sequence

from allocgauge.backends.prose import suffix
from allocgauge.backends.telemetry import Subject
from allocgauge.model.signals import Signal
from allocgauge.tables.table import Column, Result, ResultTable, Row
from allocgauge.tables.terminal import as_text
from allocgauge.tables.text import rounded


def figures_text(signal: Signal, dims: Sequence[str], figures: Mapping[Subject, float]) -> str:
    """A line for each subject, with the largest figure first. With no dimensions there is no header."""
    unnamed = {dim: "(default)" if dim in signal.defaults else "(none)" for dim in dims}
    rows = [
        Row(cells=[[*(dict(subject).get(dim, unnamed[dim]) for dim in dims), rounded(value) + suffix(signal.unit)]])
        for subject, value in sorted(figures.items(), key=lambda figure: (-figure[1], sorted(figure[0])))
    ]
    columns = [*(Column(dim, "name") for dim in dims), Column(signal.title)]
    return as_text(Result(tables=[ResultTable(columns=columns, rows=rows, text_intro=None if dims else "")]))
