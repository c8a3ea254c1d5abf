"""The whole config. Every key is optional."""

from functools import cache
from typing import Annotated, Any, ClassVar, Self

from pydantic import BaseModel, Field, create_model, model_validator

from allocgauge.config.alerts import AlertSettings, Override
from allocgauge.config.delivery import Delivery
from allocgauge.config.teams import Owned, Team, TeamName
from allocgauge.errors import UsageError, nearest
from allocgauge.kit.settings.fields import Names, NamesOrEmpty, Seconds, Url, matching
from allocgauge.kit.settings.pack import PackConfig
from allocgauge.kit.settings.section import InvalidKey, Section
from allocgauge.model.dimensions import CLUSTER, Dimension
from allocgauge.model.signals import Signal
from allocgauge.pack import Pack

VERSION = 1


class Links(Section):
    grafana: Url | None = None
    """Grafana's address. Without it, alerts link to their dashboards by path alone."""
    runbooks: Url | None = None
    """Where the generated `runbooks` folder can be read. Without it, alerts name the file."""


class LintSettings(Section):
    waive: Names = ()
    """Checks not to report: an id, or `ID:PATTERN` for matching files and folders only."""
    exclude: Names = ()
    """Patterns for files and folders not to read, such as `charts/*/templates`."""


class Config(PackConfig):
    """The keys that belong to no pack. `config_class` adds the rest."""

    packs: ClassVar[tuple[Pack, ...]] = ()

    version: int = VERSION
    """The version of this format."""
    name: Annotated[str, matching(r"[a-z][a-z0-9-]{0,19}", "at most 20 lower-case letters, digits and -")] = (
        "allocgauge"
    )
    """This installation's name. It starts every dashboard uid, and marks what `push` owns."""
    scrape_interval: Annotated[Seconds, Field(ge=1, le=300)] = 30
    """How often Prometheus scrapes. Short windows are multiples of it; the default suits 15s to 60s."""
    recording_rules: bool = False
    """Make dashboards and alerts read the recording rules, which must then be loaded."""
    top: Annotated[int, Field(ge=1, le=100)] = 20
    """How many series or rows a panel shows."""
    currency: Annotated[str, matching(r"\S{0,8}", "a currency's code or sign, such as EUR")] = ""
    """What the prices are in, such as `EUR`. `usage` shows it, and converts nothing."""
    links: Links = Links()
    teams: dict[TeamName, Team] = {}
    """Teams, by name. Every alert about what a team owns gets its labels, its handles and a `team` label."""
    alerts: dict[str, AlertSettings] = {}
    """Changes to alerts, and alerts of your own, by name."""
    delivery: Delivery = Delivery()
    lint: LintSettings = LintSettings()

    @model_validator(mode="after")
    def _known_version(self) -> Self:
        if self.version != VERSION:
            raise InvalidKey(f"this allocgauge reads version {VERSION}, not {self.version}", "version")
        return self

    @property
    def grafana_folder_title(self) -> str:
        return self.delivery.grafana_folder or self.name

    def find_signal(self, signal_id: str) -> tuple[Pack, Signal]:
        signals = {signal.id: (pack, signal) for pack in self.packs for signal in pack.signals}
        if signal_id not in signals:
            raise UsageError(f"unknown signal '{signal_id}'; {nearest(signal_id, signals)}")
        return signals[signal_id]


@cache
def config_class(packs: tuple[Pack, ...]) -> type[Config]:
    """The config that these packs take: with their sections, and their dimensions as keys of overrides and teams."""
    dimensions = [*(dimension for pack in packs for dimension in pack.dimensions), CLUSTER]
    override: Any = create_model("Override", __base__=Override, **_keys([(dim.name, dim) for dim in dimensions]))
    alert: Any = create_model(
        "AlertSettings", __base__=AlertSettings, overrides=_retyped(AlertSettings, "overrides", tuple[override, ...])
    )
    owned = create_model("Owned", __base__=Owned, **_keys([(dim.team_key, dim) for dim in dimensions if dim.owned]))
    team: Any = create_model("Team", __base__=Team, match=_retyped(Team, "match", owned))
    # pydantic lists the keys of the last base first.
    bases: Any = (*(pack.config for pack in reversed(packs)), Config)
    whole: type[Config] = create_model(
        "Config",
        __base__=bases,
        teams=_retyped(Config, "teams", dict[TeamName, team]),
        alerts=_retyped(Config, "alerts", dict[str, alert]),
    )
    whole.packs = packs
    return whole


def _keys(dimensions: list[tuple[str, Dimension]]) -> dict[str, Any]:
    """A field for each key. An alert is one pack's, so dimensions of several packs can share a key in its overrides."""
    fields = {}
    for key in dict(dimensions):
        sharing = [dimension for other, dimension in dimensions if other == key]
        about = " ".join(dict.fromkeys(dimension.about for dimension in sharing))
        may_be_empty = any(dimension.may_be_empty for dimension in sharing)
        fields[key] = NamesOrEmpty if may_be_empty else Names, Field((), description=about)
    return fields


def _retyped(section: type[BaseModel], key: str, annotation: Any) -> tuple[Any, Any]:
    field = section.model_fields[key]
    return annotation, Field(field.default, description=field.description)
