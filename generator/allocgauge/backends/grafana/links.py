"""Where a panel leads: down to other boards, to runbooks, and to the scheduler's own UI."""

from collections.abc import Mapping

from allocgauge.backends.grafana.view import View
from allocgauge.backends.links import board_uid, runbook_url, ui_url
from allocgauge.documents import Json
from allocgauge.model.boards import Panel, Table


def runbook_links(view: View, panel: Panel) -> list[Json]:
    return [
        panel_link({"title": f"Runbook: {alert.name}", "url": runbook_url(view.config, alert), "targetBlank": True})
        for alert in view.colouring.alerts(panel.figures)
        if view.config.links.runbooks
    ]


def panel_link(link: Json) -> Json:
    """Outside an override, Grafana's schema asks for all the keys of a dashboard's link."""
    unused = dict.fromkeys(("asDropdown", "includeVars", "keepTime", "targetBlank"), False)
    return {"type": "link", "icon": "", "tooltip": "", "tags": [], **unused, **link}


def board_link(view: View, key: str, row: Mapping[str, str]) -> Json:
    """A link that sets the board's variables from the row, and keeps the viewer's other choices and time range."""
    board = view.pack.board(key)
    variables = view.variables_of(board)
    from_row = [f"var-{dim}={row[dim]}" for dim in variables if dim in row]
    kept = [dim for dim in variables if dim in view.variables and dim not in row]
    query = [*from_row, *(f"${{{name}:queryparam}}" for name in ("datasource", *kept)), "${__url_time_range}"]
    return {"title": board.title, "url": f"/d/{board_uid(view.pack, view.config, key)}?{'&'.join(query)}"}


def cell_links(view: View, panel: Table, dim: str, labels: Mapping[str, str]) -> list[Json]:
    """The links on the cells of the column `dim`. A board is linked from the column of its narrowest variable."""
    # Grafana gives the values of the row's other cells as they are shown, so a shortened id is of no use.
    row = {
        other: f"${{__data.fields.{label}:percentencode}}"
        for other, label in labels.items()
        if not view.pack.dimension(other).drawn.shortened
    } | {dim: "${__value.raw:percentencode}"}
    links = [
        board_link(view, key, row)
        for key in panel.opens
        if [variable for variable in view.variables_of(view.pack.board(key)) if variable in labels][-1:] == [dim]
    ]
    if url := ui_url(view.pack, view.config, dim, row):
        links.append({"title": f"In {view.pack.title}", "url": url, "targetBlank": True})
    return links
