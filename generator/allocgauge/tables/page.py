"""The tables of `advise` and `usage` as one HTML page that loads nothing."""

from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from allocgauge.kit.history.archive import DAY, Period
from allocgauge.kit.history.grid import Values
from allocgauge.tables.formats import Result
from allocgauge.tables.table import UsageChart, shown
from allocgauge.tables.text import printable

WIDTH, HEIGHT = 420, 96
_TABULATED = 500


@dataclass(frozen=True)
class _Drawing:
    title: str
    top: str
    use: str  # an SVG path
    sizes: list[tuple[int, str, str]]  # its place among the chart's sizes, a legend and a path


def page(result: Result, charted: int) -> str:
    environment = Environment(
        loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    environment.filters |= {"printable": printable, "drawn": _drawn}
    return environment.get_template("page.html.j2").render(
        result=result, charted=charted, limit=_TABULATED, width=WIDTH, height=HEIGHT, times=_times(result.period)
    )


def _times(period: Period) -> list[str]:
    form = "%d %b" if period.seconds > 3 * DAY else "%d %b %H:%M"
    moments = period.start, (period.start + period.end) / 2, period.end
    return [datetime.fromtimestamp(one, UTC).strftime(form) for one in moments]


def _drawn(chart: UsageChart) -> _Drawing:
    sizes = [(place, name, size) for place, (name, size) in enumerate(chart.sizes.items()) if size is not None]
    top = float(np.fmax.reduce(np.hstack([0, chart.use, *(size for *_, size in sizes)]))) or 1
    return _Drawing(
        chart.title,
        shown(top),
        _path(chart.use, top, filled=True),
        [
            (place, name if isinstance(size, np.ndarray) else f"{name} {shown(size)}", _path(np.atleast_1d(size), top))
            for place, name, size in sizes
        ],
    )


def _path(values: Values, top: float, filled: bool = False) -> str:
    """Steps, each at the peak of the readings that it covers. A gap stays empty."""
    firsts = np.unique(np.linspace(0, len(values), WIDTH, endpoint=False).astype(int))
    edges = np.append(firsts, len(values)) * WIDTH / len(values)
    heights = HEIGHT * (1 - np.fmax.reduceat(values, firsts) / top)
    known = np.flatnonzero(~np.isnan(heights))
    parts = []
    for run in filter(len, np.split(known, np.flatnonzero(np.diff(known) > 1) + 1)):
        steps = "".join(f"V{heights[one]:.1f}H{edges[one + 1]:.1f}" for one in run)
        start = HEIGHT if filled else heights[run[0]]
        parts.append(f"M{edges[run[0]]:.1f} {start:.1f}{steps}" + (f"V{HEIGHT}" if filled else ""))
    return "".join(parts)
