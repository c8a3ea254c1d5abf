"""The whole config. Every key is optional, and its docstring is its entry in the schema and the reference."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Annotated

from allocgauge.config.alerts import AlertSettings
from allocgauge.config.delivery import Delivery
from allocgauge.config.lint import LintSettings
from allocgauge.config.section import InvalidKey, Section
from allocgauge.packs.nomad.settings import AutoscaleEntry, NomadSettings
from allocgauge.packs.yarn.settings import YarnSettings

if TYPE_CHECKING:
    from pydantic import Field

    from allocgauge.config.fields import Seconds, Url, matching

VERSION = 1


@dataclass(frozen=True, kw_only=True)
class Backends(Section):
    prometheus: bool = True
    """Generate Grafana dashboards, Prometheus rules and PromQL."""
    datadog: bool = True
    """Generate Datadog dashboards, monitors and queries."""


@dataclass(frozen=True, kw_only=True)
class Links(Section):
    grafana: Url | None = None
    """Grafana's address. Without it, alerts link to their dashboards by path alone."""
    runbooks: Url | None = None
    """Where the generated `runbooks` folder can be read. Without it, alerts name the file."""


@dataclass(frozen=True, kw_only=True)
class Config(Section):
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
    backends: Backends = Backends()
    links: Links = Links()
    nomad: NomadSettings = NomadSettings()
    yarn: YarnSettings = YarnSettings()
    alerts: dict[str, AlertSettings] = field(default_factory=dict)
    """Changes to alerts, by name."""
    autoscale: tuple[AutoscaleEntry, ...] = ()
    """Nomad task groups and node pools to write Autoscaler policies for."""
    delivery: Delivery = Delivery()
    lint: LintSettings = LintSettings()

    def __post_init__(self) -> None:
        if self.version != VERSION:
            raise InvalidKey(f"this allocgauge reads version {VERSION}, not {self.version}", "version")
