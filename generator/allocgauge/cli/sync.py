import sys
from pathlib import Path
from typing import Annotated

import typer

from allocgauge.backends.vendors import destinations
from allocgauge.build import build
from allocgauge.cli.options import CaFile, ConfigFile, Datadog, load, turned_off, warn
from allocgauge.config.model import Config
from allocgauge.config.read import locate
from allocgauge.documents import Document, Kind, of_kind
from allocgauge.errors import UsageError
from allocgauge.kit.settings.pack import BackendName
from allocgauge.render.gitops import how_to_load_rules
from allocgauge.sync.marker import Origin
from allocgauge.sync.planner import Policy
from allocgauge.sync.run import SyncRun
from allocgauge.sync.targets import survey

Grafana = Annotated[
    str | None, typer.Option("--grafana", metavar="URL", help="Grafana's address; reads GRAFANA_TOKEN.")
]
Prune = Annotated[bool, typer.Option("--prune", help="Delete what this installation pushed and no longer generates.")]
Adopt = Annotated[bool, typer.Option("--adopt", help="Take over copies of the generated files that were imported.")]
Defaults = Annotated[
    bool, typer.Option("--defaults", help="With no config file, replace what was pushed from one with the defaults.")
]


def plan(
    config_file: ConfigFile = None,
    grafana: Grafana = None,
    datadog: Datadog = False,
    prune: Prune = False,
    adopt: Adopt = False,
    defaults: Defaults = False,
    ca_file: CaFile = None,
) -> None:
    """Show what push would change, and exit 1 if anything."""
    *_, run = _survey(config_file, grafana, datadog, ca_file, prune=prune, adopt=adopt, defaults=defaults)
    for line in run.show():
        print(line)
    if run.changes:
        raise typer.Exit(1)


def push(
    config_file: ConfigFile = None,
    grafana: Grafana = None,
    datadog: Datadog = False,
    prune: Prune = False,
    adopt: Adopt = False,
    defaults: Defaults = False,
    ca_file: CaFile = None,
) -> None:
    """Create and update dashboards and monitors in Grafana and Datadog."""
    config, documents, run = _survey(
        config_file, grafana, datadog, ca_file, prune=prune, adopt=adopt, defaults=defaults
    )
    for line in run.push():
        print(line, flush=True)
    if grafana is not None and of_kind(documents, Kind.PROMETHEUS_RULES):
        print(how_to_load_rules(config))


def _survey(
    config_file: Path | None,
    grafana: str | None,
    datadog: bool,
    ca_file: Path | None,
    *,
    prune: bool,
    adopt: bool,
    defaults: bool,
) -> tuple[Config, list[Document], SyncRun]:
    path = locate(config_file, warn)
    if path and defaults:
        raise UsageError(f"--defaults is for when there is no config file, and there is {path}")
    config = load(path)
    if grafana is None and not datadog:
        raise UsageError("name a server: --grafana URL, --datadog, or both")
    asked: dict[BackendName, bool] = {"prometheus": grafana is not None, "datadog": datadog}
    causes = [turned_off(config, backend) for backend, is_asked in asked.items() if is_asked]
    if all(causes):
        raise UsageError("\n".join(causes))
    documents, origin = build(config), Origin.CONFIG if path else Origin.DEFAULTS
    policy = Policy(config.name, prune, adopt, protect_settings=not (path or defaults))
    run = survey(destinations(grafana, datadog, ca_file), config, documents, origin, policy)
    for cause in filter(None, causes):
        warn(f"warning: {cause}")
    source = path.absolute() if path else f"the defaults, since {Path.cwd()} has no allocgauge.yaml"
    print(f"Config: {source}. Installation name: {config.name}.", file=sys.stderr)
    return config, documents, run
