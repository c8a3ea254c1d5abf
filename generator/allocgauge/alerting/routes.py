"""Whose alert it is: the teams, and the overrides that stand in for teams."""

from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from allocgauge.alerting.overrides import Entry
from allocgauge.config.model import Config
from allocgauge.errors import Location
from allocgauge.expr.wildcards import ANY
from allocgauge.kit.slugs import slug
from allocgauge.model.alerts import Alert
from allocgauge.model.dimensions import TEAM, Dimension
from allocgauge.pack import Pack


class Route(NamedTuple):
    name: str
    names: Mapping[str, Sequence[str]]  # of one dimension
    labels: Mapping[str, str]
    notify: tuple[str, ...] | None
    key: Location


def claims(pack: Pack, config: Config, dims: Container[str]) -> list[tuple[str, str, list[str]]]:
    """What the teams own in these dimensions, as (team, dimension, patterns), in the order in which they win."""
    return [
        (name, dimension.name, _with_descendants(dimension, owned))
        for dimension in pack.dimensions
        for name, team in config.teams.items()
        if dimension.owned and dimension.name in dims and (owned := team.match.names.get(dimension.team_key))
    ]


def team_routes(pack: Pack, alert: Alert, config: Config) -> Iterator[Route]:
    """In the order in which they win. A team gets only whole alerts, never its share of a sum."""
    dims = [one.name for one in pack.dimensions_of(alert) if one.name in alert.by or one.follows in alert.by]
    for name, dim, patterns in claims(pack, config, dims):
        team = config.teams[name]
        yield Route(
            name=f"for-{slug(name)}-by-{dim}",
            names={dim: patterns},
            labels={TEAM: name, **team.labels},
            notify=team.notify,
            key=("teams", name, "match"),
        )


def _with_descendants(dimension: Dimension, names: Sequence[str]) -> list[str]:
    below = [f"{name}.{ANY}" for name in names if dimension.nested and not name.endswith(ANY)]
    return [*names, *below]


def inherited_routes(overrides: Iterable[Entry]) -> list[Route]:
    """An override for a team routes its alerts. A narrower one, such as a job's own threshold, keeps that route."""
    return [
        Route(f"for-{one.name}", one.names, one.settings.labels, one.settings.notify, one.key)
        for one in overrides
        if is_for_a_team(one) and (one.settings.labels or one.settings.notify is not None)
    ]


def is_for_a_team(override: Entry) -> bool:
    return list(override.names) == [TEAM]
