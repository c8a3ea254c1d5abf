"""One board's panels as grafanalib objects."""

from string import ascii_uppercase
from typing import Any

from grafanalib import core

from allocgauge.config.model import Config
from allocgauge.dialects.promql_top import by_estimate, by_own_peaks
from allocgauge.documents import Json
from allocgauge.expr import Chosen, Expr, Filter, Top, Unit
from allocgauge.model.boards import Board, Chart, Note, Panel, Stat, Table
from allocgauge.model.pack import Pack
from allocgauge.model.signals import Signal
from allocgauge.queries.prometheus import PrometheusQueries
from allocgauge.render.grafana_json import DATASOURCE, steps
from allocgauge.render.grafana_variables import values_from
from allocgauge.render.links import board_uid
from allocgauge.render.prose import describe

_UNITS = {
    Unit.PERCENT: "percent",
    Unit.CORE_PERCENT: "percent",
    Unit.FRACTION: "percentunit",
    Unit.MHZ: "rotmhz",
    Unit.BYTES: "bytes",
    Unit.MIB: "mbytes",
    Unit.GIB: "gbytes",
    Unit.SECONDS: "s",
    Unit.VCORES: "suffix: vcores",
}
_FULL = steps("text", (100, "orange"))


class Panels:
    def __init__(self, pack: Pack, config: Config, queries: PrometheusQueries, board: Board) -> None:
        self.pack, self.config, self.queries, self.dialect = pack, config, queries, queries.dialect
        self.variables = self._variables_of(board)

    def _variables_of(self, board: Board) -> tuple[str, ...]:
        listed = (dim for dim in ("cluster", *board.variables) if values_from(board, self.dialect, dim))
        return tuple(self.dialect.labels(listed))

    def build(self, panel: Panel, panel_id: int, position: core.GridPos) -> core.Panel:
        common = {"id": panel_id, "title": panel.title, "gridPos": position}
        if isinstance(panel, Note):
            return core.Text(content=panel.markdown, **common)
        common |= {"dataSource": DATASOURCE, "description": describe(panel.signals)}
        chosen = tuple(map(Chosen, self.variables))
        match panel:
            case Stat():
                return self._stat(panel, chosen, common)
            case Chart():
                return self._chart(panel, (*panel.where, *chosen), common)
            case Table():
                return self._table(panel, (*panel.where, *chosen), common)

    def _stat(self, panel: Stat, where: tuple[Filter, ...], common: Json) -> core.Stat:
        colours = steps("green", (1e-9, "red")) if panel.fault else _colours(panel.signal)
        return core.Stat(
            targets=[_target(0, self.queries.query(panel.signal, (), where), instant=True)],
            format=_unit(panel.signal),
            decimals=_decimals(panel.signal),
            reduceCalc="lastNotNull",
            graphMode="none",
            noValue="no data",
            extraJson=_defaults(color={"mode": "thresholds"}, thresholds={"steps": colours}),
            **common,
        )

    def _chart(self, panel: Chart, where: tuple[Filter, ...], common: Json) -> core.TimeSeries:
        by = ("cluster", *panel.by)
        targets = []
        for index, signal in enumerate(panel.signals):
            tree = self.queries.tree(signal, by, where)
            query = (
                top_lines(self.queries, signal, panel.by, where, self.config.top)
                if panel.by
                else self.dialect.compile(tree)
            )
            names = [f"{{{{{label}}}}}" for label in self._labels(by, tree).values()]
            titles = [signal.title] if len(panel.signals) > 1 or not names else []
            targets.append(_target(index, query, legendFormat=" ".join([*names, *titles])))
        is_percent = panel.signals[0].unit == Unit.PERCENT
        return core.TimeSeries(
            targets=targets,
            unit=_unit(panel.signals[0]),
            interval=self.dialect.window(1),
            tooltipMode="multi",
            tooltipSort="desc",
            showPoints="never",
            axisSoftMin=0,
            axisSoftMax=100 if is_percent else None,
            thresholdsStyleMode="dashed" if is_percent else "off",
            extraJson={
                **_defaults(thresholds={"steps": _colours(panel.signals[0])}),
                "options": {"legend": {"showLegend": True}},
            },
            **common,
        )

    def _table(self, panel: Table, where: tuple[Filter, ...], common: Json) -> core.Table:
        by = ("cluster", *panel.by)
        first, *others = (self.queries.tree(signal, by, where) for signal in panel.signals)
        rows = Top(self.config.top, first)
        columns = [rows, *(other.only(rows) for other in others)]
        labels = self._labels(by, first)
        # Grafana numbers the value columns only where there are several.
        values = [f"Value #{letter}" for letter in ascii_uppercase[: len(columns)]] if others else ["Value"]
        link = {"links": [self._link(panel.opens, labels)]} if panel.opens else {}
        order = {name: index for index, name in enumerate([*labels.values(), *values])}
        return core.Table(
            targets=[
                _target(index, self.dialect.compile(column), instant=True, format="table")
                for index, column in enumerate(columns)
            ],
            unit="short",
            transformations=[
                {"id": "merge", "options": {}},
                {"id": "organize", "options": {"excludeByName": {"Time": True}, "indexByName": order}},
            ],
            overrides=[
                *(_override(label, {"displayName": dim.capitalize(), **link}) for dim, label in labels.items()),
                *(_override(name, _column(signal)) for name, signal in zip(values, panel.signals, strict=True)),
            ],
            sortBy=[core.TableSortByField(displayName=panel.signals[0].title, desc=True)],
            extraJson=_defaults(custom={"displayMode": None, "cellOptions": {"type": "auto"}}),
            **common,
        )

    def _labels(self, by: tuple[str, ...], tree: Expr) -> dict[str, str]:
        return self.dialect.labels(dim for dim in by if dim in tree.dims)

    def _link(self, key: str, labels: dict[str, str]) -> Json:
        """The row's own values, then whatever else the viewer has chosen, and the time range."""
        board = self.pack.board(key)
        variables = self._variables_of(board)
        own = [f"var-{dim}=${{__data.fields.{labels[dim]}:percentencode}}" for dim in variables if dim in labels]
        kept = [dim for dim in variables if dim in self.variables and dim not in labels]
        query = [*own, *(f"${{{name}:queryparam}}" for name in ("datasource", *kept)), "${__url_time_range}"]
        return {"title": board.title, "url": f"/d/{board_uid(self.pack, self.config, key)}?{'&'.join(query)}"}


def top_lines(
    queries: PrometheusQueries, signal: Signal, by: tuple[str, ...], where: tuple[Filter, ...], top: int
) -> str:
    figure = queries.tree(signal, ("cluster", *by), where)
    if not queries.works_facts_out:
        return by_own_peaks(queries.dialect, figure, top)
    # Facts are long to work out, but have estimates. A queue is ranked once, whichever resource is dominant.
    estimate = queries.tree(signal, ("cluster", *(dim for dim in by if dim in signal.per)), where)
    return by_estimate(queries.dialect, figure, estimate, top)


def _target(index: int, expr: str, **options: Any) -> core.Target:
    return core.Target(refId=ascii_uppercase[index], expr=expr, datasource=DATASOURCE, **options)


def _defaults(**fields: object) -> Json:
    return {"fieldConfig": {"defaults": fields}}


def _override(field: str, properties: Json) -> Json:
    return {
        "matcher": {"id": "byName", "options": field},
        "properties": [{"id": name, "value": value} for name, value in properties.items()],
    }


def _column(signal: Signal) -> Json:
    return {
        "displayName": signal.title,
        "unit": _unit(signal),
        "decimals": _decimals(signal),
        "thresholds": {"mode": "absolute", "steps": _colours(signal)},
        "custom.cellOptions": {"type": "color-text"},
    }


def _unit(signal: Signal) -> str:
    return _UNITS.get(signal.unit, "short")


def _decimals(signal: Signal) -> int:
    return 0 if signal.unit in (Unit.COUNT, Unit.EVENTS) else 1


def _colours(signal: Signal) -> list[Json]:
    return _FULL if signal.unit == Unit.PERCENT else steps("text")
