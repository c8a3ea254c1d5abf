"""Time series panels."""

from collections.abc import Iterator
from string import ascii_uppercase

from grafanalib import core

from allocgauge.backends.grafana import fields
from allocgauge.backends.grafana.view import View
from allocgauge.backends.prometheus.promql.text import quote
from allocgauge.documents import Json
from allocgauge.expr import Unit
from allocgauge.model.boards import Chart, Figure, Role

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
    queries, which_lines = _queries(view, panel, labels)
    targets = fields.targets(view, queries)
    for target, figure in zip(targets, panel.figures, strict=True):
        target.legendFormat = _legend(view, panel, figure, labels)
    levels = view.colouring.levels(first)
    is_percent = first.signal.unit == Unit.PERCENT
    defaults = {
        **fields.number_format(first),
        "decimals": 0 if first.counts_faults else None,
        "noValue": view.empty_text(panel),
        # Colouring by name gives a line the same colour on every chart, but two lines can get the same one.
        # A chart with only a few lines takes the colours in order instead.
        "color": {"mode": "palette-classic-by-name" if _shows_only_top(panel) else "palette-classic"},
        "thresholds": fields.thresholds(levels, "transparent"),
    }
    by_role = not labels and len({figure.role for figure in panel.figures}) == len(panel.figures)
    legend = {"showLegend": True, "sortBy": "Max", "sortDesc": True}
    return core.TimeSeries(
        title=panel.title + which_lines,
        targets=targets,
        transformations=list(_shortened_ids(view, labels)),
        overrides=list(_line_styles(panel, by_role)),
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


def _shows_only_top(panel: Chart) -> bool:
    """A grouped chart shows only its top lines, unless its figures differ in role and are there to be compared."""
    return bool(panel.by) and len({figure.role for figure in panel.figures}) == 1


def _queries(view: View, panel: Chart, labels: dict[str, str]) -> tuple[list[str], str]:
    """A query for each figure, and a suffix for the title that says which lines are shown, such as " (top 10)"."""
    trees = [view.tree(panel, figure, ("cluster", *panel.by)) for figure in panel.figures]
    if not _shows_only_top(panel):
        return [_with_default_named(view, panel, view.dialect.compile(tree), labels) for tree in trees], ""
    trees = [tree > 0 if figure.counts_faults else tree for tree, figure in zip(trees, panel.figures, strict=True)]
    ranked = [_highest_lines(view.dialect.compile(tree), view.config.top) for tree in trees]
    if unranked := view.unranked(panel, ranked):
        lines, name = unranked
        return [view.dialect.compile(tree.only(lines)) for tree in trees], f" ({name})"
    return ranked, f" (top {view.config.top})"


def _highest_lines(query: str, top: int) -> str:
    """topk alone picks anew at each step, and so bounds nothing. This picks once, by the peaks of the whole range."""
    return f"({query}) and topk({top}, max_over_time(({query})[$__range:$__interval] @ end()))"


def _with_default_named(view: View, panel: Chart, query: str, labels: dict[str, str]) -> str:
    """Names the line whose label is empty, if the dimension has a word for the empty value."""
    if len(panel.by) == 1 and (word := view.pack.dimension(panel.by[0]).drawn.words.get("")):
        label = labels[panel.by[0]]
        return f'label_replace({query}, "{label}", {quote(word)}, "{label}", "")'
    return query


def _legend(view: View, panel: Chart, figure: Figure, labels: dict[str, str]) -> str:
    values = {dim: f"{{{{{label}}}}}" for dim, label in labels.items()}
    grouped_by = [dim for dim in panel.by if dim in values]
    between = " " if any(view.pack.dimension(dim).may_be_empty for dim in grouped_by) else "/"
    parts = [
        values.get("cluster"),
        panel.legend.format_map(values) or between.join(map(values.__getitem__, grouped_by)),
    ]
    parts += [figure.name if len(panel.figures) > 1 or not grouped_by else "", view.guessed_legend]
    return " ".join(filter(None, parts))


def _shortened_ids(view: View, labels: dict[str, str]) -> Iterator[Json]:
    for dim in labels:
        if shortened := view.pack.dimension(dim).drawn.shortened:
            yield {"id": "renameByRegex", "options": {"regex": f"(.*){shortened}(.*)", "renamePattern": "$1$2$3"}}


def _line_styles(panel: Chart, by_role: bool) -> Iterator[Json]:
    for letter, figure in zip(ascii_uppercase, panel.figures, strict=False):
        line: Json = {"color": {"mode": "fixed", "fixedColor": _COLOURS[figure.role]}} if by_role else {}
        if figure.role in _DASHES:
            line["custom.lineStyle"] = {"fill": "dash", "dash": _DASHES[figure.role]}
        elif by_role:
            line["custom.fillOpacity"] = 20
        if line:
            yield fields.override("byFrameRefID", letter, line)
