"""Amounts by team. A team owns on a board what it would get the alerts of."""

from collections.abc import Sequence

from allocgauge.alerting.routes import claims
from allocgauge.backends.prometheus.promql.text import aggregate, any_of, quote
from allocgauge.config.model import Config
from allocgauge.model.dimensions import TEAM
from allocgauge.pack import Pack

OWNER = "owner"  # the label that names a row's team
_NO_TEAM = "(no team)"


def by_team(pack: Pack, config: Config, amounts: str, labels: dict[str, str], guessed: Sequence[str]) -> str:
    """Each step overwrites the owner that the one before it set, so the claim that wins comes last."""
    amounts = f'label_replace({amounts}, "{OWNER}", "{_NO_TEAM}", "", "")'
    if TEAM in labels:
        amounts = f'label_replace({amounts}, "{OWNER}", "$1", "{labels[TEAM]}", "(.+)")'
    for team, dim, patterns in reversed(claims(pack, config, labels)):
        regex = quote(any_of(patterns, True))
        amounts = f'label_replace({amounts}, "{OWNER}", {quote(team)}, "{labels[dim]}", {regex})'
    return aggregate("sum", [labels["cluster"], OWNER] if "cluster" in labels else [*guessed, OWNER], amounts)
