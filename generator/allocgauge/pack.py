"""Everything that allocgauge knows about one scheduler."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Generic

from typing_extensions import TypeVar

from allocgauge.errors import Location
from allocgauge.expr import unlocated
from allocgauge.kit.lint.checks import Knowledge
from allocgauge.kit.settings.pack import BackendName, PackConfig, PackSettings
from allocgauge.model.alerts import Alert
from allocgauge.model.boards import Board
from allocgauge.model.datadog import DatadogSource
from allocgauge.model.diagnosis import Diagnosis
from allocgauge.model.dimensions import CLUSTER, Dimension
from allocgauge.model.exporter import Endpoint, PackExporter
from allocgauge.model.prometheus import PrometheusSource
from allocgauge.model.scaling import ScalingPolicy
from allocgauge.model.signals import Signal
from allocgauge.tables.table import Result

if TYPE_CHECKING:
    from allocgauge.kit.history.archive import Historian

_Own = TypeVar("_Own", bound=PackConfig, default=PackConfig)
_Whole = TypeVar("_Whole", bound=PackConfig)
# Given the servers, a deadline and what the user asks about, it says what waits there.
Why = Callable[[Sequence[Endpoint], float, str | None], Result]


@dataclass(frozen=True, eq=False, kw_only=True)
class Pack(Generic[_Own]):
    """Each hook is given the user's whole config, which is an instance of the pack's own `config` class.

    `prometheus` and `collectors` are called once for each entry of `sources`, with that entry's keys in place.
    """

    name: str
    title: str
    config: type[_Own]  # a PackConfig with one field, which is named after the pack
    signals: tuple[Signal, ...]
    alerts: tuple[Alert, ...]
    boards: tuple[Board, ...]
    # If two overrides or teams match one series, the one that names the earlier `owned` dimension wins.
    dimensions: tuple[Dimension, ...]
    diagnosis: Diagnosis  # what `init`, `doctor` and `report` look for
    lint: Knowledge | None = None  # the mistakes that `lint` flags, and their corrections

    # The names and labels that the pack's metrics have in each backend.
    prometheus: Callable[[_Own], PrometheusSource]
    datadog: Callable[[_Own], DatadogSource] | None = None
    policies: Callable[[_Own], Sequence[ScalingPolicy]] = lambda config: ()
    # Configs for exporters and agents, by output path: text, or data to write as JSON or YAML.
    collectors: Callable[[_Own], Mapping[str, object]] = lambda config: {}
    exporter: PackExporter | None = None
    why: Callable[[], Why] | None = None  # imports what `why` runs on the exporter's servers
    # Imports what `advise` and `usage` run. It needs numpy, which would slow down every other command.
    history: Callable[[], "Historian[_Own]"] | None = None
    # The pack's own switches for `advise`, each with its help. A key `x-y` becomes the option `--x-y`.
    advice_switches: Mapping[str, str] = field(default_factory=dict)
    # The endings of the files that `advise --files` looks for in a folder. The pack answers in a table `NAME_files`.
    advised_suffixes: tuple[str, ...] = ()
    # What a valid config says that will not work as its author expects, each with the key at fault.
    warnings: Callable[[_Own], Iterable[tuple[Location, str]]] = lambda config: ()
    # Notes for someone who asks for a signal's query, given its grouping and all the dimensions that they name.
    query_notes: Callable[[_Own, Signal, Collection[str], Collection[str]], Iterable[str]] = lambda *query: ()

    def board(self, key: str) -> Board:
        return next(board for board in self.boards if board.key == key)

    def dimension(self, name: str) -> Dimension:
        known = (dimension for dimension in (*self.dimensions, CLUSTER) if dimension.name == name)
        return next(known, Dimension(name, ""))

    def dimensions_of(self, alert: Alert) -> list[Dimension]:
        """The dimensions that an override of the alert can name."""
        if alert.op == "missing":
            return [CLUSTER]
        # Where the signal has a default for a dimension, an alert that does not group by it judges only that default.
        dims = unlocated(alert.signal.formula).dims.difference(alert.signal.defaults).union(alert.by)
        found = self.looked_up(alert)
        return [dimension for dimension in (*self.dimensions, CLUSTER) if dimension.name in dims or dimension is found]

    def looked_up(self, alert: Alert) -> Dimension | None:
        """The dimension that the alert's signal lacks, but that Prometheus can find in other metrics."""
        lacking = (dimension for dimension in self.dimensions if dimension.name not in alert.signal.formula.dims)
        return next((dimension for dimension in lacking if dimension.look_up and dimension.follows in alert.by), None)

    def settings(self, config: PackConfig) -> PackSettings:
        settings: PackSettings = getattr(config, self.name)
        return settings

    def is_mentioned(self, config: PackConfig) -> bool:
        """Whether the config sets any key in this pack's section."""
        return bool(self.settings(config).model_fields_set)

    def uses(self, config: PackConfig, backend: BackendName) -> bool:
        """Whether the pack has a source for the backend, and the config leaves both turned on."""
        return getattr(self, backend) is not None and config.uses(self.settings(config), backend)

    def with_settings(self, config: _Whole, backend: BackendName, changes: Mapping[str, object]) -> _Whole:
        """The config with some keys of this pack's section for one backend changed. They are not validated."""
        section = self.settings(config)
        changed = section.model_copy(update={backend: getattr(section, backend).model_copy(update=changes)})
        return config.model_copy(update={self.name: changed})

    def for_each_source(self, config: _Whole) -> list[_Whole]:
        """The config as each of the pack's Prometheus sources sees it."""
        section = self.settings(config)
        sections = (section.model_copy(update={"prometheus": source}) for source in section.prometheus.each_source)
        return [config.model_copy(update={self.name: of_source}) for of_source in sections]
