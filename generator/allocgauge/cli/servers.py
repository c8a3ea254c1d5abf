"""The options that name a scheduler's own servers, for `export` and `why`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated

import typer

from allocgauge.cli.options import PackOption
from allocgauge.errors import UsageError
from allocgauge.model.exporter import Endpoint, PackExporter
from allocgauge.pack import Pack
from allocgauge.plugins import installed_packs
from allocgauge.remote.endpoint import HttpEndpoint
from allocgauge.remote.logins import Basic, Kerberos

Timeout = Annotated[
    float, typer.Option(metavar="SECONDS", min=0.1, max=600, help="The time that the servers have in all.")
]
WithKerberos = Annotated[bool, typer.Option("--kerberos", help="Log in with SPNEGO.")]


def _with_exporters(packs: Sequence[Pack]) -> dict[str, tuple[Pack, PackExporter]]:
    """The packs that have an exporter, each by the name of the option that gives its servers."""
    return {pack.exporter.server.lower(): (pack, pack.exporter) for pack in packs if pack.exporter}


def server_options(packs: Sequence[Pack]) -> list[PackOption]:
    options = []
    for name, (_, exporter) in _with_exporters(packs).items():
        about = f"{exporter.about} For basic auth, set {name.upper()}_USER and {name.upper()}_PASSWORD."
        options.append(PackOption(name, Annotated[list[str] | None, typer.Option(metavar="URL", help=about)], None))
    return options


def chosen_servers(
    servers: Mapping[str, list[str] | None], ca_file: Path | None, kerberos: bool
) -> tuple[Pack, list[Endpoint]]:
    given = [(name, urls) for name, urls in servers.items() if urls]
    if len(given) != 1:
        raise UsageError(f"name the servers of one scheduler: {' or '.join(f'--{name} URL' for name in servers)}")
    [(name, urls)] = given
    pack, exporter = _with_exporters(installed_packs())[name]
    login = Kerberos() if kerberos else Basic(name.upper())
    return pack, [HttpEndpoint(exporter.server, url, ca_file, login) for url in urls]
