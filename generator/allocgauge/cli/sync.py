import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from allocgauge.cli.options import CaFile, ConfigFile, Datadog, load, warn
from allocgauge.config.read import locate
from allocgauge.errors import UsageError

if TYPE_CHECKING:
    from allocgauge.sync.run import SyncRun
    from allocgauge.sync.targets import Targets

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
    _, run = _survey(config_file, grafana, datadog, ca_file, prune=prune, adopt=adopt, defaults=defaults)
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
    targets, run = _survey(config_file, grafana, datadog, ca_file, prune=prune, adopt=adopt, defaults=defaults)
    for line in run.push():
        print(line, flush=True)
    if advice := targets.about_rules():
        print(advice)


def _survey(
    config_file: Path | None,
    grafana: str | None,
    datadog: bool,
    ca_file: Path | None,
    *,
    prune: bool,
    adopt: bool,
    defaults: bool,
) -> tuple["Targets", "SyncRun"]:
    from allocgauge.sync.marker import Origin
    from allocgauge.sync.targets import Targets

    path = locate(config_file, warn)
    if path and defaults:
        raise UsageError(f"--defaults is for when there is no config file, and there is {path}")
    config = load(path)
    targets = Targets(config, grafana, datadog, ca_file)
    origin = Origin.CONFIG if path else Origin.DEFAULTS
    run = targets.survey(origin, prune=prune, adopt=adopt, protect_settings=not (path or defaults))
    source = path.absolute() if path else f"the defaults, since {Path.cwd()} has no allocgauge.yaml"
    print(f"Config: {source}. Installation name: {config.name}.", file=sys.stderr)
    return targets, run
