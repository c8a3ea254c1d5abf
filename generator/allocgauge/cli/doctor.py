import typer

from allocgauge.build import build
from allocgauge.cli.options import CaFile, ConfigFile, Datadog, load
from allocgauge.cli.probing import At, PrometheusUrl, connect
from allocgauge.probe.doctor import examine, lines


def doctor(
    config_file: ConfigFile = None,
    prometheus: PrometheusUrl = None,
    datadog: Datadog = False,
    at: At = None,
    ca_file: CaFile = None,
) -> None:
    """Say whether each signal has data, and if not, what to change. Exit 1 on a fault."""
    config = load(config_file)
    connection, packs = connect(config, prometheus, datadog, ca_file, at)
    checkups = examine(connection, packs, config, build)
    print(*lines(checkups), sep="\n")
    if not all(checkup.healthy for checkup in checkups):
        raise typer.Exit(1)
