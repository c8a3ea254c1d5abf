import sys
from pathlib import Path
from typing import Annotated

import typer

from allocgauge import atomic
from allocgauge.cli.options import CaFile
from allocgauge.cli.probing import At, PrometheusUrl, moment
from allocgauge.errors import UsageError


def init(
    prometheus: PrometheusUrl = None,
    config_file: Annotated[
        Path | None, typer.Option("--config", "-c", metavar="FILE", help="Where to write.  [default: allocgauge.yaml]")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace the file if it exists.")] = False,
    at: At = None,
    ca_file: CaFile = None,
) -> None:
    """Write a short config, from live telemetry if --prometheus is given."""
    import yaml

    from allocgauge.config.load import DEFAULT_PATH, locate
    from allocgauge.config.read import validator
    from allocgauge.model.diagnosis import State
    from allocgauge.packs.registry import PACKS
    from allocgauge.probe.checkup import finding_lines
    from allocgauge.probe.findings import NO_TELEMETRY, findings
    from allocgauge.probe.prometheus_api import PrometheusApi
    from allocgauge.probe.starter import config_text, look
    from allocgauge.probe.telemetry import PrometheusTelemetry

    path = locate(config_file) or DEFAULT_PATH
    if path.exists() and not force:
        raise UsageError(f"{path} exists; pass --force to replace it, or -c FILE to write another")
    if prometheus is None:
        atomic.write_text(path, config_text(dict.fromkeys(PACKS)))
        print(f"Wrote {path} with the defaults. Next: allocgauge generate")
        return

    api = PrometheusApi(prometheus, ca_file, moment(at))
    found = {pack: look(pack, api) for pack in PACKS}
    text, usable = config_text(found), any(one.present for one in found.values())
    config = validator().validate_python(yaml.safe_load(text))
    for pack in PACKS:
        for finding in findings(PrometheusTelemetry(pack, config, api)):
            if finding.state == State.FAULT and not (usable and finding.id == NO_TELEMETRY):
                print(*finding_lines(pack.title, finding), "", sep="\n", file=sys.stderr)
    if not usable:
        print(f"{api.url} has no telemetry that allocgauge can read, so nothing was written.", file=sys.stderr)
        raise typer.Exit(1)
    atomic.write_text(path, text)
    for pack, one in found.items():
        print(f"{pack.title}: {one.summary}")
    option = f" -c {path}" if config_file else ""
    print(f"Wrote {path}. Next: allocgauge generate{option}, then allocgauge doctor{option} --prometheus {api.url}")
