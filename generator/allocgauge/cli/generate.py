import gc
from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from allocgauge.build import build
from allocgauge.cli.options import ConfigFile, load
from allocgauge.output import Folder
from allocgauge.render.changes import counted, summary


def generate(
    config_file: ConfigFile = None,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="Where to write.")] = Path(),
    check: Annotated[
        bool, typer.Option("--check", help="Write nothing; list what would change, and exit 1 if anything would.")
    ] = False,
    diff: Annotated[bool, typer.Option("--diff", help="Like --check, but print the whole diff.")] = False,
) -> None:
    """Write dashboards, monitors, queries and runbooks."""
    gc.set_threshold(200_000)  # at its usual pace, the collector walks the documents again and again
    files = {document.path: document.text() for document in build(load(config_file))}
    folder = Folder(output, files)
    if not (check or diff):
        changes = folder.write()
        removed = sum(change.new is None for change in changes)
        print(f"{len(files)} files in {output}: {len(changes) - removed} written, {removed} removed")
        return
    if not (changes := folder.changes()):
        print(f"{len(files)} files in {output} are up to date")
        return
    print(f"out of date: {len(changes)} in {output} ({counted(Counter(change.state for change in changes))})")
    if diff:
        for change in changes:
            print(f"{change.state}: {change.path}", *change.diff(), sep="\n")
    else:
        print(*summary(changes), sep="\n")
    print("Run allocgauge generate." + " To read the whole diff first, add --diff." * (not diff))
    raise typer.Exit(1)
