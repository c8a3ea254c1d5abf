"""Panels as Datadog widgets."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from allocgauge.backends.base import Unsupported
from allocgauge.backends.colouring import Colouring
from allocgauge.backends.datadog.queries import DatadogQueries
from allocgauge.backends.datadog.text import AS_COUNT, HIGHEST_SAMPLE, MetricQuery, Term, term
from allocgauge.backends.links import runbook_url, ui_url
from allocgauge.backends.prose import describe_figures
from allocgauge.config.model import Config
from allocgauge.documents import EmittedQuery, Json
from allocgauge.expr import Chosen, Unit, walk
from allocgauge.expr.switches import Holds
from allocgauge.model.alerts import Alert
from allocgauge.model.boards import Chart, Figure, Note, Panel, Role, Stat, Table, Teams, without
from allocgauge.model.dimensions import TEAM
from allocgauge.model.signals import Approximate, Unavailable, Variant
from allocgauge.pack import Pack

_UNITS = {
    Unit.PERCENT: "percent",
    Unit.CORE_PERCENT: "percent",
    Unit.MHZ: "megahertz",
    Unit.VCORES: "core",
    Unit.BYTES: "byte",
    Unit.MIB: "mebibyte",
    Unit.EVENTS: "event",
}
_PALETTES = {Role.USED: "blue", Role.RESERVED: "purple", Role.DEMANDED: "orange", Role.LIMIT: "red", Role.USUAL: "gray"}
_LEAST_FAULT = 0.25  # rows below it are hidden; some formulas count one failure as 0.5
_PEAKS = "A peak is the highest of Datadog's rolled-up points, so over a long time range it misses short spikes."


@dataclass(frozen=True)
class _Formula:
    figure: Figure
    by: tuple[str, ...]
    case: str
    term: Term
    bound: str  # how far off the figure can be; empty if it is exact

    @property
    def reads_highest_sample(self) -> bool:
        return any(HIGHEST_SAMPLE in query.modifiers for query in self.term.queries)


def note(markdown: str, colour: str = "gray") -> Json:
    return {"type": "note", "content": markdown, "background_color": colour, "font_size": "14", "text_align": "left"}


@dataclass(frozen=True)
class Widgets:
    pack: Pack
    config: Config
    queries: DatadogQueries
    variables: Sequence[str]
    colouring: Colouring
    emitted: list[EmittedQuery] = field(default_factory=list)  # the queries of the widgets that it has made so far

    def of(self, panel: Panel) -> list[Json]:
        """The panel's widgets: none if the source lacks its signals, and several for a table with several orders."""
        if isinstance(panel, Note):
            is_moot = panel.about and isinstance(self.queries.variant(panel.about), Unavailable)
            return [] if is_moot else [note(f"### {panel.title}\n\n{panel.markdown}")]
        match shown := self._shown(panel):
            case Stat():
                return [self._stat(shown)]
            case Chart():
                return [self._chart(shown, shown.title, self._formulas(shown, shown.figures))]
            case Table():
                return list(self._tables(shown))
        return []

    def is_approximate(self, panel: Panel) -> bool:
        shown = None if isinstance(panel, Note) else self._shown(panel)
        return shown is not None and any(formula.bound for formula in self._formulas(shown, shown.figures))

    def _shown(self, panel: Stat | Chart | Table) -> Stat | Chart | Table | None:
        # Datadog can neither add up the groups that pass a threshold, nor rename a group after its team.
        if (isinstance(panel, Stat) and panel.each) or (isinstance(panel, Teams) and TEAM not in panel.by):
            return None
        if isinstance(panel, Teams):
            panel = replace(panel, by=(TEAM,))
        if isinstance(panel, Table):
            panel = self._completed(panel)
        shown = without(panel, {figure.signal.id for figure in panel.figures if not self._formulas(panel, [figure])})
        assert not isinstance(shown, Note)
        return shown

    def _completed(self, table: Table) -> Table:
        """The table with a column for each amount behind a share that can be withheld, grouped as its peaks need."""
        source, figures = self.queries.source, table.figures
        titles = {figure.signal.title for figure in figures}
        amounts = dict.fromkeys(amount for figure in figures for amount in source.amounts.get(figure.signal.id, ()))
        peaks = filter(None, (source.at_peak.get(figure.signal.id) for figure in figures if figure.at != "latest"))
        return replace(
            table,
            shows=(*figures, *(amount for amount in amounts if amount.title not in titles)),
            by=tuple(dict.fromkeys((*table.by, *(dim for peak in peaks for dim in peak.needs)))),
        )

    def _variant(self, panel: Stat | Chart | Table, figure: Figure) -> Variant:
        at_peak = self.queries.source.at_peak.get(figure.signal.id)
        if at_peak and isinstance(panel, Table) and figure.at != "latest":
            return at_peak
        return self.queries.variant(figure.signal)

    def _grouping_of_stat(self, figure: Figure, needs: tuple[str, ...]) -> tuple[str, ...]:
        """One number serves for a sum. A percentage of two environments would hide the one that is full."""
        settings, tree = self.pack.settings(self.config).datadog, self.queries.tree(figure.signal, needs)
        adds_up = figure.signal.unit != Unit.PERCENT and not any(isinstance(node, Holds) for node in walk([tree]))
        is_one_cluster = settings.has_one_env and self.queries.dialect.keys(["cluster"]) == ["env"]
        return needs if adds_up or is_one_cluster else ("cluster", *needs)

    def _formulas(self, panel: Stat | Chart | Table, figures: Sequence[Figure]) -> list[_Formula]:
        return [formula for figure in figures for formula in self._cases(panel, figure)]

    def _cases(self, panel: Stat | Chart | Table, figure: Figure) -> list[_Formula]:
        if isinstance(variant := self._variant(panel, figure), Unavailable):
            return []
        dims = variant.formula.dims
        own, where = ((), ()) if isinstance(panel, Stat) else (panel.by, panel.where)
        if own and dims.isdisjoint(own) and not set(own) <= figure.signal.defaults.keys():
            return []
        needed = variant.needs if isinstance(panel, Chart) else ()
        chosen = [Chosen(dim) for dim in self.variables if dim in dims]
        try:
            wanted = (
                self._grouping_of_stat(figure, variant.needs) if isinstance(panel, Stat) else ("cluster", *own, *needed)
            )
            by = tuple(dim for dim in wanted if dim in dims)
            tree = self.queries.tree(figure.signal, by, (*where, *chosen), variant=variant)
            query = self.queries.dialect.compile(tree)
        except Unsupported:
            return []
        bound = variant.bound if isinstance(variant, Approximate) else ""
        return [
            _Formula(figure, by, case, formula, "" if case in query.exact else bound)
            for case, formula in query.cases.items()
        ]

    def _stat(self, panel: Stat) -> Json:
        [figure], formulas = panel.figures, self._formulas(panel, panel.figures)[:1]
        request = _request(formulas, scalar=True) | self._colours(figure)
        if formulas[0].by:
            return self._widget("toplist", panel.title, formulas, request | self._sorted(figure))
        precision = 0 if figure.signal.unit in (Unit.COUNT, Unit.EVENTS) else 1
        return self._widget("query_value", panel.title, formulas, request) | {"precision": precision}

    def _tables(self, panel: Table) -> Iterator[Json]:
        """A table is cut by its first column, so each figure that picks rows gets one of its own."""
        lists_faults = not panel.top_by and any(figure.counts_faults for figure in panel.figures)
        leading = panel.leading if panel.top_by or lists_faults else panel.figures[:1]
        for first in leading:
            others = [] if lists_faults else [figure for figure in panel.figures if figure is not first]
            title = panel.title if len(leading) == 1 else f"{panel.title}: {first.name}"
            formulas = self._formulas(panel, [first, *others])
            if first.counts_faults:
                formulas = [
                    replace(formula, term=term("cutoff_min", formula.term, _LEAST_FAULT)) for formula in formulas
                ]
            # A column has one formula, while a chart's legend lists any number of them.
            if usual := [formula for formula in formulas if not formula.case]:
                yield self._table(f"{title} (top {self.config.top})" if panel.top_by else title, usual)
            if special := [formula for formula in formulas if formula.case]:
                yield self._chart(panel, f"{title}: listed apart", special)

    def _table(self, title: str, formulas: list[_Formula]) -> Json:
        request, first = _request(formulas, scalar=True), formulas[0].figure
        request |= self._sorted(first)
        for column, formula in zip(request["formulas"], formulas, strict=True):
            column |= self._colours(formula.figure)
        request["formulas"][0]["cell_display_mode"] = "number" if first.words else "bar"
        return self._widget("query_table", title, formulas, request)

    def _sorted(self, first: Figure) -> Json:
        order = "asc" if self.colouring.levels(first).below else "desc"
        return {"sort": {"count": self.config.top, "order_by": [{"type": "formula", "index": 0, "order": order}]}}

    def _chart(self, panel: Chart | Table, title: str, formulas: list[_Formula]) -> Json:
        first = formulas[0].figure
        # A formula's `limit` acts only on tables and lists.
        formulas = [replace(line, term=term("top", line.term, self.config.top, "max", "desc")) for line in formulas]
        request = _request(formulas, scalar=False)
        request["display_type"] = "bars" if first.signal.unit == Unit.EVENTS else "line"
        if not panel.by:
            for line, formula in zip(request["formulas"], formulas, strict=True):
                line["style"] = {"palette": _PALETTES[formula.figure.role]}
        levels = self.colouring.levels(first)
        markers = [
            {"value": f"y = {level:g}", "display_type": f"{severity} dashed", "label": f"{level:g}%"}
            for severity, level in (("warning", levels.warning), ("error", levels.critical))
            if level and first.signal.unit == Unit.PERCENT
        ]
        return self._widget("timeseries", title, formulas, request) | {
            "markers": markers,
            "show_legend": True,
            "legend_layout": "vertical" if panel.by else "auto",
            "legend_columns": ["value", "max"],
        }

    def _widget(self, kind: str, title: str, formulas: list[_Formula], request: Json) -> Json:
        for formula in formulas:
            self.emitted.append(EmittedQuery("datadog", formula.term.print(MetricQuery.without_variables), title))
        figures = {formula.figure.name: formula.figure for formula in formulas}.values()
        bounds = dict.fromkeys(
            f"**{formula.figure.name}** can be off. {formula.bound}" for formula in formulas if formula.bound
        )
        misses_spikes = any(formula.figure.at != "latest" and not formula.reads_highest_sample for formula in formulas)
        keys = {dim: key for dim in formulas[0].by for key in self.queries.dialect.keys([dim])}
        links = list(_custom_links(self.pack, self.config, keys, self.variables, self.colouring.alerts(figures)))
        return {
            "type": kind,
            "title": title,
            "description": "\n\n".join([*describe_figures(figures), *bounds, *([_PEAKS] if misses_spikes else [])]),
            "requests": [request],
            **({"custom_links": links} if links else {}),
        }

    def _colours(self, figure: Figure) -> Json:
        """The first rule that holds wins."""
        levels = self.colouring.levels(figure)
        rules = [
            {"comparator": "<" if levels.below else ">", "value": level, "palette": f"black_on_light_{colour}"}
            for colour, level in (("red", levels.critical), ("yellow", levels.warning))
            if level is not None
        ]
        if figure.counts_faults:
            rules.append({"comparator": "=", "value": 0, "palette": "black_on_light_green"})
        return {"conditional_formats": rules} if rules else {}


def _request(formulas: list[_Formula], scalar: bool) -> Json:
    queries: dict[tuple[str, str], dict[str, str]] = {}

    def name_of(metric_query: MetricQuery, formula: _Formula) -> str:
        # Each query is reduced before the formula runs, so only `last` keeps the operands at one moment.
        text, modifiers = str(metric_query), metric_query.modifiers
        is_peak = formula.figure.at != "latest" and (HIGHEST_SAMPLE in modifiers or not formula.reads_highest_sample)
        aggregator = "sum" if AS_COUNT in modifiers else "max" if is_peak else "last"
        query = {"data_source": "metrics", "name": f"query{len(queries) + 1}", "query": text}
        if scalar:
            query["aggregator"] = aggregator
        return queries.setdefault((text, aggregator), query)["name"]

    written = []
    for case in formulas:
        formula: Json = {
            "formula": case.term.print(partial(name_of, formula=case)),
            "alias": case.figure.name + (f" ({case.case})" if case.case else ""),
        }
        if unit := _UNITS.get(case.figure.signal.unit):
            formula["number_format"] = {"unit": {"type": "canonical_unit", "unit_name": unit}}
        written.append(formula)
    return {
        "response_format": "scalar" if scalar else "timeseries",
        "queries": [*queries.values()],
        "formulas": written,
    }


def _custom_links(
    pack: Pack, config: Config, keys: Mapping[str, str], variables: Sequence[str], alerts: Sequence[Alert]
) -> Iterator[Json]:
    """Where a widget's menu leads. `keys` has the tag of each dimension by which the widget is grouped.

    The placeholders are from docs.datadoghq.com/dashboards/guide/context-links.
    """
    row = {dim: f"{{{{{key}.value}}}}" for dim, key in keys.items()}
    narrowing = [dim for dim in row if dim in variables]
    # Datadog picks a dashboard's id, so only the config can know it.
    if (dashboard := pack.settings(config).datadog.dashboard_id) and set(narrowing) - {"cluster"}:
        query = "&".join(f"tpl_var_{keys[dim]}={row[dim]}" for dim in narrowing)
        times = "from_ts={{timestamp_start}}&to_ts={{timestamp_end}}"
        yield {"label": f"Every view of this {narrowing[-1]}", "link": f"/dashboard/{dashboard}?{query}&{times}"}
    for dim in row:
        if url := ui_url(pack, config, dim, row):
            yield {"label": f"This {dim} in {pack.title}", "link": url}
    if config.links.runbooks:
        yield from ({"label": f"Runbook: {alert.name}", "link": runbook_url(config, alert)} for alert in alerts)
