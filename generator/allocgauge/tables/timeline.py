"""Where a timeline's marks and ticks go on a page."""

import math
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from allocgauge.tables.table import Mark

_NARROWEST, _MOST_TICKS = 2, 8
_DAY = 86400
_TICK_SECONDS = (60, 300, 900, 1800, 3600, 3 * 3600, 6 * 3600, 12 * 3600, _DAY, 2 * _DAY, 7 * _DAY, 14 * _DAY)


class DrawnMark(NamedTuple):
    x: int
    width: int
    kind: str
    about: str


class TimeAxis(NamedTuple):
    start: int
    end: int
    left: int = 320  # in the SVG
    right: int = 980

    def x(self, time: float) -> int:
        return round(self.left + (self.right - self.left) * (time - self.start) / (self.end - self.start))

    @property
    def ticks(self) -> list[tuple[int, str]]:
        fitting = (step for step in _TICK_SECONDS if step * _MOST_TICKS >= self.end - self.start)
        step = next(fitting, _TICK_SECONDS[-1])
        return [
            (self.x(time), datetime.fromtimestamp(time, UTC).strftime("%H:%M" if time % _DAY else "%a %d %b"))
            for time in range(math.ceil(self.start / step) * step, self.end + 1, step)
        ]

    def drawn(self, marks: Sequence[Mark]) -> list[DrawnMark]:
        """A mark that others of its kind would hide is left out, which bounds the page. Critical ones go on top."""
        reached: dict[str, int] = {}
        found = []
        for mark in sorted(marks, key=lambda mark: (mark.kind == "critical", mark.start)):
            left = self.x(mark.start)
            if (right := max(self.x(mark.end), left + _NARROWEST)) > reached.get(mark.kind, 0):
                reached[mark.kind] = right
                found.append(DrawnMark(left, right - left, mark.kind, mark.about))
        return found
