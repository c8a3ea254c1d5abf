"""The alerts that the config declares itself, on any signal."""

import re
from typing import Literal

from allocgauge.config.alerts import AlertSettings
from allocgauge.config.model import Config
from allocgauge.errors import UsageError, nearest
from allocgauge.kit.settings.section import InvalidKey
from allocgauge.model.alerts import Alert, Step
from allocgauge.model.signals import Signal
from allocgauge.pack import Pack

_OPS: dict[str | None, Literal[">", ">=", "<"]] = {None: ">", "above": ">", "at-least": ">=", "below": "<"}
_MINUTES = 5


def alerts_of(pack: Pack, config: Config) -> list[Alert]:
    """Returns the pack's built-in alerts, and then the alerts that the config declares on the pack's signals."""
    signals = {signal.id: signal for signal in pack.signals}
    declared = ((name, settings) for name, settings in config.alerts.items() if settings.signal in signals)
    return [*pack.alerts, *(_alert(name, settings, pack, signals[str(settings.signal)]) for name, settings in declared)]


def check_alert_names(config: Config) -> None:
    """Each key under `alerts` must name a built-in alert, or declare a new alert on a known signal."""
    built_in = [alert.name for pack in config.packs for alert in pack.alerts]
    # Some file systems, and Datadog's tags, take no notice of case.
    taken = {name.lower() for name in built_in}
    for name, settings in config.alerts.items():
        if name in built_in:
            if key := next((key for key in ("signal", "by", "when") if getattr(settings, key) is not None), None):
                raise InvalidKey("this key is for an alert of your own, which needs another name", "alerts", name, key)
            continue
        if not settings.signal:
            raise InvalidKey(f"unknown alert, and it has no `signal`; {nearest(name, built_in)}", "alerts", name)
        if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,79}", name):
            raise InvalidKey("expected a name such as CpuWasted (at most 80 letters, digits and _)", "alerts", name)
        if name.lower() in taken:
            raise InvalidKey("another alert has this name, apart from its case", "alerts", name)
        taken.add(name.lower())
        try:
            config.find_signal(settings.signal)
        except UsageError as error:
            raise InvalidKey(str(error), "alerts", name, "signal") from None


def _alert(name: str, settings: AlertSettings, pack: Pack, signal: Signal) -> Alert:
    if settings.thresholds.critical is None:
        raise InvalidKey("this key is required", "alerts", name, "thresholds", "critical")
    by = signal.per if settings.by is None else settings.by
    if unknown := next((dim for dim in by if dim not in signal.formula.dims), None):
        cause = f"{signal.id} has no dimension '{unknown}'; {nearest(unknown, sorted(signal.formula.dims))}"
        raise InvalidKey(cause, "alerts", name, "by")
    op = _OPS[settings.when]
    showing = (board for board in pack.boards if signal.id in board.signal_ids)
    return Alert(
        name=name,
        signal=signal,
        by=tuple(dim for dim in dict.fromkeys((*by, *signal.needs)) if dim != "cluster"),
        op=op,
        critical=settings.thresholds.critical,
        minutes=_MINUTES,
        severity="warning",
        summary=f"{name}: {signal.title} is too {'low' if op == '<' else 'high'}",
        impact=signal.reading,
        steps=(Step("On the dashboard, see since when, and what else changed then."),),
        board=next(showing, pack.boards[0]).key,
    )
