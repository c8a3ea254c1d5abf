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
    """With the row's own values, then whatever else the viewer has chosen, and the time range."""
    board = view.pack.board(key)
    variables = view.variables_of(board)
    own = [f"var-{dim}={row[dim]}" for dim in variables if dim in row]
    kept = [dim for dim in variables if dim in view.variables and dim not in row]
    query = [*own, *(f"${{{name}:queryparam}}" for name in ("datasource", *kept)), "${__url_time_range}"]
    return {"title": board.title, "url": f"/d/{board_uid(view.pack, view.config, key)}?{'&'.join(query)}"}


def cell_links(view: View, panel: Table, dim: str, labels: Mapping[str, str]) -> list[Json]:
    """A board is linked from the narrowest of its variables that the table has."""
    # Another cell's value comes as it is shown, which is of no use for a shortened id.
    row = {
        other: f"${{__data.fields.{label}:percentencode}}"
        for other, label in labels.items()
        if not view.pack.dimension(other).drawn.shortened
    } | {dim: "${__value.raw:percentencode}"}
    links = [
        board_link(view, key, row)
        for key in panel.opens
        if [one for one in view.variables_of(view.pack.board(key)) if one in labels][-1:] == [dim]
    ]
    if url := ui_url(view.pack, view.config, dim, row):
        links.append({"title": f"In {view.pack.title}", "url": url, "targetBlank": True})
    return links
