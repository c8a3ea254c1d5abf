"""What can be wrong with a config whose every key is valid by itself."""

from collections.abc import Iterator

from allocgauge.alerting.instances import instances
from allocgauge.config.model import Config
from allocgauge.errors import Location, nearest
from allocgauge.lint.catalogue import Waiver
from allocgauge.model.settings.section import InvalidKey


def review(config: Config) -> Iterator[tuple[Location, str]]:
    """Raises InvalidKey for a fault, and yields a warning for what will not work as its author expects."""
    for index, text in enumerate(config.lint.waive):
        try:
            Waiver.parse(text, config.packs)
        except ValueError as error:
            raise InvalidKey(str(error), "lint", "waive", index) from None
    alerts = {alert.name: (pack, alert) for pack in config.packs for alert in pack.alerts}
    for name in config.alerts:
        if name not in alerts:
            raise InvalidKey(f"unknown alert; {nearest(name, alerts)}", "alerts", name)
        instances(*alerts[name], config)
    for pack in config.packs:
        pack.policies(config)
        yield from pack.warnings(config)
