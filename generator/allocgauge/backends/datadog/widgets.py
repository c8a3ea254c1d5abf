"""Panels as Datadog widgets."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from allocgauge.backends.colouring import Colouring
from allocgauge.backends.datadog.dialect import Unsupported
from allocgauge.backends.datadog.links import custom_links
from allocgauge.backends.datadog.queries import DatadogQueries
from allocgauge.backends.datadog.text import Term, term
from allocgauge.backends.prose import describe_figures
from allocgauge.config.model import Config
from allocgauge.documents import Json
from allocgauge.expr import Chosen, Unit, walk
from allocgauge.expr.switches import Holds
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
_HIGHEST_SAMPLE = ".rollup(max)"


@dataclass(frozen=True)
class _Formula:
    figure: Figure
    by: tuple[str, ...]
    case: str
    term: Term
    bound: str  # how far off it can be

    @property
    def reads_highest_sample(self) -> bool:
        return _HIGHEST_SAMPLE in self.term.print(str)


def note(markdown: str, colour: str = "gray") -> Json:
    return {"type": "note", "content": markdown, "background_color": colour, "font_size": "14", "text_align": "left"}


@dataclass(frozen=True)
class Widgets:
    pack: Pack
    config: Config
    queries: DatadogQueries
    variables: Sequence[str]
    colouring: Colouring

    def of(self, panel: Panel) -> list[Json]:
        """Empty if the source lacks what the panel is about, and several if a table has several orders."""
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
        return shown is not None and any(one.bound for one in self._formulas(shown, shown.figures))

    def _shown(self, panel: Stat | Chart | Table) -> Stat | Chart | Table | None:
        # Datadog can neither add up what it has judged apart, nor rename a group.
        if (isinstance(panel, Stat) and panel.each) or (isinstance(panel, Teams) and TEAM not in panel.by):
            return None
        if isinstance(panel, Teams):
            panel = replace(panel, by=(TEAM,))
        if isinstance(panel, Table):
            panel = self._completed(panel)
        shown = without(panel, {one.signal.id for one in panel.figures if not self._formulas(panel, [one])})
        assert not isinstance(shown, Note)
        return shown

    def _completed(self, table: Table) -> Table:
        """With the amounts of which a share may be withheld, and with rows as fine as its peaks need."""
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
        at_peak = isinstance(panel, Table) and figure.at != "latest" and self.queries.source.at_peak
        return (at_peak or {}).get(figure.signal.id) or self.queries.variant(figure.signal)

    def _grouping_of_stat(self, figure: Figure) -> tuple[str, ...]:
        """One number serves for a sum. A percentage of two environments would hide the one that is full."""
        settings, tree = self.pack.settings(self.config).datadog, self.queries.tree(figure.signal)
        adds_up = figure.signal.unit != Unit.PERCENT and not any(isinstance(node, Holds) for node in walk([tree]))
        is_one_cluster = settings.has_one_env and self.queries.dialect.keys(["cluster"]) == ["env"]
        return () if adds_up or is_one_cluster else ("cluster",)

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
            wanted = self._grouping_of_stat(figure) if isinstance(panel, Stat) else ("cluster", *own, *needed)
            by = tuple(dim for dim in wanted if dim in dims)
            tree = self.queries.tree(figure.signal, by, (*where, *chosen), variant=variant)
            query = self.queries.dialect.compile(tree)
        except Unsupported:
            return []
        bound = variant.bound if isinstance(variant, Approximate) else ""
        return [
            _Formula(figure, by, case, one, "" if case in query.exact else bound) for case, one in query.cases.items()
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
        lists_faults = not panel.top_by and any(one.counts_faults for one in panel.figures)
        leading = panel.leading if panel.top_by or lists_faults else panel.figures[:1]
        for first in leading:
            others = [] if lists_faults else [one for one in panel.figures if one is not first]
            title = panel.title if len(leading) == 1 else f"{panel.title}: {first.name}"
            formulas = self._formulas(panel, [first, *others])
            if first.counts_faults:
                formulas = [replace(one, term=term("cutoff_min", one.term, _LEAST_FAULT)) for one in formulas]
            # A column has one formula, while a chart's legend lists any number of them.
            if usual := [one for one in formulas if not one.case]:
                yield self._table(f"{title} (top {self.config.top})" if panel.top_by else title, usual)
            if special := [one for one in formulas if one.case]:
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
        request = _request(formulas, scalar=False)
        request["display_type"] = "bars" if first.signal.unit == Unit.EVENTS else "line"
        for line, formula in zip(request["formulas"], formulas, strict=True):
            # A formula's `limit` acts only on tables and lists.
            line["formula"] = f"top({line['formula']}, {self.config.top}, 'max', 'desc')"
            if not panel.by:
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
        figures = {one.figure.name: one.figure for one in formulas}.values()
        bounds = dict.fromkeys(f"**{one.figure.name}** can be off. {one.bound}" for one in formulas if one.bound)
        peaks = [_PEAKS] if any(one.figure.at != "latest" and not one.reads_highest_sample for one in formulas) else []
        keys = {dim: key for dim in formulas[0].by for key in self.queries.dialect.keys([dim])}
        links = list(custom_links(self.pack, self.config, keys, self.variables, self.colouring.alerts(figures)))
        return {
            "type": kind,
            "title": title,
            "description": "\n\n".join([*describe_figures(figures), *bounds, *peaks]),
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

    def name_of(text: str, formula: _Formula) -> str:
        # Each query is reduced before the formula runs, so only `last` keeps the operands at one moment.
        is_peak = formula.figure.at != "latest" and (_HIGHEST_SAMPLE in text or not formula.reads_highest_sample)
        aggregator = "sum" if text.endswith(".as_count()") else "max" if is_peak else "last"
        query = {"data_source": "metrics", "name": f"query{len(queries) + 1}", "query": text}
        if scalar:
            query["aggregator"] = aggregator
        return queries.setdefault((text, aggregator), query)["name"]

    written = []
    for one in formulas:
        formula: Json = {
            "formula": one.term.print(partial(name_of, formula=one)),
            "alias": one.figure.name + (f" ({one.case})" if one.case else ""),
        }
        if unit := _UNITS.get(one.figure.signal.unit):
            formula["number_format"] = {"unit": {"type": "canonical_unit", "unit_name": unit}}
        written.append(formula)
    return {
        "response_format": "scalar" if scalar else "timeseries",
        "queries": [*queries.values()],
        "formulas": written,
    }
