import sys
from typing import Annotated

import typer

from allocgauge.cli.options import CaFile
from allocgauge.cli.servers import Timeout, WithKerberos, chosen_servers
from allocgauge.errors import RemoteError, UsageError
from allocgauge.model.exporter import DEFAULT_ADDRESS


def export(
    listen: Annotated[
        str | None, typer.Option(metavar="HOST:PORT", help=f"Where to serve.  [default: {DEFAULT_ADDRESS}]")
    ] = None,
    once: Annotated[bool, typer.Option("--once", help="Print one page and exit.")] = False,
    timeout: Timeout = 8,
    ca_file: CaFile = None,
    kerberos: WithKerberos = False,
    **servers: list[str] | None,
) -> None:
    """Publish exact figures from a scheduler's own API, for Prometheus or Datadog."""
    from prometheus_client import generate_latest

    from allocgauge.serving import Exporter, serve

    pack, endpoints = chosen_servers(servers, ca_file, kerberos)
    if once and listen is not None:
        raise UsageError("give either --listen or --once")
    assert pack.exporter
    exporter = Exporter(pack.exporter.load(), endpoints, timeout)
    if not once:
        serve(exporter, DEFAULT_ADDRESS if listen is None else listen)
        return
    sys.stdout.buffer.write(generate_latest(exporter))
    if exporter.failure:
        raise typer.Exit(RemoteError.exit_code)
