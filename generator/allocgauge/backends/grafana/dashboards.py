"""Boards as Grafana dashboards."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import replace

from grafanalib import core

from allocgauge.alerting.instances import AlertInstance
from allocgauge.backends.colouring import Colouring
from allocgauge.backends.grafana.charts import chart
from allocgauge.backends.grafana.links import runbook_links
from allocgauge.backends.grafana.schema import normalise
from allocgauge.backends.grafana.stats import stat
from allocgauge.backends.grafana.tables import table
from allocgauge.backends.grafana.variables import variables
from allocgauge.backends.grafana.view import View
from allocgauge.backends.links import board_uid, runbook_url, titled
from allocgauge.backends.prometheus.queries import PrometheusQueries
from allocgauge.backends.prose import describe_figures
from allocgauge.config.model import Config
from allocgauge.documents import Document, Kind
from allocgauge.model.boards import Chart, Figure, Note, Panel, Rows, Stat, Table
from allocgauge.pack import Pack

_GRID_WIDTH = 24
_MOST_IN_A_ROW = 6


def dashboards(
    pack: Pack, config: Config, queries: PrometheusQueries, instances: Sequence[AlertInstance]
) -> Iterator[Document]:
    for board in pack.boards:
        uid, family = board_uid(pack, config, board.key), f"{config.name}-{pack.name}"
        view = View(pack, config, queries, Colouring(pack, instances), board)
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
            templating=core.Templating(
                list(variables(board, view.dialect, view.variables, config.delivery, view.owners))
            ),
            panels=_with_sections(view),
        )
        yield Document(
            f"dashboards/grafana/{pack.name}-{board.key}.json", normalise(dashboard), Kind.GRAFANA_DASHBOARD, uid
        )


def _with_sections(view: View) -> list[core.Panel]:
    panels, top = _laid_out(view, view.board.rows, 0)
    for section in view.board.sections:
        section_panels, bottom = _laid_out(view, section.rows, top + 1)
        if not section_panels:
            continue
        place = core.GridPos(h=1, w=_GRID_WIDTH, x=0, y=top)
        collapsed = section.collapsed or (section.costly and not view.config.recording_rules)
        row = core.RowPanel(id=_id("Row", section.title), title=section.title, gridPos=place, collapsed=collapsed)
        # A collapsed row holds its panels, and an open one is followed by them.
        if collapsed:
            row.panels, section_panels, bottom = section_panels, [], top + 1
        panels, top = [*panels, row, *section_panels], bottom
    return panels


def _laid_out(view: View, rows: Rows, top: int) -> tuple[list[core.Panel], int]:
    """The rows' panels, placed from the grid line `top` down, and the line at which they end."""
    panels = []
    for shown in filter(None, (list(filter(None, map(view.shown, row))) for row in rows)):
        is_crowded = len(shown) > _MOST_IN_A_ROW
        row = [panel for panel in shown if not (is_crowded and isinstance(panel, Stat) and panel.gives_way)]
        height = max(map(_height, row))
        edges = [_GRID_WIDTH * index // len(row) for index in range(len(row) + 1)]
        for panel, left, right in zip(row, edges, edges[1:], strict=False):
            panels.append(_panel(view, panel, core.GridPos(h=height, w=right - left, x=left, y=top)))
        top += height
    return panels, top


def _height(panel: Panel) -> int:
    """In grid units, of which a laptop's screen has 19. A table's row takes one, as do its title and its header."""
    match panel:
        case Stat():
            return 3
        case Note():
            return 4
        case Table() if panel.figures[0].words:
            return 5  # a table of flags is empty on most days
    return panel.height + 2


def _panel(view: View, panel: Panel, place: core.GridPos) -> core.Panel:
    common = {"id": _id(type(panel).__name__, panel.title), "gridPos": place}
    if isinstance(panel, Note):
        return core.Text(title=panel.title, content=panel.markdown, **common)
    common |= {
        "dataSource": view.datasource,
        "description": _description(view, panel),
        "links": runbook_links(view, panel),
    }
    match panel:
        case Stat():
            return stat(view, panel, common)
        case Chart():
            return chart(view, panel, common)
        case Table():
            return table(view, panel, common)


def _description(view: View, panel: Stat | Chart | Table) -> str:
    paragraphs = describe_figures(map(_with_promql_definition, panel.figures))
    if isinstance(panel, Stat) and panel.each:
        limit = view.first_level(panel.figures[0])
        how = "Added up where it is above 0" if limit is None else f"The number that are past {limit:g}%"
        paragraphs.insert(0, f"{how}, for each {' and '.join(panel.each)}:")
    if ignored := [dim.capitalize() for dim in view.variables if dim not in view.followed(panel)]:
        paragraphs.append(f"It does not follow your choice of {' or '.join(ignored)}.")
    paragraphs += filter(None, [view.queries.why_empty])
    if not view.config.links.runbooks:
        paragraphs += [
            f"Runbook: `{runbook_url(view.config, alert)}`." for alert in view.colouring.alerts(panel.figures)
        ]
    return "\n\n".join(paragraphs)


def _with_promql_definition(figure: Figure) -> Figure:
    if not figure.means:
        return figure
    return replace(figure, signal=replace(figure.signal, definition=figure.means), at="latest")


def _id(kind: str, title: str) -> int:
    """A panel's id is a hash of its title, so that adding a panel changes no other panel's id."""
    return zlib.crc32(f"{kind} {title}".encode()) % 1_000_000_000 + 1
