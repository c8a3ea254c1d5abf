"""A result as one HTML page that loads nothing."""

import math
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from numpy.typing import NDArray

from allocgauge.tables.table import BarChart, Result, UsageChart
from allocgauge.tables.text import lasting, printable, shown
from allocgauge.tables.timeline import TimeAxis

_MOST_ROWS, _MOST_LANES = 500, 60
_WIDTH, _HEIGHT = 420, 96  # of a usage chart
_MOST_TICK_STEPS = 4
_LONGEST_LABEL = 25


def page(result: Result, charted: int) -> str:
    """Only the first `charted` rows of a table have their own charts drawn."""
    environment = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        # What a macro gives is Markup, a subclass of str, and keeps its line breaks.
        finalize=lambda value: printable(value) if type(value) is str else value,
        undefined=StrictUndefined,
        trim_blocks=True,
    )
    environment.filters |= {"drawn": _drawn, "axis": _PercentAxis, "shortened": _shortened}
    start, end = result.span or (0, 0)
    form = "%d %b" if end - start > 3 * 86400 else "%d %b %H:%M"
    return environment.get_template("page.html.j2").render(
        result=result,
        length=lasting(end - start),
        times=[datetime.fromtimestamp(time, UTC).strftime(form) for time in (start, (start + end) / 2, end)],
        linked=len({table.key for table in result.tables}) > 1,
        charted=charted,
        clock=TimeAxis(start, end),
        most_lanes=_MOST_LANES,
        limit=_MOST_ROWS,
        width=_WIDTH,
        height=_HEIGHT,
    )


class _PercentAxis:
    """A bar chart's axis. It always spans 0 to 100%, and reaches further for a bar that does, even below 0."""

    left, right = 225, 550  # in the SVG

    def __init__(self, chart: BarChart) -> None:
        percents = [0, 100, *(bar.percent for pair in chart.pairs for bar in pair)]
        self._lowest, self._highest = min(percents), max(percents)

    def x(self, percent: float) -> float:
        from_left = (self.right - self.left) * (percent - self._lowest) / (self._highest - self._lowest)
        return round(self.left + from_left, 1)

    @property
    def ticks(self) -> range:
        shortest = (self._highest - self._lowest) / _MOST_TICK_STEPS
        decade = 10 ** math.floor(math.log10(shortest))
        step = next(decade * times for times in (1, 2, 5, 10) if decade * times >= shortest)
        return range(math.ceil(self._lowest / step) * step, math.floor(self._highest) + 1, step)


def _shortened(name: str, longest: int = _LONGEST_LABEL) -> str:
    """The end of a long name, since names tend to differ at their ends."""
    name = printable(name)
    return name if len(name) <= longest else "…" + name[1 - longest :]


class _Drawing(NamedTuple):
    title: str
    top: str  # the label at the top of the vertical axis
    use: str  # an SVG path
    sizes: list[tuple[int, str, str]]  # for each size: its place, which picks its colour, a legend and an SVG path


def _drawn(chart: UsageChart) -> _Drawing:
    sizes = [(place, name, size) for place, (name, size) in enumerate(chart.sizes.items()) if size is not None]
    top = float(np.fmax.reduce(np.hstack([0, chart.use, *(size for *_, size in sizes)]))) or 1
    lines = [
        (place, name if isinstance(size, np.ndarray) else f"{name} {shown(size)}", _path(np.atleast_1d(size), top))
        for place, name, size in sizes
    ]
    return _Drawing(chart.title, shown(top), _path(chart.use, top, filled=True), lines)


def _path(values: NDArray[np.float64], top: float, filled: bool = False) -> str:
    """An SVG path of steps, each at the peak of the readings that it covers. A gap in the readings stays empty."""
    firsts = np.unique(np.linspace(0, len(values), _WIDTH, endpoint=False).astype(int))
    edges = np.append(firsts, len(values)) * _WIDTH / len(values)
    heights = _HEIGHT * (1 - np.fmax.reduceat(values, firsts) / top)
    known = np.flatnonzero(~np.isnan(heights))
    parts = []
    for run in filter(len, np.split(known, np.flatnonzero(np.diff(known) > 1) + 1)):
        steps = "".join(f"V{heights[step]:.1f}H{edges[step + 1]:.1f}" for step in run)
        start = _HEIGHT if filled else heights[run[0]]
        parts.append(f"M{edges[run[0]]:.1f} {start:.1f}{steps}" + (f"V{_HEIGHT}" if filled else ""))
    return "".join(parts)
