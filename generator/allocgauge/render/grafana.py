"""Boards as Grafana dashboards: variables, layout and links."""

import zlib
from collections.abc import Iterator

from grafanalib import core

from allocgauge.config.model import Config
from allocgauge.documents import Document, Kind
from allocgauge.model.boards import Board, Chart, Note, Panel, Stat, Table
from allocgauge.model.pack import Pack
from allocgauge.queries.prometheus import PrometheusQueries
from allocgauge.render.grafana_json import normalise
from allocgauge.render.grafana_panels import Panels
from allocgauge.render.grafana_variables import variables
from allocgauge.render.links import board_uid, titled

_GRID_WIDTH = 24
_HEIGHTS = {Stat: 4, Note: 5, Chart: 9, Table: 9}


def dashboards(pack: Pack, config: Config, queries: PrometheusQueries) -> Iterator[Document]:
    for board in (one.without(queries.dialect.source.lacking) for one in pack.boards):
        uid, family = board_uid(pack, config, board.key), f"{config.name}-{pack.name}"
        panels = Panels(pack, config, queries, board)
        dashboard = core.Dashboard(
            uid=uid,
            title=titled(config, f"{pack.title} / {board.title}"),
            description=board.description,
            tags=["allocgauge", pack.name, family],
            editable=False,
            graphTooltip=1,
            refresh="1m",
            schemaVersion=39,
            timezone="browser",
            links=[core.DashboardLink(title=pack.title, type="dashboards", tags=[family], includeVars=True)],
            templating=core.Templating(list(variables(board, queries.dialect, panels.variables))),
            panels=[panels.build(panel, _panel_id(panel), position) for panel, position in _layout(board)],
        )
        yield Document(
            f"dashboards/grafana/{pack.name}-{board.key}.json", normalise(dashboard), Kind.GRAFANA_DASHBOARD, uid
        )


def _panel_id(panel: Panel) -> int:
    """From the title, so that adding a panel moves no other panel's id."""
    return zlib.crc32(f"{type(panel).__name__} {panel.title}".encode()) % 1_000_000_000 + 1


def _layout(board: Board) -> Iterator[tuple[Panel, core.GridPos]]:
    top = 0
    for row in board.rows:
        height = max(_HEIGHTS[type(panel)] for panel in row)
        edges = [_GRID_WIDTH * index // len(row) for index in range(len(row) + 1)]
        for panel, left, right in zip(row, edges, edges[1:], strict=False):
            yield panel, core.GridPos(h=height, w=right - left, x=left, y=top)
        top += height
