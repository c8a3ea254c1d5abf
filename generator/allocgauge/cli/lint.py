import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from allocgauge.cli.options import ConfigFile, load
from allocgauge.errors import UsageError


class LintFormat(StrEnum):
    text = "text"
    json = "json"
    github = "github"


def lint(
    paths: Annotated[
        list[Path] | None, typer.Argument(metavar="[PATH]...", help="Files and folders.  [default: the current folder]")
    ] = None,
    config_file: ConfigFile = None,
    output_format: Annotated[
        LintFormat, typer.Option("--format", help="`github` annotates a pull request.")
    ] = LintFormat.text,
    waive: Annotated[
        list[str] | None, typer.Option(metavar="ID[:PATTERN]", help="Do not report this check. Repeatable.")
    ] = None,
    exclude: Annotated[
        list[str] | None, typer.Option(metavar="PATTERN", help="Do not read these files or folders. Repeatable.")
    ] = None,
    full: Annotated[bool, typer.Option("--full", help="Print every query whole, however long.")] = False,
) -> None:
    """Find misleading queries in anyone's dashboards, monitors, rules and scaling policies."""

    from allocgauge.lint import engine, output  # with the parsers for HCL and Datadog

    report = engine.lint(paths or [Path()], load(config_file), waive or (), exclude or ())
    for error in report.errors:
        print(output.one_line(str(error)), file=sys.stderr)
    if output_format == LintFormat.json:
        text = output.as_json(report)
    else:
        text = (output.as_text if output_format == LintFormat.text else output.as_github)(report, full)
    # Titles can hold characters that the terminal's encoding lacks.
    print(text.encode(sys.stdout.encoding, "backslashreplace").decode(sys.stdout.encoding))
    raise typer.Exit(UsageError.exit_code if report.errors else 1 if report.findings else 0)
