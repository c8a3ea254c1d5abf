"""Options that several commands take."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from allocgauge.api import load_config
from allocgauge.config.model import Config

ConfigFile = Annotated[
    Path | None,
    typer.Option("--config", "-c", metavar="FILE", help="The config.  [default: ./allocgauge.yaml or .yml]"),
]
Datadog = Annotated[bool, typer.Option("--datadog", help="Datadog; reads DD_API_KEY, DD_APP_KEY and DD_SITE.")]
CaFile = Annotated[Path | None, typer.Option("--ca-file", metavar="FILE", help="Also trust this CA (PEM).")]


def warn(message: str) -> None:
    print(message, file=sys.stderr)


def listed(options: list[str] | None) -> list[str]:
    """The items of an option that can be repeated, and takes a list with commas each time."""
    return [item.strip() for option in options or () for item in option.split(",") if item.strip()]


def load(config_file: Path | None) -> Config:
    return load_config(config_file, warn=warn)
