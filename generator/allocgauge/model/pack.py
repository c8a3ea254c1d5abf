"""Everything that the generator knows about one scheduler."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from allocgauge.config.model import Config
from allocgauge.config.sources import PackSettings
from allocgauge.errors import Location
from allocgauge.expr import Named, Scope, walk
from allocgauge.model.alerts import Alert
from allocgauge.model.boards import Board
from allocgauge.model.datadog import DatadogSource
from allocgauge.model.prometheus import PrometheusSource
from allocgauge.model.scaling import Policy
from allocgauge.model.signals import Signal


@dataclass(frozen=True, eq=False)
class Pack:
    name: str
    title: str
    settings: Callable[[Config], PackSettings]
    signals: tuple[Signal, ...]
    alerts: tuple[Alert, ...]
    boards: tuple[Board, ...]
    prometheus: Callable[[Config], PrometheusSource]
    datadog: Callable[[Config], DatadogSource]
    policies: Callable[[Config], Sequence[Policy]] = lambda config: ()
    # Configs for exporters and agents, by output path: text, or data to write as JSON or YAML.
    collectors: Callable[[Config], Mapping[str, object]] = lambda config: {}
    # What a valid config says that will not work as its author expects, each with its key.
    warnings: Callable[[Config], Iterable[tuple[Location, str]]] = lambda config: ()

    def board(self, key: str) -> Board:
        return next(board for board in self.boards if board.key == key)

    def recorded_parts(self) -> list[Named]:
        """Each after the parts that it reads."""
        nodes = walk(signal.formula.build(Scope()) for signal in self.signals)
        return [node for node in nodes if isinstance(node, Named)]

    def with_settings(self, config: Config, backend: str, changes: Mapping[str, Any]) -> Config:
        """Changes to this pack's section for one backend. They are not validated."""
        section = self.settings(config)
        settings = replace(getattr(section, backend), **changes)
        changed: dict[str, Any] = {self.name: replace(section, **{backend: settings})}
        return replace(config, **changed)

    def uses_prometheus(self, config: Config) -> bool:
        settings = self.settings(config)
        return config.backends.prometheus and settings.enabled and settings.prometheus.enabled

    def uses_datadog(self, config: Config) -> bool:
        settings = self.settings(config)
        return config.backends.datadog and settings.enabled and settings.datadog.enabled
