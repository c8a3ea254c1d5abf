"""What the commands that read telemetry share."""

import sys
from datetime import UTC, datetime
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from allocgauge import atomic
from allocgauge.backends.base import Connection
from allocgauge.backends.vendors import BACKENDS, connections
from allocgauge.cli.options import turned_off, warn
from allocgauge.config.model import Config
from allocgauge.errors import UsageError
from allocgauge.pack import Pack
from allocgauge.tables.formats import beside_diff, formatted
from allocgauge.tables.table import Result
from allocgauge.tables.text import printable

PrometheusUrl = Annotated[
    str | None,
    typer.Option(
        "--prometheus",
        metavar="URL",
        help="A Prometheus query API; reads PROMETHEUS_TOKEN, or _USER and _PASSWORD, and _TENANT.",
    ),
]
At = Annotated[str | None, typer.Option(metavar="TIME", help="Look at a past moment: ISO 8601 or Unix seconds.")]


class TableFormat(StrEnum):
    text = "text"
    json = "json"
    csv = "csv"


Form = Annotated[TableFormat, typer.Option("--format", help="json and csv list every row.")]


def _writable(path: Path | None) -> Path | None:
    """Reading can take long, so a page that cannot be written is found first."""
    if path:
        atomic.check_writable(path)
    return path


Html = Annotated[Path | None, typer.Option(metavar="FILE", callback=_writable, help="Also write one page with charts.")]


def moment(text: str | None) -> float | None:
    """A time with no zone is in UTC."""
    if text is None:
        return None
    try:
        numeric = text.replace(".", "", 1).isdecimal()
        time = datetime.fromtimestamp(float(text), UTC) if numeric else datetime.fromisoformat(text)
    except (ValueError, OverflowError, OSError):
        raise UsageError(f"--at {text!r}: expected a time such as 2026-03-01T09:30Z, or Unix seconds") from None
    return time.replace(tzinfo=time.tzinfo or UTC).timestamp()


def connect(
    config: Config, prometheus: str | None, datadog: bool, ca_file: Path | None, at: str | None
) -> tuple[Connection, list[Pack]]:
    """The one server that the options name, and the packs that the config has turned on for it."""
    if (prometheus is not None) == datadog:
        raise UsageError("give either --prometheus URL or --datadog")
    backend = BACKENDS["datadog" if datadog else "prometheus"]
    if cause := turned_off(config, backend.name):
        raise UsageError(cause)
    packs = [pack for pack in config.packs if pack.uses(config, backend.name)]
    [connection] = connections(prometheus, datadog, ca_file, moment(at))
    return connection, packs


def show(result: Result, if_empty: str, top: int, form: str, html: Path | None) -> None:
    """Prints the result, and writes its page. With no table, it says `if_empty` and exits with 1."""
    for caution in result.cautions:
        warn(f"caution: {printable(caution)}")
    if not result.tables:
        warn(f"{if_empty} allocgauge doctor says why.")
        raise typer.Exit(1)
    if html:
        from allocgauge.tables.page import page

        atomic.write_text(html, page(result, top))
    if form == "diff":
        print(beside_diff(result), end="", file=sys.stderr)
        # A diff has the bytes of the user's files, whatever the terminal's encoding and line ending.
        sys.stdout.buffer.write("".join(table.diff for table in result.tables).encode(errors="surrogateescape"))
    else:
        print(formatted(result, form, top), end="")
