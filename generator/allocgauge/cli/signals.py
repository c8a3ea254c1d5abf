import json
from dataclasses import asdict
from enum import StrEnum
from typing import Annotated

import typer

from allocgauge import api
from allocgauge.tables.table import Column
from allocgauge.tables.terminal import aligned


class SignalsFormat(StrEnum):
    text = "text"
    json = "json"


def signals(
    form: Annotated[SignalsFormat, typer.Option("--format", help="json adds definitions.")] = SignalsFormat.text,
) -> None:
    """List the signals, with their units and dimensions."""

    listed = api.signals()
    if form == SignalsFormat.json:
        print(json.dumps([asdict(signal) for signal in listed], indent=2))
    else:
        lines = [(signal.id, signal.unit, f"{signal.title} (by {', '.join(signal.dimensions)})") for signal in listed]
        print(*aligned([Column()] * 3, lines), sep="\n")
