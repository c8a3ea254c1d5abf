import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from allocgauge.cli.options import CaFile, PackOption
from allocgauge.errors import RemoteError, UsageError
from allocgauge.model.exporter import DEFAULT_ADDRESS, PackExporter
from allocgauge.pack import Pack
from allocgauge.plugins import installed_packs
from allocgauge.remote.endpoint import HttpEndpoint
from allocgauge.remote.logins import Basic, Kerberos


def _exporters(packs: Sequence[Pack]) -> dict[str, PackExporter]:
    """The packs' exporters, each by the name of the option that gives its servers."""
    return {pack.exporter.server.lower(): pack.exporter for pack in packs if pack.exporter}


def server_options(packs: Sequence[Pack]) -> list[PackOption]:
    options = []
    for name, exporter in _exporters(packs).items():
        about = f"{exporter.about} For basic auth, set {name.upper()}_USER and {name.upper()}_PASSWORD."
        options.append(PackOption(name, Annotated[list[str] | None, typer.Option(metavar="URL", help=about)], None))
    return options


def export(
    listen: Annotated[
        str | None, typer.Option(metavar="HOST:PORT", help=f"Where to serve.  [default: {DEFAULT_ADDRESS}]")
    ] = None,
    once: Annotated[bool, typer.Option("--once", help="Print one page and exit.")] = False,
    timeout: Annotated[
        float, typer.Option(metavar="SECONDS", min=0.1, max=600, help="The time that the servers have for a scrape.")
    ] = 8,
    ca_file: CaFile = None,
    kerberos: Annotated[bool, typer.Option("--kerberos", help="Log in with SPNEGO.")] = False,
    **servers: list[str] | None,
) -> None:
    """Publish exact figures from a scheduler's own API, for Prometheus or Datadog."""
    from prometheus_client import generate_latest

    from allocgauge.serving import Exporter, serve

    given = [(name, urls) for name, urls in servers.items() if urls]
    if len(given) != 1:
        raise UsageError(f"name the servers of one scheduler: {' or '.join(f'--{name} URL' for name in servers)}")
    if once and listen is not None:
        raise UsageError("give either --listen or --once")
    [(name, urls)] = given
    chosen = _exporters(installed_packs())[name]
    login = Kerberos() if kerberos else Basic(name.upper())
    exporter = Exporter(chosen.load(), [HttpEndpoint(chosen.server, url, ca_file, login) for url in urls], timeout)
    if not once:
        serve(exporter, DEFAULT_ADDRESS if listen is None else listen)
        return
    sys.stdout.buffer.write(generate_latest(exporter))
    if exporter.failure:
        raise typer.Exit(RemoteError.exit_code)
