"""A board together with the config and the sources for which it is drawn. Panels get their queries from it."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

from allocgauge.alerting.routes import claims
from allocgauge.backends.colouring import Colouring
from allocgauge.backends.grafana.teams import TeamChoice, naming_owners
from allocgauge.backends.grafana.variables import datasource_of, values_from
from allocgauge.backends.prometheus.promql.dialect import PromQL
from allocgauge.backends.prometheus.queries import PrometheusQueries
from allocgauge.config.model import Config
from allocgauge.documents import Json
from allocgauge.expr import Chosen, Expr, Filter, OverTime
from allocgauge.model.boards import Board, Chart, Figure, Panel, Stat, Table, Teams, without
from allocgauge.model.dimensions import TEAM
from allocgauge.model.signals import Signal
from allocgauge.pack import Pack

LONGEST_QUERY = 16 * 1024  # VictoriaMetrics' default limit
_ROOM_FOR_PANEL = 2 * 1024  # for what a panel wraps around a figure's query, and for the variables' values


@dataclass(frozen=True)
class View:
    pack: Pack
    config: Config
    queries: PrometheusQueries
    colouring: Colouring
    board: Board

    @cached_property
    def dialect(self) -> PromQL:
        return naming_owners(self.queries.dialect) if self.owners else self.queries.dialect

    @cached_property
    def owners(self) -> TeamChoice | None:
        return TeamChoice.of(self.pack, self.config, self.board)

    @property
    def datasource(self) -> Json:
        return datasource_of(self.config.delivery)

    @property
    def guessed_labels(self) -> tuple[str, ...]:
        """The labels that keep clusters apart if the config names no cluster label. A series may have none of them."""
        return self.dialect.grouped.clusters

    @property
    def guessed_legend(self) -> str:
        return " ".join(f"{{{{{label}}}}}" for label in self.guessed_labels)

    def empty_text(self, panel: Chart | Table) -> str:
        return f"{panel.empty} {self.queries.why_empty.replace('is empty', 'is also empty')}".strip()

    @cached_property
    def variables(self) -> tuple[str, ...]:
        return self.variables_of(self.board)

    def variables_of(self, board: Board) -> tuple[str, ...]:
        listed = (dim for dim in ("cluster", *board.variables) if values_from(board, self.dialect, dim))
        return tuple(self.dialect.labels(listed))

    def shown(self, panel: Panel) -> Panel | None:
        """The panel without the figures that the source lacks, or None if it would have nothing to show."""
        if isinstance(panel, Teams) and TEAM not in panel.by and not claims(self.pack, self.config, panel.by):
            return None
        return without(panel, self.dialect.source.lacking)

    def followed(self, panel: Stat | Chart | Table) -> list[str]:
        """The variables that filter the panel, which are those whose dimension all of its figures have.

        A variable that filtered only some of the figures would set a part beside a whole.
        """
        dims = frozenset.intersection(*(figure.signal.formula.dims for figure in panel.figures))
        if self.owners and self.owners.dims <= dims:
            dims |= {TEAM}
        return [dim for dim in self.variables if dim in dims]

    def filters(self, panel: Stat | Chart | Table) -> tuple[Filter, ...]:
        return *(() if isinstance(panel, Stat) else panel.where), *map(Chosen, self.followed(panel))

    def narrowed(self, panel: Stat | Chart | Table, signal: Signal) -> Signal:
        """The signal in a form that can follow the choice of a team, if the panel does."""
        if self.owners and TEAM in self.followed(panel):
            return replace(signal, formula=self.owners.following(signal.formula))
        return signal

    def tree(self, panel: Stat | Chart | Table, figure: Figure, by: Iterable[str]) -> Expr:
        signal = replace(figure.signal, formula=figure.in_promql) if figure.in_promql else figure.signal
        now = self._filtered(panel, self.narrowed(panel, signal), tuple(by))
        if figure.at == "latest" or figure.in_promql:
            return now
        return OverTime("max" if figure.at == "highest" else "min", now, "$__range", step="$__interval").only(now)

    def _filtered(self, panel: Stat | Chart | Table, signal: Signal, by: tuple[str, ...]) -> Expr:
        """The signal's tree, filtered by the panel and the variables.

        If that makes the query too long, the variables filter its result in place of every selector. The query then
        reads all series, which is too costly for a chart, so this is only for stats and tables.
        """
        filters = self.filters(panel)
        tree = self.queries.tree(signal, by, filters)
        late = [Chosen(dim) for dim in self.followed(panel) if dim in tree.dims - {TEAM}]
        if isinstance(panel, Chart) or not late or len(self.dialect.compile(tree)) < LONGEST_QUERY - _ROOM_FOR_PANEL:
            return tree
        whole = self.queries.tree(signal, by, (choice for choice in filters if choice not in late))
        return whole.where(*(replace(choice, afterwards=True) for choice in late)).reduce("max", whole.dims)

    def unranked(self, panel: Chart | Table, ranked: Iterable[str]) -> tuple[Expr, str] | None:
        """If a ranked query is too long: the lines or rows to show in place of the top ones, and their name."""
        if not panel.unranked or all(len(query) <= LONGEST_QUERY for query in ranked):
            return None
        lines = self.queries.tree(panel.unranked.signal, ("cluster", *panel.by), self.filters(panel))
        return lines, panel.unranked.name

    def labels(self, by: Iterable[str], tree: Expr) -> dict[str, str]:
        return self.dialect.labels(dim for dim in ("cluster", *by) if dim in tree.dims)

    def first_level(self, figure: Figure) -> float | None:
        """The level at which the figure first changes colour."""
        levels = self.colouring.levels(figure)
        return levels.critical if levels.warning is None else levels.warning
