"""A board's template variables. Each offers what the ones before it leave, over the whole time range."""

from collections.abc import Iterator
from dataclasses import replace

from grafanalib import core

from allocgauge.dialects.promql import PromQL
from allocgauge.documents import Json
from allocgauge.expr import Chosen, Metric, Scope
from allocgauge.model.boards import Board
from allocgauge.model.prometheus import Folded, Label
from allocgauge.render.grafana_json import DATASOURCE


def values_from(board: Board, dialect: PromQL, dim: str) -> list[Metric]:
    return [metric for metric in board.values_from if dim in metric.dims and metric in dialect.source.names]


def variables(board: Board, dialect: PromQL, dims: tuple[str, ...]) -> Iterator[Json | core.Template]:
    yield {"name": "datasource", "label": "Data source", "type": "datasource", "query": "prometheus"}
    for index, dim in enumerate(dims):
        metric = values_from(board, dialect, dim)[0]
        query, regex = _values(dialect, metric, dim, tuple(Chosen(one) for one in dims[:index] if one in metric.dims))
        yield core.Template(
            name=dim,
            label=dim.capitalize(),
            dataSource=DATASOURCE,
            query=query,
            regex=regex,
            # Only a multi-value variable has its values escaped for a regular expression.
            multi=True,
            includeAll=True,
            allValue=".*",
            default="$__all",
            refresh=core.REFRESH_ON_TIME_RANGE_CHANGE,
        )


def _values(dialect: PromQL, metric: Metric, dim: str, chosen: tuple[Chosen, ...]) -> tuple[str, str]:
    """The query, and the regular expression that picks the value out of each result."""
    label, spelling = dialect.labels([dim])[dim], dialect.spelling(dim)
    if all(isinstance(dialect.spelling(one), Label | Folded) for one in (dim, *(one.dim for one in chosen))):
        # This reads only the index, so it costs the same over a month as over an hour.
        selector = replace(dialect, replica_label=None).compile(metric.where(*chosen))
        parent = f"/^(.+?)(?:{spelling.suffix})?$/" if isinstance(spelling, Folded) else ""
        return f"label_values({selector}, {label})", parent
    now = dialect.compile(Scope(frozenset({dim}), chosen).roll_up(metric, "count"))
    return f"query_result({now} or last_over_time(({now})[$__range:5m]))", f'/{label}="(.*)"/'
