import sys
from pathlib import Path
from typing import Annotated

import typer
import yaml

from allocgauge import atomic
from allocgauge.api import parse_config
from allocgauge.cli.options import CaFile, Datadog, warn
from allocgauge.cli.probing import At, PrometheusUrl, moment
from allocgauge.config.read import DEFAULT_PATH, locate
from allocgauge.errors import UsageError
from allocgauge.probe.starter import config_text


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
    from allocgauge.backends.prometheus.doctor.first_look import Backend, InDatadog, InPrometheus, fault_lines

    path = locate(config_file, warn) or DEFAULT_PATH
    if path.exists() and not force:
        raise UsageError(f"{path} exists; pass --force to replace it, or -c FILE to write another")
    option = f" -c {path}" if config_file else ""
    backends: list[Backend] = []
    if prometheus is not None:
        backends.append(InPrometheus(prometheus, ca_file, moment(at)))
    if datadog:
        backends.append(InDatadog(ca_file, moment(at)))
    defaults = parse_config({})
    found = {pack: {backend.section: backend.look(pack, defaults) for backend in backends} for pack in defaults.packs}
    text = config_text(found, defaults)
    if not backends:
        atomic.write_text(path, text)
        print(f"Wrote {path} with the defaults. Next: allocgauge generate{option}")
        return

    config = parse_config(yaml.safe_load(text))
    recorded = any(isinstance(one, InPrometheus) and one.has_records(config) for one in backends)
    text = config_text(found, defaults, recorded)
    usable = any(one.present for each in found.values() for one in each.values())
    for line in fault_lines(backends, config, usable):
        print(line, file=sys.stderr)
    if not usable:
        asked = " or ".join(backend.title for backend in backends)
        print(f"There is no telemetry that allocgauge can read in {asked}, so nothing was written.", file=sys.stderr)
        raise typer.Exit(1)
    atomic.write_text(path, text)
    for pack, each in found.items():
        for section, one in each.items():
            subject = f"{pack.title} in {section.title()}" if len(backends) > 1 else pack.title
            print(f"{subject}: {one.summary}")
    if recorded:
        print("The recording rules are loaded, so recording_rules is on.")
    elif prometheus is not None:
        print("Recommended: load queries/recording-rules/*.yaml, and then set recording_rules: true.")
    if ambiguities := [
        ambiguity.key for each in found.values() for one in each.values() for ambiguity in one.ambiguities
    ]:
        print(f"Wrote {path}, but some values are ambiguous. Set {', '.join(dict.fromkeys(ambiguities))} there.")
        raise typer.Exit(1)
    checks = " and ".join(f"allocgauge doctor{option} {backend.option}" for backend in backends)
    print(f"Wrote {path}. Next: allocgauge generate{option}, then {checks}")
