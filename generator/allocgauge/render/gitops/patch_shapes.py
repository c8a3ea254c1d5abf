"""The least that a patched document must be for the forms and `push` to handle it. `lint` checks the rest."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from allocgauge.documents import Json, Kind
from allocgauge.errors import dotted


class _Shape(BaseModel):
    model_config = ConfigDict(strict=True)


class _Place(_Shape):
    y: int
    h: int


class _Panel(_Shape):
    type: str
    id: int = 0
    title: str = ""
    gridPos: _Place = Field(default_factory=_Place.model_construct)
    panels: list["_Panel"] = []


class _GrafanaDashboard(_Shape):
    title: str
    description: str = ""
    tags: list[str] = []
    panels: list[_Panel]


class _Group(_Shape):
    name: str
    rules: list[Json]


class _Rules(_Shape):
    groups: list[_Group]


class _DatadogDashboard(_Shape):
    title: str
    description: str = ""
    layout_type: str
    widgets: list[Json]


class _Options(_Shape):
    thresholds: dict[str, float | None] = {}


class _Monitor(_Shape):
    name: str
    type: str
    query: str
    message: str = ""
    tags: list[str] = []
    options: _Options = Field(default_factory=_Options)


_SHAPES: dict[Kind, type[_Shape]] = {
    Kind.GRAFANA_DASHBOARD: _GrafanaDashboard,
    Kind.PROMETHEUS_RULES: _Rules,
    Kind.DATADOG_DASHBOARD: _DatadogDashboard,
    Kind.DATADOG_MONITOR: _Monitor,
}


def first_fault(kind: Kind, body: Any) -> str | None:
    try:
        _SHAPES[kind].model_validate(body)
    except ValidationError as error:
        fault = error.errors()[0]
        cause = "expected an object" if fault["type"] == "model_type" else fault["msg"].lower()
        return f"{dotted(fault['loc'])}: {cause}".removeprefix(": ")
    return None
