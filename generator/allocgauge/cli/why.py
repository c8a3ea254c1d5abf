from enum import StrEnum
from time import monotonic
from typing import Annotated

import typer

from allocgauge.cli.options import CaFile, warn
from allocgauge.cli.servers import Timeout, WithKerberos, chosen_servers
from allocgauge.tables.formats import formatted
from allocgauge.tables.text import printable


class WhyFormat(StrEnum):
    text = "text"
    json = "json"


def why(
    subject: Annotated[
        str | None,
        typer.Argument(metavar="[APPLICATION | QUEUE]", help="An application's ID, or a queue with those below it."),
    ] = None,
    form: Annotated[WhyFormat, typer.Option("--format")] = WhyFormat.text,
    timeout: Timeout = 30,
    ca_file: CaFile = None,
    kerberos: WithKerberos = False,
    **servers: list[str] | None,
) -> None:
    """Say why each application waits, and which property to change."""
    pack, endpoints = chosen_servers(servers, ca_file, kerberos)
    assert pack.why
    result = pack.why()(endpoints, monotonic() + timeout, subject)
    for caution in result.cautions:
        warn(f"caution: {printable(caution)}")
    print(formatted(result, form), end="")
