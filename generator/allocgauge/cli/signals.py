import json
from dataclasses import asdict
from enum import StrEnum
from typing import Annotated

import typer

from allocgauge import api


class Format(StrEnum):
    text = "text"
    json = "json"


def signals(form: Annotated[Format, typer.Option("--format", help="json adds definitions.")] = Format.text) -> None:
    """List the signals, with their units and dimensions."""

    listed = api.signals()
    if form == Format.json:
        print(json.dumps([asdict(one) for one in listed], indent=2))
        return
    id_width, unit_width = max(len(one.id) for one in listed), max(len(one.unit) for one in listed)
    for one in listed:
        print(f"{one.id:{id_width}}  {one.unit:{unit_width}}  {one.title} (by {', '.join(one.dimensions)})")
