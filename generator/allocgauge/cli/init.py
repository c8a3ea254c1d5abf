import sys
from pathlib import Path
from typing import Annotated

import typer
import yaml

from allocgauge import atomic
from allocgauge.api import parse_config
from allocgauge.backends.vendors import connections
from allocgauge.cli.options import CaFile, Datadog, warn
from allocgauge.cli.probing import At, PrometheusUrl, moment
from allocgauge.config.read import DEFAULT_PATH, locate
from allocgauge.errors import UsageError
from allocgauge.probe.doctor import fault_lines
from allocgauge.probe.starter import config_text, needs_records, not_asked, summary


def init(
    prometheus: PrometheusUrl = None,
    datadog: Datadog = False,
    config_file: Annotated[
        Path | None, typer.Option("--config", "-c", metavar="FILE", help="Where to write.  [default: allocgauge.yaml]")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace the file if it exists.")] = False,
    at: At = None,
    ca_file: CaFile = None,
) -> None:
    """Write a short config, from live telemetry if --prometheus or --datadog is given."""
    path = locate(config_file, warn) or DEFAULT_PATH
    if path.exists() and not force:
        raise UsageError(f"{path} exists; pass --force to replace it, or -c FILE to write another")
    option = f" -c {path}" if config_file else ""
    servers = connections(prometheus, datadog, ca_file, moment(at))
    defaults = parse_config({})
    looks = {pack: {server.backend: server.first_look(pack, defaults) for server in servers} for pack in defaults.packs}
    if not servers:
        atomic.write_text(path, config_text(looks, defaults))
        print(f"Wrote {path} with the defaults. Next: allocgauge generate{option}")
        return

    config = parse_config(yaml.safe_load(config_text(looks, defaults)))
    recorded = any(server.recording_rules_loaded(config) for server in servers)
    every_look = [look for of_pack in looks.values() for look in of_pack.values()]
    usable = any(look.present for look in every_look)
    for line in fault_lines(servers, config, usable):
        print(line, file=sys.stderr)
    if not usable:
        asked = " or ".join(server.title for server in servers)
        print(f"There is no telemetry that allocgauge can read in {asked}, so nothing was written.", file=sys.stderr)
        raise typer.Exit(1)
    advised = any(needs_records(server.backend, config) for server in servers)
    atomic.write_text(path, config_text(looks, defaults, recorded, advised or not prometheus))
    for pack, of_pack in looks.items():
        for backend, look in of_pack.items():
            print(f"{pack.title} in {backend.title}" if len(servers) > 1 else pack.title, summary(look), sep=": ")
    for backend in not_asked([server.backend for server in servers]):
        print(f"{backend.title}: not asked about, and turned off in the line `backends: {{{backend.name}: false}}`")
    if recorded:
        print("The recording rules are loaded, so recording_rules is on.")
    elif advised:
        print("Recommended: load queries/recording-rules/*.yaml, and then set recording_rules: true.")
    if ambiguous := dict.fromkeys(ambiguity.key for look in every_look for ambiguity in look.ambiguities):
        print(f"Wrote {path}, but some values are ambiguous. Set {', '.join(ambiguous)} there.")
        raise typer.Exit(1)
    checks = " and ".join(f"allocgauge doctor{option} {server.option}" for server in servers)
    print(f"Wrote {path}. Next: allocgauge generate{option}, then {checks}")
