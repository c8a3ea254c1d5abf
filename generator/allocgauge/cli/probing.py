"""What the commands that read telemetry share."""

from datetime import UTC, datetime
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from allocgauge.config.model import Config
from allocgauge.errors import UsageError
from allocgauge.pack import Pack

PrometheusUrl = Annotated[
    str | None,
    typer.Option(
        "--prometheus",
        metavar="URL",
        help="A Prometheus query API; reads PROMETHEUS_TOKEN, or _USER and _PASSWORD, and _TENANT.",
    ),
]
At = Annotated[str | None, typer.Option(metavar="TIME", help="Look at a past moment: ISO 8601 or Unix seconds.")]


class Format(StrEnum):
    text = "text"
    json = "json"
    csv = "csv"


Form = Annotated[Format, typer.Option("--format", help="json and csv list every row.")]
Html = Annotated[Path | None, typer.Option(metavar="FILE", help="Also write one page with charts.")]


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


def packs_on(config: Config, prometheus: str | None, datadog: bool) -> list[Pack]:

    if (prometheus is not None) == datadog:
        raise UsageError("give either --prometheus URL or --datadog")
    packs = [pack for pack in config.packs if (pack.uses_datadog if datadog else pack.uses_prometheus)(config)]
    if not packs:
        raise UsageError(f"the config turns every pack off for {'Datadog' if datadog else 'Prometheus'}")
    return packs
