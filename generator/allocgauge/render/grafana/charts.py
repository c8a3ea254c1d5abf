"""Figures over time."""

from collections.abc import Iterator
from string import ascii_uppercase

from grafanalib import core

from allocgauge.dialects.promql_text import quote
from allocgauge.dialects.promql_top import by_estimate, by_own_peaks
from allocgauge.documents import Json
from allocgauge.expr import Filter, Unit
from allocgauge.model.boards import Chart, Figure, Role
from allocgauge.model.signals import Signal
from allocgauge.queries.prometheus import PrometheusQueries
from allocgauge.render.grafana import fields
from allocgauge.render.grafana.view import View

_COLOURS = {
    Role.USED: "blue",
    Role.RESERVED: "purple",
    Role.DEMANDED: "orange",
    Role.LIMIT: "red",
    Role.USUAL: "#8e8e8e",
}
_DASHES = {Role.RESERVED: [10, 6], Role.DEMANDED: [10, 6], Role.LIMIT: [4, 6], Role.USUAL: [2, 4]}


def chart(view: View, panel: Chart, common: Json) -> core.TimeSeries:
    first = panel.figures[0]
    labels = view.labels(panel.by, view.tree(panel, first, ("cluster", *panel.by)))
    targets = fields.targets([_query(view, panel, figure, labels) for figure in panel.figures])
    for target, figure in zip(targets, panel.figures, strict=True):
        target.legendFormat = _legend(view, panel, figure, labels)
    levels = view.colouring.levels(first)
    is_percent = first.signal.unit == Unit.PERCENT
    defaults = {
        **fields.number_format(first),
        "decimals": 0 if first.counts_faults else None,
        "noValue": panel.empty,
        # By name, a job has one colour on every chart, though two can share one. A few lines are better kept apart.
        "color": {"mode": "palette-classic-by-name" if _is_cut(panel) else "palette-classic"},
        "thresholds": fields.thresholds(levels, "transparent"),
    }
    by_role = not labels and len({one.role for one in panel.figures}) == len(panel.figures)
    legend = {"showLegend": True, "sortBy": "Max", "sortDesc": True}
    return core.TimeSeries(
        title=panel.title + (f" (top {view.config.top})" if _is_cut(panel) else ""),
        targets=targets,
        transformations=list(_shortened_ids(view, labels)),
        overrides=list(_lines(panel, by_role)),
        legendDisplayMode="table",
        legendPlacement="right",
        legendCalcs=["max"],
        tooltipMode="multi",
        tooltipSort="desc",
        showPoints="never",
        lineInterpolation="stepAfter" if first.counts_faults else "linear",
        axisSoftMin=0,
        axisSoftMax=100 if is_percent else 4 if first.counts_faults else None,
        thresholdsStyleMode="dashed" if is_percent and view.first_level(first) else "off",
        extraJson={"fieldConfig": {"defaults": defaults}, "options": {"legend": legend}},
        **fields.stepping(view, panel),
        **common,
    )


def top_lines(
    queries: PrometheusQueries, signal: Signal, by: tuple[str, ...], where: tuple[Filter, ...], top: int
) -> str:
    figure = queries.tree(signal, ("cluster", *by), where)
    if not queries.works_facts_out:
        return by_own_peaks(queries.dialect, figure, top)
    # The exact query is too long to repeat, so the estimates of its facts rank the lines.
    return by_estimate(queries.dialect, figure, top)


def _is_cut(panel: Chart) -> bool:
    """Whether it shows only the top lines. Figures of different roles are read against each other, so all stay."""
    return bool(panel.by) and len({one.role for one in panel.figures}) == 1


def _query(view: View, panel: Chart, figure: Figure, labels: dict[str, str]) -> str:
    if _is_cut(panel):
        query = top_lines(view.queries, figure.signal, panel.by, view.filters(panel), view.config.top)
        return f"({query}) > 0" if figure.counts_faults else query
    query = view.dialect.compile(view.tree(panel, figure, ("cluster", *panel.by)))
    if len(panel.by) == 1 and (word := view.pack.dimension(panel.by[0]).drawn.words.get("")):
        label = labels[panel.by[0]]
        return f'label_replace({query}, "{label}", {quote(word)}, "{label}", "")'
    return query


def _legend(view: View, panel: Chart, figure: Figure, labels: dict[str, str]) -> str:
    values = {dim: f"{{{{{label}}}}}" for dim, label in labels.items()}
    own = [dim for dim in panel.by if dim in values]
    between = " " if any(view.pack.dimension(dim).may_be_empty for dim in own) else "/"
    parts = [values.get("cluster"), panel.legend.format_map(values) or between.join(map(values.__getitem__, own))]
    return " ".join(filter(None, [*parts, figure.name if len(panel.figures) > 1 or not own else ""]))


def _shortened_ids(view: View, labels: dict[str, str]) -> Iterator[Json]:
    for dim in labels:
        if shortened := view.pack.dimension(dim).drawn.shortened:
            yield {"id": "renameByRegex", "options": {"regex": f"(.*){shortened}(.*)", "renamePattern": "$1$2$3"}}


def _lines(panel: Chart, by_role: bool) -> Iterator[Json]:
    for letter, figure in zip(ascii_uppercase, panel.figures, strict=False):
        line: Json = {"color": {"mode": "fixed", "fixedColor": _COLOURS[figure.role]}} if by_role else {}
        if figure.role in _DASHES:
            line["custom.lineStyle"] = {"fill": "dash", "dash": _DASHES[figure.role]}
        elif by_role:
            line["custom.fillOpacity"] = 20
        if line:
            yield fields.override("byFrameRefID", letter, line)
