"""Which team owns a series on a board: the team that would get its alerts, or else the one that its label names."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Self

from allocgauge.alerting.routes import claims
from allocgauge.backends.prometheus.promql.combined import CombinedSources
from allocgauge.backends.prometheus.promql.dialect import PromQL
from allocgauge.backends.prometheus.promql.selectors import Filters
from allocgauge.backends.prometheus.promql.text import any_of, copy_label, quote, with_label
from allocgauge.backends.prometheus.promql.vectors import Vector
from allocgauge.config.model import Config
from allocgauge.expr import Chosen, Computed, Dims, Expr, Formula, Joined, Metric, OverTime, Scope, Tagged, Top, Union
from allocgauge.expr.nodes import Reducer, either
from allocgauge.expr.units import Unit
from allocgauge.model.boards import Board
from allocgauge.model.dimensions import NO_TEAM, TEAM
from allocgauge.pack import Pack

OWNER = "owner"  # the label that names the team
# Every sum of a query repeats the config's teams. In more characters than this, some would pass LONGEST_QUERY.
_LONGEST_CLAIMS = 1200
Claims = Sequence[tuple[str, str, list[str]]]


def named_owner(query: str, labels: Mapping[str, str], claimed: Claims) -> str:
    query = with_label(query, OWNER, NO_TEAM)
    if TEAM in labels:
        query = copy_label(query, OWNER, labels[TEAM])
    # Each label_replace overwrites the owner that the one before it set, so the claim that wins comes last.
    for team, dim, patterns in reversed(claimed):
        regex = quote(any_of(patterns, wildcards=True))
        query = f'label_replace({query}, "{OWNER}", {quote(team)}, "{labels[dim]}", {regex})'
    return query


@dataclass(frozen=True, eq=False, repr=False)
class _Owned(Expr):
    of: Expr
    claimed: Claims

    def infer(self) -> tuple[Unit, Dims]:
        return self.of.unit, self.of.dims | {OWNER}


class _NamingOwners(PromQL):
    def _translate(self, node: Expr, filters: Filters, summed_by: Dims | None) -> Vector | None:
        if not isinstance(node, _Owned):
            return super()._translate(node, filters, summed_by)
        inner = self._lower(node.of, filters)
        if not inner:
            return None
        named = inner.relabelled(named_owner(inner.text.text, self.labels(node.of.dims), node.claimed))
        return replace(named, labels={**inner.labels, OWNER: (OWNER,)})


class _CombinedNamingOwners(_NamingOwners, CombinedSources):
    pass


def naming_owners(dialect: PromQL) -> PromQL:
    """The dialect, able to compile the trees that `TeamChoice` builds."""
    kind = _CombinedNamingOwners if isinstance(dialect, CombinedSources) else _NamingOwners
    return kind(**{field.name: getattr(dialect, field.name) for field in fields(dialect)})


@dataclass(frozen=True)
class TeamChoice:
    """The teams of a board's team variable."""

    labelled: Metric  # it has the label that names a team
    dims: Dims  # those that settle the team, such as a namespace and a job
    claims: Claims

    @classmethod
    def of(cls, pack: Pack, config: Config, board: Board) -> Self | None:
        labelled = next((metric for metric in board.values_from if TEAM in metric.dims), None)
        if not labelled or TEAM not in board.variables:
            return None
        dims = labelled.dims.intersection(dimension.name for dimension in pack.dimensions if dimension.owned)
        claimed = claims(pack, config, dims)
        fit = len(named_owner("", {dim: dim for dim in dims}, claimed)) <= _LONGEST_CLAIMS
        return cls(labelled, dims - {TEAM}, claimed if fit else ())

    def following(self, formula: Formula) -> Computed:
        """The formula, for the teams that the viewer chose."""

        def build(scope: Scope) -> Expr:
            others = tuple(condition for condition in scope.where if condition != Chosen(TEAM))
            return formula.build(_OfChosenTeams(scope.by, others, scope.without, owners=self))

        return Computed(formula.dims | {TEAM}, build)

    def listed(self, metrics: Iterable[Metric]) -> Expr:
        """A series for each team that owns a series of these metrics."""
        subjects = Scope(self.dims | {TEAM})
        counts = (subjects.roll_up(metric, "count") for metric in metrics)
        each = (count if TEAM in count.dims else Tagged(count, TEAM, "") for count in counts)
        return _Owned(either(*each), self.claims).reduce("count", [OWNER])


@dataclass(frozen=True, kw_only=True)
class _OfChosenTeams(Scope):
    owners: TeamChoice

    def roll_up(self, part: Expr, reducer: Reducer = "sum") -> Expr:
        owners, subject = self.owners, self.owners.dims | {"cluster", TEAM}
        if TEAM in part.dims and not owners.claims:
            return super().roll_up(part.where(Chosen(TEAM)), reducer)
        each = Scope(self.by | subject, self.where, self.without).roll_up(part, reducer)
        if TEAM not in part.dims:
            labels = OverTime("last", owners.labelled.where_not(team=""), "$__range")
            teams = Scope(subject, self.where).roll_up(labels, "count")
            usual_team = Top(1, teams, per=subject - {TEAM}).reduce("count", subject)
            each = Union(Joined(each, usual_team), Tagged(each.unless(teams), TEAM, ""))
        owned, dim = (_Owned(each, owners.claims), OWNER) if owners.claims else (each, TEAM)
        chosen = owned.where(Chosen(dim, TEAM, afterwards=True))
        return chosen.reduce("sum" if reducer == "count" else reducer, self.by & part.dims)
