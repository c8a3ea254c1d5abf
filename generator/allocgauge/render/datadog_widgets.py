"""Panels as Datadog widgets."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from allocgauge.alerting.instances import AlertInstance
from allocgauge.dialects.datadog import Unsupported
from allocgauge.dialects.datadog_text import Term
from allocgauge.documents import Json
from allocgauge.expr import Chosen, Unit
from allocgauge.model.boards import Chart, Note, Panel, Stat, Table
from allocgauge.model.signals import Approximate, Signal, Unavailable
from allocgauge.queries.datadog import DatadogQueries
from allocgauge.render.prose import describe

_UNITS = {
    Unit.PERCENT: "percent",
    Unit.CORE_PERCENT: "percent",
    Unit.MHZ: "megahertz",
    Unit.VCORES: "core",
    Unit.BYTES: "byte",
    Unit.MIB: "mebibyte",
    Unit.EVENTS: "event",
}
_FAULT = [
    {"comparator": "=", "value": 0, "palette": "black_on_light_green"},
    {"comparator": ">", "value": 0, "palette": "black_on_light_red"},
    {"comparator": "<", "value": 0, "palette": "black_on_light_red"},
]


@dataclass(frozen=True)
class _Figure:
    signal: Signal
    case: str
    term: Term
    exact: bool


def note(markdown: str, colour: str = "gray") -> Json:
    return {"type": "note", "content": markdown, "background_color": colour, "font_size": "14", "text_align": "left"}


@dataclass(frozen=True)
class Widgets:
    queries: DatadogQueries
    variables: Sequence[str]
    alerts: Mapping[Signal, AlertInstance]  # their thresholds colour the figures
    top: int

    def of(self, panel: Panel) -> list[Json]:
        """None if the source has none of its signals; two if a table's rows differ in their formula."""
        if isinstance(panel, Note):
            is_moot = panel.about and isinstance(self.queries.variant(panel.about), Unavailable)
            return [] if is_moot else [note(f"### {panel.title}\n\n{panel.markdown}")]
        figures = [figure for signal in panel.signals for figure in self._figures(panel, signal)]
        if not figures:
            return []
        if isinstance(panel, Chart):
            return [self._chart(panel.title, figures)]
        if isinstance(panel, Stat):
            return [self._stat(panel, figures[0])]
        # A column has one formula, while a chart's legend lists any number of them.
        usual, special = ([one for one in figures if bool(one.case) == named] for named in (False, True))
        # The panel's title speaks of its first signal.
        title = panel.title if figures[0].signal is panel.signals[0] else figures[0].signal.title
        tables = [self._table(title, usual)] if usual else []
        return tables + ([self._chart(f"{title}: listed apart", special)] if special else [])

    def _figures(self, panel: Stat | Chart | Table, signal: Signal) -> list[_Figure]:
        if isinstance(variant := self.queries.variant(signal), Unavailable):
            return []
        dims = variant.formula.dims
        by, where = ((), ()) if isinstance(panel, Stat) else (("cluster", *panel.by), panel.where)
        if not isinstance(panel, Stat) and dims.isdisjoint(panel.by) and not set(panel.by) <= signal.defaults.keys():
            return []
        if isinstance(panel, Chart):
            by = (*by, *variant.needs)
        chosen = [Chosen(dim) for dim in self.variables if dim in dims]
        try:
            query = self.queries.query(signal, dims.intersection(by), (*where, *chosen))
        except Unsupported:
            return []
        return [_Figure(signal, case, term, case in query.exact) for case, term in query.cases.items()]

    def _stat(self, panel: Stat, figure: _Figure) -> Json:
        request = _request([figure], scalar=True)
        request |= {"conditional_formats": _FAULT} if panel.fault else self._colours(figure.signal)
        precision = 0 if figure.signal.unit in (Unit.COUNT, Unit.EVENTS) else 1
        return self._widget("query_value", panel.title, [figure], request) | {"precision": precision}

    def _table(self, title: str, figures: list[_Figure]) -> Json:
        request = _request(figures, scalar=True)
        request["sort"] = {"count": self.top, "order_by": [{"type": "formula", "index": 0, "order": "desc"}]}
        if len(figures) == 1:
            request |= self._colours(figures[0].signal)
            return self._widget("toplist", title, figures, request)
        for formula, figure in zip(request["formulas"], figures, strict=True):
            formula |= self._colours(figure.signal)
        request["formulas"][0]["cell_display_mode"] = "bar"
        return self._widget("query_table", title, figures, request)

    def _chart(self, title: str, figures: list[_Figure]) -> Json:
        unit = figures[0].signal.unit
        request = _request(figures, scalar=False)
        request["display_type"] = "bars" if unit == Unit.EVENTS else "line"
        for formula in request["formulas"]:
            formula["limit"] = {"count": self.top, "order": "desc"}
        markers = [{"value": "y = 100", "display_type": "warning dashed", "label": "100%"}]
        return self._widget("timeseries", title, figures, request) | {
            "markers": markers if unit == Unit.PERCENT else [],
            "show_legend": True,
            "legend_layout": "vertical" if any(figure.case for figure in figures) else "auto",
            "legend_columns": ["value", "avg", "max"],
        }

    def _widget(self, kind: str, title: str, figures: list[_Figure], request: Json) -> Json:
        signals = list(dict.fromkeys(figure.signal for figure in figures))
        bounds = self.bounds(figure.signal for figure in figures if not figure.exact)
        return {
            "type": kind,
            "title": title + (" (approximate)" if bounds else ""),
            "description": "\n\n".join([*bounds, describe(signals)]),
            "requests": [request],
        }

    def bounds(self, signals: Iterable[Signal]) -> list[str]:
        variants = {signal: self.queries.variant(signal) for signal in signals}
        return [
            f"**{signal.title}** is approximate. {variant.bound}"
            for signal, variant in variants.items()
            if isinstance(variant, Approximate)
        ]

    def _colours(self, signal: Signal) -> Json:
        """The first rule that holds wins."""
        if alert := self.alerts.get(signal):
            op, limits = alert.alert.op, {"red": alert.critical, "yellow": alert.warning}
        else:
            op, limits = ">", {"yellow": 100 if signal.unit == Unit.PERCENT else None}
        rules = [
            {"comparator": op, "value": limit, "palette": f"black_on_light_{colour}"}
            for colour, limit in limits.items()
            if limit is not None
        ]
        return {"conditional_formats": rules} if rules else {}


def _request(figures: list[_Figure], scalar: bool) -> Json:
    names: dict[str, str] = {}
    formulas = []
    for figure in figures:
        formula: Json = {
            "formula": figure.term.print(lambda query: names.setdefault(query, f"query{len(names) + 1}")),
            "alias": figure.signal.title + (f" ({figure.case})" if figure.case else ""),
        }
        if unit := _UNITS.get(figure.signal.unit):
            formula["number_format"] = {"unit": {"type": "canonical_unit", "unit_name": unit}}
        formulas.append(formula)
    queries = [{"data_source": "metrics", "name": name, "query": text} for text, name in names.items()]
    if scalar:
        # Each query is reduced before the formula runs, so only `last` keeps the operands at one moment.
        for query in queries:
            query["aggregator"] = "sum" if query["query"].endswith(".as_count()") else "last"
    return {"response_format": "scalar" if scalar else "timeseries", "queries": queries, "formulas": formulas}
