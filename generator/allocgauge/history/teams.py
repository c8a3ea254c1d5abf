"""Which team owns a row of usage. It is the one that would get its alerts."""

from collections.abc import Callable, Mapping

from allocgauge.alerting.routes import with_descendants
from allocgauge.config.model import Config
from allocgauge.expr.wildcards import covers
from allocgauge.model.dimensions import TEAM
from allocgauge.model.pack import Pack


def team_finder(pack: Pack, config: Config, lower_case: bool) -> Callable[[Mapping[str, str]], str]:
    """Datadog keeps names in lower case."""
    claims = [
        (dimension.name, pattern.lower() if lower_case else pattern, name)
        for dimension in pack.dimensions
        for name, team in config.teams.items()
        for pattern in with_descendants(dimension, team.match.names.get(dimension.name, ()))
    ]

    def team_of(subject: Mapping[str, str]) -> str:
        owners = (name for dim, pattern, name in claims if subject.get(dim) and covers(pattern, subject[dim]))
        return next(owners, subject.get(TEAM, ""))

    return team_of
