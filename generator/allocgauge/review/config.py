"""What can be wrong with a config whose every key is valid by itself."""

from collections.abc import Iterator

from allocgauge.alerting.instances import instances
from allocgauge.alerting.own_alerts import alerts_of, check_alert_names
from allocgauge.backends.datadog.queries import DatadogQueries
from allocgauge.backends.prometheus.queries import PrometheusQueries
from allocgauge.config.model import Config
from allocgauge.errors import Location
from allocgauge.kit.settings.section import InvalidKey
from allocgauge.lint.catalogue import Waiver
from allocgauge.pack import Pack
from allocgauge.review.alerts import Backend, doubts

MAX_TEAMS = 200
MAX_OWNED = 2_000


def review(config: Config) -> Iterator[tuple[Location, str]]:
    """Raises InvalidKey for a fault, and yields a warning for what will not work as its author expects."""
    for index, text in enumerate(config.lint.waive):
        try:
            Waiver.parse(text, config.packs)
        except ValueError as error:
            raise InvalidKey(str(error), "lint", "waive", index) from None
    check_alert_names(config)
    _check_size_of_teams(config)
    for pack in config.packs:
        pack.policies(config)
        yield from pack.warnings(config)
        # What is wrong with a team is wrong for each alert.
        yield from dict.fromkeys(_review_alerts(pack, config))


def _check_size_of_teams(config: Config) -> None:
    owned = [name for team in config.teams.values() for names in team.match.names.values() for name in names]
    sizes = (len(config.teams), MAX_TEAMS, "teams"), (len(owned), MAX_OWNED, "names")
    for size, limit, things in sizes:
        if size > limit:
            raise InvalidKey(f"more than the limit of {limit:,} {things}", "teams")


def _review_alerts(pack: Pack, config: Config) -> Iterator[tuple[Location, str]]:
    if not (alerts := [alert for alert in alerts_of(pack, config) if config.teams or alert.name in config.alerts]):
        return
    backends: list[Backend] = [PrometheusQueries(pack, config)] if pack.uses_prometheus(config) else []
    backends += [DatadogQueries(pack, config)] if pack.uses_datadog(config) else []
    for alert in alerts:
        instances(pack, alert, config)
        yield from doubts(pack, alert, config, backends)
