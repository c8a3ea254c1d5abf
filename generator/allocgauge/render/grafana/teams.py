"""Amounts by team. A team owns on a board what it would get the alerts of."""

from collections.abc import Collection

from allocgauge.alerting.routes import with_descendants
from allocgauge.config.model import Config
from allocgauge.dialects.promql_text import aggregate, any_of, quote
from allocgauge.model.dimensions import TEAM
from allocgauge.model.pack import Pack

_NO_TEAM = "(no team)"


def claims(pack: Pack, config: Config, dims: Collection[str]) -> list[tuple[str, str, list[str]]]:
    """(team, dimension, patterns), in the order in which they win."""
    return [
        (name, dimension.name, with_descendants(dimension, owned))
        for dimension in pack.dimensions
        for name, team in config.teams.items()
        if dimension.name in dims and (owned := team.match.names.get(dimension.name))
    ]


def by_team(pack: Pack, config: Config, amounts: str, labels: dict[str, str]) -> str:
    """The result has the label `owner`, which starts as the series' own team, if it has one."""
    amounts = f'label_replace({amounts}, "owner", "{_NO_TEAM}", "", "")'
    if TEAM in labels:
        amounts = f'label_replace({amounts}, "owner", "$1", "{labels[TEAM]}", "(.+)")'
    for team, dim, patterns in reversed(claims(pack, config, labels)):
        amounts = f'label_replace({amounts}, "owner", {quote(team)}, "{labels[dim]}", {quote(any_of(patterns, True))})'
    return aggregate("sum", [*filter(None, [labels.get("cluster")]), "owner"], amounts)
