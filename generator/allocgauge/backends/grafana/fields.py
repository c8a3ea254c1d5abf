"""How Grafana formats and colours a figure."""

from string import ascii_uppercase
from typing import Any

from grafanalib import core

from allocgauge.backends.grafana.schema import steps
from allocgauge.backends.grafana.view import View
from allocgauge.documents import Json
from allocgauge.expr import Unit
from allocgauge.model.boards import Chart, Figure, Levels, Stat, Table

_UNITS = {
    Unit.PERCENT: "percent",
    Unit.CORE_PERCENT: "percent",
    Unit.FRACTION: "percentunit",
    Unit.MHZ: "rotmhz",
    Unit.BYTES: "bytes",
    Unit.MIB: "mbytes",
    Unit.GIB: "gbytes",
    Unit.SECONDS: "s",
}
_WHOLE = (Unit.COUNT, Unit.EVENTS, Unit.VCORES)
_JUST_ABOVE_0 = 1e-9  # a step includes its own value, and a count of 0 is no fault
# A peak is looked for at this many moments, or at every scrape if those are fewer.
_MOST_STEPS = 1440


def number_format(figure: Figure) -> Json:
    unit = figure.signal.unit
    return {"unit": _UNITS.get(unit, "locale"), "decimals": 0 if unit in _WHOLE else 1}


def thresholds(levels: Levels, healthy: str, unknown: str | None = None) -> Json:
    """Grafana gives a figure with no data the colour of the lowest step, so the colour `unknown` goes there."""
    marked = [
        (level, colour) for level, colour in ((levels.warning, "orange"), (levels.critical, "red")) if level is not None
    ]
    above: list[tuple[float, str]] = []
    if levels.below:
        # Low values are the bad ones, so a colour ends at its level, and its step starts at the level before.
        start: float = 0
        for level, colour in reversed(marked):
            above.append((start, colour))
            start = level
        above.append((start, healthy))
    else:
        if unknown:
            above.append((0, healthy))
        above += [(level or _JUST_ABOVE_0, colour) for level, colour in marked]
    return {"mode": "absolute", "steps": steps(unknown or healthy, *above)}


def override(matcher: str, name: str, properties: Json) -> Json:
    return {
        "matcher": {"id": matcher, "options": name},
        "properties": [{"id": key, "value": value} for key, value in properties.items()],
    }


def targets(view: View, queries: list[str], **options: Any) -> list[core.Target]:
    return [
        core.Target(refId=letter, expr=query, datasource=view.datasource, **options)
        for letter, query in zip(ascii_uppercase, queries, strict=False)
    ]


def stepping(view: View, panel: Stat | Chart | Table) -> Json:
    """The panel's options from which Grafana works out `$__interval`."""
    if isinstance(panel, Chart):
        return {"interval": view.dialect.window(1)}
    if any(figure.at != "latest" for figure in panel.figures):
        return {"interval": view.dialect.window(1), "maxDataPoints": _MOST_STEPS}
    return {}
