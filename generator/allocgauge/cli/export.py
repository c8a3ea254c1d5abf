import sys
from typing import Annotated

import typer

from allocgauge.cli.options import CaFile
from allocgauge.errors import RemoteError, UsageError
from allocgauge.model.exporter import DEFAULT_ADDRESS
from allocgauge.plugins import installed_packs
from allocgauge.remote.endpoint import HttpEndpoint
from allocgauge.remote.logins import Basic, Kerberos


def export(
    resourcemanager: Annotated[
        list[str], typer.Option(metavar="URL", help="Such as http://rm1:8088. With HA, give each one.")
    ],
    listen: Annotated[
        str | None, typer.Option(metavar="HOST:PORT", help=f"Where to serve.  [default: {DEFAULT_ADDRESS}]")
    ] = None,
    once: Annotated[bool, typer.Option("--once", help="Print one page and exit.")] = False,
    timeout: Annotated[
        float, typer.Option(metavar="SECONDS", min=0.1, max=600, help="The time that YARN has for a scrape.")
    ] = 8,
    ca_file: CaFile = None,
    kerberos: Annotated[bool, typer.Option("--kerberos", help="Log in with SPNEGO.")] = False,
) -> None:
    """Publish exact YARN figures from the ResourceManager's REST API, for Prometheus or Datadog.

    For basic auth, set RESOURCEMANAGER_USER and RESOURCEMANAGER_PASSWORD.
    """
    from prometheus_client import generate_latest

    from allocgauge.serving import Exporter, serve

    if once and listen is not None:
        raise UsageError("give either --listen or --once")
    login = Kerberos() if kerberos else Basic("RESOURCEMANAGER")
    endpoints = [HttpEndpoint("ResourceManager", url, ca_file, login) for url in resourcemanager]
    scrape = next(pack.exporter() for pack in installed_packs() if pack.exporter)
    exporter = Exporter(scrape, endpoints, timeout)
    if not once:
        serve(exporter, DEFAULT_ADDRESS if listen is None else listen)
        return
    sys.stdout.buffer.write(generate_latest(exporter))
    if exporter.failure:
        raise typer.Exit(RemoteError.exit_code)
