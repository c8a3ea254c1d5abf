"""Everything that allocgauge knows about one scheduler."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar

from allocgauge.errors import Location
from allocgauge.expr import unlocated
from allocgauge.kit.lint.checks import Knowledge
from allocgauge.kit.settings.pack import PackConfig, PackSettings
from allocgauge.model.alerts import Alert
from allocgauge.model.boards import Board
from allocgauge.model.datadog import DatadogSource
from allocgauge.model.diagnosis import Diagnosis
from allocgauge.model.dimensions import CLUSTER, Dimension
from allocgauge.model.exporter import Scrape
from allocgauge.model.prometheus import PrometheusSource
from allocgauge.model.scaling import ScalingPolicy
from allocgauge.model.signals import Signal

if TYPE_CHECKING:
    from allocgauge.kit.history.archive import Historian

_Config = TypeVar("_Config", bound=PackConfig)


@dataclass(frozen=True, eq=False, kw_only=True)
class Pack:
    """Each of its functions is given the user's config, which is an instance of its `config`.

    `prometheus` and `collectors` are given it once for each source, with that source's keys in place.
    """

    name: str
    title: str
    config: type[PackConfig]
    signals: tuple[Signal, ...]
    alerts: tuple[Alert, ...]
    boards: tuple[Board, ...]
    dimensions: tuple[Dimension, ...]  # of two overrides for one series, that with the first `owned` one wins
    diagnosis: Diagnosis
    lint: Knowledge | None = None
    prometheus: Callable[[Any], PrometheusSource]
    datadog: Callable[[Any], DatadogSource] | None = None
    policies: Callable[[Any], Sequence[ScalingPolicy]] = lambda config: ()
    # Configs for exporters and agents, by output path: text, or data to write as JSON or YAML.
    collectors: Callable[[Any], Mapping[str, object]] = lambda config: {}
    # Loads what `export` runs. Its libraries would slow down every other command.
    exporter: Callable[[], Scrape] | None = None
    history: Callable[[], "Historian"] | None = None  # loads what `advise` and `usage` run, for the same reason
    # What a valid config says that will not work as its author expects, each with its key.
    warnings: Callable[[Any], Iterable[tuple[Location, str]]] = lambda config: ()
    # What someone who asks for a signal may not expect, given its grouping and all the dimensions that they name.
    query_notes: Callable[[Any, Signal, Collection[str], Collection[str]], Iterable[str]] = lambda *query: ()

    def board(self, key: str) -> Board:
        return next(board for board in self.boards if board.key == key)

    def dimension(self, name: str) -> Dimension:
        return next((one for one in (*self.dimensions, CLUSTER) if one.name == name), Dimension(name, ""))

    def dimensions_of(self, alert: Alert) -> list[Dimension]:
        """Those that its overrides can name."""
        if alert.op == "missing":
            return [CLUSTER]
        # An alert that does not group by one of these judges only its default.
        dims = unlocated(alert.signal.formula).dims.difference(alert.signal.defaults).union(alert.by)
        return [one for one in (*self.dimensions, CLUSTER) if one.name in dims]

    def settings(self, config: PackConfig) -> PackSettings:
        settings: PackSettings = getattr(config, self.name)
        return settings

    def is_mentioned(self, config: PackConfig) -> bool:
        """Whether the config sets any key in this pack's section."""
        return bool(self.settings(config).model_fields_set)

    def with_settings(self, config: _Config, backend: str, changes: Mapping[str, Any]) -> _Config:
        """Changes to this pack's section for one backend. They are not validated."""
        section = self.settings(config)
        changed = section.model_copy(update={backend: getattr(section, backend).model_copy(update=changes)})
        return config.model_copy(update={self.name: changed})

    def for_each_source(self, config: _Config) -> list[_Config]:
        """The config as each of the pack's Prometheus sources sees it."""
        section = self.settings(config)
        changed = (section.model_copy(update={"prometheus": one}) for one in section.prometheus.each_source)
        return [config.model_copy(update={self.name: one}) for one in changed]

    def uses_prometheus(self, config: PackConfig) -> bool:
        return config.uses(self.settings(config), "prometheus")

    def uses_datadog(self, config: PackConfig) -> bool:
        return self.datadog is not None and config.uses(self.settings(config), "datadog")
