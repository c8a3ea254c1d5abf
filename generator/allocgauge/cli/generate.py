from pathlib import Path
from typing import Annotated

import typer

from allocgauge.build import build
from allocgauge.cli.options import ConfigFile, load
from allocgauge.output import Folder


def generate(
    config_file: ConfigFile = None,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="Where to write.")] = Path(),
    check: Annotated[bool, typer.Option("--check", help="Write nothing; print the diff, and exit 1 if any.")] = False,
) -> None:
    """Write dashboards, monitors, queries and runbooks."""

    files = {document.path: document.text() for document in build(load(config_file))}
    folder = Folder(output, files)
    if not check:
        changes = folder.write()
        removed = sum(change.new is None for change in changes)
        print(f"{len(files)} files in {output}: {len(changes) - removed} written, {removed} removed")
        return
    changes = folder.changes()
    for change in changes:
        print(f"{change.state}: {change.path}", *change.diff(), sep="\n")
    if changes:
        print(f"out of date: {len(changes)} in {output}; run allocgauge generate")
        raise typer.Exit(1)
    print(f"{len(files)} files in {output} are up to date")
