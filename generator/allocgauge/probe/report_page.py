"""A report as one HTML page that loads nothing."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from jinja2 import Environment, PackageLoader, StrictUndefined

from allocgauge.expr import Unit
from allocgauge.probe.report import NOTICEABLE, Report, Row
from allocgauge.tables.text import printable, rounded

_CHARTED = 5
_TABULATED = 500
_LONGEST_LABEL = 25
_MOST_TICK_STEPS = 4


@dataclass(frozen=True)
class _Axis:
    """In percent. It always spans 0 to 100, and reaches below 0 for a gauge that does."""

    lowest: float
    highest: float

    @classmethod
    def spanning(cls, rows: Sequence[Row]) -> "_Axis":
        values = [0, 100, *(value or 0 for row in rows for value in (row.right, row.usual))]
        return cls(min(values), max(values))

    def share(self, value: float) -> float:
        """How far along the axis a value lies, from 0 to 1."""
        return (value - self.lowest) / (self.highest - self.lowest)

    @property
    def ticks(self) -> list[int]:
        shortest = (self.highest - self.lowest) / _MOST_TICK_STEPS
        decade = 10 ** math.floor(math.log10(shortest))
        step = next(decade * times for times in (1, 2, 5, 10) if decade * times >= shortest)
        return list(range(math.ceil(self.lowest / step) * step, math.floor(self.highest) + 1, step))


def page(report: Report) -> str:
    charts = []
    for pack in sorted({row.pack for row in report.rows}, key=lambda pack: pack.name):
        rows = [row for row in report.given if row.pack is pack and row.signal.unit == Unit.PERCENT]
        off = [row for row in rows if abs(row.gap or 0) >= NOTICEABLE][:_CHARTED]
        charts.append({"title": pack.title, "rows": off, "axis": _Axis.spanning(off)})
    environment = Environment(
        loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    environment.filters |= {"printable": printable, "rounded": rounded, "shortened": _shortened}
    return environment.get_template("report.html.j2").render(report=report, charts=charts, limit=_TABULATED)


def _shortened(name: str) -> str:
    """Names tend to differ at their ends."""
    name = printable(name)
    return name if len(name) <= _LONGEST_LABEL else "…" + name[1 - _LONGEST_LABEL :]
