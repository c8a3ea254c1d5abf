"""When a figure on a board turns orange or red."""

from collections.abc import Iterable, Sequence

from allocgauge.alerting.instances import AlertInstance
from allocgauge.model.alerts import Alert
from allocgauge.model.boards import Figure, Levels
from allocgauge.pack import Pack


class Colouring:
    """A board agrees with the pack's alerts, as the config has tuned them."""

    def __init__(self, pack: Pack, instances: Sequence[AlertInstance]) -> None:
        self._tuned = {instance.alert: instance for instance in instances if not instance.override}
        self._alerts = {alert.signal.id: alert for alert in pack.alerts if alert.op != "missing"}

    def levels(self, figure: Figure) -> Levels:
        if figure.levels or not (alert := self._alerts.get(figure.signal.id)):
            return figure.levels or Levels()
        tuned = self._tuned.get(alert, alert)
        return Levels(tuned.warning, tuned.critical, below=alert.op == "<")

    def alerts(self, figures: Iterable[Figure]) -> list[Alert]:
        """The alerts in use that watch one of these figures."""
        shown = {figure.signal.id for figure in figures}
        return [alert for alert in self._tuned if alert.signal.id in shown]
