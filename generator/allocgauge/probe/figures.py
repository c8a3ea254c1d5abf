"""The result of one signal's query, as a table."""

from collections.abc import Mapping, Sequence

from allocgauge.backends.prose import suffix
from allocgauge.backends.telemetry import Subject
from allocgauge.model.signals import Signal
from allocgauge.tables.text import printable, rounded


def figure_lines(signal: Signal, dims: Sequence[str], figures: Mapping[Subject, float]) -> list[str]:
    """Largest first. An ungrouped figure stands alone."""
    unnamed = {dim: "(default)" if dim in signal.defaults else "(none)" for dim in dims}
    rows = [
        [*(printable(dict(subject).get(dim, unnamed[dim])) for dim in dims), rounded(value) + suffix(signal.unit)]
        for subject, value in sorted(figures.items(), key=lambda figure: (-figure[1], sorted(figure[0])))
    ]
    table = [[*dims, signal.title], *rows] if dims else rows
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in table]
