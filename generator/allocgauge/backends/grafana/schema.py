"""grafanalib writes for a much older Grafana. This pass leaves only what today's schema has."""

import json

from grafanalib import core
from grafanalib._gen import DashboardEncoder

from allocgauge.documents import Json

_OBSOLETE = {
    "dashboard": ("__inputs", "hideControls", "rows", "sharedCrosshair", "style", "timepicker", "version"),
    "panel": ("color", "columns", "editable", "error", "fontSize", "mappings"),
    "row": ("fieldConfig", "hideTimeOverride", "links", "targets", "transformations", "transparent"),
    "target": ("interval", "intervalFactor", "metric", "query", "step", "target"),
    "variable": ("auto", "auto_count", "auto_min", "useTags"),
}


def normalise(dashboard: core.Dashboard) -> Json:
    board: Json = json.loads(json.dumps(dashboard, cls=DashboardEncoder), object_hook=_without_nulls)
    _drop(board, "dashboard")
    for variable in board["templating"]["list"]:
        _drop(variable, "variable")
        if variable.get("includeAll"):
            variable["current"] = {"text": "All", "value": "$__all"}
    for top in board["panels"]:
        for panel in (top, *top.get("panels", [])):
            _normalise_panel(panel)
    return board


def _normalise_panel(panel: Json) -> None:
    _drop(panel, "panel")
    if panel["maxDataPoints"] == core.Panel().maxDataPoints:
        del panel["maxDataPoints"]  # Grafana then asks for as many as the panel is wide
    if panel["type"] == "row":
        _drop(panel, "row")
        return
    for target in panel["targets"]:
        _drop(target, "target")
    panel["fieldConfig"].setdefault("overrides", [])
    thresholds = panel["fieldConfig"]["defaults"]["thresholds"]
    thresholds["steps"] = thresholds["steps"] or steps("text")


def steps(base: str, *above: tuple[float, str]) -> list[Json]:
    return [{"color": color, "value": value} for value, color in ((None, base), *above)]


def _without_nulls(node: Json) -> Json:
    """The base step of a threshold is the one null that means something."""
    is_step = node.keys() == {"color", "value"}
    return node if is_step else {key: value for key, value in node.items() if value is not None}


def _drop(node: Json, kind: str) -> None:
    for key in _OBSOLETE[kind]:
        node.pop(key, None)
