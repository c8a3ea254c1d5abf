"""Which team owns a row of usage. It is the one that would get its alerts."""

from collections.abc import Callable, Mapping

from allocgauge.alerting.routes import claims
from allocgauge.config.model import Config
from allocgauge.expr.wildcards import covers
from allocgauge.model.dimensions import TEAM
from allocgauge.pack import Pack


def team_finder(pack: Pack, config: Config, lower_case: bool) -> Callable[[Mapping[str, str]], str]:
    """Datadog keeps names in lower case."""
    owned = [
        (team, dim, pattern.lower() if lower_case else pattern)
        for team, dim, patterns in claims(pack, config, [one.name for one in pack.dimensions])
        for pattern in patterns
    ]

    def team_of(subject: Mapping[str, str]) -> str:
        owners = (team for team, dim, pattern in owned if dim in subject and covers(pattern, subject[dim]))
        return next(owners, subject.get(TEAM, ""))

    return team_of
