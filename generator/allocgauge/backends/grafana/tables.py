"""Tables. Each column is one query, and Grafana's merge joins them on their labels."""

import re
from dataclasses import replace
from string import ascii_uppercase

from grafanalib import core

from allocgauge.alerting.routes import claims
from allocgauge.backends.grafana import fields
from allocgauge.backends.grafana.links import cell_links
from allocgauge.backends.grafana.teams import OWNER, named_owner
from allocgauge.backends.grafana.view import View
from allocgauge.backends.prometheus.promql.text import aggregate, quote
from allocgauge.documents import Json
from allocgauge.expr import Expr, ExpressionError, Joined, OverTime, Scope, Top, Unit, either
from allocgauge.model.boards import FAULT, Alias, Figure, Role, Table, Teams
from allocgauge.model.dimensions import TEAM

_ROW = "row"  # a hidden label that holds the values of all the others
_CHARACTER, _PADDING, _SORT_ARROW, _NARROWEST = 7, 26, 16, 90  # pixels


def table(view: View, panel: Table, common: Json) -> core.Table:
    columns, title = _columns(view, panel), _title(panel, view.config.top)
    if unranked := view.unranked(panel, map(view.dialect.compile, columns)):
        rows, name = unranked
        columns = [column.only(rows) for column in _columns(view, replace(panel, top_by=0))]
        title = f"{panel.title} ({name})"
    labels, guessed, alias = view.labels(panel.by, columns[0]), view.guessed_labels, _alias(view, panel)
    # The merge adds the alias to the rows from a query of its own, so that a row without one is kept.
    queries = [view.dialect.compile(tree) for tree in (*columns, *([_aliases(view, panel, alias)] if alias else []))]
    if isinstance(panel, Teams):
        queries = [_by_team(view, query, labels) for query in queries]
        labels = {dim: label for dim, label in labels.items() if dim == "cluster"} | {TEAM: OWNER}
    elif len(queries) > 1 and (guessed or any(_may_be_empty(view, dim) for dim in labels)):
        # A query in whose result a label is always empty lacks that column, and the merge would copy its values into
        # the rows of every other value. A label that holds all the others is always there to tell them apart.
        every_label = ", ".join(map(quote, (*guessed, *labels.values())))
        queries = [f'label_join({query}, "{_ROW}", "/", {every_label})' for query in queries]
    if alias:
        after = panel.by.index(alias.dim) + 1
        labels = view.dialect.labels(("cluster", *panel.by[:after], alias.name, *panel.by[after:]))
    # Grafana numbers the value columns only where there are several.
    values = [f"Value #{letter}" for letter in ascii_uppercase[: len(queries)]] if len(queries) > 1 else ["Value"]
    values, hidden = values[: len(columns)], dict.fromkeys(["Time", _ROW, *values[len(columns) :]], True)
    order = {name: index for index, name in enumerate([*guessed, *labels.values(), *values])}
    first = panel.figures[0]
    defaults = {
        "noValue": view.empty_text(panel),
        "custom": {"displayMode": None, "minWidth": _NARROWEST, "cellOptions": {"type": "auto"}},
    }
    return core.Table(
        title=title,
        targets=fields.targets(view, queries, instant=True, format="table"),
        unit="none",
        transformations=[
            {"id": "merge", "options": {}},
            {"id": "organize", "options": {"excludeByName": hidden, "indexByName": order}},
        ],
        overrides=[
            *(
                fields.override("byName", label, {"displayName": label.capitalize(), "noValue": "-"})
                for label in guessed
            ),
            *(
                fields.override("byName", label, _label_column(view, panel, dim, labels))
                for dim, label in labels.items()
            ),
            *(
                fields.override("byName", name, _value_column(view, figure, figure is first))
                for name, figure in zip(values, panel.figures, strict=True)
            ),
        ],
        sortBy=[core.TableSortByField(displayName=first.name, desc=not view.colouring.levels(first).below)],
        extraJson={"fieldConfig": {"defaults": defaults}},
        **fields.stepping(view, panel),
        **common,
    )


def _title(panel: Table, top: int) -> str:
    if panel.top_by > 1:
        names = (re.sub(r"^[A-Z](?=[a-z])", lambda first: first[0].lower(), figure.name) for figure in panel.leading)
        return f"{panel.title} (top {top} by {' and by '.join(names)})"
    return f"{panel.title} (top {top})" if panel.top_by else panel.title


def _figures(view: View, panel: Table) -> list[Expr]:
    trees = [view.tree(panel, figure, ("cluster", *panel.by)) for figure in panel.figures]
    if any(tree.dims != trees[0].dims for tree in trees):
        raise ExpressionError(f"the columns of {panel.title!r} do not have the same dimensions")
    if panel.top_by:
        return trees
    return [tree > 0 if figure.counts_faults else tree for tree, figure in zip(trees, panel.figures, strict=True)]


def _rows(view: View, panel: Table, trees: list[Expr]) -> Expr:
    return either(*([Top(view.config.top, tree) for tree in trees[: panel.top_by]] or trees))


def _columns(view: View, panel: Table) -> list[Expr]:
    trees = _figures(view, panel)
    if not panel.top_by:
        return trees
    rows = _rows(view, panel, trees)
    return [rows if index == 0 and panel.top_by == 1 else tree.only(rows) for index, tree in enumerate(trees)]


def _alias(view: View, panel: Table) -> Alias | None:
    """The board's alias, if the table has its dimension, and that is not read from the alias's own label."""
    alias, spelling = view.board.alias, view.dialect.spelling
    return alias if alias and alias.dim in panel.by and spelling(alias.name) != spelling(alias.dim) else None


def _aliases(view: View, panel: Table, alias: Alias) -> Expr:
    """The table's rows with their alias. What no longer reports keeps its last, which gives way to a present one."""
    subject = frozenset({"cluster", alias.dim})
    seen = Scope(subject | {alias.name}).roll_up(alias.metric | OverTime("last", alias.metric, "$__range") * 0, "max")
    return Joined(_rows(view, panel, _figures(view, panel)), Top(1, seen, per=subject).reduce("count", seen.dims))


def _by_team(view: View, amounts: str, labels: dict[str, str]) -> str:
    """Sums a query's amounts by team. A team owns on a board what it would get the alerts of."""
    clusters = [labels["cluster"]] if "cluster" in labels else view.guessed_labels
    return aggregate("sum", [*clusters, OWNER], named_owner(amounts, labels, claims(view.pack, view.config, labels)))


def _may_be_empty(view: View, dim: str) -> bool:
    """Whether some rows may lack the dimension's label. Where there are several sources, one may name no cluster."""
    return view.pack.dimension(dim).may_be_empty or (dim == "cluster" and len(view.dialect.members) > 1)


def _label_column(view: View, panel: Table, dim: str, labels: dict[str, str]) -> Json:
    drawn = view.pack.dimension(dim).drawn
    mappings = _value_mappings({value: word for value, word in drawn.words.items() if value})
    if drawn.shortened:
        mappings.append({"type": "regex", "options": {"pattern": f"^{drawn.shortened}$", "result": {"text": "$1"}}})
    links = [] if isinstance(panel, Teams) else cell_links(view, panel, dim, labels)
    return {
        "displayName": dim.capitalize(),
        "noValue": drawn.words.get("", "-"),
        **({"custom.width": drawn.characters * _CHARACTER + _PADDING} if drawn.characters else {}),
        **({"mappings": mappings} if mappings else {}),
        **({"links": links} if links else {}),
    }


def _value_column(view: View, figure: Figure, orders_rows: bool) -> Json:
    levels, is_percent = view.colouring.levels(figure), figure.signal.unit == Unit.PERCENT
    column = {
        "displayName": figure.name,
        **fields.number_format(figure),
        "noValue": "-",
        "color": {"mode": "thresholds"},
    }
    if figure.role == Role.USED and (is_percent or orders_rows) and not figure.counts_faults:
        return column | {
            "thresholds": fields.thresholds(levels, "blue"),
            "custom.cellOptions": {"type": "gauge", "mode": "basic", "valueDisplayMode": "text"},
            "min": 0,
            **({"max": 100} if is_percent else {"fieldMinMax": True}),
        }
    longest_value = "" if figure.counts_faults else "1000.0 MiB"
    characters = max(map(len, (figure.name, longest_value, *figure.words.values())))
    is_fault = levels == FAULT
    return column | {
        "thresholds": fields.thresholds(levels, "transparent" if is_fault else "text"),
        "custom.cellOptions": {"type": "color-background", "mode": "basic"} if is_fault else {"type": "color-text"},
        "custom.width": characters * _CHARACTER + _PADDING + _SORT_ARROW * orders_rows,
        "mappings": _value_mappings({str(value): word for value, word in figure.words.items()}),
    }


def _value_mappings(words: dict[str, str]) -> list[Json]:
    return [{"type": "value", "options": {value: {"text": word} for value, word in words.items()}}] if words else []
